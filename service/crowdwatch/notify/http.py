"""One HTTP request to a receiver, within a deadline. Nothing here ever quotes its URL."""

import asyncio
import functools
import ipaddress
import logging
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from crowdwatch.errors import InputError
from crowdwatch.store.receiver import refuse_link_local

DEADLINE_S = 10.0

# These libraries log whole URLs and headers below this level.
logging.getLogger("httpx").setLevel(logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)

_tls = functools.cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Attempt:
    error: str | None = None
    """None for a success."""
    status_code: int | None = None
    retry_after_s: float = 0


async def warm_up() -> None:
    """Load what the first request would otherwise wait for, while no alert is waiting."""
    async with httpx.AsyncClient(verify=_tls(), trust_env=False):
        pass


async def call(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
) -> Attempt:
    """Only 2xx is a success. Redirects are not followed, and the reply's body is never read."""
    try:
        async with asyncio.timeout(DEADLINE_S):
            addresses = await resolve(httpx.URL(url).raw_host.decode())
            on_site = addresses and not any(ipaddress.ip_address(a).is_global for a in addresses)
            async with (
                # A proxy in the environment is for the internet, not for the site's own network.
                httpx.AsyncClient(verify=_tls(), trust_env=not on_site, timeout=None) as client,
                client.stream(
                    method,
                    url,
                    headers=httpx.Headers({"user-agent": "crowdwatch"} | dict(headers or {})),
                    content=body,
                    extensions={"trace": _check_peer},
                ) as reply,
            ):
                error = None if reply.is_success else f"it answered {reply.status_code}"
                return Attempt(error, reply.status_code, _retry_after_s(reply.headers))
    except TimeoutError:
        return Attempt(f"no answer within {DEADLINE_S:g} s")
    except InputError as error:
        return Attempt(str(error))
    except httpx.ConnectError as error:
        return Attempt(f"cannot connect: {error}")
    except Exception as error:  # Whatever one receiver provokes must not reach the others.
        return Attempt(f"the request failed ({type(error).__name__})")


async def resolve(host: str) -> list[str]:
    """The host's addresses, none of them link-local. Empty if only a proxy can look it up."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    addresses = [str(entry[4][0]) for entry in found]
    for address in addresses:
        refuse_link_local(address)
    return addresses


async def _check_peer(step: str, info: dict[str, Any]) -> None:
    """The name may resolve differently the second time, so look again before sending anything."""
    if step == "connection.connect_tcp.complete":
        stream = info["return_value"]
        try:
            refuse_link_local(stream.get_extra_info("server_addr")[0])
        except InputError:
            await stream.aclose()
            raise


def _retry_after_s(headers: httpx.Headers) -> float:
    text = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    return 0
