"""API and worker processes around one Redis, each with its own cable to it."""

import contextlib
import itertools
import signal
import subprocess
import time

import httpx

from tests.faults.cable import cabled
from tests.faults.hall import filming
from tests.support.processes import free_port, wait_for
from tests.support.receiver import receiving
from tests.support.redis import SECRET_KEY
from tests.support.service import ADMIN_KEY, CROWDWATCH, environment

PATIENCE_S = 240
"""For whatever includes the start of a process on a busy machine."""


class Role:
    """`crowdwatch api` or `crowdwatch worker`, which can be started again on the same port."""

    def __init__(self, command, log, cable, env):
        self.command, self.log, self.cable, self.port = command, log, cable, free_port()
        self._env = env
        self.process = None
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", headers=headers, timeout=60, verify=False
        )

    def start(self):
        with self.log.open("a") as output:
            line = [*CROWDWATCH, self.command, "--port", str(self.port)]
            self.process = subprocess.Popen(line, env=self._env, stdout=output, stderr=output)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def status(self, path="/readyz"):
        with contextlib.suppress(httpx.TransportError):
            return self.http.get(path).status_code

    def ready(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return self.status() == 200

        eventually(answers, f"{self.log.stem} to be ready")
        return self

    def reading(self, camera_id):
        """Empty while the API cannot answer."""
        reply = self.http.get(f"/cameras/{camera_id}/reading")
        return reply.json() if reply.status_code == 200 else {}

    def sees(self, *camera_ids):
        for id in camera_ids:
            eventually(lambda id=id: self.reading(id).get("status") == "ok", f"{id} to be ok")

    def first_count(self, camera_id):
        """Asks without a rest, so that a number that shows only for a moment is caught."""

        def counted():
            return (reading := self.reading(camera_id)).get("count") is not None and reading

        return wait_for(counted, PATIENCE_S, "a count")["count"]

    def add(self, path, body):
        reply = self.http.post(path, json=body)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def alerts(self, **filters):
        alerts, cursor = [], {}
        while True:
            page = self.http.get("/alerts", params=filters | cursor).raise_for_status().json()
            alerts += page["items"]
            if not page["next"]:
                return alerts
            cursor = {"cursor": page["next"]}


class Deployment:
    def __init__(self, folder, redis_server, stack):
        self.redis = redis_server
        self.roles = []
        self._folder, self._stack, self._numbers = folder, stack, itertools.count(1)

    def start(self, command, env=None, **settings):
        cable = self._stack.enter_context(cabled(self.redis.socket))
        settings = {
            "redis_url": f"redis://127.0.0.1:{cable.port}",
            "secret_key": SECRET_KEY,
            "api_key": ADMIN_KEY,
            "data_dir": self._folder / "data",
            "device": "cpu",
            "threads": 1,
        } | settings
        log = self._folder / f"{command}-{next(self._numbers)}.log"
        role = Role(command, log, cable, environment(**settings) | (env or {}))
        self._stack.callback(role.http.close)
        self._stack.callback(role.kill)
        self.roles.append(role)
        return role.start()

    def watching(self, receiver, **settings):
        """An API process that tells `receiver`, a worker, and the empty hall that they watch."""
        api, worker, hall = self.start("api", **settings), self.start("worker"), self.hall("hall")
        api.ready().add("/webhooks", {"url": receiver.url})
        worker.ready()
        api.add("/cameras", hall.definition())
        api.sees(hall.id)
        return api, worker, hall

    def hall(self, id):
        return self._stack.enter_context(filming(id))

    def receiver(self):
        return self._stack.enter_context(receiving())

    def set_redis_clock(self, clock):
        self.redis.kill()
        self.redis.env = clock.env
        self.redis.start()

    @property
    def output(self):
        return "".join(role.log.read_text() for role in self.roles)


def eventually(condition, what=None):
    """As `wait_for`, but patient, and gentle with a process that is asked over HTTP."""
    return wait_for(lambda: condition() or time.sleep(0.35), PATIENCE_S, what)


def stories(receiver):
    """For each alert, the types of its events in the order of their first arrival."""
    told, seen = {}, set()
    for request in list(receiver.requests):
        message_id = request.headers.get("webhook-id")
        if request.status in (204, "endless") and message_id not in seen:
            seen.add(message_id)
            told.setdefault(request.json["data"]["id"], []).append(request.json["type"])
    return told
