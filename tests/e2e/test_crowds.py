"""What a busy server does to spare its memory and its thread changes no request and no reply."""

import pytest
from harness import CUT, Call, Gate, HttpError, Reasoning, Reply
from harness.api import Api, assistant, streamed_text, text_of, user
from harness.confab_routes import Chat
from harness.services import Service
from harness.serving import Serving

CROWD = 130
HISTORY = [role(f"Message {at}") for at, role in enumerate([user, assistant] * 3)]
LONG = 'Zoë said "привет" \\ 😀\r\n\x01\t' * 12_000


def gather_crowd(server, api):
    """Its turns run until the gate is released."""
    crowd = Gate()
    server.script(*[Reply(crowd, "Done")] * CROWD)
    for _ in range(CROWD):
        api.create("Wait", background=True)
    crowd.wait_until_reached(CROWD)
    return crowd


@pytest.mark.parametrize("way", ["chat", "anthropic", "replay"])
def test_a_history_that_was_left_in_the_store_is_whole_for_a_retry_a_tool_round_and_the_next_turn(
    make_server, make_bot, make_tool, way
):
    service = Service(make_server, way, "main")
    bot = make_bot(store="memory", models={"main": service.entry}, tools=[make_tool("lookup").entry])
    server, api = service.server, Api(Serving(bot, flags=["--requests-per-minute", "10000"]))
    conversation = api.conversation(items=HISTORY)
    crowd, thought, spoke = gather_crowd(server, api), Gate(), Gate()

    def outlast_the_delay():
        """By the server's own clock, since alarms ring in order."""
        server.script(HttpError(503, headers={"retry-after-ms": "150"}), "Up")
        api.create("Are you up?")

    server.script(Reply(Reasoning("Hm."), thought, CUT))
    stream = api.stream("Look it up", conversation=conversation)
    thought.wait_until_reached()
    outlast_the_delay()
    server.script(Reply("Looking.", spoke, Call("lookup")))
    thought.release()
    stream.until_text("Looking.")
    outlast_the_delay()
    server.script("Found.")
    spoke.release()
    assert list(stream)[-1]["type"] == "response.completed"
    api.create("Thanks", conversation=conversation)
    crowd.release()

    first, retry, tool_round, later = (one for one in server.requests if b"Look it up" in one.body)
    assert first.dialogue == [(one["role"], one["content"]) for one in [*HISTORY, user("Look it up")]]
    assert retry.body == first.body
    assert tool_round.dialogue[: len(first.dialogue)] == first.dialogue
    assert later.dialogue[: len(tool_round.dialogue)] == tool_round.dialogue


def test_a_service_that_pauses_unasked_is_followed_from_the_next_try_on(make_server, make_bot):
    service = Service(make_server, "anthropic", "main")
    bot = make_bot(store="memory", models={"main": service.entry})
    server, api = service.server, Api(Serving(bot, flags=["--requests-per-minute", "10000"]))
    conversation = api.conversation(items=HISTORY)
    crowd = gather_crowd(server, api)
    server.script(*[Reply("One.", finish="pause_turn")] * 2, "Two.")

    response = api.create("Count", conversation=conversation)
    crowd.release()

    assert text_of(response) == "One.\n\nTwo."


def test_long_messages_and_replies_arrive_whole_on_each_route(server, make_bot):
    serving = Serving(make_bot())
    api, page = Api(serving), Chat(serving.client("ana"))
    server.default = Reply(LONG[:7], LONG[7:])

    events = list(api.stream(LONG))
    shown = list(page.stream("/messages", text=LONG))

    response = events[-1]["response"]
    assert streamed_text(events) == text_of(response) == LONG
    assert list(api.resume(response["id"]))[-1] == events[-1]
    assert api.call("GET", f"/v1/responses/{response['id']}/input_items")["data"][0]["content"][0]["text"] == LONG
    assert shown[-1].json["outcome"]["text"] == LONG
    assert [message["content"][0]["text"] for message in shown[-2].json["messages"]] == [LONG, LONG]
