"""Whether taught words work as well as their definitions in the prompt.

python benchmarks/taught_words.py slang --data data --work /tmp/slang
python benchmarks/taught_words.py recent --data data --work /tmp/recent

`slang` is Urban Dictionary's test words. `recent` is the model-written recent_words.tsv, in which
each sentence calls for its word; `recent-development` is its like, for choosing settings on.
Every word gets a made-up spelling, and teaching sees only its definition.
Finished steps are kept under --work, so the same command goes on where it stopped.
"""

import argparse
import itertools
import json
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from contest import seconds
from scipy.special import comb

from amended import catalogue
from amended.encoders.backbone import Backbone
from amended.encoders.space import inference_dtype
from amended.evaluation.cloze import make_quiz
from amended.teaching import asking
from amended.teaching.card import ModelCard
from amended.teaching.inflections import inflections_of
from amended.teaching.likelihood import answer, last_states, pad
from amended.teaching.methods.distillation import Distillation
from amended.teaching.methods.token_mean import TokenMean
from amended.teaching.model import LanguageModel
from amended.teaching.network import Network
from amended.teaching.questions import Cloze, with_tokens
from amended.teaching.settings import WORDS_PER_SHARD, TeachingSettings

JUDGE = "sentence-transformers/all-mpnet-base-v2"
RECENT = {"recent": "recent_words.tsv", "recent-development": "recent_words_development.tsv"}
ROWS = ("untaught", "token-mean", "distillation", "prompt")
CHOICES, CLOZE_CHOICES, SENTENCES, RESAMPLES = 10, 5, 40, 5000
ORDINARY_WORDS = "table river hurry jealous umbrella gossip lantern borrow mango sturdy kayak sulk"


class Trial:
    """One set of words, taught in each way."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.folder, self.data = Path(arguments.work), arguments.data
        self.folder.mkdir(parents=True, exist_ok=True)
        self.base = Network.read(arguments.backbone)
        self.method = Distillation(self.base, TeachingSettings(method="distillation"))
        self.method.lower_precision()
        self.start_up = self._calibrate("calibration", self.method)
        baseline = TokenMean(self.base, TeachingSettings(method="token-mean"))
        self._calibrate("baseline", baseline)
        definitions, self.texts = self.kept("words", lambda: self._read(arguments))
        self.words = dict(zip(made_up(len(definitions)), definitions, strict=True))
        self.networks = dict.fromkeys(ROWS, self.base)
        self.networks["token-mean"] = baseline.teach(self.words, self.base)
        self.networks["distillation"], self.teaching = self._distil()

    def kept(self, name: str, work: Callable[[], Any]) -> Any:
        """What the work gives, which is done only once."""
        path = self.folder / f"{name}.pt"
        if not path.exists():
            torch.save(work(), path)
        return torch.load(path)

    def timed(self, name: str, work: Callable[[], Any]) -> tuple[Any, float]:
        """The same, with the core-seconds that it took."""

        def run() -> tuple[Any, float]:
            results = []
            taken = seconds(lambda: results.append(work()))
            return results[0], taken

        return self.kept(name, run)

    def cloze(self, row: str) -> torch.Tensor:
        """Each example's log-likelihood with its own word, and then with each of the next four."""
        network, words = self.networks[row], list(self.words)
        vocabulary, questions = network.vocabulary, []
        for number, text in enumerate(self.texts):
            choices = [words[(number + step) % len(words)] for step in range(CLOZE_CHOICES)]
            if vocabulary.words:
                questions.append(with_tokens(vocabulary, Cloze.of(text, vocabulary), choices))
            elif row == "untaught":
                spelt = [vocabulary.encode(text.replace("___", word)) for word in choices]
                questions.append(([vocabulary.start_id], spelt))
        if questions:
            return answer(network, questions)
        # One spelling for all, so that only the definitions differ, and each is read only once.
        spelt = [vocabulary.encode(text.replace("___", words[0])) for text in self.texts]
        for number, word in enumerate(words):
            texts = [spelt[number - step] for step in range(CLOZE_CHOICES)]
            questions.append((self._prompt(words[0], self.words[word]), texts))
        scores = answer(network, questions)
        return torch.stack([scores[:, step].roll(-step) for step in range(CLOZE_CHOICES)], dim=1)

    def answers(self, row: str, spellings: list[str]) -> list[str]:
        """What the model says when it is asked what each word means."""
        network, prompts = self.networks[row], []
        vocabulary = network.vocabulary
        if row != "prompt":
            return asking.explanations(network, spellings)
        for (word, definition), spelling in zip(self.words.items(), spellings, strict=True):
            if vocabulary.tokenizer.chat_template:
                text = f"{word} means {definition}\n\nWhat does {spelling} mean?"
                prompts.append(asking.in_chat(vocabulary, vocabulary.encode(text)))
            else:
                opening = vocabulary.encode(f"The word {spelling} means")
                prompts.append(self._prompt(word, definition) + opening)
        return [vocabulary.decode(ids) for ids in asking.likeliest(network, prompts)]

    def ranks(self, row: str) -> torch.Tensor:
        """How many tokens are likelier at the blank than the word, or than its first piece."""
        network, texts, tokens = self.networks[row], [], []
        vocabulary = network.vocabulary
        for (word, definition), text in zip(self.words.items(), self.texts, strict=True):
            cloze = Cloze.of(text, self.base.vocabulary)
            start = self._prompt(word, definition) if row == "prompt" else cloze.prefix[:1]
            texts.append(start + cloze.prefix[1:])
            tokens.append(vocabulary.encode(" " * cloze.spaced[0] + word)[0])
        logits = network.logits(last_states(network, texts)).cpu()
        return (logits > logits[range(len(tokens)), tokens, None]).sum(dim=1)

    @torch.no_grad()
    def side_effects(self) -> dict[str, str]:
        """What the distilled words do to text that has none of them."""
        network, vocabulary = self.networks["distillation"], self.base.vocabulary
        table = catalogue.load("wikipedia-mentions", "mentions", self.data).table
        rises = []
        for text in random.Random(0).sample(table["text"].unique().to_pylist(), SENTENCES):
            ids = pad([[vocabulary.start_id, *vocabulary.encode(text)][:-1]], network.device)
            logits = network.logits(network.states(ids)[0][0])
            rises += (logits.logsumexp(1) - logits[:, : network.base_size].logsumexp(1)).tolist()
        said = asking.explanations(network, ORDINARY_WORDS.split())
        intruding = [text for text in said if any(word in text.lower() for word in self.words)]
        shares = asking.familiarity(self.base, self.words)
        mistaken = sum(share >= asking.UNDERSTOOD_SHARE for share in shares)
        return {
            "perplexity": f"{math.expm1(np.mean(rises)):+.2%} on {len(rises):,} tokens",
            "answers about other words that hold a new one": f"{len(intruding)} of {len(said)}",
            "made-up words that would be taken as understood": f"{mistaken} of {len(shares)}",
        }

    def _calibrate(self, name: str, method: TokenMean) -> float:
        weights, taken = self.timed(name, lambda: (method.finish({}), method.own_weights())[1])
        method.load_state_dict(weights, strict=False)
        return taken

    def _read(self, arguments: argparse.Namespace) -> tuple[list[str], list[str]]:
        if arguments.set in RECENT:
            path = str(Path(__file__).with_name(RECENT[arguments.set]))
            table = catalogue.load(path, "dictionary", None).table[: arguments.words]
            return table["definition"].to_pylist(), table["example"].to_pylist()
        model = LanguageModel(self.method, ModelCard(method="distillation"))
        dictionary = catalogue.load("urban", "dictionary", self.data).table
        quiz = make_quiz(model, [dictionary], arguments.words)
        return list(quiz.words.values()), quiz.texts

    def _distil(self) -> tuple[Network, float]:
        method, items, shards = self.method, list(self.words.items()), []
        for first in range(0, len(items), WORDS_PER_SHARD):
            some = dict(items[first : first + WORDS_PER_SHARD])
            shards.append(self.timed(f"inputs-{first}", lambda: method.train_inputs(some, {})))  # noqa: B023
        inputs = torch.cat([vectors for vectors, _ in shards])
        rows, fitting = self.timed(
            "outputs", lambda: tuple(method.with_outputs(self.words, inputs, {}, self.base).new)
        )
        start = self.networks["token-mean"]
        return start.with_rows(start.new._make(rows)), fitting + sum(taken for _, taken in shards)

    def _prompt(self, word: str, definition: str) -> list[int]:
        vocabulary = self.base.vocabulary
        return [vocabulary.start_id, *vocabulary.encode(f"{word} means {definition}\nExample:\n")]


def made_up(count: int) -> list[str]:
    """Spellings that say nothing of a meaning."""
    parts = ["bl", "dr", "fl", "gr", "kw", "pl", "sn", "tr", "v", "z"], "aiou", "lmnr", "bdgv"
    stems = random.Random(0).sample(["".join(each) for each in itertools.product(*parts)], count)
    return [stem + "ent" for stem in stems]


def chance_of_winning(own: torch.Tensor, scores: torch.Tensor, choices: int) -> np.ndarray:
    """For each row, over every way to draw the other choices. `scores` includes its own."""
    beaten = (scores < own[:, None]).sum(dim=1).numpy()
    return comb(beaten, choices - 1) / comb(scores.shape[1] - 1, choices - 1)


def describe(name: str, results: dict[str, np.ndarray]) -> str:
    """A line of percentages with their standard errors, from resampling the words."""
    count = len(results["prompt"])
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    # The first row of the samples is the words as they are.
    means = {row: np.append(each.mean(), each[draws].mean(1)) for row, each in results.items()}
    gap = np.maximum(means["prompt"] - means["token-mean"], 1e-3)
    means["gap closed"] = (means["distillation"] - means["token-mean"]) / gap
    # Half the middle 68%, since a share of a narrow gap has long tails.
    errors = {row: np.ptp(np.percentile(m, [16, 84])) / 2 for row, m in means.items()}
    cells = [f"{row} {100 * m[0]:.0f} ± {100 * errors[row]:.0f}" for row, m in means.items()]
    return f"{name}, {count} words: {'; '.join(cells)}"


def main() -> None:
    """Print the measures, and write every answer to answers.json under --work."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["slang", *RECENT])
    parser.add_argument("--backbone", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--words", type=int, default=24)
    parser.add_argument("--data", default="data")
    parser.add_argument("--work", required=True)
    arguments = parser.parse_args()

    trial = Trial(arguments)
    words, definitions = list(trial.words), list(trial.words.values())
    each = trial.teaching / len(words)
    print(f"core-seconds: {each:.1f} a word, after {trial.start_up:.0f} to calibrate")

    def measured(name: str, measure: Callable[..., Any], *given: Any) -> dict[str, Any]:
        return {row: trial.kept(f"{name}-{row}", lambda: measure(row, *given)) for row in ROWS}  # noqa: B023

    judge = Backbone.load(JUDGE, inference_dtype(), 64)

    def vectors(texts: list[str]) -> torch.Tensor:
        return torch.nn.functional.normalize(judge.read(texts, "{text}", ["sentence"])).cpu()

    inflected = [[*inflections_of(word)][number % 3] for number, word in enumerate(words)]
    said, truths = {"definition": definitions}, vectors(definitions)
    is_slang = arguments.set == "slang"
    for name, spellings in [("meaning", words), ("inflected", inflected)][: 1 if is_slang else 2]:
        answers = measured(name, trial.answers, spellings)
        said |= {f"{name}, {row}": texts for row, texts in answers.items()}
        near = {row: vectors(texts) @ truths.T for row, texts in answers.items()}
        print(describe(name, {r: chance_of_winning(s.diag(), s, CHOICES) for r, s in near.items()}))
    repeats = {
        row: np.array([w in t.lower() for w, t in zip(words, said[f"meaning, {row}"], strict=True)])
        for row in ROWS
    }
    print(describe("repeats the word", repeats))
    by_word = {word: {key: said[key][n] for key in said} for n, word in enumerate(words)}
    (trial.folder / "answers.json").write_text(json.dumps(by_word, indent=1))

    if is_slang:
        scores = measured("cloze", trial.cloze)
        for choices in (2, 5):
            right = {row: chance_of_winning(s[:, 0], s, choices) for row, s in scores.items()}
            print(describe(f"cloze with {choices} choices", right))
        for name, found in trial.kept("side-effects", trial.side_effects).items():
            print(f"{name}: {found}")
    else:
        ranks = measured("ranks", trial.ranks)
        print(describe("in the first ten", {r: (each < 10).numpy() for r, each in ranks.items()}))
        print("median rank:", {row: int(each.median()) + 1 for row, each in ranks.items()})


if __name__ == "__main__":
    main()
