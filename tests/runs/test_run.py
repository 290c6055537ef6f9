import json
import shutil

import pyarrow.parquet as pq
import pytest

from amended import Tagger
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.runs.run import Run
from amended.senses.summary import SUMMARY, summarise, tag
from amended.storage.parquet import read_table
from tests.toy import MONEY, RIVER, ToySpace, glossary, mentions, write_run, write_stage


@pytest.fixture
def folder(tmp_path):
    return write_run(tmp_path / "run")


def column(rows, name="concept"):
    return [row[name] for row in rows]


def test_stored_vectors_answer_without_the_model(folder):
    run = Run(str(folder))  # Its manifests name a model that cannot be loaded.
    hits = run.similar("Bank", k=100)
    assert column(hits)[0] == "coin"
    assert sorted(column(hits)) == ["cat", "coin", "shore"]
    assert hits[0]["score"] == pytest.approx(1 / 1.04**0.5)
    assert column(run.properties("cat", k=1), "property") == ["furry"]


def test_a_definition_or_an_unlisted_name_goes_through_the_model(folder):
    run = Run(str(folder), ToySpace())
    assert column(run.word("a river's edge", k=1)) == ["shore"]
    assert column(run.similar("a lender", k=2)) == ["bank", "coin"]


def test_examples_are_the_mentions_nearest_to_the_name(folder):
    run = Run(str(folder), ToySpace())
    assert column(run.examples("BANK", k=2), "text") == ["bank 4", "bank 0"]
    assert run.examples("cat") == []
    for slip in ("banc", "“Bank”,"):
        with pytest.raises(InputError, match=rf"no mention of '{slip}'\. Did you mean 'bank'"):
            run.examples(slip)


def test_each_sense_has_its_own_answers(tmp_path):
    run = Run(str(write_run(tmp_path, per_sense=True)), ToySpace())
    assert [sense.sense_id for sense in run.senses("bank")] == ["bank.1", "bank.2"]
    assert column(run.similar("bank", 1, "bank.2")) == ["shore"]
    assert column(run.examples("bank", 9, "bank.2"), "text") == ["bank 2"]
    assert column(run.properties("bank", 1, "bank.2"), "property") == ["wet"]
    assert sorted(column(run.similar("bank", 3))) == ["cat", "coin", "shore"]
    with pytest.raises(InputError, match=r"no sense 'bank\.9'"):
        run.similar("bank", 1, "bank.9")


@pytest.mark.parametrize("per_sense", [False, True])
def test_tagged_senses_are_the_words_senses_and_have_only_their_own_sentences(tmp_path, per_sense):
    write_run(tmp_path, per_sense)
    embedded = read_table(str(tmp_path / "embeddings"))
    tagger = Tagger(glossary("a lender", "a river's edge"), ToySpace(), threshold=0.99)
    tagged = tag(tagger, embedded)  # "bank 0" is too doubtful to get a sense.
    write_stage(tmp_path / "senses", tagged.drop_columns("embedding"))
    (tmp_path / "senses" / SUMMARY).write_text(json.dumps(summarise(tagged, tagger.glossary)))
    run = Run(str(tmp_path), ToySpace())
    assert [sense.definition for sense in run.senses("Bank")] == ["a lender", "a river's edge"]
    assert [sense.sense_id for sense in run.senses("coin")] == [""]
    assert column(run.examples("bank", 9, "bank.1"), "text") == ["bank 4"]
    assert column(run.examples("bank", 9, "bank.2"), "text") == ["bank 2"]
    assert column(run.similar("bank", 1, "bank.2")) == ["shore"]
    assert len(run.examples("bank", 9)) == 3


def test_examples_read_only_the_row_groups_that_hold_the_concept(tmp_path, monkeypatch):
    write_stage(tmp_path / "embeddings", files=["all.parquet"])
    table = mentions(*[("shore", RIVER)] * 95, *[("bank", MONEY)] * 5)
    pq.write_table(table, tmp_path / "embeddings" / "all.parquet", row_group_size=10)
    read, iter_batches = [], pq.ParquetFile.iter_batches

    def counting(*arguments, **options):
        for batch in iter_batches(*arguments, **options):
            read.append(batch.num_rows)
            yield batch

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", counting)
    assert len(Run(str(tmp_path)).examples("bank", k=9, anchor=MONEY)) == 5
    assert read == [10]


def made_by(folder, model, identity):
    write_stage(folder, inputs={"model": identity}, details={"model": model})


def test_vectors_of_another_model_are_refused(folder):
    with pytest.raises(InputError, match="another model than builtin:base@1"):
        Run(str(folder), ToySpace("builtin:base@1"))
    made_by(folder / "properties", "builtin:base@1", "builtin:base@1")
    with pytest.raises(InputError, match="properties/ was made by builtin:base@1"):
        Run(str(folder))


def test_a_moved_run_finds_its_model_and_a_retrained_model_is_refused(tmp_path):
    def train(model):
        write_stage(model)
        (model / "amended.json").write_text("{}")
        return ModelReference.pin(model).identity()

    old, new = tmp_path / "old", tmp_path / "new"
    made_by(old / "concepts", str(old / "model"), train(old / "model"))
    old.rename(new)
    assert Run(str(new)).model == str(new / "model")
    train(new / "model")
    with pytest.raises(InputError, match="moved, or replaced by another"):
        Run(str(new)).space.encode_names(["bank"])
    made_by(new / "concepts", "builtin:small@1", "builtin:small@1")
    assert Run(str(new)).model == "builtin:small@1"


def test_what_is_missing_is_named(folder):
    with pytest.raises(InputError, match="no such run folder"):
        Run(str(folder / "typo"))
    shutil.rmtree(folder / "properties")
    (folder / "embeddings" / "_manifest.json").unlink()
    run = Run(str(folder))
    assert [run.has(name) for name in ("concepts", "embeddings")] == [True, False]
    with pytest.raises(InputError, match="no properties/ folder"):
        run.properties("bank")
    with pytest.raises(InputError, match="unfinished"):
        run.examples("bank")
