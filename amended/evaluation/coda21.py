"""CoDA21 (Senel et al., 2022): match k masked contexts with the k definitions of related words."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field, ValidationError

from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.storage import uris
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

DEFAULT_FILE = "CoDA-clean-hard.json"
# The paper's Table 1, default configuration: nouns and verbs.
PUBLISHED = {
    "clean-hard": (63, 62),
    "clean-easy": (77, 72),
    "noisy-hard": (54, 55),
    "noisy-easy": (64, 62),
}
FROM_SEMCOR = "The contexts come from SemCor, so a model that was trained on it has no fair score."
UNFAIR = (
    "This is not a fair CoDA21 score. The benchmark hides each word, but this model sees it. The "
    "contexts also come from SemCor, on which the built-in taggers were trained."
)


class _Candidate(BaseModel):
    definition: str = Field(pattern=r"\S")
    contexts: list[str] = Field(min_length=1)
    words_in_contexts: list[str] = Field(min_length=1)


class _Group(BaseModel):
    candidates: list[_Candidate] = Field(min_length=1)


class _File(BaseModel):
    n: list[_Group] = []
    v: list[_Group] = []


@dataclass(frozen=True)
class Group:
    """Mention i uses the sense of definition i."""

    mentions: list[Mention]
    definitions: list[str]


@dataclass(frozen=True)
class Partition:
    """One CoDA21 file: its groups of `nouns` and of `verbs`."""

    name: str
    groups: dict[str, list[Group]]


def read(uri: str) -> Partition:
    """A partition's file, or the clean-hard one in a folder."""
    file = uris.join(uri, DEFAULT_FILE) if uris.is_folder(uri) else uri
    try:
        content = _File.model_validate_json(uris.read_bytes(file))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{file} is not a CoDA21 file: at {place}, {first['msg']}.") from None
    groups = {
        part: [_group(each, f"{file}, {part} group {n}") for n, each in enumerate(found, start=1)]
        for part, found in [("nouns", content.n), ("verbs", content.v)]
        if found
    }
    if not groups:
        raise InputError(f"{file} is not a CoDA21 file: it has no groups under n or v.")
    return Partition(file.rpartition("/")[2], groups)


def texts(uri: str) -> set[str]:
    """The contexts and definitions of every partition there, which training must leave out."""
    files = [file.uri for file in uris.expand(uri) if file.uri.endswith(".json")]
    groups = [group for file in files for each in read(file).groups.values() for group in each]
    return {text for g in groups for text in [*g.definitions, *(m.text for m in g.mentions)]}


def evaluate(space: "ConceptSpace", partition: Partition) -> Scores:
    """The share of contexts that get their own definition, averaged over groups."""
    metrics, intervals, chance, predictions = {}, {}, {}, []
    generator = np.random.default_rng(0)
    for part, groups in partition.groups.items():
        sizes = np.array([len(group.mentions) for group in groups])
        mentions = space.encode_mentions([each for group in groups for each in group.mentions])
        definitions = space.encode_definitions([d for group in groups for d in group.definitions])
        accuracies = []
        for number, (group, end) in enumerate(zip(groups, sizes.cumsum(), strict=True)):
            rows = slice(end - sizes[number], end)
            chosen = assign(mentions[rows] @ definitions[rows].T, generator)
            accuracies.append(np.mean(chosen == np.arange(len(chosen))))
            predictions += [
                {"part": part, "group": number, **mention._asdict()}
                | {"definition": definition, "chosen": group.definitions[choice]}
                for mention, definition, choice in zip(
                    group.mentions, group.definitions, chosen, strict=True
                )
            ]
        metric = f"accuracy_{part}"
        metrics[metric] = 100 * float(np.mean(accuracies))
        intervals[metric] = bootstrap(np.array(accuracies))
        chance[metric] = 100 * float(np.mean(1 / sizes))
    baselines = {"chance": chance}
    for name, (nouns, verbs) in PUBLISHED.items():
        if name in partition.name and not space.sees_words:
            baselines["paper"] = {"accuracy_nouns": nouns, "accuracy_verbs": verbs}
    note = (
        f"{partition.name}. Every definition is a WordNet gloss, which a model trained on WordNet "
        "has seen unless its recipe excluded them. The paper's did not."
    )
    notes = [note, UNFAIR if space.sees_words else FROM_SEMCOR]
    return Scores(metrics, intervals, baselines, notes, pa.Table.from_pylist(predictions))


def assign(similarities: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each row's column in the one-to-one assignment with the highest total."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    # The solver breaks ties towards the diagonal, which would give a constant model full marks.
    order = generator.permutation(len(similarities))
    return order[linear_sum_assignment(similarities[:, order], maximize=True)[1]]


def _group(group: _Group, place: str) -> Group:
    mentions = []
    for candidate in group.candidates:
        text, word = candidate.contexts[0], candidate.words_in_contexts[0]
        pattern = re.escape(word)
        found = re.search(rf"(?<!\w){pattern}(?!\w)", text) or re.search(pattern, text)
        if not found or not word.strip():
            raise InputError(f"{place}: {word!r} is not in its context.")
        mentions.append(Mention(text, *found.span()))
    return Group(mentions, [candidate.definition for candidate in group.candidates])
