import pytest


def _hosted(write, tiny_space, tmp_path_factory, load="Model"):
    from tests.serving.hosts import hosted
    from tests.serving.page import runs

    run = getattr(runs, write)(tmp_path_factory.mktemp("run"), str(tiny_space))
    with hosted(runs.service(str(tiny_space), run, getattr(runs, load))) as client:
        client.folder = run.parent
        yield client


@pytest.fixture(scope="session")
def tagged(tiny_space, tmp_path_factory):
    yield from _hosted("write_tagged", tiny_space, tmp_path_factory)


@pytest.fixture(scope="session")
def compared(tiny_space, tmp_path_factory):
    yield from _hosted("write_compared", tiny_space, tmp_path_factory)


@pytest.fixture(scope="session")
def manual(tiny_space, tmp_path_factory):
    """A server of a CSV of tags. Its `folder` has the texts and the glossary."""
    yield from _hosted("write_manual", tiny_space, tmp_path_factory)


@pytest.fixture(scope="session")
def over_time(tiny_space, tmp_path_factory):
    yield from _hosted("write_over_time", tiny_space, tmp_path_factory, "topical")
