import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amended.errors import InputError
from tests.corpora.documents import documents

NAMES = ["a.jsonl", "a.json", "wrapped.json", "a.parquet"]


def texts(path, rows, column):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps({"rows": rows} if path.stem == "wrapped" else rows, indent=1))
    else:
        path.write_text("\n".join(map(json.dumps, rows)))
    return [document.text for document in documents(path, column=column)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("row", "column", "text"),
    [
        ({"text": ["One.", "Two."]}, None, "One.\n\nTwo."),
        ({"content": [{"type": "x", "text": "One."}, {"type": "image"}]}, None, "One."),
        ({"fields": {"state": "x", "note": "One."}}, "fields.note", "One."),
        ({"a": {"b.c": {"D": "One."}}}, "a.b.c.d", "One."),
        ({"a.b": "One.", "a": {"b": "x"}}, "a.b", "One."),
        ({"turns": [{"says": "One."}, {"says": "Two."}]}, "turns.says", "One.\n\nTwo."),
        ({"turns": [{"says": "One."}, {"says": "Two."}]}, "turns.1.says", "Two."),
        ({"messages": [{"role": "x", "content": ["One."]}]}, "messages", "One."),
    ],
)
def test_a_text_may_be_a_list_or_lie_in_an_object(tmp_path, name, row, column, text):
    assert texts(tmp_path / name, [{"id": 1, **row}] * 2, column) == [text] * 2


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("row", "column"),
    [({"text": [1, 2]}, None), ({"text": {"x": "One."}}, None), ({"a": {"b": "One."}}, "a.c")],
)
def test_rows_of_which_none_has_text_are_refused(tmp_path, name, row, column):
    with pytest.raises(InputError, match=f"{name}: .*(no row has any text|not text)"):
        texts(tmp_path / name, [{"id": 1, **row}] * 2, column)
