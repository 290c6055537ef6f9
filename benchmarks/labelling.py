"""A simulation of `amended label`: how many of a manual's errors do a few answers remove?

    python benchmarks/labelling.py builtin:fast PYTHON GIT

A manual's folder has `glossary.tsv`, `docs/` and `labels.jsonl`, as manuals.py writes them. Only
labelled mentions are asked about and scored. The answers are their labels, a tenth made wrong.
"""

import argparse
import itertools
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import amended
from amended.encoders.models import ModelReference
from amended.fitting.tagger.weighing import read_places, remembering
from amended.reviewing.agenda import Agenda, Survey
from amended.reviewing.kinds import Tagged
from amended.reviewing.labelling import interview
from amended.text.mentions import Mention

Ask = Callable[[str, Tagged], str | None]


class Manual:
    """A set, with a row for each labelled mention as `tag` would write it."""

    def __init__(self, folder: str, space: amended.ConceptSpace) -> None:
        self.tagger = amended.Tagger(f"{folder}/glossary.tsv", space)
        self.placed = read_places(folder, self.tagger.glossary)
        self.rows = self.tagged(self.tagger)
        labels = [label for _, label in sorted(self.placed.labels.items())]
        self.truth = [label.sense and label.sense.sense_id for label in labels]
        self.label_of = {label.mention: label for label in labels}

    def tagged(self, tagger: amended.Tagger) -> list[dict]:
        rows = [
            tag._asdict()
            | tag.mention._asdict()
            | {"file": document.file, "document_start": tag.start}
            for document, tags in tagger.tag_batch(self.placed.found)
            for tag in tags
        ]
        return [rows[number] for number in sorted(self.placed.labels)]


def as_label_does(manual: Manual, ask: Ask, count: int, _: random.Random) -> None:
    """The groups, in the order of the page."""
    survey = Survey(manual.rows, Counter(row["concept"] for row in manual.rows), "en")
    list(itertools.islice(interview(Agenda(survey), ask), count))


def least_certain(manual: Manual, ask: Ask, count: int, _: random.Random) -> None:
    """As one would in a spreadsheet that is sorted by probability."""
    _ask_each(sorted(manual.rows, key=lambda row: row["probability"])[:count], ask)


def at_random(manual: Manual, ask: Ask, count: int, chance: random.Random) -> None:
    """Any of the labelled mentions."""
    _ask_each(chance.sample(manual.rows, count), ask)


def _ask_each(rows: list[dict], ask: Ask) -> None:
    for row in rows:
        ask(row["concept"], Tagged(row["mention"], row["sense_id"], row["probability"], 0, ""))


def simulate(manual: Manual, choose: Callable, count: int, wrong: float, seed: int) -> Counter:
    """The errors before and after, of the mentions that were asked about and of the others."""
    chance = random.Random(seed)
    is_wrong = iter(chance.sample([n < round(wrong * count) for n in range(count)], count))
    answers: dict[Mention, dict] = {}

    def ask(_: str, tag: Tagged) -> str | None:
        label = manual.label_of[tag.mention]
        if next(is_wrong):
            choices = [None, *manual.tagger.glossary.senses_of(label.concept)]
            label = label._replace(
                sense=chance.choice([c for c in choices if c is not label.sense])
            )
        answers[tag.mention] = label.row()
        return answers[tag.mention]["sense_id"]

    choose(manual, ask, count, chance)
    after = manual.tagged(manual.tagger.with_examples(list(answers.values())))
    errors: Counter = Counter()
    for old, new, truth in zip(manual.rows, after, manual.truth, strict=True):
        for scope in ["all", *["others"] * (old["mention"] not in answers)]:
            errors[scope, "before"] += old["sense_id"] != truth
            errors[scope, "after"] += new["sense_id"] != truth
    return errors


def main() -> None:
    """Print a row for each manual and each way to choose."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("manuals", nargs="+")
    parser.add_argument("--decisions", type=int, default=50)
    parser.add_argument("--wrong", type=float, default=0.1, help="the share of wrong answers")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    space = remembering(amended.load(options.model), ModelReference.pin(options.model).identity())
    print("| Manual | Errors | Choice | Removed, of mentions not asked about | Removed, of all |")
    for folder in options.manuals:
        manual = Manual(folder, space)
        for choose in (as_label_does, least_certain, at_random):
            runs = (
                simulate(manual, choose, options.decisions, options.wrong, seed)
                for seed in range(options.seeds)
            )
            errors = sum(runs, Counter())
            removed = (1 - errors[s, "after"] / errors[s, "before"] for s in ("others", "all"))
            cells = [Path(folder).name, errors["all", "before"] // options.seeds, choose.__name__]
            cells += [f"{each:.0%}" for each in removed]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
