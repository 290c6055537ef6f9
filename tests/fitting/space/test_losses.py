import math

import pytest
import torch

from amended.fitting.space.losses import binary_cross_entropy, info_nce

# Exponentials of 1, 2 and 3 give sigmoids of 1/2, 2/3 and 3/4.
LOGITS = torch.tensor([[3.0, 1, 2], [1, 1, 3]]).log()
ANSWERS = torch.tensor([0, 1])
ONLY_ANSWERS = torch.tensor([[True, False, False], [False, True, False]])
ALSO_LAST = torch.tensor([[True, False, False], [False, True, True]])


@pytest.mark.parametrize(
    ("loss", "related", "likelihood"),
    [
        (info_nce, ONLY_ANSWERS, (3 / 6) * (1 / 5)),
        (info_nce, ALSO_LAST, (3 / 6) * (1 / 2)),
        (binary_cross_entropy, ONLY_ANSWERS, (3 / 4 * 1 / 2 * 1 / 3) * (1 / 2 * 1 / 2 * 1 / 4)),
        (binary_cross_entropy, ALSO_LAST, (3 / 4 * 1 / 2 * 1 / 3) * (1 / 2 * 1 / 2)),
    ],
)
def test_loss_equals_the_value_worked_by_hand(loss, related, likelihood):
    assert loss(LOGITS, ANSWERS, related).item() == pytest.approx(-math.log(likelihood) / 2)
