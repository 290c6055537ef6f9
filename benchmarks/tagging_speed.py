"""Tags a core-second on a manual, beside a script that only embeds the same sentences.

    python benchmarks/tagging_speed.py FOLDER builtin:tagger@1 builtin:tagger builtin:fast

FOLDER holds `glossary.tsv` and `docs/`. The contenders take turns on each sampled document, on one
thread. A tagger has encoded its senses beforehand, since that is done once for a glossary.
"""

import argparse
import functools
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from contest import seconds
from transformers import AutoModel, AutoTokenizer

import amended
from amended.encoders import builtin
from amended.encoders.models import ModelReference
from amended.encoders.space import ConceptSpace
from amended.senses.glossary import Glossary

SCRIPT, BATCH_SIZE = "all-MiniLM-L6-v2, embedding alone", 32
EXACT = "+exact"
"""After a MODEL here, it keeps one that has eight bits by default from using them."""


def plain_script(glossary: Glossary) -> Callable[[str], list]:
    """What sentence-transformers does, for each distinct sentence that has a term."""
    source = builtin.BUILTINS["builtin:fast@2"].sentence_encoder
    loaded = (
        each.from_pretrained(source.name, revision=source.revision)
        for each in (AutoTokenizer, AutoModel)
    )
    tokenizer, model = loaded

    @torch.inference_mode()
    def embed(text: str) -> list:
        sentences = sorted({each.mention.text for each in glossary.finder.find(text)}, key=len)
        for first in range(0, len(sentences), BATCH_SIZE):
            some = sentences[first : first + BATCH_SIZE]
            inputs = tokenizer(some, padding=True, truncation=True, return_tensors="pt")
            (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
        return []

    return embed


def ready_tagger(model: str, glossary: Glossary, texts: list[str]) -> Callable[[str], list]:
    """With the vectors of the senses that these texts need."""
    if model.endswith(EXACT):
        reference = ModelReference.pin(model.removesuffix(EXACT))
        space = ConceptSpace.open(reference.folder(), reference.name)
        space.layout.calibration = builtin.calibration(reference.uri)
    tagger = amended.Tagger(glossary, space if model.endswith(EXACT) else model)
    found = [each for _, own in glossary.finder.find_all(texts) for each in own]
    nothing = np.zeros((len(found), tagger.space.dimension), np.float32)
    tagger.weigh_among(
        [each.mention for each in found], list(map(glossary.choices, found)), nothing
    )
    return tagger.tag


def main() -> None:
    """Print each rate, its ratio to the others, and how often the first model's tag is given."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument(
        "--tags", type=int, default=1000, help="stop at the document that has these"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    glossary, texts, count = Glossary(options.folder / "glossary.tsv"), [], 0
    files = sorted((options.folder / "docs").iterdir())
    for file in random.Random(0).sample(files, len(files)):
        if count < options.tags:
            texts.append(file.read_text(encoding="utf-8"))
            count += len(glossary.finder.find(texts[-1]))
    contenders = {model: ready_tagger(model, glossary, texts) for model in options.models}
    contenders[SCRIPT] = plain_script(glossary)
    taken, given = Counter[str](), {name: [] for name in contenders}

    def run(name: str, text: str) -> None:
        given[name] += [tag.sense_id for tag in contenders[name](text)]

    for text in texts:
        for name in contenders:
            taken[name] += seconds(functools.partial(run, name, text))
    first = options.models[0]
    print(f"{count:,} tags in {len(texts)} documents")
    for name, own in taken.items():
        ratios = " | ".join(f"{taken[each] / own:.2f}x {each}" for each in (first, SCRIPT))
        same = {
            other: np.mean(np.array(given[name]) == given[other])
            for other in options.models
            if given[name]
        }
        agreement = ", ".join(
            f"{share:.1%} as {other}" for other, share in same.items() if other != name
        )
        print(f"| {name} | {count / own:.1f} | {ratios} | {agreement} |")


if __name__ == "__main__":
    main()
