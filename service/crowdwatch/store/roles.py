"""The leases that let one monitor and one notifier act at a time, while the others stand by."""

import secrets
from typing import Literal

from crowdwatch.errors import UnavailableError
from crowdwatch.store.database import Batch, Database, Fence, live_key

Role = Literal["monitor", "notifier"]

LEASE_MS = 6000


def role_key(role: Role) -> str:
    return live_key("role", role)


class LeaseLostError(UnavailableError):
    """Another process may have acted, so all that this one remembers is void."""


class Lease:
    """One process's claim to a role."""

    def __init__(self, db: Database, role: Role) -> None:
        self._db = db
        self._role = role
        self._key = role_key(role)
        self._owner = secrets.token_hex(8)
        self.fence = Fence(("GET", self._key), self._owner)

    def acquire(self) -> bool:
        """Start a term. Writes still on their way from an earlier term of ours will be refused."""
        holder = self._db.redis.get(self._key) or b""
        # After the clock is set back, a dead holder's lease would otherwise last that much longer.
        in_force = holder and self._db.redis.pttl(self._key) <= LEASE_MS
        if in_force and not holder.startswith(self._owner.encode()):
            return False
        self.fence = Fence(("GET", self._key), self._owner + secrets.token_hex(4))
        batch = self._db.batch(Fence(("GET", self._key), holder))
        # Deleting first lets this through when Redis is full, so that alerts still go out.
        batch.live("DEL", self._key)
        batch.live("SET", self._key, self.fence.expected, "PX", LEASE_MS)
        return batch.commit()

    def renew(self) -> None:
        batch = self._db.batch()
        self.hold(batch)
        batch.commit()

    def hold(self, batch: Batch) -> None:
        """Renew with `batch`, whose commit then raises `LeaseLostError` if the term is over.

        As its first write, this also lets the batch through when Redis is full.
        """
        batch.insist(self.fence, LeaseLostError(f"The {self._role}'s lease ran out"))
        batch.live("PEXPIRE", self._key, LEASE_MS)

    def release(self) -> None:
        batch = self._db.batch(self.fence)
        batch.live("DEL", self._key)
        batch.commit()


class Roles:
    def __init__(self, db: Database) -> None:
        self._db = db

    def lease(self, role: Role) -> Lease:
        return Lease(self._db, role)

    def held(self, role: Role) -> bool:
        return bool(self._db.redis.exists(role_key(role)))
