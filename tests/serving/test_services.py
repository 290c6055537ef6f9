"""Batches, handed to the models directly so that what shares a batch is certain."""

import hashlib
import shutil
from unittest import mock

import numpy as np
import openai
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.encoders.assembly import span_space
from amended.encoders.layout import Source, SpanLayout
from amended.errors import InputError
from amended.serving.batches import in_groups, isolated
from amended.serving.concept_space import ConceptSpaceService, flatten
from amended.serving.requests import Cloze, Complete, Embed, LookUp, Search, Verify
from amended.storage.embeddings import unit
from amended.storage.parquet import to_column
from tests.serving.hosts import hosted, refusal
from tests.toy import write_stage

WORDS = {"glorp": "to eat soup", "fleem": "to repair in a hurry"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-3, 9), min_size=1))
def test_each_item_gets_its_own_result_or_error_in_order(numbers):
    def double(batch):
        assert len({number % 2 for number in batch}) == 1
        if min(batch) < 0:
            raise ValueError(min(batch))
        return [2 * number for number in batch]

    results = in_groups(lambda group: isolated(double, group), numbers, key=lambda n: n % 2)
    assert [each.args if isinstance(each, ValueError) else each for each in results] == [
        (number,) if number < 0 else 2 * number for number in numbers
    ]


def spy(target, name):
    return mock.patch.object(target, name, wraps=getattr(target, name))


def test_the_texts_of_all_routes_go_through_an_encoder_together(space_service):
    batch = [
        Embed(input=["a dog", "a cat"], kind="definition"),
        Embed(input="dog"),
        Verify(text="The bank is red.", start=4, end=8, definitions=["money", "a river"]),
        Search(name="tomato", k=1),
        Verify(text="The dog is red.", start=4, end=7, definitions=["an animal", "a tool"]),
    ]
    space = space_service.space
    with spy(space, "encode_definitions") as definitions, spy(space, "encode_names") as names:
        together = space_service.answer(batch)
    assert [len(call.args[0]) for call in definitions.call_args_list] == [2, 4]
    assert [len(call.args[0]) for call in names.call_args_list] == [2]
    alone = [space_service.answer([request])[0] for request in batch]
    for mixed, single in zip(together[:2], alone[:2], strict=True):
        assert mixed.data[-1].embedding == pytest.approx(single.data[-1].embedding, abs=0.02)
    for mixed, single in zip(together[2::2], alone[2::2], strict=True):
        assert mixed.none_probability == pytest.approx(single.none_probability, abs=0.02)
    assert together[3].concepts[0].score == pytest.approx(alone[3].concepts[0].score, abs=0.02)


def test_a_bad_request_fails_alone_in_the_concept_space(space_service):
    batch = [
        Embed(input="dog"),
        Embed(input="dog", dimensions=3),
        LookUp(name="dog"),
        LookUp(name="dog", sense_id="dog.7"),
        Search(name="dog"),
    ]
    kinds = [type(reply).__name__ for reply in space_service.answer(batch)]
    assert kinds == ["Embeddings", "InputError", "Concept", "InputError", "Hits"]


def test_only_requests_with_the_same_words_share_a_pass(language_service):
    other = WORDS | {"glorp": "a red bird"}
    batch = [
        Cloze(text="We ___ soup.", words=WORDS),
        Complete(prompt="We glorp", words=WORDS, seed=1),
        Cloze(text="We ___ soup.", words=other),
        Complete(prompt=["We glorp", "A"], seed=2, max_tokens=3),
        Cloze(text="The ___ is red or green.", words=WORDS),
        Complete(prompt="The light of the fleem is", words=WORDS, temperature=0, max_tokens=5),
    ]
    with spy(language_service.model, "scores") as score:
        together = language_service.answer(batch)
    assert [len(call.args[2]) for call in score.call_args_list] == [2, 1]
    for request, mixed in zip(batch, together, strict=True):
        (alone,) = language_service.answer([request])
        if isinstance(request, Cloze):
            assert [dict(each) for each in mixed.words] == [
                pytest.approx(dict(each), abs=1e-4) for each in alone.words
            ]
        else:
            assert (mixed.choices, mixed.usage) == (alone.choices, alone.usage)
    assert language_service.model.words == {}


def test_a_bad_request_fails_alone_in_the_language_model(language_service):
    batch = [Cloze(text=text, words=WORDS) for text in ["A ___.", "No blank.", "The ___."]]
    batch += [Complete(prompt=prompt) for prompt in [" soup" * 300, "We"]]
    failed = [isinstance(reply, InputError) for reply in language_service.answer(batch)]
    assert failed == [False, True, False, True, False]


def test_a_route_whose_model_is_absent_says_so(tiny_space, language_service):
    with hosted(space=ConceptSpaceService(str(tiny_space))) as server:
        assert server.ask("embeddings", input="dog")
        assert "no concept vectors" in refusal(server.post("/v1/search", json={"name": "a"}), 404)
        assert "no concept vectors" in refusal(server.get("/v1/concepts?name=dog"), 404)
        completion = server.post("/v1/completions", json={"prompt": "We"})
        assert "no language model" in refusal(completion, 404)
    with hosted(language_model=language_service) as server:
        assert server.get("/healthz").status_code == 200
        assert "--model" in refusal(server.post("/v1/embeddings", json={"input": "dog"}), 404)


@pytest.mark.parametrize(
    ("table", "lists"), [("embeddings", ["examples"]), ("concepts", ["senses", "neighbours"])]
)
def test_a_run_with_one_table_answers_what_it_can(tiny_run, tmp_path, table, lists):
    shutil.copytree(tiny_run / table, tmp_path / table)
    service = ConceptSpaceService(str(tiny_run / "model"), str(tmp_path))
    (reply,) = service.answer([LookUp(name="dog")])
    assert [field for field, value in reply if value] == ["model", "concept", *lists]


def test_a_failure_of_ours_is_a_500_that_reveals_nothing(space_service):
    broken = mock.patch.object(space_service.space, "encode_names", side_effect=OSError("/private"))
    with broken, hosted(space_service) as server:
        assert "private" not in refusal(server.post("/v1/embeddings", json={"input": "a"}), 500)


def test_a_stream_that_fails_halfway_says_so_and_reveals_nothing(language_service):
    def failing(request, stream=language_service.stream):
        yield next(stream(request))
        raise OSError("/private")

    broken = mock.patch.object(language_service, "stream", failing)
    with broken, hosted(language_model=language_service) as server:
        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none")
        chunks = client.completions.create(model="", prompt="We", stream=True)
        assert next(chunks).choices
        with pytest.raises(openai.APIError, match=r"^The server failed to answer\."):
            next(chunks)


def test_a_token_may_end_in_any_letter(space_service):
    token = "мех".encode()  # In Latin-1, its last byte is a line break.
    with hosted(space_service, digest=hashlib.sha256(token).digest()) as server:
        for sent, status in [(token, 200), (token[:-1], 401)]:
            headers = {"Authorization": b"Bearer " + sent}
            assert server.get("/v1/models", headers=headers).status_code == status


def test_a_space_that_only_reads_spans_gives_embeddings(tiny_backbone, tmp_path):
    layout = SpanLayout(layers=[1], hidden_size=8, topic_share=0.15)
    span_space([Source(name=str(tiny_backbone))], layout).save(tmp_path)
    (reply,) = ConceptSpaceService(str(tmp_path)).answer([Embed(input="dog")])
    assert reply.usage.total_tokens > 0


def test_the_map_keeps_the_distances_of_points_that_lie_on_a_plane():
    random = np.random.default_rng(0)
    points = random.normal(size=(6, 2))
    plane = np.linalg.qr(random.normal(size=(32, 2))).Q.T
    flat = flatten(points @ plane)
    np.testing.assert_allclose(flat @ flat.T, points @ points.T, atol=1e-9)
    assert [flatten(np.ones((count, 32))).shape for count in (0, 1, 2)] == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.slow
def test_search_finds_one_concept_among_a_million(space_service, tiny_space, tmp_path):
    size = 1_000_000
    vectors = unit(np.random.default_rng(0).standard_normal((size, 32), np.float32))
    vectors[765_432] = space_service.space.encode_names(["otter"])[0]
    table = {
        "concept": pa.array(np.arange(size)).cast(pa.string()),
        "sense_id": pa.nulls(size, pa.string()),
        "definition": pa.nulls(size, pa.string()),
        "mention_count": np.ones(size, np.int32),
        "embedding": to_column(vectors),
    }
    write_stage(tmp_path / "concepts", pa.table(table))
    with hosted(ConceptSpaceService(str(tiny_space), str(tmp_path))) as server:
        assert server.ask("search", name="otter")["concepts"][0]["concept"] == "765432"
        assert server.get("/v1/concepts?name=otter").json()["neighbours"][0]["concept"] == "765432"
