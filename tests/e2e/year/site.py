"""Keeps `confab serve` running, as a supervisor would, and talks to it as a client that tries again."""

import contextlib
import http.client
import itertools
import os
import select
import signal
import threading
import time

from harness import DEADLINE, wait_until
from harness.files import cpu_nanoseconds
from harness.serving import KEYS, Serving, Stream

from .ledger import require
from .machine import Fault, is_asleep

SHORT_PAUSE, PAUSE = 0.003, 0.012  # Seconds.


def stand_ins_rest():
    return is_asleep(os.getpid(), but=threading.get_native_id())


class Site:
    """`shocks` grows with each kill, and when the disk fills up or is freed. Waiting skips the time of idleness."""

    def __init__(self, bot, machine, dice, counts):
        self.bot, self.machine, self.dice, self.counts = bot, machine, dice, counts
        self.shocks, self.logs, self._full_until, self._last_cpu = 0, [], None, None
        self.start()

    def start(self):
        env = self.machine.env | {"YEAR_SUFFERS": "1"}
        self.serving = Serving(self.bot, keys=KEYS, flags=["--client-timeout", "1h"], env=env)
        self.process = self.serving.process
        self.logs.append(self.process)

    def stop(self):
        self.heal()
        code = self.serving.stop().code
        require(code == 0, f"the server exited with {code}")

    def run(self, command, *flags, bot=None):
        return (bot or self.bot).run(command, *flags, env=self.machine.env, code=0)

    def heal(self):
        """Takes back a fault that has not come yet, and repairs one that has."""
        was_full = self.machine.is_full
        self.machine.heal()
        self.counts["full disks"] += was_full
        self.shocks += was_full
        self._full_until = None
        self.settle()

    def _tend(self):
        if (code := self.process.popen.poll()) is not None:
            require(code == -signal.SIGKILL, f"the server ended with {code}: {self.process.stderr[-2000:]}")
            self.machine.heal()
            wait_until(stand_ins_rest, "the stand-ins to take in its last requests")
            self.counts["kills"] += 1
            self.shocks += 1
            self.start()
        elif self.machine.is_full and self._full_until is None:
            self._full_until = self.machine.now() + self.dice.choice([1, 5, 30])
            self.shocks += 1

    def _is_idle(self):
        """Whether the server has done nothing since the last look, and no stand-in is about to answer it."""
        self._tend()
        try:
            before, self._last_cpu = self._last_cpu, cpu_nanoseconds(self.process.pid)
            if before != self._last_cpu or not is_asleep(self.process.pid):
                return False
        except OSError:
            return False
        return stand_ins_rest()

    def settle(self):
        deadline, self._last_cpu = time.monotonic() + DEADLINE, None
        for pause in itertools.chain([SHORT_PAUSE] * 3, itertools.repeat(PAUSE)):
            if self._is_idle():
                return
            require(time.monotonic() < deadline, "the server never comes to rest")
            time.sleep(pause)

    def _jump(self, seconds):
        self.machine.dials.seconds_ahead += seconds
        self.process.signal(signal.SIGRTMIN)
        if self._full_until is not None and self.machine.now() > self._full_until:
            self.heal()

    def let_pass(self, seconds):
        if not self._is_idle():
            self.settle()
        self._jump(int(seconds))
        self.settle()

    def wait(self, condition, what):
        """`condition` gets how long it may block."""
        deadline, self._last_cpu = time.monotonic() + DEADLINE, None
        while not (value := condition(PAUSE)):
            require(time.monotonic() < deadline, f"waited in vain for {what}")
            if self._is_idle():
                self._jump(1)
        return value

    def wait_until(self, condition, what):
        return self.wait(lambda pause: condition() or time.sleep(pause), what)

    def send(self, method, path, body=None, user="ana", headers=None):
        """Gives a function that waits for the response. It repeats the request after a kill or a failed write."""

        def connect():
            with contextlib.suppress(OSError):
                return self.serving.client(user).send(method, path, body, headers)

        def receive(connection):
            with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(connection):
                self.wait(lambda pause: select.select([connection.sock], [], [], pause)[0], f"{method} {path}")
                return Stream(connection).read()

        def finish(connection, shocks):
            for tries in range(30):
                response = connection and receive(connection)
                if response and response.status < 500 and b'"store_failed"' not in response.body[:4096]:
                    return response
                self.let_pass(1 + tries)
                require(self.was_shaken(shocks), f"{method} {path} failed for no reason: {response}")
                self.counts["repeated requests"] += 1
                connection = connect()
            require(False, f"{method} {path} keeps failing: {response}")

        shocks, first = self.shocks, connect()
        return lambda: finish(first, shocks)

    def call(self, *request, **options):
        return self.send(*request, **options)()

    def was_shaken(self, shocks):
        """Whether a fault has had an effect since `shocks` had that value."""
        self._tend()
        return self.shocks != shocks or self.machine.is_full

    def maybe_arm(self, chance, faults):
        if self.machine.dials.fault == Fault.NONE and self.dice.random() < chance:
            self.machine.arm(self.dice.choice(faults), self.dice.randint(1, self.dice.choice([4, 12, 40, 120])))
