"""Editing a camera: outlines, calibration, rules, and what a save may touch."""

import numpy as np
import pytest
from playwright.sync_api import expect

from crowdwatch.vision.simulator import POSE
from tests.console.scenes import (
    COUNT_RULE,
    PHONE,
    SQUARE,
    WATCHED,
    button,
    click_points,
    corners_in_picture,
    drag,
    link,
    on_picture,
    save,
)


def near(points):
    return pytest.approx(np.array(points), abs=0.006)


def outline(site, id):
    return np.array(site.camera(id)["zones"][0]["polygon"])


def test_corners_are_dragged_inserted_and_deleted_with_the_pointer(site, console):
    id = site.add(zones=[{"id": "gate", "polygon": SQUARE}])
    page = console(f"cameras/{id}/setup/zones")
    click_points(page, [(0.5, 0.5)])
    expect(button(page, "Corner 1")).to_be_visible()
    drag(page, (0.2, 0.2), (0.1, 0.1))
    drag(page, (0.8, 0.55), (0.9, 0.5))
    page.mouse.dblclick(*on_picture(page, 0.2, 0.9))
    drag(page, (0.7, 0.4), (0.7, 0.9))
    save(page)
    assert outline(site, id) == near([[0.1, 0.2], [0.8, 0.3], [0.9, 0.6], [0.8, 1]])

    drag(page, (0.1, 0.2), (0.95, 0.9))
    expect(page.get_by_text("This outline crosses itself")).to_be_visible()
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Gate: the polygon crosses itself")
    button(page, "Discard").click()
    expect(page.get_by_text("No changes.")).to_be_visible()


def test_a_zone_is_drawn_and_edited_by_keyboard_alone(site, console):
    id = site.add()
    page = console(f"cameras/{id}/setup/zones")

    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    button(page, "Draw a zone").press("Enter")
    press("Space" + " Shift+ArrowRight" * 4 + " Space" + " Shift+ArrowDown" * 4 + " Space")
    press("ArrowLeft Space Backspace Enter")
    expect(button(page, "Corner 1")).to_be_focused()
    press("Shift+ArrowUp Tab +")
    expect(button(page, "Corner 3")).to_be_focused()
    press("Shift+ArrowRight Shift+Tab Delete Delete")
    button(page, "Save").press("Enter")
    expect(page.get_by_text("Saved")).to_contain_text("in force")
    assert outline(site, id) == near([[0.5, 0.45], [0.75, 0.6], [0.7, 0.7]])


def test_a_mask_is_drawn_by_touch(site, console):
    id = site.add()
    page = console(f"cameras/{id}/setup/zones", **PHONE)
    button(page, "Draw a mask").tap()
    expect(page.locator(".stage canvas")).to_be_in_viewport(ratio=1)
    for point in SQUARE:
        page.touchscreen.tap(*on_picture(page, *point))
    button(page, "Finish").tap()
    save(page)
    assert np.array(site.camera(id)["masks"][0]) == near(SQUARE)


def test_a_save_changes_only_what_was_edited(site, console):
    floor = [[-3, 6], [3, 6], [3, 11], [-3, 11], [0.5, 8]]
    points = zip(corners_in_picture(floor).tolist(), floor, strict=True)
    scheduled = COUNT_RULE | {"schedule": [{"days": ["sat"], "start": "22:00", "end": "02:00"}]}
    zone = {"id": "gate", "polygon": SQUARE, "fruin_scale": "queue", "default_rules": False}
    id = site.add(
        url="rtsp://127.0.0.1:9/stream?token=abc",
        username="u",
        password="secret",
        calibration={"floor_points": [{"image": at, "floor_m": m} for at, m in points]},
        masks=[SQUARE[:3]],
        zones=[zone | {"rules": [scheduled], "area_m2": 12}],
    )
    secrets = site.store.cameras.get(id).secrets()
    page = console(f"cameras/{id}/setup/calibration")
    expect(page.get_by_text("from 5 floor points")).to_be_visible()
    link(page, "Rules").click()
    page.get_by_label("Warning (people)").fill("11")
    expected = site.api.patch(f"/cameras/{id}", json={"fps": 1}).json()
    save(page)
    for rules in (expected["zones"][0]["rules"], expected["effective_rules"]["gate"]):
        rules[0]["warning"] = 11
    assert site.camera(id) == expected
    assert site.store.cameras.get(id).secrets() == secrets

    page.get_by_label("Warning (people)").fill("12")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    site.api.patch(f"/cameras/{id}", json={"zones": WATCHED})
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone else has changed")
    assert site.camera(id)["zones"][0]["id"] == "all"


def test_an_unfinished_or_absurd_calibration_is_refused_with_its_cause(site, console):
    id = site.add(calibration=POSE)
    page = console(f"cameras/{id}/setup/calibration")
    expect(page.locator(".grid-line")).to_be_visible()
    button(page, "Four corners").click()
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not finished. Click corner A")
    button(page, "Discard").click()

    button(page, "Four corners").click()
    click_points(page, corners_in_picture([[-3, 6], [3, 6], [3, 11], [-3, 11]]))
    page.get_by_label("A to B (m)").fill("600")
    page.get_by_label("B to C (m)").fill("500")
    expect(page.get_by_role("alert")).to_contain_text("metres")
    assert page.locator(".grid-line").count() == 0

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    link(page, "Wall").click()
    page.wait_for_url(f"**/{id}/setup/calibration")
    expect(page.get_by_label("A to B (m)")).to_have_value("600")
    assert asked == ["Leave without saving your changes?"]
    assert site.camera(id)["calibration"]["tilt_deg"] == POSE["tilt_deg"]


def test_unsaved_rules_are_replayed_on_the_history(site, console):
    id = site.add(8)
    page = console(f"cameras/{id}/setup/rules")
    expect(page.get_by_text("Unwatched.")).to_be_visible()
    button(page, "Add a rule").click()
    page.get_by_label("Alert after (s)").fill("0")
    replay = page.get_by_role("region", name="Replay")
    site.wait_for_history(id)
    for level, outcome in [("1,500", "valid number"), ("9", "no alert"), ("7", "1 alert")]:
        page.get_by_label("Warning (people)").fill(level)
        button(page, "Replay").click()
        expect(replay).to_contain_text(outcome)
    assert site.camera(id)["zones"] == []

    page.get_by_label("Or start from a preset").select_option("People gather and stay")
    save(page)
    rules = site.camera(id)["effective_rules"]["all"]
    assert [(rule["metric"], rule["warning"]) for rule in rules] == [
        ("count", 7),
        ("group_size", 8),
    ]


def test_a_camera_is_deleted_after_asking(site, console):
    page = console(f"cameras/{site.add()}/setup")
    button(page, "Delete the camera").click()
    button(page.get_by_role("dialog"), "Delete the camera").click()
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert site.api.get("/cameras").json()["items"] == []
