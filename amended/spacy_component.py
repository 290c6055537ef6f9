"""The tagger as a spaCy component: `nlp.add_pipe("amended", config={"glossary": ...})`.

spaCy imports this module through an entry point, whenever it makes any pipeline.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

import amended

FIELDS = ("concept", "sense_id", "definition", "probability", "runner_up")
DEFAULTS = dict.fromkeys(["model", "examples", "language", "threshold"]) | {"spans_key": "senses"}

Span.set_extension("sense", default=None, force=True)


class SenseTagger:
    """Puts a span for each occurrence in `doc.spans`, labelled with its sense's id.

    The label is empty where no sense fits. `span._.sense` is a dictionary of `FIELDS`.
    """

    def __init__(self, tagger: "amended.Tagger", spans_key: str) -> None:
        self.tagger, self.spans_key = tagger, spans_key

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """The tagger makes its own batches."""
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
    from amended.senses.tagger import DEFAULT_MODEL, Tagger

    language = language or nlp.lang or "en"
    tagger = Tagger(glossary, model or DEFAULT_MODEL, examples, language, threshold)
    return SenseTagger(tagger, spans_key)


def _span(doc: Doc, tag: "amended.Tag") -> Span:
    # spaCy may keep in one token what the tagger reads as two words.
    span = doc.char_span(tag.start, tag.end, tag.sense_id or "", alignment_mode="expand")
    assert span is not None
    span._.sense = {field: getattr(tag, field) for field in FIELDS}
    return span
