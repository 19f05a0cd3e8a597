"""The view that each camera is meant to have, against which `moved` is judged."""

import secrets
from collections.abc import Sequence

from crowdwatch.store.database import Database, Fence, key


def view_key(camera_id: str) -> str:
    return key("view", camera_id)


class Views:
    """An epoch names one confirmation, so that a worker cannot write the old view back."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def confirm(self, camera_id: str) -> None:
        """Accepts what the camera sees now. Its worker takes the next clear frame as the view."""
        batch = self._db.batch()
        batch.keep("HDEL", view_key(camera_id), "view")
        batch.keep("HSET", view_key(camera_id), "epoch", secrets.token_hex(8))
        batch.commit()

    def epochs(self, camera_ids: Sequence[str]) -> dict[str, bytes]:
        pipeline = self._db.redis.pipeline(False)
        for id in camera_ids:
            pipeline.hget(view_key(id), "epoch")
        return {id: epoch or b"" for id, epoch in zip(camera_ids, pipeline.execute(), strict=True)}

    def get(self, camera_id: str) -> bytes | None:
        view: bytes | None = self._db.redis.hget(view_key(camera_id), "view")
        return view

    def put(self, camera_id: str, view: bytes, epoch: bytes, lease: Fence) -> bool:
        """False, with nothing written, after a newer confirmation or the loss of `lease`."""
        batch = self._db.batch(lease)
        batch.require(Fence(("HGET", view_key(camera_id), "epoch"), epoch))
        batch.keep("HSET", view_key(camera_id), "view", view)
        return batch.commit()
