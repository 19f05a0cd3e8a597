"""Named keys, browser sessions and sign-in links. Of each, only a hash is stored."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from crowdwatch.analysis.definition import Definition, Id
from crowdwatch.analysis.reading import Result
from crowdwatch.errors import ConflictError, NotFoundError
from crowdwatch.store.database import Batch, Database, Fence, key, live_key

Role = Literal["viewer", "operator", "admin", "metrics"]

ADMIN = "admin"
"""The name under which `CROWDWATCH_API_KEY` acts."""
SESSION_IDLE_S = 7 * 86_400
LINK_S = 3600

_KEYS = key("keys")
_DIGESTS = key("keys", "by-name")


class KeyRequest(Definition):
    name: Id = Field(description="Who or what uses it. The audit log shows it.", examples=["desk"])
    role: Role


class Key(Result):
    name: str
    role: Role
    created_at: datetime


def digest(secret: str) -> str:
    """A fast hash will do: what is stored under it has 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Access:
    def __init__(self, db: Database) -> None:
        self._db = db

    def create_key(self, request: KeyRequest) -> tuple[Key, str]:
        """The record, and the key itself, which cannot be had again."""
        secret = f"cw_{secrets.token_urlsafe(32)}"
        record = Key(name=request.name, role=request.role, created_at=datetime.now(UTC))
        batch = self._db.batch(Fence(("HGET", _DIGESTS, record.name), ""))
        batch.keep("HSET", _DIGESTS, record.name, digest(secret))
        batch.keep("HSET", _KEYS, digest(secret), record.model_dump_json())
        if record.name == ADMIN or not batch.commit():
            raise ConflictError(f"A key named {record.name!r} exists already")
        return record, secret

    def list_keys(self) -> list[Key]:
        records = map(Key.model_validate_json, self._db.redis.hvals(_KEYS))
        return sorted(records, key=lambda record: record.name)

    def find_key(self, key_digest: str) -> Key | None:
        record = self._db.redis.hget(_KEYS, key_digest)
        return Key.model_validate_json(record) if record else None

    def revoke_key(self, name: str) -> None:
        """Its sessions end with it, because they hold nothing but its digest."""

        def prepare(batch: Batch) -> None:
            key_digest = self._db.redis.hget(_DIGESTS, name)
            if not key_digest:
                raise NotFoundError(f"No key is named {name!r}")
            batch.require(Fence(("HGET", _DIGESTS, name), key_digest))
            batch.keep("HDEL", _DIGESTS, name)
            batch.keep("HDEL", _KEYS, key_digest)

        self._db.transact(prepare)

    def open_session(self, key_digest: str) -> str:
        return self._issue("session", key_digest, SESSION_IDLE_S)

    def session_key(self, token: str) -> str | None:
        """The digest of the key that opened the session. Use keeps a session alive."""
        name = live_key("session", digest(token))
        sealed, left_s = self._db.redis.pipeline(False).get(name).ttl(name).execute()
        if sealed and left_s < SESSION_IDLE_S - 3600:
            self._db.redis.expire(name, SESSION_IDLE_S)
        return self._db.unseal(sealed).decode() if sealed else None

    def close_session(self, token: str) -> None:
        self._db.redis.delete(live_key("session", digest(token)))

    def create_link(self, key_digest: str) -> str:
        return self._issue("link", key_digest, LINK_S)

    def use_link(self, token: str) -> str | None:
        """The digest of the link's key, the first time only."""
        sealed = self._db.redis.getdel(live_key("link", digest(token)))
        return self._db.unseal(sealed).decode() if sealed else None

    def _issue(self, kind: str, key_digest: str, life_s: int) -> str:
        token = secrets.token_urlsafe(32)
        # Sealed, because the digest of a key that someone chose could be guessed offline.
        sealed = self._db.seal(key_digest.encode())
        self._db.redis.set(live_key(kind, digest(token)), sealed, ex=life_s)
        return token
