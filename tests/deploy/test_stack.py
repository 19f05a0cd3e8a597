"""The CPU image's steps, and Compose's services as processes: all but Grafana."""

import socket
import time

import httpx
import pytest
import redis
import yaml

from crowdwatch.vision.simulator import POSE
from tests.deploy.compose import Project, Stack
from tests.deploy.deployment import dashboards, example, filled, panels, rendered
from tests.deploy.dockerfile import Image
from tests.support.processes import wait_for
from tests.support.receiver import receiving

pytestmark = pytest.mark.timeout(900)

ZONE = {"id": "hall", "rules": [{"metric": "count", "critical": 1, "hold_s": 0}]}
CAMERA = {"id": "square", "url": "simulated://demo", "fps": 1, "calibration": POSE, "zones": [ZONE]}
FIGURES = ["Peak density", "Mean density", "People by zone", "Largest group", "People by camera"]


@pytest.fixture(scope="module")
def pager():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def control_room():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def started(public, pager, control_room):
    """Set up as the manual says: a config file in site/, and a receiver for Alertmanager."""
    project = Project(public / "project")
    path = project.folder / "deploy/prometheus/alertmanager.yml"
    receivers = example("monitoring.md", "deploy/prometheus/alertmanager.yml")
    receivers["receivers"][0]["webhook_configs"][0]["url"] = pager.url
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | receivers))
    (project.folder / ".env").write_text(
        "CROWDWATCH_CONFIG=/site/cameras.yaml\nCROWDWATCH_THREADS=1\n"
    )
    config = project.up()

    with socket.socket() as closed, Stack(config, Image("cpu", public), public) as stack:
        closed.bind(("127.0.0.1", 0))
        dead = {"id": "dead", "url": f"rtsp://127.0.0.1:{closed.getsockname()[1]}/stream"}
        site = {"cameras": [CAMERA, dead], "webhooks": [{"id": "room", "url": control_room.url}]}
        site["webhooks"][0]["secret"] = "whsec_" + "A" * 32
        (project.folder / "site/cameras.yaml").write_text(yaml.safe_dump(site))
        key = config["services"]["api"]["environment"]["CROWDWATCH_API_KEY"]
        stack.api = stack.enter_context(
            httpx.Client(
                base_url=stack.url("api"), headers={"Authorization": f"Bearer {key}"}, timeout=60
            )
        )
        yield stack


@pytest.fixture
def stack(started):
    """With every service running, whatever an earlier test stopped."""
    started.start("redis")
    started.start("api", "worker", "alertmanager", "prometheus")
    wait_for(lambda: query(started, 'crowdwatch_camera_up{camera="square"} == 1'), 120)
    return started


def ask(stack, path, **parameters):
    reply = httpx.get(f"{stack.url('prometheus')}/api/v1/{path}", params=parameters, timeout=60)
    if reply.status_code == 503:  # It is still starting.
        return {"result": []}
    assert reply.status_code == 200, reply.text
    return reply.json()["data"]


def query(stack, expression, camera=".+"):
    result = ask(stack, "query", query=filled(expression, camera))["result"]
    return [float(series["value"][1]) for series in result]


def shown(stack, title, camera="square"):
    return [
        v for target in panels()[title]["targets"] for v in query(stack, target["expr"], camera)
    ]


def test_a_crowd_alert_is_delivered(stack, control_room):
    control_room.wait_for("alert.opened", 120, camera="square", metric="count")
    assert stack.api.get("/").headers["content-type"].startswith("text/html")
    assert all(stack.healthy(name) for name in ("api", "worker", "redis"))


def test_redis_and_the_metrics_need_their_secrets(stack):
    with (
        redis.Redis("127.0.0.1", stack.ports["redis"], retry=None) as client,
        pytest.raises(redis.AuthenticationError),
    ):
        client.ping()
    assert httpx.get(f"{stack.url('api')}/metrics").status_code == 401
    key = stack.config["services"]["api"]["environment"]["CROWDWATCH_METRICS_KEY"]
    assert stack.api.get("/cameras", headers={"Authorization": f"Bearer {key}"}).status_code == 403


def test_every_query_of_every_panel_gives_data(stack):
    for title, panel in panels().items():
        for target in panel["targets"]:
            wait_for(lambda target=target: query(stack, target["expr"]), 90, title)
            if target["range"]:
                span = {"start": time.time() - 60, "end": time.time() + 5, "step": 1}
                assert ask(stack, "query_range", query=filled(target["expr"]), **span)["result"]
    for variable in (v for board in dashboards() for v in board["templating"]["list"][1:]):
        selector, label = variable["query"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
        values = ask(stack, f"label/{label}/values", **{"match[]": filled(selector)})
        assert values == {"job": ["crowdwatch"], "camera": ["dead", "square"]}[label]


def test_a_second_worker_takes_a_share_and_keda_can_read_the_load(stack):
    stack.start("worker-2")
    wait_for(lambda: query(stack, "crowdwatch_worker_cameras") == [1, 1], 120)

    values = {"monitoring": {"enabled": True}, "worker": {"kedaPrometheusUrl": "http://p.example"}}
    [trigger] = rendered(values)["ScaledObject", "crowdwatch-worker"]["spec"]["triggers"]
    load = trigger["metadata"]["query"].replace("site/crowdwatch", "crowdwatch")
    assert len(wait_for(lambda: query(stack, f"{load} > 0"), 60)) == 1
    stack.processes["worker-2"].terminate()
    assert stack.processes["worker-2"].wait(60) == 0


def test_a_blind_camera_pages_the_engineer(stack, pager):
    def paged():
        labels = [alert["labels"] for request in pager.requests for alert in request.json["alerts"]]
        return any(
            (found["alertname"], found.get("camera")) == ("CrowdwatchCameraBlind", "dead")
            for found in labels
        )

    wait_for(paged, 180)


def test_what_was_stored_survives_a_kill_of_redis_and_can_be_backed_up(stack):
    hook = stack.api.post("/webhooks", json={"url": stack.url("api"), "cameras": ["unused"]}).json()
    stack.processes["redis"].kill()
    stack.processes["redis"].wait()
    assert stack.api.get("/readyz").status_code == 503
    assert not stack.healthy("redis")
    assert stack.healthy("api")
    assert stack.healthy("worker")
    stack.start("redis")
    wait_for(lambda: stack.api.delete(f"/webhooks/{hook['id']}").is_success, 60)
    backup = stack.folder / "api/data/site.backup"
    assert "Wrote" in stack.execute("api", "crowdwatch", "backup", backup)


def test_the_last_figures_of_a_blind_camera_are_not_drawn(stack):
    wait_for(lambda: all(shown(stack, title) for title in FIGURES), 60)
    stack.processes["worker"].kill()
    stack.processes["worker"].wait()
    assert not stack.healthy("worker")

    wait_for(lambda: shown(stack, "People in view") == [-1], 90)
    assert [shown(stack, title) for title in FIGURES] == [[]] * len(FIGURES)
    assert shown(stack, "Levels") == shown(stack, "Zones now") == [-1]
    assert shown(stack, "Blind cameras") == [1]
    assert shown(stack, "Critical alerts")[0] >= 1
