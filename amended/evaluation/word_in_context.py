"""MCL-WiC (Martelli et al., 2021): do two sentences use a word in the same sense?"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, TypeAdapter, ValidationError

from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.evaluation.wic_tsv import best_threshold
from amended.storage.archives import read_matching
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

FITTED_ON = "en"
# The cross-lingual files, such as `test.en-fr.data`, give their spans in another way.
_FILE = re.compile(r"(?:.*/)?(?P<split>\w+)\.(?P<language>\w+)-(?P=language)\.(?P<kind>data|gold)")


class _Pair(BaseModel):
    id: str
    lemma: str
    sentence1: str
    sentence2: str
    start1: int
    end1: int
    start2: int
    end2: int


class _Answer(BaseModel):
    id: str
    tag: Literal["T", "F"]


Row = TypeVar("Row", _Pair, _Answer)


@dataclass(frozen=True)
class Pairs:
    """One language's questions, as parallel lists."""

    words: list[str]
    firsts: list[Mention]
    seconds: list[Mention]
    are_same: list[bool]


def read(uri: str) -> dict[str, Pairs]:
    """Each language's pairs, from files such as `dev.fr-fr.data` in a folder or an archive.

    Where there are several splits, the development one is read.
    """
    found = read_matching(uri, _FILE)
    found = [each for each in found if each[0]["split"] == "dev"] or found
    files = {(match["language"], match["kind"]): (match[0], content) for match, content in found}
    if len(files) < len(found):
        raise InputError(f"{uri} has several sets of pairs for one language; give just one.")
    languages = sorted({FITTED_ON, *(language for language, _ in files)})
    for language in languages:
        for kind in ("data", "gold"):
            if (language, kind) not in files:
                raise InputError(
                    f"{uri} has no file such as dev.{language}-{language}.{kind}. Each language "
                    "needs its .data and its .gold, and the threshold is fitted on English."
                )
    return {each: _pairs(files[each, "data"], files[each, "gold"]) for each in languages}


def evaluate(space: "ConceptSpace", languages: dict[str, Pairs]) -> Scores:
    """Answer T where the mentions' cosine reaches the one threshold that is best for English."""
    similarities = {
        name: np.vecdot(space.encode_mentions(pairs.firsts), space.encode_mentions(pairs.seconds))
        for name, pairs in languages.items()
    }
    threshold = best_threshold(similarities[FITTED_ON], np.array(languages[FITTED_ON].are_same))
    correct, predictions = {}, []
    for name, pairs in languages.items():
        answers = similarities[name] >= threshold
        correct[f"accuracy_{name}"] = answers == pairs.are_same
        columns = {"language": [name] * len(answers), "word": pairs.words}
        columns |= {"first": [each.text for each in pairs.firsts]}
        columns |= {"second": [each.text for each in pairs.seconds]}
        predictions.append(
            pa.table(
                columns
                | {"similarity": similarities[name], "prediction": np.where(answers, "T", "F")}
            )
        )
    if others := [correct[f"accuracy_{name}"] for name in languages if name != FITTED_ON]:
        correct = {"accuracy": np.concatenate(others)} | correct
    note = (
        f"The threshold, {threshold:.3f}, is fitted on the English pairs. So accuracy_en is "
        "optimistic, and accuracy counts only the other languages."
    )
    return Scores(
        {metric: 100 * float(each.mean()) for metric, each in correct.items()},
        {metric: bootstrap(each) for metric, each in correct.items()},
        {"chance": dict.fromkeys(correct, 50.0)},
        [note],
        pa.concat_tables(predictions),
    )


def _pairs(data: tuple[str, bytes], gold: tuple[str, bytes]) -> Pairs:
    answers = {each.id: each.tag == "T" for each in _rows(_Answer, *gold)}
    pairs = Pairs([], [], [], [])
    for row in _rows(_Pair, *data):
        first = Mention(row.sentence1, row.start1, row.end1)
        second = Mention(row.sentence2, row.start2, row.end2)
        if not all(0 <= each.start < each.end <= len(each.text) for each in (first, second)):
            raise InputError(f"{data[0]}: a span of {row.id} lies outside its sentence.")
        if row.id not in answers:
            raise InputError(f"{gold[0]} has no answer for {row.id}.")
        pairs.words.append(row.lemma)
        pairs.firsts.append(first)
        pairs.seconds.append(second)
        pairs.are_same.append(answers[row.id])
    if not pairs.words:
        raise InputError(f"{data[0]} has no pairs.")
    return pairs


def _rows(kind: type[Row], name: str, content: bytes) -> list[Row]:
    try:
        return TypeAdapter(list[kind]).validate_json(content.decode("utf-8-sig"))  # type: ignore[valid-type]
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        match fault["loc"]:
            case (int(number), field):
                name += f", item {number + 1}, {field}"
        raise InputError(f"{name}: {fault['msg']}.") from None
