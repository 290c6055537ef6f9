"""Training a tagger's heads: each labelled mention must pick its sense among its word's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.assembly import span_space
from amended.encoders.layout import Source
from amended.encoders.models import load
from amended.encoders.span_encoder import SpanEncoder
from amended.encoders.spans import SpanReader, entry
from amended.encoders.vector_cache import cached_vectors
from amended.errors import InputError
from amended.fitting.objective import Objective, TrainingRows
from amended.fitting.space.settings import SpaceSettings
from amended.fitting.tagger.weighing import fit_on_held_out
from amended.senses.glossary import Sense
from amended.senses.labels import Label
from amended.text.mentions import Mention

RUN_LENGTH = 6
"""A word's mentions come in runs this long, which share the work of encoding its senses."""
OTHER_WORDS_WEIGHT = 0.3
FIT_WEIGHT = 0.4
SAME_SENSE_WEIGHT = 0.15
PART_OF_SPEECH_WEIGHT = 0.1
BARE_SHARE = 0.5
"""How often a word's entries are shown without related words, which most glossaries lack."""
ROWS_TO_STANDARDISE_ON = 4096
_NEVER = -1e4


class TaggingCourse:
    """One phase on a space that sees the word, which is then calibrated on held-out mentions."""

    def __init__(
        self,
        settings: SpaceSettings,
        words: list[list[Sense]],
        sample: list[Mention],
        held_out: list[tuple[Label, int]],
    ) -> None:
        """`held_out` gives each label the number of its word."""
        assert settings.tagging
        self.settings, self.words, self.held_out = settings, words, held_out
        senses = [sense for each in words for sense in each]
        self.entries = [entry(str(s.definition), s.concept, s.described_by) for s in senses]
        self.entries += [entry(str(s.definition), s.concept) for s in senses]
        if settings.start:
            self.space = load(settings.start)
            if not self.space.spans:
                raise InputError(
                    f"{settings.start} hides the word, so the tagging phase cannot go on from it. "
                    "Start from builtin:tagger or builtin:fast."
                )
            return
        sources = [Source(name=name) for name in [settings.backbone, *settings.language_models]]
        self.space = span_space(sources, settings.tagging.layout(len(sources) > 1))
        spans = self.space.spans
        assert spans
        # The same texts on every worker, so that all start alike.
        entries = self.entries[:: len(self.entries) // ROWS_TO_STANDARDISE_ON + 1]
        spans.mention.standardise_on(_read(spans.reader, sample))
        spans.entry.standardise_on(_read(spans.reader, entries))

    def objective(self, phase: str) -> Objective:
        assert self.space.spans
        sizes = np.array([len(senses) for senses in self.words])
        return SenseChoice(self.space.spans, self.entries, sizes, self.settings.temperature)

    def save(self, folder: Path) -> None:
        assert self.space.spans and self.settings.tagging
        for head in (self.space.spans.mention, self.space.spans.entry):
            head.shrink(self.settings.tagging.learnt_share)
        choices = [tuple(self.words[word]) for _, word in self.held_out]
        fit_on_held_out(self.space, [label for label, _ in self.held_out], choices)
        self.space.save(folder)


class SenseChoice(Objective):
    """Cross-entropy over a word's senses, over the batch's, and over parts of speech.

    The senses' counts are added to the logits, as they are in tagging. The heads then need not
    learn which sense is commonest, which would be of no use with another glossary.

    Choosing leaves each word free to have its own level of cosines. Two more losses hold all words
    to one level: for a definition that fits, and for two mentions of the same sense.
    """

    def __init__(
        self, encoder: SpanEncoder, entries: list[Mention], sizes: np.ndarray, temperature: float
    ) -> None:
        """`entries` has every sense with its related words, and then every sense without."""
        super().__init__()
        self.levels = nn.Parameter(torch.tensor([0.3, 0.6]))
        self.encoder, self.entries, self.temperature = encoder, entries, temperature
        self.owners = np.arange(len(sizes)).repeat(sizes)
        self.firsts = np.append(0, sizes.cumsum())

    def prepare(self, train: TrainingRows, validation: pa.Table) -> tuple[pa.Table, pa.Table]:
        assert isinstance(train, pa.Table)
        rows = pa.concat_tables([train, validation])
        mentions = list(map(Mention, *(rows[name].to_pylist() for name in Mention._fields)))
        self.mention_readouts = _read(self.encoder.reader, mentions)
        self.entry_readouts = _read(self.encoder.reader, self.entries)
        rows = rows.select(["word", "sense", "pos", "prior"])
        rows = rows.append_column("row", pa.array(np.arange(len(rows))))
        return rows[: len(train)], rows[len(train) :]

    def batches(
        self, rows: pa.Table, batch_size: int, generator: np.random.Generator
    ) -> list[np.ndarray]:
        order = generator.permutation(len(rows))
        order = order[np.argsort(rows["word"].to_numpy()[order], kind="stable")]
        runs = generator.permutation(len(rows) // RUN_LENGTH + 1)[
            np.arange(len(rows)) // RUN_LENGTH
        ]
        return np.array_split(order[np.argsort(runs, kind="stable")], -(-len(rows) // batch_size))

    def forward(self, batch: pa.Table) -> Tensor:
        device = self.encoder.parts.weight.device
        rows, words, senses, parts = (batch[n].to_numpy() for n in ("row", "word", "sense", "pos"))
        mentions = self.encoder.mention(self.mention_readouts[rows.copy()].to(device))
        logits = self.encoder.part_of_speech_logits(mentions)
        loss = PART_OF_SPEECH_WEIGHT * _mean_loss(logits, parts)

        is_asked = words >= 0  # The other rows teach only their part of speech.
        words, senses = words[is_asked], senses[is_asked]
        asked = np.unique(words) if len(words) else [0]
        offered = np.concatenate([np.arange(*self.firsts[word : word + 2]) for word in asked])
        is_bare = (torch.rand(len(self.firsts)) < BARE_SHARE).numpy()[self.owners[offered]]
        shown = offered + is_bare * len(self.owners)
        definitions = self.encoder.entry(self.entry_readouts[shown].to(device))
        mentions = mentions[is_asked]
        logits = _cosines(mentions, definitions) / self.temperature  # (asked rows, offered)
        is_own = words[:, None] == self.owners[offered]
        priors = np.full(is_own.shape, _NEVER, np.float32)
        priors[is_own] = batch["prior"].combine_chunks().flatten().to_numpy()
        answers = offered.searchsorted(self.firsts[words] + senses)
        loss = loss + _mean_loss(logits + torch.from_numpy(priors).to(device), answers)
        loss = loss + OTHER_WORDS_WEIGHT * _mean_loss(logits, answers)

        fitting, same = self.levels / self.temperature
        is_right = answers[:, None] == np.arange(len(offered))
        wrong = is_own & ~is_right
        wrong = wrong / wrong.sum(axis=1, keepdims=True)
        loss = loss + FIT_WEIGHT * _level_loss(logits - fitting, is_right, wrong)
        pairs = (words[:, None] == words) & ~np.eye(len(words), dtype=bool)
        is_same = answers[:, None] == answers
        logits = _cosines(mentions, mentions) / self.temperature - same
        return loss + SAME_SENSE_WEIGHT * _level_loss(logits, pairs & is_same, pairs & ~is_same)


def _cosines(rows: Tensor, columns: Tensor) -> Tensor:
    """In float32, since a low temperature magnifies rounding."""
    with torch.autocast(rows.device.type, enabled=False):
        return rows @ columns.T


def _level_loss(logits: Tensor, above: np.ndarray, below: np.ndarray) -> Tensor:
    """The logistic loss of the cells that should lie above 0, plus that of those below.

    Each array weighs the cells of its side, and the two sides count alike.
    """
    up, down = (logits.new_tensor(side / max(side.sum(), 1)) for side in (above, below))
    return (up * functional.softplus(-logits) + down * functional.softplus(logits)).sum()


def _mean_loss(logits: Tensor, answers: np.ndarray) -> Tensor:
    """Over the rows whose answer is not -1; 0 if there are none."""
    targets = torch.tensor(answers, device=logits.device)
    total = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")
    return total / max(int((answers >= 0).sum()), 1)


def _read(reader: SpanReader, texts: Sequence[Mention]) -> Tensor:
    """Reading is nearly all of the work, so a hub model's readouts are kept for the next run."""
    readouts = cached_vectors(
        reader.identity,
        texts,
        lambda some: reader.read(some).cpu().numpy(),
        np.float16,
        "Reading the texts",
    )
    return torch.from_numpy(readouts).unflatten(1, reader.shape)
