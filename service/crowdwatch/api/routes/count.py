"""Counts: of one picture, and of every camera."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Annotated, BinaryIO, cast

from fastapi import Query, Request, Response
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile

from crowdwatch.analysis.reading import Reading
from crowdwatch.api.pages import Page
from crowdwatch.api.routing import BYTES, JPEG, OPERATOR, VIEWER, routes
from crowdwatch.api.site import TheSite
from crowdwatch.errors import InputError
from crowdwatch.vision.annotate import draw_heads
from crowdwatch.vision.detector import CountReply, Detector, count_reply
from crowdwatch.vision.images import MAX_BYTES, decode_image, encode_jpeg

router = routes("Counting")

_IN_MEMORY_BYTES = 4 * 2**20
_FORM = {"type": "object", "properties": {"file": BYTES}, "required": ["file"]}
_PICTURE = {
    "x-max-body-bytes": MAX_BYTES,
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": _FORM},
            "application/octet-stream": {"schema": BYTES},
        },
    },
}


@router.post("/count", response_model=CountReply, responses=JPEG, openapi_extra=OPERATOR | _PICTURE)
async def count_picture(
    site: TheSite,
    request: Request,
    annotate: Annotated[bool, Query(description="Return the picture, with heads marked.")] = False,
) -> Response:
    """Counts the people in an image, sent as the multipart field `file` or as the raw body.
    Live cameras come first: when too many pictures wait, the answer is 503 with `Retry-After`.
    """
    async with _upload(request) as upload:
        job = partial(_count, site.inference.detector, upload.file, annotate)
        return await asyncio.wrap_future(site.inference.submit(job))


@router.get("/count", openapi_extra=VIEWER)
def list_counts(site: TheSite) -> Page[Reading]:
    """The latest reading of every camera, on one page. `count` is null unless `status` is `ok`."""
    return Page[Reading](items=list(site.store.readings.all().values()))


def _count(detector: Detector, file: BinaryIO, annotate: bool) -> Response:
    file.seek(0)
    rgb = decode_image(file.read())
    reply = count_reply(detector, rgb)
    if not annotate:
        return Response(reply.model_dump_json(), media_type="application/json")
    jpeg = encode_jpeg(draw_heads(rgb, reply.points))
    return Response(jpeg, headers={"X-Count": str(reply.count)}, media_type="image/jpeg")


@asynccontextmanager
async def _upload(request: Request) -> AsyncIterator[UploadFile]:
    """A large picture waits on disk, so that only those being counted take memory."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
            upload = UploadFile(cast(BinaryIO, file))
            async for chunk in request.stream():
                await upload.write(chunk)
            yield upload
        return
    try:
        async with request.form(max_files=1, max_fields=10) as form:
            if not isinstance(field := form.get("file"), UploadFile):
                raise InputError("send the image as a file in the multipart field named `file`")
            yield field
    except FormParserError:
        raise InputError("the body is not valid multipart/form-data") from None
