"""The route that checks a caller's role before it reads a byte of the body."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.routing import APIRoute

from crowdwatch.api.bodies import MAX_JSON_BYTES, LimitedRequest
from crowdwatch.store.access import Role


def _for(*roles: Role) -> dict[str, Any]:
    return {"x-roles": list(roles), "security": [{"key": []}]}


# Each route names one of these as its `openapi_extra`, so the reference shows what is enforced.
ADMIN = _for("admin")
OPERATOR = _for("operator", "admin")
VIEWER = _for("viewer", "operator", "admin")
ANY_KEY = _for("metrics", "viewer", "operator", "admin")
PUBLIC: dict[str, Any] = {"security": []}

BYTES = {"type": "string", "format": "binary"}
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {"schema": BYTES}}}}
CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": BYTES}}}}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        terms = self.openapi_extra or ADMIN

        async def guarded(original: Request) -> Response:
            request = LimitedRequest(original.scope, original.receive)
            request.max_bytes = terms.get("x-max-body-bytes", MAX_JSON_BYTES)
            if terms["security"]:
                caller = request.state.caller = await request.app.state.site.gate.identify(request)
                if caller.role not in terms["x-roles"]:
                    needed = " or ".join(terms["x-roles"])
                    raise HTTPException(403, f"this needs the role {needed}, not {caller.role}")
            if self.body_field and await request.body():
                request.expect_json()
            return await handle(request)

        return guarded


def routes(tag: str) -> APIRouter:
    return APIRouter(route_class=GuardedRoute, tags=[tag], strict_content_type=False)


def csv_download(text: str, name: str) -> Response:
    """`name` must be plain ASCII, as ids are."""
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(text, media_type="text/csv", headers=headers)


async def _wants_csv(
    request: Request,
    format: Annotated[
        Literal["json", "csv"] | None, Query(description="`Accept: text/csv` also asks for CSV.")
    ] = None,
) -> bool:
    return format == "csv" if format else request.headers.get("accept", "").startswith("text/csv")


WantsCsv = Annotated[bool, Depends(_wants_csv)]
