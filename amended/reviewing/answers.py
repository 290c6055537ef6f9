"""The file that `label` writes. It is saved after each answer, and a later run goes on from it."""

import json

import pyarrow as pa

from amended.errors import InputError
from amended.senses.glossary import Glossary, read
from amended.senses.labels import EXAMPLES, Label, read_labels
from amended.storage import uris
from amended.storage.outputs import check_file_target
from amended.tables.writing import write_csv
from amended.text.mentions import Mention

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".jsonl")


class Answers:
    """An ordinary table of examples. It begins with the `earlier` labels, so that none is lost.

    A question that got no usable reply has no row, and is noted in a hidden folder beside it.
    """

    def __init__(self, uri: str, glossary: Glossary, earlier: list[Label], model: str) -> None:
        if not uri.lower().endswith(SUFFIXES):
            raise InputError(f"--out {uri}: give a .csv file or a .jsonl file.")
        self.uri, self._model = uris.resolve(uri), model
        check_file_target(self.uri, overwrite=True)
        folder, _, name = self.uri.rpartition("/")
        self._notes = uris.join(folder, f".{name}.amended", "unanswered.json")
        self._unanswered: dict[str, list] = {}
        if uris.exists(self._notes):
            self._unanswered = self._read_notes()
        self._earlier = earlier
        known = {_identity(label) for label in earlier}
        stored = self._read(glossary) if uris.exists(self.uri) else []
        self.labels = [label for label in stored if _identity(label) not in known]
        """Those of this round."""

    @property
    def unanswered(self) -> list[tuple[str, Mention]]:
        """The words and mentions that this model was asked about in vain."""
        return [(word, Mention(*rest)) for word, *rest in self._unanswered.get(self._model, [])]

    @property
    def asked(self) -> int:
        """The questions that count against the budget."""
        return sum(bool(label.labelled_by) for label in self.labels) + len(self.unanswered)

    def add(self, label: Label) -> None:
        self.labels.append(label)
        self.save()

    def add_unanswered(self, word: str, mention: Mention) -> None:
        self._unanswered.setdefault(self._model, []).append([word, *mention])
        notes = {"format_version": FORMAT_VERSION, "models": self._unanswered}
        uris.write_bytes(self._notes, json.dumps(notes).encode())

    def save(self) -> None:
        """Write the file, unless it would have no row, which `tag` would refuse."""
        if not (rows := [label.row() for label in self._earlier + self.labels]):
            return
        table = pa.Table.from_pylist(rows, EXAMPLES)
        if table["holds_for"].null_count == len(table):
            table = table.drop_columns("holds_for")
        with uris.writing(self.uri) as file:
            if self.uri.lower().endswith(".csv"):
                write_csv(table.schema, [table], file)
            else:
                lines = (json.dumps(row, ensure_ascii=False) for row in table.to_pylist())
                file.writelines(f"{line}\n".encode() for line in lines)

    def _read(self, glossary: Glossary) -> list[Label]:
        table = read(self.uri, "examples", self.uri, glossary.language)
        if "labelled_by" not in table.column_names or set(table.column_names) - set(EXAMPLES.names):
            raise InputError(
                f"{self.uri} exists, and has other columns than `label` writes. "
                "Choose another --out."
            )
        return read_labels(table, glossary, self.uri)

    def _read_notes(self) -> dict[str, list]:
        try:
            notes = json.loads(uris.read_bytes(self._notes))
            if notes["format_version"] <= FORMAT_VERSION:
                return notes["models"]
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self._notes} is damaged. Delete it to go on.") from None
        raise InputError(f"{self._notes} was written by a later version. Upgrade amended.")


def _identity(label: Label) -> tuple:
    return tuple(label.row().values())
