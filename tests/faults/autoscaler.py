"""Ray's own autoscaler on one machine: a head with no CPU, whose workers are local processes."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

import yaml
from ray.autoscaler._private.fake_multi_node import node_provider

from amended.pipeline.runtime.cluster import LOCAL_ENVIRONMENT
from tests.servers import Server, free_port

MEMORY = 200_000_000
COMMAND_LISTS = [
    "initialization_commands",
    "setup_commands",
    "head_setup_commands",
    "worker_setup_commands",
    "head_start_ray_commands",
    "worker_start_ray_commands",
    "cluster_synced_files",
]


def cluster_environment(folder):
    """What the nodes and the clients of a test cluster share."""
    # With this file, Ray's dashboard does not ask the cloud metadata addresses where it is.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return LOCAL_ENVIRONMENT | {
        "RAY_enable_metrics_collection": "0",
        "RAY_health_check_period_ms": "1000",  # A killed node is missed sooner.
        "HOME": str(folder),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        "RAY_USAGE_STATS_REPORT_URL": "file:///dev/null",
    }


class AutoscalingHead(Server):
    """`url` is the jobs API. `node_types` gives each type's resources and its most machines."""

    health = "/api/authentication_mode"

    def __init__(self, folder, node_types, environment, idle_minutes=60):
        super().__init__(folder)
        self.node_types, self.gcs_port, self.idle_minutes = node_types, free_port(), idle_minutes
        self.environment = cluster_environment(self.folder)
        self.environment["RAY_ADDRESS"] = self.address = f"127.0.0.1:{self.gcs_port}"
        self.extra_environment = self.environment | environment | {
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_CLOUD_INSTANCE_ID": node_provider.FAKE_HEAD_NODE_ID,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": node_provider.FAKE_HEAD_NODE_ID,
        }  # fmt: skip

    def command(self):
        types = {
            name: {
                "resources": resources | {"object_store_memory": MEMORY},
                "node_config": {},
                "min_workers": 0,
                "max_workers": most,
            }
            for name, (resources, most) in self.node_types.items()
        }
        head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
        flags = ["use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"]
        config = {
            "cluster_name": "test",
            "max_workers": sum(most for _, most in self.node_types.values()),
            "provider": {
                "type": "external",
                "module": f"{node_provider.__name__}.FakeMultiNodeProvider",
                "head_node_id": node_provider.FAKE_HEAD_NODE_ID,
                "gcs_address": self.address,
                **dict.fromkeys([*flags, "launch_multiple"], True),
            },
            "head_node_type": node_provider.FAKE_HEAD_NODE_TYPE,
            "available_node_types": types | {node_provider.FAKE_HEAD_NODE_TYPE: head},
            "idle_timeout_minutes": self.idle_minutes,
            "file_mounts": {},
            "auth": {},
            **{name: [] for name in COMMAND_LISTS},
        }
        (self.folder / "cluster.yaml").write_text(yaml.safe_dump(config))
        return [
            *[Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--num-cpus=0"],
            *[f"--port={self.gcs_port}", f"--dashboard-port={self.port}", "--disable-usage-stats"],
            *["--node-ip-address=127.0.0.1", "--dashboard-host=127.0.0.1"],
            *[
                f"--ray-client-server-port={free_port()}",
                f"--dashboard-agent-listen-port={free_port()}",
            ],
            *[f"--object-store-memory={MEMORY}", "--autoscaling-config=cluster.yaml"],
        ]

    def submit(self, *entrypoint, cwd, runtime_env="{}", **changes):
        """`ray job submit`, as the manual has it."""
        command = ["ray", "job", "submit", "--address", self.url, "--working-dir", "."]
        command += ["--runtime-env-json", runtime_env, "--", *map(str, entrypoint)]
        environment = os.environ | self.environment | {"RAY_ADDRESS": self.url} | changes
        return subprocess.run(
            command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=900
        )
