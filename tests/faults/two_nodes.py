"""Start a head node, and one more node for each line on standard input."""

import contextlib
import os
import sys

from ray.cluster_utils import Cluster

from amended.pipeline.runtime import ray_internals

folder = sys.argv[1]
MEMORY = 300_000_000
stack = contextlib.ExitStack()  # No test reads the dashboard or the nodes' figures.
stack.enter_context(ray_internals.without_outside_contact())
stack.enter_context(ray_internals.with_small_agent())

# Separate caches stand in for separate disks.
os.environ["AMENDED_CACHE"] = f"{folder}/cache-head"
cluster = Cluster(
    initialize_head=True,
    head_node_args={
        "num_cpus": 1,
        "object_store_memory": MEMORY,
        "dashboard_agent_listen_port": 0,  # The tests' shared Ray may hold the usual one.
        "include_dashboard": False,
    },
)
print("reply", cluster.address, flush=True)
for number, _ in enumerate(sys.stdin):
    os.environ["AMENDED_CACHE"] = f"{folder}/cache-{number}"
    node = cluster.add_node(
        wait=False,
        num_cpus=1,
        object_store_memory=MEMORY,
        dashboard_agent_listen_port=0,
    )
    print("reply", node.all_processes["raylet"][0].process.pid, flush=True)
