"""How a recipe's CoDA21 score grows with the rows seen, and what each of its phases adds.

    amended run paper-small --data data
    python benchmarks/paper_curve.py paper-small runs/paper-small/mentions --data data
    python benchmarks/paper_curve.py paper-small runs/paper-small/mentions --without names

Mentions and definitions are each trained against frozen names, so any state of one encoder can be
scored with any state of the other.
"""

import argparse
import tempfile
from pathlib import Path
from types import SimpleNamespace

from amended.evaluation import coda21
from amended.fitting.loop import Monitor, train
from amended.fitting.space.course import SpaceCourse
from amended.fitting.space.plan import plan_training
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe_files import load_recipe
from amended.pipeline.stages.train import Train

SHARES = (0.3, 1)


class Snapshots(Monitor):
    """Encodes the benchmark's mentions or definitions at a few points of their phase."""

    def __init__(self, course: SpaceCourse, partition: coda21.Partition) -> None:
        self.space, self.partition, self.vectors = course.space, partition, {}
        for phase in ("mentions", "definitions"):
            self.take(phase, 0)

    def take(self, phase: str, share: float) -> None:
        """Keep the vectors of each part of speech."""
        encode = getattr(self.space, f"encode_{phase}")
        self.vectors[phase, share] = [
            encode([text for group in groups for text in getattr(group, phase)])
            for groups in self.partition.groups.values()
        ]

    def on_step(self, phase: str, step: int, steps: int) -> None:
        """The loop puts the encoders back into training mode itself."""
        for share in SHARES if phase != "names" else ():
            if step == round(share * steps):
                self.space.backbones[phase[:-1]].eval()
                self.take(phase, share)

    def score(self, mentions: float, definitions: float) -> str:
        """With each encoder at that share of its phase."""
        left, right = (
            iter(self.vectors["mentions", mentions]),
            iter(self.vectors["definitions", definitions]),
        )
        space = SimpleNamespace(
            encode_mentions=lambda _: next(left),
            encode_definitions=lambda _: next(right),
            sees_words=False,
        )
        metrics = coda21.evaluate(space, self.partition).metrics
        return " / ".join(f"{each:.1f}" for each in metrics.values())


def main() -> None:
    """Train once, and print the curve and then the model without each phase."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("mined", nargs="*")
    parser.add_argument("--without", choices=["names"])
    parser.add_argument("--data", default="data")
    parser.add_argument("--out", type=Path, help="a folder for the trained model")
    options = parser.parse_args()
    recipe, inputs = load_recipe(options.recipe), Inputs(options.data)
    stage = Train(inputs, recipe.inputs, options.mined, recipe.train)
    excluded = {text for name in stage.excluded.sources for text in stage.excluded.read(name)}
    pairs = [] if options.without else [stage.pairs.read(s).table for s in stage.pairs.sources]
    with tempfile.TemporaryDirectory() as folder:
        pieces = (pairs, stage.mentions.pieces(), stage.definitions.pieces())
        plan = plan_training(recipe.train, folder, *pieces, excluded)
        course = plan.build_course()
        snapshots = Snapshots(course, coda21.read(inputs.locate("coda21")[0]))
        state = train(course, plan.phases, snapshots)
    print(*(each for each in state.progress.curve if each.metric == "validation_loss"), sep="\n")
    rows = sum(len(phase.train) for phase in plan.phases if phase.name != "names")
    for share in (0, *SHARES):
        print(f"{share * rows:,.0f} rows: {snapshots.score(share, share)}")
    print(f"without mentions: {snapshots.score(0, 1)}")
    print(f"without definitions: {snapshots.score(1, 0)}")
    if options.out:
        course.save(options.out)


if __name__ == "__main__":
    main()
