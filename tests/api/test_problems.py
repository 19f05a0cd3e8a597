import dataclasses

import pytest

from crowdwatch.api.loops import Loops
from tests.support.processes import wait_for
from tests.support.web import bearer, new_key, refused

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "body: Field required"),
        (b'{"id": "a",\n "url"', 400, "line 2"),
        (b'{"id": "a", "url": "simulated://demo", "fps": NaN}', 400, "not valid JSON"),
        (b'{"id": "a", "url": "simulated://demo", "name": "\\ud800"}', 400, "not valid JSON"),
        (b'{"id": "\xff"}', 400, "not valid JSON"),
        (b"[" * 500_000, 400, "nested deeper"),
        (b" " * (2**21 + 1), 413, "2 MiB"),
        (iter([b" " * 2**20] * 3), 413, "2 MiB"),
        (b'{"zones": [' + b"0," * 500_000 + b"0]}", 413, "60,000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(client, body, status, cause):
    assert cause in refused(client.post("/cameras", content=body, headers=JSON), status)


def test_json_may_have_a_byte_order_mark_but_not_the_wrong_type(client):
    body = '{"id": "a", "url": "simulated://demo"}'.encode("utf-8-sig")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "application/json" in refused(client.post("/cameras", content=body, headers=form), 415)
    assert client.post("/cameras", content=body, headers=JSON).status_code == 201


def test_unknown_routes_and_methods_are_problem_documents(client):
    refused(client.get("/nothing"), 404)
    refused(client.put("/count"), 405)


def test_without_redis_the_answer_is_503_until_it_is_back(client, redis_server):
    viewer = bearer(new_key(client, "viewer"))
    redis_server.kill()
    for path in ("/count", "/cameras", "/alerts", "/metrics", "/events", "/readyz"):
        for headers in ({}, viewer):
            reply = client.get(path, headers=headers)
            assert "Redis" in refused(reply, 503) and reply.headers["retry-after"]
    assert str(redis_server.socket) not in client.get("/readyz").text
    assert client.get("/healthz").status_code == 200
    redis_server.start()
    wait_for(lambda: client.get("/count", headers=viewer).status_code == 200)


class Part:
    turning, fault = True, None

    def run(self, stop):
        while not stop.wait(0.01):
            if self.fault:
                raise self.fault

    def healthy(self):
        return self.turning


@pytest.mark.parametrize("trouble", [("turning", False), ("fault", RuntimeError("a bug"))])
def test_health_checks_name_a_part_that_hangs_or_died(app, site, client, trouble):
    worker = Part()
    loops = Loops({"worker": worker, "monitor": Part()})
    app.state.site = dataclasses.replace(site, loops=loops)
    with loops.running():
        assert client.get("/readyz").json() == {"status": "ok"}
        setattr(worker, *trouble)
        wait_for(lambda: client.get("/healthz").status_code == 503)
        assert refused(client.get("/readyz"), 503) == "dead or hanging: worker"
        assert 'crowdwatch_loop_up{loop="worker"} 0.0' in client.get("/metrics").text


def test_a_part_that_died_starts_again(monkeypatch):
    monkeypatch.setattr("crowdwatch.api.loops._RESTART_S", 0.5)
    worker = Part()
    worker.fault = RuntimeError("a bug")
    loops = Loops({"worker": worker})
    with loops.running():
        wait_for(lambda: not loops.health()["worker"])
        worker.fault = None
        wait_for(lambda: loops.health()["worker"])
