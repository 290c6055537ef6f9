import shutil

import pytest


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, tiny_space):
    from tests.tiny_run import make_run

    return make_run(tmp_path_factory.mktemp("run"), tiny_space)


@pytest.fixture(scope="session")
def space_service(tiny_run):
    from amended.serving.concept_space import ConceptSpaceService

    return ConceptSpaceService(str(tiny_run / "model"), str(tiny_run))


@pytest.fixture(scope="session")
def language_service(tiny_run):
    from amended.serving.language_model import LanguageModelService

    return LanguageModelService(str(tiny_run / "language-model"))


@pytest.fixture(scope="module")
def server(space_service, language_service):
    """A client of the whole API, token included. test_server.py swaps in one of `amended serve`."""
    from amended.serving.guard import TOKEN_VARIABLE, token_digest
    from tests.serving.hosts import TOKEN, hosted

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TOKEN_VARIABLE, TOKEN)
        digest = token_digest()
    with hosted(space_service, language_service, digest) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.skip(f"needs one of {', '.join(names)} on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, a dialog or a request to another host."""
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        context.route(
            lambda url: not url.startswith("http://127.0.0.1:"),
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        yield page
    assert problems == []
