"""Receivers of alert events."""

from typing import Annotated, Any, Literal

from fastapi import Body
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from crowdwatch.analysis.alert import Severity
from crowdwatch.analysis.definition import Definition
from crowdwatch.api.pages import Cursor, Limit, Page, page_by
from crowdwatch.api.routing import ADMIN, routes
from crowdwatch.api.site import TheCaller, TheSite
from crowdwatch.notify import send_test
from crowdwatch.store import Store
from crowdwatch.store.outbox import Delivery
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.registry import Origin

router = routes("Webhooks")

_READ_ONLY = ("header_names", "origin", "disabled")


class ShownWebhook(BaseModel):
    """A webhook without its write-only values."""

    id: str
    name: str | None
    url: str = Field(description="The scheme, host and port. The path is write-only.")
    header_names: list[str]
    cameras: tuple[str, ...] = Field(description="Empty for all.")
    min_severity: Severity
    format: Literal["standard", "slack"]
    origin: Origin = Field(description="`config` is read-only here.")
    disabled: bool = Field(description="Its receiver answered 410.")


class SignedWebhook(ShownWebhook):
    secret: str | None = Field(description="Shown only when it has just been made.")


class Rotation(Definition):
    overlap_s: float = Field(
        86_400, ge=0, le=30 * 86_400, description="How long the old secret also signs."
    )


def _show_all(store: Store) -> list[ShownWebhook]:
    disabled = store.webhooks.disabled()
    return [
        _show(entry.item, entry.origin, id in disabled)
        for id, entry in store.webhooks.entries().items()
    ]


def _show(webhook: Webhook, origin: Origin = "api", disabled: bool = False) -> ShownWebhook:
    return ShownWebhook(
        **webhook.model_dump(include={"id", "name", "cameras", "min_severity", "format"}),
        url=webhook.address,
        header_names=list(webhook.headers),
        origin=origin,
        disabled=disabled,
    )


@router.post("/webhooks", status_code=201, openapi_extra=ADMIN)
def create_webhook(site: TheSite, caller: TheCaller, body: Webhook) -> SignedWebhook:
    """Events are signed as Standard Webhooks, with the `secret` of this reply."""
    site.store.webhooks.create(body)
    site.audit(caller, "webhook.created", body.id, body.address)
    return SignedWebhook(**dict(_show(body)), secret=body.secret.get_secret_value())


@router.get("/webhooks", openapi_extra=ADMIN)
def list_webhooks(site: TheSite, cursor: Cursor = None, limit: Limit = 1000) -> Page[ShownWebhook]:
    """In the order of their ids."""
    return page_by(lambda webhook: webhook.id, _show_all(site.store), cursor, limit)


@router.get("/webhooks/{id}", openapi_extra=ADMIN)
def get_webhook(site: TheSite, id: str) -> ShownWebhook:
    """One webhook, without its write-only values."""
    webhooks = site.store.webhooks
    return _show(webhooks.get(id), webhooks.origin(id), id in webhooks.disabled())


@router.patch("/webhooks/{id}", openapi_extra=ADMIN)
def change_webhook(
    site: TheSite, caller: TheCaller, id: str, body: Annotated[dict[str, Any], Body()]
) -> SignedWebhook:
    """Replaces the fields that are sent. A new host gets a new secret, and no old headers."""
    fields = {name: value for name, value in body.items() if name not in _READ_ONLY}
    old = site.store.webhooks.get(id)
    new = site.store.webhooks.update(id, lambda webhook: webhook.changed(fields))
    site.audit(caller, "webhook.updated", id, ", ".join(fields))
    made = new.address != old.address and "secret" not in fields
    return SignedWebhook(**dict(_show(new)), secret=new.secret.get_secret_value() if made else None)


@router.delete("/webhooks/{id}", status_code=204, openapi_extra=ADMIN)
def delete_webhook(site: TheSite, caller: TheCaller, id: str) -> None:
    """Also drops its pending deliveries and its log."""
    site.store.webhooks.delete(id)
    site.audit(caller, "webhook.deleted", id)


@router.post("/webhooks/{id}/test", openapi_extra=ADMIN)
async def test_webhook(site: TheSite, caller: TheCaller, id: str) -> Delivery:
    """Sends a test event once, now. `state` says whether the receiver took it."""
    delivery = await send_test(site.store, id)
    await run_in_threadpool(site.audit, caller, "webhook.tested", id)
    return delivery


@router.post("/webhooks/{id}/rotate", openapi_extra=ADMIN)
def rotate_secret(
    site: TheSite, caller: TheCaller, id: str, body: Rotation | None = None
) -> SignedWebhook:
    """Makes a new secret. During the overlap, each delivery carries both signatures."""
    secret = site.store.webhooks.rotate(id, (body or Rotation()).overlap_s)
    site.audit(caller, "webhook.rotated", id)
    return SignedWebhook(**dict(get_webhook(site, id)), secret=secret)


@router.post("/webhooks/{id}/enable", openapi_extra=ADMIN)
def enable_webhook(site: TheSite, caller: TheCaller, id: str) -> ShownWebhook:
    """Starts again after the receiver answered 410."""
    site.store.webhooks.enable(id)
    site.audit(caller, "webhook.enabled", id)
    return get_webhook(site, id)


@router.get("/webhooks/{id}/deliveries", openapi_extra=ADMIN)
def list_deliveries(
    site: TheSite, id: str, cursor: Cursor = None, limit: Limit = 100
) -> Page[Delivery]:
    """The delivery log, newest first."""
    deliveries, following = site.store.outbox.log(id, cursor, limit)
    return Page(items=deliveries, next=following)


@router.post(
    "/webhooks/{id}/deliveries/{delivery_id}/redeliver", status_code=202, openapi_extra=ADMIN
)
def redeliver(site: TheSite, caller: TheCaller, id: str, delivery_id: str) -> Delivery:
    """Queues a logged delivery again, with the same `webhook-id`."""
    delivery = site.store.outbox.redeliver(id, delivery_id)
    site.audit(caller, "webhook.redelivered", id, delivery_id)
    return delivery
