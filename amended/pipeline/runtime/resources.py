"""How many workers a step gets, and each one's share of a machine."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from amended import telemetry
from amended.errors import InputError
from amended.settings import Settings

Need = Literal["model", "threads", "core"]
"""What a worker needs: a GPU if there is one, several cores and no GPU, or one core."""

# Every worker holds a copy of the model, so a large machine gets more threads, not more workers.
CPU_WORKERS_PER_NODE = 4
THREADS_PER_GPU_WORKER = 4
# A machine takes minutes to start, so it is asked for only if each of its cores gets this much.
SECONDS_PER_CORE = 120
SECONDS_PER_GPU = 100 * SECONDS_PER_CORE
CORES_PER_NEW_NODE, MOST_NEW_NODES = 8, 64
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
# A busy pool makes Ray Data ask the autoscaler for one more machine, which the pool never uses.
# It reads these when it is imported, and no resource is ever 200% busy.
NO_SCALING_BY_RAY_DATA = {
    f"RAY_DATA_DEFAULT_CLUSTER_SCALING_UP_{resource}_UTIL_THRESHOLD": "2"
    for resource in ("CPU", "GPU", "MEMORY")
}


class Resources(Settings):
    """The `resources:` section of a recipe. What is left out follows what the cluster has now."""

    workers: PositiveInt | None = None
    """Processes that work side by side. In a job with GPUs, those that run a model."""
    gpus_per_worker: NonNegativeInt | None = None
    """GPUs for each worker that runs a model. Each GPU gets a process of its own."""
    max_wait_minutes: PositiveFloat = 30
    """How long a step waits for machines before the job gives up."""


@dataclass(frozen=True)
class Node:
    """A machine."""

    cpus: int
    gpus: int = 0


@dataclass(frozen=True)
class Allocation:
    """What a step asks Ray for. A worker reserves one CPU for each of its threads."""

    workers: int
    threads: int
    gpus: int

    def __str__(self) -> str:
        gpus = " and 1 GPU" if self.gpus else ""
        return f"{_count(self.workers, 'worker')}, each with {_count(self.threads, 'thread')}{gpus}"

    def environment(self) -> dict[str, str]:
        """Variables that hold PyTorch, BLAS, Arrow and the tokenizers to a worker's share."""
        # Ray does not hide the GPUs from a worker that reserved none.
        hidden = {"AMENDED_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": ""}
        device = {"AMENDED_DEVICE": "cuda", "NCCL_DEBUG": "WARN"} if self.gpus else hidden
        threads = dict.fromkeys(THREAD_VARIABLES, str(self.threads))
        return threads | device | NO_SCALING_BY_RAY_DATA | telemetry.environment()


def allocate(
    wanted: Resources,
    nodes: list[Node],
    need: Need = "model",
    *,
    can_grow: bool = False,
    at_most: int | None = None,
    max_threads: int | None = None,
) -> Allocation:
    """Fit a request to the nodes there are. If they `can_grow`, it may ask for more."""
    each = wanted.gpus_per_worker
    has_gpu_work = any(node.gpus for node in nodes) if each is None else each > 0
    gpus = int(has_gpu_work and need == "model")
    room = _capacity(nodes, 1, gpus)
    by_default = room if gpus or need == "core" else _capacity_for_models(nodes)
    if gpus:
        workers = wanted.workers * (each or 1) if wanted.workers else max(by_default, each or 1)
    elif has_gpu_work:  # `workers` counts GPUs, and must not hold back the steps that need none.
        workers = max(by_default, (wanted.workers or 1) if can_grow else 1)
    else:
        workers = wanted.workers or max(by_default, 1)
    workers = min(workers, at_most or workers)
    if workers > room and not can_grow:
        raise InputError(
            f"Cannot place {Allocation(workers, 1, gpus)}: there is room for {room}, and no "
            "autoscaler. Lower --workers or --gpus-per-worker."
        )
    limit = THREADS_PER_GPU_WORKER if gpus else max((node.cpus for node in nodes), default=1)
    limit = 1 if need == "core" else min(limit, max_threads or limit)
    fitting = (n for n in range(limit, 1, -1) if _capacity(nodes, n, gpus) >= workers)
    return Allocation(workers, next(fitting, 1), gpus)


def grown(
    wanted: Resources, nodes: list[Node], seen: Collection[Node], need: Need, seconds: float
) -> list[Node]:
    """The nodes, and as many more as are worth launching for so many `seconds` of one core.

    Ray does not tell what it can launch, so they are taken to be like those that were `seen`.
    """
    cores = min(max((node.cpus for node in seen if not node.gpus), default=0), CORES_PER_NEW_NODE)
    like = min((node for node in seen if node.gpus), key=lambda node: node.cpus, default=None)
    if need == "model" and (wanted.gpus_per_worker or (like and wanted.gpus_per_worker is None)):
        like = like or Node(1, gpus=1)
        short = seconds / SECONDS_PER_GPU - sum(node.gpus for node in nodes)
        count = min(math.ceil(short / like.gpus), MOST_NEW_NODES)
        return [*nodes, *[like] * count, Node(cores)]  # The last is for readers.
    short = seconds / SECONDS_PER_CORE - sum(node.cpus for node in nodes)
    return nodes + [Node(cores)] * min(math.ceil(short / max(cores, 1)), MOST_NEW_NODES)


def _capacity(nodes: list[Node], cpus: int, gpus: int) -> int:
    return sum(min(node.cpus // cpus, node.gpus if gpus else node.cpus) for node in nodes)


def _capacity_for_models(nodes: list[Node]) -> int:
    return sum(min(node.cpus, CPU_WORKERS_PER_NODE) for node in nodes)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
