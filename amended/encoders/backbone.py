"""A Hugging Face encoder, and the three ways to read a vector from it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from amended import pretrained
from amended.encoders import int8, packed
from amended.encoders.batching import Batch, reordered, run_batched
from amended.encoders.differences import add_differences
from amended.encoders.layout import Readout
from amended.encoders.prompts import Prompter, Text, Tokens, tokenise
from amended.encoders.reference import reference
from amended.encoders.substitutes import MappedSubstitutes, Substitutes, language_model_head
from amended.errors import InputError
from amended.hardware import attention_kernels
from amended.pretrained import quiet
from amended.private_torch import onednn_layers
from amended.storage import uris

# About one batch on a GPU, which works on it while the next prompts are built.
TEXTS_AT_ONCE = 2048


class Backbone(nn.Module):
    """A transformer with its tokenizer."""

    def __init__(self, model: Any, tokenizer: Any, max_tokens: int) -> None:
        super().__init__()
        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # Nothing reads it, and DDP would wait for its gradient.
        self.model, self.tokenizer = model, tokenizer
        self.prompter = Prompter(tokenizer, max_tokens)
        self.substitutes: Substitutes | MappedSubstitutes | None = None
        self.identity: str | None = None
        """A hub model's name and commit. A folder has none, and may hold other weights tomorrow."""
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
        tokenizer = pretrained.load_tokenizer(name, revision)
        if tokenizer.mask_token_id is None:
            raise InputError(f"{name} has no mask token, so it is not a masked language model.")
        from transformers import AutoModel, AutoModelForMaskedLM

        loader = AutoModelForMaskedLM if with_head else AutoModel
        backbone = cls(pretrained.load_model(loader, name, revision, dtype), tokenizer, max_tokens)
        if not (uris.is_remote(name) or Path(name).exists()):
            config = try_to_load_from_cache(name, "config.json", revision=revision)
            backbone.identity = (
                f"{name} {Path(config).parent.name}" if isinstance(config, str) else None
            )
        return backbone

    def save(self, folder: Path) -> None:
        with quiet():
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    @property
    def embeddings(self) -> Tensor:
        """A row for each token."""
        return self.model.get_input_embeddings().weight

    def width(self, readout: Readout) -> int:
        if readout == "substitutes" and self.substitutes:
            return self.substitutes.width
        return self.model.config.hidden_size

    def train_last_layers(self, count: int | None) -> None:
        """Leave only the last `count` layers trainable; None means every weight."""
        self.model.requires_grad_(count is None)
        if count is not None:
            self.last_layers(count).requires_grad_()

    def last_layers(self, count: int) -> nn.Module:
        """So many of the transformer's layers, or all if it has fewer."""
        depth = self.model.config.num_hidden_layers
        stacks = (m for m in self.model.modules() if isinstance(m, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == depth), None)
        if layers is None:
            raise InputError(f"{self.model.name_or_path} shares its layers, so all or none train.")
        return layers[max(depth - count, 0) :]

    def tune(self, factors: Mapping[str, Tensor]) -> None:
        """Add trained differences to the weights, which are then no longer the hub's."""
        add_differences(self.model.base_model, factors)
        self.identity = None

    def ranges(self) -> dict[str, Tensor]:
        """What `int8.quantise` needs for its base model, measured on the bundled examples."""
        examples = reference()
        texts: list[Text] = [*examples.mentions[::2], *examples.definitions[1::4]]
        texts += examples.words[::8]
        batch = Batch.of(self.prompter(texts, "{text}"), self.model.device)
        with onednn_layers(self.model.device, self.model.dtype):
            return int8.measure(self.model.base_model, lambda: self._states(batch, False))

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
                logits = language_model_head(self.model)(at_mask)
                vectors.append(self.substitutes(logits, self.embeddings))
        return torch.cat(vectors, dim=1)

    def read(self, texts: Sequence[Text], prompt: str, readouts: Collection[Readout]) -> Tensor:
        """`forward` over any number of texts."""
        return read_all(texts, [(self, prompt, readouts)])

    @torch.no_grad()
    def read_tokens(self, prompts: Sequence[Tokens], readouts: Collection[Readout]) -> Tensor:
        """`forward` over any number of prompts."""
        with onednn_layers(self.model.device, self.model.dtype):
            return run_batched(lambda batch: self(batch, readouts), prompts, self.model.device)

    def layer_states(self, batch: Batch) -> Iterable[Tensor]:
        """The embeddings, and then each layer's output: (tokens, hidden)."""
        if self.is_packed:
            return packed.layer_states(self.model.base_model, batch)
        return map(batch.unpad, self._padded(batch, output_hidden_states=True).hidden_states)

    def _states(self, batch: Batch, masks_only: bool) -> Tensor:
        if self.is_packed:
            return packed.final_states(self.model.base_model, batch, masks_only)
        states = batch.unpad(self._padded(batch).last_hidden_state)
        return states[batch.masks] if masks_only else states

    def _padded(self, batch: Batch, **options: bool) -> Any:
        ids, present = batch.pad(batch.ids, self.tokenizer.pad_token_id or 0), batch.present.long()
        with attention_kernels():
            return self.model.base_model(input_ids=ids, attention_mask=present, **options)


def read_all(
    texts: Sequence[Text],
    passes: Sequence[tuple[Backbone, str, Collection[Readout]]],
    report: Callable[[int, int], None] | None = None,
) -> Tensor:
    """Several backbones' readouts of the same texts, side by side; each pass has its prompt.

    `report` is told how many of the texts have been read, and how many there are.
    """
    lengths = [len(text if isinstance(text, str) else text.text) for text in texts]
    order = np.argsort(lengths, kind="stable")
    parts = []
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        if report:
            report(first, len(texts))
        some = [texts[row] for row in order[first : first + TEXTS_AT_ONCE]]
        prompts = tokenise(some, [(backbone.prompter, prompt) for backbone, prompt, _ in passes])
        vectors = [
            backbone.read_tokens(tokens, readouts)
            for (backbone, _, readouts), tokens in zip(passes, prompts, strict=True)
        ]
        parts.append(torch.cat(vectors, dim=1))
    return reordered(torch.cat(parts), order)
