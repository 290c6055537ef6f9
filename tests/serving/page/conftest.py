import pytest


def _hosted(write, tiny_space, tmp_path_factory):
    from tests.serving.hosts import hosted
    from tests.serving.page import runs

    run = getattr(runs, write)(tmp_path_factory.mktemp("run"), str(tiny_space))
    with hosted(runs.service(str(tiny_space), run)) as client:
        yield client


@pytest.fixture(scope="session")
def tagged(tiny_space, tmp_path_factory):
    yield from _hosted("write_tagged", tiny_space, tmp_path_factory)


@pytest.fixture(scope="session")
def compared(tiny_space, tmp_path_factory):
    yield from _hosted("write_compared", tiny_space, tmp_path_factory)
