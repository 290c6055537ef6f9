from pathlib import Path

import pytest

from amended.cli.main import main

GLOSSARY = """\
term,definition,aliases,pos,Owner
bank,A firm that keeps money and makes loans,,,Ann
bank,A firm which makes loans and keeps people's money,,,
bank,The edge of a river,,,
merge,To join two histories,,verb,
merge,The joining of two histories,,noun,
coroutine,,,,Bo
pull request,A proposal to merge a branch,PR,,
public relations,How a firm is seen,PR|press-work,,
press work,Writing for newspapers,,,
HEAD,The current commit,,,
refspec,See pathspec.,,,
treeish,See HEAD.,,,
,,,,stray
"""


def test_it_shows_how_a_glossary_is_read_and_what_will_cause_trouble(amended_command, capfd):
    Path("terms.csv").write_text(GLOSSARY)
    reply = amended_command("glossary", "terms.csv")
    assert (reply["terms"], len(reply["senses"]), reply["other_columns"]) == (9, 12, ["Owner"])
    assert [(each["kind"], each["concept"]) for each in reply["troubles"]] == [
        *(("no definition", "coroutine"), ("no definition", "refspec")),
        *(("shared alias", "pull request"), ("shared alias", "public relations")),
        *(("alike senses", "bank"), ("everyday word", "bank"), ("everyday word", "merge")),
        ("everyday word", "public relations"),
    ]
    assert [(each["row"], each["reason"]) for each in reply["rejected"]] == [(14, "no concept")]
    assert main(["glossary", "terms.csv"]) == 0
    shown = capfd.readouterr().out
    assert "pull request ('PR' also names public relations)" in shown
    assert "The edge of a river" in shown and "stray" in shown


@pytest.mark.parametrize("name", ["a.csv", "a.tbx", "a.ttl"])
def test_what_it_writes_is_the_same_glossary(amended_command, name):
    Path("terms.csv").write_text(GLOSSARY)
    first = amended_command("glossary", "terms.csv", "--out", name)
    for sense in first["senses"]:
        sense["aliases"].sort()
    assert amended_command("glossary", name)["senses"] == first["senses"]


def test_it_replaces_nothing_unasked_and_never_its_input(amended_command):
    command = ["glossary", "example-terms", "--out"]
    assert ".csv, .tbx, .ttl" in amended_command(*command, "a.xlsx", exit_code=2)
    amended_command(*command, "a.md")
    assert '## <a id="term-branch"></a>branch\n\nA separate line' in Path("a.md").read_text()
    assert "--overwrite" in amended_command(*command, "a.md", exit_code=2)
    amended_command(*command, "a.csv")
    again = ["glossary", "a.csv", "--out", "./a.csv", "--overwrite"]
    assert "is the glossary that is read" in amended_command(*again, exit_code=2)
