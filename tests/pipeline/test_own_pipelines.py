"""`amended.ray`, beside the command that is made of the same parts."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from amended.catalogue import EXAMPLE
from amended.ray import TagBatches
from tests.bag_of_words import BagOfWords
from tests.servers import ROOT


@pytest.mark.ray
def test_the_manuals_pipeline_gives_the_commands_rows(ray_instance, amended_command, tiny_space):
    shutil.copy(EXAMPLE / "glossary.tsv", ".")
    Path("texts").mkdir()
    Path("texts/a.md").write_text("# Money\n\nThe **bank** lent it.\n\n```\nbank = 1\n```\n")
    Path("texts/b.csv").write_text("title,text\nOne,No word.\nTwo,A crane flew by the bank.\n")
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/clusters.md").read_text(), re.S)[
        1
    ]
    code = code.replace("s3://acme", str(Path.cwd())).replace("builtin:tagger", str(tiny_space))
    exec(code.replace("max_size=8", "max_size=1"), names := {})

    assert names["documents"].columns()[:3] == ["file", "document", "text"]
    shown = amended_command("tag", "texts", "--glossary", "glossary.tsv", "--model", tiny_space)
    tags = pq.read_table("tags").sort_by("file").to_pylist()
    assert len(tags) == 3
    for ours, theirs in zip(tags, shown["tags"], strict=True):
        assert ours == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
def test_any_rows_with_a_text_can_be_tagged(make):
    tag = TagBatches({"bank": ["a lender of money", "the edge of a river"]}, BagOfWords())
    stale = '[1, 0, 7, 0, true, "masked", []]'
    rows = tag(make({"text": ["No word.", None, "A river bank."], "layout": [None, None, stale]}))
    assert rows.select(["line", "definition"]).to_pylist() == [
        {"line": 1, "definition": "the edge of a river"}
    ]
