"""A driver on a machine whose GPU only Ray counts. It prints what it and a worker are told."""

import json
import os

import torch
from ray._private.accelerators import AppleGPUAcceleratorManager

from amended.pipeline.runtime import pool
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Resources


def telemetry_is_off():
    # The test's own safeguard stays until MLflow is imported, so it starts no reporter either way.
    os.environ["DO_NOT_TRACK"] = "true"
    from mlflow.telemetry import utils

    del os.environ["DO_NOT_TRACK"]
    utils._IS_IN_CI_ENV_OR_TESTING = False
    from huggingface_hub import constants

    return [utils.is_telemetry_disabled(), constants.HF_HUB_DISABLE_TELEMETRY]


def in_worker():
    return os.environ["AMENDED_DEVICE"], telemetry_is_off()


torch.cuda.is_available = lambda: False
AppleGPUAcceleratorManager.get_current_node_num_accelerators = staticmethod(lambda: 1)
cluster = Cluster(Resources())
try:
    print("found", json.dumps([*pool.call(cluster, "model", in_worker), telemetry_is_off()]))
finally:
    cluster.disconnect()
