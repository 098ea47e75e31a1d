"""A model's reasoning on its way to the clients of /v1/."""

import json

import pytest
from harness import CUT, STALL, Call, Gate, HttpError, Reasoning, Reply
from harness.api import WEATHER, Api, assistant, output, streamed_text, text_of, user, with_fallback
from harness.services import Service
from harness.serving import Serving

ASKING = {"reasoning": {"summary": "auto"}}
THOUGHTFUL = Reply(Reasoning("Elms"), Reasoning(" or oaks?"), "Oa", "ks.")


@pytest.fixture
def bot(make_bot, make_tool):
    return make_bot(tools=[make_tool("now").entry])


@pytest.fixture
def api(bot):
    return Api(Serving(bot))


def thoughts_of(response):
    return [item["summary"][0]["text"] for item in response["output"] if item["type"] == "reasoning"]


def streamed_thoughts(events):
    return "".join(event["delta"] for event in events if event["type"] == "response.reasoning_summary_text.delta")


def until_thought(stream, text):
    events = []
    while streamed_thoughts(events) != text:
        events.append(next(stream))
    return events


def id_in(events):
    return events[0]["response"]["id"]


def joined(chunks, field):
    return "".join(chunk["choices"][0]["delta"].get(field, "") for chunk in chunks if chunk != "[DONE]")


def test_a_response_has_reasoning_only_if_it_asks_for_a_summary(server, api):
    server.script(THOUGHTFUL, THOUGHTFUL, "Oaks.")

    plain, asking, thoughtless = api.create("Hi"), api.create("Hi", **ASKING), api.create("Hi", **ASKING)

    assert [item["type"] for item in plain["output"] + thoughtless["output"]] == ["message", "message"]
    assert [item["type"] for item in asking["output"]] == ["reasoning", "message"]
    assert (thoughts_of(asking), text_of(asking), asking["reasoning"]["summary"]) == (
        ["Elms or oaks?"],
        "Oaks.",
        "auto",
    )
    assert api.retrieve(asking["id"]) == asking
    assert api.refused("Hi", reasoning={"summary": "long"})[1]["param"] == "reasoning.summary"


@pytest.mark.parametrize("store", [True, False])
def test_it_is_streamed_as_it_comes(server, api, store):
    gate = Gate()
    server.script(Reply(Reasoning("Elms"), gate, Reasoning(" or oaks?"), "Oaks."))
    stream = api.stream("Hi", store=store, **ASKING)

    events = until_thought(stream, "Elms")
    gate.release()
    events += stream

    assert [event["type"].removeprefix("response.") for event in events[2:10]] == [
        *("output_item.added", "reasoning_summary_part.added", *["reasoning_summary_text.delta"] * 2),
        *("reasoning_summary_text.done", "reasoning_summary_part.done", "output_item.done", "output_item.added"),
    ]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert (done, events[4]["item_id"]) == (events[-1]["response"]["output"], done[0]["id"])


def test_a_stream_of_two_rounds_resumes_from_any_event_after_a_restart(server, bot, api):
    server.script(Reply(Reasoning("\nThe "), Reasoning("clock 😀"), Call("now")), THOUGHTFUL)
    events = list(api.stream("Hi", **ASKING))
    api.serving.process.kill()

    api = Api(Serving(bot))

    assert thoughts_of(events[-1]["response"]) == ["The clock 😀", "Elms or oaks?"]
    for after in range(len(events)):
        assert list(api.resume(id_in(events), after)) == events[after + 1 :]


@pytest.mark.parametrize(("second", "kept"), [(THOUGHTFUL, "Elms or oaks?"), (Reply("Oaks."), "")])
@pytest.mark.parametrize("falls_back", [False, True])
def test_withdrawn_reasoning_breaks_no_stream(server, make_bot, second, kept, falls_back):
    api = Api(Serving(with_fallback(make_bot(model_options={"retries": 0})) if falls_back else make_bot()))
    gate = Gate()
    server.script(Reply(Reasoning("Ash"), Reasoning("?"), gate, CUT), second)
    stream = api.stream("Hi", **ASKING)
    seen = until_thought(stream, "Ash?")
    gate.release()

    rest = list(stream)

    assert (streamed_thoughts(rest), streamed_text(rest)) == (kept and f"\n\n{kept}", "Oaks.")
    assert (rest[-1]["type"], thoughts_of(rest[-1]["response"])) == ("response.completed", [kept])
    assert rest[-1]["response"]["output"][0]["id"] == seen[2]["item"]["id"]
    for event in seen[-2:]:
        assert list(api.resume(id_in(seen), event["sequence_number"])) == rest
    assert streamed_thoughts(api.resume(id_in(seen))) == kept


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_a_stream_that_ends_in_reasoning_can_be_resumed_to_that_end(server, api, ending):
    gate = Gate()
    server.script(Reply(*map(Reasoning, "Ash?"), gate, CUT if ending == "failed" else STALL), HttpError(400))
    stream = api.stream("Hi", **ASKING)
    seen = until_thought(stream, "Ash?")
    gate.release()
    if ending == "cancelled":
        api.call("POST", f"/v1/responses/{id_in(seen)}/cancel")

    rest = list(stream)

    assert rest[-1]["response"]["status"] == ending
    assert list(api.resume(id_in(seen), seen[-1]["sequence_number"])) == rest


def test_text_that_is_withdrawn_after_reasoning_still_ends_the_stream(server, bot):
    api = Api(Serving(with_fallback(bot)))
    gate = Gate()
    server.script(Reply(Reasoning("Ash?"), "Ash", gate, CUT), THOUGHTFUL)
    stream = api.stream("Hi", **ASKING)
    seen = stream.until_text("Ash")
    gate.release()

    assert [event["code"] for event in stream] == ["generation_replaced"]
    finished = api.finished(id_in(seen))
    assert (thoughts_of(finished), text_of(finished)) == (["Elms or oaks?"], "Oaks.")


def test_think_tags_are_reasoning_too(server, api):
    server.script(Reply("<think>\n", "Elms", " or oaks?", "\n</think>\n\n", "Oaks."))

    events = list(api.stream("Hi", **ASKING))

    for each in (events, list(api.resume(id_in(events)))):
        assert (streamed_thoughts(each).strip(), streamed_text(each)) == ("Elms or oaks?", "Oaks.")


@pytest.mark.parametrize("form", ["items", "references", "tags"])
def test_items_that_are_sent_back_are_passed_over(server, api, form):
    server.script(Reply(Reasoning("Ask it."), Call("weather", {"city": "Oslo"})), "Cold.")
    items = api.create("Hi", tools=[WEATHER], **ASKING)["output"]
    references = [{"type": "item_reference", "id": item["id"]} for item in items]
    sent = {"items": items, "references": references, "tags": [assistant("<think>\nAsk it.\n</think>"), items[1]]}[form]

    assert text_of(api.create([user("Hi"), *sent, output(items[1], "-3")], tools=[WEATHER])) == "Cold."
    assert server.last.dialogue == [("user", "Hi"), ("assistant", ""), ("tool", "-3")]


def test_a_chat_completion_has_reasoning_content_unless_it_is_excluded(server, api):
    server.default = lambda request: THOUGHTFUL if request.calls else Reply(Reasoning("The clock."), Call("now"))

    message = api.chat([user("Hi")])["choices"][0]["message"]
    chunks = api.chat_chunks([user("Hi")])

    assert (message["reasoning_content"], message["content"]) == ("The clock.\n\nElms or oaks?", "Oaks.")
    assert (joined(chunks, "reasoning_content"), joined(chunks, "content")) == (message["reasoning_content"], "Oaks.")
    excluding = {"reasoning": {"exclude": True}}
    assert "Elms" not in json.dumps([api.chat([user("Hi")], **excluding), api.chat_chunks([user("Hi")], **excluding)])


def test_a_chat_stream_goes_on_after_withdrawn_reasoning(server, api):
    gate = Gate()
    server.script(Reply(Reasoning("Ash?"), gate, CUT), THOUGHTFUL)
    stream = api.client.stream(
        "POST", "/v1/chat/completions", {"model": "bot", "messages": [user("Hi")], "stream": True}
    )
    chunks = [next(stream).json, next(stream).json]
    gate.release()

    *rest, last = stream

    chunks += [event.json for event in rest]
    assert (joined(chunks, "reasoning_content"), joined(chunks, "content")) == ("Ash?\n\nElms or oaks?", "Oaks.")
    assert last.data == "[DONE]"


def test_a_stream_goes_on_when_a_reply_does_not_fit_its_schema(server, api):
    gate = Gate()
    server.script(Reply(Reasoning("Ash?"), gate, "Ash."), Reply(Reasoning("In JSON."), "{}"))
    stream = api.stream("Hi", text={"format": {"type": "json_object"}}, **ASKING)
    until_thought(stream, "Ash?")
    gate.release()

    rest = list(stream)

    assert (streamed_thoughts(rest), streamed_text(rest), rest[-1]["type"]) == (
        "\n\nIn JSON.",
        "{}",
        "response.completed",
    )


def test_a_summary_is_asked_of_the_service_only_if_the_client_wants_one(make_server, make_bot):
    service = Service(make_server, "replay", "main")
    api = Api(Serving(make_bot(models={"main": service.entry})))

    api.create("Hi", reasoning={"summary": "detailed", "effort": "low"})
    api.create("Hi")
    api.chat([user("Hi")])

    sent = [request.json.get("reasoning") for request in service.server.requests]
    assert sent == [{"summary": "detailed", "effort": "low"}, None, None]
