"""Find a glossary's words in text, and say which sense each occurrence uses."""

import copy
import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from amended.encoders import models
from amended.encoders.builtin import default_model, warn_unless_covered
from amended.encoders.mentions import as_mentions
from amended.errors import InputError
from amended.senses import labels
from amended.senses.corrections import Corrections
from amended.senses.evidence import MENTIONS_AT_ONCE, Choices, Found, Passage, Uses, passages_of
from amended.senses.glossary import Glossary, Sense, TableLike
from amended.senses.scoring import Scorer, Verdict
from amended.senses.vectors import Likeness
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Occurrence

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

TEXTS_AT_ONCE = 1024
LEAST_PROBABILITY = 0.1
"""Where no sense is likelier than this, the best of them is no better than a guess."""


class Tag(NamedTuple):
    """One occurrence of a word, and its sense."""

    start: int
    end: int
    """`text[start:end]` is the word."""
    concept: str
    sense_id: str | None
    """None where no sense fits, or where the best one is below the threshold."""
    definition: str | None
    probability: float
    """That of the sense; without one, the probability that no sense fits."""
    runner_up: str | None
    """The id of the best other sense."""
    mention: Mention
    """The word in its sentence."""
    line: int | None = None


class Tagger:
    """Tags the words of a glossary with their senses.

    >>> tagger = Tagger({"bank": ["a lender", "a river's edge"]})
    >>> [tag.definition for tag in tagger.tag("We fished from the bank.")]
    ["a river's edge"]

    Args:
        glossary: A file or URI, a list of rows, or words with their definitions.
        model: Any MODEL, or a concept space that is loaded already. By default it is
            `builtin:tagger`, or `builtin:multilingual` for another language than English.
        examples: Labelled mentions, as a file or rows with `concept`, `sense_id` and `text`. A CSV
            that `amended tag` wrote and that was then corrected is one.
        language: Decides how words are inflected and sentences are split.
        threshold: A sense is given only if its probability reaches this, so 0 always gives one.
            By default it is given unless it is likelier that no sense fits.
    """

    def __init__(
        self,
        glossary: TableLike | Glossary,
        model: "str | os.PathLike[str] | ConceptSpace | None" = None,
        examples: TableLike | None = None,
        language: str = "en",
        threshold: float | None = None,
    ) -> None:
        if threshold is not None and not (
            isinstance(threshold, int | float) and 0 <= threshold <= 1
        ):
            raise InputError(f"The threshold is a probability from 0 to 1, not {threshold!r}.")
        self.threshold = threshold
        self.glossary = glossary if isinstance(glossary, Glossary) else Glossary(glossary, language)
        self.corrections = Corrections(self.glossary)
        self._changed: dict[Sense, Sense] = {}
        self._cleared: dict[str, Sense] = {}
        # Before the model is loaded, so that a faulty table is refused at once.
        if examples is not None:
            self._learn(labels.corrections(labels.read_labels(examples, self.glossary)))
        model = default_model(self.glossary.language) if model is None else model
        if isinstance(model, str | os.PathLike):
            space, identity = models.load(model), models.ModelReference.pin(model).identity()
        else:
            space, identity = model, None
        self.scorer = Scorer(space, self.glossary.senses, self.glossary.language, identity)
        warn_unless_covered(self.space.version, self.glossary.language)

    @property
    def space(self) -> "ConceptSpace":
        """The model."""
        return self.scorer.space

    def tag(self, text: str) -> list[Tag]:
        """A tag for every occurrence of the glossary's words, in order."""
        return next(self.tag_all([text]))

    def tag_all(self, texts: Iterable[str]) -> Iterator[list[Tag]]:
        """A list of tags for each text. Texts are read as they are needed, many at a time."""
        if isinstance(texts, str):
            raise InputError("Expected a list of texts, not one string; `tag` takes one.")
        batches = self.find_batches(map(_checked, texts))
        return (tags for batch in batches for _, tags in self.tag_batch(batch))

    def find_batches(self, documents: Iterable[str | Document]) -> Iterator[Found]:
        """A corpus's documents with their occurrences, as many at a time as `tag_batch` likes."""
        batch, size = [], 0
        for document, found in self.glossary.finder.find_all(documents):
            batch.append((document, found))
            if (size := size + len(found)) >= MENTIONS_AT_ONCE or len(batch) >= TEXTS_AT_ONCE:
                yield batch
                batch, size = [], 0
        yield batch

    def choose(
        self,
        mentions: Iterable[Mention],
        concepts: Sequence[str],
        vectors: np.ndarray | None = None,
    ) -> list[Tag]:
        """One tag for each mention, among the senses of the concept that is given for it.

        Args:
            mentions: Words in context, which need not be spelt as in the glossary.
            concepts: The glossary's word for each mention.
            vectors: The mentions' own from this tagger's model, if they are embedded already.
        """
        mentions = as_mentions(mentions)
        verdicts = self.weigh(mentions, concepts, vectors)
        return list(map(self.decide, mentions, verdicts))

    def weigh(
        self,
        mentions: Iterable[Mention],
        concepts: Sequence[str],
        vectors: np.ndarray | None = None,
    ) -> list[Verdict]:
        """Like `choose`, but gives the probability of every sense, and of none."""
        mentions = as_mentions(mentions)
        if isinstance(concepts, str) or len(concepts := list(concepts)) != len(mentions):
            raise InputError(f"Expected a list of {len(mentions)} concepts, one for each mention.")
        senses = {concept: self.glossary.senses_of(str(concept)) for concept in concepts}
        if unknown := [concept for concept, each in senses.items() if not each]:
            raise InputError(f"The glossary has no concept {unknown[0]!r}.")
        choices = [
            self.glossary.narrowed(senses[concept], text[start:end])
            for concept, (text, start, end) in zip(concepts, mentions, strict=True)
        ]
        return self.weigh_among(mentions, choices, vectors)

    def weigh_among(
        self,
        mentions: Sequence[Mention],
        choices: Sequence[Choices],
        vectors: np.ndarray | None = None,
    ) -> list[Verdict]:
        """A verdict on each mention, among senses of the glossary that the caller has picked."""
        verdicts: list[Verdict] = []
        for first in range(0, len(mentions), MENTIONS_AT_ONCE):
            rows = slice(first, first + MENTIONS_AT_ONCE)
            some = None if vectors is None else vectors[rows]
            verdicts += self._weigh(mentions[rows], choices[rows], some)
        return verdicts

    def weigh_found(self, batch: Found) -> list[Verdict]:
        """A verdict on each occurrence of some documents, each read in its own document."""
        verdicts: list[Verdict] = []
        for found, passages in passages_of(batch):
            choices = list(map(self.glossary.choices, found))
            weighed = self._weigh([each.mention for each in found], choices, None, passages)
            verdicts += map(self._as_defined, found, weighed)
        return verdicts

    def uses(
        self,
        mentions: Sequence[Mention],
        choices: Sequence[Choices],
        vectors: np.ndarray | None = None,
        passages: Sequence[Passage] = (),
    ) -> Uses:
        """Mentions as the scorer takes them, with all that this tagger has been taught."""
        if vectors is None:
            is_read = self.scorer.needs_reading(mentions, choices, self._cleared)
            vectors = np.zeros((len(mentions), self.space.dimension), np.float32)
            vectors[is_read] = self.scorer.encode(list(itertools.compress(mentions, is_read)))
        taught = [tuple(self._changed.get(s, s) for s in each) for each in choices]
        labelled = {
            row: label
            for row, mention in enumerate(mentions if self.corrections else ())
            if (label := self.corrections.of(mention))
            and any(s.concept.casefold() == label.concept.casefold() for s in choices[row])
        }
        return Uses(mentions, vectors, taught, passages, labelled, self._cleared)

    def likeness(self, concept: str, vectors: np.ndarray) -> Likeness:
        """How near one concept's mentions are to its definitions and examples."""
        senses = [self._changed.get(s, s) for s in self.glossary.senses_of(concept)]
        self.scorer.known.encode(senses)
        return self.scorer.known.likeness(vectors, senses)

    def decide(self, mention: Mention, verdict: Verdict) -> Tag:
        """The tag that a verdict gives under this tagger's threshold."""
        (best, probability), *others = verdict.ranked()
        span = (mention.start, mention.end)
        least = max(verdict.none, LEAST_PROBABILITY) if self.threshold is None else self.threshold
        if probability < least or verdict.none == 1:
            return Tag(*span, best.concept, None, None, verdict.none, best.sense_id, mention)
        runner_up = others[0][0].sense_id if others else None
        return Tag(
            *span, best.concept, best.sense_id, best.definition, probability, runner_up, mention
        )

    def add_example(self, sense_id: str, mention: Mention | str) -> None:
        """Learn at once that a mention uses a sense. That mention will always get this sense.

        Args:
            sense_id: A sense of the glossary.
            mention: A `Mention`, such as `tag.mention`, or a sentence that holds the word.
        """
        senses = [sense for sense in self.glossary.senses if sense.sense_id == sense_id]
        if not senses:
            raise InputError(f"The glossary has no sense {sense_id!r}.")
        given = None if isinstance(mention, str) else as_mentions([mention])[0]
        text = given.text if given else str(mention)
        for found in self.glossary.finder.find(text):
            if not given or (found.start < given.end and given.start < found.end):
                for sense in (each for each in senses if each.concept in found.concepts):
                    mention = Mention(text, found.start, found.end)
                    return self._learn([labels.Label(sense.concept, given or mention, sense)])
        shown = given.text[given.start : given.end] if given else text
        raise InputError(f"{shown[:80]!r} lacks the word of {sense_id}, {senses[0].concept!r}.")

    def with_examples(self, examples: TableLike) -> Self:
        """A tagger that knows these examples too. It shares the model; this one is unchanged."""
        other = copy.copy(self)
        other._learn(labels.corrections(labels.read_labels(examples, self.glossary)))
        return other

    def cache_senses(self, identity: str) -> None:
        """Keep senses' vectors on disk for a model that was given loaded, as for a named one."""
        self.scorer = Scorer(self.space, self.glossary.senses, self.glossary.language, identity)

    def knows(self, concept: str, mention: Mention) -> bool:
        """Whether this very mention is among the examples or the corrections."""
        examples = (each for sense in self.glossary.senses_of(concept) for each in sense.examples)
        is_example = labels.place(mention) in map(labels.place, examples)
        return is_example or self.corrections.of(mention) is not None

    def _learn(self, new: list[labels.Label]) -> None:
        """A sense with labelled mentions is scored as a copy that has them as examples."""
        if not new:
            return
        self.corrections = self.corrections.plus(new)
        examples: dict[Sense, list[Mention]] = {}
        cleared: dict[str, list[Mention]] = {}
        for label in self.corrections.labels():
            if label.sense:
                examples.setdefault(label.sense, []).append(label.mention)
            else:
                cleared.setdefault(label.concept.casefold(), []).append(label.mention)
        self._cleared = {word: Sense(word, examples=each) for word, each in cleared.items()}
        earlier, self._changed = self._changed, {}
        for sense, mentions in examples.items():
            known = list(dict.fromkeys(sense.examples + mentions))
            same = sense in earlier and earlier[sense].examples == known
            self._changed[sense] = (
                earlier[sense] if same else dataclasses.replace(sense, examples=known)
            )

    def _as_defined(self, found: Occurrence, verdict: Verdict) -> Verdict:
        """What a document says of its own abbreviation holds, unless the user says otherwise."""
        if not found.long_form or self.corrections.of(found.mention):
            return verdict
        if found.is_overridden:
            return verdict.settled(None)
        named = {c for each in self.glossary.finder.find(found.long_form) for c in each.concepts}
        return verdict.among_senses() if named & set(found.concepts) else verdict

    def _weigh(
        self,
        mentions: Sequence[Mention],
        choices: Sequence[Choices],
        vectors: np.ndarray | None,
        passages: Sequence[Passage] = (),
    ) -> list[Verdict]:
        uses = self.uses(mentions, choices, vectors, passages)
        weighed = zip(choices, self.scorer.weigh(uses), strict=True)
        verdicts = [verdict._replace(senses=senses) for senses, verdict in weighed]
        for row, label in uses.labels.items():
            verdicts[row] = verdicts[row].settled(label.sense)
        return verdicts

    def tag_batch(self, batch: Found) -> Iterator[tuple[Document, list[Tag]]]:
        """Each document with its tags, whose places count as in its file."""
        found = [occurrence for _, each in batch for occurrence in each]
        verdicts = self.weigh_found(batch)
        tags = (
            self.decide(each.mention, verdict)._replace(
                start=each.start, end=each.end, line=each.line
            )
            for each, verdict in zip(found, verdicts, strict=True)
        )
        for document, each in batch:
            yield document, list(itertools.islice(tags, len(each)))


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {type(text).__name__}.")
    return text
