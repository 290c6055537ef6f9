import os
import threading
from unittest import mock

import pytest
import ray
import torch

from amended import hardware
from amended.errors import AmendedError, InputError
from amended.hardware import attention_kernels, default_device
from amended.pipeline.runtime import ray_internals
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Resources


def test_a_worker_that_was_given_no_gpu_takes_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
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


@pytest.fixture
def gpus(monkeypatch):
    """Give PyTorch GPUs of some compute capabilities, and kernels for others."""

    def install(capabilities, kernels="sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capabilities))
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", kernels.split)

    monkeypatch.delenv("AMENDED_DEVICE", raising=False)
    return install


def test_only_gpus_that_pytorch_has_kernels_for_are_usable(gpus):
    gpus([(6, 1), (7, 0), (7, 5), (8, 9), (11, 0), (12, 1), (13, 0)])
    assert hardware.usable_gpus() == [2, 3, 5, 6]
    gpus([(9, 4)], kernels="gfx90a gfx942")
    assert hardware.usable_gpus() == [0]


def test_a_gpu_without_kernels_is_passed_over_unless_it_was_asked_for(gpus, monkeypatch):
    gpus([(6, 1)])
    assert default_device() == torch.device("cpu")
    monkeypatch.setenv("AMENDED_DEVICE", "cuda")
    with pytest.raises(AmendedError, match=r"no kernels for compute capability 6\.1"):
        default_device()


@pytest.mark.parametrize(
    ("capabilities", "environment", "expected"),
    [
        ([], {}, (0, None)),  # Apple's or AMD's, an old driver, or PyTorch without CUDA.
        ([(8, 0), (8, 0)], {}, (2, "0,1")),
        ([(6, 1), (8, 0)], {"CUDA_VISIBLE_DEVICES": "5,3"}, (1, "3")),
        ([(8, 0)], {"AMENDED_DEVICE": "cpu"}, (0, None)),
    ],
)
def test_a_private_ray_is_given_the_usable_gpus(
    gpus, monkeypatch, capabilities, environment, expected
):
    given = []

    def init(num_gpus, **_):
        given.append((num_gpus, os.environ.get("CUDA_VISIBLE_DEVICES")))

    gpus(capabilities)
    monkeypatch.setattr(ray_internals, "finds_a_gpu", lambda: True)
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", init)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with mock.patch.dict(os.environ, environment):
        Cluster(Resources()).connect()
        assert os.environ.get("CUDA_VISIBLE_DEVICES") == environment.get("CUDA_VISIBLE_DEVICES")
    assert given == [expected]
