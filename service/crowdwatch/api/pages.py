"""Lists, as `{"items": [...], "next": cursor or null}`."""

from collections.abc import Callable, Iterable
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

Item = TypeVar("Item")

Cursor = Annotated[
    str | None, Query(max_length=200, description="The `next` of the page before this one.")
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(None, description="Pass it as `cursor` to get the next page.")


def page_by(
    key: Callable[[Item], str], items: Iterable[Item], cursor: str | None, limit: int
) -> Page[Item]:
    """One page of the items, in the order of their unique `key`."""
    rest = sorted((item for item in items if key(item) > (cursor or "")), key=key)
    return Page(items=rest[:limit], next=key(rest[limit - 1]) if len(rest) > limit else None)
