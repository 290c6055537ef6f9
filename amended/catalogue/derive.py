"""The data sets that are made from others."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from amended import catalogue
from amended.corpora.planning import plan_shards
from amended.mining.miner import Miner
from amended.mining.sampling import CANDIDATES, sample
from amended.mining.settings import MiningSettings
from amended.storage import files, uris
from amended.tables import semcor
from amended.tables.reading import read_table
from amended.text.mentions import MENTIONS

WIKIPEDIA_MENTIONS = MiningSettings(per_concept=36, min_words=6, max_words=32, inflections=False)
MIN_EXAMPLE_WORD_LENGTH = 4


def derive(name: str, root: str, originals: str, show: Callable[[int, int], None]) -> pa.Table:
    """The table of a data set, from others under `root` and its own downloads in `originals`."""
    if name == "wikipedia-mentions":
        return _mine_wikipedia(root, show)
    if name == "semcor":
        tags = semcor.from_archive(uris.join(originals, "semcor.zip"))
        # A few keys are of senses that WordNet 3.0 no longer has.
        known = catalogue.load("wordnet-database", "senses", root).table["sense_id"].unique()
        return tags.filter(pc.or_(pc.is_in(tags["sense_id"], known), tags["sense_id"].is_null()))
    if name == "wordnet":
        senses = catalogue.load("wordnet-database", "glossary", root).table
        return _distinct(senses, ["concept", "definition"])
    if name == "wordnet-examples":
        examples = catalogue.load("wordnet-database", "mentions", root).table
        is_long = [len(c) >= MIN_EXAMPLE_WORD_LENGTH for c in examples["concept"].to_pylist()]
        examples = examples.filter(is_long).rename_columns({"text": "example"})
    else:
        examples = read_table(originals, "glossary", catalogue.data_sets()[name].columns).table
    return _without_wic_tsv(_distinct(examples, ["concept", "definition", "example"]), root)


def _mine_wikipedia(root: str, show: Callable[[int, int], None]) -> pa.Table:
    concepts = catalogue.load("paper-vocabulary", "concepts", root).table["concept"].to_pylist()
    miner = Miner(concepts, WIKIPEDIA_MENTIONS)
    shards = plan_shards(catalogue.locate("wikipedia", root))
    candidates = [CANDIDATES.empty_table()]
    for done, shard in enumerate(shards):
        show(done, len(shards))
        candidates.append(miner.mine(shard)[0])
    mentions = sample(pa.concat_tables(candidates), WIKIPEDIA_MENTIONS.per_concept)
    return mentions.select(MENTIONS.names)


def _distinct(table: pa.Table, names: list[str]) -> pa.Table:
    return table.group_by(names, use_threads=False).aggregate([])


def _without_wic_tsv(examples: pa.Table, root: str) -> pa.Table:
    """WiC-TSV took its sentences from these dictionaries, and must not be trained on."""
    [folder] = catalogue.locate("wic-tsv", root)
    held_out = {
        _letters(line.split("\t")[-1])
        for file in uris.expand(folder)
        if files.name(file.uri).endswith("_examples.txt")
        for line in uris.read_bytes(file.uri).decode().splitlines()
    }
    texts = examples["example"].to_pylist()
    return examples.filter([bool(text) and _letters(text) not in held_out for text in texts])


def _letters(sentence: str) -> str:
    """What two tokenisations of one sentence have in common."""
    return re.sub(r"[\W_]+", "", sentence.lower())
