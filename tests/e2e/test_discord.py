"""What is particular to the Discord channel, against a strict stand-in."""

import json

import pytest
from harness import Call, Gate, Reply, echo, wait_until
from harness.discord import (
    ANA,
    BEN,
    GROUP,
    MENTION,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    ROLE,
    STRANGER,
    TOKEN,
    Discord,
    buttons,
    failure,
    pings,
    styled,
)
from harness.files import files_under
from harness.sent_files import encoded, file_tool, script_sending
from harness.serving import Serving
from harness.telegram import LOSE_ANSWER
from harness.transcription import HEARD, TranscriptionServer, voice_note

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def discord(make_server):
    return make_server(Discord, flood_limits=False, heartbeat=5)


@pytest.fixture
def discord_bot(make_bot, discord):
    def make(allow=(ANA, BEN, GROUP), stream=False, **keys):
        return make_bot(channels=[discord.entry(allow=list(allow), stream=stream)], **keys)

    return make


def last_heard(server):
    return server.last.last_user_text


def test_channels_threads_and_what_addresses_the_bot(discord, discord_bot, server):
    public, private = (discord.add_channel(kind=kind, parent=GROUP) for kind in (PUBLIC_THREAD, PRIVATE_THREAD))
    bot = discord_bot(allow=[ANA, GROUP])
    serving = Serving(bot)
    discord.wait_until_connected()
    aside = discord.say(BEN, "the key is under the mat", GROUP, name="Ben")
    discord.say(BEN, f"{MENTION} beep", GROUP, author={"id": "5", "username": "other", "bot": True})

    discord.ask(ANA, f"{MENTION} tell <@{BEN}> <:wave:123>", GROUP, reply_to=aside)
    assert '[In reply to this message from "Ben":]\n> the key is under the mat\n\ntell @Ben :wave:' in last_heard(
        server
    )
    assert discord.sent[0]["message_reference"]["message_id"] > aside["id"]
    assert echo("by its role") in discord.ask(BEN, f"<@&{ROLE}> by its role", GROUP)
    discord.ask(BEN, "and this", GROUP, reply_to=discord.sent[0])
    discord.ask(BEN, f"{MENTION} in public", public)
    discord.ask(ANA, f"{MENTION} in private", private)
    assert private in discord.ask(BEN, f"{MENTION} me too", private)
    discord.ask(ANA, message_snapshots=[{"message": {"content": "/undo"}}])
    assert last_heard(server) == "[Forwarded message:]\n> /undo"

    serving.stop()
    assert len(server.requests) == 6
    assert bot.dialogue("--user", f"discord:{GROUP}", "-c", f"topic-{public}")[0] == ("user", "in public")
    assert bot.dialogue("--user", f"discord:{private}")[0] == ("user", "in private")


def test_markup_is_escaped_and_counts_towards_the_limit(make_server, make_bot, server):
    discord = make_server(Discord, window=0.5)
    Serving(make_bot(channels=[discord.entry(allow=[ANA], stream=False)]))
    server.script(
        "**a *b*** ~~c~~ `` x`y `` [d](https://example.org/a_b) https://example.org/c_d\n\n> one\n> two\n\n"
        "\\# snake_case_name \\*2\\* ||x|| \\[e](f) <t:1>\n\n````py\nprint('```')\n````"
    )
    assert discord.ask(ANA, "styles") == (
        "a b c x`y d https://example.org/c_d\n\none\ntwo\n\n# snake_case_name *2* ||x|| [e](f) <t:1>\n\nprint('```')"
    )
    assert styled(discord.sent[0]) == [
        ("bold", "a b"),
        ("italic", "b"),
        ("strikethrough", "c"),
        ("code", "x`y"),
        ("text_link", "d"),
        ("url", "https://example.org/c_d"),
        ("blockquote", "one\ntwo"),
        ("pre", "print('```')"),
    ]

    lines = [f"line {number}" for number in range(400)]
    server.script("|" * 5000 + "\n\n```\n" + "\n".join(lines) + "\n```\nThe end.")
    discord.say(ANA, "a long one")
    wait_until(lambda: discord.texts(ANA)[-1].endswith("The end."), "the last piece")
    assert "".join(discord.texts(ANA)[1:]).count("|") == 5000
    assert "\n".join(text for each in discord.sent[1:] for _, text in styled(each)) == "\n".join(lines)
    assert len(discord.sent) > 6 and discord.limited == 0


def test_a_lost_draft_is_found_by_its_nonce_and_no_version_pings(discord, discord_bot, server):
    gate = Gate()
    server.script(Reply(f"`@everyone <@{BEN}>`", gate, f" `@here <@&{ROLE}>`"))
    discord.trouble["create_message"].append(LOSE_ANSWER)
    Serving(discord_bot(stream=True))
    discord.ask(ANA, "shout")
    gate.release()

    discord.wait_for_text(ANA, f"@everyone <@{BEN}> @here <@&{ROLE}>")
    assert len(discord.sent) == 1 and len(discord.versions) > 1
    assert [(pings(each), each["flags"]) for each in discord.versions] == [([], 4)] * len(discord.versions)


@pytest.mark.parametrize("has_arrived", [True, False])
def test_a_reply_is_there_once_after_a_kill_that_outlasts_its_nonce(discord, discord_bot, server, has_arrived):
    bot = discord_bot()
    server.script("Done.", "Done.", "Last.")
    outage = failure(503, "Service Unavailable", 0)
    discord.trouble["create_message"].extend([None, LOSE_ANSWER if has_arrived else outage, *[outage] * 9])
    serving = Serving(bot)
    discord.ask(ANA, "one")
    discord.say(ANA, "two")
    wait_until(lambda: discord.count("create_message") >= 2, "the second reply")
    serving.process.kill()
    discord.trouble["create_message"].clear()
    discord.forget_nonces()

    Serving(bot)
    discord.say(ANA, "three")
    discord.wait_for_text(ANA, "Last.")
    assert discord.texts(ANA) == ["Done.", "Done.", "Last."]


def test_a_reply_whose_draft_was_deleted_is_posted_anew(discord, discord_bot, server):
    gate = Gate()
    server.script(Reply("Once", gate, " more."))
    Serving(discord_bot(stream=True))
    discord.ask(ANA, "go")
    discord.delete(discord.sent[0])
    gate.release()
    assert discord.wait_for_texts(ANA, 1) == ["Once more."]


def test_a_restart_resumes_and_after_a_longer_one_history_is_read(discord, discord_bot, server):
    thread, hidden = discord.add_channel(kind=PUBLIC_THREAD, parent=GROUP), discord.add_channel()
    discord.say(ANA, "before its first start")
    bot = discord_bot(allow=["*", BEN])
    serving = Serving(bot)
    discord.ask(ANA, "one")
    serving.stop()
    discord.say(STRANGER, "two")
    serving = Serving(bot)
    assert (discord.wait_for_texts(STRANGER, 1), discord.identifies) == ([echo("two")], 1)
    serving.stop()

    discord.forget_events()
    discord.hidden.add(hidden)
    discord.say(ANA, f"{MENTION} unseen", hidden)
    for number in range(120):
        discord.say(BEN, f"chatter {number}", GROUP)
    discord.say(ANA, f"{MENTION} three", GROUP)
    discord.say(ANA, f"{MENTION} four", thread)
    discord.say(STRANGER, "five")
    discord.say(BEN, "six")
    Serving(bot)

    for chat, count, text in [(GROUP, 1, "three"), (thread, 1, "four"), (STRANGER, 2, "five"), (BEN, 1, "six")]:
        assert discord.wait_for_texts(chat, count)[-1].startswith(echo(text))
    assert (len(server.requests), discord.identifies) == (6, 2)


def test_an_idle_connection_writes_nothing_and_a_dead_one_is_resumed(make_server, make_bot, confab):
    discord = make_server(Discord, heartbeat=0.2)
    Serving(make_bot(channels=[discord.entry(allow=[ANA])]))

    def stored_after_beats():
        goal = discord.heartbeats + 3
        wait_until(lambda: discord.heartbeats >= goal, "heartbeats")
        return files_under(confab.folder / "bot-json")

    wait_until(lambda: discord.count("create_dm") and discord.menu, "the start")
    before = stored_after_beats()
    discord.say(BEN, "not for the bot", GROUP)
    assert stored_after_beats() == before

    discord.answers_heartbeats = False
    wait_until(lambda: discord.resumes, "a new connection")
    discord.answers_heartbeats = True
    assert (discord.ask(ANA, "hi"), discord.identifies) == (echo("hi"), 1)


def test_it_keeps_the_token_from_being_revoked_for_too_many_sessions(discord, discord_bot):
    discord.sessions_left = 3
    Serving(discord_bot()).wait_for_log("tries again in 14400s")
    assert discord.identifies == 0


def test_commands_presses_and_edits(discord, discord_bot, server, make_tool):
    wipe = make_tool("wipe", approve="ask")
    Serving(discord_bot(tools=[wipe.entry]))
    discord.wait_until_connected()
    message = discord.say(ANA, "helo")
    discord.wait_for_texts(ANA, 1)
    discord.deliver(message | {"pinned": True}, "MESSAGE_UPDATE")
    discord.edit(message, "hello")
    wait_until(lambda: "hello" in discord.texts(ANA)[-1], "the answer to the edit")
    assert len(server.requests) == 2

    discord.command(BEN, "/search pears", GROUP)
    discord.wait_for_texts(GROUP, 1)
    server.script(Reply(Call("wipe")), "Done.")
    discord.ask(ANA, f"{MENTION} wipe it", GROUP)
    question = discord.sent[-1]
    discord.press(ANA, question, "Approve")
    discord.wait_for_text(GROUP, "Done.")
    wait_until(lambda: not buttons(question), "the buttons to go")
    assert wipe.runs == 1 and "awaits approval" in question["content"]
    assert [(each["type"], each.get("data", {}).get("content")) for each in discord.receipts] == [
        (4, "/search pears"),
        (6, None),
    ]


def test_files_come_only_from_discord_and_go_once(discord, discord_bot, server, confab, make_server):
    ear, elsewhere = make_server(TranscriptionServer), make_server(Discord)
    Serving(discord_bot(transcription=ear.entry(), tools=[file_tool(confab.folder, "plan.txt", b"Plan A")]))
    files = [
        discord.attachment("voice-message.ogg", voice_note(), "audio/ogg"),
        discord.attachment("notes.txt", b"Buy pears.", "text/plain; charset=utf-8"),
        discord.attachment("cat.png", PNG, "image/png"),
        discord.attachment("cat.mp4", b"...", "video/mp4"),
        elsewhere.attachment("far.txt", b"Far away.", "text/plain"),
    ]
    assert "another service" in discord.ask(ANA, attachments=files)
    assert all(words in server.last.text for words in (HEARD, "Buy pears.", 'video "cat.mp4"'))
    assert encoded(PNG) in json.dumps(server.last.json) and elsewhere.connections == []

    script_sending(server, "plan.txt")
    discord.trouble["create_message"].extend([None, LOSE_ANSWER])
    discord.say(ANA, "the plan, please")
    wait_until(lambda: discord.documents, "the file")
    discord.ask(ANA, "thanks")
    assert [(each["document"].name, each["document"].data) for each in discord.documents] == [("plan.txt", b"Plan A")]

    discord.max_upload = 5
    script_sending(server, "plan.txt")
    discord.say(BEN, "the long plan")
    assert "larger than Discord takes" in discord.wait_for_texts(BEN, 2)[1]


def test_a_post_finds_a_person_or_a_channel_that_has_never_written(discord, discord_bot):
    schedule = [{"when": "every 2 seconds", "prompt": "News?", "to": f"discord:{to}"} for to in (BEN, GROUP)]
    Serving(discord_bot(schedule=schedule))
    assert all("News?" in discord.wait_for_texts(chat, 1)[0] for chat in (BEN, GROUP))


def test_doctor_and_check_say_how_to_mend_the_set_up(discord, make_bot):
    def report(command="doctor", **options):
        result = make_bot(channels=[discord.entry(**options)]).run(command)
        assert TOKEN not in result.stdout + result.stderr
        return result.stdout + result.stderr

    assert "signed in as Helper" in report()
    assert "Reset Token" in report(token="wrong.token.here")
    assert "leave out the `Bot`" in report("check", token=f"Bot {TOKEN}")
    assert "not a name" in report("check", allow=["ana"])
    discord.is_in_guild = False
    assert "authorize?client_id=4243&scope=bot&permissions=274878008320" in report()
    discord.has_intent = False
    assert "Message Content Intent" in report()
    assert discord.identifies == 0
