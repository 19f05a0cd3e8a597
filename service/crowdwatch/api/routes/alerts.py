"""Alerts, their evidence, and silences."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import AwareDatetime, Field

from crowdwatch.analysis.alert import Alert, Severity
from crowdwatch.analysis.definition import Definition, Name
from crowdwatch.analysis.rule import Metric
from crowdwatch.api.pages import Cursor, Limit, Page
from crowdwatch.api.routes.history import series_csv
from crowdwatch.api.routing import CSV, JPEG, OPERATOR, VIEWER, WantsCsv, csv_download, routes
from crowdwatch.api.site import TheCaller, TheSite
from crowdwatch.spreadsheet import csv_text
from crowdwatch.store.alerts import MAX_ALERTS
from crowdwatch.store.history import Series
from crowdwatch.store.incident import Moment
from crowdwatch.store.silences import Silence, SilenceRequest

router = routes("Alerts")

OpenedAt = Annotated[AwareDatetime | None, Query(description="A bound on `opened_at`.")]


class Acknowledgement(Definition):
    by: Name | None = Field(None, description="The person, if the key is shared; else its name.")
    note: Annotated[str, Field(max_length=2000)] | None = None


@router.get("/alerts", response_model=Page[Alert], responses=CSV, openapi_extra=VIEWER)
def list_alerts(
    site: TheSite,
    csv: WantsCsv,
    state: Literal["open", "resolved"] | None = None,
    camera: str | None = None,
    zone: str | None = None,
    metric: Literal[Metric, "health"] | None = None,
    severity: Severity | None = None,
    acknowledged: bool | None = None,
    since: OpenedAt = None,
    until: OpenedAt = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[Alert] | Response:
    """Newest first. CSV holds all that match, whatever the `limit`."""
    alerts, following = site.store.alerts.page(
        state=state,
        camera=camera,
        zone=zone,
        metric=metric,
        severity=severity,
        acknowledged=acknowledged,
        since=since,
        until=until,
        cursor=cursor,
        limit=2 * MAX_ALERTS if csv else limit,
    )
    if csv:
        rows = (dict(alert).values() for alert in alerts)
        return csv_download(csv_text(Alert.model_fields, rows), "alerts")
    return Page(items=alerts, next=following)


@router.get("/alerts/{id}", openapi_extra=VIEWER)
def get_alert(site: TheSite, id: str) -> Alert:
    """An open alert has its latest `value` and `peak`."""
    return site.store.alerts.get(id)


@router.post("/alerts/{id}/ack", openapi_extra=OPERATOR)
def acknowledge_alert(
    site: TheSite, caller: TheCaller, id: str, body: Acknowledgement | None = None
) -> Alert:
    """Stops the repeats. The alert stays open until it clears; the first acknowledgement stands."""
    body = body or Acknowledgement()
    alert = site.store.alerts.acknowledge(id, body.by or caller.name, body.note)
    site.audit(caller, "alert.acknowledged", id, body.by and f"as {body.by}")
    return alert


@router.get("/alerts/{id}/timeline", openapi_extra=VIEWER)
def get_timeline(site: TheSite, id: str) -> Page[Moment]:
    """What happened to the alert, oldest first."""
    return Page(items=list(site.store.alerts.timeline(id)))


@router.get("/alerts/{id}/readings", response_model=Series, responses=CSV, openapi_extra=VIEWER)
def get_alert_readings(site: TheSite, id: str, csv: WantsCsv) -> Series | Response:
    """From two minutes before the alert opened to a minute after it resolved."""
    series = site.store.evidence.readings(id)
    return csv_download(series_csv(series), "readings") if csv else series


@router.get("/alerts/{id}/snapshot", response_class=Response, responses=JPEG, openapi_extra=VIEWER)
def get_alert_snapshot(site: TheSite, id: str) -> Response:
    """The annotated picture from when it opened or became critical. 404 once it is deleted."""
    return Response(site.store.evidence.snapshot(id), media_type="image/jpeg")


@router.post("/silences", status_code=201, openapi_extra=OPERATOR)
def create_silence(site: TheSite, caller: TheCaller, body: SilenceRequest) -> Silence:
    """For a time, matching alerts are recorded and shown, but not sent to receivers."""
    if body.camera:
        site.store.cameras.get(body.camera)
    silence = site.store.silences.create(body, caller.name)
    site.audit(caller, "silence.created", silence.id, body.model_dump_json(exclude_none=True))
    return silence


@router.get("/silences", openapi_extra=VIEWER)
def list_silences(site: TheSite) -> Page[Silence]:
    """Those in force, the soonest to end first."""
    return Page(items=site.store.silences.all())


@router.delete("/silences/{id}", status_code=204, openapi_extra=OPERATOR)
def end_silence(site: TheSite, caller: TheCaller, id: str) -> None:
    """Ends a silence early."""
    site.store.silences.delete(id)
    site.audit(caller, "silence.deleted", id)
