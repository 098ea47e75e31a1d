"""OpenAI's Responses API with all that it keeps: stored responses, Conversations, WebSocket mode, background mode."""

import contextlib
import json
import re
from urllib.parse import parse_qsl, unquote

from .chat_completions import Refusal
from .model_server import ModelServer
from .response_items import require
from .responses import Conversation, Responses, ResponsesRequest, parse
from .script import CUT, STALL, Gate, HttpError, Raw, Reply
from .websocket import Closed, Upgrade

_ITEMS_PER_BATCH = 20


def _json(value):
    return Raw(json.dumps(value).encode(), headers={"Content-Type": "application/json"})


class ResponsesServer(ModelServer):
    """`make_server(kind=ResponsesServer)`. Its `dialect` has the stored responses and the conversations.

    `chores`           every `HttpRequest` that is no model call
    `before_chore`     if set, a function from such a request to an `HttpError` that answers it, or None
    `sockets`          every `WebSocket` so far, and `caches` what each remembers
    `socket_lifetime`  if set, a socket's time is up after this many responses
    """

    def __init__(self, **options):
        self.chores, self.sockets, self.caches = [], [], []
        self.before_chore = self.socket_lifetime = None
        super().__init__(dialect=Responses(), **options)

    @property
    def kept(self):
        """The ids of all that the service keeps: responses, conversations, and the items of deleted conversations."""
        ids = set(self.dialect.stored)
        for conversation_id, conversation in self.dialect.conversations.items():
            ids |= {item["id"] for item in conversation.items} if conversation.is_deleted else {conversation_id}
        return ids

    @property
    def uploaded(self):
        """The bytes of all bodies and WebSocket messages so far."""
        return sum(len(request.body) for request in self.requests + self.chores)

    def _answer(self, http):
        if http.headers.get("Upgrade", "").lower() == "websocket":
            with contextlib.suppress(Closed):
                self._serve_socket(http)
            return Raw(CUT, status=None)
        path, _, query = http.target.partition("?")
        if path.endswith("/responses"):
            return super()._answer(http)
        self.chores.append(http)
        if self.before_chore and (error := self.before_chore(http)):
            return self.dialect.write_error(error)
        with self._lock:
            try:
                self.dialect.check_key(http.headers, self.api_key)
                return self._route(http, path, dict(parse_qsl(query)))
            except Refusal as refusal:
                # Looking for what may be gone, or may be locked, is no fault of the client's.
                if refusal.error.status != 404 and refusal.error.code != "conversation_locked":
                    self._refusals.append(str(refusal))
                return self.dialect.write_error(refusal.error)

    def _route(self, http, path, query):
        routes = {
            "GET /v1/responses/([^/]+)": lambda name: self._resume(name, query),
            "POST /v1/responses/([^/]+)/cancel": self._cancel,
            "DELETE /v1/responses/([^/]+)": self._delete_response,
            "POST /v1/conversations": lambda: self._create_conversation(parse(http.body)),
            "DELETE /v1/conversations/([^/]+)": self._delete_conversation,
            "POST /v1/conversations/([^/]+)/items": lambda name: self._add_items(name, parse(http.body)["items"]),
            "GET /v1/conversations/([^/]+)/items": lambda name: self._list_items(name, query),
            "DELETE /v1/conversations/([^/]+)/items/([^/]+)": self._delete_item,
        }
        for pattern, handle in routes.items():
            if match := re.fullmatch(pattern, f"{http.method} {path}"):
                return handle(*map(unquote, match.groups()))
        raise Refusal(f"no route {http.method} {path}", status=405)

    def _background_response(self, name):
        response = self.dialect.made.get(name)
        is_kept = response and (name in self.dialect.stored or not response.request.json["store"])
        require(is_kept, f"Response with id {name!r} not found", status=404)
        require(response.request.json.get("background"), "only a background response can be resumed or cancelled")
        return response

    def _resume(self, name, query):
        require(query.get("stream") == "true", "this server only streams")
        return self.dialect.write_stream(self._background_response(name), int(query.get("starting_after", -1)))

    def _cancel(self, name):
        response = self._background_response(name)
        if response.status == "in_progress":
            response.status = "cancelled"
        return _json({"id": name, "status": response.status})

    def _delete_response(self, name):
        require(self.dialect.stored.pop(name, None), f"Response with id {name!r} not found", status=404)
        return _json({"id": name, "deleted": True})

    def _unlocked(self, name):
        conversation = self.dialect.conversation(name)
        conversation.check_unlocked()
        return conversation

    def _create_conversation(self, body):
        name = self.dialect.items.new_id("conv_")
        self.dialect.conversations[name] = Conversation()
        if body.get("items"):
            self._add_items(name, body["items"])
        return _json({"id": name, "object": "conversation"})

    def _delete_conversation(self, name):
        self._unlocked(name).is_deleted = True
        return _json({"id": name, "object": "conversation.deleted", "deleted": True})

    def _add_items(self, name, items):
        conversation = self._unlocked(name)
        require(1 <= len(items) <= _ITEMS_PER_BATCH, f"items: {len(items)} is not 1 to {_ITEMS_PER_BATCH}")
        for item in items:
            self.dialect.items.check_item(item)
        self.dialect.items.check_order(conversation.items + items)
        added = self.dialect.with_ids(items)
        conversation.items += added
        return _json({"object": "list", "data": added, "has_more": False})

    def _list_items(self, name, query):
        items, limit = self.dialect.conversation(name).items, int(query.get("limit", 20))
        require(1 <= limit <= 100, "limit must be 1 to 100")
        items = items if query.get("order") == "asc" else items[::-1]
        if "after" in query:
            items = items[[item["id"] for item in items].index(query["after"]) + 1 :]
        return _json({"object": "list", "data": items[:limit], "has_more": len(items) > limit})

    def _delete_item(self, name, item_id):
        conversation = self._unlocked(name)
        rest = [item for item in conversation.items if item["id"] != item_id]
        require(len(rest) < len(conversation.items), f"Item with id {item_id!r} not found", status=404)
        conversation.items = rest
        return _json({"id": name, "object": "conversation"})

    def _serve_socket(self, http):
        upgrade = Upgrade(http)
        try:
            self.dialect.check_key(http.headers, self.api_key)
        except Refusal as refusal:
            self._refusals.append(str(refusal))
            upgrade.respond(401, {"error": {"message": str(refusal), "code": refusal.error.code}})
            return
        socket, cache, served = upgrade.accept(), {}, 0
        self.sockets.append(socket)
        self.caches.append(cache)
        while message := socket.receive_text():
            if served == self.socket_lifetime:
                socket.send(self._error_event(HttpError(400, "60 minutes", "websocket_connection_limit_reached")))
                socket.close()
                return
            served += 1
            if not self._send_events(socket, self._events_for(http, message.encode(), cache)):
                return

    @staticmethod
    def _error_event(error):
        details = {"type": error.type or "invalid_request_error", "code": error.code, "message": error.message}
        return {"type": "error", "status": error.status, "error": details}

    def _events_for(self, http, body, cache):
        with self._lock:
            try:
                request = ResponsesRequest(http, body, cache)
                self.requests.append(request)
                self.dialect.check(request, self.api_key, self.max_context or self.stated_windows.get(request.model))
                answer = self._queue.popleft() if self._queue else self.default
            except Refusal as refusal:
                self._refusals.append(str(refusal))
                answer = refusal.error
        while callable(answer):
            answer = answer(request)
        if isinstance(answer, HttpError):
            cache.clear()
            return [self._error_event(answer)]
        if isinstance(answer, Raw):
            return answer.pieces
        reply = Reply(answer) if isinstance(answer, str) else answer
        return self.dialect.play(self.dialect.make_response(reply, request))

    def _send_events(self, socket, pieces):
        """Returns whether the socket can take another request."""
        for piece in pieces:
            if piece is STALL:
                socket.receive_text()
            if piece is CUT or piece is STALL:
                return False
            if not isinstance(piece, Gate):
                socket.send(piece)
                continue
            piece.arrivals.append(socket)
            while not piece.released.wait(0.02):
                if self.closing.is_set():
                    return False
        return True
