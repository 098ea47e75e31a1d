"""What is done to a bot so that its store holds every kind of record and state."""

import json

from harness import STALL, Call, HttpError, Reasoning, Reply, wait_until
from harness.api import WEATHER, Api, assistant, user
from harness.chat_ui import Chat as UiChat
from harness.confab_routes import PNG, Chat, ok
from harness.exports import chatgpt
from harness.sent_files import LEASE, form
from harness.serving import KEYS, Serving
from harness.transcription import voice_note
from harness.visitors import Visitor, vouch

PIXEL = {"type": "input_image", "image_url": "data:image/png;base64,iVBORw0KGgo="}
PARROT = {"My parrot is Polly.": "Hello, Polly.", "She is grey.": "So are the gulls."}
ALL_KEYS = KEYS | {"olga": "key-of-olga-0123"}
KEEPER, GROUP = "/confab/bots/keeper", -100123


def command(bot, conversation, line, *flags):
    bot.run("chat", "-c", conversation, *flags, stdin=line + "\n", code=0)


def use_the_terminal(bot, server):
    server.script(Reply(Reasoning("They want the tide."), "Looking.", Call("tide")), "It is high. ☔\0")
    line = {"conversation": "tides", "text": "The tide, Marmalade?", "id": "m1", "metadata": {"page": 1}}
    bot.batch([line, *({"conversation": "tides", "text": f"Wave {number}"} for number in range(8))])
    command(bot, "tides", "/undo")
    command(bot, "tides", "/compact")
    bot.run("history fork", "-c", "tides", "copy", code=0)

    server.script(Reply(Call("remember", {"fact": "Has a wombat."})), "Noted.")
    server.script(Reply(Call("set_reminder", {"text": "Oil the lamp", "when": "2099-03-08 09:00"})), "Set.")
    bot.batch({"conversation": "facts", "text": text} for text in ["I have a wombat.", "Remind me."])
    server.script(Reply(Call("foghorn")), "Sounded.", Reply(Call("foghorn")))
    bot.ask("Sound it.", "-c", "horn")
    bot.run("approve", "-c", "horn", code=0)
    bot.ask("Again.", "-c", "horn")

    log = "".join(json.dumps(message) + "\n" for message in [user("Old"), assistant("Older")])
    bot.run("history import", "-c", "imported", "-", stdin=log, code=0)
    command(bot, "remote", "/model chained")
    bot.say("Keep this.", "-c", "remote")
    bot.run("history search", "Marmalade", code=0)


def use_files_and_memory(bot, server):
    """All as Ben, who keeps two facts and forgets a third."""
    ben = ["--user", "ben"]
    files = {"lease.pdf": LEASE, "note.ogg": voice_note(1), "dot.png": PNG, "odd.bin": b"\0\1\2"}
    for name, data in files.items():
        (bot.folder / name).write_bytes(data)
    server.script(Reply(Call("chart")), Reply(Call("send_file", {"file": "coast.txt"})), "Here it is.")
    bot.say("Read these.", *ben, "-c", "files", *(word for name in files for word in ("--file", name)))

    for fact in ("Fears geese.", "Sails a ketch."):
        server.script(Reply(Call("remember", {"fact": fact})), "Noted.")
        bot.say(f"Note this: {fact}", *ben, "-c", "life")
    command(bot, "life", "/forget 1", *ben)
    for text in ("I practise the violin.", "My automobile is turquoise.", "That is all."):
        bot.say(text, *ben, "-c", "life")
    bot.say("What colour is my car, and how is the lens polished?", *ben, "-c", "recall")

    bot.batch({"user": "ben", "conversation": "steered", "text": text, "id": text, "steer": True} for text in "ab")
    (bot.folder / "form.json").write_text('{"type": "object"}')
    server.script("No.", "{}", "{}")
    bot.say("A form", *ben, "-c", "form", "--schema", "form.json")
    command(bot, "form", "/retry", *ben)
    bot.say("Soon gone", *ben, "-c", "gone")
    bot.run("history delete", *ben, "-c", "gone", code=0)
    (bot.folder / "old.json").write_text(json.dumps([chatgpt("Porto", {"a": "Which hotel?", "b": "Casa do Rio."})]))
    bot.run("history import", *ben, "old.json", code=0)
    bot.run("index", code=0)


def use_the_page(serving, server):
    client = serving.client("ben")
    chat = Chat(client, "page", "keeper")
    server.script(Reply("Oak, or elm?\n</think>\n", "Oak."))
    chat.say("Which tree?")
    ok(chat.post("/edits", id="branch", text="Which wood?", turn=1))
    ok(client.request("PATCH", chat.path, {"title": "Trees", "pinned": True}))

    ok(client.post("/v1/files", *form(("purpose", "user_data"), ("file", b"The code is 4711.", "code.txt"))))
    client.say("Keep nothing", model="keeper", store=False)
    kept = UiChat(client, model="keeper", user="zoe")
    server.script(*PARROT.values())
    for text in PARROT:
        kept.say(text)
    Visitor(serving, vouch("17"), "keeper").say("Are you open?")


def use_the_desk(serving, server):
    """Leaves one conversation taken over."""
    server.script(Reply(Call("handoff", {"reason": "A broken lamp."})))
    Chat(serving.client("ben"), "help", "keeper").say("My lamp is broken.")
    olga = serving.client("olga")
    ok(olga.post(f"{KEEPER}/conversations/help/handoff/messages?user=ben", {"text": "I will come.", "id": "o1"}))
    ok(olga.get(f"{KEEPER}/figures"))


def use_a_group(bot, server, telegram):
    """Admits a person and a group, in which one member's call waits while another is answered on the side."""
    for admitted in (555, GROUP):
        bot.run("pair", f"telegram:{admitted}", code=0)
    server.script(Reply(Call("foghorn")))
    telegram.ask(555, "@helper_bot Sound it.", GROUP)
    telegram.ask(556, "@helper_bot Meanwhile?", GROUP)


def use_the_server(bot, server, telegram):
    """Leaves a message of Telegram's unanswered, and a scrub due."""
    api = Api(Serving(bot, keys=ALL_KEYS, flags=["--keep-chats"]), model="keeper")
    use_the_page(api.serving, server)
    use_the_desk(api.serving, server)
    use_a_group(bot, server, telegram)
    conversation = api.conversation(metadata={"topic": "lamps"}, items=[{"role": "developer", "content": "Rhyme."}])
    server.script(Reply("A ", "lamp."), HttpError(400, "this image is refused"))
    api.create([user([{"type": "input_text", "text": "What is this?"}, PIXEL])], conversation=conversation)
    api.create("Which lamp?", conversation=conversation)
    first = api.create("One", key="k1", temperature=0.5, max_output_tokens=99, instructions="Be brief.")
    api.create("Two", previous_response_id=first["id"])
    server.script(Reply(Call("weather", {"city": "Oslo"})))
    api.create("Weather?", previous_response_id=first["id"], tools=[WEATHER | {"strict": True}])
    server.script(Reply("Once upon", STALL))
    story = api.stream("A story").until_text("Once upon")[0]["response"]["id"]
    api.call("POST", f"/v1/responses/{story}/cancel")
    server.script(HttpError(503), "From the spare.")
    api.create("Fall back")

    telegram.ask(999, "Who is there?")
    telegram.ask(111, "Hello")
    server.script(Reply(STALL))
    asked = len(server.requests)
    telegram.say(111, "Are you still there?")
    server.wait_for_requests(asked + 1)
    # The second comes while the scrub for the first is running or resting.
    for response in [api.create("Forget this") for _ in range(2)]:
        api.call("DELETE", f"/v1/responses/{response['id']}")
    api.serving.process.kill()


def crash(bot, server, stateful):
    """Leaves open turns, one with a ticket and one that was taken up once, and the draft of an import."""
    stateful.script(Reply("Half", STALL))
    process = bot.start("ask", "-c", "remote", "--id", "m2", "Finish this.")
    wait_until(lambda: "provider/ticket" in bot.run("history export").stdout, "the ticket")
    process.kill()
    for _ in range(2):
        asked = len(server.requests)
        server.script(Reply(STALL))
        process = bot.start("ask", "-c", "unlucky", "--id", "m3", "And this.")
        server.wait_for_requests(asked + 1)
        process.kill()

    process = bot.start("history import", "-")
    process.send({"confab_export": 1})
    process.send({"scope": {"user": "local", "conversation": "draft"}})
    for seq in range(1, 50):
        note = {"seq": seq, "turn": 0, "time": "2026-01-01T00:00:00.000Z", "kind": "note", "text": "a" * 65536}
        process.send({"record": note})
    process.kill()
