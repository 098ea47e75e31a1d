"""The Matrix channel against a real Synapse: what every channel promises, and what is particular to this one."""

import base64
import hashlib
import json
import time
from urllib.parse import quote

import pytest
from channels.on_matrix import OnMatrix
from channels.synapse import MAX_UPLOAD, running_synapse
from harness import CUT, Call, Gate, Raw, Reply, echo, wait_until
from harness.channel_kills import talk_through_kills
from harness.http_server import HttpServer
from harness.serving import Serving
from test_channel_promises import Promises, Stage

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with running_synapse(tmp_path_factory.mktemp("synapse")) as running:
        yield running


@pytest.fixture
def platform(synapse, make_server):
    return OnMatrix(make_server, synapse)


@pytest.fixture
def stage(platform, make_bot):
    return Stage(platform, make_bot)


class TestMatrix(Promises):
    pass


class Scene:
    """A bot with the account `helper`, which allows `ana` and `ben`, and reaches Synapse through `link`."""

    def __init__(self, platform, make_bot):
        self.helper, self.link = platform.helper, platform.wire
        self.ana, self.ben, self.eve = platform.accounts.values()
        self._platform, self._make_bot = platform, make_bot

    def bot(self, **keys):
        return self._make_bot(channels=[self._platform.entry(stream=False)], **keys)

    def serve(self, bot):
        """Returns once it follows its rooms."""
        with self._platform.starting():
            return Serving(bot)

    def count_sent(self):
        return len(set(self.link.taken))

    def replies(self, room, count, reader=None):
        """The contents of all that the bot has said in `room`, once it has sent `count` messages in all."""
        wait_until(lambda: self.count_sent() >= count, f"message {count} from the bot")
        return [event["content"] for event in (reader or self.ana).events_from(room, self.helper)]

    def bodies(self, *arguments):
        return [content["body"] for content in self.replies(*arguments)]


@pytest.fixture
def scene(platform, make_bot):
    return Scene(platform, make_bot)


def said(bot, owner):
    return [text for role, text in bot.dialogue("--user", f"matrix:{owner}") if role == "user"]


def test_it_accepts_an_invitation_and_answers_what_was_said_since(scene):
    bot, ana = scene.bot(), scene.ana
    room = ana.create_room()
    ana.send(room, "before the invitation")
    ana.call("POST", f"/rooms/{quote(room)}/invite", {"user_id": scene.helper.id})
    ana.send(room, "before it joined")
    scene.serve(bot)
    scene.replies(room, 1)
    ana.send(room, "/undo")

    first, second = scene.replies(room, 2)
    assert first == {"msgtype": "m.notice", "body": echo("before it joined"), "m.mentions": {}}
    assert "Took back" in second["body"]
    assert scene.link.typing[:2] == [True, False]


def test_a_limit_on_joining_holds_up_no_other_room_and_loses_no_invitation(scene):
    room = scene.ana.create_room(scene.helper)
    scene.helper.join(room)
    serving = scene.serve(scene.bot())
    scene.link.limits_joins = True
    new_room = scene.ben.create_room(scene.helper)
    scene.ben.send(new_room, "hello")
    wait_until(lambda: "M_LIMIT_EXCEEDED" in serving.process.stderr, "the warning")

    scene.ana.send(room, "one")
    assert scene.bodies(room, 1) == [echo("one")]
    scene.link.limits_joins = False
    scene.ana.send(room, "two")
    assert scene.bodies(new_room, 3, scene.ben) == [echo("hello")]


def test_its_first_start_answers_no_old_message(scene):
    bot, room = scene.bot(), scene.ana.create_room(scene.helper)
    scene.helper.join(room)
    scene.ana.send(room, "old")
    scene.serve(bot)

    scene.ana.send(room, "new")

    assert scene.bodies(room, 1) == [echo("new")]
    assert said(bot, scene.ana.id) == ["new"]


def test_it_starts_afresh_if_the_server_no_longer_knows_its_place(scene):
    bot, room = scene.bot(), scene.ana.create_room(scene.helper)
    scene.helper.join(room)
    scene.serve(bot).stop()
    scene.link.spoils_next_sync = True
    serving = Serving(bot)
    wait_until(lambda: "starts afresh" in serving.process.stderr, "the warning")

    scene.ana.send(room, "hi")

    assert scene.bodies(room, 1) == [echo("hi")]


def test_a_gap_too_long_for_one_sync_is_filled_after_downtime(scene):
    bot, ana = scene.bot(), scene.ana
    serving = scene.serve(bot)
    old_room = ana.create_room(scene.helper)
    ana.send(old_room, "hello")
    scene.replies(old_room, 1)
    serving.stop()
    new_room = scene.ben.create_room(scene.helper)
    for user, room in ((ana, old_room), (scene.ben, new_room)):
        user.send(room, "first")
        for _ in range(105):
            user.send(room, {"msgtype": "m.notice", "body": "a notice, which no bot answers"})
        user.send(room, "last")

    Serving(bot)

    assert [len(scene.replies(old_room, 3)), len(scene.replies(new_room, 3, scene.ben))] == [2, 1]
    assert [said(bot, ana.id), said(bot, scene.ben.id)] == [["hello", "first", "last"], ["first", "last"]]


def test_a_reply_arrives_once_through_a_rate_limit_an_outage_a_lost_answer_and_a_kill(scene, server):
    limited = Raw(b'{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":200}', status=429)
    scene.link.trouble.extend([limited, Raw(b"Bad gateway", status=502), *[CUT] * 20])
    bot = scene.bot()
    serving = scene.serve(bot)
    room = scene.ana.create_room(scene.helper)
    scene.ana.send(room, "one")
    scene.replies(room, 1)
    serving.process.kill()
    scene.link.trouble.clear()

    Serving(bot)
    scene.ana.send(room, "two")

    assert scene.bodies(room, 2) == [echo("one"), echo("two")]
    assert len(scene.link.taken) > 2
    assert len(server.requests) == 2


def test_markdown_becomes_html_that_pings_nobody_and_long_replies_fit(scene, server):
    server.script(
        f'**Hi** @room <img src=x> [a"b](https://x.org/?a=1&b="2") [Ana](https://matrix.to/#/{scene.ana.id})\n\n'
        "```py\n@room\na < b\n```\nEnd",
        "`x`" + '"\x01' * 6000,
    )
    scene.serve(scene.bot())
    room = scene.ana.create_room(scene.helper)
    scene.ana.send(room, "one")
    scene.replies(room, 1)
    scene.ana.send(room, "two")

    styled, *pieces = scene.replies(room, 4)
    assert styled["formatted_body"] == (
        "<strong>Hi</strong> @\u2060room &lt;img src=x&gt; "
        '<a href="https://x.org/?a=1&amp;b=&quot;2&quot;">a&quot;b</a> Ana'
        '<pre><code class="language-py">@room\na &lt; b</code></pre>End'
    )
    assert "@room" not in styled["body"]
    assert "(https://x.org/" in styled["body"]
    assert "".join(piece["body"] for piece in pieces) == "x" + '"\x01' * 6000
    assert scene.ana.highlights() == []


def test_in_a_group_it_answers_mentions_and_replies_and_knows_who_spoke(scene, server):
    bot, ana, ben, helper = scene.bot(), scene.ana, scene.ben, scene.helper
    server.default = "Noted."
    scene.serve(bot)
    room = ana.create_room(helper, ben)
    ben.join(room)
    chatter = ana.send(room, "just chatting")
    ben.send(room, {"msgtype": "m.text", "body": "quite", "m.relates_to": {"m.in_reply_to": {"event_id": chatter}}})
    mention = {"msgtype": "m.text", "body": f"{helper.name}: lunch?", "m.mentions": {"user_ids": [helper.id]}}
    asked = ana.send(room, mention)
    scene.replies(room, 1)
    answer = ana.events_from(room, helper)[0]["event_id"]
    quoting = f"> <{helper.id}> Re: lunch?\n\nand dinner?"
    ben.send(room, {"msgtype": "m.text", "body": quoting, "m.relates_to": {"m.in_reply_to": {"event_id": answer}}})
    scene.replies(room, 2)
    thread = {"rel_type": "m.thread", "event_id": chatter}
    ben.send(room, {"msgtype": "m.text", "body": f"{helper.id} tea?", "m.relates_to": thread})

    first, _, third = scene.replies(room, 3)
    assert said(bot, room) == [
        "lunch?",
        "[In reply to this message from you:]\n> Noted.\n\nand dinner?",
        f'[In reply to this message from "{ana.name}":]\n> just chatting\n\ntea?',
    ]
    assert first["m.relates_to"] == {"m.in_reply_to": {"event_id": asked}}
    assert thread.items() <= third["m.relates_to"].items()
    assert f'"{ben.name}" (matrix:{ben.id})' in server.last.last_user_text


def test_only_its_sender_edits_a_message_which_stays_in_its_thread(platform, stage, server):
    ana, group, mention = platform.ana, platform.group, platform.mention
    stage.start()
    thread = {"rel_type": "m.thread", "event_id": platform.say(platform.ben, "Plans", group)[2]}
    asked = platform.say(ana, {"msgtype": "m.text", "body": f"{mention} At 5", "m.relates_to": thread}, group)
    stage.replies(group, 1)

    platform.edit((platform.ben, *asked[1:]), f"{mention} Forged")
    for text in ("Not for the bot", f"{mention} /undo", f"{mention} At 6"):
        platform.edit(asked, text)

    stage.replies(group, 2)
    assert said(stage.bot, group) == [
        f'[In reply to this message from "{platform.accounts[platform.ben].name}":]\n> Plans\n\nAt 6'
    ]
    assert len(server.requests) == 2
    relation = platform.contents(group)[1]["m.relates_to"]
    assert thread.items() <= relation.items() and relation["m.in_reply_to"] == {"event_id": asked[2]}


def test_drafts_keep_within_synapse_s_default_limit_and_leave_room_for_replies(synapse, make_server, make_bot, server):
    platform, gates = OnMatrix(make_server, synapse, is_limited=True), [Gate() for _ in range(60)]
    stage, people = Stage(platform, make_bot), (platform.ana, platform.ben)
    server.default = Reply(*(piece for gate in gates for piece in (gate, "word ")), "End.")
    stage.start(stream=True)
    for person in people:
        platform.say(person, "A long one")
    gates[0].wait_until_reached(2)
    for gate in gates:  # An edit a second in each room would pass the limit, which is the account's.
        gate.release()
        time.sleep(0.1)

    for person in people:
        assert stage.wait_for_ending(person, "End.") == ["word " * len(gates) + "End."]
        assert len(platform.events(person)) > 2
    assert platform.count_limited() == 0
    with pytest.raises(AssertionError, match="M_LIMIT_EXCEEDED"):
        for _ in range(10):
            platform.helper.send(platform.room_of(platform.ben), "The limit was there.")


@pytest.mark.parametrize("trouble", ["lost answer", "redacted", "too large to send thrice"])
def test_a_room_ends_with_one_reply_whatever_becomes_of_its_draft(platform, stage, server, trouble):
    gate, ending = Gate(), " there" if trouble != "too large to send thrice" else " `x`" + "\x01" * 4000
    server.script(Reply("Hello", gate, ending))
    platform.wire.trouble.extend([CUT] * (trouble == "lost answer"))
    stage.start(stream=True)
    platform.say(platform.ana, "hi")
    stage.wait_to_see(platform.ana, ["Hello"])
    if trouble == "redacted":
        room, draft = platform.room_of(platform.ana), platform.events(platform.ana)[0]["event_id"]
        platform.accounts[platform.ana].call("PUT", f"/rooms/{quote(room)}/redact/{quote(draft)}/1", {})
    gate.release()

    stage.wait_until_idle()
    assert platform.texts(platform.ana) == ["Hello" + ending.replace("`", "")]


def test_a_draft_leaves_a_room_that_is_opened_to_others(platform, stage, server):
    opened, ends, ana = Gate(), Gate(), platform.accounts[platform.ana]
    server.script(Reply("It is", opened, " 4417", ends, "."))
    stage.start(stream=True)
    _, room, _ = platform.say(ana.id, "What is my PIN?")
    stage.wait_to_see(ana.id, ["It is"])
    ana.call("PUT", f"/rooms/{quote(room)}/state/m.room.join_rules", {"join_rule": "public"})
    opened.release()
    time.sleep(1.5)  # The next draft is due by then.
    ends.release()

    stage.wait_to_see(ana.id, [])
    assert "4417" not in json.dumps(platform.events(ana.id))
    (private,) = ana.invitations()
    ana.join(private)
    assert [event["content"]["body"] for event in ana.events_from(private, platform.helper)] == ["It is 4417."]


def test_an_encrypted_room_is_told_once(scene, server):
    bot, ana = scene.bot(), scene.ana
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    secret = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgAEn", "session_id": "s"}
    plain, encrypted = ana.create_room(scene.helper), ana.create_room(scene.helper, initial_state=[encryption])
    for start in (1, 2):
        serving = scene.serve(bot)
        for _ in range(2):
            ana.send(encrypted, secret, "m.room.encrypted")
        ana.send(plain, "hi")
        scene.replies(plain, 1 + start)
        log = serving.stop().stderr

    (apology,) = scene.bodies(encrypted, 3)
    assert "cannot read encrypted rooms" in apology
    assert len(server.requests) == 2
    assert scene.helper.token not in log


def test_a_photo_reaches_the_model_with_its_caption(scene, server):
    scene.serve(scene.bot())
    room = scene.ana.create_room(scene.helper)
    uri = scene.ana.client.post("/_matrix/media/v3/upload", PNG, {"Content-Type": "image/png"}).json["content_uri"]

    scene.ana.send(room, {"msgtype": "m.image", "url": uri, "filename": "dot.png", "body": "What is this?"})
    scene.replies(room, 1)
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in json.dumps(server.last.json)
    assert "What is this?" in server.last.last_user_text

    scene.ana.send(room, {"msgtype": "m.image", "url": "mxc://localhost/gone", "body": "gone.png"})
    assert "could not be opened" in scene.bodies(room, 2)[1]


def test_a_caption_is_no_command_and_a_reply_brings_its_file(scene, server):
    ana = scene.ana
    scene.serve(scene.bot())
    room, lease = ana.create_room(scene.helper), ana.upload(b"The lease ends in May.")

    sent = ana.send(room, {"msgtype": "m.file", "url": lease, "filename": "lease.txt", "body": "/new: when?"})
    scene.replies(room, 1)
    assert "/new: when?" in server.last.last_user_text

    ana.send(room, {"msgtype": "m.text", "body": "Sure?", "m.relates_to": {"m.in_reply_to": {"event_id": sent}}})
    scene.replies(room, 2)
    assert '> [See the file "lease.txt".]' in server.last.last_user_text


def test_a_file_that_cannot_be_had_is_told_of(scene, server):
    server.default = "Noted."
    scene.serve(scene.bot())
    room = scene.ana.create_room(scene.helper)
    file = {"msgtype": "m.file", "url": "mxc://localhost/gone", "filename": "a.pdf", "body": "Read it"}

    scene.ana.send(room, file)
    scene.replies(room, 1)
    scene.ana.send(room, file | {"info": {"size": 1 << 30}})

    gone, large = scene.bodies(room, 2)
    assert gone.startswith('(I did not get "a.pdf"') and "larger than 50 MiB" in large
    assert "Read it" in server.last.last_user_text


def test_files_follow_the_reply_once_and_one_that_is_too_large_is_told_of(scene, server, confab):
    made = {"big.bin": bytes(MAX_UPLOAD + 1), "dot.png": PNG, "a & b#.txt": b"words"}
    tools = []
    for at, (name, data) in enumerate(made.items()):
        (confab.folder / f"made{at}").write_bytes(data)
        tools.append({"command": {"name": f"make{at}", "run": ["cat", f"made{at}"], "file": name}})
        file = hashlib.sha256(data).hexdigest()[:8]
        server.script(Reply(Call(f"make{at}", id=f"m{at}")), Reply(Call("send_file", {"file": file}, id=f"s{at}")))
    server.script("Here.")
    scene.serve(scene.bot(tools=tools))
    room = scene.ana.create_room(scene.helper)
    scene.link.trouble.extend([None, None, CUT])

    scene.ana.send(room, "Draw")
    scene.replies(room, 1)
    scene.ana.send(room, "Thanks")

    text, word, picture, document, _ = scene.replies(room, 5)
    assert (text["body"], "larger than the homeserver takes" in word["body"]) == ("Here.", True)
    assert (picture["msgtype"], document["msgtype"], len(scene.link.taken)) == ("m.image", "m.file", 6)
    assert document["body"] == document["filename"] == "a & b#.txt"
    assert picture["info"] == {"mimetype": "image/png", "size": len(PNG)}
    assert scene.ana.download(picture["url"]) == PNG


def test_replies_links_forwards_and_what_is_not_text_reach_the_model(scene, server):
    bot, ana = scene.bot(), scene.ana
    server.default = "Noted."
    scene.serve(bot)
    room = ana.create_room(scene.helper)
    claim, regret = (ana.send(room, {"msgtype": "m.notice", "body": body}) for body in ("It is chalk.", "Oops"))
    edit = {"msgtype": "m.notice", "body": "It is cheese."}
    ana.send(room, edit | {"m.new_content": edit, "m.relates_to": {"rel_type": "m.replace", "event_id": claim}})
    ana.call("PUT", f"/rooms/{quote(room)}/redact/{quote(regret)}/1", {})

    def text(body, to=None, **more):
        reply = {"m.relates_to": {"m.in_reply_to": {"event_id": to}}} if to else {}
        return {"msgtype": "m.text", "body": body} | reply | more

    html = 'See <a href="https://x.org/?a=1&amp;b=2"><b>this</b></a>, <a href="https://y.org">y.org</a>'
    from_ana = f'[In reply to this message from "{ana.name}":]'
    told = {
        f"{from_ana}\n> It is cheese.\n\ntrue?": text("true?", claim),
        f"{from_ana}\n> [A message that cannot be read]\n\nwhat?": text("what?", regret),
        "[In reply to this message:]\n> > <@a:b> Old\n\nwhen?": text("> <@a:b> Old\n\nwhen?", "$unknown"),
        "See [this](https://x.org/?a=1&b=2), y.org": text("See this, y.org", formatted_body=html),
        '[Forwarded message from "@a:b":]\n> /new': text("/new", **{"m.forwarded": {"sender": "@a:b"}}),
        "[An action: waves]": text("waves", msgtype="m.emote"),
        "[A location: Sol; geo:40.4,-3.7]": text("Sol", msgtype="m.location", geo_uri="geo:40.4,-3.7"),
        '[An attachment that cannot be opened: m.video "cat.mp4"]': text("cat.mp4", msgtype="m.video"),
    }
    for content in told.values():
        ana.send(room, content)
    ana.send(room, {"body": "A cat", "url": "mxc://localhost/cat", "info": {}}, "m.sticker")
    ana.send(room, {"org.matrix.msc1767.text": "Lunch?\n1. Yes"}, "org.matrix.msc3381.poll.start")
    wait_until(lambda: any("Lunch?" in request.text for request in server.requests), "the last message")

    assert said(bot, ana.id) == [*told, "[A sticker: A cat]", "[A poll:]\nLunch?\n1. Yes"]


class MediaHost(HttpServer):
    def __init__(self):
        self.requests = []
        super().__init__(self._answer)

    def take_refusals(self):
        return []

    def _answer(self, request):
        self.requests.append(request)
        if request.target == "/loop":
            return Raw(b"", status=302, headers={"Location": "loop"})
        return Raw(b"", status=403) if request.target == "/expired" else Raw(PNG)


def test_a_redirected_download_is_followed_and_the_token_stays_with_the_homeserver(scene, server, make_server):
    host = make_server(MediaHost)
    scene.serve(scene.bot())
    room = scene.ana.create_room(scene.helper)
    uri = scene.ana.client.post("/_matrix/media/v3/upload", PNG, {"Content-Type": "image/png"}).json["content_uri"]
    elsewhere = f"http://127.0.0.1:{host.port}"
    targets = {
        f"{elsewhere}/a%2Fb%7e?signature=x%2B": None,
        uri.replace("mxc://", "/_matrix/client/v1/media/download/"): None,
        f"{elsewhere}/loop": "redirected more than 5 times",
        f"{elsewhere}/expired": "answered 403",
        f"ftp://127.0.0.1:{host.port}/a": "not https",
    }
    for count, (target, fault) in enumerate(targets.items(), start=1):
        scene.link.redirects.append(target)
        scene.ana.send(room, {"msgtype": "m.image", "url": uri, "body": "dot.png"})
        scene.replies(room, count)
        assert (fault or base64.b64encode(PNG).decode()) in json.dumps(server.last.json["messages"][-1])

    assert host.requests[0].target == "/a%2Fb%7e?signature=x%2B"
    assert not any("Authorization" in request.headers for request in host.requests)


def open_to_join(scene):
    return scene.ana.create_room(scene.helper, preset="public_chat")


def open_to_read(scene):
    readable = {"type": "m.room.history_visibility", "content": {"history_visibility": "world_readable"}}
    return scene.ana.create_room(scene.helper, initial_state=[readable])


def left_by_another(scene):
    room = scene.ana.create_room(scene.helper, scene.eve)
    scene.eve.join(room)
    scene.eve.call("POST", f"/rooms/{quote(room)}/leave", {})
    return room


@pytest.mark.parametrize("make_room", [open_to_join, open_to_read, left_by_another])
def test_a_room_of_two_that_others_can_read_gets_nothing_private(scene, server, make_room):
    server.script(Reply(Call("remember", {"fact": "The PIN is 4417."})), "Noted.")
    scene.serve(scene.bot(plugins=["memory"]))
    private = scene.ana.create_room(scene.helper)
    scene.ana.send(private, "My PIN is 4417.")
    scene.replies(private, 1)

    room = make_room(scene)
    scene.ana.send(room, "What is my PIN?")

    assert len(scene.replies(room, 2)) == 1
    assert "4417" not in json.dumps(server.last.json)


def test_an_invitation_that_came_to_nothing_leaves_a_room_direct(scene):
    bot, room = scene.bot(), scene.ana.create_room(scene.helper, scene.eve)
    scene.eve.call("POST", f"/rooms/{quote(room)}/leave", {})
    scene.serve(bot)

    scene.ana.send(room, "hi")

    assert scene.bodies(room, 1) == [echo("hi")]
    assert said(bot, scene.ana.id) == ["hi"]


def test_an_answer_avoids_a_room_that_was_opened_while_it_was_made(scene, server):
    gate, ana = Gate(), scene.ana
    server.script(Reply(gate, "a" * 4000 + "\n\n" + "b" * 4000))
    scene.serve(scene.bot())
    room = ana.create_room(scene.helper)
    ana.send(room, "What is my PIN?")
    gate.wait_until_reached()
    ana.call("PUT", f"/rooms/{quote(room)}/state/m.room.join_rules", {"join_rule": "public"})
    gate.release()

    assert scene.bodies(room, 2) == []
    (private,) = ana.invitations()
    ana.join(private)
    assert scene.bodies(private, 2) == ["a" * 4000, "b" * 4000]
    ana.send(room, "And now?")
    scene.replies(room, 3)
    assert "PIN" not in json.dumps(server.last.json)


def test_an_approval_that_was_sent_before_the_call_was_shown_settles_nothing(scene, server, make_tool):
    pay = make_tool("pay", approve="ask")
    server.script(Reply(Call("pay")))
    bot = scene.bot(tools=[pay.entry])
    scene.serve(bot).stop()
    room = scene.ana.create_room(scene.helper)
    scene.ana.send(room, "Pay")
    scene.ana.send(room, " /approve")
    scene.serve(bot)

    question, refusal = scene.bodies(room, 2)

    assert "pay awaits approval" in question and "settles nothing" in refusal and pay.runs == 0


def test_a_persons_scheduled_prompt_avoids_a_room_that_others_have_joined(scene):
    bot, ana = scene.bot(), scene.ana
    serving = scene.serve(bot)
    room = ana.create_room(scene.helper)
    ana.send(room, "hi")
    scene.replies(room, 1)
    ana.call("POST", f"/rooms/{quote(room)}/invite", {"user_id": scene.ben.id})
    serving.stop()

    Serving(scene.bot(schedule=[{"when": "every 2 seconds", "prompt": "News?", "to": f"matrix:{ana.id}"}]))

    assert scene.bodies(room, 3) == [echo("hi")]
    (private,) = ana.invitations()
    ana.join(private)
    assert scene.replies(private, 3)[0] == {"msgtype": "m.text", "body": echo("News?"), "m.mentions": {}}


def test_200_messages_through_20_kills(scene):
    bot, ana = scene.bot(store="rocksdb"), scene.ana
    scene.serve(bot).stop()
    room = ana.create_room(scene.helper)

    due = talk_through_kills(bot, lambda text: ana.send(room, text), scene.count_sent, f"matrix:{ana.id}", 8)

    assert scene.bodies(room, len(due)) == due
    print(f"sends repeated: {len(scene.link.taken) - len(due)}")
