"""Whether a sentence defines something, and whether that is the word which is mentioned in it."""

import functools
import math
import re
from typing import NamedTuple

from amended.terms.weights import weigh
from amended.text.mentions import Mention

FEWEST_WORDS, MOST_WORDS = 5, 70
SENTENCE_SHARE = 0.5
LEAST_STRENGTH = 1.5

_ARTICLE = r"(?:an?|the)"
_CALLED = r"(?:called|known as|termed|referred to as|dubbed)"
_ADVERB = r"(?:(?:\w+ly|thus|therefore|just|then) )?"
_SUBJECT = r"^(?:[^ ,]+ ){1,5}(?:\([^()]*\) )?"
_WHO = r"(?:that|which|who|whose|where|when|in which|by which)"
# The signs of a definition in English, by their names in the file of weights.
_CUES = {
    "called": r"(?<!so )(?<!so-)\bcalled\b(?! (?:for|on|upon|to|with|by|when|from|after|if|in)\b)",
    "known_as": r"\b(?:known|referred to|refer to (?:\w+ ){1,3}?|described) ?"
    r"(?:\w+ly )?as\b|\btermed\b",
    "calls": r"\b(?:we|\w+s|what \w+) (?:\w+ )?calls?\b|\bnamed\b|\bdubbed\b|\bcoined\b",
    "defined": r"\bdefined\b|\bdefines?\b",
    "said_to": r"\bsaid to\b|\b(?:is|are) considered\b",
    "is_called": r"\b(?:is|are|also) (?:\w+ly )?(?:called|known as)\b",
    "purpose": r"\b(?:designed to|used to|located|right to|focuses on|involves|describes)\b",
    "contrast": r"\b(?:contrast|whereas|on the other hand|conversely)\b",
    "indefinite": r"\ban? ",
    "second_indefinite": r"\ban? .*\ban? ",
    "comma_indefinite": r", an? ",
    "choice": r" or |\bwithout\b",
    "such_as": r"\bsuch as\b",
    "after_aside": r"\),|, (?:is|are) ",
    "pointing": r" (?:this|these)\b",
    "there": r"\bthere (?:is|are)\b|\bis that\b|\bbeen\b|\btypes of\b",
    "address": r"://|www\.|[{}]|^\W",
    "names": r"(?-i:[a-z] [A-Z][a-z]+ [A-Z][a-z])|\b(?:he|she|his|her)\b",
    "refers": r"\brefers? to\b",
    "means": r"\b(?:means|meaning|stands for|denotes?)\b(?! of\b)",
    "term": r"\b(?:the terms?|a term|the word|concept of)\b",
    "subject_is_a": rf"{_SUBJECT}is {_ADVERB}an?\b",
    "subject_is_the": rf"{_SUBJECT}(?:is|are) {_ADVERB}(?:the|any|those)\b",
    "indefinite_is": r"^an? (?:[^ ,]+ ){1,4}(?:is|has|consists|occurs)\b",
    "subject_are": r"^(?:[^ ,]+ ){1,4}are (?!\w+(?:ed|ly|ing)\b|not|also|more)",
    "was_a": rf"^(?:[^ ,]+ ){{1,6}}(?:was|were) {_ARTICLE}\b",
    "is_a": rf"\b(?:is|are) {_ARTICLE}\b",
    "is_that": rf"\b(?:is|are) (?:[^ ,]+ ){{1,5}}{_WHO}\b",
    "is_kind_of": rf"\bis {_ARTICLE} (?:[^ ,]+ ){{1,2}}of\b",
    "genus": r"\b(?:process|study|type|form|measure|ability|tendency|belief|idea|system|state|"
    r"condition|disorder|group|amount|number|ratio|practice|act) "
    r"(?:of|in which|by which|that|to)\b",
    "occurs_when": r"\b(?:occurs?|happens?|exists?|arises?|is|results) "
    r"(?:when|where|if|whenever)\b",
    "describes": r"^(?:[^ ,]+ ){1,6}(?:describes?|involves?|consists?|measures?|represents?|"
    r"encompass\w*|focus\w*|includes?|contains?|comprises?)\b",
    "states": r"\b(?:states|holds|asserts|says|posits|proposes|suggests|maintains) that\b",
    "made_of": r"\b(?:composed of|made up of|characteri[sz]ed by|consists? of|responsible for)\b",
    "apposition": rf"\w ?, {_ARTICLE} (?:[^ ,]+ ){{1,4}}(?:{_WHO}|of|\w+ed)\b",
    "or": r", or \w",
    "which_is": r", which (?:is|are|means?)\b",
    "which": r", (?:which|where|whereby|wherein)\b",
    "in_which": r"\b(?:in|by|through|at) which\b",
    "that": r"\w (?:that|who) \w",
    "dash": r"—|--| – ",
    "colon": r": \w",
    "brackets": r"[a-z] \( ?[a-z]+(?: [a-z-]+)+",
    "bracket_gloss": rf"\( ?(?:{_ARTICLE}|or|i\.e\.?|meaning|also) ",
    "abbreviation": r"(?-i:\( ?[A-Z]{2,6}s? ?\))",
    "that_is": r"\b(?:that is ?,|i\.e\.)",
    "quoted": r"[\"“] ?\w+(?: \w+){0,2} ?[\"”]",
    "pronoun": r"^(?:this|these|it|they|that|there|he|she|those|its|their|his|such)\b",
    "person": r"\b(?:you|your|we|our|i|us)\b",
    "example": r"\b(?:for example|for instance|examples?)\b",
    "opener": r"^(?:however|but|thus|therefore|because|although|while|if|when|as|since|after|so)\b",
    "modal": r"\b(?:would|will|could|might|may|should|must|had|did)\b",
    "negation": r"\b(?:not|no|also|still|even|only)\b",
    "comparison": r"\b(?:than|more|most|many|some|very)\b",
    "past": r"\b(?:was|were)\b",
    "number": r"\d",
    "question": r"\?\W*$",
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _CUES.items()}


class _Frame(NamedTuple):
    """What stands before and after the word that a sentence defines."""

    before: re.Pattern[str]
    after: re.Pattern[str]
    strength: float
    fewest_words: int


def _frame(before: str, after: str, strength: float, fewest_words: int = 1) -> _Frame:
    left, right = rf"(?:{before})[\"'“‘„«*_]*$", rf"[\"'”’»*_]*(?:{after})"
    return _Frame(
        re.compile(left, re.IGNORECASE), re.compile(right, re.IGNORECASE), strength, fewest_words
    )


_LEAD = r"^(?:(?:in|within|for) [^,]{1,50}, |\w+ly, )?"
_ASIDE = rf"(?: \([^()]{{1,80}}\)|, (?:or|(?:\w+ ){{0,2}}{_CALLED}) [^,]{{1,60}},)?"
# What follows "is a" in a remark, and not in a definition.
_REMARK = (
    r"(?!(?:good|bad|great|bit|little|lot|very|more|most|less|much|better|best|same|only|default|"
    r"following|problem|no-op|first|last|next|exception|case|reason|example|new|bug|key part|"
    r"important|essential|easiest|preferred|recommended|one|answer|result)\b)"
)
_IS_A = rf"{_ASIDE} (?:is|are) {_ADVERB}(?:{_ARTICLE}|any|something|someone) {_REMARK}"
_ARE = (
    rf"{_ASIDE} are {_ADVERB}(?:(?!\w+(?:ed|ly)\b|not|also|in|of|to|for|on|the same)[\w-]+ ){{0,2}}"
    rf"\w+[^s\W]s (?:{_WHO}|of|for|to|with|\w+ed|\w+ing)\b"
)
_MEANS = rf"{_ASIDE} {_ADVERB}(?:(?:is|are) defined (?:as|to be)|denotes?|stands for|is short for) "
_REFERS = rf"{_ASIDE} {_ADVERB}(?:refers? to|means(?! that)) "
_DOES = (
    rf"{_ASIDE} (?:(?:consists? of|represents?|describes?|(?:occurs?|happens?|is) when|is one that"
    r"|(?:is|are) used (?:to|for)|(?:allows?|lets?) you|contains?|holds?|stores?|defines?) )"
)
_ENDS = r"\s*(?:$|[.,;:()]|(?:and|or|that|which|because|if|when|in|of|is|are)\b)"
_FRAMES = [
    _frame(rf"{_LEAD}an? ", _IS_A, 3),
    _frame(_LEAD, _IS_A, 2.2),
    # "The default is a list" speaks of one default, and "The spool directory is a" may not.
    _frame(rf"{_LEAD}the ", _IS_A, 1.2, fewest_words=2),
    _frame(_LEAD, "(?<!examples)" + _ARE, 2.2),
    _frame(rf"{_LEAD}(?:{_ARTICLE} )?", _MEANS, 3),
    _frame(rf"{_LEAD}(?:an? )?", _REFERS, 1.8),
    _frame(r"\bthe (?:term|word) ", r" (?:\w+ ){0,3}(?:refers?|means|denotes|describes?|for)\b", 3),
    _frame(rf"{_LEAD}an? ", _DOES, 1.7),
    _frame(rf"\b(?:is|are|be) (?:\w+ )?{_CALLED} (?:{_ARTICLE} )?", _ENDS, 2),
    _frame(rf"(?:[,(] ?(?:\w+ )?|s ){_CALLED} (?:{_ARTICLE} )?", _ENDS, 1.2),
    _frame(r"\b(?:is|are) (?:said to be|considered(?: to be)?) (?:an? )?", r" (?:if|when)\b", 2.5),
    _frame(rf"\bwe (?:call (?:\w+ ){{1,4}}|define )(?:{_ARTICLE} )?", _ENDS + "| as ", 1.5),
    _frame(r"^(?:[-*•] )?", rf"{_ASIDE}(?::| [–—-]-?) {_ARTICLE} {_REMARK}", 2.2),
]
# The commonest frames of some other languages.
_OTHER_ARTICLE = "(?:une?|les?|la|des|een|de|het|eine?|der|die|das|una?|el|il|uma?|[oa])"
_OTHER_FRAMES = [
    _frame(
        rf"^(?:{_OTHER_ARTICLE} |l['’])?",
        r"(?: \([^()]{1,80}\))? (?:(?:est|sont|is|zijn|ist|sind|es|è|é) "
        rf"{_OTHER_ARTICLE}|désigne|bezeichnet) ",
        2.5,
    ),
    _frame(r"\b(?:on appelle|on entend par|appelée?s?|se llama|se denomina) (?:\w{1,3} )?", "", 2),
    _frame(r"\b(?:wordt|worden|wird|werden|noemt men|nennt man) .*", r" (?:genoemd|genannt)\b", 2),
]
_ANY_FRAME = re.compile(
    r"\b(?:is|are|called|known|termed|referred|call|define|term|word|dubbed)\b|^an? |:| [–—-]|"
    r" (?:refers?|means|denotes?|stands) ",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"(?:this|these|that|it|they|such)\b(?: \w+){0,2} (?:is|are)\b", re.I)
_POINTS_ON = re.compile(r"\b(?:following|below|above|as follows|like this|figure|example)\b", re.I)
_END = re.compile(r"[.!][\"'”’)\]]*$")
_NOUN_PHRASE = re.compile(
    rf"An? (?:(?!(?:is|are|was|has|have|can|may|will|must|\w+s {_ARTICLE})\b)"
    rf"[\w-]+,? ){{1,6}}?"
    rf"(?:{_WHO}|used|containing|consisting)\b"
)


class Quote(NamedTuple):
    """A corpus's own definition of a word."""

    strength: float
    text: str
    step: int = 0
    """Whether it begins in the sentence before the word's, -1, or is the one after it, 1."""


def cues(sentence: str) -> dict[str, float]:
    """The signs that an English sentence has."""
    found = {name: 1.0 for name, pattern in _PATTERNS.items() if pattern.search(sentence)}
    spaces = sentence.count(" ")
    return found | {"always": 1, "short": float(spaces < 10), "length": math.log1p(spaces) - 3}


def defines(sentence: str) -> float:
    """Above 0 if an English sentence is likely enough to define something."""
    return weigh("sentence", cues(sentence))


def quote(mention: Mention, language: str, before: str = "", after: str = "") -> Quote | None:
    """The definition that a mention's sentence gives of it, or that follows it as a heading."""
    text, start, end = mention
    if language == "en" and text.rstrip(":") == text[start:end]:
        is_entry = _NOUN_PHRASE.match(after) and _is_whole(after)
        return Quote(2.5, after, 1) if is_entry and not _POINTS_ON.search(after) else None
    if not _may_define(text, language):
        return None
    left = text[max(0, start - 80) : start].rjust(min(start, 81), "…")
    words = len(text[start:end].split())
    fitting = [
        frame.strength
        for frame in (_FRAMES if language == "en" else _OTHER_FRAMES)
        if frame.after.match(text, end)
        and frame.fewest_words <= words
        and frame.before.search(left)
    ]
    if not fitting:
        return None
    strength = max(fitting) - bool(_POINTS_ON.search(text))
    if language != "en":
        found = Quote(strength, text)
    elif _POINTS_BACK.match(text):  # "This is called a merge."
        found = Quote(strength - 0.4 if _is_whole(before) else 0, f"{before} {text}", -1)
    else:
        found = Quote(strength + SENTENCE_SHARE * min(defines(text), 2), text)
    return found if found.strength >= LEAST_STRENGTH else None


@functools.lru_cache(maxsize=4096)  # It is asked once for each term of a sentence.
def _may_define(sentence: str, language: str) -> bool:
    return _is_whole(sentence) and (language != "en" or bool(_ANY_FRAME.search(sentence)))


def _is_whole(sentence: str) -> bool:
    """Not a scrap, a lead-in to a list, or a run of code."""
    words = sentence.split(" ")
    is_prose = 2 * sum(word.strip(",.").isalpha() for word in words) > len(words)
    is_bounded = not sentence[:1].islower() or len(words) > 2 * FEWEST_WORDS
    is_sized = FEWEST_WORDS <= len(words) <= MOST_WORDS
    return is_sized and is_prose and is_bounded and bool(_END.search(sentence))
