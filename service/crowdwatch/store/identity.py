"""The record that says which store this is, in which format and under which secret key."""

import secrets

from crowdwatch.errors import InputError
from crowdwatch.store.database import Database, Fence, key

FORMAT_VERSION = 1
META = key("meta")


def refuse_newer(version: int, what: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format {version}, and this crowdwatch reads up to {FORMAT_VERSION}: "
            "upgrade crowdwatch"
        )


def identify(db: Database) -> str:
    """The store's id, which is new if Redis was empty. Refuses a store that we cannot read."""
    while not (meta := db.redis.hgetall(META)):
        batch = db.batch(Fence(("HGET", META, "version"), ""))
        batch.keep(
            *("HSET", META, "version", FORMAT_VERSION),
            *("id", secrets.token_hex(8), "key_check", db.seal(b"crowdwatch")),
        )
        batch.commit()
    refuse_newer(int(meta[b"version"]), "The data in Redis")
    db.unseal(meta[b"key_check"])
    return str(meta[b"id"].decode())
