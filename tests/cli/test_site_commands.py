"""`keys`, `cameras`, `config` and `doctor`, run in this process."""

import json
import os
import sys
from pathlib import Path

import pytest

from crowdwatch.cli import COMMANDS, main
from tests.support.processes import free_port
from tests.support.redis import SECRET_KEY
from tests.support.web import bearer


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    for name in [name for name in os.environ if name.startswith("CROWDWATCH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CROWDWATCH_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("CROWDWATCH_DEVICE", "cpu")
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["crowdwatch", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, out + err
        return out + err if status else out

    return run


@pytest.fixture
def shared_redis(run, monkeypatch, redis_url):
    monkeypatch.setenv("CROWDWATCH_REDIS_URL", redis_url)
    monkeypatch.setenv("CROWDWATCH_SECRET_KEY", SECRET_KEY)


def test_help_lists_every_command(run):
    text = run("--help")
    assert all(f" {name} " in text for name in COMMANDS)


def test_a_key_works_until_it_is_revoked(run, shared_redis, client):
    key = run("keys create desk --role operator").strip()
    assert client.get("/session", headers=bearer(key)).json()["role"] == "operator"
    assert run("keys list").split()[:2] == ["desk", "operator"]
    run("keys revoke desk")
    assert client.get("/session", headers=bearer(key)).status_code == 401
    assert "No key is named 'desk'" in run("keys revoke desk", 1)
    assert "command line" in client.get("/audit").json()["items"][0]["actor"]


def test_cameras_are_imported_and_exported_without_a_running_service(run):
    assert "holds no data" in run("cameras export", 1)
    assert "missing.csv: No such file" in run("cameras import missing.csv", 1)
    sheet = "id,name,url,password\na,=Süd,rtsp://camera.example/1,hunter2\nb,,{}"
    Path("in.csv").write_text(sheet.format("ftp://camera.example"), "utf-8")
    assert "in.csv: line 3" in run("cameras import in.csv", 1)
    assert len(run("cameras export").splitlines()) == 1

    Path("in.csv").write_text(sheet.format("rtsp://camera.example/2"), "utf-8")
    assert "changed: 2" in run("cameras import in.csv")
    run("cameras export out.csv")
    exported = Path("out.csv").read_text("utf-8-sig")
    assert "a,'=Süd,rtsp://camera.example/1" in exported and "hunter2" not in exported
    assert "changed: 0" in run("cameras import out.csv")


def test_config_check_names_the_line_or_the_unwatched_zones(run):
    Path("site.yaml").write_text("cameras:\n  - id: gate\n    url: simulated://demo\n")
    assert "Zone all of gate has no rule" in run("config check site.yaml")
    Path("site.yaml").write_text("cameras:\n  - id: gate\n    url: simulated://demo\n    fsp: 2\n")
    [line] = run("config check site.yaml", 1).splitlines()
    assert "site.yaml, line 4: cameras.0.fsp" in line


def test_the_published_schema_is_current(run):
    published = Path(__file__).parents[2] / "docs/config.schema.json"
    assert json.loads(run("config schema")) == json.loads(published.read_text()), (
        "run `crowdwatch config schema > docs/config.schema.json`"
    )


def test_doctor_says_how_to_mend_each_camera(run, shared_redis, rtsp_server, clip):
    good = rtsp_server({"good": clip}).camera("good")
    cameras = [
        good | {"zones": [{"id": "all", "area_m2": 50}]},
        good | {"id": "locked", "password": "hunter2"},
        good | {"id": "closed", "url": f"rtsp://127.0.0.1:{free_port()}/1"},
    ]
    Path("site.yaml").write_text(json.dumps({"cameras": cameras}))
    report = run("doctor --config site.yaml", 1)
    for passed in ("Redis", "Model", "Config", "Camera good"):
        assert f"ok    {passed}" in report
    assert "FAIL  Camera locked" in report and "username and password again" in report
    assert "FAIL  Camera closed" in report and "Check the URL's port" in report
    assert "hunter2" not in report


def test_doctor_on_a_fresh_machine_and_on_a_broken_one(run, monkeypatch):
    assert "`serve` will" in run("doctor")
    assert not Path("data").exists()
    monkeypatch.setenv("CROWDWATCH_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    monkeypatch.setenv("CROWDWATCH_SECRET_KEY", SECRET_KEY)
    monkeypatch.setenv("CROWDWATCH_MODEL", "missing.onnx")
    report = run("doctor", 1)
    assert "FAIL  Redis" in report and "FAIL  Model" in report and "mscanet export" in report
