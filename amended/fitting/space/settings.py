"""Settings for training a concept space: the `train:` section of a recipe."""

from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from amended.encoders.layout import Readout, SpanLayout
from amended.fitting.settings import TrainingSettings
from amended.settings import Settings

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


class TrainingSet(Settings):
    """A glossary, and mentions of its senses."""

    glossary: str = Field(min_length=1)
    """The senses to tell apart: a table, or a catalogue name."""
    examples: str | None = Field(None, min_length=1)
    """Mentions that are labelled with those senses, as for `--examples`."""
    corpus: str | None = Field(None, min_length=1)
    """In their place, plain text, in which the terms that have one sense need no labels."""
    max_rows: PositiveInt | None = None
    """Use only the first so many labelled mentions."""
    max_mentions: PositiveInt | None = None
    """Train on a seeded sample of this many, which favours words that are met in several senses."""
    max_per_sense: PositiveInt = 100
    """Use a seeded sample of this many mentions of a sense that has more."""

    @model_validator(mode="after")
    def _check_mentions(self) -> Self:
        if bool(self.examples) == bool(self.corpus):
            raise ValueError("give either `examples` or a `corpus`")
        return self


class TaggingSettings(TrainingSet, PhaseSettings):
    """A space that sees the word, and the one phase that trains it."""

    more_sets: list[TrainingSet] = []
    """These are mixed with the first."""
    tuned_layers: NonNegativeInt = 4
    """How many of the sentence encoder's last layers are trained, besides the heads."""
    rank: PositiveInt = 32
    """That of the differences by which those layers change."""
    layers: list[NonNegativeInt] = Field([4, 7, 10, 12], min_length=1)
    """The layers of `backbone` whose states at the word are read."""
    hidden_size: PositiveInt = 512
    """The width of the heads' hidden layer."""
    learnt_share: float = Field(1, gt=0, le=1)
    """How much of what training changed is kept. Less carries over better to other glossaries."""
    pair_weight: NonNegativeFloat = 0.3
    """What comparing two mentions counts for, beside 1 for choosing a definition."""
    topic_share: float = Field(0.15, gt=0, lt=0.5)
    """The share of a cosine that comes from the vectors of the whole texts."""
    masked_share: float = Field(0.25, ge=0, lt=0.5)
    """The share from reading with the word hidden. 0 drops that part from `start`."""
    window: int | None = Field(None, ge=16)
    """The most tokens that are read around a word."""
    eight_bits: bool = False
    """Whether the model computes in eight bits wherever it can."""

    @property
    def sets(self) -> list[TrainingSet]:
        return [self, *self.more_sets]

    def layout(self, has_language_models: bool) -> SpanLayout:
        return SpanLayout(
            layers=self.layers,
            hidden_size=self.hidden_size,
            topic_share=self.topic_share,
            masked_share=self.masked_share if has_language_models else 0,
            window=self.window,
        )


class LabelledSet(Settings):
    """A glossary and labelled mentions, on which the weights of a tagger's evidence are fitted."""

    folder: str = Field(min_length=1)
    """Holds `glossary.tsv` and `labels.jsonl`, and `docs/` if the labels are places in it."""
    worth: PositiveFloat = 1
    """What each of its labels counts for."""
    other_use_worth: PositiveFloat | None = None
    """In place of the one for all sets."""
    variants: bool = True
    """Whether it is also tried as lone sentences, with fewer words, with examples, and so on."""
    one_sense_at_a_time: bool = False
    """Whether each word is also tried with one sense, so that its other senses are other uses."""


class WeighingSettings(Settings):
    """Fit only the weights of the evidence, for the model that `start` names."""

    sets: list[LabelledSet] = Field(min_length=1)
    same_meaning: float = Field(0.6, gt=0, le=1)
    """A dictionary's sense is no rival if its cosine to one of the glossary's reaches this."""
    other_use_worth: PositiveFloat = 0.8
    """What an other use counts for, beside 1 for a right one. More rejects more of both."""
    other_sense_worth: PositiveFloat = 0.7
    """The same for the other uses that `one_sense_at_a_time` makes, which are most of its uses."""
    cleared_worth: PositiveFloat = 1.5
    """The same for the uses of a word of which a tag has been cleared."""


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
    reserve_words: bool = Field(False, exclude_if=lambda reserves: not reserves)
    """Keep the words of the sense-choice benchmark, a tenth of all, out of every phase."""
    names: PhaseSettings = PhaseSettings()
    """The phase that trains on concept-property pairs."""
    mentions: PhaseSettings = PhaseSettings()
    """The phase that aligns mentions with names."""
    definitions: PhaseSettings = PhaseSettings()
    """The phase that aligns definitions with names."""
    senses: PhaseSettings | None = None
    """A last phase, not in the paper, on mentions that have a `definition` column."""
    tagging: TaggingSettings | None = Field(None, exclude_if=lambda value: value is None)
    """Train a tagger in place of the other phases."""
    weighing: WeighingSettings | None = Field(None, exclude_if=lambda value: value is None)
    """Fit the weights of a tagger's evidence, and train nothing else."""

    @model_validator(mode="after")
    def _check_readout(self) -> Self:
        is_paired = (self.readout == "substitutes") == bool(self.language_models)
        if not (self.start or self.tagging or is_paired):
            raise ValueError("`readout: substitutes` and `language_models` go together")
        if self.weighing and (self.tagging or not self.start):
            raise ValueError("`weighing` needs a `start` that is trained already, and no `tagging`")
        return self

    def of_phase(self, phase: PhaseSettings) -> TrainingSettings:
        """The optimiser's settings for one phase."""
        values = self.model_dump() | phase.model_dump(exclude_none=True)
        return TrainingSettings(**{key: values[key] for key in TrainingSettings.model_fields})
