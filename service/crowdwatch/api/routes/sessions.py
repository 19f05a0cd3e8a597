"""Signing in to the console."""

from dataclasses import replace
from typing import Annotated

from fastapi import HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, SecretStr

from crowdwatch.analysis.definition import Definition
from crowdwatch.api.gate import COOKIE, Caller
from crowdwatch.api.routing import ANY_KEY, PUBLIC, routes
from crowdwatch.api.site import Site, TheCaller, TheSite
from crowdwatch.store.access import Role

router = routes("Access")

_COOKIE_S = 365 * 86_400


class SignIn(Definition):
    key: SecretStr = Field(max_length=1000)


class Session(BaseModel):
    name: str = Field(description="The name of the key.")
    role: Role
    csrf_token: str | None = Field(
        description="With the cookie, send it as `X-CSRF-Token` on every request but GET."
    )


@router.post("/session", status_code=201, openapi_extra=PUBLIC)
async def sign_in(site: TheSite, body: SignIn, request: Request, response: Response) -> Session:
    """Trades a key for an HttpOnly cookie."""
    # Another site's page cannot send this content type, so it cannot sign a browser in.
    if "content-type" not in request.headers:
        raise HTTPException(415, "send Content-Type: application/json")
    caller = await site.gate.by_key(request, body.key.get_secret_value())
    if caller.role == "metrics":
        raise HTTPException(403, "a key with the role metrics can read only /metrics")
    return await who_am_i(await run_in_threadpool(_open, site, caller, request, response))


@router.get("/session", openapi_extra=ANY_KEY)
async def who_am_i(caller: TheCaller) -> Session:
    """The name and role of the key or cookie that was sent."""
    return Session(name=caller.name, role=caller.role, csrf_token=caller.csrf_token)


@router.delete("/session", status_code=204, openapi_extra=ANY_KEY)
def sign_out(site: TheSite, caller: TheCaller, response: Response) -> None:
    """Ends the cookie's session and its event streams."""
    if caller.session:
        site.store.access.close_session(caller.session)
    response.delete_cookie(COOKIE)


@router.get("/sign-in", status_code=303, response_class=RedirectResponse, openapi_extra=PUBLIC)
async def follow_link(
    site: TheSite, token: Annotated[str, Query(max_length=100)], request: Request
) -> Response:
    """The link that signs in once. Leads to the console, with `?link=expired` if it was spent."""
    caller = await site.gate.by_link(request, token)
    response = RedirectResponse("./" if caller else "./?link=expired", 303)
    if caller:
        await run_in_threadpool(_open, site, caller, request, response)
    return response


def _open(site: Site, caller: Caller, request: Request, response: Response) -> Caller:
    session = site.store.access.open_session(caller.key_digest)
    # Behind a proxy that ends TLS, only the browser's own header says that it is in use.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, session, _COOKIE_S, secure=secure, httponly=True, samesite="strict")
    site.audit(caller, "session.opened", caller.name)
    return replace(caller, session=session)
