"""Registering cameras. Changes apply live."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Body, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field

from crowdwatch.analysis.camera import Camera, Rule
from crowdwatch.api.gate import Caller
from crowdwatch.api.pages import Cursor, Limit, Page, page_by
from crowdwatch.api.routing import ADMIN, BYTES, CSV, OPERATOR, VIEWER, csv_download, routes
from crowdwatch.api.site import Site, TheCaller, TheSite
from crowdwatch.config.changes import import_sheet, patched
from crowdwatch.config.sheet import write_sheet
from crowdwatch.config.text import MAX_BYTES, decode_text
from crowdwatch.store.registry import Origin
from crowdwatch.vision.source_policy import check_source

router = routes("Cameras")

_SHEET = {
    "x-max-body-bytes": MAX_BYTES,
    "requestBody": {"required": True, "content": {"text/csv": {"schema": BYTES}}},
}


class ShownCamera(Camera):
    """A camera without its secrets. A PUT may send it back as it is."""

    origin: Origin = Field(description="`config` is read-only here.")
    has_credentials: bool = Field(description="Whether a write-only value is stored.")
    effective_rules: dict[str, tuple[Rule, ...]] = Field(
        description="Each zone's rules, defaults included. A zone with none is unwatched."
    )


class Imported(BaseModel):
    changed: list[str] = Field(description="The ids of the cameras that were added or changed.")


def _writable(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    shown = ShownCamera.model_fields.keys() - Camera.model_fields.keys()
    return {name: value for name, value in fields.items() if name not in shown}


SentCamera = Annotated[Camera, BeforeValidator(_writable)]


def _show(camera: Camera, origin: Origin = "api") -> ShownCamera:
    return ShownCamera.model_construct(
        **dict(camera),
        origin=origin,
        has_credentials=bool(camera.secrets()),
        effective_rules={zone.id: camera.rules_for(zone) for zone in camera.effective_zones},
    )


@router.post("/cameras", status_code=201, openapi_extra=ADMIN)
def create_camera(site: TheSite, caller: TheCaller, body: SentCamera) -> ShownCamera:
    """Only `id` and `url` are required."""
    check_source(body, site.settings.media_dir)
    camera = site.store.cameras.create(body.keeping_secrets_of(None))
    site.audit(caller, "camera.created", camera.id)
    return _show(camera)


@router.get("/cameras", openapi_extra=VIEWER)
def list_cameras(site: TheSite, cursor: Cursor = None, limit: Limit = 1000) -> Page[ShownCamera]:
    """In the order of their ids."""
    page = page_by(lambda e: e.item.id, site.store.cameras.entries().values(), cursor, limit)
    return Page(items=[_show(entry.item, entry.origin) for entry in page.items], next=page.next)


@router.get("/cameras.csv", response_class=Response, responses=CSV, openapi_extra=VIEWER)
def export_cameras(site: TheSite) -> Response:
    """All cameras as a spreadsheet, without passwords."""
    return csv_download(write_sheet(site.store.cameras.all().values()), "cameras")


@router.post("/cameras.csv", openapi_extra=ADMIN | _SHEET)
async def import_cameras(site: TheSite, caller: TheCaller, request: Request) -> Imported:
    """Adds or changes a camera for each row of a spreadsheet: all rows, or none."""
    text = decode_text(await request.body(), "the sheet")
    changed = await run_in_threadpool(
        import_sheet, text, site.store, site.settings, caller.name, caller.address
    )
    return Imported(changed=changed)


@router.get("/cameras/{id}", openapi_extra=VIEWER)
def get_camera(site: TheSite, id: str) -> ShownCamera:
    """One camera, without its secrets."""
    return _show(site.store.cameras.get(id), site.store.cameras.origin(id))


@router.put("/cameras/{id}", openapi_extra=ADMIN)
def replace_camera(site: TheSite, caller: TheCaller, id: str, body: SentCamera) -> ShownCamera:
    """What is left out returns to its default, but a password stays unless the host changed."""
    return _update(site, caller, id, body.keeping_secrets_of)


@router.patch("/cameras/{id}", openapi_extra=ADMIN)
def change_camera(
    site: TheSite, caller: TheCaller, id: str, body: Annotated[dict[str, Any], Body()]
) -> ShownCamera:
    """A JSON merge patch: a field that is sent is replaced, and null returns it to its default."""
    return _update(site, caller, id, lambda stored: patched(stored, _writable(body)))


@router.delete("/cameras/{id}", status_code=204, openapi_extra=ADMIN)
def delete_camera(site: TheSite, caller: TheCaller, id: str) -> None:
    """Resolves its alerts, and removes its history and metrics."""
    site.store.cameras.delete(id)
    site.audit(caller, "camera.deleted", id)


@router.post("/cameras/{id}/confirm-view", status_code=204, openapi_extra=OPERATOR)
def confirm_view(site: TheSite, caller: TheCaller, id: str) -> None:
    """Says that the zones and calibration of a `moved` camera fit what it sees now."""
    site.store.views.confirm(site.store.cameras.get(id).id)
    site.audit(caller, "camera.view_confirmed", id)


def _update(site: Site, caller: Caller, id: str, change: Callable[[Camera], Camera]) -> ShownCamera:
    changed: list[str] = []

    def checked(stored: Camera) -> Camera:
        camera = change(stored)
        check_source(camera, site.settings.media_dir)
        changed[:] = [name for name, value in camera if value != getattr(stored, name)]
        return camera

    camera = site.store.cameras.update(id, checked)
    site.audit(caller, "camera.updated", id, ", ".join(changed))
    return _show(camera)
