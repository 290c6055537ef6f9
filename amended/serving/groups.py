"""The tags of a whole corpus in groups, in the order in which to decide on them."""

import itertools
import re
from collections import Counter, defaultdict

import xxhash

from amended.errors import InputError
from amended.reviewing.agenda import Agenda, Group, Survey
from amended.reviewing.kinds import Decision, Kinds
from amended.reviewing.stored import StoredTags
from amended.serving import replies
from amended.serving.editing import Row, ServedGlossary
from amended.serving.errors import AbsentError
from amended.serving.requests import ListGroups
from amended.serving.turns import pause
from amended.text.mentions import Mention


class Groups:
    """Answers from the stored tags of the words that are served. It asks no model."""

    def __init__(self, tags: StoredTags | None, glossary: ServedGlossary, version: str) -> None:
        self._tags, self._glossary, self._version = tags, glossary, version
        self.has_any = bool(tags and glossary.tagger)
        self._survey: Survey | None = None

    def answer(self, request: ListGroups) -> replies.Groups:
        if not (self._tags and (tagger := self._glossary.tagger)):
            raise AbsentError("This server has no tags. Serve what `amended tag --out` wrote.")
        if self._survey is None:
            self._survey = self._tags.survey(tagger.glossary.senses_of, pause)
        survey = self._survey
        given = [row for rows in self._glossary.examples.values() for row in rows]
        agenda = Agenda(survey, map(_decision, given + [e.model_dump() for e in request.examples]))
        if request.ids is not None:
            groups = [agenda.group(*_named(each, survey)) for each in request.ids]
        else:
            passed = defaultdict(list)
            for word, number in (_named(each, survey) for each in request.after):
                passed[word].append(number)
            for word, numbers in passed.items():
                agenda.pass_over(word, *numbers)
            groups = list(itertools.islice(agenda.upcoming(request.name), request.page_size))
        return replies.Groups(
            model=self._version,
            tags=sum(self._tags.counts[word] for word in survey.words),
            doubtful=agenda.doubtful,
            is_sample=any(step > 1 for step in survey.steps.values()),
            groups=[_described(group, survey.steps[group.concept], request) for group in groups],
        )


def _decision(row: Row) -> tuple[str, Decision]:
    if row["start"] is None or row["end"] is None:
        raise InputError("examples: here each needs its start and end.")
    mention = Mention(row["text"], row["start"], row["end"])
    return row["concept"], Decision(mention, row["sense_id"], row["holds_for"])


def _named(identifier: str, survey: Survey) -> tuple[str, int]:
    if parts := re.fullmatch(r"([0-9]{1,9})-\w+ (.+)", identifier):
        word, number = parts[2], int(parts[1])
        kinds = survey.words.get(word)
        if kinds and number < len(kinds.members) and _id(word, number, kinds) == identifier:
            return word, number
    raise InputError(f"This server has no group {identifier!r}.")


def _id(word: str, number: int, kinds: Kinds) -> str:
    """With a digest, so that the id of a group of earlier tags names none of these."""
    first = kinds.tags[kinds.members[number][0]].mention
    return f"{number}-{xxhash.xxh32_hexdigest(ascii(tuple(first)).encode())} {word}"


def _described(group: Group, step: int, request: ListGroups) -> replies.Group:
    tags, distinct = group.tags, dict[Mention, int]()
    for row, tag in zip(group.rows, tags, strict=True):
        distinct.setdefault(tag.mention, row)
    lines = [
        replies.GroupLine(
            **mention._asdict(),
            sense_id=group.kinds.tags[row].sense_id,
            probability=group.kinds.tags[row].probability,
            holds_for=group.kinds.expression(group.number, row),
        )
        for mention, row in list(distinct.items())[request.first_line :][: request.lines]
    ]
    # Only an expression's decision reaches the tags that are not in the sample.
    step = step if tags and group.kinds.expression(group.number, group.rows[0]) else 1
    counts = Counter(tag.sense_id or "" for tag in tags)
    return replies.Group(
        id=_id(group.concept, group.number, group.kinds),
        concept=group.concept,
        document=tags[0].document if tags else "",
        counts={sense_id: step * count for sense_id, count in counts.most_common()},
        total=len(distinct),
        lines=lines,
    )
