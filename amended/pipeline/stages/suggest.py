"""Suggest the axioms that an ontology lacks, and write them to one file."""

import dataclasses
import math
import uuid
from collections import Counter
from functools import partial
from typing import Any

from amended.concepts.settings import ConceptSettings
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.ontology import writing
from amended.ontology.model import Ontology
from amended.ontology.reading import check_size, read_ontology
from amended.ontology.suggestions import Suggestion, entry_vectors, first_choices, suggest
from amended.pipeline.inputs import Inputs, Model, Parsed, Table
from amended.pipeline.name_mentions import NameMentions, mention_vectors
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work, load_space
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.outputs import check_file_target
from amended.tables.columns import Roles

SHOWN = 10


class Suggest(Stage):
    """Rank what an ontology lacks. The result is the one file `out`, a `.csv` or a `.ttl`."""

    name = "suggest"
    small_size = (
        math.inf
    )  # Ranking is one worker's job. Mining and embedding choose for themselves.

    def __init__(
        self,
        inputs: Inputs,
        ontology: str,
        model: str,
        out: str,
        mentions: NameMentions,
        terms: str | None = None,
        min_score: float = 0,
        overwrite: bool = False,
    ) -> None:
        if not 0 <= min_score <= 1:
            raise InputError(f"--min-score {min_score}: expected a number from 0 to 1.")
        self.file = uris.resolve(out)
        if not self.file.lower().endswith((".csv", ".ttl")) or uris.is_folder(self.file):
            raise InputError(f"{self.file}: --out must name a file that ends in .csv or .ttl.")
        self.model = Model(inputs, model)
        self.ontology = Parsed(inputs, ontology, partial(read_ontology, language=inputs.language))
        self.terms = Table(inputs, terms, "concepts")
        self.corpus = mentions.source
        self.inputs, self.finder, self.min_score = inputs, mentions, min_score
        if any(self.file in each.uris for each in self.declared().values()):
            raise InputError(f"{self.file} is an input. Choose another --out.")
        check_file_target(self.file, overwrite)

    def settings(self) -> dict[str, Any]:
        return {"out": self.file, "min_score": self.min_score} | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        out, model = self.file, self.model.reference
        ontology, dropped = _with_terms(self.ontology.content(), self.terms)
        names = sorted({concept.name for concept in ontology.concepts})
        if uris.is_remote(out):  # Scratch space that all nodes of a cluster can see.
            work = dataclasses.replace(work, scratch=f"{out}.{uuid.uuid4().hex}.partial")
        try:
            embeddings = self.finder.embed(work, names, model) if self.corpus else None
            ranked, mentioned = work.call("suggest", partial(_rank, model, ontology, embeddings))
        finally:
            uris.delete(work.scratch)
        kept = [suggestion for suggestion in ranked if suggestion.score >= self.min_score]
        as_turtle = out.lower().endswith(".ttl")
        kept = first_choices(ontology, kept) if as_turtle else kept
        table = writing.to_table(ontology, kept)
        uris.write_bytes(
            out, writing.to_turtle(ontology, kept) if as_turtle else writing.to_csv(table)
        )
        new = sum(concept.new for concept in ontology.concepts)
        details = {
            "file": out,
            "concepts": len(ontology.concepts) - new,
            "concepts_with_mentions": mentioned,
            "new_terms": new,
            "links": len(ontology.links),
            "unused_axioms": dict(ontology.unused),
            "best": table.slice(0, SHOWN).to_pylist(),
        }
        read = len(ontology.concepts) + dropped.total()
        return Outcome(RowCounts(read=read, written=len(kept), dropped=dropped), details=details)


def _rank(
    model: ModelReference, ontology: Ontology, embeddings: str | None
) -> tuple[list[Suggestion], int]:
    space = load_space(model)
    mentioned = mention_vectors(space, embeddings, ConceptSettings())
    suggestions = suggest(ontology, entry_vectors(space, ontology, mentioned))
    return suggestions, sum(concept.name in mentioned for concept in ontology.concepts)


def _with_terms(ontology: Ontology, given: Table) -> tuple[Ontology, Counter[str]]:
    if not given:
        return ontology, Counter()
    inputs, terms = given.inputs, given.sources[0]
    listed = given.read(terms)
    table = listed.table
    column = Roles("glossary", inputs.columns).match(table.column_names).get("definition")
    if column is None and "definition" in inputs.columns:
        raise InputError(f"{terms}: no {inputs.columns['definition']!r} column.")
    texts = [None] * len(table) if column is None else table[column].to_pylist()
    definitions = [" ".join(str(text or "").split()) or None for text in texts]
    extended = ontology.with_terms(
        dict(zip(table["concept"].to_pylist(), definitions, strict=True))
    )
    check_size(len(extended.entries), terms)
    known = len(table) - (len(extended.concepts) - len(ontology.concepts))
    dropped = listed.dropped + Counter({"repeated or already in the ontology": known})
    return extended, Counter({f"terms: {reason}": count for reason, count in dropped.items()})
