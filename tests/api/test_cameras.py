import math

import pytest

from crowdwatch.analysis.camera import MAX_MASKS, MAX_ZONES, Camera
from crowdwatch.analysis.definition import MAX_VERTICES
from tests.support.processes import free_port
from tests.support.web import refused

PASSWORD = "hunter2#@x"
GATE = {"id": "gate", "url": "rtsp://camera.example/1", "username": "u", "password": PASSWORD}
POSE = {"camera_height_m": 6, "tilt_deg": 42, "hfov_deg": 80}
CORNERS = [[0.3, 0.8], [0.7, 0.8], [0.63, 0.5], [0.37, 0.5]]


@pytest.fixture
def gate(client):
    reply = client.post("/cameras", json=GATE)
    assert reply.status_code == 201
    return reply.json()


def password(store):
    return store.cameras.get("gate").secrets().get("password")


def test_a_camera_is_created_listed_and_deleted(client, gate):
    assert (gate["fps"], gate["origin"], gate["effective_rules"]) == (2, "api", {"all": []})
    assert client.get("/cameras").json() == {"items": [gate], "next": None}
    assert "gate" in refused(client.post("/cameras", json=GATE), 409)
    reading = client.get("/cameras/gate/reading").json()
    assert (reading["status"], reading["count"]) == ("connecting", None)
    assert client.delete("/cameras/gate").status_code == 204
    assert "gate" in refused(client.get("/cameras/gate"), 404)


def test_pages_cover_every_camera_once(client, store):
    store.cameras.save_all(Camera(id=f"c{n}", url="simulated://demo") for n in range(6))
    first = client.get("/cameras?limit=3").json()
    second = client.get("/cameras", params={"limit": 3, "cursor": first["next"]}).json()
    assert [c["id"] for c in first["items"] + second["items"]] == [f"c{n}" for n in range(6)]
    assert second["next"] is None


@pytest.mark.parametrize(
    "body",
    [
        GATE,
        {"id": "gate", "url": f"rtsp://u:{PASSWORD}@camera.example/1"},
        {"id": "gate", "url": "http://camera.example/video?user=u&password=hunter2"},
    ],
)
def test_no_reply_shows_a_password(client, body):
    replies = [client.post("/cameras", json=body), client.post("/cameras", json=body)]
    assert replies[0].json()["has_credentials"]
    for wrong in ({"fps": "x"}, {"id": None}, {"password": ["hunter2"]}, {"pasword": "hunter2"}):
        for method, url in (("POST", ""), ("PUT", "/gate"), ("PATCH", "/gate")):
            replies.append(client.request(method, f"/cameras{url}", json=body | wrong))
            refused(replies[-1], 422)
    replies.append(client.post("/cameras", json=[body]))
    replies.append(client.post("/cameras", content=str(body)))
    replies += map(client.get, ("/cameras", "/cameras.csv", "/count", "/metrics", "/audit"))
    assert not [reply.text for reply in replies if "hunter2" in reply.text]


def test_what_was_shown_can_be_put_back_and_keeps_the_password(client, store, gate):
    assert client.put("/cameras/gate", json=gate | {"fps": 5}).json() == gate | {"fps": 5}
    assert password(store) == PASSWORD


@pytest.mark.parametrize(
    ("patch", "kept"),
    [
        ({"fps": 1}, PASSWORD),
        ({"url": "rtsp://camera.example/2"}, PASSWORD),
        ({"url": "rtsp://other.example/1"}, None),
        ({"password": None}, None),
        ({"password": "new"}, "new"),
    ],
)
def test_a_patch_keeps_the_password_for_the_same_host(client, store, gate, patch, kept):
    assert client.patch("/cameras/gate", json=patch).status_code == 200
    assert password(store) == kept


def test_a_patch_merges_and_null_resets(client, gate):
    def patch(**fields):
        reply = client.patch("/cameras/gate", json=fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    camera = patch(fps=5, calibration=POSE | {"head_height_m": 1.6})
    assert camera["effective_rules"]["all"][0]["critical"] == 5
    camera = patch(fps=None, calibration={"tilt_deg": 50})
    assert (camera["fps"], camera["calibration"]["hfov_deg"]) == (2, 80)

    corners = client.post("/calibration/corners", json={"corners": CORNERS, "sides_m": [5, 5]})
    calibration = patch(calibration=corners.json())["calibration"]
    assert (calibration["camera_height_m"], calibration["head_height_m"]) == (None, 1.6)
    assert patch(calibration=POSE)["calibration"]["floor_points"] is None
    assert patch(calibration=None)["effective_rules"] == {"all": []}


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"zone": None}, 422, "zone"),
        ({"id": "other"}, 409, "id cannot change"),
        ({"zones": [{"id": "a", "polygon": CORNERS, "area_m2": 9}]}, 422, "misses the heads"),
        ({"zones": [{"id": "a", "rules": [{"metric": "count"}]}]}, 422, "zones.0.rules.0"),
        ({"url": "../outside.mp4"}, 422, "CROWDWATCH_MEDIA_DIR"),
        ({"url": "ftp://camera.example/1"}, 422, "protocol"),
    ],
)
@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_refused_change_names_its_cause_and_changes_nothing(
    client, gate, method, change, status, cause
):
    assert cause in refused(client.request(method, "/cameras/gate", json=GATE | change), status)
    assert client.get("/cameras/gate").json() == gate


def test_cameras_of_the_config_file_are_read_only(client, store):
    store.apply_config([Camera(**GATE)], [])
    assert client.get("/cameras/gate").json()["origin"] == "config"
    for method in ("PUT", "PATCH", "DELETE"):
        assert "config" in refused(client.request(method, "/cameras/gate", json=GATE), 409)
    refused(client.post("/cameras.csv", content="id,url,fps\ngate,,9"), 409)
    assert client.post("/cameras/gate/confirm-view").status_code == 204
    assert store.views.epochs(["gate"])["gate"]


def test_an_import_is_all_rows_or_none(client, store, gate):
    sheet = "id;url;fps\ngate;;0,5\nhall;rtsp://camera.example/2;99\n"
    assert "line 3: fps" in refused(client.post("/cameras.csv", content=sheet), 422)
    assert client.get("/cameras").json()["items"] == [gate]
    reply = client.post("/cameras.csv", content=sheet.replace("99", "9"))
    assert reply.json() == {"changed": ["gate", "hall"]}
    assert [camera.fps for camera in store.cameras.all().values()] == [0.5, 9]
    assert password(store) == PASSWORD
    exported = client.get("/cameras.csv").content
    assert client.post("/cameras.csv", content=exported).json() == {"changed": []}


def test_the_connection_test_tells_causes_apart(client, rtsp_server, clip):
    camera = rtsp_server({"gate": clip}).camera("gate")

    def cause(**change):
        return client.post("/connection-test", json=camera | change).json()["cause"]

    assert cause(password="wrong") == "password"
    assert cause(url=camera["url"] + "-other") == "path"
    assert cause(url=f"rtsp://127.0.0.1:{free_port()}/gate") == "refused"

    saved = client.post("/cameras", json=camera).json()
    found = client.post("/connection-test", json=saved).json()
    assert (found["ok"], found["image_size"], found["jpeg"][:4]) == (True, [320, 240], "/9j/")


def test_a_calibration_can_be_previewed(client):
    body = {"calibration": POSE, "image_size": [1920, 1080]}
    preview = client.post("/calibration/preview", json=body).json()
    assert (preview["camera_height_m"], preview["grid_step_m"]) == (6, 1)
    assert preview["grid"] and all(f["head"][1] < f["feet"][1] for f in preview["figures"])
    crooked = {"corners": CORNERS, "sides_m": [5, 5, 9, 5]}
    assert "diagonal" in refused(client.post("/calibration/corners", json=crooked), 422)


def test_the_largest_camera_fits_the_limits_on_bodies(client):
    turns = [2 * math.pi * n / MAX_VERTICES for n in range(MAX_VERTICES)]
    ring = [[0.5 + math.cos(turn) / 30, 0.5 + math.sin(turn) / 30] for turn in turns]
    zones = [{"id": f"z{n}", "polygon": ring} for n in range(MAX_ZONES)]
    reply = client.post("/cameras", json=GATE | {"zones": zones, "masks": [ring] * MAX_MASKS})
    assert client.put("/cameras/gate", json=reply.json()).status_code == 200
