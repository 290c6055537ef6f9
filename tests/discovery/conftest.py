import pytest

from amended.encoders.space import ConceptSpace
from tests.discovery.topics import vectors_of


@pytest.fixture
def model(tiny_space, monkeypatch):
    """A real model folder whose vectors, in this process, follow the topics of `topics.py`."""
    monkeypatch.setattr(ConceptSpace, "encode_mentions", lambda _, rows: vectors_of(rows))
    monkeypatch.setattr(ConceptSpace, "encode_definitions", lambda _, texts, *__: vectors_of(texts))
    return tiny_space
