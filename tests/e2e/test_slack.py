"""What is particular to the Slack channel, against a strict stand-in."""

import pytest
from harness import Call, Gate, Raw, Reply, echo, wait_until
from harness.files import files_under
from harness.http_server import HttpServer
from harness.sent_files import file_tool, script_sending
from harness.serving import Serving
from harness.slack import ANA, APP_TOKEN, BEN, GROUP, MENTION, TOKEN, Slack, buttons, pings, rate_limited, styled
from harness.telegram import LOSE_ANSWER
from harness.transcription import HEARD, TranscriptionServer, voice_note


class Elsewhere(HttpServer):
    """A host that is not Slack's."""

    def __init__(self):
        self.requests = []
        super().__init__(lambda request: self.requests.append(request) or Raw(b"Moved words."))
        self.url = f"http://127.0.0.1:{self.port}/file"

    def take_refusals(self):
        return []


@pytest.fixture
def slack(make_server):
    return make_server(Slack, flood_limits=False, page_size=3)


@pytest.fixture
def slack_bot(make_bot, slack):
    def make(allow=(ANA, BEN), stream=False, **keys):
        return make_bot(channels=[slack.entry(allow=list(allow), stream=stream)], **keys)

    return make


def last_heard(server):
    return server.last.last_user_text


def test_a_mention_opens_a_thread_that_needs_no_other_until_someone_joins(slack, slack_bot, server):
    bot = slack_bot()
    serving = Serving(bot)
    slack.say(ANA, "not for the bot", GROUP)
    slack.say(BEN, f"{MENTION} beep", GROUP, name="Ben", bot_id="B9")
    root = slack.say(ANA, f"{MENTION} is 1 &lt; 2 &amp;amp; <https://example.org|this>, <@{BEN}>?", GROUP)
    slack.wait_for_texts(GROUP, 1)
    assert "is 1 < 2 &amp; [this](https://example.org), @Ben?" in last_heard(server)
    slack.ask(ANA, "go on", GROUP, reply_to=root)
    slack.say(BEN, "hello, Ana", GROUP, name="Ben", reply_to=root)
    slack.say(ANA, "hello, Ben", GROUP, reply_to=root)
    slack.ask(ANA, f"{MENTION} last", GROUP, reply_to=root)
    assert [each["thread_ts"] for each in slack.sent] == [root["ts"]] * 3

    others = slack.say(BEN, "the printer is on fire", GROUP, name="Ben")
    slack.ask(ANA, f"{MENTION} help", GROUP, reply_to=others)
    assert '[In reply to this message from "Ben":]\n> the printer is on fire\n\nhelp' in last_heard(server)
    several = slack.add_channel("C700", "mpim")
    slack.say(ANA, "no direct chat", several)
    slack.ask(ANA, f"{MENTION} hi", several)

    serving.stop()
    assert len(server.requests) == 5
    assert len(bot.dialogue("--user", f"slack:{GROUP}", "-c", f"topic-{root['ts']}")) == 6
    assert bot.run("history list", "--json", "--user", f"slack:{ANA}", code=0).lines == []


def test_a_direct_chat_is_one_conversation_with_its_threads_and_forwards(slack, slack_bot, server):
    Serving(slack_bot())
    server.script("Tea.")
    slack.ask(ANA, "What shall I drink?")
    slack.ask(ANA, "Why?", reply_to=slack.sent[0])
    assert server.last.dialogue[1:] == [
        ("assistant", "Tea."),
        ("user", "[In reply to this message from you:]\n> Tea.\n\nWhy?"),
    ]
    assert [each.get("thread_ts") for each in slack.sent[1:]] == [slack.sent[0]["ts"]]

    preview = {"from_url": "https://example.org", "text": "a page"}
    slack.ask(ANA, attachments=[{"is_share": True, "author_name": "Ben", "text": "/undo"}, preview])
    assert last_heard(server) == '[Forwarded message from "Ben":]\n> /undo'
    assert "thread_ts" not in slack.sent[-1]


def test_styles_become_rich_text_within_slacks_limits(slack, slack_bot, server):
    slack.flood_limits = True
    Serving(slack_bot())
    server.script("**a *b*** ~~c~~ `d` [e](https://example.org) \\*f\\* &\n\n> one\n> two\n\n```\nx < y\n```\nend")
    assert slack.ask(ANA, "styles") == "a b c d e *f* &\n\none\ntwo\n\nx < y\n\nend"
    assert styled(slack.sent[0]) == [
        ("bold", "a "),
        ("bold", "b"),
        ("italic", "b"),
        ("strikethrough", "c"),
        ("code", "d"),
        ("text_link", "e"),
        ("blockquote", "one\ntwo"),
        ("pre", "x < y"),
    ]
    server.script("See [this](http://nowhere).")
    assert slack.ask(ANA, "a link that Slack refuses") == "See this."

    server.script(
        "&" * 1000 + "***語*** 語語語語語語語語語語語語語語語語語語語語語語語語語語語語語語 " * 150 + "The end."
    )
    slack.say(ANA, "a long one")
    wait_until(lambda: slack.texts(ANA)[-1].endswith("The end."), "the last piece")
    assert "".join(slack.texts(ANA)).count("語") == 31 * 150 and slack.limited > 0


def test_a_lost_draft_is_found_in_the_history_and_no_version_pings(slack, slack_bot, server):
    gate = Gate()
    server.script(Reply(f"`<!channel> <@{BEN}>`", gate, " `@here`"))
    slack.trouble["chat.postMessage"].append(LOSE_ANSWER)
    Serving(slack_bot(stream=True))
    slack.ask(ANA, f"{MENTION} shout", GROUP)
    gate.release()

    slack.wait_for_text(GROUP, f"<!channel> <@{BEN}> @here")
    assert len(slack.sent) == 1 and len(slack.versions) > 1
    assert [each for each in slack.versions if pings(each)] == []


def test_a_reply_that_a_kill_interrupts_arrives_once(slack, slack_bot):
    bot = slack_bot()
    slack.trouble["chat.postMessage"].append(LOSE_ANSWER)
    serving = Serving(bot)
    slack.ask(ANA, "one")
    serving.process.kill()
    Serving(bot)
    slack.say(ANA, "two")
    slack.wait_for_text(ANA, echo("two"))
    assert slack.texts(ANA) == [echo("one"), echo("two")]


def test_history_is_read_after_downtime_and_a_rate_limit_holds_up_no_new_message(slack, slack_bot, server):
    slack.say(ANA, "before its first start")
    slack.forget_events()
    bot = slack_bot()
    serving = Serving(bot)
    root = slack.say(ANA, f"{MENTION} one", GROUP)
    slack.wait_for_texts(GROUP, 1)
    serving.stop()

    slack.say(ANA, "two", GROUP, reply_to=root)
    slack.say(BEN, f"{MENTION} three", GROUP)
    for number in range(4):
        slack.say(BEN, f"chatter {number}", GROUP)
    slack.say(BEN, "/approve")
    slack.say(BEN, "four")
    slack.forget_events()
    slack.trouble["conversations.history"].append(rate_limited(2))
    Serving(bot)
    slack.say(ANA, "new")

    slack.wait_for_text(ANA, echo("new"))
    assert "new" in server.requests[1].last_user_text
    assert slack.wait_for_texts(BEN, 1) == [echo("four")]
    answers = slack.wait_for_texts(GROUP, 3)
    assert answers[1].startswith(echo("two")) and answers[2].startswith(echo("three"))
    assert len(server.requests) == 5


def test_a_refresh_leaves_no_gap_and_others_talk_writes_nothing(slack, slack_bot, confab):
    def stored():
        slack.wait_until_acknowledged()
        return files_under(confab.folder / "bot-json")

    serving = Serving(slack_bot())
    slack.say(BEN, "not for the bot", GROUP)
    before, (old,) = stored(), slack.sockets
    slack.signal("refresh_requested")
    slack.say(BEN, "nor this", GROUP)
    wait_until(lambda: old not in slack.sockets, "the old connection to close")
    assert stored() == before
    assert (slack.ask(ANA, "hi"), slack.count("users.conversations")) == (echo("hi"), 1)

    slack.signal("link_disabled")
    serving.wait_for_log("Socket Mode is off")


def test_commands_presses_and_edits(slack, slack_bot, server, make_tool):
    wipe = make_tool("wipe", approve="ask")
    Serving(slack_bot(tools=[wipe.entry]))
    message = slack.say(ANA, "helo")
    slack.wait_for_texts(ANA, 1)
    slack.edit(message, "hello")
    slack.edit(message, attachments=[{"from_url": "https://example.org"}])
    wait_until(lambda: "hello" in slack.texts(ANA)[-1], "the answer to the edit")

    slack.command(BEN, "/search hello", "D_WITH_SOMEONE_ELSE")
    slack.wait_for_texts(BEN, 1)
    slack.command(BEN, "/help", "C_WITHOUT_THE_BOT")
    server.script(Reply(Call("wipe")), "Done.")
    slack.ask(ANA, f"{MENTION} wipe it", GROUP)
    question = slack.sent[-1]
    slack.press(ANA, question, "Approve")
    assert slack.wait_for_text(GROUP, "Done.")["thread_ts"] == question["thread_ts"]
    wait_until(lambda: not buttons(question), "the buttons to go")
    assert (wipe.runs, len(server.requests)) == (1, 4) and "awaits approval" in slack.texts(GROUP)[0]
    assert [each["text"] for each in slack.receipts] == ["/search hello", "Invite me to this channel first."]


def test_a_stop_in_the_channel_reaches_its_authors_thread(slack, slack_bot, server):
    gate = Gate()
    server.script(Reply("Once", gate))
    Serving(slack_bot())
    slack.wait_until_connected()
    slack.say(ANA, f"{MENTION} a story", GROUP)
    gate.wait_until_reached()
    slack.command(ANA, "/stop", GROUP)
    slack.wait_for_text(GROUP, "Stopped.")


def test_an_undo_in_the_channel_reaches_its_authors_latest_thread(slack, slack_bot, server):
    Serving(slack_bot())
    slack.wait_until_connected()
    older = slack.say(ANA, f"{MENTION} apples", GROUP)
    slack.wait_for_texts(GROUP, 1)
    slack.ask(ANA, f"{MENTION} pears", GROUP)
    slack.ask(ANA, "plums", GROUP, reply_to=older)
    slack.ask(BEN, f"{MENTION} figs", GROUP)

    slack.command(ANA, "/undo", GROUP)

    slack.wait_for_texts(GROUP, 5)
    assert slack.sent[-1]["thread_ts"] == older["ts"]
    slack.ask(ANA, "grapes", GROUP, reply_to=older)
    assert "apples" in server.last.text and "plums" not in server.last.text
    assert [each["text"] for each in slack.receipts] == ["/undo (in your latest thread)"]


def test_the_token_goes_to_slack_alone_and_a_file_goes_once(slack, slack_bot, server, confab, make_server):
    ear, elsewhere = make_server(TranscriptionServer), make_server(Elsewhere)
    Serving(slack_bot(transcription=ear.entry(), tools=[file_tool(confab.folder, "plan.txt", b"Plan A")]))
    files = [
        slack.attachment("audio_message.ogg", voice_note(), "video/mp4", subtype="slack_audio"),
        slack.attachment("far.txt", b"Far away.", "text/plain", url_private_download=elsewhere.url),
        slack.attachment("Budget", b"", "application/vnd.google-apps.spreadsheet", is_external=True),
        slack.attachment("moved.txt", b"Moved words.", "text/plain"),
    ]
    slack.files[files[-1]["id"]] = Raw(status=302, headers={"Location": elsewhere.url})
    assert '"far.txt": it is kept on another service' in slack.ask(ANA, files=files)
    assert all(words in server.last.text for words in (HEARD, "Moved words.", '"Budget"'))
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None]

    script_sending(server, "plan.txt")
    slack.trouble["files.completeUploadExternal"].append(LOSE_ANSWER)
    slack.say(ANA, "the plan, please")
    wait_until(lambda: slack.documents, "the file")
    assert slack.ask(ANA, "thanks") == echo("thanks")
    assert [(each["document"].name, each["document"].data) for each in slack.documents] == [("plan.txt", b"Plan A")]


def test_a_post_finds_a_person_or_a_channel_that_has_never_written(slack, slack_bot):
    schedule = [{"when": "every 2 seconds", "prompt": "News?", "to": f"slack:{to}"} for to in (BEN, GROUP)]
    slack.trouble["chat.postMessage"].append(rate_limited(1))
    Serving(slack_bot(schedule=schedule))
    assert all("News?" in slack.wait_for_texts(chat, 1)[0] for chat in (BEN, GROUP))


def test_doctor_and_check_say_how_to_mend_the_set_up(slack, make_bot):
    def report(command="doctor", **options):
        result = make_bot(channels=[slack.entry(**options)]).run(command)
        assert TOKEN not in result.stdout + result.stderr and APP_TOKEN not in result.stdout + result.stderr
        return result.stdout + result.stderr

    assert "signed in as @helper in Home" in report()
    assert "check `token`" in report(token="xoxb-wrong")
    assert "check `app_token`" in report(app_token="xapp-wrong")
    assert "begins with xoxb-" in report("check", token=APP_TOKEN, app_token=TOKEN)
    assert "member ID" in report("check", allow=["@ana"])
    slack.scopes -= {"files:read", "im:write"}
    assert "lacks the scopes files:read, im:write" in report()
    assert slack.sockets == []
