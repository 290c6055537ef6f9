"""From ranked terms and what the corpus says of them to the rows of a glossary."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa
from scipy.special import expit

from amended.senses.glossary import Sense
from amended.senses.vectors import SenseVectors
from amended.tables.aliases import join_aliases
from amended.terms import meanings
from amended.terms.ranking import MOST_TERMS, Term
from amended.terms.survey import Findings, Survey

TERMS = pa.schema(
    [
        *((name, pa.string()) for name in ("concept", "aliases", "definition", "source")),
        *((name, pa.int64()) for name in ("count", "documents", "score")),
    ]
)
DICTIONARY = "WordNet (closest sense)"
"""The source of a definition that is not the corpus's own."""
MOST_EXAMINED = 300
STRANGENESS_WEIGHT, SPECIAL = 0.5, 1.0
"""What a standard deviation adds to a word's log odds, and how many alone make it a term."""
USES_TO_CHOOSE = 2
SPARE_SHARE = 1.15


def shortlist(terms: Sequence[Term], top: int | None) -> list[Term]:
    """Those to look for in the corpus: a few more than are wanted, and the everyday words."""
    wanted = terms if top else [each for each in terms if each.is_likely]
    kept = list(wanted[: round(SPARE_SHARE * (top or MOST_TERMS)) + 5])
    everyday = [each for each in terms if each.is_everyday]
    everyday = everyday[: min(max(2 * (top or MOST_TERMS), 50), MOST_EXAMINED)]
    examined, chosen = ({each.concept for each in some} for some in (everyday, kept + everyday))
    return [replace(t, is_everyday=t.concept in examined) for t in terms if t.concept in chosen]


def draft(
    terms: Sequence[Term],
    survey: Survey,
    load: Callable[[], SenseVectors] | None,
    top: int | None,
) -> pa.Table:
    """The glossary, best first. A term that only ever stands inside a longer one is left out.

    Where there is no model to `load`, the dictionary is not used.
    """
    found = survey.words
    terms = [each for each in terms if each.concept in found]
    read: dict[str, meanings.Meaning] = {}

    def examine(words: list[str], count: int | None = None) -> None:
        uses = {word: [use for _, use in found[word].uses[:count]] for word in words}
        read.update(meanings.read(load(), uses) if load and uses else {})

    examine(
        [each.concept for each in terms if each.is_everyday and meanings.senses_of(each.concept)]
    )
    usual = {word: each.usual_fit for word, each in read.items()}
    strangeness = meanings.shortfalls(usual, list(usual.values()))
    scale = [each.fit for each in read.values()]
    terms = [_reconsidered(each, strangeness.get(each.concept, 0)) for each in terms]
    terms = sorted((each for each in terms if top or each.is_likely), key=lambda each: -each.score)
    terms = terms[: top or MOST_TERMS]

    unquoted = [each.concept for each in terms if load and not found[each.concept].quotes]
    senses = {word: own for word in unquoted if (own := meanings.senses_of(word))}
    examine([word for word in senses if word not in read], USES_TO_CHOOSE)
    offered = {word: read[word].closest if word in read else own[0] for word, own in senses.items()}
    # A definition of plainly another sense would have `tag` reject the term's uses.
    misfits = meanings.shortfalls({word: each.fit for word, each in read.items()}, scale)
    offered = {word: sense for word, sense in offered.items() if misfits.get(word, 0) < SPECIAL}
    rows = [_row(each, found[each.concept], offered.get(each.concept)) for each in terms]
    return pa.Table.from_pylist(rows, TERMS)


def _reconsidered(term: Term, strangeness: float) -> Term:
    score = term.score + STRANGENESS_WEIGHT * strangeness
    return replace(term, score=score, is_likely=term.is_likely or strangeness >= SPECIAL)


def _row(term: Term, findings: Findings, offered: Sense | None) -> dict[str, str | int | None]:
    quoted = findings.quotes[0] if findings.quotes else None
    return {
        "concept": term.concept,
        "aliases": join_aliases(term.aliases) or None,
        "definition": quoted.text if quoted else offered.definition if offered else None,
        "source": quoted.source if quoted else DICTIONARY if offered else None,
        "count": findings.count,
        "documents": findings.documents + len(findings.files),
        # A whole number, because `teach` takes a column of this name for votes.
        "score": round(100 * expit(term.score / 2 + 1)),
    }
