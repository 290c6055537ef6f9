"""What a stage is: inputs and settings that decide one output folder, and how to build it."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from amended.models import ModelReference
from amended.pipeline.runtime.resources import Allocation
from amended.storage import uris
from amended.storage.manifest import Manifest, RowCounts, digest, fingerprint
from amended.storage.parquet import write_table

if TYPE_CHECKING:
    from amended.data.tables import Rows
    from amended.pipeline.runtime.cluster import Cluster

logger = logging.getLogger(__name__)


@dataclass
class Work:
    """What a stage builds with. Only what it writes under `staging` ends up in its output."""

    staging: str
    scratch: str
    """Kept until the output is finished, so that a resumed stage finds it again."""
    cluster: "Cluster"
    log_points: Callable[[Sequence[dict[str, Any]]], None]
    _announced: Allocation | None = None

    def allocate(self, *, runs_model: bool = True, alone: bool = False) -> Allocation:
        """Connect to Ray, and say which workers the next step gets."""
        allocation = self.cluster.allocate(runs_model=runs_model, alone=alone)
        if allocation != self._announced:
            logger.info("Using %s.", allocation)
            self._announced = allocation
        self.cluster.connect()
        return allocation

    def account(self, tables: Mapping[str, "Rows"]) -> Counter[str]:
        """Save the rows that readers rejected, and count all that they dropped."""
        dropped: Counter[str] = Counter()
        for role, table in tables.items():
            dropped.update({f"{role}: {reason}": n for reason, n in table.dropped.items()})
            if table.rejected.num_rows:
                write_table(uris.join(self.staging, f"_rejected-{role}.parquet"), table.rejected)
        return dropped


@dataclass(frozen=True)
class Outcome:
    """What building found out; it goes to the manifest and to MLflow."""

    rows: RowCounts = field(default_factory=RowCounts)
    metrics: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """One step of the pipeline. Making one checks its inputs, and needs no Ray."""

    name: str
    out: str | None
    """None for a result that is only shown."""
    build: Callable[[Work], Outcome]
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The files, folders and globs that it reads, by role."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None
    """The MODEL that it uses, as `pin_model` gives it."""
    registers: str | None = None
    """Set if the output is a model: the suffix of its name in the MLflow registry."""

    def wanted(self) -> Manifest:
        """The part of the manifest that is known before building."""
        inputs = {role: fingerprint(paths) for role, paths in self.sources.items() if paths}
        if self.model:
            inputs["model"] = ModelReference.pin(self.model).identity()
        return Manifest(
            stage=self.name,
            fingerprint=digest([self.name, inputs, self.settings]),
            inputs=inputs,
            settings=dict(self.settings),
        )

    def inputs(self) -> list[str]:
        """Every URI that it reads."""
        read = [uri for paths in self.sources.values() for uri in paths]
        return read + model_locations(self.model)


def pin_model(model: str) -> str:
    """A MODEL in a form that means the same tomorrow, and in any working directory."""
    return ModelReference.pin(model).uri


def model_locations(model: str | None) -> list[str]:
    """The folder of a MODEL, if it is named by one."""
    return ModelReference.pin(model).locations if model else []


def backbone_locations(*backbones: str | None) -> list[str]:
    """Those of the BACKBONEs that are folders and not hub names."""
    given = [backbone for backbone in backbones if backbone]
    return [uris.resolve(name) for name in given if uris.is_remote(name) or uris.exists(name)]
