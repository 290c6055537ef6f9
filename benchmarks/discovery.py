"""The table of docs/results/discovery.md: on the development sets, or on the test sets.

    python benchmarks/discovery.py quick --data data --masc FILE --manual FOLDER --model MODEL
    python benchmarks/discovery.py develop --data data --glossary FOLDER --dwug ARCHIVE
    python benchmarks/discovery.py develop ... --genres --sweep
    python benchmarks/discovery.py test ...

FOLDER holds a `glossary.tsv`, `examples.jsonl` and `test.jsonl`. Vectors are cached, so that only
the first run takes minutes. `quick` embeds about 1,200 mentions, and 1,800 more with `--masc`.
`--sweep` moves each setting down and up, one at a time.
"""

import argparse
import functools
import itertools
from collections.abc import Iterator
from unittest import mock

import numpy as np
import pyarrow as pa
from discovery_words import (
    Encoder,
    Labelled,
    from_glossary,
    from_manual,
    from_masc,
    from_semcor,
    from_wikipedia,
    is_fiction,
)
from scipy.spatial.distance import jensenshannon
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import amended
from amended.discovery import change, novelty, significance, yardstick
from amended.discovery.discoverer import EXAMPLES
from amended.discovery.induction import Induced, induce
from amended.discovery.settings import DiscoverySettings
from amended.discovery.sides import SIDE
from amended.evaluation import change as dwug
from amended.senses import groups
from amended.senses.glossary import Glossary
from amended.storage.embeddings import unit

FEWEST_OF_ONE_SENSE = 10
DRAWS, HALVINGS = 3, 10
DEFAULTS = DiscoverySettings()
SWEPT = [
    (yardstick, "TOPIC_SHARE", 2),
    (yardstick, "MASKED_SHARE", 1.5),
    (groups, "SEPARATION", 1.15),
    (groups, "OUTLIER", 1.5),
    (groups, "SMALL_GROUP_PENALTY", 2),
    (groups, "GROUP_BONUS", 2),
    (novelty, "FINER", 1.25),
    (novelty, "LEAST_FIT", 1.12),
    (novelty, "RIVAL_SHARE", 1.3),
    (novelty, "DOUBT", 1.4),
    (change, "BANDWIDTH", 1.5),
    (change, "OWN_WEIGHT", 3),
]


class Trials:
    """Each measure, as a percentage."""

    def __init__(self, encoder: Encoder, glossary: Glossary) -> None:
        self.encoder, self.glossary = encoder, glossary
        self.yardstick = yardstick.Yardstick.of(encoder.space)

    def senses(self, word: Labelled, known: tuple[str, ...] = ()) -> list[Induced]:
        """What `discover` finds, given a glossary that has just these senses."""
        tagger = self._tagger(word.word, known) if known else None
        return induce(word.word, word.mentions, word.vectors, tagger, self.yardstick, DEFAULTS)[0]

    def labels(self, word: Labelled) -> np.ndarray:
        """Each mention's sense by number, with no glossary."""
        labels = np.full(len(word.mentions), groups.NOISE)
        for number, sense in enumerate(self.senses(word)):
            labels[sense.rows] = number
        return labels

    def of_senses(self, words: list[Labelled]) -> dict[str, float]:
        """The measures that need no sides."""
        clean = [word.labelled() for word in words]
        return {
            "ari": self.ari(words),
            "one_sense": self.one_sense(clean),
            "missing_sense": self.missing_sense(clean),
            "missing_at_own_share": self.missing_sense(clean, is_rare=False),
            "only_sense": self.only_sense(clean),
            "false_sense": self.false_sense(clean),
            "false_with_draft": self.false_with_draft(clean),
        }

    def ari(self, words: list[Labelled]) -> float:
        """With no glossary."""
        return _mean(_ari(word, self.labels(word)) for word in words)

    def one_sense(self, words: list[Labelled]) -> float:
        """Of the senses with enough mentions, those that are left whole when they stand alone."""
        return _mean(len(self.senses(alone)) == 1 for word in words for alone in _alone(word))

    def only_sense(self, words: list[Labelled]) -> float:
        """As in a technical text, all mentions have the one sense that the glossary lacks."""
        found = []
        for word in words:
            for alone in _alone(word):
                if others := tuple(sorted(set(word.senses) - set(alone.senses))):
                    found.append(self.senses(alone, others)[0].is_new)
        return _mean(found)

    def missing_sense(self, words: list[Labelled], is_rare: bool = True) -> float:
        """A new sense must hold most of the removed one's mentions, and be mostly made of them."""
        found = []
        for word, removed in itertools.chain(*map(_thinned if is_rare else _as_they_are, words)):
            senses = self.senses(word, tuple(sorted(set(word.senses) - {removed})))
            is_removed = word.senses == removed
            hits = ((is_removed[s.rows].sum(), len(s.rows)) for s in senses if s.is_new)
            found.append(any(2 * n > max(size, is_removed.sum()) for n, size in hits))
        return _mean(found)

    def false_sense(self, words: list[Labelled]) -> float:
        """The words that get a new sense, though the glossary has all their definitions."""
        found = (self.senses(word, tuple(np.unique(word.senses))) for word in words)
        return _mean(any(sense.is_new for sense in senses) for senses in found)

    def false_with_draft(self, words: list[Labelled]) -> float:
        """The same, where the glossary is the draft that the same mentions gave."""
        found = []
        for word in words:
            rows = [
                {"concept": word.word, "sense_id": s.sense_id, "example": word.mentions[row].text}
                for s in self.senses(word)
                for row in s.rows[:EXAMPLES]
            ]
            tagger = amended.Tagger(Glossary(rows, strict=False), self.encoder.space)
            given = (word.word, word.mentions, word.vectors, tagger, self.yardstick, DEFAULTS)
            found.append(any(sense.is_new for sense in induce(*given)[0]))
        return _mean(found)

    def genres(self, words: list[Labelled]) -> float:
        """Spearman with how far a word's labelled senses differ between fiction and the rest."""
        found, judged = [], []
        for word in words:
            sides = np.array(list(map(is_fiction, word.documents)))
            found.append(change.divergence(word.vectors, sides, self.yardstick))
            has = word.senses[:, None] == np.unique(word.senses)
            judged.append(jensenshannon(has[sides].mean(axis=0), has[~sides].mean(axis=0)))
        return 100 * spearmanr(found, judged).statistic

    def random_halves(self, words: list[Labelled]) -> float:
        """The words with a p-value of up to 0.05, before any correction, as documents are dealt."""
        flagged, generator = [], np.random.default_rng(0)
        for word in words:
            ids = [str(label) if label != groups.NOISE else None for label in self.labels(word)]
            names, documents = np.unique(word.documents, return_inverse=True)
            rows = pa.Table.from_pylist(
                [
                    mention._asdict()
                    | {
                        "concept": word.word,
                        "source": str(source),
                        "sense_id": each,
                        "probability": 1,
                    }
                    for mention, source, each in zip(
                        word.mentions, word.documents, ids, strict=True
                    )
                ]
            )
            given = (word.vectors, self.yardstick, {each: each for each in ids if each})
            for _ in range(HALVINGS):
                sides = np.array(["a", "b"])[generator.permutation(len(names)) % 2][documents]
                halved = rows.append_column(SIDE, [sides])
                p_value = change.measure(halved, *given, change.Layout(["a", "b"])).p_value
                flagged += [] if p_value is None else [p_value <= significance.LEVEL]
        return _mean(flagged)

    @functools.cache  # noqa: B019
    def _tagger(self, word: str, known: tuple[str, ...]) -> amended.Tagger:
        senses = (self.glossary.sense(word, each) for each in known)
        rows = [
            {"concept": word, "sense_id": s.sense_id, "definition": s.definition} for s in senses
        ]
        tagger = amended.Tagger(rows, self.encoder.space)
        tagger.cache_senses(self.encoder.identity)
        return tagger


def k_means(words: list[Labelled]) -> float:
    """The baseline's ARI: centred vectors, and from 2 to 6 groups by their silhouette."""
    scores = []
    for word in words:
        centred = unit(word.vectors - word.vectors.mean(axis=0))
        tried = [KMeans(k, n_init=5, random_state=0).fit_predict(centred) for k in range(2, 7)]
        scores.append(_ari(word, max(tried, key=functools.partial(silhouette_score, centred))))
    return _mean(scores)


def develop(encoder: Encoder, options: argparse.Namespace) -> None:
    """Every measure with the settings as they are, and then with each one moved."""
    distinct, natural, wordnet = from_semcor(options.data, options.glossary, options.dwug)
    mined, glossary = from_wikipedia(options.data)
    distinct, mined = encoder.embed(distinct), encoder.embed(mined)
    natural = encoder.embed(natural) if options.genres else []
    semcor, wikipedia = Trials(encoder, wordnet), Trials(encoder, glossary)

    def measure(name: str) -> None:
        semcor.yardstick = wikipedia.yardstick = yardstick.Yardstick.of(encoder.space)
        _show(f"SemCor{name}", **semcor.of_senses(distinct))
        if natural:
            _show(f"Genres{name}", ari=semcor.ari(natural), spearman=semcor.genres(natural))
        _show(f"Wikipedia{name}", **wikipedia.of_senses(mined))

    measure("")
    _show("k-means", semcor=k_means(distinct), wikipedia=k_means(mined))
    halves = {"semcor": semcor.random_halves(distinct), "wikipedia": semcor.random_halves(mined)}
    _show("random halves", **halves)
    for module, name, factor in SWEPT if options.sweep else []:
        for value in (getattr(module, name) / factor, getattr(module, name) * factor):
            with mock.patch.object(module, name, value):
                measure(f", {name} {value:.3g}")


def quick(encoder: Encoder, options: argparse.Namespace) -> None:
    """Missing and false senses on the development sets, with more and less doubt."""
    sets = {"Wikipedia": from_wikipedia(options.data)}
    if options.masc:
        sets["MASC"] = from_masc(options.masc, options.data, options.glossary)
    sets |= {folder: from_manual(folder) for folder in options.manual}
    for name, (words, glossary) in sets.items():
        words, trials = encoder.embed(words), Trials(encoder, glossary)
        clean = [each for word in words if (each := word.labelled()).mentions]
        has_several = name not in options.manual
        if has_several:
            _show(name, ari=trials.ari(words), k_means=k_means(words))
        for doubt in np.multiply(novelty.DOUBT, [1, 0.6, 1.5] if options.sweep else [1]):
            with mock.patch.object(novelty, "DOUBT", doubt):
                figures = {"false_sense": trials.false_sense(clean)}
                if has_several:
                    figures["missing_sense"] = trials.missing_sense(clean)
                    figures["missing_at_own_share"] = trials.missing_sense(clean, is_rare=False)
                    figures["only_sense"] = trials.only_sense(clean)
                _show(f"{name}, DOUBT {doubt:.2f}", **figures)


def test(encoder: Encoder, options: argparse.Namespace) -> None:
    """The user's glossary, and DWUG."""
    words, glossary = from_glossary(options.glossary)
    words, trials = encoder.embed(words), Trials(encoder, glossary)
    _show("glossary", **trials.of_senses(words), ari_of_k_means=k_means(words))
    if not options.dwug:
        return
    graphs = dwug.read(options.dwug)
    scores = dwug.evaluate(encoder.space, graphs)
    _show("DWUG", **scores.metrics)
    print("95% intervals:", {name: np.round(each, 1) for name, each in scores.intervals.items()})
    for name, metrics in scores.baselines.items():
        _show(name, **metrics)
    # DWUG draws its uses one by one, so each counts as a document.
    uses = [Labelled(g.word, g.mentions, g.senses, np.arange(len(g.senses))) for g in graphs]
    _show("DWUG", random_halves=trials.random_halves(encoder.embed(uses)))


def _alone(word: Labelled) -> list[Labelled]:
    senses = (np.flatnonzero(word.senses == sense) for sense in np.unique(word.senses))
    return [word.take(rows) for rows in senses if len(rows) >= FEWEST_OF_ONE_SENSE]


def _as_they_are(word: Labelled) -> Iterator[tuple[Labelled, str]]:
    senses, counts = np.unique(word.senses, return_counts=True)
    return ((word, sense) for sense in senses[counts >= DEFAULTS.min_mentions] if senses[1:].size)


def _thinned(word: Labelled) -> Iterator[tuple[Labelled, str]]:
    """Each sense as a tenth of the mentions, unless that is too few to make a sense."""
    for draw, sense in enumerate(np.repeat(np.unique(word.senses), DRAWS)):
        own, others = np.flatnonzero(word.senses == sense), np.flatnonzero(word.senses != sense)
        if DEFAULTS.min_mentions <= (count := round(len(others) / 9)) <= len(own):
            kept = np.random.default_rng(draw).choice(own, count, replace=False)
            yield word.take(np.sort([*others, *kept])), sense


def _ari(word: Labelled, labels: np.ndarray) -> float:
    numbers = np.unique(word.senses, return_inverse=True)[1]
    return dwug.adjusted_rand_index(np.where(word.senses == "", groups.NOISE, numbers), labels)


def _mean(values: Iterator[float]) -> float:
    return 100 * float(np.mean(list(values)))


def _show(name: str, **figures: float) -> None:
    cells = " | ".join(f"{measure} {value:.1f}" for measure, value in figures.items())
    print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["quick", "develop", "test"])
    parser.add_argument("--model", default="builtin:tagger")
    parser.add_argument("--data", default="data")
    parser.add_argument("--glossary", default="data/senses/coarse")
    parser.add_argument(
        "--dwug", default="data/senses/dwug_en.tar.xz", help="or '' to leave it out"
    )
    parser.add_argument("--masc", help="MASC's sentences.jsonl.gz")
    parser.add_argument("--manual", nargs="+", default=[], help="folders that manuals.py writes")
    parser.add_argument("--genres", action="store_true", help="also SemCor's stand-in for DWUG")
    parser.add_argument("--sweep", action="store_true")
    given = parser.parse_args()
    {"quick": quick, "develop": develop, "test": test}[given.part](Encoder(given.model), given)
