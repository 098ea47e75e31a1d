"""The C++ that was written against each release, which CMakeLists.txt builds unchanged, still does its work."""

import subprocess

from harness import Call, Reply, echo, wait_until
from harness.program import EXECUTABLE
from harness.serving import Serving

BUILT = EXECUTABLE.parents[1] / "tests/compat"


def embedding_output(release, confab, server):
    command = [BUILT / f"embedding_{release}", server.url]
    result = subprocess.run(command, env=confab.env, capture_output=True, text=True, timeout=60, check=True)
    return result.stdout.splitlines()


def test_a_plugin_of_0_1_runs(server, make_bot):
    models = {"polly": {"provider": "parrot", "model": "grey", "max_context": 4096}}
    bot = make_bot(load=[str(BUILT / "libplugin_0.1.so")], plugins=[{"logbook": {"ship": "Beagle"}}])
    bot.config |= {"models": bot.config["models"] | models, "channels": [{"bottle": {"allow": ["sailor"]}}]}
    bot.save()
    server.script(Reply(Call("depth")), "Deep.")

    assert bot.say("How deep?") == "Deep. (Beagle)"
    assert server.last.dialogue[-1] == ("tool", "12 fathoms")
    assert "Aboard the Beagle" in server.last.text
    assert bot.say("Polly, hello") == "Squawk (Beagle)"
    assert "2 turns" in bot.run("chat", stdin="/logbook\n", code=0).stdout
    serving = Serving(bot)
    wait_until(lambda: "thrown back: " + echo("Ahoy") in serving.process.stderr, "the channel's answer")


def test_the_notebook_of_0_1_keeps_its_own_key_facts(server, make_bot):
    bot = make_bot(load=[str(BUILT / "libnotebook_0.1.so")], plugins=["notebook", "memory"], retention="1d")
    server.script(Reply(Call("jot_down", {"fact": "Has a wombat."})), "Noted.")

    bot.say("I have a wombat.")
    bot.run("history delete", "-c", "default", code=0)
    bot.say("What have I?", "-c", "other")

    assert "What you know of the user:\n- Has a wombat." in server.last.text
    assert {"state": "plugin/notebook/facts", "value": ["Has a wombat."]} in bot.run("history export", code=0).lines


def test_an_embedding_program_of_0_1_runs(server, confab):
    server.script(Reply(Call("knots"), Call("heading")), Reply("Sail", "ing."))

    assert embedding_output("0.1", confab, server) == [
        "awaiting_approval heading",
        "completed Sailing. Sailing.",
        "undone",
        "closed",
    ]
    assert server.last.dialogue[-2:] == [("tool", "7"), ("tool", "north")]


def test_a_plugin_of_0_2_runs(server, make_bot):
    bot = make_bot(load=[str(BUILT / "libplugin_0.2.so")], plugins=["almanac"], users={"olga": {"operator": True}})
    bot.config["models"]["oracle"] = {"provider": "oracle", "model": "delphi", "max_context": 4096}
    bot.config["channels"] = [{"kite": {"allow": ["sailor"], "stream": False}}]
    bot.save()
    server.script(Reply(Call("sight")), "Logged.")

    assert bot.say("Ping") == "Pong"
    assert [file["name"] for file in bot.ask("Look out!")["files"]] == ["whale.txt"]
    bot.say("When do neap tides come?")
    assert "Sighted: A whale" in server.last.text and "the quarter moon" in server.last.text
    assert "west, tides.txt" in bot.run("chat", stdin="/forecast\n", code=0).stdout
    assert bot.ask("Mayday")["handoff"] == "waiting"
    assert "Moored." in bot.run("login", "harbour", code=0).stdout
    assert "berth 4" in bot.run("logout", "harbour", code=0).stdout
    serving = Serving(bot)
    wait_until(lambda: "flown: " in serving.process.stderr, "the channel's answer")
    assert "Storm" in server.last.text and "Gale force 9" in server.last.text
    (kept,) = serving.client("local").get("/confab/bots/bot/memory").json["lists"]
    assert [item["text"] for item in kept["items"]] == ["A whale"]


def test_an_embedding_program_of_0_2_runs(server, confab):
    server.script('{"wind":9}')

    assert embedding_output("0.2", confab, server) == ['{"wind":9}', "refused stale"]
    assert "Gale force 9" in server.last.text and server.last.json["seed"] == 7
