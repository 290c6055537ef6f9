import shutil

import pytest

from tests.reviewing import manual


@pytest.fixture(scope="session")
def tagged_once(tiny_space, tmp_path_factory):
    folder = manual.write(tmp_path_factory.mktemp("manual"))
    manual.tag(folder, tiny_space)
    return folder


@pytest.fixture
def tags(tagged_once, tmp_path):
    """`tags.csv` in the test's own folder, with all that it was made from."""
    shutil.copytree(tagged_once, tmp_path, dirs_exist_ok=True)
    return tmp_path / "tags.csv"
