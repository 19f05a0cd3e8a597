"""The record that says which store this is, in which format and under which secret key."""

import secrets
from typing import NamedTuple

from crowdwatch.errors import InputError
from crowdwatch.store.database import Batch, Database, Fence, key

FORMAT_VERSION = 1
META = key("meta")


class Identity(NamedTuple):
    id: str
    """It is new if Redis was empty."""
    loss_unreported: bool


def refuse_newer(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format {version}, and this crowdwatch reads up to {FORMAT_VERSION}: "
            "upgrade crowdwatch"
        )


def identify(db: Database, known_id: str | None = None) -> Identity:
    """Refuses a store that we cannot read. If it is no longer `known_id`, notes the loss in it."""
    while not (meta := db.redis.hgetall(META)):
        db.refusal = None
        batch = db.batch(Fence(("HGET", META, "version"), ""))
        batch.keep(
            *("HSET", META, "version", FORMAT_VERSION),
            *("id", secrets.token_hex(8), "key_check", db.seal(b"crowdwatch")),
        )
        batch.commit()
    try:
        refuse_newer(int(meta[b"version"]), "The data in Redis")
        db.unseal(meta[b"key_check"])
    except InputError as error:
        db.refusal = str(error)
        raise
    db.refusal, id, loss = None, meta[b"id"].decode(), meta.get(b"loss")
    if known_id not in (None, id) and not loss:
        batch = db.batch(Fence(("HGET", META, "id"), id))
        batch.keep("HSETNX", META, "loss", "unreported")
        batch.commit()
        return identify(db, known_id)
    return Identity(id, loss == b"unreported")


def settle_loss(batch: Batch) -> None:
    """Whoever knew an earlier store need not report it."""
    batch.keep("HSET", META, "loss", "settled")
