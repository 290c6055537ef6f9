"""The concept space's answers. All the texts of a batch go through each encoder together."""

import base64
import contextlib
import itertools
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from amended.encoders.layout import Kind
from amended.encoders.models import load
from amended.errors import InputError
from amended.runs.run import Run
from amended.senses.evidence import Uses
from amended.senses.scoring import Scorer, choices_among
from amended.senses.tagger import Tagger
from amended.serving import replies
from amended.serving.batches import in_groups, isolated
from amended.serving.contents import Tagging, describe
from amended.serving.editing import ServedGlossary, judged
from amended.serving.errors import AbsentError
from amended.serving.groups import Groups
from amended.serving.requests import (
    MAX_TAGS,
    Embed,
    ListChanges,
    ListGlossary,
    ListGroups,
    LookUp,
    Request,
    Review,
    Search,
    Span,
    TagText,
    Verify,
)
from amended.serving.review import Reviewer
from amended.serving.shared_space import CHARACTERS_IN_A_TURN, cost, shared
from amended.storage.manifest import digest, fingerprint
from amended.text.documents import Document

VECTORS_REMEMBERED = 16384


class ToEncode(NamedTuple):
    """A text or mention for one encoder."""

    kind: Kind
    text: Any


class ConceptSpaceService:
    """A loaded concept space, with the tables of its run if there is one."""

    def __init__(self, model: str, run: str | None = None, tagging: Tagging | None = None) -> None:
        self.space = load(model)
        self._passing = shared(self.space)
        self._remembering = shared(self.space, VECTORS_REMEMBERED)
        self.run = Run(run, self._remembering) if run else None
        tagging = tagging or Tagging()
        tags = self.run.tags if self.run else None
        file = tags if tags and tags.is_file else None
        sources = [tagging.glossary, tagging.examples, file.uri if file else None]
        self.glossary = ServedGlossary(self._remembering, tagging, file)
        self._verifier = Scorer(self._passing, language=tagging.language)
        described = describe(model, "concept-space")
        self.version = described.id
        self.reviewer = Reviewer(self.run, self.glossary, self.version)
        self.groups = Groups(tags, self.glossary, self.version)
        self.status = replies.Status(
            model=described,
            run=digest([run, fingerprint(filter(None, sources))]),
            language=tagging.language,
            has=self.reviewer.offers() + ["groups"] * self.groups.has_any,
        )
        if self.run and self.run.has("concepts") and self.run.concepts.labels.num_rows:
            self.status.has.append("concepts")
            labels = self.run.concepts.labels
            commonest = pc.index(labels["mention_count"], pc.max(labels["mention_count"]))
            self.status.concept = labels["concept"][commonest.as_py()].as_py()
            self.status.definition = pc.last(labels["definition"]).as_py()
            # Opens every table, so that no user's request waits for that.
            self._look_up(LookUp(name=self.status.concept))

    def is_short(self, request: Request) -> bool:
        """Whether a request can join a batch without keeping the others in it waiting."""
        match request:
            case Embed():
                return sum(map(cost, map(_text, request.input))) <= CHARACTERS_IN_A_TURN
            case Verify():
                return sum(map(cost, [request.text, *request.definitions])) <= CHARACTERS_IN_A_TURN
            case Search():
                return request.definition is None
        return False

    def answer(self, batch: list[Request]) -> list[replies.Reply | Exception]:
        """Each request's reply or error, in order."""
        return isolated(self._answer, batch)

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
            case Search():
                self._run_with("concepts")
                kinds: list[Kind] = ["name", "mention"]
                return [
                    ToEncode(k, _text(getattr(request, k))) for k in kinds if getattr(request, k)
                ]
        return []

    def _encode(self, inputs: list[ToEncode]) -> list[np.ndarray]:
        space, texts = self._passing, [each.text for each in inputs]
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
            case Review():
                return self.reviewer.mentions(request)
            case ListGroups():
                return self.groups.answer(request)
            case ListGlossary():
                return self.reviewer.glossary(request)
            case ListChanges():
                return self.reviewer.changes(request)
            case Search():
                run, k = self._run_with("concepts"), request.k
                text = request.definition
                hits = run.word(text, k) if text else run.search(vectors[0], k)
                return replies.Hits(model=self.version, concepts=[replies.Hit(**h) for h in hits])
        assert isinstance(request, LookUp)
        return self._look_up(request)

    def _embeddings(self, request: Embed, vectors: np.ndarray) -> replies.Embeddings:
        rows = vectors.tolist()
        if request.encoding_format == "base64":
            rows = [base64.b64encode(vector.astype("<f4")).decode() for vector in vectors]
        tokens = self.space.count_tokens(request.kind, list(map(_text, request.input)))
        return replies.Embeddings(
            model=self.version,
            data=[replies.Embedding(index=index, embedding=row) for index, row in enumerate(rows)],
            usage=replies.Usage(prompt_tokens=tokens, total_tokens=tokens),
        )

    def _verdicts(self, asked: list[tuple[Verify, np.ndarray]]) -> list[replies.Verdict]:
        if not asked:
            return []
        choices = [choices_among(r.text[r.start : r.end], r.definitions) for r, _ in asked]
        vectors = np.concatenate([own for _, own in asked])
        verdicts = self._verifier.weigh(Uses([r.mention for r, _ in asked], vectors, choices))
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
        tagger: Tagger | None
        if request.glossary:
            rows = request.model_dump(include={"glossary", "examples"})
            language = self.glossary.language
            tagger = Tagger(rows["glossary"], self._remembering, rows["examples"], language)
        elif self.glossary.tagger or request.amendments:
            words = () if request.amendments is None else self.glossary.words_in(request.text)
            tagger = self.glossary.edited(request, words)
        else:
            raise InputError("glossary: send one, since this server was started without any.")
        if tagger is None or not (found := tagger.glossary.finder.find(request.text)):
            return replies.Tags(model=self.version, tags=[])
        if len(found) > MAX_TAGS:
            raise InputError(
                f"text: it has {len(found):,} occurrences of the glossary's words, and the limit "
                f"is {MAX_TAGS}. Send it in parts."
            )
        if request.threshold is not None:
            tagger.threshold = request.threshold
        verdicts = tagger.weigh_found([(Document(request.text), found)])
        tags = [
            judged(tagger, each.mention, verdict)
            | {"start": each.start, "end": each.end, "mention": each.mention._asdict()}
            for each, verdict in zip(found, verdicts, strict=True)
        ]
        return replies.Tags.model_validate({"model": self.version, "tags": tags})

    def _look_up(self, request: LookUp) -> replies.Concept:
        run = self._run_with("concepts", "embeddings")
        name, k, sense_id = " ".join(request.name.split()), request.k, request.sense_id
        known, spelling = run.senses(name), run.spelling(name)
        if sense_id and sense_id not in (sense.sense_id for sense in known):
            raise InputError(f"sense_id: {name!r} has no sense {sense_id!r}.")
        found: dict[str, Any] = {
            "concept": spelling,
            "suggestions": [] if spelling else run.spelt_like(name),
            "senses": [sense.row() for sense in known],
        }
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
