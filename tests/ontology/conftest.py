import pytest

from amended.ontology.reading import read_ontology
from tests.toy_ontology import PREFIXES


@pytest.fixture
def read(tmp_path):
    """Read Turtle in which the usual prefixes and `:` are declared."""

    def read(turtle):
        (tmp_path / "ontology.ttl").write_text(PREFIXES + turtle, encoding="utf-8")
        return read_ontology(str(tmp_path / "ontology.ttl"))

    return read
