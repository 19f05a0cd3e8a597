import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError
from crowdwatch.monitor import Monitor
from crowdwatch.notify import Notifier, heartbeat
from crowdwatch.notify.heartbeat import broken_link
from crowdwatch.settings import Settings
from crowdwatch.store.leases import WorkerReport
from tests.support.loops import Feeder, counting_camera, looping
from tests.support.processes import wait_for

WORKER = WorkerReport(id="w", device="cpu", description="", threads=1, capacity_fps=10)


def test_it_is_called_only_while_the_whole_chain_works(store, receiver, monkeypatch):
    monkeypatch.setattr(heartbeat, "EVERY_S", 0.1)
    store.cameras.create(counting_camera())
    with looping(Notifier, store, heartbeat_url=receiver.url):
        assert "monitor" in broken_link(store)
        with looping(Monitor, store):
            wait_for(lambda: "worker" in broken_link(store))
            wait_for(lambda: store.leases.beat(WORKER) and "no camera" in broken_link(store))
            assert receiver.requests == []
            Feeder(store).show(3)
            wait_for(lambda: store.leases.beat(WORKER) and len(receiver.requests) > 1)
            monkeypatch.setattr(Camera, "stale_after_s", 0)
            assert "worker" in broken_link(store)
        assert "monitor" in broken_link(store)


@pytest.mark.parametrize("name", ["heartbeat_url", "mqtt_url"])
def test_a_bad_url_is_refused_at_start_without_being_shown(store, name):
    with pytest.raises(InputError, match=name.upper()) as error:
        Notifier(store, Settings(**{name: "ftp://user:hidden@127.0.0.1/"}))
    assert "hidden" not in str(error.value)
