"""Slows the guessing of keys, without locking anybody out."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field

FREE_FAILURES = 10
STEP_S = 0.1
MAX_DELAY_S = 1.0
FORGET_S = 60.0
_MAX_ADDRESSES = 10_000


@dataclass
class _Record:
    failures: int = 0
    failed_at_s: float = 0
    accepted: set[str] = field(default_factory=set)


class Throttle:
    """After repeated failures, an address waits before each key that it has not used before.

    Right and wrong keys wait alike, so hanging up early tells a guesser nothing.
    """

    def __init__(self) -> None:
        self._records: OrderedDict[str, _Record] = OrderedDict()

    def delay_s(self, address: str, digest: str) -> float:
        record = self._record(address)
        if digest in record.accepted or record.failures < FREE_FAILURES:
            return 0
        return min(MAX_DELAY_S, STEP_S * (record.failures - FREE_FAILURES + 1))

    def accept(self, address: str, digest: str) -> None:
        self._record(address).accepted.add(digest)

    def refuse(self, address: str, digest: str) -> None:
        record = self._record(address)
        record.accepted.discard(digest)
        record.failures += 1
        record.failed_at_s = time.monotonic()

    def _record(self, address: str) -> _Record:
        record = self._records.setdefault(address, _Record())
        self._records.move_to_end(address)
        if len(self._records) > _MAX_ADDRESSES:
            self._records.popitem(last=False)
        if time.monotonic() - record.failed_at_s > FORGET_S:
            record.failures = 0
        return record
