"""Runs the program on a pseudo-terminal, as its controlling one."""

import contextlib
import os
import re
import select
import termios
import threading

from harness import wait_until

_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[@-~]|\x1b[78]")
PROMPT = "\n> "


class Terminal:
    """`with Terminal(bot, "chat") as terminal`. `redirect` is shell syntax that takes a stream off the terminal."""

    def __init__(self, bot, command, *flags, env=None, redirect=""):
        self._master, self._slave = os.openpty()
        termios.tcsetwinsize(self._master, (24, 100))
        self._first_modes = self._modes()
        self._received, self._seen = b"", 0
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        # A session's leader acquires the first terminal that it opens.
        attach = ("sh", "-c", f'exec "$@" <>"$0" >&0 2>&0 {redirect}', os.ttyname(self._slave))
        self.process = bot.start(command, *flags, env={"TERM": "xterm"} | (env or {}), under=attach)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.hang_up()

    @property
    def output(self):
        """All that was written, escape sequences included."""
        return self._received.decode(errors="replace")

    @property
    def text(self):
        return _SEQUENCE.sub("", self.output).replace("\r", "")

    @property
    def is_as_found(self):
        """Whether the terminal's modes are those that it had at first, with no bracketed paste."""
        paste_is_off = self.output.rfind("\x1b[?2004h") <= self.output.rfind("\x1b[?2004l")
        return self._modes() == self._first_modes and paste_is_off

    def type(self, keys):
        data = keys.encode() if isinstance(keys, str) else keys
        while data:
            data = data[os.write(self._master, data) :]

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def expect(self, *texts):
        """Waits for each text in turn, after what was last expected."""
        for text in texts:
            try:
                wait_until(lambda text=text: text in self.text[self._seen :], repr(text))
            except AssertionError as error:
                raise AssertionError(f"{error} in {self.output!r}") from None
            self._seen = self.text.index(text, self._seen) + len(text)

    def say(self, line, *answers):
        """Enters `line`, and waits for `answers` and the next prompt."""
        self.type(line + "\r")
        self.expect(*answers, PROMPT)

    def wait(self):
        """The exit code, once all output has been read."""
        code = self.process.wait().code
        if not self._closing.is_set():
            os.write(self._slave, b"\0")
            wait_until(lambda: self._received.endswith(b"\0"), "the last output")
            self._received = self._received[:-1]
        return code

    def hang_up(self):
        if not self._closing.is_set():
            self._closing.set()
            self._reader.join()
            os.close(self._master)
            os.close(self._slave)

    def _modes(self):
        return termios.tcgetattr(self._slave)

    def _read(self):
        with contextlib.suppress(OSError):
            while not self._closing.is_set():
                if select.select([self._master], [], [], 0.02)[0]:
                    self._received += os.read(self._master, 65536)
