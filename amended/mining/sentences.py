"""Documents to batches of the sentences that are fit to be examples."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from amended.data.shards import HOLE, Document, Origin
from amended.mining.settings import MiningSettings

SENTENCES_PER_BATCH = 4096
MAX_CHARACTERS_PER_WORD = 40

_INVISIBLE = dict.fromkeys([*range(0x09), *range(0x0E, 0x20), 0xAD, 0x200B, 0xFEFF])

# These run in Arrow's RE2, which tries all the alternatives in one pass.
_ODD_SPACE = r"  |[^\PZ ]|[\x00-\x1f\x{ad}\x{200b}\x{feff}]"
_MARKUP = r"\[\[|\]\]|\{\{|\}\}|\{\||\|\}|^[|!*#]|\| *\||''|==|</?[a-zA-Z]|/>|-->|&#?\w{2,8};|://"
# Other extractors remove a template without a trace, but for the words and marks around it.
_SCAR = (
    r'\( *[),;]|[,; ]\)| [,;:.]( |$)|,[,.]|[^.!? ]  +\S|""|\b(formula|codice)_\d|^[,;:]'
    r"|\b(of|at|approximately|between) (of|to|and|in|is|per)\b|\b(of|approximately|than|the)[.,]"
)
_WHOLE = r"""[.!?…।؟][\pP'"]*$"""
_CONTINUATION = r"^\p{Ll}+[ ,]"


def sentence_batches(
    documents: Iterable[Document], settings: MiningSettings, counts: Counter[str]
) -> Iterator[dict[str, str]]:
    """Distinct usable sentences, each with its source. The others are counted by reason."""
    texts: list[str] = []
    sources: list[str] = []
    origins: list[int] = []
    for source, text, origin in documents:
        # By paragraph, since most are in normal form already, which is quick to see.
        for paragraph in filter(None, text.splitlines()):
            texts += _split(unicodedata.normalize("NFC", paragraph), settings.language)
        added = len(texts) - len(sources)
        sources += [source] * added
        origins += [origin.value] * added
        if len(texts) >= SENTENCES_PER_BATCH:
            yield _usable(texts, sources, np.array(origins), settings, counts)
            texts, sources, origins = [], [], []
    if texts:
        yield _usable(texts, sources, np.array(origins), settings, counts)


def _split(paragraph: str, language: str) -> list[str]:
    sentences = []
    sentence = ""
    for piece in sentencex.segment(language, paragraph):
        sentence += piece
        # The splitter also cuts ".NET", but a full stop that no space follows ends nothing.
        if not piece.endswith("."):
            sentences.append(sentence.strip())
            sentence = ""
    sentences.append(sentence.strip())
    return [sentence for sentence in sentences if sentence]


def _usable(
    raw: list[str],
    sources: list[str],
    origins: np.ndarray,
    settings: MiningSettings,
    counts: Counter[str],
) -> dict[str, str]:
    def matching(pattern: str, sentences: pa.Array, where: np.ndarray | bool = True) -> np.ndarray:
        if not np.any(where):
            return np.zeros(len(sentences), bool)
        return where & np.asarray(pc.match_substring_regex(sentences, pattern))

    untidy = pa.array(raw, pa.string())
    texts = list(raw)
    for index in np.flatnonzero(matching(_ODD_SPACE, untidy)).tolist():
        texts[index] = " ".join(texts[index].translate(_INVISIBLE).split())
    tidy = pa.array(texts, pa.string())
    words = np.asarray(pc.count_substring(tidy, " ")) + 1
    is_wide = np.asarray(pc.utf8_length(tidy)) > MAX_CHARACTERS_PER_WORD * settings.max_words
    is_wiki = origins != Origin.PROSE
    faults = {
        "hole left by a template": matching(HOLE, tidy, is_wiki)
        | matching(_SCAR, untidy, origins == Origin.EXTRACTED),
        "too short": words < settings.min_words,
        "too long": (words > settings.max_words) | is_wide,
        "markup": matching(_MARKUP, tidy, is_wiki),
        "fragment": is_wiki
        & (~matching(_WHOLE, tidy, is_wiki) | matching(_CONTINUATION, tidy, is_wiki)),
    }
    is_usable = np.ones(len(texts), bool)
    for reason, is_faulty in faults.items():
        counts[reason] += int((is_usable & is_faulty).sum())
        is_usable &= ~is_faulty
    batch: dict[str, str] = {}
    for index in np.flatnonzero(is_usable).tolist():
        text, source = texts[index], sources[index]
        if batch.setdefault(text, source) > source:  # The same choice as `sample` makes.
            batch[text] = source
    counts["read"] += len(texts)
    counts["duplicate"] += int(is_usable.sum()) - len(batch)
    return batch
