"""The console in Chromium. One module holds every browser test, because Playwright owns this thread's event loop."""

import contextlib
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import busy_billing, propose, refund
from tests.support.events import deliver, reply
from tests.support.issuer import Issuer, settings_with
from tests.support.programs import require
from tests.support.world import SECRET

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'>invoice\u202efdp.exe"
NO_WAITS = "const later = setTimeout; window.setTimeout = (run, ms) => later(run, ms === 2000 ? 150 : ms);"
FOCUS = """element => {
    if (element !== document.activeElement) return "elsewhere";
    const { x, y, width, height } = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2)) ? "clickable" : "covered";
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=["--disable-quic"])


class Person:
    """Works the page by pointer, or by keyboard alone. Script errors, dialogs and outside requests are `faults`."""

    def __init__(self, context, keyboard):
        self.page, self.keyboard, self.faults = context.new_page(), keyboard, []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        self.page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        self.page.on("request", lambda sent: "//127.0.0.1:" in sent.url or self.faults.append(sent.url))

    def sign_in(self, world, who="ada"):
        self.page.goto(world.api("POST", "/v1/console/link", who=who).json()["url"])
        self.press(f"Continue as {who}")
        self.sees("Sign out")

    def _reach(self, control):
        """Tab to it, by way of the skip link if it is in the content. A pointer must be able to hit it too."""
        element = control.element_handle()
        if element.evaluate("it => !!it.closest('.side ~ main') && document.activeElement === document.body"):
            self.page.keyboard.press("Tab")
            self.page.keyboard.press("Enter")
        for _ in range(80):
            if (focus := element.evaluate(FOCUS)) != "elsewhere":
                assert focus == "clickable", control
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"the keyboard does not reach {control}")

    def press(self, text):
        control = self.page.locator("a, button, summary").filter(has_text=text, visible=True).first
        if self.keyboard:
            self._reach(control)
            self.page.keyboard.press("Enter")
        else:
            control.click()

    def fill(self, label, text):
        control = self.page.get_by_label(label).first
        if self.keyboard:
            self._reach(control)
            self.page.keyboard.insert_text(text)
        else:
            control.fill(text)

    def choose(self, value):
        control = self.page.locator(f"[type=radio][value={value}]")
        if not self.keyboard:
            return control.check()
        self._reach(self.page.get_by_role("radio").first)
        for _ in range(self.page.get_by_role("radio").count()):
            if not control.is_checked():
                self.page.keyboard.press("ArrowDown")
        return expect(control).to_be_checked()

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"


@pytest.fixture
def person(browser, request):
    way = getattr(request, "param", "phone")
    device = {"viewport": PHONE, "has_touch": True} if way == "phone" else {"viewport": DESKTOP}
    with browser.new_context(**device, java_script_enabled=way != "desktop without script") as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        made = Person(context, keyboard=way == "desktop by keyboard")
        yield made
        assert made.faults == []


@pytest.mark.parametrize("person", ["phone", "desktop by keyboard", "desktop without script"], indirect=True)
def test_approving_rejecting_and_accepting(world, person):
    first, _ = refund(world, 240), refund(world, 900)
    made = propose(world, "Answer customers", "Help customers", text="Say help")

    person.page.goto(f"{world.url}/inbox/{first}")
    person.fill("Operator token", world.token("ben"))
    person.press("Sign in")
    for shown in ("support wants to run helpdesk.refund", "/api/tickets/7/refund", "params.amount > 50", "240"):
        person.sees(shown)
    expect(person.page.get_by_role("button", name="Approve")).to_be_in_viewport()
    person.press("Approve once")
    person.sees("You approved helpdesk.refund for support")
    assert world.call("helpdesk.refund", {"id": 7, "amount": 240})["status"] == "ok"

    person.press("900")
    person.sees("Values")
    person.press("Reject…")
    expect(person.page.get_by_role("button", name="Approve")).to_be_hidden()
    person.fill("Reason", "More than was paid")
    person.press("Reject this call")
    person.sees("No agent is waiting")
    assert world.call("helpdesk.refund", {"id": 7, "amount": 900})["reason"] == "More than was paid"

    person.press("Say help")
    person.sees(made["commit"])
    expect(person.page.locator("tr.added")).to_contain_text("Help customers")
    person.press("Accept ")
    person.sees("Accepted by ben")
    assert world.git("rev-parse", "HEAD^2") == made["commit"]
    assert {item["actor"] for item in world.record() if item["kind"] == "decision"} == {"ben"}


@pytest.mark.parametrize("person", ["phone", "desktop by keyboard"], indirect=True)
def test_walking_the_wizard_leaving_it_and_coming_back(world, person):
    person.sign_in(world)
    person.press("Systems")
    person.sees("What agents can reach")
    person.press("Connect a system")
    person.sees("What kind is it?")
    person.choose("helpdesk")
    person.fill("Name Actions", "shop")
    person.press("Continue")
    person.sees("Where is it?")
    person.fill("URL", f"{world.target.url}/shop")
    person.press("Enable and commit")
    person.sees("Deposit its credentials")
    person.fill("Token", SECRET)
    person.press("Encrypt and commit")
    person.sees("Give an agent access")

    person.press("Sign out")
    person.sees("You are signed out")
    person.sign_in(world)
    person.page.goto(f"{world.url}/systems/shop")
    person.sees("2 of 5 steps done")
    person.fill("Agent", "support")
    person.press("Grant access")
    person.sees("Let it wake agents")
    assert world.call("shop.close_ticket", {"id": 1})["status"] == "parked"

    person.page.add_init_script(NO_WAITS)
    person.press("Make a key")
    person.sees("Copy the key now")
    person.press("Copy")
    person.sees("Copied")
    assert person.page.evaluate("navigator.clipboard.readText()") == f"{world.url}/hooks/shop"
    key = person.page.locator(".copyable code").last.inner_text()
    assert deliver(world, reply(), "shop", key).is_success
    person.sees("A signed delivery arrived")
    person.sees("4 of 5 steps done")
    person.press("Next: Test")
    person.sees("It has not been tested")
    person.press("Run the test")
    person.sees("connected")
    assert world.target.requests[-1].headers["authorization"] == f"Bearer {SECRET}"
    for step in ("credentials", "webhook"):
        person.page.goto(f"{world.url}/systems/shop?step={step}")
        assert key not in person.page.content()
        assert SECRET[:10] not in person.page.content()


def test_the_inbox_follows_the_controller_and_the_session(world, person):
    person.page.add_init_script(NO_WAITS)
    person.sign_in(world, "ben")
    person.sees("No agent is waiting")
    approval = refund(world)
    person.sees("support wants to run helpdesk.refund")
    expect(person.page).to_have_title("(1) Inbox · Remit")
    world.api("POST", f"/v1/inbox/{approval}/approve")
    person.sees("No agent is waiting")
    world.api("POST", "/v1/tokens/revoke", json={"token": world.token("ben")})
    person.sees("Operator token")


def test_markup_and_overrides_show_as_inert_visible_text(world, person):
    scene = busy_billing(world, HOSTILE)
    person.sign_in(world)
    for path in (
        *("/", f"/inbox/{scene.approval}", f"/inbox/{scene.point}", "/proposals", f"/record/{scene.call}"),
        *(f"/proposals/{scene.proposal['proposal']}", "/autopilot", scene.run, f"/autopilot/entries/{scene.entry}"),
    ):
        person.page.goto(world.url + path)
        person.sees(HOSTILE.replace("\u202e", "\\u202e"))
        assert "\u202e" not in person.page.content(), path
        assert person.page.locator("main img, main script").count() == 0, path
        expect(person.page.locator("#waiting")).to_be_in_viewport(ratio=1)


def test_a_company_account_signs_in_and_keeps_the_deep_link(unstarted, person):
    with contextlib.closing(Issuer()) as issuer:
        sso = {"issuer": issuer.url, "client_id": "remit", "operators": {"ben": {"sub": "u2"}}}
        unstarted.write(settings_with(sso=sso) | {"tests/support.yaml": None})
        world = unstarted.start()
        person.page.goto(f"{world.url}/inbox/{refund(world)}")
        # The provider's own page is played here: it would send the browser back with a code.
        with person.page.expect_response(lambda answer: answer.url.startswith(issuer.url)) as arrived:
            person.press("Sign in with your company account")
        asked = httpx.URL(arrived.value.url).params
        issuer.answers["/token"] = {"id_token": issuer.jwt(aud="remit", sub="u2", nonce=asked["nonce"])}
        back = f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
        assert world.http.get(back, follow_redirects=True).status_code == 401, "only the browser that began may finish"
        person.page.goto(back)
        person.sees("support wants to run helpdesk.refund")
        person.sees("ben member")
