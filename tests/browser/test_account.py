"""The account and sign-in pages under an impatient hand, and an upload after the session's end."""

from axes.models import AccessAttempt
from playwright.sync_api import expect

from chat.conf.limits import MB
from chat.models import ApiToken
from tests.browser.actions import box, button, follow


def test_a_double_click_sends_each_form_once(page, site):
    def double_click(name):
        """Both clicks are on the old page, and the first request is under way at the second."""
        sent.clear()
        with page.expect_navigation():
            button(page, name).evaluate("button => { button.click(); button.click() }")
        assert sent == ["sent", "held"]

    sent = []
    page.expose_function("note", lambda what: sent.append(what))
    page.add_init_script(
        "addEventListener('submit', event => note(event.defaultPrevented ? 'held' : 'sent'))"
    )
    page.goto(f"{site.url}/accounts/")

    double_click("Create a token")
    assert ApiToken.objects.find(page.locator("#new-token").inner_text())
    page.reload()
    expect(page.locator("#new-token")).to_have_count(0)
    double_click("Revoke")
    expect(page.get_by_role("status")).to_have_text("The token is revoked.")
    assert not ApiToken.objects.exists()

    for field in page.locator("[type=password]").all():
        field.fill("battery staple")
    double_click("Set a password")
    expect(page.get_by_role("status")).to_contain_text("Your password is saved")

    page.goto(site.url)
    box(page).fill("See this.")
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a" * 5 * MB}
    page.locator("[type=file]").set_input_files(file)
    page.context.clear_cookies(name="agentsite_session")
    follow(button(page, "Send"))

    page.get_by_label("Username").fill("Owner")
    page.get_by_label("Password").fill("wrong")
    double_click("Sign in")
    assert AccessAttempt.objects.get().failures_since_start == 1
    page.get_by_label("Password").fill("battery staple")
    double_click("Sign in")
    expect(box(page)).to_have_value("See this.")
