"""`serve` and `api` as real processes."""

import signal
import socket
import ssl
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.processes import free_port, wait_for
from tests.support.redis import SECRET_KEY
from tests.support.rtsp import certify
from tests.support.service import crowdwatch, server_events, serving
from tests.support.web import bearer

CAMERA = {"id": "gate", "url": "simulated://demo", "fps": 0.2}


def one_line(result):
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_the_life_of_a_data_folder(tmp_path):
    with serving(tmp_path, api_key=None) as first:
        key_file = first.data_dir / "api_key"
        admin = bearer(key := key_file.read_text().strip())
        assert str(key_file) in first.output and key not in first.output
        for name in ("api_key", "secret_key"):
            assert (first.data_dir / name).stat().st_mode & 0o777 == 0o600
        with httpx.Client(base_url=first.url, timeout=60) as browser:
            browser.get(first.sign_in_link)
            assert browser.get("/session").json()["role"] == "admin"
        assert first.api.post("/cameras", json=CAMERA, headers=admin).status_code == 201

        second = crowdwatch("serve", "--port", 0, data_dir=first.data_dir)
        assert "in use by another crowdwatch" in one_line(second)
        assert first.api.get("/readyz").status_code == 200
        orphans = psutil.Process(first.process.pid).children()
        first.process.kill()
        first.process.wait()

    with serving(tmp_path, api_key=None) as again:
        assert "sign-in" not in again.output
        assert again.api.get("/cameras/gate", headers=admin).json()["fps"] == 0.2
    assert orphans and not [p for p in orphans if p.is_running() and p.status() != "zombie"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly_with_a_stream_open(tmp_path, clip, stop):
    with serving(tmp_path, "--camera", clip) as served:
        children = psutil.Process(served.process.pid).children()
        with served.api.stream("GET", "/events") as reply:
            events = server_events(reply)
            reading = next(data for _, data in events if data.get("status") == "ok")
            assert reading["camera"] == "camera-1"
            served.process.send_signal(stop)
            assert served.process.wait(60) == 0
            list(events)
    assert children and not any(child.is_running() for child in children)
    assert "ERROR" not in served.output and "Traceback" not in served.output


def test_tls_is_one_setting(tmp_path):
    key, certificate = certify(tmp_path)
    pem = tmp_path / "site.pem"
    pem.write_text(Path(certificate).read_text() + Path(key).read_text())
    trust = ssl.create_default_context(cafile=certificate)
    trust.check_hostname = False
    with serving(tmp_path, tls_pem=pem, verify=trust) as served:
        assert served.url.startswith("https://")
        assert "Secure" in served.api.get(served.sign_in_link).headers["set-cookie"]
    without_key = crowdwatch("serve", data_dir=tmp_path / "data", tls_pem=certificate)
    assert "private key" in one_line(without_key)


def test_api_waits_for_redis_and_puts_the_config_back_when_it_is_emptied(tmp_path, redis_server):
    config = tmp_path / "site.yaml"
    config.write_text("cameras: [{id: gate, url: 'rtsp://camera.example/1'}]")
    redis_server.kill()
    settings = {"redis_url": redis_server.url, "secret_key": SECRET_KEY}
    with serving(tmp_path, "--config", config, command="api", **settings) as served:
        api = served.api
        assert [api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        redis_server.start()
        wait_for(lambda: api.get("/cameras/gate").status_code == 200)
        redis_server.flush()
        wait_for(lambda: "lost its data" in api.get("/alerts?state=open").text)
        assert api.get("/cameras/gate").json()["origin"] == "config"
        assert not served.data_dir.exists()


def test_what_cannot_start_says_why_in_one_line(tmp_path):
    assert "CROWDWATCH_SECRET_KEY" in one_line(crowdwatch("api"))
    assert "CROWDWATCH_PORT" in one_line(crowdwatch("serve", port="eighty"))
    assert "CROWDWATCH_TIMEZONE" in one_line(crowdwatch("serve", timezone="Mars/Olympus"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = crowdwatch("serve", "--port", taken.getsockname()[1], data_dir=tmp_path)
    assert "--port" in one_line(result)
    away = f"redis://:hunter2@127.0.0.1:{free_port()}"
    line = one_line(crowdwatch("serve", "--port", 0, data_dir=tmp_path, redis_url=away))
    assert "Redis is unavailable" in line and "hunter2" not in line
