"""The losses that bring mentions and definitions into one space."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.differences import Differences
from amended.encoders.span_encoder import SpanEncoder
from amended.fitting.objective import Objective
from amended.text.mentions import Mention

OTHER_WORDS_WEIGHT = 0.3
FIT_WEIGHT = 0.4
PART_OF_SPEECH_WEIGHT = 0.1
TOPIC_WEIGHT = 4
TOPIC_EVERY = 6
"""Only every so many texts are read again by the untrained layers, which costs a whole pass."""
_NEVER = -1e4


class SenseChoice(Objective):
    """InfoNCE between a mention and definitions: those of its card, and all those of the batch.

    Choosing leaves each word free to have its own level of cosines. Two logistic losses hold all
    words to one level: for a definition that fits, and for two mentions of the same sense. The
    first level is also the choice of a mention that no definition fits.

    Fine-tuning would cost the encoder what it knows of fields that no dictionary covers. So its
    vectors of whole texts are held to what they were.
    """

    def __init__(
        self, encoder: SpanEncoder, differences: Differences, temperature: float, pair_weight: float
    ) -> None:
        super().__init__()
        self.levels = nn.Parameter(torch.tensor([0.3, 0.6]))
        self.encoder, self.differences = encoder, differences
        self.temperature, self.pair_weight = temperature, pair_weight

    def forward(self, batch: pa.Table) -> Tensor:
        mentions, entries = (_Texts(batch, name) for name in ("mentions", "entries"))
        vectors, drift = self._encode(mentions.texts, are_entries=False)
        # DDP expects every weight to take part, even where no sense is defined.
        definitions, more = self._encode(entries.texts or mentions.texts[:1], are_entries=True)
        parts = self.encoder.part_of_speech_logits(vectors)
        loss = TOPIC_WEIGHT * (drift + more) / 2
        loss = loss + PART_OF_SPEECH_WEIGHT * _mean_loss(parts, mentions.column("pos"))

        fitting, same = self.levels / self.temperature
        logits = _cosines(vectors, definitions[: len(entries.texts)]) / self.temperature - fitting
        is_own, is_right = mentions.matches(entries)
        loss = loss + FIT_WEIGHT * _level_loss(logits, is_right, is_own & ~is_right)
        answers = np.column_stack([is_right, np.ones(len(is_right))]).argmax(axis=1)
        answers[~is_own.any(axis=1)] = -1
        own = logits.masked_fill(torch.tensor(~is_own, device=logits.device), _NEVER)
        for weight, choices in ((1, own), (OTHER_WORDS_WEIGHT, logits)):
            loss = loss + weight * _mean_loss(functional.pad(choices, (0, 1)), answers)

        is_own, is_same = mentions.matches(mentions)
        is_same &= ~np.eye(len(is_same), dtype=bool)
        np.fill_diagonal(is_own, False)
        logits = _cosines(vectors, vectors) / self.temperature - same
        return loss + self.pair_weight * _level_loss(logits, is_same, is_own & ~is_same)

    def _encode(self, texts: list[Mention], are_entries: bool) -> tuple[Tensor, Tensor]:
        """The vectors of their senses, and how far their topics have moved."""
        reader, head = self.encoder.parts_for(are_entries)
        readouts = reader.read_for_training(texts)
        if not self.differences.names:
            return head(readouts), readouts.new_zeros(())
        with self.differences.left_out():
            before = head.topics(reader.read(texts[::TOPIC_EVERY]))
        return head(readouts), 1 - (head.topics(readouts[::TOPIC_EVERY]) * before).sum(dim=1).mean()


class _Texts:
    """The mentions of a batch of cards, or their entries."""

    def __init__(self, batch: pa.Table, name: str) -> None:
        lists = batch[name].combine_chunks()
        self._rows, self.cards = lists.flatten(), lists.value_parent_indices().to_numpy()
        columns = (self._rows.field(each).to_pylist() for each in Mention._fields)
        self.texts = list(map(Mention, *columns))

    def column(self, name: str) -> np.ndarray:
        return self._rows.field(name).to_numpy().astype(int)

    def matches(self, other: "_Texts") -> tuple[np.ndarray, np.ndarray]:
        """For each of these with each of the others: are they of one card, and of one sense?"""
        is_own = self.cards[:, None] == other.cards
        return is_own, is_own & (self.column("sense")[:, None] == other.column("sense"))


def _cosines(rows: Tensor, columns: Tensor) -> Tensor:
    """In float32, since a low temperature magnifies rounding."""
    with torch.autocast(rows.device.type, enabled=False):
        return rows.float() @ columns.float().T


def _level_loss(logits: Tensor, above: np.ndarray, below: np.ndarray) -> Tensor:
    """The logistic loss of the cells that should lie above 0, plus that of those below.

    The two sides count alike, and so do the rows of a side.
    """

    def shares(side: np.ndarray) -> Tensor:
        sizes = side.sum(axis=1, keepdims=True)
        return logits.new_tensor(side / sizes.clip(min=1) / max(np.count_nonzero(sizes), 1))

    losses = shares(above) * functional.softplus(-logits)
    return (losses + shares(below) * functional.softplus(logits)).sum()


def _mean_loss(logits: Tensor, answers: np.ndarray) -> Tensor:
    """Over the rows whose answer is not -1; 0 if there are none."""
    targets = torch.tensor(answers, device=logits.device)
    total = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")
    return total / max(int((answers >= 0).sum()), 1)
