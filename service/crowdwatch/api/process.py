"""The process behind `serve`, `api` and `demo`: its parts, started and stopped in order."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from crowdwatch.api.app import create_app
from crowdwatch.api.gate import Gate
from crowdwatch.api.hub import Hub
from crowdwatch.api.loops import Loop, Loops
from crowdwatch.api.server import Server, address, listen
from crowdwatch.api.site import Site
from crowdwatch.config.site_file import SiteFile
from crowdwatch.data_folder import key_path, locked, store_id_path, with_generated_key
from crowdwatch.errors import UnavailableError
from crowdwatch.monitor import Monitor
from crowdwatch.notify import Notifier
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.access import digest
from crowdwatch.store.own_redis import own_redis
from crowdwatch.worker import Worker
from crowdwatch.worker.inference import Inference

log = logging.getLogger(__name__)


class _LateStart:
    """Opens the store once Redis is there. Until then, the API answers 503."""

    def __init__(self, start: Callable[[], None]) -> None:
        self._start = start

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(1):
            try:
                self._start()
            except UnavailableError:
                continue
            stop.wait()

    def healthy(self) -> bool:
        return True


def run(given: Settings, site_file: SiteFile, *, alone: bool) -> None:
    """Blocks until a signal. `alone` adds a worker and, without a URL for one, a Redis."""
    with ExitStack() as stack:
        if alone:
            stack.enter_context(locked(given.data_dir))
        listener = stack.enter_context(listen(given))
        settings = with_generated_key(with_generated_key(given, "api_key"), "secret_key")
        assert settings.secret_key
        if settings.redis_url:
            redis_url = settings.redis_url.get_secret_value()
        else:
            redis_url = stack.enter_context(own_redis(settings.data_dir))
        store = Store(redis_url, settings.secret_key.get_secret_value())
        stack.callback(store.close)
        inference = stack.enter_context(Inference.from_settings(settings))

        hub = Hub(store)
        loops: dict[str, Loop] = {
            "monitor": Monitor(store, settings),
            "notifier": Notifier(store, settings),
            "events": hub,
        }
        if alone:
            loops["worker"] = Worker(store, settings, inference)
            _recall(store, store_id_path(settings))
        try:
            _open(store, site_file)
        except UnavailableError as error:
            if alone:
                raise
            log.warning("%s; trying again each second", error)
            loops["start-up"] = _LateStart(partial(_open, store, site_file))
        site = Site(settings, store, inference, Loops(loops), Gate(store, settings), hub)

        url = address(settings, listener)
        lines = [f"crowdwatch is running at {url}", f"  Detector: {inference.detector.description}"]
        if not given.api_key:
            lines.append(f"  The admin key is in {key_path(settings, 'api_key')}")
        if alone and (token := _first_link(site)):
            link = f"{(settings.public_url or url).rstrip('/')}/sign-in?token={token}"
            lines.append(f"  Open the console (signs in once): {link}")
        server = Server(create_app(site), settings, partial(print, "\n".join(lines), flush=True))
        if not alone:
            # A thousand cameras' readings are many small objects without cycles, and searching
            # them took a fifth of the monitor's time. A worker's frames must not wait so long.
            gc.freeze()
            gc.set_threshold(20_000)
        stack.enter_context(site.loops.running())
        server.run([listener])


def _recall(store: Store, note: Path) -> None:
    known_id = store.id = (note.exists() and note.read_text()) or None
    store.open()
    if not known_id:
        note.write_text(str(store.id))


def _open(store: Store, site_file: SiteFile) -> None:
    store.open()
    before = store.cameras.all()
    store.apply_config(site_file.cameras, site_file.webhooks)
    for id in before.keys() - store.cameras.all().keys():
        log.warning("The camera %s is no longer watched: --config and --camera leave it out", id)
        store.audit.record("crowdwatch", None, "camera.deleted", id, "no longer configured")


def _first_link(site: Site) -> str | None:
    """Only at a site's first start, because output often ends up in a log."""
    entries, _ = site.store.audit.page(None, 1000)
    if not site.settings.api_key or any(e.address or e.action == "link.created" for e in entries):
        return None
    site.store.audit.record("crowdwatch", None, "link.created", "admin")
    return site.store.access.create_link(digest(site.settings.api_key.get_secret_value()))
