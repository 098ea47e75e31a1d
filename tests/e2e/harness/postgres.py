"""Debian's PostgreSQL, in a temporary folder and on a loopback port.

    def test_a_bot_remembers(make_bot, postgres):
        bot = make_bot(store=postgres.store(lease="2s"))

The fixture `postgres` is one server for many tests, in which each `store()` has a new schema. A test that stops or
restarts the server takes `own_postgres`.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from .waiting import DEADLINE, wait_until

PASSWORD = "pg-pass-4417"


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = found[-1] if found else shutil.which("initdb")
    assert initdb, "PostgreSQL is missing; run scripts/setup postgresql"
    return Path(initdb).resolve().parent


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """A running server. `settings` are those of postgresql.conf; unless they say so, it does not sync to disk.

    The role `keeper` owns the database `history`, and is no superuser.
    """

    def __init__(self, **settings):
        self._programs, self._process = _programs(), None
        self.folder = Path(tempfile.mkdtemp(prefix="confab-postgres-"))
        self._as_owner = ["setpriv", "--pdeathsig", "QUIT"]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner += [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"} | settings
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["--no-sync", "--auth=scram-sha-256", "--pwfile=password", "-U", "admin", "-E", "UTF8", "--locale=C"]
        command = [*self._as_owner, self._programs / "initdb", *options, "data"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        self.port = _free_port()
        self.start()
        self.sql(f"CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'", database="postgres")
        self.sql("CREATE DATABASE history OWNER keeper", database="postgres")

    def url(self, role="keeper", database="history", port=None):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{port or self.port}/{database}"

    def store(self, **options):
        """The `store` of a bot's file."""
        return {"type": "postgres", "url": self.url(), "schema": f"test_{uuid.uuid4().hex}"} | options

    def sql(self, statements, store=None, database="history"):
        """Runs them as the superuser, in the schema of `store` if given. Gives the rows, as lists of text."""
        command = [self._programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url("admin", database)]
        script = (f"SET search_path = {store['schema']};" if store else "") + statements
        result = subprocess.run(command, input=script, capture_output=True, text=True, env={}, check=False)
        assert result.returncode == 0, result.stderr
        return [line.split("|") for line in result.stdout.splitlines()]

    def dump(self, schema):
        """The statements that make `schema` again, under any owner."""
        command = [self._programs / "pg_dump", "--no-owner", "--no-privileges", "--schema", schema, self.url()]
        script = subprocess.run(command, capture_output=True, text=True, env={}, check=True).stdout
        # Only recent releases of psql know these two commands.
        return "".join(line for line in script.splitlines(True) if not line.startswith(("\\restrict", "\\unrestrict")))

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        """Returns once it takes connections."""
        settings = [f"--{name}={value}" for name, value in (self._settings | {"port": self.port}).items()]
        with (self.folder / "log").open("ab") as log:
            command = [*self._as_owner, self._programs / "postgres", "-D", "data", *settings]
            self._process = subprocess.Popen(command, cwd=self.folder, stderr=log, start_new_session=True)
        is_ready = [self._programs / "pg_isready", "-q", "-d", self.url("admin", "postgres")]
        wait_until(
            lambda: self._process.poll() is not None or subprocess.run(is_ready, env={}, check=False).returncode == 0,
            "PostgreSQL to start",
        )
        assert self._process.poll() is None, self.log

    def stop(self, crash=False):
        """After a `crash` the next start recovers from the write-ahead log."""
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(DEADLINE)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def own_postgres():
    server = Postgres()
    yield server
    server.close()
