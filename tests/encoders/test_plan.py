import pickle

import pyarrow as pa
import pytest

from amended.encoders import senses
from amended.encoders.plan import plan_training
from amended.encoders.settings import SpaceSettings
from amended.errors import InputError
from tests.training_data import CONCEPTS, tables

PAIRS, MENTIONS, DEFINITIONS = tables()


def plan(exclude=(), **settings):
    return plan_training(SpaceSettings(**settings), PAIRS, MENTIONS, DEFINITIONS, exclude)


def test_each_table_gives_a_phase():
    assert [phase.name for phase in plan().phases] == ["names", "mentions", "definitions"]
    (only,) = plan_training(SpaceSettings(), None, MENTIONS, None).phases
    assert only.name == "mentions"
    assert [phase.name for phase in plan(names={"epochs": 0}).phases] == ["mentions", "definitions"]
    assert [phase.name for phase in plan(joint=True, senses={}).phases] == ["joint", "senses"]


def test_every_phase_holds_out_the_same_whole_concepts():
    planned = plan(validation_share=0.25)
    _, relations, _ = pickle.loads(pickle.dumps(planned.build_course)).args
    held_out = set()
    for phase, (kind, relation) in zip(planned.phases, relations.items(), strict=True):
        train, validation = (
            frozenset(relation.concepts[number] for number in rows[f"{kind}_concept"].to_pylist())
            for rows in (phase.train, phase.validation)
        )
        assert (len(validation), train) == (12, set(CONCEPTS) - validation)
        held_out.add(validation)
    assert len(held_out) == 1


def test_a_phase_overrides_the_section():
    planned = plan(learning_rate=0.5, mentions={"learning_rate": 0.25, "max_rows": 48})
    assert [phase.settings.learning_rate for phase in planned.phases] == [0.5, 0.25, 0.5]
    assert len(planned.phases[1].train) + len(planned.phases[1].validation) == 48
    assert planned.dropped == {"beyond max_rows": 48}


def test_benchmark_texts_are_matched_whatever_their_case_and_punctuation():
    planned = plan(["A dog, that is RED .", "Red cat is red as cat.", "to be (bird)"])
    assert planned.dropped == {"part of a benchmark": 1 + 1 + 4}
    for rows in (planned.phases[2].train, planned.phases[2].validation):
        assert "a dog that is red" not in rows["definition_text"].to_pylist()


def test_the_senses_phase_never_sees_a_reserved_word():
    phase = plan(senses={}).phases[-1]
    words = set(pa.concat_tables([phase.train, phase.validation])["word"].to_pylist())
    assert words == {word for word in CONCEPTS if not senses.is_reserved(word)} != set(CONCEPTS)
    row = phase.train.to_pylist()[0]
    assert row["choices"] == [f"to be {word}" for word in row["word"].split()]


def test_too_few_concepts_are_refused():
    with pytest.raises(InputError, match="Nothing to train on"):
        plan_training(SpaceSettings(), PAIRS[:6], None, None)
