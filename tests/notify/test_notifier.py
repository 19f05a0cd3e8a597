"""Deliveries to real receivers on loopback."""

import asyncio
import logging
import time
from contextlib import ExitStack

import pytest
import standardwebhooks

from crowdwatch.errors import ConflictError, NotFoundError
from crowdwatch.notify import Notifier, http, schedule, send_test
from crowdwatch.store.receiver import Webhook
from tests.support.loops import announce, looping
from tests.support.processes import free_port, wait_for
from tests.support.receiver import receiving


@pytest.fixture
def hook(store, receiver):
    return store.webhooks.create(Webhook(url=receiver.url, headers={"X-Site": "north"}))


def verify(secret, request):
    return standardwebhooks.Webhook(secret).verify(request.body, request.headers)


def settled(store):
    wait_for(lambda: not store.outbox.pending(), what="an empty outbox")


def test_an_event_is_signed_logged_and_counted(store, receiver, hook):
    with looping(Notifier, store) as notifier:
        alert = announce(store, message="12 people in Süd")
        settled(store)
        assert notifier.healthy()
    [request] = receiver.requests
    event = verify(hook.secret.get_secret_value(), request)
    assert (event["type"], event["data"]) == ("alert.opened", alert.model_dump(mode="json"))
    assert request.headers["x-site"] == "north"
    [delivery], _ = store.outbox.log(hook.id)
    assert (delivery.state, delivery.attempts, delivery.status_code) == ("delivered", 1, 204)
    assert store.counters.all()[f"deliveries:{hook.id}:delivered"] == 1


def test_retries_keep_their_id_and_order_and_hold_up_no_other_alert(store, receiver, hook):
    stuck = announce(store, message="stuck")
    announce(store, "alert.escalated", stuck)
    announce(store, "alert.resolved", stuck)
    receiver.status = lambda body: 500 if b"stuck" in body else 204
    with looping(Notifier, store):
        receiver.wait_for("alert.opened", id=announce(store).id)
        wait_for(lambda: len(receiver.requests) >= 3)
        assert store.outbox.depths()[hook.id] >= 3
        receiver.status = 204
        settled(store)
    tries = [r for r in receiver.requests if r.json["data"]["id"] == stuck.id]
    assert len({r.headers["webhook-id"] for r in tries[:-2]}) == 1
    assert [r.json["type"] for r in tries[-3:]] == [
        "alert.opened",
        "alert.escalated",
        "alert.resolved",
    ]


def test_a_successor_sends_what_was_pending_when_redis_was_killed(
    store, redis_server, receiver, hook
):
    receiver.status = 503
    with looping(Notifier, store):
        announce(store)
        wait_for(lambda: receiver.requests)
        redis_server.kill()
    redis_server.start()
    receiver.status = 204
    with looping(Notifier, store):
        receiver.wait_for("alert.opened")
        redis_server.kill()
        redis_server.start()
        receiver.wait_for("alert.opened", id=announce(store).id)


def test_two_notifiers_send_each_event_once(store, receiver, hook):
    with looping(Notifier, store), looping(Notifier, store):
        ids = [announce(store).id for _ in range(30)]
        settled(store)
    assert sorted(event["data"]["id"] for event in receiver.events) == sorted(ids)


def test_down_silent_and_endless_receivers_delay_no_other(store, receiver, monkeypatch):
    monkeypatch.setattr(http, "DEADLINE_S", 1000)
    with ExitStack() as stack:
        silent, endless = stack.enter_context(receiving()), stack.enter_context(receiving())
        silent.status, endless.status = "silent", "endless"
        urls = [f"http://127.0.0.1:{free_port()}/", silent.url, endless.url, receiver.url]
        for id, url in zip("abcd", urls, strict=True):
            store.webhooks.create(Webhook(id=id, url=url))
        with looping(Notifier, store):
            for _ in range(40):
                announce(store)
            wait_for(lambda: store.outbox.depths() == {"a": 40, "b": 40, "c": 0, "d": 0})
    assert len(receiver.events) == 40


def test_a_receiver_that_never_answers_is_tried_again(store, receiver, hook, monkeypatch):
    monkeypatch.setattr(http, "DEADLINE_S", 1)
    receiver.status = lambda _: 204 if receiver.requests else "silent"
    with looping(Notifier, store):
        announce(store)
        receiver.wait_for("alert.opened")


def test_retry_after_is_honoured_and_a_redirect_is_not_followed(store, receiver, hook):
    receiver.reply_headers = {"Retry-After": "2", "Location": "/elsewhere"}
    receiver.status = lambda _: 204 if receiver.requests else 307
    with looping(Notifier, store):
        announce(store)
        settled(store)
    first, second = receiver.requests
    assert (first.path, second.path) == ("/hook", "/hook")
    assert second.time_s - first.time_s >= 1.99


def test_a_failing_receiver_raises_one_alert_until_it_recovers(store, receiver, hook, monkeypatch):
    monkeypatch.setattr(schedule, "FAILING_S", 0)
    receiver.status = 500
    with receiving() as other, looping(Notifier, store):
        store.webhooks.create(Webhook(url=other.url))
        announce(store)
        health = other.wait_for("alert.opened", metric="health")["data"]
        assert hook.id in health["message"]
        receiver.status = 204
        other.wait_for("alert.resolved", id=health["id"])
    assert receiver.types == ["alert.opened"]
    assert len(other.events) == 3


def test_410_disables_and_what_was_missed_can_be_sent_again(store, receiver, hook):
    receiver.status = 410
    with looping(Notifier, store):
        announce(store)
        wait_for(lambda: any("410" in alert.message for alert in store.alerts.open()))
        alert = announce(store)
        settled(store)
        assert len(receiver.requests) == 1
        [missed], cursor = store.outbox.log(hook.id, limit=1)
        assert [d.status_code for d in store.outbox.log(hook.id, cursor)[0]] == [410]
        with pytest.raises(ConflictError, match="disabled"):
            store.outbox.redeliver(hook.id, missed.id)
        with pytest.raises(NotFoundError):
            store.outbox.redeliver(hook.id, "1")
        receiver.status = 204
        store.webhooks.enable(hook.id)
        store.outbox.redeliver(hook.id, missed.id)
        receiver.wait_for("alert.opened", id=alert.id)
        wait_for(lambda: all(alert.camera for alert in store.alerts.open()))
    assert receiver.requests[-1].headers["webhook-id"] == missed.message_id


def test_it_gives_up_in_the_end(store, receiver, hook, monkeypatch):
    monkeypatch.setattr(schedule, "GIVE_UP_S", 0.2)
    receiver.status = 500
    with looping(Notifier, store):
        announce(store)
        settled(store)
    assert store.outbox.log(hook.id)[0][0].state == "failed"


def test_a_deleted_webhook_leaves_nothing(store, receiver, hook, redis_server):
    receiver.status = 500
    with looping(Notifier, store):
        announce(store)
        wait_for(lambda: store.outbox.log(hook.id)[0])
        store.webhooks.delete(hook.id)
        settled(store)
    assert redis_server.client.keys(f"*{hook.id}*") == []


def test_a_rotated_secret_overlaps_and_then_ends(store, receiver, hook):
    old, new = hook.secret.get_secret_value(), store.webhooks.rotate(hook.id, 600)
    assert asyncio.run(send_test(store, hook.id)).state == "delivered"
    assert verify(old, receiver.requests[0]) == verify(new, receiver.requests[0])
    newest = store.webhooks.rotate(hook.id, 0.01)
    time.sleep(0.05)
    asyncio.run(send_test(store, hook.id))
    assert verify(newest, receiver.requests[1])["type"] == "webhook.test"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verify(new, receiver.requests[1])


def test_slack_gets_users_text_as_text(store, receiver):
    store.webhooks.create(Webhook(url=receiver.url, format="slack"))
    with looping(Notifier, store):
        alert = announce(store, message="12 people in <!channel> & co")
        store.alerts.acknowledge(alert.id, "Ann", "<http://x|click>")
        settled(store)
    opened, acknowledged = (request.json["text"] for request in receiver.requests)
    assert opened == "WARNING: gate / all\n12 people in &lt;!channel&gt; &amp; co"
    assert acknowledged.endswith("By Ann: &lt;http://x|click&gt;")


def test_no_secret_reaches_a_log_or_an_error(store, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status = 500
    for port in (receiver.server_port, free_port()):
        url = f"http://user:hidden-password@127.0.0.1:{port}/hidden-path?token=hidden-token"
        store.webhooks.create(Webhook(id=str(port), url=url, headers={"X-Key": "hidden-header"}))
    with looping(Notifier, store):
        announce(store)
        logs = [wait_for(lambda id=id: store.outbox.log(id)[0]) for id in store.webhooks.all()]
    assert "Delivery to" in caplog.text
    assert "hidden" not in caplog.text + repr(logs) + repr(store.webhooks.all())
    assert receiver.requests[0].headers["authorization"].startswith("Basic ")


def test_a_proxy_is_not_used_for_the_sites_own_network(store, receiver, hook, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert asyncio.run(send_test(store, hook.id)).state == "delivered"


@pytest.mark.parametrize("status", [500, 410])
def test_a_full_redis_hides_no_failing_receiver(
    store, redis_server, hook, receiver, monkeypatch, status
):
    monkeypatch.setattr(schedule, "FAILING_S", 0)
    receiver.status = status
    with receiving() as other:
        store.webhooks.create(Webhook(url=other.url))
        announce(store)
        redis_server.client.config_set("maxmemory", 1)
        with looping(Notifier, store):
            assert hook.id in other.wait_for("alert.opened", metric="health")["data"]["message"]
