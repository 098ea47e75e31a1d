"""The ways in which the person talks to the bot, and writes in the ledger what they were told."""

import itertools

from harness import Call
from harness.telegram import LOSE_ANSWER, failure

from .ledger import SECRET, TOPIC, Stands, require
from .services import FILLER

BOT = "/confab/bots/assistant"
PHONE_ID = 111
PHONE = (f"telegram:{PHONE_ID}", "default")


def path_of(conversation, route=""):
    return f"{BOT}/conversations/{conversation[1]}{route}"


def statement(line):
    return f"{line.mark} My {line.word(TOPIC)} is {line.word(SECRET)}." + FILLER * (line.number % 3 == 0)


class Person:
    """`shocks` is the site's, from when the scene began. A scene that finds nothing to do returns False."""

    def __init__(self, site, services, ledger, dice, counts):
        self.site, self.services, self.ledger, self.dice, self.counts = site, services, ledger, dice, counts
        self.names, self.pinned, self.page = itertools.count(), {}, None
        self.stated, self.shocks, self.last_outage = set(), 0, 0
        self.may_be_killed = True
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

    def require_shown(self, line, wanted):
        is_shown = wanted in self.services.shown[line.number][0]
        require(is_shown or self.is_shaken, f"lost: the model was not shown {wanted} for {line.mark}")

    def pick(self, suits):
        fitting = [line for line in self.ledger.standing() if not line.is_forgotten and suits(line)]
        return self.dice.choice(fitting) if fitting else None

    def ask_about(self, old, kind, wanted):
        if not old:
            return False
        self.may_be_killed = True
        self.new_conversation()
        line = self.ledger.new_line(self.here)
        if self.say(line, f"{line.mark} What did I say about my {old.word(kind)}?"):
            self.require_shown(line, old.word(wanted))

    def kept(self, name):
        lists = self.site.call("GET", f"{BOT}/memory").json["lists"]
        return next(each["items"] for each in lists if each["name"] == name)

    def last_turn(self, conversation):
        return self.site.call("GET", path_of(conversation, "/turns?limit=1")).json["turns"][-1]["turn"]
