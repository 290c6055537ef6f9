import json
import shutil

import numpy as np
import pytest

from amended.errors import InputError
from amended.evaluation import word_in_context


def write(folder, language, pairs, split="dev"):
    """Each pair is two one-word sentences, and whether they share a sense."""
    spans = {"start1": "0", "end1": "1", "start2": "0", "end2": "1"}
    data = [
        {"id": str(number), "lemma": "word", "sentence1": first, "sentence2": second} | spans
        for number, (first, second, _) in enumerate(pairs)
    ]
    gold = [{"id": str(number), "tag": tag} for number, (_, _, tag) in enumerate(pairs)]
    folder.mkdir(exist_ok=True)
    for kind, rows in [("data", data), ("gold", gold[::-1])]:
        path = folder / f"{split}.{language}-{language}.{kind}"
        path.write_text(json.dumps(rows), encoding="utf-8-sig")


class Angles:
    """A space in which a sentence is its own angle, in degrees."""

    def encode_mentions(self, mentions):
        angles = np.radians([float(each.text) for each in mentions])
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "pairs", "en", [("0", "10", "T"), ("0", "50", "F")])
    write(tmp_path / "pairs", "fr", [("0", "5", "T"), ("0", "60", "T"), ("0", "80", "F")])
    write(tmp_path / "pairs", "fr", [("0", "5", "F")], split="test")
    return tmp_path / "pairs"


@pytest.mark.parametrize("archive", [None, "zip", "xztar"])
def test_english_alone_sets_the_threshold_and_is_left_out_of_the_mean(folder, archive):
    source = shutil.make_archive(folder, archive, folder) if archive else str(folder)
    scores = word_in_context.evaluate(Angles(), word_in_context.read(source))
    expected = {"accuracy": 200 / 3, "accuracy_en": 100, "accuracy_fr": 200 / 3}
    assert scores.metrics == pytest.approx(expected)
    assert scores.predictions["prediction"].to_pylist() == list("TFTFF")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("dev.en-en.gold", None, None, "no file such as dev.en-en.gold"),
        ("dev.fr-fr.gold", '"id": "1"', '"id": "7"', "no answer for 1"),
        ("dev.fr-fr.gold", '"F"', '"no"', "item 1, tag"),
        ("dev.fr-fr.data", '"end2": "1"', '"end2": "9"', "outside its sentence"),
        ("dev.fr-fr.data", "]", "", "dev.fr-fr.data: Invalid JSON"),
    ],
)
def test_bad_files_are_named(folder, file, old, new, message):
    if old:
        (folder / file).write_text((folder / file).read_text().replace(old, new))
    else:
        (folder / file).unlink()
    with pytest.raises(InputError, match=message):
        word_in_context.read(str(folder))


def test_the_command_scores_a_model(folder, tiny_space, amended_command):
    reply = amended_command("evaluate", "word-in-context", folder, "--model", tiny_space)
    assert set(reply["metrics"]) == {"accuracy", "accuracy_en", "accuracy_fr"}


def test_the_published_files(shared_data):
    languages = word_in_context.read(str(shared_data / "senses" / "mcl-wic-dev.tar.xz"))
    sizes = {name: len(pairs.words) for name, pairs in languages.items()}
    assert sizes == dict.fromkeys(["ar", "en", "fr", "ru", "zh"], 1000)
    first = languages["zh"].firsts[0]
    assert first.text[first.start : first.end] == languages["zh"].words[0]
