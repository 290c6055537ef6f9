"""From a user's text to tokens, with the one position that the vector is read at.

Text is tokenised piece by piece and the masks are spliced in as ids, so nothing that a user writes
can become a mask, and cropping can never lose one.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tokenizers import Tokenizer

from amended.errors import InputError
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Text = str | Mention

# Far more than any token needs, so that a huge text is cut before it is tokenised.
CHARACTERS_PER_TOKEN = 32
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[,.;:!?%)\]](?:\s|$)|n't\b|'(?:s|re|ve|ll|d|m)\b)")
_SPACE_AFTER_BRACKET = re.compile(r"(?<=[(\[]) ")
_WHITESPACE = re.compile(r"\s+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokens(NamedTuple):
    """A tokenised prompt, and where in it the target's mask is."""

    ids: list[int]
    mask: int


def check(texts: Sequence[Text]) -> None:
    """Refuse an empty text, or a span that marks nothing. Rows are counted from 0."""
    for row, item in enumerate(texts):
        text = item.text if isinstance(item, Mention) else item
        if not isinstance(text, str):
            raise InputError(f"Row {row}: expected text, not {type(text).__name__}.")
        if not text.strip():
            raise InputError(f"Row {row}: the text is empty.")
        if _SURROGATE.search(text):
            raise InputError(f"Row {row}: the text is not valid Unicode; it has a lone surrogate.")
        if not isinstance(item, Mention):
            continue
        span = f"the span {item.start}:{item.end}"
        if not (0 <= item.start <= len(text) and 0 <= item.end <= len(text)):
            raise InputError(f"Row {row}: {span} is outside the text of {len(text)} characters.")
        if not text[item.start : item.end].strip():
            raise InputError(f"Row {row}: {span} holds no word.")


def remove_headword(definition: str, headword: str | None) -> str:
    """The definition without the word that it defines."""
    if not headword or not headword.strip():
        return definition
    return _tidy(" ".join(_split_at(headword, definition))).strip()


class Prompter:
    """Builds one backbone's prompts."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase", max_tokens: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True
        frame = self.tokenizer.encode("").ids
        self._opening, self._closing = frame[:1], frame[1:]
        self._mask, self._unknown = tokenizer.mask_token_id, tokenizer.unk_token_id
        self._reserved = {*frame, self._mask, tokenizer.pad_token_id}
        self._room = min(max_tokens, tokenizer.model_max_length) - len(frame) - 1
        self.reach = self._room * CHARACTERS_PER_TOKEN
        # Many backbones have BERT's vocabulary, and then the same prompts.
        self.identity = hash((self.tokenizer.to_str(), self._room, frozenset(self._reserved)))

    def __call__(self, texts: Sequence[Text], prompt: str) -> list[Tokens]:
        return next(tokenise(texts, [(self, prompt)]))

    def of_sides(self, sides: list[tuple[list[str], list[str]]]) -> list[Tokens]:
        pieces = [piece for left, right in sides for piece in left + right]
        encoded = iter(self.tokenizer.encode_batch_fast(pieces, add_special_tokens=False))

        def ids_of(side: list[str]) -> list[int]:
            return self._join([next(encoded).ids for _ in side])

        return [self._crop(ids_of(left), ids_of(right), bool(left)) for left, right in sides]

    def _join(self, pieces: list[list[int]]) -> list[int]:
        ids: list[int] = []
        for piece in pieces:
            # SentencePiece vocabularies spell their own markers, whatever the tokenizer is told.
            if not self._reserved.isdisjoint(piece):
                piece = [self._unknown if token in self._reserved else token for token in piece]
            ids += [*piece, self._mask]
        return ids[:-1]

    def _crop(self, left: list[int], right: list[int], masked: bool) -> Tokens:
        kept = min(len(left), max(self._room // 2, self._room - len(right)))
        before = self._opening + left[len(left) - kept :]
        mask = [self._mask] if masked else []
        return Tokens(before + mask + right[: self._room - kept] + self._closing, len(before))


def tokenise(
    texts: Sequence[Text], prompters: Sequence[tuple[Prompter, str]]
) -> Iterator[list[Tokens]]:
    """The texts in each prompter's prompt, as they are asked for. What they share is done once."""
    sides = functools.cache(lambda prompt, reach: [_sides(text, prompt, reach) for text in texts])
    tokens: dict[tuple[int, str], list[Tokens]] = {}
    for prompter, prompt in prompters:
        if (key := (prompter.identity, prompt)) not in tokens:
            tokens[key] = prompter.of_sides(sides(prompt, prompter.reach))
        yield tokens[key]


def _sides(text: Text, prompt: str, reach: int) -> tuple[list[str], list[str]]:
    """The pieces before and after the target, to be joined by masks; none before if no target."""
    if isinstance(text, Mention):
        span = text.text[text.start : text.end]
        start, end = text.start + len(span) - len(span.lstrip()), text.start + len(span.rstrip())
        opening, _, closing = prompt.partition("{text}")
        before = _tidy(text.text[max(start - reach, 0) : start]).lstrip()
        after = _tidy(text.text[end : end + reach]).rstrip()
        # Without a full stop, a language model fills a final blank with one.
        after += "." if not after or after[-1].isalnum() else ""
        left, right = _split_at(span, before), _split_at(span, after)
        left[0], right[-1] = opening + left[0][:1].upper() + left[0][1:], right[-1] + closing
    else:
        content = _tidy(text.strip()[:reach])
        *left, last = (part.replace("{text}", content) for part in prompt.split("{mask}"))
        right = [last]
    # Byte-level tokenizers count the space before a word as part of it, so the mask takes it.
    return [piece.rstrip() for piece in left], [piece.rstrip() for piece in right]


def _tidy(text: str) -> str:
    """Undo the spacing of tokenised corpora, which cased language models have seldom seen."""
    text = _WHITESPACE.sub(" ", text)
    return _SPACE_AFTER_BRACKET.sub("", _SPACE_BEFORE_PUNCTUATION.sub("", text))


def _split_at(word: str, text: str) -> list[str]:
    """The text around each whole occurrence of a word or its regular plural, in any case."""
    forms = _forms(word)
    lowered = text.lower()
    if not any(form.split()[0] in lowered for form in forms):  # Cheaper than a new pattern.
        return [text]
    choices = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    return re.split(rf"(?<!\w)(?:{choices})(?!\w)", text, flags=re.IGNORECASE)


@functools.lru_cache(maxsize=4096)
def _forms(word: str) -> tuple[str, ...]:
    word = word.strip().lower()
    forms = [word]
    if len(word) > 2:
        forms.append(re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s")
        forms += [word + "es"] if word.endswith(("s", "x", "z", "ch", "sh", "o")) else []
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        forms += [word[:-1], re.sub(r"(?<=[sxzho])es$", "", re.sub(r"ies$", "y", word))]
    return tuple(forms)
