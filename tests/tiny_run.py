"""A whole run of tiny random models, made without Ray."""

import shutil

import pyarrow as pa

import amended
from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.encoders.models import ModelReference
from amended.senses.tagger import Tagger
from amended.storage.parquet import to_column
from tests.tiny_language_model import make_language_model
from tests.toy import glossary, write_stage

MARKUP = "<img src=x onerror=alert(1)>"
SENTENCES = [
    ("bank", "The bank is for money."),
    ("bank", "Water is by the bank of the river."),
    ("bank", f"🦦🦦 {MARKUP} a small bank."),
    *((name, f"The {name} is {name[::-1]}.") for name in ["dog", "cat", "bird", "apple", "tomato"]),
    (MARKUP, f"An {MARKUP} is a tool."),
]


def make_run(folder, space_folder):
    """`bank` has a vector for each of two senses, and `walrus` has no mention."""
    model = str(shutil.copytree(space_folder, folder / "model"))
    write_stage(folder / "model")
    space = amended.load(model)
    spans = [amended.Mention(t, t.index(name), t.index(name) + len(name)) for name, t in SENTENCES]
    embedded = pa.table(
        {
            "id": [str(row) for row in range(len(spans))],
            "concept": [name for name, _ in SENTENCES],
            **{field: [getattr(span, field) for span in spans] for field in spans[0]._fields},
            "source": ["/private/corpus.txt"] * len(spans),
            "embedding": to_column(space.encode_mentions(spans)),
        }
    )
    senses = glossary("a place for money", "the edge of a river")
    properties = ["red", "green", "small", MARKUP]
    tables = {
        "embeddings": embedded,
        "concepts": concept_vectors(
            space,
            embedded,
            ["walrus"],
            ConceptSettings(),
            senses and Tagger(senses, space, threshold=0),
        ),
        "properties": pa.table(
            {"property": properties, "embedding": to_column(space.encode_properties(properties))}
        ),
    }
    for name, table in tables.items():
        write_stage(
            folder / name,
            table,
            inputs={"model": ModelReference.pin(model).identity()},
            details={"model": model},
        )
    make_language_model(folder / "language-model")
    return folder
