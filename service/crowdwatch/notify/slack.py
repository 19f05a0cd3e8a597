"""An event as a message for a Slack incoming webhook."""

import html
from typing import Any

_HEADLINES = {
    "alert.opened": "{severity}",
    "alert.escalated": "Now {severity}",
    "alert.repeated": "{severity}, still unacknowledged",
    "alert.acknowledged": "Acknowledged",
    "alert.resolved": "Resolved",
    "webhook.test": "Test",
}


def slack_message(event: dict[str, Any], console_url: str | None) -> dict[str, Any]:
    alert = event["data"]
    headline = _HEADLINES[event["type"]].format(severity=alert.get("severity", "").upper())
    place = " / ".join(filter(None, (alert.get("camera"), alert.get("zone")))) or "crowdwatch"
    lines = [f"{headline}: {place}", alert["message"]]
    if event["type"] == "alert.acknowledged":
        lines.append(": ".join(filter(None, (f"By {alert['acknowledged_by']}", alert["note"]))))
    # Slack reads <...> as a mention or a link, and asks for exactly &, < and > to be escaped.
    text = html.escape("\n".join(filter(None, (*lines, console_url))), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False}
