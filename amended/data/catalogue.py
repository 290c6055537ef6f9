"""The public data sets that recipes call by name, and where they lie under a `--data` root."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from amended.errors import InputError
from amended.storage import uris

if TYPE_CHECKING:
    from amended.data.columns import Kind
    from amended.data.tables import Rows

EXAMPLE = Path(__file__).parents[1] / "recipes" / "example"
EXAMPLES = {
    "example-corpus": "corpus.txt",
    "example-concepts": "concepts.txt",
    "example-pairs": "pairs.tsv",
    "example-glossary": "glossary.tsv",
    "example-dictionary": "dictionary.tsv",
    "example-ontology": "ontology.ttl",
}


@dataclass(frozen=True)
class DataSet:
    paths: tuple[str, ...]
    columns: Mapping[str, str] = field(default_factory=dict)


def _pairs(stem: str) -> DataSet:
    return DataSet(tuple(f"concept-property/{stem}_{part}.tsv.gz" for part in ("train", "val")))


DATA_SETS = {
    "conceptnet": _pairs("conceptnet"),
    "chatgpt": _pairs("chatgpt"),
    "concept-graph": _pairs("mscg"),
    "paper-vocabulary": DataSet(("concept-property/con_vocab_cnetchatgpt.txt",)),
    "wikipedia": DataSet(("wikipedia/extracted",)),
    "wikipedia-mentions": DataSet(("wikipedia/mentions/cnchat_mentions.tsv.gz",)),
    "wordnet": DataSet(("definitions/wordnet_definitions.tsv.gz",)),
    "wordnet-codwoe": DataSet(("definitions/wordnet_codwoe.tsv.gz",)),
    "wordnet-examples": DataSet(("definitions/wordnet_examples.csv.gz",)),
    "oxford-examples": DataSet(
        ("definitions/oxford_examples.tsv.gz",),
        {"concept": "1", "example": "2", "text": "2", "definition": "3"},
    ),
    "urban": DataSet(("urban/*.gz",)),
    "coda21": DataSet(("coda21",)),
    "wic-tsv": DataSet(("wic-tsv",)),
}


def locate(source: str, root: str | None) -> list[str]:
    """The URIs that a catalogue name or a URI stands for."""
    if source in EXAMPLES:
        return [str(EXAMPLE / EXAMPLES[source])]
    if source not in DATA_SETS:
        return [source]
    if root is None:
        raise InputError(f"{source} is a public data set. Run `amended fetch {source}`.")
    return [uris.join(uris.resolve(root), path) for path in DATA_SETS[source].paths]


def load(
    source: str,
    kind: "Kind",
    root: str | None,
    columns: Mapping[str, str] | None = None,
    language: str = "en",
) -> "Rows":
    """Read a catalogue name, or a URI in any supported format, as a table of this kind."""
    from amended.data.tables import read_table

    if source in DATA_SETS:
        columns = DATA_SETS[source].columns
    elif source in EXAMPLES:
        columns = None
    return read_table(locate(source, root), kind, columns, language)
