"""The cloze's strongest simple baseline: a sentence encoder, with no language model at all.

python benchmarks/cloze_baseline.py runs/slang/language-model --data data

It picks the definition nearest to the blanked example. The taught model only fixes the questions.
"""

import argparse

import numpy as np
import torch
from scipy.stats import binomtest

import amended
from amended import catalogue
from amended.encoders.backbone import Backbone
from amended.evaluation.cloze import CHOICES, make_quiz


def main() -> None:
    """Print the accuracy for each number of questions and of choices."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="data")
    parser.add_argument("--questions", type=int, nargs="+", default=[1000, 100])
    arguments = parser.parse_args()

    model = amended.load_language_model(arguments.model)
    dictionary = catalogue.load("urban", "dictionary", arguments.data).table
    encoder = Backbone.load("sentence-transformers/all-MiniLM-L6-v2", torch.float32, 256)
    for questions in arguments.questions:
        quiz = make_quiz(model, [dictionary], questions)
        examples, definitions = (
            torch.nn.functional.normalize(encoder.read(list(texts), "{text}", ["sentence"])).cpu()
            for texts in (quiz.texts, quiz.words.values())
        )
        scores = np.take_along_axis((examples @ definitions.T).numpy(), quiz.choices, axis=1)
        for choices in CHOICES:
            result = binomtest(int((quiz.picks(scores, choices) == 0).sum()), len(scores))
            low, high = result.proportion_ci(method="wilson")
            print(
                f"{len(scores)} questions, {choices} choices: "
                f"{100 * result.statistic:.1f} ({100 * low:.0f}-{100 * high:.0f})"
            )


if __name__ == "__main__":
    main()
