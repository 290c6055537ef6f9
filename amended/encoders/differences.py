"""Fine-tuned layers as low-rank differences from public ones, as in LoRA (Hu et al., 2022).

They are small enough to ship, and cost nothing in use, since they are added to the weights.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

DIFFERENCES_FILE = "differences.safetensors"
GAIN = 4
"""The differences start from nothing, and must move further than the weights of a head."""


class Differences(nn.Module):
    """Trainable additions to some linear layers, whose own weights stay as they are."""

    def __init__(self, layers: Mapping[str, nn.Linear], rank: int) -> None:
        super().__init__()
        self.names, self._are_applied = list(layers), True
        self.downs = nn.ParameterList(
            torch.randn(rank, each.in_features) / each.in_features**0.5 for each in layers.values()
        )
        self.ups = nn.ParameterList(torch.zeros(e.out_features, rank) for e in layers.values())
        for number, layer in enumerate(layers.values()):
            layer.register_forward_hook(functools.partial(self._add, number))

    @contextlib.contextmanager
    def left_out(self) -> Iterator[None]:
        """A context in which the layers compute what they did before training."""
        self._are_applied = False
        try:
            yield
        finally:
            self._are_applied = True

    def factors(self, share: float = 1) -> dict[str, Tensor]:
        """A share of the differences, in the half precision in which they are stored."""
        return {
            f"{name}.{side}": factor.detach().half().cpu()
            for name, down, up in zip(self.names, self.downs, self.ups, strict=True)
            for side, factor in {"down": down, "up": share * GAIN * up}.items()
        }

    def _add(self, number: int, _: nn.Module, inputs: tuple[Tensor], outputs: Tensor) -> Tensor:
        if not self._are_applied:
            return outputs
        return outputs + (GAIN * (inputs[0] @ self.downs[number].T)) @ self.ups[number].T


@torch.no_grad()
def add_differences(model: nn.Module, factors: Mapping[str, Tensor]) -> None:
    """Change a model's weights by what `Differences.factors` gave."""
    for name in (key.removesuffix(".up") for key in factors if key.endswith(".up")):
        weight = model.get_parameter(f"{name}.weight")
        up, down = (factors[f"{name}.{side}"].to(weight.device).float() for side in ("up", "down"))
        weight.copy_(weight.float().addmm(up, down))
