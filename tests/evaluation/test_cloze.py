import numpy as np
import pyarrow as pa
import pytest

from amended.errors import InputError
from amended.evaluation import cloze, cloze_analysis
from amended.teaching import headwords
from amended.teaching.model import load_language_model
from tests.tiny_language_model import make_dictionary, make_language_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture
def model(folder):
    return load_language_model(folder)


def test_ties_do_not_favour_the_right_answer(model):
    quiz = cloze.make_quiz(model, [make_dictionary(3000)], 3000)
    for choices in cloze.CHOICES:
        right = quiz.picks(np.zeros((3000, 25)), choices) == 0
        assert right.mean() == pytest.approx(1 / choices, abs=0.025)
    assert all(len(set(row)) == 25 for row in quiz.choices.tolist())


def test_questions_avoid_tokens_and_whatever_training_saw(model):
    rows = make_dictionary(6).to_pylist()
    rows[0] |= {"concept": "ghost", "example": "a ghost"}
    rows[1] |= {"example": None}
    model.seen = np.array([headwords.digest("ZQ-2"), headwords.digest(rows[3]["example"])])
    quiz = cloze.make_quiz(model, [pa.Table.from_pylist(rows)], 100)
    assert set(quiz.words) == {"zq4", "zq5"}
    assert not any("zq" in text for text in [*quiz.texts, *quiz.words.values()])
    with pytest.raises(InputError, match="gives 1 questions"):
        cloze.make_quiz(model, [pa.Table.from_pylist(rows[:5])], 100)


def test_the_benchmark_chooses_as_score_does(model):
    quiz = cloze.make_quiz(model, [make_dictionary(8)], 100)
    words = list(quiz.words)
    quiz = cloze.Quiz(
        {w: f"{d} {w[2:]}" for w, d in quiz.words.items()}, quiz.texts, quiz.choices, quiz.order
    )
    scores = cloze.evaluate(model, quiz, cloze.network_for(model, quiz.words))
    assert list(scores.metrics) == ["accuracy_2", "accuracy_5", "prompt_accuracy_2"]
    model.learn(quiz.words)
    for column, count, mode in [("choice_5", 5, "token"), ("prompt_choice_2", 2, "prompt")]:
        offered = [[words[number] for number in row[:count]] for row in quiz.choices]
        chosen = [
            some[np.argmax(model.score(text, some, mode=mode))]
            for text, some in zip(quiz.texts, offered, strict=True)
        ]
        assert scores.predictions[column].to_pylist() == chosen
        right = 100 * np.mean(np.array(chosen) == words)
        assert scores.metrics[column.replace("choice", "accuracy")] == pytest.approx(right)


def test_agreement_between_methods():
    def answers(choices):
        return pa.table({"word": list("abcd"), "text": ["___"] * 4, "choice_5": list(choices)})

    found, plot = cloze_analysis.agreement({"one": answers("abxx"), "two": answers("axxy")})
    assert found["same_answer"] == [[100, 50], [50, 100]]
    assert found["methods_right"] == [50, 25, 25]
    assert plot.startswith(b"\x89PNG")
    assert not cloze_analysis.same_questions(answers("abcd"), answers("abcd")[:3])


def test_perplexity_and_spread():
    predictions = pa.table({"log_likelihood": np.log([1 / 2, 1 / 128]), "tokens": [1, 3]})
    assert cloze_analysis.perplexity(predictions) == pytest.approx(4)
    collapsed, existing = np.array([[3.0, 4.0]] * 2), np.array([[-1.0, -3.0], [1.0, 3.0]])
    assert cloze_analysis.spread(collapsed, existing) == {
        "new_deviation": 0,
        "existing_deviation": 2,
        "distance_of_means": 5,
    }
