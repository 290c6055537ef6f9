"""The tagger as a spaCy component: `nlp.add_pipe("amended", config={"glossary": ...})`.

spaCy imports this module through an entry point, whenever it makes any pipeline.
"""

import itertools
import json
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

import amended

FIELDS = ("concept", "sense_id", "definition", "probability", "runner_up")
DEFAULTS = dict.fromkeys(["model", "examples", "language", "threshold"]) | {"spans_key": "senses"}
ESCAPED = "json:"

Span.set_extension("sense", default=None, force=True)


class SenseTagger:
    """Puts a span for each occurrence in `doc.spans`, labelled with its sense's id.

    The label is empty where no sense fits. `span._.sense` is a dictionary of `FIELDS`.
    """

    def __init__(
        self, tagger: "amended.Tagger", spans_key: str, on_added: Callable[[str], None] | None
    ) -> None:
        self.tagger, self.spans_key = tagger, spans_key
        self._name, self._on_added = "", on_added

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_on_added": None}

    @property
    def name(self) -> str:
        """spaCy sets this once the component and its config are in a pipeline."""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name, on_added, self._on_added = name, self._on_added, None
        if on_added:
            on_added(name)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """The tagger makes its own batches."""
        if multiprocessing.parent_process():
            import torch

            # The processes share the cores, and a forked one would hang on its parent's threads.
            torch.set_num_threads(1)
        docs, ahead = itertools.tee(docs)
        for doc, tags in zip(docs, self.tagger.tag_all(doc.text for doc in ahead), strict=True):
            doc.spans[self.spans_key] = [_span(doc, tag) for tag in tags]
            yield doc


@Language.factory("amended", default_config=DEFAULTS, assigns=["doc.spans"])
def make_component(
    nlp: Language,
    name: str,
    glossary: Any,
    model: str | None,
    examples: Any,
    language: str | None,
    threshold: float | None,
    spans_key: str,
) -> SenseTagger:
    """The settings are those of `amended.Tagger`; the language is by default the pipeline's."""
    from amended.senses.tagger import Tagger

    given = {"glossary": glossary, "model": model, "examples": examples}

    def protect_config(name: str) -> None:
        escaped = {key: _escaped(value) for key, value in given.items() if _is_fragile(value)}
        nlp.get_pipe_config(name).update(escaped)

    glossary, model, examples = map(_unescaped, given.values())
    language = language or nlp.lang or "en"
    tagger = Tagger(glossary, model or None, examples, language, threshold)
    return SenseTagger(tagger, spans_key, protect_config)


def _is_fragile(value: Any) -> bool:
    """A saved config doubles `$`, takes `${x}` for a variable, and a mapping's keys for its own."""
    return isinstance(value, dict) or "$" in json.dumps(value)


def _escaped(value: Any) -> str:
    return ESCAPED + json.dumps(value).replace("$", r"\u0024")


def _unescaped(value: Any) -> Any:
    is_escaped = isinstance(value, str) and value.startswith(ESCAPED)
    return json.loads(value.removeprefix(ESCAPED)) if is_escaped else value


def _span(doc: Doc, tag: "amended.Tag") -> Span:
    # spaCy may keep in one token what the tagger reads as two words.
    span = doc.char_span(tag.start, tag.end, tag.sense_id or "", alignment_mode="expand")
    assert span is not None
    span._.sense = {field: getattr(tag, field) for field in FIELDS}
    return span
