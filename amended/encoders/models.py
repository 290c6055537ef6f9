"""A MODEL as users name it: built in, in the MLflow registry, or a folder on any storage."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from amended import pretrained
from amended.encoders import builtin
from amended.errors import InputError
from amended.storage import models, uris
from amended.storage.manifest import Manifest, find_manifest, fingerprint

if TYPE_CHECKING:
    from amended.encoders.space import ConceptSpace

INT8 = "+int8"


@dataclass(frozen=True)
class ModelReference:
    """A MODEL in a form that means the same tomorrow, on any machine and in any directory."""

    uri: str
    kind: Literal["builtin", "registered", "stored"]
    suffix: str = ""
    """`INT8`, if it is to compute in eight bits. Its vectors then count as another model's."""

    @classmethod
    def pin(cls, model: str | os.PathLike[str]) -> "ModelReference":
        """Fix a built-in model's version, an alias's target, or a relative path."""
        model = os.fspath(model)
        if model.endswith(INT8):
            return replace(cls.pin(model.removesuffix(INT8)), suffix=INT8)
        if model == builtin.GPT2.partition("@")[0]:
            return cls(builtin.GPT2, "builtin")
        if model.startswith("builtin:"):
            return cls(model if "@" in model else builtin.pinned(model), "builtin")
        if model.startswith(models.REGISTRY_SCHEME):
            return cls(models.pin_version(model), "registered")
        return cls(uris.resolve(model), "stored")

    @classmethod
    def behind(cls, output: str, manifest: Manifest) -> "ModelReference":
        """The model that made a folder of vectors. No other's can be compared with them."""
        recorded = manifest.details["model"]
        # A run that was moved or downloaded has taken its model along.
        beside = uris.join(output.rpartition("/")[0], "model") + INT8 * recorded.endswith(INT8)
        for candidate in (beside, recorded):
            model = cls.pin(candidate)
            there = model.kind != "stored" or uris.exists(uris.join(model.uri, "amended.json"))
            if there and (model.kind == "builtin" or model.identity() == manifest.inputs["model"]):
                return model
        raise InputError(
            f"{output} was made by a model that is no longer at {recorded}: it was moved, or "
            "replaced by another. Put it back, or run `amended embed --overwrite` with the new one."
        )

    @property
    def name(self) -> str:
        """The MODEL that `pin` turns into this reference again."""
        return self.uri + self.suffix

    @property
    def stored(self) -> "ModelReference":
        """The same model in the precision of its weights."""
        return replace(self, suffix="")

    @property
    def is_builtin_gpt2(self) -> bool:
        """The other built-in models are concept spaces."""
        return self.uri in builtin.GPT2_VERSIONS

    @property
    def locations(self) -> list[str]:
        """Its folder, if it is named by one."""
        return [self.uri] if self.kind == "stored" else []

    def identity(self) -> str:
        """What tells this model from any other, and stays the same when it is moved."""
        if self.kind == "builtin":
            return self.name
        folder = self.uri if self.kind == "stored" else str(self.stored.folder())
        if not uris.is_folder(folder):
            raise InputError(f"{folder}: no such model folder.")
        if find_manifest(folder) is None and not uris.exists(uris.join(folder, "amended.json")):
            raise InputError(f"{folder} is not a finished model: it has no amended.json.")
        return fingerprint([folder]) + self.suffix

    def check(self) -> None:
        """Refuse a model that is unfinished, damaged or out of reach, without loading it."""
        self.identity()
        if self.kind == "builtin":
            builtin.check_available(self.uri if self.is_builtin_gpt2 else builtin.pinned(self.uri))

    def folder(self) -> Path:
        """A local folder, which is assembled or downloaded once per machine."""
        if self.suffix:
            raise InputError(f"{self.name}: int8 is not for training or for language models.")
        if self.is_builtin_gpt2:
            raise InputError(
                f"{self.uri} is a language model, for `teach` and `load_language_model`."
            )
        if self.kind == "builtin":
            return builtin.folder(builtin.pinned(self.uri))
        if self.kind == "registered":
            return models.registered_folder(self.uri)
        return models.stored_folder(self.uri)


def load(model: str | os.PathLike[str]) -> "ConceptSpace":
    """Open a concept space.

    Args:
        model: A folder, an s3:// URI, `models:/NAME@ALIAS`, or a name such as `builtin:small`.
            With `+int8` after it, the model computes in eight bits, on an x86 processor.

    >>> amended.load("builtin:small").encode_names(["tomato", "ice cream"]).shape
    (2, 384)
    """
    reference = ModelReference.pin(model)
    folder = reference.stored.folder()
    pretrained.import_libraries()
    from amended.encoders import int8  # Importing PyTorch takes seconds.
    from amended.encoders.space import ConceptSpace
    from amended.hardware import default_device

    version = reference.name if reference.kind == "builtin" else os.fspath(model)
    space = ConceptSpace.open(folder, version)
    space.reference = reference
    if reference.kind == "builtin":
        space.layout.calibration = builtin.calibration(reference.uri)
    if reference.suffix or (space.layout.eight_bits and int8.is_supported(default_device())):
        space.quantise()
    return space


def load_same(reference: ModelReference, identity: str) -> "ConceptSpace":
    """Open the model that a pickle names. Vectors in the pickle would fit no other."""
    if reference.identity() != identity:
        raise InputError(f"{reference.uri} no longer holds the model that was pickled.")
    return load(reference.name)
