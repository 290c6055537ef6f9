"""No command exits with 0 on fewer rows than it was given."""

import errno
import json
import resource
import shutil
import signal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from amended.catalogue import EXAMPLE
from amended.errors import ReplacedError
from amended.pipeline.stages import embed, mine
from amended.runs.run import Run
from amended.storage import uris

PART = "part-000000.parquet"


@pytest.fixture
def commands(amended_command, tiny_space):
    shutil.copy(EXAMPLE / "corpus.txt", ".")
    return {
        "mine": ["mine", "corpus.txt", "--concepts", "example-concepts", "--out", "mentions"],
        "embed": ["embed", "mentions", "--model", tiny_space, "--out", "run/embeddings"],
        "senses": ["senses", "run/embeddings", "--glossary", "example-glossary", "--out", "senses"],
        "export": ["export", "run/embeddings", "--format", "csv", "--out", "out/table.csv"],
    }


@pytest.fixture
def embeddings(amended_command, commands):
    amended_command(*commands["mine"])
    assert amended_command(*commands["embed"])["rows"]["written"] > embed.MIN_PIECE_ROWS
    return Path("run/embeddings")


def remove(folder):
    (folder / PART).unlink()


def truncate(folder):
    (folder / PART).write_bytes((folder / PART).read_bytes()[:-9])


def shorten(folder):
    pq.write_table(pq.read_table(folder / PART)[:5], folder / PART)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(remove, f"lost {PART}"), (truncate, f"{PART} is cut short"), (shorten, "should hold")],
)
def test_a_damaged_output_is_refused_by_readers_and_rebuilt_by_its_stage(
    amended_command, commands, embeddings, damage, cause
):
    whole = pq.read_table(embeddings)
    damage(embeddings)
    for reader in ("senses", "export"):
        assert cause in amended_command(*commands[reader], exit_code=2)
    for pattern in ("run", "r*/embeddings", "run/embeddings/*.parquet"):
        assert cause in amended_command("export", pattern, *commands["export"][2:], exit_code=2)
    assert not amended_command(*commands["embed"])["skipped"]
    assert pq.read_table(embeddings).equals(whole)


def test_readers_go_by_the_manifest(amended_command, commands, embeddings):
    rows = pq.read_table(embeddings).num_rows
    shutil.copy(embeddings / PART, embeddings / "part-000000 (copy).parquet")
    assert amended_command(*commands["export"])["rows"] == rows

    (embeddings / "_amended").mkdir()
    (embeddings / "_manifest.json").unlink()
    assert "is unfinished" in amended_command(*commands["export"], "--overwrite", exit_code=2)


def test_truncated_weights_are_named(amended_command, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/version-1/run/model", "model")
    weights = Path("model/mention/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])
    command = ["embed", "example-concepts", "--kind", "name", "--model", "model", "--out", "out"]
    assert "mention/model.safetensors is cut short" in amended_command(*command, exit_code=2)


def test_mentions_that_are_replaced_while_they_are_embedded(amended_command, commands, monkeypatch):
    amended_command(*commands["mine"])
    pq.write_table(whole := pq.read_table("mentions"), "own.parquet", row_group_size=100)
    command, real = [commands["embed"][0], "own.parquet", *commands["embed"][2:]], embed.write_table
    with monkeypatch.context() as patch:
        replace = lambda *part: (real(*part), pq.write_table(whole[:72], "own.parquet"))  # noqa: E731
        patch.setattr(embed, "write_table", replace)
        assert "changed while embed was running" in amended_command(*command, exit_code=2)
    assert uris.list_files("run") == []
    assert amended_command(*command)["rows"]["written"] == 72


def test_a_corpus_that_changes_while_it_is_mined(amended_command, commands, monkeypatch):
    real = mine.write_candidates
    cut = lambda *arguments: (Path("corpus.txt").write_text("A bank."), real(*arguments))[1]  # noqa: E731
    monkeypatch.setattr(mine, "write_candidates", cut)
    message = amended_command(*commands["mine"], exit_code=2)
    assert "The corpus (corpus.txt) changed while mine was running" in message
    assert uris.list_files("mentions") == []


def test_work_on_a_corpus_that_was_changed_and_restored_is_not_resumed(
    amended_command, commands, monkeypatch
):
    rows = amended_command(*commands["mine"][:-1], "whole")["rows"]
    corpus, real = Path("corpus.txt").read_bytes(), mine.Miner
    blank = lambda: Path("corpus.txt").write_bytes(corpus[:500].ljust(len(corpus)))  # noqa: E731
    with monkeypatch.context() as patch:
        patch.setattr(mine, "Miner", lambda *arguments: blank() and real(*arguments))
        patch.setattr(mine, "plan_ranges", lambda _: signal.raise_signal(signal.SIGINT))
        amended_command(*commands["mine"], exit_code=130)
    Path("corpus.txt").write_bytes(corpus)
    assert amended_command(*commands["mine"])["rows"] == rows


def test_a_stopped_stage_goes_on_in_this_process(amended_command, commands, monkeypatch):
    rows = amended_command(*commands["mine"])["rows"]["written"]
    real = embed.write_table

    def stop_at_the_second_part(uri, table):
        return real(uri, table) if uri.endswith(PART) else signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(embed, "write_table", stop_at_the_second_part)
        amended_command(*commands["embed"], exit_code=130)
    assert amended_command(*commands["embed"])["rows"]["written"] == rows
    assert "1 of 2 parts are already done" in amended_command.log


@pytest.mark.parametrize("was_asked_before", [True, False])
def test_an_open_run_never_answers_from_half_a_table(
    amended_command, commands, embeddings, was_asked_before
):
    run = Run("run")
    assert not was_asked_before or run.examples("bank")
    amended_command(*commands["mine"], "--per-concept", 1, "--overwrite")
    amended_command(*commands["embed"], "--overwrite")
    with pytest.raises(ReplacedError, match="replaced or removed"):
        run.examples("bank")


def test_an_export_that_runs_out_of_room_is_named_and_leaves_nothing(embeddings):
    from amended.tables.export import export

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"out/table\.csv") as failure:
            export(str(embeddings), "csv", "out/table.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert list(Path("out").iterdir()) == []


def test_an_export_never_replaces_part_of_an_output(amended_command, commands, embeddings):
    command = [*commands["export"][:-1], f"mentions/{PART}", "--overwrite"]
    assert "is part of the output of mine" in amended_command(*command, exit_code=2)
    assert json.loads(Path("mentions/_manifest.json").read_text())["stage"] == "mine"
