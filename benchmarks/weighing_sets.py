"""Rebuild the labelled sets that the recipes `*-weights` fit on, besides the manuals.

    python benchmarks/weighing_sets.py WIKIPEDIA semeval2007.data.xml COARSE SDU OUT --data data

Run manuals.py into the same OUT first. WIKIPEDIA is the folder that encyclopedia/README.md names,
and COARSE holds a `glossary.tsv` and `examples.jsonl` from CoarseWSD-20's training split. SDU is
the scientific English part of SDU@AAAI-22's acronyms, with a `glossary.tsv` and `train.jsonl`.
"""

import argparse
import csv
import gzip
import json
import random
import re
import shutil
from collections import defaultdict
from pathlib import Path

from amended import catalogue
from amended.evaluation import wsd

LABELS = Path(__file__).with_name("encyclopedia")
ARTICLE = re.compile(r'<doc id="(\d+)" url="[^"]*" title="([^\n]*)">\n(.*?)</doc>', re.S)
ACRONYMS = 400
COLUMNS = ("concept", "sense_id", "definition", "example", "pos", "count", "related")


def write_labels(folder: Path, rows: list[dict]) -> None:
    """A set's `labels.jsonl`."""
    (folder / "labels.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def encyclopedia(wikipedia: Path, out: Path) -> None:
    """Each excerpt is a document of its own, under its article's title."""
    texts = (gzip.decompress(file.read_bytes()).decode() for file in wikipedia.rglob("*.gz"))
    articles = {number: rest for text in texts for number, *rest in ARTICLE.findall(text)}
    labels = defaultdict(list)
    for row in csv.DictReader((LABELS / "labels.tsv").read_text().splitlines(), delimiter="\t"):
        first, last, start, end = (int(row[name]) for name in ("first", "last", "start", "end"))
        (title, text), file = articles[row["article"]], f"{row['article']}-{first}-{last}.txt"
        (docs := out / row["set"] / "docs").mkdir(parents=True, exist_ok=True)
        (docs / file).write_bytes(f"{title}\n\n{text[first:last]}\n".encode())
        shift = len(title) + 2 - first
        place = {"file": file, "document_start": start + shift, "document_end": end + shift}
        labels[row["set"]].append(place | {name: row[name] or None for name in COLUMNS[:2]})
    for name, rows in labels.items():
        source = LABELS if name == "words" else out / name.removeprefix("off-topic-")
        shutil.copy(source / "glossary.tsv", out / name)
        write_labels(out / name, rows)


def semeval(file: str, data: str, folder: Path) -> None:
    """The development set of all-words tagging, with the senses of its words alone."""
    instances = wsd.read(file)
    asked = {(each.lemma, each.pos) for each in instances}
    senses = catalogue.load("wordnet-database", "senses", data).table.select(COLUMNS).to_pylist()
    rows = [row | {"concept": row["concept"].lower()} for row in senses]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "glossary.tsv").open("w", encoding="utf-8", newline="") as table:
        writer = csv.DictWriter(table, COLUMNS, delimiter="\t")
        writer.writeheader()
        writer.writerows(row for row in rows if (row["concept"], row["pos"]) in asked)
    answers = [{"concept": each.lemma, "sense_id": min(each.keys)} for each in instances]
    write_labels(folder, [a | e.mention._asdict() for a, e in zip(answers, instances, strict=True)])


def acronyms(sdu: Path, folder: Path) -> None:
    """A seeded sample of the mentions."""
    folder.mkdir(exist_ok=True)
    shutil.copyfile(sdu / "glossary.tsv", folder / "glossary.tsv")
    lines = (sdu / "train.jsonl").read_text(encoding="utf-8").splitlines()
    write_labels(folder, list(map(json.loads, random.Random(0).sample(lines, ACRONYMS))))


def main() -> None:
    """Build every set."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("wikipedia", "semeval", "coarse", "sdu", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--data", default="data")
    options = parser.parse_args()
    encyclopedia(options.wikipedia, options.out)
    semeval(str(options.semeval), options.data, options.out / "semeval")
    acronyms(options.sdu, options.out / "acronyms")
    (coarse := options.out / "coarse").mkdir(exist_ok=True)
    shutil.copyfile(options.coarse / "glossary.tsv", coarse / "glossary.tsv")
    shutil.copyfile(options.coarse / "examples.jsonl", coarse / "labels.jsonl")


if __name__ == "__main__":
    main()
