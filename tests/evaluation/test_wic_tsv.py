from types import SimpleNamespace

import numpy as np
import pytest

from amended.errors import InputError
from amended.evaluation import wic_tsv

# Each definition is its own similarity to every mention.
SPACE = SimpleNamespace(
    encode_mentions=lambda rows: np.ones((len(rows), 1)),
    encode_definitions=lambda rows, words: np.array(rows, float)[:, None],
)
FILES = {
    "dev_examples.txt": 'python\t2\t" two pythons met\n' * 5,
    "dev_definitions.txt": "0.1\n0.2\n0.3\n0.4\n0.6\n",
    "dev_labels.txt": "F\r\nT\r\nF\r\nF\r\nT\r\n",
    "test_examples.txt": "cat\t0\tcat\ncat\t0\tcat",
    "test_definitions.txt": "0.45\n0.55",
    "test_domains.txt": "0\n2",
}


def read(folder, **changes):
    for name, content in (FILES | {f"{name}.txt": text for name, text in changes.items()}).items():
        (folder / name).write_text(content)
    return wic_tsv.read(str(folder))


def test_the_target_is_found_by_its_index(tmp_path):
    text, start, end = read(tmp_path)["dev"].mentions[0]
    assert text[start:end] == "pythons"


def test_without_test_labels_there_are_predictions(tmp_path):
    scores = wic_tsv.evaluate(SPACE, read(tmp_path))
    assert scores.metrics == {"accuracy_dev": 80}
    assert scores.predictions["prediction"].to_pylist()[-2:] == ["F", "T"]


def test_test_labels_do_not_move_the_threshold(tmp_path):
    assert wic_tsv.evaluate(SPACE, read(tmp_path, _test_labels="T\nT")).metrics == {
        "accuracy_dev": 80,
        "accuracy_test": 50,
        "accuracy_test_general": 0,
        "accuracy_test_cocktails": 100,
    }


def test_a_threshold_cannot_split_ties():
    similarities, labels = np.ones(4), np.array([False, True, True, True])
    assert wic_tsv.best_threshold(similarities, labels) < 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dev_labels": "T\n"}, "has 1 rows"),
        ({"test_labels": "T\nyes"}, "row 2: expected T or F"),
        ({"test_examples": "cat\t0\tcat\ncat\t1\tcat"}, "row 2: expected a word"),
    ],
)
def test_bad_files_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **changes)


def test_the_published_files(shared_data):
    splits = wic_tsv.read(str(shared_data / "wic-tsv"))
    assert (sum(splits["dev"].labels), len(splits["test"].mentions)) == (198, 1306)
