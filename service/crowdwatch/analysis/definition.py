"""The parts that every user-written definition is made of."""

from collections.abc import Sized
from typing import Annotated

import shapely
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MAX_VERTICES = 200

Point = tuple[float, float]


class Definition(BaseModel):
    """Something that users write: immutable, and unknown fields are refused by name."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


def at_least(number: int, items: str) -> AfterValidator:
    """In place of `min_length`, which also reports too few items whenever one of them is wrong."""

    def check(given: Sized) -> Sized:
        if len(given) < number:
            raise ValueError(f"give at least {number} {items}, not {len(given)}")
        return given

    return AfterValidator(check)


def _in_picture(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("coordinates run from 0 to 1: divide pixels by the width and the height")
    return value


def _simple(vertices: tuple[Point, ...]) -> tuple[Point, ...]:
    polygon = shapely.Polygon(vertices)
    if polygon.convex_hull.area < 1e-8:
        raise ValueError("the polygon has no area: its corners are collinear")
    if not polygon.is_valid:
        raise ValueError("the polygon crosses itself: list its corners in order around the outline")
    return vertices


Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Name = Annotated[str, Field(max_length=200)]
Coordinate = Annotated[
    float, AfterValidator(_in_picture), Field(json_schema_extra={"minimum": 0, "maximum": 1})
]
ImagePoint = tuple[Coordinate, Coordinate]
Polygon = Annotated[
    tuple[ImagePoint, ...],
    Field(max_length=MAX_VERTICES, fail_fast=True, json_schema_extra={"minItems": 3}),
    at_least(3, "corners"),
    AfterValidator(_simple),
]
