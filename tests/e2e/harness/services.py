"""A scripted server for each way of reaching a model, behind the one interface of `ModelServer`."""

import email.message
import json
import threading
import types

from .anthropic import AnthropicMessages
from .chat_completions import ChatCompletions, ChatRequest, Refusal
from .gateway import ScriptedGateway, complete
from .model_server import echo
from .responses_server import ResponsesServer
from .script import CUT, HttpError, Reasoning, Reply


def _as_chat_messages(message):
    """A gateway's message in the form of Chat Completions."""
    role, parts = message["role"], message["content"]
    if role == "tool":
        return [{"role": role, "tool_call_id": part["id"], "content": part["text"]} for part in parts]
    content, calls = [], []
    for part in parts:
        if part["type"] == "tool_call":
            function = {"name": part["name"], "arguments": part["arguments"]}
            calls.append({"id": part["id"], "type": "function", "function": function})
        elif part["type"] == "image":
            url = f"data:{part['media_type']};base64,{part['data']}"
            content.append({"type": "image_url", "image_url": {"url": url}})
        else:
            content.append(part)
    return [{"role": role, "content": content} | ({"tool_calls": calls} if calls else {})]


class GatewayToChat(ScriptedGateway):
    """A gateway with a Chat Completions service behind it, whose rules therefore hold too.

    Its `requests` are `ChatRequest`s, and `answer` gives a `Reply` or an `HttpError` for each.
    """

    def __init__(self):
        super().__init__()
        self.requests, self._refusals, self._recording = [], [], threading.Lock()
        self.answer = lambda request: Reply(echo(request.last_user_text))
        self.default = self._steps

    @property
    def last(self):
        return self.requests[-1]

    def take_refusals(self):
        with self._recording:
            taken, self._refusals = self._refusals, []
        return taken

    def _steps(self, turn):
        messages = [each for message in turn.frame["messages"] for each in _as_chat_messages(message)]
        body = {"model": turn.frame["model"], "stream": True, "messages": messages}
        body["max_tokens"] = turn.frame.get("max_output_tokens", 0)
        body |= {key: turn.frame[key] for key in ["temperature"] if key in turn.frame}
        headers = email.message.Message()
        headers["Content-Type"] = "application/json"
        http = {"method": "POST", "target": "/chat/completions", "headers": headers, "body": json.dumps(body).encode()}
        with self._recording:
            self.requests.append(request := ChatRequest(types.SimpleNamespace(**http)))
            try:
                ChatCompletions().check(request, None, self.stated_windows.get(request.model))
                answer = self.answer(request)
            except Refusal as refusal:
                self._refusals.append(str(refusal))
                answer = refusal.error
        failure = {"type": "error", "code": "upstream_failed", "message": "the model failed", "retryable": False}
        if isinstance(answer, HttpError):
            return [failure]
        # The protocol carries no reasoning, and a reply outlives a mere drop.
        steps = [failure if piece is CUT else piece for piece in answer.pieces if not isinstance(piece, Reasoning)]
        return steps + ([complete(answer.finish)] if answer.finish else [])


class Service:
    """The model `name`, reached in one of the `WAYS`. `entry` goes under `models`."""

    WAYS = ("chat", "replay", "chain", "conversation", "anthropic", "gateway")

    def __init__(self, make_server, way, name, max_context=32768, **options):
        self.way, self.name = way, name
        if way == "gateway":
            self.server = make_server(kind=GatewayToChat)
        elif way in ("chat", "anthropic"):
            self.server = make_server(dialect=AnthropicMessages() if way == "anthropic" else ChatCompletions())
        else:
            self.server = make_server(kind=ResponsesServer)
            options["state"] = way
        self.server.stated_windows[name] = max_context
        self.entry = {"provider": self.server.dialect.provider, "url": self.server.url, "model": name}
        self.entry |= {"max_context": max_context, "max_output": 256} | options
        #: The `finish` of a `Reply` that ran into the limit on output.
        self.out_of_tokens = "max_tokens" if way == "anthropic" else "length"

    def answer_with(self, answer):
        """`answer` is a function from a request to a `Reply` or an `HttpError`."""
        setattr(self.server, "answer" if self.way == "gateway" else "default", answer)

    def script(self, *answers):
        """These come first, and echoes after them."""
        left = list(answers)
        self.answer_with(lambda request: left.pop(0) if left else Reply(echo(request.last_user_text)))
