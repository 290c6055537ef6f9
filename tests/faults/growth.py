"""`amended tag`, with a stand-in model that seems slow and once kills its own machine.

Readers and models leave a file that says where they ran. It ends when only the head is left.
"""

import contextlib
import os
import sys
from functools import partial
from pathlib import Path

import psutil
import ray

from amended.cli.main import main
from amended.pipeline import inputs
from amended.pipeline.stages.tag import TagCorpus
from amended.senses.tagger import Tagger
from tests.bag_of_words import BagOfWords
from tests.servers import wait_until

HERE = Path.cwd()


def note(role):
    node = ray.get_runtime_context().get_node_id()
    (own,) = (each["Resources"] for each in ray.nodes() if each["NodeID"] == node)
    kind = "gpu" if own.get("GPU") else "cpu" if own.get("CPU") else "head"
    (HERE / f"seen {role} {kind} {node}").touch()


class Model(BagOfWords):
    def encode_mentions(self, mentions):
        if any("number 99." in each.text for each in mentions):
            with contextlib.suppress(FileExistsError):
                (HERE / "killed").touch(exist_ok=False)
                raylet = psutil.Process().parent()
                assert raylet.name() == "raylet"
                raylet.kill()
                os._exit(1)
        return super().encode_mentions(mentions)


def make_glossary(glossary):
    note("reader")
    return glossary


def make_tagger(glossary, wrap):
    note("model")
    os.environ["AMENDED_DEVICE"] = "cpu"  # The GPU is only a number.
    return Tagger(glossary, wrap(Model()))


inputs.LARGE_CORPUS_BYTES, inputs.SECONDS_PER_TEXT = 0, 50
TagCorpus.glossary_maker = lambda self, work: partial(make_glossary, self.senses)
TagCorpus.tagger_maker = lambda self, work: partial(make_tagger, self.senses)
assert main(["tag", *sys.argv[1:]]) == 0
ray.init()
wait_until(lambda: sum(node["Alive"] for node in ray.nodes()) == 1)
