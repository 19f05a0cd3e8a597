"""Calls an outside URL while the whole chain works, so that its silence means trouble."""

import asyncio
import logging

from crowdwatch.errors import UnavailableError
from crowdwatch.notify.http import call
from crowdwatch.store import Store

log = logging.getLogger(__name__)

EVERY_S = 10.0

_MAX_LAG_S = 5


def broken_link(store: Store) -> str | None:
    """What would keep a crowd from being reported now, if anything."""
    store.check()
    lag_s = store.counters.all().get("monitor_lag_s", _MAX_LAG_S)
    if lag_s >= _MAX_LAG_S or not store.roles.held("monitor"):
        return "the monitor is stopped or behind"
    statuses = {reading.status for reading in store.readings.all(groups=False).values()}
    if "stale" in statuses or all(worker.trouble for worker in store.leases.workers()):
        return "a worker is missing"
    if statuses and "ok" not in statuses:
        return "no camera can be counted"
    return next((alert.message for alert in store.alerts.open() if alert.camera is None), None)


async def beat(store: Store, url: str) -> None:
    reported = None
    while True:
        try:
            trouble = await asyncio.to_thread(broken_link, store)
        except UnavailableError as error:
            trouble = str(error)
        broken = trouble is not None
        trouble = trouble or (await call("GET", url)).error
        if trouble != reported:
            log.info("Heartbeat: %s", f"not sent, as {trouble}" if trouble else "sent")
        reported = trouble
        await asyncio.sleep(min(2, EVERY_S) if broken else EVERY_S)
