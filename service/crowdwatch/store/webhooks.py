"""The registered webhooks, with their rotated secrets and whether they are disabled."""

import hashlib
from collections.abc import Iterable

from crowdwatch.store.counters import Counters
from crowdwatch.store.database import Batch, Database, key
from crowdwatch.store.receiver import Webhook, new_secret
from crowdwatch.store.registry import Entry, Origin, Registry

_DISABLED = key("webhooks", "disabled")


def log_key(webhook_id: str) -> str:
    return key("webhook", webhook_id, "log")


def _old_secret_key(webhook_id: str) -> str:
    return key("webhook", webhook_id, "old-secret")


class Webhooks(Registry[Webhook]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, Webhook, "webhook")

    def apply_config(self, items: Iterable[Webhook]) -> None:
        """An id or secret that the file leaves out stays the same from one start to the next."""
        stored = self.all()
        steady = []
        for webhook in items:
            if "id" not in webhook.model_fields_set:
                digest = hashlib.sha256(
                    f"{webhook.url.get_secret_value()} {webhook.cameras} {webhook.format}".encode()
                )
                webhook = webhook.model_copy(update={"id": f"wh_{digest.hexdigest()[:12]}"})
            if "secret" not in webhook.model_fields_set and webhook.id in stored:
                webhook = webhook.model_copy(update={"secret": stored[webhook.id].secret})
            steady.append(webhook)
        super().apply_config(steady)

    def rotate(self, id: str, overlap_s: float = 86_400) -> str:
        """A new secret. Deliveries are signed with the old one too, for `overlap_s`."""
        secret = new_secret()

        def prepare(batch: Batch) -> None:
            old = self._hold(batch, id)
            self._write(batch, old.item.model_copy(update={"secret": secret}), "api", old)
            if overlap_ms := int(overlap_s * 1000):
                sealed = self._db.seal(old.item.secret.get_secret_value().encode())
                batch.keep("SET", _old_secret_key(id), sealed, "PX", overlap_ms)

        self._db.transact(prepare)
        return secret.get_secret_value()

    def signing_secrets(self, webhook: Webhook) -> list[str]:
        old = self._db.redis.get(_old_secret_key(webhook.id))
        return [
            webhook.secret.get_secret_value(),
            *([self._db.unseal(old).decode()] if old else []),
        ]

    def disabled(self) -> set[str]:
        """The ids of those whose receiver answered 410."""
        return {id.decode() for id in self._db.redis.smembers(_DISABLED)}

    def disable(self, id: str) -> None:
        batch = self._db.batch()
        batch.keep("SREM", _DISABLED, id)  # Removing first lets this through when Redis is full.
        batch.keep("SADD", _DISABLED, id)
        batch.commit()

    def enable(self, id: str) -> None:
        self._db.redis.srem(_DISABLED, self.get(id).id)

    def _write(
        self, batch: Batch, item: Webhook, origin: Origin, old: Entry[Webhook] | None
    ) -> None:
        super()._write(batch, item, origin, old)
        batch.keep("SREM", _DISABLED, item.id)
        if old and old.item.secret != item.secret:
            batch.keep("DEL", _old_secret_key(item.id))

    def _remove(self, batch: Batch, ids: list[str]) -> None:
        super()._remove(batch, ids)
        for id in ids:
            batch.keep("SREM", _DISABLED, id)
            batch.keep("DEL", log_key(id), _old_secret_key(id))
            Counters.forget_webhook(batch, id)
