"""Operators, and a client for what they do.

desk = Desk(Serving(make_bot(users=STAFF)).client("olga"))
assert desk.chat("ana").texts() == ["Hi", echo("Hi")]
"""

from urllib.parse import quote

from .confab_routes import Chat, ok

# Olga is an operator, Adam an administrator, and Bea both.
STAFF = {"olga": {"operator": True}, "adam": {"admin": True}, "bea": {"operator": True, "admin": True}}


class _ForUser:
    def __init__(self, client, user):
        self._client, self._query = client, f"user={quote(user, safe='')}"

    def _named(self, path):
        return f"{path}{'&' if '?' in path else '?'}{self._query}"

    def get(self, path):
        return self._client.get(self._named(path))

    def post(self, path, body):
        return self._client.post(self._named(path), body)

    def delete(self, path):
        return self._client.delete(self._named(path))

    def stream(self, method, path, *rest):
        return self._client.stream(method, self._named(path), *rest)


class Desk:
    def __init__(self, client):
        self.client = client

    def chat(self, user, conversation="c"):
        return Chat(_ForUser(self.client, user), conversation)

    def get(self, route):
        return self.client.get(f"/confab/bots/bot{route}")

    def approvals(self):
        return ok(self.get("/desk/approvals"))["approvals"]

    def settle(self, parked, approve=True, place=0):
        """`parked` is an entry of `approvals`."""
        chat = self.chat(parked["conversation"]["user"], parked["conversation"]["id"])
        return chat.post("/approvals", key=parked["awaiting"][place]["key"], approve=approve)

    def record(self, *fields):
        """These fields of each entry, oldest first."""
        entries = ok(self.get("/desk/record?limit=100"))["entries"]
        return [tuple(entry[field] for field in fields) for entry in reversed(entries)]
