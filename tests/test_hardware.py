import threading

import pytest
import torch

from amended import hardware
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


def test_on_a_gpu_the_next_batch_is_prepared_while_this_one_is_in_use(monkeypatch):
    monkeypatch.setattr(hardware, "default_device", lambda: torch.device("cuda"))
    prepared = threading.Event()

    def batches():
        yield []
        prepared.set()
        yield [1]
        raise InputError("unreadable")

    ahead = hardware.prepared_ahead(batches())
    assert next(ahead) == []
    assert prepared.wait(timeout=60)
    assert next(ahead) == [1]
    with pytest.raises(InputError, match="unreadable"):
        next(ahead)
    assert list(hardware.prepared_ahead(iter([[1], [2]]))) == [[1], [2]]
