"""A trie over words that walks from every word of a text at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from amended.text.detours import MAX_WORDS_IN_ONE, Detour, Speller
from amended.text.words import Tokens, tokenize

_FORM_BITS = 32


class _Lattice(NamedTuple):
    """The text's tokens, one that ends it, and then the words of the detours."""

    symbols: np.ndarray
    following: np.ndarray
    last: np.ndarray
    """The text's token at which a term ends if it ends here, or -1 if none may."""
    other: np.ndarray
    """The next detour that starts at the same token, or -1."""
    starts: np.ndarray
    """Where terms may start, as rows of a token of the text and a place in the lattice."""


class Trie:
    """Finds folded forms as whole words. Its time hardly depends on how many forms there are.

    An edge is one number, made of a node, a token and whether a space comes before the token. The
    edges lie in one sorted array, and the edge at position `i` leads to node `i + 1`.
    """

    def __init__(self, forms: list[str], terms: Iterable[str], language: str) -> None:
        tokens = tokenize("".join(f"{form}\n" for form in forms))
        distinct, numbers = tokens.distinct()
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

        words = [token.decode("utf-32-le", "surrogatepass") for token in distinct]
        at = np.flatnonzero(tokens.is_letters[:-1] & tokens.is_letters[1:] & (symbols[1:] % 2 > 0))
        pairs = np.divmod(np.unique(numbers[at] * len(words) + numbers[at + 1]), len(words) or 1)
        phrases = [form for form in forms if 1 < form.count(" ") < MAX_WORDS_IN_ONE]
        phrases += [f"{words[a]} {words[b]}" for a, b in np.column_stack(pairs).tolist()]
        is_listed = self._form_at[self._first_steps] >= 0
        self._speller = Speller(words, is_listed, phrases, terms, language)

    def longest(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """For each token, the longest form that starts there (or -1) and that form's last token.

        Of two that are as long, one that is spelt as in the text wins.
        """
        count = len(tokens.starts)
        lattice = self._lattice(tokens, *self._speller.read(tokens))
        first, at = lattice.starts
        nodes, is_exact = self._first_steps[lattice.symbols[at] // 2], at < count
        best = np.full(count, -1)
        while len(at):
            forms, last = self._form_at[nodes], lattice.last[at]
            done = np.flatnonzero((forms >= 0) & (last >= 0))
            ranks = (2 * last[done] + is_exact[done]) << _FORM_BITS | forms[done]
            np.maximum.at(best, first[done], ranks)

            paths = [np.flatnonzero(self._has_children[nodes])]
            places = [lattice.following[at[paths[0]]]]
            while (forks := lattice.other[places[-1]] >= 0).any():
                paths.append(paths[-1][forks])
                places.append(lattice.other[places[-1][forks]])
            path, at = np.concatenate(paths), np.concatenate(places)
            first, is_exact = first[path], is_exact[path] & (at < count)
            nodes = self._step(nodes[path], lattice.symbols[at])
        return np.where(best < 0, -1, best % 2**_FORM_BITS), best >> _FORM_BITS + 1

    def _lattice(self, tokens: Tokens, numbers: np.ndarray, detours: list[Detour]) -> _Lattice:
        count, own = len(numbers), np.arange(len(numbers))
        symbols = np.append(_symbols(tokens, numbers), self._symbol_count - 2)
        last = np.append(np.where(tokens.is_glued[1:], -1, own), -1)
        other = np.full(count + 1 + sum(len(each.words) for each in detours), -1)
        added: list[tuple[int, int, int]] = []
        starts = []
        for detour in detours:
            place = count + 1 + len(added)
            other[place], other[detour.first] = other[detour.first], place
            if detour.can_start and not tokens.is_glued[detour.first]:
                starts.append((detour.first, place))
            space = symbols[detour.first] % 2 ^ detour.flips_space
            for after, word in enumerate(detour.words[:-1], place + 1):
                added.append((2 * word + space, after, -1))
                space = 1
            end = last[detour.last] if detour.can_end else -1
            added.append((2 * detour.words[-1] + space, detour.last + 1, end))
        plain = own[~tokens.is_glued[:-1] & (self._first_steps[numbers] > 0)]
        columns = (symbols, np.append(own + 1, count), last)
        more, more_starts = (
            np.array(added, int).reshape(-1, 3),
            np.array(starts, int).reshape(-1, 2),
        )
        symbols, following, last = map(np.append, columns, more.T)
        return _Lattice(symbols, following, last, other, np.hstack([(plain, plain), more_starts.T]))

    def _step(self, nodes: np.ndarray | int, symbols: np.ndarray) -> np.ndarray:
        edges = nodes * self._symbol_count + symbols
        places = np.searchsorted(self._edges, edges)
        return np.where(self._edges[places] == edges, places + 1, 0)


def _symbols(tokens: Tokens, numbers: np.ndarray) -> np.ndarray:
    """Each token's number, and whether a space comes before it: `C ++` is not `C++`."""
    symbols = 2 * numbers
    symbols[1:] += tokens.starts[1:] > tokens.ends[:-1]
    return symbols
