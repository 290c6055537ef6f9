"""What `amended tag` need not do again: after corrections, a new file, or Ctrl-C."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from amended.corpora import folders, planning
from amended.encoders import models
from amended.pipeline import corpus_steps, inputs, kept_vectors
from amended.pipeline.inputs import Inputs
from amended.pipeline.stages import mine, tag_parts
from amended.pipeline.stages.tag import TagCorpus
from amended.senses.settings import TagSettings
from amended.storage import uris
from amended.storage.parquet import read_table
from tests.bag_of_words import Reader

GLOSSARY = """concept,sense_id,definition
bank,bank.money,a lender of money
bank,bank.river,the edge of a river
crane,crane.bird,a bird of the river
crane,crane.machine,a machine that lifts
"""
WORDS = ["money", "river", "bird", "lifts", "edge", "lender"]


class Model(Reader):
    """A tag depends on the rest of its document, and on the rest of the glossary."""

    def __init__(self):
        super().__init__(like_document=3, like_nearby=2, like_title=1, in_field=9, definition=2)
        self.read, self.stop_at = [], None

    def encode_mentions(self, mentions):
        if self.stop_at is not None and len(self.read) >= self.stop_at:
            raise KeyboardInterrupt
        mentions = list(mentions)
        self.read += [each.text for each in mentions]
        return super().encode_mentions(mentions)

    def glance(self, mentions):
        self.read += [each.text for each in mentions]
        return super().glance(mentions)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("model/amended.json", json.dumps({"test": str(tmp_path)}))
    write("glossary.csv", GLOSSARY)
    model = Model()
    monkeypatch.setattr(models, "load", lambda _: model)
    return model


@pytest.fixture
def tag(amended_command, model):
    def run(*flags, **options):
        model.read.clear()
        given = ["texts", "--glossary", "glossary.csv", "--model", "model", *flags]
        return amended_command("tag", *given, **options)

    return run


def write(name, text):
    uris.write_bytes(name, text.encode())


def sentences(seed, count):
    choose = random.Random(seed).choice
    subjects = (f"The {choose(['bank', 'crane'])} {seed}x{number}" for number in range(count))
    return [f"{each} has {choose(WORDS)} and {choose(WORDS)}." for each in subjects]


@pytest.mark.parametrize(
    ("first", "second"), [("out", "out"), ("a.csv", "a.csv"), ("a.csv", "b.csv")]
)
def test_a_round_of_corrections_encodes_only_what_is_new(tag, model, first, second):
    for number in range(5):
        write(f"texts/{number}.txt", " ".join(sentences(number, 20)))
    before = tag()["tags"]
    tag("--out", first)
    row = before[0]
    write("examples.csv", f"concept,sense_id,text\n{row['concept']},,{row['text']}")
    write("glossary.csv", GLOSSARY.replace("a lender of money", "money that lifts"))
    tag("--examples", "examples.csv", "--out", second, "--overwrite")
    assert set(model.read) <= {row["text"]}

    fresh = tag("--examples", "examples.csv")["tags"]
    assert (
        pq.read_table(second if second == "out" else f".{second}.amended/tags").to_pylist() == fresh
    )
    cranes = [[each for each in rows if each["concept"] == "crane"] for rows in (before, fresh)]
    assert cranes[0] != cranes[1]  # Which is why their rows cannot simply be kept.


def test_kept_vectors_may_be_lost_and_those_of_a_removed_file_go(tag, model):
    for number in range(3):
        write(f"texts/{number}.txt", " ".join(sentences(number, 40)))
    tag("--out", "out")
    stored = [path for path in Path("out").rglob("*.npz") if path.parent.name != "glossary"]
    for path in stored:
        path.write_bytes(path.read_bytes()[:99])
    Path("texts/1.txt").unlink()
    assert tag("--out", "out")["files_tagged"] == 0
    assert sum(path.exists() for path in stored) == 2
    tag("--out", "out", "--threshold", 0, "--overwrite")
    shutil.rmtree("out/_amended")
    assert tag("--out", "out", "--threshold", 0)["skipped"]
    assert pq.read_table("out").to_pylist() == tag("--threshold", 0)["tags"]


def test_a_new_file_rewrites_no_part_of_another(tag):
    def parts():
        return {(p.name, p.stat().st_ino, p.stat().st_mtime_ns) for p in Path("out").glob("part-*")}

    before = set()
    for name in "mzanb":
        write(f"texts/{name}.txt", " ".join(sentences(name, 3)))
        tag("--out", "out")
        assert before < (before := parts())
    assert pq.read_table("out").to_pylist() == tag()["tags"]


def test_parts_stay_and_vectors_are_found_on_s3(tag, model, bucket):
    for name in "ba":
        write(f"texts/{name}.txt", " ".join(sentences(name, 3)))
        assert tag("--out", f"{bucket}/out")["files_tagged"] == 1
    tag("--out", f"{bucket}/out", "--threshold", 0, "--overwrite")
    assert not model.read
    assert read_table(f"{bucket}/out").to_pylist() == tag("--threshold", 0)["tags"]


@pytest.mark.parametrize("seed", range(5))
def test_there_is_always_a_name_between_two_parts(seed):
    chance, names = random.Random(seed), tag_parts.names_between(None, None, 3)
    assert names[0] == "part-000000.parquet"
    for _ in range(100):
        at, count = (
            chance.choice([0, 1, len(names), chance.randrange(len(names))]),
            chance.randint(1, 12),
        )
        low, high = [None, *names, None][at : at + 2]
        names[at:at] = tag_parts.names_between(low, high, count)
        assert names == sorted(set(names))


FORMS = {
    "a.csv": lambda lines: "\n".join(["text", *lines]).encode(),
    "a.txt.gz": lambda lines: gzip.compress(" ".join(lines).encode()),
    "a.md": lambda lines: "\n\n".join(lines).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_ctrl_c_inside_a_file_keeps_what_was_encoded(tag, model, monkeypatch, name):
    monkeypatch.setattr(kept_vectors, "SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr(kept_vectors, "CHARACTERS_PER_THREAD", 20)
    uris.write_bytes(f"texts/{name}", FORMS[name](sentences(0, 100)))
    model.stop_at = 50
    tag("--out", "out", exit_code=130)
    done, model.stop_at = set(model.read), None
    tag("--out", "out")
    assert len(done) >= 50
    assert done.isdisjoint(model.read)
    assert pq.read_table("out").to_pylist() == tag()["tags"]


def test_mining_goes_on_inside_a_file(amended_command, monkeypatch):
    monkeypatch.setattr(corpus_steps, "CHARACTERS_PER_RUN", 1000)
    uris.write_bytes("a.csv", FORMS["a.csv"](sentences(0, 100)))
    command = ["mine", "a.csv", "--concepts", "example-concepts", "--per-concept", 9, "--out"]
    runs, real = [], mine.write_candidates

    def stop_once(uri, table):
        runs.append(uri)
        if len(runs) == 3:
            raise KeyboardInterrupt
        return real(uri, table)

    monkeypatch.setattr(mine, "write_candidates", stop_once)
    amended_command(*command, "out", exit_code=130)
    reply = amended_command(*command, "out")
    assert [uri[-7] for uri in runs] == ["0", "1", "2", "2", "3"]
    monkeypatch.setattr(corpus_steps, "CHARACTERS_PER_RUN", 10**6)
    assert reply["rows"] == amended_command(*command, "whole")["rows"]
    assert pq.read_table("out") == pq.read_table("whole")


def stage(*corpus):
    return TagCorpus(Inputs(), corpus, "glossary.csv", None, "model", TagSettings())


def test_the_mentions_decide_what_is_small_and_not_the_bytes(model):
    write("dense.txt", "The bank. " * 5000)
    write("sparse.txt", "Nothing to be found here.\n" * 20_000)
    assert [stage(name).is_small() for name in ("dense.txt", "sparse.txt")] == [False, True]


def test_the_driver_only_lists_a_large_corpus(model, bucket, monkeypatch):
    monkeypatch.setattr(inputs, "LARGE_CORPUS_BYTES", 100)
    for number in range(5):
        write(f"{bucket}/texts/{number}.txt", "The bank. " * 20)
    monkeypatch.setattr("amended.storage.s3.open_file", pytest.fail)
    large = stage(f"{bucket}/texts")
    large.check()
    before = large.wanted().fingerprint
    assert not large.is_small()
    write(f"{bucket}/texts/3.txt", "The tank. " * 20)
    assert large.wanted().fingerprint != before


def test_checking_lists_each_argument_a_fixed_number_of_times(model, monkeypatch):
    listed, real = [], folders.list_corpus
    monkeypatch.setattr(folders, "list_corpus", lambda source: listed.append(1) or real(source))
    for number in range(40):
        write(f"texts/{number}.txt", "The bank.")
    stage(*map(str, Path("texts").iterdir())).check()
    assert len(listed) <= 3 * 40
    assert len(planning.name_files(["texts"])) == 40
