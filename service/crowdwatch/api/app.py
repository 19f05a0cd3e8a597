"""The application: its routes, and the reference that describes them."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from crowdwatch.api import problems
from crowdwatch.api.headers import SecurityHeaders
from crowdwatch.api.routes import (
    alerts,
    cameras,
    console,
    count,
    events,
    history,
    keys,
    live,
    monitoring,
    sessions,
    setup,
    webhooks,
)
from crowdwatch.api.site import Site

_ROUTES = (count, cameras, live, history, setup, alerts, webhooks, events, monitoring)
_DESCRIPTION = (
    "Send a key as `Authorization: Bearer KEY`; `x-roles` lists the roles that may use a route. "
    "Errors are RFC 9457 problem documents, and times are RFC 3339 in UTC."
)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in document["paths"].values():
            for operation in path.values():
                for status in ("4XX", "503"):
                    reply = operation["responses"][status]
                    schema = {"$ref": "#/components/schemas/Problem"}
                    reply["content"] = {problems.MEDIA_TYPE: {"schema": schema}}
        _plain_arrays(document)
        return document


def _plain_arrays(node: Any) -> None:
    """Describes a pair of numbers with `items`, as many tools stumble over `prefixItems`."""
    if isinstance(node, dict):
        first, *others = node.get("prefixItems") or [None]
        if first and all(other == first for other in others):
            node["items"] = node.pop("prefixItems")[0]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _plain_arrays(child)


def create_app(site: Site) -> FastAPI:
    app = _Application(
        title="crowdwatch",
        version=version("crowdwatch"),
        description=_DESCRIPTION,
        # The stock pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": problems.Problem, "description": "Refused; `detail` says why."},
            503: {"model": problems.Problem, "description": "Try again after `Retry-After`."},
        },
    )
    app.state.site = site
    app.add_middleware(SecurityHeaders)
    problems.answer_with_problems(app)
    for module in (*_ROUTES, sessions, keys, console):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=console.STATIC, check_dir=False))
    return app
