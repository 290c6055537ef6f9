"""One key for the spellings of a word: British or American, a Greek letter or its name."""

import re
import unicodedata

GREEK_NAMES = {
    code: unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
}

# A key need not be a word. It must only not be another word, so most rules want a syllable before:
# "colour" and "color" meet, and "four" and "for" do not.
_AFTER_A_SYLLABLE = r"^([^aeiouy]*[aeiouy]+[^aeiouy].*?)"
# Under the letters that a word must have for the rule to be tried.
_TO_AMERICAN = {
    "our": (rf"{_AFTER_A_SYLLABLE}our", r"\1or"),
    "is": (rf"{_AFTER_A_SYLLABLE}is(?=e|ing|ation|abl|ance)", r"\1iz"),
    "lys": (r"(?<=..l)ys(?=e[dr]?$|ers$|ing$)", "yz"),  # But "analyses" is a noun too.
    "ae": (r"(?<!^d)ae(?![lms]?s?$)", "e"),
    "oe": (r"oe(?![dlmrsty]?s?$|ing|try|ver|st$)", "e"),
    "haem": (r"^haem(?=s?$)", "heme"),
    "bre": (r"(?<=..b)(?<!imb)re(?=s?$|[a-z]{4})", "er"),
    "tr": (r"(?<=..t)(?<!^[eo].t)(?:re(?=s?$|[a-z]{4})|r(?=ed$|ing$))", "er"),
    "uvr": (r"uvr(?:e(?!d))?", "uver"),
    "agre": (r"agre$", "ager"),
    "ll": (
        r"([aeiou][^aeiou]+[aeo]|[iu][ae]|oo)ll(?=ed|ing|e[nr]|or|ous|ist)"
        r"|([aeiou][^aeiou]+[aio])ll(?=s?$)|ll(?=ment|ful)",
        r"\1\2l",
    ),
    "fenc": (r"(?<=..fen)c", "s"),
    "icenc": ("icenc", "icens"),
    "retenc": ("retenc", "retens"),
    "logu": (r"(?<=..log)u(?:e(?=s?$)|(?=e[dr]|ing))", ""),
    "gramme": (r"gramme(?=s?$)", "gram"),
    "dgement": ("dgement", "dgment"),
    "ageing": ("ageing", "aging"),
    "moul": (r"moul(?=[dt])", "mol"),
    "sulph": ("sulph", "sulf"),
    "grey": ("^grey", "gray"),
    "leuc": ("leuc(?=[eo])", "leuk"),
    "sceptic": ("sceptic", "skeptic"),
    "plough": ("plough", "plow"),
    "artef": ("artef", "artif"),
    "tyre": ("^tyre(?=s?$)", "tire"),
    "aero": ("^ero(?=plane|foil)", "air"),
    "practis": ("practiz", "practic"),
    "aluminium": ("aluminium", "aluminum"),
    "jewellery": ("jewelery", "jewelry"),
}
_RULES = [(sign, re.compile(pattern), new) for sign, (pattern, new) in _TO_AMERICAN.items()]
_MAY_BE_BRITISH = re.compile("|".join(_TO_AMERICAN))
_FUNCTION_WORDS = frozenset(
    re.split(
        " ",
        "a an the and or nor but no not of off in on into onto to for from by with without as at "
        "per via up out over under down back all any some every one each such than that this these "
        "those there here where when what which who how if so it its his her our their you we he "
        "she they them is are was were be been has have had do does can may will",
    )
)


def key(word: str, language: str) -> str:
    """What a folded word has in common with its other spellings."""
    if not word.isascii():
        # In a word of several Greek letters they spell Greek.
        is_symbol = language != "el" and sum(ord(each) in GREEK_NAMES for each in word) == 1
        return word.translate(GREEK_NAMES) if is_symbol else word
    if language == "en" and _MAY_BE_BRITISH.search(word):
        for pattern, new in [(pattern, new) for sign, pattern, new in _RULES if sign in word]:
            word = pattern.sub(new, word)
    return word


def without_accents(text: str) -> str:
    """The bare letters."""
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def is_function_word(word: str) -> bool:
    """Whether a folded word is of those that English puts between any others."""
    return word in _FUNCTION_WORDS
