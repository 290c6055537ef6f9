"""All the concepts of a vocabulary, found in one pass over the text."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amended.data.forms import inflector, spellings
from amended.data.words import fold, tokenize
from amended.mining.trie import Trie

MAX_ACRONYM_LETTERS = 4


class Matches(NamedTuple):
    """Parallel arrays: which sentence mentions which concept, and where in that sentence."""

    sentence: np.ndarray
    concept: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Matcher:
    """Finds whole words and phrases, in any case, leftmost and then longest first."""

    def __init__(self, concepts: Sequence[str], inflections: bool, language: str) -> None:
        self._concepts = concepts
        self._acronyms = {
            index
            for index, concept in enumerate(concepts)
            if concept.isupper()
            and 1 < len(concept) <= MAX_ACRONYM_LETTERS
            and language == "en"
            and inflector(language).knows(concept.lower())
        }
        owners = self._forms(inflections, language)
        self._trie = Trie(list(owners))
        self._owners = list(owners.values())
        # Nearly every match has one possible concept, given the case of its first letter.
        self._sure = np.array([self._sure_owners(each) for each in self._owners], int).reshape(
            -1, 2
        )

    def find(self, sentences: Sequence[str]) -> Matches:
        """The first mention of each concept in each sentence."""
        text = "\n".join(sentences)
        tokens = tokenize(text)
        forms, last = self._trie.longest(tokens)
        first = _without_overlaps(np.flatnonzero(forms >= 0), last)
        starts, ends, forms = tokens.starts[first], tokens.ends[last[first]], forms[first]

        as_written = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        sure = self._sure[forms, (as_written[starts] != tokens.codes[starts]).astype(int)]
        plain, cased = np.flatnonzero(sure >= 0), np.flatnonzero(sure < 0)
        spans = (values[cased].tolist() for values in (forms, starts, ends))
        by_case = functools.cache(self._by_case)
        chosen = [by_case(form, text[s:e]) for form, s, e in zip(*spans, strict=True)]
        rows = np.concatenate([plain, np.repeat(cased, np.array([*map(len, chosen)], int))])
        concepts = np.concatenate([sure[plain], np.fromiter(itertools.chain(*chosen), int)])
        order = np.argsort(rows, kind="stable")
        starts, ends, concepts = starts[rows[order]], ends[rows[order]], concepts[order]

        offsets = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)])
        owner = np.searchsorted(offsets, starts, side="right") - 1
        _, kept = np.unique(owner * len(self._concepts) + concepts, return_index=True)
        shift = offsets[owner[kept]]
        return Matches(owner[kept], concepts[kept], starts[kept] - shift, ends[kept] - shift)

    def _forms(self, inflections: bool, language: str) -> dict[str, list[int]]:
        """The concepts that each folded form is a mention of."""
        written = [(i, s) for i, concept in enumerate(self._concepts) for s in spellings(concept)]
        spelt, inflected = defaultdict(list), defaultdict(list)
        for (index, _), form in zip(written, fold([s for _, s in written]), strict=True):
            spelt[form].append(index)
            if inflections:
                acronym = index in self._acronyms
                for other in [f"{form}s"] if acronym else inflector(language).inflect(form):
                    inflected[other].append(index)
        for form, owners in spelt.items():
            # With "glasses" on the list it is no longer the plural of "glass", but "AIDS" on the
            # list leaves "aids" to "aid".
            inflected[form] = owners + (
                inflected[form] if self._acronyms.issuperset(owners) else []
            )
        inflected.pop("", None)
        return dict(inflected)

    def _sure_owners(self, owners: list[int]) -> tuple[int, int]:
        """A form's concept when written small, and when with a capital; -1 if that depends."""
        if len(owners) == 1 and owners[0] not in self._acronyms:
            return owners[0], owners[0]
        small = [index for index in owners if self._concepts[index][0].islower()]
        return small[0] if len(small) == 1 else -1, -1

    def _by_case(self, form: int, written: str) -> list[int]:
        """Tell `Polish` from `polish` when both are listed, and `US` from `us` always."""
        concepts, owners = self._concepts, self._owners[form]
        owners = [i for i in owners if i not in self._acronyms or written.startswith(concepts[i])]
        return (
            [i for i in owners if concepts[i] == written]
            or [i for i in owners if concepts[i][0] == written[0]]
            or owners
        )


def _without_overlaps(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The matches, by first token, that start inside no earlier phrase."""
    is_covered = np.zeros(len(last), bool)
    phrases = first[last[first] > first]
    for start, end in zip(phrases.tolist(), last[phrases].tolist(), strict=True):
        if not is_covered[start]:
            is_covered[start + 1 : end + 1] = True
    return first[~is_covered[first]]
