"""Matrix as the people on it see it: the `Platform` of harness/platforms.py, on a real Synapse."""

import contextlib
import functools
import json
import time

from harness import wait_until
from harness.platforms import Platform
from harness.telegram import READING_TIME

from .synapse import GoBetween


class OnMatrix(Platform):
    """With `is_limited`, the bot's account has Synapse's default rate limit."""

    name, has_buttons = "matrix", False

    def __init__(self, make_server, synapse, is_limited=False):
        self.wire = make_server(GoBetween, port=synapse.port)
        self.helper = synapse.register("helper", is_limited)
        people = [synapse.register(name) for name in ("ana", "ben", "eve")]
        self.ana, self.ben, self.stranger = (each.id for each in people)
        self.accounts, self.mention = {each.id: each for each in people}, f"{self.helper.id}:"
        self._rooms, self._read = {}, {}

    def entry(self, **options):
        return {"matrix": {"url": self.wire.url, "token": self.helper.token, "allow": [self.ana, self.ben]} | options}

    @functools.cached_property
    def group(self):
        room = self.accounts[self.ana].create_room(self.helper, self.accounts[self.ben])
        self.accounts[self.ben].join(room)
        self._rooms[room] = room
        return room

    def room_of(self, chat):
        if chat not in self._rooms:
            self._rooms[chat] = self.accounts[chat].create_room(self.helper)
        return self._rooms[chat]

    @contextlib.contextmanager
    def starting(self):
        self.wire.syncs.clear()
        yield
        wait_until(lambda: any("since=" in path for path in self.wire.syncs), "the bot to follow its rooms")

    def say(self, user, text, chat=None):
        room = self.room_of(chat or user)
        return user, room, self.accounts[user].send(room, text)

    def command(self, user, line):
        time.sleep(READING_TIME)
        self.say(user, f" {line}")

    def edit(self, message, text):
        user, room, original = message
        edit = {"msgtype": "m.text", "body": f"* {text}", "m.new_content": {"msgtype": "m.text", "body": text}}
        self.accounts[user].send(room, edit | {"m.relates_to": {"rel_type": "m.replace", "event_id": original}})

    def forget_events(self):
        """A homeserver keeps them."""

    def send_file(self, user, name, data, caption):
        self.say(
            user, {"msgtype": "m.file", "url": self.accounts[user].upload(data), "filename": name, "body": caption}
        )

    def send_voice(self, user, data):
        voice = {"msgtype": "m.audio", "body": "Voice message", "org.matrix.msc3245.voice": {}}
        self.say(user, voice | {"url": self.accounts[user].upload(data)})

    def events(self, chat):
        """The bot's. Synapse is asked again only when it has taken more."""
        taken = len(self.wire.taken)
        if self._read.get(chat, (None,))[0] != taken:
            reader = self.accounts.get(chat, self.accounts[self.ana])
            self._read[chat] = taken, reader.events_from(self.room_of(chat), self.helper)
        return self._read[chat][1]

    def contents(self, chat):
        """Of the bot's messages, as a client shows them."""
        shown = {}
        for event in self.events(chat):
            content = event["content"]
            relation = content.get("m.relates_to", {})
            if relation.get("rel_type") == "m.replace":
                if relation["event_id"] in shown:
                    shown[relation["event_id"]] = content["m.new_content"]
            elif content:
                shown[event["event_id"]] = content
        return list(shown.values())

    def texts(self, chat):
        return [content["body"] for content in self.contents(chat) if "url" not in content]

    def files(self):
        download = self.accounts[self.ana].download
        return [(each["filename"], download(each["url"])) for each in self.contents(self.ana) if "url" in each]

    def pings(self):
        """Whom Synapse has notified, and what an older server or a client would take for a mention."""
        found = [each for account in self.accounts.values() for each in account.highlights()]
        for content in (event["content"] for chat in self._rooms for event in self.events(chat)):
            for version in (content, content.get("m.new_content", content)):
                is_pill = "matrix.to" in version.get("formatted_body", "")
                if version.get("m.mentions") != {} or "@room" in version["body"] or is_pill:
                    found.append(json.dumps(version))
        return found
