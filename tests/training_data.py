"""Small tables in which a tiny model can find a pattern."""

import pyarrow as pa

from amended.fitting.space.plan import plan_training
from amended.fitting.space.settings import SpaceSettings
from tests.tiny import WORDS

THINGS = WORDS.split()[-15:-3]
COLOURS = ["red", "green", "small", "large"]
CONCEPTS = [f"{colour} {thing}" for colour in COLOURS for thing in THINGS]


def tables():
    """Pairs, sense-labelled mentions and definitions, each of which gives its concept away."""
    pairs, mentions, definitions = [], [], []
    for concept in CONCEPTS:
        colour, thing = concept.split()
        definitions.append({"concept": concept, "definition": f"a {thing} that is {colour}"})
        for word, other in [(colour, thing), (thing, colour)]:
            pairs.append({"concept": concept, "property": word})
            mention = {"text": f"{concept} is {word} as {other}", "start": 0, "end": len(concept)}
            mentions.append({"concept": concept, "definition": f"to be {word}", **mention})
    return [pa.Table.from_pylist(rows) for rows in (pairs, mentions, definitions)]


def plan(folder, data=None, exclude=(), **settings):
    """The plan for these tables, or for all three. None stands for a table that is not given."""
    given = [[] if table is None else [table] for table in data or tables()]
    return plan_training(SpaceSettings(**settings), str(folder), *given, exclude)
