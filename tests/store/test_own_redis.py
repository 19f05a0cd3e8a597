"""The Redis that `serve` runs for itself."""

import contextlib
import subprocess
import sys

import psutil
import pytest

from crowdwatch.errors import ConflictError, UnavailableError
from crowdwatch.store import Store, valkey
from crowdwatch.store.own_redis import own_redis
from tests.support.loops import counting_camera
from tests.support.processes import free_port, running, wait_for
from tests.support.redis import SECRET_KEY


def server_of(store):
    return psutil.Process(store.db.redis.info("server")["process_id"])


def ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("name", ["data", "a folder with 100% #odd? náme " * 5])
def test_it_is_private_keeps_its_data_and_stops(tmp_path, name):
    with own_redis(tmp_path / name) as url:
        store = Store(url, SECRET_KEY)
        store.cameras.create(counting_camera())
        server = server_of(store)
        assert server.net_connections("inet") == []
        settings = store.db.redis.config_get("*")
        assert (settings["unixsocketperm"], settings["maxmemory-policy"]) == ("600", "noeviction")
    assert ended(server)
    with own_redis(tmp_path / name) as url:
        assert list(Store(url, SECRET_KEY).cameras.all()) == ["gate"]


def test_a_folder_in_use_is_refused(tmp_path):
    with own_redis(tmp_path) as url:
        with pytest.raises(ConflictError, match="using the data folder"), own_redis(tmp_path):
            pass
        Store(url, SECRET_KEY).check()


def test_a_killed_server_comes_back_with_every_acknowledged_write(tmp_path):
    def cameras():
        with contextlib.suppress(UnavailableError):
            return Store(url, SECRET_KEY).cameras.all()

    with own_redis(tmp_path) as url:
        store = Store(url, SECRET_KEY)
        server = server_of(store)
        for index in range(20):
            store.cameras.create(counting_camera(str(index)))
        server.kill()
        assert len(wait_for(cameras)) == 20


def test_the_server_of_a_killed_parent_is_replaced(tmp_path):
    script = (
        "import pathlib, sys, time; from crowdwatch.store.own_redis import own_redis\n"
        "with own_redis(pathlib.Path(sys.argv[1])) as url: print(url, flush=True); time.sleep(300)"
    )
    with running([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as parent:
        store = Store(parent.stdout.readline().decode().strip(), SECRET_KEY)
        store.cameras.create(counting_camera())
        orphan = server_of(store)
        parent.kill()
    with own_redis(tmp_path) as url:
        assert ended(orphan)
        assert list(Store(url, SECRET_KEY).cameras.all()) == ["gate"]


def test_damaged_data_is_reported_and_left_alone(tmp_path):
    with own_redis(tmp_path) as url:
        Store(url, SECRET_KEY).open()
    [file] = tmp_path.rglob("*.incr.aof")
    file.write_text("not commands\n")
    with pytest.raises(UnavailableError, match="did not start"), own_redis(tmp_path):
        pass
    assert file.read_text() == "not commands\n"


def test_offline_with_no_server_names_both_remedies(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(valkey, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(valkey, "CHANNEL", f"http://127.0.0.1:{free_port()}/channel")
    with pytest.raises(UnavailableError, match=r"Install valkey-server.*CROWDWATCH_REDIS_URL"):
        valkey.server_program()
