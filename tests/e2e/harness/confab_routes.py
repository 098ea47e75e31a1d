"""A client for the routes under /confab/.

chat = Chat(Serving(make_bot()).client("ana"))
assert chat.say("Hi")["text"] == echo("Hi")
"""

import base64
from urllib.parse import quote

EVENTS = {"Accept": "text/event-stream"}
# One red pixel.
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")


def ok(response):
    assert response.status == 200, response.text
    return response.json


def with_fallback(bot):
    """A reply that breaks off is then asked for again, from the same server."""
    main = bot.config["models"]["main"]
    bot.config["models"] = {"main": main | {"fallback": ["spare"]}, "spare": main}
    bot.save()
    return bot


class Chat:
    """One conversation. A `route` is what follows its path."""

    def __init__(self, client, conversation="c", bot="bot"):
        self.client, self.path = client, f"/confab/bots/{bot}/conversations/{quote(conversation, safe='')}"

    def get(self, route=""):
        return self.client.get(self.path + route)

    def post(self, route, **fields):
        return self.client.post(self.path + route, fields)

    def stream(self, route, **fields):
        return self.client.stream("POST", self.path + route, fields, EVENTS)

    def follow(self, query=""):
        return self.client.stream("GET", f"{self.path}/events{query}")

    def delete(self):
        return self.client.delete(self.path)

    def say(self, text, **fields):
        return ok(self.post("/messages", text=text, **fields))["outcome"]

    def command(self, line):
        return ok(self.post("/commands", line=line))

    def turns(self, query=""):
        return ok(self.get(f"/turns{query}"))["turns"]

    def texts(self):
        messages = [message for turn in self.turns() for message in turn["messages"]]
        return [part["text"] for message in messages for part in message["content"] if part["type"] == "text"]
