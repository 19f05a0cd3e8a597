"""The alert rules, the dashboards' queries and Alertmanager's routes, through their own tools."""

import re

import yaml

from crowdwatch.api.metrics import SERIES
from tests.deploy.deployment import dashboards, filled, panels
from tests.deploy.installs import ROOT, run
from tests.support.processes import program

FOLDER = ROOT / "deploy/prometheus"
RULES = yaml.safe_load((FOLDER / "rules.yml").read_text())["groups"][0]["rules"]
QUERIES = [target["expr"] for panel in panels().values() for target in panel["targets"]]


def test_the_configurations_are_valid():
    run(program("promtool"), "check", "config", "--syntax-only", FOLDER / "prometheus.yml")
    run(program("promtool"), "check", "rules", "--lint-fatal", FOLDER / "rules.yml")
    run(program("amtool"), "check-config", FOLDER / "alertmanager.yml")


def test_every_rule_fires_when_it_should_and_not_otherwise():
    run(program("promtool"), "test", "rules", FOLDER / "rules_test.yml")
    tests = yaml.safe_load((FOLDER / "rules_test.yml").read_text())["tests"]
    cases = {(c["alertname"], "exp_alerts" in c) for t in tests for c in t["alert_rule_test"]}
    assert cases == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_rules_and_panels_name_only_series_that_exist():
    text = " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])
    assert set(re.findall(r"crowdwatch_(\w+)", text)) <= set(SERIES)


def test_the_manual_lists_every_rule():
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`(Crowdwatch[A-Z]\w+)`", manual)) == {rule["alert"] for rule in RULES}


def test_no_panel_gives_a_figure_once_the_samples_stop(tmp_path):
    """As after a crash of Prometheus, which then offers the last sample for five minutes."""
    labels = '{job="crowdwatch", camera="a", zone="z", severity="%s"}'
    series = [
        {"series": f"crowdwatch_{name}{labels % severity}", "values": "1+1x12"}
        for name in SERIES
        for severity in ("warning", "critical")
    ]
    checks = [
        {"expr": f"count({filled(query)}) > bool 0", "eval_time": at, "exp_samples": samples}
        for query in QUERIES
        if "crowdwatch_" in query
        for at, samples in (("60s", [{"labels": "{}", "value": 1}]), ("85s", []))
    ]
    test = {"interval": "5s", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    run(program("promtool"), "test", "rules", tmp_path / "test.yml")


def test_no_panel_carries_a_value_across_a_gap():
    assert len(panels()) == sum(len(board["panels"]) for board in dashboards())
    for title, panel in panels().items():
        defaults = panel["fieldConfig"]["defaults"]
        if panel["type"] in ("stat", "table"):
            assert all(t["instant"] and not t["range"] for t in panel["targets"]), title
        else:
            assert defaults["custom"]["spanNulls"] is False, title
            assert panel["options"]["legend"].get("calcs", ["max"]) == ["max"], title
        if panel["type"] == "stat":
            assert defaults["noValue"] == "UNKNOWN", title
            assert defaults["thresholds"]["steps"][0]["color"] == "purple", title
