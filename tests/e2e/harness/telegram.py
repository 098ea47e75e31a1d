"""A strict stand-in for Telegram's Bot API: offsets, one poller, lengths, entities, drafts, buttons and flood limits.

    def test_it_answers(make_server, make_bot):
        telegram = make_server(Telegram)
        Serving(make_bot(channels=[telegram.entry(allow=[111])]))
        telegram.say(111, "hi")
        assert telegram.wait_for_texts(111, 1) == [echo("hi")]

A request that a careful client would never make fails the test, unless it calls `take_refusals()`.
"""

import collections
import itertools
import json
import math
import re
import threading
import time
from urllib.parse import urlsplit

from .forms import read_form
from .http_server import HttpServer
from .script import CUT, Raw
from .waiting import wait_until

TOKEN = "4242:secret-of-the-bot_XYZ"
READING_TIME = 0.3  # Seconds.
ME = {"id": 4242, "is_bot": True, "first_name": "Helper", "username": "Helper_bot"}
ENTITY_TYPES = {"bold", "italic", "strikethrough", "code", "pre", "blockquote", "text_link"}
DRAFT_PARAMETERS = {"chat_id", "message_thread_id", "draft_id", "text", "entities", "can_stop", "keep_on_stop"}
LOSE_ANSWER = "takes the message, and then breaks off its answer"


def failure(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    body |= {"parameters": parameters} if parameters else {}
    headers = {"Retry-After": str(parameters["retry_after"])} if "retry_after" in parameters else {}
    return Raw(json.dumps(body).encode(), status=status, headers={"Content-Type": "application/json"} | headers)


def _success(result):
    return Raw(json.dumps({"ok": True, "result": result}).encode(), headers={"Content-Type": "application/json"})


def _units(text):
    return text.encode("utf-16-le")


def styled(message):
    """(type, text) for each entity. One that cuts a character in half fails."""
    units = _units(message["text"])
    return [
        (each["type"], units[2 * each["offset"] : 2 * (each["offset"] + each["length"])].decode("utf-16-le"))
        for each in message.get("entities", [])
    ]


def pings(message):
    """The user names that Telegram would find in it by itself."""
    text = message["text"]
    for kind, words in styled(message):
        text = text.replace(words, " ", 1) if kind in ("code", "pre") else text
    return re.findall(r"\B@(\w{2,32})", text, re.ASCII)


def _fault_in(message):
    length = len(_units(message["text"])) // 2
    entities = message.get("entities", [])
    if not message["text"].strip():
        return "message text is empty"
    if length > 4096:
        return "message is too long"
    if "parse_mode" in message or len(entities) > 100:
        return "can't parse entities"
    if any(not label or not 1 <= len(value.encode()) <= 64 for label, value in buttons(message).items()):
        return "BUTTON_DATA_INVALID"
    ranges = [(each["offset"], each["offset"] + each["length"]) for each in entities]
    if any(not 0 <= start < end <= length for start, end in ranges) or any(
        a < c < b < d for (a, b), (c, d) in itertools.permutations(ranges, 2)
    ):
        return "can't parse entities: wrong range"
    return next((f"unsupported entity {kind}" for kind, _ in styled(message) if kind not in ENTITY_TYPES), None)


def buttons(message):
    """The value of each of its buttons, by label."""
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


def _content(message):
    return message["text"], message.get("entities", []), buttons(message)


def _chat(chat):
    return {"id": chat, "type": "supergroup" if chat < 0 else "private"}


class Telegram(HttpServer):
    """`sent` and `documents` have the parameters of what it took, and `calls` each request's (method, parameters).

    An edit changes its message in `sent`, and a deletion takes it out. `previews` has the draft that each direct chat
    shows now, and `frames` every message, edit and draft that was ever shown, with its time as `at`.
    `files` has the bytes that it serves, by id, or None for a file that has gone.
    `trouble[METHOD]` is a queue of `Raw`s, or `LOSE_ANSWER`, to answer with first.
    With `flood_limits`, a chat takes one message or edit a second, a group 20 a minute, and all together 30 a second.
    Telegram names no limit for drafts, so they count as messages. `floods` counts the answers of 429.
    """

    def __init__(self, flood_limits=True):
        self.flood_limits = flood_limits
        self.sent, self.calls, self.updates = [], [], []
        self.documents, self._last_sent = [], 0
        self.trouble = collections.defaultdict(collections.deque)
        self.files, self.blocked, self.moved = {}, set(), {}
        self.previews, self.frames, self.floods = {}, [], 0
        self.menu, self.spinners = None, set()
        self.has_webhook = False
        self.next_update_id = 5000
        self._message_ids, self._polls = itertools.count(1), 0
        self._times, self._not_before = collections.defaultdict(list), {}
        self._changed, self._refusals = threading.Condition(), []
        super().__init__(self._answer)
        self.url = f"http://127.0.0.1:{self.port}"

    def entry(self, **options):
        return {"telegram": {"token": TOKEN, "url": self.url} | options}

    def say(self, user, text=None, chat=None, name="Ana", **fields):
        """Queues a message from `user`, in their direct chat or the group `chat`. Returns the update."""
        # An answer that overtook the bot's own request would count as sent before the question was shown.
        if text and text.startswith(("/approve", "/deny")):
            time.sleep(max(0, self._last_sent + READING_TIME - time.monotonic()))
        with self._changed:
            message = {
                "message_id": next(self._message_ids),
                "date": int(time.time()),
                "from": {"id": user, "is_bot": False, "first_name": name},
                "chat": {"id": chat, "type": "supergroup"} if chat else {"id": user, "type": "private"},
            }
            update = {"update_id": self.next_update_id, "message": message | ({"text": text} if text else {}) | fields}
            self.next_update_id += 1
            self.deliver(update)
        return update

    def at_once(self):
        """What is said in its `with` block comes in one delivery."""
        return self._changed

    def _update(self, kind, content):
        with self._changed:
            self.deliver({"update_id": self.next_update_id, kind: content})
            self.next_update_id += 1

    def edit(self, update, text=None, **fields):
        """Changes the message of an update that `say` gave."""
        changes = ({"text": text} if text else {}) | fields
        self._update("edited_message", update["message"] | {"edit_date": int(time.time())} | changes)

    def press(self, user, message, value, name="Ana"):
        """Presses a button of a message from `sent`, as a client may that still shows it."""
        shown = {"message_id": message["message_id"], "date": 1, "from": ME, "chat": _chat(message["chat_id"])}
        if "message_thread_id" in message:
            shown |= {"message_thread_id": message["message_thread_id"], "is_topic_message": True}
        query = {"id": f"q{self.next_update_id}", "from": {"id": user, "is_bot": False, "first_name": name}}
        self.spinners.add(query["id"])
        self._update("callback_query", query | {"message": shown, "chat_instance": "1", "data": value})

    def stop_draft(self, chat):
        draft = self.previews[chat]
        assert draft["can_stop"]
        self._update("stopped_message_generation", {"chat": _chat(chat), "draft_id": draft["draft_id"]})

    def showing(self, chat):
        """The texts that the chat shows now, with its draft."""
        with self._changed:
            return self.texts(chat) + ([self.previews[chat].get("text", "")] if chat in self.previews else [])

    def deliver(self, update):
        with self._changed:
            self.updates.append(update)
            self._changed.notify_all()

    def messages(self, chat):
        return [message for message in self.sent if message["chat_id"] == chat]

    def texts(self, chat):
        return [message["text"] for message in self.messages(chat)]

    def wait_for_texts(self, chat, count):
        wait_until(lambda: len(self.texts(chat)) >= count, f"message {count} to {chat}")
        return self.texts(chat)

    def ask(self, user, text=None, chat=None, **fields):
        """The next message to that chat."""
        count = len(self.texts(chat or user))
        self.say(user, text, chat, **fields)
        return self.wait_for_texts(chat or user, count + 1)[count]

    def wait_until_acknowledged(self):
        wait_until(lambda: not self.updates, "the updates to be acknowledged")

    def count(self, method):
        return sum(name == method for name, _ in self.calls)

    def take_refusals(self):
        taken, self._refusals = self._refusals, []
        return taken

    def close(self):
        with self._changed:
            self.closing.set()
            self._changed.notify_all()
        super().close()

    def _refuse(self, why):
        self._refusals.append(why)
        return failure(400, f"Bad Request: {why}")

    def _answer(self, request):
        if request.target.startswith(f"/file/bot{TOKEN}/photos/"):
            data = self.files[request.target.rpartition("/")[2]]
            return failure(404, "Not Found") if data is None else Raw(data, headers={"Content-Type": "image/png"})
        bot, _, method = request.target.rpartition("/")
        if bot != f"/bot{TOKEN}":
            return failure(401, f"Unauthorized: {bot}")
        if method == "sendDocument":
            form = read_form(request)
            parameters = {name: value if name == "document" else json.loads(value) for name, value in form.items()}
        elif (request.method, request.headers["Content-Type"]) == ("POST", "application/json"):
            parameters = json.loads(request.body)
        else:
            return self._refuse("not a POST of JSON")
        with self._changed:
            self.calls.append((method, parameters))
            trouble = self.trouble[method].popleft() if self.trouble[method] else None
            if isinstance(trouble, Raw):
                return trouble
            answer = getattr(self, f"_{method}")(parameters)
            return Raw(b'{"ok"', CUT) if trouble is LOSE_ANSWER else answer

    def _getMe(self, _):
        return _success(ME)

    def _getWebhookInfo(self, _):
        return _success({"url": "https://example.org/hook" if self.has_webhook else "", "pending_update_count": 0})

    def _deleteWebhook(self, parameters):
        self.has_webhook = False
        return self._refuse("drops the backlog") if parameters.get("drop_pending_updates") else _success(True)

    def _sendChatAction(self, parameters):
        return _success(True) if parameters["action"] == "typing" else self._refuse("wrong action")

    def _getFile(self, parameters):
        if parameters["file_id"] not in self.files:
            return failure(400, "Bad Request: file is too big")
        return _success({"file_id": parameters["file_id"], "file_path": f"photos/{parameters['file_id']}"})

    def _getUpdates(self, parameters):
        if self.has_webhook:
            return failure(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = parameters.get("offset", 0)
        if offset < 0 or "message" not in parameters.get("allowed_updates", []):
            return self._refuse("a poll that loses messages")
        self._polls += 1
        mine = self._polls
        self._changed.notify_all()

        def is_over():
            self.updates[:] = [update for update in self.updates if update["update_id"] >= offset]
            self.updates[:] = [update for update in self.updates if update.keys() & set(parameters["allowed_updates"])]
            return self.updates or self.closing.is_set()

        self._changed.wait_for(lambda: self._polls != mine or is_over(), min(parameters.get("timeout", 0), 50))
        if self._polls != mine:
            return failure(409, "Conflict: terminated by other getUpdates request")
        return _success(self.updates[: parameters.get("limit", 100)])

    def _flood_wait(self, chat, now):
        limits = [(chat, 1, 1), (None, 30, 1)] + ([(chat, 20, 60)] if chat < 0 else [])
        waits = [self._times[key][-most] + span - now for key, most, span in limits if len(self._times[key]) >= most]
        return math.ceil(max(waits, default=0)) if self.flood_limits else 0

    def _sendDocument(self, parameters):
        if not parameters["document"].data:
            return failure(400, "Bad Request: file must be non-empty")
        if moved := self.moved.get(parameters["chat_id"]):
            return failure(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=moved)
        self.documents.append(parameters)
        return _success({"message_id": next(self._message_ids), "from": ME})

    def _show(self, message):
        """Counts a message, an edit or a draft as shown, or returns the answer that turns it down."""
        chat, now = message["chat_id"], time.monotonic()
        if message.get("text") != "" and (fault := _fault_in(message)):
            return self._refuse(fault)
        if now < self._not_before.get(chat, 0):
            return self._refuse("sent again before retry_after")
        if chat in self.blocked:
            return failure(403, "Forbidden: bot was blocked by the user")
        if chat in self.moved:
            return failure(400, "Bad Request: group chat was upgraded", migrate_to_chat_id=self.moved[chat])
        links = [urlsplit(each["url"]) for each in message.get("entities", []) if "url" in each]
        if any(link.scheme.startswith("http") and "." not in link.netloc for link in links):
            return failure(400, "Bad Request: entity URL is invalid: Wrong HTTP URL")
        if (wait := self._flood_wait(chat, now)) > 0:
            self.floods += 1
            self._not_before[chat] = now + wait - 0.01
            return failure(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        self._times[chat].append(now)
        self._times[None].append(now)
        self.frames.append(message | {"at": now})
        return None

    def _sendMessage(self, message):
        if refusal := self._show(message) if message["text"] else self._refuse("message text is empty"):
            return refusal
        self.sent.append(message | {"message_id": next(self._message_ids)})
        self.previews.pop(message["chat_id"], None)
        self._last_sent = time.monotonic()
        return _success({"message_id": self.sent[-1]["message_id"], "from": ME, "text": message["text"]})

    def _sendMessageDraft(self, draft):
        if draft["chat_id"] < 0 or not isinstance(draft["draft_id"], int) or draft["draft_id"] == 0:
            return self._refuse("a draft needs a private chat and an id")
        if unknown := draft.keys() - DRAFT_PARAMETERS:
            return self._refuse(f"a draft takes no {unknown}")
        if refusal := self._show({"text": ""} | draft):
            return refusal
        self.previews[draft["chat_id"]] = draft
        return _success(True)

    def _find(self, address):
        own = (each for each in self.messages(address["chat_id"]) if each["message_id"] == address["message_id"])
        return next(own, None)

    def _editMessageText(self, edit):
        if (message := self._find(edit)) is None:
            return failure(400, "Bad Request: message to edit not found")
        if _content(edit) == _content(message):
            return failure(400, "Bad Request: message is not modified: specified new message content is the same")
        if refusal := self._show(edit) if edit["text"] else self._refuse("message text is empty"):
            return refusal
        for name in ("entities", "reply_markup", "link_preview_options"):
            message.pop(name, None)
        message.update(edit)
        self._last_sent = time.monotonic()
        return _success({"message_id": message["message_id"], "from": ME, "text": message["text"]})

    def _editMessageReplyMarkup(self, edit):
        if (message := self._find(edit)) is None or buttons(message) == buttons(edit):
            return failure(400, "Bad Request: message is not modified")
        message["reply_markup"] = edit.get("reply_markup", {})
        return _success({"message_id": message["message_id"], "from": ME, "text": message["text"]})

    def _deleteMessage(self, address):
        if (message := self._find(address)) is None:
            return failure(400, "Bad Request: message to delete not found")
        self.sent.remove(message)
        return _success(True)

    def _answerCallbackQuery(self, answer):
        if answer["callback_query_id"] not in self.spinners:
            return failure(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.spinners.remove(answer["callback_query_id"])
        return _success(True)

    def _setMyCommands(self, parameters):
        menu = {each["command"]: each["description"] for each in parameters["commands"]}
        if len(menu) > 100 or not all(re.fullmatch(r"[a-z0-9_]{1,32}", name) for name in menu):
            return self._refuse("BOT_COMMAND_INVALID")
        if not all(1 <= len(description) <= 256 for description in menu.values()):
            return self._refuse("BOT_COMMAND_DESCRIPTION_INVALID")
        self.menu = menu
        return _success(True)
