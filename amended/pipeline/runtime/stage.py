"""What a stage is: inputs and settings that decide one output folder, and how to build it."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from amended.pipeline.inputs import Input
from amended.storage.manifest import Manifest, RowCounts, digest

if TYPE_CHECKING:
    from amended.pipeline.runtime.work import Work

MEGABYTE = 2**20
SMALL_MODEL_SECONDS = 240
"""Of one core. A model has every core in the command's own process too, and only scales worse."""


@dataclass(frozen=True)
class Outcome:
    """What building found out; it goes to the manifest and to MLflow."""

    rows: RowCounts = field(default_factory=RowCounts)
    metrics: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    """The files of the output that was built on which stay as they are."""


def precision_of(parts: Iterable[str | None]) -> dict[str, str]:
    """The detail that says what the parts were computed in. A cluster's machines can differ."""
    return {"precision": ", ".join(sorted(set(filter(None, parts))))}


class Stage:
    """One step of the pipeline, which does not know where it runs.

    Every attribute that is an `Input` is checked before any work starts, and is part of the
    fingerprint under the attribute's name. So `name`, those names and the keys of `settings` are
    stored formats: changing one makes finished runs unfinished.
    """

    name: str
    small_size: float = MEGABYTE
    """Inputs of up to this many bytes gain nothing from Ray."""
    registers: str | None = None
    """Set if the output is a model: the suffix of its name in the MLflow registry."""
    updated_by: str | None = None
    """The role of an input that may change with no --overwrite; `build_on` is then called."""
    out: str = ""
    """The output's folder, once a session runs the stage."""

    def settings(self) -> dict[str, Any]:
        """Whatever decides the output besides the inputs."""
        return {}

    def build(self, work: "Work") -> Outcome:
        """Write the output's files under `work.staging`."""
        raise NotImplementedError

    def can_update(self, earlier: str) -> bool:
        """Whether a finished output that differs in `updated_by` alone is replaced unasked."""
        return True

    def summary(self, manifest: Manifest) -> str:
        """What an output holds, for the closing line."""
        rows = manifest.rows
        dropped = sum(rows.dropped.values())
        return f"{rows.read:,} rows read, {rows.written:,} written, {dropped:,} dropped"

    def build_on(self, earlier: str) -> None:
        """Take note of a whole output that differs in `updated_by` alone, to use it again."""

    def declared(self) -> dict[str, Input]:
        """The inputs that were given, by role."""
        return {role: each for role, each in vars(self).items() if isinstance(each, Input) and each}

    def check(self, planned: Container[str] = ()) -> list[str]:
        """Refuse bad inputs, and give their URIs. `planned` outputs are not there yet."""
        # The model comes last, since checking it may need the network.
        in_order = sorted(self.declared().items(), key=lambda item: item[0] == "model")
        return [uri for _, each in in_order for uri in each.check(planned)]

    def is_small(self) -> bool:
        """Whether Ray would take longer to start than it saves."""
        return sum(each.size() for each in self.declared().values()) <= self.small_size

    def wanted(self) -> Manifest:
        """The part of the manifest that is known before building, from the inputs as they are."""
        found = {role: each.fingerprint() for role, each in self.declared().items()}
        inputs, settings = {role: each for role, each in found.items() if each}, self.settings()
        fingerprint = digest([self.name, inputs, settings])
        return Manifest(stage=self.name, fingerprint=fingerprint, inputs=inputs, settings=settings)
