import json
import math
import subprocess
import sys

import pytest

from amended.cli.main import main
from tests.bag_of_words import BagOfWords
from tests.toy import ToySpace, write_run


@pytest.fixture
def run(tmp_path):
    return str(write_run(tmp_path / "run"))


@pytest.fixture
def toy_model(monkeypatch):
    monkeypatch.setattr("amended.encoders.models.load", lambda model: ToySpace())


@pytest.fixture
def ask(capsys, toy_model):
    def ask(*arguments):
        assert main(["query", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return ask


def test_similar_needs_neither_the_model_nor_ray(run):
    script = (
        "import sys; from amended.cli.main import main; code = main(sys.argv[1:]);"
        "sys.exit(code or ', '.join({'ray', 'mlflow', 'torch'} & set(sys.modules)) or 0)"
    )
    command = [sys.executable, "-c", script, "query", "similar", "bank", "--run", run, "--top", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[-2:] == ["0.98", "coin"]


def test_word_and_examples(run, ask):
    assert ask("word", "a river's edge", "--run", run)["concepts"][0]["concept"] == "shore"
    examples = ask("examples", "bank", "--run", run, "--top", "2")["examples"]
    assert [example["text"] for example in examples] == ["bank 4", "bank 0"]


def test_each_sense_is_answered_apart(tmp_path, ask):
    run = str(write_run(tmp_path, per_sense=True))
    hits = ask("similar", "bank", "--run", run, "--top", "1")["concepts"]
    assert [(h["for_sense"], h["concept"]) for h in hits] == [
        ("bank.1", "coin"),
        ("bank.2", "shore"),
    ]


def test_sense_ranks_the_definitions_and_none(ask):
    definitions = ["--definition", "a lender", "a river's edge", "--definition", "a lender"]
    verdict = ask("sense", "Banks by the shore", "bank", *definitions, "--model", "toy")
    total = math.exp(10) + math.exp(5) + 1
    assert verdict["senses"] == [
        {"definition": "a river's edge", "probability": pytest.approx(math.exp(10) / total)},
        {"definition": "a lender", "probability": pytest.approx(1 / total)},
    ]
    assert verdict["none_probability"] == pytest.approx(math.exp(5) / total)


def test_sense_answers_for_each_occurrence_of_a_phrase(capsys, monkeypatch):
    monkeypatch.setattr("amended.encoders.models.load", lambda model: BagOfWords())
    text = "Hot dogs pant, so I ate a hot dog."
    question = ["query", "sense", text, "hot  dog", "--definition", "a snack", "a snack "]
    assert main([*question, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["occurrences"]
    assert [text[each["start"] : each["end"]] for each in found] == ["Hot dogs", "hot dog"]
    assert [len(each["senses"]) for each in found] == [1, 1]
    assert main(question) == 0
    assert "I ate a [hot dog]." in capsys.readouterr().out


def test_similar_suggests_a_spelling(run, tmp_path, monkeypatch, capsys):
    space = ToySpace()
    space.vectors["bnak"] = space.vectors["cat"]
    monkeypatch.setattr("amended.encoders.models.load", lambda model: space)
    assert main(["query", "similar", "bnak", "--run", run]) == 0
    assert "Did you mean 'bank'?" in capsys.readouterr().err


def test_sense_works_with_a_real_model_folder(tiny_space, capsys):
    question = ["sense", "We fished from the bank.", "bank", "--definition", "a river's edge"]
    assert main(["query", *question, "--model", str(tiny_space)]) == 0
    rows = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines() if "%" in line]
    assert sorted(text.strip() for _, text in rows) == ["(none of these)", "a river's edge"]
    assert sum(int(share.rstrip("%")) for share, _ in rows) == 100


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (["examples", "banc", "--run", "run"], "Did you mean 'bank'"),
        (["similar", "bank", "--run", "nowhere"], "no such run folder"),
        (["similar", "bank", "--run", "."], "no concepts/ folder"),
        (["sense", "A banker.", "bank", "--definition", "x", "--model", "x"], "does not contain"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(run, monkeypatch, capsys, question, cause):
    monkeypatch.chdir(f"{run}/..")
    assert main(["query", *question]) == 2
    assert cause in capsys.readouterr().err
