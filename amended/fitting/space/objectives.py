"""The losses of the phases, over batches whose negatives come from every worker."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.encoder import Encoder
from amended.encoders.layout import Kind
from amended.encoders.prompts import Text
from amended.encoders.space import ConceptSpace
from amended.fitting import distributed
from amended.fitting.objective import Objective, TrainingRows
from amended.fitting.space.losses import binary_cross_entropy, info_nce
from amended.fitting.space.rows import Relation, pair_key, texts_of
from amended.fitting.space.settings import SpaceSettings
from amended.hardware import default_device, has_bfloat16

NAME_WEIGHT = 0.3
"""How strongly the senses phase keeps mentions and definitions near their names."""


def mixed_precision() -> torch.autocast:
    """Run float32 backbones in bfloat16, where the hardware has it."""
    device = default_device()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


class _Prepared:
    """Texts that an encoder has tokenised, or read with its frozen backbones, once each."""

    def __init__(
        self, encoder: Encoder, texts: Sequence[Text], report: Callable[[int, int], None]
    ) -> None:
        self.encoder = encoder
        self.rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        self.prepared = encoder.prepare(list(self.rows), report)

    def __call__(self, texts: Sequence[Text]) -> Tensor:
        rows, places = np.unique([self.rows[text] for text in texts], return_inverse=True)
        return self.encoder.vectors(self.prepared, rows.tolist())[places]


class _EncoderObjective(Objective):
    def __init__(self, space: ConceptSpace, kinds: list[Kind], settings: SpaceSettings) -> None:
        super().__init__()
        self.encoders, self.settings = space.encoders, settings
        self.trained = nn.ModuleDict({kind: space.encoders[kind].trained for kind in kinds})
        self._loaded: dict[tuple[Kind, bool], _Prepared] = {}

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.trained.train(mode and self.settings.dropout)
        return self

    def _load(self, kind: Kind, training: bool, texts: Sequence[Text]) -> None:
        self._loaded.pop((kind, training), None)  # The block before need not share the memory.
        self._loaded[kind, training] = _Prepared(self.encoders[kind], texts, self.report)

    def _vectors(self, kind: Kind, texts: Sequence[Text]) -> Tensor:
        return self._loaded[kind, self.training](texts)

    def _contrast(self, left: Tensor, right: Tensor, answers: Tensor, related: Tensor) -> Tensor:
        cosines = _dot(functional.normalize(left, dim=1), functional.normalize(right, dim=1))
        return info_nce(cosines / self.settings.temperature, answers, related)


class Alignment(_EncoderObjective):
    """The paper's losses: properties, mentions or definitions against their concepts' names.

    Several kinds at once make joint training. Names that are not trained serve as anchors.
    """

    def __init__(
        self,
        space: ConceptSpace,
        relations: Mapping[Kind, Relation],
        settings: SpaceSettings,
        trains_names: bool,
    ) -> None:
        super().__init__(space, [*relations, "name"] if trains_names else [*relations], settings)
        self.relations, self.trains_names = relations, trains_names
        # The paper's bi-encoder always uses BCE, which needs a backbone free to scale its vectors.
        self.property_loss = "infonce" if space.layout.frozen else "bce"
        self.anchors: dict[Kind, Tensor] = {}

    def prepare(self, train: TrainingRows, validation: pa.Table) -> tuple[TrainingRows, pa.Table]:
        if not self.trains_names:
            encode = self.encoders["name"].encode
            with mixed_precision():
                for kind, relation in self.relations.items():
                    self.anchors[kind] = distributed.share_out(encode, relation.concepts)
        return train, validation

    def load(self, rows: pa.Table, training: bool) -> pa.Table:
        names = []
        for kind, relation in self.relations.items():
            self._load(kind, training, texts_of(rows, kind))
            names += [relation.concepts[number] for number in rows[f"{kind}_concept"].to_pylist()]
        if self.trains_names:
            self._load("name", training, names)
        return rows

    def forward(self, batch: pa.Table) -> Tensor:
        return torch.stack([self._loss(kind, batch) for kind in self.relations]).sum()

    def _loss(self, kind: Kind, batch: pa.Table) -> Tensor:
        relation = self.relations[kind]
        concepts, numbers = (batch[f"{kind}_{name}"].to_numpy() for name in ("concept", "number"))
        texts = self._vectors(kind, texts_of(batch, kind))
        if self.trains_names:
            names = self._vectors("name", [relation.concepts[concept] for concept in concepts])
            names = functional.normalize(names, dim=1)
        else:
            names = self.anchors[kind][concepts.tolist()]
        own = _own_rows(len(batch))

        if self.trains_names or self.settings.negatives == "batch":
            rivals, candidates, answers = _gather(concepts), distributed.gather(names), own
        else:
            # Held-out concepts stay unseen in training, even as negatives.
            count = relation.trained_concepts if self.training else len(relation.concepts)
            rivals, candidates = np.arange(count), self.anchors[kind][:count]
            answers = torch.tensor(concepts, device=own.device)
        related = _related(relation, rivals[None], numbers[:, None], concepts[:, None])
        if (self.property_loss if kind == "property" else self.settings.loss) == "bce":
            return binary_cross_entropy(_dot(texts, candidates), answers, related)
        to_names = self._contrast(texts, candidates, answers, related)
        related = _related(relation, concepts[:, None], _gather(numbers), _gather(concepts))
        return (to_names + self._contrast(names, distributed.gather(texts), own, related)) / 2


class SenseContrast(_EncoderObjective):
    """Each example must pick its definition: from its word's senses, and from the batch's."""

    def __init__(self, space: ConceptSpace, settings: SpaceSettings) -> None:
        super().__init__(space, ["mention", "definition"], settings)
        self.names: dict[bool, dict[str, Tensor]] = {}

    def load(self, rows: pa.Table, training: bool) -> pa.Table:
        self._load("mention", training, texts_of(rows, "mention"))
        choices = [choice for each in rows["choices"].to_pylist() for choice in each]
        self._load("definition", training, choices)
        words = rows["word"].unique().to_pylist()
        with mixed_precision():
            vectors = self.encoders["name"].encode(words)
        self.names[training] = dict(zip(words, vectors, strict=True))
        return rows

    def forward(self, batch: pa.Table) -> Tensor:
        choices = batch["choices"].to_pylist()  # The right one comes first.
        mentions = self._vectors("mention", texts_of(batch, "mention"))
        candidates = self._vectors("definition", [choice for each in choices for choice in each])
        counts = torch.tensor(list(map(len, choices)), device=mentions.device)
        first = counts.cumsum(0) - counts
        owners = torch.arange(len(batch), device=mentions.device).repeat_interleave(counts)
        definitions, own = candidates[first], _own_rows(len(batch))
        foreign = owners != torch.arange(len(batch), device=owners.device)[:, None]
        same_sense, same_word = _same(batch["sense_number"]), _same(batch["word_number"])
        names = torch.stack([self.names[self.training][word] for word in batch["word"].to_pylist()])
        names = distributed.gather(names)
        return (
            self._contrast(mentions, candidates, first, foreign)
            + self._contrast(mentions, distributed.gather(definitions), own, same_sense) / 2
            + self._contrast(definitions, distributed.gather(mentions), own, same_sense) / 2
            + NAME_WEIGHT * self._contrast(mentions, names, own, same_word)
            + NAME_WEIGHT * self._contrast(definitions, names, own, same_word)
        )


def _dot(left: Tensor, right: Tensor) -> Tensor:
    # Divided by the temperature, bfloat16's rounding would be as large as what is being learnt.
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float().T


def _own_rows(count: int) -> Tensor:
    """Where this worker's rows lie among the gathered ones."""
    return torch.arange(count, device=default_device()) + distributed.rank() * count


def _gather(numbers: np.ndarray) -> np.ndarray:
    signed = torch.tensor(numbers.view(np.int64), device=default_device())  # No backend has uint64.
    return distributed.gather(signed).cpu().numpy().view(numbers.dtype)


def _same(column: pa.ChunkedArray) -> Tensor:
    numbers = column.to_numpy()
    return torch.tensor(numbers[:, None] == _gather(numbers), device=default_device())


def _related(
    relation: Relation, concepts: np.ndarray, texts: np.ndarray, owners: np.ndarray
) -> Tensor:
    """Whether each concept has each text, given the concept in that text's own row."""
    keys = pair_key(concepts, texts)
    found = relation.shared_pairs.take(relation.shared_pairs.searchsorted(keys), mode="clip")
    return torch.tensor((found == keys) | (concepts == owners), device=default_device())
