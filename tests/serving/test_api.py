"""Every route over HTTP. test_server.py runs these tests again through Ray Serve."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
from scipy.special import softmax

import amended
from amended import Tagger
from amended.runs.run import Run
from amended.serving import requests
from amended.serving.api import PAGE_FILES
from tests.serving.hosts import Client, hosted, refusal
from tests.tiny_run import MARKUP

SPAN = {"text": "🦦 The bank is for money.", "start": 6, "end": 10}
MENTION = amended.Mention(**SPAN)
WORDS = {"glorp": "to eat soup", "fleem": "to repair in a hurry", "zabbin": "a red bird"}
JSON = {"Content-Type": "application/json"}
# Backbones run in bfloat16 where they can, and its rounding depends on the batch.
ROUNDING = 0.02


@pytest.fixture(scope="module")
def library(tiny_run):
    return Run(str(tiny_run))


@pytest.fixture(scope="module")
def language_model(tiny_run):
    return amended.load_language_model(tiny_run / "language-model")


def near(rows, *fields):
    return [pytest.approx({field: row[field] for field in fields}, abs=ROUNDING) for row in rows]


@pytest.mark.parametrize("encoding", [openai.omit, "float"], ids=["base64", "float"])
@pytest.mark.parametrize(
    ("kind", "method", "inputs"),
    [
        (None, "encode_names", ["tomato", "river bank", "tomato"]),
        ("property", "encode_properties", ["red", "[MASK] {text}"]),
        ("definition", "encode_definitions", ["a red fruit", "a small dog"]),
        ("mention", "encode_mentions", [MENTION, amended.Mention("A red dog.", 6, 9)]),
    ],
)
def test_embeddings_are_the_librarys(server, library, encoding, kind, method, inputs):
    reply = server.openai().embeddings.create(
        model="anything",
        input=[each._asdict() for each in inputs] if kind == "mention" else inputs,
        encoding_format=encoding,
        extra_body={"kind": kind},
    )
    assert [row.index for row in reply.data] == list(range(len(inputs)))
    served = [row.embedding for row in reply.data]
    np.testing.assert_allclose(served, getattr(library.space, method)(inputs), atol=1e-6)


def test_usage_counts_tokens_and_one_input_needs_no_list(server):
    one, three = (server.ask("embeddings", input=text) for text in ["dog", "small red dog"])
    assert three["usage"]["total_tokens"] == one["usage"]["prompt_tokens"] + 2
    assert len(server.ask("embeddings", input=SPAN, kind="mention", dimensions=32)["data"]) == 1


def test_replies_name_the_version_and_a_request_cannot_choose_a_model(server, tiny_space):
    space, language_model = (model.id for model in server.openai().models.list())
    assert re.fullmatch("concept-space@[0-9a-f]{12}", space)
    assert re.fullmatch("language-model@[0-9a-f]{12}", language_model)
    assert server.ask("embeddings", input="dog", model=str(tiny_space))["model"] == space
    assert server.ask("completions", prompt="", model="models:/x@y")["model"] == language_model
    assert server.ask("verify", **SPAN, definitions=["a dog"])["model"] == space
    assert server.ask("search", name="dog")["model"] == space
    assert server.get("/v1/concepts?name=dog").json()["model"] == space
    assert server.ask("cloze", text="A ___.", words=WORDS)["model"] == language_model


def test_verify_is_the_librarys(server, library):
    definitions = ["a bank for money", "the edge of a river", " A bank  for money. ", "bank"]
    reply = server.ask("verify", **SPAN, definitions=definitions)
    tagger = Tagger({"bank": definitions[:2] + definitions[3:]}, library.space)
    (verdict,) = tagger.weigh([MENTION], ["bank"])
    expected = [{"definition": s.definition, "probability": p} for s, p in verdict.ranked()]
    assert len(expected) == 3
    assert reply["senses"] == [pytest.approx(each, abs=1e-5) for each in expected]
    assert reply["none_probability"] == pytest.approx(verdict.none, abs=1e-5)


def test_tags_are_the_librarys(server, library):
    rows = [{"concept": "bank", "definition": each} for each in ("money", "a river")]
    (served,) = server.ask("tag", text=MENTION.text, glossary=rows, threshold=0)["tags"]
    (own,) = Tagger(rows, library.space, threshold=0).tag(MENTION.text)
    fields = ["start", "end", "concept", "sense_id", "definition", "probability", "runner_up"]
    assert [served[f] for f in fields] == pytest.approx([getattr(own, f) for f in fields], abs=1e-5)


def test_search_by_name_definition_or_mention(server, library):
    space = library.space
    for question, hits in [
        ({"name": "dog"}, library.search(space.encode_names(["dog"])[0], 3)),
        ({"definition": "a red fruit"}, library.word("a red fruit", 3)),
        ({"mention": SPAN}, library.search(space.encode_mentions([MENTION])[0], 3)),
    ]:
        expected = near(hits, "concept", "sense_id", "definition", "score")
        assert server.ask("search", **question, k=3)["concepts"] == expected
    everything = server.ask("search", name="dog", k=requests.MAX_K)["concepts"]
    assert len(everything) == library.concepts.labels.num_rows


@pytest.mark.parametrize("sense", [{}, {"sense_id": "bank.2"}])
def test_a_concept_comes_with_examples_neighbours_and_properties(server, library, sense):
    reply = server.get("/v1/concepts", params={"name": "Bank", "k": 3, **sense}).json()
    assert {each["sense_id"] for each in reply["senses"]} >= {"bank.1", "bank.2"}
    examples = library.examples("bank", 3, **sense)
    assert reply["examples"] == near(examples, "text", "start", "end", "score")
    assert reply["properties"] == near(library.properties("bank", 3, **sense), "property", "score")
    neighbours = [each["concept"] for each in library.similar("bank", 3, **sense)]
    assert [each["concept"] for each in reply["neighbours"]] == neighbours


def test_a_word_outside_the_run_goes_by_its_name(server):
    reply = server.get("/v1/concepts", params={"name": "../../model/amended.json"}).json()
    assert (reply["concept"], reply["senses"], reply["examples"]) == (None, [], [])
    assert reply["neighbours"]
    assert "no sense" in refusal(server.get("/v1/concepts?name=bank&sense_id=bank.9"))
    assert refusal(server.get("/v1/concepts")) == "name is missing."


def test_a_misspelt_word_gets_suggestions_and_spacing_does_not_matter(server):
    def look_up(name):
        reply = server.get("/v1/concepts", params={"name": name}).json()
        return reply["concept"], reply["suggestions"]

    assert look_up("tomatoe") == (None, ["tomato"])
    assert look_up("Bnak") == (None, ["bank"])
    assert look_up("xylophone") == (None, [])
    assert look_up(" " + MARKUP.replace(" ", "  ").upper()) == (MARKUP, [])


def test_one_word_alone_is_no_choice(server):
    assert server.ask("cloze", text="We ___ soup.", words=WORDS)["is_choice"]
    assert not server.ask("cloze", text="We ___ soup.", words={"glorp": "to eat"})["is_choice"]


def test_cloze_is_the_softmax_of_the_librarys_scores(server, language_model):
    shares = softmax(language_model.score("We ___ soup.", WORDS))
    expected = sorted(zip(shares, WORDS, strict=True), reverse=True)
    assert server.ask("cloze", text="We ___ soup.", words=WORDS)["words"] == [
        {"word": word, "probability": pytest.approx(share, abs=1e-4)} for share, word in expected
    ]


def test_completions_are_the_librarys(server, language_model):
    sampling = {"max_tokens": 6, "seed": 3, "temperature": 0.8, "top_p": 0.9}
    prompts = ["Please do not glorp", "We eat"]
    reply = server.openai().completions.create(
        model="anything", prompt=prompts, extra_body={"words": WORDS}, **sampling
    )
    expected = [language_model.complete(prompt, WORDS, **sampling) for prompt in prompts]
    assert [(each.index, each.text, each.finish_reason) for each in reply.choices] == [
        (index, each.text, each.finish_reason) for index, each in enumerate(expected)
    ]
    assert reply.usage.prompt_tokens == sum(each.prompt_tokens for each in expected)
    assert reply.usage.completion_tokens == sum(each.completion_tokens for each in expected)

    text = expected[1].text
    stopped = server.ask("completions", prompt="We eat", words=WORDS, stop=text[-1], **sampling)
    assert stopped["choices"][0]["text"] == text.partition(text[-1])[0]


def test_a_stream_adds_up_to_the_whole_completion(server):
    create = server.openai().completions.create
    asked = {"model": "", "prompt": ["We glorp", "A"], "max_tokens": 12, "seed": 3}
    asked["extra_body"] = {"words": WORDS}
    whole = create(**asked)
    options = {"include_usage": True, "include_obfuscation": False}
    *chunks, last = create(**asked, stream=True, stream_options=options)
    assert (last.choices, last.usage) == ([], whole.usage)
    assert len({chunk.id for chunk in chunks}) == 1
    for choice in whole.choices:
        own = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == choice.index]
        assert "".join(each.text for each in own) == choice.text
        assert [each.finish_reason for each in own] == [None] * 12 + [choice.finish_reason]
    plain = server.post("/v1/completions", json={"prompt": "We", "stream": True})
    assert plain.headers["content-type"].startswith("text/event-stream")
    assert plain.text.endswith('"usage":null}\n\ndata: [DONE]\n\n')
    with pytest.raises(openai.BadRequestError, match="room for 255"):
        create(model="", prompt=["We", " soup" * 300], stream=True)


@pytest.mark.parametrize(
    ("field", "harmless", "unsupported"),
    [
        ("n", 1, 2),
        ("best_of", 1, 3),
        ("echo", False, True),
        ("logprobs", None, 0),
        ("suffix", "", "."),
        ("logit_bias", {}, {"1": 5}),
        ("presence_penalty", 0.0, 0.5),
        ("frequency_penalty", 0, -1),
    ],
)
def test_an_openai_field_that_we_lack_is_refused_by_name(server, field, harmless, unsupported):
    create = server.openai().completions.create
    assert create(model="", prompt="We", max_tokens=1, **{field: harmless}).choices
    with pytest.raises(openai.BadRequestError, match=f"{field} is not supported") as caught:
        create(model="", prompt="We", max_tokens=1, **{field: unsupported})
    assert caught.value.param == field


LONG = "a" * (requests.MAX_TEXT_CHARACTERS + 1)
BAD_REQUESTS = [
    ("embeddings", {"input": []}, "input is empty"),
    ("embeddings", {"input": ["dog"] * (requests.MAX_INPUTS + 1)}, "at most 256 inputs"),
    ("embeddings", {"input": ["dog", LONG]}, "^Item 2 of input has 8,193 characters; the limit"),
    ("embeddings", {"input": ["dog", " \n"]}, r"input\.1: the text is empty"),
    ("embeddings", {"input": "\ud800"}, r"input\.0 must be valid unicode"),
    ("embeddings", {"input": "dog", "\ud800": 1}, "unicode"),
    ("embeddings", {"input": [[464, 3290]]}, "token ids are not supported"),
    ("embeddings", {"input": "dog", "kind": "mention"}, r"input\.0 must be \{text"),
    ("embeddings", {"input": SPAN}, r"input\.0 must be a string"),
    ("embeddings", {"input": SPAN | {"end": 6}, "kind": "mention"}, r"input\.0: .* holds no word"),
    ("embeddings", {"input": "dog", "dimensions": 8}, "dimensions: this model has 32"),
    ("verify", SPAN | {"end": 99, "definitions": ["a"]}, "6:99 is outside the text of 24"),
    ("verify", SPAN | {"start": -1, "definitions": ["a"]}, "start must be at least 0"),
    ("verify", SPAN | {"definitions": ["a"] * 70}, "^Give at most 64 definitions; there are 70.$"),
    ("search", {"name": "dog", "k": "3"}, "k must be a whole number"),
    ("embeddings", {"input": "dog", "kind": "verb"}, "kind must be 'name', 'property', "),
    ("search", {}, "exactly one of"),
    ("search", {"name": "dog", "definition": "a dog"}, "exactly one of"),
    ("search", {"name": "dog", "k": 0}, "k must be at least 1"),
    ("search", {"name": "dog", "k": requests.MAX_K + 1}, "k must be at most 100"),
    ("search", {"name": "dog", "run": "s3://bucket/run"}, "run is not supported"),
    ("cloze", {"text": "No blank.", "words": WORDS}, "no blank"),
    ("cloze", {"text": "___", "words": {}}, "words is empty"),
    ("cloze", {"text": "___", "words": {f"w{n}": "a" for n in range(65)}}, "at most 64"),
    ("cloze", {"text": "___", "words": {"glorp": "glorp"}}, "only repeats the word"),
    ("cloze", {"text": "___" + " soup" * 300, "words": WORDS}, "256"),
    ("completions", {"prompt": "We", "max_tokens": requests.MAX_NEW_TOKENS + 1}, "at most 256"),
    ("completions", {"prompt": " soup" * 300, "words": WORDS}, "room for 255"),
    ("completions", {"prompt": ["We"] * (requests.MAX_PROMPTS + 1)}, "at most 8 prompts"),
    ("completions", {"prompt": "We", "stop": list("abcde")}, "at most 4 stop sequences"),
    ("completions", {"prompt": "We", "temperature": float("nan")}, "temperature must be"),
]


def post(server, route, body):
    return server.post(f"/v1/{route}", content=json.dumps(body), headers=JSON)


@pytest.mark.parametrize(("route", "body", "cause"), BAD_REQUESTS)
def test_a_bad_request_is_told_its_cause(server, route, body, cause):
    assert re.search(cause, refusal(post(server, route, body)))


def test_requests_at_the_limits_are_answered(server):
    inputs = [LONG[1:], *(f"dog {n}" for n in range(requests.MAX_INPUTS - 1))]
    assert len(server.ask("embeddings", input=inputs)["data"]) == requests.MAX_INPUTS


@pytest.mark.parametrize("chunked", [False, True])
def test_the_body_has_a_limit_even_when_it_announces_no_length(server, chunked):
    def send(size):
        body = b'{"input": "dog"}'.ljust(size)
        pieces = (body[start : start + 50_000] for start in range(0, size, 50_000))
        response = server.post("/v1/embeddings", content=pieces if chunked else body, headers=JSON)
        assert ("content-length" in response.request.headers) != chunked
        return response

    assert "1,048,576 bytes" in refusal(send(requests.MAX_BODY_BYTES + 1), 413)
    assert "1,048,576 bytes" in refusal(send(10 * requests.MAX_BODY_BYTES), 413)
    assert send(requests.MAX_BODY_BYTES).status_code == 200


def test_every_error_has_openais_shape(server):
    assert "not valid JSON" in refusal(server.post("/v1/search", content="{", headers=JSON))
    assert "Content-Type" in refusal(server.post("/v1/search", data={"name": "dog"}))
    assert "JSON object" in refusal(server.post("/v1/embeddings", json=["dog"]))
    assert refusal(server.post("/v1/search", content="[" * 100_000, headers=JSON))
    assert refusal(server.post("/v1/search", content=b'{"name": "\xff"}', headers=JSON))
    assert refusal(server.get("/v1/search"), 405)
    assert refusal(server.post("/v1/chat/completions", json={}), 404)


def test_good_requests_succeed_among_bad_ones_and_keep_their_own_words(server, language_model):
    meanings = ["to eat soup", "a red bird", "money for a dog"]
    glossaries = [WORDS | {"glorp": meaning} for meaning in meanings]
    good = [("cloze", {"text": "We ___ soup.", "words": words}) for words in [WORDS, *glossaries]]
    good += [("completions", {"prompt": "We glorp", "words": WORDS, "max_tokens": 4})]
    good += [("completions", {"prompt": "We glorp", "max_tokens": 4})]
    good += [("embeddings", {"input": name}) for name in ["dog", "cat"]]
    bad = [each[:2] for each in BAD_REQUESTS if re.search("blank|room for|dimensions", each[2])]

    def gist(response):
        if response.status_code != 200:
            return refusal(response)
        reply = response.json()
        if "words" in reply:
            return {each["word"]: each["probability"] for each in reply["words"]}
        return reply["data"][0]["embedding"] if "data" in reply else reply["usage"]["prompt_tokens"]

    alone = [gist(post(server, *each)) for each in good + bad]
    assert alone[4] < alone[5] == language_model.complete("We glorp").prompt_tokens
    assert alone[1] != pytest.approx(alone[2], abs=ROUNDING)
    with ThreadPoolExecutor(32) as pool:
        together = list(pool.map(lambda each: post(server, *each), (good + bad) * 6))
    assert [each.status_code for each in together] == ([200] * len(good) + [400] * len(bad)) * 6
    assert list(map(gist, together)) == [pytest.approx(each, abs=ROUNDING) for each in alone * 6]


@pytest.mark.parametrize("token", [None, "another-token"])
def test_without_the_token_only_the_page_the_docs_and_health_answer(server, token):
    with Client(server.url, token) as stranger:
        for path in [*PAGE_FILES, "/docs", "/healthz"]:
            assert stranger.get(path).status_code == 200
        routes = stranger.get("/openapi.json").json()["paths"]
        assert len(routes) == 13
        for path in {*routes, "/page/status", "//v1/models"} - {"/healthz"}:
            for method in ["GET", "POST"]:
                assert "Bearer" in refusal(stranger.request(method, server.url + path), 401)
        if token:
            with pytest.raises(openai.AuthenticationError):
                stranger.openai().models.list()


def test_a_server_with_no_token_answers_only_to_a_local_name(space_service):
    names = ["localhost:8000", "127.0.0.1", "[::1]:80", "example.org:8000", "localhost.example.org"]
    with hosted(space_service) as client:
        codes = [client.get("/healthz", headers={"Host": name}).status_code for name in names]
    assert codes == [200, 200, 200, 403, 403]
