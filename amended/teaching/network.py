"""A Hugging Face causal model, run with the rows of new tokens beside its own tables.

The tables are joined only when the model is saved. So learning a word copies no large matrix, and
words that hold for one call change nothing that another call could see.
"""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache, PreTrainedTokenizerFast
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from amended.encoders.backbone import quiet
from amended.errors import InputError
from amended.hardware import default_device, has_bfloat16
from amended.storage.models import backbone_location
from amended.teaching.adapters import Adapters
from amended.teaching.vocabulary import Vocabulary

# Models with no position table, or that do not say how long it is.
DEFAULT_MAX_TOKENS = 2048


class Vectors(NamedTuple):
    """Rows for the input embedding table and for the output layer, (count, width) each."""

    inputs: Tensor
    outputs: Tensor


class Network(nn.Module):
    """A causal model whose tables hold the base vocabulary. Higher ids index the `new` vectors."""

    def __init__(self, model: Any, base_size: int) -> None:
        super().__init__()
        with quiet():
            model.resize_token_embeddings(base_size)  # Drops padding rows and taught words.
        self.model, self.base_size = model, base_size
        self.adapters: Adapters | None = None
        self.config = model.config.get_text_config()
        self.max_tokens = getattr(self.config, "max_position_embeddings", DEFAULT_MAX_TOKENS)
        self.logit_scale = getattr(self.config, "logit_scale", 1)
        self.logit_scale /= getattr(self.config, "logits_scaling", 1)
        self._fast_head: _CentredHead | None = None
        for module in model.modules():
            for name, child in module.named_children():
                if isinstance(child, NewGELUActivation):  # The same function, in one kernel.
                    setattr(module, name, nn.GELU("tanh"))
        self.requires_grad_(False).eval().to(default_device())
        self._check_logits()

    @property
    def tables(self) -> Vectors:
        return tables_of(self.model)

    @property
    def device(self) -> torch.device:
        return self.model.device

    def no_vectors(self) -> Vectors:
        """The `new` argument where there are no new tokens."""
        return Vectors(*(table[:0].detach() for table in self.tables))

    def add_adapters(self, reduction: int) -> Adapters:
        """Put untrained adapters, which change nothing yet, into every block."""
        self.adapters = Adapters(self.model, reduction).to(self.device)
        return self.adapters

    def states(
        self, ids: Tensor, new: Vectors, present: Tensor | None = None, cache: Cache | None = None
    ) -> tuple[Tensor, Cache]:
        """What the output layer sees after each id. `present` covers the cached tokens too."""
        embedding = self.model.get_input_embeddings()
        is_new = ids >= self.base_size
        vectors = embedding(ids.masked_fill(is_new, 0))
        # Indexed even when nothing is new, since DDP expects a gradient from every batch.
        rows = new.inputs[ids[is_new] - self.base_size] * getattr(embedding, "embed_scale", 1)
        vectors = vectors.index_put((is_new,), rows.to(vectors.dtype))
        positions = None
        if present is not None:
            positions = (present.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        if self.adapters:
            vectors = self.adapters.invertible(vectors)
        lowered = self._fast_head is not None or torch.is_autocast_enabled(self.device.type)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=lowered):
            output = self.model.base_model(
                inputs_embeds=vectors,
                attention_mask=present,
                position_ids=positions,
                cache=cache,
                use_cache=True,
            )
        states = output.last_hidden_state.float()
        return self.adapters.invertible.inverse(states) if self.adapters else states, output.cache

    def logits(self, states: Tensor, new: Vectors) -> Tensor:
        """The logits of every token, base then new, in float32."""
        with torch.autocast(self.device.type, enabled=False):
            head = self._fast_head or self.model.get_output_embeddings()
            logits = torch.cat([head(states), functional.linear(states, new.outputs)], dim=-1)
        return self.finish(logits)

    def finish(self, logits: Tensor) -> Tensor:
        """What Cohere's, Granite's and Gemma's models do after their output layer."""
        logits = logits if self.logit_scale == 1 else logits * self.logit_scale
        cap = getattr(self.config, "final_logit_softcapping", None)
        return cap * torch.tanh(logits / cap) if cap else logits

    def lower_precision(self) -> None:
        """Multiply in bfloat16 where that is native. The weights can then no longer be saved.

        Embeddings, norms and the residual stream stay in float32: GPT-2's have huge dimensions.
        """
        if self._fast_head or not has_bfloat16(self.device):
            return
        typical = self.states(self._probe(), self.no_vectors())[0][0, 1:].mean(dim=0)
        self._fast_head = _CentredHead(self.model.get_output_embeddings(), typical)
        for module in self.model.base_model.modules():
            if isinstance(module, nn.Linear | Conv1D):
                module.bfloat16()

    def save(self, folder: Path, new: Vectors) -> None:
        """Write a plain model whose tables end in the new rows, and so are no longer tied."""
        assert self._fast_head is None, "The weights were rounded to bfloat16."
        names = {module: name for name, module in self.model.named_modules()}
        layers = self.model.get_input_embeddings(), self.model.get_output_embeddings()
        weights = self.model.state_dict()
        for layer, rows in zip(layers, new, strict=True):
            weights[f"{names[layer]}.weight"] = torch.cat([layer.weight, rows]).detach()
            if getattr(layer, "bias", None) is not None:
                weights[f"{names[layer]}.bias"] = functional.pad(layer.bias, (0, len(rows)))
        config = copy.deepcopy(self.model.config)
        config.get_text_config().vocab_size = self.base_size + len(new.inputs)
        config.tie_word_embeddings = config.get_text_config().tie_word_embeddings = False
        config.architectures = [type(self.model).__name__]
        with quiet():
            self.model.save_pretrained(folder, state_dict=weights)
        config.save_pretrained(folder)

    def _probe(self) -> Tensor:
        return torch.linspace(0, self.base_size - 1, 8, device=self.device).long()[None]

    def _check_logits(self) -> None:
        ids, new = self._probe(), self.no_vectors()
        ours, own = self.logits(self.states(ids, new)[0], new), self.model(ids).logits
        if ours.shape != own.shape or not torch.allclose(ours, own, rtol=1e-3, atol=1e-2):
            raise InputError(
                f"Cannot add words to a {type(self.model).__name__}: its logits are not its "
                "output layer applied to its last hidden state."
            )


class _CentredHead(nn.Module):
    """An output layer in bfloat16, which on its own would round GPT-2's logits, near -100, to 0.5.

    The large parts, from the mean row and from a typical state, are added in float32.
    """

    def __init__(self, head: nn.Linear, typical_state: Tensor) -> None:
        super().__init__()
        self.typical_state = nn.Buffer(typical_state, persistent=False)
        self.typical_logits = nn.Buffer(head(typical_state), persistent=False)
        self.mean_row = nn.Buffer(head.weight.mean(dim=0), persistent=False)
        self.rows = nn.Buffer((head.weight - self.mean_row).bfloat16(), persistent=False)

    def forward(self, states: Tensor) -> Tensor:
        states = states - self.typical_state
        logits = functional.linear(states.bfloat16(), self.rows) + self.typical_logits
        return logits.add_((states @ self.mean_row)[..., None])


def tables_of(model: Any) -> Vectors:
    """A Hugging Face model's input and output tables."""
    return Vectors(model.get_input_embeddings().weight, model.get_output_embeddings().weight)


def read_vocabulary(location: str) -> Vocabulary:
    """The tokenizer of a hub name or a folder."""
    try:
        with quiet():
            tokenizer = AutoTokenizer.from_pretrained(backbone_location(location))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the tokenizer of {location}: {error}") from error
    if not isinstance(tokenizer, PreTrainedTokenizerFast):
        raise InputError(f"{location} has no tokenizer.json, which new words are added to.")
    if tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
        raise InputError(f"{location} is not a causal language model: no token starts a text.")
    return Vocabulary(tokenizer)


def read_causal_model(location: str) -> Any:
    """The weights of a hub name or a folder, in float32."""
    try:
        with quiet():
            return AutoModelForCausalLM.from_pretrained(
                backbone_location(location), dtype=torch.float32
            )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {location} as a causal language model: {error}") from error


def open_backbone(backbone: str) -> tuple[Network, Vocabulary]:
    """A model that has been taught nothing."""
    vocabulary = read_vocabulary(backbone)
    return Network(read_causal_model(backbone), vocabulary.base_size), vocabulary
