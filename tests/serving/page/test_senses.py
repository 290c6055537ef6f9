"""Finish discovered senses, edit the glossary, and see what changed."""

import pytest
from playwright.sync_api import expect

from tests.serving.page.driving import click, expect_colours, press, reload, twice, visit, write
from tests.serving.page.runs import CELLS, MONEY, WORDNET

pytestmark = pytest.mark.slow


def enter(card, label, text):
    card.get_by_label(label).fill(text)
    card.get_by_label(label).press("Enter")


def test_discovered_senses_are_named_defined_merged_and_rejected(page, compared):
    visit(page, compared, "discovered")
    cards = page.locator(".sense-card")
    expect(page.locator("main h2")).to_have_text(["cell"])
    expect(cards.first.locator(".chips li")).to_have_text(["prisoner", "room"])
    click(page, WORDNET)
    cards.first.get_by_label("Name").fill("cell.prison")
    press(page, "Tab")
    expect(cards.first.get_by_label("Part of speech")).to_be_focused()
    cards.nth(1).get_by_label("merge it into").select_option("cell.new1")
    cards.nth(1).get_by_role("button", name="Merge").click()
    cards.last.get_by_role("button", name="Reject").click()

    reload(page)
    expect(cards.get_by_label("Name")).to_have_value("cell.prison")
    expect(cards.get_by_label("Definition")).to_have_value(WORDNET)
    expect(cards.locator("blockquote")).to_have_text(CELLS["cell.new1"] + CELLS["cell.new2"])
    click(page, "Review its lines", "link")
    expect_colours(page.locator(".line"), 1, 1, 1)
    expect(page.locator(".choice bdi")).to_have_text([WORDNET, "No sense fits"])

    page.go_back()
    for _ in range(4):
        click(page, "Undo")
    expect(cards).to_have_count(3)
    expect(cards.first.get_by_label("Name")).to_have_value("cell.new1")
    expect(cards.first.get_by_label("Definition")).to_have_value("")
    visit(page, compared, "review?name=cell")
    expect(page.locator(".choice bdi")).to_have_text(["a guess"] * 3 + ["No sense fits"])


def test_what_changed_is_shown_with_sentences_and_in_the_users_words(page, compared):
    visit(page, compared)
    cell, bank = page.locator(".change").all()
    expect(cell.locator(".change-title")).to_contain_text("change 0.90 · p < 0.001 · q = 0.004")
    expect(cell.locator("summary .flag")).to_have_text(["lost", "gained"])
    expect(cell.locator("summary .number").first).to_have_text("100% → 0%")
    expect(cell.locator("blockquote:visible")).to_have_text(CELLS["cell.new1"] + CELLS["cell.new3"])
    expect(bank.locator(".change-title")).to_have_text("banktoo few mentions")

    click(page, "cell", "link")
    click(page, WORDNET)
    page.get_by_role("button", name="Reject").last.click()
    page.go_back()
    expect(cell.locator("summary").first).to_contain_text(WORDNET)
    expect(cell.locator("summary").last).to_contain_text("rejected")


def test_merged_senses_are_one_in_what_changed_and_marked_in_explore(page, compared):
    visit(page, compared, "senses?name=cell")
    card = page.locator(".sense-card").last
    card.get_by_label("merge it into").select_option("cell.new1")
    card.get_by_role("button", name="Merge").click()
    visit(page, compared, "changes")
    expect(page.locator("summary .number")).to_have_text(["100% → 50%", "0% → 50%"])
    expect(page.locator("summary .flag")).to_have_count(0)
    expect(page.locator(".change-title").first).to_have_text("celledited sincechange 0.90")
    visit(page, compared, "word?name=cell")
    expect(page.locator(".senses .flag")).to_have_text(["merged"])


def test_a_users_tags_follow_their_sense_through_a_rename_and_a_merge(page, tagged):
    visit(page, tagged, "review?name=bank")
    press(page, "2")
    visit(page, tagged, "senses?name=bank")
    river = page.locator(".sense-card").last
    enter(river, "Name", "shore")
    river.get_by_label("merge it into").select_option("bank.money")
    river.get_by_role("button", name="Merge").click()
    visit(page, tagged, "review?name=bank")
    expect(page.locator(".verdict").last).to_have_text("1✓")


def test_an_edit_that_tag_would_refuse_is_refused_at_once(page, tagged):
    visit(page, tagged, "senses?name=bank")
    river = page.locator(".sense-card").last
    for label, text, message in [
        ("Name", " bank.money ", "Another sense has this name"),
        ("Name", " ", "needs a name"),
        ("Definition", "", "needs a definition or an example"),
        ("Definition", f"{MONEY} ", "has this definition already"),
    ]:
        enter(river, label, text)
        expect(river.locator(".error").last).to_contain_text(message)
        expect(river.get_by_label(label)).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#undo")).to_be_disabled()


def test_a_new_word_and_a_new_spelling_are_tagged_and_a_rejected_word_is_not(page, tagged):
    visit(page, tagged, "glossary")
    write(page, "Find or add a word", "constructor")
    click(page, "to the glossary", "link")
    enter(page, "New sense", "one who builds")
    enter(page, "Other spellings", "builder | maker")
    visit(page, tagged, "senses?name=cat")
    click(page, "Reject")
    visit(page, tagged, "tag")
    write(page, "Text", "A builder builds a canoe for a cat and a constructor.")
    expect(page.locator(".tagged mark")).to_have_text(["builder", "canoe", "constructor"])
    visit(page, tagged, "glossary?search=c")
    expect(page.locator(".headword")).to_have_text(["constructor", "canoe", "cat"])


def test_a_definition_that_is_still_being_typed_survives_a_reload(page, tagged):
    visit(page, tagged, "senses?name=cat")
    page.get_by_label("New sense").fill("a jazz musi")
    page.get_by_label("Definition").fill("a small tiger")
    reload(page)
    expect(page.get_by_label("Definition")).to_have_value("a small tiger")
    expect(page.get_by_label("New sense")).to_have_value("a jazz musi")


def test_the_click_that_leaves_a_field_saves_it_and_still_counts(page, tagged):
    visit(page, tagged, "senses?name=cat")
    page.get_by_label("Name").fill("puss")
    page.get_by_role("link", name="Review its lines").click()
    expect(page.locator(".line")).to_have_count(50)
    page.go_back()
    page.get_by_label("Definition").fill("a small tiger")
    page.get_by_role("link", name="Your work").click()
    expect(page.locator(".steps li")).to_have_count(2)


def test_what_is_saved_is_what_a_field_shows(page, tagged):
    visit(page, tagged, "senses?name=cat")
    definition = page.get_by_label("Definition")
    definition.focus()
    press(page, "End", "s", "Enter", "Control+z", "Tab")
    reload(page)
    expect(definition).to_have_value("a pet that purrs")

    enter(page, "Name", " ")
    enter(page, "Definition", "a small tiger")
    expect(page.locator("main .error")).to_have_text("Not saved. A sense needs a name.")
    enter(page, "Name", "cat.pet")
    expect(page.locator("main .error, [aria-invalid=true]")).to_have_count(0)


def test_a_merge_keeps_the_part_of_speech_and_a_double_click_rejects_one_sense(page, compared):
    visit(page, compared, "senses?name=bank")
    page.get_by_label("Part of speech").first.select_option("noun")
    page.get_by_label("merge it into").last.select_option("bank.money")
    page.get_by_role("button", name="Merge").last.click()
    expect(page.get_by_label("Part of speech")).to_have_value("noun")
    visit(page, compared, "senses?name=cell")
    twice(page, page.get_by_role("button", name="Reject").nth(1))
    expect(page.locator(".sense-card")).to_have_count(2)


def test_an_added_word_is_not_missing_however_long_it_is(page, tagged):
    word = "x" * 256
    visit(page, tagged, f"senses?name={word}")
    enter(page, "New sense", "a long word")
    expect(page.locator("main .notice")).to_be_hidden()
    for view in ("word", "review"):
        visit(page, tagged, f"{view}?name={word}")
        expect(page.locator("main")).to_contain_text("You added")
        expect(page.locator("main")).not_to_contain_text("does not have")
    visit(page, tagged, "tag")
    write(page, "Text", f"A cat and a {word}.")
    expect(page.locator(".tagged mark")).to_have_text(["cat", word])


def test_a_comparison_over_time_leads_to_the_sentences_of_a_gained_sense(page, over_time):
    visit(page, over_time)
    bank = page.locator(".change", has=page.get_by_role("link", name="bank", exact=True))
    expect(bank.locator(".sides bdi")).to_have_text(["1990", "2000", "2010"])
    gained = bank.locator("details", has=page.locator(".flag", has_text="gained"))
    expect(gained.locator("summary .number")).to_have_text("0% → 50% → 100%")
    drone = page.locator(".change", has=page.get_by_role("link", name="drone", exact=True))
    expect(drone.locator("summary .number").first).to_have_text("no uses → no uses → 100%")
    expect(drone.locator(".change-title .flag")).to_have_text("new")
    expect(drone.locator("blockquote").first).to_be_visible()
    gained.get_by_role("link", name="See more of its sentences").click()
    expect(page.locator(".line")).to_have_count(18)


def test_the_report_says_what_was_tested_and_what_is_new_and_fits_a_phone(page, over_time):
    page.set_viewport_size({"width": 320, "height": 640})
    page.set_content((over_time.folder / "run" / "report.html").read_text(encoding="utf-8"))
    expect(page.locator("#changes .lede")).to_contain_text("Of 2 words, 1 had enough mentions")
    expect(page.locator("#discovered .lede")).to_contain_text("Found 1 new sense, of bank.")
    page.get_by_text("The ranking").click()
    lines = """(cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    }"""
    assert page.get_by_role("rowheader", name="bank").evaluate(lines) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 320
