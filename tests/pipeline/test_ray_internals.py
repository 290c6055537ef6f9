"""The private names of Ray that we rely on. If one fails, Ray has changed: see the module."""

import ast
import ctypes
import inspect
import os
import re
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import ray

from amended.pipeline.runtime import ray_internals
from tests.servers import ROOT, wait_until


def test_no_other_module_names_a_private_part_of_ray():
    users = set()
    for path in (ROOT / "amended").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [ast.unparse(node)] if isinstance(node, ast.Attribute) else []
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{each.name}" for each in node.names]
            if any(re.match(r"\.?ray\.(.*\.)?(_[a-z]|v2\b|core\b)", name) for name in names):
                users.add(path.name)
    assert users == {"ray_internals.py"}


def test_what_is_patched_is_still_what_ray_calls():
    from ray.serve._private import replica

    assert "self.start_api_server(" in inspect.getsource(ray_internals.node.Node)
    assert "utils.get_dashboard_dependency_error()" in inspect.getsource(ray._private.services)
    assert "ENABLE_RAY_CLUSTER" in inspect.getsource(ray._private.services)
    assert re.search(r"[ =]add_port_to_grpc_server\(", inspect.getsource(replica))


def test_the_trainer_loses_its_cleaner_and_nothing_else(tmp_path):
    from ray.train import RunConfig
    from ray.train.torch import TorchTrainer

    def callbacks(make):
        trainer = make(print, run_config=RunConfig(storage_path=str(tmp_path)))
        return {type(each).__name__ for each in trainer._create_default_callbacks()}

    assert callbacks(TorchTrainer) - callbacks(ray_internals.torch_trainer) == {
        "PlacementGroupCleanerCallback"
    }
    assert "self._create_default_callbacks()" in inspect.getsource(TorchTrainer.fit)


@pytest.mark.slow
@pytest.mark.ray
@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "on_exit"), reason="needs glibc")
def test_the_controller_ends_though_a_destructor_hangs(ray_instance, tmp_path):
    from ray.train import RunConfig
    from ray.train.v2._internal.execution.callback import ControllerCallback

    class HangAtExit(ControllerCallback):
        """Ray's own deadlock is at the same point, but comes only now and then."""

        def after_controller_start(self, train_run_context):
            (tmp_path / "pid").write_text(str(os.getpid()))
            libc = ctypes.CDLL(None)
            libc.on_exit(libc.pause, None)

    config = RunConfig(storage_path=str(tmp_path), callbacks=[HangAtExit()])
    # On the main thread, Ray's handler of Ctrl-C would keep the controller alive.
    with ThreadPoolExecutor() as pool:
        pool.submit(ray_internals.torch_trainer(lambda: None, run_config=config).fit).result()
    controller = int((tmp_path / "pid").read_text())
    wait_until(lambda: not psutil.pid_exists(controller), seconds=60)


def test_an_error_comes_out_of_trains_wrapper():
    from ray.train.v2._internal import exceptions

    error = KeyError("ours")
    assert (
        ray_internals.raised_in_training(exceptions.UserExceptionWithTraceback(error, "")) is error
    )
    assert ray_internals.is_failed_health_check(exceptions.WorkerHealthCheckFailedError("", error))


@pytest.mark.ray
def test_a_plain_ray_has_no_autoscaler(ray_instance):
    """`tests/faults/test_autoscaler.py` asks one that has."""
    assert not ray_internals.has_autoscaler()
    assert ray_internals.autoscaler_news() == []
