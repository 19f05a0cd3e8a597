"""`crowdwatch backup` and `restore`."""

import gzip
import json

import pytest

from crowdwatch.errors import ConflictError, InputError
from crowdwatch.monitor import Monitor
from crowdwatch.store import Store
from crowdwatch.store.backup import restore_backup, write_backup
from crowdwatch.store.own_redis import own_redis
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.silences import SilenceRequest
from tests.support.loops import Feeder, counting_camera, looping, queued
from tests.support.processes import wait_for
from tests.support.redis import SECRET_KEY
from tests.support.service import crowdwatch


def contents(store):
    [alert] = store.alerts.open()
    return (
        *(store.cameras.all(), store.webhooks.all(), store.silences.all(), store.outbox.pending()),
        *(store.alerts.timeline(alert.id), store.evidence.snapshot(alert.id)),
        *(store.history.samples("gate", "all", None, None), store.readings.states()),
        store.webhooks.signing_secrets(store.webhooks.get("hook")),
        store.db.redis.lrange("cw:list", 0, -1),
    )


@pytest.fixture
def file(store, tmp_path):
    store.cameras.create(counting_camera())
    store.webhooks.create(Webhook(id="hook", url="http://127.0.0.1:1/hidden"))
    store.webhooks.rotate("hook")
    store.silences.create(SilenceRequest(camera="hall", duration_s=600), "Ann")
    store.db.redis.rpush("cw:list", "b", "a")
    with looping(Monitor, store):
        Feeder(store).show(3, 12)
        [alert] = wait_for(store.alerts.open)
    store.evidence.keep_snapshot(alert.id, b"\xff\xd8", days=1)
    write_backup(store.db, tmp_path / "backup")
    return tmp_path / "backup"


def test_a_restore_brings_back_everything(store, redis_server, file):
    before = contents(store)
    redis_server.flush()
    restore_backup(store.db, file, replace=False)
    assert contents(Store(redis_server.url, SECRET_KEY)) == before
    assert 0 < redis_server.client.ttl(redis_server.client.keys("*:snapshot")[0]) <= 86_400
    assert redis_server.client.ttl("cw:cameras") == -1
    assert file.stat().st_mode & 0o077 == 0


def test_a_running_monitor_goes_on_from_the_restored_alert(store, file):
    store.apply_config([], [])
    gate = Feeder(store)
    with looping(Monitor, store):
        gate.show(0, 0, 0, 0)
        wait_for(lambda: not store.alerts.open())
        store.cameras.create(counting_camera("later"))
        restore_backup(store.db, file, replace=True)
        assert (len(store.alerts.open()), list(store.cameras.all())) == (1, ["gate"])
        gate.show(0, 0, 0, 0)
        wait_for(lambda: not store.alerts.open())
    assert queued(store) == ["alert.opened", "alert.resolved"]


def test_a_refused_restore_changes_nothing(store, redis_server, file):
    before, whole = sorted(redis_server.client.keys("cw[:-][^l]*")), file.read_bytes()
    with pytest.raises(ConflictError, match="--replace"):
        restore_backup(store.db, file, replace=False)
    with pytest.raises(InputError, match="secret key"):
        restore_backup(Store(redis_server.url, "another key").db, file, replace=True)
    header, *lines = gzip.decompress(whole).splitlines(keepends=True)
    newer = json.dumps(json.loads(header) | {"version": 2}).encode()
    for damaged, cause in [
        (b"", "not a crowdwatch backup"),
        (b"cameras: []", "not a crowdwatch backup"),
        (gzip.compress(b"[1]"), "not a crowdwatch backup"),
        (whole[:-20], "cut off"),
        (gzip.compress(b"".join([header, *lines[:-1]])), "cut off"),
        (gzip.compress(newer), "format 2"),
    ]:
        file.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            restore_backup(store.db, file, replace=True)
    assert sorted(redis_server.client.keys("cw[:-][^l]*")) == before


def test_the_commands_work_on_a_data_folder_whether_or_not_it_is_in_use(tmp_path):
    old, new, file = tmp_path / "old", tmp_path / "new", tmp_path / "backup"
    with own_redis(old) as url:
        (old / "secret_key").write_text(SECRET_KEY)
        Store(url, SECRET_KEY).cameras.create(counting_camera())
        assert crowdwatch("backup", file, "--data-dir", old).returncode == 0
    refused = crowdwatch("restore", file, "--data-dir", new)
    assert (refused.returncode, "CROWDWATCH_SECRET_KEY" in refused.stderr) == (1, True)
    assert crowdwatch("restore", file, "--data-dir", new, secret_key=SECRET_KEY).returncode == 0
    with own_redis(new) as url:
        assert list(Store(url, SECRET_KEY).cameras.all()) == ["gate"]
