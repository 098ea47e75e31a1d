"""In Chromium: a customer waits for a person, and an operator answers at the desk."""

from accessibility import check_accessible
from harness import echo
from harness.desk import STAFF
from harness.serving import KEYS, Serving
from page_steps import button, expect, replies, send, sign_in

HANDOFF_KEYS = KEYS | {"olga": "key-of-olga-0123"}
NARROW = {"viewport": {"width": 360, "height": 700}}
ANSWER = "I will send a **new** one. <img src=x onerror=alert(1)>"


def test_an_operators_words_reach_the_open_page_and_the_customer_can_go_back(visit, make_bot, server):
    serving = Serving(make_bot(users=STAFF, plugins=["handoff"]), keys=HANDOFF_KEYS)
    ana = visit(serving, **NARROW)
    sign_in(ana, KEYS["ana"])
    send(ana, "/human My kettle is broken")
    expect(ana.locator(".pause:visible")).to_contain_text("Waiting for a person.")
    send(ana, "It leaks")
    expect(ana.locator(".turn")).to_have_count(2)
    expect(ana.locator(".turn").last.locator(".reply, .failure, footer")).to_have_count(0)

    olga = visit(serving, "desk")
    sign_in(olga, HANDOFF_KEYS["olga"])
    expect(olga.locator(".handoffs a")).to_contain_text("My kettle is broken")
    check_accessible(olga, ("light",))
    olga.locator(".handoffs a").click()
    box = olga.get_by_label("Your answer")
    box.fill(ANSWER)
    olga.reload()
    expect(box).to_have_value(ANSWER)
    # The server has it, and its answer is lost.
    olga.route("**/handoff/messages*", lambda route: (route.fetch(), route.abort()), times=1)
    box.press("Enter")
    expect(olga.locator("#trouble")).to_be_visible()
    box.press("Enter")
    expect(box).to_have_value("")

    for page in (ana, olga):
        expect(page.locator(".reply:has(.operator)")).to_have_text([f"olga a person{ANSWER.replace('**', '')}"])
        check_accessible(page, ("light", "dark"))
    expect(ana.locator(".pause:visible")).to_contain_text("A person is answering.")
    assert ana.evaluate("document.body.scrollWidth <= innerWidth")
    button(olga, "Hand back").click()
    expect(ana.locator(".pause")).to_be_hidden()
    button(olga, "Take over").click()
    button(ana, "Back to the assistant").click()
    expect(ana.locator(".pause")).to_be_hidden()
    assert server.requests == []
    send(ana, "When?")
    expect(replies(ana).last).to_have_text(echo("When?"))
