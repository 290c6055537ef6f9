"""German WiC-TSV's development set, beside the sentence encoder that the model is built on.

python benchmarks/multilingual.py builtin:multilingual FOLDER [--word-in-context MCL-WIC]

FOLDER is the German set's `Development` folder.
Each threshold is the best one for that very set. With MCL-WiC, it also gives that encoder's score.
"""

import argparse
from types import SimpleNamespace

import numpy as np

import amended
from amended.encoders.backbone import Backbone
from amended.encoders.builtin import BUILTINS, MULTILINGUAL, pinned
from amended.encoders.space import inference_dtype
from amended.encoders.spans import SpanReader, entry
from amended.evaluation import wic_tsv, word_in_context


def baselines() -> dict[str, SimpleNamespace]:
    """The untrained encoder's vector of the whole text, and its last state at the word."""
    source = BUILTINS[pinned(MULTILINGUAL)].sentence_encoder
    backbone = Backbone.load(source.name, inference_dtype(), 128, source.revision)
    reader = SpanReader(backbone, [backbone.model.config.num_hidden_layers], 128)

    def space(column: int) -> SimpleNamespace:
        def encode(texts: list) -> np.ndarray:
            vectors = reader.read(texts)[:, column].cpu().numpy()
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

        return SimpleNamespace(
            encode_mentions=encode,
            encode_definitions=lambda texts, words: encode(list(map(entry, texts, words))),
        )

    return {"the sentence": space(1), "the word's state": space(0)}


def main() -> None:
    """Print a line for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder")
    parser.add_argument("--word-in-context")
    options, simple = parser.parse_args(), baselines()
    development = {"dev": wic_tsv.read(options.folder)["dev"]}
    for name, space in {options.model: amended.load(options.model), **simple}.items():
        print(f"{name}: {wic_tsv.evaluate(space, development).metrics}", flush=True)
    for name, space in simple.items() if options.word_in_context else ():
        scores = word_in_context.evaluate(space, word_in_context.read(options.word_in_context))
        print(f"{name}: {scores.metrics}", flush=True)


if __name__ == "__main__":
    main()
