import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amended.errors import InputError
from amended.tables import pieces
from amended.tables.reading import read_table


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 4)

    def write(definitions):
        words = [f" word  {number}" for number in range(len(definitions))]
        pq.write_table(pa.table({"Word": words, "meaning": definitions}), tmp_path / "a.parquet")
        return pieces.ParquetPieces([str(tmp_path)], "dictionary", {"definition": "meaning"})

    return write


def test_pieces_give_the_rows_and_the_account_of_the_whole(write, tmp_path):
    # The last piece has no usable row, which would be refused in a file of its own.
    table = write([None, *"abcdefghijk", None])
    whole = read_table(str(tmp_path), "dictionary", {"definition": "meaning"})
    assert [len(piece) for piece in table] == [3, 4, 4, 0]
    assert pa.concat_tables(table) == whole.table
    account = table.check()
    assert (account.read, account.dropped) == (13, whole.dropped)
    assert account.rejected == whole.rejected
    assert account.rejected["row"].to_pylist() == [1, 13]


def test_too_many_bad_rows_and_a_cut_file_are_refused(write, tmp_path):
    table = write([None, None, None, "a", "b"])
    with pytest.raises(InputError, match="3 of 5 rows cannot be used"):
        table.check()
    (tmp_path / "a.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match=r"a\.parquet"):
        table.check()
