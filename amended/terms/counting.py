"""Every phrase of some documents that could be a term, with counts of how it stands there.

Tallies add up, so each part of a corpus is counted by itself.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amended.mining.sampling import hashes
from amended.terms.language import language
from amended.text import abbreviations
from amended.text.definitions import defined_in
from amended.text.documents import Document
from amended.text.occurrences import Finder, batches
from amended.text.prose import is_in_prose
from amended.text.sentences import Sentences
from amended.text.words import fold, line_starts, tokenize

MOST_WORDS, MOST_CONTENT_WORDS = 6, 4
MOST_ROWS = 600_000
"""A tally that outgrows this loses its rarest phrases."""
CHARACTERS_PER_BATCH = 1_000_000
ALL_WORDS = ""
"""The key of the row that counts every word."""

NAMES = ("key", "written", "long_form")
COUNTS = (
    *("count", "documents", "opens", "article", "indefinite", "free_left", "free_right", "free"),
    *("prose", "alone", "code", "quoted", "subject", "named"),
)
TALLY = pa.schema([*((name, pa.string()) for name in NAMES), *((n, pa.int64()) for n in COUNTS)])
"""A row with a `long_form` counts only how often the text spells an abbreviation out."""

_NAME = re.compile(r"[^\W\d_]\w*(?:\+\+|#)?|\d+[^\W\d_]{2,}\w*")
_DIGITS = re.compile(r"\d+")
_ENDS_AS_PROSE = r"""\pL\pM*[ ,]+\pL+\pM*[ ,]+\pL.*[.!?:;][\pP\s]*$"""
_IS = ("is", "are", "est", "sont", "zijn", "ist", "sind", "es", "è", "é")
_MEANS = ("means", "refers", "denotes", "consists", "désigne", "bezeichnet")
_CALLED = ("called", "termed", "term", "appelé", "appelée", "appelle", "zogenaamde", "sogenannte")
_MARGIN = 3


class _Words(NamedTuple):
    """Parallel arrays, in which punctuation and the ends of sentences are words too."""

    folded: pa.Array
    keys: pa.Array
    written: pa.Array
    starts: np.ndarray
    ends: np.ndarray
    is_hyphenated: np.ndarray
    """Whether a hyphen joins each to the one before."""
    is_name: np.ndarray
    is_function: np.ndarray
    is_link: np.ndarray
    is_article: np.ndarray
    is_indefinite: np.ndarray

    def among(self, words: Sequence[str]) -> np.ndarray:
        return np.asarray(pc.is_in(self.folded, pa.array(words)))


def tally(documents: Iterable[Document], code: str) -> pa.Table:
    """A row for each way in which a phrase is written. Repeats of a sentence count once."""
    splitter, total = Finder([], code).splitter, TALLY.empty_table()
    seen: set[int] = set()
    for batch in batches(documents, CHARACTERS_PER_BATCH):
        sentences = splitter.split(batch, [*map(splitter.prose, batch)])
        texts = list(sentences.texts)
        for row, number in enumerate(hashes([_DIGITS.sub("0", text) for text in texts]).tolist()):
            texts[row] = "" if number in seen else texts[row]
            seen.add(number)
        if any(texts):
            spans = sentences.code[[bool(texts[row]) for row in sentences.code[:, 0].tolist()]]
            fresh = sentences._replace(texts=texts, code=spans)
            total = added([total, *_phrases(fresh, code), _abbreviations(fresh, code)])
    return total


def added(tallies: Iterable[pa.Table]) -> pa.Table:
    """The sum of some tallies, whatever their order."""
    groups = pa.concat_tables(tallies).group_by(NAMES, use_threads=False)
    total = groups.aggregate([(name, "sum") for name in COUNTS]).rename_columns(TALLY.names)
    if len(total) > MOST_ROWS:
        least = np.sort(total["count"].to_numpy())[-MOST_ROWS]
        total = total.filter((pc.field("count") > least) | (pc.field("long_form") != ""))
    return total


def totals(tally: pa.Table) -> Counter[str]:
    """Each phrase's count by its key without spaces, so that its spellings count together."""
    sums = tally.filter(pc.field("long_form") == "").group_by("key").aggregate([("count", "sum")])
    counts: Counter[str] = Counter()
    for key, count in zip(*sums.to_pydict().values(), strict=True):
        counts[key.replace(" ", "")] += count
    return counts


def key_of(phrase: str, code: str) -> str:
    """What a tally files a phrase under."""
    words = fold([phrase], code)[0].replace("'", " ' ").split()
    return " ".join(language(code).word(word).key for word in words)


def _split(text: str, code: str) -> _Words:
    tokens = tokenize(text, code)
    first, last = np.flatnonzero(~tokens.is_glued[:-1]), np.flatnonzero(~tokens.is_glued[1:])
    starts, ends = tokens.spans(first, last)

    def cut(whole: str, lows: np.ndarray, highs: np.ndarray) -> pa.Array:
        spans = zip(lows.tolist(), highs.tolist(), strict=True)
        return pa.array([whole[low:high] for low, high in spans], pa.string())

    folded = cut(tokens.folded, tokens.starts[first], tokens.ends[last])
    encoded = folded.dictionary_encode()
    distinct, numbers = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    keys, *traits = zip(*map(language(code).word, distinct), strict=True)
    is_name = np.array([bool(_NAME.fullmatch(word)) for word in distinct])
    return _Words(
        folded,
        pa.array(keys).take(numbers),
        cut(text, starts, ends),
        starts,
        ends,
        tokens.follows_hyphen[first],
        is_name[numbers],
        *(np.array(each)[numbers] for each in traits),
    )


def _phrases(sentences: Sentences, code: str) -> Iterator[pa.Table]:
    """The phrases of each length. None begins or ends with grammar, or inside a hyphenation."""
    # The margins let the rules look at neighbours without minding the edges.
    texts = [*[""] * _MARGIN, *sentences.texts, *[""] * (MOST_WORDS + _MARGIN)]
    text, offsets = "\n".join(texts), line_starts(texts)
    spans = sentences.code + np.array([_MARGIN, 0, 0])
    words = _split(text, code)
    rows = offsets.searchsorted(words.starts, "right") - 1
    owners = np.array([*[0] * _MARGIN, *sentences.owners, *[0] * (MOST_WORDS + _MARGIN)])[rows]
    in_prose = np.asarray(pc.match_substring_regex(pa.array(texts), _ENDS_AS_PROSE))[rows]
    edges = (offsets[spans[:, :1]] + spans[:, 1:]).ravel()
    in_code = edges.searchsorted(words.starts, "right") % 2 == 1

    before, after = words.is_hyphenated, np.roll(words.is_hyphenated, -1)
    is_plain = words.is_name & ~words.is_function & (words.ends - words.starts > 1)
    is_content = is_plain | before | after
    is_elision = words.among(["'", "’"]) & np.roll(words.is_link, 1) & (code != "en")
    is_inner = is_content | words.is_link | is_elision
    # "l'" and "a" stand between a phrase and the word that says something of it.
    is_article = words.is_article | (is_elision & np.roll(words.is_article, 1))
    is_end, is_quote = words.among(["\n"]), words.among(list("\"'“”„«»*"))
    is_called = words.among(_CALLED) | (
        words.among(["as"]) & np.roll(words.among(["known", "to"]), 1)
    )
    is_called |= np.roll(is_called, 1) & is_article
    is_called |= np.roll(is_called, 1) & is_quote
    is_start = is_end | (np.roll(is_end, 1) & is_article)
    is_said = words.among(_MEANS) | (words.among(_IS) & np.roll(is_article, -1))
    gaps = np.where(before, "-", np.where(words.starts == np.roll(words.ends, 1), "", " "))
    joints = pc.binary_join_element_wise(pa.array(gaps), words.written, "")

    first = np.flatnonzero(is_content & ~before)
    keys, written, size = words.keys.take(first), words.written.take(first), np.ones(len(first))
    has_name = words.is_name[first]
    for length in range(1, MOST_WORDS + 1):
        last = first + length - 1
        is_whole = is_content[last] & ~after[last] & has_name
        is_whole &= is_in_prose(text, offsets, spans, words.starts[first], words.ends[last])
        left, right = first[is_whole] - 1, last[is_whole] + 1
        marks = {
            "count": np.ones(len(left), bool),
            "opens": is_end[left] | ~in_prose[right - 1],
            "article": is_article[left],
            "indefinite": words.is_indefinite[left],
            "free_left": ~is_content[left],
            "free_right": ~is_content[right],
            "free": ~is_content[left] & ~is_content[right],
            "prose": in_prose[right - 1],
            "alone": ~is_content[left] & is_end[right] & ~in_prose[right - 1],
            "code": in_code[right - 1],
            "quoted": is_quote[left] & is_quote[right],
            "subject": is_start[left] & is_said[right],
            "named": is_called[left] & ~is_content[right],
        }
        names = {"key": keys.filter(is_whole), "written": written.filter(is_whole)}
        yield _summed(pa.table(names | marks | {"owner": owners[right - 1]}))

        size = size + is_content[last + 1]
        goes_on = is_inner[last + 1] & (size <= MOST_CONTENT_WORDS)
        goes_on &= is_content[last] | ~words.is_article[last] | ~is_article[last + 1]
        if code == "en":  # "mode of the file" is no term, and nor is "open the file".
            goes_on &= is_content[last + 1] | ~is_article[last + 1]
        first, size, following = first[goes_on], size[goes_on], last[goes_on] + 1
        has_name = has_name[goes_on] | words.is_name[following]
        keys = pc.binary_join_element_wise(keys.filter(goes_on), words.keys.take(following), " ")
        written = pc.binary_join_element_wise(written.filter(goes_on), joints.take(following), "")
    yield _rows([{"key": ALL_WORDS, "count": int(words.is_name.sum())}])


def _summed(uses: pa.Table) -> pa.Table:
    sums = [("owner", "count_distinct") if n == "documents" else (n, "sum") for n in COUNTS]
    table = uses.group_by(NAMES[:2], use_threads=False).aggregate(sums)
    table = table.add_column(2, "long_form", pa.repeat("", len(table)))
    return table.rename_columns(TALLY.names).cast(TALLY)


def _abbreviations(sentences: Sentences, code: str) -> pa.Table:
    rows = np.flatnonzero(np.logical_or(*abbreviations.signs(sentences))).tolist()
    found = (each for row in rows for each in defined_in(sentences.texts[row], code))
    return _rows(
        {"key": key_of(short, code), "written": short, "long_form": long, "count": 1}
        for short, long, _ in found
        if sum(map(str.isupper, short)) > 1
    )


def _rows(rows: Iterable[dict[str, str | int]]) -> pa.Table:
    blank = dict.fromkeys(NAMES, "") | dict.fromkeys(COUNTS, 0)
    return pa.Table.from_pylist([blank | row for row in rows], TALLY)
