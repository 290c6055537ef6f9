"""From a tally to the phrases that may be terms, each with its spellings and its figures."""

import bisect
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from amended.senses import dictionary
from amended.terms.counting import ALL_WORDS, COUNTS, key_of
from amended.terms.language import PARTS_OF_SPEECH, Language, language

WORDS_PER_USE = 150_000
"""A term is used at least once in so many words."""
MOST_CANDIDATES = 60_000
STEM_LETTERS = 5
SMALL_CORPUS = 20_000
"""In words. Added to a corpus's size, so that one use on one page is no high rate."""


@dataclass
class Candidate:
    """A phrase, however it is written."""

    key: str
    counts: Counter[str] = field(default_factory=Counter)
    """By the names of a tally's columns."""
    spellings: Counter[str] = field(default_factory=Counter)
    inside: Counter[str] = field(default_factory=Counter)
    """The spellings that owe no capital to a heading or to the start of a sentence."""
    long_form: str = ""
    """What the text says that it stands for."""
    short_form: str = ""

    @property
    def words(self) -> list[str]:
        return self.key.split(" ")

    @property
    def count(self) -> int:
        return self.counts["count"]


def gather(tally: pa.Table, code: str) -> tuple[list[Candidate], int]:
    """The candidates, commonest first, and the number of words in the corpus."""
    total = pc.sum(tally.filter(pc.field("key") == ALL_WORDS)["count"]).as_py() or 0
    uses = tally.filter((pc.field("key") != ALL_WORDS) & (pc.field("long_form") == ""))
    # "file system", "file-system" and "filesystem" are one term.
    uses = uses.append_column("closed", pc.replace_substring(uses["key"], " ", ""))
    sums = uses.group_by("closed").aggregate([("count", "sum")])
    sums = sums.filter(pc.field("count_sum") >= total / WORDS_PER_USE)
    sums = sums.sort_by([("count_sum", "descending"), ("closed", "ascending")])[:MOST_CANDIDATES]
    uses = uses.filter(pc.is_in(uses["closed"], sums["closed"].combine_chunks()))

    found: dict[str, Candidate] = {}
    for row in uses.sort_by([("count", "descending"), ("written", "ascending")]).to_pylist():
        each = found.get(row["closed"]) or found.setdefault(row["closed"], Candidate(row["key"]))
        each.counts.update({name: row[name] for name in COUNTS if row[name]})
        each.spellings[row["written"]] += row["count"]
        each.inside[row["written"]] += row["count"] - row["opens"]
    spelt_out = tally.filter(pc.field("long_form") != "")
    for row in spelt_out.sort_by([("count", "descending"), ("long_form", "ascending")]).to_pylist():
        short = found.get(row["key"].replace(" ", ""))
        if not _is_a_name(row["long_form"], row["written"], code):
            continue
        # "ALL" may be spelt out once, among a thousand uses of the word.
        if short and not short.long_form and 2 * _capitalised(short, row["written"]) > short.count:
            short.long_form = row["long_form"]
            if long := found.get(key_of(short.long_form, code).replace(" ", "")):
                long.short_form = long.short_form or row["written"]
    return sorted(found.values(), key=lambda each: (-each.count, each.key)), total


def _is_a_name(long_form: str, short: str, code: str) -> bool:
    """Letters can be found in a clause that merely mentions them."""
    words = long_form.lower().replace("-", " ").split()
    is_clean = all(word.replace("'", "").replace("’", "").isalnum() for word in words)
    is_other = short.lower() not in words and len(words) <= len(short) + 2
    return is_clean and is_other and not language(code).word(words[0]).is_function


def _capitalised(candidate: Candidate, short: str) -> int:
    return sum(n for written, n in candidate.spellings.items() if written[:2] == short[:2])


class Figures:
    """What speaks for and against each candidate of one corpus."""

    def __init__(self, candidates: list[Candidate], total: int, code: str) -> None:
        self.language: Language = language(code)
        self.total, self.by_key = total, {each.key: each for each in candidates}
        self.counts = sorted(each.count for each in candidates)
        self.longer: dict[str, list[int]] = defaultdict(list)
        """The counts of the phrases that are one word longer."""
        self.stems: dict[str, list[float]] = defaultdict(lambda: [0, 0])
        for each in candidates:
            if len(words := each.words) > 1:
                for part in (words[1:], words[:-1]):
                    self.longer[" ".join(part)].append(each.count)
            else:
                stem = self.stems[each.key[:STEM_LETTERS]]
                stem[0] += each.count
                stem[1] += self._expected(each)
        singles = (each for each in candidates if " " not in each.key)
        self.keyness = {each.key: _ratio(each.count, self._expected(each)) for each in singles}

    def of(self, each: Candidate) -> dict[str, float]:
        """By their names in the file of weights."""
        words, counts, count = each.words, each.counts, each.count
        content = [word for word in words if not self.language.word(word).is_function] or words
        keyness = [self.keyness.get(word, 0) for word in content]
        zipfs = [self.language.zipf(word) for word in content]
        longer, inside = self.longer.get(each.key, [0]), each.inside.total()
        written = each.spellings.most_common(1)[0][0].lower().replace("-", " ").split()

        def share(name: str) -> float:
            return counts[name] / (count + 0.5)

        def cased(has: list[bool]) -> float:
            return sum(n for n, yes in zip(each.inside.values(), has, strict=True) if yes) / (
                inside + 0.5
            )

        figures = {name: share(name) for name in COUNTS[3:8]} | {
            "always": 1,
            "rate": math.log10(count / (self.total + SMALL_CORPUS)) + 4,
            "rank": 3 - math.log10(10 + len(self.counts) - bisect.bisect(self.counts, count)),
            "countable": math.log1p(1e5 * counts["indefinite"] / (self.total + SMALL_CORPUS)),
            "explained": math.log1p(counts["named"] + counts["subject"] + counts["quoted"]),
            "alone": math.log1p(counts["alone"]),
            "once": count == 1,
            "spread": math.log10(counts["documents"] / count),
            "prose": share("prose"),
            "free_keyness": share("free") * max(keyness),
            "code": share("code"),
            "nested": max(longer) / (count + 0.5),
            "extended": math.log1p(sum(n > 1 for n in longer)),
            "keyness": max(keyness),
            "zipf": min(zipfs) / 3,
            "unknown": min(zipfs) < 1.5,
            "stem": max(_ratio(*self.stems[word[:STEM_LETTERS]]) for word in content),
            "capital": cased([text[0].isupper() and not text.isupper() for text in each.inside]),
            "upper": cased(
                [text[1:] != text[1:].lower() and " " not in text for text in each.inside]
            ),
            "identifier": any(c == "_" or c.isdigit() for c in each.key),
            "plural": len({text.lower()[-2:] for text in each.spellings}) > 1,
            "abbreviated": bool(each.long_form or each.short_form),
            "letters": math.log(len(content[-1])),
            "inflected": self.language.lemma(content[-1]) != content[-1],
        }
        if self.language.code == dictionary.LANGUAGE:
            parts = self.language.parts_of_speech(written[-1])
            figures |= dict(zip(PARTS_OF_SPEECH, parts, strict=True))
            figures |= {"english": 1, "listed": dictionary.has(each.key)}
        if len(words) > 1:
            figures |= self._of_phrase(each, content, written[0])
        else:
            figures["significance"] = math.log1p(count * max(keyness[0], 0))
        return figures

    def _of_phrase(self, each: Candidate, content: list[str], written: str) -> dict[str, float]:
        first, last = (self.by_key.get(word, each) for word in (content[0], content[-1]))
        figures = {
            "words": len(content) - 2,
            "linked": len(content) < len(each.words),
            "hyphenated": "-" in each.spellings.most_common(1)[0][0],
            "cohesion": math.log10(each.count / min(first.count, last.count)),
            "free_count": math.log1p(each.counts["free"]),
            "first_inflected": self.language.lemma(written) != written,
        }
        for name, word in (("first", first), ("last", last)):
            figures[f"{name}_keyness"] = self.keyness.get(word.key, 0)
            figures[f"{name}_zipf"] = self.language.zipf(word.key) / 3
            for column in ("article", "free_right"):
                figures[f"{name}_{column}"] = word.counts[column] / (word.count + 0.5)
        if self.language.code == dictionary.LANGUAGE:
            parts = zip(PARTS_OF_SPEECH, self.language.parts_of_speech(written), strict=True)
            figures |= {f"first_{name}": share for name, share in parts}
        return figures

    def _expected(self, word: Candidate) -> float:
        """Its count in as much general text."""
        forms = {text.lower() for text in word.spellings}
        return sum(10 ** (self.language.zipf(form) - 9) for form in forms) * self.total


def _ratio(count: float, expected: float) -> float:
    return math.log10((count + 0.1) / (expected + 0.1))
