"""Running the application from a command: on a private Ray, or on the one at `RAY_ADDRESS`."""

import logging
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray
from ray import serve

from amended.encoders.models import ModelReference
from amended.errors import AmendedError, InputError
from amended.pipeline.runtime.cluster import Cluster
from amended.pipeline.runtime.resources import Allocation, Resources
from amended.serving.application import Scale, bind
from amended.serving.contents import Contents
from amended.serving.guard import TOKEN_VARIABLE, is_loopback, token_digest

logger = logging.getLogger(__name__)

APPLICATION = "amended"


@contextmanager
def running(contents: Contents, resources: Resources, host: str, port: int) -> Iterator[str]:
    """Serve resolved contents for the length of the block, and give the server's URL."""
    cluster = Cluster(resources)
    if cluster.is_private:
        _check_free(host, port)
    if not token_digest() and not is_loopback(host):
        logger.warning(
            "Anyone who can reach %s can use this server. Set %s to require a token.",
            *(host, TOKEN_VARIABLE),
        )
    models = [model for model in (contents.model, contents.language_model) if model]
    with ExitStack() as stack:
        stack.callback(cluster.disconnect)
        on_sigterm = signal.getsignal(signal.SIGTERM)
        cluster.connect(metrics=True)
        # Ray's own handler kills its processes at once, and the requests in flight with them.
        signal.signal(signal.SIGTERM, on_sigterm)
        for location in filter(None, [contents.run, contents.glossary, contents.examples, *models]):
            cluster.refuse_local_paths(ModelReference.pin(location).locations)
        if serve.status().proxies:
            raise InputError(
                "Ray Serve is already running on this cluster, at an address of its own. "
                "Add the application to its config, as in cluster/serve.yaml."
            )

        allocation = cluster.reserve()
        logger.info("Loading. The models share those workers.")
        scale = share(allocation, len(models), is_fixed=bool(resources.workers))
        stack.callback(_withdraw)
        try:
            serve.start(http_options={"host": host, "port": port})
            serve.run(bind(contents, scale), name=APPLICATION)
        except (RuntimeError, serve.exceptions.RayServeException) as error:
            raise AmendedError(f"Cannot start the server: {_last_cause(error)}") from error
        if cluster.is_private:
            metrics = f"http://127.0.0.1:{ray.nodes()[0]['MetricsExportPort']}/metrics"
            logger.info("Metrics: %s (with RAY_AUTH_TOKEN as the bearer token)", metrics)
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def share(allocation: Allocation, models: int, *, is_fixed: bool) -> Scale:
    """Put a replica of every model on each worker's CPUs and GPU, so that all of them fit."""
    return Scale(
        min_replicas=allocation.workers if is_fixed else 1,
        max_replicas=allocation.workers,
        cpus=allocation.threads / models,
        gpus=allocation.gpus / models,
        threads=allocation.threads,
    )


def _check_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(f"Cannot listen there: {error}. Give another --host or --port.") from None


def _withdraw() -> None:
    """Let the requests in flight finish, and spare any application that was deployed since."""
    if set(serve.status().applications) <= {APPLICATION}:
        serve.shutdown()
    else:
        serve.delete(APPLICATION)


def _last_cause(error: Exception) -> str:
    """Serve's message holds a replica's whole traceback."""
    causes = re.findall(r"^[\w.]+Error: (.+)", str(error), re.MULTILINE)
    return causes[-1] if causes else str(error)
