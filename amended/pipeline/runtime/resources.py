"""How many workers a stage gets, and each one's share of a machine."""

from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveInt

from amended.errors import InputError
from amended.settings import Settings

# Every worker holds a copy of the model, so a large machine gets more threads, not more workers.
CPU_WORKERS_PER_NODE = 4
THREADS_PER_GPU_WORKER = 4


class Resources(Settings):
    """The `resources:` section of a recipe. What is left out follows what the cluster has now."""

    workers: PositiveInt | None = None
    """Processes that work side by side."""
    gpus_per_worker: NonNegativeInt | None = None
    """GPUs reserved for each process that runs a model."""


@dataclass(frozen=True)
class Node:
    """A machine, or `count` alike."""

    cpus: int
    gpus: int = 0
    count: int = 1


@dataclass(frozen=True)
class Allocation:
    """What a stage asks Ray for. A worker reserves one CPU for each of its threads."""

    workers: int
    threads: int
    gpus: int

    def __str__(self) -> str:
        gpus = f" and {_count(self.gpus, 'GPU')}" if self.gpus else ""
        return f"{_count(self.workers, 'worker')}, each with {_count(self.threads, 'thread')}{gpus}"


def allocate(
    wanted: Resources, nodes: list[Node], launchable: list[Node], *, runs_model: bool = True
) -> Allocation:
    """Fit a request to the nodes there are, or else to those that an autoscaler could launch."""
    gpus = wanted.gpus_per_worker
    if gpus is None:
        gpus = int(any(node.gpus for node in nodes))
    if not runs_model:
        gpus = 0
    workers = wanted.workers or max(1, _capacity(nodes, 1, gpus))
    if not wanted.workers and runs_model and not gpus:
        workers = max(1, sum(min(node.cpus, CPU_WORKERS_PER_NODE) * node.count for node in nodes))

    most = max(_capacity(nodes, 1, gpus), _capacity(launchable, 1, gpus))
    if workers > most:
        each = f"1 CPU and {_count(gpus, 'GPU')}" if gpus else "1 CPU"
        raise InputError(
            f"Cannot place {_count(workers, 'worker')} with {each} each: there is room for {most}"
            f"{', even by autoscaling' if launchable else ', and no autoscaler'}. "
            "Lower --workers or --gpus-per-worker."
        )
    limit = THREADS_PER_GPU_WORKER if gpus else max((node.cpus for node in nodes), default=1)
    fitting = (n for n in range(limit, 1, -1) if _capacity(nodes, n, gpus) >= workers)
    return Allocation(workers, next(fitting, 1) if runs_model else 1, gpus)


def _capacity(nodes: list[Node], cpus: int, gpus: int) -> int:
    return sum(
        node.count * min(node.cpus // cpus, node.gpus // gpus if gpus else node.cpus)
        for node in nodes
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
