"""A concept space under training."""

from collections.abc import Mapping
from pathlib import Path

import torch

from amended.encoders.assembly import Readouts, substitutes_space
from amended.encoders.layout import Kind, Layout, Source
from amended.encoders.models import ModelReference
from amended.encoders.reference import reference
from amended.encoders.space import ConceptSpace
from amended.errors import InputError
from amended.fitting import distributed
from amended.fitting.objective import Objective
from amended.fitting.space import sense_examples
from amended.fitting.space.calibrating import fit_to_definitions
from amended.fitting.space.objectives import Alignment, SenseContrast, mixed_precision
from amended.fitting.space.paper import paper_space
from amended.fitting.space.rows import Relation
from amended.fitting.space.settings import SpaceSettings

# The same passes give the readouts that start with no weight, and a head can learn to use them.
WITH_SPARE_READOUTS = Readouts({"mask": 1, "sentence": 0}, {"substitutes": 1, "mask": 0})
KINDS: dict[str, Kind] = {"names": "property", "mentions": "mention", "definitions": "definition"}


class SpaceCourse:
    """Builds each phase's objective on one space, then calibrates and saves it."""

    def __init__(
        self,
        settings: SpaceSettings,
        relations: Mapping[Kind, Relation],
        held_out: sense_examples.SenseExamples | None,
    ) -> None:
        self.settings, self.relations, self.held_out = settings, relations, held_out
        self.space = _starting_space(settings)
        if not self.space.layout.frozen:
            for backbone in self.space.backbones.values():
                backbone.train_last_layers(settings.trained_layers)
        elif settings.loss == "bce":
            raise InputError("BCE needs backbones that are fine-tuned; use `loss: infonce` here.")

    def objective(self, phase: str) -> Objective:
        if phase == "senses":
            return SenseContrast(self.space, self.settings)
        if phase == "joint":
            return Alignment(self.space, self.relations, self.settings, trains_names=True)
        # Frozen backbones are aligned from the start, and moving the names would undo that.
        trains_names = phase == "names" and not self.space.layout.frozen
        kind = KINDS[phase]
        return Alignment(self.space, {kind: self.relations[kind]}, self.settings, trains_names)

    def save(self, folder: Path) -> None:
        # A calibration from dictionary examples is worth more than one from the easy bundled ones.
        if self.held_out or not (self.settings.start and self.space.layout.frozen):
            with mixed_precision():
                similarities = (
                    self.held_out or sense_examples.SenseExamples(*reference())
                ).similarities(self.space)
            self.space.layout.calibration = fit_to_definitions(*similarities)
        self.space.save(folder)


def _starting_space(settings: SpaceSettings) -> ConceptSpace:
    if settings.start:
        folder = ModelReference.pin(settings.start).folder()
        layout = Layout.read(folder)
        if layout.spans:
            raise InputError(
                f"{settings.start} sees the word, so only `train.tagging` can train it."
            )
        dtype = None if layout.frozen else torch.float32
        return ConceptSpace.open(folder, settings.start, dtype)
    if settings.readout == "substitutes":
        language_models = [Source(name=name) for name in settings.language_models]
        return substitutes_space(
            Source(name=settings.backbone),
            language_models,
            WITH_SPARE_READOUTS,
            distributed.share_out,
        )
    return paper_space(settings.backbone, settings.readout)
