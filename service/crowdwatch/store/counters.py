"""Figures about the monitor and the notifier, for `/metrics` in whichever process serves it."""

from typing import Literal, get_args

from crowdwatch.store.database import Batch, Database, live_key
from crowdwatch.store.roles import PARTS

Outcome = Literal["delivered", "failed", "dropped"]

_COUNTERS = live_key("counters")
_LAGS = [live_key("monitor-lag", str(seat)) for seat in range(PARTS["monitor"])]


class Counters:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> dict[str, float]:
        """`observations`, `observations_skipped`, `events:<type>`,
        `deliveries:<webhook>:<outcome>` and, while monitors run, the worst `monitor_lag_s`."""
        counters, lags = self._db.redis.pipeline(False).hgetall(_COUNTERS).mget(_LAGS).execute()
        figures = {name.decode(): float(value) for name, value in counters.items()}
        lags_s = [float(lag) for lag in lags if lag]
        return figures | ({"monitor_lag_s": max(lags_s)} if lags_s else {})

    @staticmethod
    def add(batch: Batch, name: str, amount: int = 1) -> None:
        batch.live("HINCRBY", _COUNTERS, name, amount)

    @staticmethod
    def add_delivery(batch: Batch, webhook_id: str, outcome: Outcome) -> None:
        Counters.add(batch, f"deliveries:{webhook_id}:{outcome}")

    @staticmethod
    def forget_webhook(batch: Batch, webhook_id: str) -> None:
        batch.keep("HDEL", _COUNTERS, *(f"deliveries:{webhook_id}:{o}" for o in get_args(Outcome)))

    @staticmethod
    def set_lag(batch: Batch, lag_s: float, seat: int = 0) -> None:
        batch.live("SET", _LAGS[seat], round(lag_s, 3), "EX", 10)
