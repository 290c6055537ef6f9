"""Fill in the blank: which of several unseen words does a dictionary's example use?"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.stats import binomtest

from amended.errors import InputError
from amended.evaluation.scores import Scores
from amended.teaching import entries, headwords
from amended.teaching.model import LanguageModel
from amended.teaching.network import Network
from amended.teaching.questions import Cloze
from amended.teaching.settings import TUNED_ON_DEFINITIONS, MethodName, Mode, SplitSettings

CHOICES = (2, 5, 10, 25)
CONTROL = "shuffled definitions"

# Figure 2 and table 1 of the report. The last is its best run, with weight decay.
PUBLISHED: dict[MethodName, tuple[float, ...]] = {
    "noise": (50.12, 19.83, 10.28, 3.76),
    "gaussian": (49.44, 19.80, 9.93, 4.12),
    "noise-tuned": (49.13, 19.85, 9.15, 3.53),
    "gaussian-tuned": (50.22, 20.31, 10.44, 4.25),
    "adapters": (51.08, 20.86, 10.26, 3.88),
    "predictor": (51.48, 20.36, 10.29, 3.99),
}
PUBLISHED_IN_CONTEXT = 58.92


@dataclass(frozen=True)
class Quiz:
    """Question i is about word i."""

    words: dict[str, str]
    texts: list[str]
    choices: np.ndarray
    """Word numbers: the right one, then distractors. The first k make the k-choice question."""
    order: np.ndarray
    """A random rank for each choice. It decides ties, and the order in a prompt that lists them."""

    def picks(self, scores: np.ndarray, choices: int) -> np.ndarray:
        """The column that wins among the first few; 0 is right."""
        return np.lexsort((self.order[:, :choices], scores[:, :choices]))[:, -1]


def make_quiz(model: LanguageModel, dictionary: Iterable[pa.Table], questions: int) -> Quiz:
    """The first words in the split's order whose examples the model cannot have been trained on.

    In the dictionary that it was trained on, those are the test words.
    """
    seed, vocabulary = model.card.seed, model.network.vocabulary
    must_have = model.card.method in TUNED_ON_DEFINITIONS
    split, chosen = SplitSettings(seed=seed), dict[str, dict[str, str]]()
    for part in entries.in_parts(dictionary, split):
        examples = entries.Cleaner(split)(part)[0].drop_null()
        seen = np.isin(entries.digests_of(examples), model.seen).reshape(2, -1).any(axis=0)
        for row in examples.filter(~seen).to_pylist():
            word = row["word"]
            if vocabulary.base_token(word) is None and (vocabulary.find(word) or not must_have):
                chosen.setdefault(headwords.key(word), row)
        if len(chosen) >= questions:
            break
    asked = list(chosen.values())[:questions]
    if len(asked) < 2:
        raise InputError(
            f"The dictionary gives {len(asked)} questions, and two are needed. A question takes a "
            "word that is not a token already, with an example that the model was not trained on"
            + (", and whose definition it was tuned on." if must_have else ".")
        )
    count, generator = len(asked), np.random.default_rng(seed)
    others = min(max(CHOICES), count) - 1
    steps = np.array([[0, *1 + generator.choice(count - 1, others, replace=False)] for _ in asked])
    return Quiz(
        {row["word"]: row["definition"] for row in asked},
        [row["text"] for row in asked],
        (np.arange(count)[:, None] + steps) % count,
        generator.random(steps.shape),
    )


def network_for(model: LanguageModel, words: dict[str, str]) -> Network:
    """The model with just these words: as they were tuned, or else from their definitions."""
    method, learnt = model.method, model.network
    if model.card.method not in TUNED_ON_DEFINITIONS:
        return method.learn(words, method.network)
    vectors = learnt.vectors_of([learnt.vocabulary.find(word) or word for word in words])
    return method.network.with_words(words, vectors, method.form_shifts)


def evaluate(
    model: LanguageModel, quiz: Quiz, network: Network, only: Mode | None = None
) -> Scores:
    """Accuracy with the new token, with definitions in the prompt, or both.

    `network` is `network_for` the quiz's words.
    """
    method = model.card.method
    usual = ["prompt"] if method == "in-context" else ["token"] if method in PUBLISHED else None
    modes, words = [only] if only else usual or ["token", "prompt"], np.array(list(quiz.words))
    columns = {"word": words, "text": quiz.texts}
    right, chance, baselines = {}, {}, {}
    notes = [f"{len(words):,} questions, each about a word whose examples were never trained on."]

    def ask(name: str, scores: np.ndarray, choices: int) -> None:
        picks = quiz.picks(scores, choices)
        right[name], chance[name] = int((picks == 0).sum()), 100 / choices
        picked = quiz.choices[np.arange(len(picks)), picks]
        columns[name.replace("accuracy", "choice")] = words[picked]

    if "token" in modes:
        scores = _scores(model, network, quiz, max(CHOICES), "token")
        for choices in CHOICES:
            if choices <= scores.shape[1]:
                ask(f"accuracy_{choices}", scores, choices)
        clozes = [Cloze.of(text, model.method.network.vocabulary) for text in quiz.texts]
        columns["log_likelihood"] = scores[:, 0]
        columns["tokens"] = [len(cloze.ids) - len(cloze.prefix) for cloze in clozes]
        if method not in TUNED_ON_DEFINITIONS:
            baselines[CONTROL] = {"accuracy_2": _shuffled_control(model, quiz, "token")}
    if "prompt" in modes:
        ask("prompt_accuracy_2", _scores(model, network, quiz, 2, "prompt"), 2)
        if method == "in-context":  # It sees the spellings, which can give an answer away.
            baselines[CONTROL] = {"prompt_accuracy_2": _shuffled_control(model, quiz, "prompt")}

    if method in PUBLISHED:
        baselines["published"] = {
            f"accuracy_{k}": v for k, v in zip(CHOICES, PUBLISHED[method], strict=True)
        }
    elif method == "in-context":
        baselines["published"] = {"prompt_accuracy_2": PUBLISHED_IN_CONTEXT}
    return Scores(
        {name: 100 * count / len(words) for name, count in right.items()},
        {name: _interval(count, len(words)) for name, count in right.items()},
        {"chance": chance, **baselines},
        notes,
        pa.table(columns),
    )


def _scores(
    model: LanguageModel, network: Network, quiz: Quiz, choices: int, mode: Mode
) -> np.ndarray:
    # The rest of an example keeps its base tokens, so that no choice's spelling affects it.
    context, shown = model.method.network.vocabulary, quiz.order[:, :choices].argsort(axis=1)
    listed = np.array(list(quiz.words), object)[np.take_along_axis(quiz.choices, shown, axis=1)]
    scores = model.scores(network, quiz.texts, listed.tolist(), mode, context)
    return np.take_along_axis(scores, shown.argsort(axis=1), axis=1)


def _shuffled_control(model: LanguageModel, quiz: Quiz, mode: Mode) -> float:
    """Two-choice accuracy when each word is taught the next word's definition."""
    first, *rest = quiz.words.values()
    network = network_for(model, dict(zip(quiz.words, [*rest, first], strict=True)))
    return float(100 * np.mean(quiz.picks(_scores(model, network, quiz, 2, mode), 2) == 0))


def _interval(right: int, asked: int) -> tuple[float, float]:
    low, high = binomtest(right, asked).proportion_ci(method="wilson")
    return 100 * float(low), 100 * float(high)
