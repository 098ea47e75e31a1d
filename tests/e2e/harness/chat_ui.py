"""A chat UI, which keeps its own conversation and sends all of it to a `Serving` each time."""

import json

from .api import assistant, user
from .serving import Serving


def keeping(*bots, **options):
    return Serving(*bots, flags=["--keep-chats", "--requests-per-minute", "1000000"], **options)


def dialogue_of(messages):
    """As a model server's request gives it."""
    return [(each["role"], each["content"] or "") for each in messages if each["role"] != "system"]


class Chat:
    """`fields` and `headers` go with each request. `conversation` is where the last reply was kept, or None."""

    def __init__(self, client, messages=(), headers=None, **fields):
        self.client, self.messages, self.headers = client, list(messages), headers
        self.fields, self.conversation = {"model": "bot"} | fields, None

    def post(self, messages, **fields):
        return self.client.post("/v1/chat/completions", self.fields | {"messages": messages} | fields, self.headers)

    def complete(self, messages, **fields):
        """The reply's message, for `messages` in place of its own."""
        response = self.post(messages, **fields)
        assert response.status == 200, response.text
        self.conversation = response.json.get("confab", {}).get("conversation")
        message = response.json["choices"][0]["message"]
        return {key: message[key] for key in ("role", "content", "tool_calls") if key in message}

    def say(self, text, **fields):
        self.messages.append(user(text))
        self.messages.append(self.complete(self.messages, **fields))
        return self.messages[-1]["content"]

    def stop_after(self, text, messages):
        """Hangs up once `text` has been streamed, and gives that as a message."""
        body = self.fields | {"messages": messages, "stream": True}
        stream, seen = self.client.stream("POST", "/v1/chat/completions", body, self.headers), ""
        while seen != text:
            chunk = json.loads(next(stream).data)
            seen += chunk["choices"][0]["delta"].get("content", "")
        self.conversation = chunk.get("confab", {}).get("conversation")
        stream.close()
        return assistant(text)
