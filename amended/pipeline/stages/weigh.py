"""Fit the weights by which a tagger combines its evidence."""

import functools
import math
import tempfile
from typing import Any

from amended.encoders.models import ModelReference, load
from amended.errors import InputError
from amended.fitting.space.settings import SpaceSettings, WeighingSettings
from amended.pipeline.inputs import Input, Inputs, Model
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.storage import uris
from amended.storage.manifest import RowCounts


class FitWeights(Stage):
    """The `train` stage of a recipe that has a `train.weighing` section."""

    name = "train"
    registers = ""
    small_size = math.inf  # It is one worker's job at any size.

    def __init__(self, inputs: Inputs, space: SpaceSettings) -> None:
        assert space.weighing
        self.sets = Input(inputs, [each.folder for each in space.weighing.sets])
        self.model = Model(inputs, space.start)
        self.inputs, self.weighing = inputs, space.weighing

    def settings(self) -> dict[str, Any]:
        folders = {"sets": {"__all__": {"folder"}}}
        return self.weighing.model_dump(mode="json", exclude=folders) | self.inputs.settings()

    def build(self, work: Work) -> Outcome:
        known = (self.model.reference, self.weighing, self.sets.uris, self.inputs.language)
        count = work.call("weigh", functools.partial(_fit, *known, work.staging))
        return Outcome(RowCounts(read=count, written=count))


def _fit(
    model: ModelReference, settings: WeighingSettings, folders: list[str], language: str, out: str
) -> int:
    from amended.fitting.tagger.weighing import fit_on_sets, read_set

    sets = [read_set(folder, language) for folder in folders]
    space = load(model.name)  # One of its own, since its calibration changes.
    if not space.sees_words:
        raise InputError(f"{model.name} hides the word, so it has no evidence to weigh.")
    fit_on_sets(space, model.identity(), settings, sets)
    with tempfile.TemporaryDirectory() as folder:
        space.save(folder)
        uris.copy_folder(folder, out)
    return sum(len(each.labels) for each in sets)
