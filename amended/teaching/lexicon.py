"""The words that a model has learnt: their tokens, definitions and vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from amended.teaching.network import Vectors
from amended.teaching.vocabulary import Vocabulary


@dataclass(frozen=True)
class Lexicon:
    """Immutable, so that a call can add words of its own while other calls run."""

    vocabulary: Vocabulary
    definitions: tuple[str, ...]
    vectors: Vectors
    """A row per word, for the form that follows a space and is written as given."""
    form_shifts: Tensor
    """Added to a word's output vector for its other forms: (spaced?, as given?, width)."""

    def adding(self, definitions: Mapping[str, str], vectors: Vectors) -> "Lexicon":
        """This lexicon with some more words. One that it has already gets the new meaning."""
        words, meanings = list(self.vocabulary.words), list(self.definitions)
        sources = list(range(len(words)))
        for source, (word, definition) in enumerate(definitions.items(), start=len(words)):
            number = self.vocabulary.number(word)
            place = slice(len(words), None) if number is None else slice(number, number + 1)
            words[place], meanings[place], sources[place] = [word], [definition], [source]
        joined = (torch.cat(pair)[sources] for pair in zip(self.vectors, vectors, strict=True))
        vocabulary = self.vocabulary.with_words(words)
        return Lexicon(vocabulary, tuple(meanings), Vectors(*joined), self.form_shifts)

    @cached_property
    def rows(self) -> Vectors:
        """A row per new token, in the order of their ids."""
        forms = [(form.word, form.spaced, form.as_given) for form in self.vocabulary.forms]
        word, spaced, as_given = torch.tensor(forms, dtype=torch.long).view(-1, 3).T
        outputs = self.vectors.outputs[word] + self.form_shifts[spaced, as_given]
        return Vectors(self.vectors.inputs[word], outputs)
