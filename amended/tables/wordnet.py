"""WordNet's database as a full glossary, whose senses are named by their sense keys."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from amended.errors import InputError
from amended.text import forms

PARTS = {"data.noun": "noun", "data.verb": "verb", "data.adj": "adjective", "data.adv": "adverb"}
INDEX = "index.sense"
MAX_SYNONYMS = 3
_FILE_OF_LETTER = dict(zip("nvar", PARTS, strict=True)) | {"s": "data.adj"}
_FILE_OF_DIGIT = dict(zip("1234", PARTS, strict=True)) | {"5": "data.adj"}
COLUMNS = pa.schema(
    [(name, pa.string()) for name in ("concept", "definition", "sense_id", "example", "pos")]
    + [("count", pa.float64()), ("related", pa.string())]
)


class Synset(NamedTuple):
    """One line of a `data.*` file."""

    offset: str
    letter: str
    words: list[str]
    definition: str
    examples: list[str]
    broader: tuple[str, str] | None
    """The file and offset of its hypernym, or of the adjective that it is a shade of."""

    @classmethod
    def parse(cls, line: str) -> "Synset":
        """From `offset file type count word id word id ... pointers | definition; "example"`."""
        head, gloss = line.split("|", 1)
        offset, _, letter, count, *rest = head.split()
        definition = re.split(r'(?:^|[;:,])\s*"', gloss.strip(), maxsplit=1)[0]
        examples = re.findall(r'"([^"]+)"', gloss.strip()[len(definition) :])
        words = [
            rest[2 * index].partition("(")[0].replace("_", " ") for index in range(int(count, 16))
        ]
        pointers = rest[2 * len(words) + 1 :]
        upward = ("&",) if letter == "s" else ("@", "@i")
        found = (at for at in range(0, len(pointers) - 3, 4) if pointers[at] in upward)
        at = next(found, None)
        broader = None if at is None else (_FILE_OF_LETTER[pointers[at + 2]], pointers[at + 1])
        return cls(offset, letter, words, definition.strip("; "), examples, broader)

    def examples_of(self, word: str) -> list[str]:
        """A synset's examples are shared out among its words."""
        likely = [example for example in self.examples if word.lower() in example.lower()]
        return [each for each in likely if re.search(rf"\b{re.escape(word)}", each, re.IGNORECASE)]


def senses(contents: Mapping[str, list[str]], uri: str) -> pa.Table:
    """A row for each example of each sense, from the lines of the database's files by name.

    A word's senses come in WordNet's order. So that the order counts where SemCor has no tag, the
    nth sense's `count` is its number of tags plus 1/n.
    """
    if missing := [name for name in (*PARTS, INDEX) if name not in contents]:
        raise InputError(f"{uri} is not WordNet's whole database: it has no {missing[0]}.")
    try:
        synsets = {
            (name, line[:8]): Synset.parse(line)
            for name in PARTS
            for line in contents[name]
            if line[:1].isdigit()
        }
        rows = list(_rows(synsets, contents[INDEX]))
    except (ValueError, IndexError, KeyError, StopIteration, RuntimeError) as error:
        raise InputError(f"{uri} is damaged, or mixes two versions of WordNet.") from error
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=COLUMNS)


def _rows(synsets: Mapping[tuple[str, str], Synset], index: list[str]) -> Iterator[tuple]:
    entries = []
    for line in filter(str.strip, index):
        key, offset, rank, tags = line.split()
        lemma, _, position = key.partition("%")
        entries.append((lemma, _FILE_OF_DIGIT[position[0]], int(rank), key, offset, int(tags)))
    entries.sort()
    # A synset's examples are shared out among its words, which they may inflect.
    pairs = [(e[0], example) for e in entries for example in synsets[e[1], e[4]].examples]
    spans = iter(forms.locate([lemma for lemma, _ in pairs], [example for _, example in pairs]))
    for lemma, file, number, key, offset, count in entries:
        synset, folded = synsets[file, offset], lemma.replace("_", " ")
        # The word in its own case; of `Earth` and `earth`, the second.
        word = max(each for each in synset.words if each.lower() == folded)
        related = [each for each in synset.words if each.lower() != folded][:MAX_SYNONYMS]
        related += synsets[synset.broader].words[:1] if synset.broader else []
        described = (PARTS[file], round(count + 1 / number, 2), "|".join(related) or None)
        own: list[str | None] = [each for each in synset.examples if next(spans)]
        for example in own or [None]:
            yield (word, synset.definition, key, example, *described)
