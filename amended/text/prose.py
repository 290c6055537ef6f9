"""Which places of a sentence can hold a mention: no address, and no part of a piece of code."""

import re

import numpy as np

NO_CODE = np.zeros((0, 3), int)

# Web and mail addresses, paths and tags hold no mentions.
_NOT_PROSE = re.compile(
    r"(?:\b[a-zA-Z]{2,9}://|\bwww\.|\b[\w.-]{1,64}\.[a-z]{2,6}/(?=\w)|(?<![^\s(\"'])[.~]*/[\w.-]+/)"
    r"[!#-;=?-~]*|[\w.+-]{1,64}@[\w-]+\.[\w.-]+|</[a-z]\w*>|<[a-z]\w*(?: +[\w-]+=[^<>]*| ?/)?>"
    r"|\b[\w-]{1,40}/[\w/-]{1,200}\.[a-z]{1,4}\b",
    re.ASCII,
)
_SIGNS_OF_IT = ("/", "www.", "@", "<")


def is_in_prose(
    text: str, offsets: np.ndarray, code: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Whether each span of some joined sentences, which start at `offsets`, can be a mention.

    A span may hold whole pieces of code, as in "`with` statement" and "`Future`s", but cut none.
    """
    places = [m.start() for sign in _SIGNS_OF_IT for m in re.finditer(re.escape(sign), text)]
    is_prose, is_cut = np.ones(len(text) + 1, bool), np.zeros(len(text) + 1, bool)
    for row in np.unique(offsets.searchsorted(places, "right") - 1).tolist():
        for match in _NOT_PROSE.finditer(text, offsets[row], offsets[row + 1]):
            is_prose[match.start() : match.end()] = False
    for start, end in (offsets[code[:, :1]] + code[:, 1:]).tolist():
        is_prose[start], is_cut[start + 1 : end] = True, True
        if text.endswith("()", start + 1, end):
            is_cut[end - 2] = False
    return is_prose[starts] & ~is_cut[starts] & ~is_cut[ends]
