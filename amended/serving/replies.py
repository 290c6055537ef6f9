"""The replies of the HTTP API. Whatever a table holds beyond these fields stays on the server."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from amended.discovery.results import Suggestion, WordChange


class Part(BaseModel):
    """A field's docstring is its description in OpenAPI."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Reply(Part):
    """What a model answered."""

    model: str
    """The version of the model. It changes when the weights do."""


class Usage(Part):
    """The tokens that the model read, after cropping."""

    prompt_tokens: int
    total_tokens: int


class Embedding(Part):
    """A unit vector, as numbers or as base64 of little-endian float32."""

    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str


class Embeddings(Reply):
    """OpenAI's reply: a vector for each input, in order."""

    object: Literal["list"] = "list"
    data: list[Embedding]
    usage: Usage


class LikelySense(Part):
    """A definition, and the probability that the word has it."""

    definition: str
    probability: float


class Verdict(Reply):
    """The definitions, best first. With `none_probability` they sum to 1."""

    senses: list[LikelySense]
    none_probability: float


class Alternative(Part):
    """One of the senses that a mention could have."""

    concept: str
    sense_id: str
    definition: str | None
    number: int
    """Its place among its word's senses in the glossary, from 1."""
    probability: float


class Judged(Part):
    """A mention's sense, and how sure the model is."""

    sense_id: str | None
    """Null where no sense fits, or where the best one is below the threshold."""
    definition: str | None
    probability: float
    """That of the sense; without one, the probability that no sense fits."""
    runner_up: str | None
    """The id of the best other sense."""
    senses: list[Alternative]
    """Every choice, best first. With `none_probability` they sum to 1."""
    none_probability: float


class Span(Part):
    """A word in its sentence: `text[start:end]`, counted in Unicode code points."""

    text: str
    start: int
    end: int


class Tag(Judged):
    """One occurrence of a word: `text[start:end]`, counted in Unicode code points."""

    start: int
    end: int
    concept: str
    mention: Span
    """What to send as an example in order to correct this tag."""


class Tags(Reply):
    """A tag for every occurrence, in the text's order."""

    tags: list[Tag]


class Line(Judged, Span):
    """A mention in the run."""

    id: str
    """The same for as long as the sentence is."""


class Mentions(Reply):
    """One page of a word's mentions."""

    concept: str
    total: int
    """On all pages."""
    in_corpus: int
    """All that the run has, with repeats and those beyond the limit."""
    counts: dict[str, int]
    """By `sense_id`, whichever was asked for. The empty id counts those with no sense."""
    mentions: list[Line]


class Label(Span):
    """A labelled mention."""

    concept: str
    sense_id: str | None
    labelled_by: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The model that made the label, if no person did."""
    holds_for: str | None = Field(default=None, exclude_if=lambda words: words is None)
    """The expression whose every use has this sense, if the label is for more than its mention."""


class GroupLine(Span):
    """A sentence of a group, with its tag as it was stored."""

    sense_id: str | None
    probability: float
    holds_for: str | None
    """In an example made of this line, this settles the whole group. Null in a passage's."""


class Group(Part):
    """Uses of a word that share an expression, or else a passage and a sense."""

    id: str
    concept: str
    document: str
    """That of its first line."""
    counts: dict[str, int]
    """Its tags that no decision holds for, by `sense_id`. The empty id counts those with none."""
    total: int
    """The distinct sentences of those."""
    lines: list[GroupLine]
    """The most doubtful first."""


class Groups(Reply):
    """The groups in which a decision is likely to change most tags, and how much is left."""

    tags: int
    doubtful: int
    """The tags of all words with a probability below 0.8 that no decision holds for."""
    is_sample: bool
    """Whether the commonest words were sampled, so that the counts are estimates."""
    groups: list[Group]


class GlossarySense(Part):
    """A sense, with all that the glossary says of it."""

    sense_id: str
    definition: str | None
    aliases: list[str]
    related: list[str]
    pos: str | None
    count: float | None
    examples: list[str]
    other_cells: dict[str, str] = {}
    """The glossary's columns that play no role, such as notes."""
    is_new: bool = False
    """Whether the run discovered it. Only a run of `discover` or `compare` fills these fields."""
    label: str | None = None
    """The definition, or else a few telling words."""
    share: float | None = None
    collocates: list[str] = []
    substitutes: list[str] = []
    closest: list[Suggestion] = []


class Entry(Part):
    """A word of the glossary."""

    concept: str
    mentions: int | None
    """How many the run has; null if it has none of any word."""
    senses: list[GlossarySense]
    examples: list[Label]
    """The server's labelled mentions of the word."""


class Glossary(Reply):
    """One page of the glossary, in alphabetical order."""

    total: int
    """On all pages."""
    words: list[Entry]


class Changes(Reply):
    """One page of the words that were compared, the most changed first."""

    sides: list[str]
    is_ordered: bool
    """Whether the sides are years, dates or other numbers."""
    total: int
    """On all pages."""
    words: list[WordChange]


class Sense(Part):
    """A concept, or one of its senses if the run has a vector for each."""

    concept: str
    sense_id: str | None
    definition: str | None


class Hit(Sense):
    """A concept, with its cosine to the question."""

    score: float


class Hits(Reply):
    """The nearest concepts, best first."""

    concepts: list[Hit]


class Neighbour(Hit):
    """A concept near another."""

    position: tuple[float, float]
    """On the plane that shows these neighbours best, with the concept asked about at (0, 0)."""


class Property(Part):
    """A property, with its cosine to the concept."""

    property: str
    score: float


class Example(Span):
    """A mention, with its cosine to the concept's name or the sense's definition."""

    score: float


class Concept(Reply):
    """Each list is best first, and empty if the run lacks its table."""

    concept: str | None
    """As the run spells it. If the run lacks it, this is null and the lists go by the name."""
    suggestions: list[str]
    """For a word that the run lacks, its words that are spelt alike."""
    senses: list[Sense]
    """The word's senses, or if it has none the word as a whole."""
    examples: list[Example] = []
    neighbours: list[Neighbour] = []
    properties: list[Property] = []


class LikelyWord(Part):
    """A word, and the probability that it is the one in the blank."""

    word: str
    probability: float


class Choice(Reply):
    """The words, best first. Their probabilities sum to 1."""

    words: list[LikelyWord]
    is_choice: bool
    """False for one word alone, whose probability of 1 says nothing of how well it fits."""


class Continuation(Part):
    """The text that follows one prompt."""

    index: int
    text: str
    finish_reason: Literal["stop", "length"] | None
    """Null in a stream, until the last chunk of this prompt."""
    logprobs: None = None


class CompletionUsage(Usage):
    """The tokens that the model read and wrote."""

    completion_tokens: int


class CompletionChunk(Reply):
    """One event of a stream."""

    id: str
    object: Literal["text_completion"] = "text_completion"
    created: int
    choices: list[Continuation]
    usage: CompletionUsage | None = None


class Completions(CompletionChunk):
    """OpenAI's reply: a continuation for each prompt, in order."""

    usage: CompletionUsage


class Model(Part):
    """OpenAI's description of a model; `created` is when it was loaded."""

    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: Literal["amended"] = "amended"


class Models(Part):
    """OpenAI's reply: the versions that are being served."""

    object: Literal["list"] = "list"
    data: list[Model]


class Status(Part):
    """A loaded model, and questions that its run can answer, for the page to open with."""

    model: Model
    concept: str | None = None
    definition: str | None = None
    run: str | None = None
    """Tells this run and glossary from others, so that the page keeps their edits apart."""
    language: str | None = None
    has: list[str] = []


class Cause(Part):
    """What went wrong, and in which field of the request."""

    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: str | None = None
    code: None = None


class Error(Part):
    """OpenAI's shape of an error."""

    error: Cause
