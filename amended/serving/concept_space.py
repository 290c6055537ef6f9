"""The concept space's answers. All the texts of a batch go through each encoder together."""

import base64
import contextlib
import itertools
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from amended.concepts.run import Run
from amended.encoders.layout import Kind
from amended.errors import InputError
from amended.models import load
from amended.serving import replies
from amended.serving.batches import in_groups, isolated
from amended.serving.contents import Tagging, describe
from amended.serving.errors import AbsentError
from amended.serving.requests import MAX_TAGS, Embed, LookUp, Request, Search, Span, TagText, Verify
from amended.tagging.glossary import Glossary
from amended.tagging.scoring import Scorer, choices_among
from amended.tagging.tagger import Tagger


class ToEncode(NamedTuple):
    """A text or mention for one encoder."""

    kind: Kind
    text: Any


class ConceptSpaceService:
    """A loaded concept space, with the tables of its run if there is one."""

    def __init__(self, model: str, run: str | None = None, tagging: Tagging | None = None) -> None:
        self.space = load(model)
        self.run = Run(run, self.space) if run else None
        self.tagging = tagging = tagging or Tagging()
        self.tagger = None
        if tagging.glossary:
            glossary = Glossary(tagging.glossary, tagging.language, strict=False)
            self.tagger = Tagger(
                glossary, self.space, tagging.examples, threshold=tagging.threshold
            )
            self.tagger.tag("")  # Builds the finder, so that no user's request waits for that.
        self.status = replies.Status(model=describe(model, "concept-space"))
        self.version = self.status.model.id
        if self.run and self.run.has("concepts") and self.run.concepts.labels.num_rows:
            labels = self.run.concepts.labels
            commonest = pc.index(labels["mention_count"], pc.max(labels["mention_count"]))
            self.status.concept = labels["concept"][commonest.as_py()].as_py()
            self.status.definition = pc.last(labels["definition"]).as_py()
            # Opens every table, so that no user's request waits for that.
            self._look_up(LookUp(name=self.status.concept))

    def answer(self, batch: list[Request]) -> list[replies.Reply | Exception]:
        """Each request's reply or error, in order."""
        # Tagging makes its own passes, which another request's failure should not repeat.
        return in_groups(
            lambda group: isolated(self._answer, group),
            batch,
            key=lambda request: isinstance(request, TagText) and id(request),
        )

    def _answer(self, batch: list[Request]) -> list[replies.Reply]:
        inputs = [self._inputs(request) for request in batch]
        together = list(itertools.chain.from_iterable(inputs))
        vectors = iter(in_groups(self._encode, together, key=lambda each: each.kind))
        asked = [
            (r, np.array([next(vectors) for _ in own]))
            for r, own in zip(batch, inputs, strict=True)
        ]
        verdicts = iter(self._verdicts([(r, own) for r, own in asked if isinstance(r, Verify)]))
        return [
            next(verdicts) if isinstance(r, Verify) else self._reply(r, own) for r, own in asked
        ]

    def _inputs(self, request: Request) -> list[ToEncode]:
        """What a request needs encoded. Refusing it here costs its batch no model time."""
        match request:
            case Embed(dimensions=asked) if asked not in (None, self.space.dimension):
                raise InputError(f"dimensions: this model has {self.space.dimension}, no other.")
            case Embed():
                return [ToEncode(request.kind, _text(item)) for item in request.input]
            case Verify():
                return [ToEncode("mention", request.mention)]
            case TagText():
                return []
            case Search():
                self._run_with("concepts")
                kinds: list[Kind] = ["name", "definition", "mention"]
                return [
                    ToEncode(k, _text(getattr(request, k))) for k in kinds if getattr(request, k)
                ]
        self._run_with("concepts", "embeddings")
        return []

    def _encode(self, inputs: list[ToEncode]) -> list[np.ndarray]:
        space, texts = self.space, [each.text for each in inputs]
        match inputs[0].kind:
            case "name":
                return list(space.encode_names(texts))
            case "property":
                return list(space.encode_properties(texts))
            case "mention":
                return list(space.encode_mentions(texts))
            case "definition":
                return list(space.encode_definitions(texts))

    def _reply(self, request: Request, vectors: np.ndarray) -> replies.Reply:
        match request:
            case Embed():
                return self._embeddings(request, vectors)
            case TagText():
                return self._tags(request)
            case Search():
                hits = self._run_with("concepts").search(vectors[0], request.k)
                return replies.Hits(model=self.version, concepts=[replies.Hit(**h) for h in hits])
        assert isinstance(request, LookUp)
        return self._look_up(request)

    def _embeddings(self, request: Embed, vectors: np.ndarray) -> replies.Embeddings:
        rows = vectors.tolist()
        if request.encoding_format == "base64":
            rows = [base64.b64encode(vector.astype("<f4")).decode() for vector in vectors]
        encoder = self.space.encoders[request.kind]
        prompter, prompt = encoder.backbones[0].prompter, encoder.views[0].prompt
        tokens = sum(len(each.ids) for each in prompter(list(map(_text, request.input)), prompt))
        return replies.Embeddings(
            model=self.version,
            data=[replies.Embedding(index=index, embedding=row) for index, row in enumerate(rows)],
            usage=replies.Usage(prompt_tokens=tokens, total_tokens=tokens),
        )

    def _verdicts(self, asked: list[tuple[Verify, np.ndarray]]) -> list[replies.Verdict]:
        if not asked:
            return []
        choices = [choices_among(r.text[r.start : r.end], r.definitions) for r, _ in asked]
        verdicts = Scorer(self.space).weigh(np.concatenate([own for _, own in asked]), choices)
        return [
            replies.Verdict(
                model=self.version,
                senses=[
                    replies.LikelySense(definition=str(sense.definition), probability=probability)
                    for sense, probability in verdict.ranked()
                ],
                none_probability=verdict.none,
            )
            for verdict in verdicts
        ]

    def _tags(self, request: TagText) -> replies.Tags:
        tagger, tables = self.tagger, request.model_dump(include={"glossary", "examples"})
        if request.glossary:
            tagger = Tagger(tables["glossary"], self.space, language=self.tagging.language)
        if tagger is None:
            raise InputError("glossary: send one, since this server was started without any.")
        if (count := len(tagger.glossary.finder.find(request.text))) > MAX_TAGS:
            raise InputError(
                f"text: it has {count:,} occurrences of the glossary's words, and the limit is "
                f"{MAX_TAGS}. Send it in parts."
            )
        tagger = tagger.with_examples(tables["examples"])
        if request.threshold is not None:
            tagger.threshold = request.threshold
        tags = [replies.Tag(**tag._asdict()) for tag in tagger.tag(request.text)]
        return replies.Tags(model=self.version, tags=tags)

    def _look_up(self, request: LookUp) -> replies.Concept:
        run = self._run_with("concepts", "embeddings")
        name, k, sense_id = request.name.strip(), request.k, request.sense_id
        known = run.senses(name) if run.has("concepts") else []
        if sense_id and sense_id not in (sense.sense_id for sense in known):
            raise InputError(f"sense_id: {name!r} has no sense {sense_id!r}.")
        found = {"senses": [sense._asdict() for sense in known]}
        if run.has("embeddings"):
            with contextlib.suppress(InputError):  # A word that the corpus never mentions.
                found["examples"] = run.examples(name, k, sense_id)
        if run.has("concepts"):
            centre = run.vector(name, sense_id)
            hits = run.search(centre, k, without=name)
            around = [run.vector(hit["concept"], hit["sense_id"]) - centre for hit in hits]
            places = zip(hits, flatten(np.reshape(around, (-1, len(centre)))), strict=True)
            found["neighbours"] = [hit | {"position": place.tolist()} for hit, place in places]
            if run.has("properties"):
                found["properties"] = run.properties(name, k, sense_id)
        return replies.Concept.model_validate(found | {"model": self.version})

    def _run_with(self, *tables: str) -> Run:
        """The run, if it has any of these tables."""
        if self.run and any(map(self.run.has, tables)):
            return self.run
        raise AbsentError("This server has no concept vectors. Serve a run that has concepts/.")


def flatten(offsets: np.ndarray) -> np.ndarray:
    """Points as (x, y) along the two directions in which they differ most from each other."""
    if len(offsets) < 2:
        return np.zeros((len(offsets), 2))
    directions = np.linalg.svd(offsets - offsets.mean(axis=0), full_matrices=False).Vh[:2]
    return offsets @ directions.T


def _text(item: str | Span) -> Any:
    return item.mention if isinstance(item, Span) else item
