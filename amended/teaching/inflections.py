"""English's regular endings: how they are spelt, and how they move a word's vectors."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

ENDINGS = ("s", "ed", "ing")
# A mean over fewer words would be mostly their meanings.
MIN_PAIRS = 20

# Endings on a very short word mostly make other words: "a" and "as", "be" and "bed".
_INFLECTABLE = re.compile(r"[^\W\d_]{2}[a-zA-Z]$")
_SHORT_SYLLABLE = re.compile(r"(?:[^aeiou]|qu)[aeiou][^aeiouwxyh]$")
_CONSONANT_Y = re.compile(r"[^aeiou]y$")
_SILENT_E = re.compile(r"[^eoy]e$")


def inflections_of(word: str) -> dict[str, str]:
    """Each regular spelling with its ending. A phrase takes them on its last word."""
    if not _INFLECTABLE.search(word):
        return {}
    if word[-1].isupper():
        return {word + ending: ending for ending in ENDINGS}
    stem = word[:-1] + "i" if _CONSONANT_Y.search(word) else word
    takes_e = stem != word or word.endswith(("s", "x", "z", "ch", "sh"))
    found = {stem + ("es" if takes_e else "s"): "s"}
    last = re.split(r"\W", word.lower())[-1]
    if re.search(r"[aeiouy].*(?:[^e]ed|ing)$", last):  # It has its ending already.
        return found
    if _SHORT_SYLLABLE.search(last):
        found |= {word + word[-1] + ending: ending for ending in ("ed", "ing")}
        # In a longer word it depends on the stress, "visited" but "admitted", so it gets both.
        if len(re.findall(r"[aeiouy]+", last)) == 1:
            return found
    before_ing = word[:-1] if _SILENT_E.search(word) and not word.endswith("ie") else word
    return found | {stem.removesuffix("e") + "ed": "ed", before_ing + "ing": "ing"}


def ending_shifts(texts: Sequence[str], table: Tensor) -> Tensor:
    """For each ending, the mean step from a word's row to its inflection's: (endings, width)."""
    words = {text[1:]: row for row, text in enumerate(texts) if text[:1] == " " and text.islower()}
    pairs: dict[str, list[tuple[int, int]]] = {ending: [] for ending in ENDINGS}
    for word, row in words.items():
        for spelling, ending in inflections_of(word).items():
            if spelling in words:
                pairs[ending].append((row, words[spelling]))
    shifts = table.new_zeros(len(ENDINGS), table.shape[1])
    for number, found in enumerate(pairs.values()):
        if len(found) >= MIN_PAIRS:
            plain, inflected = torch.tensor(found).T
            shifts[number] = (table[inflected] - table[plain]).mean(dim=0)
    return shifts
