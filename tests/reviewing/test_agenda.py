"""Grouping and ordering, and that a decision on a group means the same to the tagger."""

import random
import re
from collections import Counter

import pytest

from amended import Mention, Tagger
from amended.errors import InputError
from amended.reviewing import agenda
from amended.reviewing.agenda import Agenda, Survey
from amended.reviewing.kinds import MOST_IN_PASSAGE, Decision
from tests.bag_of_words import BagOfWords

GLOSSARY = [
    {"concept": "key", "sense_id": "key.1", "definition": "what opens a lock"},
    {"concept": "key", "sense_id": "key.2", "definition": "a button"},
]


def row(text, probability=0.7, file="a", sense_id="key.1"):
    word = re.search(r"\b(key|log)s?\b", text, re.I)
    return {
        **{"file": file, "concept": word[1].lower(), "sense_id": sense_id},
        **{"text": text, "start": word.start(), "end": word.end(), "probability": probability},
    }


def survey(rows):
    rows = [each | {"document_start": 1 + at} for at, each in enumerate(rows)]
    return Survey(rows, Counter(each["concept"] for each in rows), "en")


def texts(group):
    return {tag.mention.text for tag in group.tags}


def test_uses_go_by_expression_in_any_form_and_the_rest_by_passage_and_sense():
    foreign = ["A foreign key is one.", "Foreign keys are two.", "The foreign-key is here."]
    rows = [row(text, file=text, sense_id=text[0]) for text in foreign]
    rows += [row("The key is a."), row("The key is b."), row("The key is c.", file="b")]
    rows += [row("The key is d.", sense_id=None)]
    found = [texts(group) for group in Agenda(survey(rows)).upcoming()]
    assert found[0] == set(foreign)
    assert sorted(map(len, found[1:])) == [1, 1, 2]


def test_the_order_is_by_the_tags_that_are_likely_to_change_in_any_word():
    rows = [row(f"A sure key of {n}.", 0.999, f"s{n}") for n in range(30)]
    rows += [row("The key is alone.", 0.5, "alone")]
    rows += [row(f"An error log of {n}.", 0.7, f"e{n}") for n in range(10)]
    order = [len(group.rows) for group in Agenda(survey(rows)).upcoming()]
    assert order == [10, 1, 30]


def test_an_answer_bears_on_the_words_other_uses():
    rows = [
        row(f"The {word} is {n}.", 0.9, f"{word}{n}") for word in ("key", "log") for n in range(5)
    ]
    for answer, following in [(None, "key"), ("key.1", "log")]:
        decision = Decision(Mention(rows[0]["text"], 4, 7), answer)
        assert Agenda(survey(rows), [("key", decision)]).first().concept == following


def test_texts_of_a_table_are_passages_of_their_own_and_a_long_passage_is_cut():
    rows = [row(f"The key is {n}.") | {"document_start": 4} for n in range(3)]
    assert len(Survey(rows, {"key": 3}, "en").words["key"].members) == 3
    rows = [row(f"The key is {n}.") for n in range(MOST_IN_PASSAGE + 1)]
    assert list(map(len, survey(rows).words["key"].members)) == [MOST_IN_PASSAGE, 1]


def test_of_a_large_corpus_only_common_words_are_sampled(monkeypatch):
    monkeypatch.setattr(agenda, "MOST_TAGS", 30)
    found = survey([row(f"Key {n}.") for n in range(100)] + [row(f"Log {n}.") for n in range(5)])
    assert [len(kinds.tags) for kinds in found.words.values()] == [20, 5]
    assert Agenda(found).doubtful == 105


@pytest.mark.parametrize("seed", range(5))
def test_every_line_gets_the_sense_of_the_group_that_it_was_decided_in(seed):
    chance = random.Random(seed)
    before, after = ["the", "foreign", "Public", "car"], ["is", "rings", "ring", "length"]
    sentences = [
        f"Of {n} {chance.choice(before)}{chance.choice(' -')}key{chance.choice(['', 's'])} "
        f"{chance.choice(after)} here."
        for n in range(40)
    ]
    left = Agenda(survey([row(text, file=chance.choice("ab")) for text in sentences]))
    examples, expected = [], {}
    while group := left.first():
        sense_id, tags = chance.choice(["key.1", "key.2", None]), group.tags
        words = group.kinds.expression(group.number, group.rows[0])
        assert not expected.keys() & texts(group)
        expected |= dict.fromkeys(texts(group), sense_id)
        for tag in tags[:1] if words else tags:
            left.decide("key", Decision(tag.mention, sense_id, words))
            label = {"concept": "key", "sense_id": sense_id, "holds_for": words}
            examples.append(label | tag.mention._asdict())
    assert (left.doubtful, len(examples) < 15) == (0, True)
    tagger = Tagger(GLOSSARY, BagOfWords(), examples)
    assert {text: tagger.tag(text)[0].sense_id for text in sentences} == expected


def test_a_person_beats_a_model_and_a_sentence_beats_its_expression():
    def example(text, sense_id, **more):
        return {"concept": "key", "sense_id": sense_id, "text": text} | more

    examples = [
        example("Turn the car key in the lock.", "key.1"),
        example("A car key was lost.", "key.1", labelled_by="llm"),
        example("car key", "key.2", holds_for="Car  key"),
    ]
    tagger = Tagger(GLOSSARY, BagOfWords(), examples)
    found = [tagger.tag(each["text"])[0].sense_id for each in examples[:2]]
    assert found == ["key.1", "key.2"]
    assert tagger.tag("What opens a lock? Car keys.")[0].sense_id == "key.2"
    assert tagger.tag("What opens a lock is a key.")[0].sense_id == "key.1"
    with pytest.raises(InputError, match="Clear that cell, or write 'car key'"):
        Tagger(GLOSSARY, BagOfWords(), [example("A car key.", None, holds_for="house key")])


def test_an_expression_of_one_term_says_nothing_of_another_with_the_same_stem():
    glossary = [
        {"concept": word, "sense_id": f"{word}.1", "definition": f"some {word}"}
        for word in ("import", "importing")
    ]
    examples = [
        {"concept": word, "sense_id": sense, "text": f"bulk {word}", "holds_for": f"bulk {word}"}
        for word, sense in [("import", None), ("importing", "importing.1")]
    ]
    tags = Tagger(glossary, BagOfWords(), examples).tag("Try bulk import, or bulk importing now.")
    assert [(tag.sense_id, tag.probability) for tag in tags] == [(None, 1), ("importing.1", 1)]
