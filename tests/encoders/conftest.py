import pytest
import torch

from amended.encoders.space import ConceptSpace


@pytest.fixture(scope="session", params=["tiny_space", "tiny_substitutes"])
def space(request):
    """Each design of space, in float32 so that differences are not rounding."""
    return ConceptSpace.open(request.getfixturevalue(request.param), "tiny", torch.float32)
