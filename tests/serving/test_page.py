"""The page in headless Chromium."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from amended.serving.concept_space import ConceptSpaceService
from tests.serving.hosts import hosted
from tests.tiny_run import MARKUP

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)


def settle(page):
    expect(page.locator('.answer[aria-busy="false"]')).to_have_count(4)


def open_page(page, server):
    page.goto(server.url)
    if server.token:
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.type(f"{server.token}\n")
    settle(page)


def explore(page, word):
    page.fill("#explore input", word)
    page.press("#explore input", "Enter")
    settle(page)


def test_every_panel_opens_with_the_apis_answer(page, server):
    open_page(page, server)
    expect(page.locator(".error, .notice")).to_have_count(0)
    word = page.input_value("#explore input")
    expect(page.locator(".map strong")).to_have_text(word)
    expect(page.locator("#explore mark").first).to_have_text(word)
    best = server.ask("search", definition=page.input_value("#description"))["concepts"][0]
    expect(page.locator("#describe li").first).to_contain_text(best["concept"])
    shares = page.locator("#sense .number").all_inner_texts()
    assert sum(int(share.rstrip("%")) for share in shares) == pytest.approx(100, abs=2)
    chosen = page.locator("#teach .measure > span").first.inner_text()
    expect(page.locator("#teach mark")).to_have_text(chosen)


def test_a_wrong_token_is_said_to_be_wrong(page, server):
    page.goto(server.url)
    page.fill("#token", "guess")
    page.press("#token", "Enter")
    expect(page.locator("#server")).to_have_text("That is not the token.")
    expect(page.locator("main")).to_be_hidden()


def test_text_stays_text_and_spans_count_code_points(page, server):
    open_page(page, server)
    expect(page.locator("#explore mark")).to_have_text(["bank"] * 3)
    explore(page, MARKUP)
    expect(page.locator("#explore mark")).to_have_text(MARKUP)

    page.fill("#definitions", MARKUP)
    page.fill("#sentence", f"🦦🦦 {MARKUP} swim")
    with page.expect_request("**/v1/verify") as sent:
        page.get_by_role("radio", name="swim").check()
    span = sent.value.post_data_json
    assert span["text"][span["start"] : span["end"]] == "swim"
    page.get_by_label("First word").fill(MARKUP)
    page.fill("#blank", f"{MARKUP} ___")
    page.press("#blank", "Enter")
    settle(page)
    for part in ["#sense .ranking", "#teach .ranking", "#teach blockquote"]:
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_it_works_by_keyboard(page, server):
    open_page(page, server)
    page.focus("#explore input")
    for key in ["Tab", "Tab", "Tab"]:
        page.keyboard.press(key)
    with page.expect_request("**/v1/concepts?name=bank&sense_id=bank.2"):
        page.keyboard.press("Enter")
    settle(page)
    expect(page.locator(":focus")).to_have_attribute("aria-pressed", "true")

    neighbour = page.locator(".map button").first
    name = neighbour.evaluate("button => button.firstChild.data")
    neighbour.press("Enter")
    expect(page.locator(".map strong")).to_have_text(name)

    page.focus("#sentence")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("radio", name="lifted")).to_be_checked()


@pytest.mark.parametrize("width", [340, 1280])
def test_nothing_overflows_and_no_label_hides_another(page, server, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_page(page, server)
    explore(page, "dog")
    expect(page.locator(".map line").last).to_have_attribute("x2", re.compile("."))
    assert page.evaluate("document.documentElement.scrollWidth") == width
    boxes = [label.bounding_box() for label in page.locator(".map > :not(svg)").all()]
    assert len(boxes) > 5
    for a, b in itertools.combinations(boxes, 2):
        axes = [("x", "width"), ("y", "height")]
        assert any(a[at] + a[size] <= b[at] or b[at] + b[size] <= a[at] for at, size in axes)


def test_loading_empty_and_error_states(page, server):
    open_page(page, server)
    answer, held = page.locator("#explore .answer"), []
    explore(page, " ")
    expect(answer).to_have_text("Type a word to explore it.")
    explore(page, "a" * 9000)
    expect(answer.locator(".error")).to_contain_text("at most 8192 characters")
    explore(page, "otter")
    expect(answer.locator(".notice")).to_contain_text("by its name alone")

    page.route("**/v1/concepts?name=slow", lambda route: held.append(route))
    page.fill("#explore input", "slow")
    page.press("#explore input", "Enter")
    expect(answer).to_have_attribute("aria-busy", "true")
    explore(page, "dog")  # A newer question does not wait for an older one.
    expect(answer.locator("strong")).to_have_text("dog")

    page.context.set_offline(True)
    explore(page, "cat")
    expect(answer.locator(".error")).to_contain_text("cannot be reached")


def test_with_a_model_alone_the_other_panels_say_what_they_need(page, tiny_space):
    with hosted(ConceptSpaceService(str(tiny_space))) as server:
        open_page(page, server)
        expect(page.locator("#sense .ranking li")).to_have_count(4)
        expect(page.locator("#explore .notice")).to_contain_text("concepts/")
        expect(page.locator("#teach .notice")).to_contain_text("--language-model")
