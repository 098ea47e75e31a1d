"""Running the confab program where it can reach no key, store or model of the person who runs the tests."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .waiting import DEADLINE, wait_until

ROOT = Path(__file__).resolve().parents[3]
EXECUTABLE = Path(os.environ.get("CONFAB") or ROOT / "build/bin/confab").resolve()
_SANITIZER_VARIABLES = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LLVM_PROFILE_FILE")


def _json_lines(text):
    """Only a newline ends a line, and one that is still being written is left out."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def _as_bytes(data):
    return data.encode() if isinstance(data, str) else data


@dataclass
class Result:
    """A finished run. Output that is not UTF-8 fails the test."""

    code: int
    stdout: str
    stderr: str

    @property
    def lines(self):
        """Standard output, parsed as JSON Lines."""
        return _json_lines(self.stdout)


class Process:
    """A run in the background, whose `stdout`, `stderr` and `lines` so far can be read at any time.

    Its input stays open until `wait`. It is killed, if need be, when the test ends.
    """

    def __init__(self, command, folder, **popen_options):
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            streams = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(command, start_new_session=True, **streams | popen_options)
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._stdout.read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_bytes().decode(errors="replace")

    @property
    def lines(self):
        return _json_lines(self.stdout)

    def send(self, data):
        """Writes text or bytes to its input, or a dict as a line of JSON."""
        self.popen.stdin.write(_as_bytes(json.dumps(data) + "\n" if isinstance(data, dict) else data))
        self.popen.stdin.flush()

    def wait_for_lines(self, count):
        wait_until(lambda: len(self.lines) >= count or self.popen.poll() is not None, f"{count} lines of output")
        assert len(self.lines) >= count, f"it exited with {self.popen.returncode}: {self.stderr}"
        return self.lines

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        """kill -9 of the program alone, not of its children. Returns once it is gone."""
        self.signal(signal.SIGKILL)
        self.popen.wait(DEADLINE)
        if self.popen.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.popen.stdin.close()

    def wait(self, stdin=None, timeout=DEADLINE):
        """Writes `stdin`, closes its input and gives the `Result`."""
        self.popen.communicate(_as_bytes(stdin), timeout)
        return Result(self.popen.returncode, self._stdout.read_bytes().decode(), self._stderr.read_bytes().decode())


class Program:
    """`confab.run("init", env={"OPENAI_API_KEY": "k"})`. It runs in `folder`, with only the variables in `env`."""

    def __init__(self, root, closed_port):
        assert EXECUTABLE.is_file(), f"{EXECUTABLE} is missing; run scripts/build, or set CONFAB"
        self.executable = EXECUTABLE
        self.folder, self.home, self._output = root / "work", root / "home", root / "output"
        for folder in (self.folder, self.home, self._output, root / "tmp"):
            folder.mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "OLLAMA_HOST": f"127.0.0.1:{closed_port}",
            **{f"XDG_{kind}_HOME": str(self.home / kind.lower()) for kind in ("DATA", "CONFIG", "CACHE", "STATE")},
            **{name: os.environ[name] for name in _SANITIZER_VARIABLES if name in os.environ},
        }
        self._processes = []

    def start(self, *arguments, env=None, cwd=None, under=(), **popen_options):
        """Starts a `Process`. `env` adds variables, and `under` is a command to run it with, such as `prlimit …`."""
        command = [*under, self.executable, *arguments]
        output = Path(tempfile.mkdtemp(dir=self._output))
        process = Process(command, output, env=self.env | (env or {}), cwd=cwd or self.folder, **popen_options)
        self._processes.append(process)
        return process

    def run(self, *arguments, stdin=None, code=None, timeout=DEADLINE, **options):
        """Runs to the end and gives the `Result`. Fails if it crashes, or if `code` is given and is not its status."""
        result = self.start(*arguments, **options).wait(stdin, timeout)
        assert result.code >= 0, f"it died of signal {-result.code}: {result.stderr}"
        assert code in (None, result.code), f"it exited with {result.code}, not {code}: {result.stderr}{result.stdout}"
        return result

    def close(self):
        for process in self._processes:
            process.kill()


class Bot:
    """A YAML file at `path`, written from the dict `config`. Change that and `save()` to edit the file.

    In each method, `flags` follow the file on the command line, and `options` go to `Program.run` or `start`.
    """

    def __init__(self, program, path, config):
        self.program, self.path, self.config = program, path, config
        self.folder = path.parent
        self.save()

    def save(self):
        self.path.write_text(json.dumps(self.config, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @property
    def store_folder(self):
        return self.folder / self.config["store"]["path"]

    def run(self, command, *flags, **options):
        """`bot.run("history export", "-c", "a", code=0)` runs `confab history export BOT.yaml -c a`."""
        return self.program.run(*command.split(), self.path, *flags, **options)

    def start(self, command, *flags, **options):
        return self.program.start(*command.split(), self.path, *flags, **options)

    def ask(self, text, *flags, **options):
        """The outcome of `ask --json`, whatever its status. The exit code must agree with it."""
        result = self.run("ask", "--json", *flags, "-", stdin=text, **options)
        assert len(result.lines) == 1, f"expected one outcome: {result}"
        outcome = result.lines[0]
        assert result.code == (0 if outcome["status"] in ("completed", "awaiting_approval") else 1), result
        return outcome

    def say(self, text, *flags, **options):
        """The reply to `text`, in a turn that must complete."""
        outcome = self.ask(text, *flags, **options)
        assert outcome["status"] == "completed", outcome
        return outcome["text"]

    def batch(self, lines, *flags, **options):
        """The outcomes, as they ended. A line is a dict, or just a text for the default conversation."""
        lines = ({"conversation": "default", "text": line} if isinstance(line, str) else line for line in lines)
        result = self.run("batch", *flags, stdin="".join(json.dumps(line) + "\n" for line in lines), **options)
        assert result.code in (0, 1), result
        return result.lines

    def history(self, *flags, **options):
        """The lines of `history show --json`."""
        return self.run("history show", "--json", *flags, code=0, **options).lines

    def dialogue(self, *flags, **options):
        """(role, text) for each message that stands."""
        return [
            (message["role"], "".join(part["text"] for part in message["content"] if part["type"] == "text"))
            for message in self.history(*flags, **options)
        ]

    def records(self, kind, *flags, **options):
        """The records of one kind, such as "turn_end", retracted ones included."""
        return [record for record in self.history("--all", *flags, **options) if record.get("kind") == kind]
