"""Plays the workers' part for a real API, and the user's hand on a picture."""

import itertools
import threading
import time
from datetime import UTC, datetime

import numpy as np
from playwright.sync_api import expect

from crowdwatch.analysis.calibration import Calibration
from crowdwatch.analysis.observation import Observation
from crowdwatch.analysis.pose import transform
from crowdwatch.store import Store
from crowdwatch.vision.images import encode_jpeg
from crowdwatch.vision.simulator import POSE, SimulatedCamera
from tests.support.processes import wait_for
from tests.support.redis import SECRET_KEY

HTML = "<img src=x onerror=reportError(1)><b>&amp;"
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}
SQUARE = [[0.2, 0.2], [0.8, 0.2], [0.8, 0.9], [0.2, 0.9]]
COUNT_RULE = {"metric": "count", "warning": 10, "critical": 20, "hold_s": 0, "clear_s": 0}
WATCHED = [{"id": "all", "rules": [COUNT_RULE]}]


def corners_in_picture(floor_xy_m):
    """Where the simulated camera sees these places on the floor."""
    return transform(Calibration(**POSE).pose(16 / 9).from_plane(0), np.array(floor_xy_m, float))


class Site:
    def __init__(self, served, redis_url):
        self.url, self.api = served.url, served.api
        self.store = Store(redis_url, SECRET_KEY)
        self._scenes = {}
        self._numbers = itertools.count()
        self._jpeg = encode_jpeg(SimulatedCamera().frame(30))
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._play)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.store.close()

    def add(self, people=0, status="ok", **fields):
        """A new camera's id."""
        id = f"camera-{next(self._numbers)}"
        camera = {"id": id, "url": "simulated://demo", **fields}
        self.api.post("/cameras", json=camera).raise_for_status()
        self.show(id, people, status)
        return id

    def show(self, id, people=0, status="ok"):
        heads = np.random.default_rng(0).normal(0.5, 0.06, (people, 2)).astype(np.float32)
        self._scenes[id] = {"heads": heads, "status": status}

    def wait_for_history(self, id):
        def points():
            return self.api.get(f"/cameras/{id}/history").json()["items"]

        wait_for(points, 60, "history")

    def camera(self, id):
        return self.api.get(f"/cameras/{id}").json()

    def alert(self, id, **fields):
        """Waits for an alert of the camera that has these fields."""

        def found():
            alerts = self.api.get("/alerts", params={"camera": id}).json()["items"]
            return next((alert for alert in alerts if fields.items() <= alert.items()), None)

        return wait_for(found, 60, f"an alert with {fields}")

    def key(self, role):
        made = self.api.post("/keys", json={"name": f"{role}-{next(self._numbers)}", "role": role})
        return made.json()["key"]

    def clear(self):
        self._scenes = {}
        for kind in ("cameras", "webhooks", "silences", "keys"):
            for item in self.api.get(f"/{kind}").json()["items"]:
                self.api.delete(f"/{kind}/{item.get('id') or item['name']}")
        wait_for(lambda: not self.store.alerts.open(), 60, "the alerts to resolve")

    def _play(self):
        while not self._stop.wait(0.3 + len(self._scenes) / 50):
            for id, scene in list(self._scenes.items()):
                seen = Observation(
                    datetime.now(UTC), time.monotonic(), image_size=(960, 540), **scene
                )
                self.store.observations.publish(id, seen)
                if seen.status != "offline":
                    self.store.frames.put(id, self._jpeg, seen)


def on_picture(page, x, y):
    """The place on the screen of a point in the picture."""
    box = page.locator(".stage").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def click_points(page, points):
    expect(page.get_by_role("img", name="The camera's picture")).to_be_visible()
    for point in points:
        page.mouse.click(*on_picture(page, *point))


def drag(page, start, end):
    page.mouse.move(*on_picture(page, *start))
    page.mouse.down()
    page.mouse.move(*on_picture(page, *end), steps=3)
    page.mouse.up()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def strip(page):
    return page.get_by_role("region", name="Status")


def save(page):
    button(page, "Save").click()
    expect(page.get_by_text("Saved, and in force now.")).to_be_visible()
