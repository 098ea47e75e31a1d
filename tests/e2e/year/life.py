"""The days, and what is done when they are over."""

import collections
import contextlib
import json
import random
import shutil
import socket
import statistics
from dataclasses import dataclass

from harness import Bot, Program
from harness.files import files_under

from . import audit
from .ledger import PAGE, Ledger, require, words_in
from .machine import DAY, Fault, Machine, holdings
from .person import PHONE_ID, Person
from .scenes import DAILY_TOKENS, SCENES, overspend, tell
from .services import Services
from .site import Site

HOURS = [9, 14, 19]  # In UTC, so that all of a day is one day in Madrid too.
MOST_GROWTH = 1.2
SABOTAGES = {
    "lose": "The store's folder goes back to an earlier copy.",
    "double": "The client sends a message again, under another id.",
    "copy": "A copy of the store's files stays in its folder.",
    "keep": "The bot has no `retention`.",
    "leak": "Each write leaks 2 KiB.",
}


@dataclass
class Plan:
    days: int = 365
    retention_days: int = 30
    store: str = "rocksdb"
    seed: int = 1
    fault_chance: float = 0.12
    sabotage: str | None = None

    @property
    def unbroken(self):
        """The days without a kill, in which one process shows whether it grows."""
        return range(self.days // 4, self.days * 11 // 12) if self.days >= 2 * self.retention_days + 30 else range(0)


def config_for(plan, services):
    def model(name, price, **more):
        entry = {"provider": "openai-chat", "url": services.model.url, "model": name, "max_context": 8000}
        services.model.stated_windows[name] = entry["max_context"]
        return entry | {"max_output": 500, "idle_timeout": "1h", "price": {"input": price, "output": price}} | more

    def tool(name, method, **more):
        parameters = {"type": "object", "properties": {"bill": {"type": "integer"}}, "required": ["bill"]}
        url = f"http://127.0.0.1:{services.shop.port}/bills/{{bill}}"
        return {"http": {"name": name, "method": method, "url": url, "parameters": parameters} | more}

    return {
        "name": "assistant",
        "system": "You are Ana's assistant.",
        "store": {"type": plan.store, "path": "store"} | ({"compression": False} if plan.store == "rocksdb" else {}),
        "models": {"quick": model("quick", 1, fallback=["strong"]), "strong": model("strong", 9)}
        | {"scribe": model("scribe", 1)},
        "embeddings": services.embedder.entry(price=0.01, timeout="10m"),
        "transcription": services.ear.entry(price=0.006),
        "tracing": {"url": f"http://127.0.0.1:{services.collector.port}"},
        "users": {
            "ana": {"ids": ["ana", f"telegram:{PHONE_ID}"], "timezone": "Europe/Madrid"},
            "olga": {"operator": True},
        },
        "hook_timeout": "1h",
        "plugins": [
            "clock",
            {"memory": {"learn": "scribe", "learn_every": 3, "max_note_bytes": 1000}},
            {"knowledge": {"path": "pages"}},
            "reminders",
            "handoff",
            {"summarize": {"above_tokens": 4500, "keep_turns": 2, "model": "scribe"}},
            {"budget": {"limits": [{"tokens": DAILY_TOKENS, "per": "day", "for": "user"}]}},
            {"route": {"rules": [{"matches": "Prove", "model": "strong"}]}},
        ],
        "tools": [tool("order", "GET", idempotent=True), tool("pay", "POST", approve="ask")],
        "channels": [services.chats.entry(allow=[PHONE_ID])],
        "schedule": [{"when": "every day at 9:30", "prompt": "#n0 Good morning.", "to": f"telegram:{PHONE_ID}"}],
    } | ({} if plan.sabotage == "keep" else {"retention": f"{plan.retention_days}d"})


class Life:
    def __init__(self, plan, folder, stack, report):
        self.plan, self.report, self.dice, self.counts = plan, report, random.Random(plan.seed), collections.Counter()
        self.machine = Machine(folder)
        self.first_day = (int(self.machine.now()) // DAY + 1) * DAY
        self.machine.dials.seconds_ahead = self.first_day + 3600 - int(self.machine.now())
        self.machine.dials.leaked_bytes = 2048 * (plan.sabotage == "leak")
        self.ledger = Ledger(self.machine, plan.retention_days * DAY)
        self.services = stack.enter_context(contextlib.closing(Services(self.machine, self.ledger, self.counts)))
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.program = stack.enter_context(contextlib.closing(Program(folder, closed.getsockname()[1])))
        (self.program.folder / "pages").mkdir()
        (self.program.folder / "pages/bins.md").write_text("# Bins\n\nThe bins go out on Tuesdays.\n")
        self.bot = Bot(self.program, self.program.folder / "bot.yaml", config_for(plan, self.services))
        self.site = Site(self.bot, self.machine, self.dice, self.counts)
        self.services.chats.stamp = lambda: self.site.shocks
        self.person = Person(self.site, self.services, self.ledger, self.dice, self.counts)
        self.shaken_days, self.held, self.deck = set(), [], []

    def next_scene(self):
        """From a shuffled deck, so that a short life has them all."""
        if not self.deck:
            self.deck = [scene for scene, count in SCENES.items() for _ in range(count)]
            self.dice.shuffle(self.deck)
        return self.deck.pop()

    def live(self, day):
        site, services, shocks = self.site, self.services, self.site.shocks
        is_unbroken = day in self.plan.unbroken
        faults = [Fault.FULL_DISK] if is_unbroken else [Fault.KILL, Fault.KILL, Fault.FULL_DISK]
        self.person.may_be_killed = not is_unbroken or day + 1 not in self.plan.unbroken
        if is_unbroken and day == self.plan.unbroken.start:
            site.heal()
        for hour in HOURS:
            if services.down:
                self.person.last_outage = self.first_day + day * DAY + hour * 3600
            is_down = self.dice.random() < self.plan.fault_chance
            services.down = (
                {self.dice.choice(["quick", "scribe", "embeddings", "shop", "collector"])} if is_down else set()
            )
            site.maybe_arm(self.plan.fault_chance, faults)
            site.let_pass(self.first_day + day * DAY + hour * 3600 - self.machine.now())
            for _ in range(2):
                site.maybe_arm(self.plan.fault_chance / (3 if is_unbroken else 1), faults)
                self.person.play(self.next_scene())
        if day % 20 == 4:
            self.person.play(overspend)
        site.settle()
        if site.was_shaken(shocks):
            self.shaken_days.add(self.machine.today())
        require(not (complaints := services.take_complaints()), "\n".join(complaints[:3]))
        if is_unbroken:
            self.held.append(holdings(site.process.pid))

    def sabotage(self, day):
        store, copy = self.bot.store_folder, self.bot.folder / "copy"
        if day == 1 and self.plan.sabotage in ("lose", "copy"):
            self.site.stop()
            shutil.copytree(store, copy if self.plan.sabotage == "lose" else store / "copy")
            self.site.start()
        if day == 2 and self.plan.sabotage == "lose":
            self.site.stop()
            shutil.rmtree(store)
            copy.rename(store)
            self.site.start()
            self.check()
        if day == 0 and self.plan.sabotage == "double":
            line = tell(self.person)
            self.person.post(line, line.mark, id="another")()

    def check(self):
        site, ledger = self.site, self.ledger
        site.heal()
        site.let_pass(120)
        export = audit.check_export(ledger, site.run("history export").stdout)
        size = audit.check_disk(ledger, self.bot.store_folder)
        audit.check_listing(self.person, export)
        audit.check_facts(self.person, ledger)
        audit.check_phone(ledger, list(self.services.chats.heard))
        audit.check_mornings(ledger, export, self.first_day)
        audit.check_figures(self.person, ledger, self.services.billed, self.shaken_days)
        self.counts["audits"] += 1
        held = ", ".join(f"{count:.3g} {what}" for what, count in holdings(site.process.pid).items())
        self.report(
            f"{self.machine.today()}: {len(ledger.lines) - 1} messages, {self.counts['kills']} kills; "
            f"{len(export.data) / 2**20:.1f} MiB exported, {size / 2**20:.1f} on disk; {held}"
        )

    def check_growth(self):
        """From the second sixth of one process's life, once its caches are full, to the last."""
        sixth = len(self.held) // 6
        for what in self.held[0] if self.held else []:
            parts = self.held[sixth : 2 * sixth], self.held[-sixth:]
            early, late = (statistics.median(each[what] for each in part) for part in parts)
            self.report(f"over {len(self.held)} days without a kill: from {early:.3g} to {late:.3g} {what}")
            require(late <= MOST_GROWTH * early + 2, f"it grows: from {early:.3g} to {late:.3g} {what}")

    def move_and_replay(self):
        site, backup = self.site, self.bot.folder / "backup.jsonl"
        site.run("history export", "-o", backup)
        store = {"type": "json" if self.plan.store == "rocksdb" else "rocksdb", "path": "moved"}
        moved = Bot(self.program, self.bot.folder / "moved.yaml", self.bot.config | {"store": store})
        site.run("history import", backup, bot=moved)
        audit.check_export(self.ledger, site.run("history export", bot=moved).stdout)

        plugins = self.bot.config["plugins"][:-1]
        unrouted = Bot(self.program, self.bot.folder / "unrouted.yaml", self.bot.config | {"plugins": plugins})
        billed = self.services.billed.total()
        replayed = json.loads(site.run("replay", "--with", unrouted.path, "--json").stdout)
        before, after = replayed["before"], replayed["after"]
        require(self.services.billed.total() == billed, "the replay called a model")
        require(0 < after["cost"] < before["cost"], f"the cheap model alone should cost less: {before}, {after}")
        self.counts["calls replayed"] += before["calls"]

    def erase_the_person(self):
        self.site.run("history delete", "--user", "ana")
        places = [("the export", self.site.run("history export").stdout.encode())]
        places += (files_under(self.bot.store_folder) | files_under(self.bot.folder.parent / "tmp")).items()
        places += [("the log", process.stderr.encode()) for process in self.site.logs]
        for where, data in places:
            left = sorted(each for each in words_in(data) if each[1] != PAGE)
            require(not left and b"Good morning" not in data, f"left behind: after the erasure, {where} has {left}")


def run(plan, folder, report=print):
    """Raises `Broken`, or returns how often each thing happened."""
    with contextlib.ExitStack() as stack:
        life = Life(plan, folder, stack, report)
        for day in range(plan.days):
            life.live(day)
            life.sabotage(day)
            if day % 14 == 13 or day == plan.days - 1:
                life.check()
        life.check_growth()
        life.site.stop()
        life.move_and_replay()
        life.erase_the_person()
        return life.counts
