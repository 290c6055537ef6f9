"""What 1,000 new words cost a taught model: time to learn, Wikipedia perplexity, and spraying.

python benchmarks/cloze_side_effects.py runs/slang/language-model --data data
"""

import argparse
import math
import random

from contest import seconds

import amended
from amended import catalogue
from amended.evaluation.cloze import make_quiz
from amended.teaching.likelihood import answer

WORDS, SAMPLED_TOKENS = 1000, 40


def main() -> None:
    """Print the three measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", default="data")
    parser.add_argument("--sentences", type=int, default=600)
    parser.add_argument("--samples", type=int, default=25)
    arguments = parser.parse_args()

    model = amended.load_language_model(arguments.model)
    quiz = make_quiz(model, [catalogue.load("urban", "dictionary", arguments.data).table], WORDS)
    mentions = catalogue.load("wikipedia-mentions", "mentions", arguments.data).table
    distinct = mentions["text"].unique().to_pylist()
    sentences = random.Random(0).sample(distinct, arguments.sentences)

    before = model.network
    each = 1000 * seconds(lambda: model.learn(quiz.words, replace=True)) / len(quiz.words)
    print(f"learnt {len(quiz.words):,} words in {each:.1f} ms each")

    model.network.lower_precision()
    ids, likelihoods = [], []
    for network in (before, model.network):
        vocabulary = network.vocabulary
        ids.append([[vocabulary.start_id, *vocabulary.encode(text)] for text in sentences])
        likelihoods.append(float(answer(network, [(row[:1], [row[1:]]) for row in ids[-1]]).sum()))
    # Both per token of the original tokenizer, since a new word takes the place of several.
    tokens = sum(len(row) - 1 for row in ids[0])
    old, new = (math.exp(-likelihood / tokens) for likelihood in likelihoods)
    changed = sum(a != b for a, b in zip(*ids, strict=True))
    print(f"perplexity on {tokens:,} tokens: {old:.2f} to {new:.2f} ({new / old - 1:+.2%})")
    print(f"{changed} of {len(sentences)} sentences hold a new word")

    sampled = []
    for seed, sentence in enumerate(sentences[: arguments.samples]):
        prompt = " ".join(sentence.split()[:5])
        sampled += vocabulary.encode(model.generate(prompt, max_tokens=SAMPLED_TOKENS, seed=seed))
    sprayed = sum(token >= vocabulary.base_size for token in sampled)
    print(f"{sprayed} of {len(sampled):,} sampled tokens are new words")


if __name__ == "__main__":
    main()
