"""The encoder's forward pass and a training step, with nothing but PyTorch and transformers.

    PYTHONPATH=. python benchmarks/bare_machine.py

It downloads nothing: the model is a randomly initialised BERT-large, and the mentions are random
tokens with the lengths of Wikipedia's. The peer is the plain transformers model, on batches that
are sorted by length when embedding. Tokenising is left out for both.
"""

import argparse
import statistics
from types import SimpleNamespace

import numpy as np
import torch
from contest import DEVICE, matrix_rate, seconds
from transformers import BertConfig, BertModel

from amended.encoders import packed
from amended.encoders.batching import Batch, run_batched
from amended.encoders.losses import info_nce

ON_GPU = DEVICE.type == "cuda"


def plain(model: BertModel, batch: Batch) -> torch.Tensor:
    """Every layer over the padded grid."""
    output = model(input_ids=batch.pad(batch.ids), attention_mask=batch.present.long())
    return batch.unpad(output.last_hidden_state)[batch.masks]


def ours(model: BertModel, batch: Batch) -> torch.Tensor:
    """No padding, and the last layer at the masks alone."""
    return packed.final_states(model, batch, masks_only=True)


def main(arguments: argparse.Namespace) -> None:
    """Print both rates for embedding and for training."""
    shape = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16}
    config = BertConfig(num_hidden_layers=arguments.layers, **shape)
    model = BertModel(config, add_pooling_layer=False).to(DEVICE)
    random = np.random.default_rng(0)
    lengths = random.normal(30, 9, arguments.rows).clip(8, 64).astype(int)
    prompts = [SimpleNamespace(ids=random.integers(1000, 30000, n), mask=n // 2) for n in lengths]
    batch = Batch.of(prompts[: arguments.batch_size], DEVICE)
    answers = torch.arange(len(batch.masks), device=DEVICE)
    anchors = torch.randn(len(answers), config.hidden_size, device=DEVICE) / config.hidden_size
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-6, fused=True)

    def step(forward: object) -> None:
        with torch.autocast(DEVICE.type, torch.bfloat16):
            logits = (forward(model, batch) @ anchors.T).float()
        info_nce(logits, answers, torch.zeros_like(logits, dtype=torch.bool)).backward()
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def embed(forward: object) -> None:
        run_batched(lambda part: forward(model, part), prompts, DEVICE).cpu()

    def compare(name: str, work: object, rows: int) -> float:
        times = [[seconds(lambda f=f: work(f)) for f in (ours, plain)] for _ in range(4)]
        rate, peer = (rows / statistics.median(each) for each in zip(*times[1:], strict=True))
        print(f"{name}: {rate:,.1f} a second; transformers {peer:,.1f}; {rate / peer:.2f}x")
        return rate

    compare("training", step, len(answers))
    model.eval().to(torch.bfloat16)
    rate = compare("embedding", embed, len(prompts))
    operations = 2 * config.hidden_size**2 * (12 * (arguments.layers - 1) + 2) * lengths.mean()
    share = rate * operations / matrix_rate(torch.bfloat16)
    print(f"embedding reaches {share:.0%} of the matrix rate")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=65536 if ON_GPU else 32)
    parser.add_argument("--batch-size", type=int, default=512 if ON_GPU else 16)
    parser.add_argument("--layers", type=int, default=24)
    main(parser.parse_args())
