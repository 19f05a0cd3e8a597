"""Point labels as CVAT and Label Studio export them."""

import codecs
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from defusedxml import ElementTree
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from crowdwatch.errors import InputError, TooLargeError, explain
from mscanet.data.labels import PICTURE_NAME, Annotation, as_points

MAX_BYTES = 256 * 2**20

_UPLOAD_PREFIX = re.compile(r"^(.*/)?upload/(\d+/)?[0-9a-f]{8}-")
_NOT_SHAPES = re.compile("labels|choices|textarea|rating|number|taxonomy|relation|datetime")


def read_cvat(path: Path) -> list[Annotation]:
    """From "CVAT for images 1.1". Each point is a head, whatever its label."""
    data = _read(path)
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} cannot be read as XML: {error}") from None
    if root.tag != "annotations" or root.find("image") is None:
        raise InputError(f'{path} holds no pictures: export it as "CVAT for images 1.1"')
    annotations = []
    for image in root.iterfind("image"):
        # A project's export keeps each subset's pictures in a folder of that name.
        name = "/".join(filter(None, (image.get("subset"), image.get("name"))))
        shapes = [shape for shape in image if shape.tag != "tag"]
        # Passing over boxes would teach the model that the people in them are not there.
        if other := next((shape.tag for shape in shapes if shape.tag != "points"), None):
            raise InputError(f"{path}: {name} has a {other}; mark each head with a point")
        try:
            pairs = [pair for shape in shapes for pair in shape.attrib["points"].split(";")]
            xy_px = as_points([pair.split(",") for pair in pairs])
            size = int(image.attrib["width"]), int(image.attrib["height"])
        except (KeyError, ValueError):
            raise InputError(f"{path}: the size or a point of {name} is damaged") from None
        annotations.append(Annotation(name, xy_px, size))
    return annotations


class _Percent(BaseModel):
    x: FiniteFloat
    y: FiniteFloat


class _Keypoint(BaseModel):
    original_width: int
    original_height: int
    value: _Percent


class _Submission(BaseModel):
    result: list[dict[str, Any]]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Submission] = []


def read_label_studio(path: Path) -> list[Annotation]:
    """From the "JSON" export. Tasks that were skipped or never opened have no labels."""
    try:
        data = _read(path).removeprefix(codecs.BOM_UTF8)
        tasks = TypeAdapter(list[_Task]).validate_json(data)
        return [found for task in tasks if (found := _annotation(task, path))]
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join(map(str, (*problem["loc"], problem["msg"])))
        raise InputError(f'{path} is not Label Studio\'s "JSON" export: {cause}') from None


def without_upload_prefix(name: str) -> str:
    """Label Studio puts a folder and eight random digits before an uploaded file's name."""
    return _UPLOAD_PREFIX.sub("", name)


def _picture_name(task: _Task) -> str:
    """A project chooses the field that holds its picture, and may have others beside it."""
    fields = [str(value) for value in (task.data.get("image"), *task.data.values()) if value]
    url = urlsplit(next(filter(PICTURE_NAME.match, fields), fields[0] if fields else ""))
    query = parse_qs(url.query)
    # Local storage, and the proxy in front of uploads, name the file in the query.
    return (query.get("d") or query.get("filepath") or [unquote(url.path)])[0]


def _annotation(task: _Task, path: Path) -> Annotation | None:
    submitted = [entry for entry in task.annotations if not entry.was_cancelled]
    if not submitted:
        return None
    name = _picture_name(task)
    chosen = next((entry for entry in submitted if entry.ground_truth), submitted[-1])
    regions = [part for part in chosen.result if not _NOT_SHAPES.fullmatch(str(part.get("type")))]
    if other := {str(region.get("type")) for region in regions} - {"keypoint", "keypointlabels"}:
        raise InputError(f"{path}: {name} has {max(other)}; mark each head with a keypoint")
    try:
        keypoints = list(map(_Keypoint.model_validate, regions))
    except ValidationError as error:
        raise InputError(f"{path}: a keypoint of {name} is damaged: {explain(error)}") from None
    if not keypoints:
        return Annotation(name, as_points([]))
    width, height = keypoints[0].original_width, keypoints[0].original_height
    xy_px = [(point.value.x * width / 100, point.value.y * height / 100) for point in keypoints]
    return Annotation(name, as_points(xy_px), (width, height))


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return path.read_bytes()
