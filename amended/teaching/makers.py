"""What every method has: a way to give a new word its vectors. The two baselines are here too."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from amended.teaching.network import Network, Vectors
from amended.teaching.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"


class Maker(nn.Module):
    """Turns definitions into vectors. It is never shown a word's spelling."""

    def __init__(self, network: Network, vocabulary: Vocabulary) -> None:
        super().__init__()
        # Plain tensors, so that the model's own weights are not saved and trained as ours.
        self.tables = Vectors(*(table.detach() for table in network.tables))
        self.vocabulary = vocabulary
        self.width = self.tables.outputs.shape[1]
        self.form_shifts = nn.Buffer(torch.zeros(2, 2, self.width))
        self.seed = nn.Buffer(torch.tensor(0))

    def forward(self, definitions: Sequence[str]) -> Vectors:
        """An input and an output vector for each definition, whatever the others are."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write our own weights. A subclass that holds an encoder writes that as well."""
        folder.mkdir(parents=True, exist_ok=True)
        own = {name: value for name, value in self.state_dict().items() if "." not in name}
        save_file({name: value.contiguous() for name, value in own.items()}, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path, network: Network, vocabulary: Vocabulary) -> "Maker":
        return cls(network, vocabulary).restored(folder)

    def restored(self, folder: Path) -> "Maker":
        self.load_state_dict(load_file(folder / WEIGHTS), strict=False)
        return self.to(self.tables.inputs.device).requires_grad_(False).eval()

    def _noise(self, definitions: Sequence[str]) -> Tensor:
        """Standard normal rows that depend on the seed and on their own definition alone."""
        seeds = (zlib.crc32(text.encode(), int(self.seed)) for text in definitions)
        rows = [torch.randn(self.width, generator=torch.Generator().manual_seed(s)) for s in seeds]
        return torch.stack(rows).to(self.tables.inputs.device)


class Noise(Maker):
    """The report's first baseline (section 4.1): small random vectors, as for a new model.

    Their logits are near 0 where GPT-2's own are near -100, so the model then says nothing else.
    """

    def forward(self, definitions: Sequence[str]) -> Vectors:
        rows = 0.02 * self._noise(definitions)
        return Vectors(rows, rows)


class Gaussian(Maker):
    """The report's second baseline: draws from a Gaussian fitted to the existing embeddings."""

    def forward(self, definitions: Sequence[str]) -> Vectors:
        noise = self._noise(definitions)
        return Vectors(*(mean + noise @ root for mean, root in self._distributions))

    @cached_property
    def _distributions(self) -> list[tuple[Tensor, Tensor]]:
        return [(table.mean(dim=0), matrix_power(table.T.cov(), 0.5)) for table in self.tables]


def matrix_power(covariance: Tensor, power: float, ridge: float = 0.0) -> Tensor:
    """A power of a covariance matrix, after adding `ridge` times its typical variance.

    Typical means the median, since a few dimensions of a transformer hold most of the variance.
    """
    variances, axes = torch.linalg.eigh(covariance.double())
    variances = variances.clamp(min=0)
    typical = variances[variances >= 1e-7 * variances[-1]].median()  # Few rows leave zeros.
    return (axes * (variances + ridge * typical + 1e-12) ** power @ axes.T).float()
