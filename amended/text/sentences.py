"""Documents to sentences, and the way back from a tidied sentence to the document."""

import html
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
import sentencex

from amended.text.documents import BLANK, HOLE, Document, Origin
from amended.text.forms import CAPITALISED_NOUNS, is_word, lemmas
from amended.text.matcher import Matcher
from amended.text.words import INVISIBLE, SPACELESS, CharacterTable, code_points, fold_word

WRAPPED_WIDTHS = range(55, 121)
"""A line of such a length that ends no sentence is taken to go on."""
MIN_WRAPPED_WIDTH = 20
MAX_LINES_PER_SENTENCE = 12

# Sentences end after none of the first, and after the second only if no number follows.
_ABBREVIATIONS = frozenset(
    re.split(
        " ", "approx ca cf dept dr e.g esp excl ggf i.e incl mr mrs mt prof sog univ vgl viz vs"
    )
)
_BEFORE_NUMBERS = re.compile(
    "al|apr|art|aug|avg|[a-z]|ch|chap|dec|eqs?|est|feb|figs?|fl|jan|max|min|nos?|nov|nr|oct|op|para"
    "|pop|pp|refs?|sect?|sept?|tab|ver|vols?"
)
# These write "12th" as "12.".
_ORDINAL_LANGUAGES = re.compile("bs|cs|da|de|et|eu|fi|fo|hr|hbs|hu|is|lb|lv|n[bno]|pl|s[klr]|tr")
_ORDINAL = re.compile(r"(?:^|(\S+) +)[(\[„“\"»]?(?:\d{1,3}\.[-–/])?(?:\d{1,3}|[IVX]{1,5})\.\s+$")
_BEFORE_ORDINALS = re.compile(
    "d(?:e[mnrs]|ie|as|ies(?:e[mnrs]?))|[ai]m|ins|beim|vom|zu[mr]|(?:[mds]ein|ihr|unser|jed)e[mnrs]?"
)
_FIRST_WORDS = regex.compile(r"\W*(\p{L}+)\S*\s*(\p{Lu})?")
# Around inline code while it is cut into sentences. Unicode keeps these for such private ends.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_CODE = re.compile(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}")
_GOES_ON = regex.compile(r"""[,;:)\]]|[(\["“]?\p{Ll}+\b(?![.)] )""")
_NUMBER = re.compile(rf"[(\[~$€£§]?[\d{HOLE}]")
_LINE_END = re.compile(r"[.!?:。！？][\"'”’)\]」]*$")
_ITEM = re.compile(r"[-*•#>|] |\w\) ")
# One pattern for each hyphen, since a fixed first character is found several times as fast.
_BROKEN_WORDS = {h: re.compile(rf"{h}[ \t]*(?:\r\n?|\n)[ \t\0]*(?=([^\W_]+))") for h in "-‐\xad"}
_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}\d]+$")
_SPACELESS = regex.compile(rf"{SPACELESS}|[、，。]")
_NO_GAP = regex.compile(rf"(?<={_SPACELESS.pattern})\n(?={_SPACELESS.pattern})")
_NOT_A_LETTER = re.compile(r"\W")
_ENTITY = re.compile(r"&#?\w{2,8};")
# In Arrow's RE2, which looks at a batch of sentences in one call.
_UNTIDY = r"  |[^\PZ ]|[\x00-\x1f\x{85}\p{Cf}\x{fb00}-\x{fb06}\x{fffc}]"
_REMOVED = regex.compile(
    rf"[{INVISIBLE}--[\u200c\u200d\p{{M}}\p{{L}}]]", regex.V1
)  # Scripts need those.
_SHOWN = {HOLE: "…"} | {each: unicodedata.normalize("NFKC", each) for each in "ﬀﬁﬂﬃﬄﬅﬆ"}
_REPLACED = re.compile(f"[{''.join(_SHOWN)}]")


class Sentences(NamedTuple):
    """The sentences of some documents, in order."""

    texts: list[str]
    """Tidied."""
    untidy: pa.Array
    owners: list[int]
    """The number of each one's document."""
    code: np.ndarray
    """A row for each piece of inline code: its sentence, its start and its end."""


class Splitter:
    """Cuts documents into sentences, and never inside something that the matcher looks for.

    Only white space and invisible characters are lost between `prose` and the tidied sentences,
    which is what lets `trace` find the way back.
    """

    def __init__(self, matcher: Matcher, language: str) -> None:
        self._matcher, self._language = matcher, language
        self._has_ordinals = bool(_ORDINAL_LANGUAGES.fullmatch(language))
        phrases = (form.split(" ") for form in matcher.forms if " " in form)
        pairs = {pair for words in phrases for pair in itertools.pairwise(words)}
        self._pairs = {(first, _letters(second)) for first, second in pairs}
        self._inner_stops = {first for first, _ in self._pairs if not first[-1:].isalnum()}
        self._doubtful = {
            f" {word}"[-3:] for word in (*self._inner_stops, *(f"{a}." for a in _ABBREVIATIONS))
        }

    def prose(self, document: Document) -> str:
        """The text with `BLANK` in place of whatever is not read, so that nothing moves."""
        text = document.text if document.masked is None else document.masked
        if document.code:
            text = text.replace(_OPEN, BLANK).replace(_CLOSE, BLANK)
        if document.origin is Origin.EXTRACTED and document.is_row:
            title = f"{document.source}\n"
            text = text.removeprefix(title).rjust(len(text), BLANK)
            return _ENTITY.sub(lambda m: html.unescape(m[0]).rjust(len(m[0]), BLANK), text)
        if document.origin is Origin.PROSE:
            for hyphen, pattern in _BROKEN_WORDS.items():
                text = pattern.sub(self._mend, text) if hyphen in text else text
        return text

    def split(self, documents: Sequence[Document], prose: Sequence[str]) -> Sentences:
        """The sentences of documents, given the `prose` of each."""
        split = [*map(self._split, documents, prose)]
        raw = [*itertools.chain(*split)]
        owners = [number for number, each in enumerate(split) for _ in each]
        untidy = pa.array(raw, pa.string())
        texts, code = tidy(raw, untidy), []
        for row in np.flatnonzero(pc.match_substring(untidy, _OPEN)).tolist():
            if documents[owners[row]].code:
                texts[row], spans = _unmarked(texts[row])
                code += [(row, *span) for span in spans]
        return Sentences(texts, untidy, owners, np.array(code, int).reshape(-1, 3))

    def _split(self, document: Document, prose: str) -> list[str]:
        lines = _marked(prose, document.code).replace(BLANK, "").splitlines()
        if document.origin is Origin.PROSE and document.masked is None and len(lines) > 1:
            lines = self._unwrap([line.strip() for line in lines])
        sentences: list[str] = []
        for paragraph in filter(None, lines):
            # By paragraph, since most are in normal form already, which is quick to see.
            paragraph = unicodedata.normalize("NFC", paragraph)
            if document.code and _OPEN in paragraph:
                # As a name, code has no stops or quotes, and can start a sentence.
                masked = _CODE.sub(lambda code: "X".ljust(len(code[0]), "x"), paragraph)
                ends = itertools.accumulate(map(len, self._cut(masked)[:-1]), initial=0)
                sentences += [paragraph[a:b] for a, b in itertools.pairwise([*ends, None])]
            else:
                sentences += self._cut(paragraph)
        return [*filter(None, map(str.strip, sentences))]

    def _cut(self, paragraph: str) -> list[str]:
        sentences: list[str] = []
        for piece in sentencex.segment(self._language, paragraph):
            if sentences and self._goes_on(sentences[-1], piece):
                sentences[-1] += piece
            elif piece:
                sentences.append(piece)
        return sentences

    def _goes_on(self, before: str, after: str) -> bool:
        """Whether the stop between two texts ends no sentence."""
        if before[-1] == ".":  # As in ".NET": no space follows.
            return True
        if self._has_ordinals and self._is_ordinal(before, after):
            return True
        if before[-4:-1].lower() not in self._doubtful and after[0].isupper():  # Nearly always.
            return False
        word, after = before[-40:].rstrip().rpartition(" ")[2].lower(), after.lstrip()
        word = word.lstrip("([")
        stem = word.removesuffix(".")
        if stem in _ABBREVIATIONS or (word in self._inner_stops and self._is_term(word, after)):
            return True
        if after[:1].isupper():
            return False
        if _NUMBER.match(after):
            is_unknown = stem.isalpha() and before.rstrip().endswith(word) and len(stem) < 7
            return bool(_BEFORE_NUMBERS.fullmatch(stem)) or (is_unknown and self._is_no_word(stem))
        # As in Unicode's rules for sentences, but for a text that has no capitals at all.
        return bool(_GOES_ON.match(after)) and not before.lstrip()[:1].islower()

    def _is_ordinal(self, before: str, after: str) -> bool:
        """Whether a text ends with a number whose stop makes it an ordinal: "Beim 12. Versuch"."""
        number, following = _ORDINAL.search(before[-40:]), _FIRST_WORDS.match(after)
        if not number or not following:
            return False
        if not number[1] or following[1].islower():
            return True
        # A noun or a name has its capital in the dictionary too, and a sentence's first word not.
        known = lemmas(self._language)
        lemma = known.get(following[1]) or known.get(fold_word(following[1], self._language), "")
        if self._language not in CAPITALISED_NOUNS:
            return not lemma.islower() or bool(following[2])
        is_label = number[1].istitle() and number[1] != before.split(None, 1)[0]  # "Seite 12."
        has_article = _BEFORE_ORDINALS.fullmatch(number[1].lower().lstrip('(„"'))
        return bool(has_article) or not (is_label or lemma.islower())

    def _is_no_word(self, word: str) -> bool:
        return bool(lemmas(self._language)) and not is_word(word, self._language)

    def _is_term(self, before: str, after: str) -> bool:
        """Whether the words on both sides of a gap follow each other in a listed term."""
        last, first = (_words(before[-40:]) or [""])[-1], (_words(after[:40]) or [""])[0]
        return (last.lstrip("([\"'“‘*_").replace("’", "'"), _letters(first)) in self._pairs

    def _mend(self, gap: re.Match[str]) -> str:
        """Join a word that was broken at the end of a line, and keep a hyphen that is its own."""
        start = _LAST_WORD.search(gap.string[max(0, gap.start() - 40) : gap.start()])
        if not start:
            return gap[0]
        left, right = (unicodedata.normalize("NFKC", half) for half in (start[0], gap[1]))
        is_one_word = gap[0][0] == "\xad" or self._is_one_word(left, right)
        return ("" if is_one_word else "-").ljust(len(gap[0]), BLANK)

    def _is_one_word(self, left: str, right: str) -> bool:
        whole = fold_word(left + right)
        if self._matcher.knows(whole):
            return True
        is_new_word = right[0].isupper() and not left.isupper()
        if is_new_word or left[-1].isdigit() or right[0].isdigit() or self._is_term(left, right):
            return False
        are_words = is_word(left, self._language) and is_word(right, self._language)
        return is_word(left + right, self._language) or not are_words

    def _unwrap(self, lines: list[str]) -> list[str]:
        """Join the lines of hard-wrapped sentences, and leave titles and lists on their own."""
        done: list[str] = []
        first = 0
        for at, line in enumerate(lines):
            if line and at + 1 < len(lines) and self._is_wrapped(lines, first, at):
                continue
            run, first = lines[first : at + 1], at + 1
            if len(run) == 1:
                done.append(line)
            elif ". " in (whole := " ".join(run)) or _is_a_sentence(run):
                is_spaced = whole.isascii() or not any(_SPACELESS.match(each[-1]) for each in run)
                done.append(
                    whole if is_spaced else _NO_GAP.sub("", "\n".join(run)).replace("\n", " ")
                )
            else:  # With no stop at all, these are lines by intent.
                gaps = (" " if self._is_term(*pair) else "\n" for pair in itertools.pairwise(run))
                done += "".join(map(str.__add__, run, [*gaps, ""])).split("\n")
        return done

    def _is_wrapped(self, lines: list[str], first: int, at: int) -> bool:
        """Whether a line goes on in the next, given the first of those that it continues."""
        line, following = lines[at], lines[at + 1]
        if not following or _ITEM.match(following):
            return False
        if not line[-1].isalnum() and _LINE_END.search(line[-6:]):
            is_open = at > first or self._goes_on(f"{line[-200:]} ", following)
            is_listed = self._inner_stops and len(line) < 200 and self._is_term(line, following)
            return bool(is_listed or (is_open and _is_full(lines, at, is_first=False)))
        # With no full stop in so many lines, the file has one sentence to a line.
        since = at + 1 - MAX_LINES_PER_SENTENCE
        is_endless = since >= first and ". " not in " ".join(lines[since : at + 1])
        is_likely = following[0].islower() or _is_full(lines, at, is_first=at == first)
        return (is_likely and not is_endless) or self._is_term(line, following)


def _marked(prose: str, code: Sequence[tuple[int, int]]) -> str:
    """With marks around each piece of code, which is put on one line."""
    pieces, done = [], 0
    for start, end in code:
        inside = prose[max(start, done) : end].replace(BLANK, "")
        if _shown(inside).strip():
            left, right = (" " * edge.isspace() for edge in (inside[0], inside[-1]))
            pieces += [prose[done:start], left, _OPEN, " ".join(inside.split()), _CLOSE, right]
            done = end
    return "".join([*pieces, prose[done:]])


def _unmarked(sentence: str) -> tuple[str, list[tuple[int, int]]]:
    """A sentence without those marks, and where they were."""
    found = enumerate(_CODE.finditer(sentence))
    spans = [(code.start() - 2 * n, code.end() - 2 * n - 2) for n, code in found]
    return sentence.replace(_OPEN, "").replace(_CLOSE, ""), spans


def _is_a_sentence(lines: list[str]) -> bool:
    goes_on = lines[0][0].isupper() and any(line[0].islower() for line in lines)
    return goes_on or bool(_LINE_END.search(lines[-1][-6:]))


def _words(text: str) -> list[str]:
    return fold_word(unicodedata.normalize("NFKC", _shown(text))).replace("-", " ").split()


def _letters(word: str) -> str:
    return word if word.isalnum() else _NOT_A_LETTER.split(word, 1)[0]


def _is_full(lines: list[str], at: int, is_first: bool) -> bool:
    """Whether the next word would hardly have fitted on this line, to judge by those around it."""
    line = lines[at]
    if len(line) >= WRAPPED_WIDTHS.start:
        return len(line) in WRAPPED_WIDTHS
    is_spaceless = _SPACELESS.match(line[-1])
    width = max(map(len, lines[max(0, at - 2) : at + 3]))
    needed = len(line) + 1 + (0 if is_spaceless else len(lines[at + 1].partition(" ")[0]))
    is_title = not is_spaceless and not any(w.islower() and len(w) > 3 for w in line.split())
    is_wide = needed > MIN_WRAPPED_WIDTH / (2 if is_spaceless else 1)
    return is_wide and needed > 0.85 * width and not (is_title and is_first)


def tidy(sentences: list[str], array: pa.Array) -> list[str]:
    """The sentences with single spaces, and without invisible characters or ligatures."""
    tidied = list(sentences)
    for at in np.flatnonzero(pc.match_substring_regex(array, _UNTIDY)).tolist():
        tidied[at] = unicodedata.normalize("NFC", " ".join(_shown(tidied[at]).split()))
    return tidied


def trace(
    prose: str, sentences: Sequence[str], rows: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where spans of some of the tidied sentences of a text lie in that text."""
    offsets = np.cumsum([0, *map(len, sentences)])[rows]
    before, after = (np.cumsum(_ink(code_points(f" {t}"))) for t in (prose, "".join(sentences)))
    first, last = after[offsets + starts], after[offsets + ends]
    return before.searchsorted(first, "right") - 1, before.searchsorted(last)


def _shown(text: str) -> str:
    if not text.isprintable():  # No invisible character is printable.
        text = _REMOVED.sub("", text)
    return text if text.isascii() else _REPLACED.sub(lambda match: _SHOWN[match[0]], text)


# How many letters, accents and marks a character stands for. No normalising changes their sum.
_ink = CharacterTable(lambda c: len(unicodedata.normalize("NFD", _shown(c)).strip()))
