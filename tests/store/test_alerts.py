"""Acknowledgement, silences, filters and lists."""

from datetime import UTC, datetime, timedelta

import pytest

from crowdwatch.errors import InputError, NotFoundError
from crowdwatch.store import alerts
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.silences import SilenceRequest
from tests.support.loops import announce, queued

START = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def hook(store):
    return store.webhooks.create(Webhook(id="all", url="http://127.0.0.1:1/"))


def test_the_first_acknowledgement_stands_and_travels_with_later_events(store, hook):
    alert = announce(store)
    first = store.alerts.acknowledge(alert.id, "Ann", "On my way")
    assert store.alerts.acknowledge(alert.id, "Bob") == first
    announce(store, "alert.resolved", alert)
    assert queued(store) == ["alert.opened", "alert.acknowledged", "alert.resolved"]
    last = store.outbox.pending()[-1].event["data"]
    assert (last["acknowledged_by"], last["note"]) == ("Ann", "On my way")
    with pytest.raises(NotFoundError):
        store.alerts.acknowledge("nothing", "Ann")


def test_an_acknowledged_warning_that_turns_critical_must_be_acknowledged_again(store):
    alert = announce(store)
    store.alerts.acknowledge(alert.id, "Ann")
    announce(store, "alert.escalated", alert)
    assert store.alerts.get(alert.id).acknowledged_at is None
    assert [moment.by for moment in store.alerts.timeline(alert.id)] == [None, "Ann", None]


def test_an_event_that_comes_twice_is_recorded_once(store, hook):
    alert = announce(store)
    announce(store, "alert.opened", alert)
    announce(store, "alert.resolved", alert)
    announce(store, "alert.resolved", alert)
    announce(store, "alert.opened", alert)
    assert queued(store) == ["alert.opened", "alert.resolved"]


def test_webhooks_filter_by_camera_and_severity(store):
    url = "http://127.0.0.1:1/"
    store.webhooks.create(Webhook(id="hall", url=url, cameras=["hall"]))
    store.webhooks.create(Webhook(id="critical", url=url, min_severity="critical"))
    announce(store, "alert.resolved", announce(store, "alert.escalated", announce(store)))
    announce(store, camera="hall")
    announce(store, camera=None, zone=None, metric="health")
    assert [(d.webhook, d.event["type"]) for d in store.outbox.pending()] == [
        ("critical", "alert.escalated"),
        ("critical", "alert.resolved"),
        ("hall", "alert.opened"),
        ("hall", "alert.opened"),
    ]


def test_a_silence_holds_back_only_what_it_names(store, hook):
    store.silences.create(SilenceRequest(camera="gate", metric="count", duration_s=60), "Ann")
    announce(store, "alert.resolved", announce(store))
    assert queued(store) == []
    announce(store, metric="density")
    announce(store, camera="hall")
    store.silences.create(SilenceRequest(duration_s=60), "Ann")
    announce(store, camera=None, zone=None, metric="health")
    assert queued(store) == ["alert.opened"] * 3


def test_whoever_heard_of_an_alert_hears_the_rest_in_spite_of_a_silence(store, hook):
    ending, worsening = announce(store), announce(store)
    silence = store.silences.create(SilenceRequest(duration_s=60), "Ann")
    announce(store, "alert.resolved", ending)
    announce(store, "alert.escalated", worsening)
    assert queued(store)[2:] == ["alert.resolved"]
    store.silences.delete(silence.id)
    store.alerts.change(lambda changes: changes.follow_silences(worsening.id))
    assert queued(store)[3:] == ["alert.escalated"]


def test_pages_hold_each_matching_alert_once_newest_first(store):
    made = [
        announce(store, camera="ab"[index % 2], opened_at=START + timedelta(seconds=index // 4))
        for index in range(40)
    ]
    announce(store, "alert.resolved", made[12])
    wanted = {"state": "open", "camera": "a", "limit": 3}
    wanted |= {"since": START + timedelta(seconds=2), "until": START + timedelta(seconds=7)}
    found, cursor = store.alerts.page(**wanted)
    while cursor:
        page, cursor = store.alerts.page(**wanted, cursor=cursor)
        found += page
    assert sorted(a.id for a in found) == sorted(a.id for a in made[8:32:2] if a != made[12])
    assert [a.opened_at for a in found] == sorted((a.opened_at for a in found), reverse=True)
    with pytest.raises(InputError, match="cursor"):
        store.alerts.page(cursor="nonsense")


def test_old_resolved_alerts_are_forgotten_and_open_ones_never(store, monkeypatch):
    monkeypatch.setattr(alerts, "MAX_ALERTS", 2)
    made = [announce(store, opened_at=START + timedelta(seconds=index)) for index in range(5)]
    for alert in made[1:]:
        announce(store, "alert.resolved", alert)
    store.alerts.prune()
    assert [a.id for a in store.alerts.page()[0]] == [made[4].id, made[3].id, made[0].id]
