import shutil
from pathlib import Path

import numpy as np
import pytest

from amended.errors import InputError
from amended.ontology.blocks import Block
from amended.ontology.folds import DIRECTED, LABELS, read_folds
from tests.toy_ontology import write_folds


@pytest.mark.parametrize(
    ("name", "sizes", "gold"),
    [
        ("wine", (130, 549, 198, 141), [23, 25, 11, 15, 15, 14, 20, 26, 22, 23]),
        ("economy", (306, 917, 355, 148), [47, 58, 53, 52, 54, 49, 46, 64, 36, 70]),
        ("olympics", (135, 372, 150, 63), [3, 3, 1, 1, 6, 4, 2, 6, 4, 12]),
        ("sumo", (3533, 9932, 3551, 2025), [875, 856, 847]),
    ],
)
def test_the_published_folds_have_the_known_counts(shared_data, name, sizes, gold):
    folds = read_folds(str(shared_data / "ontology" / f"{name}.tar.xz"))
    labels, triples = folds[0].training.labels, folds[0].training.directed
    assert (
        len(labels.nodes),
        len(labels.templates),
        len(triples),
        len(set(triples[:, 1])),
    ) == sizes
    assert [Block(fold.training.labels, fold.test_pairs).gold_count for fold in folds] == gold


@pytest.mark.parametrize("kind", ["xztar", "gztar", "zip"])
def test_an_archive_reads_like_its_folder(tmp_path, kind):
    folder = write_folds(tmp_path / "toy" / "5_fold")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "toy")
    for packed, plain in zip(read_folds(archive), read_folds(folder), strict=True):
        assert packed.training.labels.templates == plain.training.labels.templates
        np.testing.assert_array_equal(packed.test_pairs, plain.test_pairs)

    content = Path(archive).read_bytes()
    Path(archive).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="neither a folder nor a whole"):
        read_folds(archive)


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    expected = read_folds(write_folds(tmp_path))[0].training
    for path in (tmp_path / "train/s1").iterdir():
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    training = read_folds(str(tmp_path))[0].training
    assert training.labels.templates == expected.labels.templates
    np.testing.assert_array_equal(training.directed, expected.directed)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            LABELS,
            b"id\tnodes\tlabel\n1\t<a>\n",
            r"s2/predicate_label.tsv, row 2: expected 3 fields",
        ),
        (LABELS, b"1\t<a>\tnonsense\n", "row 1: 'nonsense' is not a template"),
        (LABELS, b"\xff", "not UTF-8"),
        (DIRECTED, b"", "no triple joins two nodes"),
        (DIRECTED, None, "train/s2/binary_template_triples_uni.txt is missing"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, content, message):
    write_folds(tmp_path)
    path = tmp_path / "train/s2" / name
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_folds(str(tmp_path))


def test_exactly_one_ontology_is_needed(tmp_path):
    with pytest.raises(InputError, match="holds no folds"):
        read_folds(str(tmp_path))
    write_folds(tmp_path / "a")
    write_folds(tmp_path / "b")
    with pytest.raises(InputError, match="several ontologies"):
        read_folds(str(tmp_path))
