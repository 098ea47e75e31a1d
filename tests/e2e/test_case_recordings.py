"""The recordings of `confab test`, and `confab case`, which makes a case of a stored conversation."""

import json
import shutil
import sys

import yaml
from harness import Call, HttpError, Reply, mcp_program
from harness.cases import recordings, run_cases
from harness.confab_routes import Chat, ok
from harness.desk import STAFF, Desk
from harness.embeddings import EmbeddingServer
from harness.program import ROOT
from harness.responses_server import ResponsesServer
from harness.serving import Serving
from harness.transcription import HEARD, TranscriptionServer, voice_note

KEY = "sk-a-very-secret-key"
YES = json.dumps({"reason": "It does.", "answer": "yes"})
TWO_CASES = "cases:\n  a: {turns: [say: Apples]}\n  b: {turns: [say: Bananas]}\n"


def test_everything_from_outside_is_played_elsewhere_with_no_key(server, make_bot, make_server, make_tool):
    embedder, ear = make_server(EmbeddingServer), make_server(TranscriptionServer)
    server.catalog["GET /v1/models"] = {"data": [{"id": "test-model", "owned_by": "llamacpp", "meta": {"n_ctx": 9000}}]}
    stamp = make_tool("stamp", 'date +%N; echo "$CONFAB_CALL_KEY"')
    bot = make_bot(
        system="The shop's token is ${SHOP_TOKEN}.",
        model_options={"url": "${MODEL_URL}", "api_key": "${API_KEY}", "max_context": None, "max_output": None},
        embeddings=embedder.entry(url="${EMBEDDINGS_URL}", api_key="${API_KEY}"),
        transcription=ear.entry(url="${EAR_URL}"),
        plugins=[
            "clock",
            "memory",
            {"knowledge": {"path": "faq"}},
            {"summarize": {"above_tokens": 200, "keep_turns": 1}},
        ],
        tools=[stamp.entry, {"mcp": {"name": "box", "run": [sys.executable, mcp_program.__file__], "only": ["echo"]}}],
    )
    (bot.folder / "faq").mkdir()
    (bot.folder / "faq/pets.md").write_text("# Pets\n\nA wombat may ride in the basket.\n")
    (bot.folder / "note.oga").write_bytes(voice_note())
    cases = f"""\
        cases:
          all:
            run_tools: [stamp, remember]
            tools: {{name: box__echo, result: canned}}
            turns:
              - {{say: My physician is Dr Okoye. {"I like her. " * 60}, expect: {{calls: [stamp, box__echo]}}}}
              - {{files: note.oga, after: 3d}}
              - restart
              - {{say: Who is my doctor, conversation: other, expect: {{judge: Does it answer}}}}
        """
    calls = [Call("stamp"), Call("box__echo", {"text": "hi"}), Call("remember", {"fact": "Has a doctor."})]
    server.script(Reply(*calls), f"Your key is {KEY}.")
    server.default = lambda request: YES if "Question: " in request.last_user_text else "Noted."
    env = {"MODEL_URL": server.url, "EMBEDDINGS_URL": embedder.url, "EAR_URL": ear.url, "API_KEY": KEY}

    run_cases(bot, cases, "--record", env=env | {"SHOP_TOKEN": "shop-secret-1", "TZ": "Asia/Tokyo"}, code=0)

    def traffic():
        starts = (bot.folder / "starts").read_text()
        return len(server.requests), len(server.lookups), len(embedder.requests), len(ear.requests), stamp.runs, starts

    before, kept = traffic(), recordings(bot)
    result = run_cases(bot, None, "--offline", env={"TZ": "America/Lima"}, code=0)
    run_cases(bot, None, "--record", code=0)

    assert ("ok    all  (recorded; 1 model-labelled verdict)" in result.stdout, result.stderr) == (True, "")
    assert (traffic(), recordings(bot)) == (before, kept)
    assert "tools/call" not in (bot.folder / "heard").read_text()
    assert all(text in kept["all.json"] for text in ("Thursday, 2026-01-08 09:00", HEARD, '"max_context": 9000'))
    assert len(json.loads(kept["all.json"])["calls"]) > 5, "no summary was recorded"
    assert not any(secret in "".join(kept.values()) for secret in (KEY, "shop-secret-1", "127.0.0.1"))

    (bot.folder / "faq/pets.md").write_text("# Pets\n\nNo pets.\n")
    assert "stale: it has no embedding of a text" in run_cases(bot, code=1).stdout


def test_a_stale_recording_says_what_changed_and_only_it_is_paid_for(server, make_bot, make_tool):
    bot = make_bot(system="You sell fruit.\nAnswer briefly.")
    run_cases(bot, TWO_CASES, "--record", code=0)
    first = recordings(bot)

    assert "user: <U+00A0>Apples" in run_cases(bot, TWO_CASES.replace("Apples", '"\u00a0Apples"'), code=1).stdout
    cherries = TWO_CASES.replace("Bananas", "Cherries")
    out = run_cases(bot, cherries, code=1).stdout
    assert "cases.yaml:3:15: turn 1: the recording is stale: the messages changed" in out
    assert "was       user: Bananas\n    now       user: Cherries" in out and len(server.requests) == 2
    run_cases(bot, cherries, "--record", code=0)
    assert (len(server.requests), recordings(bot)["a.json"]) == (3, first["a.json"])

    server.script(YES)
    run_cases(bot, cherries.replace("say: Apples", "{say: Apples, expect: {judge: Is it kind}}"), "--record", code=0)
    assert len(server.requests) == 4

    bot.config |= {"system": "You sell fruit.\nAnswer in rhyme.", "tools": [make_tool("weigh").entry]}
    bot.config["models"]["main"]["options"] = {"temperature": 0.5}
    bot.save()
    out = run_cases(bot, None, "a", code=1).stdout
    assert "stale: the system prompt, the model's settings and the tools changed" in out
    assert "was       system| Answer briefly.\n" in out and "You sell fruit" not in out


def test_a_missing_or_damaged_recording_is_named_with_its_fix(server, make_bot):
    bot = make_bot(model_options={"api_key": "${API_KEY}", "retries": 0})
    key = {"API_KEY": KEY}

    assert "not set   API_KEY" in run_cases(bot, TWO_CASES, code=1).stdout
    assert "run without --offline" in run_cases(bot, None, "--offline", env=key, code=1).stdout
    assert server.requests == []

    server.script("Fine.", HttpError(503))
    assert "(live, not recorded)" in run_cases(bot, None, "--record", env=key, code=1).stdout
    assert list(recordings(bot)) == ["a.json"]

    (bot.folder / "cases.recordings/a.json").write_text('<<<<<<< HEAD\n{"format": 1}')
    assert "the recording is damaged" in run_cases(bot, None, "a", code=1).stdout
    run_cases(bot, None, "--record", env=key, code=0)
    run_cases(bot, code=0)


def test_a_fallback_is_played_as_it_happened(server, make_bot):
    bot = make_bot(model_options={"retries": 1, "fallback": ["spare"]})
    bot.config["models"]["spare"] = bot.config["models"]["main"] | {"fallback": []}
    bot.save()
    server.script(HttpError(503), HttpError(503), "From the spare.")

    out = run_cases(bot, "cases: {a: {turns: [{say: Hi, expect: {model: spare}}]}}", "--record", code=0).stdout

    assert "with a model call that failed" in out
    run_cases(bot, None, "--offline", code=0)


def test_a_stored_conversation_becomes_a_case_that_passes_at_once(server, make_bot, make_tool):
    order, pay = make_tool("order", """printf '{"id":"007","late":true}'"""), make_tool("pay", approve="admin")
    bot = make_bot(
        plugins=["clock", "memory"],
        tools=[order.entry, pay.entry],
        users={"boss": {"admin": True}},
        model_options={"retries": 0, "api_key": "${API_KEY}"},
    )
    odd = ["yes", "//etc: #1 ${HOME} 'a' \"b\" \\ 😀\u2028\x85\x1b", "Two\n\n  lines: here", " padded \n"]
    (bot.folder / "lease.txt").write_text("The rent is 900.")
    ana = {"env": {"API_KEY": KEY}}
    server.script(Reply(Call("order", {"id": "007", "n": 1.5}), Call("remember", {"fact": "Waits."})), "It is late.")
    server.script(HttpError(503), Reply(Call("pay", {"sum": 5})), "Paid.", Reply(Call("pay")), "Not paid.")
    bot.say(f"Where is 007? My key is {KEY}", "--user", "ana", "--file", "lease.txt", **ana)
    bot.ask("This one fails", "--user", "ana", **ana)
    for decision in (["approve", "--as", "boss"], ["deny", "--as", "boss"]):
        bot.ask("Pay up", "--user", "ana", **ana)
        bot.run(*decision, "--user", "ana", code=0, **ana)
    bot.batch([{"conversation": "default", "user": "ana", "text": text} for text in odd], **ana)
    (bot.folder / "cases.yaml").write_text("# Mine\ncases:\n    help: {turns: [say: /help]}\nuser: local\n")
    traffic = (len(server.requests), order.runs, pay.runs)

    bot.run("case", "cases.yaml", "--user", "ana", "--name", "Late: parcel", code=0, **ana)

    assert "2 passed, 0 failed. No model was called." in run_cases(bot, None, "--offline", code=0).stdout
    assert (len(server.requests), order.runs, pay.runs) == traffic
    text = (bot.folder / "cases.yaml").read_text()
    case = yaml.safe_load(text)["cases"]["Late: parcel"]
    first, *turns = case["turns"]
    assert case["run_tools"] == ["remember"]
    assert first["tools"] == [
        {"name": "order", "arguments": {"id": "007", "n": 1.5}, "result": {"id": "007", "late": True}}
    ]
    assert (bot.folder / first["files"][0]).read_text() == "The rent is 900."
    assert [turn["say"] for turn in turns] == ["Pay up", "/approve", "Pay up", "/deny", odd[0], "/" + odd[1], *odd[2:]]
    assert text.startswith("# Mine\n") and KEY not in text + "".join(recordings(bot).values())

    again = bot.run("case", "cases.yaml", "--user", "ana", "--name", "help", code=2)
    assert "there is a case `help` already" in again.stderr and (bot.folder / "cases.yaml").read_text() == text
    bot.run("case", "new.yaml", "--user", "ana", "--last", "1", code=0)
    assert len(yaml.safe_load((bot.folder / "new.yaml").read_text())["cases"]["default"]["turns"]) == 1


def test_a_case_is_made_beside_a_server_and_without_what_an_operator_did(server, make_bot, durable_store):
    bot = make_bot(store=durable_store, plugins=["handoff"], users=STAFF)
    serving = Serving(bot)
    ana, olga = Chat(serving.client("ana")), Desk(serving.client("olga")).chat("ana")
    server.script(Reply(Call("handoff", {"reason": "A broken kettle."})))
    ana.say("My kettle is broken")
    ana.say("Hello?")
    ok(olga.post("/handoff/messages", text="I will send a new one."))
    ok(olga.post("/handoff", action="hand_back"))
    ana.say("Thanks")

    made = bot.run("case", "cases.yaml", "--user", "ana", "-c", "c", code=0)

    case = yaml.safe_load((bot.folder / "cases.yaml").read_text())["cases"]["c"]
    assert [turn["say"] for turn in case["turns"]] == ["My kettle is broken", "/bot", "Thanks"]
    assert (case["run_tools"], made.stderr.count("part of a hand-off")) == (["handoff"], 3)
    run_cases(bot, None, "--offline", code=0)
    assert ana.say("Still there?")["text"] == "Re: Still there?"


def test_making_a_case_runs_no_outside_tool_even_if_the_file_allows_it(server, make_bot, make_tool):
    pay = make_tool("pay", approve="ask")
    bot = make_bot(tools=[pay.entry])
    server.script(Reply(Call("pay")), "Not paid.")
    bot.ask("Pay up")
    bot.run("deny", code=0)
    del bot.config["tools"][0]["command"]["approve"]
    bot.save()
    (bot.folder / "cases.yaml").write_text("run_tools: pay\n")

    assert "`confab case` runs no such tool" in bot.run("case", "cases.yaml", code=1).stdout
    assert pay.runs == 0


def test_the_ready_support_bot_has_cases_that_fit_it(confab, make_server):
    model = make_server(kind=ResponsesServer)
    shutil.copytree(ROOT / "config", confab.folder, dirs_exist_ok=True)
    model.script("30 days, says returns.md.", "In 5 working days.", "4.90 euros.")
    model.script(Reply(Call("search_knowledge", {"query": "sponsor"})), "Ask help@fernleaf.example.", "I cannot.", YES)
    command = ("test", "support.yaml", "cases/support.yaml")

    confab.run(*command, "--record", env={"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url}, code=0)

    assert "4 passed, 0 failed. No model was called." in confab.run(*command, "--offline", code=0).stdout
    assert "within 30 days" in json.dumps(model.requests[0].json)
