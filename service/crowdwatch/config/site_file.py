"""The `--config` file: cameras and webhooks that are read-only through the API."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.definition import Definition
from crowdwatch.config.document import load_document
from crowdwatch.errors import InputError, explain
from crowdwatch.store.receiver import Webhook

FORMAT_VERSION = 1

Item = TypeVar("Item", Camera, Webhook)


def _readable(version: int) -> int:
    if version > FORMAT_VERSION:
        raise ValueError(f"this crowdwatch reads up to version {FORMAT_VERSION}: upgrade it")
    return version


def _distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    for id, times in Counter(item.id for item in items).items():
        if times > 1:
            raise ValueError(f"the id {id} is used {times} times")
    return items


def _empty_if_null(items: Any) -> Any:
    """As when every entry under a heading is commented out."""
    return () if items is None else items


_List = BeforeValidator(_empty_if_null)
_Camera = Annotated[Camera, AfterValidator(lambda camera: camera.keeping_secrets_of(None))]


class SiteFile(Definition):
    """Cameras and webhooks. `${NAME}` in any value stands for that environment variable."""

    version: Annotated[int, Field(ge=1), AfterValidator(_readable)] = FORMAT_VERSION
    cameras: Annotated[tuple[_Camera, ...], _List, AfterValidator(_distinct)] = ()
    webhooks: Annotated[tuple[Webhook, ...], _List, AfterValidator(_distinct)] = ()

    def with_sources(self, sources: Sequence[str]) -> "SiteFile":
        """With the cameras of `--camera`, named `camera-1` and so on."""
        cameras = list(self.cameras)
        for number, source in enumerate(sources, 1):
            try:
                camera = _anchored(Camera(id=f"camera-{number}", url=source), Path.cwd())
            except ValidationError as error:
                raise InputError(f"--camera number {number}: {explain(error)}") from None
            if camera.source_kind == "file" and not Path(camera.url).is_file():
                raise InputError(f"--camera: {camera.url} is neither a file nor a camera's URL")
            cameras.append(camera)
        return SiteFile(cameras=tuple(cameras), webhooks=self.webhooks)


def load_site_file(path: Path | None) -> SiteFile:
    if path is None:
        return SiteFile()
    site = load_document(path, SiteFile, os.environ)
    cameras = tuple(_anchored(camera, path.parent) for camera in site.cameras)
    return site.model_copy(update={"cameras": cameras})


def site_file_schema() -> dict[str, Any]:
    schema = SiteFile.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _anchored(camera: Camera, folder: Path) -> Camera:
    """Workers may run in another folder, so a video file that lies here gets its full path."""
    if camera.source_kind == "file" and (folder / camera.url).is_file():
        return camera.model_copy(update={"url": str((folder / camera.url).resolve())})
    return camera
