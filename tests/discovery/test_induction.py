from types import SimpleNamespace

import numpy as np
import pytest

import amended
from amended.discovery import yardstick
from amended.discovery.induction import induce
from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.encoders.layout import SpanLayout
from amended.storage.embeddings import unit
from tests.discovery.topics import sentences, vectors_of

LOAN = {"concept": "bank", "sense_id": "loan", "definition": "a loan office"}


@pytest.fixture
def senses_of(model):
    space = amended.load(model)

    def find(texts, glossary, examples=None):
        mentions = [amended.Mention(text, 4, 8) for text in texts]
        tagger = amended.Tagger(glossary, space, examples)
        given = (vectors_of(texts), tagger, Yardstick.of(space), DiscoverySettings())
        return {each.sense_id: len(each.rows) for each in induce("bank", mentions, *given)[0]}

    return find


def test_a_text_that_has_only_a_missing_sense_gives_one_new_sense(senses_of):
    assert senses_of(sentences("bank", flight=20), [LOAN]) == {"bank.new1": 20, "loan": 0}


def test_labelled_mentions_make_up_for_a_poor_definition(senses_of):
    texts, poor = sentences("bank", money=20, river=10), [LOAN | {"definition": "the shore"}]
    assert senses_of(texts[:20], poor) == {"bank.new1": 20, "loan": 0}
    examples = [LOAN | {"text": text} for text in sentences("bank", 1, money=2)]
    assert senses_of(texts[:20], poor, examples).keys() == {"loan"}


def test_one_sentence_makes_no_new_sense_however_often_it_is_repeated(senses_of):
    assert senses_of(sentences("bank", flight=1) * 30, [LOAN]).keys() == {"loan"}


def test_a_rare_sense_is_found_among_known_ones(senses_of):
    texts = sentences("bank", money=60, flight=4)
    assert senses_of(texts, [LOAN]) == {"loan": 60, "bank.new1": 4}


def test_an_expression_that_fits_worse_than_the_other_uses_is_new(model):
    texts = sentences("bank", money=40)
    texts += [text.replace("bank", "bank holiday") for text in sentences("bank", 1, money=12)]
    vectors = vectors_of(texts)
    vectors[40:, 10] += 1.2  # Half way to another subject.
    tagger, given = (
        amended.Tagger([LOAN], amended.load(model)),
        (Yardstick(0.3, 0.7), DiscoverySettings()),
    )
    mentions = [amended.Mention(text, 4, 8) for text in texts]
    senses = induce("bank", mentions, unit(vectors), tagger, *given)[0]
    assert [sorted(each.rows) for each in senses if each.is_new] == [list(range(40, 52))]


def test_the_view_gives_a_taggers_parts_their_own_shares():
    spans = SpanLayout(layers=[], hidden_size=1, topic_share=0.15, masked_share=0.15)
    space = SimpleNamespace(layout=SimpleNamespace(spans=spans), dimension=12)
    parts = unit(np.random.default_rng(0).normal(size=(6, 4))).reshape(2, 3, 4)
    vectors = (parts * np.sqrt([[0.7], [0.15], [0.15]])).reshape(2, 12)
    measure = Yardstick(0.3, weights=yardstick._weights(space))
    topic, masked = yardstick.TOPIC_SHARE, yardstick.MASKED_SHARE
    expected = (parts[0] * parts[1]).sum(axis=1) @ [1 - topic - masked, topic, masked]
    assert np.dot(*measure.view(vectors)) == pytest.approx(expected)
    assert measure.toward_views(vectors)[0] @ vectors[1] == pytest.approx(expected)
