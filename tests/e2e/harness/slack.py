"""A strict stand-in for Slack's Web API and Socket Mode: envelopes, scopes, history, blocks, files and rate limits.

    def test_it_answers(make_server, make_bot):
        slack = make_server(Slack)
        Serving(make_bot(channels=[slack.entry(allow=[ANA])]))
        slack.say(ANA, "hi")
        assert slack.wait_for_texts(ANA, 1) == [echo("hi")]

The app has the scopes, events and command of the manual's manifest. A request that a careful client would never make
fails the test, unless it calls `take_refusals()`.
"""

import contextlib
import html
import itertools
import json
import math
import re
import time
from urllib.parse import parse_qsl, urlsplit

from .chat_platform import ChatPlatform, json_answer
from .forms import Upload
from .program import ROOT
from .script import Raw
from .waiting import wait_until

TOKEN, APP_TOKEN = "xoxb-secret-of-the-bot", "xapp-secret-of-the-app"
ANA, BEN, STRANGER, GROUP, TEAM = "U111", "U222", "U999", "C600", "T500"
ME = {"user_id": "U4242", "bot_id": "B4242", "user": "helper", "team_id": TEAM, "team": "Home"}
MENTION = f"<@{ME['user_id']}>"
MANIFEST = json.loads(re.search(r"```json\n(.*?)```", (ROOT / "docs/slack.md").read_text(), re.DOTALL)[1])
# By `channel_type`: how its scopes and events are named, and how `types` names it.
_KINDS = {
    "im": ("im", "im"),
    "mpim": ("mpim", "mpim"),
    "group": ("groups", "private_channel"),
    "channel": ("channels", "public_channel"),
}
# Each method's scope, in which {} is the kind of conversation, and how often it may be called in a minute.
_METHODS = {
    "auth.test": (None, 600),
    "apps.connections.open": (None, 60),
    "chat.postMessage": ("chat:write", None),
    "chat.update": ("chat:write", 50),
    "chat.delete": ("chat:write", 50),
    "conversations.history": ("{}:history", 50),
    "conversations.replies": ("{}:history", 50),
    "conversations.info": ("{}:read", 50),
    "conversations.open": ("im:write", 50),
    "users.conversations": (None, 50),
    "users.info": ("users:read", 100),
    "files.info": ("files:read", 100),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.completeUploadExternal": ("files:write", 100),
}
_STYLES = {"bold": "bold", "italic": "italic", "strike": "strikethrough", "code": "code"}
_PARTS = {"rich_text_section": None, "rich_text_quote": "blockquote", "rich_text_preformatted": "pre"}


def failure(error, **more):
    return json_answer({"ok": False, "error": error} | more)


def rate_limited(seconds):
    return json_answer({"ok": False, "error": "ratelimited"}, 429, {"Retry-After": seconds})


def _success(**fields):
    return json_answer({"ok": True} | fields)


def _parts(message):
    return [part for block in message.get("blocks", []) if block["type"] == "rich_text" for part in block["elements"]]


def _words(part):
    return "".join(each.get("text", each.get("url", "")) for each in part["elements"])


def styled(message):
    """(type, text) for each styled part, with Telegram's names for the types."""
    found = []
    for part in _parts(message):
        found += [(_PARTS[part["type"]], _words(part))] if _PARTS[part["type"]] else []
        for each in part["elements"]:
            found += [(_STYLES[style], each["text"]) for style, is_on in each.get("style", {}).items() if is_on]
            found += [("text_link", each["text"])] if each["type"] == "link" else []
    return found


def pings(message):
    """Whom it notified, when it was posted or last edited."""
    return message["pinged"]


def buttons(message):
    """Each one's value by its label."""
    rows = [block for block in message.get("blocks", []) if block["type"] == "actions"]
    return {each["text"]["text"]: each["value"] for row in rows for each in row["elements"]}


def _is_true(value):
    return value in (True, 1, "true", "1")


def _pinged(arguments, default_parse):
    text = arguments.get("text", "")
    found = re.findall(r"<[@!][^>]*>", text)
    if arguments.get("parse", default_parse) != "none" or _is_true(arguments.get("link_names")):
        found += re.findall(r"\B@\w+", text)
    elements = [each for part in _parts(arguments) for each in part["elements"]]
    return found + [each["type"] for each in elements if each["type"] in ("broadcast", "user", "usergroup")]


def _fault_in(arguments):
    blocks = arguments.get("blocks", [])
    if len(arguments.get("text", "").encode()) > 4000:
        return "msg_too_long"
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > 13000:
        return "msg_blocks_too_long"
    actions = [each for block in blocks if block["type"] == "actions" for each in block["elements"]]
    is_sound = (
        all(block["type"] in ("rich_text", "actions") and block["elements"] for block in blocks)
        and all(len(block.get("block_id", "")) <= 255 for block in blocks)
        and all(part["type"] in _PARTS and part["elements"] for part in _parts(arguments))
        and all(each.get("text") != "" for part in _parts(arguments) for each in part["elements"])
        and all(each["text"]["type"] == "plain_text" and len(each["text"]["text"]) <= 75 for each in actions)
        and len({each["action_id"] for each in actions}) == len(actions)
    )
    return None if is_sound else "invalid_blocks"


def _has_bad_link(arguments):
    links = [urlsplit(each["url"]) for part in _parts(arguments) for each in part["elements"] if "url" in each]
    return any(link.scheme.startswith("http") and "." not in link.netloc for link in links)


class Slack(ChatPlatform):
    """With `flood_limits`, a channel takes three posts in three seconds, and other methods keep to their tiers.

    `unacknowledged` has the envelopes that a new connection gets again, and `receipts` the answers to commands.
    A page of a list has at most `page_size` entries.
    """

    def __init__(self, flood_limits=True, page_size=200):
        self.page_size, self.scopes = page_size, set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.unacknowledged, self.receipts, self.sockets, self.file_entries = {}, [], [], {}
        self._rooms, self._history, self._names, self._uploads = {}, {}, {ME["user_id"]: "Helper"}, {}
        self._serials, self._tickets, self._last_time = itertools.count(1), set(), 0
        super().__init__(flood_limits)
        self.url = f"http://{self.origin}/api"
        self.add_channel(GROUP)

    def entry(self, **options):
        return {"slack": {"token": TOKEN, "app_token": APP_TOKEN, "url": self.url} | options}

    @property
    def is_connected(self):
        return bool(self.sockets)

    def add_channel(self, channel, kind="channel"):
        """A conversation that the bot is in. `kind` is a `channel_type`."""
        with self._lock:
            self._rooms.setdefault(channel, kind)
            self._history.setdefault(channel, [])
            return channel

    def room_of(self, chat):
        return self.add_channel("D" + chat[1:], "im") if chat[0] in "UW" else chat

    def attachment(self, name, data, media_type, **fields):
        """For `say(files=[...])`."""
        file = f"F{next(self._serials)}"
        self.files[file] = data
        url = f"http://{self.origin}/files-pri/{TEAM}-{file}/download/file"
        entry = {"id": file, "name": name, "mimetype": media_type, "size": len(data), "mode": "hosted"}
        self.file_entries[file] = (
            entry | {"is_external": False, "url_private": url, "url_private_download": url} | fields
        )
        return self.file_entries[file]

    def say(self, user, text=None, chat=None, name="Ana", reply_to=None, **fields):
        """A message from `user`, in their direct chat or in `chat`, in the thread of `reply_to`. Returns it.

        `text` is as on the wire, with its tags and escapes.
        """
        self._read_first(text)
        with self._lock:
            self._names[user] = name
            fields |= {"thread_ts": reply_to.get("thread_ts", reply_to["ts"])} if reply_to else {}
            fields |= {"subtype": "file_share"} if "files" in fields else {}
            return self._add_message(self.room_of(chat or user), {"user": user, "text": text or ""} | fields)

    def deliver(self, message):
        """Sends its event, perhaps again."""
        with self._lock:
            kind = self._rooms[message["channel"]]
            if f"message.{_KINDS[kind][0]}" not in MANIFEST["settings"]["event_subscriptions"]["bot_events"]:
                return
            event = message | {"event_ts": message["ts"], "channel_type": kind}
            installation = {"team_id": TEAM, "user_id": ME["user_id"], "is_bot": True, "is_enterprise_install": False}
            payload = {"type": "event_callback", "team_id": TEAM, "api_app_id": "A1", "authorizations": [installation]}
            self._push("events_api", payload | {"event": event, "event_id": f"Ev{next(self._serials)}"})

    def edit(self, message, text=None, **fields):
        """Without `text`, a change that no person has made, such as a link's preview."""
        with self._lock:
            before, now = dict(message), self._new_ts()
            message.update(fields)
            message.update({} if text is None else {"text": text, "edited": {"user": message["user"], "ts": now}})
            change = {"type": "message", "subtype": "message_changed", "hidden": True, "channel": message["channel"]}
            self.deliver(change | {"ts": now, "message": self._listed(message), "previous_message": before})

    def press(self, user, message, label, name="Ana"):
        assert MANIFEST["settings"]["interactivity"]["is_enabled"]
        (row,) = [block for block in message["blocks"] if block["type"] == "actions"]
        (button,) = [each for each in row["elements"] if each["text"]["text"] == label]
        with self._lock:
            self._names[user], room = name, message["channel"]
            payload = {"type": "block_actions", "user": {"id": user, "team_id": TEAM}, "team": {"id": TEAM}}
            payload |= {"channel": {"id": room}, "message": self._listed(message), "trigger_id": self._new_ts()}
            payload["container"] = {"type": "message", "message_ts": message["ts"], "channel_id": room}
            self._push("interactive", payload | {"actions": [button | {"block_id": "b", "action_ts": self._new_ts()}]})

    def command(self, user, line, chat=None, name="Ana"):
        """Gives a command such as "/model main" as "/confab model main"."""
        self._read_first(line)
        self.wait_until_connected()
        with self._lock:
            self._names[user] = name
            payload = {"command": MANIFEST["features"]["slash_commands"][0]["command"], "text": line[1:]}
            payload |= {"team_id": TEAM, "user_id": user, "channel_id": self.room_of(chat or user)}
            self._push("slash_commands", payload | {"trigger_id": self._new_ts()})

    def delete(self, message):
        with self._lock:
            for each in (self._history[message["channel"]], self.sent):
                each[:] = [other for other in each if other is not message]

    def messages(self, chat):
        """With those in its threads."""
        room = "D" + chat[1:] if chat[0] in "UW" else chat
        return [message for message in list(self.sent) if message["channel"] == room]

    def wait_until_acknowledged(self):
        wait_until(lambda: not self.unacknowledged, "the envelopes to be acknowledged")

    def signal(self, reason):
        """Tells the bot that its connection will end."""
        self.sockets[-1].send({"type": "disconnect", "reason": reason, "debug_info": {"host": "wss-1"}})

    def disconnect(self):
        with self._lock:
            while self.sockets:
                self.sockets.pop().drop()

    def forget_events(self):
        """As after some minutes without a connection: Slack has given up on what was not acknowledged."""
        with self._lock:
            self.unacknowledged.clear()

    def _plain_text(self, message):
        text = ""
        for part in _parts(message):
            text += "\n" * (text[-1:] not in ("", "\n")) + _words(part)
        return text or html.unescape(message["text"])

    def _new_ts(self):
        self._last_time = max(self._last_time + 1, time.time_ns() // 1000)
        return f"{self._last_time // 10**6}.{self._last_time % 10**6:06}"

    def _find(self, room, ts):
        return next((each for each in self._history[room] if each["ts"] == ts), None)

    def _listed(self, message):
        return {key: value for key, value in message.items() if key not in ("channel", "pinged")}

    def _add_message(self, room, fields):
        message = {"type": "message", "channel": room, "ts": self._new_ts()} | fields
        if root := self._find(room, message.get("thread_ts")):
            root.update(thread_ts=root["ts"], latest_reply=message["ts"], reply_count=root.get("reply_count", 0) + 1)
            root["reply_users"] = list(dict.fromkeys([*root.get("reply_users", []), message["user"]]))[:5]
            message["parent_user_id"] = root["user"]
        self._history[room].append(message)
        self.deliver(message)
        return message

    # Socket Mode.

    def _push(self, kind, payload):
        envelope = {"envelope_id": f"envelope-{next(self._serials)}", "type": kind, "payload": payload}
        envelope["accepts_response_payload"] = kind == "slash_commands"
        if kind == "events_api":
            envelope |= {"retry_attempt": 0, "retry_reason": ""}
            self.unacknowledged[envelope["envelope_id"]] = json.loads(json.dumps(envelope))
        with contextlib.suppress(OSError, IndexError):
            self.sockets[-1].send(envelope)

    def _talk(self, upgrade):
        ticket = dict(parse_qsl(urlsplit(upgrade.target).query)).get("ticket")
        with self._lock:
            if ticket not in self._tickets or "Authorization" in upgrade.headers:
                self._refusals.append("a connection with a used ticket, or with a token")
                return upgrade.respond(400, {})
            self._tickets.remove(ticket)
            socket = upgrade.accept()
            self.sockets.append(socket)
            socket.send({"type": "hello", "num_connections": len(self.sockets), "connection_info": {"app_id": "A1"}})
        try:
            with self._lock:
                for envelope in self.unacknowledged.values():
                    socket.send(envelope | {"retry_attempt": 1, "retry_reason": "timeout"})
            while True:
                receipt = socket.receive()
                with self._lock:
                    self.unacknowledged.pop(receipt["envelope_id"], None)
                    self.receipts += [receipt["payload"]] if receipt.get("payload") else []
        finally:
            with self._lock:
                self.sockets[:] = [each for each in self.sockets if each is not socket]

    # HTTP.

    def _refuse(self, error):
        self._refusals.append(error)
        return failure(error)

    def _answer(self, request):
        address = urlsplit(request.target)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if address.path.startswith("/files-pri/"):
            if token != TOKEN:
                return Raw(status=302, headers={"Location": "/?redir=files-pri"})
            data = self.files[address.path.split("/")[2].partition("-")[2]]
            return data if isinstance(data, Raw) else Raw(status=404) if data is None else Raw(data)
        if address.path.startswith("/upload/"):
            self._uploads[address.path.rpartition("/")[2]]["data"] = request.body
            return Raw(b"OK - %d" % len(request.body))
        method = address.path.removeprefix("/api/")
        if method not in _METHODS:
            return self._refuse(f"unknown_method {method}")
        if token != (APP_TOKEN if method == "apps.connections.open" else TOKEN):
            return failure("not_allowed_token_type" if token in (TOKEN, APP_TOKEN) else "invalid_auth")
        arguments = dict(parse_qsl(address.query))
        if request.headers.get_content_type() != "application/json":
            arguments |= dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        elif method.startswith("chat.") or not request.body:
            arguments |= json.loads(request.body or "{}")
        else:
            return self._refuse("invalid_arguments: this method takes no JSON")
        arguments |= {key: json.loads(arguments[key]) for key in ("blocks", "files") if type(arguments.get(key)) is str}
        return self._call(method, arguments, lambda: self._route(method, arguments))

    def _route(self, method, arguments):
        scope, per_minute = _METHODS[method]
        room = arguments.get("channel", arguments.get("channel_id"))
        if room is not None and room not in self._rooms:
            return failure("channel_not_found")
        if scope and (needed := scope.format(room and _KINDS[self._rooms[room]][0])) not in self.scopes:
            return failure("missing_scope", needed=needed)
        allowance = self._allowance(method, per_minute, 60) if per_minute else self._allowance(room, 3, 3)
        if time.monotonic() < allowance.not_before:
            return self._refuse("sent again before Retry-After")
        wait = math.ceil(allowance.take())
        if self.flood_limits and allowance.used > allowance.most:
            self.limited += 1
            allowance.not_before = time.monotonic() + wait - 0.01
            return rate_limited(wait)
        if fault := _fault_in(arguments):
            return self._refuse(fault)
        if _has_bad_link(arguments):
            return failure("invalid_blocks")
        answer = getattr(self, "_" + method.replace(".", "_"))(arguments)
        answer.headers["X-OAuth-Scopes"] = ",".join(sorted(self.scopes))
        return answer

    def _page(self, name, entries, arguments):
        start = int(arguments.get("cursor") or 0)
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        more = {"has_more": end < len(entries), "response_metadata": {"next_cursor": str(end) * (end < len(entries))}}
        return _success(**{name: entries[start:end]}, **more)

    def _auth_test(self, _):
        return _success(**ME, url="https://home.slack.example/")

    def _apps_connections_open(self, _):
        assert MANIFEST["settings"]["socket_mode_enabled"]
        ticket = f"ticket-{next(self._serials)}"
        self._tickets.add(ticket)
        return _success(url=f"ws://{self.origin}/link/?ticket={ticket}&app_id=A1")

    def _users_info(self, arguments):
        user = arguments["user"]
        profile = {"display_name": "", "real_name": self._names.get(user, "Ben")}
        return _success(user={"id": user, "profile": profile})

    def _conversation(self, room):
        kind = self._rooms[room]
        return {"id": room, "is_im": kind == "im"} | ({"user": "U" + room[1:]} if kind == "im" else {"is_member": True})

    def _users_conversations(self, arguments):
        types = arguments.get("types", "public_channel").split(",")
        for name, kind in _KINDS.values():
            if kind in types and f"{name}:read" not in self.scopes:
                return failure("missing_scope", needed=f"{name}:read")
        rooms = [room for room, kind in self._rooms.items() if _KINDS[kind][1] in types]
        return self._page("channels", [self._conversation(room) for room in rooms], arguments)

    def _conversations_info(self, arguments):
        return _success(channel=self._conversation(arguments["channel"]))

    def _conversations_open(self, arguments):
        return _success(channel={"id": self.room_of(arguments["users"])})

    def _conversations_history(self, arguments):
        history = self._history[arguments["channel"]]
        roots = [each for each in history if each.get("thread_ts", each["ts"]) == each["ts"]]
        later = [self._listed(each) for each in roots if each["ts"] > arguments.get("oldest", "")]
        return self._page("messages", later[::-1], arguments)

    def _conversations_replies(self, arguments):
        first = self._find(arguments["channel"], arguments["ts"])
        if not first:
            return failure("thread_not_found")
        after = max(first["ts"], arguments.get("oldest", ""))
        history = self._history[arguments["channel"]]
        replies = [each for each in history if each.get("thread_ts") == first["ts"] and each["ts"] > after]
        return self._page("messages", [self._listed(each) for each in (first, *replies)], arguments)

    def _post(self, room, arguments, **fields):
        root = self._find(room, arguments.get("thread_ts"))
        if root and root.get("thread_ts", root["ts"]) != root["ts"]:
            self._refusals.append("thread_ts is a reply's")
        fields |= {"user": ME["user_id"], "bot_id": ME["bot_id"], "text": arguments.get("text", "")}
        fields |= {"blocks": arguments["blocks"]} if "blocks" in arguments else {}
        fields |= {"thread_ts": root["ts"]} if root else {}
        return self._add_message(room, fields | {"pinged": _pinged(arguments, "none")})

    def _chat_postMessage(self, arguments):
        room = arguments["channel"]
        if not arguments.get("text") and not arguments.get("blocks"):
            return self._refuse("no_text")
        if self._rooms[room] == "im" and "U" + room[1:] in self.blocked:
            return failure("cannot_dm_bot")
        message = self._post(room, arguments)
        self.sent.append(message)
        self._note_version(message)
        return _success(channel=room, ts=message["ts"], message=self._listed(message))

    def _chat_update(self, arguments):
        message = self._find(arguments["channel"], arguments["ts"])
        if not message:
            return failure("message_not_found")
        if message["user"] != ME["user_id"]:
            return self._refuse("cant_update_message")
        changes = {"blocks": arguments.get("blocks", []), "pinged": _pinged(arguments, "client")}
        self.edit(message, arguments.get("text", ""), **changes)
        self._note_version(message)
        return _success(channel=message["channel"], ts=message["ts"])

    def _chat_delete(self, arguments):
        message = self._find(arguments["channel"], arguments["ts"])
        if not message:
            return failure("message_not_found")
        self.delete(message)
        return _success(channel=message["channel"], ts=message["ts"])

    def _files_info(self, arguments):
        entry = self.file_entries.get(arguments["file"])
        return _success(file=entry) if entry else failure("file_not_found")

    def _files_getUploadURLExternal(self, arguments):
        if int(arguments["length"]) == 0 or not arguments["filename"]:
            return failure("missing_argument")
        file = f"F{next(self._serials)}"
        self._uploads[file] = arguments.copy()
        return _success(file_id=file, upload_url=f"http://{self.origin}/upload/{file}")

    def _files_completeUploadExternal(self, arguments):
        (file,) = arguments["files"]
        upload = self._uploads.pop(file["id"], {})
        if len(upload.get("data", b"")) != int(upload.get("length", -1)):
            return self._refuse("file_not_found")
        entry = self.attachment(upload["filename"], upload["data"], "application/octet-stream")
        message = self._post(arguments["channel_id"], arguments, files=[entry])
        self.documents.append(message | {"document": Upload(entry["name"], entry["mimetype"], upload["data"])})
        return _success(files=[file])
