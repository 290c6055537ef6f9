"""Review a word."""

import pytest
from playwright.sync_api import expect

from tests.serving.page.driving import click, expect_colours, press, reload, twice, visit
from tests.serving.page.runs import HERONS, ODD, REEDS, RIVER

pytestmark = pytest.mark.slow


def test_a_word_is_reviewed_by_keyboard_and_the_other_lines_learn(page, tagged):
    visit(page, tagged, "review?name=bank")
    lines = page.locator(".line")
    texts = page.locator(".context").all_text_contents()
    assert set(texts[:2]) == {REEDS, HERONS} and ODD in texts
    expect(page.locator(".context mark")).to_have_text(["bank"] * 5)
    assert len({round(mark.bounding_box()["x"]) for mark in lines.locator("mark").all()}) == 1
    expect(lines.first).to_be_focused()
    expect_colours(lines.nth(1), 0)

    press(page, "2")
    expect(lines.nth(1).locator(".verdict")).to_contain_text("was –")
    expect_colours(lines.nth(1), 2)
    expect(lines.nth(1)).to_be_focused()
    expect(page.locator(".report")).to_contain_text("1 of the other 4 lines changed sense")
    expect(page.locator(".senses small")).to_have_text(["5", "2", "3", "0"])
    assert page.locator(".context").all_text_contents() == texts

    press(page, "Enter", "0")
    expect(page.locator(".verdict").filter(has_text="✓")).to_have_text(["2✓", "2✓", "–✓"])
    press(page, "u", "k", "Delete")
    expect(page.locator(".verdict").filter(has_text="✓")).to_have_text(["2✓"])

    click(page, "Sort again")
    expect(lines.last.locator(".verdict")).to_have_text("2✓")


def test_keys_that_come_faster_than_the_server_all_count(page, tagged):
    visit(page, tagged, "review?name=bank")
    page.keyboard.type("12012")
    expect(page.locator(".verdict")).to_have_text(["1✓", "2✓", "–✓", "1✓", "2✓"])
    reload(page)
    expect(page.locator(".senses small")).to_have_text(["5", "2", "2", "1"])


def test_a_line_can_found_a_new_sense(page, tagged):
    visit(page, tagged, "review?name=mouse&sense=")
    expect_colours(page.locator(".line"), 0, 0)
    press(page, "n")
    page.keyboard.type("a button to click, with a plug\n")
    expect_colours(page.locator(".line"), 2, 2)
    expect(page.locator(".line").last).to_be_focused()
    press(page, "Control+z")
    expect_colours(page.locator(".line"), 0, 0)
    expect(page.locator(".choice")).to_have_count(2)


def test_a_word_with_no_senses_has_no_verdict_and_asks_for_a_definition(page, tagged):
    visit(page, tagged, "senses?name=canoe")
    click(page, "Reject")
    visit(page, tagged, "review?name=canoe")
    press(page, "Space")
    expect(page.get_by_label("New sense")).to_be_focused()
    expect(page.locator(".chooser")).not_to_contain_text("%")


def test_one_senses_lines_have_an_address(page, tagged):
    visit(page, tagged, "review?name=bank")
    click(page, RIVER, "link")
    expect_colours(page.locator(".line"), 2)
    reload(page)
    expect_colours(page.locator(".line"), 2)


def test_more_lines_skips_none_although_corrections_change_the_order(page, tagged):
    visit(page, tagged, "review?name=cat")
    expect(page.locator(".line")).to_have_count(50)
    press(page, "Enter", "Enter")
    click(page, "Show more lines")
    texts = page.locator(".context").all_text_contents()
    assert len(texts) == len(set(texts)) == 60
    expect(page.get_by_role("button", name="Show more lines")).to_be_hidden()


def test_what_comes_first_in_right_to_left_text_is_on_the_right(page, tagged):
    visit(page, tagged, "review?name=عين")
    before, word, after = (each.bounding_box()["x"] for each in page.locator(".context > *").all())
    assert after < word < before


def test_after_an_undo_the_next_key_is_for_the_line_that_was_put_back(page, tagged):
    visit(page, tagged, "review?name=bank")
    press(page, "1", "u", "2", "1")
    click(page, "Undo")
    press(page, "0")
    expect(page.locator(".verdict").filter(has_text="✓")).to_have_text(["2✓", "–✓"])
    expect(page.locator(".line").nth(2)).to_be_focused()


def test_a_double_tap_on_a_phone_tags_one_line(browser, tagged):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        visit(page := context.new_page(), tagged, "review?name=bank")
        page.locator(".line").first.tap()
        twice(page, page.locator(".choice").first, "touch")
        expect(page.locator(".verdict").filter(has_text="✓")).to_have_count(1)


def test_back_returns_to_the_same_lines_and_the_same_place(page, tagged):
    visit(page, tagged, "review?name=cat")
    click(page, "Show more lines")
    press(page, "Enter", "ArrowDown")
    texts = page.locator(".context").all_text_contents()
    click(page, "Glossary", "link")
    page.go_back()
    expect(page.locator(".line").nth(52)).to_be_focused()
    expect(page.locator(".line").nth(52)).to_be_in_viewport()
    assert page.locator(".context").all_text_contents() == texts
