"""`amended tag`, and the commands that share its tagger, with a model that counts shared words."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from amended.cli.main import main
from amended.corpora import planning
from amended.encoders import models
from amended.pipeline.stages import tag_parts
from amended.storage import files, uris
from amended.storage.manifest import digest, read_manifest
from tests.bag_of_words import BagOfWords

GLOSSARY = """concept,sense_id,definition
bank,bank.money,a lender of money
bank,bank.river,the edge of a river
café,café.place,a place for coffee
"""
MONEY, RIVER = "The bank lent money.", "We sat on the bank of the river."


class Model(BagOfWords):
    def __init__(self):
        self.read = []

    def encode_mentions(self, mentions, *more):
        mentions = list(mentions)
        self.read += [mention.text for mention in mentions]
        return super().encode_mentions(mentions, *more)


@pytest.fixture
def model(tmp_path, monkeypatch):
    """It is `model`, beside `glossary.csv` and a folder of two `texts`."""
    monkeypatch.chdir(tmp_path)
    write("model/amended.json", '{"bag": "of words"}')
    write("glossary.csv", GLOSSARY)
    write("texts/b.txt", f"Nothing here.\n\n{MONEY} {MONEY}")
    write("texts/d.txt", RIVER)
    model = Model()
    monkeypatch.setattr(models, "load", lambda _: model)
    return model


@pytest.fixture
def tag(amended_command, model):
    def run(*flags, corpus="texts", **options):
        model.read.clear()
        given = ["--glossary", "glossary.csv", "--model", "model", *flags]
        return amended_command("tag", corpus, *given, **options)

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(name, rows, delimiter=","):
    """As a spreadsheet does: numbers as numbers, and no quotes that are not needed."""
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in [list(rows[0]), *(row.values() for row in rows)]:
            book.active.append([float(c) if c[:1].isdigit() else c or None for c in row])
        return book.save(name)
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        return writer.writerows(rows)


def test_every_output_has_the_same_rows(tag):
    shown = tag()["tags"]
    assert [
        (row["file"], row["line"], row["document_start"], row["sense_id"]) for row in shown
    ] == [
        ("b.txt", 3, 19, "bank.money"),
        ("b.txt", 3, 40, "bank.money"),
        ("d.txt", 1, 14, "bank.river"),
    ]
    assert tag("--out", "out")["rows"] == {"read": 2, "written": 3, "dropped": {}}
    assert pq.read_table("out").to_pylist() == shown
    tag("--out", "tags.jsonl")
    assert list(map(json.loads, Path("tags.jsonl").read_text().splitlines())) == shown
    assert tag("--out", "tags.csv")["out"] == str(Path("tags.csv").resolve())
    assert read_csv("tags.csv") == [
        {k: "" if v is None else str(v) for k, v in row.items()} for row in shown
    ]


def test_lines_on_the_terminal_put_each_word_in_one_column(model, capsys):
    write("texts/e.txt", "A [red]river\x1b[2J bank.")
    assert main(["tag", "texts", "--glossary", "glossary.csv", "--model", "model"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.index("[bank]") for line in lines] == [36] * 4
    assert lines[2].endswith("bank.river the edge of a river  d.txt:1")
    assert "[red]" in lines[3]
    assert "\x1b" not in lines[3]


WORDS = ["bank", "Banks", "BANK", "café", "cafe\u0301", "cafés"]
FILLERS = ["the", "river.", "🦦", "ﬁne", "e\u0301", "“so”", "Then", "банк,", "a\u00adb", "=1+1"]
GAPS = [" ", "  ", "\n", "\r\n", "\n\n", "\t", "\u00a0", ". "]
PAIRS = st.lists(st.tuples(st.sampled_from(WORDS + FILLERS), st.sampled_from(GAPS)), max_size=40)


@settings(
    max_examples=15,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(PAIRS, st.sampled_from(["", "\ufeff"]))
def test_every_occurrence_is_where_its_row_says(tag, monkeypatch, pairs, mark):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 64)
    monkeypatch.setattr(files, "BLOCK_BYTES", 32)
    monkeypatch.setattr("amended.corpora.pieces.PIECE_BYTES", 32)
    text, places = f"{mark}So ", []
    for word, gap in pairs:
        if word in WORDS:
            places.append((len(text), len(text) + len(word), text.count("\n") + 1))
        text += word + gap
    shutil.rmtree("texts")
    write("texts/plain.txt", text)
    write("texts/rows.jsonl", "".join(f"{json.dumps({'text': t})}\n" for t in ["Nothing.", text]))
    Path("texts/packed.txt.gz").write_bytes(gzip.compress(text.encode()))
    tag("--out", "out")

    rows = pq.read_table("out").to_pylist()
    found = [(r["file"], r["document_start"], r["document_end"], r["line"]) for r in rows]
    assert found == [
        *((name, *place) for name in ("packed.txt.gz", "plain.txt") for place in places),
        *(("rows.jsonl", start, end, 2) for start, end, _ in places),
    ]
    for row in rows:
        stored = text[row["document_start"] : row["document_end"]]
        assert row["text"][row["start"] : row["end"]] == stored.replace("e\u0301", "é")


@pytest.mark.parametrize("shard_bytes", [40, 2**20])
def test_only_a_new_or_changed_file_is_tagged_again(tag, model, monkeypatch, shard_bytes):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", shard_bytes)
    monkeypatch.setattr("amended.corpora.pieces.PIECE_BYTES", shard_bytes)
    monkeypatch.setattr(tag_parts, "BATCH_ROWS", 2)
    write("texts/long.txt", "".join(f"Bank {number} lent money.\n" for number in range(9)))
    tag("--out", "out")
    assert tag("--out", "out")["skipped"]

    def move_down():
        Path("texts/sub").mkdir()
        Path("texts/long.txt").rename("texts/sub/long.txt")

    for change, new in [
        (lambda: write("texts/a.txt", "A river bank."), ["A river bank."]),
        (lambda: write("texts/b.txt", "No money in the bank."), ["No money in the bank."]),
        (Path("texts/d.txt").unlink, []),
        (move_down, []),
    ]:
        change()
        reply = tag("--out", "out")
        assert (model.read, reply["files_tagged"]) == (new, len(new))
        assert reply["rows"]["read"] == reply["files"]
        assert pq.read_table("out").to_pylist() == tag()["tags"]


def test_old_tags_stay_whole_until_the_new_ones_are(tag, monkeypatch):
    tag("--out", "out")
    before = pq.read_table("out")
    write("texts/c.txt", "The bank. " * 20)

    def shrink(shard):
        write("texts/c.txt", "The bank.")
        return []

    with monkeypatch.context() as patch:
        patch.setattr("amended.corpora.pieces.text_pieces", shrink)
        assert "nothing was kept" in tag("--out", "out", exit_code=2)
    assert pq.read_table("out") == before
    write("texts/c.txt", MONEY)
    assert "threshold was None" in tag("--out", "out", "--threshold", 0, exit_code=2)
    assert tag("--out", "out")["files_tagged"] == 1


def test_nothing_is_copied_from_damaged_tags_or_for_another_glossary(tag):
    tag("--out", "out")
    Path("out/part-000000.parquet").write_bytes(b"PAR1")
    write("texts/c.txt", MONEY)
    assert tag("--out", "out")["files_tagged"] == 3
    write("glossary.csv", GLOSSARY.replace("bank.", "shore."))
    assert "the glossary changed" in tag("--out", "out", exit_code=2)
    tag("--out", "out", "--overwrite")
    assert set(pq.read_table("out")["sense_id"].to_pylist()) == {"shore.money", "shore.river"}


def test_a_csv_follows_the_corpus_but_its_corrections_are_never_lost(tag, model):
    tag("--out", "tags.csv")
    write("texts/c.txt", "A river bank.")
    tag("--out", "tags.csv")
    rows = read_csv("tags.csv")
    assert (model.read, len(rows)) == (["A river bank."], 4)
    message = tag("--out", "tags.csv", "--threshold", 0, exit_code=2)
    assert "/tags.csv was made with other inputs or settings" in message

    rows[0]["sense_id"] = "bank.river"
    save("tags.csv", rows)
    assert "was edited" in tag("--out", "tags.csv", exit_code=2)
    same = ["--examples", "tags.csv", "--out", "tags.csv", "--overwrite"]
    assert "overlaps the input" in tag(*same, exit_code=2)
    assert read_csv("tags.csv") == rows
    Path("tags.csv").rename("corrected.csv")
    tag("--examples", "corrected.csv", "--out", "tags.csv")
    assert read_csv("tags.csv")[0]["sense_id"] == "bank.river"


@pytest.mark.parametrize(("name", "delimiter"), [("c.csv", ","), ("c.csv", ";"), ("c.xlsx", None)])
def test_corrections_spread_and_outlast_another_round(tag, name, delimiter):
    lines = ["=Reeds grew by the bank, money aside.", "Reeds hid the bank.", "Ezra Bank had money."]
    write("texts/a.txt", "\n\n".join(lines))
    tag("--out", "first.csv")
    rows = read_csv("first.csv")
    assert rows[0]["text"] == f"'{lines[0]}"
    assert [row["sense_id"] for row in rows[:3]] == ["bank.money"] * 3
    rows[0]["sense_id"] = "bank.river"
    save(name, rows, delimiter)
    tag("--examples", name, "--out", "second.csv")

    rows = read_csv("second.csv")
    senses = ["bank.river", "bank.river", "bank.money", "bank.money", "bank.money", "bank.river"]
    assert [row["sense_id"] for row in rows] == senses
    assert [row["checked"] for row in rows] == ["yes"] + [""] * 5
    rows[2]["sense_id"] = senses[2] = ""
    save(name, rows, delimiter)
    tag("--examples", name, "--out", "third.csv")
    assert [row["sense_id"] for row in read_csv("third.csv")] == senses


@pytest.mark.parametrize("certain", ["1", " 1.00", "1,0", "100%", "1E+00", ""])
def test_the_corrected_rows_of_version_1_are_told_from_the_rest(tag, certain):
    senses = ["money,a lender,", "river,,A river bank.", "tilt,,Planes bank.", "row,,Key bank."]
    header = "concept,sense_id,definition,example\n"
    write("glossary.csv", header + "".join(f"bank,{sense}\n" for sense in senses))
    write("texts/b.txt", "".join(f"Lender bank {n}.\n\nRiver bank {n}.\n\n" for n in "abc"))
    tag("--out", "tags.csv")
    rows = [dict(list(row.items())[:-2]) for row in read_csv("tags.csv")[:6]]
    assert [row["sense_id"] for row in rows] == ["money", "river"] * 3
    rows[1]["sense_id"] = "row" if rows[1]["runner_up"] != "row" else "tilt"
    rows[2]["probability"], rows[3]["sense_id"] = certain, ""
    rows[4]["probability"] = "99,9%"
    save("tags.csv", [{name.title(): cell for name, cell in row.items()} for row in rows], ";")
    write("glossary.csv", Path("glossary.csv").read_text().replace("a lender", "a big lender"))
    tags = tag("--examples", "tags.csv")["tags"]
    assert [row for row, each in enumerate(tags) if each["probability"] == 1] == [1, 2, 3]


def test_a_label_finds_its_occurrence_in_markup_or_is_reported(tag, amended_command):
    write("texts/a.md", "Dr. Lee put [money](https://a.org/m) in the **bank** today.")
    texts = ["Lee put [money](https://a.org/m) in the **bank** today.", "A bank from elsewhere."]
    save("page.csv", [{"concept": "bank", "sense_id": "bank.river", "text": t} for t in texts])
    for out in ([], ["--out", "tags.csv"]):
        assert tag("--examples", "page.csv", *out)["labels_unmatched"] == 1
        assert "A [bank] from elsewhere." in amended_command.log
    rows = read_csv("tags.csv")
    assert [(r["file"], r["sense_id"]) for r in rows if r["checked"]] == [("a.md", "bank.river")]


def test_stored_tags_of_version_1_keep_their_labels_when_the_corpus_grows(tag):
    write("examples.csv", f"concept,sense_id,text\nbank,bank.money,{RIVER}")
    flags = ["--examples", "examples.csv", "--out", "out"]
    tag(*flags)
    part = "out/part-000000.parquet"
    rows = pq.read_table("out").drop_columns(["guess", "checked"])
    shutil.rmtree("out/_amended")
    Path("out/part-000001.parquet").unlink()
    pq.write_table(rows, part)
    entries = [
        {"name": name, "part": 0, "first_row": first, "rows": count, "counts": {"read": 1}}
        | {"content": digest([uris.checksum(*uris.list_files(f"texts/{name}")), "text", name])}
        for name, first, count in [("b.txt", 0, 2), ("d.txt", 2, 1)]
    ]
    write("out/_files.json", json.dumps({"format_version": 1, "files": entries}))
    manifest = read_manifest("out")
    manifest.files.remove("part-000001.parquet")
    write("out/_manifest.json", manifest.model_dump_json())
    assert [row["checked"] for row in tag("--examples", "out")["tags"]] == [None, None, "yes"]
    write("texts/e.txt", MONEY)
    reply = tag(*flags)
    assert (reply["files_tagged"], reply["labels_unmatched"]) == (1, 0)
    assert pq.read_table("out").to_pylist() == tag("--examples", "out")["tags"]


def test_columns_named_for_the_corpus_do_not_hide_those_of_the_tags(tag):
    write("posts.jsonl", json.dumps({"post": MONEY, "title": "=First"}))
    flags = ["--column", "text=post"]
    tag(*flags, "--out", "tags.csv", corpus="posts.jsonl")
    (row,) = read_csv("tags.csv")
    assert row["document"] == "'=First"
    save("tags.csv", [row | {"sense_id": "bank.river"}])
    (row,) = tag(*flags, "--examples", "tags.csv", corpus="posts.jsonl")["tags"]
    assert row["sense_id"] == "bank.river"


def test_a_corpus_without_the_words_gives_a_header_and_names_unreadable_files(tag, amended_command):
    write("other/a.txt", "Nothing here.")
    write("other/b.pdf", "%PDF-broken")
    assert tag("--out", "tags.csv", corpus="other")["rows"]["dropped"] == {"unreadable file": 1}
    assert "b.pdf" in amended_command.log
    assert Path("tags.csv").read_text().count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out tags.xlsx", "give a .csv file"),
        ("--out texts/tags.csv", "overlaps the input"),
        ("--out mine.csv", "exists. Add --overwrite"),
        ("--threshold 80", "less than or equal to 1"),
        ("--examples unknown.csv --out out", "has the sense 'bank.x'"),
        ("--examples lacking.csv --out out.csv", "lacks its word"),
    ],
)
def test_a_mistake_is_refused_before_the_model_is_loaded(tag, monkeypatch, flags, message):
    monkeypatch.setattr(models, "load", pytest.fail)
    write("mine.csv", "mine")
    write("unknown.csv", f"concept,sense_id,text\nbank,bank.x,{MONEY}")
    write("lacking.csv", "concept,sense_id,text\nbank,bank.money,No such word.")
    before = sorted(Path().rglob("*"))
    assert message in tag(*flags.split(), exit_code=2)
    assert sorted(Path().rglob("*")) == before


def test_a_recipe_tags_and_follows_its_corpus(amended_command, model):
    write("examples.csv", f"concept,sense_id,text\nbank,bank.money,{RIVER}")
    inputs = {"corpus": "texts", "glossary": "glossary.csv", "examples": "examples.csv"}
    write("r.yaml", json.dumps({"model": "model", "inputs": inputs, "tag": {"threshold": 1}}))
    amended_command("run", "r.yaml")
    assert pq.read_table("runs/r/tags")["sense_id"].to_pylist() == [None, None, "bank.money"]
    write("texts/e.txt", MONEY)
    assert amended_command("run", "r.yaml")["stages"]["tags"]["files_tagged"] == 1


def test_senses_learns_from_examples_and_a_released_one_stays_finished(amended_command, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/version-1/run", "run")
    command = ["senses", "run/embeddings", "--glossary", "example-glossary"]
    assert amended_command(*command, "--out", "run/senses")["skipped"]

    row = next(row for row in pq.read_table("run/senses").to_pylist() if row["concept"] == "crane")
    sense = "crane.bird" if row["sense_id"] != "crane.bird" else "crane.machine"
    save("examples.csv", [{"concept": "crane", "sense_id": sense, "text": row["text"]}])
    amended_command(*command, "--examples", "examples.csv", "--threshold", 1, "--out", "new")
    rows = pq.read_table("new").to_pylist()
    assert {
        each["text"]: each["sense_id"]
        for each in rows
        if each["sense_id"] and each["concept"] == "crane"
    } == {row["text"]: sense}
    assert read_manifest("new").settings == {"threshold": 1}


@pytest.fixture
def evaluate(amended_command, model, monkeypatch):
    for name in ("tags", "wsd"):  # The sentence encoder would have to be downloaded.
        monkeypatch.setattr(
            f"amended.evaluation.{name}.by_sentence", lambda _m, senses, _s: [s[-1] for s in senses]
        )
    flags = ["--glossary", "glossary.csv", "--model", "model"]
    return lambda *given, **options: amended_command("evaluate", *given, *flags, **options)


def test_evaluate_tags_gives_accuracy_thresholds_and_confusions(evaluate):
    labels = [("money", MONEY), ("river", RIVER), ("river", "Money lay on the bank.")]
    save("l.csv", [{"concept": "bank", "sense_id": f"bank.{s}", "text": t} for s, t in labels])
    reply = evaluate("tags", "l.csv")
    assert reply["metrics"]["accuracy"] == pytest.approx(200 / 3)
    assert reply["baselines"]["every match"]["accuracy"] == pytest.approx(100 / 3)
    assert reply["thresholds"][0]["coverage"] == 100
    assert [list(row.values()) for row in reply["confusions"]] == [
        ["bank", "bank.river", "bank.money", 1]
    ]
    assert "none is left" in evaluate("tags", "l.csv", "--examples", "l.csv", exit_code=2)


def test_evaluate_wsd_writes_the_scorers_key_file(evaluate):
    word = '<instance id="s{}" lemma="bank" pos="NOUN">bank</instance>'
    lines = [f"<sentence><wf>{w}</wf>{word.format(w)}</sentence>" for w in ("money", "river")]
    write("x.data.xml", f"<corpus><text>{''.join(lines)}</text></corpus>")
    write("x.gold.key.txt", "smoney bank.money\nsriver bank.money\n")
    assert evaluate("wsd", "x.data.xml", "--out", "out")["metrics"]["f1"] == 50
    assert Path("out/predictions.key.txt").read_text() == "smoney bank.money\nsriver bank.river\n"
    write("x.gold.key.txt", "smoney bank.money\nsriver bank.river\n")
    assert evaluate("wsd", "x.data.xml", "--out", "out", "--overwrite")["metrics"]["f1"] == 100


def test_stray_files_are_named_and_stop_nothing(tag, amended_command, capfd):
    write("texts/~$notes.docx", "locked")
    write("texts/node_modules/x/a.js.map", '{"version": 3, "mappings": "bank"}')
    Path("texts/e.txt.gz").write_bytes(gzip.compress(MONEY.encode() * 9)[:-9])
    for out in ([], ["--out", "tags.csv"], ["--out", "tags.csv"]):
        lines = tag(*out)["unreadable"]
        assert [line.split(" (")[0] for line in lines] == [
            "e.txt.gz",
            "node_modules/",
            "~$notes.docx",
        ]
        assert all(line in amended_command.log for line in lines)
    main(["tag", "texts", "--glossary", "glossary.csv", "--model", "model", "--out", "tags.csv"])
    assert capfd.readouterr().out.endswith("(3 tags in 2 files; 3 files unreadable)\n")

    Path("texts/e.txt.gz").write_bytes(gzip.compress(MONEY.encode()))
    reply = tag("--out", "tags.csv")
    assert (reply["files_tagged"], reply["files_unreadable"]) == (1, 2)


@pytest.mark.parametrize("out", [[], ["--out", "out"]])
@pytest.mark.parametrize("names", [["a.pdf", "b.docx"], ["~$a.docx"]])
def test_a_folder_with_no_readable_file_is_an_error(tag, names, out):
    for name in names:
        write(f"other/{name}", "%PDF-broken")
    message = tag(*out, corpus="other", exit_code=2)
    assert all(part in message for part in ["no file can be read", *names])
    assert not list(Path().glob("out/*"))


def test_a_stopped_first_run_goes_on_after_a_file_is_mended(tag, model, monkeypatch):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 40)
    monkeypatch.setattr("amended.corpora.pieces.PIECE_BYTES", 40)
    write("texts/c.txt", "".join(f"Bank {number} lent money.\n" for number in range(9)))
    encode = model.encode_mentions

    def stop(mentions):
        if any("Bank 7" in mention.text for mention in mentions):
            raise KeyboardInterrupt
        return encode(mentions)

    with monkeypatch.context() as patch:
        patch.setattr(model, "encode_mentions", stop)
        tag("--out", "out", exit_code=130)
    done = set(model.read)
    assert {MONEY, "Bank 0 lent money."} <= done
    write("texts/a.txt", "A river bank.")
    write("texts/d.txt", "Mended by the bank.")
    assert "unfinished work" in tag("--out", "out", "--threshold", 0, exit_code=2)
    tag("--out", "out")
    assert done.isdisjoint(model.read)
    assert pq.read_table("out").to_pylist() == tag()["tags"]
