"""Runs for the page to show. Their model counts shared words, so a test can predict each tag."""

import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from amended import Mention, Tagger
from amended.cli.main import main
from amended.concepts.settings import ConceptSettings
from amended.concepts.vectors import concept_vectors
from amended.discovery import results
from amended.encoders import models
from amended.encoders.layout import Calibration
from amended.encoders.space import ConceptSpace
from amended.senses import summary
from amended.senses.glossary import read
from amended.senses.settings import GLOSSARY_USED
from amended.serving import concept_space
from amended.serving.contents import Contents, resolve
from amended.storage.manifest import MANIFEST
from amended.storage.parquet import to_column
from tests.bag_of_words import BagOfWords
from tests.discovery import topics
from tests.tiny_run import MARKUP
from tests.toy import write_stage

MONEY, RIVER = "a lender of money", "the edge of a river"
REEDS, HERONS = "Tall reeds line the bank.", "Herons hide in tall reeds by the bank."
ODD = f'=1+1, 🦦🦦 "{MARKUP}" is money in the bank.'
ARABIC, CHINESE = "شربنا ماء من عين في الجبل", "我今天吃了一个苹果和面包"
GLOSSARY = [
    {"concept": "bank", "sense_id": "bank.money", "definition": MONEY},
    {"concept": "bank", "sense_id": "bank.river", "definition": RIVER},
    {"concept": "canoe", "sense_id": "canoe.boat", "definition": "a small boat with a paddle"},
    {"concept": "cat", "sense_id": "cat.pet", "definition": "a pet that purrs"},
    {"concept": "hot dog", "sense_id": "hot dog.food", "definition": "a sausage in a bun"},
    {"concept": "mouse", "sense_id": "mouse.animal", "definition": "a rodent with a tail"},
    {"concept": "عين", "sense_id": "eye", "definition": "عضو البصر"},
    {"concept": "عين", "sense_id": "spring", "definition": "ينبوع ماء"},
    {"concept": "苹果", "sense_id": "fruit", "definition": "一种水果"},
]
SENTENCES = {
    "bank": ["The bank lent money.", "We swam to the bank of the river.", REEDS, HERONS, ODD],
    "canoe": ["Paddle the canoe, a small boat."],
    "cat": [f"Pet cat {number} purrs." for number in range(60)],
    "hot dog": ["The hot dog is a sausage."],
    "mouse": ["The mouse is a rodent.", "Click the mouse button.", "Plug the mouse in."],
    "عين": [ARABIC],
    "苹果": [CHINESE],
}
CELLS = {
    "cell.new1": ["The prisoner paced his cell.", "A guard locked the prisoner in a cell."],
    "cell.new2": ["The jail cell had iron bars."],
    "cell.new3": ["See cell B7."],
}
PIPES, TERMS = 1050, 1050
WORDNET = "a room where a prisoner is kept"


class Model(BagOfWords):
    calibration = Calibration(temperature=0.05, none_similarity=0.05, example_similarity=0.1)

    def __init__(self, version):
        self.version = version

    def encode_names(self, names):
        return self.encode_definitions(list(names))

    def encode_definitions(self, definitions, headwords=None, related=None):
        vectors = super().encode_definitions(definitions)
        vectors[:, 0] += 0.01  # So that a text of stop words has a direction too.
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def service(model, run=None, load=Model, **contents):
    contents = resolve(Contents(model=model, run=run and str(run), **contents))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(concept_space, "load", load)
        return concept_space.ConceptSpaceService(contents.model, contents.run, contents)


def write_tagged(folder, model):
    """As the quickstart leaves it: a vector for each word, and its senses in `senses/` alone."""
    _write(folder, Model(model), GLOSSARY, SENTENCES)
    return folder


def write_compared(folder, model):
    """`cell` has three new senses, of which the first two are one. `bank` has stayed the same."""
    new = [
        {"concept": "cell", "sense_id": sense_id, "example": text}
        for sense_id, texts in CELLS.items()
        for text in texts
    ]
    sentences = {"bank": SENTENCES["bank"], "cell": [row["example"] for row in new]}
    words = _write(folder, Model(model), GLOSSARY[:2] + new, sentences)
    for sense in (sense for word in words for sense in word["senses"]):
        sense |= {"is_new": sense["sense_id"] in CELLS, "label": sense["definition"] or "a guess"}
        if sense["sense_id"] == "cell.new1":
            closest = [{"sense_id": "cell%1", "definition": WORDNET, "score": 0.9}]
            sense |= {"collocates": ["prisoner"], "substitutes": ["room"], "closest": closest}
    content = results.WORDS.dump_json(results.WORDS.validate_python(words))
    (folder / "senses" / summary.SUMMARY).write_bytes(content)
    _rename_stage(folder / "senses", "discover")

    def side(sense_id, counts, trend):
        examples = [_mention("cell", text)._asdict() for text in CELLS[sense_id]]
        return {
            "sense_id": sense_id,
            "label": "a guess",
            "counts": counts,
            "shares": [count / 2 for count in counts],
            "trend": trend,
            "examples": [examples if count else [] for count in counts],
        }

    figures = {"status": "changed", "change": 0.9, "p_value": 0.0002, "q_value": 0.004}
    no_figures = dict.fromkeys(figures) | {"status": "too few mentions"}
    shifts = [("cell.new1", [2, 0], "lost"), ("cell.new2", [0, 1], None)]
    shifts = [side(*each) for each in [*shifts, ("cell.new3", [0, 1], "gained")]]
    changes = results.Changes(
        sides=["1900", "2000"],
        is_ordered=True,
        words=[
            {"concept": "cell", "mentions": [2, 2], "senses": shifts} | figures,
            {"concept": "bank", "mentions": [5, 0], "senses": []} | no_figures,
        ],
    )
    write_stage(folder / "changes")
    (folder / "changes" / results.CHANGES).write_text(changes.model_dump_json())
    _rename_stage(folder / "changes", "compare")
    return folder


def write_manual(folder, model):
    """`tag`'s CSV of a manual, with over a thousand lines of `pipe` and as many words."""
    from tests.reviewing import manual

    pages = manual.PAGES | {"pipes.txt": [f"Use {n} named pipes." for n in range(PIPES)]}
    terms = "".join(f"term{n:04d},t{n},a term\n" for n in range(TERMS))
    manual.write(folder, pages, f"{manual.GLOSSARY}pipe,pipe.1,use of a tube\n{terms}")
    return manual.tag(folder, model)


def topical(model):
    """A real model whose vectors follow the topics of `topics.py`."""
    space = models.load(model)
    space.encode_mentions = lambda rows: topics.vectors_of(list(rows))
    space.encode_definitions = lambda texts, *_: topics.vectors_of(texts)
    return space


def write_over_time(folder, model):
    """What `compare` makes of three decades, in which `bank` gains a sense and `drone` appears."""
    texts = {
        year: topics.sentences("bank", year, river=12 - money, money=money)
        for year, money in [(1990, 0), (2000, 6), (2010, 12)]
    }
    texts[2010] += topics.sentences("drone", flight=24)
    rows = ({"year": year, "text": text} for year, each in texts.items() for text in each)
    (folder / "texts.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "glossary.json").write_text(json.dumps({"bank": ["a shore"], "drone": ["a glider"]}))
    given = [folder / "texts.jsonl", "--by", "year", "--glossary", folder / "glossary.json"]
    given += ["--model", model, "--out", folder / "run"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConceptSpace, "encode_mentions", lambda _, rows: topics.vectors_of(rows))
        patch.setattr(
            ConceptSpace, "encode_definitions", lambda _, texts, *__: topics.vectors_of(texts)
        )
        assert main(["compare", *map(str, given)]) == 0
    return folder / "run"


def _mention(word, text):
    return Mention(text, text.index(word), text.index(word) + len(word))


def _write(folder, space, glossary, sentences):
    concepts = [word for word, texts in sentences.items() for _ in texts]
    mentions = [_mention(word, text) for word, texts in sentences.items() for text in texts]
    rows = [
        {"id": str(number), "concept": concept} | mention._asdict()
        for number, (concept, mention) in enumerate(zip(concepts, mentions, strict=True))
    ]
    vectors = to_column(space.encode_mentions(mentions))
    embedded = pa.Table.from_pylist(rows).append_column("embedding", vectors)
    tagger = Tagger(glossary, space)
    tagged = summary.tag(tagger, embedded)
    write_stage(folder / "embeddings", embedded)
    write_stage(folder / "concepts", concept_vectors(space, embedded, [], ConceptSettings()))
    files = ["part-0.parquet", "part-1.parquet", GLOSSARY_USED, summary.SUMMARY]
    write_stage(folder / "senses", tagged.drop_columns("embedding"), files=files)
    parquet.write_table(read(glossary, "senses", "", "en"), folder / "senses" / GLOSSARY_USED)
    words = summary.summarise(tagged, tagger.glossary)
    (folder / "senses" / summary.SUMMARY).write_text(json.dumps(words))
    return words


def _rename_stage(folder, stage):
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"stage": stage}))
