"""What holds on every page. The `tab` fixture checks each for outside requests and CSP faults."""

from playwright.sync_api import expect

from crowdwatch.vision.simulator import POSE
from tests.console.scenes import COUNT_RULE, HTML, PHONE, SQUARE

UNLABELLED = """() => [...document.querySelectorAll("input, select, textarea, button, a")]
  .filter((one) => !(one.labels?.length || one.ariaLabel || one.textContent.trim()))
  .map((one) => one.outerHTML)"""


def test_on_a_phone_every_page_fits_and_shows_html_in_names_as_text(site, console, receiver):
    name = HTML + "W" * 100
    zone = {"id": "gate", "name": name, "polygon": SQUARE, "rules": [COUNT_RULE]}
    id = site.add(25, name=name, calibration=POSE, zones=[zone])
    site.api.post("/webhooks", json={"url": receiver.url, "name": name})
    site.api.post("/silences", json={"camera": id, "duration_s": 900, "metric": "health"})
    pages = {
        "": ".tile canvas",
        f"cameras/{id}": ".chart",
        f"cameras/{id}/setup/connection": "input",
        f"cameras/{id}/setup/calibration": ".grid-line",
        f"cameras/{id}/setup/zones": ".tag",
        f"cameras/{id}/setup/rules": ".rule",
        "alerts": "td",
        f"alerts/{site.alert(id, metric='count')['id']}": ".chart",
        "silences": "td",
        "webhooks": "section[aria-label]",
    }
    page = console(**PHONE)
    for address, landmark in pages.items():
        page.goto(f"/#/{address}")
        expect(page.locator(f"main {landmark}").first).to_be_visible()
        expect(page.get_by_role("main")).to_contain_text(HTML)
        assert page.locator("b, img[onerror]").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
        assert page.evaluate(UNLABELLED) == [], address


def test_addresses_that_lead_nowhere_say_so(console):
    page = console()
    for address, outcome in [
        ("cameras/gone", "No such camera"),
        ("alerts/gone", "No alert has"),
        ("constructor", "No such page"),
    ]:
        page.goto(f"/#/{address}")
        expect(page.get_by_role("main")).to_contain_text(outcome)


def test_the_api_reference_needs_no_key_and_nothing_from_outside(site, tab):
    page = tab(site.url)
    page.goto("/docs")
    page.locator(".opblock-get [data-path='/healthz']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
