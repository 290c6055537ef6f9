"""How often `compare` finds a difference between random halves of one corpus.

    python benchmarks/halves.py CORPUS

The corpus's documents are dealt to two sides, and joined into 1 or 3 files a side or left whole.
The words are 36 of its common nouns. Each word's senses are found once, in one sample, so that a
deal needs no model.
"""

import argparse
import random
from collections import Counter, defaultdict

import numpy as np
from discovery_words import Encoder

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from amended.discovery import census, change
from amended.discovery.frequency import measure_frequencies
from amended.discovery.results import DIFFERENT, WordChange
from amended.discovery.sides import SIDE
from amended.discovery.yardstick import Yardstick
from amended.mining.sampling import pattern_of
from amended.senses.groups import NOISE, cluster
from amended.terms import counting, ranking
from amended.text.occurrences import Finder

WORDS, SIDES = 36, ["a", "b"]


def deal(found: list, senses: dict, is_joined: bool, seed: int) -> list[WordChange]:
    """The verdicts on one pair of halves. Runs pay no heed to where one file ends."""
    order = random.Random(seed).sample(range(len(found)), len(found))
    cut = SIDES if is_joined else []
    size = sum(len(document.text) for document, _ in found)
    keys = {census.place_key(side, mention) for side in SIDES for _, mention in senses}
    block = max(size // len(SIDES) // census.BLOCKS_OF_A_SIDE, census.SHORTEST_BLOCK)
    counted, rows = census.Counting(census.Plan(cut, block, keys), 0), defaultdict(dict)
    for number, side in enumerate(SIDES):
        # In the corpus's own order, in which neighbours share their subjects.
        for document, occurrences in (found[n] for n in sorted(order[number::2])):
            counted.read(side, document, occurrences)
            for each in (e for e in occurrences if (e.concepts[0], e.mention) in senses):
                sense = senses[each.concepts[0], each.mention]
                row = {"concept": each.concepts[0], SIDE: side, "source": document.file}
                row |= each.mention._asdict() | {"sense_id": sense != NOISE, "sense": sense + 1}
                rows[each.concepts[0]][side, each.mention] = row
    sides = counted.sides()
    positions = {}
    for side in sides.values():
        at = side.positions()
        positions |= {key: at[block] for key, block in side.blocks.items()}
    frequencies, words = measure_frequencies(rows, sides, cut), []
    for concept, own in rows.items():
        words.append(word := WordChange.unmentioned(concept, len(SIDES)))
        word.frequency = frequencies[concept]
        word.mentions = [sum(key[0] == side for key in own) for side in SIDES]
        if min(word.mentions) >= change.FEWEST_MENTIONS:
            labels = np.array([row["sense"] for row in own.values()])
            layout = change.Layout(SIDES, cut, positions)
            word.p_value = change.p_of_senses(list(own.values()), labels, layout)
    return change.rank(words)


def main() -> None:
    """Print a line for each way of filing the halves."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--model", default="builtin:fast")
    parser.add_argument("--deals", type=int, default=40)
    parser.add_argument("--mentions", type=int, default=200, help="of each word, on both sides")
    options = parser.parse_args()
    documents = [d for s in plan_shards(options.corpus) for d in read_documents(s, Counter())]
    terms = ranking.rank(counting.tally(documents, "en"), "en")
    words = [term.concept for term in terms if term.is_everyday][: 3 * WORDS : 3]
    found = list(Finder(words, "en").find_all(documents))
    uses = defaultdict(dict)
    for each in (each for _, occurrences in found for each in occurrences):
        uses[each.concepts[0]][pattern_of(each.mention)] = each.mention
    space, senses = Encoder(options.model).space, {}
    yardstick = Yardstick.of(space)
    for word, own in uses.items():
        sample = random.Random(0).sample([*own.values()], min(options.mentions, len(own)))
        labels = cluster(yardstick.view(space.encode_mentions(sample)), yardstick.spread, 3)
        senses |= {(word, mention): n for mention, n in zip(sample, labels.tolist(), strict=True)}
    several = len({word for (word, _), label in senses.items() if label > 0})
    print(f"{len(documents)} documents; {len(words)} words, {several} of them with several senses")
    for name, is_joined in (("1 or 3 files", True), ("whole documents", False)):
        deals = [deal(found, senses, is_joined, seed) for seed in range(options.deals)]
        alarms = sum(any(word.status in DIFFERENT for word in each) for each in deals)
        tested = [word for each in deals for word in each if word.p_value is not None]
        low = [np.mean([p <= 0.05 for p in own]) for own in zip(*map(_p, tested), strict=True)]
        print(
            f"| {name} | deals with any verdict {alarms} of {len(deals)} | words tested "
            f"{len(tested) / len(deals):.0f} | p up to 0.05: senses {low[0]:.1%}, "
            f"frequencies {low[1]:.1%} |",
            flush=True,
        )


def _p(word: WordChange) -> tuple[float, float]:
    return word.p_value, word.frequency.p_value


if __name__ == "__main__":
    main()
