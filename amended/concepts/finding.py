"""Finding the word for a description: the nearest senses are weighed again, on all that is known.

The constants were chosen on the two sets of descriptions in `benchmarks/`. Larger handicaps find
more everyday words, but lose the rare ones, which are those that people look for.
"""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amended.concepts.search import VectorIndex
from amended.senses.glossary import Sense
from amended.senses.vectors import encode_senses

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

Row = dict[str, Any]

NEAREST, SHORTLIST = 2000, 150
"""The rows that are fetched, and those of them that the model reads, in a run of any size."""
NAME_SHARE = 0.3
REPETITION = 0.1
"""The handicap of a word that the description uses: "a small boat" is no way to ask for `boat`."""
DICTIONARY_ROWS = 20_000
"""A shorter list was chosen by someone. A longer one is mostly entries that nobody asks for."""
PHRASE, RARE_WORD = 0.15, 0.04
"""The handicaps in such a dictionary. A word is rare if the tokenizer has to split it."""


def find_words(
    space: "ConceptSpace",
    concepts: VectorIndex,
    tagged: Mapping[str, list[Sense]],
    description: str,
    k: int,
) -> list[Row]:
    """The k best words, as rows of `concepts` with the best sense's id, definition and `score`.

    Where a row stands for a whole word, its definitions are those that it was `tagged` with.
    """
    vector = space.encode_definitions([description])[0]
    nearest = concepts.search(vector, max(NEAREST, k))
    is_dictionary = len(concepts.labels) > DICTIONARY_ROWS
    handicaps = _handicaps(space, {hit["concept"] for hit in nearest}, description, is_dictionary)
    hits: list[Row] = []
    words: dict[str, None] = {}
    for hit in sorted(nearest, key=lambda hit: handicaps[hit["concept"]] - hit["score"]):
        if len(hits) >= SHORTLIST and len(words) >= k:
            break
        hits.append(hit)
        words[hit["concept"]] = None

    by_name = dict(zip(words, space.encode_names(list(words)) @ vector, strict=True))
    candidates = [(hit, sense) for hit in hits for sense in _senses_within(hit, tagged)]
    defined = [sense for hit, sense in candidates if sense.definition and not _is_definition(hit)]
    by_definition = dict(zip(defined, encode_senses(space, defined) @ vector, strict=True))
    # Where the mentions speak for a whole word, its senses tie, and the nearest definition wins.
    candidates.sort(key=lambda each: -by_definition.get(each[1], -1))
    best: dict[str, Row] = {}
    for hit, sense in candidates:
        word, meaning = sense.concept, max(hit["score"], by_definition.get(sense, -1))
        score = float(NAME_SHARE * by_name[word] + (1 - NAME_SHARE) * meaning - handicaps[word])
        if word not in best or score > best[word]["score"]:
            best[word] = hit | sense.row() | {"score": score}
    return sorted(best.values(), key=lambda row: -row["score"])[:k]


def _handicaps(
    space: "ConceptSpace", words: set[str], description: str, is_dictionary: bool
) -> dict[str, float]:
    said = _spaced(description)
    handicaps = {
        word: REPETITION * (said != _spaced(word) and _spaced(word) in said) for word in words
    }
    if is_dictionary:
        unsplit = space.count_tokens("name", ["a"])
        for word in words:
            is_rare = " " in word or space.count_tokens("name", [word]) > unsplit
            handicaps[word] += RARE_WORD * is_rare + PHRASE * (" " in word)
    return handicaps


def _senses_within(hit: Row, tagged: Mapping[str, list[Sense]]) -> list[Sense]:
    own = Sense.of(hit)
    return [own] if own.sense_id else tagged.get(own.concept) or [own]


def _is_definition(hit: Row) -> bool:
    """Whether the stored vector is a definition's, as it is for a sense with no mention."""
    return hit["definition"] is not None and hit.get("mention_count") == 0


def _spaced(text: str) -> str:
    """A text's words in lower case, each between spaces, so that `in` finds only whole ones."""
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
