"""Words with labelled mentions, from several sources, for the benchmarks of discovery."""

import csv
import gzip
import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import amended
from amended import catalogue
from amended.corpora.planning import plan_shards
from amended.encoders.models import ModelReference
from amended.encoders.vector_cache import cached_vectors
from amended.evaluation import change
from amended.mining.miner import Miner
from amended.mining.settings import MiningSettings
from amended.senses.glossary import Glossary
from amended.senses.labels import read_labels
from amended.text.mentions import Mention

FEWEST_OF_A_WORD, MOST_OF_A_SENSE = 15, 60
NATURAL_WORDS, FEWEST_OF_A_PERIOD, MOST_OF_A_PERIOD = 50, 25, 40
MASC_WORDS, FEWEST_OF_A_MASC_SENSE, MOST_OF_A_MASC_SENSE = 36, 10, 35
MASC_SPACES = range(7, 45)


@dataclass(frozen=True)
class Labelled:
    """One word's mentions. Each array has an item for each."""

    word: str
    mentions: list[Mention]
    senses: np.ndarray
    documents: np.ndarray
    vectors: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Self:
        """Some of the mentions."""
        return replace(
            self,
            mentions=[self.mentions[row] for row in rows],
            senses=self.senses[rows],
            documents=self.documents[rows],
            vectors=None if self.vectors is None else self.vectors[rows],
        )

    def labelled(self) -> Self:
        """Without the mentions that have no sense."""
        return self.take(np.flatnonzero(self.senses != ""))

    def at_most(self, count: int) -> Self:
        """The first few mentions of each sense."""
        rows = [np.flatnonzero(self.senses == sense)[:count] for sense in set(self.senses)]
        return self.take(np.sort(np.concatenate(rows)))


class Encoder:
    """A model whose vectors are kept on disk, so that a second run takes seconds."""

    def __init__(self, model: str) -> None:
        self.space, self.identity = amended.load(model), ModelReference.pin(model).identity()
        encode = self.space.encode_mentions
        self.space.encode_mentions = lambda mentions: cached_vectors(
            f"benchmark {self.identity} {self.space.dimension}", list(mentions), encode, np.float32
        )

    def embed(self, words: list[Labelled]) -> list[Labelled]:
        """The words with their vectors."""
        vectors = self.space.encode_mentions([each for word in words for each in word.mentions])
        parts = np.split(vectors, np.cumsum([len(word.mentions) for word in words])[:-1])
        return [replace(word, vectors=part) for word, part in zip(words, parts, strict=True)]


def from_glossary(folder: str) -> tuple[list[Labelled], Glossary]:
    """The mentions of a folder's `examples.jsonl` and `test.jsonl`, and its `glossary.tsv`."""
    glossary, rows = Glossary(f"{folder}/glossary.tsv"), defaultdict(list)
    for name in ("examples", "test"):
        for number, label in enumerate(read_labels(f"{folder}/{name}.jsonl", glossary)):
            rows[label.concept].append((label.mention, label.sense.sense_id, f"{name} {number}"))
    return [_labelled(word, own) for word, own in rows.items()], glossary


def from_semcor(data: str, glossary: str, dwug: str) -> tuple[list, list, Glossary]:
    """Nouns with just their distinct senses, words with all their senses, and WordNet's of both.

    The words of the two test sets are left out.
    """
    tested = {sense.concept for sense in Glossary(f"{glossary}/glossary.tsv").senses}
    tested |= {graph.word.partition("_")[0] for graph in change.read(dwug)}
    rows = defaultdict(list)
    for row in catalogue.load("semcor", "examples", data).table.to_pylist():
        if row["sense_id"] and row["concept"].isalpha() and row["concept"] not in tested:
            mention = Mention(row["text"], row["start"], row["end"])
            rows[row["concept"]].append((mention, row["sense_id"], row["source"]))
    rows = {word: own for word, own in sorted(rows.items()) if len(own) >= FEWEST_OF_A_WORD}
    entries = catalogue.load("wordnet-database", "senses", data).table.drop_columns("example")
    wordnet = Glossary([row for row in entries.to_pylist() if row["concept"].lower() in rows])

    listed, distinct, natural = _distinct_senses(), [], []
    for word, own in rows.items():
        random.Random(word).shuffle(own)
        if kept := [row for row in own if row[1] in listed.get(word, ())]:
            distinct.append(_labelled(word, kept).at_most(MOST_OF_A_SENSE))
        for part in "12":  # Nouns and verbs apart, as in DWUG.
            same = [row for row in own if f"%{part}" in row[1]]
            genres = [[row for row in same if is_fiction(row[2]) == each] for each in (False, True)]
            if min(map(len, genres)) >= FEWEST_OF_A_PERIOD:
                sampled = [row for genre in genres for row in genre[:MOST_OF_A_PERIOD]]
                natural.append(_labelled(word, sampled))
    nouns, verbs = ([w for w in natural if f"%{part}" in w.senses[0]] for part in "12")
    chance = random.Random(0)
    natural = chance.sample(nouns, NATURAL_WORDS * 4 // 5) + chance.sample(
        verbs, NATURAL_WORDS // 5
    )
    return distinct, natural, wordnet


def from_wikipedia(data: str) -> tuple[list[Labelled], Glossary]:
    """Words as they are mined, with a model's labels and definitions. No tagger trained on them.

    The file has the beginnings of the mentions' ids. Names and stray uses have the sense "".
    """
    with Path(__file__).with_name("discovery_wikipedia.tsv").open() as file:
        senses = list(csv.DictReader(file, delimiter="\t"))
    labels = {(s["concept"], id_): s["sense_id"] for s in senses for id_ in s["mentions"].split()}
    words = sorted({sense["concept"] for sense in senses})
    shards, rows = plan_shards(catalogue.locate("wikipedia", data)), defaultdict(list)
    for row in Miner(words, MiningSettings()).mine(*shards)[0].to_pylist():
        if (sense := labels.get((row["concept"], row["id"][:6]))) is not None:
            mention = Mention(row["text"], row["start"], row["end"])
            rows[row["concept"]].append((mention, sense, row["source"]))
    if (found := sum(map(len, rows.values()))) != len(labels):
        raise SystemExit(f"This Wikipedia has only {found} of {len(labels)} labelled mentions.")
    glossary = Glossary([sense for sense in senses if sense["sense_id"]])
    return [_labelled(word, own) for word, own in rows.items()], glossary


def from_masc(file: str, data: str, glossary: str) -> tuple[list[Labelled], Glossary]:
    """Nouns with two or more common senses of the New Oxford American Dictionary, tagged by people.

    A sense is defined by the commonest of the WordNet senses that it maps to. The words of the
    test `glossary` are left out.
    """
    tested = {sense.concept for sense in Glossary(f"{glossary}/glossary.tsv").senses}
    rows, keys = defaultdict(lambda: defaultdict(dict)), {}
    with gzip.open(file, "rt") as lines:
        for row in map(json.loads, lines):
            for tag in row["tags"] if row["text"].count(" ") in MASC_SPACES else ():
                if tag["pos"] == "NOUN" and tag.get("keys"):
                    mention = Mention(row["text"], tag["start"], tag["end"])
                    own = rows[tag["concept"]][tag["noad"]]
                    own[row["text"]] = mention, tag["noad"], row["file"]
                    keys[tag["noad"]] = tag["keys"]
    table = catalogue.load("wordnet-database", "senses", data).table
    table = table.filter(pc.is_in(table["concept"], pa.array(list(rows))))
    entries = {row["sense_id"]: row for row in table.to_pylist()}
    words, senses = [], []
    for word in sorted(rows.keys() - tested):
        # One sense from each of WordNet's broad classes, or many would be shades of one another.
        by_class = {}
        for sense, own in sorted(rows[word].items(), key=lambda item: -len(item[1])):
            mapped = [entries[key] for key in keys[sense] if key in entries]
            if mapped and len(own) >= FEWEST_OF_A_MASC_SENSE:
                entry = max(mapped, key=lambda each: each["count"])
                by_class.setdefault(entry["sense_id"].split(":")[1], (sense, entry["definition"]))
        if len(by_class) > 1:
            kept = [row for sense, _ in by_class.values() for row in rows[word][sense].values()]
            random.Random(word).shuffle(kept)
            words.append(_labelled(word, kept).at_most(MOST_OF_A_MASC_SENSE))
            senses += [
                {"concept": word, "sense_id": sense, "definition": definition}
                for sense, definition in by_class.values()
            ]
    return random.Random(0).sample(words, MASC_WORDS), Glossary(senses)


def from_manual(folder: str) -> tuple[list[Labelled], Glossary]:
    """The labelled matches of a publisher's glossary. Other uses of a term have the sense ""."""
    glossary, rows = Glossary(f"{folder}/glossary.tsv"), defaultdict(list)
    for label in map(json.loads, Path(folder, "labels.jsonl").read_text().splitlines()):
        text = Path(folder, "docs", label["file"]).read_text()
        start, end = label["document_start"], label["document_end"]
        first = max((stop + text).rfind(stop, 0, start + len(stop)) for stop in ("\n", ". "))
        last = min(f"{text}\n. ".index(stop, end) + 1 for stop in ("\n", ". "))
        mention = Mention(text[first:last].rstrip(), start - first, end - first)
        rows[label["concept"]].append((mention, label["sense_id"] or "", label["file"]))
    return [_labelled(word, own) for word, own in rows.items() if len(own) >= 8], glossary


def is_fiction(document: str) -> bool:
    """The Brown Corpus letters its genres, and those from K on are imaginative prose."""
    return document.rpartition("-")[2][0] >= "k"


def _distinct_senses() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("discovery_senses.txt").read_text().splitlines()
    entries = (line.split() for line in lines if not line.startswith("#"))
    return {word: [f"{word}%1:{each}::" for each in senses] for word, *senses in entries}


def _labelled(word: str, rows: list[tuple]) -> Labelled:
    mentions, senses, documents = zip(*rows, strict=True)
    return Labelled(word, list(mentions), np.array(senses), np.array(documents))
