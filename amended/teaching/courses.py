"""Each method as a course for the training loop: its objectives, and the model that it leaves."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from amended.encoders.backbone import Backbone
from amended.hardware import has_bfloat16
from amended.storage.models import backbone_location
from amended.teaching.generator import Generator
from amended.teaching.generator_training import InputObjective, OutputObjective
from amended.teaching.layout import Layout
from amended.teaching.makers import Maker
from amended.teaching.model import MAKERS, LanguageModel, load_language_model
from amended.teaching.network import Vectors, open_backbone
from amended.teaching.predictor import Predictor
from amended.teaching.report_training import (
    FineTuningObjective,
    InContextObjective,
    PredictorObjective,
)
from amended.teaching.settings import TeachingSettings
from amended.teaching.token_mean import MAX_DEFINITION_TOKENS, sample_ordinary_text, untrained
from amended.training.objective import Objective

SAMPLES = "samples.json"
WORDS_AT_ONCE = 8192


@dataclass(frozen=True)
class Syllabus:
    """What a course needs besides its phases' rows."""

    settings: TeachingSettings
    words: dict[str, str]
    """The words that the saved model is to have."""
    seen: frozenset[int]
    typical_definitions: list[str]
    samples: list[dict[str, Any]]
    """Entries whose examples no phase has, to show the finished model at work."""


class Course:
    """The methods that train nothing, and the base of those that do."""

    def __init__(self, syllabus: Syllabus) -> None:
        self.syllabus, self.settings = syllabus, syllabus.settings
        self.seed = self.settings.schedule.seed
        self.network, self.vocabulary = open_backbone(self.settings.backbone)

    def objective(self, phase: str) -> Objective:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        layout = Layout(method=self.settings.method, seed=self.settings.split.seed)
        maker = self.maker()
        model = LanguageModel(self.network, maker, layout)
        model.seen = self.syllabus.seen
        self.add_words(model)
        _write(model, self.syllabus, folder)

    def maker(self) -> Maker:
        if self.settings.method == "token-mean":
            return untrained(self.network, self.vocabulary, self.seed)
        maker = MAKERS[self.settings.method](self.network, self.vocabulary)
        maker.seed.fill_(self.seed)
        return maker.to(self.network.device)

    def add_words(self, model: LanguageModel) -> None:
        _add(model, self.syllabus.words)

    def encoder(self, dtype: torch.dtype = torch.float32) -> Backbone:
        location = backbone_location(self.settings.definition_encoder)
        return Backbone.load(location, dtype, MAX_DEFINITION_TOKENS).to(self.network.device)


class GeneratorCourse(Course):
    """Our method. The frozen models run in bfloat16, and are saved as they came."""

    def __init__(self, syllabus: Syllabus) -> None:
        super().__init__(syllabus)
        self.network.lower_precision()
        dtype = torch.bfloat16 if has_bfloat16(self.network.device) else torch.float32
        self.generator = Generator(self.network, self.vocabulary, self.encoder(dtype))
        self.ordinary = sample_ordinary_text(self.network, self.vocabulary, self.seed)

    def objective(self, phase: str) -> Objective:
        parts = self.network, self.generator, self.ordinary
        if phase == "outputs":
            return OutputObjective(*parts)
        return InputObjective(*parts, self.syllabus.typical_definitions)

    def maker(self) -> Maker:
        self.network, _ = open_backbone(self.settings.backbone)
        self.generator.encoder = self.encoder()
        return self.generator


class FineTuningCourse(Course):
    """The report's methods 3 to 5."""

    def objective(self, phase: str) -> Objective:
        start = self.maker()(list(self.syllabus.words.values()))
        if self.settings.method == "adapters":
            self.network.add_adapters(self.settings.adapter_reduction)
        else:
            self.network.requires_grad_()
        self.tuning = FineTuningObjective(self.network, self.vocabulary, start)
        return self.tuning

    def add_words(self, model: LanguageModel) -> None:
        vectors = Vectors(*(rows.detach() for rows in self.tuning.vectors))
        model.lexicon = model.lexicon.adding(self.syllabus.words, vectors)


class PredictorCourse(Course):
    """The report's method 6."""

    def objective(self, phase: str) -> Objective:
        self.predictor = Predictor(self.network, self.vocabulary, self.encoder())
        return PredictorObjective(self.predictor)

    def maker(self) -> Maker:
        return self.predictor


class InContextCourse(Course):
    """The report's method 7."""

    def objective(self, phase: str) -> Objective:
        return InContextObjective(self.network, self.vocabulary)


class AddingCourse:
    """More words for a model that is already taught."""

    def __init__(self, syllabus: Syllabus) -> None:
        self.syllabus = syllabus

    def objective(self, phase: str) -> Objective:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        model = load_language_model(str(self.syllabus.settings.model))
        _add(model, self.syllabus.words)
        _write(model, self.syllabus, folder)


def _add(model: LanguageModel, words: dict[str, str]) -> None:
    entries = list(words.items())
    for first in range(0, len(entries), WORDS_AT_ONCE):
        model.lexicon = model.lexicon_with(dict(entries[first : first + WORDS_AT_ONCE]))


def _write(model: LanguageModel, syllabus: Syllabus, folder: Path) -> None:
    model.write(folder)
    samples = [dict(sample) for sample in syllabus.samples]
    words = [sample["word"] for sample in samples]
    for sample in samples:
        if sample["text"] and len(words) > 1:
            probabilities = torch.tensor(model.score(sample["text"], words)).softmax(dim=0)
            sample["choice"] = words[int(probabilities.argmax())]
            sample["probability"] = float(probabilities.max())
    (folder / SAMPLES).write_text(json.dumps(samples), encoding="utf-8")
