"""A Hugging Face encoder, and the three ways to read a vector from it."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from amended.encoders import onednn, packed
from amended.encoders.batching import Batch, run_batched
from amended.encoders.layout import Readout
from amended.encoders.prompts import Prompter, Text
from amended.encoders.substitutes import Substitutes, language_model_head
from amended.errors import InputError
from amended.storage.models import backbone_location


class Backbone(nn.Module):
    """A transformer with its tokenizer."""

    def __init__(self, model: Any, tokenizer: Any, max_tokens: int) -> None:
        super().__init__()
        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # Nothing reads it, and DDP would wait for its gradient.
        self.model, self.tokenizer = model, tokenizer
        self.prompter = Prompter(tokenizer, max_tokens)
        self.substitutes: Substitutes | None = None
        self.is_packed = packed.supports(model.base_model)
        self.eval()

    @classmethod
    def load(
        cls,
        name: str,
        dtype: torch.dtype,
        max_tokens: int,
        revision: str | None = None,
        with_head: bool = False,
    ) -> "Backbone":
        """A hub name or a folder. Only substitutes need the language-model head."""
        location = backbone_location(name)
        try:
            with quiet():
                tokenizer = AutoTokenizer.from_pretrained(location, revision=revision)
                if tokenizer.mask_token_id is None:
                    raise ValueError("it has no mask token, so it is not a masked language model")
                loader = AutoModelForMaskedLM if with_head else AutoModel
                model = loader.from_pretrained(location, revision=revision, dtype=dtype)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load the backbone {name}: {error}") from error
        return cls(model, tokenizer, max_tokens)

    def save(self, folder: Path) -> None:
        with quiet():
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def width(self, readout: Readout) -> int:
        if readout == "substitutes" and self.substitutes:
            return self.substitutes.anchors.shape[1]
        return self.model.config.hidden_size

    def train_last_layers(self, count: int | None) -> None:
        """Leave only the last `count` layers trainable; None means every weight."""
        self.model.requires_grad_(count is None)
        if count is None:
            return
        depth = self.model.config.num_hidden_layers
        stacks = (m for m in self.model.modules() if isinstance(m, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == depth), None)
        if layers is None:
            raise InputError(f"{self.model.name_or_path} shares its layers: unset trained_layers.")
        layers[-count:].requires_grad_()

    def forward(self, batch: Batch, readouts: Collection[Readout]) -> Tensor:
        """The readouts side by side in float32, a row per prompt."""
        states = self._states(batch, masks_only="sentence" not in readouts)
        at_mask = states[batch.masks] if "sentence" in readouts else states
        vectors = []
        for readout in readouts:
            if readout == "mask":
                vectors.append(at_mask.float())
            elif readout == "sentence":
                vectors.append(batch.pad(states.float()).sum(1) / batch.present.sum(1)[:, None])
            else:
                assert self.substitutes
                vectors.append(self.substitutes(language_model_head(self.model)(at_mask)))
        return torch.cat(vectors, dim=1)

    @torch.no_grad()
    def read(self, texts: Sequence[Text], prompt: str, readouts: Collection[Readout]) -> Tensor:
        """`forward` over any number of texts."""
        prompts = self.prompter(texts, prompt)
        with onednn.linear_layers(self.model.device, self.model.dtype):
            return run_batched(lambda batch: self(batch, readouts), prompts, self.model.device)

    def _states(self, batch: Batch, masks_only: bool) -> Tensor:
        encoder = self.model.base_model
        if self.is_packed:
            return packed.final_states(encoder, batch, masks_only)
        ids = batch.pad(batch.ids, self.tokenizer.pad_token_id or 0)
        output = encoder(input_ids=ids, attention_mask=batch.present.long())
        states = batch.unpad(output.last_hidden_state)
        return states[batch.masks] if masks_only else states


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Silence the progress bars, and the report on heads that we leave out on purpose."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
