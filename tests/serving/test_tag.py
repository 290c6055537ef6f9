"""`POST /v1/tag`, with a model that counts shared words."""

import json

import pytest

from amended import InputError, Tagger
from amended.encoders import models
from amended.serving import concept_space, requests
from amended.serving.contents import Contents, resolve
from tests.bag_of_words import BagOfWords
from tests.serving.hosts import hosted, refusal

ROWS = [
    {"concept": "bank", "sense_id": "money", "definition": "a lender of money"},
    {"concept": "bank", "sense_id": "river", "example": "A river bank.", "aliases": ["shore"]},
]
TEXT = "🦦 The bank lent money. We swam to the river's shore."


@pytest.fixture(scope="module")
def server(tiny_space, tmp_path_factory):
    glossary = tmp_path_factory.mktemp("glossary") / "glossary.json"
    glossary.write_text(json.dumps([{"concept": "river", "definition": "a stream"}]))
    contents = resolve(Contents(model=str(tiny_space), glossary=str(glossary)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(concept_space, "load", lambda _: BagOfWords())
        service = concept_space.ConceptSpaceService(contents.model, None, contents)
    with hosted(service) as client:
        yield client


def senses(server, **body):
    return [tag["sense_id"] for tag in server.ask("tag", text=TEXT, **body)["tags"]]


def test_the_tags_are_the_librarys(server):
    tags = server.ask("tag", text=TEXT, glossary=ROWS)["tags"]
    assert [(TEXT[t["start"] : t["end"]], t["sense_id"]) for t in tags] == [
        ("bank", "money"),
        ("shore", "river"),
    ]
    for served, own in zip(tags, Tagger(ROWS, BagOfWords()).tag(TEXT), strict=True):
        choices, none = served.pop("senses"), served.pop("none_probability")
        assert served.pop("mention") == own.mention._asdict()
        assert served == {name: getattr(own, name) for name in served}
        assert choices[0]["sense_id"] == own.sense_id
        assert sum(each["probability"] for each in choices) + none == pytest.approx(1)
    assert server.ask("tag", text="", glossary=ROWS)["tags"] == []


def test_what_a_request_brings_holds_for_it_alone(server):
    (own,) = senses(server)
    example = {"concept": "bank", "sense_id": "river", "text": "The bank lent money."}
    assert senses(server, glossary=ROWS, examples=[example]) == ["river", "river"]
    assert senses(server, glossary=ROWS) == ["money", "river"]
    example = {"concept": "river", "sense_id": None, "text": "We swam to the river's shore."}
    assert senses(server, examples=[example]) == senses(server, threshold=1) == [None]
    assert senses(server) == [own] != [None]


def test_amendments_replace_the_senses_of_their_own_words_alone(server):
    (own,) = senses(server)
    assert senses(server, amendments=ROWS) == ["money", own, "river"]
    renamed = [{"concept": "river", "sense_id": "water", "definition": "a stream"}]
    stale = [{"concept": "river", "sense_id": own, "text": TEXT}]
    assert senses(server, amendments=renamed, examples=stale) == ["water"]
    assert senses(server, amendments=[]) == senses(server) == [own]
    assert server.ask("tag", text="No such word.", amendments=[])["tags"] == []


def test_a_phrase_is_judged_whole(server):
    rows = [{"concept": each, "definition": "a"} for each in ("hot dog", "dog", "mother-in-law")]
    text = "My mother-in-law ate two hot dogs."
    tags = server.ask("tag", text=text, glossary=rows)["tags"]
    assert [text[tag["start"] : tag["end"]] for tag in tags] == ["mother-in-law", "hot dogs"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"glossary": "glossary.tsv"}, "glossary must be a list"),
        ({"examples": "tags.csv"}, "examples must be a list"),
        ({"glossary": ROWS * requests.MAX_TABLE_ROWS}, "at most 256"),
        ({"glossary": [{"concept": "bank"}]}, "glossary.0: a sense needs a definition or an"),
        ({"glossary": [{"concept": "bank", "example": "No."}]}, "lacks its word"),
        ({"examples": [{"concept": "river", "sense_id": "x", "text": TEXT}]}, "the sense 'x'"),
        ({"examples": [{"concept": "sea", "sense_id": "x", "text": "A sea."}]}, "'sea' is not in"),
        ({"text": "river " * 513}, "513 occurrences"),
        ({"text": "a" * 100_001}, "the limit is 100,000"),
        ({"threshold": 2}, "threshold must be at most 1"),
        ({"glossary": ROWS, "amendments": ROWS}, "not both"),
    ],
)
def test_a_bad_request_is_told_why(server, body, message):
    assert message in refusal(server.post("/v1/tag", json={"text": TEXT} | body))


def test_a_whole_document_is_tagged_in_one_request(server):
    text = "So it went on " * 7000 + "river"
    (tag,) = server.post("/v1/tag", json={"text": text}).json()["tags"]
    assert (tag["start"], tag["end"]) == (len(text) - len("river"), len(text))
    # The page sends a corrected mention back as an example.
    assert len(tag["mention"]["text"]) <= requests.MAX_TEXT_CHARACTERS


def test_a_server_with_no_glossary_asks_for_one(space_service):
    (reply,) = space_service.answer([requests.TagText(text=TEXT)])
    assert "glossary: send one" in str(reply)


def test_a_run_is_served_with_the_glossary_and_examples_that_tagged_it(
    amended_command, tiny_space, tmp_path
):
    (tmp_path / "e.csv").write_text("concept,sense_id,text\nbank,bank.river,The bank lent money.")
    flags = ["--glossary", "example-glossary", "--examples", "e.csv", "--threshold", 1]
    (tmp_path / "a.txt").write_text(TEXT)
    amended_command("tag", "a.txt", *flags, "--model", tiny_space, "--out", "run/tags")
    contents = resolve(Contents(run="run"))
    assert contents.model == models.ModelReference.pin(tiny_space).uri
    service = concept_space.ConceptSpaceService(contents.model, contents.run, contents)
    (reply,) = service.answer([requests.TagText(text="The bank lent money. A bat flew.")])
    assert [(tag.concept, tag.sense_id) for tag in reply.tags] == [
        ("bank", "bank.river"),
        ("bat", None),
    ]
    with pytest.raises(InputError, match="Give --glossary"):
        resolve(Contents(model=str(tiny_space), examples="e.csv"))
