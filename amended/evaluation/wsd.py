"""All-words disambiguation with WordNet, in the files of Raganato et al. (2017)."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from amended.encoders.layout import Source
from amended.errors import InputError
from amended.evaluation.intervals import bootstrap
from amended.evaluation.scores import Scores
from amended.evaluation.tagging_baselines import SENTENCE_ENCODER, by_sentence
from amended.evaluation.tags import calibration_error
from amended.storage import files, uris
from amended.storage.archives import read_matching
from amended.tables.semcor import detokenise
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.senses.evidence import Choices
    from amended.senses.glossary import Glossary
    from amended.senses.tagger import Tagger

DATA, KEYS = ".data.xml", ".gold.key.txt"
PARTS = {"NOUN": "noun", "VERB": "verb", "ADJ": "adjective", "ADV": "adverb"}
_WHOLE_SET = re.compile(r"(?:.*/)?(ALL\.[^/]+)")


@dataclass(frozen=True)
class Instance:
    """A word to tag. The benchmark gives its lemma and its part of speech."""

    id: str
    lemma: str
    pos: str
    mention: Mention
    keys: frozenset[str] | None
    """The sense keys that are right, if the answers are there."""


def read(uri: str) -> list[Instance]:
    """`NAME.data.xml`, with the answers of `NAME.gold.key.txt` if that lies beside it.

    Of a folder or an archive of the whole benchmark, ALL is read.
    """
    uri, data, answers = _contents(uri)
    try:
        corpus = ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        raise InputError(f"{uri} is not valid XML: {error}.") from None
    gold, keys = uri.removesuffix(DATA) + KEYS, None
    if answers is not None:
        lines = map(str.split, answers.decode("utf-8-sig", "replace").splitlines())
        keys = {line[0]: frozenset(line[1:]) for line in lines if line}
    instances = []
    for sentence in corpus.iter("sentence"):
        text, spans = detokenise([(token.text or "").strip() for token in sentence])
        for token, span in zip(sentence, spans, strict=True):
            if token.tag != "instance":
                continue
            name, lemma, pos = (token.get(each, "") for each in ("id", "lemma", "pos"))
            if not (name and lemma and pos in PARTS and span[0] < span[1]):
                raise InputError(
                    f"{uri}: the instance {name!r} needs a word, an id, a lemma, and as its pos "
                    f"one of {', '.join(PARTS)}."
                )
            if keys is not None and not keys.get(name):
                raise InputError(f"{gold} has no answer for {name}.")
            lemma = lemma.replace("_", " ")
            instances.append(
                Instance(
                    name, lemma, PARTS[pos], Mention(text, *span), keys[name] if keys else None
                )
            )
    if not instances:
        raise InputError(f"{uri} has no <instance> in a <sentence>.")
    return instances


def _contents(uri: str) -> tuple[str, bytes, bytes | None]:
    if files.suffix(uri) in (".tar", ".zip"):
        found = {match[1]: content for match, content in read_matching(uri, _WHOLE_SET)}
        if f"ALL{DATA}" in found:
            return f"{uri}/ALL{DATA}", found[f"ALL{DATA}"], found.get(f"ALL{KEYS}")
    elif uris.is_folder(uri):
        inside = [file.uri for file in uris.list_files(uri) if file.uri.endswith(DATA)]
        inside = [each for each in inside if files.name(each) == f"ALL{DATA}"] or inside
        uri = inside[0] if len(inside) == 1 else uri
    if not uri.endswith(DATA):
        raise InputError(f"{uri}: expected a file whose name ends in {DATA}.")
    gold = uri.removesuffix(DATA) + KEYS
    return uri, uris.read_bytes(uri), uris.read_bytes(gold) if uris.exists(gold) else None


def choices(glossary: "Glossary", instances: list[Instance]) -> list["Choices"]:
    """Each instance's senses: those of its lemma and its part of speech."""
    found = []
    for each in instances:
        senses = tuple(s for s in glossary.in_any_case(each.lemma) if s.pos in (each.pos, None))
        if not senses:
            raise InputError(
                f"The glossary has no {each.pos} {each.lemma!r}, which {each.id} needs. This "
                "benchmark is scored with wordnet-database."
            )
        found.append(senses)
    return found


def evaluate(
    tagger: "Tagger", instances: list[Instance], sentence_encoder: Source = SENTENCE_ENCODER
) -> Scores:
    """F1 under the tagger's threshold, in all and by part of speech, beside the baselines.

    A word that gets no sense lowers the recall alone, as in the benchmark's own scorer.
    """
    mentions, senses = [each.mention for each in instances], choices(tagger.glossary, instances)
    verdicts = tagger.weigh_among(mentions, senses)
    tags = list(map(tagger.decide, mentions, verdicts))
    predictions = pa.table(
        {
            "id": [each.id for each in instances],
            "concept": [each.lemma for each in instances],
            "text": [each.text for each in mentions],
            "sense_id": pa.array([tag.sense_id for tag in tags], pa.string()),
            "probability": [tag.probability for tag in tags],
        }
    )
    if instances[0].keys is None:
        return Scores({}, notes=[f"There is no {KEYS} file, so no score."], predictions=predictions)

    def are_right(answers: list) -> np.ndarray:
        return np.array(
            [a in (each.keys or ()) for a, each in zip(answers, instances, strict=True)]
        )

    firsts = [each[0].sense_id for each in senses]
    subsets = {"f1": np.ones(len(instances), bool), "f1_first_sense_wrong": ~are_right(firsts)}
    for part in PARTS.values():
        subsets[f"f1_{part}s"] = np.array([each.pos == part for each in instances])
    subsets = {name: rows for name, rows in subsets.items() if rows.any()}

    def counts(answers: list) -> tuple[np.ndarray, np.ndarray]:
        return 2.0 * are_right(answers), 1.0 + np.array([each is not None for each in answers])

    def f1(answers: list) -> dict[str, float]:
        right, given = counts(answers)
        return {
            n: float(100 * right[rows].sum() / given[rows].sum()) for n, rows in subsets.items()
        }

    answers = [tag.sense_id for tag in tags]
    best = [verdict.ranked()[0] for verdict in verdicts]
    forced = [sense.sense_id for sense, _ in best]
    metrics = f1(answers) | {
        "f1_always_choosing": f1(forced)["f1"],
        "calibration_error": calibration_error(np.array([p for _, p in best]), are_right(forced)),
    }
    plain = by_sentence(mentions, senses, sentence_encoder)
    baselines = {"first sense": f1(firsts), "sentence encoder": f1([s.sense_id for s in plain])}
    note = (
        f"{len(instances):,} words, with their lemmas and parts of speech given. WordNet's counts "
        "and its order of senses come from SemCor, so a tagger that uses them is supervised."
    )
    return Scores(metrics, {"f1": bootstrap(*counts(answers))}, baselines, [note], predictions)


def key_file(predictions: pa.Table) -> str:
    """The predictions as the benchmark's scorer reads them, for `predictions.key.txt`."""
    rows = predictions.select(["id", "sense_id"]).to_pylist()
    return "".join(f"{row['id']} {row['sense_id']}\n" for row in rows if row["sense_id"])
