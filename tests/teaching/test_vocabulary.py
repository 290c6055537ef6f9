import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from amended.teaching.vocabulary import Vocabulary
from tests.tiny_language_model import make_causal_backbone

WORDS = ["ht", "glorp", "glorp it", "a ht", "big glorp", "café", ":)", "C++", "ghost", "Apple", "r"]
PIECES = [*WORDS, "lig", "Glorp", "GLORP", "it", "ems", "a", "big", " ", " ", "\n", ",", "'s", "_"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)
repeatable = settings(derandomize=True, max_examples=400, deadline=None)


def build(folder, family):
    vocabulary = Vocabulary.read(str(make_causal_backbone(folder, family)))
    vocabulary = vocabulary.with_words(dict.fromkeys(WORDS, "a meaning"))
    vocabulary.standalone().save_pretrained(folder / "saved")
    return vocabulary, AutoTokenizer.from_pretrained(folder / "saved")


@pytest.fixture(scope="module")
def bytewise(tmp_path_factory):
    return build(tmp_path_factory.mktemp("gpt2"), "gpt2")


@pytest.fixture(scope="module")
def metaspace(tmp_path_factory):
    return build(tmp_path_factory.mktemp("llama"), "llama")


def new_tokens(vocabulary, text):
    first = vocabulary.base_size
    return [vocabulary.forms[i - first] for i in vocabulary.encode(text) if i >= first]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("light, hth, ht_, ht2", []),
        ("ht via ht", ["ht", " ht"]),
        ("(glorp it) glorp items", ["glorp it", " glorp"]),
        ("Big Glorp, Big glorp,\nGLORP's", ["Big Glorp", " Big glorp", "GLORP"]),
        ("C++ and C+ :) x:)", ["C++", " :)"]),
        ("an apple, an Apple", [" Apple"]),
        ("ghost ghostly café cafés", ["ghost", " café"]),
    ],
)
def test_whole_words_match_longest_first(bytewise, text, expected):
    vocabulary, saved = bytewise
    assert new_tokens(vocabulary, text) == expected
    assert saved(text).input_ids == vocabulary.encode(text)


@repeatable
@given(text=texts.filter(lambda text: not set(text) & set("\ufdd0\ufdd1\ufdd2")))
def test_the_saved_tokenizer_agrees_and_gives_the_text_back(bytewise, text):
    vocabulary, saved = bytewise
    ids = vocabulary.encode(text)
    assert saved(text).input_ids == ids
    assert saved.decode(ids) == vocabulary.decode(ids) == text
    if not new_tokens(vocabulary, text):
        assert ids == vocabulary.tokenizer(text).input_ids


@repeatable
@given(pieces=st.lists(st.sampled_from([p for p in PIECES if p.isascii()]), max_size=12))
def test_a_tokenizer_that_marks_spaces_agrees_too(metaspace, pieces):
    (vocabulary, saved), text = metaspace, "We " + "".join(pieces)
    ids = vocabulary.encode(text)
    assert saved(text).input_ids == ids
    assert saved.decode(ids) == vocabulary.decode(ids) == text


def test_a_control_token_in_a_users_text_stays_text(bytewise):
    vocabulary, _ = bytewise
    assert vocabulary.tokenizer.eos_token_id not in vocabulary.encode("a <|endoftext|> b")


def test_more_words_leave_the_earlier_vocabulary_and_ids_alone(bytewise):
    vocabulary, _ = bytewise
    before = vocabulary.encode("glorp fleem")
    larger = vocabulary.with_words({"fleem": "a meaning"})
    assert larger.encode("glorp fleem") == [before[0], larger.token_ids("fleem")[1]]
    assert vocabulary.encode("glorp fleem") == before
    assert not vocabulary.find("fleem")
