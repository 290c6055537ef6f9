"""Cloze scoring with 25 choices: `model.score` beside one full pass per choice in transformers.

python benchmarks/cloze.py builtin:gpt2 --data data

The peer gets its 25 passes as one batch. Both run in float32, in turn on each question.
On a processor, the times are core-seconds.
"""

import argparse
import tempfile

import torch
from contest import seconds
from transformers import AutoModelForCausalLM

import amended
from amended import catalogue
from amended.evaluation.cloze import make_quiz
from amended.teaching.questions import Cloze

CHOICES = 25


@torch.no_grad()
def main() -> None:
    """Print both times, their ratio, and the largest difference between the scores."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="data")
    arguments = parser.parse_args()

    model = amended.load_language_model(arguments.model)
    quiz = make_quiz(model, [catalogue.load("urban", "dictionary", arguments.data).table], CHOICES)
    model.learn(quiz.words, replace=True)
    vocabulary, words = model.network.vocabulary, list(quiz.words)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        peer = AutoModelForCausalLM.from_pretrained(folder).to(model.network.device)

    def plain(text: str) -> list[float]:
        cloze = Cloze.of(text, vocabulary)
        tokens = [vocabulary.token_ids(word) for word in words]
        ids = torch.tensor([cloze.prefix + cloze.filled(*pair) for pair in tokens]).to(peer.device)
        first = len(cloze.prefix)
        logits = peer(ids[:, :-1], use_cache=False).logits[:, first - 1 :]
        return logits.log_softmax(dim=-1).gather(2, ids[:, first:, None]).sum(dim=(1, 2)).tolist()

    paths = {"amended": lambda text: model.score(text, words), "transformers": plain}
    spent, scores = dict.fromkeys(paths, 0.0), {name: [] for name in paths}
    for path in paths.values():
        path("Warm ___ up.")
    for text in quiz.texts:
        for name, path in paths.items():
            spent[name] += seconds(lambda: scores[name].extend(path(text)))  # noqa: B023
    difference = max(abs(a - b) for a, b in zip(*scores.values(), strict=True))
    for name, total in spent.items():
        print(f"{name}: {total / len(quiz.texts):.2f} s a question")
    print(f"ratio: {spent['transformers'] / spent['amended']:.2f}")
    print(f"largest difference in log-likelihood: {difference:.1e}")


if __name__ == "__main__":
    main()
