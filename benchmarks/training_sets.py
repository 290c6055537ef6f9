"""Write the sets that the recipes `tagger`, `fast` and `multilingual` train on, besides SemCor.

    python benchmarks/training_sets.py WIKTIONARY MASC AM2ICO WIKIPEDIA data/training \\
        --leave-out EVALUATION...

docs/reference/tagger-models.md says what each folder holds.
A sentence that shares eight words in a row with
a file under EVALUATION is left out, and so is the whole of such an article.
"""

import argparse
import csv
import gzip
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from weighing_sets import ARTICLE, LABELS

RUN_OF_WORDS = 8


def runs(text: str) -> Iterator[int]:
    """A hash of each run of words, whatever the spacing, case and markup."""
    words = re.findall(r"[^\W_]+", re.sub(r"<[^<>\n]*>", " ", text).lower())
    return map(hash, zip(*(words[n:] for n in range(RUN_OF_WORDS)), strict=False))


def text_of(file: Path) -> str:
    """Whether or not it is compressed."""
    content = file.read_bytes()
    return (gzip.decompress(content) if file.suffix == ".gz" else content).decode(errors="replace")


def read(file: Path) -> list[dict]:
    """JSON lines."""
    return [json.loads(line) for line in text_of(file).split("\n") if line]


def write(file: Path, rows: Iterable[dict], is_seen: Callable[[str], bool]) -> None:
    """JSON lines, less the rows whose text is evaluated on."""
    rows = list(rows)
    kept = [row for row in rows if not is_seen(row["text"])]
    file.write_text("".join(f"{json.dumps(row)}\n" for row in kept))
    print(f"{file}: {len(kept):,} rows, and {len(rows) - len(kept):,} left out")


def masc(folder: Path) -> Iterator[dict]:
    """The tags that map to exactly one sense of WordNet."""
    for sentence in read(folder / "sentences.jsonl.gz"):
        for tag in sentence["tags"]:
            if len(tag.get("keys") or ()) == 1:
                key, place = tag["keys"][0], {name: tag[name] for name in ("start", "end")}
                word = key.partition("%")[0].replace("_", " ")
                source = {"text": sentence["text"], "source": sentence["file"]}
                yield {"concept": word, "sense_id": key} | source | place


def am2ico(folder: Path) -> Iterator[dict]:
    """Each pair is a word of its own with two undefined senses, of which it uses one or both."""
    for number, pair in enumerate(read(folder / "train.jsonl.gz")):
        word = f"pair {number}"
        for side, sense in {"a": "a", "b": "a" if pair["same"] else "b"}.items():
            yield {"concept": word, "sense_id": f"{number}{sense}", "source": word} | pair[side]


def articles(folder: Path) -> Iterator[dict]:
    """Less those whose excerpts the tagger's weights are fitted on."""
    rows = csv.DictReader((LABELS / "labels.tsv").read_text().splitlines(), delimiter="\t")
    labelled = {row["article"] for row in rows}
    for file in sorted(folder.rglob("*.gz")):
        for number, title, text in ARTICLE.findall(text_of(file)):
            if number not in labelled:
                yield {"title": title, "text": text}


def main() -> None:
    """Write every set."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("wiktionary", "masc", "am2ico", "wikipedia", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--leave-out", nargs="+", type=Path, required=True)
    options = parser.parse_args()
    files = [file for each in options.leave_out for file in (each, *each.rglob("*"))]
    seen = {run for file in files if file.is_file() for run in runs(text_of(file))}

    def is_seen(text: str) -> bool:
        return not seen.isdisjoint(runs(text))

    (out := options.out).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(options.wiktionary / "glossary.tsv", out / "wiktionary.tsv")
    write(out / "wiktionary.jsonl", read(options.wiktionary / "train.jsonl"), is_seen)
    write(out / "masc.jsonl", masc(options.masc), is_seen)
    write(out / "wikipedia.jsonl", articles(options.wikipedia), is_seen)
    write(out / "am2ico.jsonl", pairs := list(am2ico(options.am2ico)), is_seen)
    words = dict.fromkeys(row["concept"] for row in pairs)
    senses = [f"{word}\t{word.split()[1]}{sense}\t\n" for word in words for sense in "ab"]
    (out / "am2ico.tsv").write_text("".join(["concept\tsense_id\tdefinition\n", *senses]))


if __name__ == "__main__":
    main()
