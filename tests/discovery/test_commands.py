import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from amended.runs.discoveries import read_changes, read_words
from amended.runs.run import Run
from amended.serving.concept_space import ConceptSpaceService
from amended.serving.contents import Contents, resolve
from amended.storage.parquet import read_table
from tests.discovery.topics import sentences, topic_of
from tests.serving.hosts import hosted

NOISE = "A bank of nothing in particular stood there."


def write_texts(folder, lines, files=12):
    Path(folder).mkdir()
    for number in range(files):
        Path(folder, f"{number}.txt").write_text("\n\n".join(lines[number::files]))


def read_rows(name, delimiter=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.fixture
def texts(amended_command):
    lines = [*sentences("bank", money=30, river=15, flight=6), NOISE, *sentences("cat", pets=20)]
    write_texts("texts", lines)
    Path("words.txt").write_text("bank\ncat\nunicorn\n")


def test_senses_are_found_and_the_draft_tags_them(amended_command, model, texts):
    arguments = ("discover", "texts", "--concepts", "words.txt", "--model", model, "--out", "run")
    bank, cat = amended_command(*arguments)["words"]
    assert [(s["sense_id"], s["count"]) for s in bank["senses"]] == [
        ("bank.1", 30),
        ("bank.2", 15),
        ("bank.3", 6),
    ]
    assert [sense["share"] for sense in cat["senses"]] == [1]
    assert {topic_of(word) for word in bank["senses"][1]["collocates"]} == {"river"}
    ids = {"money": "bank.1", "river": "bank.2", "flight": "bank.3", "pets": "cat.1", None: None}
    mentions = read_table("run/senses").to_pylist()
    assert [row["sense_id"] for row in mentions] == [ids[topic_of(r["text"])] for r in mentions]
    assert topic_of(Run("run").examples("bank", 1, "bank.3")[0]["text"]) == "flight"
    assert "bank.3" in Path("run/report.html").read_text()

    tags = amended_command("tag", "texts", "--glossary", "run/glossary.tsv", "--model", model)
    clear = [tag for tag in tags["tags"] if tag["text"] != NOISE]
    assert [tag["sense_id"] for tag in clear] == [ids[topic_of(tag["text"])] for tag in clear]

    # The draft explains the text, so with it as the glossary nothing is new.
    again = ("discover", "texts", "--glossary", "run/glossary.tsv", "--model", model)
    assert amended_command(*again, "--out", "again")["stages"]["senses"]["new_senses"] == 0
    assert amended_command("run", "run/recipe.yaml", "--out", "run")["stages"]["senses"]["skipped"]


def test_each_sense_gets_the_corpuss_own_definition(amended_command, model):
    lender, edge = "A bank is a firm that gives a loan for interest.", "A bank is a shore of mud."
    write_texts("texts", sentences("bank", money=30, river=30, pets=30))
    Path("texts/about.txt").write_text(f"{edge}\n\n{lender}\n")
    Path("words.txt").write_text("bank\n")
    flags = ("--concepts", "words.txt", "--per-concept", 40, "--model", model, "--out", "run")
    amended_command("discover", "texts", *flags)
    firsts = [row for row in read_rows("run/glossary.tsv", "\t") if row["share"]]
    defined = {topic_of(row["example"]): (row["definition"], row["source"]) for row in firsts}
    assert defined.pop("money") == (lender, "about.txt:3")
    assert defined.pop("river") == (edge, "about.txt:1")
    assert defined["pets"][1] in ("", "WordNet (closest sense)")


@pytest.mark.parametrize("words", [("--concepts", "words.txt"), ("--top", 40)])
def test_words_that_came_or_went_between_versions_come_first(amended_command, model, words):
    both = sentences("bank", money=60) + sentences("cat", pets=20)
    footers = [f"Printed for the river bank by the shore, page {number}" for number in range(300)]
    write_texts("old", both + sentences("yak", pets=30), 3)
    write_texts("new", both + sentences("cat", 1, pets=200) + footers, 3)
    Path("new/chapter.txt").write_text("\n\n".join(sentences("annotation", flight=50)))
    Path("words.txt").write_text("bank\ncat\nyak\nannotation\n")
    flags = ("--per-concept", 30, "--model", model, "--out", "run")
    amended_command("compare", "old", "new", *words, *flags)
    rows = {row["concept"]: row for row in read_rows("run/changes.csv")}
    assert (rows["annotation"]["status"], rows["yak"]["status"]) == ("new", "gone")
    assert (rows["annotation"]["uses in old"], rows["annotation"]["uses in new"]) == ("0", "50")
    assert next(iter(rows.values()))["status"] in ("new", "gone")
    if "--concepts" in words:
        assert rows["cat"]["status"] == "more common"
        assert rows["bank"]["uses in new"] == "360"
        assert rows["bank"]["status"] not in ("changed", "more common")


def test_only_what_a_glossary_lacks_is_new_and_an_edited_draft_is_kept(
    amended_command, model, texts
):
    Path("given.csv").write_text(
        "Term,ID of owner,sense_id,Meaning\nbank,=7,bank.new1,a loan office\n"
        "bank,8,edge,the shore\nbank,9,unused,a bench for whiskers\nyak,1,yak,a hairy ox\n"
    )
    arguments = ("discover", "texts", "--glossary", "given.csv", "--model", model, "--out", "run")
    (bank,) = amended_command(*arguments)["words"]
    assert [(s["sense_id"], s["is_new"], s["count"]) for s in bank["senses"]] == [
        ("bank.new1", False, 30),
        ("edge", False, 15),
        ("bank.new2", True, 6),
        ("unused", False, 0),
    ]
    draft = read_rows("run/glossary.tsv", "\t")
    # The known senses get examples too, or the new one would take their uses.
    examples = [(row["sense_id"], topic_of(row["example"])) for row in draft if row["example"]]
    assert (
        examples
        == [("bank.new1", "money")] * 5 + [("edge", "river")] * 5 + [("bank.new2", "flight")] * 5
    )
    given = [row for row in draft if not row["example"]]
    assert [(row["sense_id"], row["definition"], row["ID of owner"]) for row in given] == [
        ("bank.new1", "a loan office", "'=7"),
        ("edge", "the shore", "8"),
        ("unused", "a bench for whiskers", "9"),
        ("yak", "a hairy ox", "1"),
    ]

    edited = Path("run/glossary.tsv").read_text().replace("bank.new2", "bank.tilt")
    Path("run/glossary.tsv").write_text(edited)
    amended_command(*arguments)
    assert not Path("run/glossary.new.tsv").exists()
    amended_command(*arguments, "--min-mentions", 10, "--overwrite")
    assert Path("run/glossary.tsv").read_text() == edited
    assert len(read_rows("run/glossary.new.tsv", "\t")) == 4


def test_two_corpora_are_sampled_apart_and_their_changes_named(amended_command, model):
    cats, rare = sentences("cat", pets=30), sentences("yak", pets=3)
    write_texts("old", sentences("bank", money=200, river=200) + cats + rare, 30)
    write_texts("new", sentences("bank", 1, money=25, flight=25) + cats + rare, 30)
    Path("words.txt").write_text("yak\ncat\nbank\nunicorn\n")
    flags = ("--concepts", "words.txt", "--per-concept", 50, "--model", model, "--out", "run")
    amended_command("compare", "old", "new/", *flags)

    bank, cat, unicorn, yak = read_rows("run/changes.csv")
    assert [(row["concept"], row["status"]) for row in (bank, cat, unicorn, yak)] == [
        ("bank", "changed"),
        ("cat", "more common"),
        ("unicorn", "too few mentions"),
        ("yak", "too few mentions"),
    ]
    assert (bank["mentions in old"], bank["mentions in new"]) == ("50", "50")
    assert (topic_of(bank["gained_example"]), topic_of(bank["lost_example"])) == ("flight", "river")
    assert float(bank["change"]) > 0.4 > 0.2 > float(cat["change"])
    assert float(bank["p_value"]) < 0.001
    assert (cat["p_value"], yak["p_value"], yak["change"]) == ("1", "", "")
    ids = read_table("run/mentions")["id"]
    assert len(ids.unique()) == len(ids)
    page = Path("run/report.html").read_text()
    assert "Shares in new" in page
    assert "Gained:" in page

    contents = resolve(Contents(run="run"))
    with hosted(ConceptSpaceService(contents.model, contents.run, contents)) as server:
        assert server.get("/v1/changes").json()["words"][0]["status"] == "changed"
        (served,) = server.get("/v1/glossary?name=bank").json()["words"]
        assert [sense["is_new"] for sense in served["senses"]] == [True] * 3


@pytest.mark.parametrize("form", ["corpus.jsonl", "corpus.csv", "corpus.parquet", "mentions.csv"])
def test_a_column_of_dates_is_gathered_into_periods(amended_command, model, form):
    rows = [
        {"text": f"{text[:-1]} <b>.", "Posted On": f"{year}-03-{day + 1:02}", "concept": "bank"}
        for year in range(2000, 2020)
        for day, text in enumerate(sentences("bank", year, money=3, flight=3 * (year >= 2010)))
    ]
    rows.append(rows[0] | {"Posted On": "n/a"})
    if form.endswith("jsonl"):
        Path(form).write_text("\n".join(map(json.dumps, rows)))
    elif form.endswith("csv"):
        pa.csv.write_csv(pa.Table.from_pylist(rows), form)
    else:
        pq.write_table(pa.Table.from_pylist(rows), form)
    Path("words.txt").write_text("bank\n")
    source = ["--mentions", form] if form.startswith("mentions") else [form]
    flags = ("--concepts", "words.txt", "--model", model, "--out", "run")
    assert "'year'" in amended_command("compare", *source, "--by", "year", *flags, exit_code=2)
    reply = amended_command("compare", *source, "--by", "posted on", "--periods", 4, *flags)

    assert reply["stages"]["mentions"]["rows"]["dropped"] == {"no usable value to compare by": 1}
    changes = read_changes("run")
    assert changes.sides == ["2000–2004", "2005–2009", "2010–2014", "2015–2019"]
    assert [(sense.counts, sense.trend) for sense in changes.words[0].senses] == [
        ([15, 15, 15, 15], None),
        ([0, 0, 15, 15], "gained"),
    ]
    page = Path("run/report.html").read_text()
    assert "over time" in page
    assert "&lt;b&gt;." in page


def test_a_side_with_no_readable_file_is_an_error(amended_command, model, texts):
    Path("later").mkdir()
    Path("later/a.docx").write_text("damaged")
    command = ["compare", "texts", "later", "--concepts", "words.txt", "--model", model]
    message = amended_command(*command, "--out", "run", exit_code=2)
    assert "later: no file can be read.\n  a.docx (" in message


def test_words_that_are_nowhere_give_an_empty_run(amended_command, model, texts):
    Path("words.txt").write_text("unicorn\n")
    flags = ("--concepts", "words.txt", "--model", model, "--out", "run")
    reply = amended_command("compare", "texts", "texts", *flags)
    assert (reply["words"], reply["changes"]["sides"]) == ([], ["texts", "texts (2)"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("discover --concepts words.txt", "a CORPUS or --mentions"),
        ("discover texts --concepts words.txt --top 5", "where no words are given"),
        ("discover texts --concepts words.txt --granularity 0", "granularity"),
        ("discover --mentions words.txt --per-concept 5", "All of --mentions are used"),
        ("compare texts --concepts words.txt", "two or more corpora"),
        ("compare texts --concepts words.txt --by year", "has no columns"),
        ("compare texts missing --concepts words.txt", "missing"),
    ],
)
def test_mistakes_are_refused_before_any_work(amended_command, model, texts, arguments, message):
    words = (*arguments.split(), "--model", model, "--out", "run")
    assert message in amended_command(*words, exit_code=2)
    assert not Path("run").exists()


@pytest.mark.ray
def test_ray_and_many_buckets_find_what_one_process_does(
    amended_command, tiny_space, texts, ray_instance, monkeypatch
):
    write_texts("other", sentences("bank", 1, money=30) + sentences("cat", 1, pets=20))
    flags = ("--concepts", "words.txt", "--model", tiny_space)
    amended_command("compare", "texts", "other", *flags, "--out", "here")
    monkeypatch.setattr("amended.pipeline.runtime.buckets.BYTES_PER_BUCKET", 8000)
    amended_command("compare", "texts", "other", *flags, "--out", "ray", "--workers", 2)

    assert len(list(Path("ray/senses").glob("part-*"))) > 1
    here, there = ([[s.count for s in w.senses] for w in read_words(r)] for r in ("here", "ray"))
    assert here == there
    here, there = ([(w.concept, w.p_value) for w in read_changes(r).words] for r in ("here", "ray"))
    assert here == there


def test_discover_and_compare_see_the_occurrences_that_tag_sees(amended_command, model):
    lines = sentences("bank", money=6) + sentences("lender", money=9)
    lines += ["One bank lent to another bank.", "Bank.", f"A bank {'and then ' * 40}shut."]
    lines += ["The blood bank is shut."]
    for folder in ("texts", "later"):
        write_texts(folder, lines, files=3)
    Path("words.txt").write_text("bank\n")
    Path("glossary.tsv").write_text(
        "concept\tdefinition\taliases\nbank\tmoney loan\tlender\nblood bank\ta store of blood\t\n"
    )
    flags = ("--glossary", "glossary.tsv", "--model", model)
    tags = amended_command("tag", "texts", *flags)["tags"]
    wanted = sorted((tag["text"], tag["start"]) for tag in tags if tag["concept"] == "bank")
    assert len(wanted) == 19

    def places(folder):
        return sorted((row["text"], row["start"]) for row in read_table(folder).to_pylist())

    flags += ("--concepts", "words.txt")
    amended_command("discover", "texts", *flags, "--out", "found")
    assert places("found/mentions") == wanted
    amended_command("compare", "texts", "later", *flags, "--out", "changes")
    assert places("changes/mentions") == sorted(wanted * 2)
    # Mining keeps a sentence once, and only if it is neither too short nor too long.
    amended_command("mine", "texts", "--concepts", "glossary.tsv", "--out", "mined")
    assert read_table("mined")["concept"].to_pylist().count("bank") == 16
