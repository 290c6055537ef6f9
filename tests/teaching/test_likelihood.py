import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.hardware import default_device, has_bfloat16
from amended.teaching import likelihood
from amended.teaching.methods.adapters import InvertibleAdapter
from amended.teaching.network import Network, Vectors
from tests.tiny_language_model import make_causal_backbone

ids = st.lists(st.integers(-4, 99), min_size=1, max_size=9)  # Negative ones become new tokens.


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def backbone(request, tmp_path_factory):
    return str(make_causal_backbone(tmp_path_factory.mktemp("causal"), request.param))


@pytest.fixture(scope="module")
def network(backbone):
    return Network.read(backbone)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    questions=st.lists(
        st.tuples(ids, st.lists(ids, min_size=3, max_size=3)), min_size=1, max_size=4
    ),
    budget=st.sampled_from([4, 20, 768]),
)
def test_sharing_the_prefix_agrees_with_a_full_pass_per_choice(network, questions, budget):
    def known(row):
        return [token if token >= 0 else network.base_size - token - 1 for token in row]

    network = network.with_rows(Vectors(*(table[:4] + 0.1 for table in network.tables)))
    prefixes = [known(prefix) for prefix, _ in questions]
    choices = [list(map(known, row)) for _, row in questions]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(likelihood.TOKENS_PER_BATCH, network.device.type, budget)
        shared = likelihood.answer(network, list(zip(prefixes, choices, strict=True)))
    plain = [
        [likelihood.sequence_likelihoods(network, [prefix + rest], [len(prefix)]) for rest in row]
        for prefix, row in zip(prefixes, choices, strict=True)
    ]
    torch.testing.assert_close(shared, torch.tensor(plain), atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(not has_bfloat16(default_device()), reason="needs native bfloat16")
def test_lower_precision_stays_close_when_logits_are_large(backbone):
    network = Network.read(backbone)
    head = network.model.get_output_embeddings()
    head.weight = torch.nn.Parameter(head.weight - 12, requires_grad=False)  # As GPT-2's are.
    sequences = [list(range(n, n + 12)) for n in range(1, 60, 7)]
    exact = likelihood.sequence_likelihoods(network, sequences, [1] * len(sequences))
    network.lower_precision()
    lowered = likelihood.sequence_likelihoods(network, sequences, [1] * len(sequences))
    assert not torch.equal(lowered, exact)
    torch.testing.assert_close(lowered, exact, atol=0.15, rtol=0)


def test_the_invertible_adapter_inverts():
    torch.manual_seed(0)
    adapter, vectors = InvertibleAdapter(8), torch.randn(5, 8)
    assert torch.equal(adapter(vectors), vectors)
    for parameter in adapter.parameters():
        torch.nn.init.normal_(parameter)
    assert not torch.allclose(adapter(vectors), vectors)
    torch.testing.assert_close(adapter.inverse(adapter(vectors)), vectors, atol=1e-4, rtol=0)
