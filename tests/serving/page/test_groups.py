"""Review a whole corpus by its groups, and take the decisions through `amended tag`."""

import json

import pytest
from playwright.sync_api import expect

from tests.reviewing.manual import FILES, read_csv, tag
from tests.serving.hosts import TOKEN, hosted
from tests.serving.page.driving import click, download, press, reload, visit, write
from tests.serving.page.runs import ARABIC, CHINESE, GLOSSARY, PIPES, TERMS, service

pytestmark = pytest.mark.slow


def group(page, title):
    return page.locator(".group", has=page.locator(".headword", has_text=title))


def tagged_with_the_download(page, server, model, folder, corpus):
    visit(page, server, "work")
    examples = download(page, "examples", folder)
    given = {"glossary": server.folder / "glossary.csv", "corpus": corpus}
    return read_csv(tag(folder, model, "--examples", examples, **given))


def test_one_key_settles_a_group_that_was_split_and_tag_agrees(page, manual, tiny_space, tmp_path):
    visit(page, manual)
    expect(page.locator(".group").first).to_be_focused()
    expect(page.locator(".progress")).to_contain_text(f"left, of {PIPES + 11:,} tags")
    descriptors = group(page, "file descriptor")
    expect(descriptors).to_contain_text("7 uses")
    descriptors.click()
    press(page, "1", "u", "o")
    expect(page.locator(".member")).to_have_count(7)
    apart = page.locator(".member .context").first.text_content()
    press(page, "1")
    expect(descriptors).to_contain_text("6 uses")
    press(page, "o", "0")
    expect(descriptors.locator(".verdict")).to_have_text("–✓")
    reeds = page.locator(".group", has_text="Reeds")
    reeds.click()
    press(page, "2")
    expect(page.locator(".progress")).to_contain_text("0 doubtful tags left")

    texts = tmp_path / "texts"
    texts.mkdir()
    unseen = "Here file descriptors are an object that defines attribute access."
    (texts / "all.txt").write_text("\n\n".join([apart, *FILES, unseen, "Reeds hide the bank."]))
    rows = tagged_with_the_download(page, manual, tiny_space, tmp_path, texts)
    expected = dict.fromkeys([*FILES, unseen], "") | {apart: "descriptor.object"}
    expected["Reeds hide the bank."] = "bank.river"
    assert {row["text"]: row["sense_id"] for row in rows} == expected
    assert {row["checked"] for row in rows} == {"yes"}


def test_groups_fit_a_phone_and_back_returns_to_the_same_one(page, manual):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, manual)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.locator(".group").first.click()
    press(page, "Enter", "ArrowDown")
    title = page.locator(".group:focus").text_content()
    visit(page, manual, "work")
    expect(page.locator(".steps li")).to_have_count(1)
    page.go_back()
    expect(page.locator(".group:focus")).to_have_text(title)


def test_thousands_of_lines_and_words_are_paged_through(page, manual, tmp_path):
    visit(page, manual, "groups?name=pipe")
    expect(page.locator(".group")).to_contain_text([f"{PIPES:,} uses"])
    press(page, "o")
    page.get_by_role("button", name="Show more of its lines").press("Enter")
    expect(page.locator(".line.member")).to_have_count(100)
    assert len(set(page.locator(".member .context").all_text_contents())) == 100
    group_id = manual.ask("groups", name="pipe")["groups"][0]["id"]
    pages = (
        manual.ask("groups", ids=[group_id], first_line=n, lines=100) for n in range(0, 1100, 100)
    )
    assert len({line["text"] for each in pages for line in each["groups"][0]["lines"]}) == PIPES

    visit(page, manual, "review?name=pipe")
    expect(page.locator(".report")).to_contain_text(f"the corpus has {PIPES:,}")
    visit(page, manual, "glossary?page=21")
    click(page, "Next", "link")
    expect(page.locator(".pager")).to_have_text("PreviousPage 22 of 22")
    expect(page.locator(".headword").last).to_have_text(f"term{TERMS - 1}")
    visit(page, manual, "work")
    assert len(read_csv(download(page, "glossary", tmp_path))) == TERMS + 4


def test_corrections_in_a_long_text_and_in_markdown_reach_tag(page, manual, tiny_space, tmp_path):
    filler = "Nothing of note stands in this sentence. " * 100
    texts = {
        "long.txt": f"{filler}Dr. Lee lent money to\nthe bank today. {filler}The bank lent money.",
        "notes.md": "# Notes\n\n- Take **money** to [the bank](https://example.org/a_b) `now`.\n",
    }
    (tmp_path / "texts").mkdir()
    visit(page, manual, "tag")
    for name, text in texts.items():
        (tmp_path / "texts" / name).write_text(text)
        write(page, "Text", text)
        page.locator(".tagged mark").first.click()
        press(page, "2")
    rows = tagged_with_the_download(page, manual, tiny_space, tmp_path, tmp_path / "texts")
    assert [row["checked"] for row in rows] == ["yes", "", "yes"]
    assert [row["sense_id"] for row in rows[::2]] == ["bank.river"] * 2


@pytest.mark.parametrize(("language", "text"), [("ar", ARABIC), ("zh", CHINESE)])
def test_a_server_in_another_language(page, tiny_space, tmp_path, language, text):
    (tmp_path / "glossary.json").write_text(json.dumps(GLOSSARY))
    (tmp_path / "text.txt").write_text(text, encoding="utf-8")
    given = {"glossary": "glossary.json", "corpus": "text.txt"}
    tags = tag(tmp_path, tiny_space, "--language", language, **given)
    with hosted(service(None, tags)) as server:
        visit(page, server)
        expect(page.locator(".sample .context")).to_have_text(text)
        expect(page.locator(".sample .context")).to_have_attribute("lang", language)
        before, after = (page.locator(side).bounding_box()["x"] for side in (".before", ".after"))
        assert (after < before) == (language == "ar")
        press(page, "1")
        visit(page, server, "work")
        examples = download(page, "examples", tmp_path)
    flags = ["--language", language, "--examples", examples]
    (row,) = read_csv(tag(tmp_path, tiny_space, *flags, out="better.csv", **given))
    assert (row["sense_id"], row["checked"]) == ({"ar": "eye", "zh": "fruit"}[language], "yes")


def test_a_restart_with_another_glossary_and_a_token_loses_no_work(
    page, manual, tiny_space, tmp_path, monkeypatch
):
    from amended.serving.guard import TOKEN_VARIABLE, token_digest

    tags, other = manual.folder / "tags.csv", tmp_path / "other.json"
    other.write_text(json.dumps({"bank": ["a tilt"]}))
    with hosted(service(None, tags)) as server:
        visit(page, server, "groups?name=descriptor")
        press(page, "0")
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    restarted = {"digest": token_digest(), "port": server.base_url.port}
    with hosted(service(None, tags, glossary=str(other)), **restarted) as server:
        page.reload()
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.type(f"{TOKEN}\n")
        visit(page, server, "groups")
        expect(page.locator(".progress")).to_contain_text("of 2 tags")
        expect(page.locator("#undo")).to_be_disabled()
        visit(page, server, "work")
        reload(page)
        (row,) = read_csv(download(page, "that examples", tmp_path))
        assert (row["concept"], row["sense_id"]) == ("descriptor", "")
        assert TOKEN not in page.url + json.dumps(page.evaluate("({ ...localStorage })"))
