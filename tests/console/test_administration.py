"""Signing in, roles, keys and webhooks."""

from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.console.scenes import WATCHED, button, link, strip
from tests.support.processes import wait_for
from tests.support.service import ADMIN_KEY


def test_signing_in_and_out_by_keyboard(site, tab):
    page = tab(site.url)
    page.goto("/sign-in?token=spent")
    expect(page.get_by_text("That link has been used")).to_be_visible()
    for key, outcome in [("wrong", "The key is wrong"), (ADMIN_KEY, "No cameras yet")]:
        page.get_by_label("Key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [
        0,
        0,
        "",
    ]
    button(page, "Sign out").press("Enter")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.request.get("/cameras").status == 401


def test_a_viewer_can_change_nothing_and_is_signed_out_when_revoked(site, console, tab):
    id = site.add(25, zones=WATCHED)
    admin = console("access")
    button(admin, "Make a key").click()
    admin.get_by_label("Name").fill("lobby-screen")
    admin.get_by_label("Role").and_(admin.locator("select")).select_option("viewer")
    button(admin, "Make the key").click()
    key = admin.locator(".secret").inner_text()
    button(admin, "Done").click()

    page = tab(site.url)
    page.goto(f"/#/cameras/{id}")
    page.get_by_label("Key").fill(key)
    button(page, "Sign in").click()
    expect(strip(page)).to_contain_text("Critical")
    assert button(page, "Acknowledge").count() == button(page, "Silence…").count() == 0
    assert link(page, "Webhooks").count() == link(page, "Access").count() == 0
    link(page, "View set-up").click()
    expect(page.get_by_label("Stream address")).to_be_disabled()
    page.goto("/#/webhooks")
    expect(page.get_by_text("needs an admin key")).to_be_visible()

    button(admin, "Revoke").click()
    button(admin.get_by_role("dialog"), "Revoke").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    link(admin, "Audit log").click()
    expect(admin.locator("tbody tr").first).to_contain_text("key.revokedlobby-screen")


def test_a_webhook_is_added_tested_edited_and_deleted(site, console, receiver):
    page = console("webhooks")
    button(page, "Add a webhook").click()
    page.get_by_label("Address").fill("not an address")
    page.get_by_label("Extra headers").fill("X-Token: a:b")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("must look like")
    page.get_by_label("Address").fill(receiver.url)
    button(page, "Save").click()
    secret = page.locator(".secret").inner_text()
    button(page, "Done").click()

    button(page, "Edit").click()
    page.get_by_label("Name").fill("Pager")
    button(page, "Save").click()
    card = page.get_by_role("region", name="Pager")
    button(card, "Send a test").click()
    expect(card).to_contain_text("The receiver took the test")
    [sent] = receiver.requests
    assert (sent.path, sent.headers["x-token"]) == ("/hook", "a:b")
    Webhook(secret).verify(sent.body, sent.headers)

    button(card, "Deliveries").click()
    button(card, "Send again").click()
    wait_for(lambda: len(receiver.requests) == 2, 60)
    receiver.status = 500
    button(card, "Send a test").click()
    expect(card.get_by_role("alert")).to_contain_text("The test failed")

    button(card, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
