"""A small manual, tagged by a model that counts shared words."""

import csv
from pathlib import Path

import pytest

from amended.cli.main import main
from amended.encoders import models
from tests.serving.page.runs import Model

GLOSSARY = """concept,sense_id,definition
descriptor,descriptor.object,an object that defines attribute access
bank,bank.money,a lender of money
bank,bank.river,the edge of a river
"""
VERBS = ["Close", "Open", "Read", "Write", "Poll", "Copy"]
FILES = [f"{verb} the file descriptor of this object." for verb in VERBS]
PAGES = {
    "os.txt": [*FILES[:4], "Two file descriptors are of that object."],
    "io.txt": [*FILES[4:], "The bank lent money.", "Reeds hide the bank."],
    "data.txt": [
        "A descriptor is an object that defines attribute access.",
        "This descriptor is for attribute access.",
    ],
}


def tag(folder, model, *flags, out="tags.csv", glossary="glossary.csv", corpus="texts"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "load", Model)
        # Its vectors must not be cached as those of the model that it stands in for.
        patch.setenv("AMENDED_CACHE", str(folder / "cache"))
        given = ["--glossary", folder / glossary, "--model", model, "--out", folder / out]
        assert main(["tag", *map(str, [folder / corpus, *given, *flags])]) == 0
    return folder / out


def write(folder, pages=PAGES, glossary=GLOSSARY):
    (folder / "texts").mkdir()
    for name, sentences in pages.items():
        (folder / "texts" / name).write_text("\n\n".join(sentences), encoding="utf-8")
    (folder / "glossary.csv").write_text(glossary, encoding="utf-8")
    return folder


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
