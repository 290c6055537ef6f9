"""What a lexicographer works through: a run's mentions, its glossary, and what it discovered."""

import functools
from collections import Counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from amended.runs.discoveries import read_changes, read_words
from amended.runs.run import Run, spelling_among
from amended.senses.glossary import Sense
from amended.senses.scoring import Verdict
from amended.senses.tagger import Tagger
from amended.serving import replies
from amended.serving.editing import Row, ServedGlossary, judged
from amended.serving.errors import AbsentError
from amended.serving.requests import MAX_REVIEWED, ListChanges, ListGlossary, Paged, Review
from amended.serving.turns import pause
from amended.storage.embeddings import count_mentions, vectors_of
from amended.storage.parquet import StoredTable
from amended.text.mentions import Mention

Item = TypeVar("Item")
WORDS_KEPT = 32
_BEHIND, _TRACE = 0.99, 1e-12
_DISCOVERED = {"is_new", "label", "share", "collocates", "substitutes", "closest"}
_UNTAGGED: Row = {
    **dict.fromkeys(["sense_id", "definition", "runner_up"]),
    **{"probability": 1, "none_probability": 1, "senses": []},
}


class Lines(NamedTuple):
    """The mentions of one word that are offered for review, in the corpus's order."""

    concept: str
    in_corpus: int
    mentions: list[Mention]
    vectors: np.ndarray | None
    tags: list[tuple[str | None, float]] | None = None
    """The `sense_id` and `probability` that `tag` gave each, having read its whole document."""


class Reviewer:
    """Answers for the glossary and the mentions."""

    def __init__(self, run: Run | None, glossary: ServedGlossary, version: str) -> None:
        self._run, self._glossary, self._version = run, glossary, version
        self._tables: list[tuple[StoredTable, pa.Table]] = []
        # `tags/` comes first, since it has every occurrence and `embeddings/` a sample.
        for name in ("tags", "embeddings"):
            if run and run.has(name):
                table = run.table(name, "concept", *Mention._fields)
                self._tables.append((table, count_mentions(table)))
        self._reads_documents = bool(
            glossary.tagger and glossary.tagger.space.calibration.same_meaning
        )
        self._lines = functools.lru_cache(WORDS_KEPT)(self._read_lines)
        senses = glossary.tagger.glossary.senses if glossary.tagger else []
        self._words = sorted({sense.concept for sense in senses}, key=lambda w: (w.casefold(), w))
        self._found = {
            (word.concept, sense.sense_id): sense
            for word in (run and read_words(run.uri)) or []
            for sense in word.senses
        }
        self._with_new_senses = {
            sense.concept
            for sense in senses
            if (found := self._found.get((sense.concept, sense.sense_id))) and found.is_new
        }
        self._changes = read_changes(run.uri) if run else None

    def offers(self) -> list[str]:
        """Which of its lists have anything in them."""
        lists = {
            "glossary": self._words,
            "mentions": self._tables,
            "discovered": self._with_new_senses,
            "changes": self._changes,
        }
        return [name for name, content in lists.items() if content]

    def mentions(self, request: Review) -> replies.Mentions:
        """One page of a word's mentions, scored with the request's edits."""
        if not self._tables:
            raise AbsentError("This server has no mentions. Serve a run with tags/ or embeddings/.")
        lines = self._lines(request.name)
        rows = self._scored(lines, request)
        counts = Counter(row["sense_id"] or "" for row in rows)
        if request.ids is not None:
            by_id = {row["id"]: row for row in rows}
            rows = [by_id[each] for each in request.ids if each in by_id]
        elif request.order != "corpus":
            rows.sort(key=_margin, reverse=request.order == "certain")
        if request.sense_id is not None:
            rows = [row for row in rows if (row["sense_id"] or "") == request.sense_id]
        return replies.Mentions(
            model=self._version,
            concept=lines.concept,
            total=len(rows),
            in_corpus=lines.in_corpus,
            counts=counts,
            mentions=[replies.Line(**r) for r in (rows if request.ids else _page(rows, request))],
        )

    def glossary(self, request: ListGlossary) -> replies.Glossary:
        """One page of the glossary's words, in alphabetical order."""
        words = self._words
        if request.name is not None:
            words = list(dict.fromkeys(sense.concept for sense in self._senses(request.name)))
        if request.search:
            part = " ".join(request.search.split()).casefold()
            words = [word for word in words if part in word.casefold()]
        if request.discovered:
            words = [word for word in words if word in self._with_new_senses]
        shown = _page(words, request)
        counts: dict[str, int] = {}
        for _, counted in reversed(self._tables):
            own = counted.filter(pc.is_in(counted["concept"], pa.array(shown, pa.string())))
            counts.update(zip(*own.to_pydict().values(), strict=True))
        entries = [
            replies.Entry(
                concept=word,
                mentions=counts.get(word, 0) if self._tables else None,
                senses=[self._describe(sense) for sense in self._senses(word)],
                examples=[replies.Label(**row) for row in self._glossary.examples.get(word, [])],
            )
            for word in shown
        ]
        return replies.Glossary(model=self._version, total=len(words), words=entries)

    def changes(self, request: ListChanges) -> replies.Changes:
        """One page of what `compare` found."""
        if (found := self._changes) is None:
            raise AbsentError("This server has no changes. Serve a run of `amended compare`.")
        return replies.Changes(
            model=self._version,
            sides=found.sides,
            is_ordered=found.is_ordered,
            total=len(found.words),
            words=_page(found.words, request),
        )

    def _senses(self, word: str) -> list[Sense]:
        tagger = self._glossary.tagger
        return tagger.glossary.senses_of(" ".join(word.split())) if tagger else []

    def _describe(self, sense: Sense) -> replies.GlossarySense:
        fields = ("sense_id", "definition", "aliases", "related", "pos", "count")
        known: dict[str, Any] = {name: getattr(sense, name) for name in fields}
        known["other_cells"] = dict(sense.other_cells)
        if found := self._found.get((sense.concept, sense.sense_id)):
            known |= found.model_dump(include=_DISCOVERED)
        return replies.GlossarySense(**known, examples=[each.text for each in sense.examples])

    def _scored(self, lines: Lines, request: Review) -> list[Row]:
        concept, mentions = lines.concept, lines.mentions
        tagger = self._glossary.edited(request, [concept])
        if tagger and tagger.glossary.senses_of(concept):
            pause()
            verdicts = tagger.weigh(mentions, [concept] * len(mentions), lines.vectors)
            maker = self._maker() if lines.tags else None
            if lines.tags and maker and maker.glossary.senses_of(concept):
                alone = maker.weigh(mentions, [concept] * len(mentions))
                verdicts = list(map(_as_in_document, verdicts, alone, lines.tags))
            tags = [judged(tagger, *each) for each in zip(mentions, verdicts, strict=True)]
        else:
            tags = [_UNTAGGED] * len(mentions)
        return [
            tag | mention._asdict() | {"id": xxhash.xxh64_hexdigest(ascii(tuple(mention)).encode())}
            for mention, tag in zip(mentions, tags, strict=True)
        ]

    def _maker(self) -> Tagger | None:
        """The tagger behind the stored tags, whose glossary need not be the one that is served."""
        return self._run.tagger("tags") if self._run else None

    def _read_lines(self, name: str) -> Lines:
        for table, counted in self._tables:
            if (concept := spelling_among(name, counted["concept"])) is not None:
                count = counted["count"][pc.index(counted["concept"], concept).as_py()].as_py()
                rows = _sample(table, concept, count)
                places = [Mention(**row) for row in rows.select(Mention._fields).to_pylist()]
                # A sentence that is in the corpus twice is one line: a label holds for both.
                distinct = {mention: row for row, mention in enumerate(places)}
                rows = rows.take(list(distinct.values()))
                vectors = vectors_of(rows) if "embedding" in rows.column_names else None
                tags = None
                if vectors is None and self._reads_documents:
                    tags = list(
                        zip(
                            *rows.select(["sense_id", "probability"]).to_pydict().values(),
                            strict=True,
                        )
                    )
                return Lines(concept, count, list(distinct), vectors, tags)
        return Lines(" ".join(name.split()), 0, [], None)


def _sample(table: StoredTable, concept: str, count: int) -> pa.Table:
    """At most `MAX_REVIEWED` rows: the least certain of tags, and otherwise evenly spaced ones."""
    spaced = np.linspace(0, count - 1, min(count, MAX_REVIEWED)).round()
    kept, first = table.schema.empty_table(), 0
    for rows in table.rows_of(concept):
        if "embedding" in rows.column_names:
            is_kept = np.isin(np.arange(first, first := first + len(rows)), spaced)
            kept = pa.concat_tables([kept, rows.filter(is_kept)])
        else:
            kept = pa.concat_tables([kept, rows])
            doubtful = np.argsort(kept["probability"].to_numpy(), kind="stable")[:MAX_REVIEWED]
            kept = kept.take(np.sort(doubtful))
        pause()
    return kept


def _as_in_document(verdict: Verdict, alone: Verdict, tag: tuple[str | None, float]) -> Verdict:
    """The server has no documents, but a stored tag shows by how much its own moved the odds."""
    sense_id, probability = tag
    before = dict(zip(_answers(alone), np.append(alone.probabilities, alone.none), strict=True))
    if sense_id not in before or probability == 1 or not 0 < before[sense_id] < 1:
        return verdict
    # Only its own probability is stored. The others share the rest, and stay behind it.
    rest = (1 - probability) / (1 - before[sense_id])
    stored = {answer: min(each * rest, _BEHIND * probability) for answer, each in before.items()}
    stored[sense_id] = probability
    factors = {
        answer: max(each, _TRACE) / max(before[answer], _TRACE) for answer, each in stored.items()
    }
    chances = np.append(verdict.probabilities, verdict.none)
    chances *= [factors.get(answer, 1) for answer in _answers(verdict)]
    chances /= chances.sum()
    is_settled = 1 in (verdict.none, verdict.probabilities.max())
    return verdict if is_settled else Verdict(verdict.senses, chances[:-1], float(chances[-1]))


def _answers(verdict: Verdict) -> list[str | None]:
    return [*(sense.sense_id for sense in verdict.senses), None]


def _margin(row: Row) -> float:
    """How far the likeliest answer leads the next; "no sense fits" is one of the answers."""
    chances = [row["none_probability"], *(sense["probability"] for sense in row["senses"]), 0]
    best, second, *_ = sorted(chances, reverse=True)
    return best - second


def _page(items: list[Item], request: Paged) -> list[Item]:
    return items[(request.page - 1) * request.page_size : request.page * request.page_size]
