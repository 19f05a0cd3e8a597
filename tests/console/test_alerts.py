"""The banner, the sound, the list, the report and silences."""

import csv
import re

from playwright.sync_api import expect

from tests.console.scenes import HTML, WATCHED, button, link, strip

COUNT_NOTES = """
const start = OscillatorNode.prototype.start;
window.notes = 0;
OscillatorNode.prototype.start = function (when) { notes++; start.call(this, when); };
"""
# Automation counts as a gesture, so the test has to play the browser's refusal itself.
BLOCK_SOUND = """
window.AudioContext = class extends AudioContext { constructor() { super(); this.suspend(); } };
"""


def test_a_new_alert_sounds_shows_and_is_acknowledged_with_one_click(site, console):
    id = site.add(2, name="Hall", zones=WATCHED)
    page = console(
        role="operator", before=lambda tab: tab.add_init_script(COUNT_NOTES + BLOCK_SOUND)
    )
    button(page, "Sound blocked").click()
    expect(button(page, "Sound on")).to_be_visible()
    expect(strip(page)).to_contain_text("No open alerts")
    page.evaluate("notes = 0")

    site.show(id, 12)
    expect(strip(page)).to_contain_text("Warning · Hall · now 12 people")
    expect(page).to_have_title("(1) Warning · crowdwatch")
    assert page.evaluate("notes") > 0
    site.show(id, 14)
    expect(strip(page)).to_contain_text("now 14 people")
    button(strip(page), "Acknowledge").click()
    expect(strip(page)).to_contain_text("1 alert still open, acknowledged")
    assert site.alert(id)["acknowledged_by"].startswith("operator")

    site.show(id, 25)
    expect(strip(page)).to_contain_text("Critical · Hall")
    button(page, "Sound on").click()
    expect(button(page, "Sound muted")).to_be_visible()
    site.show(id, 0)
    expect(strip(page)).to_contain_text("No open alerts")


def test_the_report_holds_the_evidence_and_the_note_and_prints(site, console):
    id = site.add(25, name=HTML, zones=WATCHED)
    page = console(f"alerts/{site.alert(id)['id']}")
    page.wait_for_function("() => document.querySelector('.evidence')?.naturalWidth > 0")
    expect(page.get_by_role("img", name="Count over time")).to_be_visible()
    page.get_by_label("Your name").fill("Desk 2")
    page.get_by_label("Note").fill(HTML)
    button(page, "Acknowledge with this note").click()
    expect(page.locator(".timeline li")).to_contain_text(["Opened", "Acknowledged by Desk 2"])
    expect(page.locator(".note")).to_have_text(HTML)

    page.emulate_media(media="print")
    expect(page.get_by_text("incident report")).to_be_visible()
    expect(strip(page)).to_be_hidden()
    assert page.get_by_role("button").count() == 0
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_filters_choose_what_is_listed_and_exported(site, console):
    ids = [site.add(n, name=name, zones=WATCHED) for n, name in [(12, "East"), (25, "West")]]
    wanted = [site.alert(id) for id in ids][1]
    page = console("alerts?state=open")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(2)
    page.get_by_label("Severity").and_(page.locator("select")).select_option("Critical")
    expect(rows).to_have_text([re.compile("West")])
    with page.expect_download() as download:
        link(page, "Export CSV").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert [row["id"] for row in csv.DictReader(lines)] == [wanted["id"]]
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No alert matches")).to_be_visible()


def test_a_silence_is_started_and_ended(site, console):
    id = site.add(2, name="Hall", zones=WATCHED)
    page = console(f"cameras/{id}", role="operator")
    button(page, "Silence…").click()
    page.get_by_label("Reason").fill(HTML)
    button(page, "Start the silence").click()
    expect(page.get_by_role("table", name="Silences")).to_contain_text(HTML)
    [silence] = site.api.get("/silences").json()["items"]
    assert (silence["camera"], silence["zone"]) == (id, None)

    site.show(id, 25)
    expect(strip(page)).to_contain_text("1 alert still open, silenced")
    button(page, "End now").click()
    button(page.get_by_role("dialog"), "End now").click()
    expect(page.get_by_text("Nothing is silenced")).to_be_visible()
    expect(strip(page)).to_contain_text("Critical · Hall")
