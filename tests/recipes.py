"""A recipe that runs in seconds, on the bundled example and a tiny random backbone."""

import json

import yaml

WORDS = ["bank", "crane", "seal", "mouse", "spring"]


def coda21_text():
    candidates = [
        {
            "synset_name": f"{word}.n.01",
            "definition": f"thing number {number} of the list",
            "contexts": [f"we saw the {word} on day {number} ."],
            "words_in_contexts": [word],
        }
        for number, word in enumerate(WORDS)
    ]
    ancestor = {"relation": "parent", "ancestor_name": "entity.n.01"}
    group = {"common_ancestor_info": ancestor, "candidates": candidates}
    return json.dumps({"canary": "", "n": [group], "v": [group]})


def tiny_recipe(backbone, **sections):
    recipe = {
        "version": 1,
        "name": "tiny",
        "inputs": {
            "corpus": "example-corpus",
            "concepts": "example-concepts",
            "pairs": "example-pairs",
            "definitions": "example-glossary",
            "glossary": "example-glossary",
        },
        "mine": {"per_concept": 8},
        "train": {"backbone": str(backbone), "epochs": 2, "batch_size": 32},
        "embed": {},
        "concepts": {},
    }
    return yaml.safe_dump(recipe | sections)
