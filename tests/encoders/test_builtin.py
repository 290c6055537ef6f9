from pathlib import Path

import numpy as np
import pytest

import amended
from amended.hardware import default_device, has_bfloat16

# Computed in float32 by commit 3e7e7e7. A version never changes, so never compute them again.
GOLDEN = Path(__file__).parents[1] / "fixtures" / "builtin-vectors.npz"
MENTIONS = [("Slice the tomato thinly.", 10, 16), ("She paid the cheque into the bank", 29, 33)]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["builtin:small@1", "builtin:base@1"])
def test_a_version_gives_the_vectors_that_it_was_released_with(version):
    space = amended.load(version)
    vectors = [
        space.encode_names(["tomato", "ice cream"]),
        space.encode_properties(["red"]),
        space.encode_definitions(["the land beside a river"]),
        space.encode_mentions(MENTIONS),
    ]
    rounding = 0.02 if has_bfloat16(default_device()) else 1e-4
    np.testing.assert_allclose(np.concatenate(vectors), np.load(GOLDEN)[version], atol=rounding)
