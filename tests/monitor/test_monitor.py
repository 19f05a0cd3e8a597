"""The live loop, against a real Redis."""

import contextlib
import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import UnavailableError
from crowdwatch.monitor import Monitor, watch
from crowdwatch.store import Store, roles
from crowdwatch.store.receiver import Webhook
from tests.support.loops import Feeder, announce, counting_camera, looping, observation, queued
from tests.support.processes import wait_for
from tests.support.redis import SECRET_KEY


@pytest.fixture
def gate(store):
    store.cameras.create(counting_camera())
    store.webhooks.create(Webhook(url="http://127.0.0.1:1/"))
    return Feeder(store)


def stream(camera):
    return f"cw:live:observations:{roles.part_of(camera)}"


def count_is(store, people, camera="gate"):
    def reached():
        with contextlib.suppress(UnavailableError):
            return store.readings.get(camera).count == people

    wait_for(reached, what=f"a count of {people}")


def test_one_incident_is_one_alert_from_opening_to_resolution(store, gate):
    assert store.readings.get("gate").status == "connecting"
    position = store.feed.position()
    with looping(Monitor, store) as monitor:
        gate.show(3, 12, 25, 31, 27)
        count_is(store, 27)
        [alert] = store.alerts.open()
        assert (alert.severity, alert.value, alert.peak) == ("critical", 27, 31)
        gate.show(0, 0, 0, 1)
        count_is(store, 1)
        assert monitor.healthy()
    events = ["alert.opened", "alert.escalated", "alert.resolved"]
    assert queued(store) == [moment.type for moment in store.alerts.timeline(alert.id)] == events
    assert [item.type for item in store.feed.read(position)[1]] == events + ["reading"] * 9
    assert store.observations.backlog() == 0
    assert store.counters.all()["observations"] == 9


def test_a_successor_goes_on_with_the_same_alert_after_redis_was_killed(store, gate, redis_server):
    with looping(Monitor, store):
        gate.show(12)
        count_is(store, 12)
        redis_server.kill()
    redis_server.start()
    with looping(Monitor, Store(redis_server.url, SECRET_KEY)):
        gate.show(13, 0, 0, 0, 1)
        count_is(store, 1)
    assert queued(store) == ["alert.opened", "alert.resolved"]


def test_it_recovers_by_itself_when_redis_restarts(store, gate, redis_server):
    with looping(Monitor, store):
        gate.show(12)
        count_is(store, 12)
        redis_server.kill()
        redis_server.start()
        gate.show(14)
        count_is(store, 14)
    assert queued(store) == ["alert.opened"]


def test_it_recovers_by_itself_when_redis_was_cut_off(store, gate, redis_server, caplog):
    with looping(Monitor, store) as monitor:
        gate.show(12)
        count_is(store, 12)
        redis_server.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: "The monitor is interrupted" in caplog.text)
        assert monitor.healthy()
        redis_server.process.send_signal(signal.SIGCONT)
        gate.show(14)
        count_is(store, 14)
    assert queued(store) == ["alert.opened"]


def test_a_paused_monitor_that_lost_its_lease_writes_nothing(store, gate, redis_url, monkeypatch):
    monkeypatch.setattr(roles, "LEASE_MS", 1500)
    paused, resumed, real_step = threading.Event(), threading.Event(), watch.step

    def step(*arguments):
        if not paused.is_set():
            paused.set()
            resumed.wait()
        return real_step(*arguments)

    monkeypatch.setattr(watch, "step", step)
    with looping(Monitor, store):
        gate.show(12)
        paused.wait()
        with looping(Monitor, Store(redis_url, SECRET_KEY)):
            gate.show(0, 0, 0, 1)
            count_is(store, 1)
            resumed.set()
    assert store.readings.get("gate").count == 1
    assert queued(store) == ["alert.opened", "alert.resolved"]


def test_silence_from_all_workers_is_noticed_and_keeps_the_alert_open(store, gate, monkeypatch):
    with looping(Monitor, store):
        gate.show(12)
        count_is(store, 12)
        monkeypatch.setattr(Camera, "stale_after_s", 2)
        gate.show(12)
        wait_for(lambda: len(store.alerts.open()) == 2)
    health, crowd = store.alerts.open()
    assert (health.metric, health.zone, crowd.state, crowd.value) == ("health", None, "open", None)
    reading = store.readings.get("gate")
    assert (reading.status, reading.count, reading.zones["all"].level) == ("stale", None, None)


def test_a_camera_that_no_worker_ever_takes_raises_an_alert(store, gate, monkeypatch):
    monkeypatch.setattr(watch, "FIRST_WORD_S", 0)
    monkeypatch.setattr(Camera, "stale_after_s", 0.5)
    with looping(Monitor, store):
        assert wait_for(store.alerts.open)[0].metric == "health"


def test_a_reading_goes_stale_with_no_monitor(store, gate, monkeypatch):
    with looping(Monitor, store):
        gate.show(3)
        count_is(store, 3)
    monkeypatch.setattr(Camera, "stale_after_s", 0.1)
    count_is(store, None)
    assert store.readings.all()["gate"].status == "stale"


def test_an_old_observation_is_never_shown_as_current(store, gate):
    position = store.feed.position()
    gate.show(3, time=datetime.now(UTC) - timedelta(minutes=1))
    with looping(Monitor, store):
        wait_for(lambda: store.counters.all().get("observations"))
    assert store.readings.get("gate").count is None
    assert store.feed.read(position, 0)[1] == []


@pytest.mark.parametrize("hours", [-24, 24])
def test_a_jump_of_the_clock_opens_and_resolves_nothing(store, hours):
    store.cameras.create(counting_camera(hold_s=3, clear_s=15))
    gate, jumped = Feeder(store), datetime.now(UTC) + timedelta(hours=hours)
    with looping(Monitor, store):
        gate.show(12)
        gate.show(12, time=jumped)
        gate.show(13)
        count_is(store, 13)
        assert store.alerts.open() == []
        gate.show(12, 12, 0)
        gate.show(0, time=jumped)
        gate.show(1)
        count_is(store, 1)
        assert len(store.alerts.open()) == 1


def test_it_works_on_after_the_clock_of_redis_was_set_back(store, gate, redis_server):
    gate.show(2)
    redis_server.client.execute_command(
        "XSETID", stream("gate"), int(store.db.now_s() + 3600) * 1000
    )
    redis_server.client.set(roles.role_key("monitor"), "a dead monitor", ex=3600)
    with looping(Monitor, store):
        gate.show(3)
        count_is(store, 3)


def test_overload_costs_frames_and_not_freshness(store, gate, monkeypatch):
    monkeypatch.setattr("crowdwatch.monitor.monitor._BEHIND_OBSERVATIONS", 500)
    batch = store.db.batch()
    for index in range(2000):
        store.observations.add(batch, "gate", observation(1, index))
    store.observations.add(batch, "gate", observation(2, 2000))
    batch.commit()
    backlog = store.observations.backlog()
    assert backlog < 1200
    with looping(Monitor, store):
        count_is(store, 2)
    counters = store.counters.all()
    assert (counters["observations"], counters["observations_skipped"]) == (1, backlog - 1)


def test_deleting_a_camera_resolves_its_alert_and_leaves_nothing(store, gate, redis_server):
    with looping(Monitor, store):
        store.frames.put("gate", b"jpeg", gate.show(12))
        wait_for(lambda: store.history.series("gate").items)
        [alert] = store.alerts.open()
        store.cameras.delete("gate")
        gate.show(30)
        wait_for(lambda: store.observations.backlog() == 0)
    assert queued(store) == ["alert.opened", "alert.resolved"]
    assert set(redis_server.client.keys("*gate*")) <= {b"cw:live:watched:gate"}
    assert store.readings.states() == {}
    assert 12 in [point.peak["count"] for point in store.evidence.readings(alert.id).items]


def test_a_camera_made_again_under_its_old_id_starts_afresh(store, gate):
    with looping(Monitor, store):
        gate.show(12)
        count_is(store, 12)
        store.cameras.delete("gate")
        store.cameras.create(counting_camera())
        gate.show(13)
        count_is(store, 13)
    assert queued(store) == ["alert.opened", "alert.resolved", "alert.opened"]


def test_a_changed_rule_applies_live(store, gate):
    with looping(Monitor, store):
        gate.show(5)
        count_is(store, 5)
        store.cameras.update("gate", lambda _: counting_camera(warning=4))
        gate.show(5)
        assert wait_for(store.alerts.open)[0].threshold == 4


def test_an_emptied_store_is_reported_and_the_config_comes_back(store, redis_server):
    store.apply_config([counting_camera()], [Webhook(url="http://127.0.0.1:1/")])
    with looping(Monitor, store):
        redis_server.flush()
        [alert] = wait_for(store.alerts.open)
        assert (alert.camera, alert.metric, queued(store)) == (None, "health", ["alert.opened"])
        assert "lost its data" in alert.message
        Feeder(store).show(3)
        count_is(store, 3)
    assert store.alerts.acknowledge(alert.id, "Ann").state == "resolved"


def test_a_full_redis_still_raises_the_health_alert(store, gate, redis_server, monkeypatch):
    monkeypatch.setattr(Camera, "stale_after_s", 2)
    with looping(Monitor, store):
        gate.show(3)
        redis_server.client.config_set("maxmemory", 1)
        with pytest.raises(UnavailableError, match="full"):
            gate.show(3)
        wait_for(lambda: queued(store) == ["alert.opened"])
        monkeypatch.undo()
        redis_server.client.config_set("maxmemory", 0)
        gate.show(4)
        count_is(store, 4)


def test_a_damaged_observation_stops_no_other_camera(store, gate, redis_server):
    store.cameras.create(counting_camera("hall"))
    redis_server.client.xadd(stream("hall"), {"camera": "hall", "age_s": 0, "data": "?"})
    with looping(Monitor, store):
        gate.show(3)
        count_is(store, 3)


def test_an_alert_that_no_state_holds_is_not_left_open(store, gate):
    alert = announce(store)
    with looping(Monitor, store):
        wait_for(lambda: store.alerts.get(alert.id).state == "resolved")


def test_calm_frames_stay_out_of_the_append_only_file(store, gate, redis_server):
    with looping(Monitor, store):
        for _ in range(50):
            store.frames.put("gate", bytes(50_000), gate.show(5))
        gate.show(6)
        count_is(store, 6)
        assert redis_server.client.info("persistence")["aof_current_size"] < 10_000
