"""Three nodes on one PostgreSQL share all that a bot keeps, while they are killed. CONFAB_ROUNDS makes it longer."""

import base64
import collections
import contextlib
import http.client
import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import DEADLINE, Call, Reply, wait_until
from harness.embeddings import EmbeddingServer
from harness.serving import Serving
from harness.telegram import Telegram

ROUNDS = int(os.environ.get("CONFAB_ROUNDS", "1"))
PHONES = {"ana": 111, "ben": 222, "cleo": 333}
BOT = "/confab/bots/bot"
STEPS = ["tell", "remember", "remind", "ask", "after"]


class Cluster:
    """Each request goes to the next node, and again to the next until it is answered.

    The model keeps each message's last request in `shown`. It kills the node that asks it about one of `fatal`.
    """

    def __init__(self, bot, server):
        self.bot, self.fatal, self.shown, self.kills = bot, set(), {}, 0
        self.nodes, self._turn, self._sent_to = [self._start() for _ in range(3)], itertools.count(), {}
        self._killing = threading.Lock()
        server.default = self._answer

    def _start(self):
        return Serving(self.bot, flags=["--requests-per-minute", "1000000"])

    def _answer(self, request):
        if request.model == "scribe":
            lines = [json.loads(line) for line in request.last_user_text.splitlines() if line.startswith('{"')]
            found = [(line, re.search(r"wombat is (\w+)", line.get("user", ""))) for line in lines]
            facts = [{"text": f"Owns {name[1]}pet.", "message": line["message"]} for line, name in found if name]
            return json.dumps({"facts": facts})
        if due := re.search(r"is due.*\n(water \w+)", request.last_user_text):
            return f"Done: {due[1]}"
        tag = re.findall(r"^#(\w+-\w+)", request.last_user_text, re.MULTILINE)[-1]
        self.shown[tag] = request.text
        with self._killing:
            if tag in self.fatal:
                self.fatal.remove(tag)
                place = self._sent_to[tag]
                self.nodes[place].process.kill()
                self.nodes[place], self.kills = self._start(), self.kills + 1
        step, name = tag.split("-")
        calls = {
            "remember": Call("remember", {"fact": f"Likes {name}tea."}),
            "remind": Call("set_reminder", {"text": f"water {name}", "when": "in 1 second"}),
        }
        return Reply(calls[step]) if step in calls and request.dialogue[-1][0] == "user" else f"Done: {tag}"

    def call(self, user, method, route, body=None, place=None):
        def try_once():
            chosen = next(self._turn) % 3 if place is None else place
            self._sent_to[(body or {}).get("id")] = chosen
            with contextlib.suppress(OSError, http.client.HTTPException):
                response = self.nodes[chosen].client(user).request(method, BOT + route, body)
                return response.status < 500 and response

        response = wait_until(try_once, f"an answer to {route}", timeout=2 * DEADLINE)
        assert response.status == 200 or (method, response.status) == ("DELETE", 404), response.text
        return response.json

    def on_each(self, user, route):
        """What all nodes answer alike."""
        first, *others = (self.call(user, "GET", route, place=place) for place in range(3))
        assert others == [first, first]
        return first

    def say(self, user, conversation, tag, text, place=None, **fields):
        body = {"id": tag, "text": f"#{tag} {text}"} | fields
        outcome = self.call(user, "POST", f"/conversations/{conversation}/messages", body, place)["outcome"]
        assert outcome["status"] == "completed", outcome
        return outcome

    def facts(self, user):
        lists = {each["name"]: each["items"] for each in self.call(user, "GET", "/memory")["lists"]}
        return {item["text"]: item["id"] for item in lists["facts"]}


def live(cluster, user, number):
    """Each word that must be found, and later gone, starts with `name`."""
    name, past, present = f"{user}{number}x", f"past{number}", f"present{number}"
    cluster.fatal.add(f"{STEPS[(number + PHONES[user] // 111) % len(STEPS)]}-{name}")
    file = {"name": "lease.txt", "data": base64.b64encode(f"The rent of flat{number} is {name}rent.".encode()).decode()}
    cluster.say(user, past, f"tell-{name}", f"My flat{number} wombat is {name}.", files=[file])
    cluster.say(user, past, f"remember-{name}", "Keep my taste in mind.")
    cluster.say(user, past, f"remind-{name}", "Remind me.")

    cluster.say(user, present, f"ask-{name}", f"What about my flat{number} wombat, and the rent?")
    assert all(each in cluster.shown[f"ask-{name}"] for each in (f"is {name}.", f"{name}rent", f"{name}tea"))

    cluster.call(user, "POST", f"/conversations/{present}/messages", {"id": "human", "text": "/human"})
    assert cluster.say(user, present, f"wait-{name}", "Anyone?")["handoff"] == "waiting"
    queue = cluster.call("olga", "GET", "/desk/handoffs")["handoffs"]
    assert [each["conversation"] for each in queue if each["user"] == user] == [present]
    words = {"id": name, "text": f"Olga here, {name}help."}
    for _ in range(2):
        cluster.call("olga", "POST", f"/conversations/{present}/handoff/messages?user={user}", words)
    cluster.call("olga", "POST", f"/conversations/{present}/handoff?user={user}", {"action": "hand_back"})
    cluster.say(user, present, f"after-{name}", "Thanks.")
    assert (cluster.shown[f"after-{name}"].count(f"{name}help"), f"wait-{name}" in cluster.shown) == (1, False)

    for place in range(3):  # So that each node has the conversation, and what it quotes, in its memory.
        cluster.say(user, present, f"warm{place}-{name}", "Go on.", place)
    assert f"{name}rent" in cluster.shown[f"warm2-{name}"]
    cluster.call(user, "PATCH", f"/conversations/{past}", {"pinned": True})
    listed = [each["id"] for each in cluster.call(user, "GET", "/conversations?limit=100")["conversations"]]
    assert listed == [past, *(f"present{older}" for older in range(number, -1, -1))]

    cluster.call(user, "DELETE", f"/memory/facts/{cluster.facts(user)[f'Likes {name}tea.']}")
    cluster.call(user, "DELETE", f"/conversations/{past}")
    for place in range(3):
        cluster.say(user, present, f"again{place}-{name}", f"And my flat{number} marsupial's rent?", place)
        assert not re.findall(rf"is {name}\.|{name}(?:rent|tea|pet)", cluster.shown[f"again{place}-{name}"])


def test_nodes_that_are_killed_share_memory_files_reminders_the_desk_and_erasure(
    server, make_server, make_bot, postgres
):
    telegram, store = make_server(Telegram, flood_limits=False), postgres.store(lease="5s")
    bot = make_bot(
        store=store,
        model="main",
        embeddings=make_server(EmbeddingServer).entry(),
        plugins=[{"memory": {"learn": "scribe", "learn_every": 1}}, "reminders", "handoff"],
        users={name: {"ids": [name, f"telegram:{id}"]} for name, id in PHONES.items()} | {"olga": {"operator": True}},
        channels=[telegram.entry(allow=list(PHONES.values()), stream=False)],
    )
    bot.config["models"]["scribe"] = bot.config["models"]["main"] | {"model": "scribe"}
    bot.save()
    cluster = Cluster(bot, server)

    with ThreadPoolExecutor() as threads:
        for number in range(ROUNDS):
            list(threads.map(live, itertools.repeat(cluster), PHONES, itertools.repeat(number)))

    assert cluster.kills == ROUNDS * len(PHONES)
    due = {f"Done: water {user}{number}x" for user in PHONES for number in range(ROUNDS)}
    wait_until(lambda: len({message["text"] for message in list(telegram.sent)}) >= len(due), "the reminders")
    # One that waited for a dead node's lease is headed as late.
    assert {message["text"].rpartition("\n")[2] for message in telegram.sent} == due
    export = bot.run("history export", code=0)
    records = [line["record"] for line in export.lines if "record" in line]
    said = [part.get("text") for one in records if one.get("role") == "assistant" for part in one["content"]]
    assert all(count == 1 for text, count in collections.Counter(said).items() if text and text.startswith("Done"))
    assert due <= set(said)
    assert not re.findall(r"\dx(?:rent|tea|pet)", export.stdout) and '"file"' not in export.stdout
    ends = sum(one["kind"] == "turn_end" and "model" in one for one in records)
    assert cluster.on_each("olga", "/figures")["total"]["turns"] == ends
    assert len(cluster.on_each("olga", "/conversations?all=true&limit=100")["conversations"]) == 3 * ROUNDS + 3

    bot.run("history delete", "--user", "ben", code=0)

    assert {row["user"] for row in cluster.on_each("olga", "/figures?by=user")["rows"]} & {"ben", "ana"} == {"ana"}
    assert cluster.on_each("ben", "/conversations")["conversations"] == []
    assert cluster.on_each("olga", "/search?all=true&q=ben0xhelp")["hits"] == []
    dump = postgres.dump(store["schema"])
    assert [name for name in ("ana0x", "ben0x") if name in dump or name.encode().hex() in dump] == ["ana0x"]
    assert [node.stop().code for node in cluster.nodes] == [0] * 3
