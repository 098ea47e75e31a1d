"""/v1/responses: fields, chains, keys, function calls and deletion."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import STALL, Call, Gate, HttpError, Reply, echo, wait_until
from harness.api import WEATHER, Api, assistant, output, stored_bytes, text_of, user
from harness.serving import Serving

PIXEL = "data:image/png;base64,iVBORw0KGgo="


@pytest.fixture
def bot(make_bot):
    return make_bot(system="Be kind.", model_options={"retries": 0})


@pytest.fixture
def api(bot):
    return Api(Serving(bot))


def test_models_are_the_bots(make_bot):
    api = Api(Serving(make_bot("one"), make_bot("two")))

    assert [model["id"] for model in api.call("GET", "/v1/models")["data"]] == ["one", "two"]
    assert api.call("GET", "/v1/models/two")["object"] == "model"
    status, error = api.refused("Hi", model="three")
    assert (status, error["code"], error["param"]) == (404, "model_not_found", "model")


def test_a_response_honours_its_fields_and_is_retrieved_as_it_was(server, api):
    server.script(Reply("Hel", "lo", usage={"prompt_tokens": 11, "completion_tokens": 2}))

    response = api.create("Hi", instructions="Be brief.", temperature=0.5, max_output_tokens=20, metadata={"a": "b"})

    assert (response["status"], text_of(response), response["model"]) == ("completed", "Hello", "bot")
    assert (response["usage"]["input_tokens"], response["usage"]["total_tokens"]) == (11, 13)
    assert (response["metadata"], response["instructions"], response["temperature"]) == ({"a": "b"}, "Be brief.", 0.5)
    assert server.last.system == "Be kind.\n\nBe brief."
    assert server.last.json["temperature"] == 0.5
    assert server.last.max_output == 20
    assert api.retrieve(response["id"]) == response


def test_a_reply_cut_by_its_limit_is_incomplete(server, api):
    server.script(Reply("Once", finish="length"))

    response = api.create("A story")

    assert (response["status"], response["incomplete_details"]) == ("incomplete", {"reason": "max_output_tokens"})


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"top_p": 1.5}, "top_p"),
        ({"reasoning": {"effort": "much"}}, "reasoning.effort"),
        ({"include": ["message.output_text.logprobs"]}, "include"),
        ({"novelty": 1}, "novelty"),
        ({"temperature": "hot"}, "temperature"),
        ({"temperature": 3}, "temperature"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
        ({"metadata": {"a": 1}}, "metadata"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"parallel_tool_calls": "no"}, "parallel_tool_calls"),
        ({"text": {"format": "json"}}, "text.format"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [WEATHER | {"name": "a b"}]}, "tools[0].name"),
        ({"tools": [WEATHER, WEATHER]}, "tools[1].name"),
        ({"store": False, "background": True}, "store"),
        ({"conversation": "conv_1", "previous_response_id": "resp_1"}, "conversation"),
        ({"input": " "}, "input"),
        ({"input": None}, "input"),
        ({"input": 7}, "input"),
        ({"input": ["Hi"]}, "input[0]"),
        ({"input": [user("Hi"), assistant("Hello")]}, "input"),
        ({"input": [{"role": "judge", "content": "Hi"}]}, "input[0].role"),
        ({"input": [{"type": "web_search_call", "id": "ws_1"}]}, "input[0].type"),
        ({"input": [user([{"type": "input_video", "video_url": "f"}])]}, "input[0].content[0].type"),
        ({"input": [user([{"type": "input_image", "image_url": "file:///a"}])]}, "input[0].content[0].image_url"),
        ({"input": [output({"call_id": "c"}, "x")]}, "input"),
        ({"input": [user("Hi"), output({"call_id": "c"}, "x")]}, "input"),
        ({"input": [user("Hi"), {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}]}, "input"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, bot, api, fields, param):
    status, error = api.refusal("POST", "/v1/responses", {"model": "bot", "input": "Hi"} | fields)

    assert (status, error["param"]) == (400, param)
    assert param in error["message"]
    assert server.requests == []
    assert bot.run("history list", "--json").lines == []


def test_nulls_and_what_happens_anyway_are_taken(api):
    neutral = {
        "top_p": 1.0,
        "reasoning": None,
        "include": [],
        "tool_choice": "auto",
        "text": {"format": {"type": "text"}},
    }

    assert api.create("Hi", **neutral)["status"] == "completed"


def test_a_body_too_wide_to_read_quickly_is_refused(api):
    assert api.refused("Hi", metadata={str(number): "" for number in range(5000)})[0] == 413


def test_input_may_hold_a_whole_history(server, api):
    picture = [{"type": "input_text", "text": "And this?"}, {"type": "input_image", "image_url": PIXEL}]
    history = [{"role": "developer", "content": "Rhyme."}, user("One"), assistant("Fun"), user(picture)]

    response = api.create(history)

    assert server.last.system == "Be kind.\n\nRhyme."
    assert server.last.dialogue[:2] == [("user", "One"), ("assistant", "Fun")]
    assert server.last.json["messages"][-1]["content"][1]["image_url"]["url"] == PIXEL
    items = api.call("GET", f"/v1/responses/{response['id']}/input_items?order=asc")["data"]
    assert [item["role"] for item in items] == ["developer", "user", "assistant", "user"]
    assert items[3]["content"][1]["image_url"] == PIXEL


def test_a_chain_inherits_messages_but_not_instructions(server, api):
    first = api.create([{"role": "system", "content": "Rhyme."}, user("One")], instructions="Shout.")

    second = api.create("Two", previous_response_id=first["id"])

    assert server.last.dialogue == [("user", "One"), ("assistant", echo("One")), ("user", "Two")]
    assert server.last.system == "Be kind.\n\nRhyme."
    assert second["previous_response_id"] == first["id"]
    assert second["confab"]["conversation"] == first["confab"]["conversation"]


def test_chaining_from_an_older_response_forks(server, api):
    first = api.create("One")
    second = api.create("Two", previous_response_id=first["id"])

    fork = api.create("Other", previous_response_id=first["id"])
    assert [text for role, text in server.last.dialogue if role == "user"] == ["One", "Other"]
    api.create("Three", previous_response_id=second["id"])
    assert [text for role, text in server.last.dialogue if role == "user"] == ["One", "Two", "Three"]
    api.create("More", previous_response_id=fork["id"])
    assert [text for role, text in server.last.dialogue if role == "user"] == ["One", "Other", "More"]


def test_requests_that_chain_from_one_response_at_once_do_not_see_each_other(server, api):
    first = api.create("One")

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda n: api.create(f"Branch {n}", previous_response_id=first["id"]), range(8)))

    assert len({response["confab"]["conversation"] for response in responses}) == 8
    assert [len(request.dialogue) for request in server.requests[1:]] == [3] * 8


def test_chaining_from_a_running_response_waits_for_it(server, api):
    gate = Gate()
    server.script(Reply("Sl", gate, "ow"))
    first = api.create("One", background=True)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(api.create, "Two", previous_response_id=first["id"])
        gate.wait_until_reached()
        gate.release()
        second.result()

    assert server.last.dialogue == [("user", "One"), ("assistant", "Slow"), ("user", "Two")]


def test_a_chain_stays_with_its_bot(make_bot):
    api = Api(Serving(make_bot("one"), make_bot("two")), model="two")
    first = api.create("Hi")

    assert api.retrieve(first["id"])["model"] == "two"
    assert api.refused("Hi", model="one", previous_response_id=first["id"])[1]["code"] == "wrong_model"


@pytest.mark.parametrize("whose", ["another user's", "resp_nonsense", f"resp_{'0' * 32}_4"])
def test_another_users_response_answers_as_an_unknown_one(api, whose):
    mine = api.create("My code is 4417")["id"]
    other, unknown = Api(api.serving, "ben"), mine if whose == "another user's" else whose

    for method, ending in [
        ("GET", ""),
        ("GET", "?stream=true"),
        ("DELETE", ""),
        ("POST", "/cancel"),
        ("GET", "/input_items"),
    ]:
        assert other.refusal(method, f"/v1/responses/{unknown}{ending}")[0] == 404
    status, error = other.refused("The code?", previous_response_id=unknown)
    assert (status, error["code"], error["param"]) == (400, "previous_response_not_found", "previous_response_id")
    assert api.retrieve(mine)["status"] == "completed"


def test_a_failure_is_an_error_and_takes_all_its_input_back(server, api):
    first = api.create("One")
    server.script(HttpError(503, "busy"))
    request = {"model": "bot", "previous_response_id": first["id"]}
    request["input"] = [{"role": "system", "content": "Shout."}, user("Two"), assistant("Ho"), user("Three")]

    failed = api.client.post("/v1/responses", request)
    again = api.create("Four", previous_response_id=first["id"])

    assert (failed.status, failed.headers["X-Should-Retry"]) == (503, "true")
    assert "busy" in api.retrieve(failed.headers["Confab-Response"])["error"]["message"]
    assert again["confab"]["conversation"] == first["confab"]["conversation"]
    assert [text for role, text in server.last.dialogue if role == "user"] == ["One", "Four"]
    assert server.last.system == "Be kind."


def test_an_sdk_is_told_not_to_repeat_a_turn_in_which_a_tool_ran(server, make_bot, make_tool):
    api = Api(Serving(make_bot(tools=[make_tool("pay").entry], model_options={"retries": 0})))
    server.script(Reply(Call("pay")), HttpError(503))

    assert api.client.post("/v1/responses", {"model": "bot", "input": "Pay"}).headers["X-Should-Retry"] == "false"


@pytest.mark.parametrize("place", ["new", "chain", "fork", "conversation"])
def test_a_request_under_a_key_is_answered_once(server, bot, api, place):
    fields = {"conversation": api.conversation()} if place == "conversation" else {}
    if place in ("chain", "fork"):
        fields = {"previous_response_id": api.create("One")["id"]}
    if place == "fork":
        api.create("Two", **fields)
    calls_before, gate = len(server.requests), Gate()
    server.script(Reply("On", gate, "ce"))

    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(api.create, "Pay", key="k", **fields) for _ in range(4)]
        gate.wait_until_reached()
        joined = api.stream("Pay", key="k", **fields)
        joined.until_text("On")
        gate.release()
        responses = [each.result() for each in tries] + [list(joined)[-1]["response"]]
    api.serving.stop()
    api = Api(Serving(bot))
    responses.append(api.create("Pay", key="k", **fields))

    assert responses == [responses[0]] * 6
    assert len(server.requests) == calls_before + 1
    status, error = api.refused("Pay twice", key="k", **fields)
    assert (status, error["code"]) == (409, "id_conflict")


def test_a_key_is_its_users_own_and_is_freed_by_a_rollback(server, api):
    server.script(HttpError(500))
    api.refused("Hi", key="k")

    assert text_of(api.create("Hi", key="k")) == echo("Hi")
    assert text_of(Api(api.serving, "ben").create("Ho", key="k")) == echo("Ho")


def test_a_function_call_ends_the_response_until_its_output_comes(server, bot, api):
    usage = {"prompt_tokens": 10, "completion_tokens": 1}
    server.script(Reply("Looking.", Call("weather", {"city": "Oslo"}), usage=usage), Reply("Cold.", usage=usage))
    first = api.create("Weather?", tools=[WEATHER])
    call = first["output"][1]
    api.serving.process.kill()
    api = Api(Serving(bot))

    request = {"input": [output(call, "-3")], "key": "k", "tools": [WEATHER], "previous_response_id": first["id"]}
    second = api.create(**request)

    assert (first["status"], call["name"], call["arguments"]) == ("completed", "weather", '{"city": "Oslo"}')
    assert (text_of(second), second["usage"]["input_tokens"]) == ("Cold.", 10)
    assert server.last.dialogue[-1] == ("tool", "-3")
    assert api.retrieve(first["id"]) == first
    assert api.create(**request) == second
    assert len(server.requests) == 2


def test_each_call_needs_its_output_and_other_outputs_fork(server, api):
    server.script(Reply(Call("weather", {"city": "A"}), Call("weather", {"city": "B"})))
    first = api.create("Weather?", tools=[WEATHER])
    one, two = first["output"]
    chain = {"previous_response_id": first["id"], "tools": [WEATHER]}

    assert two["call_id"] in api.refused([output(one, "1")], **chain)[1]["message"]
    assert "nowhere" in api.refused([output({"call_id": "nowhere"}, "1")], **chain)[1]["message"]
    api.create([output(two, "2"), output(one, "1")], **chain)
    api.create([output(one, "3"), output(two, "4"), user("Well?")], **chain)

    assert server.requests[1].dialogue[-2:] == [("tool", "1"), ("tool", "2")]
    assert server.requests[2].dialogue[-3:] == [("tool", "3"), ("tool", "4"), ("user", "Well?")]


def test_a_new_message_leaves_a_call_unrun(server, api):
    server.script(Reply(Call("weather", {"city": "A"})))
    first = api.create("Weather?", tools=[WEATHER])

    api.create("Never mind", previous_response_id=first["id"])

    assert "not run" in server.last.dialogue[-2][1]
    assert api.retrieve(first["id"]) == first


def test_a_strict_function_gets_only_calls_that_fit(server, api):
    server.script(Reply(Call("weather", {"town": "Oslo"})), Reply(Call("weather", {"city": "Oslo"})))

    response = api.create("Weather?", tools=[WEATHER | {"strict": True}])

    assert [item["arguments"] for item in response["output"]] == ['{"city": "Oslo"}']
    assert "city" in server.last.dialogue[-1][1]


def test_the_bots_own_tools_run_unseen_and_cannot_be_called_by_the_client(server, make_bot, make_tool):
    tool = make_tool("pay")
    api = Api(Serving(make_bot(tools=[tool.entry])))
    forged = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": "{}"}
    api.refused([user("Pay"), forged])
    api.create([user("Pay"), forged, output(forged, "paid")])
    assert tool.runs == 0
    server.script(Reply("Paying.", Call("pay")), Reply("Paid."))

    response = api.create("Pay")

    assert [item["content"][0]["text"] for item in response["output"]] == ["Paying.", "Paid."]
    assert tool.runs == 1


def test_a_response_awaits_approval_and_then_goes_on(server, make_bot, make_tool):
    tool = make_tool("pay", approve="ask")
    bot = make_bot(tools=[tool.entry])
    api = Api(Serving(bot))
    server.script(Reply(Call("pay")), Reply("Paid."), Reply(Call("pay")))
    response = api.create("Pay")
    assert (response["status"], response["confab"]["awaiting"][0]["tool"], tool.runs) == ("incomplete", "pay", 0)
    api.serving.stop()

    bot.run("approve", "--user", "ana", "-c", response["confab"]["conversation"], code=0)

    api = Api(Serving(bot))
    assert (text_of(api.retrieve(response["id"])), tool.runs) == ("Paid.", 1)
    other = api.create("Pay again")
    assert (api.call("POST", f"/v1/responses/{other['id']}/cancel")["status"], tool.runs) == ("cancelled", 1)


def test_an_unstored_response_leaves_nothing(server, bot, api):
    first = api.create("One")

    unstored = api.create("A secret", store=False, previous_response_id=first["id"])

    assert server.last.dialogue == [("user", "One"), ("assistant", echo("One")), ("user", "A secret")]
    assert api.refusal("GET", f"/v1/responses/{unstored['id']}")[0] == 404
    assert api.refused("Two", previous_response_id=unstored["id"])[1]["code"] == "previous_response_not_found"
    assert b"secret" not in stored_bytes(bot)
    assert len(bot.run("history list", "--json").lines) == 1


def test_a_background_response_is_polled_and_cancelled(server, api):
    server.script(Reply("Once", STALL))
    response = api.create("A story", background=True)
    api.resume(response["id"]).until_text("Once")
    assert (response["status"], api.retrieve(response["id"])["status"]) == ("in_progress", "in_progress")

    cancelled = api.call("POST", f"/v1/responses/{response['id']}/cancel")

    assert (cancelled["status"], text_of(cancelled), cancelled["output"][0]["status"]) == (
        "cancelled",
        "Once",
        "incomplete",
    )
    assert api.call("POST", f"/v1/responses/{response['id']}/cancel") == cancelled


def test_deleting_a_response_erases_its_text_from_the_chain_its_forks_and_the_files(server, bot, api):
    first = api.create("One")
    doomed = api.create("Code 4417", previous_response_id=first["id"], instructions="Pin 4417", metadata={"a": "x4417"})
    later = api.create("Three", previous_response_id=doomed["id"])
    fork = api.create("Other", previous_response_id=doomed["id"])

    assert api.call("DELETE", f"/v1/responses/{doomed['id']}") == {
        "id": doomed["id"],
        "object": "response",
        "deleted": True,
    }

    assert api.refusal("GET", f"/v1/responses/{doomed['id']}")[0] == 404
    for kept, text in [(later, "Three"), (fork, "Other")]:
        api.create("Next", previous_response_id=kept["id"])
        assert [text for role, text in server.last.dialogue if role == "user"] == ["One", text, "Next"]
    api.serving.stop()
    assert not any(mark in stored_bytes(bot) for mark in (b"Code 4417", b"Pin 4417", b"x4417"))


def test_deleting_a_running_or_waiting_response_leaves_no_conversation(server, bot, api):
    server.script(Reply("Once", STALL), Reply(Call("weather", {"city": "Oslo"})))
    running = api.create("A story", background=True)
    server.wait_for_requests(1)
    waiting = api.create("Weather?", tools=[WEATHER])

    for response in (running, waiting):
        api.call("DELETE", f"/v1/responses/{response['id']}")

    wait_until(lambda: bot.run("history list", "--json").lines == [], "an empty store")


def test_a_system_message_with_each_request_does_not_fill_the_window(server, make_bot):
    api, chain = Api(Serving(make_bot(model_options={"max_context": 4096}))), {}

    for number in range(40):
        news = {"role": "system", "content": f"News {number}. " + "Nothing happened. " * 50}
        chain["previous_response_id"] = api.create([news, user("Well?")], **chain)["id"]

    assert [line.split(".")[0] for line in server.last.system.split("\n\n")] == ["News 0", "News 38", "News 39"]


@pytest.mark.parametrize("place", ["chain", "conversation"])
@pytest.mark.parametrize("more", [[], [user("Well?")]])
def test_outputs_can_be_sent_again_after_a_failure(server, api, place, more):
    server.script(Reply(Call("weather")), HttpError(503))
    fields = {"conversation": api.conversation()} if place == "conversation" else {}
    first = api.create("Weather?", tools=[WEATHER], **fields)
    request = {"input": [output(first["output"][0], "-3"), *more]} | (fields or {"previous_response_id": first["id"]})
    assert api.refused(**request)[0] == 503

    api.create(**request)

    assert server.last.dialogue[2:] == [("tool", "-3"), *(("user", "Well?") for _ in more)]


def test_deleting_a_response_erases_its_system_message_from_later_turns(bot, api):
    first = api.create([{"role": "developer", "content": "Marmalade"}, user("One")])
    for _ in range(2):
        api.create("Two", previous_response_id=first["id"])

    api.call("DELETE", f"/v1/responses/{first['id']}")

    api.serving.stop()
    assert b"Marmalade" not in stored_bytes(bot)


def test_a_fork_that_is_made_while_a_delete_waits_loses_the_text_too(server, bot, api):
    first, gate = api.create("Marmalade"), Gate()
    server.script(Reply(gate, "Two"), "Other")
    api.create("Two", previous_response_id=first["id"], background=True)
    with api.serving.open_socket() as deleting:
        headers = "".join(f"{name}: {value}\r\n" for name, value in api.client.headers.items())
        deleting.sendall(f"DELETE /v1/responses/{first['id']} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode())
        gate.wait_until_reached()
        api.create("Other", previous_response_id=first["id"])
        gate.release()
        assert deleting.recv(12) == b"HTTP/1.1 200"

    api.serving.stop()
    assert b"Marmalade" not in stored_bytes(bot)
