import pytest

from amended import catalogue
from amended.errors import InputError


@pytest.mark.parametrize(
    ("name", "kind", "read"),
    [
        ("paper-vocabulary", "concepts", 5255),
        ("conceptnet", "pairs", 63872 + 6277),
        ("wordnet-codwoe", "glossary", 19330),
    ],
)
def test_a_prepared_root_is_read_whole(shared_data, name, kind, read):
    assert catalogue.load(name, kind, str(shared_data), {"concept": "the user's"}).read == read


def test_a_set_with_examples_is_also_mentions_with_definitions(shared_data):
    first = catalogue.load("oxford-examples", "mentions", str(shared_data)).table.to_pylist()[0]
    assert first["text"][first["start"] : first["end"]] == first["concept"] == "fiver"
    assert first["definition"] == "a five-dollar bill ."


def test_every_prepared_path_is_there(shared_data):
    prepared = [name for name, entry in catalogue.data_sets().items() if entry.prepared]
    assert [name for name in prepared if not catalogue.find(name, str(shared_data))] == []


def test_the_example_needs_no_root():
    assert (
        "bank" in catalogue.load("example-glossary", "glossary", None).table["concept"].to_pylist()
    )


def test_a_missing_set_says_how_to_fetch_it(tmp_path):
    with pytest.raises(InputError, match=f"amended fetch wordnet --data {tmp_path}"):
        catalogue.locate("wordnet", str(tmp_path))
    with pytest.raises(InputError, match=r"Did you mean wordnet\?"):
        catalogue.locate("wordnett", str(tmp_path))
