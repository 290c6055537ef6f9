"""All the concepts of a vocabulary, found in one pass over the text."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amended.data.forms import inflector, spellings
from amended.data.words import Tokens, fold, tokenize

MAX_ACRONYM_LETTERS = 4


class Matches(NamedTuple):
    """Parallel arrays: which sentence mentions which concept, and where in that sentence."""

    sentence: np.ndarray
    concept: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Matcher:
    """Finds whole words and phrases, in any case, leftmost and then longest first.

    Every word of the text is looked up once, and extended only while it is the beginning of a
    longer form, so the time hardly depends on the size of the vocabulary.
    """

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
        beginnings = _beginnings(list(owners))
        # Entry 0 stands for everything that is neither a form nor the beginning of one.
        entries = ["", *owners, *beginnings.difference(owners)]
        self._entries = {entry: index for index, entry in enumerate(entries)}
        self._owners = [owners.get(entry, []) for entry in entries]
        self._continues = np.array([entry in beginnings for entry in entries])
        self._first_owner = np.array([(owners or [-1])[0] for owners in self._owners])
        self._depends_on_case = np.array(
            [len(owners) > 1 or not self._acronyms.isdisjoint(owners) for owners in self._owners]
        )

    def find(self, sentences: Sequence[str]) -> Matches:
        """The first mention of each concept in each sentence."""
        text = "\n".join(sentences)
        tokens = tokenize(text)
        entries, last = self._longest_at_each_token(tokens)
        first = _without_overlaps(np.flatnonzero(entries), last)
        starts, ends, entries = tokens.starts[first], tokens.ends[last[first]], entries[first]

        plain = np.flatnonzero(~self._depends_on_case[entries])
        cased = np.flatnonzero(self._depends_on_case[entries])
        spans = (values[cased].tolist() for values in (entries, starts, ends))
        chosen = [self._by_case(entry, text[s:e]) for entry, s, e in zip(*spans, strict=True)]
        rows = np.concatenate([plain, np.repeat(cased, np.array([*map(len, chosen)], int))])
        concepts = np.concatenate(
            [self._first_owner[entries[plain]], np.fromiter(itertools.chain(*chosen), int)]
        )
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

    def _longest_at_each_token(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """For each token, the longest form that starts there (or 0), and that form's last token."""
        text, starts, ends = tokens
        longest, last = np.zeros((2, len(starts)), int)
        active = np.arange(len(starts))
        look_up = self._entries.get
        for extra in itertools.count():
            active = active[active + extra < len(starts)]
            if not len(active):
                break
            spans = zip(starts[active].tolist(), ends[active + extra].tolist(), strict=True)
            entries = np.array([look_up(text[start:end], 0) for start, end in spans])
            is_form = self._first_owner[entries] >= 0
            longest[active[is_form]] = entries[is_form]
            last[active[is_form]] = active[is_form] + extra
            active = active[self._continues[entries]]
        return longest, last

    def _by_case(self, entry: int, written: str) -> list[int]:
        """Tell `Polish` from `polish` when both are listed, and `US` from `us` always."""
        concepts, owners = self._concepts, self._owners[entry]
        owners = [i for i in owners if i not in self._acronyms or written.startswith(concepts[i])]
        return [i for i in owners if concepts[i] == written] or owners


def _beginnings(forms: list[str]) -> set[str]:
    """Every form cut short after each of its tokens but the last."""
    phrases = [form for form in forms if not form.isalnum()]
    text, _, ends = tokenize("\n".join(phrases))
    offsets = np.cumsum([0, *(len(phrase) + 1 for phrase in phrases)])
    owner = np.searchsorted(offsets, ends - 1, side="right") - 1
    is_inside = ends < offsets[owner + 1] - 1
    spans = zip(offsets[owner[is_inside]].tolist(), ends[is_inside].tolist(), strict=True)
    return {text[start:end] for start, end in spans}


def _without_overlaps(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The matches, by first token, that start inside no earlier phrase."""
    is_covered = np.zeros(len(last), bool)
    phrases = first[last[first] > first]
    for start, end in zip(phrases.tolist(), last[phrases].tolist(), strict=True):
        if not is_covered[start]:
            is_covered[start + 1 : end + 1] = True
    return first[~is_covered[first]]
