"""What kind of thing a definition says that its word is."""

import re

from amended.senses import dictionary

_OPENING = re.compile(r"(?:an?|the|any) (?:(?:kind|type|sort|piece|form) of )?([\w ,'-]+)", re.I)
_AFTER_THE_NOUN = re.compile(
    r" (?:of|in|on|at|to|for|from|by|with|as|that|which|who|whose|where|when|used|made)\b"
)


def kind_of(definition: str) -> str | None:
    """Of "a warm woollen hat worn in winter" it is "a hat". Only English noun phrases have one."""
    if not (opening := _OPENING.match(definition)):
        return None
    noun = None
    for word in _AFTER_THE_NOUN.split(opening[1])[0].lower().replace(",", "").split():
        is_noun = any(sense.pos == "noun" for sense in dictionary.senses_of(word))
        if is_noun and not (noun and word.endswith("ing")):
            noun = word
        elif noun and word not in ("and", "or"):
            break
    return noun and f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
