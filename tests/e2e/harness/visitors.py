"""A visitor of a web site, as the bubble acts for one: `Visitor(serving).say("Hello")`."""

import time

import jwt

from .confab_routes import ok
from .serving import Client

SITE = "https://shop.example"
SITE_SECRET = "only-the-shop-and-its-bot-know-this-0123"
SECRETS = {"secret": "signs-the-identities-of-visitors-0123", "site_secret": SITE_SECRET}


def vouch(subject, secret=SITE_SECRET, algorithm="HS256", **claims):
    """A token as a site's server makes it. A claim of None is left out."""
    claims = {"sub": subject, "exp": int(time.time()) + 600} | claims
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)


class Visitor:
    """Without a `token`, they ask for an identity."""

    def __init__(self, serving, token=None, bot="bot"):
        self.path = f"/confab/visit/{bot}/"
        self.token = token or ok(Client(serving.port, {"Origin": SITE}).post(self.path + "identity"))["token"]
        self.client = Client(serving.port, {"Origin": SITE, "Authorization": f"Bearer {self.token}"})

    def get(self, route):
        return self.client.get(self.path + route)

    def post(self, text, **fields):
        return self.client.post(self.path + "messages", {"text": text} | fields)

    def follow(self):
        return self.client.stream("GET", self.path + "events")

    def turns(self):
        return ok(self.get("conversation"))["turns"]

    def texts(self):
        return [message["text"] for turn in self.turns() for message in turn["messages"]]

    def settled(self):
        """The last turn, once it is no longer open."""
        list(self.follow())
        return self.turns()[-1]

    def say(self, text, **fields):
        ok(self.post(text, **fields))
        return self.settled()
