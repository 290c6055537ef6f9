"""A driver that prints where each kind of step was placed, as one JSON object."""

import json
import logging
import os
import sys
import time

import ray

from amended.errors import AmendedError
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Resources
from amended.pipeline.runtime.work import Work


def place(seconds=0):
    time.sleep(seconds)
    return {
        "process": os.getpid(),
        "gpus": len(ray.get_gpu_ids()),
        "device": os.environ["AMENDED_DEVICE"],
        "visible": os.environ["CUDA_VISIBLE_DEVICES"],
        "threads": int(os.environ["OMP_NUM_THREADS"]),
    }


def device():
    from amended.hardware import default_device

    return default_device()


def refusal(function):
    try:
        function()
    except AmendedError as error:
        return str(error)


logging.getLogger("amended").addHandler(logging.StreamHandler())
logging.getLogger("amended").setLevel(logging.INFO)
cluster = Cluster(Resources(workers=2, gpus_per_worker=1))
work = Work("", sys.argv[1], cluster, print)
# Long enough for Ray Data to find its pool busy, and ask for more machines.
found = {"model": work.map("model", lambda: place, dict.fromkeys("abcdefgh", 2))}
found["gpus"] = ray.cluster_resources()["GPU"]
found["core"] = work.map("core", lambda: place, dict.fromkeys("ab", 0), "core")
found["call"] = [work.call("call", place), work.call("call", place)]
found["device"] = refusal(lambda: work.call("device", device))
found["too many"] = refusal(Cluster(Resources(workers=4, gpus_per_worker=1)).reserve)

# Another job holds every machine that the autoscaler may launch.
ray.util.placement_group([{"GPU": 1}] * 3).wait(120)
found["busy"] = refusal(Cluster(Resources(gpus_per_worker=1, max_wait_minutes=0.15)).reserve)
print("found", json.dumps(found))
