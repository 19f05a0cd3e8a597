"""Partial changes to cameras, from PATCH and from a spreadsheet's rows."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from crowdwatch.analysis.camera import Camera
from crowdwatch.config.sheet import read_sheet
from crowdwatch.errors import InputError, explain
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.vision.source_policy import check_source

_ANGLES = ("tilt_deg", "hfov_deg")


def patched(stored: Camera | None, patch: Mapping[str, Any]) -> Camera:
    """A JSON merge patch: what is sent replaces, null resets, and a calibration is merged."""
    fields = stored.model_dump(exclude_unset=True) if stored else {}
    old, new = fields.get("calibration"), patch.get("calibration")
    if isinstance(new, dict):
        patch = {**patch, "calibration": _merged(_same_form(old or {}, new), new)}
    fields = _merged(fields, patch)
    if "password" in patch:
        fields["password"] = patch["password"]
    return Camera.model_validate(fields).keeping_secrets_of(stored)


def import_sheet(
    text: str, store: Store, settings: Settings, actor: str, address: str | None = None
) -> list[str]:
    """Stores all rows or none, and gives the ids of the cameras that were added or changed."""
    stored, cameras = store.cameras.all(), []
    for line, fields in read_sheet(text):
        old = stored.get(fields["id"])
        try:
            camera = patched(old, fields)
            if not old or dict(old) != dict(camera):
                check_source(camera, settings.media_dir)
                cameras.append(camera)
        except ValidationError as error:
            raise InputError(f"line {line}: {explain(error)}") from None
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    store.cameras.save_all(cameras)
    for camera in cameras:
        store.audit.record(actor, address, "camera.imported", camera.id)
    return [camera.id for camera in cameras]


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    # An unknown name stays even with null, so that it is refused.
    merged = {**old, **new}
    known = Camera.model_fields.keys() | old.keys()
    return {name: value for name, value in merged.items() if value is not None or name not in known}


def _same_form(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Of a calibration in the other form, only the height of heads carries over."""
    to_points = new.get("floor_points") and not old.get("floor_points")
    to_angles = old.get("floor_points") and any(new.get(name) is not None for name in _ANGLES)
    if to_points or to_angles:
        return {name: value for name, value in old.items() if name == "head_height_m"}
    return old
