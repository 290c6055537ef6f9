import json
import pickle
import shutil

import numpy as np
import pytest
import torch

from amended.encoders import builtin
from amended.encoders.assembly import Readouts, substitutes_space
from amended.encoders.layout import Calibration, Source
from amended.encoders.models import load
from amended.encoders.space import ConceptSpace
from amended.errors import InputError
from amended.text.mentions import Mention

MENTIONS = [
    Mention("the dog is an animal", 4, 7),
    Mention("[MASK] money in the bank by the bank", 20, 24),
    Mention("red " * 5000 + "tomato", 20000, 20006),
    Mention("cat", 0, 3),
    Mention("the dog is an animal", 4, 7),
]


def test_vectors_are_unit_float32_rows(space):
    for encode in (space.encode_names, space.encode_properties, space.encode_definitions):
        vectors = encode(["red", "a small green fruit"])
        assert (vectors.shape, vectors.dtype) == ((2, space.dimension), np.float32)
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
        assert encode([]).shape == (0, space.dimension)


def test_a_mention_does_not_depend_on_its_neighbours(space):
    together = space.encode_mentions(MENTIONS)
    alone = np.vstack([space.encode_mentions([mention]) for mention in MENTIONS])
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert len(np.unique(together.round(2), axis=0)) == 4


def test_only_the_context_speaks(space):
    texts = ["a dog or a Dog is red", "a cat or a cat is red", "a cat or a dog is red"]
    dog, cat, mixed = space.encode_mentions([Mention(text, 2, 5) for text in texts])
    np.testing.assert_allclose(dog, cat, atol=1e-5)
    assert not np.allclose(dog, mixed, atol=1e-3)


def test_the_end_of_a_long_text_counts(space):
    texts = ["red " * 5000 + ending for ending in ("river bank", "money bank")]
    river, money = space.encode_mentions([Mention(text, 20006, 20010) for text in texts])
    assert not np.allclose(river, money, atol=1e-3)


def test_a_known_headword_is_removed(space):
    removed = space.encode_definitions(["tomato red fruit"], ["Tomato"])
    np.testing.assert_array_equal(removed, space.encode_definitions(["red fruit"]))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Mention(" ", 0, 1), "Row 1: the text is empty"),
        (Mention("a dog", 2, 9), "Row 1: the span 2:9 is outside"),
        (Mention("a dog", -3, 5), "Row 1: the span -3:5 is outside"),
        (Mention("a dog", 3, 2), "Row 1: the span 3:2 holds no word"),
        (Mention("a \ud800", 0, 1), "Row 1: the text is not valid Unicode"),
        ("dog", "Row 1: expected a Mention"),
    ],
)
def test_a_bad_mention_is_named(space, bad, message):
    with pytest.raises(InputError, match=message):
        space.encode_mentions([MENTIONS[0], bad])


def test_bad_names_are_refused(space):
    with pytest.raises(InputError, match="Row 1: the text is empty"):
        space.encode_names(["dog", ""])
    with pytest.raises(InputError, match="not one string"):
        space.encode_names("dog")


def test_a_saved_space_is_the_same_space(space, tmp_path):
    space.save(tmp_path / "copy")
    copy = ConceptSpace.open(tmp_path / "copy", "copy", torch.float32)
    np.testing.assert_array_equal(copy.encode_mentions(MENTIONS), space.encode_mentions(MENTIONS))
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_the_default_precision_is_close_to_float32(tiny_space):
    exact = ConceptSpace.open(tiny_space, "exact", torch.float32).encode_mentions(MENTIONS)
    assert np.vecdot(exact, load(tiny_space).encode_mentions(MENTIONS)).min() > 0.995


def test_broken_folders_are_explained(tiny_space, tmp_path):
    with pytest.raises(InputError, match=r"no amended\.json"):
        load(tmp_path)
    layout = shutil.copy(tiny_space / "amended.json", tmp_path / "amended.json")
    with pytest.raises(InputError, match="incomplete"):
        load(tmp_path)
    layout.write_text(json.dumps({"format_version": 5}))
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path)


def test_builtins_are_pinned():
    assert builtin.pinned("builtin:small") == "builtin:small@1"
    with pytest.raises(InputError, match="There are builtin:small"):
        builtin.pinned("builtin:huge")


def test_a_builtin_is_assembled_once(tiny_backbone, tiny_substitutes, tmp_path, monkeypatch):
    source, calibration = Source(name=str(tiny_backbone)), Calibration(temperature=0.3)
    parts = builtin.Builtin(source, [source], {"mask": 1}, calibration)
    monkeypatch.setenv("AMENDED_CACHE", str(tmp_path))
    monkeypatch.setitem(builtin.BUILTINS, "builtin:small@1", parts)
    load("builtin:small")
    monkeypatch.delattr("amended.encoders.assembly.substitutes_space")
    space = load("builtin:small")
    assert (space.version, space.calibration) == ("builtin:small@1", calibration)
    expected = load(tiny_substitutes).encode_mentions(MENTIONS)
    np.testing.assert_allclose(space.encode_mentions(MENTIONS), expected, atol=1e-5)


def test_context_weights_mix_the_sentence_encoders_readouts(tiny_backbone):
    source = Source(name=str(tiny_backbone))

    def unscaled(weights):
        encoder = substitutes_space(source, [source], Readouts(weights)).encoders["mention"]
        return encoder.head(encoder.read(MENTIONS)).detach()

    mask, sentence = unscaled({"mask": 1}), unscaled({"sentence": 1})
    assert not torch.allclose(mask, sentence, atol=0.01)
    mixed = unscaled({"mask": 0.5, "sentence": 0.5})
    torch.testing.assert_close(mixed, (mask + sentence) / 2, atol=1e-4, rtol=0)


def test_a_pickle_names_its_model_and_refuses_another(tiny_space, tiny_substitutes, tmp_path):
    space = load(shutil.copytree(tiny_space, tmp_path / "model"))
    pickled = pickle.dumps(space)
    assert len(pickled) < 1000
    assert (pickle.loads(pickled).encode_names(["dog"]) == space.encode_names(["dog"])).all()
    shutil.rmtree(tmp_path / "model")
    shutil.copytree(tiny_substitutes, tmp_path / "model")
    with pytest.raises(InputError, match="no longer holds the model"):
        pickle.loads(pickled)
