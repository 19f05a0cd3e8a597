"""Aids for setting a camera up. None of them stores anything."""

from base64 import b64encode
from typing import Annotated

from pydantic import BaseModel, Field

from crowdwatch.analysis.calibration import Calibration, FloorPoint, Pixels, corners_to_floor_points
from crowdwatch.analysis.definition import Definition, ImagePoint
from crowdwatch.analysis.overlay import CalibrationPreview, preview
from crowdwatch.analysis.presets import PRESETS, Preset
from crowdwatch.api.pages import Page
from crowdwatch.api.routes.cameras import SentCamera
from crowdwatch.api.routing import ADMIN, VIEWER, routes
from crowdwatch.api.site import TheCaller, TheSite
from crowdwatch.vision.source import probe
from crowdwatch.vision.source_stream import Cause
from crowdwatch.worker.pictures import small_jpeg

router = routes("Set-up")

Length = Annotated[float, Field(ge=0.01, le=10_000)]


class ConnectionTest(BaseModel):
    ok: bool
    message: str
    cause: Cause | None
    image_size: tuple[int, int] | None
    jpeg: str | None = Field(description="The camera's picture, in base64.")


class PreviewRequest(Definition):
    calibration: Calibration
    image_size: tuple[Pixels, Pixels] = Field(description="The picture's width and height.")


class Corners(Definition):
    corners: tuple[ImagePoint, ImagePoint, ImagePoint, ImagePoint] = Field(
        description="A, B, C and D on the floor, in either direction."
    )
    sides_m: tuple[Length, ...] = Field(
        min_length=2, max_length=4, description="AB and BC of a rectangle, or all four sides."
    )
    diagonal_m: Length | None = Field(None, description="AC, unless it is a rectangle.")


class FloorPoints(BaseModel):
    floor_points: tuple[FloorPoint, ...]


@router.post("/connection-test", openapi_extra=ADMIN)
def test_connection(site: TheSite, caller: TheCaller, body: SentCamera) -> ConnectionTest:
    """Connects to a camera, saved or not, for up to 15 s. A saved one's password is used if none
    is sent and the host is the same."""
    saved = site.store.cameras.entries().get(body.id)
    camera = body.keeping_secrets_of(saved.item if saved else None)
    trusted = saved is not None and saved.origin == "config" and saved.item.url == camera.url
    found = probe(camera, site.settings, trusted=trusted)
    site.audit(caller, "camera.tested", camera.id, camera.url)
    rgb = found.rgb
    return ConnectionTest(
        ok=found.ok,
        message=found.message,
        cause=found.cause,
        image_size=None if rgb is None else (rgb.shape[1], rgb.shape[0]),
        jpeg=None if rgb is None else b64encode(small_jpeg(rgb)).decode(),
    )


@router.post("/calibration/preview", openapi_extra=VIEWER)
def preview_calibration(body: PreviewRequest) -> CalibrationPreview:
    """A one-metre grid and standing figures to draw over the picture, and the fit's error."""
    return preview(body.calibration, body.image_size)


@router.post("/calibration/corners", openapi_extra=VIEWER)
def place_corners(body: Corners) -> FloorPoints:
    """A calibration's `floor_points`, from four clicked corners and their distances."""
    points = corners_to_floor_points(body.corners, body.sides_m, body.diagonal_m)
    return FloorPoints(floor_points=points)


@router.get("/presets", openapi_extra=VIEWER)
def list_presets() -> Page[Preset]:
    """Rules from published scales, as starting points. They are not safety advice."""
    return Page(items=list(PRESETS))
