import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import turbohtml

from amended.errors import InputError
from amended.senses.rows import TAGS
from amended.senses.single_file import is_single_file
from amended.senses.tag_page import write_page

HOSTILE = '</script><img src=x onerror="alert(1)"> $title <!--'


def tags(count):
    rows = []
    for number in range(count):
        word, before = f"term{number % 400}", f"😀 {HOSTILE} Line {number}, a "
        sense = [f"{word}.1", f"{word}.2", None][number % 3]
        row = {"file": f"{number % 7}.md", "document": f"{number % 7}.md", "line": number}
        row |= {"concept": word, "text": f"{before}{word} café.", "start": len(before)}
        row |= {"end": len(before + word), "sense_id": sense, "definition": sense and HOSTILE}
        rows.append(row | {"probability": 0.5 if number == 800 else 0.9})
    return pa.Table.from_pylist(rows, TAGS)


def test_the_command_writes_one_page_that_holds_every_tag(amended_command, tiny_space):
    command = ["tag", "example-handbook", "--glossary", "example-terms", "--model", tiny_space]
    reply = amended_command(*command, "--out", "tags.HTML")
    page = turbohtml.parse(Path("tags.HTML").read_text())
    assert len(json.loads(page.select_one("#data").text)["tags"]) == reply["rows"]["written"] > 0
    assert not page.select("[src], [href]")


def test_an_ending_that_is_not_written_is_refused(tmp_path):
    for name in ("a.htm", "a.pdf", "a.XML", "a.md", "a.csv.gz", "a.7z", "s3-like/a.docx"):
        with pytest.raises(InputError, match=r"give a \.csv file"):
            is_single_file(str(tmp_path / name))
    (tmp_path / "old.run").mkdir()
    for name in ("tags", "v1.2", "a.parquet", "a.b/tags", "new.run/", "old.run", ".hidden"):
        assert not is_single_file(f"{tmp_path}/{name}")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_fifty_thousand_tags_can_be_searched_and_filtered(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    with (tmp_path / "tags.html").open("wb") as file:
        write_page(HOSTILE, [tags(50_000)], file)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        problems = []
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto((tmp_path / "tags.html").as_uri())
        count, lines = page.get_by_role("status"), page.locator("#lines > li")
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect(count).to_have_text("50,000 lines")
        page.get_by_role("button", name="More lines").click()
        expect(lines).to_have_count(200)

        page.locator("#terms button", has_text="term0").click()
        expect(page.locator("#senses b")).to_have_text(["42 (34%)", "42 (34%)", "41 (33%)"])
        page.get_by_role("button", name="No sense of the glossary fits").click()
        expect(count).to_have_text("41 lines")
        page.get_by_label("Show").select_option("doubtful")
        expect(lines.locator("p")).to_have_text([f"😀 {HOSTILE} Line 800, a term0 café."])
        expect(lines.locator("mark")).to_have_text(["term0"])

        page.get_by_label("Show").select_option("all")
        page.get_by_label("Search").fill("49999, A  term399 CAFE")
        expect(count).to_have_text("1 line")
        page.locator("#file").select_option("0.md")
        expect(count).to_have_text("No line matches.")
    assert not problems
