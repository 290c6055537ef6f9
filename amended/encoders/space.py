"""A concept space: names, properties, mentions and definitions as comparable vectors."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, load_model, save_file, save_model
from torch import nn

from amended.encoders import int8, prompts
from amended.encoders.backbone import Backbone
from amended.encoders.differences import DIFFERENCES_FILE
from amended.encoders.encoder import Encoder, Head
from amended.encoders.layout import Calibration, Kind, Layout
from amended.encoders.mentions import as_mentions
from amended.encoders.models import INT8, ModelReference, load_same
from amended.encoders.span_encoder import SPANS_FILE, SpanEncoder
from amended.encoders.spans import entry
from amended.encoders.substitutes import MappedSubstitutes, Substitutes
from amended.errors import InputError
from amended.hardware import default_device, has_bfloat16
from amended.text.mentions import Mention

HEADS_FILE = "heads.safetensors"
ROWS_AT_ONCE = 16384
_INSIDE = {"name": None, "revision": None, "is_tuned": False}


class ConceptSpace:
    """Aligned encoders of names, properties, definitions and mentions; get one from `load`.

    Each returns float32 rows of unit length, in input order, so a dot product is a cosine.

    >>> space = amended.load("builtin:small")
    >>> mention = space.encode_mentions([amended.Mention("We fished from the bank.", 19, 23)])
    >>> senses = space.encode_definitions(["a business that lends money", "the edge of a river"])
    >>> int((mention @ senses.T).argmax())
    1
    """

    def __init__(self, layout: Layout, backbones: Mapping[str, Backbone], version: str) -> None:
        self.layout, self.backbones, self.version = layout, backbones, version
        self._is_int8 = False
        self._folder: Path | None = None
        self.ranges: dict[str, torch.Tensor] = {}
        """With `layout.eight_bits`, what `measure_ranges` gave."""
        self.reference: ModelReference | None = None
        """The MODEL that `load` opened."""
        self.encoders = {
            kind: Encoder(views, backbones, self._head(kind))
            for kind, views in layout.encoders.items()
        }
        # Everything that the backbones' own folders do not hold.
        self._additions = nn.ModuleDict(
            {f"{kind}_head": each.head for kind, each in self.encoders.items() if each.head}
            | {name: each.substitutes for name, each in backbones.items() if each.substitutes}
        )
        self.spans = (
            SpanEncoder(layout.spans, backbones["sentence-encoder"], layout.max_tokens)
            if layout.spans
            else None
        )
        for module in [self._additions, *backbones.values(), *filter(None, [self.spans])]:
            module.to(default_device()).eval()

    def __reduce__(self) -> tuple:
        """A pickle names the model, which another process loads for its own device."""
        if self.reference is None:
            raise TypeError("Only a concept space that comes from `amended.load` can be pickled.")
        is_asked = self._is_int8 and not self.layout.eight_bits
        reference = dataclasses.replace(self.reference, suffix=INT8 * is_asked)
        return load_same, (reference, reference.identity())

    @property
    def dimension(self) -> int:
        """The length of every vector."""
        return self.layout.dimension

    @property
    def sees_words(self) -> bool:
        """Whether a mention's vector depends on the word itself, and not just on its context."""
        return self.spans is not None

    @property
    def precision(self) -> str:
        """What the backbones compute in: `float32`, `bfloat16` or `int8`."""
        dtype = next(iter(self.backbones.values())).model.dtype
        return "int8" if self._is_int8 else str(dtype).removeprefix("torch.")

    @property
    def calibration(self) -> Calibration:
        """Turns a mention's similarities to definitions into probabilities."""
        return self.layout.calibration

    def encode_names(self, names: Iterable[str]) -> np.ndarray:
        """Vectors of concepts from their names alone, such as `tomato`."""
        return self._encode("name", *_whole(_checked(names)))

    def encode_properties(self, properties: Iterable[str]) -> np.ndarray:
        """Vectors of properties, such as `red`, which lie near the concepts that have them."""
        return self._encode("property", *_whole(_checked(properties)))

    def encode_definitions(
        self,
        definitions: Iterable[str],
        headwords: Sequence[str | None] | None = None,
        related: Sequence[Sequence[str]] | None = None,
    ) -> np.ndarray:
        """Vectors of definitions, which are better if the words that they define are given.

        Args:
            definitions: The texts, without their words.
            headwords: The word of each. A model that hides words removes it from the definition,
                and one that sees words reads it before the definition.
            related: More words for each, such as synonyms, which are read with the headword.
        """
        texts = _checked(definitions)
        if headwords is not None and len(headwords) != len(texts):
            raise InputError(f"Got {len(texts)} definitions but {len(headwords)} headwords.")
        words = [None] * len(texts) if headwords is None else headwords
        entries = list(map(entry, texts, words, related or itertools.repeat(())))
        return self._encode("definition", list(map(prompts.remove_headword, texts, words)), entries)

    def encode_mentions(self, mentions: Iterable[Mention]) -> np.ndarray:
        """Vectors of words in context. Unless `sees_words`, only the context speaks."""
        rows = as_mentions(mentions)
        return self._encode("mention", rows, rows)

    def count_tokens(self, kind: Kind, texts: Sequence[prompts.Text]) -> int:
        """How many tokens the first backbone reads of these texts."""
        views = self.layout.encoders.get(kind)
        name, prompt = (
            (views[0].backbone, views[0].prompt) if views else ("sentence-encoder", "{text}")
        )
        return sum(len(each.ids) for each in self.backbones[name].prompter(texts, prompt))

    def topics(self, vectors: np.ndarray) -> np.ndarray:
        """The untrained parts of vectors that see the word, at unit length; else no columns."""
        if not (self.spans and (shares := self.layout.spans)):
            return vectors[:, :0]
        return vectors[:, self.spans.width :] / (shares.topic_share + shares.masked_share) ** 0.5

    def senses(self, vectors: np.ndarray) -> np.ndarray:
        """The trained part of vectors that see the word, at unit length."""
        return self._part(vectors, 0)

    def subjects(self, vectors: np.ndarray) -> np.ndarray:
        """Of `topics`, the part that comes from the whole text, whatever word is asked about."""
        return self._part(vectors, 1)

    def glance(self, mentions: Sequence[Mention]) -> np.ndarray:
        """Vectors with only their `senses` and `subjects`, which take one pass for a sentence."""
        assert self.spans
        vectors = np.zeros((len(mentions), self.dimension), np.float32)
        if mentions:
            seen = self._joined(self.spans.encode(mentions, are_entries=False))
            vectors[:, : seen.shape[1]] = seen.cpu().numpy()
        return vectors

    def guess(self, mentions: Sequence[Mention]) -> np.ndarray:
        """What `glance` leaves out of each vector, which takes a pass for each mention."""
        assert self.spans and self.layout.spans
        vectors = np.zeros((len(mentions), self.dimension), np.float32)
        if mentions and self.encoders:
            blanks = self.layout.spans.masked_share**0.5 * self.encoders["mention"].encode(mentions)
            vectors[:, 2 * self.spans.width :] = blanks.cpu().numpy()
        return vectors

    def glanced(self, vectors: np.ndarray) -> np.ndarray:
        """Mentions' vectors as `glance` would give them."""
        assert self.spans
        return vectors * (np.arange(self.dimension) < 2 * self.spans.width)

    @torch.no_grad()
    def parts_of_speech(self, mentions: np.ndarray) -> np.ndarray | None:
        """From mentions' vectors, the probability of each of `PARTS_OF_SPEECH`, if it knows."""
        if not self.spans:
            return None
        senses = torch.tensor(mentions[:, : self.spans.width], dtype=torch.float32)
        logits = self.spans.part_of_speech_logits(senses.to(default_device()))
        return logits.softmax(dim=1).cpu().numpy()

    def measure_ranges(self) -> dict[str, torch.Tensor]:
        """What eight bits need of each layer of each backbone."""
        return {
            f"{name}/{layer}": ranges
            for name, backbone in self.backbones.items()
            for layer, ranges in backbone.ranges().items()
        }

    def quantise(self) -> None:
        """Compute in eight bits from now on, as a MODEL that ends in `+int8` does."""
        if not int8.is_supported(default_device()):
            raise InputError("int8 is for x86 processors. Give the model's name without +int8.")
        for key, ranges in ({} if self._is_int8 else self.ranges or self.measure_ranges()).items():
            name, layer = key.split("/")
            int8.quantise(self.backbones[name].model.base_model, {layer: ranges})
        self._is_int8 = True

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a local model folder that needs nothing else to load."""
        backbones = self.backbones
        if self._is_int8:  # The exact weights are gone from memory.
            if self._folder is None:
                raise InputError("This model is in int8 and has no folder, so it cannot be saved.")
            backbones = _backbones(self._folder, self.layout, torch.float32)
        for name, backbone in backbones.items():
            backbone.save(Path(folder, name))
        inside = {name: s.model_copy(update=_INSIDE) for name, s in self.layout.backbones.items()}
        self.save_heads(Path(folder))
        self.layout.model_copy(update={"backbones": inside}).write(Path(folder))

    def save_heads(self, folder: Path) -> None:
        """Write the heads and the substitutes' anchors, if the space has any."""
        if self._additions:
            save_model(self._additions, str(folder / HEADS_FILE))
        if self.spans:
            self.spans.save(folder)
        if self.layout.eight_bits:
            save_file(self.ranges, folder / int8.RANGES_FILE)

    @classmethod
    def open(cls, folder: Path, version: str, dtype: torch.dtype | None = None) -> "ConceptSpace":
        """Read a local model folder, by default in the fastest precision of this machine."""
        layout = Layout.read(folder)
        space = cls(layout, _backbones(folder, layout, dtype or inference_dtype()), version)
        space._folder = folder
        if space._additions:
            with _reading(folder / HEADS_FILE) as file:
                load_model(space._additions, file)
        if space.spans:
            with _reading(folder / SPANS_FILE) as file:
                space.spans.load(file)
        if layout.eight_bits:
            with _reading(folder / int8.RANGES_FILE) as file:
                space.ranges = load_file(file)
        return space

    def with_layout(self, layout: Layout, backbones: Mapping[str, Backbone]) -> "ConceptSpace":
        """A space with the same heads, as far as this layout has them."""
        other = ConceptSpace(layout, backbones, self.version)
        other._additions.load_state_dict(self._additions.state_dict(), strict=False)
        if other.spans and self.spans:
            other.spans.load_state_dict(self.spans.state_dict())
        return other

    def _head(self, kind: Kind) -> Head | None:
        if not self.layout.frozen:
            return None
        views = self.layout.encoders[kind]
        widths = [self.backbones[v.backbone].width(each) for v in views for each in v.readouts]
        weights = [each for view in views for each in view.readouts.values()]
        return Head(widths, weights, self.layout.masked_dimension)

    def _encode(
        self, kind: Kind, texts: Sequence[prompts.Text], shown: Sequence[Mention] = ()
    ) -> np.ndarray:
        """`shown` has the same texts for the part that sees the word, if there is one."""
        numbers: dict[tuple[prompts.Text, Mention | None], int] = {}
        pairs = itertools.zip_longest(texts, shown if self.spans else ())
        rows = [numbers.setdefault(pair, len(numbers)) for pair in pairs]
        distinct = list(numbers)
        vectors = np.empty((len(distinct), self.dimension), np.float32)
        for start in range(0, len(distinct), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            vectors[part] = self._vectors(kind, *zip(*distinct[part], strict=True)).cpu().numpy()
        return vectors if len(distinct) == len(rows) else vectors[rows]

    def _vectors(
        self, kind: Kind, texts: Sequence[prompts.Text], shown: Sequence[Mention]
    ) -> torch.Tensor:
        masked = [self.encoders[kind].encode(texts)] if self.encoders else []
        if not (self.spans and self.layout.spans):
            return masked[0]
        parts = self.spans.encode(shown, are_entries=kind != "mention") + masked
        return self._joined(parts)

    def _joined(self, parts: list[torch.Tensor]) -> torch.Tensor:
        assert self.layout.spans
        shares = zip(self.layout.spans.shares, parts, strict=False)
        return torch.cat([share**0.5 * part for share, part in shares], dim=1)

    def _part(self, vectors: np.ndarray, number: int) -> np.ndarray:
        assert self.spans and self.layout.spans
        width, share = self.spans.width, self.layout.spans.shares[number]
        return vectors[:, number * width : (number + 1) * width] / share**0.5


def _backbones(folder: Path, layout: Layout, dtype: torch.dtype) -> dict[str, Backbone]:
    backbones = {}
    for name, source in layout.backbones.items():
        if not source.name and not (folder / name).is_dir():
            raise InputError(f"{folder} is incomplete: it has no {name} folder.")
        backbones[name] = backbone = Backbone.load(
            source.name or str(folder / name),
            dtype,
            source.window or layout.max_tokens,
            source.revision,
            with_head=source.fillers > 0,
        ).requires_grad_(False)
        if source.is_mapped:
            sizes = backbone.embeddings.shape[1], layout.masked_dimension
            backbone.substitutes = MappedSubstitutes(source.fillers, *sizes)
        elif source.fillers:
            backbone.substitutes = Substitutes(source.fillers, layout.masked_dimension)
        if source.is_tuned:
            with _reading(folder / DIFFERENCES_FILE) as file:
                backbone.tune(load_file(file))
    return backbones


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[Path]:
    try:
        yield file
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {file}: {error}") from error


def _whole(texts: list[str]) -> tuple[list[str], list[Mention]]:
    return texts, [Mention(text, 0, len(text)) for text in texts]


def inference_dtype() -> torch.dtype:
    """The precision of backbones that are not being trained."""
    return torch.bfloat16 if has_bfloat16(default_device()) else torch.float32


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InputError("Expected a list of texts, not one string.")
    rows = list(texts)
    prompts.check(rows)
    return rows
