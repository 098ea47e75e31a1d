"""A real Synapse on loopback, its users, and a go-between that can break what the bot sends to it."""

import collections
import contextlib
import hmac
import http.client
import itertools
import json
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote

from harness import CUT, Raw, wait_until
from harness.http_server import HttpServer
from harness.serving import Client
from local_model import venvs

V3 = "/_matrix/client/v3"
MAX_UPLOAD = 1 << 20
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}
_REGISTRATION_SECRET = "for tests only"
_serials = itertools.count()


@contextlib.contextmanager
def running_synapse(folder):
    """Gives a `Synapse`. It contacts no other server."""
    advice = "Run again when PyPI can be reached."
    python = venvs.ensure_from(Path(__file__).parent / "synapse.txt", "Synapse", {}, advice)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "server_name": "localhost",
        "report_stats": False,
        "signing_key_path": "signing.key",
        "media_store_path": "media",
        "max_upload_size": MAX_UPLOAD,
        "macaroon_secret_key": "for tests only",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "presence": {"enabled": False},
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "registration_shared_secret": _REGISTRATION_SECRET,
        "rc_registration": _UNLIMITED,
        "rc_room_creation": _UNLIMITED,
        "rc_joins": {"local": _UNLIMITED},
        "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], _UNLIMITED),
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
    }
    (folder / "synapse.yaml").write_text(json.dumps(settings))
    command = [python, "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
    subprocess.run([*command, "--generate-keys"], cwd=folder, env={}, check=True, capture_output=True)

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError):
            return Client(port, {}).get("/_matrix/client/versions").status == 200

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, env={}, stderr=log) as process:
        try:
            wait_until(is_up, "Synapse to start", timeout=300)
            yield Synapse(port)
        finally:
            process.kill()


class Synapse:
    """It has the default `rc_message`, which its administrator lifts for each account."""

    def __init__(self, port):
        self.port, client = port, Client(port, {})
        wish = client.get("/_synapse/admin/v1/register").json | {"username": "root", "password": "password"}
        mac = hmac.new(_REGISTRATION_SECRET.encode(), "\0".join([*wish.values(), "admin"]).encode(), "sha1").hexdigest()
        self._admin = Account(port, client.post("/_synapse/admin/v1/register", wish | {"admin": True, "mac": mac}).json)

    def register(self, name, is_limited=False):
        wish = {"username": f"{name}{next(_serials)}", "password": "password", "auth": {"type": "m.login.dummy"}}
        account = Account(self.port, Client(self.port, {}).post(f"{V3}/register", wish).json)
        if not is_limited:
            path = f"/_synapse/admin/v1/users/{quote(account.id)}/override_ratelimit"
            assert self._admin.client.post(path, {"messages_per_second": 0, "burst_count": 0}).status == 200
        return account


class Account:
    def __init__(self, port, registered):
        self.id, self.token = registered["user_id"], registered["access_token"]
        self.name = self.id[1:].partition(":")[0]
        self.client = Client(port, {"Authorization": f"Bearer {self.token}"})

    def call(self, method, path, body=None):
        response = self.client.request(method, V3 + path, body)
        assert response.status == 200, response.text
        return response.json

    def create_room(self, *invited, **settings):
        return self.call("POST", "/createRoom", {"invite": [each.id for each in invited]} | settings)["room_id"]

    def join(self, room):
        self.call("POST", f"/join/{quote(room)}", {})

    def invitations(self):
        return list(self.call("GET", f"/sync?timeout=0&nonce={next(_serials)}").get("rooms", {}).get("invite", {}))

    def send(self, room, content, kind="m.room.message"):
        """A string is plain text. Returns the event's id."""
        content = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        return self.call("PUT", f"/rooms/{quote(room)}/send/{kind}/{next(_serials)}", content)["event_id"]

    def upload(self, data):
        """Returns its address."""
        return self.client.post("/_matrix/media/v3/upload", data, {"Content-Type": "text/plain"}).json["content_uri"]

    def download(self, uri):
        return self.client.get("/_matrix/client/v1/media/download/" + uri.removeprefix("mxc://")).body

    def highlights(self):
        return self.call("GET", "/notifications?only=highlight")["notifications"]

    def events_from(self, room, sender, kind="m.room.message"):
        wanted = quote(json.dumps({"senders": [sender.id], "types": [kind]}))
        return self.call("GET", f"/rooms/{quote(room)}/messages?dir=f&limit=1000&filter={wanted}")["chunk"]


class GoBetween(HttpServer):
    """Passes requests on to Synapse. `taken` has the path of each event that Synapse took, and `typing` each sign.

    `trouble` is a queue for the next sends: a `Raw` to answer in Synapse's place, or `CUT` to lose its answer.
    `redirects` is a queue of the addresses that the next downloads are sent to.
    `limited` counts Synapse's answers of 429.
    """

    def __init__(self, port):
        self.trouble, self.taken, self.typing, self.syncs = collections.deque(), [], [], []
        self.redirects = collections.deque()
        self.limited = 0
        self.spoils_next_sync = self.limits_joins = False
        self._port, self._upstream = port, set()
        super().__init__(self._pass_on)
        self.url = f"http://127.0.0.1:{self.port}"

    def take_refusals(self):
        return []

    def hang_up(self):
        super().hang_up()
        for connection in list(self._upstream):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _pass_on(self, request):
        is_send = "/send/" in request.target or "/redact/" in request.target
        trouble = self.trouble.popleft() if is_send and self.trouble else None
        if isinstance(trouble, Raw):
            return trouble
        if self.redirects and "/media/download/" in request.target:
            return Raw(b"", status=307, headers={"Location": self.redirects.popleft()})
        if self.limits_joins and "/join/" in request.target:
            return Raw(b'{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":1}', status=429)
        if "/typing/" in request.target:
            self.typing.append(json.loads(request.body)["typing"])
        if "/sync?" in request.target:
            self.syncs.append(request.target)
            if self.spoils_next_sync:
                self.spoils_next_sync, request.target = False, request.target.replace("since=", "since=unknown")
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=90)) as connection:
            connection.request(request.method, request.target, request.body, dict(request.headers))
            upstream = connection.sock
            self._upstream.add(upstream)
            response = connection.getresponse()
            body = response.read()
            self._upstream.discard(upstream)
        self.limited += response.status == 429
        if is_send and response.status == 200:
            self.taken.append(request.target)
        return Raw(b"{", CUT) if trouble is CUT else Raw(body, status=response.status)
