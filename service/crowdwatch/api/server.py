"""Listening, and TLS."""

import socket
import ssl
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from crowdwatch.errors import InputError
from crowdwatch.settings import Settings

_LAST_REQUESTS_S = 3


def listen(settings: Settings) -> socket.socket:
    """Takes the port and checks the certificate, so that either fails before anything starts."""
    if settings.tls_pem:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_pem, password="")
        except OSError as error:
            raise InputError(
                f"CROWDWATCH_TLS_PEM: {settings.tls_pem} must be a PEM file that holds the "
                f"certificate and its unencrypted private key ({error.strerror})"
            ) from None
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    # Only with the protocol stated does asyncio turn Nagle's algorithm off.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise InputError(
            f"cannot listen on {settings.host} port {settings.port}: {error.strerror}; "
            "choose another with --host or --port"
        ) from None
    return listener


def address(settings: Settings, listener: socket.socket) -> str:
    """The URL at which this machine reaches this process."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if settings.tls_pem else 'http'}://{host}:{listener.getsockname()[1]}"


class Server(uvicorn.Server):
    """Calls `ready` once it answers requests."""

    def __init__(self, app: FastAPI, settings: Settings, ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            app,
            ssl_certfile=settings.tls_pem,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_LAST_REQUESTS_S,
        )
        super().__init__(config)
        self._ready = ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()
