import json
import math

import numpy as np
import pyarrow as pa
import pytest

from amended import Tagger
from amended.senses.summary import summarise, tag
from tests.toy import FLYING, MONEY, PETS, RIVER, ToySpace, glossary, mentions

TAGGER = Tagger(glossary("a lender", "a river's edge"), ToySpace())


def summary(*rows):
    return summarise(tag(TAGGER, mentions(*rows)), TAGGER.glossary)


def test_each_mention_gets_its_sense_or_none_with_the_calibrated_probability():
    table = mentions(("bank", RIVER), ("cat", MONEY), ("bank", FLYING), ("bank", MONEY))
    tagged = tag(TAGGER, table)
    assert tagged.select(table.column_names) == table
    assert tagged["sense_id"].to_pylist() == ["bank.2", None, None, "bank.1"]
    assert tagged["definition"].to_pylist() == ["a river's edge", None, None, "a lender"]
    fits = math.exp(10) / (math.exp(10) + math.exp(5) + 1)
    none = math.exp(5) / (math.exp(5) + 2)
    assert tagged["probability"].to_pylist() == pytest.approx([fits, 1, none, fits])


def test_the_inputs_own_labels_are_kept():
    table = mentions(("bank", RIVER)).append_column("definition", pa.array(["mine"]))
    row = tag(TAGGER, table).to_pylist()[0]
    assert (row["input_definition"], row["definition"]) == ("mine", "a river's edge")


def test_no_mentions_give_no_tags():
    table = mentions(("bank", RIVER))
    tagged = tag(TAGGER, table[:0])
    assert tagged.schema == tag(TAGGER, table).schema
    assert summarise(tagged) == []


def test_the_summary_has_shares_clearest_examples_and_unused_senses():
    (bank,) = summary(*[("bank", v) for v in (RIVER + 0.8 * PETS, RIVER, FLYING, RIVER + PETS / 2)])
    assert json.loads(json.dumps(bank)) == bank
    assert [(s["sense_id"], s["share"]) for s in bank["senses"]] == [
        ("bank.2", 0.75),
        ("bank.1", 0),
    ]
    assert [e["text"] for e in bank["senses"][0]["examples"]] == ["bank 1", "bank 3", "bank 0"]
    assert bank["unexplained"] == {"count": 1, "share": 0.25, "groups": []}


def test_two_missing_senses_come_out_as_two_groups_led_by_their_most_central_mention():
    flying = [FLYING + 0.2 * MONEY, FLYING, FLYING - 0.2 * MONEY]
    vectors = [MONEY, PETS, *flying, PETS + 0.1 * RIVER, RIVER, -MONEY]
    (bank,) = summary(*[("bank", vector) for vector in vectors])
    first, second = bank["unexplained"]["groups"]
    assert (bank["unexplained"]["count"], first["count"], second["count"]) == (6, 3, 2)
    assert first["examples"][0]["text"] == "bank 3"
    assert {example["text"] for example in second["examples"]} == {"bank 1", "bank 5"}


def test_more_unexplained_mentions_than_are_clustered_all_find_their_group():
    centres = np.array([FLYING] * 2500 + [PETS] * 1600)
    vectors = centres + 0.05 * np.random.default_rng(0).normal(size=centres.shape)
    (bank,) = summary(*[("bank", vector) for vector in vectors])
    assert [group["count"] for group in bank["unexplained"]["groups"]] == [2500, 1600]
