"""The chat bubble in Chromium, on a shop's page that has a strict content policy and overbearing styles."""

import contextlib
import os
import time

import pytest
from accessibility import check_accessible
from chromium import PHONE, import_playwright
from harness import DEADLINE, Call, Gate, HttpError, Raw, Reply, echo
from harness.confab_routes import ok
from harness.http_server import HttpServer
from harness.sent_files import file_tool, script_sending
from harness.serving import KEYS, Serving
from harness.visitors import SECRETS, SITE, Visitor, vouch

STYLES = """html { font-size: 8px } body { font: 18px serif; margin: 24px }
  body > :not(main), div, button, textarea, dialog, p { color: lime !important; font-size: 40px !important;
    letter-spacing: 9px !important; transform: rotate(9deg) !important }"""


def expect(locator):
    return import_playwright().expect(locator)


class Shop(HttpServer):
    """A site on a port of its own. `attributes` go in the script tag, and `token` is the answer at /token."""

    def __init__(self):
        super().__init__(self.answer)
        self.origin, self.bot_url, self.attributes, self.token = f"http://127.0.0.1:{self.port}", "", "", ""

    def answer(self, request):
        if request.target == "/shop.css":
            return Raw(STYLES.encode(), headers={"Content-Type": "text/css"})
        if request.target == "/token":
            return Raw(self.token.encode() or b"no", status=200 if self.token else 401)
        policy = (
            f"default-src 'none'; style-src 'self'; script-src {self.bot_url}; connect-src 'self' {self.bot_url}; "
            "require-trusted-types-for 'script'; trusted-types 'none'"
        )
        page = f"""<!doctype html><html lang=en><meta name=viewport content="width=device-width"><title>Shop</title>
          <link rel=stylesheet href=/shop.css>
          <script src="{self.bot_url}/confab/visit/bot/bubble.js" data-title="Ask Fernleaf" {self.attributes}></script>
          <main><h1>Fernleaf Cycles</h1></main>"""
        return Raw(
            page.encode(), headers={"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy}
        )


@pytest.fixture
def shop():
    with contextlib.closing(Shop()) as site:
        yield site


@pytest.fixture
def serve(make_bot, shop):
    def start(visitors=None, flags=(), **keys):
        rules = {"origins": [shop.origin, SITE]} | SECRETS | (visitors or {})
        bot = make_bot(visitors=rules, **keys)
        serving = Serving(bot, flags=flags)
        shop.bot_url = serving.url
        return bot, serving

    return start


@pytest.fixture
def browse(browser):
    """Opens a site in a browser of its own. The test fails if a script throws or breaks the site's policy."""
    pages, faults = [], []

    def open_site(site, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(DEADLINE * 1000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(site.origin)
        return page

    yield open_site
    for page in pages:
        page.context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def messages(page):
    return page.get_by_role("group", name="Messages")


def write(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def look(page, name):
    """Checks what is shown, and leaves a picture in the folder $SCREENSHOTS, if that is set."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/bubble-{name}.png")
    check_accessible(page, schemes=["light"])


def test_a_visitor_chats_by_keyboard_through_a_reload_and_a_restart(server, shop, serve, browse):
    shop.attributes = 'data-greeting="Hello! How can we help?"'
    bot, serving = serve(model_options={"retries": 0})
    gate = Gate()
    rest = "<img src=x onerror=alert(1)> [bad](javascript:alert(1)) [terms](https://shop.example/terms)\n\n"
    rest += "| Part | Days |\n|---|---|\n| Frame | 30 |\n\n- Keep the box\n- Print `label.pdf`"
    server.script(Reply("Within **30 days**. ", gate), f"Within **30 days**. {rest}", HttpError(500, "HIDDEN"))
    page = browse(shop)
    field = page.get_by_role("textbox")

    expect(button(page, "Ask Fernleaf")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("Can I return it?\n")
    expect(messages(page).locator("strong")).to_have_text("30 days")
    expect(field).to_have_value("")
    page.keyboard.type("And who pays?")
    page.reload()
    expect(messages(page).locator("strong")).to_have_text("30 days")
    expect(field).to_have_value("And who pays?")

    serving.process.kill()
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(field).to_have_value("And who pays?")
    Serving(bot, port=serving.port)
    expect(messages(page)).to_contain_text("<img src=x onerror=alert(1)> bad (javascript:alert(1)) terms")
    assert messages(page).locator("a, img").evaluate_all("all => all.map(a => a.href)") == [
        "https://shop.example/terms"
    ]
    field.press("Enter")
    expect(messages(page)).to_contain_text("Sorry, that could not be answered.")
    button(page, "Try again").click()
    expect(messages(page)).to_contain_text(echo("And who pays?"))
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
    expect(page.locator("[aria-live]")).to_have_text(echo("And who pays?"))

    look(page, "wide")
    style = "e => ['fontSize', 'letterSpacing', 'color'].map(name => getComputedStyle(e)[name])"
    assert messages(page).locator("p").first.evaluate(style) == ["15px", "normal", "rgb(27, 31, 36)"]
    assert page.get_by_role("dialog").bounding_box() == {"x": 880, "y": 100, "width": 380, "height": 600}
    page.keyboard.press("Escape")
    expect(button(page, "Ask Fernleaf")).to_be_focused()

    # The server no longer knows this identity.
    page.evaluate("for (const key of Object.keys(localStorage)) localStorage[key] += 'x'")
    page.keyboard.press("Enter")
    write(page, "Hello again")
    expect(messages(page)).to_contain_text(echo("Hello again"))
    expect(messages(page)).not_to_contain_text("30 days")


def test_on_a_phone_a_visitor_waits_for_an_approval_and_talks_to_a_person(server, shop, serve, browse, make_tool):
    shop.attributes, shop.token = 'data-token-url="/token"', vouch("7")
    refund = make_tool("refund", approve="admin")
    staff = {"ana": {"admin": True, "operator": True}}
    _, serving = serve({"tools": ["refund"]}, tools=[refund.entry], plugins=["handoff"], users=staff)
    server.script(Reply(Call("refund")), "Your refund is on its way.")

    def at_desk(route, **fields):
        path = f"/confab/bots/bot/conversations/default/{route}?user=web-visitor:site:7"
        return ok(serving.client().post(path, fields))

    page = browse(shop, **PHONE)
    button(page, "Ask Fernleaf").tap()
    write(page, "I want my money back")
    expect(messages(page)).to_contain_text("A person has to approve this first")
    at_desk("commands", line="/approve")
    expect(messages(page)).to_contain_text("Your refund is on its way.")

    button(page, "Talk to a person").tap()
    expect(page.get_by_role("status")).to_contain_text("Waiting for a person")
    write(page, "The frame was bent")
    expect(page.get_by_role("textbox")).to_have_value("")
    at_desk("handoff/messages", text="I am sorry to hear that.")
    expect(messages(page).locator(".person")).to_have_text("anaI am sorry to hear that.")
    look(page, "phone")
    assert page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0, **PHONE["viewport"]}
    button(page, "Back to the assistant").tap()
    expect(button(page, "Talk to a person")).to_be_visible()
    assert (len(server.requests), refund.runs) == (2, 1)

    # Someone else signs in on this browser.
    page.get_by_role("textbox").fill("My address is")
    page.evaluate("token => { document.scripts[0].dataset.token = token }", vouch("8"))
    expect(messages(page)).not_to_contain_text("money back")
    expect(page.get_by_role("textbox")).to_have_value("")


def test_an_expired_token_is_renewed_but_words_are_never_sent_as_another_persons(shop, serve, browse):
    shop.attributes = 'data-token-url="/token"'
    _, serving = serve()
    expired = vouch("7", exp=int(time.time()) - 1)
    page = browse(shop)

    def send_with_expired_token(text, renewed):
        """Only the message finds the token expired, so that no request for news can renew it first."""

        def expire(route):
            shop.token = renewed
            route.continue_(headers=route.request.headers | {"authorization": f"Bearer {expired}"})

        page.route("**/messages", expire, times=1)
        write(page, text)

    shop.token = vouch("7")
    button(page, "Ask Fernleaf").click()
    write(page, "Hello")
    expect(messages(page)).to_contain_text(echo("Hello"))
    with page.expect_request("**/token"):
        send_with_expired_token("Still me", vouch("7", jti="new"))
    expect(messages(page)).to_contain_text(echo("Still me"))

    send_with_expired_token("My address", vouch("8"))
    expect(page.get_by_role("alert")).to_contain_text("not sent")
    expect(messages(page)).not_to_contain_text("Still me")
    assert Visitor(serving, vouch("8")).texts() == []

    # The first person signs in again, elsewhere on the site.
    shop.token = vouch("7")
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(messages(page)).to_contain_text(echo("Still me"))
    expect(page.get_by_role("textbox")).to_have_value("My address")


def test_each_visitor_has_their_own_and_each_site_only_what_it_was_given(server, shop, serve, browse, confab):
    label = file_tool(confab.folder, "label.txt", b"Return to sender")
    rules = {"tools": [label["command"]["name"], "send_file"], "messages_per_minute": 100}
    with contextlib.closing(Shop()) as other:
        _, serving = serve(rules, flags=["--allow-origin", other.origin], tools=[label])
        other.bot_url = serving.url
        script_sending(server, "label.txt")
        first, second = browse(shop), browse(shop)
        for page in (first, second):
            button(page, "Ask Fernleaf").click()
        write(first, "A label, please")
        with first.expect_download() as saving:
            button(first, "label.txt").click()
        assert saving.value.path().read_bytes() == b"Return to sender"
        expect(first.get_by_role("status", include_hidden=True)).to_be_empty()

        write(second, "Question 0.")
        expect(messages(second)).to_contain_text(echo("Question 0."))
        [token] = second.evaluate("Object.values(localStorage)")
        for number in range(1, 22):
            ok(Visitor(serving, token).post(f"Question {number}."))
        second.reload()
        expect(messages(second)).to_contain_text(echo("Question 21."))
        expect(messages(second)).not_to_contain_text("Question 0.")
        button(second, "Show earlier messages").click()
        expect(messages(second).locator(".own")).to_have_text([f"You: Question {number}." for number in range(22)])

        with second.expect_console_message(lambda line: "visitors.origins" in line.text):
            second.goto(other.origin)
        assert second.locator("confab-chat").count() == 0
        ask = """([url, key]) => fetch(url, {method: "POST", headers: {Authorization: `Bearer ${key}`},
          body: JSON.stringify({model: "bot", input: "Hi", stream: true})}).then(got => got.text(), () => "blocked")"""
        url = f"{serving.url}/v1/responses"
        assert "response.completed" in second.evaluate(ask, [url, KEYS["ana"]])
        assert "invalid_api_key" in second.evaluate(ask, [url, "wrong"])
        assert first.evaluate(ask, [url, KEYS["ana"]]) == "blocked"
