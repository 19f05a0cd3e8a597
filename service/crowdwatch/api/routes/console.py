"""The console's and the reference's pages."""

from pathlib import Path

from fastapi.responses import FileResponse

from crowdwatch import console
from crowdwatch.api.routing import PUBLIC, routes

STATIC = Path(console.__file__).parent / "static"

router = routes("Console")


@router.get("/", include_in_schema=False, openapi_extra=PUBLIC)
async def console_page() -> FileResponse:
    return FileResponse(STATIC / "index.html")


@router.get("/docs", include_in_schema=False, openapi_extra=PUBLIC)
async def reference_page() -> FileResponse:
    return FileResponse(STATIC / "docs.html")
