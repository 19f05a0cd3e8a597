"""`deploy/up` and what Compose makes of the files."""

import codecs
import subprocess
from zoneinfo import ZoneInfo

import pytest
import yaml

from tests.deploy.compose import Project

SECRETS = [
    *("CROWDWATCH_API_KEY", "CROWDWATCH_SECRET_KEY", "CROWDWATCH_METRICS_KEY"),
    *("REDIS_PASSWORD", "GRAFANA_PASSWORD", "GRAFANA_SECRET_KEY"),
]


def written(project):
    return dict(line.split("=") for line in (project.folder / ".env").read_text().splitlines())


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(project, name):
    others = dict.fromkeys(set(SECRETS) - {name}, "set")
    done = subprocess.run(
        ["docker", "compose", "up"],
        cwd=project.folder,
        env=project.environment | others,
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert name in done.stderr
    assert "run deploy/up" in done.stderr


def test_secrets_are_generated_once_for_each_site(project, tmp_path):
    first = project.up()
    assert project.up() == first
    assert (project.folder / ".env").stat().st_mode & 0o777 == 0o600
    ZoneInfo(first["services"]["api"]["environment"]["CROWDWATCH_TIMEZONE"])

    other = Project(tmp_path / "other")
    other.up()
    values = {written(site)[name] for site in (project, other) for name in SECRETS}
    assert len(values) == 2 * len(SECRETS)
    assert min(map(len, values)) >= 32


@pytest.mark.parametrize(
    "saved",
    [
        b"CROWDWATCH_SECRET_KEY=mine",
        b"CROWDWATCH_SECRET_KEY=mine\r\nCROWDWATCH_API_KEY=\r\n",
        codecs.BOM_UTF8 + b"CROWDWATCH_SECRET_KEY=mine\n",
        b"  export CROWDWATCH_SECRET_KEY = 'mine' # kept\n\n",
        b"# CROWDWATCH_API_KEY=old\nMY_REDIS_PASSWORD=x\nCROWDWATCH_SECRET_KEY=mine\n",
    ],
)
def test_a_key_that_the_user_wrote_is_kept(project, saved):
    (project.folder / ".env").write_bytes(saved)
    for role in ("api", "worker"):
        assert project.up()["services"][role]["environment"]["CROWDWATCH_SECRET_KEY"] == "mine"


def test_only_what_needs_a_sign_in_is_published_and_only_on_loopback(project):
    config = project.up()
    services = config["services"]
    assert set(services) == {"api", "worker", "redis", "prometheus", "alertmanager", "grafana"}
    published = {n: [p["host_ip"] for p in s["ports"]] for n, s in services.items() if "ports" in s}
    assert published == {"api": ["127.0.0.1"], "grafana": ["127.0.0.1"]}
    assert all(config["networks"][name]["internal"] for name in services["redis"]["networks"])
    assert "CROWDWATCH_API_KEY" not in services["worker"]["environment"]


def test_settings_reach_the_roles_that_read_them(project):
    (project.folder / ".env").write_text(
        "CROWDWATCH_HOST=192.0.2.1\nCROWDWATCH_PORT=80\nWORKERS=3\n"
        "CROWDWATCH_MODEL=/site/own.onnx\nGATE_PASSWORD='p$ss#1'\n"
    )
    api, worker = (project.up()["services"][role] for role in ("api", "worker"))
    port = api["ports"][0]
    assert (port["host_ip"], port["published"], port["target"]) == ("192.0.2.1", "80", 8000)
    assert api["environment"]["CROWDWATCH_PORT"] == "8000"
    assert api["environment"]["GATE_PASSWORD"].replace("$$", "$") == "p$ss#1"
    assert worker["deploy"]["replicas"] == 3
    for service in (api, worker):
        assert service["environment"]["CROWDWATCH_MODEL"] == "/site/own.onnx"


def test_the_gpu_override_is_remembered(project):
    project.up("--gpu")
    services = project.up()["services"]
    assert [services[role]["build"]["target"] for role in ("api", "worker")] == ["cpu", "cuda"]
    [device] = services["worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert {"gpu", "compute", "video"} <= set(device["capabilities"])


def test_grafana_is_given_the_dashboards_and_their_sources(project):
    services = project.up()["services"]
    mounts = {volume["target"]: volume["source"] for volume in services["grafana"]["volumes"]}
    folder = project.folder / mounts["/etc/grafana/provisioning"]
    [provider] = yaml.safe_load((folder / "dashboards/crowdwatch.yml").read_text())["providers"]
    path = provider["options"]["path"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    found = {f"{path}/{file.name}" for file in (project.folder / mounts[path]).glob("*.json")}
    assert found == {home, f"{path}/system.json"}
    sources = yaml.safe_load((folder / "datasources/crowdwatch.yml").read_text())["datasources"]
    for source in sources:
        host, port = source["url"].removeprefix("http://").split(":")
        assert f"--web.listen-address=0.0.0.0:{port}" in services[host]["command"]
