"""Tell senses apart, and teach a new word."""

import pytest
from playwright.sync_api import expect

from tests.serving.page.driving import click, press, reload, settle, visit, write
from tests.serving.page.runs import CHINESE
from tests.tiny_run import MARKUP

pytestmark = pytest.mark.slow

DEFINITIONS = "Definitions, one on each line"


def select(page, start, end):
    box = page.get_by_label("Sentence")
    box.evaluate("(box, range) => { box.focus(); box.setSelectionRange(...range); }", [start, end])


def judged(page):
    """The sentence that the verdict is on, with brackets around the word."""
    settle(page)
    before, word, after = page.locator("blockquote").evaluate(
        """(quote) => [...quote.childNodes].reduce((parts, node) => {
            parts[node.tagName ? 1 : parts[1] ? 2 : 0] += node.textContent;
            return parts;
        }, ["", "", ""])"""
    )
    return f"{before}[{word}]{after}"


def test_a_verdict_never_outlives_its_sentence(page, tagged):
    visit(page, tagged, "verify")
    write(page, DEFINITIONS, "a mammal that eats fish\nan emblem in wax")
    write(page, "Sentence", "The seal eats fish.")
    click(page, "seal")
    expect(page.locator(".label").first).to_have_text("a mammal that eats fish")
    page.get_by_label("Sentence").fill("Its seal is of wax.")
    assert "a mammal that eats fish" not in page.locator(".label").all_inner_texts()[:1]
    click(page, "seal")
    expect(page.locator(".label").first).to_have_text("an emblem in wax")


def test_a_phrase_is_judged_whole(page, tagged):
    visit(page, tagged, "verify")
    write(page, "Sentence", "🦦 My mother-in-law ate a hot dog.")
    with page.expect_request("**/v1/verify") as sent:
        click(page, "mother-in-law")
    span = sent.value.post_data_json
    assert span["text"][span["start"] : span["end"]] == "mother-in-law"
    select(page, 26, 32)  # From inside the first word to inside the second.
    expect(page.locator("blockquote mark")).to_have_text("hot dog")
    click(page, "ate")
    press(page, "Shift+ArrowRight", "Shift+ArrowRight")
    expect(page.locator("blockquote mark")).to_have_text("ate a hot")

    write(page, "Sentence", CHINESE)
    select(page, 7, 8)
    expect(page.locator("blockquote mark")).to_have_text("苹")


def test_the_mark_stays_on_its_word_while_the_sentence_is_typed_in(page, tagged):
    visit(page, tagged, "verify")
    write(page, "Sentence", "bank by the bank.")
    page.get_by_role("button", name="bank").last.click()
    select(page, 0, 0)
    page.keyboard.type("A bank, 🦦 ")
    assert judged(page) == "A bank, 🦦 bank by the [bank]."
    press(page, "End", "Backspace", "s")
    assert judged(page) == "A bank, 🦦 bank by the [banks]"
    reload(page)
    assert judged(page) == "A bank, 🦦 bank by the [banks]"
    click(page, "Glossary", "link")
    click(page, "Tell senses apart", "link")
    assert judged(page) == "A bank, 🦦 bank by the [banks]"


def test_a_repeated_definition_counts_once_and_too_many_get_plain_words(page, tagged):
    visit(page, tagged, "verify")
    write(page, DEFINITIONS, f"steel {MARKUP}\nsteel  {MARKUP} ")
    expect(page.locator(".label")).to_have_text([f"steel {MARKUP}", "none of these"])
    expect(page.locator("img")).to_have_count(0)
    write(page, DEFINITIONS, "\n".join(f"sense {number}" for number in range(70)))
    expect(page.locator("main .error")).to_contain_text("at most 64 definitions")


def test_one_new_word_is_no_choice_and_an_answer_goes_with_its_question(page, server):
    visit(page, server, "teach")
    expect(page.locator(".ranking li")).to_have_count(3)
    for label in ("Second word", "Second definition", "Third word", "Third definition"):
        write(page, label, "")
    write(page, "First word", MARKUP)
    expect(page.locator(".answer")).to_be_empty()
    click(page, "Choose")
    expect(page.locator("main .notice")).to_contain_text("nothing to choose between")
    expect(page.locator(".answer .number")).to_have_count(0)
    reload(page)
    expect(page.locator("blockquote mark")).to_have_text(MARKUP)
    expect(page.locator("main .error, img")).to_have_count(0)
