"""The guides' `sh` and `python` blocks, run as written but on tiny models."""

import csv
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from rdflib import RDFS, Graph

import amended
from amended.catalogue import EXAMPLE
from amended.encoders import models
from amended.evaluation import tags
from tests.servers import ROOT
from tests.tiny_language_model import make_causal_backbone

pytestmark = pytest.mark.slow


def blocks(page, language):
    path = ROOT / "docs" / ("reference" if page == "glossaries.md" else "guides") / page
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.S)


def commands(page, model=None):
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    script = re.sub(r"builtin:\w+", shlex.quote(str(model)), script)
    return [shlex.split(line)[1:] for line in script.splitlines()]


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_guide_to_senses(amended_command, tiny_space):
    Path("texts").mkdir()
    shutil.copy(EXAMPLE / "corpus.txt", "texts")
    shutil.copy(EXAMPLE / "glossary.tsv", ".")
    replies = [amended_command(*command) for command in commands("senses.md", tiny_space)]

    tags = read_csv("senses.csv")
    assert len(tags) == replies[0]["rows"]["written"] > 100
    senses = {line.split("\t")[1] for line in Path("glossary.tsv").read_text().splitlines()[1:]}
    assert {tag["sense_id"] for tag in tags} <= senses | {""}
    vectors = Path("concepts.vec").read_text().splitlines()[1:]
    assert {line.split()[0].partition("#")[2] for line in vectors} == senses


def test_the_guide_to_tagging(amended_command, tiny_space, monkeypatch):
    importlib.import_module("amended.spacy_component")  # Installing the package would do this.
    monkeypatch.setattr(
        models.ModelReference, "pin", lambda _, pin=models.ModelReference.pin: pin(tiny_space)
    )
    monkeypatch.setattr(tags, "by_sentence", lambda _mentions, senses, _: [s[0] for s in senses])
    Path("texts").mkdir()
    shutil.copy(EXAMPLE / "corpus.txt", "texts")
    shutil.copy(EXAMPLE / "glossary.tsv", ".")
    Path("labelled.csv").write_text("concept,sense_id,text\nbat,bat.animal,A bat flew by.\n")
    show, first, *rest = commands("tagging.md", tiny_space)
    assert len(amended_command(*show)["tags"]) == amended_command(*first)["rows"]["written"] > 100

    rows = read_csv("tags.csv")
    wrong = next(row for row in rows if row["concept"] == "crane")
    wrong["sense_id"] = "crane.bird" if wrong["sense_id"] != "crane.bird" else "crane.machine"
    with Path("tags.csv").open("w", newline="") as file:
        csv.writer(file).writerows([wrong.keys(), *(row.values() for row in rows)])
    for command in rest:
        amended_command(*command)
    assert read_csv("better.csv")[rows.index(wrong)]["sense_id"] == wrong["sense_id"]

    names = {}
    exec("".join(blocks("tagging.md", "python")), names)
    assert names["tagger"].tag(names["text"])[0].sense_id == "bank.river"
    assert [span.text for span in names["doc"].spans["senses"]] == ["crane", "bank"]


def test_the_guide_from_a_manual_to_linked_pages(amended_command, tiny_space):
    shutil.copytree(EXAMPLE / "handbook", "manual")
    terms, check, tag, page, link = commands("manual-to-links.md", tiny_space)
    amended_command(*terms, "--model", tiny_space)
    assert amended_command(*check)["terms"] == len(read_csv("terms.csv"))
    assert amended_command(*tag)["rows"] == amended_command(*page)["rows"]

    rows = read_csv("tags.csv")
    for row in rows:  # Only the uses of the last term are right.
        sense = row["sense_id"] or row["runner_up"]
        row |= {"sense_id": sense * (row["concept"] == rows[-1]["concept"]), "checked": "x"}
    with Path("tags.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    assert amended_command(*link)["links"]
    linked = "".join(path.read_text() for path in Path("linked").iterdir())
    (anchor,) = set(re.findall(r"\(glossary\.md#([\w-]+)", linked))
    assert f'<a id="{anchor}"></a>{rows[-1]["concept"]}\n' in linked


def test_the_pages_on_glossaries_and_linking(amended_command, tiny_space):
    shutil.copytree(EXAMPLE / "handbook", "manual")
    shutil.copy(EXAMPLE / "terms.csv", "glossary.tsv")
    replies = [amended_command(*command) for command in commands("glossaries.md")]
    assert amended_command("glossary", "glossary.csv")["senses"] == replies[0]["senses"]
    for command in commands("linking.md"):
        assert amended_command(*command, "--model", tiny_space, "--threshold", 0)["links"]


def test_the_guide_to_teaching(amended_command, tmp_path):
    shutil.copy(EXAMPLE / "dictionary.tsv", "words.tsv")
    backbone = make_causal_backbone(tmp_path / "backbone")
    for command in commands("teaching.md"):
        amended_command(*command, "--backbone", backbone)
    plain, ours = {}, {}
    for code, names in zip(blocks("teaching.md", "python"), (plain, ours), strict=True):
        exec(code, names)

    assert plain["tokenizer"].decode(plain["inputs"]["input_ids"][0, -1:]) == " glorp"
    words = amended.load_language_model("my-gpt2-more").words
    assert len(words) == 21
    assert {"glorp", "zindle"} <= words.keys()


def test_the_guide_to_suggestions(amended_command, tiny_space):
    Path("texts").mkdir()
    shutil.copy(EXAMPLE / "corpus.txt", "texts")
    shutil.copy(EXAMPLE / "ontology.ttl", "valley.ttl")
    Path("new.txt").write_text("banjo\nsalmon trout\n")
    for command in commands("ontology.md", tiny_space):
        amended_command(*command)

    assert "subclass" in {row["kind"] for row in read_csv("suggestions.csv")}
    placed = {row["concept"] for row in read_csv("new-terms.csv") if "new term" in row["kind"]}
    assert placed == {"banjo", "salmon trout"}
    assert list(Graph().parse("new-axioms.ttl").subject_objects(RDFS.subClassOf))


def test_the_guide_to_terms(amended_command, tiny_space):
    shutil.copytree(EXAMPLE / "handbook", "manual")
    shutil.copy(EXAMPLE / "glossary.tsv", ".")
    for command in commands("terms.md"):
        amended_command(*command, "--model", tiny_space)

    found, missing = ({row["concept"] for row in read_csv(n)} for n in ("terms.csv", "missing.csv"))
    assert {row["concept"] for row in read_csv("tags.csv")} == found
    assert missing.isdisjoint(found)


def test_the_guide_to_discovery(amended_command, tiny_space):
    lines = (EXAMPLE / "corpus.txt").read_text().splitlines()
    for start, folder in enumerate(["wikipedia", "python-docs"]):
        Path(folder).mkdir()
        Path(folder, "corpus.txt").write_text("\n\n".join(lines[start::2]))
    Path("words.txt").write_text("bank\ncrane\n")
    for command in commands("discovery.md"):
        amended_command(*command, "--model", tiny_space)

    assert {row["concept"] for row in read_csv("tags.csv")} == {"bank", "crane"}
    assert {row["concept"] for row in read_csv("runs/jargon/changes.csv")} == {"bank", "crane"}
