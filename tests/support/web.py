"""The API in this process, on a real Redis. No worker or notifier runs, so nothing is dialled."""

import functools
from datetime import UTC, datetime

import pytest

from tests.support.service import ADMIN_KEY

METRICS_KEY = "the-metrics-key-of-the-tests"


@functools.cache
def _application():
    from crowdwatch.api.app import create_app

    return create_app(None)


@functools.cache
def _detector():
    from crowdwatch import Detector

    return Detector(device="cpu", threads=1)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def new_key(client, role, name=None):
    reply = client.post("/keys", json={"name": name or f"a-{role}", "role": role})
    assert reply.status_code == 201, reply.text
    return reply.json()["key"]


def refused(reply, status):
    """The `detail` of a problem document with that status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def crowd(people, time_s=0.0, time=None):
    """An observation of that many people, spread evenly over the middle of the picture."""
    import numpy as np

    from crowdwatch.analysis.observation import Observation

    heads = np.random.default_rng(people).uniform(0.3, 0.7, (people, 2)).astype(np.float32)
    return Observation(
        time or datetime.now(UTC), time_s, "test", image_size=(640, 360), heads=heads
    )


@pytest.fixture
def site(store, tmp_path):
    from crowdwatch.api.gate import Gate
    from crowdwatch.api.hub import Hub
    from crowdwatch.api.loops import Loops
    from crowdwatch.api.site import Site
    from crowdwatch.settings import Settings
    from crowdwatch.worker.inference import Inference

    settings = Settings(api_key=ADMIN_KEY, metrics_key=METRICS_KEY, media_dir=tmp_path)
    with Inference(_detector(), threads=1) as inference:
        yield Site(settings, store, inference, Loops({}), Gate(store, settings), Hub(store))


@pytest.fixture
def app(site):
    application = _application()
    application.state.site = site
    return application


@pytest.fixture
def client(app):
    """Sends the admin key."""
    from fastapi.testclient import TestClient

    with TestClient(app, headers=bearer(ADMIN_KEY)) as client:
        yield client


@pytest.fixture
def stranger(app):
    """Sends no key, and keeps cookies as a browser does."""
    from fastapi.testclient import TestClient

    with TestClient(app, follow_redirects=False) as client:
        yield client


@pytest.fixture
def monitored(site):
    """Runs the monitor, so that observations become readings, alerts and history."""
    from crowdwatch.api.loops import Loops
    from crowdwatch.monitor import Monitor

    with Loops({"monitor": Monitor(site.store, site.settings)}).running():
        yield
