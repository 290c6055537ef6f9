"""A concept space: names, properties, mentions and definitions as comparable vectors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

from amended.data.records import Mention
from amended.encoders import prompts
from amended.encoders.backbone import Backbone
from amended.encoders.calibration import Calibration
from amended.encoders.encoder import Encoder, Head
from amended.encoders.layout import Kind, Layout, Source
from amended.encoders.mentions import as_mentions
from amended.encoders.substitutes import Substitutes
from amended.errors import InputError
from amended.hardware import default_device, has_bfloat16

HEADS_FILE = "heads.safetensors"
ROWS_AT_ONCE = 16384


class ConceptSpace:
    """Four aligned encoders. Each returns float32 rows of unit length, in input order."""

    def __init__(self, layout: Layout, backbones: Mapping[str, Backbone], version: str) -> None:
        self.layout, self.backbones, self.version = layout, backbones, version
        self.encoders = {
            kind: Encoder(views, backbones, self._head(kind))
            for kind, views in layout.encoders.items()
        }
        # Everything that the backbones' own folders do not hold.
        self._additions = nn.ModuleDict(
            {f"{kind}_head": each.head for kind, each in self.encoders.items() if each.head}
            | {name: each.substitutes for name, each in backbones.items() if each.substitutes}
        )
        for module in [self._additions, *backbones.values()]:
            module.to(default_device()).eval()

    @property
    def dimension(self) -> int:
        """The length of every vector."""
        return self.layout.dimension

    @property
    def calibration(self) -> Calibration:
        """Turns a mention's similarities to definitions into probabilities."""
        return self.layout.calibration

    def encode_names(self, names: Iterable[str]) -> np.ndarray:
        """Vectors of concepts from their names alone, such as `tomato`."""
        return self._encode("name", _checked(names))

    def encode_properties(self, properties: Iterable[str]) -> np.ndarray:
        """Vectors of properties, such as `red`, which lie near the concepts that have them."""
        return self._encode("property", _checked(properties))

    def encode_definitions(
        self,
        definitions: Iterable[str],
        headwords: Sequence[str | None] | None = None,
        related: Sequence[Sequence[str]] | None = None,
    ) -> np.ndarray:
        """Vectors of definitions. Given the words that they define, these are removed first."""
        texts = _checked(definitions)
        if headwords is not None:
            if len(headwords) != len(texts):
                raise InputError(f"Got {len(texts)} definitions but {len(headwords)} headwords.")
            texts = list(map(prompts.remove_headword, texts, headwords))
        return self._encode("definition", texts)

    def encode_mentions(self, mentions: Iterable[Mention]) -> np.ndarray:
        """Vectors of words in context. The word is hidden, so only the context speaks."""
        return self._encode("mention", as_mentions(mentions))

    def parts_of_speech(self, mentions: np.ndarray) -> np.ndarray | None:
        """From mentions' vectors, the probability of each of `PARTS_OF_SPEECH`, if it knows."""
        return None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a local model folder that needs nothing else to load."""
        for name, backbone in self.backbones.items():
            backbone.save(Path(folder, name))
        inside = {name: Source(fillers=s.fillers) for name, s in self.layout.backbones.items()}
        self.save_heads(Path(folder))
        self.layout.model_copy(update={"backbones": inside}).write(Path(folder))

    def save_heads(self, folder: Path) -> None:
        """Write the heads and the substitutes' anchors, if the space has any."""
        if self._additions:
            save_model(self._additions, str(folder / HEADS_FILE))

    @classmethod
    def open(cls, folder: Path, version: str, dtype: torch.dtype | None = None) -> "ConceptSpace":
        """Read a local model folder, by default in the fastest precision of this machine."""
        layout, backbones = Layout.read(folder), {}
        for name, source in layout.backbones.items():
            if not source.name and not (folder / name).is_dir():
                raise InputError(f"{folder} is incomplete: it has no {name} folder.")
            backbones[name] = Backbone.load(
                source.name or str(folder / name),
                dtype or inference_dtype(),
                layout.max_tokens,
                source.revision,
                with_head=source.fillers > 0,
            )
            if source.fillers:
                backbones[name].substitutes = Substitutes(source.fillers, layout.dimension)
        space = cls(layout, backbones, version)
        if space._additions:
            try:
                load_model(space._additions, folder / HEADS_FILE)
            except (OSError, SafetensorError) as error:
                raise InputError(f"Cannot read {folder / HEADS_FILE}: {error}") from error
        return space

    def _head(self, kind: Kind) -> Head | None:
        if not self.layout.frozen:
            return None
        views = self.layout.encoders[kind]
        widths = [self.backbones[v.backbone].width(each) for v in views for each in v.readouts]
        return Head(widths, [each for v in views for each in v.readouts.values()], self.dimension)

    def _encode(self, kind: Kind, texts: Sequence[prompts.Text]) -> np.ndarray:
        numbers: dict[prompts.Text, int] = {}
        rows = [numbers.setdefault(text, len(numbers)) for text in texts]
        distinct = list(numbers)
        vectors = np.empty((len(distinct), self.dimension), np.float32)
        for start in range(0, len(distinct), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            vectors[part] = self.encoders[kind].encode(distinct[part]).cpu().numpy()
        return vectors if len(distinct) == len(rows) else vectors[rows]


def inference_dtype() -> torch.dtype:
    """The precision of backbones that are not being trained."""
    return torch.bfloat16 if has_bfloat16(default_device()) else torch.float32


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InputError("Expected a list of texts, not one string.")
    rows = list(texts)
    prompts.check(rows)
    return rows
