"""The evidence of a mention's document, and of whether that is in the glossary's field."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import xxhash

from amended.senses.evidence import Evidence, Passage, Uses, by_choices
from amended.senses.glossary import Sense
from amended.senses.vectors import SenseVectors
from amended.senses.wording import Expression
from amended.storage.embeddings import unit
from amended.text.mentions import Mention

FIELD_WORDS = 48
"""The words whose definitions stand for a glossary of any size."""
FEW_WORDS = 5
"""A glossary of this many words is half trusted to show a field."""
COHERENT = 0.2
"""That of a manual's glossary. No weight was fitted on more, so more is not believed."""
NEARBY_CHARACTERS = 400
OPENING_SENTENCES = 3
"""What a document's opening counts for, beside each sentence with a word of the glossary."""
SHORT_CHARACTERS = 1000
"""Added to each document's length, so that one match does not make a short text dense."""
SAME_USE, KIND_OF_USE = 0.7, 0.1
"""Another use counts as much as this one at the first cosine, and e times more with each step."""


class Field:
    """What a glossary is about. One of assorted words is about nothing, and has no `coherence`."""

    def __init__(self, senses: Sequence[Sense], vectors: SenseVectors) -> None:
        self._senses, self._vectors = senses, vectors
        self._encoded: np.ndarray | None = None

    @functools.cached_property
    def _sample(self) -> list[Sense]:
        """By a hash, so that reordering a glossary changes nothing, and adding to it little."""
        defined = [sense for sense in self._senses if sense.definition]
        defined.sort(key=lambda s: xxhash.xxh3_64_intdigest(f"{s.definition}".encode()))
        sample = list({s.concept.casefold(): s for s in reversed(defined)}.values())
        sample.sort(key=lambda s: xxhash.xxh3_64_intdigest(s.concept.encode()))
        # Without their examples, which only the words that are found need.
        return [
            Sense(s.concept, "", s.definition, related=s.described_by) for s in sample[:FIELD_WORDS]
        ]

    # Not a cached property, whose lock a server's request would hold while others take turns.
    @property
    def _subjects(self) -> np.ndarray:
        if self._encoded is None:
            self._vectors.encode(self._sample)
            self._encoded = unit(
                self._vectors.space.subjects(self._vectors.definitions(self._sample))
            )
        return self._encoded

    @functools.cached_property
    def trust(self) -> float:
        """From 0, for a glossary of one word, towards 1."""
        others = max(len(self._sample) - 1, 0)
        return others / (others + FEW_WORDS)

    @property
    def coherence(self) -> float:
        """The mean cosine between the subjects of two words' definitions, as far as trusted."""
        if not self.trust:
            return 0
        count, total = len(self._subjects), self._subjects.sum(axis=0)
        mean = self.trust * float(total @ total - count) / (count * (count - 1))
        return min(max(mean, 0), COHERENT)

    def nearness(self, subjects: np.ndarray) -> np.ndarray | float:
        """How near the field some subjects are, times its coherence."""
        return self.coherence and self.coherence * subjects @ unit(self._subjects.sum(axis=0))

    def belonging(self, word: str, subjects: np.ndarray) -> np.ndarray | float:
        """How near a word's definitions are to those of the other words, as far as trusted."""
        others = [sense.concept.casefold() != word.casefold() for sense in self._sample]
        return self.trust and self.trust * subjects @ self._subjects[others].mean(axis=0)


def note_documents(
    evidence: Evidence,
    uses: Uses,
    asked: Collection[int],
    expressions: Sequence[Expression],
    field: Field,
    known: SenseVectors,
) -> None:
    """Add what their documents say of the mentions that are asked about."""
    space, coherence = known.space, field.coherence
    subjects = unit(space.subjects(uses.vectors))
    passages = [each for each in uses.passages if any(row in asked for row in each.rows)]
    near = [_nearby(each) * subjects[each.rows].any(axis=1) for each in passages]
    # A sentence with a word of the glossary is encoded already. Only a lonely one needs more.
    lonely = {
        row: f"{each.before} {each.after}".strip()
        for passage, is_near in zip(passages, near, strict=True)
        for row, each, has_near in zip(
            passage.rows, passage.occurrences, is_near.sum(axis=1), strict=True
        )
        if row in asked and not has_near and (each.before or each.after)
    }
    texts = list(dict.fromkeys([*(each.opening for each in passages), *lonely.values()]))
    glanced = space.glance([Mention(text, 0, 1) for text in texts])
    encoded = dict(zip(texts, unit(space.subjects(glanced)), strict=True))

    for passage, is_near in zip(passages, near, strict=True):
        rows, first = list(passage.rows), passage.first_row
        opening, nearby = encoded[passage.opening], unit(is_near @ subjects[rows])
        for row in lonely.keys() & rows:
            nearby[row - first] = encoded[lonely[row]]
        whole = unit(subjects[rows].sum(axis=0) + OPENING_SENTENCES * opening)
        in_field = field.nearness(whole)
        density = np.log1p(SHORT_CHARACTERS * len(rows) / (passage.characters + SHORT_CHARACTERS))
        for senses, own in by_choices(uses, rows):
            own = own[subjects[own].any(axis=1)]
            if not any(row in asked for row in own):
                continue
            definitions = known.definitions(senses)
            defined = unit(space.subjects(definitions))
            evidence.put(
                own,
                in_document=1,
                field_to_be_in=coherence,
                in_field=in_field,
                density=density,
                like_title=opening @ defined.T,
                like_nearby=nearby[own - first] @ defined.T,
                like_document=whole @ defined.T,
            )
            if len(own) > 1:
                seen = (space.senses(uses.vectors[own]), space.senses(definitions))
                evidence.put(own, **_other_uses(*seen, [expressions[row] for row in own]))


def _nearby(passage: Passage) -> np.ndarray:
    """Whether each occurrence has each other one close by, in another sentence."""
    starts = np.array([each.start for each in passage.occurrences])
    numbers: dict[str, int] = {}
    sentences = np.array(
        [numbers.setdefault(e.mention.text, len(numbers)) for e in passage.occurrences]
    )
    is_close = abs(starts[:, None] - starts) < NEARBY_CHARACTERS
    return (is_close & (sentences[:, None] != sentences)).astype(np.float32)


def _other_uses(
    vectors: np.ndarray, definitions: np.ndarray, expressions: list[Expression]
) -> dict[str, np.ndarray]:
    """What one word's uses in a document say of each other."""
    cosines, count = vectors @ definitions.T, len(vectors)
    pulls = np.exp((vectors @ vectors.T - SAME_USE) / KIND_OF_USE) * (1 - np.eye(count))
    pulls /= 1 + pulls.sum(axis=1, keepdims=True)
    repeats = Counter(key for each in expressions for key in each.keys)
    fixed = [max((repeats[key] - 1 for key in each.keys), default=0) for each in expressions]
    return {
        "other_uses": pulls @ cosines - pulls.sum(axis=1, keepdims=True) * cosines,
        "repeated_expression": np.array(fixed)[:, None] / count,
    }
