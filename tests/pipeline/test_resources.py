import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.errors import InputError
from amended.pipeline.runtime.resources import Allocation, Node, Resources, allocate

HEAD = Node(cpus=0)


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected"),
    [
        ({}, [Node(2)], Allocation(2, 1, 0)),
        ({}, [Node(32)], Allocation(4, 8, 0)),
        ({"workers": 1}, [Node(8)], Allocation(1, 8, 0)),
        ({"workers": 3}, [Node(8), Node(8)], Allocation(3, 4, 0)),
        ({}, [Node(8), Node(48, gpus=4, count=2)], Allocation(8, 4, 1)),
        ({"gpus_per_worker": 0}, [Node(4, gpus=1)], Allocation(4, 1, 0)),
    ],
)
def test_workers_follow_the_cluster(wanted, nodes, expected):
    assert allocate(Resources(**wanted), nodes, []) == expected


def test_work_without_a_model_takes_every_core_and_no_gpu():
    nodes = [Node(48, gpus=4)]
    assert allocate(Resources(), nodes, [], runs_model=False) == Allocation(48, 1, 0)


def test_gpus_that_do_not_exist_yet_are_requested_from_the_autoscaler():
    launchable = [HEAD, Node(8, gpus=1, count=8)]
    wanted = Resources(workers=8, gpus_per_worker=1)
    assert allocate(wanted, [HEAD], launchable) == Allocation(8, 1, 1)
    assert allocate(Resources(), [HEAD], launchable) == Allocation(1, 1, 0)


@pytest.mark.parametrize("wanted", [{"workers": 9, "gpus_per_worker": 1}, {"gpus_per_worker": 2}])
def test_what_autoscaling_cannot_provide_is_refused(wanted):
    with pytest.raises(InputError, match="even by autoscaling"):
        allocate(Resources(**wanted), [HEAD], [HEAD, Node(8, gpus=1, count=8)])


@settings(derandomize=True)
@given(st.lists(st.builds(Node, st.integers(1, 96), st.integers(0, 8)), min_size=1, max_size=5))
def test_the_default_always_fits_the_nodes(nodes):
    plan = allocate(Resources(), nodes, [])
    room = [node.cpus // plan.threads for node in nodes]
    if plan.gpus:
        room = [min(fit, node.gpus) for fit, node in zip(room, nodes, strict=True)]
    assert sum(room) >= plan.workers >= 1
