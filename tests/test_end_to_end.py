"""From an RTSP camera to a signed webhook, with no mock."""

import subprocess
from urllib.parse import quote

from standardwebhooks import Webhook

from tests.support.processes import program, wait_for
from tests.support.rtsp import PASSWORD, write_clip
from tests.support.service import serving

# The clear time outlasts the empty start of the clip, which loops.
RULE = {"metric": "count", "warning": 5, "hold_s": 1, "clear_s": 120}


def test_a_gathering_is_delivered_and_a_dead_camera_is_unknown(
    data, tmp_path, rtsp_server, receiver
):
    import av

    with av.open(data / "video/umn_gathering.mp4") as video:
        frames = (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))
        clip = write_clip(tmp_path / "gathering.mp4", frames, fps=30)
    camera_server = rtsp_server({"lawn": clip})

    with serving(tmp_path, log_level="debug") as served:
        api = served.api
        secret = api.post("/webhooks", json={"url": receiver.url}).json()["secret"]
        camera = camera_server.camera("lawn", zones=[{"id": "all", "rules": [RULE]}])
        assert api.post("/cameras", json=camera).status_code == 201

        event = receiver.wait_for("alert.opened", 120, camera="lawn", metric="count")
        request = next(request for request in receiver.requests if request.json == event)
        assert Webhook(secret).verify(request.body, request.headers) == event

        metrics = api.get("/metrics").text
        subprocess.run(
            [program("promtool"), "check", "metrics"], input=metrics.encode(), check=True
        )
        assert 'crowdwatch_camera_up{camera="lawn"} 1.0' in metrics
        assert 'crowdwatch_camera_frames_total{camera="lawn"}' in metrics

        camera_server.kill()
        wait_for(lambda: api.get("/cameras/lawn/reading").json()["count"] is None, 15)
        receiver.wait_for("alert.opened", camera="lawn", metric="health")
        assert api.get(f"/alerts/{event['data']['id']}").json()["state"] == "open"
        assert 'crowdwatch_camera_people{camera="lawn"}' not in api.get("/metrics").text
        shown = metrics + "".join(api.get(path).text for path in ("/cameras", "/count", "/alerts"))

    for hidden in (PASSWORD, quote(PASSWORD, safe=""), secret, "/hook"):
        assert hidden not in shown + served.output
