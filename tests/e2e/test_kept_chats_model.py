"""Random actions of a chat UI, against a model of what is to be sent and stored. KEPT_CHATS_SEEDS=N tries more."""

import itertools
import os
import random

import pytest
from harness import STALL, Call, HttpError, Reply
from harness.api import assistant, user
from harness.chat_ui import Chat, dialogue_of, keeping

STEPS = 30
TIME = {"type": "function", "function": {"name": "time"}}
STORES = ["memory", "json", "rocksdb", "postgres"]
DISGUISES = [
    lambda text: text,
    lambda text: f"\n{text} \n",
    lambda text: f"<think>Hm.</think>\n{text}",
    lambda text: f'<details type="reasoning" done="true">\n<summary>Thought</summary>\n</details>\n{text}',
]


def plain(dialogue):
    """Without what a UI may add to a reply, and without tool rounds."""
    words = ((role, text.rpartition("</think>")[2].rpartition("</details>")[2].strip()) for role, text in dialogue)
    return [(role, text) for role, text in words if role != "tool" and text]


class Tab:
    """One chat on the screen: a list of exchanges, each a list of messages."""

    def __init__(self, dice):
        self.person, self.window = dice.choice(["a", "b"]), dice.choice([2, 3, 1000])
        self.disguise, self.exchanges, self.conversation = dice.choice(DISGUISES), [], None


class Ui:
    def __init__(self, dice, server, bot):
        self.dice, self.server, self.bot, self.numbers = dice, server, bot, itertools.count()
        self.serving, self.tabs = keeping(bot), []
        #: What each conversation is to hold.
        self.branches = {}

    def words(self, kind):
        return f"{kind} {next(self.numbers)}."

    def chat(self, tab):
        return Chat(self.serving.client(), user=tab.person, tools=[TIME])

    def request(self, tab, asked):
        recent = [each for exchange in tab.exchanges[-tab.window :] for each in exchange]
        shown = [
            each | {"content": tab.disguise(each["content"])}
            if each["role"] == "assistant" and each["content"]
            else each
            for each in recent
        ]
        return [{"role": "system", "content": self.words("It is day")}, *shown, *asked]

    def ask(self, tab, asked, answer, stops_after=None):
        """Gives the reply, once the model is seen to have got the request, and the right conversation the turn."""
        self.server.script(answer)
        chat, messages = self.chat(tab), self.request(tab, asked)
        reply = chat.stop_after(stops_after, messages) if stops_after else chat.complete(messages)
        assert self.server.last.system == messages[0]["content"]
        assert plain(self.server.last.dialogue) == plain(dialogue_of(messages))
        assert self.server.last.results == {m["tool_call_id"]: m["content"] for m in messages if m["role"] == "tool"}
        if tab.conversation:
            assert chat.conversation == tab.conversation
        else:
            assert chat.conversation and chat.conversation not in self.branches
        tab.conversation = chat.conversation
        self.branches[tab.conversation] = plain(dialogue_of([*itertools.chain(*tab.exchanges), *asked, reply]))
        return reply

    def say(self, tab, text=None):
        asked = [user(text or self.dice.choice(["yes", self.words("Message")]))]
        tab.exchanges.append([*asked, self.ask(tab, asked, self.words("Reply"))])

    def begin(self, _=None):
        self.tabs.append(Tab(self.dice))
        self.say(self.tabs[-1], "hi")

    def arrive(self, _):
        self.tabs.append(tab := Tab(self.dice))
        tab.exchanges = [[user(self.words("Old message")), assistant(self.words("Old reply"))] for _ in range(2)]
        self.say(tab)

    def regenerate(self, tab):
        tab.conversation = None
        self.say(tab, tab.exchanges.pop()[0]["content"])

    def edit(self, tab):
        tab.conversation = None
        del tab.exchanges[self.dice.randrange(len(tab.exchanges)) :]
        self.say(tab, self.words("Edited"))

    def retrieve(self, tab):
        text = self.words("Message")
        reply = self.ask(tab, [user(f"<context>{self.words('Passage')}</context>\n{text}")], self.words("Reply"))
        tab.exchanges.append([user(text), reply])

    def use_tool(self, tab):
        asked = [user(self.words("Message"))]
        for _ in range(self.dice.randint(1, 2)):
            asked.append(self.ask(tab, asked, Reply(Call("time", id=f"call_{next(self.numbers)}"))))
            call = asked[-1]["tool_calls"][0]["id"]
            asked.append({"role": "tool", "tool_call_id": call, "content": self.words("Result")})
        tab.exchanges.append([*asked, self.ask(tab, asked, self.words("Reply"))])

    def stop(self, tab):
        asked, seen = [user(self.words("Message"))], self.words("Half")
        tab.exchanges.append([*asked, self.ask(tab, asked, Reply(seen, " Unseen.", STALL), seen)])
        self.say(tab)

    def fail(self, tab):
        text = self.words("Message")
        self.server.script(HttpError(500))
        assert self.chat(tab).post(self.request(tab, [user(text)])).status >= 500
        self.say(tab, text)

    def name(self, tab):
        lines = "\n".join(f"{role}: {text}" for role, text in self.branches[tab.conversation])
        chat = self.chat(tab)
        chat.complete([user(f"Name this.\n<chat_history>\n{lines}\n</chat_history>")])
        assert chat.conversation is None

    def kill(self, _):
        if self.bot.config["store"]["type"] != "memory":
            self.serving.process.kill()
            self.serving = keeping(self.bot)

    def step(self):
        common = [self.say, self.regenerate, self.edit, self.retrieve, self.use_tool, self.stop, self.fail, self.name]
        action = self.dice.choice([self.begin, self.arrive, self.kill, self.say, *common, *common])
        action(self.dice.choice(self.tabs))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KEPT_CHATS_SEEDS", len(STORES)))))
def test_the_model_sees_what_was_sent_and_each_branch_is_stored_once(request, server, make_bot, seed):
    kind = STORES[seed % len(STORES)]
    store = request.getfixturevalue("postgres").store() if kind == "postgres" else kind
    bot = make_bot(store=store, model_options={"retries": 0})
    ui = Ui(random.Random(seed), server, bot)
    ui.begin()
    for _ in range(STEPS):
        ui.step()

    if kind != "memory":
        ids = [line["conversation"] for line in bot.run("history list", "--json", code=0).lines]
        assert {each: plain(bot.dialogue("--user", "ana", "-c", each)) for each in ids} == ui.branches
