"""Tiny random causal models that need no download."""

import tempfile
from pathlib import Path
from random import Random

import pyarrow as pa
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from amended.teaching.card import ModelCard
from amended.teaching.methods.token_mean import TokenMean
from amended.teaching.model import LanguageModel
from amended.teaching.network import Network
from amended.teaching.settings import TeachingSettings

END = "<|endoftext|>"
PROSE = (
    "The light of the ghost is in a cap. We eat soup and drink water, to repair it in a hurry. "
    "Please do not means an animal that was red or green, with food for dog cat bird tool money."
)


def make_causal_backbone(folder, family="gpt2"):
    """A byte-level tokenizer like GPT-2's, or for Llama one that marks spaces, and a model."""
    if family == "llama":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
        alphabet = ["\n", *map(chr, range(33, 127))]
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=[END], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([PROSE], trainer)
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=END, eos_token=END)
    wrapped.save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    if family != "gpt2":
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 16}
    config = AutoConfig.for_model(
        family,
        vocab_size=len(wrapped) + 3,  # Many real models pad their tables.
        max_position_embeddings=256,
        bos_token_id=0,
        eos_token_id=0,
        pad_token_id=None,
        # Larger than usual, so that the context has a clear effect on the next token.
        initializer_range=0.2,
        **sizes,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config)
    # A trained model's states share a large part, on which the calibration of new words relies.
    if family == "gpt2":
        model.transformer.ln_f.bias.data[0] = 8
    else:
        model.get_input_embeddings().weight.data[:, 0] += 8
    model.save_pretrained(folder)
    return Path(folder)


def memorise(folder, texts, steps=60):
    """Train the backbone in a folder until it recites the texts."""
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder).eval()
    rows = [torch.tensor([[0, *tokenizer(text).input_ids, 0]]) for text in texts]
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(steps):
        optimizer.zero_grad()
        sum(model(ids, labels=ids).loss for ids in rows).backward()
        optimizer.step()
    model.save_pretrained(folder)
    return folder


def make_language_model(folder, family="gpt2"):
    """A model of 256 positions that has no new word yet, and learns them without training."""
    with tempfile.TemporaryDirectory() as backbone:
        method = TokenMean(
            Network.read(str(make_causal_backbone(backbone, family))), TeachingSettings()
        )
        method.finish({})
        LanguageModel(method, ModelCard(method="token-mean")).save(folder)
    return Path(folder)


TOPICS = ["soup", "water", "dog", "cat", "bird", "tool", "money", "red", "green", "light", "cap"]


def make_dictionary(words):
    """Invented words whose definition and example share a topic, and nothing else."""
    random, rows = Random(0), []
    for number in range(words):
        topic, word = random.choice(TOPICS), f"zq{number}"
        opening, closing = (" ".join(random.sample(PROSE.split(), 2)) for _ in range(2))
        definition, example = f"a {word} is {topic}", f"{opening} {topic} {word} {closing}"
        rows.append({"concept": word, "definition": definition, "example": example, "votes": None})
    return pa.Table.from_pylist(rows)
