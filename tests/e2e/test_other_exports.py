"""`history import` for the exports of other programs: what is kept, what a later export adds, and what is refused."""

import base64
import json
import time
import zipfile

import pytest
from harness import Gate, Reply
from harness.confab_routes import PNG, Chat, ok
from harness.exports import START, chatgpt, claude, gpt_message, iso, telegram_message, write_zip
from harness.serving import Serving
from harness.telegram import Telegram

ME, BOB, BOT = 111, 222, 333
TRIP = {"a": "Where to?", "b": "Porto."}


@pytest.fixture
def bot(make_bot, server):
    server.default = "Fine."
    return make_bot(plugins=["memory"])


def bring(bot, export, *flags, code=0):
    """Imports a path, or a value as JSON, and gives the tally."""
    is_path = hasattr(export, "exists")
    file, stdin = (export, None) if is_path else ("-", json.dumps(export))
    return bot.run("history import", file, "--json", *flags, stdin=stdin, code=code).lines[0]


def refusal(bot, file="-", stdin=None):
    return bot.run("history import", file, stdin=stdin, code=1).stderr


def ids(bot):
    return {line.get("title"): line["conversation"] for line in bot.run("history list", "--json", code=0).lines}


def dialogue(bot, title):
    return bot.dialogue("-c", ids(bot)[title])


def texts(bot, title):
    return [text for _, text in dialogue(bot, title)]


def test_json_within_a_text_may_be_nested_without_end(bot):
    deep = '{"a":' + "[" * 500_000 + "]" * 500_000 + ',"content":"x"}'
    messages = {
        "a": "Where to?",
        "canvas": gpt_message("assistant", deep, recipient="canmore.create_textdoc"),
        "b": gpt_message("assistant", f"Porto.\ue200entity\ue202{deep}\ue201"),
    }

    bring(bot, [chatgpt("Trip", messages)])

    assert texts(bot, "Trip") == ["Where to?", "Porto."]


def test_chatgpt_keeps_the_branch_on_screen_with_its_times_and_nothing_private(bot):
    cited = (
        'Go to \ue200entity\ue202["city","Porto","in Portugal"]\ue201. \ue200cite\ue202turn0search1\ue201 '
        "\ue203It is mild\ue204【3†source】, says \ue200url\ue202IPMA\ue202https://ipma.example\ue201."
    )
    messages = {
        "system": gpt_message("system", ""),
        "profile": gpt_message("user", "I am a nurse", is_visually_hidden_from_conversation=True),
        "a": gpt_message("user", "Where to?"),
        "thought": gpt_message("assistant", type="thoughts"),
        "call": gpt_message("assistant", '{"q": "mild"}', recipient="web.run"),
        "result": gpt_message("tool", "ten pages"),
        "b": gpt_message("assistant", cited),
        "spoken": gpt_message("user", {"content_type": "audio_transcription", "text": "Half an emoji \ud83d"}),
        "newer": "Oslo.",
    }

    tally = bring(bot, [chatgpt("Trip", messages, {"newer": "a"}, "spoken"), chatgpt("Blank", {})])

    assert dialogue(bot, "Trip") == [
        ("user", "Where to?"),
        ("assistant", "Go to Porto. It is mild, says [IPMA](https://ipma.example)."),
        ("user", "Half an emoji \ufffd"),
    ]
    assert bot.history("-c", ids(bot)["Trip"])[0]["time"] == "2023-11-14T22:15:20.250Z"
    assert (tally["from"], tally["conversations"], tally["messages"]) == ("ChatGPT", 1, 3)
    assert tally["skipped"] == {"other_branches": 1, "hidden": 2, "tools": 2, "reasoning": 1, "empty_conversations": 1}


@pytest.mark.parametrize("form", ["zip", "folder", "backslashes"])
def test_a_download_brings_all_its_parts_with_their_images_and_documents(bot, server, tmp_path, form):
    def image(name, **keys):
        return {"content_type": "image_asset_pointer", "asset_pointer": f"sediment://{name}", **keys}

    attached = [{"id": "file-1", "name": "cat.png"}, {"id": "file-2", "name": "../lease.txt"}, {"id": "file-3"}]
    messages = {
        "a": gpt_message("user", image("file-1"), "Draw it", type="multimodal_text", attachments=attached),
        "b": gpt_message("tool", image("file_4", metadata={"dalle": {}}), type="multimodal_text"),
    }
    files = {
        "export/conversations-000.json": [chatgpt("Cat", messages)],
        "export/conversations-001.json": [chatgpt("Trip", TRIP)],
        "export/user.json": {"email": "ana@example.org"},
        "export/shared_conversations.json": [{"id": "x"}],
        "export/file-1-cat.png": PNG,
        "export/file-2.dat": b"The deposit for the flat is 1450 euros.",
        "export/file-33.png": PNG,
        "export/user-x/file_4-1234.png": PNG + b"drawn",
        "__MACOSX/export/._conversations-000.json": b"\0\5\26\7",
    }
    if form == "backslashes":
        files = {name.replace("/", "\\"): content for name, content in files.items()}
    export = write_zip(tmp_path / "export.zip", files)
    if form == "folder":
        with zipfile.ZipFile(export) as archive:
            archive.extractall(export := tmp_path / "unpacked")

    tally = bring(bot, export)

    assert (tally["conversations"], tally["files"], tally["skipped"]) == (2, 3, {"missing_files": 1})
    asked, drawn = (message["content"] for message in bot.history("-c", ids(bot)["Cat"]))
    assert base64.b64decode(asked[1]["data"]) == PNG and asked[2]["name"] == "lease.txt"
    assert base64.b64decode(drawn[0]["data"]) == PNG + b"drawn"
    bot.say("How much is the deposit for the flat?")
    assert "1450 euros" in server.last.text
    bot.say("Again", "-c", ids(bot)["Cat"])
    assert "Draw it" in server.last.text


def test_claude_keeps_words_artifacts_and_attached_text(bot):
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "Here:"},
        {"type": "tool_use", "name": "artifacts", "input": {"command": "create", "content": "# Poem"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "OK"}]},
    ]
    pasted = {"text": "Rhyme this", "attachments": [{"file_name": "notes.pdf", "extracted_content": "quokka habitat"}]}
    poem = claude("Poem", pasted, {"text": "Hm. This block is not supported", "content": blocks})
    photo = claude("Photo", {"files": [{"file_name": "a.jpg"}]}, {"text": "<antThinking>So.</antThinking> A cat."})
    edited = claude("Edited", "One", "Two", {"text": "Uno", "parent_message_uuid": "0-0"}, "Dos")

    tally = bring(bot, [poem, photo, edited])

    assert texts(bot, "Poem") == ["Rhyme this", "Here:\n\n# Poem"]
    assert texts(bot, "Photo") == ["[A file was here, which was not imported.]", "A cat."]
    assert texts(bot, "Edited") == ["Uno", "Dos"]
    assert bot.run("history search", "quokka", "--json").lines[0]["file"] == "notes.pdf.txt"
    assert tally["skipped"] == {"other_branches": 2, "tools": 1, "reasoning": 2, "missing_files": 1}


def test_librechat_is_read_flat_or_nested_to_any_depth(bot):
    def message(number, parent, **keys):
        said = {"isCreatedByUser": number % 2 == 0, "text": f"m{number}", "createdAt": iso(START + number)}
        return {"messageId": str(number), "parentMessageId": str(parent), **said} | keys

    parts = [{"type": "think", "think": "Hm."}, {"type": "text", "text": "Yes. \\ue202turn0search0"}]
    flat = [message(0, None), message(1, 0), message(3, 0, text="", content=parts)]
    tree = []
    for number in reversed(range(200)):
        tree = [{"isCreatedByUser": number % 2 == 0, "children": tree} | message(number, number - 1)]

    bring(bot, {"conversationId": "1", "title": "Flat", "options": {"promptPrefix": "Obey"}, "messages": flat})
    bring(bot, {"conversationId": "2", "title": "Deep", "messagesTree": tree})

    assert dialogue(bot, "Flat") == [("user", "m0"), ("assistant", "Yes.")]
    assert texts(bot, "Deep") == [f"m{number}" for number in range(200)]


def open_webui_chat(name, messages, current, account="me"):
    chat = {"messages": list(messages.values())[:1], "history": {"messages": messages, "currentId": current}}
    return {"id": name, "user_id": account, "title": name, "chat": chat, "created_at": START}


def test_open_webui_loses_its_details_blocks_and_keeps_its_images(bot):
    work = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm\n</details>\n'
    own = "<details><summary>More</summary>Red.</details>"
    picture = {"type": "image", "url": "data:image/png;base64," + base64.b64encode(PNG).decode()}
    output = [{"type": "function_call"}, {"type": "message", "content": [{"type": "output_text", "text": "Sure."}]}]
    messages = {
        "a": {"parentId": None, "role": "user", "content": "Colour?", "files": [picture]},
        "b": {"parentId": "a", "role": "assistant", "content": work + own},
        "c": {"parentId": "b", "role": "user", "content": "Sure?", "timestamp": START + 60},
        "d": {"parentId": "c", "role": "assistant", "content": "", "output": output},
        "e": {"parentId": "a", "role": "assistant", "content": "Blue."},
    }

    tally = bring(bot, [open_webui_chat("Pixel", messages, "d")])

    assert texts(bot, "Pixel") == ["Colour?", own, "Sure?", "Sure."]
    assert [each["time"] for each in bot.history("-c", ids(bot)["Pixel"])] == [iso(START)] * 2 + [iso(START + 60)] * 2
    assert (tally["files"], tally["skipped"]) == (1, {"other_branches": 1, "tools": 1, "reasoning": 1})


def test_nothing_is_stored_of_an_export_of_several_accounts(bot, tmp_path):
    # Longer than what a pipe's spool keeps in memory.
    messages = {"a": {"role": "user", "content": "Hi", "sources": "=" * 2_500_000}}
    mine, bens = open_webui_chat("Mine", messages, "a"), open_webui_chat("Ben's", messages, "a", "ben")
    (tmp_path / "all.json").write_text(json.dumps([mine, bens]))
    others = claude("Other", "Hi") | {"account": {"uuid": "ben"}}
    parts = write_zip(tmp_path / "parts.zip", {"a.json": [claude("Mine", "Hi")], "b.json": [others]})

    errors = [refusal(bot, stdin=json.dumps([mine, bens])), refusal(bot, tmp_path / "all.json"), refusal(bot, parts)]

    assert all("of another account" in error for error in errors) and ids(bot) == {}
    assert bring(bot, [mine, open_webui_chat("Also mine", messages, "a")])["conversations"] == 2


def test_a_message_that_was_edited_in_place_is_added_once_unless_it_was_erased(bot):
    def club(mine, bobs, name="Bob", **keys):
        messages = [telegram_message(1, ME, "Ana", mine, **keys), telegram_message(2, BOB, name, bobs, **keys)]
        return {"name": "Bob", "type": "personal_chat", "id": BOB, "messages": messages}

    def page(reply):
        messages = {"a": {"role": "user", "content": "When?"}, "b": {"role": "assistant", "content": reply}}
        return [open_webui_chat("Page", messages, "b")]

    edited = {"edited": iso(START + 999)[:19]}
    bring(bot, club("Friday?", "Yes"))
    assert bring(bot, club("Friday?", "Yes", "Robert", **edited))["messages"] == 0
    assert [bring(bot, club("Monday?", "No", **edited))["messages"] for _ in range(2)] == [2, 0]
    assert texts(bot, "Bob") == ["Friday?", "Bob: Yes", "Edited: Monday?", "Bob, edited: No"]
    bot.run("history delete", "--user", f"telegram:{BOB}", code=0)
    assert bring(bot, club("Monday?", "No way", **edited))["messages"] == 0

    assert [bring(bot, page(reply))["messages"] for reply in ("At 5.", "At 6.", "At 5.")] == [2, 1, 0]
    assert dialogue(bot, "Page") == [("user", "When?"), ("assistant", "At 5."), ("assistant", "Edited: At 6.")]


def test_sharegpt_files_that_number_their_conversations_alike_stay_apart(bot):
    def file(*said):
        return [{"id": 0, "title": said[-1][1][:3], "conversations": [{"from": a, "value": b} for a, b in said]}]

    page = '<div class="markdown prose"><p>a &lt; b</p><p>Yes</p></div>'
    bring(bot, file(("system", "Obey"), ("human", "Hi"), ("gpt", "Hello")))
    bring(bot, file(("human", "Less?"), ("gpt", page)))

    assert dialogue(bot, "Hel") == [("user", "Hi"), ("assistant", "Hello")]
    assert texts(bot, "<di") == ["Less?", "a < b\nYes"]
    assert '"from" "narrator"' in refusal(bot, stdin=json.dumps(file(("narrator", "Once"))))


def test_on_telegram_only_a_bot_is_the_assistant_and_others_bear_their_names(bot, tmp_path):
    def chat(name, kind, number, *messages):
        return {"name": name, "type": kind, "id": number, "messages": list(messages)}

    link = ["See ", {"type": "text_link", "text": "this", "href": "https://example.org"}]
    chats = [
        chat("Helper", "bot_chat", BOT, telegram_message(1, ME, "Ana", link), telegram_message(2, BOT, "Helper", "Ok")),
        chat(
            "Bob",
            "personal_chat",
            BOB,
            telegram_message(3, BOB, "Bob", "I am vegan", photo="chats/1/photos/a.jpg"),
            telegram_message(4, ME, "Ana", "I quit", forwarded_from="Cy"),
            telegram_message(5, ME, "Ana", "", media_type="sticker", file="chats/1/s.webp"),
            telegram_message(6, ME, "Ana", "Keys", file="../private.txt"),
            telegram_message(7, ME, "Ana", "More keys", file="link.txt"),
        ),
        chat(
            "Club",
            "private_supergroup",
            BOB,
            {"id": 1, "type": "service", "actor_id": f"user{BOB}", "action": "create_group", "text": ""},
            telegram_message(2, ME, "Ana", "Friday?"),
            telegram_message(3, BOB, "Bob", "Yes"),
        ),
        chat("BotFather", "bot_chat", 93372553, telegram_message(9, 93372553, "BotFather", "Your token: 1:ABC")),
    ]
    folder = tmp_path / "DataExport"
    (folder / "chats/1/photos").mkdir(parents=True)
    (folder / "chats/1/photos/a.jpg").write_bytes(PNG)
    (tmp_path / "private.txt").write_text("not of the export")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    account = {"about": "…", "personal_information": {"user_id": ME}, "chats": {"about": "…", "list": chats}}
    (folder / "result.json").write_text(json.dumps(account, indent=1))

    tally = bring(bot, folder)

    assert dialogue(bot, "Helper") == [("user", "See this (https://example.org)"), ("assistant", "Ok")]
    assert texts(bot, "Bob") == ["Bob: I am vegan", "Forwarded from Cy: I quit", "Keys", "More keys"]
    assert dialogue(bot, "Club") == [("user", "Friday?"), ("user", "Bob: Yes")]
    assert bot.history("-c", ids(bot)["Helper"])[0]["time"] == iso(START + 60)
    assert tally["files"] == 1
    assert tally["skipped"] == {"notices": 1, "secret_chats": 1, "missing_files": 2, "other_media": 1}
    assert bring(bot, chats[1])["messages"] == 0
    bot.run("history delete", "--user", f"telegram:{BOB}", code=0)
    assert texts(bot, "Club") == ["Friday?"]


def test_a_later_export_adds_only_what_is_new(make_bot, server, durable_store):
    bot = make_bot(store=durable_store, users={"ana": {"ids": ["local"]}})
    bring(bot, [chatgpt("Trip", TRIP), chatgpt("Same", TRIP)])
    server.script("By train.")
    bot.say("How?", "-c", ids(bot)["Trip"])
    grown = TRIP | {"c": "Oslo.", "d": "Cold?", "e": "Yes."}
    later = [chatgpt("Trip", grown, {"c": "a"}) | {"title": "North"}, chatgpt("Same", TRIP)]

    tally = bring(bot, later, "--user", "ana")

    assert (tally["conversations"], tally["messages"], tally["unchanged"]) == (1, 3, 1)
    assert texts(bot, "North") == ["Where to?", "Porto.", "How?", "By train.", "Oslo.", "Cold?", "Yes."]
    assert bring(bot, [chatgpt("Trip", grown, {"c": "a"}, "b"), *later])["messages"] == 0


def test_what_was_deleted_stays_so_unless_it_is_asked_for(bot):
    export = [chatgpt("Trip", TRIP)]
    bring(bot, export)
    bot.run("history delete", "-c", ids(bot)["Trip"], code=0)

    again = bot.run("history import", "-", stdin=json.dumps(export), code=0)

    assert "(--with-erased brings them back): 2" in again.stderr and ids(bot) == {}
    assert "Trip" not in bot.run("history export", code=0).stdout
    assert bring(bot, export, "--with-erased")["messages"] == 2
    assert bring(bot, export, "--with-erased")["messages"] == 0
    bot.run("history delete", "--user", "local", code=0)
    assert bring(bot, export)["messages"] == 2


def test_old_turns_take_their_title_along_and_do_not_come_back(bot):
    recent = gpt_message("user", "And now?") | {"create_time": time.time()}
    export = [chatgpt("Porto plans", TRIP | {"c": recent})]
    bring(bot, export)
    bot.run("history delete", "--older-than", "30d", code=0)

    assert bring(bot, export)["messages"] == 0
    assert "Porto" not in bot.run("history export", code=0).stdout
    bot.config["retention"] = "30d"
    bot.save()
    tally = bring(bot, export, "--user", "ben")
    assert (tally["messages"], tally["skipped"]) == (1, {"expired": 2})
    bot.config["retention"] = "${UNSET}"
    bot.save()
    assert bring(bot, export, "--user", "ben")["messages"] == 2


def test_a_conversation_that_was_moved_by_itself_is_not_doubled(bot):
    bring(bot, [chatgpt("Trip", TRIP)])
    backup = bot.run("history export", "-c", ids(bot)["Trip"], code=0).stdout
    bot.run("history delete", "--all", code=0)
    bot.run("history import", "-", stdin=backup, code=0)

    assert bring(bot, [chatgpt("Trip", TRIP)])["unchanged"] == 1


def test_an_unfinished_turn_is_not_written_into(bot, server):
    bring(bot, [chatgpt("Trip", TRIP)])
    gate = Gate()
    server.script(Reply(gate))
    asking = bot.start("ask", "-c", ids(bot)["Trip"], "How?")
    gate.wait_until_reached()
    asking.kill()

    tally = bring(bot, [chatgpt("Trip", TRIP | {"c": "When?"}), chatgpt("Other", TRIP)], code=1)

    assert (tally["refused"], tally["conversations"]) == (1, 1)


def test_an_import_that_stops_within_a_conversation_is_carried_on(bot):
    said = [f"{number} {'=' * 8000}" for number in range(300)]
    messages = [telegram_message(number, ME, "Ana", text) for number, text in enumerate(said)]
    export = {"type": "saved_messages", "id": ME, "messages": messages}
    assert "valid JSON" in refusal(bot, stdin=json.dumps(export).replace('"id": 299', '"id": nul'))

    assert 0 < bring(bot, export)["messages"] < len(said)
    assert texts(bot, "Saved Messages") == said


def test_what_cannot_be_read_is_named_with_the_way_out(bot, tmp_path):
    export = [chatgpt("Trip", TRIP), chatgpt("Other", TRIP)]
    whole = write_zip(tmp_path / "whole.zip", {"conversations.json": export}, zipfile.ZIP_STORED).read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:-200])
    (tmp_path / "flipped.zip").write_bytes(whole.replace(b"Porto", b"Parto"))
    known = "ChatGPT, Claude, LibreChat, Open WebUI and Telegram Desktop"

    for shape in ('{"messages": [{"sender_name": "Bob"}]}', '{"history": [{"messages": []}]}', "<html>", "[1]"):
        error = refusal(bot, stdin=shape)
        assert "no known shape" in error and known in error
    assert "cut.zip is damaged or cut short" in refusal(bot, tmp_path / "cut.zip")
    assert "conversations.json is damaged" in refusal(bot, tmp_path / "flipped.zip")
    assert known in refusal(bot, write_zip(tmp_path / "html.zip", {"messages.html": b"<html>"}))
    assert "holds other zips" in refusal(bot, write_zip(tmp_path / "outer.zip", {"a/chats.zip": whole}))
    assert "give the path" in refusal(bot, stdin=whole)
    assert ids(bot) == {}

    error = refusal(bot, stdin=json.dumps(export)[:-100])
    assert "cut short" in error and "imported before that: 1 whole conversation" in error
    assert bring(bot, export)["conversations"] == 1


def test_the_first_message_after_a_large_import_recalls_from_all_of_it_on_every_front(make_bot, make_server, server):
    server.default = "Fine."
    telegram = make_server(Telegram, flood_limits=False)
    users = {"ana": {"ids": ["local", f"telegram:{ME}"]}}
    bot = make_bot(plugins=["memory"], users=users, channels=[telegram.entry(allow=[ME, BOB])])
    pets = chatgpt("Pets", {"a": "My wombat is called Gustav.", "b": "Lovely."}, start=START - 10**7)
    # More records than a turn indexes by itself.
    filler = [telegram_message(number, ME, "Ana", "filler") for number in range(4100)]
    filler.append(telegram_message(5000, ME, "Ana", "My numbat is called Nils."))
    bring(bot, [pets])
    bring(bot, {"type": "saved_messages", "id": ME, "messages": filler})
    asked = "What are my wombat and my numbat called?"

    bot.say(asked)

    assert "2023-07-22" in server.last.text and "Gustav" in server.last.text and "Nils" in server.last.text
    client = Serving(bot).client("local")
    assert "Pets" in [each["title"] for each in ok(client.get("/confab/bots/bot/conversations"))["conversations"]]
    assert Chat(client, ids(bot)["Pets"]).texts() == ["My wombat is called Gustav.", "Lovely."]
    Chat(client).say(asked)
    assert "Gustav" in server.last.text
    telegram.ask(ME, asked)
    assert "Gustav" in server.last.text
    telegram.ask(BOB, asked)
    assert "Gustav" not in server.last.text
    assert bring(bot, [claude("Beside the server", "My quoll is called Quentin.", "Oh.")])["messages"] == 2
    telegram.ask(ME, "What is my quoll called?")
    assert "Quentin" in server.last.text
