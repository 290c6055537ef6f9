"""A trie over words that walks from every word of a text at once."""

import numpy as np
import pyarrow as pa

from amended.text.words import Tokens, tokenize


class Trie:
    """Finds folded forms as whole words. Its time hardly depends on how many forms there are.

    An edge is one number, made of a node, a token and whether a space comes before the token. The
    edges lie in one sorted array, and the edge at position `i` leads to node `i + 1`.
    """

    def __init__(self, forms: list[str]) -> None:
        tokens = tokenize("".join(f"{form}\n" for form in forms))
        distinct, numbers = _distinct(tokens)
        self._numbers = {token: number for number, token in enumerate(distinct)}
        self._symbol_count = 2 * (len(distinct) + 1)  # One more, for all the unknown tokens.
        symbols = _symbols(tokens, numbers)

        ends = np.flatnonzero(tokens.codes[tokens.starts] == ord("\n"))
        positions = np.concatenate([[0], ends + 1])[:-1]
        nodes = np.zeros(len(forms), np.int64)
        levels: list[np.ndarray] = []
        while len(active := np.flatnonzero(positions < ends)):
            edges = nodes[active] * self._symbol_count + symbols[positions[active]]
            level, places = np.unique(edges, return_inverse=True)
            nodes[active] = 1 + sum(map(len, levels)) + places
            positions[active] += 1
            levels.append(level)
        # The last edge matches nothing, and saves checking the end of the array.
        self._edges = np.concatenate([*levels, [np.iinfo(np.int64).max]])
        self._form_at = np.full(len(self._edges), -1)
        self._form_at[nodes] = np.arange(len(forms))
        self._has_children = np.zeros(len(self._edges), bool)
        self._has_children[self._edges[:-1] // self._symbol_count] = True
        self._form_at[0], self._has_children[0] = -1, False  # A failed step leads to node 0.
        self._first_steps = self._step(0, np.arange(0, self._symbol_count, 2))

    def longest(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """For each token, the longest form that starts there (or -1) and that form's last token."""
        distinct, numbers = _distinct(tokens)
        unknown = len(self._numbers)
        numbers = np.array([self._numbers.get(token, unknown) for token in distinct], int)[numbers]
        symbols = np.append(_symbols(tokens, numbers), 2 * unknown)

        nodes = self._first_steps[numbers]
        active, last = np.arange(len(nodes)), np.arange(len(nodes))
        nodes[tokens.is_glued[:-1]] = 0
        forms, length = np.where(tokens.is_glued[1:], -1, self._form_at[nodes]), 1
        while (goes_on := self._has_children[nodes]).any():
            active = active[goes_on]
            nodes = self._step(nodes[goes_on], symbols[active + length])
            # A step past the last token has failed, so the clipping changes nothing.
            is_glued = tokens.is_glued.take(active + length + 1, mode="clip")
            is_form = (self._form_at[nodes] >= 0) & ~is_glued
            forms[active[is_form]] = self._form_at[nodes[is_form]]
            last[active[is_form]] = active[is_form] + length
            length += 1
        return forms, last

    def _step(self, nodes: np.ndarray | int, symbols: np.ndarray) -> np.ndarray:
        edges = nodes * self._symbol_count + symbols
        places = np.searchsorted(self._edges, edges)
        return np.where(self._edges[places] == edges, places + 1, 0)


def _distinct(tokens: Tokens) -> tuple[list[bytes], np.ndarray]:
    """The distinct tokens, and which of them each token is, with no Python object per token."""
    if not len(tokens.starts):
        return [], np.zeros(0, int)
    offsets = np.column_stack([tokens.starts, tokens.ends]).ravel() * tokens.codes.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(tokens.codes)]
    tokens_and_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    encoded = tokens_and_gaps.take(np.arange(0, len(offsets), 2)).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(int)


def _symbols(tokens: Tokens, numbers: np.ndarray) -> np.ndarray:
    """Each token's number, and whether a space comes before it: `C ++` is not `C++`."""
    symbols = 2 * numbers
    symbols[1:] += tokens.starts[1:] > tokens.ends[:-1]
    return symbols
