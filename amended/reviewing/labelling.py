"""A first round of review in which a language model answers, about the most useful mentions."""

import itertools
import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

from amended.errors import AmendedError, InputError
from amended.progress import progress_bar
from amended.reviewing.agenda import Agenda
from amended.reviewing.answers import Answers
from amended.reviewing.asking import LanguageModel, Question, UnusableError
from amended.reviewing.kinds import DOUBTFUL, Decision, Tagged
from amended.reviewing.stored import StoredTags
from amended.senses.glossary import Glossary
from amended.senses.labels import Label

logger = logging.getLogger(__name__)

MOST_UNUSABLE_IN_A_ROW = 10


class Outcome(NamedTuple):
    """What a run of `label` did."""

    asked: int
    changed: int
    """The answers that differ from their tags."""
    unusable: int
    labels: int
    """All that models have given in this round, in earlier runs too."""


def interview(agenda: Agenda, ask: Callable[[str, Tagged], str | None]) -> Iterator[None]:
    """Have `ask` give the sense of one mention for each step, until none is left to ask about.

    It stands for its group. Any model errs, and a wrong label misleads the tagger about other
    uses, so an answer that overturns a sure tag is checked on the use that is most like it.
    """
    while group := agenda.first():
        word, row = group.concept, group.rows[0]
        for _ in range(2):
            tag = group.kinds.tags[row]
            sense_id = ask(word, tag)
            agenda.decide(word, Decision(tag.mention, sense_id))
            yield
            is_surprise = sense_id != tag.sense_id and tag.probability >= DOUBTFUL
            if not is_surprise or (other := agenda.most_like(word, row)) is None:
                break
            row = other


class Labelling:
    """Asks about some tags until the file of answers has used the budget."""

    def __init__(self, tags: StoredTags, model: LanguageModel, out: str) -> None:
        self._model, self._glossary = model, tags.glossary
        self.answers = Answers(out, tags.glossary, tags.labels, model.name)
        unknown = [word for word in tags.counts if not _is_described(word, tags.glossary)]
        if unknown:
            logger.warning(
                "These words are left out, since the tags lack a definition of theirs: %s.%s",
                ", ".join(unknown[:10]) + (" and others" if unknown[10:] else ""),
                ""
                if tags.manifest
                else " Keep a file of tags beside the hidden folder it came with.",
            )
        self._survey = tags.survey(lambda word: _is_described(word, tags.glossary))
        if not self._survey.words:
            raise InputError(f"{tags.uri} has no tags to ask about.")
        self._earlier = tags.labels
        self._asked = self._changed = self._unusable = self._in_a_row = 0

    def run(self, budget: int) -> Outcome:
        """Say what will be sent, and send it."""
        left = max(budget - self.answers.asked, 0)
        self._announce(left)
        self.answers.save()
        with progress_bar("Asking") as show:
            for _ in itertools.islice(interview(self._agenda(), self._ask), left):
                show(self._asked, left)
        given = sum(bool(label.labelled_by) for label in self.answers.labels)
        if self._unusable and not given:
            raise AmendedError(f"{self._model.name} gave no usable reply.")
        return Outcome(self._asked, self._changed, self._unusable, given)

    def _agenda(self) -> Agenda:
        decisions = [
            (
                each.concept,
                Decision(each.mention, each.row()["sense_id"], each.holds_for),
            )
            for each in self._earlier + self.answers.labels
        ]
        for word, mention in self.answers.unanswered:
            tags = self._survey.words[word].tags if word in self._survey.words else []
            guess = next((tag.sense_id for tag in tags if tag.mention == mention), None)
            decisions.append((word, Decision(mention, guess)))
        return Agenda(self._survey, decisions)

    def _announce(self, left: int) -> None:
        """Each answer bears on the next question, so the figure comes from a rehearsal."""
        sizes = []

        def agree(word: str, tag: Tagged) -> str | None:
            sizes.append(self._question(word, tag).characters)
            return tag.sense_id

        list(itertools.islice(interview(self._agenda(), agree), left))
        if self.answers.asked:
            logger.info("Going on from the questions asked before: %d.", self.answers.asked)
        if sizes:
            logger.info(
                "Sending up to %s sentences to %s at %s, each with its word's definitions: about "
                "%s characters in all. Ctrl-C stops it, and keeps the answers so far.",
                *(f"{len(sizes):,}", self._model.name, self._model.address, f"{sum(sizes):,}"),
            )
        else:
            why = "Every tag is labelled" if left else "The budget is used up; raise it to go on"
            logger.info("Sending nothing. %s.", why)

    def _question(self, word: str, tag: Tagged) -> Question:
        text, start, end = tag.mention
        senses = self._glossary.narrowed(self._glossary.senses_of(word), text[start:end])
        return Question(tag.mention, senses)

    def _ask(self, word: str, tag: Tagged) -> str | None:
        """Without a usable reply, the order goes on as if the tag were right."""
        try:
            sense = self._model.ask(self._question(word, tag))
        except UnusableError as error:
            self.answers.add_unanswered(word, tag.mention)
            self._asked, self._unusable = self._asked + 1, self._unusable + 1
            logger.warning("No label for a use of %r: %s.", word, error)
            self._in_a_row += 1
            if self._in_a_row == MOST_UNUSABLE_IN_A_ROW:
                raise AmendedError(
                    f"{self._model.name} gave no usable reply {self._in_a_row} times in a row."
                ) from None
            return tag.sense_id
        except AmendedError as error:
            if self.answers.labels:
                error.args = (f"{error} The answers are kept: run the same command to go on.",)
            raise
        self.answers.add(Label(word, tag.mention, sense, labelled_by=self._model.name))
        sense_id = sense.sense_id if sense else None
        self._asked, self._in_a_row = self._asked + 1, 0
        self._changed += sense_id != tag.sense_id
        return sense_id


def _is_described(word: str, glossary: Glossary) -> bool:
    """A model cannot choose a sense of which it is told nothing, nor rule one out."""
    senses = glossary.senses_of(word)
    return bool(senses) and all(sense.definition or sense.examples for sense in senses)
