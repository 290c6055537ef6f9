"""The recipe's `teach:` section."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from amended.encoders import builtin
from amended.fitting.settings import TrainingSettings
from amended.settings import Settings

MethodName = Literal[
    "generator",
    "token-mean",
    "distillation",
    "noise",
    "gaussian",
    "noise-tuned",
    "gaussian-tuned",
    "adapters",
    "predictor",
    "in-context",
]
Mode = Literal["token", "prompt"]
GPT2 = "openai-community/gpt2"
MAX_DEFINITION_TOKENS = 64
# Enough for a processor's matrix products to run at full speed.
WORDS_PER_SHARD = 8
TUNED_ON_DEFINITIONS: tuple[MethodName, ...] = ("noise-tuned", "gaussian-tuned", "adapters")

# The report's settings (section 5.3). It stops on the validation loss and names no batch size.
_FINE_TUNING = {"epochs": 10, "batch_size": 32, "learning_rate": 3e-4, "weight_decay": 0.1}
_TRAINING: dict[MethodName, dict[str, Any]] = {
    "generator": {"epochs": 1, "max_steps": 300, "batch_size": 16, "learning_rate": 0.05}
    | {"weight_decay": 0.0, "warmup_share": 0.02},
    "distillation": {"max_steps": 24, "learning_rate": 0.4},
    **dict.fromkeys(TUNED_ON_DEFINITIONS, _FINE_TUNING | {"patience": 1}),
    "predictor": {"epochs": 12, "batch_size": 32, "learning_rate": 5e-5, "patience": 1},
    "in-context": {"epochs": 10, "batch_size": 32, "learning_rate": 5e-5, "weight_decay": 0.1}
    | {"max_gradient_norm": None},
}


class SplitSettings(Settings):
    """Which words are held out. A word's split depends on its spelling and the seed alone."""

    seed: NonNegativeInt = 0
    """Decides the split, and which rows are used when there are too many."""
    validation_share: float = Field(default=0.04, gt=0, lt=1)
    """The share of words that choose the best weights."""
    test_share: float = Field(default=0.05, ge=0, lt=1)
    """The share of words whose examples are kept for `evaluate cloze`."""

    @model_validator(mode="after")
    def _leave_words_to_train_on(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave no words to train on")
        return self


class TeachingSettings(Settings):
    """How a dictionary's words get into a causal language model."""

    method: MethodName = "generator"
    """With too few examples to train a `generator`, see `without_training`."""
    backbone: str = GPT2
    """Any Hugging Face causal language model."""
    model: str | None = None
    """An already taught MODEL to add the words to, by its own method."""
    encoder: str | None = None
    """Reads definitions. By default all-MiniLM-L6-v2, and BERT-base for `predictor`."""
    min_votes: int | None = None
    """Drop entries with fewer votes. Entries that have no count are kept."""
    block_list: str | None = None
    """A table of words and phrases. An entry that holds one anywhere is dropped."""
    mentions: str | None = None
    """A table of sentences that use the words, which `distillation` takes as more examples."""
    corpus: list[str] = []
    """Documents that are tagged with the words, to give `distillation` more examples."""
    replace: bool = False
    """Whether the words lose the meanings that they had, where else they would gain a sense."""
    add_words: bool = True
    """Whether the saved model has the dictionary's words, or is only ready to learn words."""
    max_words: PositiveInt | None = None
    """Use a seeded sample of this many words, drawn before any filter."""
    split: SplitSettings = SplitSettings()
    """Which words are held out."""
    training: dict[str, Any] = {}
    """Changes to the method's own training settings, such as `weight_decay`."""
    word_map_share: float = Field(default=0.0, ge=0, le=1)
    """How much of a generator's vectors comes from the model's own words instead."""
    adapter_reduction: PositiveInt = 16
    """How many times narrower than the model an adapter's bottleneck is."""

    @field_validator("training")
    @classmethod
    def _known_keys(cls, training: dict[str, Any]) -> dict[str, Any]:
        return TrainingSettings(**training).model_dump(exclude_unset=True)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.model and (self.method != "generator" or self.backbone != GPT2):
            raise ValueError("a taught model has its own method and backbone; leave those out")
        if not self.add_words and (self.model or self.method in TUNED_ON_DEFINITIONS):
            raise ValueError("add_words cannot be false here: adding the words is all that it does")
        if self.has_uses and not self.model and self.method not in ("distillation", "generator"):
            raise ValueError("only the distillation method uses mentions or a corpus")
        return self

    @property
    def has_uses(self) -> bool:
        """Whether there are examples besides the dictionary's own."""
        return bool(self.mentions or self.corpus)

    @property
    def distils_if_small(self) -> bool:
        """Whether a dictionary that is too small to train on is distilled."""
        is_ready = self.backbone in (GPT2, "gpt2") and not (self.encoder or self.has_uses)
        is_default = self.method == "generator" and not self.model
        return self.method == "distillation" or (is_default and not is_ready)

    def without_training(self) -> Self:
        """The default where there are too few examples to train a generator."""
        # The other keys were meant for the generator.
        training = {key: value for key, value in self.training.items() if key == "seed"}
        if not self.distils_if_small:
            return self.model_copy(update={"model": builtin.GPT2, "training": training})
        return self.model_copy(update={"method": "distillation", "training": training})

    @property
    def schedule(self) -> TrainingSettings:
        """The method's training settings, with the changes in `training`."""
        return TrainingSettings(**_TRAINING.get(self.method, {}) | self.training)

    @property
    def definition_encoder(self) -> str:
        if self.method == "predictor":
            return self.encoder or "google-bert/bert-base-uncased"
        return self.encoder or "sentence-transformers/all-MiniLM-L6-v2"


class ClozeSettings(Settings):
    """The recipe's `evaluate.cloze` section."""

    data: str
    """A dictionary with examples."""
    questions: int = Field(default=1000, ge=2)
    """The most questions to ask, each about another word."""
    method: Mode | None = None
    """Score only with the new token, or only with definitions in the prompt."""
