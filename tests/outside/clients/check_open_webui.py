"""Open WebUI in a browser, against `confab serve`. It takes minutes, so it runs only when this file is named."""

import contextlib
import json
import re

import pytest
from harness import Call, Gate, Reasoning, Reply
from harness.sent_files import LEASE
from harness.serving import KEYS, Serving
from open_webui import Person, add_people, running_open_webui
from web.chromium import launch_chromium

CITY = {"type": "object", "properties": {"population": {"type": "integer"}}, "required": ["population"]}


class Model:
    """Does Open WebUI's own tasks, and answers people from `script`. `chats` has their requests."""

    def __init__(self):
        self.script, self.chats, self.tasks = [], [], []

    def __call__(self, request):
        task = request.last_user_text
        if "<chat_history>" not in task:
            self.chats.append(request)
            return self.script.pop(0)
        self.tasks.append(request)
        last_reply = re.findall(r"ASSISTANT: (.*)", task)[-1:]
        results = {"follow_ups": [f"After {each}" for each in last_reply], "tags": ["Trees"], "queries": ["rent"]}
        return json.dumps(results | {"title": "A fine title"})


@pytest.fixture
def model(server):
    server.default = Model()
    return server.default


@pytest.fixture
def open_webui(tmp_path_factory, closed_port):
    """Starts it before a `Serving`, and gives a `Person` for each name."""
    with contextlib.ExitStack() as stack:

        def start(serving, key, *names, **settings):
            settings |= {"OPENAI_API_BASE_URL": f"{serving.url}/v1", "OPENAI_API_KEY": key, "no_proxy": "127.0.0.1"}
            settings |= dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{closed_port}")
            port = stack.enter_context(running_open_webui(tmp_path_factory.mktemp("open-webui"), settings))
            browser = stack.enter_context(launch_chromium())
            return [Person(browser, port, account) for account in add_people(port, *names)]

        yield start


def test_with_its_defaults(make_bot, model, open_webui):
    [ana] = open_webui(Serving(make_bot(store="rocksdb")), KEYS["ana"], "ana")
    gate = Gate()
    model.script += [Reply(Reasoning("Let me think."), "Hello,", gate, " Ana."), "You are Ana."]
    model.script += [Reply(Reasoning("The clock."), Call("get_current_timestamp")), "It is late.", "950 euros."]

    ana.write("I am Ana.")
    ana.sees("Hello,")
    gate.release()
    ana.is_answered("Hello, Ana.")
    ana.sees("A fine title")
    ana.page.get_by_text("Thought for").click()
    ana.sees("Let me think.")

    ana.ask("Who am I?", "You are Ana.")
    assert [text for _role, text in model.chats[-1].dialogue] == ["I am Ana.", "Hello, Ana.", "Who am I?"]

    ana.ask("The time?", "It is late.")
    assert "current_iso" in model.chats[-1].dialogue[-1][1]

    ana.attach("lease.pdf", LEASE)
    ana.ask("The rent?", "950 euros.")
    assert "The rent is 950 euros." in model.chats[-1].last_user_text

    # Its page has no place for a schema, but its API passes one on.
    model.script += ['{"population": "many"}', '{"population": 700000}']
    schema = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}
    request = {"model": "bot", "messages": [{"role": "user", "content": "Oslo?"}], "response_format": schema}
    completion = ana.api.post("/api/chat/completions", request).json
    assert json.loads(completion["choices"][0]["message"]["content"]) == {"population": 700000}


def test_its_chats_are_kept_once_for_each_person_and_recalled(make_bot, model, open_webui):
    bot = make_bot(store="rocksdb", plugins=["memory"])
    settings = {"ENABLE_FORWARD_USER_INFO_HEADERS": "true", "BYPASS_MODEL_ACCESS_CONTROL": "true"}
    ana, ben = open_webui(Serving(bot, flags=["--keep-chats"]), KEYS["*"], "ana", "ben", **settings)

    def kept(person):
        owner = ["--user", f"ui:{person.id}"]
        names = [line["conversation"] for line in bot.run("history list", "--json", *owner, code=0).lines]
        return sorted([text for role, text in bot.dialogue(*owner, "-c", name) if role != "tool"] for name in names)

    model.script += [Reply(Reasoning("Let me think."), "Noted."), Reply(Call("get_current_timestamp")), "It is late."]
    ana.ask("My dog is called Biscuit.", "Noted.")
    ana.ask("The time?", "It is late.")
    [first] = kept(ana)
    assert (first[:3], first[-1]) == (["My dog is called Biscuit.", "Noted.", "The time?"], "It is late.")

    model.script += ["No idea.", "Biscuit."]
    ben.ask("What is my dog called?", "No idea.")
    assert "Biscuit" not in model.chats[-1].text
    ana.new_chat()
    ana.ask("What is my dog called?", "Biscuit.")
    assert "My dog is called Biscuit." in model.chats[-1].text
    assert kept(ana) == [first, ["What is my dog called?", "Biscuit."]]

    model.script += ["Oaks.", "Elms.", "Roses."]
    ben.ask("Trees?", "Oaks.")
    ben.regenerate()
    ben.is_answered("Elms.")
    ben.edit("Flowers?")
    ben.is_answered("Roses.")
    start = ["What is my dog called?", "No idea."]
    assert kept(ben) == [start + end for end in (["Flowers?", "Roses."], ["Trees?", "Elms."], ["Trees?", "Oaks."])]

    model.script += ["950 euros.", "No ferrets."]
    ana.attach("lease.pdf", LEASE)
    ana.ask("The rent?", "950 euros.")
    ana.ask("And pets?", "No ferrets.")
    _, second = kept(ana)
    assert second[1::2] == ["Biscuit.", "950 euros.", "No ferrets."]

    for task in ("title", "tags", "follow_ups", "queries"):
        assert any(f'"{task}"' in request.last_user_text for request in model.tasks), task
    assert "chat_history" not in bot.run("history export", code=0).stdout
