"""What `discover` and `compare` found, for the terminal."""

from typing import TYPE_CHECKING, Any

from amended.cli.printing import table
from amended.cli.terms import terms_blocks
from amended.discovery.results import Changes, Example, Word, WordChange
from amended.runs.discoveries import read_changes, read_words
from amended.storage.parquet import read_table

if TYPE_CHECKING:
    from amended.pipeline.run import Results

WORDS_SHOWN, SENSES_SHOWN, SIDES_SHOWN = 12, 6, 4
CONTEXT_CHARACTERS = 28
TITLES = {"glossary": "Draft:", "changes": "Changes:", "terms": "Terms:"}


def discovery_blocks(results: "Results") -> list[Any]:
    """The most notable words, what the figures rest on, and the files to open."""
    stages = results.stages
    files = [f"{TITLES[name.split('.')[0]]:<8} {results.folder}/{name}" for name in results.files]
    if not results.files[0].startswith("glossary"):
        terms = stages["terms"]
        return [*terms_blocks(read_table(str(terms.out)), terms.manifest.details), *files]
    sampled, blocks = stages["mentions"].manifest.details, []
    # A stage that a variant shares lies in another run's folder.
    runs = {name: str(each.out).rpartition("/")[0] for name, each in stages.items()}
    if "changes" in stages and (changes := read_changes(runs["changes"])):
        blocks += _changes(changes)
    elif words := read_words(runs["senses"]):
        blocks += _senses(words)
    if count := sampled["concepts_not_found"]:
        blocks.append(f"Words not found: {count:,}, listed in mentions/_not_found.txt.")
    return blocks + files


def _senses(words: list[Word]) -> list[Any]:
    rows = []
    for word in sorted(words, key=Word.interest)[:WORDS_SHOWN]:
        senses = [each for n, each in enumerate(word.senses) if n < SENSES_SHOWN or each.is_new]
        own = [
            [sense.sense_id, f"{sense.share:.0%}", sense.label, _in_context(sense.examples[0])]
            for sense in senses
            if sense.count
        ]
        if word.unexplained.count:
            own.append(["", f"{word.unexplained.share:.0%}", "no sense", ""])
        rows += [[word.concept * (number == 0), *row] for number, row in enumerate(own)]
    new = sum(sense.is_new for word in words for sense in word.senses)
    title = f"Words: {len(words):,}. New senses: {new:,}.{_more(len(words))}"
    return [table(title, ["word", "id", "share", "sense", "example"], rows)]


def _changes(changes: Changes) -> list[Any]:
    shown = range(len(changes.sides))
    shown = shown if len(shown) <= SIDES_SHOWN else shown[:: len(shown) - 1]
    rows = [row for word in changes.words[:WORDS_SHOWN] for row in _change_rows(word, shown)]
    header = ["word", "change", "p", "status", *(changes.sides[side] for side in shown), "sense"]
    title = f"Words: {len(changes.words):,}; {changes.tally()}.{_more(len(changes.words))}"
    return [table(title, header, rows)]


def _change_rows(word: WordChange, sides: range) -> list[list[Any]]:
    counted, p_value = word.frequency, word.p_value
    if counted and counted.shift == word.status:
        p_value = counted.p_value
    figures = [word.change and f"{word.change:.2f}", p_value and f"{p_value:.2g}"]
    counts = [(counted.uses if counted else word.mentions)[side] for side in sides]
    also = f"; {counted.shift}" if counted and counted.shift not in (None, word.status) else ""
    rows = [
        [word.concept, *figures, word.status, *counts, f"uses{also}" if counted else "mentions"]
    ]
    for number, sense in enumerate(word.senses if word.status == "changed" else []):
        if sense.trend or (sense.sense_id and number < SENSES_SHOWN):
            shares = [f"{sense.shares[side]:.0%}" for side in sides]
            rows.append(["", "", "", sense.trend, *shares, sense.label])
    return rows


def _more(words: int) -> str:
    return f" These are the first {WORDS_SHOWN}." if words > WORDS_SHOWN else ""


def _in_context(example: Example) -> str:
    text, start, end = example.text, example.start, example.end
    before, after = text[:start][-CONTEXT_CHARACTERS:], text[end:][:CONTEXT_CHARACTERS]
    return " ".join(f"{before}[{text[start:end]}]{after}".split())
