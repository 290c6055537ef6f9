"""The Ray Serve application: the API in front of one deployment for each model."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from amended.errors import InputError, ReplacedError
from amended.pipeline.runtime.ray_internals import keep_replica_to_loopback
from amended.serving.api import create_api
from amended.serving.contents import Contents, resolve
from amended.serving.errors import UnavailableError
from amended.serving.guard import token_digest
from amended.serving.replies import CompletionChunk, Status
from amended.serving.requests import Complete, Request
from amended.serving.turns import Turns

API, SPACE, LANGUAGE_MODEL = "api", "concept-space", "language-model"
MAX_BATCH_SIZE = {SPACE: 32, LANGUAGE_MODEL: 8}
MAX_QUEUED_REQUESTS = 64
# Far more than the models admit, so that it is the API that refuses, in JSON, and not Ray's proxy.
MAX_API_REQUESTS = 1024
SECONDS_TO_ANSWER = 120
SECONDS_TO_REPORT_STATUS = 3
# Shorter, so that Serve knows of a replica's death by the time that its silence is in question.
SECONDS_BETWEEN_HEALTH_CHECKS = 1


@dataclass(frozen=True)
class Scale:
    """How many replicas each model has, and what one gets. A Serve config can override it."""

    min_replicas: int = 1
    max_replicas: int = 4
    cpus: float = 1
    gpus: float = 0
    threads: int | None = None
    """By default, Ray gives a replica one thread for each of its CPUs."""


class ModelReplica:
    """Hands the short requests that have arrived to a model as one batch; long ones take turns."""

    def __init__(self, role: str, model: str, contents: Contents, threads: int | None) -> None:
        keep_replica_to_loopback()
        os.environ["AMENDED_DEVICE"] = "cuda" if ray.get_gpu_ids() else "cpu"
        # Imported here, so that the API's replicas and the command never load PyTorch.
        import torch

        from amended.serving.concept_space import ConceptSpaceService
        from amended.serving.language_model import LanguageModelService

        if threads:
            torch.set_num_threads(threads)
        self.service: Any = (
            ConceptSpaceService(model, contents.run, contents)
            if role == SPACE
            else LanguageModelService(model)
        )
        self.turns = Turns()

    async def reconfigure(self, config: dict[str, int]) -> None:
        """Serve calls this with `user_config`, at the start and whenever that changes."""
        self._answer.set_max_batch_size(config["max_batch_size"])  # type: ignore[attr-defined]

    async def status(self) -> Status:
        return self.service.status

    async def answer(self, request: Request) -> Any:
        if self.service.is_short(request):
            reply = await self._answer(request)
        else:  # Serve cancels this call when the client hangs up, which ends the work.
            (reply,) = await self.turns.run(self.service.answer, [request])
        # A bad request travels back as a value; only real failures are logged and counted.
        if isinstance(reply, Exception) and not isinstance(reply, InputError | ReplacedError):
            raise reply
        return reply

    async def stream(self, request: Complete) -> AsyncIterator[CompletionChunk | InputError]:
        try:
            async for chunk in self.turns.iterate(self.service.stream(request)):
                yield chunk
        except InputError as error:
            yield error

    # No waiting: a lone request starts at once, and a batch forms while the model is busy.
    @serve.batch(batch_wait_timeout_s=0)
    async def _answer(self, batch: list[Request]) -> list[Any]:
        return await self.turns.run(self.service.answer, batch)


class RemoteModel:
    """A model's deployment, as the API's `Backend`."""

    def __init__(self, handle: DeploymentHandle) -> None:
        self.name = handle.deployment_name.replace("-", " ")
        self._handle, self._answer, self._status = handle, handle.answer, handle.status
        self._stream = handle.options(method_name="stream", stream=True)
        self._loaded: Status | None = None

    async def answer(self, request: Request) -> Any:
        async with self._waiting(SECONDS_TO_ANSWER, response := self._answer.remote(request)):
            return _unless_refused(await response)

    async def stream(self, request: Complete) -> AsyncGenerator[CompletionChunk, None]:
        response: Any = self._stream.remote(request)
        try:
            while True:
                async with self._waiting(SECONDS_TO_ANSWER, response):
                    chunk = await anext(response, None)
                if chunk is None:
                    return
                yield _unless_refused(chunk)
        except (GeneratorExit, asyncio.CancelledError):
            response.cancel()
            raise

    async def status(self) -> Status:
        await self.check()
        if self._loaded is None:
            raise self._overloaded()
        return self._loaded

    async def check(self) -> None:
        """The question waits in line with the requests, so without an answer Serve is asked."""
        try:
            async with self._waiting(SECONDS_TO_REPORT_STATUS, response := self._status.remote()):
                self._loaded = await response
        except UnavailableError:
            if not await asyncio.to_thread(self._has_running_replica):
                raise self._not_running() from None

    def _has_running_replica(self) -> bool:
        application = serve.status().applications.get(self._handle.app_name)
        deployment = (
            application.deployments.get(self._handle.deployment_name) if application else None
        )
        return deployment is not None and "RUNNING" in deployment.replica_states

    @asynccontextmanager
    async def _waiting(self, seconds: float, response: Any) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except BackPressureError:
            raise self._overloaded() from None
        except (TimeoutError, ray.exceptions.RayActorError, DeploymentUnavailableError):
            response.cancel()
            raise self._not_running() from None

    def _overloaded(self) -> UnavailableError:
        return UnavailableError(f"The {self.name} is overloaded. Try again soon.")

    def _not_running(self) -> UnavailableError:
        return UnavailableError(
            f"The {self.name} is starting, restarting or too busy. Try again soon."
        )


def _unless_refused(reply: Any) -> Any:
    if isinstance(reply, InputError | ReplacedError):
        raise reply
    return reply


@serve.ingress()
class ApiReplica:
    """Validates requests and passes them on. It holds no model."""

    def __init__(self, models: dict[str, DeploymentHandle], digest: bytes | None) -> None:
        keep_replica_to_loopback()
        remote = {role: RemoteModel(handle) for role, handle in models.items()}
        self.api = create_api(remote.get(SPACE), remote.get(LANGUAGE_MODEL), digest)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self.api


def build(args: Contents) -> serve.Application:
    """The application of a Serve config whose `import_path` names this function."""
    return bind(resolve(args), Scale())


def bind(contents: Contents, scale: Scale) -> serve.Application:
    """The application for contents that have been resolved."""
    models = {
        role: _model_deployment(role, scale).bind(role, model, contents, scale.threads)
        for role, model in [(SPACE, contents.model), (LANGUAGE_MODEL, contents.language_model)]
        if model
    }
    api = serve.deployment(
        name=API,
        ray_actor_options={"num_cpus": 0},
        max_ongoing_requests=MAX_API_REQUESTS,
        max_queued_requests=MAX_API_REQUESTS,
    )
    return api(ApiReplica).bind(models, token_digest())


def _model_deployment(role: str, scale: Scale) -> serve.Deployment:
    batch = MAX_BATCH_SIZE[role]
    return serve.deployment(
        name=role,
        ray_actor_options={"num_cpus": scale.cpus, "num_gpus": scale.gpus},
        user_config={"max_batch_size": batch},
        # One batch runs while the next one forms.
        max_ongoing_requests=2 * batch,
        max_queued_requests=MAX_QUEUED_REQUESTS,
        health_check_period_s=SECONDS_BETWEEN_HEALTH_CHECKS,
        autoscaling_config={
            "min_replicas": scale.min_replicas,
            "max_replicas": scale.max_replicas,
            "target_ongoing_requests": batch,
        },
    )(ModelReplica)
