import math
from types import SimpleNamespace

import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import distributed, multiprocessing
from torch.nn.parallel import DistributedDataParallel

from amended.fitting.space.objectives import Alignment
from amended.fitting.space.rows import Relation, Row, ShuffledRows, hashes
from amended.fitting.space.settings import SpaceSettings
from tests.training_data import plan

VARIANTS = [{"senses": {}}, {"negatives": "batch"}, {"loss": "bce"}, {"joint": True}]
VECTORS = {
    "dog": [1.0, 0],
    "cat": [0, 1.0],
    "barks": [2.0, 0],
    "bites": [1.0, 0],
    "purrs": [0, 1.0],
}


class LookUp:
    trained = torch.nn.Identity()

    def prepare(self, texts, report):
        return list(texts)

    def encode(self, texts):
        return torch.tensor([VECTORS[text] for text in texts])

    def vectors(self, prepared, rows):
        return self.encode(prepared)[rows]


def softplus(value):
    return math.log(1 + math.exp(value))


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        # Cats are known to bite, so the only negatives are barks-cat and purrs-dog, at cosine 0.
        # Towards names the rows have 1, 0 and 2 of them; towards texts each has 1.
        ("infonce", (4 * softplus(-2) + math.log(1 + 2 * math.exp(-2))) / 6),
        ("bce", (softplus(-2) + 2 * softplus(-1) + 3 * softplus(0)) / 3),
    ],
)
def test_neither_the_same_concept_nor_a_true_pair_is_a_negative(loss, expected):
    rows = [Row("dog", "barks"), Row("dog", "bites"), Row("cat", "purrs")]
    shuffled = ShuffledRows("definition", [[*rows, Row("cat", "bites")]], seed=0)
    (known,) = shuffled.take({"dog", "cat"}, 4)
    relation = Relation(shuffled.concepts, 2, shuffled.shared_pairs())
    batch = pa.table(
        {
            "definition_concept": [shuffled.concepts.index(row.concept) for row in rows],
            "definition_number": hashes(row.text for row in rows),
            "definition_text": [row.text for row in rows],
        },
        schema=known.schema,
    )
    encoders = dict.fromkeys(["name", "definition"], LookUp())
    space = SimpleNamespace(encoders=encoders, layout=SimpleNamespace(frozen=False))
    settings = SpaceSettings(loss=loss, temperature=0.5, negatives="batch")
    objective = Alignment(space, {"definition": relation}, settings, trains_names=False)
    objective.prepare(batch, batch)
    assert objective(objective.load(batch, training=True)).item() == pytest.approx(expected)


def gradients(backbone, folder, rank=0, workers=1):
    """The gradient of every variant's every phase, on one batch that the workers share."""
    found = {}
    heads = {"readout": "substitutes", "language_models": [backbone], "senses": {}}
    for index, variant in enumerate([*VARIANTS, heads]):
        planned = plan(folder / f"rows-{rank}", backbone=backbone, dropout=False, **variant)
        course = planned.build_course()
        for phase in planned.phases:
            rows = next(iter(phase.train)).slice(rank * 24 // workers, 24 // workers)
            objective = course.objective(phase.name)
            objective.eval().prepare(rows, rows[:0])
            objective.load(rows, training=True)
            objective.train().zero_grad()
            model = DistributedDataParallel(objective) if workers > 1 else objective
            model(rows).backward()
            flat = [value.grad.flatten() for value in objective.parameters()]
            found[f"{index} {phase.name}"] = torch.cat(flat)
    return found


def worker(rank, backbone, folder):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    save_file(gradients(backbone, folder, rank, 2), folder / f"{rank}.safetensors")
    distributed.destroy_process_group()


def test_two_workers_give_the_same_gradient_as_one(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    multiprocessing.spawn(worker, (str(tiny_backbone), tmp_path), nprocs=2)
    together = load_file(tmp_path / "1.safetensors")
    for phase, alone in gradients(str(tiny_backbone), tmp_path).items():
        assert (together[phase] - alone).norm() < 0.01 * alone.norm(), phase
