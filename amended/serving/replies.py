"""The replies of the HTTP API. Whatever a table holds beyond these fields stays on the server."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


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


class Tag(Part):
    """One occurrence of a word: `text[start:end]`, counted in Unicode code points."""

    start: int
    end: int
    concept: str
    sense_id: str | None
    """Null where no sense fits, or where the best one is below the threshold."""
    definition: str | None
    probability: float
    """That of the sense; without one, the probability that no sense fits."""
    runner_up: str | None
    """The id of the best other sense."""


class Tags(Reply):
    """A tag for every occurrence, in the text's order."""

    tags: list[Tag]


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


class Example(Part):
    """A mention, with its cosine to the concept's name or the sense's definition."""

    text: str
    start: int
    end: int
    score: float


class Concept(Reply):
    """Each list is best first, and empty if the run lacks its table."""

    senses: list[Sense]
    """What the run has a vector for. If nothing, the lists go by the name alone."""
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


class Continuation(Part):
    """The text that follows one prompt."""

    index: int
    text: str
    finish_reason: Literal["stop", "length"]
    logprobs: None = None


class CompletionUsage(Usage):
    """The tokens that the model read and wrote."""

    completion_tokens: int


class Completions(Reply):
    """OpenAI's reply: a continuation for each prompt, in order."""

    id: str
    object: Literal["text_completion"] = "text_completion"
    created: int
    choices: list[Continuation]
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


class Cause(Part):
    """What went wrong, and in which field of the request."""

    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: str | None = None
    code: None = None


class Error(Part):
    """OpenAI's shape of an error."""

    error: Cause
