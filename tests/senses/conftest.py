import pytest

from tests.bag_of_words import BagOfWords


@pytest.fixture
def space():
    return BagOfWords()
