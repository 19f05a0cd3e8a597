import re

import pytest

from crowdwatch.api import throttle
from crowdwatch.api.gate import COOKIE
from crowdwatch.store.access import digest
from tests.support.service import ADMIN_KEY
from tests.support.web import METRICS_KEY, bearer, new_key, refused

# Written out apart from the routes, so that a new or loosened route fails here.
LEAST_ROLE = {
    None: "GET /healthz, GET /readyz, POST /session, GET /sign-in",
    "metrics": "GET /metrics, GET /session, DELETE /session",
    "viewer": """GET /count, GET /events, GET /presets, GET /silences, GET /cameras,
        GET /cameras.csv, GET /cameras/{id}, GET /cameras/{id}/reading, GET /cameras/{id}/frame,
        GET /cameras/{id}/snapshot, GET /cameras/{id}/floor-plan, GET /cameras/{id}/history,
        POST /cameras/{id}/replay, POST /calibration/preview, POST /calibration/corners,
        GET /alerts, GET /alerts/{id}, GET /alerts/{id}/timeline, GET /alerts/{id}/readings,
        GET /alerts/{id}/snapshot""",
    "operator": """POST /count, POST /alerts/{id}/ack, POST /silences, DELETE /silences/{id},
        POST /cameras/{id}/confirm-view""",
}
RANKS = [None, "metrics", "viewer", "operator", "admin"]


@pytest.mark.parametrize("role", RANKS)
def test_every_route_with_every_role(client, stranger, role):
    headers = bearer(new_key(client, role)) if role else {}
    least = {r.strip(): name for name, text in LEAST_ROLE.items() for r in text.split(",")}
    paths = stranger.get("/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    assert least.keys() <= {f"{method} {path}" for method, path in routes}
    for method, path in routes:
        url = re.sub(r"{\w+}", "none", path)
        reply = stranger.request(method, url, params={"camera": "none"}, headers=headers)
        if RANKS.index(role) >= RANKS.index(least.get(f"{method} {path}", "admin")):
            assert reply.status_code not in (401, 403, 500), (method, path)
        else:
            assert reply.status_code == (403 if role else 401), (method, path)


def test_only_pages_and_the_schema_are_outside_the_schema(app):
    from fastapi.routing import iter_route_contexts

    paths = {route.path for route in iter_route_contexts(app.routes)}
    assert paths - app.openapi()["paths"].keys() == {"/", "/docs", "/openapi.json", "/static"}


def test_the_key_is_checked_before_the_body(stranger):
    reply = stranger.post("/cameras", content=b"{" * 2**22)
    assert "Bearer" in refused(reply, 401)
    assert reply.headers["www-authenticate"] == "Bearer"


def test_the_metrics_key_reads_metrics_only(stranger):
    assert stranger.get("/metrics", headers=bearer(METRICS_KEY)).status_code == 200
    refused(stranger.get("/count", headers=bearer(METRICS_KEY)), 403)
    refused(stranger.post("/session", json={"key": METRICS_KEY}), 403)


def test_redis_holds_no_key_and_no_session(client, stranger, redis_server):
    key = new_key(client, "viewer")
    stranger.post("/session", json={"key": ADMIN_KEY})
    written = b"".join(path.read_bytes() for path in redis_server.folder.rglob("*.aof"))
    assert b"a-viewer" in written
    for secret in (key, stranger.cookies[COOKIE], ADMIN_KEY, digest(ADMIN_KEY)):
        assert secret.encode() not in written
    assert key not in client.get("/keys").text + client.get("/audit").text


def test_names_of_keys_are_unique(client):
    key = new_key(client, "viewer", "desk")
    for name in ("desk", "admin"):
        assert name in refused(client.post("/keys", json={"name": name, "role": "admin"}), 409)
    assert client.get("/session", headers=bearer(key)).json()["role"] == "viewer"


def test_revoking_a_key_ends_its_sessions_even_if_the_name_is_used_again(client, stranger):
    key = new_key(client, "operator", "desk")
    assert stranger.post("/session", json={"key": key}).json()["name"] == "desk"
    assert stranger.get("/count").status_code == 200
    assert client.delete("/keys/desk").status_code == 204
    new_key(client, "operator", "desk")
    refused(stranger.get("/count"), 401)
    refused(stranger.get("/count", headers=bearer(key)), 401)


def test_the_cookie_changes_nothing_without_the_csrf_token(stranger):
    reply = stranger.post("/session", json={"key": f" {ADMIN_KEY}\n"})
    assert {"HttpOnly", "SameSite=strict"} <= set(reply.headers["set-cookie"].split("; "))
    token = {"X-CSRF-Token": stranger.get("/session").json()["csrf_token"]}
    silence = {"duration_s": 60}
    for wrong in ({}, {"X-CSRF-Token": "None"}):
        assert "X-CSRF-Token" in refused(
            stranger.post("/silences", json=silence, headers=wrong), 403
        )
    assert stranger.post("/silences", json=silence, headers=token).status_code == 201

    cookie = stranger.cookies[COOKIE]
    assert stranger.delete("/session", headers=token).status_code == 204
    refused(stranger.get("/session", headers={"Cookie": f"{COOKIE}={cookie}"}), 401)


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/plain"}])
def test_a_form_on_another_site_cannot_sign_in(stranger, headers):
    refused(stranger.post("/session", content=f'{{"key": "{ADMIN_KEY}"}}', headers=headers), 415)


def test_a_link_signs_in_once(stranger, store):
    link = f"/sign-in?token={store.access.create_link(digest(ADMIN_KEY))}"
    assert stranger.get(link).headers["location"] == "./"
    assert stranger.get("/session").json()["role"] == "admin"
    stranger.cookies.clear()
    assert stranger.get(link).headers["location"] == "./?link=expired"
    refused(stranger.get("/session"), 401)


def test_guessing_is_slowed_but_locks_nobody_out(client, stranger, monkeypatch):
    waits = []

    async def sleep(delay_s):
        waits.append(delay_s)

    unused = new_key(client, "viewer")
    monkeypatch.setattr("crowdwatch.api.gate.sleep", sleep)
    for guess in range(30):
        refused(stranger.get("/count", headers=bearer(f"guess-{guess}")), 401)
    assert len(waits) == 30 - throttle.FREE_FAILURES
    assert waits == sorted(waits) and waits[-1] == throttle.MAX_DELAY_S

    waits.clear()
    for key in (ADMIN_KEY, unused, unused):
        assert stranger.get("/count", headers=bearer(key)).status_code == 200
    assert waits == [throttle.MAX_DELAY_S]


def test_failures_count_by_address_and_are_forgotten(monkeypatch):
    brake = throttle.Throttle()
    for _ in range(20):
        brake.refuse("here", "wrong")
    assert brake.delay_s("here", "other") > 0 == brake.delay_s("there", "other")
    monkeypatch.setattr(throttle, "FORGET_S", -1)
    assert brake.delay_s("here", "other") == 0


def test_the_audit_log_says_who_changed_what(client):
    anna = bearer(new_key(client, "admin", "anna"))
    client.post("/cameras", json={"id": "gate", "url": "simulated://demo"}, headers=anna)
    client.patch("/cameras/gate", json={"fps": 1, "password": "hunter2"}, headers=anna)
    client.patch("/cameras/gate", json={"fps": -1}, headers=anna)
    client.delete("/cameras/gate")

    first = client.get("/audit?limit=3").json()
    rest = client.get("/audit", params={"cursor": first["next"]}).json()
    assert rest["next"] is None
    entries = first["items"] + rest["items"]
    assert [(e["actor"], e["action"], e["target"], e["detail"]) for e in entries] == [
        ("admin", "camera.deleted", "gate", None),
        ("anna", "camera.updated", "gate", "password, fps"),
        ("anna", "camera.created", "gate", None),
        ("admin", "key.created", "anna", "admin"),
    ]


@pytest.mark.parametrize("path", ["/", "/docs", "/count", "/nothing", "/static/nothing"])
def test_every_reply_has_the_security_headers(stranger, path):
    headers = stranger.get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    assert headers["x-content-type-options"] == "nosniff"
