"""The first release stored copies of facts and messages. They go with their sources too."""

import json

import pytest
from test_releases import FORMS, pinned, release  # noqa: F401


@pytest.fixture
def name():
    return "0.1"


@pytest.fixture(params=FORMS)
def form(request):
    return request.param


def copies_in(lines):
    """The notes, calls and results of an export that hold the fact."""
    records = [line["record"] for line in lines if "record" in line]
    parts = [part for record in records for part in record.get("content", [record])]
    return [part for part in parts if part.get("type") != "text" and "wombat" in json.dumps(part)]


def test_a_fact_of_the_first_release_is_forgotten_in_its_notes_and_calls(server, pinned):  # noqa: F811
    bot, lines = pinned
    server.default = "Fine."
    bot.say("Before", "-c", "facts")
    assert json.dumps(server.last.json).count("Has a wombat.") == 2
    assert copies_in(lines)

    bot.run("chat", "-c", "facts", stdin="/forget 1\n", code=0)

    for conversation in ("facts", "tides", "copy"):
        bot.say("After", "-c", conversation)
        assert not [message for message in server.last.messages if "Has a wombat" in json.dumps(message)]
    assert copies_in(bot.run("history export", code=0).lines) == []


def turn_with_tool(number, name, arguments, result):
    call = {"type": "tool_call", "id": f"c{number}", "name": name, "arguments": json.dumps(arguments)}
    bodies = [
        {"kind": "turn_start"},
        {"kind": "message", "role": "user", "author": "local", "content": [{"type": "text", "text": "Go on."}]},
        {"kind": "message", "role": "assistant", "content": [call]},
        {"kind": "message", "role": "tool", "content": [{"type": "tool_result", "id": f"c{number}", "text": result}]},
        {"kind": "turn_end", "status": "completed", "usage": {}, "changes": []},
    ]
    header = {"turn": number, "time": "2026-03-01T09:30:00.250Z"}
    return [{"record": {"seq": 5 * number - 4 + at} | header | body} for at, body in enumerate(bodies)]


def test_its_results_lose_the_lines_whose_source_is_gone(server, make_bot, confab):
    bot = make_bot(plugins=["memory"])
    server.default = "Fine."
    bot.say("The key is under the gnome", "-c", "house")
    said = {"message": 2, "date": bot.history("-c", "house")[0]["time"][:10], "role": "user", "text": "under the gnome"}
    tight = {"separators": (",", ":")}
    records = [
        *turn_with_tool(1, "remember", {"fact": "Has a wombat."}, "Remembered as fact 1."),
        *turn_with_tool(2, "remember", {"fact": "Is a spy."}, "Remembered."),
        *turn_with_tool(3, "list_facts", {}, "[1] Has a wombat.\n[2] Is a spy.\n[3] Lives in Porto."),
        *turn_with_tool(4, "search_history", {}, json.dumps({"conversation": "house"} | said, **tight) + "\n"),
        *turn_with_tool(5, "read_history", {"conversation": "house"}, json.dumps(said, **tight) + "\n"),
    ]
    lines = [
        {"confab_export": 1, "bot": "bot"},
        {"scope": {"user": "local"}},
        {"state": "plugin/memory/facts", "value": {"next": 4, "facts": [{"id": 3, "text": "Lives in Porto."}]}},
        {"end": "scope", "records": 0, "entries": 1, "revision": 0},
        {"scope": {"user": "local", "conversation": "default"}},
        *records,
        {"end": "scope", "records": len(records), "entries": 0, "revision": len(records)},
        {"end": "export", "scopes": 2},
    ]
    (confab.folder / "old.jsonl").write_text("".join(json.dumps(line, **tight) + "\n" for line in lines))
    bot.run("history import", confab.folder / "old.jsonl", code=0)

    def words_in(text):
        return [word for word in ("wombat", "spy", "Porto", "gnome") if word in text]

    bot.say("Hello")
    assert words_in(json.dumps(server.last.json)) == ["Porto", "gnome"]
    assert ("tool", "[3] Lives in Porto.") in server.last.dialogue

    bot.run("history delete", "-c", "house", code=0)
    bot.say("Hello")
    assert words_in(json.dumps(server.last.json)) == words_in(bot.run("history export").stdout) == ["Porto"]


def test_the_turn_that_a_fact_of_the_first_release_came_from_is_not_found_once_that_is_forgotten(server, make_bot):
    bot = make_bot(plugins=["memory"])
    records = [
        *turn_with_tool(1, "remember", {"fact": "Owns a marsupial."}, "Remembered as fact 1."),
        *turn_with_tool(2, "remember", {"fact": "Likes parks."}, "Remembered as fact 2."),
    ]
    records[1]["record"]["content"][0]["text"] = "My wombat is called Gustav."
    records[6]["record"]["content"][0]["text"] = "The zoo's wombat is called Berta."
    facts = [{"id": 1, "text": "Owns a marsupial."}, {"id": 2, "text": "Likes parks."}]
    lines = [
        {"confab_export": 1, "bot": "bot"},
        {"scope": {"user": "local"}},
        {"state": "plugin/memory/facts", "value": {"next": 3, "facts": facts}},
        {"end": "scope", "records": 0, "entries": 1, "revision": 0},
        {"scope": {"user": "local", "conversation": "old"}},
        *records,
        {"end": "scope", "records": len(records), "entries": 0, "revision": len(records)},
        {"end": "export", "scopes": 2},
    ]
    exported = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    bot.run("history import", "-", stdin=exported, code=0)

    bot.run("chat", stdin="/forget 1\n", code=0)

    bot.say("What is the wombat called?")
    assert "Berta" in server.last.text and "Gustav" not in server.last.text
