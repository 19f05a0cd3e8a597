"""One attempt to deliver an event to a webhook, signed as Standard Webhooks."""

import asyncio
import json
import secrets
from datetime import UTC, datetime

import standardwebhooks

from crowdwatch.notify.http import Attempt, call
from crowdwatch.notify.slack import slack_message
from crowdwatch.store import Store
from crowdwatch.store.outbox import Delivery, delivery_id, new_message_id
from crowdwatch.store.receiver import Webhook


async def post(
    webhook: Webhook, signing_secrets: list[str], delivery: Delivery, console_url: str | None = None
) -> Attempt:
    slack = webhook.format == "slack"
    message = slack_message(delivery.event, console_url) if slack else delivery.event
    body, now = json.dumps(message, separators=(",", ":")), datetime.now(UTC)
    headers = {name.lower(): value.get_secret_value() for name, value in webhook.headers.items()}
    headers |= {
        "content-type": "application/json",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            standardwebhooks.Webhook(secret).sign(delivery.message_id, now, body)
            for secret in signing_secrets
        ),
    }
    return await call("POST", webhook.url.get_secret_value(), headers, body.encode())


def after(delivery: Delivery, attempt: Attempt, *, final: bool) -> Delivery:
    """The delivery as it stands after one more attempt."""
    return delivery.model_copy(
        update={
            "state": "delivered" if not attempt.error else "failed" if final else "pending",
            "attempts": delivery.attempts + 1,
            "attempted_at": datetime.now(UTC),
            "status_code": attempt.status_code,
            "error": attempt.error,
        }
    )


async def send_test(store: Store, webhook_id: str) -> Delivery:
    """Send a `webhook.test` event now, once, and log what came of it."""
    webhook = await asyncio.to_thread(store.webhooks.get, webhook_id)
    signing_secrets = await asyncio.to_thread(store.webhooks.signing_secrets, webhook)
    now = datetime.now(UTC)
    delivery = Delivery(
        # Far above the sequence number of any entry in the outbox.
        id=delivery_id(int(now.timestamp() * 1000), 10**8 + secrets.randbelow(10**8)),
        webhook=webhook.id,
        message_id=new_message_id(),
        event={
            "type": "webhook.test",
            "timestamp": now.isoformat().replace("+00:00", "Z"),
            "data": {"webhook": webhook.id, "message": "This is a test. There is no alert."},
        },
    )
    delivery = after(delivery, await post(webhook, signing_secrets, delivery), final=True)
    await asyncio.to_thread(store.outbox.record, delivery, None)
    return delivery
