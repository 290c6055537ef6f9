"""The recipe: one section per stage, and a stage without a section does not run."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, StringConstraints, model_validator

from amended.concepts.settings import ConceptSettings
from amended.discovery.settings import MOST_SIDES, ComparisonSettings, DiscoverySettings
from amended.encoders.builtin import default_model
from amended.fitting.space.settings import SpaceSettings
from amended.mining.settings import MiningSettings
from amended.pipeline.runtime.resources import Resources
from amended.senses.settings import TagSettings
from amended.settings import Settings
from amended.teaching.settings import ClozeSettings, TeachingSettings
from amended.terms.settings import TermSettings

FORMAT_VERSION = 1

Source = Annotated[str, StringConstraints(min_length=1)]
"""A URI, or a catalogue name that is found under `--data`."""


def _as_list(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str) else value


Sources = Annotated[list[Source], BeforeValidator(_as_list)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w+.-]*$")]


class InputSettings(Settings):
    """The `inputs:` section."""

    corpus: Sources = []
    """Text to mine or to tag."""
    concepts: Source | None = None
    """The words to mine for; each gets a concept vector, mentioned or not."""
    pairs: Sources = []
    """Concepts and their properties, to train on and to suggest properties from."""
    mentions: Sources = []
    """Ready-made mentions: trained on with the mined ones, and embedded if none are mined."""
    definitions: Sources = []
    """Definitions to train on."""
    exclude: Annotated[list[Literal["coda21", "wic-tsv"]], BeforeValidator(_as_list)] = []
    """Benchmarks whose sentences and definitions are left out of training."""
    glossary: Source | None = None
    """The senses that `tag` and `senses` choose among."""
    examples: Source | None = None
    """Labelled mentions and corrections, for `tag` and `senses`."""
    dictionary: Sources = []
    """The words that `teach` teaches."""
    columns: dict[str, str] = {}
    """As `--column`: the header that plays each role in your own tables."""
    language: str = "en"
    """Of tagged text, ready-made mentions and ConceptNet; the default of `mine.language`."""


class EmbedSettings(Settings):
    """The `embed:` section."""

    properties: NonNegativeInt = 10_000
    """How many of the pairs' commonest properties are embedded too."""


class ConceptsSection(ConceptSettings):
    """The `concepts:` section."""

    glossary: Source | None = None
    """Make one vector for each of these definitions, in place of one per word."""


class EvaluateSettings(Settings):
    """The `evaluate:` section: the data of each benchmark to run."""

    coda21: Source | None = None
    wic_tsv: Source | None = None
    sense_choice: Source | None = None
    word_in_context: Source | None = Field(None, exclude_if=lambda value: value is None)
    cloze: ClozeSettings | None = None

    def of_spaces(self) -> dict[str, str]:
        """The benchmarks of a concept space that are asked for, by their command-line names."""
        data = {"coda21": self.coda21, "wic-tsv": self.wic_tsv, "sense-choice": self.sense_choice}
        data |= {"word-in-context": self.word_in_context}
        return {name: source for name, source in data.items() if source}


def _with_stages_for_discovery(values: dict[str, Any]) -> dict[str, Any]:
    """The stages that `compare` and `discover` need go without saying."""
    if values.get("compare") is None and values.get("discover") is None:
        return values
    inputs = values["inputs"] if isinstance(values.get("inputs"), dict) else {}
    implied: dict[str, Any] = {"discover": {}, "embed": {}}
    if inputs.get("corpus"):
        has_words = inputs.get("concepts") or inputs.get("glossary")
        implied |= {"mine": {}} | ({} if has_words else {"terms": {}})
    if values.get("train") is None and values.get("model") is None:
        return implied | values | {"model": default_model(str(inputs.get("language") or "en"))}
    return implied | values


class Recipe(Settings):
    """A whole recipe, with `extends` and `--set` already applied."""

    version: Literal[1] = 1
    name: Name
    """Names the run's folder, its MLflow run and its registered model."""
    inputs: InputSettings = InputSettings()
    model: Source | None = None
    """The MODEL to use when there is no `train` section."""
    terms: TermSettings | None = None
    mine: MiningSettings | None = None
    train: SpaceSettings | None = None
    teach: TeachingSettings | None = None
    embed: EmbedSettings | None = None
    concepts: ConceptsSection | None = None
    senses: TagSettings | None = None
    tag: TagSettings | None = None
    discover: DiscoverySettings | None = None
    compare: ComparisonSettings | None = None
    evaluate: EvaluateSettings | None = None
    resources: Resources = Resources()
    variants: dict[Name, dict[str, Any]] = {}
    """Further runs to compare with this one, each as the keys that it changes."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if isinstance(values, dict):
            values = _with_stages_for_discovery(values)
        match values:
            case {"inputs": {"language": language}, "mine": dict(mine)}:
                return values | {"mine": {"language": language} | mine}
        return values

    @property
    def words(self) -> str | None:
        """The table of the words to mine for. Discovery can take them from the glossary."""
        return self.inputs.concepts or (self.inputs.glossary if self.discover else None)

    @property
    def sides(self) -> list[str]:
        """The corpora or tables of mentions that `compare` looks at."""
        return self.inputs.corpus if self.mine else self.inputs.mentions

    @model_validator(mode="after")
    def _check_needs(self) -> Self:
        inputs, has_model = self.inputs, self.train or self.model
        mentions, has_words = self.mine or inputs.mentions, self.words or self.terms
        is_divided = self.compare and (self.compare.by or 2 <= len(self.sides) <= MOST_SIDES)
        needs = [
            (self.terms, inputs.corpus, "terms", "inputs.corpus"),
            (self.mine, inputs.corpus and has_words, "mine", "inputs.corpus and .concepts"),
            (self.discover, mentions, "discover", "inputs.corpus or inputs.mentions"),
            (self.discover, self.embed, "discover", "an embed section"),
            (self.compare, self.discover, "compare", "a discover section"),
            (self.compare, is_divided, "compare", f"2 to {MOST_SIDES} corpora, or compare.by"),
            (
                self.train and not (self.train.tagging or self.train.weighing),
                mentions or inputs.pairs or inputs.definitions,
                "train",
                "inputs.pairs, .mentions or .definitions, or a mine section",
            ),
            (self.teach, inputs.dictionary, "teach", "inputs.dictionary"),
            (self.evaluate and self.evaluate.cloze, self.teach, "evaluate", "a teach section"),
            (self.embed, mentions, "embed", "a mine section or inputs.mentions"),
            (self.embed, has_model, "embed", "a train section or a model"),
            (self.concepts, self.embed, "concepts", "an embed section"),
            (self.senses, self.embed and inputs.glossary, "senses", "embed and inputs.glossary"),
            (self.tag, inputs.corpus and inputs.glossary, "tag", "inputs.corpus and .glossary"),
            (
                self.evaluate and self.evaluate.of_spaces(),
                has_model,
                "evaluate",
                "a train section or a model",
            ),
        ]
        for section, met, name, need in needs:
            if section and not met:
                raise ValueError(f"{name} needs {need}; to leave it out, set `{name}: null`")
        if self.discover and inputs.examples and not inputs.glossary:
            raise ValueError("inputs.examples need the inputs.glossary whose senses they name")
        if self.train and self.model:
            raise ValueError("give a model or a train section, not both; set the other to null")
        if not (self.train or any(section for section, *_ in needs)):
            raise ValueError("no stage has a section; for a stage's defaults, write `mine: {}`")
        return self
