import pytest
from standardwebhooks import Webhook

from tests.support.receiver import receiving
from tests.support.web import refused


@pytest.fixture
def hook(client, receiver):
    body = {"url": f"{receiver.url}/hidden-path", "headers": {"X-Token": "hidden-token"}}
    reply = client.post("/webhooks", json=body)
    assert reply.status_code == 201
    return reply.json()


def send_test(client, hook, receiver):
    delivery = client.post(f"/webhooks/{hook['id']}/test").json()
    assert delivery["state"] == "delivered"
    return receiver.requests[-1]


def test_write_only_values_are_never_shown_again(client, hook, receiver):
    url = f"/webhooks/{hook['id']}"
    replies = [
        client.post(f"{url}/test"),
        client.patch(url, json={"name": "pager"}),
        client.patch(url, json={"headers": {"X-Token": "hidden\n-token"}}),
        client.post("/webhooks", json={"url": "ftp://receiver.example/hidden-path"}),
        *map(client.get, ("/webhooks", url, f"{url}/deliveries", "/metrics", "/audit")),
    ]
    assert hook["header_names"] == ["X-Token"]
    assert not [r.text for r in replies if "hidden" in r.text or hook["secret"] in r.text]


def test_what_was_shown_can_be_sent_back(client, hook, receiver):
    shown = client.get(f"/webhooks/{hook['id']}").json()
    changed = client.patch(f"/webhooks/{hook['id']}", json=shown | {"min_severity": "critical"})
    assert changed.json() == shown | {"min_severity": "critical", "secret": None}
    request = send_test(client, hook, receiver)
    assert (request.path, request.headers["x-token"]) == ("/hook/hidden-path", "hidden-token")
    assert Webhook(hook["secret"]).verify(request.body, request.headers) == request.json


def test_a_new_host_gets_a_new_secret_and_no_old_header(client, hook):
    with receiving() as other:
        secret = client.patch(f"/webhooks/{hook['id']}", json={"url": other.url}).json()["secret"]
        request = send_test(client, hook, other)
    assert secret != hook["secret"] and "x-token" not in request.headers
    assert Webhook(secret).verify(request.body, request.headers)


def test_both_secrets_verify_during_the_overlap(client, hook, receiver):
    secret = client.post(f"/webhooks/{hook['id']}/rotate").json()["secret"]
    request = send_test(client, hook, receiver)
    assert secret != hook["secret"]
    assert all(Webhook(s).verify(request.body, request.headers) for s in (secret, hook["secret"]))


def test_a_failed_test_is_logged_and_can_be_queued_again(client, store, hook, receiver):
    url, receiver.status = f"/webhooks/{hook['id']}", 500
    failed = client.post(f"{url}/test").json()
    assert (failed["state"], failed["status_code"]) == ("failed", 500)
    assert client.get(f"{url}/deliveries").json() == {"items": [failed], "next": None}

    store.webhooks.disable(hook["id"])
    again = f"{url}/deliveries/{failed['id']}/redeliver"
    assert client.get(url).json()["disabled"] and "enable" in refused(client.post(again), 409)
    assert not client.post(f"{url}/enable").json()["disabled"]
    assert client.post(again).status_code == 202
    assert [delivery.message_id for delivery in store.outbox.pending()] == [failed["message_id"]]
    assert client.delete(url).status_code == 204
    refused(client.get(url), 404)
