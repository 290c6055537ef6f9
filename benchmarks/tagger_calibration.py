"""Fit a tagger's calibration on the development sets, as was done for the built-in ones.

python benchmarks/tagger_calibration.py MODEL semeval2007.data.xml --data data --glossary FOLDER

A recipe calibrates on held-out documents of its own corpus, which knows one dictionary alone. This
uses three: WordNet, held-out words of Oxford's, and the `examples.jsonl` of a user's glossary.
"""

import argparse

import numpy as np

import amended
from amended import catalogue
from amended.evaluation import sense_choice, tags, wsd
from amended.fitting.tagger.calibrating import Trial, fit_calibration, trials
from amended.senses.calibration import Evidence, weigh
from amended.senses.glossary import Glossary, Sense
from amended.senses.labels import read_labels
from amended.senses.scoring import Scorer

OXFORD_MENTIONS = 900
REPEATS = {"semeval": 2, "oxford": 1, "glossary": 4}
"""So that the smaller sets count for as much as the larger."""


def development_sets(semeval: str, data: str, folder: str) -> dict[str, list]:
    """For each set, its mentions, their senses, and the ids of the right ones."""
    wordnet = Glossary(catalogue.load("wordnet-database", "senses", data).table)
    instances = wsd.read(semeval)
    oxford = sense_choice.read(catalogue.load("oxford-examples", "mentions", data).table, "oxford")
    senses = {
        word: tuple(Sense(word, each, each) for each in definitions)
        for word, definitions in zip(oxford.words, oxford.choices(), strict=True)
    }
    glossary = Glossary(f"{folder}/glossary.tsv")
    labels = read_labels(f"{folder}/examples.jsonl", glossary)
    return {
        "semeval": [
            [each.mention for each in instances],
            wsd.choices(wordnet, instances),
            [each.keys for each in instances],
        ],
        "oxford": [
            oxford.mentions[:OXFORD_MENTIONS],
            [senses[word] for word in oxford.words[:OXFORD_MENTIONS]],
            [{each} for each in oxford.definitions[:OXFORD_MENTIONS]],
        ],
        "glossary": [
            [label.mention for label in labels],
            [tuple(glossary.senses_of(label.concept)) for label in labels],
            [{label.sense.sense_id} for label in labels if label.sense],
        ],
    }


def main() -> None:
    """Print the calibration, and how it does on each set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("semeval")
    parser.add_argument("--data", default="data")
    parser.add_argument("--glossary", default="data/senses/coarse")
    options = parser.parse_args()
    space = amended.load(options.model)
    found: dict[str, list[Trial]] = {}
    sets = development_sets(options.semeval, options.data, options.glossary)
    for name, (mentions, choices, answers) in sets.items():
        found[name] = trials(Scorer(space), space.encode_mentions(mentions), choices, answers)
    calibration = fit_calibration(
        [trial for name, some in found.items() for trial in some * REPEATS[name]], space.calibration
    )
    print(repr(calibration))
    for name, tried in found.items():
        some = [trial for trial in tried if not trial.is_taught]
        each = [weigh(calibration, Evidence(*(x[None] for x in t.evidence)))[0, :-1] for t in some]
        is_right = np.array([t.is_right[p.argmax()] for t, p in zip(some, each, strict=True)])
        error = tags.calibration_error(np.array([p.max() for p in each]), is_right)
        print(f"{name}: accuracy {100 * is_right.mean():.1f}, calibration error {error:.1f}")


if __name__ == "__main__":
    main()
