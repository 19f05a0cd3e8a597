"""Schemathesis against the app. With no worker or notifier, no generated URL is ever dialled."""

import os
from functools import partial

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from crowdwatch.vision.images import encode_jpeg
from tests.support.rtsp import scene
from tests.support.service import ADMIN_KEY
from tests.support.web import bearer, crowd

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 8))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
DIALLING = ("/connection-test", "/webhooks/{id}/test")
ENDLESS = "/events"
CAMERA = {
    "id": "known",
    "url": "simulated://demo",
    "calibration": {"camera_height_m": 6, "tilt_deg": 42, "hfov_deg": 80},
}


def operations(app):
    schema = schemathesis.openapi.from_asgi("/openapi.json", app)
    return [result.ok() for result in schema.get_all_operations()]


def fuzz(operation, prepare):
    """`prepare` may change each case before it is sent."""

    @settings(
        max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
    def run(case):
        prepare(case)
        # Sent in place of whatever was generated, to get past the key check.
        case.headers.pop("Authorization", None)
        case.call_and_validate(headers=bearer(ADMIN_KEY), checks=CHECKS)

    run()


def aim_at(id, case):
    """Most generated ids name nothing, so half of them are replaced by a real one."""
    if "id" in case.path_parameters and len(str(case.path_parameters["id"])) % 2:
        case.path_parameters["id"] = id
    if isinstance(case.body, dict) and case.method == "PUT":
        case.body["id"] = id


def test_no_server_error_and_no_reply_outside_the_schema(app, client, store, monkeypatch):
    monkeypatch.setattr("crowdwatch.api.throttle.MAX_DELAY_S", 0)
    store.alerts.change(lambda changes: changes.raise_system("known", "a test", "warning"))
    jpeg = encode_jpeg(scene())
    for operation in operations(app):
        if operation.path not in (*DIALLING, ENDLESS):
            client.post("/cameras", json=CAMERA)
            client.post("/webhooks", json={"id": "known", "url": "http://receiver.example"})
            store.frames.put("known", jpeg, crowd(20))
            fuzz(operation, partial(aim_at, "known"))
    assert len(client.get("/audit").json()["items"]) > 10


def test_the_routes_that_dial_with_only_our_own_receiver_to_reach(app, client, receiver):
    client.post("/webhooks", json={"id": "known", "url": receiver.url})
    receiver.status = 404

    def confine(case):
        aim_at("known", case)
        if case.operation.path == "/connection-test":
            fields = case.body if isinstance(case.body, dict) else {}
            case.body = fields | {"url": receiver.url}

    for operation in operations(app):
        if operation.path in DIALLING:
            fuzz(operation, confine)
    assert receiver.requests
