"""Tiny random models that need no download."""

import string
import tempfile
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer

from amended.encoders.assembly import Readouts, substitutes_space
from amended.encoders.layout import Source
from amended.fitting.space.paper import paper_space

WORDS = (
    "the of and to in is it that for on with as was are be by at from or an means red green "
    "fruit tomato apple bank river money water animal dog cat bird tool food small large"
)


def make_backbone(folder, family="bert"):
    """A masked language model whose tokenizer spells out the words that it does not know."""
    characters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *string.punctuation]
    tokens += [f"##{character}" for character in characters] + WORDS.split()
    vocabulary = {token: number for number, token in enumerate(tokens)}
    BertTokenizer(vocab=vocabulary, model_max_length=128).save_pretrained(folder)
    feed_forward = "hidden_dim" if family == "distilbert" else "intermediate_size"
    config = AutoConfig.for_model(
        family,
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=130,
        pad_token_id=0,
        # Larger than usual, so that the context has a clear effect on the state at the mask.
        initializer_range=0.2,
        **{feed_forward: 64},
        **({"local_attention": 4} if family == "modernbert" else {}),  # Shorter than the texts.
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return Path(folder)


def make_space(folder):
    """An untrained space of the paper's design, with 32 dimensions."""
    with tempfile.TemporaryDirectory() as backbone:
        paper_space(str(make_backbone(backbone))).save(folder)
    return Path(folder)


def make_substitutes_space(folder):
    """An untrained space of the built-in models' design, with 32 dimensions."""
    with tempfile.TemporaryDirectory() as backbone:
        source = Source(name=str(make_backbone(backbone)))
        substitutes_space(source, [source], Readouts({"mask": 1})).save(folder)
    return Path(folder)
