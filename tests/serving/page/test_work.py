"""Take the work away."""

import csv
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from amended.encoders import models
from amended.tables.reading import read_table
from amended.tables.writing import FORMULA
from amended.teaching.model import load_language_model
from tests.serving.hosts import hosted
from tests.serving.page.driving import click, download, expect_colours, press, reload, visit, write
from tests.serving.page.runs import GLOSSARY, HERONS, ODD, REEDS, WORDNET, Model, service

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[2] / "fixtures"


def rows(path, kind, *columns):
    table = read_table(str(path), kind)
    assert not table.dropped
    return [tuple(row.values()) for row in table.table.select(columns).to_pylist()]


def test_tag_and_teach_accept_the_downloads(
    page, compared, tiny_space, tiny_run, amended_command, tmp_path, monkeypatch
):
    visit(page, compared, "discovered")
    click(page, WORDNET)
    page.get_by_label("Name").first.fill("cell.prison")
    visit(page, compared, "senses?name=glorp")
    page.get_by_label("New sense").fill("to eat noisily")
    click(page, "Add")
    visit(page, compared, "review?name=bank")
    press(page, "2")
    visit(page, compared, "work")
    glossary, examples = (download(page, name, tmp_path) for name in ("glossary", "examples"))

    (tmp_path / "text.txt").write_text(f"{REEDS} {HERONS} A prisoner left the cell.")
    given = ["--glossary", glossary, "--examples", examples, "--model", tiny_space]
    with monkeypatch.context() as patch:
        patch.setattr(models, "load", Model)
        amended_command("tag", "text.txt", *given, "--out", "tags.jsonl")
    tags = map(json.loads, (tmp_path / "tags.jsonl").read_text().splitlines())
    assert [tag["sense_id"] for tag in tags] == ["bank.river", "bank.river", "cell.prison"]

    amended_command("teach", glossary, "--model", tiny_run / "language-model", "--out", "taught")
    assert load_language_model(tmp_path / "taught").words["glorp"] == "to eat noisily"


def test_text_stays_text_in_a_spreadsheet_and_reads_back_as_it_was(page, tagged, tmp_path):
    definition = '=HYPERLINK("x"), or; "so" | عين 🦦'
    visit(page, tagged, "senses?name=-ish")
    page.get_by_label("New sense").fill(definition)
    click(page, "Add")
    page.get_by_label("Other spellings").fill("@ish | +ish")
    visit(page, tagged, "tag")
    write(page, "Text", f"{ODD}\n\n'-ly' is no bank, said\nthe bank.")
    page.locator(".tagged mark").first.focus()
    press(page, "2", "ArrowRight", "0", "ArrowRight", "1")
    visit(page, tagged, "work")
    glossary, examples = (download(page, name, tmp_path) for name in ("glossary", "examples"))

    for path in (glossary, examples):
        assert path.read_bytes().startswith("\ufeff".encode())
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not [cell for cell in cells if re.match(FORMULA.replace(r"\p{Z}", ""), cell)]
    assert rows(glossary, "senses", "concept", "sense_id", "definition", "aliases") == [
        *((*row.values(), None) for row in GLOSSARY),
        ("-ish", "-ish.1", definition, ["@ish", "+ish"]),
    ]
    labelled = rows(examples, "examples", "sense_id", "text", "start", "end")
    assert [(sense, text[start:end]) for sense, text, start, end in labelled] == [
        ("bank.river", "bank"),
        (None, "bank"),
        ("bank.money", "bank"),
    ]
    assert labelled[0][1] == ODD

    page.get_by_label("Only the words that I edited").check()
    edited = rows(download(page, "glossary", tmp_path), "senses", "concept")
    assert sorted(set(edited)) == [("-ish",), ("bank",)]


def test_the_servers_own_examples_are_kept_and_renamed_too(page, tiny_space, tmp_path):
    example = {"concept": "bank", "sense_id": "bank.river", "text": REEDS, "labelled_by": "llm"}
    # The table of examples is all that is known of this sense.
    glossary = [GLOSSARY[0], {"concept": "bank", "sense_id": "bank.river", "definition": None}]
    tables = {"glossary": glossary, "examples": [example]}
    for name, table in tables.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(table))
    files = {name: str(tmp_path / f"{name}.json") for name in tables}
    with hosted(service(str(tiny_space), **files)) as server:
        visit(page, server, "senses?name=bank")
        page.get_by_label("Name").last.fill("shore")
        visit(page, server, "tag")
        write(page, "Text", HERONS)
        expect_colours(page.locator(".tagged mark"), 2)
        visit(page, server, "work")
        examples = download(page, "examples", tmp_path)
        kept = rows(examples, "examples", "sense_id", "text", "labelled_by")
        assert kept == [("shore", REEDS, "llm")]


def test_a_glossarys_other_columns_survive_the_download(page, tiny_space, tmp_path):
    notes = ['=Ask "Ann", first', "Rare", None]
    table = [row | {"Notes, mine": note} for row, note in zip(GLOSSARY, notes, strict=False)]
    (tmp_path / "given.json").write_text(json.dumps(table))
    with hosted(service(str(tiny_space), glossary=str(tmp_path / "given.json"))) as server:
        visit(page, server, "senses?name=bank")
        page.get_by_label("Name").last.fill("shore")
        page.get_by_label("New sense").fill("a row of keys")
        click(page, "Add")
        visit(page, server, "work")
        kept = rows(download(page, "glossary", tmp_path), "senses", "sense_id", "Notes, mine")
    assert kept[:3] == [("bank.money", notes[0]), ("shore", "Rare"), ("bank.3", None)]


def test_edits_and_their_undoing_survive_a_reload_and_reach_another_tab(page, tagged):
    other = page.context.new_page()
    visit(other, tagged, "work")
    click(other, "Download examples.csv")
    expect(other.locator("main .notice")).to_contain_text("nothing to put in")
    visit(page, tagged, "review?name=bank")
    press(page, "1", "2", "1", "Control+z")
    expect(other.locator(".steps li")).to_have_count(2)
    click(other, "Undo all")
    expect(page.locator(".verdict").filter(has_text="✓")).to_have_count(0)
    reload(page)
    press(page, "Control+Shift+z", "Control+y", "Control+y")
    expect(page.locator(".verdict").filter(has_text="✓")).to_have_count(3)


def test_edits_to_another_run_are_not_applied_but_can_be_downloaded(
    page, tagged, compared, tmp_path
):
    visit(page, compared, "discovered")
    click(page, WORDNET)
    stored = page.evaluate("({ ...localStorage })")
    visit(page, tagged, "work")
    page.evaluate("(stored) => Object.assign(localStorage, stored)", stored)
    reload(page)
    expect(page.locator("#undo")).to_be_disabled()
    assert (WORDNET,) in rows(download(page, "that glossary", tmp_path), "senses", "definition")


def test_work_that_was_stored_in_the_first_format_still_opens(page, tagged, tmp_path):
    visit(page, tagged, "work")
    name = f"amended work 1 {tagged.get('/page/status').json()['space']['run']}"
    stored = (FIXTURES / "page-work-1.json").read_text()
    page.evaluate("([name, stored]) => localStorage.setItem(name, stored)", [name, stored])
    reload(page)
    page.get_by_label("Only the words that I edited").check()
    glossary, examples = (download(page, name, tmp_path) for name in ("glossary", "examples"))
    assert rows(glossary, "senses", "sense_id", "definition") == [("shore", "the edge of a river")]
    assert rows(examples, "examples", "sense_id", "text") == [("shore", REEDS)]

    page.evaluate("(name) => localStorage.setItem(name, '{\"done\": 3')", name)
    reload(page)
    expect(page.get_by_text("There are none yet.")).to_be_visible()


def test_a_browser_that_cannot_save_says_so_and_still_downloads(page, tagged, tmp_path):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full.'); }")
    visit(page, tagged, "review?name=bank")
    press(page, "2")
    click(page, "Download your work", "link")
    assert rows(download(page, "examples", tmp_path), "examples", "sense_id") == [("bank.river",)]
