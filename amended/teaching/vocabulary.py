"""New words as tokens: where they match, and a tokenizer file that matches them by itself.

A word has one token for each way it is written: with or without the space before it, and as
given, capitalised or in capitals. So do its inflections, but for capitals. Decoding therefore gives
back exactly the text that was encoded. The tokens of a known word's new sense end in `MARK`, so
that its plain spelling keeps its old tokens, and its old meanings.

The tokenizers library cannot do this alone. Its `single_word` flag rejects a token that starts
with a space whenever a word precedes it, and forgets "glorp" once "glorp it" has failed to match
in "glorp items". The saved tokenizer therefore gets a normaliser that brackets each match with two
Unicode noncharacters, which are reserved for such internal use. The added tokens consume them.
"""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import regex
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers
from transformers import PreTrainedTokenizerFast

from amended.errors import InputError
from amended.pretrained import load_tokenizer
from amended.teaching.headwords import identity

_START, _END, _SLOT = "\ufdd0", "\ufdd1", "\ufdd2"
_LETTER = r"\p{L}\p{M}\p{N}_"
_PIECE = regex.compile(rf"[{_LETTER}]+|.", regex.DOTALL)
_IS_LETTER = regex.compile(rf"[{_LETTER}]")
_RESERVED = regex.compile(f"[{_START}{_END}{_SLOT}]")

MARK = "\N{DAGGER}"
SLOT = -1
"""Stands in a list of token ids where a new word goes."""


class Vocabulary:
    """A tokenizer with new words. Immutable, so words added for one call reach no other."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self.tokenizer = tokenizer
        self.base_size = len(tokenizer)
        self.words: dict[str, str] = {}
        """The new words as they were given, with their definitions."""
        self.inflections: dict[str, list[str]] = {}
        """For each new word, those of its inflections that have tokens."""
        self.senses: frozenset[str] = frozenset()
        """The new words whose tokens are marked."""
        self.forms: list[str] = []
        """The text of each new token, in the order of their ids."""
        self._ids: dict[str, int] = {}
        self._given: dict[str, str] = {}
        self._inflected: dict[str, str] = {}
        self._longest = 0
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        # Users' text stays text: "<|endoftext|>" in a prompt is not the control token.
        self._backend.encode_special_tokens = True
        self._backend.add_tokens([AddedToken(_SLOT, normalized=False)])
        [self._slot_id] = self._backend.encode(_SLOT, add_special_tokens=False).ids

    @classmethod
    def read(cls, location: str, revision: str | None = None) -> "Vocabulary":
        """The tokenizer of a hub name or a folder."""
        tokenizer = load_tokenizer(location, revision)
        if not isinstance(tokenizer, PreTrainedTokenizerFast):
            raise InputError(f"{location} has no tokenizer.json, which new words are added to.")
        if tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
            raise InputError(f"{location} is not a causal language model: no token starts a text.")
        return cls(tokenizer)

    @property
    def start_id(self) -> int:
        """The token that a text follows, so that its first word has a probability too."""
        start = self.tokenizer.bos_token_id
        return self.tokenizer.eos_token_id if start is None else start

    def with_words(
        self,
        words: Mapping[str, str],
        inflections: Mapping[str, Iterable[str]] | None = None,
        senses: Collection[str] = (),
    ) -> "Vocabulary":
        """A copy with some more words. One that it has already keeps its place, and is replaced.

        A spelling belongs to the word that it is, or else to the first word that it inflects.
        """
        other = copy.copy(self)
        other._given = self._given | {identity(word): word for word in words}
        definitions = self.words | dict(words)
        other.words = {word: definitions[word] for word in other._given.values()}
        other._share_out(words, inflections or {})
        other.senses = frozenset((self.senses - words.keys()) & other.words.keys() | {*senses})
        # The tokens that there are can stay, unless a word's spellings have changed.
        same = all(other.inflections.get(word) == own for word, own in self.inflections.items())
        kept = self.forms if same and other.senses & self.words.keys() == self.senses else []
        fresh = [word for word in other.words if not kept or word not in self.words]
        forms = [form for word in fresh for form in other.forms_of(word)]
        ids = {form: token for token, form in enumerate(forms, self.base_size + len(kept))}
        other.forms, other._ids = kept + forms, (self._ids if kept else {}) | ids
        other._longest = max([self._longest, *map(len, forms)])
        return other

    def forms_of(self, word: str) -> dict[str, str]:
        """The text of each of a new word's tokens, with the word or inflection that it writes."""
        title = " ".join(map(_capitalised, word.split(" ")))
        written = dict.fromkeys([word, _capitalised(word), title, word.upper()], word)
        for inflection in self.inflections[word]:
            for text in (inflection, _capitalised(inflection)):
                written.setdefault(text, inflection)
        mark = self.mark_of(word)
        return {space + text + mark: each for text, each in written.items() for space in (" ", "")}

    def mark_of(self, word: str) -> str:
        """What follows a word where its taught meaning is meant."""
        return MARK * (word in self.senses)

    def find(self, word: str) -> str | None:
        """A new word as it was given, from whatever case it is written in."""
        return self._given.get(identity(word))

    def token_ids(self, word: str) -> tuple[int, int]:
        """The ids of a new word as it was given: without a space before it, and with one."""
        text = word + self.mark_of(word)
        return self._ids[text], self._ids[f" {text}"]

    def base_token(self, word: str) -> int | None:
        """The id that the base tokenizer already has for this word in running text, if any."""
        for spelling in (word, word.lower()):
            # After a full stop, since tokenizers treat a space at the very start differently.
            before, after = self.base_ids("."), self.base_ids(f". {spelling}")
            if after[:-1] == before and after[-1] != self.tokenizer.unk_token_id:
                return after[-1]
        return None

    def base_ids(self, *parts: str) -> list[int]:
        """The ids of some texts without any new word, with a `SLOT` between each and the next."""
        text = _SLOT.join(_RESERVED.sub("", part) for part in parts)
        ids = self._backend.encode(text, add_special_tokens=False).ids
        return [SLOT if token == self._slot_id else token for token in ids]

    def encode(self, *parts: str) -> list[int]:
        """The same with new words, as the saved tokenizer gives them."""
        pieces, between = [], []
        for text in parts:
            position = 0
            for start, end in self._matches(text):
                start -= start > position and text[start - 1] == " "
                pieces.append(text[position:start])
                between.append(self._ids[text[start:end]])
                position = end
            pieces.append(text[position:])
            between.append(SLOT)
        remaining = iter(between)
        return [next(remaining) if token == SLOT else token for token in self.base_ids(*pieces)]

    def unmarked(self, text: str) -> list[int]:
        """Where each word ends that a mark would turn into a sense's token."""
        spans = self._matches(text, MARK) if self.senses else ()
        return [end for start, end in spans if text[start:end] not in self._ids]

    def base_texts(self) -> list[str]:
        """The text of each base token in running text, with its space if it has one."""
        stop = self.base_ids(".")
        texts = self._backend.decode_batch([[*stop, token] for token in range(self.base_size)])
        return [text.partition(".")[2] for text in texts]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of some ids, without the marks of senses."""
        base_ids = [token if token < self.base_size else self._slot_id for token in ids]
        texts = (self.forms[token - self.base_size] for token in ids if token >= self.base_size)
        texts = (text.removesuffix(MARK) if self.senses else text for text in texts)
        text = self._backend.decode(base_ids, skip_special_tokens=False)
        return regex.sub(_SLOT, lambda _: next(texts, ""), text)

    def standalone(self) -> PreTrainedTokenizerFast:
        """A tokenizer that has the new words and needs nothing of ours."""
        backend = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        if self.forms:
            words = _any_of(form for form in self.forms if form[0] != " ")
            # An added token's own text ends in the mark, so it never takes the id of a piece that
            # the tokenizer already has. `?` lets the normaliser pass over that mark.
            ends = Regex(rf"(?<![{_LETTER}]){words}(?![{_LETTER}])\K{_END}?")
            starts = Regex(rf"(?<![{_LETTER}])(?={words}{_END})")
            marks = [normalizers.Replace(ends, _END), normalizers.Replace(starts, _START)]
            earlier = [backend.normalizer] if backend.normalizer else []
            backend.normalizer = normalizers.Sequence([*marks, *earlier])
            unmark = decoders.Replace(Regex(f"[{_START}{_END}]"), "")
            backend.decoder = decoders.Sequence([backend.decoder, unmark])
            backend.add_tokens([AddedToken(f + _END, normalized=True) for f in self.forms])
        # The generic class, since a model's own class would rebuild the normaliser its own way.
        return PreTrainedTokenizerFast(
            tokenizer_object=backend,
            model_max_length=self.tokenizer.model_max_length,
            chat_template=self.tokenizer.chat_template,
            clean_up_tokenization_spaces=False,
            **self.tokenizer.special_tokens_map,
        )

    def _share_out(self, words: Mapping[str, str], offered: Mapping[str, Iterable[str]]) -> None:
        """Settle whose inflection each spelling is, in a copy that has just got these words."""
        owners = {k: w for k, w in self._inflected.items() if w in self.words and w not in words}
        own = {word: [] if word in words else self.inflections[word] for word in self.words}
        for word in words:
            if owner := owners.pop(identity(word), None):
                own[owner] = [each for each in own[owner] if identity(each) != identity(word)]
            for spelling in offered.get(word, ()):
                is_free = self.find(spelling) in (None, word) and spelling not in own[word]
                if is_free and owners.setdefault(identity(spelling), word) == word:
                    own[word].append(spelling)
        self.inflections, self._inflected = own, owners

    def _matches(self, text: str, mark: str = "") -> Iterator[tuple[int, int]]:
        """Spans of new words: whole words only, leftmost first, then longest."""
        if not self.forms:
            return
        edges = [0, *(piece.end() for piece in _PIECE.finditer(text))]
        position = 0
        for index, start in enumerate(edges):
            if start < position or text[start : start + 1] == " ":
                continue
            if start and _IS_LETTER.match(text, start - 1):
                continue
            for end in reversed(edges[index + 1 : index + 1 + self._longest]):
                is_word = text[start:end] in self._ids or text[start:end] + mark in self._ids
                if is_word and not _IS_LETTER.match(text, end):
                    yield start, end
                    position = end
                    break


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _any_of(spellings: Iterable[str]) -> str:
    """A pattern that prefers the longest. As a trie, its cost does not grow with their number."""
    root: dict[str, Any] = {}
    for spelling in spellings:
        node = root
        for character in spelling:
            node = node.setdefault(character, {})
        node[""] = {}

    def pattern(node: dict[str, Any]) -> str:
        branches = [
            (c if c.isalnum() else rf"\x{{{ord(c):x}}}") + pattern(node[c]) if c else ""
            for c in sorted(node, reverse=True)
        ]
        return f"(?:{'|'.join(branches)})" if len(branches) > 1 else "".join(branches)

    return pattern(root)
