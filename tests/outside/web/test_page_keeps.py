"""Nothing that was typed or clicked on the page is lost."""

import pytest
from harness import STALL, Gate, HttpError, Reply, echo
from harness.confab_routes import PNG, Chat
from harness.serving import KEYS, Serving
from page_steps import box, button, expect, replies, send, sign_in, talk

PICTURE = {"name": "red.png", "mimeType": "image/png", "buffer": PNG}


@pytest.fixture
def page(visit, make_bot):
    return visit(Serving(make_bot(), keys=None))


def test_messages_without_a_reply_stay_and_undo_gives_one_back(server, page):
    silent = Gate()
    server.script(HttpError(400, "no"), Reply(silent, "Late"))
    send(page, "Failed")
    expect(page.locator(".failure")).to_be_visible()
    send(page, "Stopped")
    silent.wait_until_reached()
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped. The bot")).to_be_visible()
    silent.release()
    page.locator("#files").set_input_files(PICTURE)
    talk(page, "Third")
    expect(page.locator(".bubble")).to_have_text(["Failed", "Stopped", "Third"])
    server.script("Again.")
    button(page, "Retry").click()
    expect(replies(page)).to_have_text(["Again."])
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Failed", "Stopped", "Third"])

    send(page, "/undo ")

    expect(box(page)).to_have_value("Third")
    expect(page.locator("#attachments img")).to_have_js_property("naturalWidth", 1)


def test_a_draft_stays_with_its_conversation_through_a_reload_until_signing_out(visit, make_bot):
    page = visit(Serving(make_bot()))
    sign_in(page, KEYS["ana"])
    talk(page, "One")
    box(page).fill("For the first")
    page.locator("#files").set_input_files(PICTURE)
    expect(page.locator("#attachments img")).to_be_visible()

    page.get_by_label("New conversation").click()
    expect(box(page)).to_have_value("")
    expect(page.locator("#attachments li")).to_have_count(0)
    box(page).fill("For a new one")
    page.reload()
    expect(box(page)).to_have_value("For a new one")
    page.locator(".entry").click()
    expect(box(page)).to_have_value("For the first")
    expect(page.locator("#attachments img")).to_have_js_property("naturalWidth", 1)

    button(page, "Forget the key").click()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_double_click_does_one_thing(server, visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    page = visit(serving)
    gate = Gate()
    server.script(Reply("Half", gate, " and whole"))
    box(page).fill("Hello")
    button(page, "Send").click()
    expect(page.locator(".draft .prose")).to_have_text("Half")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(200)
    gate.release()
    expect(replies(page)).to_have_text(["Half and whole"])

    button(page, "Fork from here").dblclick()

    expect(page.locator(".entry")).to_have_count(2)
    talk(page, "In the fork")
    assert len(serving.client().get("/confab/bots/bot/conversations").json["conversations"]) == 2


def test_a_stop_waits_for_a_server_that_is_down(server, visit, make_bot):
    bot = make_bot()
    serving = Serving(bot, keys=None)
    page = visit(serving)
    server.script(Reply("Half", STALL), Reply("Anew", STALL))
    send(page, "Hello")
    expect(page.locator(".draft .prose")).to_have_text("Half")
    serving.process.kill()

    button(page, "Stop").click()
    expect(page.locator(".notes")).to_contain_text("will be stopped")
    Serving(bot, keys=None, port=serving.port)

    expect(page.get_by_text("Stopped.")).to_be_visible()


def test_a_growing_reply_can_be_selected_and_copied(server, visit, make_bot):
    page = visit(Serving(make_bot(), keys=None), permissions=["clipboard-read", "clipboard-write"])
    first, second = Gate(), Gate()
    ending = "\n```\n\n[Call](tel:+15550100) or see [help](/help)."
    server.script(Reply("```\nalpha", first, " beta", second, ending))
    send(page, "Code")
    code = page.locator(".draft code")
    expect(code).to_have_text("alpha")
    code.evaluate("({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 1, firstChild, 4)")
    button(page, "Copy the code").hover()
    page.mouse.down()

    first.release()
    expect(code).to_have_text("alpha beta")
    page.mouse.up()

    assert page.evaluate("navigator.clipboard.readText()") == "alpha beta"
    second.release()
    expect(replies(page)).to_contain_text("help (/help)")
    expect(page.locator(".prose a")).to_have_attribute("href", "tel:+15550100")
    assert page.evaluate("String(getSelection())") == "lph"


def test_a_retry_that_fails_leaves_the_good_reply(server, visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    Chat(serving.client()).say("One")
    page = visit(serving, "#bot=bot&c=c")
    server.script(HttpError(400, "out to lunch"))

    button(page, "Retry").click()

    expect(page.locator(".notes .failure")).to_contain_text("the earlier reply stands")
    expect(page.locator(".notes .failure")).to_contain_text("out to lunch")
    expect(replies(page)).to_have_text([echo("One")])
    expect(page.get_by_text("will not remember")).to_have_count(0)
