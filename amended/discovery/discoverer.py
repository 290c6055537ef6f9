"""From embedded mentions to senses, each with the evidence that a person needs to name it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from amended.concepts.vectors import vector_table
from amended.discovery import substitutes
from amended.discovery.collocates import Collocates
from amended.discovery.defining import assign, quotes_in
from amended.discovery.examples import choose_examples
from amended.discovery.induction import Induced, induce
from amended.discovery.novelty import LEAST_FIT
from amended.discovery.results import FoundSense, Suggestion, Unexplained, Word
from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.senses.glossary import Sense
from amended.senses.summary import with_tags
from amended.senses.vectors import encode_senses
from amended.storage.embeddings import best_first, rows_by_concept, unit, vectors_of
from amended.terms.survey import Quoted
from amended.text import forms
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace
    from amended.senses.tagger import Tagger

EXAMPLES, SUGGESTIONS, WORDS_IN_LABEL = 5, 3, 3
LEAST_LIKELY = 0.1
Quotes = Mapping[str, Sequence[Quoted]]


class Discovery(NamedTuple):
    """What was found of some words."""

    mentions: pa.Table
    """In the order given, with `sense_id`, `definition` and `probability`."""
    words: list[Word]
    vectors: pa.Table
    """A row for each sense, with the columns of `concepts/`."""


class Discoverer:
    """`tagger` has the user's glossary, and `wordnet` has WordNet's senses of the same words."""

    def __init__(
        self,
        space: "ConceptSpace",
        settings: DiscoverySettings,
        collocates: Collocates,
        language: str = "en",
        tagger: "Tagger | None" = None,
        wordnet: "Tagger | None" = None,
    ) -> None:
        self.space, self.settings, self.collocates = space, settings, collocates
        self.language, self.tagger, self.wordnet = language, tagger, wordnet
        self.yardstick = Yardstick.of(space)

    def discover(self, table: pa.Table, quotes: Quotes | None = None) -> Discovery:
        """`table` holds every embedded mention of its words. Without `quotes`, they are read."""
        vectors = vectors_of(table, self.space.dimension)
        details = table.select(["id", "source", *Mention._fields])
        labels = np.full((len(table), 2), None)
        probabilities = np.ones(len(table), np.float32)
        words, centres = [], {}
        for word, rows in rows_by_concept(table).items():
            own = details.take(rows).to_pylist()
            mentions = [Mention(row["text"], row["start"], row["end"]) for row in own]
            senses, probabilities[rows] = induce(
                word, mentions, vectors[rows], self.tagger, self.yardstick, self.settings
            )
            given = quotes_in(own, self.language) if quotes is None else quotes.get(word, [])
            senses = self._defined(senses, vectors[rows], given)
            for sense in senses:
                labels[rows[sense.rows]] = sense.sense_id, sense.definition
                members = vectors[rows[sense.rows]]
                centres[Sense(word, sense.sense_id, sense.definition)] = (
                    len(members),
                    members.sum(0),
                )
            words.append(self._describe(word, own, mentions, vectors[rows], senses))
        tagged = with_tags(table, labels[:, 0], labels[:, 1], probabilities)
        return Discovery(tagged, words, self._vectors(centres))

    def _defined(
        self, senses: list[Induced], vectors: np.ndarray, quotes: Sequence[Quoted]
    ) -> list[Induced]:
        """The new senses with the corpus's own definitions."""
        if not (quotes and any(sense.is_new for sense in senses)):
            return senses
        view = self.yardstick.view
        views = view(self.space.encode_mentions([each.mention for each in quotes]))
        members = [view(vectors[sense.rows]) for sense in senses]
        given = assign(quotes, views, members, self.yardstick.spread)
        return [
            sense._replace(definition=given[number].text, source=given[number].source)
            if sense.is_new and number in given
            else sense
            for number, sense in enumerate(senses)
        ]

    def _describe(
        self,
        word: str,
        rows: list[dict[str, Any]],
        mentions: list[Mention],
        vectors: np.ndarray,
        senses: list[Induced],
    ) -> Word:
        members = [[mentions[row] for row in sense.rows] for sense in senses]
        lemmas = forms.lemmas(self.language)
        own_forms = {word.lower(), *(m.text[m.start : m.end].lower() for m in mentions)}
        found = []
        for sense, own, collocates in zip(
            senses, members, self.collocates.of(members), strict=True
        ):
            examples = choose_examples([rows[row] for row in sense.rows], EXAMPLES)
            closest = self._closest(word, own, vectors[sense.rows])
            spans = [Mention(each.text, each.start, each.end) for each in examples]
            guessed = substitutes.guess(self.space, spans) or self._related(word, closest)
            stand_ins = substitutes.shown(guessed, own_forms | self.collocates.stop_words, lemmas)
            telling = ", ".join(stand_ins[:WORDS_IN_LABEL])
            near = ", ".join(collocates[:WORDS_IN_LABEL])
            label = "; ".join(
                filter(None, [telling and f"like {telling}", near and f"near {near}"])
            )
            found.append(
                FoundSense(
                    sense_id=sense.sense_id,
                    definition=sense.definition,
                    source=sense.source,
                    is_new=sense.is_new,
                    label=sense.definition or label or sense.sense_id,
                    count=len(own),
                    share=len(own) / len(rows),
                    examples=examples,
                    collocates=collocates,
                    substitutes=stand_ins,
                    closest=closest,
                    is_ordinary=self._fits(word, closest, vectors[sense.rows]),
                )
            )
        noise = len(rows) - sum(map(len, members))
        unexplained = Unexplained(count=noise, share=noise / len(rows))
        return Word(concept=word, mentions=len(rows), senses=found, unexplained=unexplained)

    def _closest(
        self, word: str, mentions: Sequence[Mention], vectors: np.ndarray
    ) -> list[Suggestion]:
        if not (mentions and self.wordnet and self.wordnet.glossary.senses_of(word)):
            return []
        choices = [tuple(self.wordnet.glossary.in_any_case(word))] * len(mentions)
        verdicts = self.wordnet.weigh_among(mentions, choices, vectors)
        scores = np.mean([verdict.probabilities for verdict in verdicts], axis=0)
        ranked = [(choices[0][n], float(scores[n])) for n in best_first(scores, SUGGESTIONS)]
        return [
            Suggestion(sense_id=s.sense_id, definition=str(s.definition), pos=s.pos, score=score)
            for s, score in ranked
            if score >= LEAST_LIKELY
        ]

    def _fits(self, word: str, closest: list[Suggestion], vectors: np.ndarray) -> bool:
        if not (closest and self.wordnet):
            return False
        ids = [sense.sense_id for sense in self.wordnet.glossary.senses_of(word)]
        fits = self.wordnet.likeness(word, self.yardstick.toward_views(vectors)).to_definitions
        by_id = dict(zip(ids, self.yardstick.fit(fits.mean(axis=0)).tolist(), strict=True))
        return by_id.get(closest[0].sense_id, -1) >= LEAST_FIT

    def _related(self, word: str, closest: list[Suggestion]) -> list[str]:
        """For a model that cannot fill a blank, WordNet's synonyms and broader terms must do."""
        glossary = self.wordnet and self.wordnet.glossary
        best = glossary.sense(word, closest[0].sense_id) if glossary and closest else None
        return list(best.related) if best else []

    def _vectors(self, centres: dict[Sense, tuple[int, np.ndarray]]) -> pa.Table:
        """The mean of each sense's mentions, or with none the vector of its definition."""
        senses, counts = list(centres), np.array([count for count, _ in centres.values()], np.int64)
        vectors = np.array([total for _, total in centres.values()], np.float32)
        vectors = unit(vectors.reshape(len(senses), self.space.dimension))
        unused = np.flatnonzero(counts == 0)
        vectors[unused] = encode_senses(self.space, [senses[row] for row in unused])
        return vector_table([sense.row() for sense in senses], counts, vectors)
