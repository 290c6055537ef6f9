"""What a user does on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=20_000)

IS_SETTLED = """() => document.querySelector(".view")?.id === location.hash.split(/[/?]/)[1]
    && !document.querySelector('[aria-busy="true"]')"""


def settle(page):
    page.wait_for_function(IS_SETTLED)


def visit(page, server, address=""):
    is_new = page.url == "about:blank"
    page.goto(f"{server.url}/#/{address}")
    if server.token and is_new:
        expect(page.locator("#token")).to_be_focused()
        page.keyboard.type(f"{server.token}\n")
    settle(page)


def reload(page):
    page.reload()
    settle(page)


def look_up(page, word):
    box = page.get_by_label("Look up a word")
    box.fill(word)
    box.press("Enter")
    expect(page.locator("h1")).to_have_text(word, ignore_case=True)
    settle(page)


def write(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    settle(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).click()
    settle(page)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def expect_colours(nodes, *numbers):
    """The senses of some marked words or lines, by their numbers."""
    expect(nodes).to_have_count(len(numbers))
    for node, number in zip(nodes.all(), numbers, strict=True):
        expect(node).to_have_attribute("data-colour", str(number))


def twice(page, target, pointer="mouse"):
    """A double click or tap, whose halves are 0.1 s apart however slow the machine."""
    target.scroll_into_view_if_needed()
    box, session = target.bounding_box(), page.context.new_cdp_session(page)
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    now = page.evaluate("Date.now() / 1000")
    for count in (1, 2):
        when = {"timestamp": now + count / 10}
        if pointer == "touch":
            for kind, points in [("touchStart", [point]), ("touchEnd", [])]:
                event = {"type": kind, "touchPoints": points}
                session.send("Input.dispatchTouchEvent", event | when)
        else:
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "button": "left", "clickCount": count}
                session.send("Input.dispatchMouseEvent", event | point | when)
        settle(page)
