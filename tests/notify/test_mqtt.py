"""Against a real Mosquitto."""

import contextlib
import json
import subprocess
import sys

import jinja2
import paho.mqtt.client as paho
import pytest

from crowdwatch.monitor import Monitor
from crowdwatch.notify import Notifier, mqtt
from tests.support.loops import Feeder, announce, counting_camera, looping
from tests.support.processes import free_port, listening, program, running, wait_for
from tests.support.redis import SECRET_KEY


@contextlib.contextmanager
def mosquitto(port):
    # With no configuration, it listens on loopback alone.
    with running([program("mosquitto"), "-p", port], stderr=subprocess.DEVNULL):
        wait_for(lambda: listening(port))
        yield f"mqtt://127.0.0.1:{port}"


@contextlib.contextmanager
def subscribed(port):
    """The latest payload of each topic. It starts with all that is retained."""
    latest = {}
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    client.on_message = lambda _, __, message: latest.update({message.topic: message.payload})
    client.connect("127.0.0.1", port)
    client.subscribe("#")
    client.publish("ready", "yes")
    client.loop_start()
    try:
        wait_for(lambda: "ready" in latest)
        yield latest
    finally:
        client.disconnect()
        client.loop_stop()


def retained(port):
    with subscribed(port) as latest:
        return dict(latest)


def sensors(port):
    topics = retained(port).items()
    return [json.loads(body) for topic, body in topics if body and topic.endswith("/config")]


@pytest.fixture
def port():
    return free_port()


def test_home_assistant_finds_the_sensors_and_reads_the_figures(store, port):
    store.cameras.create(counting_camera("gate.1"))
    with (
        mosquitto(port) as url,
        subscribed(port) as latest,
        looping(Monitor, store),
        looping(Notifier, store, mqtt_url=url),
    ):

        def shown():
            return {
                sensor["name"]: jinja2.Template(sensor["value_template"]).render(
                    value_json=json.loads(latest[sensor["state_topic"]])
                )
                for sensor in sensors(port)
            }

        wait_for(lambda: "crowdwatch/cameras/gate.1" in latest)
        assert shown()["Count"] == "None"
        Feeder(store, "gate.1").show(12)
        expected = {"Status": "ok", "Count": "12", "all count": "12", "all level": "warning"}
        wait_for(lambda: shown() == expected)
        event = json.loads(wait_for(lambda: latest.get("crowdwatch/events")))
        assert (event["type"], latest["crowdwatch/status"]) == ("alert.opened", b"online")
        store.cameras.delete("gate.1")
        wait_for(lambda: not sensors(port) and latest["crowdwatch/cameras/gate.1"] == b"")


def test_a_killed_process_leaves_its_will_and_no_number(store, redis_url, port):
    store.cameras.create(counting_camera())
    script = (
        "import sys, threading; from crowdwatch import notify, settings, store;"
        "notify.mqtt.STATE_EXPIRY_S = 2; chosen = settings.Settings(mqtt_url=sys.argv[3]);"
        "notify.Notifier(store.Store(*sys.argv[1:3]), chosen).run(threading.Event())"
    )
    with mosquitto(port) as url:
        with running([sys.executable, "-c", script, redis_url, SECRET_KEY, url]) as process:
            wait_for(lambda: "crowdwatch/cameras/gate" in retained(port), 120)
            process.kill()
        wait_for(lambda: "crowdwatch/cameras/gate" not in retained(port))
        assert retained(port)["crowdwatch/status"] == b"offline"


def test_an_outage_of_redis_shows_as_offline(store, redis_server, port):
    with mosquitto(port) as url, subscribed(port) as latest, looping(Notifier, store, mqtt_url=url):
        wait_for(lambda: latest.get("crowdwatch/status") == b"online")
        redis_server.kill()
        wait_for(lambda: latest["crowdwatch/status"] == b"offline")
        redis_server.start()
        wait_for(lambda: latest["crowdwatch/status"] == b"online")


def test_a_camera_deleted_while_we_were_away_loses_its_sensors(store, port):
    store.cameras.save_all([counting_camera("gate"), counting_camera("hall")])
    with mosquitto(port) as url:
        with looping(Notifier, store, mqtt_url=url):
            wait_for(lambda: len(sensors(port)) == 8)
        store.cameras.delete("hall")
        with looping(Notifier, store, mqtt_url=url):
            wait_for(lambda: [s["device"]["name"] for s in sensors(port)] == ["gate"] * 4)


def test_events_wait_for_a_broker_that_is_down(store, port, monkeypatch):
    monkeypatch.setattr(mqtt.schedule, "FAILING_S", 0.5)
    with looping(Notifier, store, mqtt_url=f"mqtt://127.0.0.1:{port}"):
        [health] = wait_for(store.alerts.open)
        assert "MQTT" in health.message
        announce(store)
        assert len(store.outbox.pending()) == 1
        with mosquitto(port):
            wait_for(lambda: store.alerts.get(health.id).state == "resolved")
            assert store.outbox.pending() == []
