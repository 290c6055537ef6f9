"""`query` and `serve` open whatever `tag` wrote."""

import shutil

import pytest

from amended.errors import InputError
from amended.reviewing.stored import StoredTags
from amended.serving.requests import ListGlossary, ListGroups, Review
from tests.reviewing import manual
from tests.serving.page.runs import service


@pytest.mark.parametrize(
    "out", ["tags.csv", "alone.csv", "t.jsonl", "t.html", "folder", "run/tags"]
)
def test_any_output_is_queried_and_served(tags, out, tiny_space, amended_command):
    if out == "alone.csv":
        shutil.copy(tags, out)
    elif out != "tags.csv":
        manual.tag(tags.parent, tiny_space, out=out)
    place = out.removesuffix("/tags")
    found = amended_command("query", "examples", "Bank", "--run", place)["examples"]
    assert [(e["for_sense"], e["text"]) for e in found] == [("bank.money", "The bank lent money.")]
    refusal = amended_command("query", "examples", "banc", "--run", place, exit_code=2)
    assert "Did you mean 'bank'" in refusal
    assert "amended concepts" in amended_command(
        "query", "similar", "bank", "--run", place, exit_code=2
    )

    served = service(str(tiny_space) if out == "alone.csv" else None, place)
    asked = [ListGroups(name="descriptor"), Review(name="bank"), ListGlossary()]
    groups, lines, words = served.answer(asked)
    assert [sum(group.counts.values()) for group in groups.groups] == [7, 2]
    assert (groups.tags, lines.total, words.total) == (11, 2, 2)


def test_a_file_is_read_as_it_was_corrected_and_sorted(tags, tiny_space):
    rows = sorted(manual.read_csv(tags), key=lambda row: row["text"])
    (reeds,) = (row for row in rows if "Reeds" in row["text"])
    reeds["sense_id"], rows[0]["checked"], rows[1]["sense_id"] = "bank.river", "x", "descriptor.fd"
    manual.write_csv(tags, rows)
    stored = StoredTags.at(str(tags))
    senses = [label.sense.sense_id for label in stored.labels]
    assert senses == ["descriptor.object", "descriptor.fd", "bank.river"]
    assert stored.glossary.sense("descriptor", "descriptor.fd").definition is None
    (lines,) = service(None, tags).answer([Review(name="bank", sense_id="bank.river")])
    assert [(line.text, line.probability) for line in lines.mentions] == [(reeds["text"], 1)]


def test_a_table_that_is_not_of_tags_is_refused(tmp_path):
    (tmp_path / "e.csv").write_text("concept,sense_id,text\nbank,,A bank.\n")
    with pytest.raises(InputError, match="not a file of tags"):
        StoredTags.at(str(tmp_path / "e.csv")).table.count()
