"""Named keys and the audit log."""

from pydantic import Field

from crowdwatch.api.pages import Cursor, Limit, Page
from crowdwatch.api.routing import ADMIN, routes
from crowdwatch.api.site import TheCaller, TheSite
from crowdwatch.store.access import Key, KeyRequest
from crowdwatch.store.audit import AuditEntry

router = routes("Access")


class NewKey(Key):
    key: str = Field(description="Shown only here.")


@router.post("/keys", status_code=201, openapi_extra=ADMIN)
def create_key(site: TheSite, caller: TheCaller, body: KeyRequest) -> NewKey:
    """Makes a key for one person or program."""
    record, secret = site.store.access.create_key(body)
    site.audit(caller, "key.created", record.name, record.role)
    return NewKey(**dict(record), key=secret)


@router.get("/keys", openapi_extra=ADMIN)
def list_keys(site: TheSite) -> Page[Key]:
    """All named keys. Those from the environment or the data folder are not among them."""
    return Page(items=site.store.access.list_keys())


@router.delete("/keys/{name}", status_code=204, openapi_extra=ADMIN)
def revoke_key(site: TheSite, caller: TheCaller, name: str) -> None:
    """Also ends the key's sessions and event streams."""
    site.store.access.revoke_key(name)
    site.audit(caller, "key.revoked", name)


@router.get("/audit", openapi_extra=ADMIN)
def read_audit_log(site: TheSite, cursor: Cursor = None, limit: Limit = 100) -> Page[AuditEntry]:
    """Who changed or acknowledged what, newest first."""
    entries, following = site.store.audit.page(cursor, limit)
    return Page(items=entries, next=following)
