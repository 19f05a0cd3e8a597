"""The wall and the camera page."""

import re

from playwright.sync_api import expect

from crowdwatch.vision.simulator import POSE
from tests.console.scenes import COUNT_RULE, SQUARE, WATCHED, button, strip

COUNT_PICTURE_REQUESTS = """
const plainFetch = fetch;
window.pictures = { now: 0, most: 0, of: new Set() };
window.fetch = (address, options) => {
  if (!address.includes("/snapshot")) return plainFetch(address, options);
  pictures.most = Math.max(pictures.most, ++pictures.now);
  pictures.of.add(address);
  return plainFetch(address, options).finally(() => pictures.now--);
};
"""
COUNT_RENDERS = """async () => {
  const { options } = await import("/static/vendor/preact/preact.js");
  const before = options.diffed;
  window.renders = {};
  options.diffed = (node) => {
    if (node.type?.name) renders[node.type.name] = (renders[node.type.name] ?? 0) + 1;
    before?.(node);
  };
}"""
DROP_READINGS_WHEN_DEAF = """
const listen = EventSource.prototype.addEventListener;
EventSource.prototype.addEventListener = function (name, handle) {
  listen.call(this, name, (event) => (window.deaf && name === "reading") || handle(event));
};
"""


def test_the_wall_puts_the_worst_first_and_names_each_state(site, console):
    calm = site.add(3, name="A", zones=WATCHED)
    site.add(4, name="B")
    site.add(12, name="C", zones=WATCHED)
    site.add(status="offline", name="D", zones=WATCHED)
    site.add(25, name="E", zones=WATCHED)
    page = console()
    tiles = page.locator(".tile")
    expect(tiles).to_contain_text(["Critical", "Offline", "Warning", "Unwatched", "Normal"])
    expect(tiles.locator(".count")).to_have_text(["25", "—", "12", "4", "3"])

    site.show(calm, 30)
    expect(tiles.locator("h2")).to_have_text(list("AEDCB"))
    expect(tiles.first.locator("canvas")).to_be_visible()

    site.show(calm, status="frozen")
    frozen = tiles.filter(has_text="Frozen")
    expect(frozen.locator(".count")).to_have_text("—")
    assert frozen.locator("canvas").count() == 0


def test_a_reading_expires_in_the_browser_whatever_its_wall_clock_says(site, console):
    def prepare(page):
        page.add_init_script(DROP_READINGS_WHEN_DEAF)
        page.add_init_script("const now = Date.now; Date.now = () => now() - 86_400_000;")

    site.add(7)
    page = console(before=prepare)
    expect(page.locator(".count")).to_have_text("7")
    page.evaluate("window.deaf = true")
    expect(page.locator(".tile")).to_contain_text("Stale")
    expect(page.locator(".count")).to_have_text("—")
    assert page.locator("canvas").count() == 0
    expect(strip(page)).to_contain_text("1 blind")


def test_forty_cameras_share_two_connections_and_a_reading_renders_only_its_tile(site, console):
    ids = [site.add(5, zones=WATCHED, fps=0.1) for _ in range(40)]
    screen = {"width": 1920, "height": 1300}
    page = console(before=lambda tab: tab.add_init_script(COUNT_PICTURE_REQUESTS), viewport=screen)
    expect(page.locator(".count")).to_have_text(["5"] * 40)
    page.wait_for_function("() => pictures.of.size === 40")
    page.evaluate(COUNT_RENDERS)
    site.show(ids[0], 6)
    expect(page.locator(".count").first).to_have_text("6")
    renders = page.evaluate("renders")
    assert renders["Tile"] > 0
    assert "Wall" not in renders
    assert page.evaluate("pictures.most") <= 2


def test_the_camera_page_draws_what_was_found_and_drops_it_when_blind(site, console):
    zones = [{"id": "gate", "polygon": SQUARE, "rules": [COUNT_RULE]}]
    id = site.add(40, calibration=POSE, zones=zones)
    page = console(f"cameras/{id}")
    stage = page.locator(".stage")
    expect(stage).to_contain_text("gate· 40")
    expect(stage).to_contain_text("Group of")
    expect(stage.locator(".hotspot")).to_contain_text("/m²")
    button(page, "Heat map").click()
    expect(stage.locator("[data-layer=heat]")).to_be_visible()
    expect(page.locator(".plan .people")).to_have_attribute("d", re.compile(r"^(M[^M]+){40}$"))
    expect(page.get_by_role("img", name="Count over time")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert ",gate," in download.value.path().read_text()

    site.show(id, status="offline")
    expect(stage).to_contain_text("Offline")
    assert page.locator(".stage canvas, .plan, .zone dd").count() == 0
    expect(page.get_by_role("region", name="History")).to_contain_text("nothing could be counted")


def test_an_operator_confirms_a_moved_camera_against_its_picture(site, console):
    id = site.add(status="moved", zones=[{"id": "gate", "polygon": SQUARE}])
    page = console(f"cameras/{id}", role="operator")
    expect(page.locator(".stage .outline")).to_be_visible()
    expect(page.locator(".count")).to_have_text("—")
    expect(page.get_by_text("never raises an alert")).to_be_visible()
    button(page, "Confirm the view").click()
    button(page.get_by_role("dialog"), "Confirm the view").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert site.store.views.epochs([id])[id]
