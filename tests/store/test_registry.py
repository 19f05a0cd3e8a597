"""Cameras and webhooks: origin, encryption and the store's identity."""

import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import ConflictError, InputError, NotFoundError, UnavailableError
from crowdwatch.store import Store
from crowdwatch.store.receiver import Webhook
from tests.support.redis import SECRET_KEY


def camera(id="gate", **fields):
    return Camera.model_validate({"id": id, "url": "rtsp://127.0.0.1:1/a", **fields})


def test_another_process_reads_the_same_camera_and_sees_its_changes(store, redis_url):
    other = Store(redis_url, SECRET_KEY)
    gate = camera(
        url="rtsp://127.0.0.1:1/a?password=in-the-query",
        username="u",
        password="p@ss#1",
        zones=[{"id": "z", "rules": [{"metric": "count", "warning": 5}]}],
    )
    store.cameras.create(gate)
    assert other.cameras.all() == {"gate": gate}
    before = other.cameras.get("gate")
    store.cameras.create(camera("hall"))
    assert other.cameras.get("gate") is before
    store.cameras.update("gate", lambda old: old.model_copy(update={"fps": 5}))
    assert other.cameras.get("gate").fps == 5
    store.cameras.delete("gate")
    with pytest.raises(NotFoundError):
        other.cameras.get("gate")


def test_a_taken_id_is_refused(store):
    store.cameras.create(camera(fps=1))
    with pytest.raises(ConflictError, match="exists"):
        store.cameras.create(camera(fps=5))
    assert store.cameras.get("gate").fps == 1


def test_concurrent_updates_both_apply(store):
    store.cameras.create(camera())
    interruptions = [lambda old: old.model_copy(update={"name": "Gate"})]

    def change(old):
        if interruptions:
            store.cameras.update("gate", interruptions.pop())
        return old.model_copy(update={"fps": 5})

    store.cameras.update("gate", change)
    assert (store.cameras.get("gate").name, store.cameras.get("gate").fps) == ("Gate", 5)


def test_the_config_file_and_the_api_leave_each_other_alone(store):
    store.cameras.create(camera("mine"))
    store.apply_config([camera("fixed"), camera("old")], [])
    store.apply_config([camera("fixed")], [])
    assert store.cameras.origins() == {"fixed": "config", "mine": "api"}
    for refused in (
        lambda: store.cameras.delete("fixed"),
        lambda: store.cameras.update("fixed", lambda old: old),
        lambda: store.cameras.save_all([camera("new"), camera("fixed")]),
        lambda: store.apply_config([camera("mine")], []),
    ):
        with pytest.raises(ConflictError):
            refused()
    assert list(store.cameras.all()) == ["fixed", "mine"]


def test_a_configured_webhook_keeps_its_id_and_secret_from_start_to_start(store):
    store.apply_config([], [Webhook(url="http://127.0.0.1:1/a")])
    first = store.webhooks.all()
    store.apply_config([], [Webhook(url="http://127.0.0.1:1/a")])
    assert store.webhooks.all() == first


def test_no_write_only_value_reaches_the_disk(store, redis_server):
    store.cameras.create(camera(username="u", password="hidden-password"))
    webhook = Webhook(url="http://127.0.0.1:1/hidden-path", headers={"X-Key": "hidden-header"})
    store.webhooks.create(webhook)
    secrets = [webhook.secret.get_secret_value(), store.webhooks.rotate(webhook.id)]
    disk = b"".join(path.read_bytes() for path in redis_server.folder.rglob("*.aof"))
    assert b"cw:webhooks" in disk
    assert not [text for text in ("hidden-", *secrets) if text.encode() in disk]
    assert store.webhooks.get(webhook.id).headers == webhook.headers


def test_a_wrong_secret_key_is_refused(store, redis_url):
    with pytest.raises(InputError, match="secret key"):
        Store(redis_url, "another key").open()


def test_a_newer_format_is_refused_untouched(redis_server):
    redis_server.client.hset("cw:meta", "version", 2)
    with pytest.raises(InputError, match="format 2"):
        Store(redis_server.url, SECRET_KEY).open()
    assert redis_server.client.keys() == [b"cw:meta"]
    assert redis_server.client.hgetall("cw:meta") == {b"version": b"2"}


def test_an_outage_is_an_error_and_the_store_recovers(store, redis_server):
    store.cameras.create(camera())
    redis_server.kill()
    for call in (store.check, store.cameras.all, store.counters.all):
        with pytest.raises(UnavailableError):
            call()
    redis_server.start()
    assert store.readings.get("gate").status == "connecting"


def test_a_full_redis_refuses_whole_changes(store, redis_server):
    redis_server.client.config_set("maxmemory", 1)
    for call in (store.check, lambda: store.cameras.save_all([camera("a"), camera("b")])):
        with pytest.raises(UnavailableError, match="full"):
            call()
    assert store.cameras.all() == {}


def test_a_bad_url_is_named_without_its_password():
    with pytest.raises(InputError, match="CROWDWATCH_REDIS_URL") as error:
        Store("redis://:hid#den@host:port", SECRET_KEY)
    assert "hid" not in str(error.value)
