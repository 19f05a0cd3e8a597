"""Figures over time, and what rules would have made of them."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import AwareDatetime, Field

from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.camera import MAX_RULES
from crowdwatch.analysis.definition import Definition, Id
from crowdwatch.analysis.replay import replay
from crowdwatch.analysis.rule import Rule
from crowdwatch.api.pages import Page
from crowdwatch.api.routing import CSV, VIEWER, WantsCsv, csv_download, routes
from crowdwatch.api.site import TheSite
from crowdwatch.config.changes import patched
from crowdwatch.errors import NotFoundError
from crowdwatch.spreadsheet import csv_text
from crowdwatch.store.chunks import FIELDS
from crowdwatch.store.history import Series

router = routes("Readings")


class History(Series):
    next: None = Field(None, description="The whole span is on one page.")


class Replay(Definition):
    zone: Id = "all"
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES)] | None = Field(
        None, description="The rules to try. Without any, the zone's own."
    )
    default_rules: bool | None = Field(None, description="Without it, the zone's own choice.")
    since: AwareDatetime | None = Field(None, description="A day ago, by default.")
    until: AwareDatetime | None = None


@router.get("/cameras/{id}/history", response_model=History, responses=CSV, openapi_extra=VIEWER)
def get_history(
    site: TheSite,
    id: str,
    csv: WantsCsv,
    since: Annotated[AwareDatetime | None, Query(description="An hour ago, by default.")] = None,
    until: AwareDatetime | None = None,
    step_s: Annotated[
        float | None, Query(gt=0, le=90 * 86_400, description="Chosen to suit the span if omitted.")
    ] = None,
    zone: str | None = None,
) -> History | Response:
    """Each zone's mean and peak in each step. A gap has `samples` 0 and null (empty) figures."""
    series = site.store.history.series(id, since, until, step_s, zone)
    if csv:
        return csv_download(series_csv(series), f"{series.camera}-history")
    return History(**dict(series))


@router.post("/cameras/{id}/replay", openapi_extra=VIEWER)
def replay_rules(site: TheSite, id: str, body: Replay) -> Page[Alert]:
    """The alerts that rules would have raised on a zone's history. It changes nothing."""
    stored = site.store.cameras.get(id)
    zone = next((zone for zone in stored.effective_zones if zone.id == body.zone), None)
    if zone is None:
        raise NotFoundError(f"The camera {id!r} has no zone {body.zone!r}, so no history for it")
    trial = {name: getattr(body, name) for name in ("rules", "default_rules")}
    trial = dict(zone) | {name: value for name, value in trial.items() if value is not None}
    camera = patched(stored, {"zones": [trial]})
    samples = site.store.history.samples(id, zone.id, body.since, body.until)
    return Page(items=replay(samples, camera, camera.zones[0], site.settings.site_timezone))


def series_csv(series: Series) -> str:
    columns = [(metric, kind) for metric in FIELDS for kind in ("mean", "peak")]
    return csv_text(
        ["time", "zone", "samples", *map("_".join, columns)],
        (
            [point.time, point.zone, point.samples]
            + [getattr(point, kind).get(metric) for metric, kind in columns]
            for point in series.items
        ),
    )
