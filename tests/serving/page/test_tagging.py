"""Tag a text."""

import pytest
from playwright.sync_api import expect

from tests.serving.page.driving import click, expect_colours, press, reload, visit, write
from tests.serving.page.runs import ARABIC, CHINESE, HERONS, MONEY, ODD, REEDS, RIVER

pytestmark = pytest.mark.slow


def tag(page, server, text):
    visit(page, server, "tag")
    write(page, "Text", text)
    return page.locator(".tagged mark")


def test_it_opens_with_sentences_of_the_corpus_tagged(page, tagged):
    visit(page, tagged)
    expect(page.locator(".legend .headword")).to_have_text(["bank", "عين", "canoe"])


def test_each_word_has_its_senses_colour_and_text_stays_text(page, tagged):
    text = f"{ODD}\n\nTwo banks of a river. A hot  dog in a bun."
    marks = tag(page, tagged, text)
    assert marks.all_text_contents() == ["bank", "banks", "hot  dog"]
    assert page.text_content(".tagged") == text
    expect_colours(marks, 1, 2, 1)
    washes = marks.evaluate_all("all => all.map((mark) => getComputedStyle(mark).backgroundColor)")
    assert washes[0] != washes[1]
    expect(page.locator("img")).to_have_count(0)


def test_a_click_shows_the_alternatives_and_a_correction_teaches(page, tagged):
    marks = tag(page, tagged, f"{REEDS} {HERONS}")
    expect_colours(marks, 0, 0)
    marks.first.click()
    expect(page.locator(".choice bdi")).to_have_text([MONEY, RIVER, "No sense fits"])
    click(page, RIVER)
    expect_colours(marks, 2, 2)
    expect(marks.first).to_be_focused()
    expect(marks.first).to_have_attribute("data-sign", "2✓")
    expect(marks.last).not_to_have_attribute("data-sign", "2✓")
    reload(page)
    expect_colours(marks, 2, 2)
    marks.first.click()
    click(page, "Leave it to the model")
    expect_colours(marks, 0, 0)


def test_the_keyboard_reaches_each_word_and_its_alternatives(page, tagged):
    marks = tag(page, tagged, "The bank lent money. We saw a bank.")
    press(page, "Tab", "ArrowRight", "2")
    expect_colours(marks, 1, 2)
    press(page, "Enter", "Tab", "Enter")
    expect_colours(marks, 1, 0)
    expect(marks.last).to_be_focused()


def test_tags_never_outlive_their_text(page, tagged):
    marks = tag(page, tagged, REEDS)
    marks.click()
    page.route("**/v1/tag", lambda route: None)
    page.get_by_label("Text", exact=True).fill("Another bank.")
    expect(marks).to_have_count(0)
    expect(page.locator(".choice, .legend li")).to_have_count(0)


def test_a_long_text_goes_in_parts_and_only_the_corrected_part_goes_again(page, tagged):
    text = "🦦 A cat purrs. " * 600 + f"\n\n{REEDS}"
    marks = tag(page, tagged, text)
    assert marks.all_text_contents() == ["cat"] * 600 + ["bank"]
    assert page.text_content(".tagged") == text
    sent = []
    page.on("request", lambda request: request.url.endswith("/tag") and sent.append(request))
    marks.last.click()
    page.keyboard.press("2")
    expect(marks.last).to_have_attribute("data-sign", "2✓")
    press(page, "Escape")
    assert len(sent) == 1

    write(page, "Text", "bank " * 20_001)
    expect(page.locator("main .notice")).to_contain_text("at most 100,000 characters")
    assert len(sent) == 1


def test_right_to_left_and_unspaced_text(page, tagged):
    marks = tag(page, tagged, f"{ARABIC} ثم عين\n\n{CHINESE}")
    expect(marks).to_have_text(["عين", "عين", "苹果"])
    first, second, chinese = (mark.bounding_box()["x"] for mark in marks.all())
    assert chinese < second < first
    marks.first.focus()
    press(page, "ArrowLeft")
    expect(marks.nth(1)).to_be_focused()


def test_a_correction_follows_its_sentence_and_can_be_removed_alone(page, tagged):
    marks = tag(page, tagged, f"{REEDS} A cat purrs.")
    marks.first.click()
    press(page, "2", "ArrowRight", "0")
    examples = page.locator(".corrections blockquote")
    for text in ["Tall reeds line the bank!", "Tall reeds lined the old bank!"]:
        write(page, "Text", f"{text} A dog purrs.")
        expect(marks).to_have_attribute("data-sign", "2✓")
    marks.click()
    press(page, "1")
    write(page, "Text", "Another bank.")
    visit(page, tagged, "work")
    expect(examples).to_have_text(["Tall reeds lined the old bank!"])
    click(page, "Remove the correction")
    expect(examples).to_have_count(0)


def test_each_tab_keeps_its_own_text(page, tagged):
    tag(page, tagged, REEDS)
    tag(other := page.context.new_page(), tagged, HERONS)
    for tab, text in [(page, REEDS), (other, HERONS)]:
        reload(tab)
        expect(tab.get_by_label("Text", exact=True)).to_have_value(text)


def test_the_first_correction_is_kept_although_the_server_is_gone(page, tagged):
    marks = tag(page, tagged, "The mouse.")
    marks.click()
    page.context.set_offline(True)
    press(page, "1")
    expect(marks).to_have_attribute("data-sign", "1✓")
    page.context.set_offline(False)
    reload(page)
    expect(marks).to_have_attribute("data-sign", "1✓")
