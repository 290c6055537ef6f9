import functools
import pickle

import pyarrow as pa
import pytest

from amended.errors import InputError
from amended.fitting.space import sense_examples
from amended.fitting.space.settings import SpaceSettings
from tests import training_data
from tests.training_data import CONCEPTS, tables

PAIRS, MENTIONS, DEFINITIONS = tables()


@pytest.fixture(params=[7, 1000], ids=["in pieces", "whole"])
def plan(request, tmp_path, monkeypatch):
    monkeypatch.setattr("amended.fitting.stored.BLOCK_ROWS", request.param)
    monkeypatch.setattr("amended.fitting.space.plan.ROWS_AT_ONCE", request.param)
    return functools.partial(training_data.plan, tmp_path)


def all_rows(phase):
    return pa.concat_tables([*phase.train, phase.validation])


def test_each_table_gives_a_phase(plan):
    assert [phase.name for phase in plan().phases] == ["names", "mentions", "definitions"]
    (only,) = plan([None, MENTIONS, None]).phases
    assert only.name == "mentions"
    assert [phase.name for phase in plan(names={"epochs": 0}).phases] == ["mentions", "definitions"]
    assert [phase.name for phase in plan(joint=True, senses={}).phases] == ["joint", "senses"]


def test_every_phase_holds_out_the_same_whole_concepts(plan):
    planned = plan(validation_share=0.25)
    _, relations, _ = pickle.loads(pickle.dumps(planned.build_course)).args
    held_out = set()
    for phase, (kind, relation) in zip(planned.phases, relations.items(), strict=True):
        train, validation = (
            frozenset(relation.concepts[number] for number in rows[f"{kind}_concept"].to_pylist())
            for rows in (pa.concat_tables(phase.train), phase.validation)
        )
        assert (len(validation), train) == (12, set(CONCEPTS) - validation)
        held_out.add(validation)
    assert len(held_out) == 1


def test_a_phase_overrides_the_section(plan):
    planned = plan(learning_rate=0.5, mentions={"learning_rate": 0.25, "max_rows": 48})
    assert [phase.settings.learning_rate for phase in planned.phases] == [0.5, 0.25, 0.5]
    assert len(planned.phases[1].train) + len(planned.phases[1].validation) == 48
    assert planned.dropped == {"beyond max_rows": 48}


def test_benchmark_texts_are_matched_whatever_their_case_and_punctuation(plan):
    planned = plan(exclude=["A dog, that is RED .", "Red cat is red as cat.", "to be (bird)"])
    assert planned.dropped == {"part of a benchmark": 1 + 1 + 4}
    assert "a dog that is red" not in all_rows(planned.phases[2])["definition_text"].to_pylist()


def test_the_senses_phase_never_sees_a_reserved_word(plan):
    phase = plan(senses={}).phases[-1]
    words = set(all_rows(phase)["word"].to_pylist())
    assert (
        words
        == {word for word in CONCEPTS if not sense_examples.is_reserved(word)}
        != set(CONCEPTS)
    )
    row = all_rows(phase).to_pylist()[0]
    assert row["choices"] == [f"to be {word}" for word in row["word"].split()]


def test_words_can_be_reserved_in_every_phase(plan):
    assert plan().sees_reserved_words
    planned = plan(reserve_words=True)
    assert not planned.sees_reserved_words
    reserved = list(filter(sense_examples.is_reserved, CONCEPTS))
    assert planned.dropped == {"reserved for sense choice": 5 * len(reserved)}
    texts = all_rows(planned.phases[1])["mention_text"].to_pylist()
    assert {" ".join(text.split()[:2]) for text in texts} == set(CONCEPTS) - set(reserved)
    assert "reserve_words" not in SpaceSettings().model_dump()


def test_a_row_that_is_repeated_far_apart_counts_once(plan):
    planned = plan([None, pa.concat_tables([MENTIONS, MENTIONS]), None], senses={})
    assert planned.dropped == {"repeated": len(MENTIONS)}
    for phase in planned.phases:
        texts = all_rows(phase)["mention_text"].to_pylist()
        assert len(texts) == len(set(texts))


def test_joint_rows_leave_none_of_any_phase_out(plan):
    (joint,) = plan(joint=True).phases
    assert len(all_rows(joint)) == len(MENTIONS)
    assert len(all_rows(joint)["definition_text"].unique()) == len(DEFINITIONS)
    assert len(all_rows(joint)["mention_text"].unique()) == len(MENTIONS)


def test_held_out_rows_are_capped_and_counted(plan, monkeypatch):
    monkeypatch.setattr("amended.fitting.space.plan.MAX_VALIDATION_ROWS", 10)
    planned = plan([None, MENTIONS, None], validation_share=0.25)
    assert len(planned.phases[0].validation) == 10
    assert planned.dropped == {"held out, but not needed to validate": 14}


def test_too_few_concepts_are_refused(plan):
    with pytest.raises(InputError, match="Nothing to train on"):
        plan([PAIRS[:6], None, None])
