"""The two baselines of Wu and Hsu's report (section 4.1), which give a word random vectors."""

import zlib
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from amended.teaching.methods import Method
from amended.teaching.methods.token_mean import matrix_power
from amended.teaching.network import Vectors


class Noise(Method):
    """Small random vectors, as for a new model.

    Their logits are near 0 where GPT-2's own are near -100, so the model then says nothing else.
    """

    def forward(self, definitions: Sequence[str]) -> Vectors:
        rows = 0.02 * self.noise(definitions)
        return Vectors(rows, rows)

    def noise(self, definitions: Sequence[str]) -> Tensor:
        """Standard normal rows that depend on the seed and on their own definition alone."""
        seeds = (zlib.crc32(text.encode(), int(self.seed)) for text in definitions)
        rows = [torch.randn(self.width, generator=torch.Generator().manual_seed(s)) for s in seeds]
        return torch.stack(rows).to(self.network.device)


class Gaussian(Noise):
    """Draws from a Gaussian fitted to the existing embeddings."""

    def forward(self, definitions: Sequence[str]) -> Vectors:
        noise = self.noise(definitions)
        return Vectors(*(mean + noise @ root for mean, root in self._distributions))

    @cached_property
    def _distributions(self) -> list[tuple[Tensor, Tensor]]:
        return [(table.mean(dim=0), matrix_power(table.T.cov(), 0.5)) for table in self.tables]
