"""A drafted glossary's terms against a list that people made, beside two classic rankings."""

import math
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from amended.evaluation.scores import Scores
from amended.tables.glossaries import aliases_in
from amended.tables.reading import read_table
from amended.terms.candidates import Candidate, gather
from amended.terms.counting import key_of, totals

FIRST, FEWEST_USES = 500, 5
Names = Sequence[Sequence[str]]
"""For each term, all that it is called."""


def read(uri: str) -> list[list[str]]:
    """A list of terms, or a glossary."""
    return names_in(read_table(uri, "concepts").table)


def names_in(table: pa.Table) -> list[list[str]]:
    """Each concept of a table that was read, with its aliases."""
    return [[concept, *aliases] for concept, aliases in aliases_in(table).items()]


def evaluate(draft: pa.Table, gold: Names, tally: pa.Table, language: str) -> Scores:
    """Each baseline gives as many terms as the draft has, from the same candidates."""
    rows = draft.select(["concept", "aliases"]).to_pylist()
    ours = [[row["concept"], *filter(None, (row["aliases"] or "").split("|"))] for row in rows]
    candidates = gather(tally, language)[0]
    counts = totals(tally)

    def keys(names: Sequence[str]) -> set[str]:
        return {key_of(name, language).replace(" ", "") for name in names}

    forms = {name.lower() for names in gold for name in names}
    common = [own for own in map(keys, gold) if sum(counts[key] for key in own) >= FEWEST_USES]

    def measure(found: Names, count: int) -> dict[str, float]:
        given = {name.lower() for names in found[:count] for name in names}
        right, first = len(given & forms), set().union(*map(keys, found[:FIRST]))
        metrics = {
            "precision": right / max(len(given), 1),
            "recall": right / len(forms),
            "f1": 2 * right / (len(given) + len(forms)),
        }
        if common:
            metrics[f"common_in_first_{FIRST}"] = sum(bool(k & first) for k in common) / len(common)
        return {name: 100 * value for name, value in metrics.items()}

    rankings = {"frequency": candidates, "C-value": by_c_value(candidates)}
    baselines = {
        name: measure([list(each.spellings) for each in ranked], len(ours))
        for name, ranked in rankings.items()
    }
    note = (
        "Precision, recall and F1 compare the forms as they are written, in lower case, with every "
        f"alias as a form. Of the {len(gold):,} listed terms, {len(common):,} are common: they "
        f"occur {FEWEST_USES} times or more."
    )
    is_listed = pa.array([not forms.isdisjoint(map(str.lower, n)) for n in ours], pa.bool_())
    predictions = draft.append_column("is_listed", is_listed)
    return Scores(measure(ours, len(ours)), {}, baselines, [note], predictions)


def by_c_value(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Frantzi, Ananiadou and Mima's (2000), with 1 added to a length so that single words count."""
    longer: dict[str, list[int]] = defaultdict(list)
    for each in candidates:
        words = each.words
        spans = ((a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1))
        for part in {" ".join(words[a:b]) for a, b in spans} - {each.key}:
            longer[part].append(each.count)

    def value(each: Candidate) -> float:
        nested = longer.get(each.key, [0])
        return math.log2(len(each.words) + 1) * (each.count - sum(nested) / len(nested))

    return sorted(candidates, key=value, reverse=True)
