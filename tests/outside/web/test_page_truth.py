"""The page says what is so, and what to do next."""

from harness import CUT, Call, Gate, HttpError, Reply, ShellTool
from harness.confab_routes import PNG, Chat, with_fallback
from harness.serving import KEYS, Serving
from page_steps import box, expect, replies, send, sign_in


def test_the_panel_and_a_denied_call_are_labelled_rightly(server, visit, confab, make_bot):
    pay = ShellTool(confab.folder, "pay", approve="ask")
    serving = Serving(make_bot(tools=[pay.entry], model_options={"price": {"input": 1, "output": 2}}), keys=None)
    chat = Chat(serving.client())
    chat.say("One")
    chat.say("Undone")
    chat.command("/undo")
    server.script(HttpError(400, "no"), Reply(Call("pay")), "Unpaid.")
    chat.say("Failed")
    chat.say("Pay")
    chat.command("/deny")
    chat.say("Five")
    page = visit(serving, "#bot=bot&c=c")

    expect(page.locator(".tool summary span")).to_have_text("denied")
    page.get_by_label("Turn 5").locator(".facts").click()
    expect(page.locator(".history .legend div")).to_have_text(["Keptturns 1, 4", "This turnturn 5"])
    page.get_by_label("Turn 3").locator(".facts").click()
    expect(page.locator(".totals dd")).to_have_text(["0", "0", "none"])


def test_a_customer_is_told_what_to_do(server, visit, make_bot):
    page = visit(Serving(make_bot(), flags=["--max-body", "100000"]))
    sign_in(page, KEYS["ben"])
    server.script(HttpError(401, "bad key"))
    send(page, "Hello")
    expect(page.locator(".failure")).to_contain_text("Tell whoever runs this bot")
    expect(page.locator(".thread")).not_to_contain_text("api_key")

    page.locator("#files").set_input_files({"name": "none.png", "mimeType": "image/png", "buffer": b""})
    expect(page.locator("#trouble")).to_contain_text("“none.png” is empty")
    page.locator("#files").set_input_files({"name": "big.png", "mimeType": "image/png", "buffer": PNG + bytes(90_000)})
    send(page, "Look")
    expect(page.locator("#trouble")).to_contain_text("fewer or smaller files")
    expect(box(page)).to_have_value("Look")
    expect(page.locator("#attachments li")).to_have_count(1)


def test_a_notice_goes_with_its_turn_and_a_deleted_conversation_says_so(server, visit, make_bot):
    serving = Serving(with_fallback(make_bot()), keys=None)
    chat = Chat(serving.client())
    chat.say("One")
    page = visit(serving, "#bot=bot&c=c")
    expect(replies(page)).to_have_count(1)
    gate = Gate()
    server.script(Reply("Wrong", CUT), Reply("Right", gate))
    send(page, "Two")
    expect(page.locator(".notes .remark").first).to_be_visible()
    gate.release()
    expect(replies(page).last).to_have_text("Right")
    expect(page.locator(".notes .remark")).to_have_count(0)

    chat.delete()
    page.reload()

    expect(page.get_by_text("This conversation is not here")).to_be_visible()
    expect(page.get_by_text("Talk to bot")).to_be_hidden()
    send(page, "/new garden")
    expect(page.locator(".output")).to_contain_text("Started garden")
    page.reload()
    expect(page.get_by_text("Talk to bot")).to_be_visible()
