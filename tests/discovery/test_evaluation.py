import shutil

import pytest

import amended
from amended.errors import InputError
from amended.evaluation import change
from amended.storage import uris
from tests.discovery.topics import TOPICS, sentences, topic_of

MOVED = {"bank": 20, "bar": 0, "bow": 10, "bat": 4}


@pytest.fixture
def folder(tmp_path):
    def write(name, *rows):
        lines = ("\t".join(map(str, row)) + "\r\n" for row in rows)
        uris.write_bytes(f"{tmp_path}/dwug/{name}", "".join(lines).encode())

    write(change.CHANGE, ["lemma", "change_graded"], *((w, n / 20) for w, n in MOVED.items()))
    for word, moved in MOVED.items():
        texts = sentences(word, money=40 - moved, river=moved)
        header = ["identifier", "grouping", "context"]
        header += ["indexes_target_token", "indexes_target_sentence"]
        uses = [
            (n, 1 + n // 20, f'"Milk! {text}', f"11:{11 + len(word)}", f"7:{7 + len(text)}")
            for n, text in enumerate(texts)
        ]
        write(f"data/{word}/uses.csv", header, *uses)
        senses = [(n, list(TOPICS).index(topic_of(t)) if n else -1) for n, t in enumerate(texts)]
        write(f"clusters/opt/{word}.csv", ["identifier", "cluster"], *senses)
    return tmp_path / "dwug"


@pytest.mark.parametrize("packing", [None, "zip", "xztar"])
def test_a_model_that_knows_the_senses_scores_full_marks(folder, model, packing):
    data = shutil.make_archive(folder, packing, folder.parent, "dwug") if packing else folder
    graphs = change.read(str(data))
    assert graphs[0].mentions[0] == (sentences("bank", money=1)[0], 4, 8)
    scores = change.evaluate(amended.load(model), graphs)
    assert scores.metrics == pytest.approx({"ari": 100, "spearman": 100}, abs=1)
    assert scores.baselines["one cluster"] == {"ari": 25}


def test_the_command_keeps_a_row_for_each_word(amended_command, folder, tiny_space):
    reply = amended_command("evaluate", "change", folder, "--model", tiny_space, "--out", "scores")
    assert (reply["rows"]["written"], list(reply["metrics"])) == (4, ["ari", "spearman"])


def test_a_data_set_with_a_file_missing_or_of_another_kind_is_refused(folder):
    (folder / "clusters/opt/bow.csv").unlink()
    with pytest.raises(InputError, match=r"no clusters/opt/bow\.csv"):
        change.read(str(folder))
    with pytest.raises(InputError, match="a folder or an archive"):
        change.read(str(folder / change.CHANGE))
