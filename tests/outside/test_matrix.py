"""The Matrix channel against a real Synapse."""

import base64
import json
from urllib.parse import quote

import pytest
from channels.synapse import Account, GoBetween, running_synapse
from harness import CUT, Call, Raw, Reply, echo, wait_until
from harness.channel_kills import talk_through_kills
from harness.serving import Serving

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with running_synapse(tmp_path_factory.mktemp("synapse")) as port:
        yield port


class Scene:
    """A bot with the account `helper`, which allows `ana` and `ben`, and reaches Synapse through `link`."""

    def __init__(self, port, link, make_bot):
        self.helper, self.ana, self.ben, self.eve = (Account(port, name) for name in ("helper", "ana", "ben", "eve"))
        self.link, self._make_bot = link, make_bot

    def bot(self, **keys):
        entry = {"url": self.link.url, "token": self.helper.token, "allow": [self.ana.id, self.ben.id]}
        return self._make_bot(channels=[{"matrix": entry}], **keys)

    def serve(self, bot):
        """Returns once it follows its rooms."""
        self.link.syncs.clear()
        serving = Serving(bot)
        wait_until(lambda: any("since=" in path for path in self.link.syncs), "the bot to follow its rooms")
        return serving

    def count_sent(self):
        return len(set(self.link.taken))

    def replies(self, room, count, reader=None):
        """The contents of all that the bot has said in `room`, once it has sent `count` messages in all."""
        wait_until(lambda: self.count_sent() >= count, f"message {count} from the bot")
        return [event["content"] for event in (reader or self.ana).events_from(room, self.helper)]

    def bodies(self, *arguments):
        return [content["body"] for content in self.replies(*arguments)]


@pytest.fixture
def scene(synapse, make_server, make_bot):
    return Scene(synapse, make_server(GoBetween, port=synapse), make_bot)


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

    assert scene.bodies(old_room, 5) == [echo("hello"), echo("first"), echo("last")]
    assert scene.bodies(new_room, 5, scene.ben) == [echo("first"), echo("last")]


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
    assert scene.ana.call("GET", "/notifications?only=highlight")["notifications"] == []


def test_in_a_group_it_answers_mentions_and_replies_and_knows_who_spoke(scene, server):
    bot, ana, ben, helper = scene.bot(), scene.ana, scene.ben, scene.helper
    scene.serve(bot)
    room = ana.create_room(helper, ben)
    ben.join(room)
    chatter = ana.send(room, "just chatting")
    ben.send(room, {"msgtype": "m.text", "body": "quite", "m.relates_to": {"m.in_reply_to": {"event_id": chatter}}})
    mention = {"msgtype": "m.text", "body": f"{helper.name}: lunch?", "m.mentions": {"user_ids": [helper.id]}}
    asked = ana.send(room, mention)
    ana.send(room, mention | {"m.new_content": mention, "m.relates_to": {"rel_type": "m.replace", "event_id": asked}})
    scene.replies(room, 1)
    answer = ana.events_from(room, helper)[0]["event_id"]
    quoting = f"> <{helper.id}> Re: lunch?\n\nand dinner?"
    ben.send(room, {"msgtype": "m.text", "body": quoting, "m.relates_to": {"m.in_reply_to": {"event_id": answer}}})
    thread = {"rel_type": "m.thread", "event_id": chatter}
    ben.send(room, {"msgtype": "m.text", "body": f"{helper.id} tea?", "m.relates_to": thread})

    first, _, third = scene.replies(room, 3)
    assert said(bot, room) == ["lunch?", "and dinner?", "tea?"]
    assert first["m.relates_to"] == {"m.in_reply_to": {"event_id": asked}}
    assert thread.items() <= third["m.relates_to"].items()
    assert f'"{ben.name}" (matrix:{ben.id})' in server.last.last_user_text


def test_a_stranger_and_an_encrypted_room_are_each_told_once(scene, server):
    bot, ana, eve = scene.bot(), scene.ana, scene.eve
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    secret = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgAEn", "session_id": "s"}
    strange, plain = eve.create_room(scene.helper), ana.create_room(scene.helper)
    encrypted = ana.create_room(scene.helper, initial_state=[encryption])
    for start in (1, 2):
        serving = scene.serve(bot)
        for _ in range(2):
            eve.send(strange, "let me in")
            ana.send(encrypted, secret, "m.room.encrypted")
        ana.send(plain, "hi")
        scene.replies(plain, 2 + start)
        log = serving.stop().stderr

    (told,), (apology,) = scene.bodies(strange, 4, eve), scene.bodies(encrypted, 4)
    assert told.endswith(eve.id)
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


def test_an_approval_is_given_in_the_room(scene, server):
    pay = {"name": "pay", "description": "Pays.", "run": ["true"], "approve": "ask"}
    server.script(Reply(Call("pay")), "It is paid.")
    scene.serve(scene.bot(tools=[{"command": pay}]))
    room = scene.ana.create_room(scene.helper)

    scene.ana.send(room, "Pay")
    scene.ana.send(room, " /approve")

    question, answer = scene.bodies(room, 2)
    assert "pay awaits approval" in question
    assert answer == "Approved pay.\n\nIt is paid."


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
