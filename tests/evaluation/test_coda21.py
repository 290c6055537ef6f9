import json
from types import SimpleNamespace

import numpy as np
import pytest

from amended.errors import InputError
from amended.evaluation import coda21


def write(folder, sizes):
    def candidate(number):
        context = f"a catalogue of cat {number}"
        return {"definition": f"is {number}", "contexts": [context], "words_in_contexts": ["cat"]}

    groups = [{"candidates": list(map(candidate, range(size)))} for size in sizes]
    (folder / "CoDA-clean-hard.json").write_text(json.dumps({"canary": "", "n": groups}))
    return str(folder)


def space(of_mention, of_definition, sees_words=False):
    return SimpleNamespace(
        sees_words=sees_words,
        encode_mentions=lambda rows: np.array([of_mention(int(m.text[-1])) for m in rows]),
        encode_definitions=lambda rows: np.array([of_definition(int(d[-1])) for d in rows]),
    )


def test_a_constant_model_scores_chance(tmp_path):
    constant = space(lambda _: [1.0], lambda _: [1.0])
    scores = coda21.evaluate(constant, coda21.read(write(tmp_path, [5] * 400)))
    assert scores.baselines["chance"]["accuracy_nouns"] == pytest.approx(20)
    assert scores.metrics["accuracy_nouns"] == pytest.approx(20, abs=3)
    low, high = scores.intervals["accuracy_nouns"]
    # A random permutation's fixed points have variance 1: 1.96 * (100 / 5) / sqrt(400) each way.
    assert high - low == pytest.approx(2 * 1.96, rel=0.2)


def test_accuracy_is_the_unweighted_mean_over_groups(tmp_path):
    axes = np.eye(8)
    swaps_two = space(lambda n: axes[n], lambda n: axes[{0: 1, 1: 0}.get(n, n)])
    scores = coda21.evaluate(swaps_two, coda21.read(write(tmp_path, [2, 8])))
    assert scores.metrics == {"accuracy_nouns": (0 + 75) / 2}
    assert scores.predictions["chosen"].to_pylist()[:2] == ["is 1", "is 0"]


@pytest.mark.parametrize("sees_words", [False, True])
def test_a_model_that_sees_the_word_is_told_that_its_score_is_unfair(tmp_path, sees_words):
    model = space(lambda _: [1.0], lambda _: [1.0], sees_words)
    scores = coda21.evaluate(model, coda21.read(write(tmp_path, [2])))
    assert ("not a fair CoDA21 score" in " ".join(scores.notes)) == sees_words
    assert ("paper" in scores.baselines) != sees_words


def test_the_assignment_is_one_to_one():
    similarities = np.array([[0.9, 0.8], [0.85, 0.1]])
    assert coda21.assign(similarities, np.random.default_rng(0)).tolist() == [1, 0]


def test_the_target_is_a_whole_word_and_every_text_is_listed(tmp_path):
    (mention,) = coda21.read(write(tmp_path, [1])).groups["nouns"][0].mentions
    assert (mention.start, mention.end) == (15, 18)
    assert coda21.texts(str(tmp_path)) == {"is 0", "a catalogue of cat 0"}


@pytest.mark.parametrize("content", ["", "{}", '{"n": [{"candidates": [{}]}]}'])
def test_another_file_is_refused(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"other\.json is not a CoDA21 file"):
        coda21.read(str(tmp_path / "other.json"))


def test_the_published_file(shared_data):
    groups = coda21.read(str(shared_data / "coda21")).groups
    assert [sum(len(group.mentions) for group in each) for each in groups.values()] == [740, 711]
