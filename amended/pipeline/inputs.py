"""Users' tables and catalogue data sets, each read once however many stages need it."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from amended.data import catalogue, hub
from amended.data.columns import Kind
from amended.data.corpora import plan_shards
from amended.data.shards import Shard
from amended.data.tables import Rows
from amended.storage import uris


class Inputs:
    """Finds a source, which is a URI or a catalogue name under the `--data` root."""

    def __init__(
        self,
        root: str | None = None,
        columns: Mapping[str, str] | None = None,
        language: str = "en",
    ) -> None:
        self.root, self.columns, self.language = root, dict(columns or {}), language
        self._planned: dict[tuple[object, ...], list[Shard]] = {}
        self._loaded: dict[tuple[object, ...], Rows] = {}

    def with_columns(self, columns: Mapping[str, str], language: str | None = None) -> "Inputs":
        """The same root, and what was read so far if the columns are the same too."""
        other = Inputs(self.root, columns, language or self.language)
        other._loaded, other._planned = self._loaded, self._planned
        return other

    def locate(self, *sources: str | None) -> list[str]:
        """The URIs behind the sources."""
        found = [uri for each in sources if each for uri in catalogue.locate(each, self.root)]
        return [uris.resolve(uri) for uri in found]

    def locate_stored(self, corpus: Sequence[str]) -> list[str]:
        """The URIs of those parts of a corpus that are not on the Hugging Face hub."""
        return self.locate(*(source for source in corpus if not hub.is_on_hub(source)))

    def shards(self, corpus: Sequence[str], language: str = "en") -> list[Shard]:
        """A corpus divided for mining, which for a whole dump means reading its index."""
        sources = [*self.locate_stored(corpus), *filter(hub.is_on_hub, corpus)]
        key = (self.columns.get("text"), language, *sources)
        if key not in self._planned:
            self._planned[key] = plan_shards(sources, self.columns.get("text"), language)
        return self._planned[key]

    def load(self, source: str, kind: Kind) -> Rows:
        """A source as a table of this kind."""
        key = (source, kind, self.language, *sorted(self.columns.items()))
        if key not in self._loaded:
            self._loaded[key] = catalogue.load(source, kind, self.root, self.columns, self.language)
        return self._loaded[key]

    def load_each(self, sources: Sequence[str], kind: Kind) -> dict[str, Rows]:
        """Several sources, by the role under which their dropped rows are reported."""
        roles = [kind] if len(sources) == 1 else [f"{kind}-{n + 1}" for n in range(len(sources))]
        return {role: self.load(source, kind) for role, source in zip(roles, sources, strict=True)}

    def settings(self) -> dict[str, object]:
        """What a stage's fingerprint must hold of this, besides the files."""
        language: dict[str, object] = {} if self.language == "en" else {"language": self.language}
        return language | ({"columns": self.columns} if self.columns else {})


def combine(tables: Mapping[str, Rows]) -> pa.Table | None:
    """The tables one after another, with the columns that they have in common."""
    parts = [rows.table for rows in tables.values()]
    if not parts:
        return None
    shared = [field.name for field in parts[0].schema if all(field in t.schema for t in parts)]
    # Mentions whose sense is known keep their definition beside those whose sense is not.
    kept = [[n for n in part.column_names if n in shared or n == "definition"] for part in parts]
    return pa.concat_tables(map(pa.Table.select, parts, kept), promote_options="permissive")
