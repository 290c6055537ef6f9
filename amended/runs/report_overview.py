"""The report's account of what was run, and of what its numbers count."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import yaml

from amended.encoders.builtin import BUILTINS
from amended.storage.manifest import Manifest

Recipe = dict[str, Any]


class StageTerms(NamedTuple):
    """What a stage did, and what its rows are on the way in and on the way out."""

    did: str
    read: str = "rows"
    wrote: str = "rows"


STAGES = {
    "mine": StageTerms("found the words in the corpus", "sentences", "mentions"),
    "train": StageTerms("trained a concept space", "rows of data", "rows trained or validated on"),
    "teach": StageTerms("taught words to a language model", "entries", "entries used"),
    "embed": StageTerms("embedded the mentions", "mentions", "vectors"),
    "properties": StageTerms("embedded the properties", "properties", "vectors"),
    "concepts": StageTerms("made concept vectors", "mentions", "words or senses"),
    "senses": StageTerms("gave the mentions their senses", "mentions", "mentions"),
    "tag": StageTerms("tagged the corpus", "documents", "tags"),
    "discover": StageTerms("discovered senses", "mentions", "mentions"),
    "compare": StageTerms("compared the senses between corpora", "mentions", "words"),
    "mine sides": StageTerms("found the words on each side", "sentences", "mentions"),
    "read mentions": StageTerms("read the given mentions", "mentions", "mentions"),
    "compare cloze": StageTerms("compared the methods' answers", "questions", "questions"),
}
BENCHMARKS = {"coda21": "CoDA21", "wic-tsv": "WiC-TSV"}
_INPUTS = {
    "corpus": "Corpus",
    "concepts": "Words",
    "glossary": "Glossary",
    "examples": "Labelled examples",
    "mentions": "Ready-made mentions",
    "pairs": "Properties",
    "definitions": "Definitions to train on",
    "dictionary": "Dictionary to teach",
}
# The settings that a model to go on from makes idle, under the key that names that model.
_OVERRIDDEN = {
    ("train", "start"): ("backbone", "readout", "language_models"),
    ("teach", "model"): ("backbone", "method", "encoder"),
}
_MEANINGS = {
    ("cloze", r"accuracy_(\d+)"): (
        "How often the right new word is picked for a blank, out of {} words that the model "
        "knows from their definitions."
    ),
    ("cloze", r"prompt_accuracy_(\d+)"): (
        "How often the right word is picked out of {} when the definitions are in the prompt."
    ),
    ("coda21", r"accuracy_(\w+)"): (
        "How often a sentence with its word hidden is matched to the right definition, in groups "
        "of related {}."
    ),
    ("wic-tsv", r"accuracy_\w+"): (
        "How often the model rightly says whether a word in a sentence has a given definition."
    ),
    ("sense-choice", "accuracy"): "How often a word's right definition comes first.",
    ("sense-choice", "none_when_missing"): (
        "How often the model says that no definition fits once the right one is taken away."
    ),
    ("sense-choice", "none_when_present"): (
        "How often it says so although the right one is there. Lower is better."
    ),
    ("sense-choice", "calibration_error"): (
        "The mean gap between the model's confidence and its accuracy. Lower is better."
    ),
}


def label(name: str) -> str:
    """`evaluation/wic-tsv` as "WiC-TSV", and `accuracy_25` as "Accuracy among 25"."""
    name = name.removeprefix("evaluation/")
    words = re.sub(r"(?<=accuracy_)(?=\d+$)", "among ", name).replace("_", " ").replace("-", " ")
    return BENCHMARKS.get(name, words[:1].upper() + words[1:])


def meaning(metric: str, benchmark: str) -> str:
    """What a benchmark's metric measures, or nothing if that is not known."""
    for (known, pattern), text in _MEANINGS.items():
        if benchmark.endswith(known) and (match := re.fullmatch(pattern, metric)):
            return text.format(*match.groups())
    return ""


def terms(manifest: Manifest) -> StageTerms:
    """The words for a stage."""
    if (benchmark := manifest.stage.removeprefix("evaluate ")) != manifest.stage:
        name = BENCHMARKS.get(benchmark, benchmark.replace("-", " "))
        return StageTerms(f"scored the model on {name}", "questions", "answers")
    return STAGES.get(manifest.stage, StageTerms(f"ran {manifest.stage}"))


def recipe_in_force(text: bytes) -> Recipe:
    """A resolved recipe, less the settings that others override. It is empty if unreadable."""
    try:
        recipe = yaml.safe_load(text)
    except yaml.YAMLError:
        return {}
    if not isinstance(recipe, dict):
        return {}
    for (name, key), idle in _OVERRIDDEN.items():
        if (section := _section(recipe, name)).get(key):
            recipe[name] = {k: value for k, value in section.items() if k not in idle}
    return recipe


def data_used(recipe: Recipe) -> list[tuple[str, str]]:
    """Each kind of input that the recipe names, with its sources."""
    inputs = _section(recipe, "inputs")
    found = [(title, inputs.get(key)) for key, title in _INPUTS.items()]
    found.append(("Senses to make vectors for", _section(recipe, "concepts").get("glossary")))
    tagging = _section(_section(recipe, "train"), "tagging")
    found.append(("Senses to train on", [tagging[k] for k in ("glossary", "examples") if tagging]))
    for name, data in _section(recipe, "evaluate").items():
        source = data.get("data") if isinstance(data, dict) else data
        found.append((f"{label(name.replace('_', '-'))} questions", source))
    return [
        (title, ", ".join(map(str, sources)) if isinstance(sources, list) else str(sources))
        for title, sources in found
        if sources
    ]


def models_used(stages: Mapping[str, Manifest]) -> list[tuple[str, str]]:
    """The models by the stages' own records, which say what really ran."""
    found = []
    if trained := stages.get("model"):
        backbones = [trained.settings.get("backbone"), *trained.settings.get("language_models", [])]
        start = trained.details.get("model") or " and ".join(filter(None, backbones))
        text = f"Trained in this run, starting from {_with_parts(start)}."
        if phases := list(trained.details.get("unchanged", [])):
            text += f" These phases did not improve it, and were not kept: {', '.join(phases)}."
        found.append(("Concept space", text))
    else:
        readers = (
            m for name, m in stages.items() if name != "language-model" and "cloze" not in name
        )
        used = dict.fromkeys(each.details["model"] for each in readers if "model" in each.details)
        found += [("Concept space", f"{_with_parts(model)}.") for model in used]
    if taught := stages.get("language-model"):
        start = taught.details.get("model") or taught.settings.get("backbone", "A local model")
        added, method = taught.details.get("words_added", 0), taught.details.get("method")
        found.append(("Language model", f"{start}, with {added:,} words added by {method}."))
    return found


def _with_parts(model: str) -> str:
    if (parts := BUILTINS.get(model)) is None:
        return model
    names = (str(each.name) for each in [parts.sentence_encoder, *parts.language_models])
    return f"{model} ({' and '.join(names)})"


def _section(recipe: Recipe, name: str) -> Recipe:
    return section if isinstance(section := recipe.get(name), dict) else {}
