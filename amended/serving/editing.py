"""The server's glossary, and taggers that know one request's edits to it. Nothing is kept."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from amended.reviewing.stored import StoredTags
from amended.senses.glossary import Glossary, read
from amended.senses.labels import corrections, read_labels
from amended.senses.scoring import Verdict
from amended.senses.tagger import Tagger
from amended.serving.contents import Tagging
from amended.serving.requests import Edits, GlossaryRow
from amended.text.entries import referred_to
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

Row = dict[str, Any]
_COLUMNS = list(GlossaryRow.model_fields)


class ServedGlossary:
    """The glossary and examples that the server was started with, which may be none.

    A `file` of tags adds its own labels, and has the senses that no glossary was given for.
    """

    def __init__(
        self, space: "ConceptSpace", tagging: Tagging, file: StoredTags | None = None
    ) -> None:
        self._space, self.language, self._threshold = space, tagging.language, tagging.threshold
        self.tagger: Tagger | None = None
        self.examples: dict[str, list[Row]] = defaultdict(list)
        """Each word's labelled mentions."""
        if not (source := tagging.glossary or (file and file.senses)):
            return
        self._table = read(source, "senses", "the glossary", self.language)
        glossary = Glossary(self._table, self.language, strict=False)
        own = _still_valid([label.row() for label in file.labels], glossary) if file else []
        given = read_labels(own, glossary) + read_labels(tagging.examples or [], glossary)
        for label in corrections(given):
            self.examples[label.concept].append(label.row())
        self.tagger = self._tagger(glossary, [e for each in self.examples.values() for e in each])
        self.tagger.tag("")  # Builds the finder, so that no user's request waits for that.

    def words_in(self, text: str) -> set[str]:
        """The glossary's words that stand in a text."""
        found = self.tagger.glossary.finder.find(text) if self.tagger else []
        return {concept for each in found for concept in each.concepts}

    def edited(self, edits: Edits, words: Iterable[str]) -> Tagger | None:
        """A tagger of the request's own, which knows at least these words and the amended ones."""
        examples = [each.model_dump() for each in edits.examples]
        if edits.amendments is None:
            return self.tagger and self.tagger.with_examples(examples)
        # A glossary of just these words is built at once, however large the server's is.
        rows = [each.model_dump() for each in edits.amendments]
        rows = self._rows_of(words, without={row["concept"] for row in rows}) + rows
        if not rows:
            return None
        glossary = Glossary(rows, self.language, strict=False)
        concepts = dict.fromkeys(sense.concept for sense in glossary.senses)
        own = [each for concept in concepts for each in self.examples.get(concept, [])]
        tagger = self._tagger(glossary, _still_valid(own + examples, glossary))
        if self.tagger:  # These few words would show another field than the whole glossary's.
            tagger.scorer.field = self.tagger.scorer.field
        return tagger

    def _rows_of(self, words: Iterable[str], without: set[str]) -> list[Row]:
        if not self.tagger:
            return []
        senses_of = self.tagger.glossary.in_any_case
        kept = {sense.concept for word in words for sense in senses_of(word)}
        # An entry that only says "See valve" is read with that one's definition.
        targets = (referred_to(s.definition or "") for word in kept for s in senses_of(word))
        kept |= {sense.concept for target in list(targets) for sense in senses_of(target)}
        is_kept = pc.is_in(self._table["concept"], pa.array(kept - without, pa.string()))
        columns = [name for name in _COLUMNS if name in self._table.column_names]
        rows = self._table.select(columns).filter(is_kept).to_pylist()
        return [dict.fromkeys(_COLUMNS) | row for row in rows]

    def _tagger(self, glossary: Glossary, examples: list[Row]) -> Tagger:
        return Tagger(glossary, self._space, examples, threshold=self._threshold)


def judged(tagger: Tagger, mention: Mention, verdict: Verdict) -> Row:
    """What a reply says of one mention: its tag, and every choice with its probability."""
    tag = tagger.decide(mention, verdict)._asdict()
    senses = [
        {
            "concept": sense.concept,
            "sense_id": sense.sense_id,
            "definition": sense.definition,
            "number": tagger.glossary.senses_of(sense.concept).index(sense) + 1,
            "probability": probability,
        }
        for sense, probability in verdict.ranked()
    ]
    return tag | {"senses": senses, "none_probability": verdict.none}


def _still_valid(examples: list[Row], glossary: Glossary) -> list[Row]:
    """Amendments may have taken away an example's sense, or the alias that it uses."""

    def is_valid(row: Row) -> bool:
        concept, sense_id = row["concept"], row["sense_id"]
        senses = glossary.senses_of(concept)
        if not senses or (sense_id and not glossary.sense(concept, sense_id)):
            return False
        return row["start"] is not None or any(glossary.locate([senses[0].concept], [row["text"]]))

    return list(filter(is_valid, examples))
