"""Documents to batches of the sentences that are fit to be examples."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from amended.mining.settings import MiningSettings
from amended.text.documents import HOLE, Document, Origin
from amended.text.occurrences import batches
from amended.text.sentences import Sentences, Splitter
from amended.text.words import SPACELESS

CHARACTERS_PER_BATCH = 500_000
MAX_CHARACTERS_PER_WORD = 40

# These run in Arrow's RE2, which tries all the alternatives in one pass.
_MARKUP = r"\[\[|\]\]|\{\{|\}\}|\{\||\|\}|^[|!*#]|\| *\||''|==|</?[a-zA-Z]|/>|-->|&#?\w{2,8};|://"
# Other extractors remove a template without a trace, but for the words and marks around it.
_SCAR = (
    r'\( *[),;]|[,; ]\)| [,;:.]( |$)|,[,.]|[^.!? ]  +\S|""|\b(formula|codice)_\d|^[,;:]'
    r"|\b(of|at|approximately|between) (of|to|and|in|is|per)\b|\b(of|approximately|than|the)[.,]"
)
_WHOLE = r"""[.!?…।؟。！？][\pP'"]*$"""
# With no spaces to count, a word is taken to be two ideographs or kana, or four letters of Thai.
_WORD = regex.compile(
    rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー]{{1,2}}|{SPACELESS}{{1,4}}|[\w--{SPACELESS}]+",
    regex.V1,
)
_CONTINUATION = r"^\p{Ll}+[ ,]"


def sentence_batches(
    documents: Iterable[Document],
    splitter: Splitter,
    settings: MiningSettings,
    counts: Counter[str],
) -> Iterator[tuple[Sentences, list[int], list[str]]]:
    """Whole documents' sentences, the rows of the distinct usable ones, and the source of each.

    The others are counted by reason.
    """
    for batch in batches(documents, CHARACTERS_PER_BATCH):
        sentences = splitter.split(batch, [*map(splitter.prose, batch)])
        if sentences.texts:
            sources = [batch[owner].source for owner in sentences.owners]
            origins = np.array([each.origin.value for each in batch])[sentences.owners]
            rows = _usable(sentences, sources, origins, settings, counts)
            yield sentences, rows, [sources[row] for row in rows]


def _usable(
    sentences: Sentences,
    sources: list[str],
    origins: np.ndarray,
    settings: MiningSettings,
    counts: Counter[str],
) -> list[int]:
    def matching(pattern: str, sentences: pa.Array, where: np.ndarray | bool = True) -> np.ndarray:
        if not np.any(where):
            return np.zeros(len(sentences), bool)
        return where & np.asarray(pc.match_substring_regex(sentences, pattern))

    texts, untidy = sentences.texts, sentences.untidy
    tidied = pa.array(texts, pa.string())
    words = np.array([text.count(" ") + 1 for text in texts])
    lengths = np.array([*map(len, texts)])
    # In UTF-8 the scripts without spaces take three bytes a letter.
    for index in np.flatnonzero(np.asarray(pc.binary_length(tidied)) > 1.5 * lengths).tolist():
        words[index] = max(words[index], len(_WORD.findall(texts[index])))
    is_wide = lengths > MAX_CHARACTERS_PER_WORD * settings.max_words
    is_wiki = np.isin(origins, [Origin.WIKITEXT, Origin.EXTRACTED])
    faults = {
        "hole left by a template": matching(HOLE, untidy, is_wiki)
        | matching(_SCAR, untidy, origins == Origin.EXTRACTED),
        "too short": words < settings.min_words,
        "too long": (words > settings.max_words) | is_wide,
        "markup": matching(_MARKUP, tidied, is_wiki),
        "fragment": is_wiki
        & (~matching(_WHOLE, tidied, is_wiki) | matching(_CONTINUATION, tidied, is_wiki)),
    }
    is_usable = np.ones(len(texts), bool)
    for reason, is_faulty in faults.items():
        counts[reason] += int((is_usable & is_faulty).sum())
        is_usable &= ~is_faulty
    batch: dict[str, int] = {}
    for index in np.flatnonzero(is_usable).tolist():
        # The same choice as `sample` makes.
        if sources[batch.setdefault(texts[index], index)] > sources[index]:
            batch[texts[index]] = index
    counts["read"] += len(texts)
    counts["duplicate"] += int(is_usable.sum()) - len(batch)
    return [*batch.values()]
