"""The whole product, as a new user meets it: `crowdwatch serve`, and then only the browser."""

import re
import signal

import pytest
from playwright.sync_api import expect

from crowdwatch.vision.simulator import POSE, SimulatedCamera
from tests.console.scenes import button, click_points, corners_in_picture, link, save, strip
from tests.support.processes import free_port
from tests.support.rtsp import write_clip
from tests.support.service import serving


def test_a_camera_is_added_calibrated_and_zoned_and_its_alert_acknowledged(
    tab, served, rtsp_server, tmp_path
):
    crowd = [SimulatedCamera().frame(36 + step / 2) for step in range(6)]
    camera = rtsp_server({"gate": write_clip(tmp_path / "crowd.mp4", crowd, fps=2, gop=1)})
    page = tab(served.url)
    page.goto(served.sign_in_link)
    expect(page.get_by_text("No cameras yet")).to_be_visible()

    link(page, "Add a camera").click()
    page.get_by_label("Name", exact=True).fill("North gate")
    page.get_by_label("User name").fill(camera.user)
    for url, password, outcome in [
        (f"rtsp://127.0.0.1:{free_port()}/gate", camera.password, "Closed port."),
        (camera.url("gate"), "not it", "Wrong user name or password."),
        (camera.url("nowhere"), camera.password, "Wrong path."),
        (camera.url("gate"), camera.password, "Connected. The picture is 960×540."),
    ]:
        page.get_by_label("Stream address").fill(url)
        page.get_by_label("Password").fill(password)
        button(page, "Test the connection").click()
        expect(page.get_by_role("main")).to_contain_text(outcome)
    button(page, "Add the camera").click()

    button(page, "Four corners").click()
    click_points(page, corners_in_picture([[-3, 6], [3, 6], [3, 11], [-3, 11]]))
    page.get_by_label("A to B (m)").fill("6")
    page.get_by_label("B to C (m)").fill("5,0")
    expect(page.locator(".grid-line")).to_be_visible()
    expect(page.locator(".figure").first).to_be_visible()
    height = page.get_by_text("Height", exact=True).locator("+ dd").inner_text()
    assert float(height.split()[0]) == pytest.approx(POSE["camera_height_m"], rel=0.03)

    link(page, "Zones and masks").click()
    button(page, "Draw a zone").click()
    outline = corners_in_picture([[-2.5, 5.5], [2.5, 5.5], [2.5, 10.5], [-2.5, 10.5]])
    click_points(page, [*outline, outline[0]])
    page.get_by_label("Zone name").fill("Turnstiles")

    link(page, "Rules").click()
    button(page, "Add a rule").click()
    page.get_by_label("Critical (people)").fill("20")
    save(page)

    expect(strip(page)).to_contain_text(re.compile("Critical · North gate .* in Turnstiles"))
    link(page, "Watch it live").click()
    zone = page.get_by_role("region", name="Turnstiles")
    expect(zone).to_contain_text("Critical")
    area = zone.get_by_text("Area").locator("+ dd").inner_text()
    assert float(area.split()[0]) == pytest.approx(25, rel=0.05)
    expect(page.get_by_role("img", name="Floor plan")).to_be_visible()

    row = page.get_by_role("row").filter(has_text=re.compile(r"\d people in Turnstiles"))
    button(row, "Acknowledge").click()
    expect(row).to_contain_text("Acknowledged by admin")
    [alert] = served.api.get("/alerts", params={"metric": "count"}).json()["items"]
    assert (alert["camera"], alert["zone"]) == ("north-gate", "turnstiles")
    assert alert["acknowledged_by"] == "admin"

    # An edit that leaves the password alone keeps it, and the page never had it back.
    link(page, "Set up").click()
    expect(page.get_by_label("Password", exact=True)).to_have_value("")
    page.get_by_label("Name", exact=True).fill("Gate 1")
    save(page)
    button(page, "Test the connection").click()
    expect(page.get_by_text("Connected.")).to_be_visible()


def test_a_hung_or_killed_server_leaves_no_number_and_the_console_recovers(tab, tmp_path):
    config = tmp_path / "site.yaml"
    config.write_text("cameras: [{id: hall, url: 'simulated://demo', fps: 1}]")
    port = free_port()

    def serve():
        return serving(tmp_path, "--config", config, port=port)

    def expect_live():
        expect(page.locator(".count")).to_have_text(re.compile(r"^\d+$"))
        expect(page.locator(".tile canvas")).to_be_visible()

    def expect_lost():
        expect(strip(page)).to_contain_text("No connection to the server")
        assert not re.search(r"\d", page.locator(".tile").inner_text())
        assert page.locator("canvas").count() == 0
        expect(page).to_have_title(re.compile("NO CONNECTION"))

    with serve() as served:
        page = tab(served.url)
        page.goto(served.sign_in_link)
        page.goto("/#/cameras/hall/setup")
        expect(page.get_by_text("config file")).to_be_visible()
        expect(page.get_by_label("Stream address")).to_be_disabled()
        assert button(page, "Save").count() == 0

        link(page, "Wall").click()
        expect_live()
        served.process.send_signal(signal.SIGSTOP)
        try:
            expect_lost()
        finally:
            served.process.send_signal(signal.SIGCONT)
        expect_live()
        served.process.kill()
        expect_lost()
    with serve():
        expect_live()
