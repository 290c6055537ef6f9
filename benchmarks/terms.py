"""The figures of docs/results/discovery.md on finding and defining terms, and their weights.

    python benchmarks/terms.py fit DATA --packages PACKAGES
    python benchmarks/terms.py develop DATA --packages PACKAGES
    python benchmarks/terms.py test DATA

DATA holds acter/LANGUAGE/DOMAIN/{docs,gold.jsonl}, deft/{train,dev}.jsonl, and git/ and
python-whole/ with their docs and glossary.tsv. PACKAGES is as for manuals.py. `fit` rewrites
amended/terms/weights.json from the development data, and never reads what `test` does.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import manuals
import numpy as np
import pyarrow as pa
from discovery_words import Encoder
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from amended.evaluation import terms as evaluation
from amended.senses.vectors import SenseVectors
from amended.terms import candidates, counting, defining, drafting, ranking, weights
from amended.terms.settings import DEFAULT_MODEL
from amended.terms.survey import Survey
from amended.text.documents import Document
from amended.text.mentions import Mention
from amended.text.occurrences import Finder

LANGUAGES = ("en", "fr", "nl")
DEVELOPMENT_DOMAINS, TEST_DOMAIN = ("corp", "wind"), "equi"
PAGES = {
    "django": ["topics/**/*.html", "intro/*.html", "ref/**/*.html"],
    "gimp": ["*.html"],
    "gnucash": ["*.html"],
    "postgresql": ["*.html"],
    "sklearn": ["modules/*.html"],
}
NOT_PROSE = re.compile("gloss|index.html|/release")
# The manuals' glossaries have few entries between them, which can fit only a few weights.
ENTRY_FIGURES = (
    *("rank", "countable", "keyness", "zipf", "explained", "alone", "capital", "upper", "code"),
    *("plural", "abbreviated", "noun", "verb", "adverb", "adjective", "inflected", "article"),
    *("linked", "words", "prose", "spread", "free", "identifier"),
)


class Set(NamedTuple):
    """A corpus, and the names of each of its terms."""

    name: str
    language: str
    documents: list[Document]
    gold: list[list[str]]


def read_set(name: str, language: str, sources: list[Path], gold: list[list[str]]) -> Set:
    """A corpus that is small enough to hold."""
    shards = plan_shards(list(map(str, sources)))
    return Set(name, language, [d for s in shards for d in read_documents(s, Counter())], gold)


def acter(data: Path, *domains: str) -> Iterator[Set]:
    """Each domain in each language."""
    for domain in domains:
        for language in LANGUAGES:
            folder = data / "acter" / language / domain
            gold = evaluation.read(str(folder / "gold.jsonl"))
            yield read_set(f"{domain} {language}", language, [folder / "docs"], gold)


def debian_manuals(packages: Path) -> Iterator[Set]:
    """Five manuals without their glossaries, which are the gold."""
    for name, patterns in PAGES.items():
        folder, source = manuals.MANUALS[name]
        root = packages / "usr/share" / folder
        pages = [p for each in patterns for p in root.glob(each) if not NOT_PROSE.search(str(p))]
        entries = manuals.glossary(name, root / source)
        gold = [[term, *filter(None, aliases.split("|"))] for term, _, _, aliases in entries]
        yield read_set(name, "en", sorted(pages), gold)


def sentences(file: Path) -> list[dict]:
    """DEFT's rows. They are tokenised, so the spaces that no writer types are taken out."""
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    gaps = re.compile(r" (?=[.,;:?!)”]|’s\b|- )|(?<=[(“]) |(?<= -) ")
    for row in rows:
        spans = [s for s in row["spans"] if s["label"] == "Term"]
        row["terms"] = [gaps.sub("", row["text"][s["start"] : s["end"]]) for s in spans]
        row["text"] = gaps.sub("", row["text"])
    return rows


def regression(rows: list[dict], labels: list[bool], strength: float) -> dict[str, float]:
    """The weights of a logistic regression, in which `always` is the constant."""
    names = DictVectorizer(sparse=False)
    model = LogisticRegression(C=strength, solver="newton-cholesky")
    model.fit(names.fit_transform(rows), labels)
    fitted = dict(zip(names.feature_names_, model.coef_[0].tolist(), strict=True))
    return fitted | {"always": fitted.get("always", 0) + float(model.intercept_[0])}


def figures_of(each: Set) -> Iterator[tuple[candidates.Candidate, dict[str, float]]]:
    """Every candidate of a set."""
    found, total = candidates.gather(counting.tally(each.documents, each.language), each.language)
    figures = candidates.Figures(found, total, each.language)
    return ((candidate, figures.of(candidate)) for candidate in found)


def fit(options: argparse.Namespace) -> None:
    """Write the weights."""
    examples: dict[str, list[tuple[dict, bool]]] = {"word": [], "phrase": [], "entry": []}
    for each in acter(options.data, *DEVELOPMENT_DOMAINS):
        gold = {names[0] for names in each.gold}
        for candidate, figures in figures_of(each):
            is_term = any(written.lower() in gold for written in candidate.spellings)
            examples["phrase" if " " in candidate.key else "word"].append((figures, is_term))
    for each in debian_manuals(options.packages):
        gold = {counting.key_of(name, "en") for names in each.gold for name in names}
        for candidate, figures in figures_of(each):
            if candidate.count >= 3:
                # A constant for each manual, since their glossaries differ in length.
                own = {name: figures.get(name, 0) for name in ENTRY_FIGURES} | {each.name: 3}
                examples["entry"].append((own, candidate.key in gold))
    fitted = {
        name: regression(*zip(*rows, strict=True), 0.03 if name == "entry" else 0.1)
        for name, rows in examples.items()
    }
    fitted["entry"] = {name: w for name, w in fitted["entry"].items() if name not in PAGES}
    save(fitted | {"sentence": fit_sentences(options.data)})


def fit_sentences(data: Path) -> dict[str, float]:
    """Weights whose sum is above 0 where that gives the best F1."""
    rows = sentences(data / "deft" / "train.jsonl")
    cues, labels = [defining.cues(r["text"]) for r in rows], [r["has_definition"] for r in rows]
    own = regression(cues, labels, 1)
    odds = np.array([sum(own[name] * value for name, value in each.items()) for each in cues])
    best = max(np.arange(-2, 1, 0.1), key=lambda least: f1_score(labels, odds > least))
    print(f"DEFT train: f1 {100 * f1_score(labels, odds > best):.1f}")
    return own | {"always": own["always"] - best}


def save(fitted: dict[str, dict[str, float]]) -> None:
    """Replace the package's weights."""
    rounded = {q: {name: round(w, 2) for name, w in sorted(f.items())} for q, f in fitted.items()}
    weights.FILE.write_text(json.dumps(rounded, indent=1) + "\n")


def drafted(each: Set, tally: pa.Table, known: SenseVectors | None) -> pa.Table:
    """What `amended terms` writes; with no model, what counting alone gives."""
    terms = drafting.shortlist(ranking.rank(tally, each.language), None)
    survey, finder = Survey(), Finder({t.concept: t.aliases for t in terms}, each.language)
    for document, found in finder.find_all(each.documents):
        survey.read(document, found, each.language)
    return drafting.draft(terms, survey, known and (lambda: known), None)


def score_terms(sets: Iterator[Set], known: SenseVectors | None) -> None:
    """A line for each set, and one for each baseline."""
    for each in sets:
        tally = counting.tally(each.documents, each.language)
        table = drafted(each, tally, known if each.language == "en" else None)
        scores = evaluation.evaluate(table, each.gold, tally, each.language)
        for name, metrics in {f"{len(table)} terms": scores.metrics, **scores.baselines}.items():
            cells = " | ".join(f"{metric} {value:.1f}" for metric, value in metrics.items())
            print(f"| {each.name} | {name} | {cells} |", flush=True)


def score_sentences(file: Path) -> None:
    """Whether a sentence defines anything, and whether the marked term gets it as its quote."""
    rows = sentences(file)
    labels = [row["has_definition"] for row in rows]
    plain = re.compile(
        r"\b(?:(?:is|are) (?:an?|the)|called|known as|refers? to|defined as|means)\b"
    )
    guesses = {
        "ours": [defining.defines(row["text"]) > 0 for row in rows],
        "six patterns": [bool(plain.search(row["text"])) for row in rows],
        "every sentence": [True] * len(rows),
    }
    for name, guessed in guesses.items():
        print(f"| DEFT {file.stem} | {name} | f1 {100 * f1_score(labels, guessed):.1f} |")
    quoted = []
    for row in (row for row in rows if row["has_definition"]):
        for term in (re.sub("^(?i:an?|the) ", "", term) for term in row["terms"]):
            start = row["text"].find(term)
            quoted.append(
                bool(defining.quote(Mention(row["text"], start, start + len(term)), "en"))
            )
    print(
        f"| DEFT {file.stem} | defined terms that get their quote | {100 * np.mean(quoted):.1f} |"
    )


def main() -> None:
    """Fit, or score."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["fit", "develop", "test"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--packages", type=Path, default="packages")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="or none, for counting alone")
    options = parser.parse_args()
    if options.part == "fit":
        return fit(options)
    encoder = None if options.model == "none" else Encoder(options.model)
    known = encoder and SenseVectors(encoder.space, encoder.identity)
    if options.part == "develop":
        score_sentences(options.data / "deft" / "train.jsonl")
        score_terms(acter(options.data, *DEVELOPMENT_DOMAINS), known)
        return score_terms(debian_manuals(options.packages), known)
    score_sentences(options.data / "deft" / "dev.jsonl")
    score_terms(acter(options.data, TEST_DOMAIN), known)
    folders = [options.data / name for name in ("git", "python-whole")]
    golds = [evaluation.read(str(folder / "glossary.tsv")) for folder in folders]
    sets = (read_set(f.name, "en", [f / "docs"], g) for f, g in zip(folders, golds, strict=True))
    return score_terms(sets, known)


if __name__ == "__main__":
    main()
