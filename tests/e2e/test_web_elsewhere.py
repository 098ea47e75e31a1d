"""The routes under /confab/, on turns that were begun by /v1/ or that run on another node."""

import pytest
from harness import STALL, Call, Gate, Reply, echo
from harness.confab_routes import Chat, ok
from harness.serving import Serving


def respond(client, **fields):
    """Gives the response, and the `Chat` that holds it."""
    response = ok(client.post("/v1/responses", {"model": "bot"} | fields))
    return response, Chat(client, response["confab"]["conversation"])


def test_a_conversation_of_the_api_is_listed_shown_and_continued(make_bot):
    client = Serving(make_bot()).client()
    earlier = [("developer", "Be brief."), ("user", "One"), ("assistant", "Two")]
    items = [{"role": role, "content": text} for role, text in earlier]
    made = ok(client.post("/v1/conversations", {"items": items}))
    ok(client.post("/v1/conversations", {}))
    _, chat = respond(client, conversation=made["id"], input="Three")
    ok(client.post("/v1/responses", {"model": "bot", "input": "Unstored", "store": False}))

    chat.say("Four")

    listed = ok(client.get("/confab/bots/bot/conversations"))["conversations"]
    assert [(each["id"], each["title"]) for each in listed] == [(made["id"], "One")]
    assert chat.texts() == ["One", "Two", "Three", echo("Three"), "Four", echo("Four")]
    ok(chat.delete())
    assert client.get(f"/v1/conversations/{made['id']}").status == 404


def test_an_approval_finishes_a_response_of_the_api(server, make_bot, make_tool):
    client = Serving(make_bot(tools=[make_tool("pay", approve="ask").entry])).client()
    server.script(Reply(Call("pay")), "Paid.")
    response, chat = respond(client, input="Pay")

    ok(chat.post("/approvals", key=chat.turns()[0]["awaiting"][0]["key"], approve=True))

    assert (response["status"], ok(client.get(f"/v1/responses/{response['id']}"))["status"]) == (
        "incomplete",
        "completed",
    )


def test_a_call_to_a_clients_function_is_shown_as_one_that_nobody_approves(server, make_bot):
    server.script(Reply(Call("look")))
    tool = {"type": "function", "name": "look", "parameters": {"type": "object"}, "strict": False}

    _, chat = respond(Serving(make_bot()).client(), input="Look", tools=[tool])

    assert [(call["tool"], call["approve"]) for call in chat.turns()[0]["awaiting"]] == [("look", None)]


def test_what_is_left_after_a_response_is_deleted_is_still_shown(make_bot):
    client = Serving(make_bot()).client()
    first, chat = respond(client, input="One")
    respond(client, input="Two", previous_response_id=first["id"])

    ok(client.delete(f"/v1/responses/{first['id']}"))

    assert (chat.texts(), ok(chat.get())["title"]) == (["Two", echo("Two")], "Two")


@pytest.fixture
def nodes(make_bot, postgres):
    bot = make_bot(store=postgres.store(lease="3s"))
    return Serving(bot), Serving(bot)


@pytest.mark.parametrize("ending", ["stop", "delete"])
def test_another_node_follows_and_ends_a_turn(server, nodes, ending):
    here, there = (Chat(node.client()) for node in nodes)
    server.script(Reply("So **far**", STALL))
    here.stream("/messages", text="Hello").until("draft")
    stream = there.follow("?markdown=true")
    assert stream.until("draft")[-1].json["markdown"][0]["children"][1]["tag"] == "strong"

    ok(there.post("/stop") if ending == "stop" else there.delete())

    assert stream.until("done")[-1].json["outcome"]["status"] == "cancelled"
    assert here.get().status == (200 if ending == "stop" else 404)


def test_a_follower_stays_with_a_turn_whose_node_dies(server, nodes):
    gate = Gate()
    server.script(Reply("Lost", STALL), Reply("Anew", gate))
    Chat(nodes[0].client()).stream("/messages", text="Hello").until("draft")
    stream = Chat(nodes[1].client()).follow()
    stream.until("draft")

    nodes[0].process.kill()

    events = stream.until("draft")
    assert (events[0].name, events[-1].json["text"]) == ("turn", "Anew")
    gate.release()
    assert stream.until("done")[-1].json["outcome"]["text"] == "Anew"
