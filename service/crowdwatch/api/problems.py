"""Errors as RFC 9457 problem documents. They name the cause and never repeat a value sent."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from crowdwatch.errors import (
    ConflictError,
    CrowdwatchError,
    InputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)

MEDIA_TYPE = "application/problem+json"
_FIELDS_SHOWN = 20
_STATUSES = {
    TooLargeError: 413,
    InputError: 422,
    NotFoundError: 404,
    ConflictError: 409,
    UnavailableError: 503,
}


class FieldProblem(BaseModel):
    field: str = Field(description="The path to the field, such as `zones.0.polygon`.")
    detail: str


class Problem(BaseModel):
    """What went wrong (RFC 9457)."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] = []


def problem(
    status: int,
    detail: str,
    errors: list[FieldProblem] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    document = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or []
    )
    if status == 503:
        headers = {"Retry-After": "1"}
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    for kind in (CrowdwatchError, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(Exception, _answer)


async def _answer(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        return _invalid(error)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    return problem(500, "an unexpected error; the server's log has its cause")


def _invalid(error: RequestValidationError | ValidationError) -> Response:
    # FastAPI starts each location with the part of the request: body, query or path.
    start = int(isinstance(error, RequestValidationError))
    fields = [
        FieldProblem(
            field=".".join(map(str, wrong["loc"][start:]))[:200],
            detail=wrong["msg"].removeprefix("Value error, "),
        )
        for wrong in error.errors()[:_FIELDS_SHOWN]
    ]
    detail = "; ".join(f"{wrong.field or 'body'}: {wrong.detail}" for wrong in fields)
    return problem(422, detail, fields)
