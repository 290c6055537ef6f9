import pytest

from amended.tables.rdf.names import phrase


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("<file:/Users/a/wine.owl#DryRedWine>", "dry red wine"),
        ("http://example.org/sport/Short_Track_speedSkating", "short track speed skating"),
        ("http://example.org/#USStateCapital", "US state capital"),
        ("http://example.org/VitaminB12", "vitamin B12"),
        ("http://example.org/Caf%C3%A9Épicé/", "café épicé"),
        ("http://example.org/#Half-pipe", "half-pipe"),
        ("owl:Nothing", "nothing"),
        ("http://example.org/#_", "http://example.org/#_"),
    ],
)
def test_an_identifier_becomes_a_phrase(identifier, expected):
    assert phrase(identifier) == expected
