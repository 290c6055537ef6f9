"""A glossary's entries, with their brackets and commas, as the names that people write."""

import re

_OPTIONAL_LETTERS = re.compile(r"(?<=[^\W\d_]{4})\(-?([a-z]{1,3})\)|(?<=[^\W\d_]{2})\((e?s)\)")
_BRACKETS = re.compile(r"(?:^|\s+)[(\[]([^()\[\]]+)[)\]](?=$|[\s,])")


def headword(entry: str) -> str:
    """The plain word of an entry: `bank (finance)`, `cell, stem` and `valve(s)` without marks."""
    plain = _BRACKETS.sub("", _OPTIONAL_LETTERS.sub("", entry)).strip() or entry
    return " ".join(reversed(plain.split(", ")))
