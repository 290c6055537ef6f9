"""The substitutes readout: a blank means what the words that could fill it mean.

The paper trains a mention encoder to predict the name vector of the masked word. A masked language
model already predicts that word, so the mean name vector of its guesses needs no training.
"""

from operator import attrgetter
from typing import Any

import regex
import torch
from tokenizers.models import Unigram
from torch import Tensor, nn
from torch.nn import functional

from amended.errors import InputError
from amended.text.words import SPACELESS

GUESSES = 30
TEMPERATURE = 2.0
RIDGE = 0.01
_WITH_MARKS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_UNSPACED = regex.compile(rf"\p{{Han}}|{SPACELESS}{{2,}}")

_HEADS = {
    "bert": ["cls"],
    "distilbert": ["vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"],
    "modernbert": ["head", "decoder"],
    "roberta": ["lm_head"],
    "xlm-roberta": ["lm_head"],
}


class Substitutes(nn.Module):
    """A language model's whole-word tokens, and the name vector of each."""

    def __init__(self, count: int, dimension: int) -> None:
        super().__init__()
        self.tokens = nn.Buffer(torch.zeros(count, dtype=torch.long))
        self.anchors = nn.Buffer(torch.zeros(count, dimension, dtype=torch.float16))

    @property
    def width(self) -> int:
        return self.anchors.shape[1]

    def forward(self, logits: Tensor, embeddings: Tensor) -> Tensor:
        weights, fillers = _guesses(logits[:, self.tokens])
        return (weights[:, :, None] * self.anchors[fillers]).sum(dim=1)


class MappedSubstitutes(nn.Module):
    """The same, with a linear map from the language model's own embeddings to the name vectors.

    It serves as well as the vectors themselves, and is small enough to ship.
    """

    def __init__(self, count: int, embedding_size: int, dimension: int) -> None:
        super().__init__()
        self.tokens = nn.Buffer(torch.zeros(count, dtype=torch.long))
        self.mapping = nn.Buffer(torch.zeros(embedding_size + 1, dimension, dtype=torch.float16))
        self.width = dimension

    @classmethod
    def fitted(cls, exact: Substitutes, embeddings: Tensor) -> "MappedSubstitutes":
        """By least squares."""
        mapped = cls(len(exact.tokens), embeddings.shape[1], exact.width)
        inputs = functional.pad(embeddings[exact.tokens].float(), (0, 1), value=1).cpu()
        squares = inputs.T @ inputs + RIDGE * torch.eye(inputs.shape[1])
        mapped.tokens.copy_(exact.tokens)
        mapped.mapping.copy_(torch.linalg.solve(squares, inputs.T @ exact.anchors.float().cpu()))
        return mapped

    def forward(self, logits: Tensor, embeddings: Tensor) -> Tensor:
        weights, fillers = _guesses(logits[:, self.tokens])
        mean = (weights[:, :, None] * embeddings[self.tokens[fillers]]).sum(dim=1)
        return functional.pad(mean, (0, 1), value=1) @ self.mapping.float()


def _guesses(logits: Tensor) -> tuple[Tensor, Tensor]:
    best, fillers = logits.float().topk(min(GUESSES + 1, logits.shape[1]))
    weights = (best / TEMPERATURE).softmax(dim=1)
    # Weights fade to nothing at the cut, so a rounding error cannot swap a whole word in.
    return functional.normalize(weights - weights[:, -1:], p=1, dim=1), fillers


def language_model_head(model: Any) -> nn.Module:
    """The layers from final states to logits, so that they can run on the masks alone."""
    family = model.config.model_type
    if family not in _HEADS:
        raise InputError(f"Substitutes need one of {', '.join(_HEADS)}; {family} is not one.")
    return nn.Sequential(*(attrgetter(name)(model) for name in _HEADS[family]))


def whole_words(tokenizer: Any) -> dict[int, str]:
    """The tokens that are a word by themselves, in lower case."""
    backend = tokenizer.backend_tokenizer
    tokens = range(backend.get_vocab_size(with_added_tokens=False))
    spelt = zip(tokens, backend.decode_batch([[token] for token in tokens]), strict=True)
    # Only a multilingual vocabulary of this kind has whole words of Hindi, Chinese or Thai.
    is_multilingual = isinstance(backend.model, Unigram)
    is_word = _WITH_MARKS.fullmatch if is_multilingual else str.isalpha
    words = {token: word.strip() for token, word in spelt if is_word(word.strip())}
    # A fragment, such as `ing` without its space, is not what that spelling encodes to.
    encoded = backend.encode_batch_fast([f" {w}" for w in words.values()], add_special_tokens=False)
    return {
        token: word.lower()
        for (token, word), encoding in zip(words.items(), encoded, strict=True)
        if (encoding.ids == [token] and len(word) > 1)
        or (is_multilingual and _UNSPACED.fullmatch(word))
    }
