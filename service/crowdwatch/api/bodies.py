"""Request bodies, read within limits."""

from collections.abc import AsyncGenerator
from typing import Any

from fastapi import HTTPException, Request
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

MAX_JSON_BYTES = 2 * 2**20
MAX_VALUES = 60_000


class LimitedRequest(Request):
    """Refuses a body as soon as it announces or passes `max_bytes`."""

    max_bytes = MAX_JSON_BYTES

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._check(int(self.headers.get("content-length", 0)))
        size = 0
        try:
            async for chunk in super().stream():
                size += len(chunk)
                self._check(size)
                yield chunk
        except ClientDisconnect:
            raise HTTPException(400, "the connection closed before the body ended") from None

    async def json(self) -> Any:
        body = (await self.body()).removeprefix(b"\xef\xbb\xbf")
        # Each wrong value costs an error, so their number bounds how long a refusal takes.
        if body.count(b",") > MAX_VALUES:
            raise HTTPException(413, f"the body has more than the limit of {MAX_VALUES:,} values")
        # Unlike the standard library's parser, this one bounds nesting, and refuses NaN and
        # half surrogates, which could not be written again.
        try:
            return from_json(body, allow_inf_nan=False)
        except ValueError as error:
            cause = str(error).replace("recursion limit exceeded", "nested deeper than 200 levels")
            raise HTTPException(400, f"the body is not valid JSON: {cause}") from None

    def expect_json(self) -> None:
        kind = self.headers.get("content-type", "application/json")
        if not kind.partition(";")[0].strip().lower().endswith("json"):
            raise HTTPException(415, "send the body as JSON, with Content-Type: application/json")

    def _check(self, size: int) -> None:
        if size > self.max_bytes:
            limit = f"{self.max_bytes / 2**20:.0f} MiB"
            raise HTTPException(413, f"the body is larger than the limit of {limit}")
