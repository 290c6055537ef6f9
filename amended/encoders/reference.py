"""The bundled model-written examples. Editing them would change the built-in models."""

from importlib import resources
from typing import NamedTuple

from amended.text.mentions import Mention


class Reference(NamedTuple):
    """Parallel lists, on which vectors are centred and the scales of eight bits are set."""

    words: list[str]
    mentions: list[Mention]
    definitions: list[str]


def reference() -> Reference:
    """Read the examples."""
    content = resources.files(__package__).joinpath("reference.tsv").read_text(encoding="utf-8")
    examples = Reference([], [], [])
    for line in content.splitlines()[1:]:
        word, definition, example = line.split("\t")
        before, target, after = example.split("*")
        examples.words.append(word)
        examples.mentions.append(
            Mention(before + target + after, len(before), len(before + target))
        )
        examples.definitions.append(definition)
    return examples
