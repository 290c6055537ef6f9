"""The training loop, for one process or for each worker of a process group."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import bf16_compress_hook
from torch.nn.parallel import DistributedDataParallel

from amended.errors import AmendedError
from amended.fitting import distributed
from amended.fitting.checkpoint import Point, TrainingState, changeable
from amended.fitting.objective import Course, Objective, Phase
from amended.fitting.settings import TrainingSettings
from amended.fitting.stored import StoredRows
from amended.hardware import attention_kernels, default_device, has_bfloat16

POINTS_PER_CURVE = 200


class Monitor:
    """Watches training and keeps its checkpoints. This one does neither."""

    checkpoint_seconds = math.inf

    def on_preparing(self, phase: str, done: int, total: int) -> None:
        """Called whenever an objective reports on the work that it does ahead of its steps."""

    def on_step(self, phase: str, step: int, steps: int) -> None:
        """Called on every worker after each optimiser step."""

    def on_point(self, point: Point) -> None:
        """Called on every worker for each new point of a loss curve."""

    def on_checkpoint(self, state: TrainingState) -> None:
        """Called on every worker, at the same step, once `checkpoint_seconds` have passed.

        The state holds the model's own tensors, so it must be saved before this returns.
        """


def train(
    course: Course,
    phases: Iterable[Phase],
    monitor: Monitor | None = None,
    state: TrainingState | None = None,
) -> TrainingState:
    """Train each phase on this worker's shards, going on from `state` if there is one.

    Each objective is left with its best weights, which may be those it started with.
    """
    monitor, state = monitor or Monitor(), state or TrainingState()
    # A checkpoint goes on where it was, though a later release may put a new phase before that.
    begun = {point.phase for point in state.progress.curve}
    for phase in dropwhile(lambda each: begun and each.name not in begun, phases):
        torch.manual_seed(phase.settings.seed)
        objective = course.objective(phase.name).to(default_device())
        if phase.name not in state.progress.finished:
            _PhaseTrainer(objective, phase, monitor, state).run()
        state.restore_best(phase.name, objective)
        objective.eval()
    return state


def learning_rate(step: int, steps: int, settings: TrainingSettings, decays: bool = True) -> float:
    """Linear warm-up, then cosine decay, for a step counted from 0."""
    warmup = round(settings.warmup_share * steps)
    if step < warmup:
        return settings.learning_rate * (step + 1) / warmup
    share = (step - warmup) / (steps - warmup) if decays else 0
    return settings.learning_rate * (1 + math.cos(math.pi * share)) / 2


class _PhaseTrainer:
    def __init__(
        self, objective: Objective, phase: Phase, monitor: Monitor, state: TrainingState
    ) -> None:
        self.objective, self.monitor, self.state = objective, monitor, state
        self.name, self.settings, self.progress = phase.name, phase.settings, state.progress
        self.device = default_device()
        self.mixed_precision = objective.mixed_precision and has_bfloat16(self.device)
        vars(objective)["report"] = partial(monitor.on_preparing, phase.name)
        self.rows, self.validation = objective.eval().prepare(phase.train, phase.validation)
        self.validation = objective.load(self.validation, training=False)
        self.batch_size = math.ceil(self.settings.batch_size / distributed.world_size())
        if isinstance(self.rows, StoredRows) and len(self.rows.blocks) > 1:
            sizes = [block.rows for block in self.rows.blocks]
        else:
            (rows,) = self.rows if isinstance(self.rows, StoredRows) else [self.rows]
            self.rows, sizes = objective.load(rows, training=True), [len(rows)]
        self.batch_counts = -(-np.array(sizes) // self.batch_size)
        self.parameters = [value for value in objective.parameters() if value.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [value for value in self.parameters if value.dim() > 1]},
            {"params": [value for value in self.parameters if value.dim() <= 1], "weight_decay": 0},
        ]
        self.optimizer = torch.optim.AdamW(
            groups,
            weight_decay=self.settings.weight_decay,
            fused=True,
        )
        self.model: torch.nn.Module = objective
        if distributed.world_size() > 1 and self.parameters:
            self.model = DistributedDataParallel(
                objective, broadcast_buffers=False, gradient_as_bucket_view=True
            )
            if self.mixed_precision and self.device.type == "cuda":
                # Gradients were computed in bfloat16, and sending them is most of a small step.
                self.model.register_comm_hook(None, bf16_compress_hook)

    def run(self) -> None:
        settings, progress = self.settings, self.progress
        batches = int(self.batch_counts.sum())
        per_epoch = math.ceil(batches / settings.gradient_accumulation)
        steps = per_epoch * settings.epochs if self.parameters else 0
        steps = min(steps, settings.max_steps or steps)
        validate_every = math.ceil(per_epoch / settings.validations_per_epoch)
        if progress.step:
            self._restore()
        else:
            self._validate()

        checkpointed, losses, coming = time.monotonic(), [], None
        while progress.step < steps and progress.validations_since_best < settings.patience:
            epoch, position = divmod(progress.step, per_epoch)
            first = position * settings.gradient_accumulation
            if coming is None or not position:
                coming = self._batches(epoch, first)
            started = time.monotonic()
            rate = learning_rate(progress.step, steps, settings, self.objective.decays)
            loss = self._step(coming, min(settings.gradient_accumulation, batches - first), rate)
            # One exchange, so that all workers fail, and checkpoint, at the same step.
            overdue = loss.new_tensor(started - checkpointed >= self.monitor.checkpoint_seconds)
            summed_loss, checkpoint_due = distributed.total(torch.stack([loss, overdue])).tolist()
            progress.step += 1
            progress.seconds += time.monotonic() - started
            losses.append(self._finite(summed_loss / distributed.world_size()))
            self.monitor.on_step(self.name, progress.step, steps)
            if progress.step % math.ceil(steps / POINTS_PER_CURVE) == 0:
                self._record("loss", float(np.mean(losses)))
                losses.clear()
            ends_epoch = position + 1 == per_epoch or progress.step == steps
            if ends_epoch or (position + 1) % validate_every == 0:
                self._validate()
            if checkpoint_due:
                self._checkpoint()
                checkpointed = time.monotonic()

        self.objective.zero_grad()
        progress.finished.append(self.name)
        progress.step, progress.best_loss, progress.validations_since_best = 0, None, 0
        self.monitor.on_checkpoint(self.state)

    def _batches(self, epoch: int, skipped: int) -> Iterator[pa.Table]:
        """An epoch's batches after the first few. Blocks that hold only those are not read."""
        generator = np.random.default_rng([self.settings.seed, epoch])
        if not isinstance(self.rows, StoredRows):
            batches = self.objective.batches(self.rows, self.batch_size, generator)
            yield from map(self.rows.take, batches[skipped:])
            return
        order = generator.permutation(len(self.rows.blocks))
        done = self.batch_counts[order].cumsum() <= skipped
        skipped -= self.batch_counts[order[done]].sum()
        blocks = self.rows.read([self.rows.blocks[number] for number in order[~done]])
        for number, block in zip(order[~done], blocks, strict=True):
            rows = self.objective.eval().load(block, training=True)
            generator = np.random.default_rng([self.settings.seed, epoch, number + 1])
            batches = self.objective.batches(rows, self.batch_size, generator)
            yield from map(rows.take, batches[skipped:])
            skipped = 0

    def _step(self, batches: Iterator[pa.Table], count: int, rate: float) -> Tensor:
        self.optimizer.zero_grad()
        mean_loss = torch.zeros((), device=self.device)
        for number in range(1, count + 1):
            batch = next(batches)  # One at a time, since the next may load another block.
            if number == 1:  # This makes the random state a function of the checkpoint's step.
                self._seed(self.progress.step + 1)
            self.objective.train()
            local = number < count and isinstance(self.model, DistributedDataParallel)
            alone = self.model.no_sync() if local else nullcontext()  # type: ignore[operator]
            with alone, attention_kernels():
                loss = self._loss(self.model, batch) / count
                loss.backward()
            self.progress.rows += len(batch) * distributed.world_size()
            mean_loss += loss.detach()
        if self.settings.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.max_gradient_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        return mean_loss

    @torch.no_grad()
    def _validate(self) -> None:
        self._seed(0)
        self.objective.eval()
        generator = np.random.default_rng(self.settings.seed)
        sums = torch.zeros(2, device=self.device)  # loss times rows, rows
        for batch in self.objective.batches(self.validation, self.batch_size, generator):
            sums[0] += self._loss(self.objective, self.validation.take(batch)) * len(batch)
            sums[1] += len(batch)
        weighted_loss, rows = distributed.total(sums).tolist()
        loss = self._finite(weighted_loss / rows)
        self._record("validation_loss", loss)
        if self.progress.best_loss is None or loss < self.progress.best_loss:
            self.progress.best_loss, self.progress.validations_since_best = loss, 0
            self.state.keep_best(self.name, self.objective)
        else:
            self.progress.validations_since_best += 1

    def _loss(self, model: torch.nn.Module, batch: pa.Table) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision):
            return model(batch).float()

    def _seed(self, step: int) -> None:
        sequence = np.random.SeedSequence([self.settings.seed, step, distributed.rank()])
        torch.manual_seed(int(sequence.generate_state(1)[0]))

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise AmendedError(
                f"The {self.name} loss is {loss} at step {self.progress.step}. "
                f"Try a learning_rate below {self.settings.learning_rate:g}."
            )
        return loss

    def _record(self, metric: str, value: float) -> None:
        point = Point(phase=self.name, metric=metric, step=self.progress.step, value=value)
        self.progress.curve.append(point)
        self.monitor.on_point(point)

    def _checkpoint(self) -> None:
        moments = {
            f"{number}.{name}": value
            for number, values in self.optimizer.state_dict()["state"].items()
            for name, value in values.items()
        }
        self.monitor.on_checkpoint(
            replace(self.state, weights=changeable(self.objective), optimizer=moments)
        )

    def _restore(self) -> None:
        self.objective.load_state_dict(self.state.weights, strict=False)
        self.state.weights = {}
        saved = self.optimizer.state_dict()
        for key, value in self.state.optimizer.items():
            number, name = key.split(".")
            saved["state"].setdefault(int(number), {})[name] = value.clone()
        self.optimizer.load_state_dict(saved)
        self.state.optimizer = {}
