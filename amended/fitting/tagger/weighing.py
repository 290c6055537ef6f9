"""Give a model the weights of its evidence: from labelled sets, or from its held-out mentions."""

import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from amended import catalogue
from amended.corpora.planning import plan_shards
from amended.encoders.layout import Weights
from amended.encoders.vector_cache import cached_vectors
from amended.fitting.space.settings import LabelledSet, WeighingSettings
from amended.fitting.tagger.calibrating import Trials, fit_weights
from amended.fitting.tagger.rehearsals import Labelled, Rehearsal
from amended.senses.calibration import weights_of
from amended.senses.evidence import Choices
from amended.senses.glossary import Glossary
from amended.senses.labels import Label, read_labels
from amended.senses.places import Placed, place_in_corpus
from amended.storage import uris
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

LACKING_WORTH = 0.1
"""What a held-out mention counts for when its word has lost a sense, which glossaries seldom do."""


def read_set(folder: str, language: str) -> Labelled:
    """`glossary.tsv` and `labels.jsonl`, which gives places in `docs/` if that is there."""
    table, docs = uris.join(folder, "labels.jsonl"), uris.join(folder, "docs")
    glossary = Glossary(uris.join(folder, "glossary.tsv"), language)
    if not uris.exists(docs):
        labels = read_labels(table, glossary, table)
        choices = [tuple(glossary.senses_of(label.concept)) for label in labels]
        return Labelled.alone(labels, choices, language)
    return Labelled.in_documents(read_places(folder, glossary), glossary)


def read_places(folder: str, glossary: Glossary) -> Placed:
    """A set's labels, found in its documents."""
    table = uris.join(folder, "labels.jsonl")
    shards = plan_shards([uris.join(folder, "docs")], language=glossary.language)
    rows = catalogue.load(table, "places", None).table.to_pylist()
    return place_in_corpus(rows, shards, glossary, table)


def fit_on_sets(
    space: "ConceptSpace", identity: str, settings: WeighingSettings, sets: Sequence[Labelled]
) -> None:
    """Fit every weight anew. `sets` are those that the settings name."""
    scale = space.calibration.model_copy(update={"weights": None})
    start = weights_of(scale).model_copy(update={"same_meaning": settings.same_meaning})
    space.layout.calibration = scale.model_copy(update={"weights": start})
    known = remembering(space, identity)

    def fit(at_a_glance: bool) -> Weights:
        parts = [
            trials
            for labelled, described in zip(sets, settings.sets, strict=True)
            for trials in _trials(known, labelled, described, settings, at_a_glance)
        ]
        return fit_weights(Trials.joined(parts), start)

    first = fit(at_a_glance=True) if space.layout.encoders else None
    weights = fit(at_a_glance=False).model_copy(update={"at_a_glance": first})
    space.layout.calibration = scale.model_copy(update={"weights": weights})


def fit_on_held_out(space: "ConceptSpace", labels: list[Label], choices: list[Choices]) -> None:
    """Fit what one glossary's lone sentences can show, for heads that have just been trained."""
    labelled, generator = Labelled.alone(labels, choices, "en"), random.Random(0)
    rehearsals = [
        Rehearsal(labelled.senses, worth=1),
        labelled.lacking_a_sense(generator)._replace(worth=LACKING_WORTH),
        *labelled.with_examples(generator),
    ]
    known = remembering(space)
    trials = [each for rehearsal in rehearsals for each in labelled.trials(known, rehearsal)]
    scale = space.calibration
    fitted = fit_weights(Trials.joined(trials), weights_of(scale))
    if scale.weights and scale.same_meaning:  # Documents have taught it better when to say none.
        fitted = scale.weights.model_copy(update={"choosing": fitted.choosing})
    fitted = fitted.model_copy(update={"at_a_glance": None})
    temperature = 1 / max(fitted.choosing.get("definition", 0), 1)
    space.layout.calibration = scale.model_copy(
        update={"weights": fitted, "temperature": temperature}
    )


def _trials(
    space: "ConceptSpace",
    labelled: Labelled,
    described: LabelledSet,
    settings: WeighingSettings,
    at_a_glance: bool,
) -> Iterator[Trials]:
    tries = [
        (each, described.other_use_worth or settings.other_use_worth)
        for each in labelled.rehearsals()
    ]
    tries += [(each, settings.cleared_worth) for each in labelled.with_cleared()]
    if described.one_sense_at_a_time:
        tries += [(each, settings.other_sense_worth) for each in labelled.one_sense_at_a_time()]
    for rehearsal, other_worth in tries[: None if described.variants else 1]:
        for trials in labelled.trials(space, rehearsal._replace(at_a_glance=at_a_glance)):
            worth = described.worth * trials.worth * np.where(trials.has_sense, 1, other_worth)
            yield trials._replace(worth=worth)


def remembering(space: "ConceptSpace", identity: str | None = None) -> "ConceptSpace":
    """The same space, which encodes a text once. Given `identity`, once on this machine."""
    return cast("ConceptSpace", _Remembering(space, identity))


class _Remembering:
    def __init__(self, space: "ConceptSpace", identity: str | None) -> None:
        self._space, self._identity = space, identity
        self._known: dict[str, dict[Hashable, np.ndarray]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._space, name)

    def encode_mentions(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("mentions", list(map(tuple, mentions)), self._space.encode_mentions)

    def glance(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("glances", list(mentions), self._space.glance)

    def guess(self, mentions: Iterable[Mention]) -> np.ndarray:
        return self._encode("guesses", list(mentions), self._space.guess)

    def encode_definitions(self, *columns: Sequence) -> np.ndarray:
        def encode(rows: list[tuple]) -> np.ndarray:
            return self._space.encode_definitions(*zip(*rows, strict=True))

        return self._encode("definitions", list(zip(*columns, strict=True)), encode)

    def _encode(self, kind: str, rows: list, encode: Callable[[list], np.ndarray]) -> np.ndarray:
        known = self._known.setdefault(kind, {})
        if missing := list(itertools.filterfalse(known.__contains__, dict.fromkeys(rows))):
            maker = self._identity and f"{kind} {self._identity}"
            known.update(
                zip(missing, cached_vectors(maker, missing, encode, np.float32), strict=True)
            )
        return np.array([known[row] for row in rows], np.float32).reshape(-1, self.dimension)
