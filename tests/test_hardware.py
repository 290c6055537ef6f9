import pytest
import torch

from amended.errors import AmendedError, InputError
from amended.hardware import attention_kernels, default_device


def test_a_worker_that_was_given_no_gpu_takes_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    monkeypatch.delenv("AMENDED_DEVICE", raising=False)
    assert default_device() == torch.device("cuda", 3)
    monkeypatch.setenv("AMENDED_DEVICE", "cpu")
    assert default_device() == torch.device("cpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_cannot_be_used_is_an_error(monkeypatch):
    monkeypatch.setenv("AMENDED_DEVICE", "cuda")
    with pytest.raises(AmendedError, match=r"given a GPU, but PyTorch .* cannot use it"):
        default_device()


def test_an_unknown_device_is_refused(monkeypatch):
    monkeypatch.setenv("AMENDED_DEVICE", "gpu")
    with pytest.raises(InputError, match="must be cpu or cuda"):
        default_device()


def test_attention_is_kept_off_cudnn():
    with attention_kernels():
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.mem_efficient_sdp_enabled()
