"""The one way to score a mention against its senses."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amended.encoders.layout import PARTS_OF_SPEECH
from amended.senses import rivals, wording
from amended.senses.calibration import log_prior, weigh, weights_of
from amended.senses.context import Field, note_documents
from amended.senses.dictionary import LANGUAGE
from amended.senses.evidence import Choices, Evidence, Uses, by_choices
from amended.senses.glossary import Sense
from amended.senses.vectors import SenseVectors
from amended.senses.wording import Expression
from amended.storage.embeddings import unit
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

_TRACE = 1e-12
SURE_OF_FIT, SURE_OF_SENSE = 0.65, 0.8
"""Whether any sense fits, and which: an answer this likely at a glance is seldom changed."""
FAINT_TOPIC, FEW_SENSES = 0.1, 3
"""A faint topic is noise, and the more senses a word has, the less they differ in topic."""


def choices_among(word: str, definitions: Sequence[str]) -> Choices:
    """Bare definitions as a word's senses. One given twice would halve its own probability."""
    distinct: dict[str, str] = {}
    for each in (" ".join(each.split()) for each in definitions):
        distinct.setdefault(each.casefold().rstrip(" .;,"), each)
    return tuple(Sense(word, each, each) for each in distinct.values())


class Verdict(NamedTuple):
    """How likely each of a mention's senses is. With `none`, the probabilities sum to 1."""

    senses: Choices
    probabilities: np.ndarray
    none: float

    def ranked(self) -> list[tuple[Sense, float]]:
        """The senses, likeliest first."""
        order = np.argsort(-self.probabilities, kind="stable")
        return [(self.senses[each], float(self.probabilities[each])) for each in order]

    def among_senses(self) -> "Verdict":
        """Given that one of the senses is meant."""
        return Verdict(self.senses, self.probabilities / max(self.probabilities.sum(), _TRACE), 0.0)

    def settled(self, sense: Sense | None) -> "Verdict":
        """Certain of a sense, or of none. The rest get next to nothing, but stay in order."""
        rest = self.probabilities * _TRACE
        if sense is None:
            return Verdict(self.senses, rest, 1.0)
        if sense not in self.senses:
            return Verdict((sense, *self.senses), np.append(1, rest), 0.0)
        return Verdict(self.senses, np.where([s is sense for s in self.senses], 1, rest), 0.0)


class Scorer:
    """Gathers the evidence on mentions, and weighs it. docs/reference/tagger-models.md lists it.

    `glossary` has all the senses, which show their field. `identity` is as for `SenseVectors`.
    """

    def __init__(
        self,
        space: "ConceptSpace",
        glossary: Sequence[Sense] = (),
        language: str = "en",
        identity: str | None = None,
    ) -> None:
        self.space, self.language = space, language
        self.known = SenseVectors(space, identity)
        self.field = Field(glossary, self.known)

    def encode(self, mentions: Sequence[Mention]) -> np.ndarray:
        """As much of their vectors as `weigh` is sure to need."""
        is_enough = weights_of(self.space.calibration).at_a_glance
        return (self.space.glance if is_enough else self.space.encode_mentions)(mentions)

    def weigh(self, uses: Uses) -> list[Verdict]:
        """A verdict on each mention, among its own choices."""
        weights = weights_of(self.space.calibration)
        if weights.at_a_glance:
            glanced = uses._replace(vectors=self.space.glanced(uses.vectors))
            evidence = self.evidence(glanced)
            chances, none = self._look_again(uses, evidence, *weigh(weights.at_a_glance, evidence))
        else:
            evidence = self.evidence(uses)
            chances, none = weigh(weights, evidence)
        own = np.split(chances, evidence.firsts[1:])
        return list(map(Verdict, uses.choices, own, none.tolist()))

    def _look_again(
        self, uses: Uses, evidence: Evidence, chances: np.ndarray, none: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weigh the doubtful mentions anew, with what a language model would put in their place."""
        best = np.maximum.reduceat(chances, evidence.firsts) if len(none) else none
        is_chosen = (1 - none >= SURE_OF_FIT) & (best >= SURE_OF_SENSE * (1 - none))
        is_sure = is_chosen | (none >= SURE_OF_FIT)
        if not (rows := [r for r in np.flatnonzero(~is_sure).tolist() if r not in uses.labels]):
            return chances, none
        vectors = uses.vectors.copy()
        if unread := [r for r in rows if (vectors[r] == self.space.glanced(vectors[r])).all()]:
            vectors[unread] += self.space.guess([uses.mentions[row] for row in unread])
        expressions = {row: Expression.of(uses.mentions[row], self.language) for row in rows}
        self._note_mentions(evidence, uses._replace(vectors=vectors), expressions)
        better, better_none = weigh(weights_of(self.space.calibration), evidence)
        is_redone = np.isin(np.arange(len(none)), rows)
        return (
            np.where(is_redone.repeat(evidence.sizes), better, chances),
            np.where(is_redone, better_none, none),
        )

    def needs_reading(
        self, mentions: Sequence[Mention], choices: Sequence[Choices], cleared: Mapping[str, Sense]
    ) -> np.ndarray:
        """For each mention, whether its vector can change the answer."""
        if self.space.calibration.same_meaning is None:
            return np.ones(len(mentions), bool)
        is_plain = (
            rivals.is_unmistakable(senses, text[start:end], self.language)
            and not _cleared(senses, cleared)
            for (text, start, end), senses in zip(mentions, choices, strict=True)
        )
        return ~np.fromiter(is_plain, bool)

    def evidence(self, uses: Uses, asked: Collection[int] | None = None) -> Evidence:
        """The figures of every mention, or of those `asked` about, with the rest as context."""
        is_read = self.needs_reading(uses.mentions, uses.choices, uses.cleared)
        # A caller's vector of a mention that need not be read must make no difference.
        uses = uses._replace(vectors=uses.vectors * is_read[:, None])
        rows = {row for row in (range(len(is_read)) if asked is None else asked) if is_read[row]}
        expressions = [Expression.of(mention, self.language) for mention in uses.mentions]
        evidence = Evidence([len(senses) for senses in uses.choices])
        evidence["unmistakable"][:] = (~is_read).repeat(evidence.sizes)
        if self.space.calibration.same_meaning is not None and uses.passages and rows:
            self.known.encode(sense for row in rows for sense in uses.choices[row])
            note_documents(evidence, uses, rows, expressions, self.field, self.known)
        self._note_mentions(evidence, uses, {row: expressions[row] for row in sorted(rows)})
        _note_labels(evidence, uses)
        return evidence

    def _note_mentions(
        self, evidence: Evidence, uses: Uses, expressions: Mapping[int, Expression]
    ) -> None:
        """Add the figures that the mentions of these rows give by themselves."""
        reads_all = self.space.calibration.same_meaning is not None
        groups: dict[tuple[Choices, str], list[int]] = defaultdict(list)
        spelt = functools.cache(functools.partial(rivals.spelling, language=self.language))
        for row in expressions:
            senses = uses.choices[row]
            groups[senses, spelt(senses, expressions[row].word) if reads_all else ""].append(row)
        others = [rivals.rivals_of(*key, self.language) if reads_all else () for key in groups]
        cleared = [_cleared(senses, uses.cleared) for senses, _ in groups]
        wanted = [sense for senses, _ in groups for sense in senses]
        self.known.encode(itertools.chain(wanted, *others, filter(None, cleared)))

        parts = self.space.parts_of_speech(uses.vectors) if groups else None
        for ((senses, word), own), ordinary, stand_in in zip(
            groups.items(), others, cleared, strict=True
        ):
            vectors, written = uses.vectors[own], [expressions[row] for row in own]
            figures = self._of_senses(senses, vectors, written)
            if parts is not None:
                figures |= self._of_parts_of_speech(senses, parts[own])
            if stand_in:
                figures |= self._of_cleared(senses, stand_in, vectors, written)
            if reads_all:
                figures |= self._of_wording(senses, word, written) | self._of_field(senses)
                figures["exhaustive"] = self.language == LANGUAGE and rivals.is_exhaustive(
                    senses, word
                )
            if ordinary:
                figures |= rivals.rival_figures(vectors, senses, ordinary, self.known)
            elif not rivals.has_dictionary(senses, self.language):
                figures |= {"unchecked": 1, "unchecked_definition": figures["definition"]}
            evidence.put(own, **figures)
        evidence["lead_in_field"][:] = evidence["lead"] * evidence["in_field"]

    def _of_senses(self, senses: Choices, vectors: np.ndarray, written: list[Expression]) -> dict:
        likeness, topics = self.known.likeness(vectors, senses), self.space.topics
        topic = topics(vectors) @ topics(self.known.definitions(senses)).T
        # An example says more where there is no definition beside it.
        trust = likeness.examples / (likeness.examples + 1 + likeness.is_defined)
        figures = {
            "always": 1,
            "definition": likeness.to_definitions,
            "undefined": ~likeness.is_defined,
            "topic": topic,
            "clear_topic": (topic - FAINT_TOPIC).clip(min=0) * min(1, FEW_SENSES / len(senses)),
            "counts": log_prior(np.array([sense.count for sense in senses], float)),
            "senses": np.log(len(senses)),
            "many_senses": FEW_SENSES * np.log(max(len(senses) / (FEW_SENSES + 1), 1)),
        }
        if trust.any():
            figures["examples"] = trust
            figures["like_examples"] = trust * likeness.to_examples
            # What cosine is usual depends on the word, and the examples of several senses show it.
            usual = likeness.to_examples[:, trust > 0].mean(axis=1, keepdims=True)
            figures["lead_of_examples"] = trust * (likeness.to_examples - usual)
            figures["definition_beside_examples"] = trust * likeness.to_definitions
            figures["example_expression"] = np.hstack(
                [_share(self._keys(s), written) for s in senses]
            )
        return figures

    def _of_parts_of_speech(self, senses: Choices, parts: np.ndarray) -> dict:
        def agreement(named: list[str | None]) -> np.ndarray:
            columns = [PARTS_OF_SPEECH.index(each) if each else -1 for each in named]
            return np.hstack([parts, np.ones((len(parts), 1))])[:, columns]

        shown = [s.pos or wording.part_of_speech(s, self.language) for s in senses]
        return {
            "part_of_speech": np.log(agreement([sense.pos for sense in senses]) + 1e-9),
            "shown_part_of_speech": agreement(shown) - 1,
        }

    def _of_cleared(
        self, senses: Choices, stand_in: Sense, vectors: np.ndarray, written: list[Expression]
    ) -> dict:
        # An expression that the user has both cleared and confirmed decides nothing.
        keys = self._keys(stand_in).difference(*map(self._keys, senses))
        return {
            "cleared": 1,
            "like_cleared": (vectors @ self.known.examples(stand_in).T).max(axis=1, keepdims=True),
            "cleared_expression": _share(keys, written),
        }

    def _of_wording(self, senses: Choices, word: str, written: list[Expression]) -> dict:
        language = self.language
        signs = [each.signs(word, language) for each in written]
        said = [
            {wording.lemma(each, language) for each in re.findall(r"\w+", sense.definition or "")}
            for sense in senses
        ]
        named = [[any(key in words for _, key in each.keys) for words in said] for each in written]
        figures = {name: np.array([each[name] for each in signs])[:, None] for name in signs[0]}
        return figures | {"neighbour_in_definition": np.array(named)}

    def _of_field(self, senses: Choices) -> dict:
        defined = unit(self.space.subjects(self.known.definitions(senses)))
        return {
            "field": self.field.trust,
            "sense_in_field": self.field.belonging(senses[0].concept, defined),
        }

    def _keys(self, sense: Sense) -> set[tuple[str, str]]:
        """The expressions that a sense's examples stand in."""
        return {key for each in sense.examples for key in Expression.of(each, self.language).keys}


def _cleared(senses: Choices, cleared: Mapping[str, Sense]) -> Sense | None:
    """A word can be several concepts, as *saw* is *see*, and a tag names only one of them."""
    return next(filter(None, (cleared.get(s.concept.casefold()) for s in senses)), None)


def _share(keys: set[tuple[str, str]], written: list[Expression]) -> np.ndarray:
    return np.array([not keys.isdisjoint(each.keys) for each in written])[:, None]


def _note_labels(evidence: Evidence, uses: Uses) -> None:
    """A document tends to keep to one sense, so a label says something of the word's other uses."""
    for passage in uses.passages if uses.labels else ():
        for senses, own in by_choices(uses, passage.rows):
            if labels := [uses.labels[row] for row in own if row in uses.labels]:
                given = [label.sense and label.sense.row() for label in labels]
                shares = np.array([given.count(sense.row()) for sense in senses]) / len(given)
                evidence.put(
                    own, confirmed_here=shares, cleared_here=given.count(None) / len(given)
                )
