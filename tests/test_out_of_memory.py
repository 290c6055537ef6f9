"""Work that does not fit a GPU is done in halves, with the same result."""

import numpy as np
import pytest
import torch

from amended.encoders.backbone import Backbone
from amended.encoders.spans import SpanReader
from amended.teaching import likelihood
from amended.teaching.asking import likeliest
from amended.teaching.methods.distillation import USES, Distillation
from amended.teaching.network import Network
from amended.teaching.settings import TeachingSettings
from amended.text.mentions import Mention
from tests.tiny_language_model import make_causal_backbone

WORDS = {"glorp": "to eat soup", "fleem": "to repair in a hurry", "zab nit": "a red bird"}


def shrink(monkeypatch, owner, name, rows_of, room):
    """Make a method run out of memory on more than so many rows."""
    original = getattr(owner, name)

    def limited(self, batch, *rest, **options):
        if rows_of(batch) > room:
            raise torch.OutOfMemoryError
        return original(self, batch, *rest, **options)

    monkeypatch.setattr(owner, name, limited)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return Network.read(str(make_causal_backbone(tmp_path_factory.mktemp("causal"))))


def test_the_tagger_s_pass(tiny_backbone, monkeypatch):
    reader = SpanReader(Backbone.load(str(tiny_backbone), torch.float32, 32), [1, 2], 32)
    texts = [f"the dog {'red ' * count}cat" for count in (2, 0, 4, 1, 3)]
    mentions = [Mention(text, *span) for span in [(4, 7), (0, 3)] for text in texts]
    whole = reader.read(mentions)
    shrink(monkeypatch, Backbone, "layer_states", lambda batch: len(batch.present), 1)
    torch.testing.assert_close(reader.read(mentions), whole, atol=1e-4, rtol=1e-4)


def test_scoring_and_asking_a_language_model(network, monkeypatch):
    random = np.random.default_rng(0)
    prompts = [random.integers(99, size=size).tolist() for size in (3, 7, 2, 5, 4)]
    questions = [(prompt, prompts[:3]) for prompt in prompts]

    def results():
        states = likelihood.last_states(network, prompts)
        return likelihood.answer(network, questions), states, likeliest(network, prompts, 3)

    whole = results()
    shrink(monkeypatch, Network, "states", len, 1)
    torch.testing.assert_close(results(), whole, atol=1e-3, rtol=1e-3)


def test_distilling_words(network, tiny_backbone, monkeypatch):
    settings = TeachingSettings(
        method="distillation", encoder=str(tiny_backbone), training={"max_steps": 2}
    )
    method = Distillation(network, settings).to(network.device)
    method.finish({})
    whole = method.learn(WORDS, network).vectors_of(WORDS)
    shrink(monkeypatch, Network, "states", len, len(USES))  # Room for one word.
    halved = method.learn(WORDS, network).vectors_of(WORDS)
    torch.testing.assert_close(halved, whole, atol=1e-2, rtol=1e-2)
