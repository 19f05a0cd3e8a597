"""Who changed or acknowledged what."""

import logging
import re
from datetime import UTC, datetime

from pydantic import Field

from crowdwatch.analysis.reading import Result
from crowdwatch.errors import InputError, UnavailableError
from crowdwatch.store.database import Database, key

MAX_ENTRIES = 50_000

_AUDIT = key("audit")

log = logging.getLogger(__name__)


class AuditEntry(Result):
    time: datetime
    actor: str = Field(description="The name of the key, or the user of the command line.")
    address: str | None = Field(description="Where the request came from.")
    action: str = Field(examples=["camera.updated"])
    target: str = Field(description="The id of what was acted on.")
    detail: str | None = Field(description="Such as the names of the fields that changed.")


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    def record(
        self, actor: str, address: str | None, action: str, target: str, detail: str | None = None
    ) -> None:
        """Never fails, because the change is made already: the log gets what Redis refuses."""
        entry = AuditEntry(
            time=datetime.now(UTC),
            actor=actor,
            address=address,
            action=action,
            target=target,
            detail=detail,
        ).model_dump_json()
        try:
            self._db.redis.xadd(_AUDIT, {"entry": entry}, maxlen=MAX_ENTRIES)
        except UnavailableError as error:
            log.error("Not in the audit log (%s): %s", error, entry)

    def page(self, cursor: str | None, limit: int) -> tuple[list[AuditEntry], str | None]:
        """Newest first, and the next page's cursor."""
        if cursor and not re.fullmatch(r"[0-9]{1,15}-[0-9]{1,15}", cursor):
            raise InputError("cursor is not one that this list gave")
        rows = self._db.redis.xrevrange(_AUDIT, cursor or "+", "-", limit + 1)
        entries = [AuditEntry.model_validate_json(fields[b"entry"]) for _, fields in rows[:limit]]
        return entries, rows[limit][0].decode() if len(rows) > limit else None
