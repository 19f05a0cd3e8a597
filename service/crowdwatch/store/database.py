"""The connection to Redis: key names, errors, encryption and atomic writes."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import redis
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry

from crowdwatch.errors import InputError, UnavailableError

T = TypeVar("T")
Word = bytes | str | int | float

TIMEOUT_S = 4

# ARGV holds commands, each as: kind, number of words, words. A `check` ends with the reply that it
# expects, and all checks come first. Redis refuses a script for lack of memory only at its first
# write, so a batch is never half done. The reply is 0, or the place of the check that failed.
# The last argument is empty, or the time of sending. If that is 2 s off, the reply is the time.
_APPLY = """
local sent_s, now = tonumber(ARGV[#ARGV]), redis.call('TIME')
local now_s = now[1] + now[2] / 1e6
if sent_s and math.abs(now_s - sent_s) > 2 then return tostring(now_s) end
local at = 1
while at < #ARGV do
    local kind, last = ARGV[at], at + 1 + ARGV[at + 1]
    if kind == 'check' then
        if (redis.call(unpack(ARGV, at + 2, last - 1)) or '') ~= ARGV[last] then return at end
    else
        redis.set_repl(kind == 'keep' and redis.REPL_ALL or redis.REPL_NONE)
        redis.call(unpack(ARGV, at + 2, last))
    end
    at = last + 1
end
return 0
"""


def key(*parts: str) -> str:
    """The name of something that lasts, and is part of a backup."""
    return ":".join(("cw", *parts))


def live_key(*parts: str) -> str:
    """The name of something that running processes soon write again."""
    return key("live", *parts)


class Fence(NamedTuple):
    """A condition for a write: `command` still answers `expected` (empty for nothing)."""

    command: tuple[Word, ...]
    expected: bytes | str


@contextmanager
def _unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except (redis.exceptions.NoScriptError, redis.WatchError):
        raise  # redis-py handles these itself.
    except redis.RedisError as error:
        if isinstance(error, redis.OutOfMemoryError) or "maxmemory" in str(error):
            raise UnavailableError("Redis is full: raise its maxmemory") from None
        raise UnavailableError(f"Redis is unavailable: {error}") from None


class _Pipeline(Pipeline):
    def execute(self, raise_on_error: bool = True) -> list[Any]:
        with _unavailable_on_failure():
            return super().execute(raise_on_error)

    def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        with _unavailable_on_failure():
            return super().immediate_execute_command(*args, **options)  # type: ignore[no-untyped-call]


class _Client(redis.Redis):
    def execute_command(self, *args: Any, **options: Any) -> Any:
        with _unavailable_on_failure():
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Pipeline:
        return _Pipeline(self.connection_pool, self.response_callbacks, transaction, shard_hint)


class Batch:
    """Writes that happen together or not at all.

    Those that are only `live` say what is so now. They are refused if they reach Redis late, as
    when the network delivers them after an outage, so that an old frame cannot pass for new.
    """

    def __init__(self, db: "Database") -> None:
        self._db = db
        self._live_since_s: float | None = time.monotonic()
        self._checks: list[Word] = []
        self._writes: list[Word] = []
        self._errors: dict[int, Exception] = {}

    def require(self, fence: Fence) -> None:
        self._checks += ("check", len(fence.command) + 1, *fence.command, fence.expected)

    def insist(self, fence: Fence, error: Exception) -> None:
        """A condition that cannot come true again, so `commit` raises `error` without it."""
        self._errors[len(self._checks) + 1] = error
        self.require(fence)

    def keep(self, *command: Word) -> None:
        """A write that survives a restart of Redis."""
        self._live_since_s = None
        self._writes += ("keep", len(command), *command)

    def live(self, *command: Word) -> None:
        """A write that skips the append-only file, which pictures and points would wear out."""
        self._writes += ("live", len(command), *command)

    def commit(self) -> bool:
        """False, with nothing written, if a fence no longer holds."""
        failed = self._db.apply(self._checks + self._writes, self._live_since_s)
        if failed in self._errors:
            raise self._errors[failed]
        return not failed


class Database:
    """A thread-safe client that raises `UnavailableError` for every failure of Redis."""

    def __init__(self, redis_url: str, secret_key: str) -> None:
        try:
            pool = redis.ConnectionPool.from_url(
                redis_url,
                protocol=2,
                max_connections=1000,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                # A write whose reply was lost must not be sent twice.
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise InputError(
                "CROWDWATCH_REDIS_URL must look like redis://:password@host:6379/0, "
                "rediss://... or unix:///path, with special characters percent-encoded"
            ) from None
        self.redis: Any = _Client(connection_pool=pool)
        self._apply = self.redis.register_script(_APPLY)
        self._clock_offset_s = time.time() - time.monotonic()
        self.refusal: str | None = None
        """Why nothing may be written: the data has a newer format or another secret key."""
        self._cipher = AESGCM(
            hashlib.scrypt(secret_key.encode(), salt=b"crowdwatch", n=2**13, r=8, p=1, dklen=32)
        )

    def batch(self, fence: Fence | None = None) -> Batch:
        batch = Batch(self)
        if fence:
            batch.require(fence)
        return batch

    def apply(self, words: list[Word], live_since_s: float | None) -> int:
        if self.refusal:
            raise UnavailableError(self.refusal)
        if live_since_s is None:
            return int(self._apply(args=[*words, ""]))
        while (steady_s := time.monotonic()) - live_since_s < TIMEOUT_S:
            reply = self._apply(args=[*words, steady_s + self._clock_offset_s])
            if isinstance(reply, int):
                return reply
            # Redis's clock is not where we thought, or it was slow. It has written nothing.
            self._clock_offset_s = float(reply) - time.monotonic()
        raise UnavailableError("A write took too long to reach Redis, and was dropped")

    def transact(self, prepare: Callable[[Batch], T]) -> T:
        """Run `prepare` and commit what it wrote, again if what it read changed meanwhile."""
        for _ in range(100):
            batch = self.batch()
            result = prepare(batch)
            if batch.commit():
                return result
        raise UnavailableError("Too many changes at once: try again")

    def now_s(self) -> float:
        """Redis's clock, the one clock that all machines share."""
        seconds, microseconds = self.redis.time()
        return float(seconds + microseconds / 1e6)

    def seal(self, plain: bytes) -> bytes:
        nonce = os.urandom(12)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def unseal(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:12], sealed[12:], None)
        except InvalidTag:
            raise InputError(
                "The secret key is not the one that this data was stored with: "
                "set CROWDWATCH_SECRET_KEY to the original"
            ) from None

    def close(self) -> None:
        self.redis.connection_pool.disconnect()
