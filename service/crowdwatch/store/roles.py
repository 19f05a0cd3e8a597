"""The leases by which monitors share the cameras, and one notifier acts while others stand by.

A role's work is cut into parts, and the role has as many seats. A lease is a seat, and its value
lists the parts that it holds. It is taken only if no seat has changed meanwhile, so no part is
ever held twice.
"""

import secrets
import zlib
from typing import Literal

from crowdwatch.errors import UnavailableError
from crowdwatch.store.database import Batch, Database, Fence, live_key

Role = Literal["monitor", "notifier"]

LEASE_MS = 6000
PARTS: dict[Role, int] = {"monitor": 16, "notifier": 1}


def part_of(camera_id: str | None) -> int:
    """The part of the monitors' work that a camera is in. What has no camera is in part 0."""
    return zlib.crc32((camera_id or "").encode()) % PARTS["monitor"]


def role_key(role: Role, seat: int = 0) -> str:
    return live_key("role", role, str(seat))


def _seat_keys(role: Role) -> list[str]:
    return [role_key(role, seat) for seat in range(PARTS[role])]


def _parts_in(holder: bytes | None) -> set[int]:
    return {int(part) for part in (holder or b"").split(b"/")[1:]}


class LeaseLostError(UnavailableError):
    """Another process may have acted, so all that this one remembers is void."""


class Lease:
    """One process's claim to its share of a role."""

    def __init__(self, db: Database, role: Role) -> None:
        self._db = db
        self._role = role
        self._keys = _seat_keys(role)
        self._owner = secrets.token_hex(8)
        self.seat = 0
        self.parts: frozenset[int] = frozenset()
        self.fence = Fence(("GET", self._keys[0]), self._owner)

    def acquire(self) -> bool:
        """Start a term. Writes still on their way from an earlier term of ours will be refused."""
        holders = self._db.redis.mget(self._keys)
        others = self._others(holders)
        free = [seat for seat in range(len(holders)) if seat not in others]
        if not free:
            return False
        self.seat = self.seat if self.seat in free else free[0]
        self.parts = self._share(others)
        term = "/".join([self._owner + secrets.token_hex(4), *map(str, sorted(self.parts))])
        self.fence = Fence(("GET", self._keys[self.seat]), term)
        batch = self._db.batch()
        for key, holder in zip(self._keys, holders, strict=True):
            batch.require(Fence(("GET", key), holder or b""))
        # Deleting first lets this through when Redis is full, so that alerts still go out.
        batch.live("DEL", *(self._keys[seat] for seat in free))
        batch.live("SET", self._keys[self.seat], term, "PX", LEASE_MS)
        return batch.commit()

    def outdated(self) -> bool:
        """Whether a new term would hold other parts, because processes have come or gone."""
        return self._share(self._others(self._db.redis.mget(self._keys))) != self.parts

    def covers(self, camera_id: str | None) -> bool:
        return part_of(camera_id) in self.parts

    def renew(self) -> None:
        batch = self._db.batch()
        self.hold(batch)
        batch.commit()

    def hold(self, batch: Batch) -> None:
        """Renew with `batch`, whose commit then raises `LeaseLostError` if the term is over.

        As its first write, this also lets the batch through when Redis is full.
        """
        batch.insist(self.fence, LeaseLostError(f"The {self._role}'s lease ran out"))
        batch.live("PEXPIRE", self._keys[self.seat], LEASE_MS)

    def release(self) -> None:
        batch = self._db.batch(self.fence)
        batch.live("DEL", self._keys[self.seat])
        batch.commit()

    def _others(self, holders: list[bytes | None]) -> dict[int, set[int]]:
        """The parts of the other processes, by seat."""
        # After the clock is set back, a dead holder's lease would otherwise last that much longer.
        return {
            seat: _parts_in(holder)
            for seat, holder in enumerate(holders)
            if holder
            and not holder.startswith(self._owner.encode())
            and self._db.redis.pttl(self._keys[seat]) <= LEASE_MS
        }

    def _share(self, others: dict[int, set[int]]) -> frozenset[int]:
        """Our even share of the parts, less those that another has yet to give up."""
        rank = sum(seat < self.seat for seat in others)
        return frozenset(range(rank, len(self._keys), len(others) + 1)).difference(*others.values())


class Roles:
    def __init__(self, db: Database) -> None:
        self._db = db

    def lease(self, role: Role) -> Lease:
        return Lease(self._db, role)

    def held(self, role: Role) -> bool:
        """Whether every part of it is."""
        holders = self._db.redis.mget(_seat_keys(role))
        return sum(len(_parts_in(holder)) for holder in holders) == PARTS[role]
