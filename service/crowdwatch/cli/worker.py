"""`crowdwatch worker`."""

import logging
import signal
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from crowdwatch.errors import InputError
from crowdwatch.settings import load_settings

logger = logging.getLogger(__name__)


def worker(
    host: Annotated[str | None, typer.Option(help="The address of the health checks.")] = None,
    port: Annotated[
        int | None, typer.Option(help="Answer /healthz and /readyz on this port.")
    ] = None,
) -> None:
    """Read cameras and find heads. All workers on one Redis share the cameras."""
    from crowdwatch.store import Store
    from crowdwatch.worker import Worker
    from crowdwatch.worker.inference import Inference
    from crowdwatch.worker.probes import serve_probes

    settings = load_settings(host=host, worker_port=port)
    if not settings.redis_url or not settings.secret_key:
        raise InputError(
            "a worker needs CROWDWATCH_REDIS_URL and CROWDWATCH_SECRET_KEY, the same as the API's"
        )
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, since the interrupted one may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    with ExitStack() as stack:
        store = Store(settings.redis_url.get_secret_value(), settings.secret_key.get_secret_value())
        stack.callback(store.close)
        inference = stack.enter_context(Inference.from_settings(settings))
        loop = Worker(store, settings, inference)
        if settings.worker_port is not None:
            checks = {"/healthz": loop.healthy, "/readyz": loop.ready}
            bound = stack.enter_context(serve_probes(settings.host, settings.worker_port, checks))
            logger.info("Health checks are at http://%s:%d/healthz", settings.host, bound)
        logger.info("Worker %s counts with %s", loop.id, inference.detector.description)
        loop.run(stop)
