"""Explore a word, and find one by its description."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.serving.page.driving import click, look_up, press, reload, settle, visit, write
from tests.serving.page.runs import MONEY, ODD, RIVER
from tests.tiny_run import MARKUP

pytestmark = pytest.mark.slow


def test_a_word_has_its_senses_and_each_sense_its_own_sentences(page, tagged):
    visit(page, tagged)
    look_up(page, "bank")
    expect(page.locator(".senses bdi")).to_have_text([MONEY, RIVER])
    expect(page.locator("blockquote")).to_have_text(["The bank lent money.", ODD])
    expect(page.locator("blockquote mark")).to_have_text(["bank", "bank"])
    look_up(page, "mouse")
    expect(page.locator("blockquote")).to_have_text(["The mouse is a rodent."])


def test_a_sense_is_of_the_word_shown_whatever_has_been_typed_since(page, tagged):
    visit(page, tagged, "word?name=bank")
    page.get_by_label("Look up a word").fill("seal")
    page.get_by_role("link", name=RIVER).press("Enter")
    expect(page.locator("blockquote")).to_have_text(["We swam to the bank of the river."])
    expect(page.get_by_role("link", name=RIVER)).to_be_focused()
    reload(page)
    expect(page.locator(".senses [aria-current] bdi")).to_have_text(RIVER)
    expect(page.get_by_label("Look up a word")).to_have_value("seal")


def test_following_a_neighbour_survives_a_reload_and_back_returns(page, tagged):
    visit(page, tagged, "word?name=bank")
    page.locator(".map a", has_text="canoe").click()
    expect(page.locator(".map strong")).to_have_text("canoe")
    reload(page)
    expect(page.locator(".map strong")).to_have_text("canoe")
    page.go_back()
    expect(page.locator(".map strong")).to_have_text("bank")


def test_a_typo_gets_a_suggestion_and_a_double_space_is_forgiven(page, tagged):
    visit(page, tagged)
    look_up(page, "Hot  dog")
    expect(page.locator("blockquote mark")).to_have_text("hot dog")
    look_up(page, "bannk")
    expect(page.locator("main .notice")).to_contain_text("Did you mean bank?")
    expect(page.locator(".map")).to_have_count(0)
    click(page, "from its name alone", "link")
    expect(page.locator(".map strong")).to_have_text("bannk")
    click(page, "Review", "link")
    page.get_by_role("link", name="bank", exact=True).click()
    expect(page.locator(".line")).to_have_count(5)


def test_a_description_finds_a_word_that_links_to_its_entry(page, tagged):
    visit(page, tagged, "find")
    write(page, "Description", "a small boat that you paddle")
    press(page, "Tab", "Tab", "Enter")
    expect(page.locator("h1")).to_have_text("canoe")
    page.go_back()
    expect(page.get_by_label("Description")).to_have_value("a small boat that you paddle")
    expect(page.locator(".ranking a").first).to_have_text("canoe")

    visit(page, tagged, "senses?name=canoe")
    page.get_by_label("Definition", exact=True).fill("a dugout")
    visit(page, tagged, "find")
    expect(page.locator(".ranking li").first).to_contain_text("a dugout")


def test_markup_is_a_word_like_any_other(page, server):
    visit(page, server)
    look_up(page, MARKUP)
    expect(page.locator("blockquote mark")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("width", [340, 1280])
def test_two_senses_of_a_neighbour_look_different_and_no_label_hides_another(page, server, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, server, "word?name=dog")
    expect(page.locator(".map line").last).to_have_attribute("x2", re.compile("."))
    glosses = page.locator(".map a:has(bdi:text-is('bank')) .gloss")
    assert sorted(glosses.all_inner_texts()) == ["a place for money", "the edge of a river"]
    assert glosses.evaluate_all("all => all.every((one) => one.scrollWidth <= one.clientWidth)")
    boxes = [label.bounding_box() for label in page.locator(".map > :not(svg):visible").all()]
    assert len(boxes) > 5
    for a, b in itertools.combinations(boxes, 2):
        axes = [("x", "width"), ("y", "height")]
        assert any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in axes)


def test_every_view_fits_a_phone_and_names_its_controls(page, compared):
    page.set_viewport_size({"width": 320, "height": 640})
    of_word = [f"{view}?name=bank" for view in ("word", "senses", "review")]
    for address in ["tag", "glossary", "discovered", "changes", "find", "verify", "work", *of_word]:
        visit(page, compared, address)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, address
        expect(page.locator("h1")).to_have_count(1)
        controls = ("button", "link", "textbox", "searchbox", "combobox", "checkbox", "option")
        lines = map(str.strip, page.locator("body").aria_snapshot().splitlines())
        assert not [line for line in lines if line.removeprefix("- ").split(":")[0] in controls]

    page.locator(".line").first.click()
    press(page, "End")
    line, panel = (page.locator(each).bounding_box() for each in (".line:focus", ".chooser"))
    assert 0 <= line["y"] < line["y"] + line["height"] <= panel["y"]
    expect(page.locator(".choice").first).to_be_in_viewport()


def test_an_address_that_means_nothing_leads_home(page, tagged):
    for address in ["constructor", "word", "review?name=%20", "%E0%A4%A"]:
        page.goto(f"{tagged.url}/#/{address}")
        settle(page)
        expect(page.locator("h1")).to_have_text("Tag a text")
