import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "amended" / "recipes" / "example"


@pytest.mark.ray
@pytest.mark.slow
def test_every_command_of_the_guide_works(ray_instance, amended_command, tiny_space, tmp_path):
    (tmp_path / "texts").mkdir()
    shutil.copy(EXAMPLE / "corpus.txt", tmp_path / "texts")
    shutil.copy(EXAMPLE / "glossary.tsv", tmp_path)
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/senses.md").read_text(), re.S))
    script = script.replace("\\\n", "").replace("builtin:small", shlex.quote(str(tiny_space)))
    replies = [amended_command(*shlex.split(line)[1:]) for line in script.splitlines()]

    with (tmp_path / "senses.csv").open(encoding="utf-8-sig", newline="") as file:
        tags = list(csv.DictReader(file))
    assert len(tags) == replies[0]["rows"]["written"] > 100
    senses = {
        line.split("\t")[1] for line in (EXAMPLE / "glossary.tsv").read_text().splitlines()[1:]
    }
    assert {tag["sense_id"] for tag in tags} <= senses | {""}
    vectors = (tmp_path / "concepts.vec").read_text().splitlines()[1:]
    assert {line.split()[0].partition("#")[2] for line in vectors} == senses
