"""Telling a lost machine, which is worth another try, from an error that would only recur."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ray import exceptions
from ray.train import ControllerError, WorkerGroupError

from amended.errors import AmendedError
from amended.pipeline.runtime import ray_internals

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
RETRIES = 3
DYING = "Workers keep dying, which often means too little memory"
LOSSES = (
    exceptions.RayActorError,
    exceptions.WorkerCrashedError,
    exceptions.NodeDiedError,
    exceptions.ObjectLostError,
    exceptions.OutOfMemoryError,
)
# What the survivors of a process group say when a peer disappears. NCCL's other errors, such as a
# wrong driver or network interface, would only recur.
BROKEN_GROUP = ("gloo/transport", "Connection closed by", "Connection reset by", "ncclRemoteError")


@contextmanager
def explained() -> Iterator[None]:
    """Raise our own error out of Ray's, or say that Ray's retries have run out."""
    try:
        yield
    except exceptions.RayError as error:
        if _is_loss(cause := root_cause(error)):
            raise AmendedError(f"{DYING}: {cause}") from error
        raise cause from (None if cause is error else error)


def surviving_losses(attempt: Callable[[], Result], progress: Callable[[], object]) -> Result:
    """Repeat a training attempt that lost a worker or node, for as long as attempts get further.

    Ray could restart the same workers, but would wait for ever for a node that is not replaced.
    A new attempt is sized to the cluster that is left.
    """
    fruitless = 0
    while True:
        before = progress()
        try:
            return attempt()
        except Exception as error:
            cause = root_cause(error)
            if not _is_loss(cause):
                raise cause from (None if cause is error else error)
            fruitless = fruitless + 1 if progress() == before else 0
            reason = str(cause).strip().splitlines()[0]
            logger.debug("Lost a worker.", exc_info=error)
            if fruitless == RETRIES:
                hint = DYING
                if _is_broken_group(cause):
                    hint = "Workers keep losing each other; the log file has their own output"
                raise AmendedError(f"{hint}: {cause}") from error
            logger.warning("Lost a worker; going on from what is saved. (%s)", reason)
        # Ray ends the surviving actors only when nothing refers to them, and the traceback does.
        # Until then they hold the CPUs that the next attempt needs.
        del cause
        gc.collect()


def root_cause(error: BaseException) -> BaseException:
    """The exception that our own code raised, out of Ray's wrappers."""
    if isinstance(error, WorkerGroupError):
        causes = [root_cause(failure) for failure in error.worker_failures.values()]
        # An error of our own explains a death, and a death explains the survivors' complaints.
        return min(causes, key=lambda each: (_is_loss(each), _is_broken_group(each)), default=error)
    if isinstance(error, ControllerError):
        return root_cause(error.controller_failure)
    if isinstance(error, exceptions.RayTaskError):
        return root_cause(error.cause)
    return ray_internals.raised_in_training(error)


def _is_loss(error: BaseException) -> bool:
    is_death = isinstance(error, LOSSES) or ray_internals.is_failed_health_check(error)
    return is_death or _is_broken_group(error)


def _is_broken_group(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in BROKEN_GROUP)
