"""Runs docker-compose.yml's services as processes on loopback, without a container engine."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.deploy.installs import ROOT, as_user, folder_of, run
from tests.support.processes import free_port, listening, program, running, wait_for

PORTS = {"api": 8000, "worker": 8000, "redis": 6379, "prometheus": 9090, "alertmanager": 9093}
_ENTRYPOINTS = {
    "prometheus": ["prometheus"],
    "alertmanager": ["prometheus-alertmanager", "alertmanager"],
}
# `docker compose up` only checks the files, and says what it would have started.
_DOCKER = """#!/bin/sh
shift
[ "$1" != up ] || exec {} config --format json > started.json
"""


class Project:
    """A copy of the files that `deploy/up` works on."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT / "deploy", folder / "deploy")
        for path in ROOT.glob("docker-compose*.yml"):
            shutil.copy(path, folder)
        docker = folder / "bin" / "docker"
        docker.parent.mkdir()
        docker.write_text(_DOCKER.format(program("docker-compose")))
        docker.chmod(0o755)
        self.environment = {"PATH": f"{docker.parent}:/usr/bin:/bin", "HOME": str(folder)}

    def up(self, *arguments):
        """Runs `deploy/up`, and gives what Compose made of the files."""
        run(self.folder / "deploy/up", *arguments, env=self.environment)
        return json.loads((self.folder / "started.json").read_text())


class Stack(ExitStack):
    """Only addresses and paths differ from Compose's. `worker-2` is a second `worker`."""

    def __init__(self, config, image, folder):
        super().__init__()
        self.config, self.image, self.folder = config, image, folder
        self.ports = {name: free_port() for name in PORTS}
        self.processes = {}

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self, *names):
        """Starts those that are not running, and waits until they are healthy."""
        names = [
            n for n in names if n not in self.processes or self.processes[n].poll() is not None
        ]
        for name in names:
            self.ports.setdefault(name, free_port())
            self._mount(name)
            role, service = self._service(name)
            entrypoint = self.image.entrypoint if "build" in service else []
            if role in _ENTRYPOINTS:
                entrypoint = [program(*_ENTRYPOINTS[role])]
            command = entrypoint + [self._local(name, part) for part in service["command"]]
            with (self.folder / f"{name}.log").open("w") as log:
                options = self._options(name) | {"stdout": log, "stderr": log}
                self.processes[name] = self.enter_context(running(command, **options))
        for name in names:
            wait_for(lambda name=name: self._started(name), 180, f"{name} to be healthy")

    def healthy(self, name):
        """By the health check that Docker would run."""
        _, service = self._service(name)
        if "build" in service:
            command = self.image.healthcheck
        elif "healthcheck" in service:
            command = ["sh", "-c", self._local(name, service["healthcheck"]["test"][1])]
        else:
            return listening(self.ports[name])
        return subprocess.run(command, capture_output=True, **self._options(name)).returncode == 0

    def execute(self, name, *command):
        """As `docker compose exec`."""
        return run(*command, **self._options(name))

    def _started(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        return listening(self.ports[name]) and self.healthy(name)

    def _service(self, name):
        role = name.partition("-")[0]
        return role, self.config["services"][role]

    def _options(self, name):
        _, service = self._service(name)
        given = self.image.environment if "build" in service else {}
        given = given | {k: v for k, v in service.get("environment", {}).items() if v is not None}
        environment = {variable: self._local(name, value) for variable, value in given.items()}
        environment.setdefault("PATH", f"{Path(program('redis-server')).parent}:/usr/bin:/bin")
        return {"env": environment, "cwd": self.image.workdir, **as_user(self.image.uid)}

    def _targets(self, name):
        _, service = self._service(name)
        return [
            *(volume["target"] for volume in service.get("volumes", [])),
            *(mount.partition(":")[0] for mount in service.get("tmpfs", []) if mount != "/tmp"),
            *(["/run/secrets"] if "secrets" in service else []),
        ]

    def _mount(self, name):
        _, service = self._service(name)
        root = self.folder / name
        for target in self._targets(name):
            folder_of(self.image.uid, Path(f"{root}{target}"))
        for volume in service.get("volumes", []):
            for path in Path(volume["source"]).glob("*") if volume["type"] == "bind" else ():
                text = self._local(name, path.read_text())
                Path(f"{root}{volume['target']}", path.name).write_text(text)
        for secret in service.get("secrets", []):
            variable = self.config["secrets"][secret["source"]]["environment"]
            value = self.config["services"]["api"]["environment"][variable]
            (root / "run/secrets" / secret["source"]).write_text(value)

    def _local(self, name, text):
        role, _ = self._service(name)
        targets = "|".join(self._targets(name))
        text = re.sub(rf"(?<![\w/.-])({targets})\b", rf"{self.folder / name}\1", text)
        for host, port in PORTS.items():
            text = text.replace(f"{host}:{port}", f"127.0.0.1:{self.ports[host]}")
        text = re.sub(rf"\b{PORTS[role]}\b", str(self.ports[name]), text)
        return text.replace("0.0.0.0", "127.0.0.1").replace("$$", "$")
