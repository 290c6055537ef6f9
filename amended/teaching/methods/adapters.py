"""MAD-X language adapters (Pfeiffer et al., 2020), as in section 4.2 of the report.

The `adapters` library needs transformers 4, and PEFT has neither kind of layer.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from amended.errors import InputError
from amended.teaching.methods import load_weights
from amended.teaching.methods.fine_tuning import GaussianTuned
from amended.teaching.model import ADAPTERS
from amended.teaching.network import Network
from amended.teaching.settings import TeachingSettings


class Adapted(GaussianTuned):
    """Tunes adapters in place of the model's own weights."""

    tunes_whole_model = False

    def __init__(self, network: Network, settings: TeachingSettings) -> None:
        super().__init__(network, settings)
        self.adapters = network.adapters = Adapters(network.model, settings.adapter_reduction)

    def unfreeze(self) -> None:
        self.adapters.requires_grad_()

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_file(self.adapters.state_dict(), folder / ADAPTERS)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.adapters.load_state_dict(load_weights(folder / ADAPTERS))


def _bottleneck(width: int, reduction: int) -> nn.Sequential:
    """Down, ReLU and up again. It starts at zero, so a new adapter changes nothing."""
    inner = max(width // reduction, 1)
    up = nn.Linear(inner, width)
    nn.init.zeros_(up.weight)
    nn.init.zeros_(up.bias)
    return nn.Sequential(nn.Linear(width, inner), nn.ReLU(), up)


class InvertibleAdapter(nn.Module):
    """An additive coupling layer: applied to the embeddings, and undone before the output layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _bottleneck(width // 2, 2), _bottleneck(width // 2, 2)

    def forward(self, vectors: Tensor) -> Tensor:
        left, right = vectors.chunk(2, dim=-1)
        left = left + self.first(right)
        return torch.cat([left, right + self.second(left)], dim=-1)

    def inverse(self, vectors: Tensor) -> Tensor:
        left, right = vectors.chunk(2, dim=-1)
        right = right - self.second(left)
        return torch.cat([left - self.first(right), right], dim=-1)


class Adapters(nn.Module):
    """A residual bottleneck after each feed-forward block, and the invertible adapter.

    They are attached by hooks, so the base model's weights and their names stay as they were.
    """

    def __init__(self, model: Any, reduction: int) -> None:
        super().__init__()
        width = model.get_input_embeddings().embedding_dim
        blocks = [module for name, module in model.named_modules() if name.endswith(".mlp")]
        if not blocks:
            raise InputError(
                f"Adapters go after blocks named mlp; {type(model).__name__} has none."
            )
        self.invertible = InvertibleAdapter(width)
        self.bottlenecks = nn.ModuleList(_bottleneck(width, reduction) for _ in blocks)
        for block, bottleneck in zip(blocks, self.bottlenecks, strict=True):
            block.register_forward_hook(lambda _, __, output, f=bottleneck: output + f(output))
        model.base_model.register_forward_pre_hook(self._before, with_kwargs=True)
        model.base_model.register_forward_hook(self._after)

    def _before(self, _: nn.Module, arguments: tuple, named: dict[str, Any]) -> tuple:
        return arguments, named | {"inputs_embeds": self.invertible(named["inputs_embeds"])}

    def _after(self, _: nn.Module, __: tuple, output: Any) -> None:
        output.last_hidden_state = self.invertible.inverse(output.last_hidden_state.float())
