import numpy as np
import pytest

from amended.encoders.assembly import substitutes_space
from amended.encoders.layout import Source
from amended.encoders.models import load
from amended.errors import InputError
from amended.fitting.loop import Monitor, train
from amended.fitting.space.course import WITH_SPARE_READOUTS
from amended.text.mentions import Mention
from tests.training_data import plan, tables


def fit(folder, data=None, **settings):
    settings = {"epochs": 3, "batch_size": 24, "learning_rate": 3e-3, **settings}
    planned = plan(folder / "rows", data, validation_share=0.2, **settings)
    course = planned.build_course()
    curves = {}
    for point in train(course, planned.phases).progress.curve:
        if point.metric == "validation_loss":
            curves.setdefault(point.phase, []).append(point.value)
    course.save(folder)
    return curves


def changed(before, after):
    def vectors(space):
        return {
            "name": space.encode_names(["dog"]),
            "property": space.encode_properties(["red"]),
            "mention": space.encode_mentions([Mention("a dog is red", 2, 5)]),
            "definition": space.encode_definitions(["a red fruit"]),
        }

    old, new = vectors(load(before)), vectors(load(after))
    return {kind for kind in old if not np.allclose(old[kind], new[kind], atol=1e-4)}


@pytest.mark.parametrize(
    "variant",
    [
        {"negatives": "batch"},
        {"loss": "bce", "negatives": "batch"},
        {"joint": True},
        {"joint": True, "loss": "bce"},
        {"readout": "sentence", "trained_layers": 1, "senses": {}},
    ],
    ids=str,
)
def test_each_variant_lowers_the_held_out_loss(tiny_backbone, tmp_path, variant):
    curves = fit(tmp_path, backbone=str(tiny_backbone), **variant)
    assert all(min(curve) < curve[0] for curve in curves.values()), curves


@pytest.mark.parametrize(("joint", "expected"), [(False, {"mention"}), (True, {"mention", "name"})])
def test_anchors_are_frozen_unless_training_is_joint(tiny_space, tmp_path, joint, expected):
    planned = plan(tmp_path, [None, tables()[1], None], start=str(tiny_space), joint=joint)
    course, (phase,) = planned.build_course(), planned.phases
    objective = course.objective(phase.name).eval()
    objective.prepare(phase.train, phase.validation)
    objective(objective.load(phase.validation, training=False)).backward()
    backbones = course.space.backbones.items()
    assert {n for n, each in backbones if next(each.parameters()).grad is not None} == expected


def test_every_phase_trains_on_several_blocks(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("amended.fitting.stored.BLOCK_ROWS", 20)
    settings = {"batch_size": 10, "gradient_accumulation": 3, "senses": {}}
    curves = fit(tmp_path, backbone=str(tiny_backbone), **settings)
    assert len(list(tmp_path.glob("rows/mentions/*"))) == 4
    assert all(min(curve) < curve[0] for curve in curves.values()), curves


def test_a_fine_tuned_space_is_calibrated_anew(tiny_space, tmp_path):
    fit(tmp_path, start=str(tiny_space), epochs=1)
    assert load(tmp_path).calibration != load(tiny_space).calibration


def test_a_substitutes_space_trains_its_heads_and_keeps_its_names(tiny_substitutes, tmp_path):
    fit(tmp_path, start=str(tiny_substitutes), senses={})
    assert changed(tiny_substitutes, tmp_path) == {"property", "mention", "definition"}
    weights = "sentence-encoder/model.safetensors"
    assert (tmp_path / weights).read_bytes() == (tiny_substitutes / weights).read_bytes()


def test_frozen_backbones_report_their_reading(tiny_substitutes, tmp_path, monkeypatch):
    monkeypatch.setattr("amended.encoders.backbone.TEXTS_AT_ONCE", 16)
    planned = plan(tmp_path, [None, tables()[1], None], start=str(tiny_substitutes), epochs=1)
    monitor, heard = Monitor(), []
    monitor.on_preparing = lambda *report: heard.append(report)
    train(planned.build_course(), planned.phases, monitor)
    rows = len(planned.phases[0].train)
    assert rows > 32
    expected = [("mentions", done, rows) for done in range(0, rows, 16)]
    assert heard[-len(expected) :] == expected


def test_extra_readouts_change_nothing_until_training(tiny_backbone, tiny_substitutes, tmp_path):
    source = Source(name=str(tiny_backbone))
    substitutes_space(source, [source], WITH_SPARE_READOUTS).save(tmp_path)
    assert load(tmp_path).encoders["mention"].head.correction.shape == (32, 4 * 32)
    assert not changed(tiny_substitutes, tmp_path)


def test_heads_cannot_use_bce(tiny_substitutes, tmp_path):
    with pytest.raises(InputError, match="loss: infonce"):
        fit(tmp_path, start=str(tiny_substitutes), loss="bce")
