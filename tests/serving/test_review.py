"""The routes for reviewing a run, with a model that counts shared words."""

import json
from unittest import mock

import pyarrow as pa
import pytest

from amended import Mention, Tagger
from amended.senses.glossary import read
from amended.serving import concept_space, review
from amended.serving.contents import Tagging
from amended.serving.requests import Review
from amended.storage.parquet import to_column, write_table
from tests.bag_of_words import BagOfWords, Reader
from tests.serving.hosts import hosted, refusal
from tests.toy import write_stage

GLOSSARY = [
    {"concept": "bank", "sense_id": "money", "definition": "a lender of money", "pos": "n"},
    {"concept": "bank", "sense_id": "river", "definition": "river edge", "aliases": "shore"},
    {"concept": "Bat", "sense_id": "club", "example": "A wooden bat."},
]
LABEL = {"concept": "bank", "sense_id": "money", "text": "Bank fees.", "start": 0, "end": 4}
SENTENCES = {
    "The bank lent money.": 0.9,
    "Herons fish by the bank.": 0.5,
    "The river bank edge.": 0.8,
    "Herons fish near a steep bank.": 0.4,
}


def service_of(folder, model, table="tags"):
    """A run that has the first sentence twice, and a word that the glossary lacks."""
    texts = [*SENTENCES, "The bank lent money.", "An owl."]
    concepts = ["bank"] * 5 + ["owl"]
    spans = [
        Mention(t, t.index(c), t.index(c) + len(c)) for c, t in zip(concepts, texts, strict=True)
    ]
    rows = pa.Table.from_pylist([each._asdict() for each in spans])
    rows = rows.append_column("concept", [concepts])
    if table == "tags":
        rows = rows.append_column("probability", [[SENTENCES.get(text, 1) for text in texts]])
    else:
        rows = rows.append_column("embedding", to_column(BagOfWords().encode_mentions(spans)))
    write_stage(folder / table, rows)
    (folder / "g.json").write_text(json.dumps(GLOSSARY))
    (folder / "e.json").write_text(json.dumps([LABEL]))
    tagging = Tagging(glossary=str(folder / "g.json"), examples=str(folder / "e.json"))
    space = BagOfWords()
    space.version = str(model)
    with mock.patch.object(concept_space, "load", lambda _: space):
        return concept_space.ConceptSpaceService(str(model), str(folder), tagging)


@pytest.fixture(scope="module", params=["tags", "embeddings"])
def server(request, tiny_space, tmp_path_factory):
    service = service_of(tmp_path_factory.mktemp("run"), tiny_space, request.param)
    with hosted(service) as client:
        client.service = service
        yield client


def get(server, route, **parameters):
    response = server.get(f"/v1/{route}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def column(reply, name="text"):
    return [line[name] for line in reply["mentions"]]


def test_mentions_come_least_certain_first(server):
    reply = get(server, "mentions", name=" BANK")
    assert (reply["concept"], reply["total"], reply["in_corpus"]) == ("bank", 4, 5)
    assert [text.split()[0] for text in column(reply)] == ["Herons", "Herons", "The", "The"]
    assert sum(reply["counts"].values()) == 4
    surest = get(server, "mentions", name="bank", order="certain")["mentions"][0]
    assert (surest["text"], surest["sense_id"]) == ("The river bank edge.", "river")
    assert [(s["sense_id"], s["number"]) for s in surest["senses"]] == [("river", 2), ("money", 1)]
    assert column(get(server, "mentions", name="bank", order="corpus")) == list(SENTENCES)
    assert column(get(server, "mentions", name="bank", page=2, page_size=3)) == column(reply)[3:]
    of_money = get(server, "mentions", name="bank", sense_id="money")
    assert set(column(of_money, "sense_id")) == {"money"}
    assert of_money["total"] == reply["counts"]["money"]


def test_a_correction_teaches_the_other_lines_for_one_request(server):
    before = get(server, "mentions", name="bank", order="corpus")
    _, first, _, second = before["mentions"]
    assert first["sense_id"] == second["sense_id"] == "river"
    example = {name: first[name] for name in ("text", "start", "end")}
    asked = {"name": "bank", "examples": [example | {"concept": "bank", "sense_id": "money"}]}
    after = server.ask("mentions", **asked)
    assert after["counts"] == {"river": 1, "money": 3}
    assert (column(after, "id")[-1], column(after, "probability")[-1]) == (first["id"], 1)
    ids = [second["id"], "gone", first["id"]]
    with mock.patch.object(server.service.space, "encode_mentions", side_effect=AssertionError):
        assert column(server.ask("mentions", **asked, ids=ids), "id") == ids[::2]
    assert get(server, "mentions", name="bank", order="corpus") == before


def test_amendments_are_scored_and_outdated_examples_are_passed_over(server):
    rows = [GLOSSARY[1], {"concept": "bank", "sense_id": "new", "example": "A bank lent it."}]
    reply = server.ask("mentions", name="bank", order="corpus", amendments=rows, examples=[LABEL])
    assert column(reply, "sense_id")[::2] == ["new", "river"]
    unchanged = server.ask("mentions", name="bank", amendments=[])
    assert unchanged == get(server, "mentions", name="bank")
    stale = {"name": "bank", "examples": [LABEL | {"sense_id": "new"}]}
    assert "the sense 'new'" in refusal(server.post("/v1/mentions", json=stale))


def test_a_word_may_lack_mentions_or_senses(server):
    assert get(server, "mentions", name="bat")["total"] == 0
    (line,) = get(server, "mentions", name="owl", sense_id="")["mentions"]
    assert (line["text"], line["sense_id"], line["senses"]) == ("An owl.", None, [])
    assert refusal(server.get("/v1/mentions?name=owl&page=0")) == "page must be at least 1."


@pytest.mark.parametrize(("table", "rows"), [("tags", [1, 3]), ("embeddings", [0])])
def test_a_common_word_is_sampled(tiny_space, tmp_path, monkeypatch, table, rows):
    monkeypatch.setattr(review, "MAX_REVIEWED", 2)
    with hosted(service_of(tmp_path, tiny_space, table)) as server:
        reply = get(server, "mentions", name="bank", order="corpus")
    assert (column(reply), reply["in_corpus"]) == ([list(SENTENCES)[row] for row in rows], 5)


def test_the_glossary_comes_whole_or_by_word(server):
    bank, bat = get(server, "glossary")["words"]
    assert [(bank["mentions"], bank["examples"]), (bat["mentions"], bat["examples"])] == [
        (5, [LABEL]),
        (0, []),
    ]
    assert [(s["pos"], s["aliases"]) for s in bank["senses"]] == [("noun", []), (None, ["shore"])]
    assert bat["senses"][0]["examples"] == ["A wooden bat."]
    for question in [{"name": "bat"}, {"search": "AT"}, {"page": 2, "page_size": 1}]:
        assert get(server, "glossary", **question)["words"] == [bat]
    assert get(server, "glossary", discovered=True)["total"] == 0
    groups = ["groups"] * server.service.run.has("tags")
    assert server.get("/page/status").json()["space"]["has"] == ["glossary", "mentions", *groups]
    assert "amended compare" in refusal(server.get("/v1/changes"), 404)


def test_a_model_alone_has_an_empty_glossary_and_no_mentions(tiny_space):
    with hosted(concept_space.ConceptSpaceService(str(tiny_space))) as server:
        assert get(server, "glossary")["total"] == 0
        assert "no mentions" in refusal(server.get("/v1/mentions?name=bank"), 404)


def test_a_line_keeps_the_tag_that_its_document_gave_it_until_it_is_edited(tiny_space, tmp_path):
    space, text = Reader(always=-1, like_nearby=20), "The river rose. See the bank."
    space.version = str(tiny_space)
    (tag,) = Tagger(GLOSSARY, space).tag(text)
    assert tag.sense_id
    assert Tagger(GLOSSARY, space).tag(tag.mention.text)[0].sense_id is None
    row = {name: getattr(tag, name) for name in ("concept", "sense_id", "probability")}
    files = ["part-0.parquet", "part-1.parquet", "_glossary.parquet"]
    write_stage(tmp_path / "tags", pa.Table.from_pylist([row | tag.mention._asdict()]), files=files)
    write_table(used := str(tmp_path / "tags" / files[2]), read(GLOSSARY, "senses", "it", "en"))
    with mock.patch.object(concept_space, "load", lambda _: space):
        service = concept_space.ConceptSpaceService(
            str(tiny_space), str(tmp_path), Tagging(glossary=used)
        )

    def line(**edits):
        return service.reviewer.mentions(Review(name="bank", **edits)).mentions[0]

    assert (line().sense_id, line().probability) == (
        tag.sense_id,
        pytest.approx(tag.probability, abs=0.02),
    )
    cleared = {"concept": "bank", "sense_id": None} | tag.mention._asdict()
    assert line(examples=[cleared]).sense_id is None
