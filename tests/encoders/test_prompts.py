import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoTokenizer,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
    XLMRobertaTokenizer,
)

from amended.encoders.prompts import Prompter, remove_headword
from amended.encoders.substitutes import whole_words
from amended.text.mentions import Mention

MARKERS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


@pytest.fixture(scope="module")
def tokenizer(tiny_backbone):
    return AutoTokenizer.from_pretrained(tiny_backbone)


def byte_level_tokenizer():
    tokens = [*MARKERS, *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġo", "Ġox", "ed"]
    merges = [("Ġ", "o"), ("Ġo", "x"), ("e", "d")]
    return RobertaTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=merges)


def mention(marked):
    before, word, after = marked.split("*")
    return Mention(before + word + after, len(before), len(before + word))


def spell(tokenizer, text, prompt="{text}", max_tokens=128):
    (tokens,) = Prompter(tokenizer, max_tokens)([text], prompt)
    spelt = tokenizer.convert_ids_to_tokens(tokens.ids)
    if spelt[tokens.mask] == tokenizer.mask_token:
        spelt[tokens.mask] = "TARGET"
    return " ".join(spelt).replace(" ##", "")


@pytest.mark.parametrize(
    ("text", "prompt", "expected"),
    [
        ("tomato", "{text} means {mask}", "tomato means TARGET"),
        ("a red fruit", "{mask}: {text}", "TARGET : a red fruit"),
        ("a red fruit", "{text}", "a red fruit"),
        ("{mask} {text}", "{mask}: {text}", "TARGET : { mask } { text }"),
        (mention("the *river bank* is red"), "{text}", "the TARGET is red ."),
        (mention("*Dog*"), "{text}", "TARGET ."),
        (mention("a* dog *barks!"), "{text}", "a TARGET barks !"),
        (mention("Dogs and a *dog* or DOG."), "{text}", "[MASK] and a TARGET or [MASK] ."),
        (mention("*berries* of a berry"), "{text}", "TARGET of a [MASK] ."),
        (mention("a *cat* in a catalogue"), "{text}", "a TARGET in a catalogue ."),
        (mention("*c++* or C++ or c"), "{text}", "TARGET or [MASK] or c ."),
        (mention("[MASK] a *dog* [SEP]"), "{text}", "[ mask ] a TARGET [ sep ]"),
    ],
)
def test_prompt(tokenizer, text, prompt, expected):
    assert spell(tokenizer, text, prompt) == f"[CLS] {expected} [SEP]"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (5000, 0, "red red red red TARGET ."),
        (0, 5000, "TARGET cat cat cat cat cat"),
        (5000, 5000, "red red TARGET cat cat cat"),
    ],
)
def test_a_long_text_is_cropped_around_the_target(tokenizer, before, after, expected):
    text = mention("red " * before + "*dog*" + " cat" * after)
    assert spell(tokenizer, text, max_tokens=8) == f"[CLS] {expected} [SEP]"


def test_a_byte_level_mask_takes_the_space_before_it():
    spelt = spell(byte_level_tokenizer(), mention("A *dog* , ox"))
    assert spelt == "<s> A TARGET , Ġox . </s>"


def test_whole_words_leave_out_fragments():
    assert list(whole_words(byte_level_tokenizer()).values()) == ["ox"]


def test_a_multilingual_vocabulary_keeps_words_with_vowel_signs_or_without_spaces():
    pieces = ["<unk>", "▁", "▁Bank", "ing", "▁नदी", "银行", "河", "の"]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    words = whole_words(PreTrainedTokenizerFast(tokenizer_object=backend))
    assert list(words.values()) == ["bank", "नदी", "银行", "河"]


def test_a_marker_in_a_sentencepiece_vocabulary_cannot_be_typed():
    tokenizer = XLMRobertaTokenizer(vocab=[(each, 0.0) for each in [*MARKERS, "▁", "a"]])
    (tokens,) = Prompter(tokenizer, 64)(["a <mask> </s>"], "{text} {mask}")
    assert tokens.ids.count(tokenizer.mask_token_id) == 1
    assert tokens.ids.count(tokenizer.sep_token_id) == 1


context = st.lists(st.sampled_from(["[MASK]", "[SEP]", " ", "red "]) | st.text(), max_size=30)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(context, context)
def test_any_context_gives_one_target_within_the_limit(tokenizer, before, after):
    before, after = "".join(before), "".join(after)
    text = Mention(f"{before}qzq{after}", len(before), len(before) + 3)
    (tokens,) = Prompter(tokenizer, 16)([text], "{text}")
    assert len(tokens.ids) <= 16
    assert [n for n, i in enumerate(tokens.ids) if i == tokenizer.mask_token_id] == [tokens.mask]
    assert tokens.ids.index(tokenizer.sep_token_id) == len(tokens.ids) - 1


@pytest.mark.parametrize(
    ("definition", "headword", "expected"),
    [
        ("A Mojito is a cocktail", "mojito", "A is a cocktail"),
        ("one of many ice  creams.", "ice cream", "one of many."),
        ("a catalogue", "cat", "a catalogue"),
        ("a cat", None, "a cat"),
    ],
)
def test_remove_headword(definition, headword, expected):
    assert remove_headword(definition, headword) == expected
