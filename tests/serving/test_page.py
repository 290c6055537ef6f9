"""The page in headless Chromium, with the whole server. page/ has a file for each of its jobs."""

import pytest
from playwright.sync_api import expect

from amended.serving.concept_space import ConceptSpaceService
from tests.serving.hosts import hosted
from tests.serving.page.driving import click, look_up, press, reload, settle, visit, write

pytestmark = pytest.mark.slow


def test_every_panel_opens_with_the_apis_answer(page, server):
    visit(page, server)
    word = page.inner_text("h1")
    expect(page.locator(".map strong")).to_have_text(word)
    expect(page.locator("blockquote mark").first).to_have_text(word)

    click(page, "Find the word", "link")
    best = server.ask("search", definition=page.input_value("main textarea"))["concepts"][0]
    expect(page.locator(".ranking a").first).to_have_text(best["concept"])

    click(page, "Tell senses apart", "link")
    shares = page.locator(".ranking .number").all_inner_texts()
    assert sum(int(share.strip("<>%")) for share in shares) == pytest.approx(100, abs=4)

    click(page, "Teach a new word", "link")
    expect(page.locator("blockquote mark")).to_have_text(page.inner_text(".ranking .label"))
    expect(page.locator(".written")).not_to_be_empty()
    expect(page.locator("main :is(.error, .notice)")).to_have_count(0)

    visit(page, server, "review?name=dog")
    press(page, "n")
    page.keyboard.type("an animal that barks\n")
    expect(page.locator(".line .verdict")).to_have_text("1✓")
    click(page, "Tag a text", "link")
    write(page, "Text", "Two dogs.")
    expect(page.locator(".tagged mark")).to_have_text("dogs")


@pytest.mark.parametrize("token", ["guess", "“a-token-for-tests”", "пароль"])
def test_a_wrong_token_is_said_to_be_wrong(page, server, token):
    page.goto(server.url)
    expect(page.locator("#token")).to_be_focused()
    expect(page.get_by_text("That is not the token.")).to_be_hidden()
    page.fill("#token", token)
    page.press("#token", "Enter")
    expect(page.get_by_text("That is not the token.")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#token")).to_be_visible()
    page.fill("#token", server.token)
    page.press("#token", "Enter")
    settle(page)
    reload(page)
    expect(page.locator("#token")).to_be_hidden()


def test_a_token_that_is_first_needed_later_is_asked_for_in_view(page, server):
    def let_in(route):
        route.continue_(headers={**route.request.headers, **server.headers})

    page.set_viewport_size({"width": 360, "height": 400})
    page.route("**/{v1/*,page/status*}", let_in)
    page.goto(f"{server.url}/#/verify")
    settle(page)
    page.unroute("**/{v1/*,page/status*}")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#token")).to_be_in_viewport()
    expect(page.locator("#token")).to_be_focused()
    expect(page.locator(".error:visible")).to_have_count(0)
    page.keyboard.type(f"{server.token}\n")
    expect(page.locator(".ranking li")).to_have_count(4)


def test_a_slow_answer_is_overtaken_and_a_failed_one_can_be_tried_again(page, server):
    visit(page, server)
    held = []
    page.route("**/v1/concepts?name=slow", lambda route: held.append(route))
    page.goto(f"{server.url}/#/word?name=slow")
    expect(page.locator(".answer")).to_have_attribute("aria-busy", "true")
    look_up(page, "dog")
    expect(page.locator(".map strong")).to_have_text("dog")

    page.context.set_offline(True)
    look_up(page, "cat")
    expect(page.locator("main .error")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    click(page, "Try again")
    expect(page.locator(".map strong")).to_have_text("cat")


def test_with_a_model_alone_the_other_views_say_what_they_need(page, tiny_space):
    with hosted(ConceptSpaceService(str(tiny_space))) as server:
        visit(page, server)
        expect(page.locator(".ranking li")).to_have_count(4)
        needs = {"find": "concepts/", "teach": "--language-model", "review?name=a": "tags/"}
        for address, need in (needs | {"changes": "compare", "glossary": "no words"}).items():
            visit(page, server, address)
            expect(page.locator("main .notice")).to_contain_text(need)
