import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.errors import InputError
from amended.storage import limits
from amended.tables.reading import read_table
from amended.text.mentions import MENTIONS

HEADER = ["concept", "definition"]
ENTRIES = [
    ["café", "a small restaurant, often with tables outside"],
    ["null", 'the "nothing" of databases; not zero'],
    ["NA", "not available"],
    ["nan", "a grandmother"],
    ["True", "not false"],
    ["007", "a spy"],
]


def delimited(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def parquet(rows):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, kind="glossary", columns=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(tmp_path / name), kind, columns)

    return read


def cells(rows, *names):
    return [list(row.values()) for row in rows.table.select(names or HEADER).to_pylist()]


PLAIN = delimited([HEADER, *ENTRIES])
RECORDS = [dict(zip(HEADER, entry, strict=True)) for entry in ENTRIES]
BROKEN_LINES = [[word, meaning.replace(" ", "\r\n", 1)] for word, meaning in ENTRIES]
SAVED_AS = {
    "plain.csv": PLAIN,
    "byte-order-mark.csv": PLAIN.encode("utf-8-sig"),
    "utf-16.txt": delimited([HEADER, *ENTRIES], delimiter="\t").encode("utf-16"),
    "windows.csv": PLAIN.encode("cp1252"),
    "decomposed-accents.csv": PLAIN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    "crlf.csv": PLAIN.replace("\n", "\r\n"),
    "cr.csv": PLAIN.replace("\n", "\r"),
    "semicolons.csv": delimited([HEADER, *ENTRIES], delimiter=";"),
    "excel-hint.csv": "sep=;\n" + delimited([HEADER, *ENTRIES], delimiter=";"),
    "blank-rows.csv": "\n,\n" + PLAIN.replace("\n", "\n\n , \n"),
    "title.csv": "Our glossary, second edition\n\n" + PLAIN,
    "title-and-semicolons.csv": "Terms, 2024;\n" + delimited([HEADER, *ENTRIES], delimiter=";"),
    "header-case.csv": delimited([[" TERM ", "Meaning:"], *ENTRIES]),
    "order.csv": delimited([row[::-1] for row in [HEADER, *ENTRIES]]),
    "spaces.csv": delimited([[f" {cell}\xa0" for cell in row] for row in [HEADER, *ENTRIES]]),
    "spaces-outside-quotes.csv": PLAIN.replace(',"', ' , "').replace('"\n', '" \r\n'),
    "all-quoted.csv": delimited([HEADER, *ENTRIES], quoting=csv.QUOTE_ALL),
    "line-breaks.csv": delimited([HEADER, *BROKEN_LINES]),
    "line-breaks.tsv": delimited([HEADER, *BROKEN_LINES], delimiter="\t"),
    "margins.csv": delimited([["", *row, "", ""] for row in [HEADER, *ENTRIES]]),
    "repeated-header.csv": delimited([HEADER, *ENTRIES[:2], HEADER, *ENTRIES[2:]]),
    "fenced.csv": f"```csv\n{PLAIN}```\n",
    "no-header.csv": delimited(ENTRIES),
    "no-header-semicolons.csv": delimited(ENTRIES, delimiter=";"),
    "unquoted.tsv": "".join("\t".join(row) + "\n" for row in ENTRIES),
    "compressed.CSV.gz": gzip.compress(PLAIN.encode()),
    "array.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"version": 2, "entries": RECORDS}),
    "by-word.json": json.dumps(dict(ENTRIES)),
    "by-column.json": json.dumps({name: [row[name] for row in RECORDS] for name in HEADER}),
    "rows.json": json.dumps([HEADER, *ENTRIES]),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "table.parquet": parquet(RECORDS),
    "book.xlsx": workbook(
        Terms=[["Our glossary"], [], [None, *HEADER], *([None, *e] for e in ENTRIES)]
    ),
    "notes-first.xlsx": workbook(Notes=[["Ask Sales first"]], Terms=[HEADER, *ENTRIES]),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_glossary_reads_the_same_however_it_was_saved(read, name):
    rows = read(name, SAVED_AS[name])
    assert cells(rows) == ENTRIES
    assert rows.rejected.num_rows == 0
    assert rows.read == len(ENTRIES) + rows.dropped.total()


WORDS = st.text("abcé中😀'\",;|.7", min_size=1, max_size=6)
PHRASES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    entries=st.lists(st.tuples(PHRASES, PHRASES).map(list), min_size=1, unique_by=tuple),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(
    tmp_path_factory, entries, delimiter, ending, encoding
):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    text = delimited([HEADER, *entries], delimiter=delimiter, lineterminator=ending)
    path.write_bytes(text.encode(encoding))
    assert cells(read_table(str(path), "glossary")) == entries


@pytest.mark.parametrize("word", ["café", "à", "naïve", "Ångström", "it’s", "€5", "é è ê"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_in_a_tiny_file_is_enough_to_decode_it(read, word, encoding):
    for padding in ("", "\n"):  # An even number of bytes could also be UTF-16.
        rows = read("words.txt", f"{word}\ncat{padding}".encode(encoding), "concepts")
        assert cells(rows, "concept") == [[word], ["cat"]]


def test_stray_quotes_in_a_tsv_swallow_no_rows(read):
    entries = [
        ["cat", '"a small feline'],
        ["dog", "a canine"],
        ["inch", 'written as 1"'],
        ["hello", '"Hello," she said'],
        ["last", '"never closed'],
    ]
    assert cells(read("quotes.tsv", "".join("\t".join(e) + "\n" for e in entries))) == entries


def test_an_unpaired_quote_in_a_csv_costs_at_most_its_own_row(read):
    rows = read("quote.csv", 'word,meaning\ncat,"small, furry\ndog,loyal\nowl,"wise, they say"\n')
    assert cells(rows) == [["dog", "loyal"], ["owl", "wise, they say"]]
    assert rows.rejected["row"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("list.txt", "Washington, D.C.\nParis, Texas\n", ["Washington, D.C.", "Paris, Texas"]),
        ("list.txt", "cat\nword\nname\ncat\n", ["cat", "word", "name"]),
        ("list.txt", "cat\n\nword\n\ndog\n", ["cat", "word", "dog"]),
        ("list.txt", '"cat\ndog\n12"\n', ['"cat', "dog", '12"']),
        ("list.csv", 'Animals\n\nconcept\n"sea\nlion"\ncat\n', ["sea lion", "cat"]),
        ("list.csv", 'cat\n"Paris, Texas"\ndog\n', ["cat", "Paris, Texas", "dog"]),
        ("list.csv", "id;Term\n1;cat\n2;dog\n", ["cat", "dog"]),
        ("list.json", '["cat", 7, "null"]', ["cat", "7", "null"]),
        ("list.jsonl", '{"word": 7}\n{"word": "cat"}\n{"word": true}', ["7", "cat", "True"]),
        ("list.xlsx", workbook(A=[["term"], [7], [1.5], ["007"]]), ["7", "1.5", "007"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_concept_lists(read, name, content, expected):
    assert read(name, content, "concepts").table["concept"].to_pylist() == expected


def test_malformed_rows_are_counted_and_kept_with_their_numbers(read):
    rows = read(
        "pairs.csv", "concept,property\ncat,furry\n\ndog,big,loud\nowl,\nbee,small\n", "pairs"
    )
    assert (rows.read, rows.table.num_rows) == (4, 2)
    assert rows.dropped == {"more fields than columns": 1, "no property": 1}
    assert rows.rejected["row"].to_pylist() == [4, 5]
    assert json.loads(rows.rejected["content"][0].as_py()) == ["dog", "big", "loud"]


def test_a_bad_json_line_is_set_aside(read):
    rows = read("words.jsonl", '{"word": "cat"},\n{"word": \n{"word": "\\ud800 dog"}\n', "concepts")
    assert cells(rows, "concept") == [["cat"], ["? dog"]]
    assert rows.rejected.select(["row", "reason"]).to_pylist() == [
        {"row": 2, "reason": "not valid JSON"}
    ]


def test_too_many_malformed_rows_stop_the_reading(read):
    good = [[f"word{n}", "fine"] for n in range(400)]
    assert read("few.csv", delimited([HEADER, *good, *[["a", "b", "c"]] * 20])).read == 420
    with pytest.raises(InputError, match=r"30 of 430 .*many.csv, row 402: more fields"):
        read("many.csv", delimited([HEADER, *good, *[["a", "b", "c"]] * 30]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "word,blurb\ncat,furry\n", r"a.csv, row 1: no 'definition' .*--column"),
        ("a.csv", "word,meaning,Meaning\ncat,a,b\n", "row 1: two columns are called 'meaning'"),
        ("a.csv", "cat\ndog\n", "row 1: expected the columns concept, definition, but found 1"),
        ("a.csv", "1,cat,furry\n2,dog,loyal\n", "row 1: expected the columns .* found 3"),
        ("a.csv", "word,gloss,sense\ncat,a,1\ncat,b,1\n", "row 3: an earlier row gives the same"),
        ("a.csv", "x" * 1001 + ",long\n", "row 1: the concept is longer than 1,000"),
        ("a.csv", "word,meaning\n", "no usable rows"),
        ("a.csv", "\n\n", "a.csv is empty"),
        ("a.csv", "", "a.csv is empty"),
        ("a.json", '[{"word": "cat",\n}]', "a.json is not valid JSON.*line [12]"),
        ("a.json", "[" * 100_000, "a.json is not valid JSON"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0\0", "a.xls is not a table"),
        ("a.xlsx", workbook(A=[["x", "y"]], B=[["z", "w"]]), "2 sheets, and none has a header"),
        ("a.xlsx", SAVED_AS["book.xlsx"][:-50], "a.xlsx is truncated"),
        ("a.parquet", parquet(RECORDS)[:-9], "a.parquet is truncated"),
        ("a.csv.gz", gzip.compress(PLAIN.encode())[:-5], "a.csv.gz is truncated"),
    ],
    ids=range(16),
)
def test_what_cannot_be_read_is_explained(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_columns_can_be_chosen_by_name_or_number(read):
    content = "word,Wort,Erklärung\ncat,Katze,ein Tier\n"
    named = read("a.csv", content, columns={"concept": "wort", "definition": "Erklärung"})
    assert cells(named, "concept", "definition", "word") == [["Katze", "ein Tier", "cat"]]
    numbered = read("a.tsv", "x\tan animal\tcat\n", columns={"concept": "3", "definition": "2"})
    assert cells(numbered) == [["cat", "an animal"]]
    with pytest.raises(InputError, match="no 'Begriff' column among 'word'"):
        read("a.csv", content, columns={"concept": "Begriff"})
    with pytest.raises(InputError, match="no such role"):
        read("a.csv", content, columns={"concpet": "Wort"})


def test_a_third_column_without_a_header_is_a_sense_or_an_example(read):
    assert read("a.tsv", "cat\tfeline\tcat.1\n").table["sense_id"].to_pylist() == ["cat.1"]
    assert read("a.tsv", "cat\tfeline\tA cat sat.\n").table["example"].to_pylist() == ["A cat sat."]


def test_a_list_of_definitions_is_a_row_for_each(read):
    entries = [
        {"word": "bank", "gloss": ["a lender", "a shore"]},
        {"word": "cat", "gloss": "a pet"},
    ]
    expected = [["bank", "a lender"], ["bank", "a shore"], ["cat", "a pet"]]
    assert cells(read("a.json", json.dumps(entries))) == expected


def test_generated_sense_ids_survive_reordering(read):
    entries = [["bank", "a lender"], ["bank", "a shore"]]
    forward = read("a.csv", delimited(entries)).table["sense_id"].to_pylist()
    assert read("b.csv", delimited(entries[::-1])).table["sense_id"].to_pylist() == forward[::-1]
    assert len(set(forward)) == 2


def test_votes_are_whole_numbers_as_spreadsheets_write_them(read):
    votes = ["1,200", "1.200", "1.2E+03", "1200.0", "-3", "", "n/a", "many"]
    content = delimited([[*HEADER, "votes"], *(["a", "b", each] for each in votes)])
    rows = read("a.csv", content, "dictionary")
    assert rows.table["votes"].to_pylist() == [1200, 1200, 1200, 1200, -3, None, None]
    assert rows.dropped == {"votes are not a whole number": 1}


def test_spans_are_found_where_the_table_has_none(read):
    pairs = [
        ["art", "The party  loved ART."],
        ["mouse", "İİ: three blind mice"],
        ["red_wine", "A red wine."],
        ["art", "What a party."],
    ]
    rows = read("a.csv", delimited([["word", "sentence"], *pairs]), "mentions")
    assert rows.table.schema == MENTIONS
    assert [t[s:e] for t, s, e in cells(rows, "text", "start", "end")] == [
        "ART",
        "mice",
        "red wine",
    ]
    assert rows.dropped == {"concept not in the text": 1}


def test_a_text_with_a_span_is_left_untouched(read):
    content = delimited([["concept", "text", "start", "end"], ["cat", "  A\n cat ", 5, 8]])
    assert cells(read("a.csv", content, "mentions"), "text", "start") == [["  A\n cat ", 5]]


def test_a_space_after_each_comma_shifts_no_span(read):
    rows = read("a.csv", "concept, text, start, end\ncat, A cat sat., 2, 5\n", "mentions")
    assert cells(rows, "text", "start", "end") == [["A cat sat.", 2, 5]]


def test_a_span_that_cuts_a_word_gets_a_warning(read, caplog, monkeypatch):
    monkeypatch.setattr("amended.tables.cleaning.logger.handlers", [caplog.handler])
    read("a.csv", "concept,text,start,end\ncat,A cat sat.,2,4\n", "mentions")
    assert "row 2: the span selects 'ca'" in caplog.text


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("cat, ,0,1", "the text is empty"),
        ("cat,A cat.,2,7", "the span lies outside the text"),
        ("cat,A cat.,-1,3", "the span lies outside the text"),
        ("cat,A cat.,0,99999999999", "the span lies outside the text"),
        ("cat,A cat.,3,3", "the span ends before"),
        ("cat,A cat.,2,", "the span has only one"),
        ("cat,A cat.,2.5,5", "start is not a whole number"),
    ],
)
def test_a_bad_mention_is_an_error_that_names_its_row(read, row, cause):
    with pytest.raises(InputError, match=f"a.csv, row 3: {cause}"):
        read("a.csv", f"concept,text,start,end\ncat,A cat.,2,5\n{row}\n", "mentions")


def test_a_stage_folder_is_a_table_that_keeps_its_columns(tmp_path):
    mention = {"id": "a", "concept": "cat", "text": "A  cat", "start": 3, "end": 6, "source": "s"}
    table = pa.Table.from_pylist([mention], MENTIONS)
    table = table.append_column("embedding", pa.array([[1, 2]], pa.list_(pa.float32(), 2)))
    pq.write_table(table, tmp_path / "part-0.parquet")
    pq.write_table(table.slice(0, 0), tmp_path / "part-1.parquet")
    (tmp_path / "_not_found.txt").write_text("dog\n")
    pq.write_table(table, tmp_path / "stray.parquet")
    manifest = {"stage": "embed", "fingerprint": "x", "files": ["part-0.parquet", "part-1.parquet"]}
    (tmp_path / "_manifest.json").write_text(json.dumps(manifest | {"rows": {"written": 1}}))
    assert read_table(str(tmp_path), "mentions").table == table


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_FIELD_CHARACTERS", "row 2: the definition is longer than the limit"),
        ("MAX_LINE_BYTES", "row 2: the line is longer than the limit"),
        ("MAX_TABLE_BYTES", "the table is longer than the limit"),
    ],
)
def test_limits(read, monkeypatch, limit, message):
    content = gzip.compress(b"word,meaning\ncat," + b"x" * 200_000)
    assert read("a.csv.gz", content).read == 1
    monkeypatch.setattr(limits, limit, 100_000)
    with pytest.raises(InputError, match=message):
        read("a.csv.gz", content)
