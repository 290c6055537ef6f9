import csv

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.errors import InputError
from amended.storage.parquet import to_column
from amended.tables.export import export
from tests.toy import write_stage


def stored(folder, **columns):
    write_stage(folder / "table", pa.table(columns))
    return str(folder / "table")


def random_vectors(rows):
    return np.random.default_rng(0).normal(size=(rows, 3)).astype(np.float32)


def as_csv(folder, **columns):
    export(stored(folder, **columns), "csv", str(folder / "out.csv"))
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_has_numbers_as_numbers_and_no_formula(tmp_path):
    rows = as_csv(
        tmp_path,
        **{"=title": ["=1+1", " @x", 'café, "so"\nthere', None]},
        score=[-1.5, 2, 0, None],
        tags=[["=a"], [], None, None],
        kind=pa.array(["-ing", "+", "a=b", "＝1"]).dictionary_encode(),
        embedding=to_column(np.array([[-0.5, 1]] * 4, np.float32)),
    )
    assert rows == [
        ["'=title", "score", "tags", "kind", "embedding_0", "embedding_1"],
        ["'=1+1", "-1.5", '["=a"]', "'-ing", "-0.5", "1"],
        ["' @x", "2", "[]", "'+", "-0.5", "1"],
        ['café, "so"\nthere', "0", "", "a=b", "-0.5", "1"],
        ["", "", "", "'＝1", "-0.5", "1"],
    ]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.text("=+-@ \t\r\n\"',;aé", max_size=5), min_size=1, max_size=6))
def test_any_text_survives_csv_but_for_a_leading_apostrophe(tmp_path_factory, texts):
    rows = as_csv(tmp_path_factory.mktemp("csv"), text=texts)
    for text, (cell,) in zip(texts, rows[1:], strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_gensim_loads_every_vector_exactly(tmp_path):
    gensim = pytest.importorskip("gensim", reason="it has no wheels for Python 3.14")
    vectors = random_vectors(5)
    source = stored(
        tmp_path,
        concept=["olive oil", "olive_oil", "bank", "bank", "crème\nbrûlée"],
        sense_id=[None, None, "1", "river side", None],
        embedding=to_column(vectors),
    )
    assert export(source, "word2vec", str(tmp_path / "out.vec")) == (5, [str(tmp_path / "out.vec")])
    loaded = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "out.vec")
    keys = ["olive_oil", "olive_oil~2", "bank#1", "bank#river_side", "crème_brûlée"]
    assert loaded.index_to_key == keys
    np.testing.assert_array_equal(loaded.vectors, vectors)


@pytest.mark.parametrize(
    ("labels", "metadata"),
    [
        ({"property": ["red", "a\tb\nc"]}, "red\na b c\n"),
        ({"count": [1, None], "concept": ["owl", "fox"]}, "concept\tcount\nowl\t1\nfox\t\n"),
    ],
)
def test_the_projector_gets_a_header_only_above_several_columns(tmp_path, labels, metadata):
    vectors = random_vectors(2)
    export(stored(tmp_path, **labels, embedding=to_column(vectors)), "projector", str(tmp_path))
    assert (tmp_path / "metadata.tsv").read_text() == metadata
    read = np.loadtxt(tmp_path / "vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(read, vectors)


def test_a_refusal_names_the_cause_and_loses_nothing(tmp_path):
    source, mine = stored(tmp_path, concept=["owl", "fox"]), tmp_path / "mine.csv"
    mine.write_text("mine")
    for arguments, cause in [
        ((source, "csv", str(mine)), "Add --overwrite"),
        ((source, "word2vec", str(mine), True), "no embedding column"),
        ((source, "csv", f"{source}/out.csv"), "would become part of the table"),
        ((source, "csv", str(tmp_path), True), "is a folder"),
        ((str(mine), "csv", str(tmp_path / "new.csv")), "not a whole Parquet file"),
        ((f"{source}s", "csv", str(mine), True), "no such file"),
    ]:
        with pytest.raises(InputError, match=cause):
            export(*arguments)
    assert mine.read_text() == "mine"
    export(source, "csv", str(mine), overwrite=True)
    assert mine.read_text("utf-8-sig") == '"concept"\n"owl"\n"fox"\n'
