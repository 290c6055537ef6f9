"""A tagger under training: the space that it starts from, and the model that is saved."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

from amended.encoders import builtin, int8
from amended.encoders.assembly import span_space, with_blank
from amended.encoders.differences import DIFFERENCES_FILE, Differences
from amended.encoders.layout import Source
from amended.encoders.models import ModelReference
from amended.encoders.space import ConceptSpace
from amended.errors import InputError
from amended.fitting.objective import Objective
from amended.fitting.space.settings import SpaceSettings
from amended.fitting.tagger.objective import SenseChoice
from amended.fitting.tagger.weighing import fit_on_held_out
from amended.hardware import default_device
from amended.senses.evidence import Choices
from amended.senses.labels import Label
from amended.text.mentions import Mention

ENCODER = "sentence-encoder"


class TaggingCourse:
    """One phase on a space that sees the word, which is then calibrated on held-out mentions."""

    def __init__(
        self, settings: SpaceSettings, sample: list[dict], held_out: list[tuple[Label, Choices]]
    ) -> None:
        """`sample` has the same cards on every worker, so that all start alike."""
        assert settings.tagging
        self.settings, self.tagging = settings, settings.tagging
        self.sample, self.held_out = sample, held_out
        self.space = self._starting_space()
        backbone = self.space.backbones[ENCODER].requires_grad_(False)
        tuned = set(backbone.last_layers(self.tagging.tuned_layers).modules())
        layers = {
            name: each
            for name, each in backbone.model.base_model.named_modules()
            if each in tuned and isinstance(each, nn.Linear)
        }
        # The layers that stay as they are will be in eight bits in use too.
        if self.tagging.eight_bits and int8.is_supported(default_device()):
            frozen = {name: r for name, r in backbone.ranges().items() if name not in layers}
            int8.quantise(backbone.model.base_model, frozen)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            self.differences = Differences(layers, self.tagging.rank)

    def objective(self, phase: str) -> Objective:
        assert self.space.spans
        weights = self.settings.temperature, self.tagging.pair_weight
        return SenseChoice(self.space.spans, self.differences, *weights)

    def save(self, folder: Path) -> None:
        space, share = self._starting_space(), self.tagging.learnt_share
        if self.settings.language_models and self.tagging.masked_share:
            assert space.layout.spans
            shares = self.tagging.model_dump(include={"topic_share", "masked_share"})
            spans = space.layout.spans.model_copy(update=shares)
            space = with_blank(space, self.settings.language_models, spans)
        assert space.spans and self.space.spans
        with torch.no_grad():
            pairs = zip(space.spans.parameters(), self.space.spans.parameters(), strict=True)
            for first, trained in pairs:
                first.lerp_(trained, share)
        if factors := self.differences.factors(share):
            space.backbones[ENCODER].tune(factors)
            save_file(factors, folder / DIFFERENCES_FILE)  # What a built-in model ships.
        space.layout.eight_bits = self.tagging.eight_bits and int8.is_supported(default_device())
        space.ranges = space.measure_ranges() if space.layout.eight_bits else {}
        if self.held_out:
            fit_on_held_out(space, *map(list, zip(*self.held_out, strict=True)))
        space.save(folder)

    def _starting_space(self) -> ConceptSpace:
        settings, tagging = self.settings, self.tagging
        if settings.start:
            return self._continued(ModelReference.pin(settings.start))
        space = span_space([Source(name=settings.backbone)], tagging.layout(False))
        assert space.spans
        for column in ("mentions", "entries"):
            reader, head = space.spans.parts_for(are_entries=column == "entries")
            rows = [row for card in self.sample for row in card[column] or card["mentions"]]
            texts = [Mention(*(row[name] for name in Mention._fields)) for row in rows]
            head.standardise_on(reader.read(texts))
        return space

    def _continued(self, start: ModelReference) -> ConceptSpace:
        space = ConceptSpace.open(start.folder(), start.name)
        if not (space.spans and (spans := space.layout.spans)):
            raise InputError(
                f"{start.name} hides the word, so the tagging phase cannot go on from it. "
                "Start from builtin:tagger or builtin:fast."
            )
        if start.kind == "builtin":
            space.layout.calibration = builtin.calibration(start.uri)
        changes: dict = {"window": self.tagging.window or spans.window}
        layout, backbones = space.layout.model_copy(), space.backbones
        if self.settings.language_models or not self.tagging.masked_share:
            changes |= {"masked_share": 0, "topic_share": self.tagging.topic_share}
            layout.backbones = {ENCODER: layout.backbones[ENCODER]}
            layout.encoders, layout.dimension = {}, 2 * space.spans.width
            backbones = {ENCODER: backbones[ENCODER]}
        layout.spans = spans.model_copy(update=changes)
        return space.with_layout(layout, backbones)
