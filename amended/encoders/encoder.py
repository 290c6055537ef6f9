"""An encoder turns one kind of text into vectors: readouts of backbones, and perhaps a head."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from amended.encoders.backbone import Backbone, read_all
from amended.encoders.batching import Batch
from amended.encoders.layout import View
from amended.encoders.prompts import Text, Tokens


class Head(nn.Module):
    """A weighted sum of centred readouts, plus a learnt correction that starts at zero."""

    def __init__(self, widths: list[int], weights: list[float], dimension: int) -> None:
        super().__init__()
        self.widths, self.weights = widths, weights
        self.centre = nn.Buffer(torch.zeros(sum(widths)))
        self.correction = nn.Parameter(torch.zeros(dimension, sum(widths)))

    def centre_on(self, readouts: Tensor) -> None:
        """Each readout has a large direction that all texts share, which says nothing of any."""
        self.centre.copy_(self._unit(readouts).mean(dim=0))

    def forward(self, readouts: Tensor) -> Tensor:
        centred = self._unit(self._unit(readouts) - self.centre)
        parts = zip(self.weights, centred.split(self.widths, dim=1), strict=True)
        mixed = sum(weight * part for weight, part in parts if weight)
        return mixed + functional.linear(centred, self.correction)

    def _unit(self, readouts: Tensor) -> Tensor:
        parts = readouts.split(self.widths, dim=1)
        return torch.cat([functional.normalize(part, dim=1) for part in parts], dim=1)


class Encoder:
    """Either one backbone that training fine-tunes, or frozen ones under a head that it fits."""

    def __init__(
        self, views: list[View], backbones: Mapping[str, Backbone], head: Head | None
    ) -> None:
        self.views, self.head = views, head
        self.backbones = [backbones[view.backbone] for view in views]

    @property
    def trained(self) -> nn.Module:
        """The part that training changes."""
        return self.head or self.backbones[0]

    def read(
        self, texts: Sequence[Text], report: Callable[[int, int], None] | None = None
    ) -> Tensor:
        """Every readout of every view, side by side."""
        views = zip(self.views, self.backbones, strict=True)
        passes = [(each, view.prompt, view.readouts) for view, each in views]
        return read_all(texts, passes, report)

    @torch.no_grad()
    def encode(self, texts: Sequence[Text]) -> Tensor:
        """Unit vectors, without gradients."""
        readouts = self.read(texts)
        return functional.normalize(self.head(readouts) if self.head else readouts, dim=1)

    def prepare(
        self, texts: Sequence[Text], report: Callable[[int, int], None] | None = None
    ) -> Tensor | list[Tokens]:
        """All that training cannot change: the frozen readouts, or else just the tokens."""
        if self.head:
            return self.read(texts, report)
        return self.backbones[0].prompter(texts, self.views[0].prompt)

    def vectors(self, prepared: Tensor | list[Tokens], rows: list[int]) -> Tensor:
        """Some rows of `prepare`'s result as vectors of any length, with gradients."""
        if isinstance(prepared, Tensor):
            return self.trained(prepared[rows])
        batch = Batch.of([prepared[row] for row in rows], self.backbones[0].model.device)
        return self.trained(batch, self.views[0].readouts)
