"""The encoders' forward pass and a few training steps, with nothing but PyTorch and transformers.

    PYTHONPATH=. python benchmarks/bare_machine.py

It downloads nothing: each model has the shape of one of our backbones and random weights, and the
mentions are random tokens with the lengths of Wikipedia's. The peer is the model in transformers,
on batches that are sorted by length when embedding. Tokenising is left out for both.
"""

import argparse
import statistics
from types import SimpleNamespace

import numpy as np
import torch
from contest import DEVICE, matrix_rate, seconds
from transformers import AutoConfig, AutoModel

from amended.encoders import packed
from amended.encoders.batching import Batch, run_batched
from amended.fitting.space.losses import info_nce
from amended.hardware import has_bfloat16
from amended.private_torch import onednn_layers

ON_GPU = DEVICE.type == "cuda"
DTYPE = torch.bfloat16 if has_bfloat16(DEVICE) else torch.float32
LARGE = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16}
MODELS = {
    "bert-large": ("bert", LARGE | {"num_hidden_layers": 24}),
    "bert-base": ("bert", {}),
    "mpnet": ("mpnet", {}),
    "modernbert": ("modernbert", {}),
    "xlm-roberta": ("xlm-roberta", {}),
    "minilm": ("bert", {"hidden_size": 384, "intermediate_size": 1536}),
}


def plain(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    """Every layer over the padded grid."""
    ids = batch.pad(batch.ids, model.config.pad_token_id)
    output = model(input_ids=ids, attention_mask=batch.present.long())
    return batch.unpad(output.last_hidden_state)[batch.masks]


def ours(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    """No padding, and the last layer at the masks alone."""
    return packed.final_states(model, batch, masks_only=True)


def measure(name: str, arguments: argparse.Namespace) -> None:
    """Print both rates for training and for embedding, and how far the vectors agree."""
    family, shape = MODELS[name]
    config = AutoConfig.for_model(family, **shape)
    model = AutoModel.from_config(config).to(DEVICE).train()
    model.pooler = None
    random = np.random.default_rng(0)
    lengths = random.normal(30, 9, arguments.rows).clip(8, 64).astype(int)
    prompts = [SimpleNamespace(ids=random.integers(1000, 30000, n), mask=n // 2) for n in lengths]
    batch = Batch.of(prompts[: arguments.batch_size], DEVICE)
    answers = torch.arange(len(batch.masks), device=DEVICE)
    anchors = torch.randn(len(answers), config.hidden_size, device=DEVICE) / config.hidden_size
    optimizer, vectors = torch.optim.AdamW(model.parameters(), lr=2e-6, fused=True), {}

    def step(forward: object) -> None:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == DTYPE):
            logits = (forward(model, batch) @ anchors.T).float()
        info_nce(logits, answers, torch.zeros_like(logits, dtype=torch.bool)).backward()
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def embed(forward: object) -> None:
        with onednn_layers(DEVICE, DTYPE):
            vectors[forward] = run_batched(lambda part: forward(model, part), prompts, DEVICE).cpu()

    def compare(task: str, work: object, rows: int) -> float:
        rounds = range(1 + arguments.rounds)  # The first only warms up.
        times = [[seconds(lambda f=f: work(f)) for f in (ours, plain)] for _ in rounds]
        rate, peer = (rows / statistics.median(each) for each in zip(*times[1:], strict=True))
        print(f"{name}, {task}: {rate:,.1f} a second; transformers {peer:,.1f}; {rate / peer:.2f}x")
        return rate

    compare("training", step, len(answers))
    model.eval().requires_grad_(False).to(DTYPE)
    rate = compare("embedding", embed, len(prompts))
    weights = sum(m.weight.numel() for m in model.modules() if isinstance(m, torch.nn.Linear))
    # Of the last layer, only the keys and values are computed for every token.
    weights += 2 * config.hidden_size**2 - weights // config.num_hidden_layers
    share = rate * 2 * weights * lengths.mean() / matrix_rate(DTYPE)
    cosine = torch.cosine_similarity(vectors[ours].float(), vectors[plain].float()).min()
    print(f"{name}: {share:.0%} of the matrix rate; least cosine to transformers {cosine:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--rows", type=int, default=65536 if ON_GPU else 32)
    parser.add_argument("--batch-size", type=int, default=512 if ON_GPU else 16)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for each in given.models:
        measure(each, given)
