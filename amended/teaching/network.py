"""A Hugging Face causal model, run with the rows of new tokens beside its own tables.

The tables are joined only when the model is saved. So learning a word copies no large matrix, and
words that hold for one call change nothing that another call could see.
"""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCausalLM, Cache, Conv1D
from transformers.activations import NewGELUActivation

from amended.errors import InputError
from amended.hardware import attention_kernels, default_device, has_bfloat16
from amended.pretrained import load_model, quiet
from amended.teaching.headwords import identity
from amended.teaching.inflections import ENDINGS, inflections_of
from amended.teaching.vocabulary import MARK, Vocabulary

# Models with no position table, or that do not say how long it is.
DEFAULT_MAX_TOKENS = 2048
_INNER_CAPITAL = re.compile(r"\w[A-Z]")


class Vectors(NamedTuple):
    """Rows for the input embedding table and for the output layer, (count, width) each."""

    inputs: Tensor
    outputs: Tensor


class Network(nn.Module):
    """A causal model and its vocabulary. Ids past the base vocabulary index the `new` rows.

    The `with_` methods give a light copy, which shares the model's weights.
    """

    _fast_head: "_CentredHead | None"

    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        with quiet():
            model.resize_token_embeddings(vocabulary.base_size)  # Drops padding and taught words.
        self.model, self.vocabulary, self.base_size = model, vocabulary, vocabulary.base_size
        self.config = model.config.get_text_config()
        self.max_tokens = getattr(self.config, "max_position_embeddings", DEFAULT_MAX_TOKENS)
        self.logit_scale = getattr(self.config, "logit_scale", 1)
        self.logit_scale /= getattr(self.config, "logits_scaling", 1)
        self.register_module("_fast_head", None)
        for module in model.modules():
            for name, child in module.named_children():
                if isinstance(child, NewGELUActivation):  # The same function, in one kernel.
                    setattr(module, name, nn.GELU("tanh"))
        self.requires_grad_(False).eval().to(default_device())
        self.new = Vectors(*(table[:0].detach() for table in self.tables))
        self._check_logits()

    @classmethod
    def read(cls, backbone: str, revision: str | None = None) -> "Network":
        """A hub name or a folder, as a model that has been taught nothing."""
        vocabulary = Vocabulary.read(backbone, revision)
        return cls(load_model(AutoModelForCausalLM, backbone, revision), vocabulary)

    @property
    def tables(self) -> Vectors:
        return tables_of(self.model)

    @property
    def device(self) -> torch.device:
        return self.model.device

    def with_rows(self, new: Vectors, vocabulary: Vocabulary | None = None) -> "Network":
        """This model with other new tokens, which need no spelling while they are trained."""
        other = copy.copy(self)
        other.new, other.vocabulary = new, vocabulary or self.vocabulary
        return other

    def with_words(
        self,
        words: Mapping[str, str],
        vectors: Vectors,
        shifts: Tensor,
        endings: Vectors | None = None,
        bare_moves: Tensor | None = None,
    ) -> "Network":
        """This model with some more words, from their definitions and a row for each.

        A word's forms differ by their output's shift: (after a space?, as given?, width). With
        `endings`, which has a shift for each of `ENDINGS`, its inflections get tokens too.
        `bare_moves` shift each word where it follows no space, and leave its inflections alone.
        """
        offered = {word: self._inflections(word) if endings else {} for word in words}
        vocabulary = self.vocabulary.with_words(words, offered)
        forms = {
            form: (number, form[0] == " ", form.lstrip(" ") == each, offered[word].get(each, -1))
            for number, word in enumerate(words)
            for form, each in vocabulary.forms_of(word).items()
        }
        number, spaced, as_given, ending = torch.tensor(list(forms.values()), dtype=torch.long).T
        shifts = shifts[spaced, as_given]
        if bare_moves is not None:
            is_bare = (spaced == 0) & (ending < 0)
            shifts[is_bare] += bare_moves[number[is_bare]]
        added = vectors.inputs[number], vectors.outputs[number] + shifts
        for table, moves in zip(added, endings or (), strict=False):
            table[ending >= 0] += moves[ending[ending >= 0]]
        latest = {form: row for row, form in enumerate([*self.vocabulary.forms, *forms])}
        order = [latest[form] for form in vocabulary.forms]
        rows = (torch.cat(pair)[order] for pair in zip(self.new, added, strict=True))
        return self.with_rows(Vectors(*rows), vocabulary)

    def respelt(self, words: Collection[str], senses: Collection[str]) -> "Network":
        """This model with some of its new words in lower case too, and with `senses` marked.

        Glossaries capitalise their terms. But redefining "Apple" must leave the fruit alone.
        """
        old, spellings = self.vocabulary, {}
        for word in words:
            is_free = word in senses or old.base_token(word) is None
            own = [word, *old.inflections[word]] * (is_free and not _INNER_CAPITAL.search(word))
            lowered = [each.lower() for each in own if each != each.lower()]
            spellings[word] = old.inflections[word] + lowered
        vocabulary = old.with_words({word: old.words[word] for word in words}, spellings, senses)
        rows = {identity(form): row for row, form in reversed([*enumerate(old.forms)])}
        exact = {form: row for row, form in enumerate(old.forms)}
        forms = (form if form in exact else form.removesuffix(MARK) for form in vocabulary.forms)
        order = [exact[form] if form in exact else rows[identity(form)] for form in forms]
        return self.with_rows(Vectors(*(table[order] for table in self.new)), vocabulary)

    def vectors_of(self, words: Sequence[str]) -> Vectors:
        """The rows of some new words, as they were given and after a space."""
        rows = [self.vocabulary.token_ids(word)[1] - self.base_size for word in words]
        return Vectors(*(table[rows] for table in self.new))

    def states(
        self, ids: Tensor, present: Tensor | None = None, cache: Cache | None = None
    ) -> tuple[Tensor, Cache]:
        """What the output layer sees after each id. `present` covers the cached tokens too."""
        embedding = self.model.get_input_embeddings()
        is_new = ids >= self.base_size
        vectors = embedding(ids.masked_fill(is_new, 0))
        # Indexed even when nothing is new, since DDP expects a gradient from every batch.
        rows = self.new.inputs[ids[is_new] - self.base_size] * getattr(embedding, "embed_scale", 1)
        vectors = vectors.index_put((is_new,), rows.to(vectors.dtype))
        positions = None
        if present is not None:
            positions = (present.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        lowered = self._fast_head is not None or torch.is_autocast_enabled(self.device.type)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=lowered), attention_kernels():
            output = self.model.base_model(
                inputs_embeds=vectors,
                attention_mask=present,
                position_ids=positions,
                cache=cache,
                use_cache=True,
            )
        return output.last_hidden_state.float(), output.cache

    def logits(self, states: Tensor) -> Tensor:
        """The logits of every token, base then new, in float32."""
        with torch.autocast(self.device.type, enabled=False):
            head = self._fast_head or self.model.get_output_embeddings()
            logits = torch.cat([head(states), functional.linear(states, self.new.outputs)], dim=-1)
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
        typical = self.states(self._probe())[0][0, 1:].mean(dim=0)
        self._fast_head = _CentredHead(self.model.get_output_embeddings(), typical)
        for module in self.model.base_model.modules():
            if isinstance(module, nn.Linear | Conv1D):
                module.bfloat16()

    def save(self, folder: Path) -> None:
        """Write a plain model whose tables end in the new rows, and so are no longer tied."""
        assert self._fast_head is None, "The weights were rounded to bfloat16."
        names = {module: name for name, module in self.model.named_modules()}
        layers = self.model.get_input_embeddings(), self.model.get_output_embeddings()
        weights = self.model.state_dict()
        for layer, rows in zip(layers, self.new, strict=True):
            weights[f"{names[layer]}.weight"] = torch.cat([layer.weight, rows]).detach()
            if getattr(layer, "bias", None) is not None:
                weights[f"{names[layer]}.bias"] = functional.pad(layer.bias, (0, len(rows)))
        config = copy.deepcopy(self.model.config)
        config.get_text_config().vocab_size = self.base_size + len(self.new.inputs)
        config.tie_word_embeddings = config.get_text_config().tie_word_embeddings = False
        config.architectures = [type(self.model).__name__]
        with quiet():
            self.model.save_pretrained(folder, state_dict=weights)
        config.save_pretrained(folder)
        self.vocabulary.standalone().save_pretrained(folder)

    def _inflections(self, word: str) -> dict[str, int]:
        """Spellings with their endings' numbers. Teaching "evene" must leave "evening" alone."""
        is_token = self.vocabulary.base_token
        redefined = is_token(word) is not None
        return {
            spelling: ENDINGS.index(ending)
            for spelling, ending in inflections_of(word).items()
            if redefined or is_token(spelling) is None
        }

    def _probe(self) -> Tensor:
        return torch.linspace(0, self.base_size - 1, 8, device=self.device).long()[None]

    def _check_logits(self) -> None:
        ours, own = self.logits(self.states(self._probe())[0]), self.model(self._probe()).logits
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
