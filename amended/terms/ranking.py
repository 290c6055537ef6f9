"""Which candidates are terms, and which of those a glossary wants first.

Two weighted sums of the same figures answer the two questions. A rare name of a part is surely a
term, but a reader needs the words that the corpus leans on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from scipy.special import expit

from amended.senses import dictionary
from amended.terms.candidates import Candidate, Figures, gather
from amended.terms.counting import key_of
from amended.terms.language import language
from amended.terms.weights import weigh
from amended.text.forms import CAPITALISED_NOUNS, is_word
from amended.text.matcher import Matcher

MOST_TERMS = 2000
"""Unless more are asked for."""
TERMHOOD_SHARE = 0.3
LEADING_SHARE = 0.2
"""This share of the list is open to the words that a glossary wants, whatever else they are."""
EVERYDAY_ZIPF, FEWEST_EVERYDAY_USES = 3.5, 4


@dataclass
class Term:
    """An entry of a glossary to be."""

    concept: str
    aliases: list[str] = field(default_factory=list)
    score: float = 0
    """In log odds."""
    is_likely: bool = True
    """Whether it belongs in a list whose length was not given."""
    is_everyday: bool = False
    """Whether it is a common noun, which the corpus may use in a sense of its own."""


def rank(
    tally: pa.Table, code: str, wanted: int = 0, known: Mapping[str, Sequence[str]] | None = None
) -> list[Term]:
    """The likely terms and the best of the others, best first, and more than are `wanted`.

    Those that a `known` concept or one of its aliases stands for are left out.
    """
    known = known or {}
    candidates, total = gather(tally, code)
    candidates_of = Figures(candidates, total, code)
    candidates = [each for each in candidates if _can_be_a_term(each)]
    if not candidates:
        return []
    sums = np.array([_sums(each, candidates_of) for each in candidates])
    scores = sums[:, 1] + TERMHOOD_SHARE * sums[:, 0]
    order = np.argsort(-scores, kind="stable")
    is_likely = _likeliest(expit(sums[:, 0]))
    is_likely[order[: int(LEADING_SHARE * min(is_likely.sum(), MOST_TERMS))]] = True

    terms: dict[str, Term] = {}
    most = 2 * max(wanted, MOST_TERMS) + len(known)  # Some will be other names of one term.
    for likely in (True, False):
        for row in order[is_likely[order] == likely][:most].tolist():
            each = candidates[row]
            concept, *aliases = _names(each, code)
            everyday = _is_everyday(each, concept, code)
            terms[each.key] = Term(concept, aliases, float(scores[row]), likely, everyday)
    _join_names(terms, candidates_of.by_key, code)
    return sorted(_unknown(list(terms.values()), known, code), key=lambda term: -term.score)


def _unknown(terms: list[Term], known: Mapping[str, Sequence[str]], code: str) -> list[Term]:
    if not known:
        return terms
    matcher = Matcher(list(known), True, code, known)
    listed = matcher.whole([name for term in terms for name in (term.concept, *term.aliases)])
    return [t for t in terms if not any(listed[name] for name in (t.concept, *t.aliases))]


def _sums(candidate: Candidate, figures: Figures) -> tuple[float, float]:
    own = figures.of(candidate)
    return weigh("phrase" if " " in candidate.key else "word", own), weigh("entry", own)


def _likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Those that give the best F1, if the probabilities are true."""
    ranked = np.sort(probabilities)[::-1]
    expected = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return probabilities >= ranked[expected.argmax()]


def _can_be_a_term(candidate: Candidate) -> bool:
    """A phrase that says one word twice comes from a table or from code."""
    words = [word for word in candidate.words if len(word) > 2]
    return len(set(words)) == len(words)


def _names(candidate: Candidate, code: str) -> list[str]:
    """Its spellings: the plainest first, each in the case that it has inside a sentence."""
    groups: dict[str, list[str]] = {}
    for written, _ in candidate.spellings.most_common():
        groups.setdefault(written.lower(), []).append(written)
    names = [_cased(group, candidate, code) for group in groups.values()]
    counts = [sum(candidate.spellings[each] for each in group) for group in groups.values()]

    def is_plural(name: str) -> bool:
        return any(len(o) < len(name) and _is_inflection(name, o, code) for o in names)

    first = max(range(len(names)), key=lambda n: (not is_plural(names[n]), counts[n]))
    concept = names.pop(first)
    # "DBMS" and "ldaps" are no plurals.
    plural = f"{concept}s" if concept.isupper() else ""
    return [concept, *(name for name in names if name == plural or name.lower() != plural.lower())]


def _is_inflection(name: str, other: str, code: str) -> bool:
    words, bases = (each.lower().replace("-", " ").split() for each in (name, other))
    return len(words) == len(bases) and all(
        word in (base, f"{base}s", f"{base}es") or language(code).lemma(word) == base
        for word, base in zip(words, bases, strict=True)
    )


def _cased(spellings: list[str], candidate: Candidate, code: str) -> str:
    # Prose that writes a word small at all shows that its capitals elsewhere are a label's.
    best = max(spellings, key=lambda each: candidate.inside[each] * (4 if each.islower() else 1))
    if candidate.inside[best] or code in CAPITALISED_NOUNS:
        return best
    words = best.split(" ")
    return " ".join(w.lower() if w.istitle() and is_word(w, code) else w for w in words)


def _is_everyday(candidate: Candidate, concept: str, code: str) -> bool:
    if code != dictionary.LANGUAGE or " " in candidate.key or not concept.isalpha():
        return False
    word, general = concept.lower(), language(code)
    is_common = general.zipf(word) >= EVERYDAY_ZIPF and general.parts_of_speech(word)[0] > 0
    return is_common and candidate.count >= FEWEST_EVERYDAY_USES and candidate.counts["article"] > 0


def _join_names(terms: dict[str, Term], candidates: dict[str, Candidate], code: str) -> None:
    """The rarer of an abbreviation and its long form becomes an alias, as *merged* does."""
    for key, term in list(terms.items()):
        if long_form := candidates[key].long_form:
            long_key = key_of(long_form, code)
            if long_key == key or key not in terms:
                continue
            long = candidates.get(long_key)
            name = _names(long, code)[0] if long else long_form
            other = terms.pop(long_key, None) or Term(name, [], term.score, False)
            if long and long.count >= candidates[key].count:
                _absorb(other, terms.pop(key))
                terms[long_key] = other
            else:
                _absorb(term, other)
    for key, term in list(terms.items()):
        candidate = candidates[key]
        term.aliases = distinct_aliases([*term.aliases, candidate.short_form], term.concept)
        base = language(code).word(language(code).lemma(term.concept.lower())).key
        # "a mapping" and "settings" are nouns of their own.
        is_noun = len(term.aliases) or candidate.counts["indefinite"] > 0.1 * candidate.count
        is_tense = code == "en" and key.endswith(("ed", "ing")) and not is_noun
        if is_tense and base != key and base in terms:
            del terms[key]
            if term.is_likely:
                _absorb(terms[base], term)


def _absorb(term: Term, other: Term) -> None:
    term.aliases = distinct_aliases([*term.aliases, other.concept, *other.aliases], term.concept)
    term.score, term.is_likely = max(term.score, other.score), term.is_likely or other.is_likely


def distinct_aliases(aliases: Iterable[str], concept: str) -> list[str]:
    """Each once, in whatever case, and not the concept itself."""
    names = {concept.lower(): concept}
    for alias in filter(None, aliases):
        names.setdefault(alias.lower(), alias)
    return list(names.values())[1:]
