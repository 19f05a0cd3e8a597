"""Server-sent events."""

import time
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from sse_starlette import EventSourceResponse

from crowdwatch.api.gate import Caller
from crowdwatch.api.hub import SILENCE_S, Message, reading_message
from crowdwatch.api.routing import VIEWER, routes
from crowdwatch.api.site import Site, TheCaller, TheSite
from crowdwatch.errors import UnavailableError

router = routes("Monitoring")

_RECHECK_S = 1.0


@router.get(
    "/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}},
    openapi_extra=VIEWER,
)
def stream_events(
    site: TheSite,
    caller: TheCaller,
    camera: Annotated[str | None, Query(description="Only this camera's events.")] = None,
) -> Response:
    """Starts with each camera's current `reading`. Then come `reading` (also when a camera goes
    stale), `alert` (`{type, timestamp, data}`), `cameras` (their list or definitions changed) and,
    every 2 s, `ping`. Nothing is replayed: after a lost connection, fetch the open alerts again.
    """
    # Before the stream starts, while a failure can still be a status code.
    site.store.cameras.get(camera) if camera else site.store.cameras.entries()
    return EventSourceResponse(_stream(site, caller, camera), send_timeout=SILENCE_S)


async def _stream(site: Site, caller: Caller, camera: str | None) -> AsyncIterator[bytes]:
    with site.hub.listening() as listener, suppress(UnavailableError):
        yield b"retry: 1000\n\n" + await run_in_threadpool(_current, site, camera)
        checked_s = time.monotonic()
        while batch := await listener.next():
            if time.monotonic() - checked_s > _RECHECK_S:
                if not await site.gate.still_valid(caller):
                    return
                checked_s = time.monotonic()
            if text := _join(batch, camera):
                yield text


def _current(site: Site, camera: str | None) -> bytes:
    readings = site.store.readings.many([camera]) if camera else site.store.readings.all()
    return _join(map(reading_message, readings.values()), camera)


def _join(messages: Iterable[Message], camera: str | None) -> bytes:
    return b"".join(text for about, text in messages if not camera or about in (None, camera))
