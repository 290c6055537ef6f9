"""How well terms are found as people write them, beside plain string matching, and how fast.

    python benchmarks/finding.py FOLDER [ncbi] [abbreviations] [links] [speed] --model MODEL

FOLDER holds `ncbi-disease`, `ab3p`, `python-whole` and, for the speed, `wordnet`. Each of the
first three has its texts in `docs/`, and a `gold.jsonl`. Only `ncbi` uses the model.
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from amended.senses.glossary import Glossary
from amended.text.documents import Document
from amended.text.entries import referred_to
from amended.text.occurrences import Finder

PARTS = ("ncbi", "abbreviations", "links", "speed")
_TOKEN = re.compile(r"\w+|\S")


def read(folder: Path) -> tuple[dict[str, str], list[dict]]:
    """A set's texts by their files' names, and its gold rows."""
    files = sorted((folder / "docs").iterdir())
    rows = (folder / "gold.jsonl").read_text(encoding="utf-8").splitlines()
    return {file.name: file.read_bytes().decode() for file in files}, [*map(json.loads, rows)]


def plain_matches(glossary: Glossary, texts: dict[str, str]) -> Iterator[tuple]:
    """The baseline: names and aliases as whole words in any case, the longest first."""
    senses = {}
    for is_alias in (False, True):
        for sense in glossary.senses:
            for name in sense.aliases if is_alias else [sense.concept]:
                senses.setdefault(tuple(_TOKEN.findall(name.lower())), sense)
    starts = {name[:size] for name in senses for size in range(1, len(name) + 1)}
    for file, text in texts.items():
        tokens, at = [*_TOKEN.finditer(text)], 0
        words = tuple(token[0].lower() for token in tokens)
        while at < len(words):
            end, longest = at + 1, 0
            while end <= len(words) and words[at:end] in starts:
                end, longest = end + 1, end if words[at:end] in senses else longest
            if longest:
                yield file, tokens[at].start(), tokens[longest - 1].end(), senses[words[at:longest]]
            at = longest or at + 1


def report(name: str, found: set, gold: set) -> None:
    """Precision, recall and F1."""
    right = 100 * len(found & gold)
    print(
        f"  {name:<32} precision {right / max(len(found), 1):.1f}  recall {right / len(gold):.1f}  "
        f"F1 {2 * right / (len(found) + len(gold)):.1f}"
    )


def ncbi(options: argparse.Namespace) -> None:
    """A tag is right if it has the span and the concept. A mention of several is always missed."""
    from amended.senses.tagger import Tagger

    glossary = Glossary(options.folder / "ncbi-disease/glossary.tsv")
    texts, rows = read(options.folder / "ncbi-disease" / options.split)
    gold = {(row["file"], row["start"], row["end"], "|".join(row["sense_ids"])) for row in rows}
    print(f"NCBI Disease {options.split}, {len(gold):,} mentions, exact span and concept")
    plain = {(*place, sense.sense_id) for *place, sense in plain_matches(glossary, texts)}
    report("plain string matching", plain, gold)
    first = {
        (file, each.start, each.end, glossary.choices(each)[0].sense_id)
        for file, (_, found) in zip(texts, glossary.finder.find_all(texts.values()), strict=True)
        for each in found
        if not each.is_overridden
    }
    report("the finder's first sense", first, gold)
    tagger = Tagger(glossary, options.model, threshold=options.threshold)
    tagged = {
        (file, tag.start, tag.end, tag.sense_id)
        for file, tags in zip(texts, tagger.tag_all(texts.values()), strict=True)
        for tag in tags
        if tag.sense_id
    }
    report(options.model, tagged, gold)


def abbreviations(options: argparse.Namespace) -> None:
    """Each document's distinct pairs of a short and a long form, in any case."""
    from amended.text.definitions import defined_in

    def pair(file: str, short: str, long: str) -> tuple[str, ...]:
        return file, *(" ".join(each.lower().split()) for each in (short, long))

    texts, rows = read(options.folder / "ab3p")
    gold = {pair(row["file"], row["short"], row["long"]) for row in rows}
    print(f"Ab3P, {len(gold):,} pairs")
    plain, found, splitter = set(), set(), Finder([]).splitter
    for file, text in texts.items():
        for match in re.finditer(r" \(([A-Z]{2,10})\)", text):
            words = [*re.finditer(r"\w+", text[: match.start()])][-len(match[1]) :]
            if "".join(word[0][0] for word in words).upper() == match[1]:
                plain.add(pair(file, match[1], text[words[0].start() : match.start()]))
        document = Document(text)
        for sentence in splitter.split([document], [splitter.prose(document)]).texts:
            found |= {pair(file, each.short, each.long) for each in defined_in(sentence, "en")}
    report("capitals after their words", plain, gold)
    report("the finder", found, gold)


def links(options: argparse.Namespace) -> None:
    """A link is found if a match that overlaps it can have its concept.

    Two entries are also counted as one where the first is no more than "See" the second.
    """
    glossary = Glossary(options.folder / "python-whole/glossary.tsv")
    texts, rows = read(options.folder / "python-whole")
    texts = {row["file"]: texts[row["file"]] for row in rows}
    plain = {file: [] for file in texts}
    for file, start, end, sense in plain_matches(glossary, texts):
        plain[file].append((start, end, [sense.concept]))
    found = {
        file: [(each.start, each.end, each.concepts) for each in some if not each.is_overridden]
        for file, (_, some) in zip(texts, glossary.finder.find_all(texts.values()), strict=True)
    }
    targets = {each.concept: referred_to(each.definition) for each in glossary.senses}
    print(f"The Python manual, {len(rows):,} links")
    for name, matches in {"plain string matching": plain, "the finder": found}.items():
        counts = Counter()
        for row in rows:
            before = (each for each in matches[row["file"]] if each[0] < row["end"])
            met = [concept for _, end, each in before if row["start"] < end for concept in each]
            wanted = row["concept"]
            counts["with the same entry"] += wanted in met
            counts["or one that refers to it"] += any(
                wanted in (each, targets[each]) or targets[wanted] == each for each in met
            )
            counts["with any"] += bool(met)
        print(
            f"  {name:<32}", "; ".join(f"{k} {100 * n / len(rows):.1f}" for k, n in counts.items())
        )


def speed(options: argparse.Namespace) -> None:
    """Core-seconds to build a finder, and its pace on abstracts and on a manual, each read once."""
    Finder(["warm"]).find("The dictionary is loaded once for all glossaries.")
    corpora = {"abstracts": "ncbi-disease/train", "manual": "python-whole"}
    corpora = {name: [*read(options.folder / at)[0].values()] for name, at in corpora.items()}
    corpora["manual"] = corpora["manual"][::3]
    for source in ("python-whole/glossary.tsv", "ncbi-disease/glossary.tsv", "wordnet"):
        glossary, started = Glossary(options.folder / source, strict=False), time.process_time()
        finder = glossary.finder
        line = f"{source:<26} built in {time.process_time() - started:.2f} s"
        for name, texts in corpora.items():
            started = time.process_time()
            count = sum(len(found) for _, found in finder.find_all(texts))
            pace = sum(len(text.encode()) for text in texts) / 1e6 / (time.process_time() - started)
            line += f"; {name} {pace:.2f} MB a core-second, {count:,} matches"
        print(line)


def main() -> None:
    """Run the parts that are asked for, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), default=PARTS)
    parser.add_argument("--model", default="builtin:tagger")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--split", default="dev", choices=["train", "dev"])
    options = parser.parse_args()
    parts = dict(zip(PARTS, (ncbi, abbreviations, links, speed), strict=True))
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
