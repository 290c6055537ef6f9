import base64
import json
import math
import os

import lxml.html
import pyarrow as pa
import pytest

from amended import Tagger
from amended.runs.report import render, samples
from amended.runs.report_charts import BOTTOM, LEFT, RIGHT, TOP, loss_charts
from amended.runs.run import Run
from amended.senses.summary import SUMMARY, summarise, tag
from tests.toy import FLYING, MONEY, PETS, ToySpace, glossary, mentions, write_run, write_stage

MARKUP = '<script>alert("&")</script>'


@pytest.fixture(autouse=True)
def toy_model(monkeypatch):
    monkeypatch.setattr(Run, "space", ToySpace())


def page(folder):
    return lxml.html.fromstring(render(str(folder)))


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def curve(*values, metric="loss", phase="names"):
    points = enumerate(values)
    return [{"phase": phase, "metric": metric, "step": 10 * n, "value": v} for n, v in points]


def write_senses(folder, sentence):
    table = mentions(("bank", MONEY), ("bank", FLYING), ("bank", FLYING), ("cat", PETS))
    table = table.set_column(2, "text", pa.array([sentence] * 4))
    write_tagged(folder, table)


def write_tagged(folder, table):
    tagged = tag(Tagger(glossary("a lender"), ToySpace()), table)
    write_stage(folder / "senses", tagged)
    summary = summarise(tagged)
    (folder / "senses" / SUMMARY).write_text(json.dumps(summary))


def test_a_run_with_nothing_finished_says_so(tmp_path):
    write_stage(tmp_path / "model" / "_amended" / "commit")
    assert text(page(tmp_path).find(".//main")) == "No stage of this run has finished yet."


def test_scores_stand_beside_their_intervals_baselines_and_notes(tmp_path):
    details = {
        "intervals": {"accuracy_dev": [61.0, 70.5]},
        "baselines": {"chance": {"accuracy_dev": 50}, "the paper": {"accuracy_test": 71.7}},
        "notes": ["The threshold was tuned on this set."],
    }
    write_stage(tmp_path / "evaluation/wic-tsv", metrics={"accuracy_dev": 65.84}, details=details)
    scores = text(page(tmp_path).get_element_by_id("scores"))
    assert "WiC-TSV Accuracy dev How often" in scores
    assert "This run 61.0–70.5 65.8 chance 50.0" in scores
    assert "accuracy test, where the paper has 71.7" in scores
    assert "The threshold was tuned on this set." in scores


def test_variants_share_one_table(tmp_path):
    write_stage(tmp_path / "variants/bce/evaluation/coda21", metrics={"nouns": 40})
    write_stage(tmp_path / "variants/joint/evaluation/coda21", metrics={"nouns": 45, "verbs": 38})
    rows = page(tmp_path).xpath("//*[@id='variants']//tr")
    assert [text(row) for row in rows] == [
        "Variant CoDA21 Nouns CoDA21 Verbs",
        "bce 40.0 –",
        "joint 45.0 38.0",
    ]


def test_counts_follow_the_pipeline_with_each_reason(tmp_path):
    write_stage(tmp_path / "embeddings", rows={"read": 900, "written": 900})
    rows = {"read": 1200, "written": 900, "dropped": {"too long": 300}}
    write_stage(tmp_path / "mentions", rows=rows, details={"seconds": 4.2})
    assert [text(row) for row in page(tmp_path).xpath("//*[@id='data']//tbody/tr")] == [
        "mentions 1,200 rows 900 rows 300 4",
        "too long 300",
        "embeddings 900 rows 900 rows 0 –",
    ]


def test_samples_are_mentioned_concepts_with_their_best_sentence(tmp_path):
    bank, _, _ = sampled = samples(str(write_run(tmp_path)))
    assert [sample["concept"] for sample in sampled] == ["bank", "coin", "shore"]
    assert bank["example"]["text"] == "bank 4"
    assert bank["neighbours"][0]["concept"] == "coin"
    assert bank["properties"][0]["property"] == "valuable"
    assert page(tmp_path).xpath("//*[@id='concepts']//mark/text()") == ["bank", "coin", "shore"]


def test_senses_show_shares_and_groups_of_the_glossarys_words(tmp_path):
    write_senses(tmp_path, "bank on it" + " and on" * 1000)
    (word,) = page(tmp_path).xpath("//*[@id='senses']//article")
    assert "a lender 33%" in text(word)
    assert "No definition fits 67% A group of 2 alike" in text(word)
    assert len(text(word)) < 1000


def test_a_lone_sentence_that_no_definition_fits_is_shown(tmp_path):
    write_tagged(tmp_path, mentions(("bank", MONEY), ("bank", FLYING)))
    (word,) = page(tmp_path).xpath("//*[@id='senses']//article")
    assert text(word).endswith("No definition fits 50% bank 1")


def test_a_run_that_was_not_evaluated_says_so_and_shows_no_overridden_setting(tmp_path):
    recipe = {"name": "mine", "train": {"start": "builtin:small", "backbone": "idle", "epochs": 2}}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    details = {"model": "builtin:small@1", "unchanged": {"mentions": "no gain"}}
    write_stage(tmp_path / "model", settings=recipe["train"], details=details)
    os.utime(tmp_path / "model" / "_manifest.json", (0, 86_400 + 3_660))
    report = page(tmp_path)
    opening = text(report.find(".//section"))
    assert "Finished at 1970-01-02 01:01 UTC" in opening
    assert "from builtin:small@1 (sentence-transformers/all-MiniLM-L6-v2 and" in opening
    assert "were not kept: mentions" in opening
    assert "None was measured" in opening
    assert "epochs: 2" in text(report)
    assert "idle" not in text(report)


def test_a_cloze_score_says_how_many_choices_it_had(tmp_path):
    write_stage(tmp_path / "evaluation/cloze", metrics={"accuracy_25": 12.5})
    scores = text(page(tmp_path).get_element_by_id("scores"))
    assert "Accuracy among 25 How often the right new word is picked" in scores
    assert "out of 25 words" in scores


def test_users_text_stays_text_and_the_page_loads_nothing(tmp_path):
    write_senses(tmp_path, f"bank {MARKUP}")
    (tmp_path / "recipe.yaml").write_text(f"corpus: {MARKUP}")
    plot = f"<svg>{MARKUP}</svg>"
    details = {
        "samples": [{"word": MARKUP, "definition": MARKUP, "text": "A ___.", "choice": "glorp"}],
        "curve": curve(2, 1, phase=MARKUP),
    }
    write_stage(tmp_path / "language-model", details=details, files=["plot.svg"])
    (tmp_path / "language-model" / "plot.svg").write_text(plot)
    report = page(tmp_path)
    assert not report.xpath("//script | //link")
    for section in ("senses", "taught", "training", "recipe"):
        assert MARKUP in text(report.get_element_by_id(section))
    assert "glorp , which is wrong" in text(report)
    source = "data:image/svg+xml;base64," + base64.b64encode(plot.encode()).decode()
    assert report.xpath("//@src") == [source]
    assert report.xpath("//@href") == [f"#{name}" for name in report.xpath("//section/@id")]


def test_a_curve_is_drawn_to_scale():
    (chart,) = loss_charts(curve(4.0, 3.0, math.nan, 1.0, 0.0))
    points = chart.lines[0].points
    assert (points[0], points[-1]) == ((LEFT, TOP), (RIGHT, BOTTOM))
    assert points[1] == (LEFT + (RIGHT - LEFT) / 4, TOP + (BOTTOM - TOP) / 4)
    assert [label for _, label in chart.loss_ticks] == ["0", "1", "2", "3", "4"]


@pytest.mark.parametrize("values", [[0.7], [0.0, 0.0], [-1e-4, 3e-4], range(100_000)])
def test_any_curve_stays_small_and_inside_its_frame(values):
    (chart,) = loss_charts(curve(*values))
    points = chart.lines[0].points
    assert 0 < len(points) <= 150
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in points)
