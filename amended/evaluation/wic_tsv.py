"""WiC-TSV (Breit et al., 2021): does this sentence use the word in the sense defined?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.storage import uris
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

DOMAINS = {"0": "general", "1": "medical", "2": "cocktails", "3": "computing"}
PUBLISHED_TEST_ACCURACY = 71.7


@dataclass(frozen=True)
class Split:
    """Parallel lists. The publishers keep the test labels to themselves."""

    words: list[str]
    mentions: list[Mention]
    definitions: list[str]
    labels: list[bool] | None
    domains: list[str] | None


def read(uri: str) -> dict[str, Split]:
    """The `dev` split and, if it is there, the `test` one, from anywhere below a folder.

    A `test_labels.txt` with a T or F per line is used if there is one.
    """
    if not uris.is_folder(uri):
        raise InputError(f"{uri}: expected the folder of WiC-TSV's English files.")
    files: dict[str, str] = {}
    for file in uris.list_files(uri):
        name = file.uri.rpartition("/")[2].lstrip("_")
        if name.startswith(("dev_", "test_")) and files.setdefault(name, file.uri) != file.uri:
            raise InputError(f"{uri} has more than one {name}; give the folder of one language.")
    splits = ["dev", "test"] if "test_examples.txt" in files else ["dev"]
    needed = [f"{split}_{part}.txt" for split in splits for part in ("examples", "definitions")]
    for name in [*needed, "dev_labels.txt"]:
        if name not in files:
            raise InputError(f"{uri} is not a WiC-TSV folder: it has no {name}.")
    return {split: _split(files, split) for split in splits}


def texts(uri: str) -> set[str]:
    """The development and test sentences and definitions, which training must leave out."""
    splits = read(uri).values()
    return {text for s in splits for text in [*s.definitions, *(m.text for m in s.mentions)]}


def evaluate(space: "ConceptSpace", splits: dict[str, Split]) -> Scores:
    """Answer T where the cosine reaches the threshold that is best on the development set."""
    similarities = {
        name: np.vecdot(
            space.encode_mentions(split.mentions),
            space.encode_definitions(split.definitions, split.words),
        )
        for name, split in splits.items()
    }
    threshold = best_threshold(similarities["dev"], np.array(splits["dev"].labels))
    correct, predictions = {}, []
    for name, split in splits.items():
        answers = similarities[name] >= threshold
        columns = {"split": [name] * len(answers), "word": split.words}
        columns |= {"text": [m.text for m in split.mentions], "definition": split.definitions}
        predictions.append(
            pa.table(
                columns
                | {"similarity": similarities[name], "prediction": np.where(answers, "T", "F")}
            )
        )
        if split.labels is not None:
            correct[f"accuracy_{name}"] = right = answers == split.labels
            for domain in sorted(set(split.domains or [])):
                correct[f"accuracy_{name}_{domain}"] = right[np.array(split.domains) == domain]
    notes = [
        f"The threshold, {threshold:.3f}, is tuned on the development set, so accuracy_dev is "
        "optimistic and not comparable with the paper's test score."
    ]
    if "test" in splits and splits["test"].labels is None:
        notes.append("There is no test_labels.txt, so the test set has predictions but no score.")
    return Scores(
        {metric: 100 * float(each.mean()) for metric, each in correct.items()},
        {metric: bootstrap(each) for metric, each in correct.items()},
        {"chance": dict.fromkeys(correct, 50.0)}
        | (
            {"paper": {"accuracy_test": PUBLISHED_TEST_ACCURACY}}
            if "accuracy_test" in correct
            else {}
        ),
        notes,
        pa.concat_tables(predictions),
    )


def best_threshold(similarities: np.ndarray, labels: np.ndarray) -> float:
    """The most accurate cut, halfway between two neighbouring similarities."""
    values = np.unique(similarities).astype(float)
    cuts = np.concatenate([values[:1] - 1, (values[:-1] + values[1:]) / 2, values[-1:] + 1])
    return float(max(cuts, key=lambda cut: np.sum((similarities >= cut) == labels)))


def _split(files: dict[str, str], split: str) -> Split:
    examples = files[f"{split}_examples.txt"]
    words, mentions = [], []
    for number, line in enumerate(_lines(examples), start=1):
        word, index, text = [*line.split("\t", 2), "", ""][:3]
        tokens = text.split(" ")
        if not index.isdecimal() or int(index) >= len(tokens) or not tokens[int(index)].strip():
            raise InputError(
                f"{examples}, row {number}: expected a word, its index in the sentence and the "
                "sentence, separated by tabs."
            )
        start = sum(len(token) + 1 for token in tokens[: int(index)])
        words.append(word)
        mentions.append(Mention(text, start, start + len(tokens[int(index)])))
    if not words:
        raise InputError(f"{examples} is empty.")

    def column(part: str, meanings: dict | None = None) -> list | None:
        file = files.get(f"{split}_{part}.txt")
        if file is None:
            return None
        values = [line.strip() for line in _lines(file)]
        if len(values) != len(words):
            raise InputError(f"{file} has {len(values)} rows, but {examples} has {len(words)}.")
        for number, value in enumerate(values, start=1):
            if not value or (meanings and value not in meanings):
                expected = " or ".join(meanings) if meanings else "a definition"
                raise InputError(f"{file}, row {number}: expected {expected}, not {value!r}.")
        return [meanings[value] for value in values] if meanings else values

    labels, domains = column("labels", {"T": True, "F": False}), column("domains", DOMAINS)
    return Split(words, mentions, column("definitions") or [], labels, domains)


def _lines(file: str) -> list[str]:
    try:
        return [line.decode("utf-8-sig") for line in uris.read_bytes(file).rstrip().splitlines()]
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text.") from None
