import threading

import pytest

from crowdwatch.vision.detector import count_reply
from crowdwatch.vision.images import MAX_BYTES, decode_image, encode_jpeg
from crowdwatch.vision.simulator import SimulatedCamera
from tests.support.processes import wait_for
from tests.support.web import refused


@pytest.fixture(scope="module")
def jpeg():
    return encode_jpeg(SimulatedCamera().frame(30))


def test_every_way_of_sending_gives_the_detectors_points(client, site, jpeg):
    expected = count_reply(site.inference.detector, decode_image(jpeg)).model_dump(mode="json")
    assert expected["count"] > 20
    for way in (
        {"content": jpeg},
        {"content": iter([jpeg[:100], jpeg[100:]])},
        {"content": jpeg + bytes(5 * 2**20)},
        {"content": jpeg, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"files": {"file": ("any name.txt", jpeg, "text/plain")}},
    ):
        assert client.post("/count", **way).json() == expected

    picture = client.post("/count?annotate=true", content=jpeg)
    assert picture.headers["x-count"] == str(expected["count"])
    assert decode_image(picture.content).shape == (540, 960, 3)


def test_bad_uploads_name_their_cause(client, jpeg):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    for way, status, cause in (
        ({}, 422, "empty"),
        ({"content": b"hello"}, 422, "not an image"),
        ({"content": jpeg[: len(jpeg) // 2]}, 422, "cut off"),
        ({"files": {"image": jpeg}}, 422, "`file`"),
        ({"content": jpeg, "headers": form}, 400, "multipart"),
        ({"content": b"", "headers": {"Content-Length": str(MAX_BYTES + 1)}}, 413, "256 MiB"),
    ):
        assert cause in refused(client.post("/count", **way), status)


def test_a_full_queue_answers_503_while_health_checks_go_on(client, site, jpeg):
    release, inference = threading.Event(), site.inference
    try:
        wait_for(inference.submit(release.wait).running)
        waiting = [inference.submit(list) for _ in range(inference.max_queued)]
        reply = client.post("/count", content=jpeg)
        assert "live cameras come first" in refused(reply, 503)
        assert reply.headers["retry-after"] == "1"
        assert client.get("/healthz").status_code == 200
    finally:
        release.set()
    waiting[-1].result()
    assert client.post("/count", content=jpeg).status_code == 200
