"""Who is calling: a bearer key, or the console's session cookie."""

import hmac
from asyncio import sleep
from dataclasses import dataclass

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from crowdwatch.api.throttle import Throttle
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.access import ADMIN, Role, digest

COOKIE = "crowdwatch_session"
CSRF_HEADER = "X-CSRF-Token"


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    address: str
    key_digest: str
    session: str | None = None

    @property
    def csrf_token(self) -> str | None:
        return self.session and digest(f"csrf {self.session}")


def _unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


class Gate:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._access = store.access
        self._throttle = Throttle()
        # Known without Redis, so that `POST /count` works while that is away.
        self._own_keys: dict[str, tuple[str, Role]] = {}
        if settings.api_key:
            self._own_keys[digest(settings.api_key.get_secret_value())] = (ADMIN, "admin")
        if settings.metrics_key:
            metrics_digest = digest(settings.metrics_key.get_secret_value())
            self._own_keys.setdefault(metrics_digest, ("metrics", "metrics"))

    async def identify(self, request: Request) -> Caller:
        if header := request.headers.get("authorization"):
            scheme, _, key = header.encode("latin-1").decode(errors="replace").partition(" ")
            if scheme.lower() == "bearer":
                return await self.by_key(request, key)
        if session := request.cookies.get(COOKIE):
            return await self._by_session(request, session)
        raise _unauthorized("send a key as `Authorization: Bearer KEY`")

    async def by_key(self, request: Request, key: str) -> Caller:
        address, key_digest = _address(request), digest(key.strip())
        if delay_s := self._throttle.delay_s(address, key_digest):
            await sleep(delay_s)
        if holder := await self._holder(key_digest):
            self._throttle.accept(address, key_digest)
            return Caller(*holder, address, key_digest)
        self._throttle.refuse(address, key_digest)
        raise _unauthorized("the key is wrong, or was revoked")

    async def by_link(self, request: Request, token: str) -> Caller | None:
        key_digest = await run_in_threadpool(self._access.use_link, token)
        if key_digest and (holder := await self._holder(key_digest)):
            return Caller(*holder, _address(request), key_digest)
        return None

    async def still_valid(self, caller: Caller) -> bool:
        """For streams, which outlast the check at their start."""
        if caller.session and not await run_in_threadpool(self._access.session_key, caller.session):
            return False
        return await self._holder(caller.key_digest) is not None

    async def _by_session(self, request: Request, session: str) -> Caller:
        key_digest = await run_in_threadpool(self._access.session_key, session)
        if not key_digest or not (holder := await self._holder(key_digest)):
            raise _unauthorized("the session has ended: sign in again")
        caller = Caller(*holder, _address(request), key_digest, session)
        sent = request.headers.get(CSRF_HEADER, "").encode()
        proven = hmac.compare_digest(sent, str(caller.csrf_token).encode())
        if request.method not in ("GET", "HEAD") and not proven:
            raise HTTPException(403, f"send the `csrf_token` of GET /session as {CSRF_HEADER}")
        return caller

    async def _holder(self, key_digest: str) -> tuple[str, Role] | None:
        if key_digest in self._own_keys:
            return self._own_keys[key_digest]
        key = await run_in_threadpool(self._access.find_key, key_digest)
        return (key.name, key.role) if key else None
