import pytest
import torch

from amended.encoders.space import ConceptSpace
from tests.tiny import make_substitutes_space


@pytest.fixture(scope="session")
def tiny_substitutes(tmp_path_factory):
    return make_substitutes_space(tmp_path_factory.mktemp("substitutes"))


@pytest.fixture(scope="session", params=["tiny_space", "tiny_substitutes"])
def space(request):
    """Each design of space, in float32 so that differences are not rounding."""
    return ConceptSpace.open(request.getfixturevalue(request.param), "tiny", torch.float32)
