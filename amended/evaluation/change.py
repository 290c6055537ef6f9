"""Senses and change, against Diachronic Word Usage Graphs (Schlechtweg et al. 2021)."""

import csv
import io
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy.stats import spearmanr

from amended.discovery.change import divergence
from amended.discovery.settings import DiscoverySettings
from amended.discovery.yardstick import Yardstick
from amended.errors import InputError
from amended.evaluation.intervals import RESAMPLES, bootstrap
from amended.evaluation.scores import Scores
from amended.senses.groups import NOISE, cluster
from amended.storage import files, uris
from amended.text.mentions import Mention

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

CHANGE = "stats/opt/stats_groupings.csv"
FEWEST_WORDS = 3
_WANTED = re.compile(rf"(?:^|/)(data/[^/]+/uses\.csv|clusters/opt/[^/.][^/]*\.csv|{CHANGE})$")


@dataclass(frozen=True)
class Graph:
    """A word's uses, each with its period and the sense that people's judgements put it in."""

    word: str
    mentions: list[Mention]
    periods: np.ndarray
    senses: np.ndarray
    """`NOISE` for a use that could not be judged."""
    change: float


def read(uri: str) -> list[Graph]:
    """A data set as it is published, in a folder, a zip file or a tar file."""
    tables = {
        found[1]: content for name, content in _contents(uri) if (found := _WANTED.search(name))
    }

    def rows(name: str, *columns: str) -> Iterator[dict[str, str]]:
        if name not in tables:
            raise InputError(f"{uri} is not a whole DWUG data set: it has no {name}.")
        text = io.StringIO(files.as_utf8(tables[name], f"{uri}, {name}").decode("utf-8-sig"), "")
        reader = csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
        if missing := [each for each in columns if each not in (reader.fieldnames or [])]:
            raise InputError(f"{uri}, {name}: no {missing[0]!r} among its tab-separated columns.")
        return reader

    graphs = {}
    for row in rows(CHANGE, "lemma", "change_graded"):
        word = row["lemma"]
        judged = rows(f"clusters/opt/{word}.csv", "identifier", "cluster")
        columns = ("identifier", "grouping", "context", "indexes_target_token")
        uses = list(rows(f"data/{word}/uses.csv", *columns))
        try:
            senses = {each["identifier"]: int(each["cluster"]) for each in judged}
            graphs[word] = Graph(
                word,
                list(map(_mention, uses)),
                np.unique([use["grouping"] for use in uses], return_inverse=True)[1],
                np.array([senses.get(use["identifier"], NOISE) for use in uses]),
                float(row["change_graded"]),
            )
        except ValueError as error:
            raise InputError(f"{uri}: a number of {word} cannot be read ({error}).") from None
        if len(set(graphs[word].periods)) != 2:
            raise InputError(f"{uri}: the uses of {word} are not from exactly two periods.")
    if len(graphs) < FEWEST_WORDS:
        raise InputError(f"{uri} has {len(graphs)} words, and a ranking needs {FEWEST_WORDS}.")
    return list(graphs.values())


def evaluate(space: "ConceptSpace", graphs: Sequence[Graph]) -> Scores:
    """Score the senses that `discover` finds, and the `change` that `compare` gives."""
    rows, yardstick = [], Yardstick.of(space)
    for graph in graphs:
        vectors = space.encode_mentions(graph.mentions)
        found = cluster(yardstick.view(vectors), yardstick.spread, DiscoverySettings().min_mentions)
        earlier, later = (vectors[graph.periods == period] for period in (0, 1))
        rows.append(
            {
                "concept": graph.word,
                "senses": int(found.max()) + 1,
                "ari": adjusted_rand_index(graph.senses, found),
                "ari_of_one_cluster": adjusted_rand_index(graph.senses, np.zeros_like(found)),
                "change": divergence(vectors, graph.periods, yardstick),
                "mean_distance": float(1 - (earlier @ later.T).mean()),
                "judged_change": graph.change,
            }
        )
    table = pa.Table.from_pylist(rows)
    ari, change, judged = (table[name].to_numpy() for name in ("ari", "change", "judged_change"))
    draws = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
    low, high = np.percentile([_spearman(change[d], judged[d]) for d in draws], [2.5, 97.5])
    return Scores(
        {"ari": 100 * ari.mean(), "spearman": _spearman(change, judged)},
        {"ari": bootstrap(ari), "spearman": (low, high)},
        {
            "one cluster": {"ari": 100 * table["ari_of_one_cluster"].to_numpy().mean()},
            "mean distance": {"spearman": _spearman(table["mean_distance"].to_numpy(), judged)},
        },
        [
            "Both scores are multiplied by 100. The mean distance between the periods' uses also "
            "grows with a word's number of senses, whether or not they changed."
        ],
        table,
    )


def adjusted_rand_index(senses: np.ndarray, found: np.ndarray) -> float:
    """Uses with no known sense are left out, and each that was taken for noise stands alone."""
    from sklearn.metrics import adjusted_rand_score

    found = np.where(found == NOISE, -1 - np.arange(len(found)), found)
    return adjusted_rand_score(senses[senses != NOISE], found[senses != NOISE])


def _spearman(first: np.ndarray, second: np.ndarray) -> float:
    return 100 * spearmanr(first, second).statistic if np.ptp(first) and np.ptp(second) else 0.0


def _mention(use: dict[str, str]) -> Mention:
    """The word in its own sentence, as mining would give it."""
    text = use["context"]
    start, end = map(int, use["indexes_target_token"].split(":"))
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the span {start}:{end} lies outside its text")
    sentence = re.fullmatch(r"(\d+):(\d+)", use.get("indexes_target_sentence", ""))
    first, last = map(int, sentence.groups()) if sentence else (0, len(text))
    first, last = (first, last) if first <= start and end <= last else (0, len(text))
    return Mention(text[first:last], start - first, end - first)


def _contents(uri: str) -> Iterator[tuple[str, bytes]]:
    if uris.is_folder(uri):
        wanted = (file.uri for file in uris.list_files(uri) if _WANTED.search(file.uri))
        yield from ((name, uris.read_bytes(name)) for name in wanted)
        return
    content = io.BytesIO(uris.read_bytes(uri))
    with files.naming_damage(uri):
        if zipfile.is_zipfile(content):
            with zipfile.ZipFile(content) as zipped:
                yield from ((n, zipped.read(n)) for n in filter(_WANTED.search, zipped.namelist()))
        elif content.seek(0) or tarfile.is_tarfile(content):
            with tarfile.open(fileobj=content) as archive:
                for member in archive:
                    if _WANTED.search(member.name) and (file := archive.extractfile(member)):
                        yield member.name, file.read()
        else:
            raise InputError(f"{uri} is not a DWUG data set, which is a folder or an archive.")
