import json
import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.corpora import planning
from amended.corpora.planning import place_shards, plan_shards
from amended.corpora.reading import read_documents
from amended.storage import files
from amended.text.occurrences import Finder


def test_every_occurrence_comes_with_its_place_and_its_neighbours():
    text = f"Banks.\r\n\r\nThe  bank is a bank. Banks. A bank {'and so on ' * 40}ends."
    found = Finder(["bank"]).find(text)
    assert [(each.start, each.end) for each in found] == [
        match.span() for match in re.finditer("[Bb]anks?", text)
    ]
    assert [each.line for each in found] == [1, 3, 3, 3, 3]
    assert found[2].mention == ("The bank is a bank.", 14, 18)
    assert (found[0].before, found[2].before, found[2].after) == ("", "Banks.", "Banks.")


def test_a_word_has_every_concept_that_it_can_be():
    finder = Finder({"see": [], "saw": [], "car": ["auto"], "Polish": [], "polish": [], "US": []})
    found = finder.find("Polish autos. They saw us polish Polish cars.")
    assert [each.concepts for each in found] == [
        ("Polish", "polish"),
        ("car",),
        ("saw", "see"),
        ("polish",),
        ("Polish",),
        ("car",),
    ]


def test_texts_of_one_batch_stay_apart():
    found = Finder(["cat", "ice cream"]).find_all(["A\ncat. Ice", "", "cream for the cat."])
    places = [[(o.start, o.line, o.before, o.after) for o in each] for _, each in found]
    assert places == [[(2, 2, "", "Ice")], [], [(14, 1, "", "")]]


def test_a_text_without_stops_gives_windows():
    found = Finder(["cat"]).find("a cat and " * 2000)
    assert len(found) == 2000
    assert all(len(text) < 2100 and text[s:e] == "cat" for text, s, e in (o.mention for o in found))


FORMS = {
    "carpet": [
        "carpet",
        "car-\npet",
        "car-\r\n  pets",
        "car\xadpet",
        "CAR\xad\nPET",
        "ｃａｒｐｅｔ",
    ],
    "café": ["café", "cafe\u0301", "CAFE\u0301S", "cafe\u200b\u0301"],
    "office": ["oﬃce", "of\u2060ﬁces"],
    "New York": ["New York", "New\nYork", "New \xa0York", "new\u2011york"],
    "银行": ["银行"],
    "은행": ["은행", unicodedata.normalize("NFD", "은행")],
    "Straße": ["Straße", "STRASSE"],
}
LISTED = st.sampled_from([(concept, form) for concept in FORMS for form in FORMS[concept]])
OTHERS = st.sampled_from(
    ["İİ", "ﬂ", "😀", "\ufeff", "\ufffc", "\0", "e\u0301", "“So.”", "Dr.", "3"]
)
NOISE = st.text(st.characters(exclude_categories=["Cs"]), max_size=5).map("x{}x".format)
GAPS = st.sampled_from([" ", "  ", "\t", ". ", "\n", "\r\n", "\n\n", "\r", "\x0c", "\x85", " [1] "])
TEXTS = st.lists(st.tuples(LISTED | (OTHERS | NOISE).map(lambda w: (None, w)), GAPS), max_size=25)
FINDER = Finder(FORMS.keys())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXTS, max_size=3))
def test_offsets_survive_every_normalisation(documents):
    texts = ["".join(form + gap for (_, form), gap in words) for words in documents]
    for words, text, (_, found) in zip(documents, texts, FINDER.find_all(texts), strict=True):
        expected, at = [], 0
        for (concept, form), gap in words:
            line = len(re.findall(r"\r\n?|\n", text[:at])) + 1
            expected += [((concept,), at, at + len(form), line)] if concept else []
            at += len(form + gap)
        assert [each[:4] for each in found] == expected
        for each in found:
            sentence, start, end = each.mention
            assert FINDER.find(sentence[start:end])[0].concepts == each.concepts


def occurrences(path):
    shards = place_shards(plan_shards([str(path)]))
    assert len(shards) > 3
    documents = (document for shard in shards for document in read_documents(shard, Counter()))
    return [(d, each) for d, found in Finder(["café"]).find_all(documents) for each in found]


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 1500)
    monkeypatch.setattr(files, "BLOCK_BYTES", 301)
    monkeypatch.setattr("amended.corpora.pieces.PIECE_BYTES", 301)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_places_count_from_the_start_of_a_divided_file(tmp_path, small_shards, ending):
    text = "\ufeff" + "".join(f"Café {n} is 😀.{ending}" for n in range(500))
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert [(d.file, o.line, o.start) for d, o in occurrences(tmp_path)] == [
        ("a.txt", line, match.start()) for line, match in enumerate(re.finditer("Café", text), 1)
    ]


@pytest.mark.parametrize("url", ["", "https://en.wikipedia.org/wiki/Café"])
def test_a_row_gives_its_own_line_and_offsets_in_its_cell(tmp_path, small_shards, url):
    row = {"title": "Tea", "url": url, "text": "Tea\nR&amp;B in a café."}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(row)}\n" * 100)
    assert [(d.source, o.line, o.start) for d, o in occurrences(tmp_path)] == [
        ("Tea", line, row["text"].index("café")) for line in range(1, 101)
    ]
