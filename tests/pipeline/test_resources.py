import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.errors import InputError
from amended.pipeline.recipe_files import BUNDLED, load_recipe
from amended.pipeline.runtime.resources import Allocation, Node, Resources, allocate, grown

HEAD = Node(cpus=0)


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected"),
    [
        ({}, [Node(2)], Allocation(2, 1, 0)),
        ({}, [Node(32)], Allocation(4, 8, 0)),
        ({"workers": 1}, [Node(8)], Allocation(1, 8, 0)),
        ({"workers": 3}, [Node(8), Node(8)], Allocation(3, 4, 0)),
        ({}, [Node(8), Node(48, gpus=4), Node(48, gpus=4)], Allocation(8, 4, 1)),
        ({"gpus_per_worker": 0}, [Node(4, gpus=1)], Allocation(4, 1, 0)),
        ({"workers": 2, "gpus_per_worker": 2}, [Node(16, gpus=4)], Allocation(4, 4, 1)),
    ],
)
def test_workers_follow_the_cluster(wanted, nodes, expected):
    assert allocate(Resources(**wanted), nodes) == expected


@pytest.mark.parametrize("wanted", [{}, {"workers": 4}, {"workers": 4, "gpus_per_worker": 1}])
def test_work_without_a_model_takes_every_core_and_no_gpu(wanted):
    nodes = [Node(48, gpus=4)]
    assert allocate(Resources(**wanted), nodes, "core") == Allocation(48, 1, 0)
    assert allocate(Resources(**wanted), nodes, "threads") == Allocation(4, 12, 0)


def test_few_tasks_get_few_workers_with_more_threads_up_to_the_users_ceiling():
    assert allocate(Resources(), [Node(32)], at_most=2) == Allocation(2, 16, 0)
    assert allocate(Resources(), [Node(32)], max_threads=3) == Allocation(4, 3, 0)


@pytest.mark.parametrize("gpus", [0, 1, 8])
@pytest.mark.parametrize("recipe", sorted(path.stem for path in BUNDLED.glob("*.yaml")))
def test_every_bundled_recipe_uses_what_is_there(recipe, gpus):
    allocation = allocate(load_recipe(recipe).resources, [Node(32, gpus)])
    assert allocation == (Allocation(gpus, 4, 1) if gpus else Allocation(4, 8, 0))


@pytest.mark.parametrize("wanted", [{"workers": 9}, {"gpus_per_worker": 2}])
def test_without_an_autoscaler_what_is_not_there_is_refused(wanted):
    with pytest.raises(InputError, match="room for 1, and no autoscaler"):
        allocate(Resources(**wanted), [HEAD, Node(8, gpus=1)])


@pytest.mark.parametrize(
    ("wanted", "nodes", "need", "minutes", "expected"),
    [
        ({}, [Node(8)], "model", 10, Allocation(4, 2, 0)),
        ({}, [Node(8)], "model", 60, Allocation(16, 2, 0)),
        ({}, [Node(8)], "core", 60, Allocation(32, 1, 0)),
        ({}, [Node(8)], "core", 10**6, Allocation(520, 1, 0)),
        ({}, [HEAD], "model", 60, Allocation(1, 1, 0)),
        ({}, [HEAD, Node(8, gpus=1)], "model", 500, Allocation(3, 4, 1)),
        ({"gpus_per_worker": 0}, [Node(8), Node(8, gpus=1)], "model", 60, Allocation(16, 2, 0)),
        ({"gpus_per_worker": 1}, [HEAD], "model", 10, Allocation(1, 1, 1)),
    ],
)
def test_a_cluster_grows_with_the_work(wanted, nodes, need, minutes, expected):
    nodes = grown(wanted := Resources(**wanted), nodes, nodes, need, 60 * minutes)
    assert allocate(wanted, nodes, need, can_grow=True) == expected


@settings(derandomize=True)
@given(st.lists(st.builds(Node, st.integers(1, 96), st.integers(0, 8)), min_size=1, max_size=5))
def test_the_default_always_fits_the_nodes(nodes):
    plan = allocate(Resources(), nodes)
    room = [node.cpus // plan.threads for node in nodes]
    if plan.gpus:
        room = [min(fit, node.gpus) for fit, node in zip(room, nodes, strict=True)]
    assert sum(room) >= plan.workers >= 1
