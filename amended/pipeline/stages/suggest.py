"""Suggest the axioms that an ontology lacks, and write them to one file."""

import dataclasses
import uuid
from collections import Counter
from pathlib import PurePosixPath

from amended.concepts.settings import ConceptSettings
from amended.data.columns import Roles
from amended.errors import InputError
from amended.ontology import writing
from amended.ontology.model import Ontology
from amended.ontology.reading import check_size, read_ontology
from amended.ontology.suggestions import Suggestion, entry_vectors, first_choices, suggest
from amended.pipeline.inputs import Inputs
from amended.pipeline.runtime.stage import Outcome, Stage, Work, pin_model
from amended.pipeline.runtime.tasks import call
from amended.pipeline.stages.ontology_mentions import MentionSource, mention_vectors
from amended.storage import uris
from amended.storage.manifest import RowCounts

SHOWN = 10


def suggest_stage(
    inputs: Inputs,
    source: str,
    model: str,
    out: str,
    corpus: MentionSource | None = None,
    terms: str | None = None,
    min_score: float = 0,
    overwrite: bool = False,
) -> Stage:
    """Rank what the ontology at `source` lacks. `out` ends in `.csv` or `.ttl`."""
    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score {min_score}: expected a number from 0 to 1.")
    model, out = pin_model(model), uris.resolve(out)
    sources = {"ontology": inputs.locate(source), "terms": inputs.locate(terms)}
    sources["corpus"] = corpus.check(inputs) if corpus else []
    _check_output(out, [uri for files in sources.values() for uri in files], overwrite)
    ontology, dropped = _with_terms(read_ontology(sources["ontology"][0]), inputs, terms)
    names = sorted({concept.name for concept in ontology.concepts})

    def rank(embeddings: str | None) -> tuple[list[Suggestion], int]:
        from amended.models import load

        space = load(model)
        mentioned = mention_vectors(space, embeddings, ConceptSettings())
        suggestions = suggest(ontology, entry_vectors(space, ontology, mentioned))
        return suggestions, sum(concept.name in mentioned for concept in ontology.concepts)

    def build(work: Work) -> Outcome:
        if uris.is_remote(out):  # Scratch space that all nodes of a cluster can see.
            work = dataclasses.replace(work, scratch=f"{out}.{uuid.uuid4().hex}.partial")
        try:
            embeddings = corpus.embed(work, inputs, names, model) if corpus else None
            ranked, mentioned = call(work, "suggest", lambda: rank(embeddings))
        finally:
            uris.delete(work.scratch)
        kept = [suggestion for suggestion in ranked if suggestion.score >= min_score]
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

    settings = {"out": out, "min_score": min_score} | inputs.settings()
    return Stage("suggest", None, build, sources, settings, model)


def _with_terms(
    ontology: Ontology, inputs: Inputs, terms: str | None
) -> tuple[Ontology, Counter[str]]:
    if terms is None:
        return ontology, Counter()
    listed = inputs.load(terms, "concepts")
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


def _check_output(out: str, inputs: list[str], overwrite: bool) -> None:
    if PurePosixPath(out).suffix.lower() not in (".csv", ".ttl") or uris.is_folder(out):
        raise InputError(f"{out}: --out must name a file that ends in .csv or .ttl.")
    if out in inputs:
        raise InputError(f"{out} is an input. Choose another --out.")
    if uris.exists(out) and not overwrite:
        raise InputError(f"{out} exists. Add --overwrite to replace it.")
