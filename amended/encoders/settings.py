"""Settings for training a concept space: the `train:` section of a recipe."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from amended.encoders.layout import Readout
from amended.settings import Settings
from amended.training.settings import TrainingSettings

Loss = Literal["infonce", "bce"]


class PhaseSettings(Settings):
    """What one phase does differently from the section around it."""

    epochs: NonNegativeInt | None = None
    """0 skips the phase."""
    max_rows: PositiveInt | None = None
    """Use a seeded sample of this many rows, the held-out ones included."""
    batch_size: PositiveInt | None = None
    """Rows in a batch, summed over all workers."""
    learning_rate: PositiveFloat | None = None
    """The peak of the schedule."""


class SpaceSettings(TrainingSettings):
    """What the space is made of, and how its encoders are aligned."""

    start: str | None = None
    """A MODEL to go on from. It brings its own backbones and readouts."""
    backbone: str = "distilbert/distilbert-base-uncased"
    """Any masked language model; for `substitutes`, a sentence encoder with mean pooling."""
    readout: Readout = "mask"
    """`mask` and `sentence` fine-tune a backbone per encoder; `substitutes` fits only heads."""
    language_models: list[str] = []
    """The masked language models that propose substitutes."""
    trained_layers: PositiveInt | None = None
    """Fine-tune only the last so many layers; null means every weight."""
    dropout: bool = True
    """Whether backbones use their dropout. A single pass over the data is faster without."""
    loss: Loss = "infonce"
    """The loss of the mention and definition encoders."""
    temperature: PositiveFloat = 0.05
    """InfoNCE divides cosines by this."""
    negatives: Literal["batch", "all"] = "all"
    """Whether a text is told from the batch's frozen name vectors, or from all of its phase's."""
    joint: bool = False
    """Train the name, property, mention and definition encoders at once, with none frozen."""
    validation_share: float = Field(0.05, gt=0, lt=1)
    """The share of concepts that are held out."""
    names: PhaseSettings = PhaseSettings()
    """The phase that trains on concept-property pairs."""
    mentions: PhaseSettings = PhaseSettings()
    """The phase that aligns mentions with names."""
    definitions: PhaseSettings = PhaseSettings()
    """The phase that aligns definitions with names."""
    senses: PhaseSettings | None = None
    """A last phase, not in the paper, on mentions that have a `definition` column."""

    @model_validator(mode="after")
    def _check_readout(self) -> Self:
        if not self.start and (self.readout == "substitutes") != bool(self.language_models):
            raise ValueError("`readout: substitutes` and `language_models` go together")
        return self

    def of_phase(self, phase: PhaseSettings) -> TrainingSettings:
        """The optimiser's settings for one phase."""
        values = self.model_dump() | phase.model_dump(exclude_none=True)
        return TrainingSettings(**{key: values[key] for key in TrainingSettings.model_fields})
