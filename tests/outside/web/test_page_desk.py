"""In Chromium: the operator's desk."""

from accessibility import check_accessible
from harness import Call, HttpError, Reply, echo
from harness.confab_routes import Chat
from harness.desk import STAFF
from harness.serving import KEYS, Serving
from page_steps import button, expect, replies, send, sign_in

STAFF_KEYS = KEYS | {name: f"key-of-{name}-0123" for name in STAFF}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)>"


def open_desk(visit, serving, user, **options):
    page = visit(serving, "desk", **options)
    sign_in(page, STAFF_KEYS[user])
    return page


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def check_layout(page, schemes=("light",)):
    """Nothing sticks out sideways, and every icon is there."""
    check_accessible(page, schemes)
    assert page.evaluate("[document.body, view].every((part) => part.scrollWidth <= innerWidth)")
    assert page.evaluate(
        "[...document.querySelectorAll('use')].every((use) => document.querySelector(use.href.baseVal))"
    )


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("(element) => element === document.activeElement"):
            return
    raise AssertionError(f"the keyboard does not reach {target}")


def test_a_customers_refund_is_approved_by_keyboard_and_only_by_an_admin(visit, make_bot, make_tool, server):
    refund = make_tool("refund", approve="admin")
    serving = Serving(make_bot(users=STAFF, tools=[refund.entry]), keys=STAFF_KEYS)
    server.script(Reply(Call("refund", {"note": MARKUP})), "Refunded.")
    customer = visit(serving)
    sign_in(customer, KEYS["ana"])
    send(customer, "A refund, please")
    expect(customer.locator(".approval")).to_be_visible()
    expect(link(customer, "Desk")).to_be_hidden()

    olga = open_desk(visit, serving, "olga")
    expect(olga.locator(".approval")).to_contain_text("Only an administrator may approve this.")
    expect(button(olga, "Approve")).to_have_count(0)
    bea = visit(serving)
    sign_in(bea, STAFF_KEYS["bea"])
    link(bea, "Desk").click()
    expect(bea.locator(".approval pre")).to_have_text(f'{{"note":"{MARKUP}"}}')
    expect(button(bea, "Approve")).to_be_enabled()
    check_layout(bea, ("light", "dark"))
    tab_to(bea, button(bea, "Approve"))
    bea.keyboard.press("Enter")

    expect(bea.locator(".approval [role=status]")).to_have_text("Approved.")
    expect(bea.locator(".approval [role=status]")).to_be_focused()
    olga.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(olga.locator(".approval")).to_contain_text("Settled or withdrawn elsewhere.")
    expect(replies(customer)).to_have_text(["Refunded."])
    assert refund.runs == 1
    customer.goto(f"{serving.url}/desk")
    expect(customer.get_by_role("heading", level=1)).to_have_text("The desk is for operators")


def test_on_a_phone_an_operator_finds_explains_and_erases_and_the_record_says_so(visit, make_bot, server):
    model = {"price": {"input": 1, "output": 2}, "retries": 0}
    serving = Serving(make_bot(users=STAFF, system="Be brief.", model_options=model), keys=STAFF_KEYS)
    Chat(serving.client("a&b/c")).say(f"My saddle squeaks {MARKUP}")
    server.script(HttpError(500))
    Chat(serving.client("ben")).say("Where is my bell?")
    page = open_desk(visit, serving, "olga", **PHONE)

    link(page, "Figures").tap()
    failures = page.get_by_role("region", name="Failures")
    expect(failures.locator("rect")).to_have_count(1)
    page.get_by_label("By").select_option("Person")
    expect(failures.locator(".bar").first).to_have_text("ben1")
    failures.get_by_text("Table").tap()
    expect(failures.get_by_role("row")).to_have_text(["PersonFailedTurns", "a&b/c01", "ben11"])
    check_layout(page, ("light", "dark"))

    link(page, "Conversations").tap()
    expect(page.locator(".listed .person")).to_have_count(2)
    check_layout(page)
    page.get_by_role("searchbox").fill("saddle")
    page.keyboard.press("Enter")
    page.locator(".hit").first.tap()
    expect(replies(page)).to_have_text([echo(f"My saddle squeaks {MARKUP}")])
    expect(button(page, "Retry")).to_be_hidden()
    check_layout(page)

    page.locator(".facts").tap()
    expect(page.locator("#report")).to_contain_text("This was the first request.")
    button(page, "Show the request’s text").tap()
    expect(page.locator(".sent pre")).to_have_text(["Be brief.", f"My saddle squeaks {MARKUP}"])
    check_layout(page)
    page.keyboard.press("Escape"), page.keyboard.press("Escape")
    expect(page.locator(".facts")).to_be_focused()

    button(page, "Erase this conversation").tap()
    button(page, "Erase").tap()
    expect(page.get_by_text("There are no conversations.")).to_be_visible()
    link(page, "Record").tap()
    expect(page.locator("tbody tr").nth(1)).to_contain_text("olgaeraseda&b/c / c")
    expect(page.locator("tbody")).to_contain_text("read: request of turn 1")
    check_layout(page)
