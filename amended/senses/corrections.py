"""The mentions that a user has labelled, found again wherever their sentences occur."""

import copy
from collections.abc import Iterator
from typing import Self

from amended.senses.glossary import Glossary
from amended.senses.labels import Label, place
from amended.text.mentions import Mention


class Corrections:
    """Labels by their place. Of two for one mention, the later holds."""

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary
        self._labels: dict[tuple[str, str], Label] = {}

    def __bool__(self) -> bool:
        return bool(self._labels)

    def of(self, mention: Mention) -> Label | None:
        """The label of this very mention."""
        return self._labels.get(place(mention))

    def labels(self) -> Iterator[Label]:
        """Each label once, in the sentence in which a tagger would meet it."""
        return (label for key, label in self._labels.items() if key == place(label.mention))

    def plus(self, new: list[Label]) -> Self:
        """These and some more. This object is unchanged, since taggers may share it."""
        other = copy.copy(self)
        other._labels = dict(self._labels)
        found = self._glossary.finder.find_all(label.mention.text for label in new)
        for label, (_, occurrences) in zip(new, found, strict=True):
            start, end = label.mention.start, label.mention.end
            met = [each.mention for each in occurrences if each.start < end and start < each.end]
            in_sentence = label._replace(mention=met[0]) if met else label
            other._labels[place(label.mention)] = in_sentence
            other._labels[place(in_sentence.mention)] = in_sentence
        return other
