"""The link-local check, as functions. No connection is made."""

import asyncio
import socket

import pytest

from crowdwatch.errors import InputError
from crowdwatch.notify.http import resolve


def resolving_to(monkeypatch, *addresses):
    found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in addresses]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: found)


def test_a_name_with_a_link_local_address_is_refused(monkeypatch):
    resolving_to(monkeypatch, "10.0.0.7", "169.254.1.1")
    with pytest.raises(InputError, match="link-local"):
        asyncio.run(resolve("receiver.example"))


def test_a_name_on_the_sites_network_is_allowed(monkeypatch):
    resolving_to(monkeypatch, "10.0.0.7")
    assert asyncio.run(resolve("receiver.example")) == ["10.0.0.7"]
