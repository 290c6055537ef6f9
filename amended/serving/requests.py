"""The requests of the HTTP API, and their limits."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from amended.text.mentions import Mention

MAX_BODY_BYTES = 1 << 20
MAX_TEXT_CHARACTERS = 8192
MAX_DOCUMENT_CHARACTERS = 100_000
MAX_WORD_CHARACTERS = 1024
"""Room for the longest word that a table may have, and for an id that is made of it."""
MAX_INPUTS = 256
MAX_DEFINITIONS = 64
MAX_TABLE_ROWS = 256
MAX_EDITS = 4096
MAX_TAGS = 512
MAX_REVIEWED = 500
MAX_GROUPS = 100
MAX_WORDS_LISTED = 1000
MAX_PROMPTS = 8
MAX_STOPS = 4
MAX_K = 100
MAX_NEW_TOKENS = 256


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is empty")
    return text


AnyText = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Text = Annotated[AnyText, AfterValidator(_not_blank)]
Word = Annotated[str, Field(max_length=MAX_WORD_CHARACTERS), AfterValidator(_not_blank)]
Stop = Annotated[AnyText, Field(min_length=1)]
Glossary = Annotated[dict[Text, Text], Field(max_length=MAX_DEFINITIONS)]


class Request(BaseModel):
    """An unknown field is refused, because ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Span(Request):
    """A word in context: `text[start:end]`, counted in Unicode code points."""

    text: Text
    start: int = Field(ge=0, strict=True)
    end: int = Field(ge=0, strict=True)

    @model_validator(mode="after")
    def _marks_a_word(self) -> Self:
        span = f"the span {self.start}:{self.end}"
        if self.end > len(self.text):
            raise ValueError(f"{span} is outside the text of {len(self.text)} characters")
        if not self.text[self.start : self.end].strip():
            raise ValueError(f"{span} holds no word")
        return self

    @property
    def mention(self) -> Mention:
        return Mention(self.text, self.start, self.end)


class OpenAiRequest(Request):
    """Clients send null, or a default, for fields that their user never set."""

    UNSUPPORTED: ClassVar[dict[str, Any]] = {}
    """OpenAI's fields that are accepted only with the value that does nothing."""

    model: AnyText | None = None
    """Ignored. The reply names the one model that the server has."""
    user: AnyText | None = None
    """Ignored."""

    @model_validator(mode="before")
    @classmethod
    def _without_defaults(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {k: v for k, v in fields.items() if v not in (None, cls.UNSUPPORTED.get(k))}


def _as_list(value: Any) -> Any:
    """OpenAI takes one item or a list. It also takes its own tokenizer's ids, which we cannot."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, int | list) for item in items):
        raise ValueError("expected text; token ids are not supported")
    return items


Input = Annotated[
    Annotated[Text, Tag("[text]")] | Annotated[Span, Tag("[mention]")],
    Discriminator(lambda item: "[mention]" if isinstance(item, dict | Span) else "[text]"),
]


class Embed(OpenAiRequest):
    """OpenAI's request for embeddings, plus `kind`."""

    input: list[Input] = Field(min_length=1, max_length=MAX_INPUTS)
    """Texts, or for mentions `{text, start, end}`. A single one needs no list."""
    kind: Literal["name", "property", "definition", "mention"] = "name"
    """Which encoder reads the input."""
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    """Must be the model's own: its vectors cannot be shortened."""

    _listed = field_validator("input", mode="before")(_as_list)

    @model_validator(mode="after")
    def _matches_its_kind(self) -> Self:
        for row, item in enumerate(self.input):
            if isinstance(item, Span) != (self.kind == "mention"):
                wanted = "{text, start, end}" if self.kind == "mention" else "a string"
                raise ValueError(f"input.{row} must be {wanted}, because kind is {self.kind!r}")
        return self


class Verify(Span):
    """Which definition a word has in a text."""

    definitions: list[Text] = Field(min_length=1, max_length=MAX_DEFINITIONS)
    """Those that differ only in their spacing count as one."""


class GlossaryRow(Request):
    """A sense, known by its definition, an example or both. Repeat it for more examples."""

    concept: Word
    sense_id: Word | None = None
    definition: AnyText | None = None
    example: AnyText | None = None
    aliases: Annotated[list[Word], Field(max_length=MAX_DEFINITIONS)] | Word | None = None
    """A list, or spellings separated by `|`."""
    pos: Word | None = None
    count: float | None = Field(default=None, ge=0)
    related: AnyText | None = None
    """Words that describe the sense but are not looked for, as a list or separated by `|`."""

    @field_validator("related", mode="before")
    @classmethod
    def _joined(cls, words: Any) -> Any:
        return "|".join(map(str, words)) or None if isinstance(words, list) else words

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not f"{self.definition or ''}{self.example or ''}".strip():
            raise ValueError("a sense needs a definition or an example")
        return self


class Example(Request):
    """A labelled mention. Without `start` and `end`, the word is looked for in the text."""

    concept: Word
    sense_id: Word | None
    """Null says that no sense fits."""
    text: Text
    start: int | None = Field(default=None, ge=0, le=MAX_TEXT_CHARACTERS, strict=True)
    end: int | None = Field(default=None, ge=0, le=MAX_TEXT_CHARACTERS, strict=True)
    holds_for: Text | None = None
    """The word with a neighbour, as in the text, if every use in that expression has the sense."""


class Edits(Request):
    """Changes to the server's glossary, which hold for this request alone."""

    amendments: list[GlossaryRow] | None = Field(None, max_length=MAX_EDITS)
    """All the senses of the words that they name; other words keep the server's.

    With this field, even as an empty list, an example that no longer fits is passed over.
    """
    examples: list[Example] = Field(default=[], max_length=MAX_EDITS)
    """Labelled mentions, which win over the server's own."""


class TagText(Edits):
    """The sense of every occurrence of a glossary's words. What it brings holds for it alone."""

    text: str = Field(max_length=MAX_DOCUMENT_CHARACTERS)
    glossary: list[GlossaryRow] | None = Field(None, min_length=1, max_length=MAX_TABLE_ROWS)
    """Takes the place of the server's glossary and examples."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """The probability that a sense must reach. By default it must be likelier than no sense."""

    @model_validator(mode="after")
    def _has_one_glossary(self) -> Self:
        if self.glossary and self.amendments:
            raise ValueError("give a glossary or amendments to the server's, not both")
        return self


class Paged(Request):
    """One page of a list."""

    page: int = Field(default=1, ge=1)
    page_size: int = Field(default=100, ge=1, le=MAX_WORDS_LISTED)


class ListMentions(Paged):
    """A word's mentions in the run, each with its sense."""

    name: Word
    sense_id: AnyText | None = None
    """Only the mentions with this sense; if it is empty, those with no sense."""
    order: Literal["uncertain", "certain", "corpus"] = "uncertain"
    """By how far the likeliest answer leads the next, or as they stand in the run."""
    page_size: int = Field(default=50, ge=1, le=MAX_REVIEWED)


class Review(ListMentions, Edits):
    """A word's mentions, scored again with some edits."""

    ids: list[Word] | None = Field(default=None, max_length=MAX_REVIEWED)
    """Just these mentions, in this order, on one page."""


class ListGroups(Request):
    """The groups of tags that are left after some decisions."""

    name: Word | None = None
    """Only this word's."""
    examples: list[Example] = Field(default=[], max_length=MAX_EDITS)
    """The decisions so far, with `start` and `end`."""
    after: list[Word] = Field(default=[], max_length=MAX_EDITS)
    """The ids of groups that the client has already, and which are left out."""
    ids: list[Word] | None = Field(default=None, max_length=MAX_REVIEWED)
    """Just these groups, in this order, even if nothing is left of them."""
    page_size: int = Field(default=10, ge=1, le=MAX_GROUPS)
    first_line: int = Field(default=0, ge=0)
    lines: int = Field(default=20, ge=0, le=MAX_GROUPS)
    """How many to give of each group, from `first_line` on. A passage's group has at most 20."""


class ListGlossary(Paged):
    """The words of the server's glossary."""

    name: Word | None = None
    """Only this word."""
    search: Annotated[str, Field(max_length=MAX_WORD_CHARACTERS)] | None = None
    """Only the words that contain this."""
    discovered: bool = False
    """Only the words in which the run discovered a sense."""


class ListChanges(Paged):
    """The words that `compare` ranked."""


class Search(Request):
    """The concepts nearest to one name, definition or mention."""

    name: Text | None = None
    definition: Text | None = None
    mention: Span | None = None
    k: int = Field(default=10, ge=1, le=MAX_K, strict=True)

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.name, self.definition, self.mention].count(None) != 2:
            raise ValueError("give exactly one of name, definition and mention")
        return self


class LookUp(Request):
    """What the run knows of one concept."""

    name: Text
    sense_id: Text | None = None
    """One of the concept's senses. Left out, the reply is about the concept as a whole."""
    k: int = Field(default=10, ge=1, le=MAX_K)
    """The length of each list."""


class Cloze(Request):
    """Which of some words fills a blank."""

    text: Text
    """Has `___` where the word goes."""
    words: Glossary = Field(min_length=1)
    """Words and their definitions, which hold for this request only."""


class StreamOptions(Request):
    """OpenAI's options for a stream. Others, such as `include_obfuscation`, change no answer."""

    model_config = ConfigDict(extra="ignore")

    include_usage: Annotated[bool, BeforeValidator(lambda wanted: wanted or False)] = False
    """Send one more chunk, with the usage and no choices."""


class Complete(OpenAiRequest):
    """OpenAI's request for a completion, plus `words`."""

    UNSUPPORTED = {
        "best_of": 1,
        "echo": False,
        "frequency_penalty": 0,
        "logit_bias": {},
        "n": 1,
        "presence_penalty": 0,
        "suffix": "",
    }

    prompt: list[AnyText] = Field(min_length=1, max_length=MAX_PROMPTS)
    """A single prompt needs no list."""
    words: Glossary = {}
    """Words and their definitions, which hold for this request only."""
    max_tokens: int = Field(default=16, ge=0, le=MAX_NEW_TOKENS, strict=True)
    temperature: float = Field(default=1, ge=0, le=2)
    top_p: float = Field(default=1, ge=0, le=1)
    seed: int | None = None
    stop: list[Stop] = Field(default=[], max_length=MAX_STOPS)
    stream: bool = False
    """Send the text as it is written, in server-sent events."""
    stream_options: StreamOptions = StreamOptions()

    _listed = field_validator("prompt", "stop", mode="before")(_as_list)
