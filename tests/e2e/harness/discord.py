"""A strict stand-in for Discord's API v10 and its gateway: sessions, history, nonces, mentions and rate limits.

    def test_it_answers(make_server, make_bot):
        discord = make_server(Discord)
        Serving(make_bot(channels=[discord.entry(allow=[ANA])]))
        discord.say(ANA, "hi")
        assert discord.wait_for_texts(ANA, 1) == [echo("hi")]

A request that a careful client would never make fails the test, unless it calls `take_refusals()`. As on Discord, no
event tells of what was said before the bot connected; `ask` waits for that.
"""

import contextlib
import datetime
import json
import math
import re
import time
import zlib
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from . import discord_markup
from .chat_platform import ChatPlatform, json_answer
from .forms import read_form
from .script import Raw
from .waiting import wait_until

TOKEN = "NDI0Mg.secret.of-the-bot_XYZ"
ANA, BEN, STRANGER = "111000000000000111", "222000000000000222", "999000000000000999"
GUILD, GROUP, ROLE, APPLICATION = "500000000000000005", "600000000000000006", "700000000000000007", "4243"
ME = {"id": "424200000000004242", "username": "Helper", "discriminator": "0", "avatar": None, "bot": True}
MENTION = f"<@{ME['id']}>"
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
TEXT, DIRECT, PUBLIC_THREAD, PRIVATE_THREAD = 0, 1, 11, 12
_NO_CONTENT = Raw(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n", status=None)
# The names are those of `calls` and `trouble`.
_ROUTES = {
    "get_user": "GET /users/@me",
    "get_guilds": "GET /users/@me/guilds",
    "create_dm": "POST /users/@me/channels",
    "get_application": "GET (?:/oauth2)?/applications/@me",
    "put_commands": f"PUT /applications/{APPLICATION}/commands",
    "get_gateway": "GET /gateway/bot",
    "get_roles": f"GET /guilds/{GUILD}/roles",
    "get_channel": r"GET /channels/(\d+)",
    "get_messages": r"GET /channels/(\d+)/messages",
    "create_message": r"POST /channels/(\d+)/messages",
    "edit_message": r"PATCH /channels/(\d+)/messages/(\d+)",
    "delete_message": r"DELETE /channels/(\d+)/messages/(\d+)",
    "typing": r"POST /channels/(\d+)/typing",
    "callback": r"POST /interactions/(\d+)/([^/]+)/callback",
}
_ROLES = [
    {"id": GUILD, "name": "@everyone", "permissions": "0"},
    {"id": ROLE, "name": "Helper", "permissions": "0", "managed": True, "tags": {"bot_id": ME["id"]}},
]


def failure(status, message, code=0):
    return json_answer({"message": message, "code": code}, status)


def styled(message):
    return discord_markup.parse(message["content"])[1]


def pings(message):
    """Whom it notified, when it was posted or last edited."""
    return message["pinged"]


def buttons(message):
    """Each one's value by its label."""
    return {each["label"]: each["custom_id"] for row in message["components"] for each in row["components"]}


def _user(user, name="Ana"):
    return {"id": str(user), "username": name.lower(), "global_name": name, "discriminator": "0", "avatar": None}


def _now():
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def _pinged(body):
    """Without `allowed_mentions` everything pings, in an edit too."""
    allowed = (body.get("allowed_mentions") or {"parse": ["everyone", "users", "roles"]}).get("parse", [])
    rules = {"everyone": "@everyone|@here", "users": r"<@!?\d+>", "roles": r"<@&\d+>"}
    return [found for kind in allowed for found in re.findall(rules[kind], body.get("content") or "")]


def _fault_in(body):
    rows = body.get("components") or []
    ids = [each.get("custom_id", "") for row in rows for each in row["components"]]
    if len(body.get("content") or "") > 2000:
        return "content must be 2000 or fewer in length"
    if len(str(body.get("nonce", ""))) > 25:
        return "nonce must be 25 or fewer in length"
    if len(rows) > 5 or any(row["type"] != 1 or not 1 <= len(row["components"]) <= 5 for row in rows):
        return "wrong action rows"
    if len(set(ids)) < len(ids) or not all(1 <= len(each) <= 100 for each in ids):
        return "wrong custom_id"
    is_button = lambda each: each["type"] == 2 and 1 <= each["style"] <= 4 and len(each["label"]) <= 80  # noqa: E731
    return None if all(is_button(each) for row in rows for each in row["components"]) else "wrong button"


@dataclass
class Link:
    """One connection to the gateway."""

    socket: object
    compressor: object = None

    def send(self, op, data=None, seq=None, kind=None):
        frame = json.dumps({"op": op, "d": data, "s": seq, "t": kind})
        if self.compressor:
            frame = self.compressor.compress(frame.encode()) + self.compressor.flush(zlib.Z_SYNC_FLUSH)
        with contextlib.suppress(OSError):
            self.socket.send(frame)


@dataclass
class Session:
    id: str
    intents: int
    link: Link | None
    events: list = field(default_factory=list)


class Discord(ChatPlatform):
    """With `flood_limits`, a channel takes five posts, five edits and five deletions in `window` seconds.

    `menu` has the commands, and `receipts` the answers to interactions. The bot may not view `hidden` channels.
    """

    def __init__(self, flood_limits=True, window=5, heartbeat=41.25):
        self.window, self.heartbeat, self.max_upload = window, heartbeat, 10 << 20
        self.has_intent = self.is_in_guild = self.answers_heartbeats = True
        self.sessions_left, self.identifies, self.resumes, self.heartbeats = 1000, 0, 0, 0
        self.menu, self.receipts, self.hidden = [], [], set()
        self._session, self._last_id = None, 0
        self._channels, self._history, self._nonces, self._interactions = {}, {}, {}, {}
        super().__init__(flood_limits)
        self.url = f"http://{self.origin}/api/v10"
        self.add_channel(GROUP)

    def entry(self, **options):
        return {"discord": {"token": TOKEN, "url": self.url} | options}

    @property
    def is_connected(self):
        return bool(self._session and self._session.link)

    def add_channel(self, channel=None, kind=TEXT, parent=None):
        """A channel or a thread of the one server. Returns its id."""
        with self._lock:
            channel = channel or self._new_id()
            entry = {"id": channel, "type": kind, "guild_id": GUILD, "name": "talk", "parent_id": parent, "position": 0}
            if parent:
                state = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": _now(), "locked": False}
                entry |= {"owner_id": ANA, "message_count": 0, "member_count": 1, "thread_metadata": state}
            self._channels[channel], self._history[channel] = entry | {"last_message_id": None}, []
            self._publish("THREAD_CREATE" if parent else "CHANNEL_CREATE", self._channels[channel], GUILDS)
            return channel

    def room_of(self, chat):
        """The id of the chat's channel."""
        with self._lock:
            chat = str(chat)
            if chat in self._channels:
                return chat
            room = str(int(chat) + 1)
            self._channels.setdefault(room, {"id": room, "type": DIRECT, "recipients": [_user(chat)]})
            self._history.setdefault(room, [])
            return room

    def attachment(self, name, data, media_type):
        """For `say(attachments=[...])`."""
        with self._lock:
            file = self._new_id()
        self.files[file] = data
        url = f"http://{self.origin}/attachments/{GROUP}/{file}/file?ex=65d903de&is=65c68ede&hm=2481f3&"
        entry = {"id": file, "filename": name, "content_type": media_type, "size": len(data)}
        return entry | {"url": url, "proxy_url": url}

    def say(self, user, text=None, chat=None, name="Ana", reply_to=None, **fields):
        """A message from `user`, in their direct chat or the channel `chat`. `reply_to` is a message. Returns it."""
        self._read_first(text)
        with self._lock:
            if reply_to:
                reference = {"type": 0, "message_id": reply_to["id"], "channel_id": reply_to["channel_id"]}
                fields = {"type": 19, "message_reference": reference, "referenced_message": reply_to} | fields
            return self._add_message(self.room_of(chat or user), _user(user, name), text or "", fields)

    def deliver(self, message, kind="MESSAGE_CREATE"):
        """Sends its event, perhaps again."""
        with self._lock:
            channel = self._channels[message["channel_id"]]
            place = {"guild_id": GUILD} if "guild_id" in channel else {}
            if channel["id"] not in self.hidden:
                self._publish(kind, message | place, GUILD_MESSAGES if place else DIRECT_MESSAGES)

    def edit(self, message, text):
        with self._lock:
            message.update(self._content(text), edited_timestamp=_now())
            self.deliver(message, "MESSAGE_UPDATE")

    def press(self, user, message, label, name="Ana"):
        data = {"component_type": 2, "custom_id": buttons(message)[label]}
        self._interact(_user(user, name), message["channel_id"], {"type": 3, "data": data, "message": message})

    def command(self, user, line, chat=None, name="Ana"):
        """Picks a command such as "/model main" from the menu."""
        self._read_first(line)
        word, _, rest = line[1:].partition(" ")
        (entry,) = wait_until(lambda: [each for each in self.menu if each["name"] == word], f"/{word} in the menu")
        options = [{"name": entry["options"][0]["name"], "type": 3, "value": rest}] if rest else []
        data = {"id": entry["id"], "name": word, "type": 1, "options": options}
        self._interact(_user(user, name), self.room_of(chat or user), {"type": 2, "data": data})

    def delete(self, message):
        with self._lock:
            for each in (self._history[message["channel_id"]], self.sent):
                each[:] = [other for other in each if other is not message]

    def messages(self, chat):
        room = self.room_of(chat)
        return [message for message in list(self.sent) if message["channel_id"] == room]

    def signal(self, op, data=None):
        """Sends the bot a frame, such as 7 to have it reconnect."""
        self._session.link.send(op, data)

    def disconnect(self, code=None):
        with self._lock:
            link, self._session.link = self._session.link, None
            link.socket.close(code) if code else link.socket.drop()

    def forget_events(self):
        """As after some minutes without a connection: the session cannot be resumed."""
        with self._lock:
            self._session = None

    def forget_nonces(self):
        """As after some minutes."""
        with self._lock:
            self._nonces.clear()

    def _plain_text(self, message):
        return discord_markup.parse(message["content"])[0]

    def _new_id(self):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - 1420070400000) << 22 | 1)
        return str(self._last_id)

    def _content(self, text):
        people = [ME if each == ME["id"] else _user(each, "Ben") for each in re.findall(r"<@!?(\d+)>", text)]
        return {"content": text, "mentions": people, "mention_roles": re.findall(r"<@&(\d+)>", text)}

    def _add_message(self, room, author, text, fields):
        message = {"id": self._new_id(), "channel_id": room, "author": author, "type": 0, "flags": 0}
        message |= {"timestamp": _now(), "edited_timestamp": None, "tts": False, "pinned": False}
        message |= {"mention_everyone": False, "attachments": [], "embeds": [], "components": []}
        message |= self._content(text) | fields
        self._history[room].append(message)
        self._channels[room]["last_message_id"] = message["id"]
        self.deliver(message)
        return message

    def _interact(self, user, room, fields):
        with self._lock:
            channel, number = self._channels[room], self._new_id()
            interaction = {"id": number, "application_id": APPLICATION, "token": f"token-{number}", "version": 1}
            interaction |= {"channel_id": room, "channel": channel, "attachment_size_limit": self.max_upload}
            interaction |= {"entitlements": [], "authorizing_integration_owners": {}, "app_permissions": "0"}
            member = {"user": user, "roles": [], "joined_at": _now(), "flags": 0, "permissions": "0"}
            place = {"guild_id": GUILD, "member": member, "context": 0}
            interaction |= place if "guild_id" in channel else {"user": user, "context": 1}
            self._interactions[number] = interaction | fields
            self._publish("INTERACTION_CREATE", self._interactions[number])

    # The gateway.

    def _publish(self, kind, data, intent=0):
        session = self._session
        if not session or session.intents & intent != intent:
            return
        if intent == GUILD_MESSAGES and not session.intents & MESSAGE_CONTENT and ME not in data["mentions"]:
            data = data | {"content": "", "attachments": []}
        session.events.append((json.loads(json.dumps(data)), len(session.events) + 1, kind))
        if session.link:
            session.link.send(0, *session.events[-1])

    def _talk(self, upgrade):
        address = urlsplit(upgrade.target)
        query = dict(parse_qsl(address.query))
        link = Link(upgrade.accept(), zlib.compressobj() if query.get("compress") == "zlib-stream" else None)
        if (query.get("v"), query.get("encoding")) != ("10", "json"):
            return self._close(link, 4012, f"the gateway's query is {query}")
        link.send(10, {"heartbeat_interval": int(self.heartbeat * 1000)})
        try:
            while True:
                text = link.socket.receive_text()
                with self._lock:
                    self._take_frame(link, text, is_resume_url=address.path.startswith("/resume"))
        except Exception as end:
            with self._lock:
                if self._session and self._session.link is link:
                    self._session.link = None
                    if getattr(end, "code", None) in (1000, 1001):
                        self._session = None
            raise

    def _close(self, link, code, why):
        self._refusals.append(why)
        link.socket.close(code)

    def _take_frame(self, link, text, is_resume_url):
        frame = json.loads(text)
        op, data = frame["op"], frame["d"]
        if len(text.encode()) > 4096:
            self._close(link, 4002, "too large a frame")
        elif op == 1:
            self.heartbeats += 1
            if self.answers_heartbeats:
                link.send(11)
        elif op not in (2, 6):
            self._close(link, 4001, f"unknown op {op}")
        elif self._session and self._session.link is link:
            self._close(link, 4005, "already authenticated")
        elif data["token"] != TOKEN:
            link.socket.close(4004)
        elif is_resume_url != (op == 6):
            self._close(link, 4000, f"op {op} at the wrong URL")
        elif op == 2:
            self._identify(link, data)
        else:
            self._resume(link, data)

    def _identify(self, link, data):
        self.identifies += 1
        self.sessions_left -= 1
        if self.sessions_left < 0 or not {"os", "browser", "device"} <= set(data["properties"]):
            return self._close(link, 4004, "an identify past the day's limit, or without properties")
        if data["intents"] & MESSAGE_CONTENT and not self.has_intent:
            return link.socket.close(4014)
        self._session = Session(f"session-{self.identifies}", data["intents"], link)
        ready = {"v": 10, "user": ME, "session_id": self._session.id, "application": {"id": APPLICATION, "flags": 0}}
        ready |= {"guilds": [{"id": GUILD, "unavailable": True}], "resume_gateway_url": f"ws://{self.origin}/resume"}
        self._publish("READY", ready)
        channels = [each for each in self._channels.values() if "guild_id" in each]
        guild = {"id": GUILD, "name": "Home", "unavailable": False, "member_count": 3, "roles": _ROLES, "members": []}
        guild["channels"] = [each for each in channels if not each["parent_id"]]
        guild["threads"] = [each for each in channels if each["parent_id"]]
        return self._publish("GUILD_CREATE", guild, GUILDS)

    def _resume(self, link, data):
        session = self._session
        if not session or session.id != data["session_id"]:
            return link.send(9, False)
        if not isinstance(data["seq"], int) or data["seq"] > len(session.events):
            return self._close(link, 4007, "resumed with a wrong seq")
        self.resumes += 1
        session.link = link
        for event in session.events[data["seq"] :]:
            link.send(0, *event)
        return self._publish("RESUMED", {})

    # HTTP.

    def _refuse(self, why, status=400, code=50035):
        self._refusals.append(why)
        return failure(status, why, code)

    def _answer(self, request):
        address = urlsplit(request.target)
        if address.path.startswith("/attachments/"):
            if "Authorization" in request.headers or "hm=2481f3&" not in address.query:
                return self._refuse("a download with the token, or without its signature")
            data = self.files[address.path.split("/")[3]]
            return Raw(b"This content is no longer available.", status=404) if data is None else Raw(data)
        line = f"{request.method} {unquote(address.path).removeprefix('/api/v10')}"
        found = [(name, match.groups()) for name, rule in _ROUTES.items() if (match := re.fullmatch(rule, line))]
        if not found:
            return self._refuse(f"no such route: {line}", 404, 0)
        ((name, ids),) = found
        if name != "callback" and not re.match(r"DiscordBot \(.+\)", request.headers.get("User-Agent", "")):
            return self._refuse("a wrong User-Agent", 403, 0)
        if name != "callback" and request.headers["Authorization"] != f"Bot {TOKEN}":
            return failure(401, "401: Unauthorized")
        if request.headers.get_content_type() == "multipart/form-data":
            form = read_form(request)
            body = json.loads(form["payload_json"]) | {"document": form["files[0]"]}
        elif request.body and request.headers.get_content_type() != "application/json":
            return self._refuse("not JSON")
        else:
            body = json.loads(request.body) if request.body else dict(parse_qsl(address.query))
        return self._call(name, body, lambda: self._route(name, body, ids))

    def _route(self, name, body, ids):
        if ids and name != "callback" and ids[0] not in self._channels:
            return failure(404, "Unknown Channel", 10003)
        if ids and ids[0] in self.hidden:
            return failure(403, "Missing Access", 50001)
        if not self.flood_limits or not name.endswith("_message"):
            return getattr(self, f"_{name}")(body, *ids)
        allowance = self._allowance((name, ids[0]), 5, self.window)
        if time.monotonic() < allowance.not_before:
            return self._refuse("sent again before retry_after")
        wait = math.ceil(allowance.take() * 1000) / 1000
        if allowance.used > allowance.most:
            self.limited += 1
            allowance.not_before = allowance.end
            answer = json_answer({"message": "You are being rate limited.", "retry_after": wait, "global": False}, 429)
            answer.headers |= {"Retry-After": math.ceil(wait), "X-RateLimit-Scope": "user", "Via": "1.1 google"}
        else:
            answer = getattr(self, f"_{name}")(body, *ids)
        if answer.status:
            answer.headers |= {"X-RateLimit-Limit": 5, "X-RateLimit-Remaining": max(0, 5 - allowance.used)}
            answer.headers |= {"X-RateLimit-Bucket": name, "X-RateLimit-Reset-After": wait}
        return answer

    def _get_user(self, _):
        return json_answer(ME)

    def _get_guilds(self, _):
        return json_answer([{"id": GUILD, "name": "Home"}] if self.is_in_guild else [])

    def _get_application(self, _):
        application = {"id": APPLICATION, "name": "Helper", "description": "", "icon": None, "verify_key": "00"}
        application |= {"bot_public": False, "bot_require_code_grant": False, "owner": _user(ANA), "bot": ME}
        return json_answer(application | {"flags": 1 << 19 if self.has_intent else 0})

    def _get_gateway(self, _):
        limit = {"total": 1000, "remaining": self.sessions_left, "reset_after": 14400000, "max_concurrency": 1}
        return json_answer({"url": f"ws://{self.origin}", "shards": 1, "session_start_limit": limit})

    def _get_roles(self, _):
        return json_answer(_ROLES)

    def _get_channel(self, _, room):
        return json_answer(self._channels[room])

    def _create_dm(self, body):
        if str(body["recipient_id"]) in self._channels:
            return failure(400, "Invalid Recipient(s)", 50033)
        return json_answer(self._channels[self.room_of(body["recipient_id"])])

    def _put_commands(self, commands):
        entries = [entry for command in commands for entry in (command, *command.get("options", []))]
        for entry in entries:
            if not re.fullmatch(r"[-_'a-z0-9]{1,32}", entry["name"]) or not 1 <= len(entry["description"]) <= 100:
                return self._refuse(f"a wrong command or option: {entry}")
        if len(commands) > 100 or len({each["name"] for each in commands}) < len(commands):
            return self._refuse("too many commands, or one twice")
        known = {"application_id": APPLICATION, "type": 1, "version": "1"}
        self.menu = [known | command | {"id": self._new_id()} for command in commands]
        return json_answer(self.menu)

    def _typing(self, _, _room):
        return _NO_CONTENT

    def _callback(self, body, number, token):
        interaction = self._interactions.get(number)
        if not interaction or interaction["token"] != token:
            return self._refuse("Unknown interaction", 404, 10062)
        if interaction.get("is_answered"):
            return failure(400, "Interaction has already been acknowledged.", 40060)
        if body["type"] not in ((4, 5, 6, 7) if interaction["type"] == 3 else (4, 5)):
            return self._refuse("a wrong type of callback")
        if fault := _fault_in(body.get("data", {})):
            return self._refuse(fault)
        interaction["is_answered"] = True
        self.receipts.append(body | {"pinged": _pinged(body.get("data", {}))})
        return json_answer({"interaction": {"id": number, "type": interaction["type"]}})

    def _get_messages(self, query, room):
        limit = int(query.get("limit", 50))
        if not 1 <= limit <= 100 or set(query) - {"after", "limit"}:
            return self._refuse(f"a wrong query: {query}")
        later = [each for each in self._history[room] if int(each["id"]) > int(query.get("after", 0))]
        page = later[:limit] if "after" in query else later[-limit:]
        return json_answer([{key: each[key] for key in each if key != "nonce"} for each in reversed(page)])

    def _find(self, room, number):
        return next((each for each in self._history[room] if each["id"] == number), None)

    def _create_message(self, body, room):
        upload, nonce = body.get("document"), body.get("nonce")
        if fault := _fault_in(body):
            return self._refuse(fault)
        if not (body.get("content") or "").strip() and not upload:
            return self._refuse("Cannot send an empty message", code=50006)
        if any(each["id"] in self.blocked for each in self._channels[room].get("recipients", [])):
            return failure(403, "Cannot send messages to this user", 50007)
        if upload and len(upload.data) > self.max_upload:
            return failure(413, "Request entity too large", 40005)
        if body.get("enforce_nonce") and nonce in self._nonces:
            earlier = self._find(room, self._nonces[nonce])
            return json_answer(earlier) if earlier else failure(404, "Unknown Message", 10008)
        fields = {key: body[key] for key in ("nonce", "flags", "components", "message_reference") if body.get(key)}
        reference = body.get("message_reference")
        if reference and not self._find(room, str(reference["message_id"])):
            if reference.get("fail_if_not_exists", True):
                return self._refuse("replies to a message that has gone")
            del fields["message_reference"]
        if upload:
            fields["attachments"] = [self.attachment(upload.name, upload.data, upload.media_type)]
        message = self._add_message(room, ME, (body.get("content") or "").strip(), fields | {"pinged": _pinged(body)})
        self._nonces[nonce] = message["id"]
        if upload:
            self.documents.append(message | {"document": upload})
        else:
            self.sent.append(message)
            self._note_version(message)
        return json_answer(message)

    def _edit_message(self, body, room, number):
        message = self._find(room, number)
        if not message:
            return failure(404, "Unknown Message", 10008)
        if fault := _fault_in(body) or (message["author"] != ME and "edits another's message"):
            return self._refuse(fault)
        if "content" in body:
            message.update(self._content(body["content"].strip()), pinged=_pinged(body))
        message.update({key: body[key] for key in ("flags", "components") if key in body}, edited_timestamp=_now())
        self._note_version(message)
        self.deliver(message, "MESSAGE_UPDATE")
        return json_answer(message)

    def _delete_message(self, _, room, number):
        message = self._find(room, number)
        if not message:
            return failure(404, "Unknown Message", 10008)
        self.delete(message)
        return _NO_CONTENT
