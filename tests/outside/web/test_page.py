"""The web page in Chromium, against the real server and a scripted model."""

import json

import pytest
from chromium import PHONE
from harness import CUT, STALL, Call, Gate, HttpError, Reply, ShellTool, echo, wait_until
from harness.confab_routes import PNG, Chat, with_fallback
from harness.serving import KEYS, Serving
from page_steps import box, button, expect, replies, send, sign_in, talk


@pytest.fixture
def page(visit, make_bot):
    return visit(Serving(make_bot(), keys=None))


def test_a_reply_streams_as_markdown_and_carries_on_after_a_reload(server, page):
    gate = Gate()
    server.script(Reply("Here is **code**:\n\n```py\nif a < b:", gate, "\n    pass\n```\n\n| n |\n|--:|\n| 1 |"))
    send(page, "Show me")
    expect(page.locator(".draft pre")).to_have_text("if a < b:")

    page.reload()

    expect(page.locator(".draft strong")).to_have_text("code")
    expect(button(page, "Stop")).to_be_visible()
    gate.release()
    expect(page.locator(".turn td")).to_have_css("text-align", "right")
    assert page.locator("pre").all_text_contents() == ["if a < b:\n    pass"]
    expect(page.locator(".entry")).to_have_text(["Show me"])
    assert len(server.requests) == 1


def test_a_reply_carries_on_after_the_server_is_killed(server, visit, make_bot):
    bot = make_bot()
    serving = Serving(bot, keys=None)
    page = visit(serving)
    server.script(Reply("Lost words", STALL), "A new reply.")
    send(page, "Hello")
    expect(page.locator(".draft .prose")).to_have_text("Lost words")

    serving.process.kill()
    expect(page.locator("#trouble")).to_contain_text("connection is lost")
    Serving(bot, keys=None, port=serving.port)

    expect(replies(page)).to_have_text(["A new reply."])
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.get_by_text("Lost words")).to_have_count(0)


def test_a_reply_goes_on_in_a_conversation_that_was_left(server, page):
    gate = Gate()
    server.script(Reply("Slow", gate))
    send(page, "Hello")
    expect(page.locator(".entry small")).to_have_text("replying")
    page.get_by_label("New conversation").click()
    talk(page, "Meanwhile")

    gate.release()

    expect(page.locator(".entry small")).to_have_count(0)
    page.locator(".entry", has_text="Hello").click()
    expect(replies(page)).to_have_text(["Slow"])


def test_what_is_sent_during_a_turn_joins_it_or_opens_the_next(server, visit, make_bot, tmp_path):
    page = visit(Serving(make_bot(tools=[ShellTool(tmp_path, "look").entry]), keys=None))
    working = Gate()
    server.script(Reply(working, Call("look")), Reply("So far", STALL))
    send(page, "One")
    working.wait_until_reached()

    def interject(text):
        box(page).fill(text)
        with page.expect_request("**/messages"):
            button(page, "Send").click()
        expect(page.locator(".waiting .bubble")).to_have_text([text])
        page.wait_for_timeout(200)

    interject("Two")
    working.release()
    expect(page.locator(".draft .prose")).to_have_text("So far")
    expect(page.locator(".turn .bubble")).to_have_text(["One", "Two"])
    interject("Three")
    box(page).fill("/stop")
    box(page).press("Enter")

    expect(replies(page)).to_have_text(["So far", echo("Three")])
    expect(page.locator(".bubble")).to_have_text(["One", "Two", "Three"])
    expect(page.locator(".turn")).to_have_count(2)


def test_a_message_that_was_not_taken_stays_in_the_box(visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    page = visit(serving)
    talk(page, "One")
    serving.stop()

    send(page, "Dear to me")

    expect(page.locator("#trouble")).to_contain_text("cannot be reached")
    expect(box(page)).to_have_value("Dear to me")


def test_two_generations_are_never_joined(server, visit, make_bot):
    page = visit(Serving(with_fallback(make_bot()), keys=None))
    first, second = Gate(), Gate()
    server.script(Reply("Wrong", first, CUT), Reply("Right", second))
    send(page, "Hello")
    expect(page.locator(".draft .prose")).to_have_text("Wrong")

    first.release()

    expect(page.locator(".draft .prose")).to_have_text("Right")
    second.release()


def test_stop_retry_and_fork(server, page):
    talk(page, "One")
    server.script(Reply("Half", STALL), "Whole")
    send(page, "Two")
    expect(page.locator(".draft .prose")).to_have_text("Half")

    button(page, "Stop").click()
    expect(page.get_by_text("Stopped.")).to_be_visible()
    button(page, "Retry").click()
    expect(replies(page)).to_have_text([echo("One"), "Whole"])

    expect(button(page, "Fork from here")).to_have_count(2)
    button(page, "Fork from here").first.click()
    expect(page.locator(".entry")).to_have_count(2)
    talk(page, "Other")
    assert [text for _, text in server.last.dialogue] == ["One", echo("One"), "Other"]
    page.go_back()
    expect(replies(page)).to_have_text([echo("One"), "Whole"])


def test_a_failure_is_shown_and_can_be_retried(server, page):
    server.script(HttpError(400, "the model is out to lunch"))
    send(page, "Hello")
    expect(page.locator(".failure")).to_contain_text("out to lunch")

    button(page, "Retry").click()

    expect(replies(page)).to_have_text([echo("Hello")])
    expect(page.locator(".bubble")).to_have_text(["Hello"])


def test_it_asks_for_a_key_and_shows_only_that_users_conversations(visit, make_bot):
    serving = Serving(make_bot())
    Chat(serving.client("ana")).say("Of Ana")
    Chat(serving.client("ben")).say("Of Ben")
    page = visit(serving)

    for key, fault in [("wrong", "does not know"), (KEYS["*"], "service"), ("clé", "ASCII")]:
        sign_in(page, key)
        expect(page.locator("#key-fault")).to_contain_text(fault)
    sign_in(page, f" {KEYS['ben']} ")
    expect(page.locator(".entry")).to_have_text(["Of Ben"])
    page.reload()
    page.locator(".entry").click()
    page.locator(".facts").click()
    expect(page.locator("#report")).to_contain_text("Only administrators")

    button(page, "Forget the key").click()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_text_never_becomes_markup_and_no_remote_image_is_fetched(server, visit, make_bot, closed_port):
    address = f"http://127.0.0.1:{closed_port}/a.png"
    markup = f"<img src={address} onerror=x()><script>x()</script><b>loud</b>"
    tool = {"command": {"name": "look", "description": "Looks.", "run": ["echo", markup]}}
    bot = make_bot(tools=[tool])
    content = [{"type": "text", "text": markup}, {"type": "image_url", "image_url": {"url": address}}]
    log = [{"role": "user", "content": content}, {"role": "assistant", "content": "Seen."}]
    bot.run("history import", "-c", "c", "-", stdin=json.dumps(log), code=0)
    server.script(Reply(Call("look", {"at": markup})), f"{markup}\n\n![pic]({address}) [go](javascript:x())")
    page = visit(Serving(bot, keys=None), "#bot=bot&c=c")

    expect(page.locator(".picture")).to_have_text("Image on another site")
    send(page, markup)

    expect(replies(page).last).to_contain_text(markup)
    for place in ("#title", ".entry", ".bubble >> nth=1", ".tool pre >> nth=0", ".tool pre >> nth=1"):
        expect(page.locator(place)).to_contain_text(markup)
    page.get_by_label("Search").fill("loud")
    expect(page.locator(".hit span").first).to_contain_text("<b>loud</b>")
    assert page.locator(":is(.turns, #title, .hit span) :is(img, script, b)").count() == 0
    assert [link.get_attribute("href") for link in page.locator(".prose a").all()] == [address]


def test_an_image_is_sent_and_shown_again_with_the_key(server, visit, make_bot):
    page = visit(Serving(make_bot()))
    sign_in(page, KEYS["ana"])
    expect(box(page)).to_be_visible()
    page.locator("#files").set_input_files({"name": "red.png", "mimeType": "image/png", "buffer": PNG})

    talk(page, "What is it?")
    page.reload()

    expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 1)
    assert len(server.last.images) == 1


@pytest.mark.parametrize(("choice", "runs"), [("Approve", 1), ("Deny", 0)])
def test_a_call_waits_for_approval_through_a_reload(server, visit, confab, make_bot, choice, runs):
    pay = ShellTool(confab.folder, "pay", approve="ask")
    page = visit(Serving(make_bot(tools=[pay.entry]), keys=None))
    server.script(Reply(Call("pay", {"to": "gas\u202e"})), "Settled.")
    send(page, "Pay")
    expect(page.locator(".entry small")).to_have_text("waiting")
    page.reload()
    expect(page.locator(".approval pre")).to_contain_text(r"gas\u202e")

    button(page, choice).click()

    expect(replies(page)).to_have_text(["Settled."])
    expect(page.locator(".approval")).to_have_count(0)
    assert pay.runs == runs


def test_search_leads_to_an_old_turn_and_earlier_ones_can_be_shown(visit, make_bot):
    bot = make_bot()
    bot.batch(["First", "The heron stood still", *(f"Filler {number}" for number in range(25))])
    page = visit(Serving(bot, keys=None))

    page.get_by_label("Search").fill("heron")
    page.locator(".hit").first.click()

    expect(page.locator(".found .bubble")).to_have_text("The heron stood still")
    button(page, "Go to the latest messages").click()
    expect(page.locator(".turn")).to_have_count(20)
    expect(replies(page).last).to_be_in_viewport()
    button(page, "Show earlier messages").click()
    expect(page.locator(".turn")).to_have_count(27)


def test_the_panel_draws_what_was_kept_dropped_and_cached(server, visit, make_bot):
    price = {"input": 1000, "cached_input": 100, "output": 2000}
    bot = make_bot(
        system="Be brief.", plugins=[{"trim": {"max_messages": 3, "cut_to": 1}}], model_options={"price": price}
    )
    bot.batch(["One", "Two", "Three"])
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 50}}
    server.script(Reply("Four.", usage=usage))
    bot.say("Four")
    page = visit(Serving(bot, keys=None), "#bot=bot&c=default")

    page.locator(".facts").last.click()

    expect(page.locator(".totals dd")).to_have_text(["100", "10", "0.075"])
    expect(page.locator(".history .legend div")).to_have_text(["Droppedturns 1–2", "Keptturn 3", "This turnturn 4"])
    expect(page.locator(".window .legend div").last).to_have_text("Cached by the provider50")
    for kind in ("system", "kept", "current", "cached"):
        expect(page.locator(f".cells .{kind}").first).to_be_visible()


def test_bots_have_their_own_conversations_and_one_can_be_deleted(visit, make_bot):
    one = make_bot("one")
    page = visit(Serving(one, make_bot("two"), keys=None))
    talk(page, "To one")
    page.get_by_label("Bot", exact=True).select_option("two")
    expect(page.get_by_text("No conversations yet.")).to_be_visible()
    page.go_back()

    button(page, "Delete this conversation").click()
    button(page, "Delete").click()

    expect(page.get_by_text("Talk to one")).to_be_visible()
    assert one.run("history list", "--json", code=0).lines == []


def test_it_works_by_keyboard(server, page):
    keys = page.keyboard
    expect(box(page)).to_be_focused()
    server.script(Reply("Half", STALL))
    for step in ("a", "Shift+Enter", "b", "Enter"):
        keys.press(step)
    expect(page.locator(".draft .prose")).to_have_text("Half")
    keys.press("Escape")
    expect(button(page, "Send")).to_be_visible()
    assert server.last.last_user_text == "a\nb"

    for step in ("Shift+Tab", "Shift+Tab", "Enter"):
        keys.press(step)
    expect(button(page, "Close the panel")).to_be_focused()
    keys.press("Escape")
    expect(page.locator(".facts")).to_be_focused()

    keys.press("Alt+n")
    expect(page.get_by_text("Talk to bot")).to_be_visible()
    for step in ("Control+k", "ArrowDown", "Enter"):
        keys.press(step)
    expect(replies(page)).to_have_text(["Half"])

    keys.type("/u")
    expect(page.get_by_role("option")).to_have_count(2)
    keys.press("Tab")
    keys.press("Enter")
    expect(page.locator(".output")).to_contain_text("Took back")
    expect(page.locator(".turn")).to_have_count(0)


def test_commands_switch_conversations_and_a_mistyped_one_is_kept(server, page):
    send(page, "/hlep")
    expect(page.locator("#trouble")).to_contain_text("did you mean /help?")
    expect(box(page)).to_have_value("/hlep")

    send(page, "/new garden")
    expect(page.locator(".output")).to_contain_text("Started garden")
    send(page, "//help is a command")

    expect(replies(page)).to_have_text([echo("/help is a command")])
    assert page.url.endswith("c=garden")


def test_on_a_phone_in_the_dark_nothing_overflows(server, visit, make_bot):
    page = visit(Serving(make_bot(), keys=None), color_scheme="dark", **PHONE)
    server.script(f"{'w' * 200}\n\n```\n{'x' * 200}\n```\n\n{'|cell' * 20}|\n{'|-' * 20}|")
    box(page).fill("y" * 200)
    button(page, "Send").tap()

    page.locator(".facts").tap()
    expect(page.locator(".cells")).to_be_in_viewport(ratio=1)
    button(page, "Close the panel").tap()
    expect(page.locator(".entry")).to_be_hidden()
    button(page, "Show conversations").tap()
    page.locator(".entry").tap()

    expect(page.locator(".entry")).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 25)")
    widths = "elements => elements.map((each) => each.scrollWidth)"
    wait_until(lambda: page.locator("html, #scroller").evaluate_all(widths) == [390, 390], "the page to fit")
