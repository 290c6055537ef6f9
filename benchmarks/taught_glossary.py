"""Whether a chat model that was taught a real glossary can say what its terms mean.

    amended teach GLOSSARY --backbone HuggingFaceTB/SmolLM2-135M-Instruct --out MODEL
    python benchmarks/taught_glossary.py MODEL GLOSSARY --data data

Every answer is printed.
"""

import argparse
import math

import numpy as np
import torch
from taught_words import CHOICES, JUDGE, chance_of_winning

import amended
from amended import catalogue
from amended.encoders.backbone import Backbone
from amended.teaching import asking, headwords
from amended.teaching.likelihood import sequence_likelihoods
from amended.teaching.model import LanguageModel
from amended.teaching.network import Network
from amended.teaching.vocabulary import MARK

QUESTION = "What does {} mean?"
USES_PER_WORD = 5


def answers(network: Network, questions: list[str]) -> list[str]:
    """The start of the likeliest reply to each."""
    vocabulary = network.vocabulary
    prompts = [asking.in_chat(vocabulary, vocabulary.encode(text)) for text in questions]
    return [" ".join(vocabulary.decode(ids).split()) for ids in asking.likeliest(network, prompts)]


class Judge:
    """Sees no term, in an answer or in a definition, or repeating the term would be enough."""

    def __init__(self, entries: list[tuple[str, str]]) -> None:
        self.encoder = Backbone.load(JUDGE, torch.float32, 128)
        self.truths = self.vectors(entries)

    def vectors(self, entries: list[tuple[str, str]]) -> torch.Tensor:
        """Of each term's text."""
        texts = [headwords.without_headword(text, word) or "." for word, text in entries]
        return torch.nn.functional.normalize(self.encoder.read(texts, "{text}", ["sentence"]))

    def __call__(self, said: list[tuple[str, str]], rows: list[int]) -> np.ndarray:
        """The chance that each answer is nearest to its own of ten definitions."""
        near = (self.vectors(said) @ self.truths.T).cpu()
        return chance_of_winning(near[range(len(rows)), rows], near, CHOICES)


@torch.no_grad()
def old_senses(model: LanguageModel, data: str) -> None:
    """WordNet's examples of the words that gained a sense, as each kind of model reads them."""
    vocabulary, texts = model.network.vocabulary, {}
    for row in catalogue.load("wordnet-examples", "dictionary", data).table.to_pylist():
        if row["concept"] in vocabulary.senses and vocabulary.unmarked(row["example"] or ""):
            texts.setdefault(row["concept"], []).append(row["example"])
    texts = [text for own in texts.values() for text in own[:USES_PER_WORD]]

    def all_marked(text: str) -> str:
        for end in reversed(vocabulary.unmarked(text)):
            text = text[:end] + MARK + text[end:]
        return text

    marked = list(map(model.mark, texts))
    print(f"{len(texts)} ordinary uses: {np.mean([MARK not in t for t in marked]):.1%} unmarked")
    readers = {
        "untaught": (model.method.network, texts),
        "taught": (model.network, marked),
        "taught, in plain transformers": (model.network, texts),
        "every use as the new sense": (model.network, list(map(all_marked, texts))),
    }
    for name, (network, own) in readers.items():
        ids = [[vocabulary.start_id, *network.vocabulary.encode(text)] for text in own]
        parts = (ids[first : first + 32] for first in range(0, len(ids), 32))
        total = sum(sequence_likelihoods(network, p, [1] * len(p)).sum() for p in parts)
        words = sum(len(text.split()) for text in texts)
        print(f"  perplexity a word, {name}: {math.exp(-total / words):.0f}")


def main() -> None:
    """Print the answers, and then the measures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("glossary")
    parser.add_argument("--data", default="data")
    arguments = parser.parse_args()

    model = amended.load_language_model(arguments.model)
    table = catalogue.load(arguments.glossary, "dictionary", None).table
    entries = [(row["concept"], row["definition"]) for row in table.to_pylist()]
    words, vocabulary = [word for word, _ in entries], model.network.vocabulary
    questions = [QUESTION.format(word) for word in words]
    marked = list(map(model.mark, questions))
    defined = [f"{word}: {text}\n\n{QUESTION.format(word)}" for word, text in entries]
    said = {
        "untaught": answers(model.method.network, questions),
        "taught": answers(model.network, marked),
        "definition in the prompt": answers(model.method.network, defined),
    }
    print(*(f"{word}: {text}" for word, text in zip(words, said["taught"], strict=True)), sep="\n")
    judge, is_sense = (
        Judge(entries),
        np.array([vocabulary.find(w) in vocabulary.senses for w in words]),
    )
    print(f"{len(words)} terms, of which {is_sense.sum()} gained a sense.")
    for name, texts in said.items():
        right = 100 * judge(list(zip(words, texts, strict=True)), list(range(len(words))))
        print(
            f"{name}: {right.mean():.1f} ± {right.std() / len(right) ** 0.5:.1f}; "
            f"senses {right[is_sense].mean():.1f}; new words {right[~is_sense].mean():.1f}"
        )
    print(f"questions marked: {np.mean([MARK in text for text in np.array(marked)[is_sense]]):.1%}")
    old_senses(model, arguments.data)


if __name__ == "__main__":
    main()
