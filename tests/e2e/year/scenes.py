"""What the person does. Each scene writes in the ledger what they were told, and checks what they can see at once."""

import base64
import itertools
import json

from harness import Call, Gate, HttpError
from harness.documents import pdf
from harness.embeddings import refusal
from harness.telegram import LOSE_ANSWER, failure
from harness.transcription import voice_note

from .ledger import ANSWER, FILED, KEPT, LEARNED, PAGE, SECRET, SYNONYM, TOPIC, Stands, require, word
from .machine import DAY
from .services import FILLER

BOT = "/confab/bots/assistant"
PHONE_ID = 111
PHONE = (f"telegram:{PHONE_ID}", "default")
DAILY_TOKENS = 5_000_000
TICKET = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def path_of(conversation, route=""):
    return f"{BOT}/conversations/{conversation[1]}{route}"


def statement(line):
    return f"{line.mark} My {line.word(TOPIC)} is {line.word(SECRET)}.{FILLER}"


class Person:
    """A scene is a method that `SCENES` names. `self.shocks` is the site's, from when the scene began."""

    def __init__(self, site, services, ledger, dice, counts):
        self.site, self.services, self.ledger, self.dice, self.counts = site, services, ledger, dice, counts
        self.names, self.pinned, self.page = itertools.count(), {}, None
        self.stated, self.shocks, self.last_outage = set(), 0, 0
        self.new_conversation()
        self.main = self.here

    def play(self, scene):
        self.shocks = self.site.shocks
        if scene(self) is not False:
            self.counts[f"scenes: {scene.__name__.replace('_', ' ')}"] += 1

    @property
    def is_shaken(self):
        return self.site.was_shaken(self.shocks)

    def new_conversation(self):
        self.here = ("ana", f"c{next(self.names)}")

    def script(self, line, *steps):
        self.services.scripts[line.number] = steps

    def calling(self, name, arguments, *before):
        """A step of a script, which leaves the words after the tool's result to the model."""

        def step(request):
            if request.dialogue[-1][0] == "user":
                return self.services.billed_reply(request, *before, Call(name, arguments))

        return step

    def post(self, line, text, **fields):
        body = {"text": text, "id": f"m{line.number}"} | fields
        return self.site.send("POST", path_of(line.home, "/messages"), body)

    def take(self, line, response, due="completed"):
        """Returns whether the turn ended as was due. Only a fault excuses another end."""
        outcome = response.json.get("outcome") or {}
        line.ended = self.site.machine.now()
        if outcome.get("status") != due:
            require(self.is_shaken, f"{line.mark} should be {due}: {response.text}")
            return False
        line.stands, line.reply = Stands.YES, outcome["text"] or None
        return True

    def say(self, line, text, **fields):
        return self.take(line, self.post(line, text, **fields)())

    def tell(self):
        line = self.ledger.new_line(self.dice.choice([self.main, self.here]))
        is_hard = self.dice.random() < 0.3
        if self.say(line, statement(line) + " Prove me wrong." * is_hard):
            self.stated.add(line.number)
            if not self.services.down and not self.is_shaken and self.site.machine.now() > self.last_outage + 600:
                model = self.services.shown[line.number][1]
                require(model == ("strong" if is_hard else "quick"), f"{line.mark} was routed to {model}")
        return line

    def text_by_phone(self, line, **fields):
        chats = self.services.chats
        if trouble := self.dice.choice([None] * 12 + [LOSE_ANSWER, failure(502, "Bad Gateway")]):
            chats.trouble["sendMessage"].append(trouble)
        first = len(chats.heard)
        update = chats.say(PHONE_ID, date=int(self.site.machine.now()), **fields)
        self.wait_for_phone(line, first)
        return update

    def wait_for_phone(self, line, first):
        def heard():
            texts = [text for text, _ in self.services.chats.heard[first:]]
            return [text for text in texts if text.startswith(f"Re n{line.number}:") or "Re n" not in text]

        text = self.site.wait_until(heard, f"an answer to {line.mark} on the phone")[0]
        if text.startswith("Re n"):
            line.stands, line.reply = Stands.YES, text
        else:
            require(self.is_shaken, f"{line.mark} got {text!r}")
        self.site.wait_until(lambda: not self.services.chats.trouble["sendMessage"], "the phone to be in reach")
        self.site.let_pass(5)
        line.ended = self.site.machine.now()

    def text(self):
        line = self.ledger.new_line(PHONE)
        self.text_by_phone(line, text=statement(line))
        self.stated.add(line.number)

    def correct_a_text(self):
        old = self.ledger.new_line(PHONE)
        update = self.text_by_phone(old, text=statement(old))
        is_last = self.services.chats.heard[-1][0] == old.reply
        if is_last and not self.is_shaken:
            new, first = self.ledger.new_line(PHONE), len(self.services.chats.heard)
            self.services.chats.edit(update, statement(new), edit_date=int(self.site.machine.now()))
            self.wait_for_phone(new, first)
            old.stands = Stands.NO if new.reply else Stands.MAYBE

    def speak(self):
        line = self.ledger.new_line(PHONE)
        line.file = voice_note(1, line.word(FILED).encode())
        self.services.chats.files[line.mark[1:]] = line.file
        self.services.ear.script.clear()
        self.services.ear.script.extend([refusal(503, "busy")] * self.dice.randrange(2) + [statement(line)] * 9)
        self.text_by_phone(line, voice={"file_id": line.mark[1:], "file_size": len(line.file)})

    def send_a_file(self):
        line = self.ledger.new_line(self.here)
        text = f"The {line.word(TOPIC)} costs {line.word(FILED)}."
        long = "\n\n".join([FILLER * 6] * 20 + [text] + [FILLER * 6] * 20)
        name, line.file = self.dice.choice([("a.txt", text.encode()), ("b.md", long.encode()), ("c.pdf", pdf([text]))])
        file = {"name": name, "data": base64.b64encode(line.file).decode()}
        if self.say(line, f"{line.mark} What does the {line.word(TOPIC)} cost?", files=[file]):
            self.require_shown(line, line.word(FILED))

    def require_shown(self, line, wanted):
        is_shown = wanted in self.services.shown[line.number][0]
        require(is_shown or self.is_shaken, f"lost: the model was not shown {wanted} for {line.mark}")

    def pick(self, suits):
        fitting = [line for line in self.ledger.standing() if not line.is_forgotten and suits(line)]
        return self.dice.choice(fitting) if fitting else None

    def ask_about(self, old, kind, wanted):
        if not old:
            return False
        self.new_conversation()
        line = self.ledger.new_line(self.here)
        if self.say(line, f"{line.mark} What did I say about my {old.word(kind)}?"):
            self.require_shown(line, old.word(wanted))

    def recall_by_words(self):
        return self.ask_about(self.pick(lambda line: line.number in self.stated), TOPIC, SECRET)

    def recall_by_meaning(self):
        now = self.site.machine.now()
        if self.services.down or now < self.last_outage + DAY // 2:
            return False
        old = self.pick(lambda line: line.number in self.stated and line.said < now - DAY)
        self.stated.discard(old and old.number)
        return self.ask_about(old, SYNONYM, SECRET)

    def recall_a_file(self):
        return self.ask_about(self.pick(lambda line: line.file and line.home != PHONE), TOPIC, FILED)

    def search(self):
        if not (old := self.pick(lambda line: line.number in self.stated)):
            return False
        line = self.ledger.new_line(self.main)
        self.script(line, self.calling("search_history", {"query": old.word(TOPIC)}))
        if self.say(line, f"{line.mark} Look it up."):
            self.require_shown(line, old.word(SECRET))

    def mention_a_fact(self):
        line = self.ledger.new_line(self.here)
        if self.say(line, f"{line.mark} I own a {line.word(TOPIC)} called {line.word(SECRET)}."):
            self.site.settle()  # It joins the queue for learning only after its turn.
            line.fact = None if self.is_shaken else LEARNED

    def have_it_remembered(self):
        line = self.ledger.new_line(self.here)
        self.script(line, self.calling("remember", {"fact": f"Likes {line.word(KEPT)}."}))
        if self.say(line, f"{line.mark} Keep this in mind.") and not self.is_shaken:
            line.fact = KEPT

    def kept(self, name):
        lists = self.site.call("GET", f"{BOT}/memory").json["lists"]
        return next(each["items"] for each in lists if each["name"] == name)

    def forget(self):
        self.site.settle()
        line = self.pick(lambda line: line.fact)
        items = [item for item in self.kept("facts") if line and line.word(line.fact) in item["text"]]
        if not items:
            return False
        response = self.site.call("DELETE", f"{BOT}/memory/facts/{items[0]['id']}")
        require(response.status == 200 or (response.status == 404 and self.is_shaken), response.text)
        self.site.settle()
        self.ledger.forget(line)

    def set_a_reminder(self):
        line, fired, hours = self.ledger.new_line(self.here), self.ledger.new_line(), self.dice.randint(1, 60)
        self.script(line, self.calling("set_reminder", {"text": f"{fired.mark} Water", "when": f"in {hours} hours"}))
        if self.dice.random() < 0.2:
            self.script(fired, lambda _: HttpError(503))
        self.say(line, f"{line.mark} Remind me.")
        self.site.settle()
        is_set = any(f"{fired.mark} " in item["text"] for item in self.kept("reminders"))
        require(is_set or self.is_shaken, f"lost: the reminder of {line.mark}")
        fired.said, fired.ended = line.said + 3600 * hours, line.ended + 3600 * hours + DAY
        self.ledger.reminders += [fired] * is_set

    def consult_the_pages(self):
        old, self.page = self.page, word(PAGE, len(self.ledger.lines))
        self.site.settle()
        (self.site.bot.folder / "pages/boiler.md").write_text(
            f"# Boiler\n\nThe boiler's service code is {self.page}.\n"
        )
        self.site.let_pass(60)
        line = self.ledger.new_line(self.here)
        if self.say(line, f"{line.mark} What is the boiler's service code?") and not self.is_shaken:
            self.require_shown(line, self.page)
            self.ledger.erase(*[old] * bool(old))

    def ask_for_json(self):
        line = self.ledger.new_line()
        tries = itertools.chain(["Not JSON."], (json.dumps({"title": line.word(ANSWER)}) for _ in itertools.count()))
        self.script(line, lambda request: self.services.billed_reply(request, next(tries)))
        form = {"type": "json_schema", "name": "ticket", "schema": TICKET}
        body = {"model": "assistant", "input": statement(line), "text": {"format": form}}
        response = self.site.call("POST", "/v1/responses", body, headers={"Idempotency-Key": line.mark}).json
        line.ended = self.site.machine.now()
        require(response.get("status") == "completed" or self.is_shaken, response)
        if response.get("status") == "completed":
            line.stands, line.reply = Stands.YES, response["output"][-1]["content"][0]["text"]
            require(json.loads(line.reply) == {"title": line.word(ANSWER)}, response)
            line.home = ("ana", response["confab"]["conversation"])
            self.ledger.conversations[line.home].append(line)

    def pay(self):
        line, agrees = self.ledger.new_line(self.here), self.dice.random() < 0.7
        self.script(line, self.calling("pay", {"bill": line.number}))
        parked = self.post(line, statement(line))()
        if not self.take(line, parked, "awaiting_approval"):
            return self.new_conversation()
        self.site.let_pass(self.dice.randint(1, 600))
        require(self.services.payments[line.number] == 0, f"{line.mark} was paid unasked")
        body = {"key": parked.json["outcome"]["awaiting"][0]["key"], "approve": agrees}
        self.site.call("POST", path_of(line.home, "/approvals"), body)
        if not self.take(line, self.post(line, statement(line))()):
            line.stands = Stands.MAYBE
            self.new_conversation()
        paid = self.services.payments[line.number]
        require(paid == agrees or (paid == 0 and self.is_shaken), f"{line.mark} was paid {paid} times")

    def steer(self):
        first, gate = self.ledger.new_line(self.main), Gate()
        self.script(first, self.calling("order", {"bill": first.number}, gate))
        answered, shocks = self.post(first, statement(first)), self.site.shocks
        self.site.wait_until(lambda: gate.arrivals or self.site.was_shaken(shocks), "the model to be asked")
        if self.is_shaken:
            gate.release()
            return self.take(first, answered())
        second = self.ledger.new_line(self.main)
        steered = self.post(second, statement(second), steer=True)
        self.site.settle()
        gate.release()
        self.take(first, answered())
        if self.take(second, response := steered()):
            self.counts["messages that joined a turn"] += response.json["outcome"].get("joined", False)

    def talk_to_a_human(self):
        self.new_conversation()
        asking = self.ledger.new_line(self.here)
        self.script(asking, self.calling("handoff", {"reason": "Asked for."}))
        if self.say(asking, f"{asking.mark} A person, please.") and not self.is_shaken:
            asking.reply = None
            waiting = self.ledger.new_line(self.here)
            self.say(waiting, statement(waiting))
            require(waiting.number not in self.services.shown, f"the model got {waiting.mark} during a pause")
            answer = self.ledger.new_line(self.here)
            body = {"text": statement(answer), "id": answer.mark}
            sent = self.site.call("POST", path_of(self.here, "/handoff/messages?user=ana"), body, user="olga")
            answer.stands, answer.ended = Stands.YES, self.site.machine.now()
            back = self.site.call("POST", path_of(self.here, "/handoff?user=ana"), {"action": "hand_back"}, user="olga")
            require(sent.status == back.status == 200, sent.text + back.text)
            after = self.ledger.new_line(self.here)
            if self.say(after, statement(after)):
                self.require_shown(after, answer.word(SECRET))
        self.new_conversation()

    def last_turn(self, conversation):
        return self.site.call("GET", path_of(conversation, "/turns?limit=1")).json["turns"][-1]["turn"]

    def edit(self):
        old = self.tell()
        if old.stands is not Stands.YES or old.home == self.main:
            return False
        self.new_conversation()
        self.ledger.conversations[self.here] = self.ledger.conversations[old.home][:-1]
        line = self.ledger.new_line(self.here)
        body = {"id": self.here[1], "text": statement(line), "turn": self.last_turn(old.home)}
        self.take(line, self.site.call("POST", path_of(old.home, "/edits"), body))

    def undo(self):
        if (line := self.tell()).stands is not Stands.YES:
            return False
        body = {"line": "/undo", "turn": self.last_turn(line.home)}
        response = self.site.call("POST", path_of(line.home, "/commands"), body)
        require(response.status == 200 or self.is_shaken, response.text)
        line.stands = Stands.NO

    def pin(self):
        if not (line := self.pick(lambda line: line.home and line.home[1].startswith("c"))):
            return False
        if line.home in self.ledger.deleted:
            return False
        is_pinned = not self.pinned.get(line.home)
        response = self.site.call("PATCH", path_of(line.home), {"pinned": is_pinned, "title": "Kept"})
        require(response.status == 200, response.text)
        self.pinned[line.home] = is_pinned

    def delete(self):
        line = self.pick(lambda line: line.home not in (PHONE, self.main, self.here, *self.ledger.deleted))
        if not line:
            return False
        self.site.settle()
        response = self.site.call("DELETE", path_of(line.home))
        require(response.status == 200 or (response.status == 404 and self.is_shaken), response.text)
        self.site.settle()
        self.ledger.delete(line.home)

    def meet_an_outage(self):
        line = self.ledger.new_line(self.here)
        self.script(line, lambda _: HttpError(503))
        self.take(line, self.post(line, statement(line))(), "failed")
        line.stands = Stands.MAYBE if self.is_shaken else Stands.NO
        self.last_outage = self.site.machine.now()

    def overspend(self):
        """The last scene of a day."""
        dear = self.ledger.new_line(self.here)
        self.script(dear, lambda request: self.services.billed_reply(request, "Phew.", tokens=DAILY_TOKENS))
        if self.say(dear, statement(dear)) and not self.is_shaken:
            line = self.ledger.new_line(self.here)
            response = self.post(line, statement(line))()
            if self.take(line, response, "failed") and not self.is_shaken:
                require(response.json["outcome"]["error"]["reason"] == "budget", response.text)
            require(line.number not in self.services.shown or self.is_shaken, f"{line.mark} was over the budget")
            line.stands = Stands.MAYBE if self.is_shaken else Stands.NO
        self.last_outage = self.site.machine.now()


# How often each comes, among the others.
SCENES = {
    Person.tell: 10,
    Person.text: 4,
    Person.correct_a_text: 1,
    Person.speak: 1,
    Person.send_a_file: 2,
    Person.recall_by_words: 2,
    Person.recall_by_meaning: 1,
    Person.recall_a_file: 1,
    Person.search: 1,
    Person.mention_a_fact: 3,
    Person.have_it_remembered: 1,
    Person.forget: 1,
    Person.set_a_reminder: 2,
    Person.consult_the_pages: 1,
    Person.ask_for_json: 1,
    Person.pay: 1,
    Person.steer: 1,
    Person.talk_to_a_human: 1,
    Person.edit: 1,
    Person.undo: 1,
    Person.pin: 1,
    Person.delete: 1,
    Person.meet_an_outage: 1,
}
