"""A bot that learns, remembers, reminds and has documents, and a client for what it keeps about a person."""

import json

from .confab_routes import ok
from .script import Call, Reply
from .waiting import wait_until

ANA_ON_TELEGRAM = 111
LESSONS = {"violin": "Plays the fiddle.", "Oslo": "Lives in Oslo."}


def learn(request):
    """As a model that knows LESSONS, and that a new home replaces the old."""
    lines = [json.loads(line) for line in request.last_user_text.splitlines() if line.startswith('{"')]
    homes = [line["id"] for line in lines if line.get("fact", "").startswith("Lives")]
    found = [
        {"text": fact, "message": line["message"], "replaces": homes if fact.startswith("Lives") else []}
        for line in lines
        for word, fact in LESSONS.items()
        if word in line.get("user", "")
    ]
    return json.dumps({"facts": found})


def remembering_bot(make_bot, make_server, telegram, plugins=(), **keys):
    scribe = make_server()
    scribe.default = learn
    bot = make_bot(
        model="main",
        plugins=[{"memory": {"learn": "scribe", "learn_every": 1}}, "reminders", *plugins],
        users={"ana": {"ids": ["ana", f"telegram:{ANA_ON_TELEGRAM}"], "timezone": "UTC"}, "olga": {"operator": True}},
        channels=[telegram.entry(allow=[ANA_ON_TELEGRAM, 222], stream=False)],
        **keys,
    )
    bot.config["models"]["scribe"] = bot.config["models"]["main"] | {"url": scribe.url, "model": "scribe"}
    scribe.stated_windows["scribe"] = bot.config["models"]["main"]["max_context"]
    bot.save()
    return bot


def script_remembering(server, fact):
    server.script(Reply(Call("remember", {"fact": fact})), "Noted.")


def script_reminding(server, text):
    server.script(Reply(Call("set_reminder", {"text": text, "when": "every day at 8:00"})), "Will do.")


class Memory:
    path = "/confab/bots/bot/memory"

    def __init__(self, client):
        self.client = client

    def items(self, name="facts"):
        """By their texts."""
        (found,) = (one for one in ok(self.client.get(self.path))["lists"] if one["name"] == name)
        return {item["text"]: item for item in found["items"]}

    def wait_for(self, text):
        wait_until(lambda: text in self.items(), f"the fact {text}")
        return self.items()[text]

    def correct(self, item, text, name="facts"):
        return self.client.post(f"{self.path}/{name}/{item['id']}", {"text": text, "version": item["version"]})

    def remove(self, item, name="facts"):
        return self.client.delete(f"{self.path}/{name}/{item['id']}?version={item['version']}")

    def source(self, item, name="facts"):
        return self.client.get(f"{self.path}/{name}/{item['id']}/source")
