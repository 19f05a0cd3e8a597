"""What a camera sees now."""

from base64 import b64encode
from datetime import datetime
from typing import Annotated

import cv2
import numpy as np
from fastapi import Query, Response
from pydantic import BaseModel, Field

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.definition import Point
from crowdwatch.analysis.observation import Status
from crowdwatch.analysis.overlay import FloorPlan, floor_plan
from crowdwatch.analysis.reading import Reading
from crowdwatch.api.routing import JPEG, VIEWER, routes
from crowdwatch.api.site import TheSite
from crowdwatch.errors import NotFoundError
from crowdwatch.monitor.snapshot import draw_snapshot
from crowdwatch.store import Store
from crowdwatch.store.frames import Frame
from crowdwatch.vision.images import encode_jpeg

router = routes("Readings")


class LiveFrame(BaseModel):
    """A picture together with what was found in that very picture."""

    time: datetime
    age_s: float
    status: Status
    image_size: tuple[int, int] | None = Field(description="The camera's; the JPEG may be smaller.")
    heads: list[Point] | None = Field(description="From 0 to 1, masked ones too. Null unless `ok`.")
    jpeg: str = Field(description="The plain picture, in base64.")


@router.get("/cameras/{id}/reading", openapi_extra=VIEWER)
def get_reading(site: TheSite, id: str) -> Reading:
    """The latest figures. They are null unless `status` is `ok`."""
    return site.store.readings.get(id)


@router.get("/cameras/{id}/snapshot", response_class=Response, responses=JPEG, openapi_extra=VIEWER)
def get_snapshot(
    site: TheSite,
    id: str,
    plain: Annotated[bool, Query(description="As the camera sent it, faces included.")] = False,
    width: Annotated[int | None, Query(ge=16, le=8192, description="At most, in pixels.")] = None,
) -> Response:
    """The latest picture, with heads and zones drawn and faces hidden. 404 without a fresh one."""
    camera, reading, frame = _now(site.store, id)
    jpeg = frame.jpeg
    if not plain:
        levels = {zone_id: zone.level for zone_id, zone in reading.zones.items()}
        jpeg = draw_snapshot(frame, camera, levels, faces=site.settings.snapshot_faces)
    return Response(_narrowed(jpeg, width) if width else jpeg, media_type="image/jpeg")


@router.get("/cameras/{id}/frame", openapi_extra=VIEWER)
def get_frame(site: TheSite, id: str) -> LiveFrame:
    """The latest picture and its heads, to draw them yourself. 404 without a fresh one."""
    frame = _now(site.store, id)[2]
    seen = frame.observation
    return LiveFrame(
        time=seen.time,
        age_s=frame.age_s,
        status=seen.status,
        image_size=seen.image_size,
        heads=seen.heads.astype(float).round(4).tolist() if seen.status == "ok" else None,
        jpeg=b64encode(frame.jpeg).decode(),
    )


@router.get("/cameras/{id}/floor-plan", openapi_extra=VIEWER)
def get_floor_plan(site: TheSite, id: str) -> FloorPlan:
    """A calibrated camera's zones and people from above. 404 unless its status is `ok`."""
    camera, reading, frame = _now(site.store, id)
    seen = frame.observation
    if reading.status != "ok" or seen.status != "ok" or not seen.image_size:
        raise NotFoundError(f"The camera {id!r} has no current floor plan: it is {reading.status}")
    return floor_plan(camera, seen.image_size, seen.heads, seen.min_head_px)


def _now(store: Store, id: str) -> tuple[Camera, Reading, Frame]:
    camera, reading = store.cameras.get(id), store.readings.get(id)
    store.frames.watch(id)
    frame = store.frames.get(id)
    if not frame or frame.age_s > camera.stale_after_s or reading.status == "offline":
        raise NotFoundError(f"The camera {id!r} has no current picture: it is {reading.status}")
    return camera, reading, frame


def _narrowed(jpeg: bytes, width: int) -> bytes:
    rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None or rgb.shape[1] <= width:
        return jpeg
    size = (width, max(1, round(rgb.shape[0] * width / rgb.shape[1])))
    return encode_jpeg(np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8))
