"""A client for /v1/ of a `Serving`.

With OPENAI_SCHEMAS naming a JSON Schema file whose `$defs` are the schemas of OpenAI's OpenAPI description, each body,
event and error is validated too. tests/outside/ checks them against the official SDK's types.
"""

import functools
import json
import os
import re
from pathlib import Path

import jsonschema

from .files import bytes_under
from .waiting import wait_until

_SCHEMA_OF_PATH = [
    (r"/v1/responses/\w+/input_items", "ResponseItemList"),
    (r"/v1/responses", "Response"),
    (r"/v1/chat", "CreateChatCompletionResponse"),
    (r"/v1/conversations/\w+/items/", "ConversationItem"),
    (r"/v1/conversations/\w+/items", "ConversationItemList"),
    (r"/v1/conversations", "ConversationResource"),
]


@functools.cache
def _validator(name):
    return jsonschema.Draft202012Validator(
        {"$defs": json.loads(Path(os.environ["OPENAI_SCHEMAS"]).read_text())["$defs"], "$ref": f"#/$defs/{name}"}
    )


def _checked(value, name):
    if name and os.environ.get("OPENAI_SCHEMAS"):
        _validator(name).validate(value)
    return value


def _schema_of(method, path):
    if method != "DELETE":
        return next((name for pattern, name in _SCHEMA_OF_PATH if re.match(pattern, path)), None)
    if "/conversations/" in path:
        return "ConversationResource" if "/items/" in path else "DeletedConversationResource"
    return None


def text_of(response):
    messages = (item for item in response["output"] if item["type"] == "message")
    return "".join(part["text"] for message in messages for part in message["content"])


def streamed_text(events):
    return "".join(event["delta"] for event in events if event["type"] == "response.output_text.delta")


class Events:
    """An iterator over a response's events, parsed."""

    def __init__(self, stream):
        assert stream.status == 200, stream.read().text
        self._stream, self.close = stream, stream.close

    def __iter__(self):
        return self

    def __next__(self):
        event = next(self._stream)
        assert event.json["type"] == event.name
        return _checked(event.json, "ResponseStreamEvent")

    def until_text(self, text):
        """The events up to the one with which `text` has been streamed."""
        events = []
        while streamed_text(events) != text:
            events.append(next(self))
        return events


class Api:
    """`call` gives the body of a success, and `refusal` the status and error of a failure."""

    def __init__(self, serving, user="ana", model="bot"):
        self.serving, self.client, self.model = serving, serving.client(user), model

    def call(self, method, path, body=None, headers=None):
        response = self.client.request(method, path, body, headers)
        assert response.status == 200, response.text
        return _checked(response.json, _schema_of(method, path))

    def refusal(self, method, path, body=None, headers=None):
        response = self.client.request(method, path, body, headers)
        assert response.status >= 400, response.text
        return response.status, _checked(response.json, "ErrorResponse")["error"]

    def _request(self, input, key, fields):
        return {"model": self.model, "input": input} | fields, {"Idempotency-Key": key} if key else None

    def create(self, input, key=None, **fields):
        return self.call("POST", "/v1/responses", *self._request(input, key, fields))

    def refused(self, input, key=None, **fields):
        return self.refusal("POST", "/v1/responses", *self._request(input, key, fields))

    def stream(self, input, key=None, **fields):
        return Events(
            self.client.stream("POST", "/v1/responses", *self._request(input, key, fields | {"stream": True}))
        )

    def resume(self, response_id, after=None):
        query = "" if after is None else f"&starting_after={after}"
        return Events(self.client.stream("GET", f"/v1/responses/{response_id}?stream=true{query}"))

    def retrieve(self, response_id):
        return self.call("GET", f"/v1/responses/{response_id}")

    def finished(self, response_id):
        wait_until(lambda: self.retrieve(response_id)["status"] != "in_progress", "the response to end")
        return self.retrieve(response_id)

    def conversation(self, **fields):
        return self.call("POST", "/v1/conversations", fields)["id"]

    def items(self, conversation, query="order=asc&limit=100"):
        return self.call("GET", f"/v1/conversations/{conversation}/items?{query}")["data"]

    def chat(self, messages, **fields):
        return self.call("POST", "/v1/chat/completions", {"model": self.model, "messages": messages} | fields)

    def chat_chunks(self, messages, **fields):
        """Parsed, but for a last "[DONE]"."""
        body = {"model": self.model, "messages": messages, "stream": True} | fields
        chunks = [event.data for event in self.client.stream("POST", "/v1/chat/completions", body)]
        parsed = [chunk if chunk == "[DONE]" else json.loads(chunk) for chunk in chunks]
        for chunk in parsed:
            if chunk != "[DONE]":
                _checked(chunk, "ErrorResponse" if "error" in chunk else "CreateChatCompletionStreamResponse")
        return parsed


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def output(call, text):
    return {"type": "function_call_output", "call_id": call["call_id"], "output": text}


def with_fallback(bot):
    """Its model then falls back to a second one on the same server."""
    models = bot.config["models"]
    models["spare"] = dict(models["main"])
    models["main"]["fallback"] = ["spare"]
    bot.save()
    return bot


def stored_bytes(bot):
    return bytes_under(bot.store_folder)


WEATHER = {
    "type": "function",
    "name": "weather",
    "description": "The weather.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
