"""A running bot remembers the messages that its notes quote, and notices when another process changes them."""

import json

import pytest
from harness.api import Api
from harness.serving import Serving

TOLD = "My wombat is called Gustav."
ANA = ("--user", "ana")


class Quoting:
    """A served conversation in which a note quotes `TOLD`."""

    def __init__(self, bot, server):
        server.default = "Fine."
        bot.say(TOLD, "-c", "pets", *ANA)
        self.server, self.api = server, Api(Serving(bot))
        self.last = self.api.create("What is my wombat called?")["id"]

    def still_quotes(self):
        self.last = self.api.create("Thanks.", previous_response_id=self.last)["id"]
        return "Gustav" in json.dumps(self.server.last.json)


@pytest.mark.parametrize("store", ["rocksdb", "postgres"])
def test_a_source_goes_with_each_erasure_and_comes_back_with_an_import(make_bot, server, request, store):
    bot = make_bot(store=request.getfixturevalue(store).store() if store == "postgres" else store, plugins=["memory"])
    chat = Quoting(bot, server)
    backup = bot.run("history export", "-c", "pets", *ANA, code=0).stdout
    for _ in range(2):
        assert chat.still_quotes()
        bot.run("history delete", "-c", "pets", *ANA, code=0)
        assert not chat.still_quotes()
        bot.run("history import", "-", stdin=backup, code=0)

    assert '"erasures"' not in bot.run("history export", code=0).stdout


def test_sources_are_read_again_after_an_erasure_that_never_ended(make_bot, server, postgres):
    store = postgres.store()
    bot = make_bot(store=store, plugins=["memory"])
    server.default = "Fine."
    bot.say("Hello.", "-c", "spare", *ANA)
    bot.run("history delete", "-c", "spare", *ANA, code=0)
    chat = Quoting(bot, server)
    postgres.sql("UPDATE state SET value = '3' WHERE head = 'erasures'", store)
    assert chat.still_quotes()

    postgres.sql("DELETE FROM records USING scopes WHERE scope = id AND conversation = 'pets'", store)

    assert not chat.still_quotes()
