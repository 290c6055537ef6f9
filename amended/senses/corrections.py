"""The mentions that a user has labelled, found again by their sentences or expressions."""

import copy
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from amended.senses.glossary import Glossary
from amended.senses.labels import Label, place
from amended.senses.likeness import Context, letters, words
from amended.senses.wording import Expression
from amended.text.mentions import Mention

Place = tuple[str, str]


class _Clued(NamedTuple):
    place: Place
    context: Context


class Corrections:
    """Labels by their place. Of two for one mention or for one expression, the later holds.

    A person's label beats a model's, and otherwise a mention's own beats its expression's. A use
    that is in two expressions goes with the one that was labelled first.
    """

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary
        self._labels: dict[Place, Label] = {}
        # By the word and then by a word near it, so that a mention is compared with few labels.
        self._clued: dict[str, dict[str, tuple[_Clued, ...]]] = {}
        # By the name of the expression and then by concept, each with its place in the order.
        self._phrases: dict[str, dict[str, tuple[int, Label]]] = {}

    def __bool__(self) -> bool:
        return bool(self._labels)

    def of(self, mention: Mention) -> Label | None:
        """The label of this very mention, however its sentence was read."""
        return min(self._matches(mention), key=lambda label: bool(label.labelled_by), default=None)

    def labels(self) -> Iterator[Label]:
        """Each label once, in the sentence in which a tagger would meet it."""
        return (label for key, label in self._labels.items() if key == place(label.mention))

    def missing_from(self, mentions: Iterable[Mention]) -> list[Label]:
        """The labels that are those of none of the mentions."""
        met = {label for mention in mentions for label in self._matches(mention)}
        return [label for label in self.labels() if label not in met]

    def plus(self, new: list[Label]) -> Self:
        """These and some more. This object is unchanged, since taggers may share it."""
        other = copy.copy(self)
        other._labels = dict(self._labels)
        other._clued = {word: dict(each) for word, each in self._clued.items()}
        other._phrases = {name: dict(each) for name, each in self._phrases.items()}
        found = self._glossary.finder.find_all(label.mention.text for label in new)
        for label, (_, occurrences) in zip(new, found, strict=True):
            start, end = label.mention.start, label.mention.end
            met = [each.mention for each in occurrences if each.start < end and start < each.end]
            in_sentence = label._replace(mention=met[0]) if met else label
            for mention in dict.fromkeys([label.mention, in_sentence.mention]):
                other._labels[place(mention)] = in_sentence
                context = Context(mention)
                clued = other._clued.setdefault(context.word, {})
                for clue in context.clues() or {""}:
                    clued[clue] = (_Clued(place(mention), context), *clued.get(clue, ()))
            other._note_expression(in_sentence, label.mention)
        return other

    def _note_expression(self, label: Label, given: Mention) -> None:
        language = self._glossary.language
        if label.holds_for and (
            name := Expression.of(given, language).named(label.holds_for, language)
        ):
            rank, own = len(self._phrases), self._phrases.setdefault(name, {})
            own[label.concept] = (own.get(label.concept, (rank,))[0], label)

    def _of_expressions(self, mention: Mention) -> list[Label]:
        expression = Expression.of(mention, self._glossary.language)
        names = expression.phrases(self._glossary.language)
        ranked = [each for name in names for each in self._phrases.get(name, {}).values()]
        labels = [label for _, label in sorted(ranked, key=lambda each: each[0])]
        # Two terms can be forms of one word, as "import" and "importing" are.
        found = self._glossary.finder.find(expression.word) if labels else []
        concepts = {concept for each in found for concept in each.concepts}
        own = [label for label in labels if not concepts or label.concept in concepts]
        return sorted(own, key=lambda label: label.concept != expression.word.casefold())

    def _matches(self, mention: Mention) -> Iterator[Label]:
        """The labels that fit a mention, the closest first."""
        if self._labels and (label := self._labels.get(place(mention))):
            yield label
        if clued := self._clued.get(letters(mention.text[mention.start : mention.end])):
            clues = dict.fromkeys(["", *words(mention.text)])
            if near := dict(each for clue in clues for each in clued.get(clue, ())):
                found = Context(mention)
                shared = {key: context.shared_with(found) for key, context in near.items()}
                fits = {key: count for key, count in shared.items() if count is not None}
                yield from (self._labels[key] for key in sorted(fits, key=lambda key: -fits[key]))
        if self._phrases:
            yield from self._of_expressions(mention)
