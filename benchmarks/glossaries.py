"""Is this my term at all? The figures on real glossaries in docs/results/tagging.md.

    python benchmarks/glossaries.py builtin:tagger --manuals PYTHON GIT --off-topic FOLDER \\
        --coarse FOLDER

A manual's folder has `glossary.tsv`, `docs/` and `labels.jsonl`, as manuals.py writes them.
"""

import argparse
import random
from collections import Counter
from typing import NamedTuple

import numpy as np

import amended
from amended.fitting.tagger.weighing import read_places, remembering
from amended.senses.glossary import Glossary
from amended.senses.labels import Label, read_labels

KEPT = 0.95
CLEARINGS = 10


class Outcome(NamedTuple):
    """For each label of a manual."""

    labels: list[Label]
    is_tagged: np.ndarray
    is_kept: np.ndarray
    """Whether it has the sense of its label."""
    none: np.ndarray

    @property
    def has_sense(self) -> np.ndarray:
        return np.array([label.sense is not None for label in self.labels])


def tag_manual(tagger: amended.Tagger, folder: str) -> Outcome:
    """A label that marks no occurrence is untagged."""
    placed = read_places(folder, tagger.glossary)
    verdicts, lost = tagger.weigh_found(placed.found), len(placed.unfound)
    labels = [*placed.labels.values(), *placed.unfound]
    given = [tagger.decide(e.mention, verdicts[row]).sense_id for row, e in placed.labels.items()]
    is_kept = [e.sense and e.sense.sense_id == each for e, each in zip(labels, given, strict=False)]
    none = [verdicts[row].none for row in placed.labels]
    columns = ([each is not None for each in given], list(map(bool, is_kept)))
    return Outcome(
        labels, *(np.array(c + [False] * lost) for c in columns), np.array(none + [1] * lost)
    )


def show(name: str, outcomes: list[Outcome]) -> None:
    """The rates by default, and at the threshold that keeps 95% of these very labels."""
    has_sense, is_tagged, is_kept, none = (
        np.concatenate([getattr(each, column) for each in outcomes])
        for column in ("has_sense", "is_tagged", "is_kept", "none")
    )
    cells = [f"{len(has_sense)} labels", f"rejected {100 * np.mean(~is_tagged[~has_sense]):.1f}"]
    if has_sense.any():
        cut = np.quantile(none[has_sense], KEPT)
        cells += [
            f"kept {100 * is_kept[has_sense].mean():.1f}",
            f"accuracy {100 * np.where(has_sense, is_kept, ~is_tagged).mean():.1f}",
            f"every match {100 * np.mean(has_sense == (none < 1)):.1f}",
            f"rejected at {KEPT:.0%} kept {100 * np.mean(none[~has_sense] > cut):.1f}",
        ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def clear_a_third(tagger: amended.Tagger, folder: str, before: Outcome, seed: int) -> Counter:
    """What becomes of the other tags when a third of the false ones are cleared."""
    is_false = before.is_tagged & ~before.has_sense
    rows = random.Random(seed).sample(np.flatnonzero(is_false).tolist(), is_false.sum() // 3)
    is_false[rows] = False
    after = tag_manual(tagger.with_examples([before.labels[row].row() for row in rows]), folder)
    return Counter(
        false=is_false.sum(),
        gone=(is_false & ~after.is_tagged).sum(),
        right=before.is_kept.sum(),
        lost=(before.is_kept & ~after.is_kept).sum(),
    )


def one_sense(space: amended.ConceptSpace, folder: str) -> None:
    """Each sense in turn is its word's only one, and the word's other senses are other uses."""
    glossary = Glossary(f"{folder}/glossary.tsv")
    labels = read_labels(f"{folder}/test.jsonl", glossary)
    vectors, is_right, is_tagged = space.encode_mentions([e.mention for e in labels]), [], []
    for sense in glossary.senses:
        rows = [row for row, label in enumerate(labels) if label.concept == sense.concept]
        tags = amended.Tagger([sense.row()], space).choose(
            [labels[row].mention for row in rows], [sense.concept] * len(rows), vectors[rows]
        )
        is_right += [labels[row].sense is sense for row in rows]
        is_tagged += [tag.sense_id is not None for tag in tags]
    right, tagged = np.array(is_right), np.array(is_tagged)
    kept, rejected = 100 * tagged[right].mean(), 100 * np.mean(~tagged[~right])
    mean = (kept + rejected) / 2
    print(f"| one sense | kept {kept:.1f} | rejected {rejected:.1f} | mean {mean:.1f} |")


def measure(space: amended.ConceptSpace, manuals: list[str], off_topic: str, coarse: str) -> None:
    """Print every row for one model."""
    taggers = {
        each: amended.Tagger(f"{each}/glossary.tsv", space) for each in [*manuals, off_topic]
    }
    outcomes = {folder: tag_manual(tagger, folder) for folder, tagger in taggers.items()}
    for folder, outcome in outcomes.items():
        show(folder, [outcome])
    show("the manuals together", [outcomes[each] for each in manuals])
    counts = sum(
        (
            clear_a_third(taggers[m], m, outcomes[m], seed)
            for m in manuals
            for seed in range(CLEARINGS)
        ),
        Counter(),
    )
    gone, lost = 100 * counts["gone"] / counts["false"], 100 * counts["lost"] / counts["right"]
    print(f"| a third cleared | other false tags gone {gone:.1f} | right tags lost {lost:.1f} |")
    one_sense(space, coarse)


def main() -> None:
    """Measure each model."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+")
    parser.add_argument("--manuals", nargs="+", required=True)
    parser.add_argument("--off-topic", required=True)
    parser.add_argument("--coarse", required=True)
    options = parser.parse_args()
    for model in options.models:
        print(model)
        measure(
            remembering(amended.load(model)), options.manuals, options.off_topic, options.coarse
        )


if __name__ == "__main__":
    main()
