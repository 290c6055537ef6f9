"""A concept space whose vectors are written down, so that answers can be worked out by hand."""

import numpy as np
import pyarrow as pa

from amended.encoders.layout import Calibration
from amended.senses.tagger import Tagger
from amended.storage.manifest import MANIFEST, Manifest
from amended.storage.parquet import to_column, write_table

TOY = "builtin:toy@1"
MONEY, RIVER, FLYING, PETS = np.eye(4, dtype=np.float32)


def unit(vector):
    vector = np.asarray(vector, np.float32)
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


class ToySpace:
    dimension = 4
    calibration = Calibration(temperature=0.1, none_similarity=0.5)

    def __init__(self, version=TOY):
        self.version = version
        self.vectors = {
            "bank": MONEY,
            "coin": MONEY + 0.2 * PETS,
            "shore": RIVER,
            "cat": PETS,
            "a lender": MONEY,
            "a river's edge": RIVER,
            "a turn in flight": FLYING,
        }

    def encode_names(self, names):
        return unit([self.vectors[name] for name in names])

    def encode_definitions(self, definitions, headwords=None, related=None):
        return self.encode_names(definitions)

    def topics(self, vectors):
        return vectors[:, :0]

    def parts_of_speech(self, mentions):
        return None

    def encode_mentions(self, mentions):
        """A mention means whatever the last word of its sentence does."""
        return self.encode_names([mention.text.split()[-1] for mention in mentions])


def mentions(*rows):
    """Embedded mentions from (concept, vector) pairs; row 3 reads "bank 3"."""
    return pa.table(
        {
            "id": [f"{row:06}" for row in range(len(rows))],
            "concept": [concept for concept, _ in rows],
            "text": [f"{concept} {row}" for row, (concept, _) in enumerate(rows)],
            "start": [0] * len(rows),
            "end": [len(concept) for concept, _ in rows],
            "embedding": to_column(unit([vector for _, vector in rows])),
        }
    )


def glossary(*definitions, concept="bank"):
    return pa.table(
        {
            "concept": [concept] * len(definitions),
            "definition": list(definitions),
            "sense_id": [f"bank.{definitions.index(text) + 1}" for text in definitions],
        }
    )


def write_stage(folder, table=None, **manifest):
    """A finished output folder; its table is split in two files, as a stage would leave it."""
    folder.mkdir(parents=True, exist_ok=True)
    if table is not None:
        half = table.num_rows // 2
        write_table(str(folder / "part-0.parquet"), table[:half])
        write_table(str(folder / "part-1.parquet"), table[half:])
        manifest = {"files": ["part-0.parquet", "part-1.parquet"]} | manifest
        manifest["rows"] = {"written": table.num_rows}
    (folder / MANIFEST).write_text(
        Manifest(stage=folder.name, fingerprint="0", **manifest).model_dump_json()
    )


def write_run(folder, per_sense=False):
    """A run in which "bank" is used in two senses and "cat" is listed but never mentioned."""
    from amended.concepts.settings import ConceptSettings
    from amended.concepts.vectors import concept_vectors

    embedded = mentions(
        ("bank", MONEY + 0.5 * FLYING),
        ("coin", MONEY + 0.2 * PETS),
        ("bank", RIVER),
        ("shore", RIVER + 0.1 * FLYING),
        ("bank", MONEY),
    )
    senses = glossary("a lender", "a river's edge") if per_sense else None
    tables = {
        "embeddings": embedded,
        "concepts": concept_vectors(
            ToySpace(),
            embedded,
            ["cat"],
            ConceptSettings(k=1),
            senses and Tagger(senses, ToySpace()),
        ),
        "properties": pa.table(
            {
                "property": ["valuable", "wet", "furry"],
                "embedding": to_column(np.stack([MONEY, RIVER, PETS])),
            }
        ),
    }
    for name, table in tables.items():
        write_stage(folder / name, table, inputs={"model": TOY}, details={"model": TOY})
    return folder
