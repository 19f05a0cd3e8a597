"""The chart, as far as it can be checked without a cluster."""

import base64
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from crowdwatch.config.site_file import load_site_file
from crowdwatch.settings import Settings
from tests.deploy.deployment import CHART, dashboards, example, rendered
from tests.deploy.installs import ROOT, run
from tests.support.processes import free_port, program, running, wait_for

EVERYTHING = {
    "worker": {"gpu": True, "runtimeClassName": "nvidia", "kedaPrometheusUrl": "http://p.example"},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    "ingress": {"host": "crowd.example", "className": "nginx", "tlsSecretName": "tls"},
    "env": {"CROWDWATCH_MODEL": "/models/own.onnx", "CROWDWATCH_THREADS": 3},
    "volumes": [{"name": "models", "persistentVolumeClaim": {"claimName": "models"}}],
    "volumeMounts": [{"name": "models", "mountPath": "/models"}],
}
OWN_REDIS = {"redis": {"enabled": False}, "existingSecret": "own"}


def pod(resources, role):
    kind = "StatefulSet" if role == "redis" else "Deployment"
    return resources[kind, f"crowdwatch-{role}"]["spec"]["template"]


def container(resources, role):
    return pod(resources, role)["spec"]["containers"][0]


@pytest.mark.parametrize("values", [{}, EVERYTHING, OWN_REDIS], ids=["default", "all", "own Redis"])
def test_it_lints_and_fits_the_schemas_of_kubernetes(values, tmp_path):
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    run(program("helm"), "lint", "--strict", CHART, "--values", tmp_path / "values.yaml")
    resources = rendered(values).values()
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(resources))
    validate = Path(sys.executable).with_name("kubernetes-validate")
    report = run(validate, "--strict", tmp_path / "all.yaml")
    custom = ("ServiceMonitor", "PrometheusRule", "ScaledObject")
    assert report.count(" passed ") == sum(r["kind"] not in custom for r in resources)


@pytest.mark.parametrize("role", ["api", "worker"])
def test_a_role_is_probed_guarded_and_given_real_settings(role):
    resources = rendered(EVERYTHING)
    template, own = pod(resources, role), container(resources, role)
    probes = [
        own[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")
    ]
    assert probes == ["/healthz", "/healthz", "/readyz"]
    assert template["spec"]["securityContext"]["runAsNonRoot"]
    assert template["spec"]["enableServiceLinks"] is False
    budget = resources["PodDisruptionBudget", f"crowdwatch-{role}"]["spec"]
    assert budget["selector"]["matchLabels"] == template["metadata"]["labels"]

    names = [variable["name"] for variable in own["env"]]
    assert len(names) == len(set(names))
    assert names[:2] == ["REDIS_PASSWORD", "CROWDWATCH_REDIS_URL"]
    assert set(names[1:]) <= {f"CROWDWATCH_{name.upper()}" for name in Settings.model_fields}
    for source in (v["valueFrom"]["secretKeyRef"] for v in own["env"] if "valueFrom" in v):
        assert source["key"] in resources["Secret", source["name"]]["data"]
    mounted = {mount["name"] for mount in own["volumeMounts"]}
    assert mounted == {volume["name"] for volume in template["spec"]["volumes"]}


def test_only_workers_take_a_gpu_and_one_scaler_moves_them():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    on_gpu, plain = rendered(EVERYTHING), rendered({})
    assert container(on_gpu, "worker")["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert container(on_gpu, "worker")["image"] == f"crowdwatch:{version}-cuda"
    for own in (container(on_gpu, "api"), container(plain, "worker")):
        assert own["image"] == f"crowdwatch:{version}"
        assert "nvidia.com/gpu" not in own["resources"]["limits"]
    for resources, scaler in ((on_gpu, "ScaledObject"), (plain, "HorizontalPodAutoscaler")):
        kinds = {kind for kind, name in resources if name == "crowdwatch-worker"}
        assert kinds == {"Deployment", "PodDisruptionBudget", scaler}
        target = resources[scaler, "crowdwatch-worker"]["spec"]["scaleTargetRef"]
        assert target["name"] == "crowdwatch-worker"
        assert "replicas" not in resources["Deployment", "crowdwatch-worker"]["spec"]


def test_no_secret_has_a_default():
    first, second = (rendered({})["Secret", "crowdwatch"]["data"].values() for _ in range(2))
    assert len({*first, *second}) == 8
    assert ("Secret", "crowdwatch") not in rendered(OWN_REDIS)


def test_monitoring_finds_the_api_and_names_this_release(tmp_path):
    resources = rendered(EVERYTHING)
    monitor = resources["ServiceMonitor", "crowdwatch"]["spec"]
    service = resources["Service", "crowdwatch-api"]
    assert monitor["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert service["spec"]["selector"] == pod(resources, "api")["metadata"]["labels"]
    [endpoint] = monitor["endpoints"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": "crowdwatch", "key": "metrics-key"}

    rules = resources["PrometheusRule", "crowdwatch"]["spec"]
    job = endpoint["relabelings"][0]["replacement"]
    assert all(f'job="{job}"' in rule["expr"] for rule in rules["groups"][0]["rules"])
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    run(program("promtool"), "check", "rules", tmp_path / "rules.yml")
    files = resources["ConfigMap", "crowdwatch-dashboards"]["data"]
    assert [yaml.safe_load(text) for text in files.values()] == dashboards()


def test_the_config_of_the_manual_loads_and_so_does_none(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE_PASSWORD", "p@ss#1")
    for values, cameras in (({}, 0), (example("deployment.md", "values.yaml"), 1)):
        saved = rendered(values)["Secret", "crowdwatch-config"]["data"]["config.yaml"]
        (tmp_path / "config.yaml").write_bytes(base64.b64decode(saved))
        assert len(load_site_file(tmp_path / "config.yaml").cameras) == cameras


def test_redis_starts_with_its_command_and_is_ready_only_with_the_password(tmp_path):
    own, port = container(rendered({}), "redis"), str(free_port())
    path = f"{Path(program('redis-server')).parent}:/usr/bin:/bin"

    def local(command):
        changes = {"6379": port, "/data": str(tmp_path), "* -::*": "127.0.0.1"}
        for old, new in changes.items():
            command = [part.replace(old, new) for part in command]
        return command

    def ready(**given):
        probe = local(own["readinessProbe"]["exec"]["command"])
        return (
            subprocess.run(probe, env={"PATH": path, **given}, capture_output=True).returncode == 0
        )

    with running(local(own["command"]), env={"PATH": path, "REDISCLI_AUTH": "generated"}):
        wait_for(lambda: ready(REDISCLI_AUTH="generated"))
        assert not ready()
        assert (tmp_path / "appendonlydir").is_dir()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"worker": {"gpus": 1}}, "gpus"),
        ({"worker": {"minReplicas": 0}}, "minReplicas"),
        ({"redis": {"enabled": False}}, "set existingSecret"),
        ({"worker": {"kedaPrometheusUrl": "http://p.example"}}, "needs monitoring.enabled"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    with pytest.raises(AssertionError, match=cause):
        rendered(values)
