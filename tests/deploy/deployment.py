"""Reads the dashboards, the chart and the manual's examples."""

import json
import re

import yaml

from tests.deploy.installs import ROOT, run
from tests.support.processes import program

CHART = ROOT / "deploy/helm"


def dashboards():
    paths = sorted((ROOT / "deploy/grafana/dashboards").glob("*.json"))
    return [json.loads(path.read_text()) for path in paths]


def panels():
    return {panel["title"]: panel for board in dashboards() for panel in board["panels"]}


def filled(expression, camera=".+"):
    """A panel's query as Grafana would send it."""
    for name, value in {"job": "crowdwatch", "camera": camera, "__rate_interval": "20s"}.items():
        expression = expression.replace(f"${name}", value)
    return expression


def rendered(values):
    """The chart's resources by (kind, name)."""
    command = [program("helm"), "template", "crowdwatch", CHART, "--namespace", "site", "-f", "-"]
    resources = yaml.safe_load_all(run(*command, input=json.dumps(values)))
    return {(r["kind"], r["metadata"]["name"]): r for r in resources if r}


def example(page, file):
    """The page's YAML block whose first line is a comment that names `file`."""
    text = (ROOT / "docs" / page).read_text()
    return yaml.safe_load(re.search(rf"```yaml\n# {re.escape(file)}\n(.*?)```", text, re.S)[1])
