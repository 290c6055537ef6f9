"""What an earlier release stored must still open, and mean the same.

Each folder in `fixtures/` was written by the release of its format version, from tiny random
models and the bundled example. Never rewrite one: add a folder for a new version.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import amended
from amended.catalogue import EXAMPLE
from amended.fitting.checkpoint import TrainingState
from amended.pipeline.inputs import Inputs
from amended.pipeline.recipe_files import load_recipe
from amended.pipeline.run import visit_stages
from amended.runs import report
from amended.runs.run import Run
from amended.storage import uris
from amended.storage.manifest import digest, read_manifest
from amended.storage.parquet import to_matrix

BFLOAT16_ROUNDING = 0.03


@pytest.fixture(params=["version-1"])
def stored(request):
    return Path(__file__).parent / "fixtures" / request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_the_model_gives_the_vectors_that_it_stored(stored):
    table = pq.read_table(stored / "run" / "embeddings")
    spans = [amended.Mention(row["text"], row["start"], row["end"]) for row in table.to_pylist()]
    vectors = amended.load(stored / "run" / "model").encode_mentions(spans)
    np.testing.assert_allclose(vectors, to_matrix(table["embedding"]), atol=BFLOAT16_ROUNDING)


def test_a_space_with_heads_gives_the_same_vectors(stored, expected):
    space = amended.load(stored / "space-with-heads")
    mention = space.encode_mentions([amended.Mention("The bank is for money.", 4, 8)])
    assert mention[0] @ expected["mention"] > 0.99
    assert space.encode_definitions(["a red fruit"])[0] @ expected["definition"] > 0.99


def test_the_language_model_knows_its_words_and_learns_more(stored, expected):
    model = amended.load_language_model(stored / "run" / "language-model")
    model.learn({"zindle": "to walk slowly in the rain"})
    scores = model.score("Do not ___ the soup.", ["glorp", "zindle"])
    assert scores == pytest.approx(expected["scores"], rel=0.01)


def test_a_distilled_language_model_keeps_its_inflections():
    folder = Path(__file__).parent / "fixtures" / "language-model-2"
    model = amended.load_language_model(folder / "model")
    expected = json.loads((folder / "expected.json").read_text())
    assert model.network.vocabulary.encode("Snerdling glorps") == expected["ids"]
    scores = model.score("We ___ and glorped.", ["glorp", "snerdle"])
    assert scores == pytest.approx(expected["scores"], rel=1e-4)


def test_the_run_answers_questions_and_its_recipe_and_report_open(stored):
    run = Run(str(stored / "run"))
    assert run.model == str(stored / "run" / "model")
    assert "crane" in run.examples("crane")[0]["text"].lower()
    assert load_recipe(str(stored / "run" / "recipe.yaml")).mine.per_concept == 2
    assert "crane" in report.render(str(stored / "run"))


def test_a_checkpoint_opens(stored, expected):
    state = TrainingState.load(stored / "checkpoint")
    assert state.progress.step == expected["checkpoint_step"]
    assert state.weights.keys() == state.best("names").keys()
    assert len(state.optimizer) == 3 * sum(name.endswith("correction") for name in state.weights)


def test_every_stage_that_was_finished_still_has_its_fingerprint(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))
    for name in ("backbone/config.json", "causal/config.json", "coda21.json"):
        uris.write_bytes(name, b"{}")
    seen = []

    def compare(name, stage):
        made, wanted = read_manifest(folder := str(stored / "run" / name)), stage.wanted()
        # The other inputs were not kept with the run, so only their roles can be compared.
        kept = {"corpus", "mentions", "model", "table", "embeddings"}
        inputs = {r: (wanted if r in kept else made).inputs[r] for r in wanted.inputs}
        assert (wanted.stage, inputs, wanted.settings) == (made.stage, made.inputs, made.settings)
        assert digest([wanted.stage, inputs, wanted.settings]) == made.fingerprint
        assert inputs != wanted.inputs or wanted.fingerprint == made.fingerprint
        seen.append(name)
        return folder

    visit_stages(load_recipe(str(stored / "run" / "recipe.yaml")), Inputs(), False, compare)
    assert len(seen) == 8


def test_a_space_that_sees_the_word_gives_the_same_vectors():
    stored = Path(__file__).parent / "fixtures" / "tagger-2"
    expected = json.loads((stored / "expected.json").read_text())
    space = amended.load(stored / "model")
    mention = space.encode_mentions([amended.Mention("a red bank", 6, 10)])
    assert mention[0] @ expected["mention"] > 0.99
    assert space.encode_definitions(["by the water"], ["bank"])[0] @ expected["definition"] > 0.99


def test_a_file_of_tags_is_brought_up_to_date_without_tagging_its_old_texts(amended_command):
    fixtures = Path(__file__).parent / "fixtures"
    shutil.copytree(fixtures / "tags-1", ".", dirs_exist_ok=True)
    shutil.copytree(fixtures / "tagger-2" / "model", "model")
    before = Path("tags.csv").read_bytes().splitlines()
    Path("texts", "new.txt").write_text("The bank is red.\n")
    tag = ["tag", "texts", "--glossary", "glossary.tsv", "--model", "model", "--out", "tags.csv"]
    reply = amended_command(*tag)
    assert (reply["files"], reply["files_tagged"]) == (2, 1)
    added = [b',"guess","checked"', *[b',"bank.money",'] * 2]
    assert Path("tags.csv").read_bytes().splitlines()[:3] == [*map(bytes.__add__, before, added)]
