"""The words that keep a sense company, and not its word's other senses."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from amended.text.mentions import Mention
from amended.text.words import SPACELESS

SHOWN = 8
BACKGROUND_SENTENCES = 20_000
# So that a small background, which is mostly the word's own sentences, counts for little.
_SMOOTHING_SENTENCES = 2000
_REACH_CHARACTERS = 200
# With no spaces to go by, pairs of characters stand in for words.
_WORD = regex.compile(
    rf"{SPACELESS}{{2}}|[\p{{L}}--{SPACELESS}][[\p{{L}}\p{{M}}]--{SPACELESS}]{{2,29}}", regex.V1
)


class Collocates:
    """Ranks words against a background of sentences, which shows what is common everywhere."""

    def __init__(self, background: Sequence[Mention], language: str) -> None:
        counts = _sentence_counts(background)
        total = len(background) + _SMOOTHING_SENTENCES
        self._rates = {word: count / total for word, count in counts.items() if count > 1}
        self._rarest = 1 / total
        self.stop_words: frozenset[str] = frozenset()
        if language == "en":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            self.stop_words = ENGLISH_STOP_WORDS

    def of(self, senses: Sequence[Sequence[Mention]]) -> list[list[str]]:
        """For each of one word's senses, given by its mentions, the most telling words first."""
        distinct = [list(dict.fromkeys(mentions)) for mentions in senses]
        counts = list(map(_sentence_counts, distinct))
        everywhere, total = sum(counts, Counter()), sum(map(len, distinct))
        forms = {m.text[m.start : m.end].casefold() for mentions in distinct for m in mentions}
        found = []
        for mentions, own in zip(distinct, counts, strict=True):
            scores = {}
            for word, count in own.items():
                if count < 2 or word in forms or word in self.stop_words:
                    continue
                in_others = (everywhere[word] - count) / max(total - len(mentions), 1)
                usual = max(in_others, self._rates.get(word, self._rarest))
                if (ratio := count / len(mentions) / usual) > 2:
                    scores[word] = count * math.log(ratio)
            found.append(sorted(scores, key=lambda word: (-scores[word], word))[:SHOWN])
        return found


def _sentence_counts(mentions: Iterable[Mention]) -> Counter[str]:
    """In how many sentences each word stands near the mention."""
    counts: Counter[str] = Counter()
    for text, start, end in mentions:
        before, after = text[:start], text[end:]
        words = _WORD.findall(before[-_REACH_CHARACTERS:])[len(before) > _REACH_CHARACTERS :]
        later = _WORD.findall(after[:_REACH_CHARACTERS])
        words += later[:-1] if len(after) > _REACH_CHARACTERS else later  # The last may be cut.
        counts.update({word.casefold() for word in words})
    return counts
