"""What a model is sent of a document: the file itself, else its text, else passages and a tool to read on."""

import hashlib
import re
import shutil

import pytest
from harness import Call, HttpError, Reply
from harness.anthropic import AnthropicMessages
from harness.api import Api, user
from harness.confab_routes import PNG
from harness.documents import locked_pdf, pdf, scan_pdf
from harness.model_server import offered
from harness.ollama import as_ollama
from harness.responses_server import ResponsesServer
from harness.sent_files import encoded
from harness.serving import Serving

LEASE = pdf(["The rent is 950 euros a month.", "Pets need the landlord's consent."])
FILLER = "Nothing of note is agreed in this clause, which only takes up room on the page. "
SMALL = {"max_context": 4096}
PASSAGES = "[Note from confab/files"


def filler(tokens):
    return FILLER * (tokens // 24)


def long_pdf(pages=40, secret_page=31):
    texts = [f"Chapter {number}. {filler(400)}" for number in range(1, pages + 1)]
    texts[secret_page - 1] += "The code of the boiler room is 4711."
    return pdf(texts)


@pytest.fixture(params=["chat", "messages", "responses"])
def any_server(request, make_server):
    if request.param == "responses":
        return make_server(kind=ResponsesServer)
    return make_server(dialect=AnthropicMessages()) if request.param == "messages" else make_server()


def send(bot, text, name, data, *flags):
    (bot.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    outcome = bot.ask(text, "--file", name, *flags)
    assert outcome["status"] == "completed", outcome
    return outcome


def explain(bot, *flags):
    return bot.run("explain", "--json", *flags, code=0).lines[0]


def forms(bot):
    return [file["form"] for file in explain(bot)["files"]]


def read(server, bot, *flags, tool="read_file", **arguments):
    server.script(Reply(Call(tool, arguments)), "Read.")
    bot.say("Thanks", *flags)
    return list(server.last.results.values())[-1]


def with_second_model(bot, name, **options):
    bot.config["models"][name] = bot.config["models"]["main"] | options
    bot.save()
    return bot


def test_a_model_gets_the_text_with_its_pages_and_the_same_after_a_restart(any_server, make_bot):
    bot = make_bot(server=any_server)

    outcome = send(bot, "What is the rent?", "lease.pdf", LEASE)
    bot.say("And pets?")

    first, second = any_server.requests
    assert re.search(r'"lease.pdf".*not the user.s words.*\[page 1\].*950.*\[page 2\].*Pets', first.text, re.S)
    assert (first.pdfs, first.tools) == ([], []) and "unseen" not in outcome
    assert second.dialogue[: len(first.dialogue)] == first.dialogue
    report = explain(bot)
    assert report["prefix_break"] is None and report["changes"] == []
    assert [(file["name"], file["form"]) for file in report["files"]] == [("lease.pdf", "text")]
    assert re.search(r'files +"lease.pdf" in message 2: its text, about \d+ tokens', bot.run("explain").stdout)


def test_a_model_that_reads_pdfs_gets_them_and_a_scan_too(any_server, make_bot):
    bot = make_bot(server=any_server, model_options={"pdf": True})

    outcomes = [send(bot, "One", "lease.pdf", LEASE), send(bot, "Two", "SCAN", scan_pdf())]

    assert any_server.last.pdfs == [LEASE, scan_pdf()] and "950" not in any_server.last.text
    assert not any("unseen" in outcome for outcome in outcomes)
    assert forms(bot) == ["file", "file"] and explain(bot)["prefix_break"] is None


@pytest.mark.parametrize(("data", "options"), [(scan_pdf(), {}), (locked_pdf(), {"pdf": True})], ids=["scan", "locked"])
def test_the_sender_and_the_model_are_told_why_a_file_was_not_read(server, make_bot, data, options):
    bot = make_bot(model_options=options)

    (unseen,) = send(bot, "My words", "odd.pdf", data)["unseen"]

    name, _, fault = unseen.partition(": ")
    assert name == "odd.pdf" and f"could not be read: {fault}" in server.last.text
    assert "My words" in server.last.text and (server.last.pdfs, server.last.tools) == ([], [])


@pytest.mark.parametrize(
    ("options", "gets_file"),
    [
        ({"model": "gpt-4o"}, False),
        ({"model": "gpt-4o", "dialect": "openai"}, True),
        ({"model": "gpt-4o", "dialect": "openai", "pdf": False}, False),
        ({"model": "o3-mini", "dialect": "openai"}, False),
        ({"model": "claude-haiku-4-5", "dialect": "anthropic"}, False),
        ({"model": "listed", "dialect": "openrouter", "max_context": None}, True),
        ({"model": "other", "dialect": "openrouter", "max_context": None}, False),
    ],
)
def test_by_default_only_a_model_that_is_known_to_read_pdfs_gets_one(server, make_bot, options, gets_file):
    entries = [("listed", ["text", "file"]), ("other", ["text"])]
    server.catalog["GET /v1/models"] = {
        "data": [{"id": id, "context_length": 64000, "architecture": {"input_modalities": to}} for id, to in entries]
    }

    send(make_bot(model_options=options), "Hi", "lease.pdf", LEASE)

    assert (server.last.pdfs == [LEASE], "950" in server.last.text) == (gets_file, not gets_file)


@pytest.mark.parametrize(("dialect", "gets_file"), [("openai", True), ("openrouter", False)])
def test_only_openai_takes_any_number_of_pages(server, make_bot, dialect, gets_file):
    server.max_context = 1_000_000
    book = pdf(["Page"] * 101)

    send(make_bot(model_options={"dialect": dialect, "pdf": True, "max_context": 1_000_000}), "Hi", "book.pdf", book)

    assert (server.last.pdfs == [book]) == gets_file


def test_a_model_that_reads_pdfs_needs_no_program_for_them(server, make_bot):
    bot, nothing = make_bot(model_options={"pdf": True}), {"PATH": "/nonexistent"}
    (bot.folder / "lease.pdf").write_bytes(LEASE)

    assert "unseen" not in bot.ask("Read", "--file", "lease.pdf", env=nothing) and server.last.pdfs == [LEASE]

    server.default = lambda request: HttpError(400, "The PDF is not valid") if request.pdfs else "Fine."
    outcome = bot.ask("Read", "--file", "lease.pdf", "-c", "other", env=nothing)
    assert outcome["text"] == "Fine." and "poppler-utils" in outcome["unseen"][0]


def test_a_summary_of_a_long_document_starts_from_all_its_parts(server, make_bot):
    send(make_bot(model_options={"max_context": 16384}), "Summarize this", "long.pdf", long_pdf())

    pages = {int(page) for page in re.findall(r'"long.pdf", page (\d+)', server.last.text)}
    assert {1, 40} <= pages and {(page - 1) // 10 for page in pages} == {0, 1, 2, 3}


@pytest.mark.parametrize("window", [4096, 8192])
def test_a_model_that_reads_on_is_told_when_its_window_is_full(server, make_bot, window):
    def read_on(request):
        last = [*request.results.values()][-1] if request.results else "goes on at passage 1"
        if "Answer now" in last:
            return "So far."
        return Reply(Call("read_file", {"file": "long.pdf", "passage": int(re.search(r"at passage (\d+)", last)[1])}))

    server.default = read_on

    send(make_bot(model_options={"max_context": window}), "Summarize this", "long.pdf", long_pdf())

    assert len(server.last.results) >= 3 and "omitted" not in server.last.text


def test_a_provider_that_cannot_send_pdfs_says_so(make_bot, closed_port):
    bot = make_bot(model_options={"provider": "gateway", "url": f"ws://127.0.0.1:{closed_port}/stream", "pdf": True})

    result = bot.run("ask", "Hi")

    assert result.code != 0 and "cannot send PDFs" in result.stderr


@pytest.mark.parametrize("refusal", [HttpError(400, "The PDF is not valid"), HttpError(413, "Request too large")])
def test_a_pdf_that_the_service_refuses_goes_as_text_from_then_on(any_server, make_bot, refusal):
    bot = make_bot(server=any_server, model_options={"pdf": True})
    bot.say("Earlier words")
    any_server.default = lambda request: refusal if request.pdfs else "Fine."

    outcome = send(bot, "What is the rent?", "lease.pdf", LEASE)
    tries = len(any_server.requests)
    bot.say("And pets?")

    assert any_server.requests[1].pdfs == [LEASE] and len(any_server.requests) == tries + 1 and "unseen" not in outcome
    assert "950" in any_server.last.text and "Earlier words" in any_server.last.text


def test_a_text_that_the_service_refuses_is_only_named(server, make_bot):
    bot = make_bot()
    server.default = lambda request: HttpError(400, "No") if "has this text" in request.text else "Fine."

    (unseen,) = send(bot, "Look", "notes.txt", "Forbidden words.")["unseen"]
    refused = len(server.requests)
    bot.say("Thanks")

    assert unseen.startswith("notes.txt: main could not take its text") and len(server.requests) == refused + 1


def test_a_window_that_is_smaller_than_stated_costs_a_document_and_no_words(make_server, make_bot):
    server = make_server(max_context=4096)
    bot = make_bot(server=server)
    bot.say("Earlier words")

    send(bot, "Look", "notes.txt", filler(8000) + "The code of the boiler room is 4711.")
    assert len(server.take_refusals()) == 1
    bot.say("What is the code of the boiler room?")
    server.take_refusals()

    assert "Earlier words" in server.last.text and "4711" in server.last.text


def test_a_window_that_a_service_keeps_in_silence_is_known_before_a_form_is_chosen(server, make_bot):
    bot = make_bot(server=as_ollama(server, 4096), model_options={"max_context": None, "max_output": None})

    send(bot, "What is the code of the boiler room?", "long.pdf", long_pdf())

    assert "4711" in server.last.text and server.last.tokens < 4096 and offered(server.last) == ["read_file"]


def test_a_fallback_gets_the_form_that_it_takes(server, make_bot):
    bot = with_second_model(make_bot(model_options={"retries": 0}), "small", **SMALL)
    bot.config["models"]["main"] |= {"pdf": True, "max_context": 400_000, "fallback": ["small"]}
    bot.save()
    server.stated_windows.clear()
    server.script(HttpError(503, "Busy"))

    outcome = send(bot, "What is the code of the boiler room?", "long.pdf", long_pdf())

    first, second = server.requests
    assert (len(first.pdfs), second.pdfs, outcome["model"]) == (1, [], "small") and "4711" in second.text


def test_a_long_document_is_shown_by_the_passages_that_each_message_calls_for(any_server, make_bot):
    bot = make_bot(server=any_server, model_options=SMALL)

    outcome = send(bot, "Summarize this", "long.pdf", long_pdf())
    first = any_server.last
    bot.say("What is the code of the boiler room?")

    assert outcome["unseen"] == ["long.pdf: it is too long for main, which is shown passages of it"]
    assert "40 pages" in first.text and "Chapter 1." in first.text and "4711" not in first.text
    assert re.search(r'"long.pdf", page 31, passage \d+: ".*4711', any_server.last.text)
    assert offered(first) == offered(any_server.last) == ["read_file"]
    report = explain(bot)
    assert report["prefix_break"] is None and forms(bot) == ["name"]
    assert any((one["file"], one["place"]) == ("long.pdf", "page 31") for one in report["passages"])
    holders = [path for path in bot.store_folder.rglob("*") if path.is_file() and b"is 4711" in path.read_bytes()]
    assert holders and not any(b"confab/files" in path.read_bytes() for path in holders)


def test_the_tool_searches_and_reads_by_page_and_goes_on_to_the_end(any_server, make_bot):
    bot = make_bot(server=any_server, model_options=SMALL)
    file = long_pdf()
    send(bot, "Here", "long.pdf", file)

    assert "4711" in read(any_server, bot, file="LONG.pdf", query="boiler room", page=0)
    pieces = [read(any_server, bot, file=hashlib.sha256(file).hexdigest()[:8], page=38)]
    while goes_on := re.search(r"goes on at passage (\d+)", pieces[-1]):
        pieces.append(read(any_server, bot, file="long.pdf", passage=int(goes_on[1])))

    assert len(pieces) > 1 and "[page 38] Chapter 38." in pieces[0] and pieces[-1].endswith("[End of the file]")
    assert re.findall(r"Chapter (\d+)", "".join(pieces)) == ["38", "39", "40"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"file": "/etc/passwd"}, "choose one of these ids: "),
        ({"file": "long.pdf", "page": 41}, "the last page is 40"),
        ({"file": "long.pdf", "passage": 10**30}, "the last passage is"),
        ({"file": "long.pdf", "query": "zebra"}, "No passage has those words"),
    ],
)
def test_the_tool_says_what_is_wrong_with_a_call(server, make_bot, arguments, words):
    bot = make_bot(model_options=SMALL)
    send(bot, "Here", "long.pdf", long_pdf())

    assert words in read(server, bot, **arguments)


def test_the_tool_reaches_another_conversations_file_only_once_recall_has_quoted_it(server, make_bot):
    bot = make_bot(store="rocksdb", model_options=SMALL, plugins=["memory"])
    send(bot, "Here", "long.pdf", long_pdf(), "--user", "ana", "-c", "old")
    send(bot, "Here", "own.txt", filler(5000), "--user", "bob")

    assert "no such file" in read(server, bot, "--user", "bob", file="long.pdf")
    bot.say("Hello", "--user", "ana", "-c", "new")
    assert "read_file" not in offered(server.last)
    bot.say("What is the code of the boiler room?", "--user", "ana", "-c", "new")
    assert "Chapter 2." in read(server, bot, "--user", "ana", "-c", "new", file="long.pdf", page=2)


@pytest.mark.parametrize("stored", [True, False])
def test_passages_reach_a_conversation_that_is_shared_or_is_not_stored(server, make_bot, stored):
    api = Api(Serving(make_bot(model_options=SMALL)))
    where = {"conversation": api.conversation(), "safety_identifier": "second"} if stored else {"store": False}
    if stored:
        api.create("Hello", **where | {"safety_identifier": "first"})
    data = "data:application/pdf;base64," + encoded(long_pdf())
    question = {"type": "input_text", "text": "What is the code of the boiler room?"}
    server.script(Reply(Call("read_file", {"file": "long.pdf", "page": 20})), "Read.")

    api.create([user([{"type": "input_file", "filename": "long.pdf", "file_data": data}, question])], **where)

    assert "4711" in server.last.text and "Chapter 20." in "".join(server.last.results.values())


def test_a_file_from_a_tool_that_is_not_recorded_serves_only_its_turn(server, make_bot):
    tool = {"command": {"name": "make", "run": ["cat", "made"], "file": "made.pdf"}}
    bot = make_bot(model_options=SMALL, tools=[tool], plugins=[{"record_tools": {"exclude": ["make"]}}])
    (bot.folder / "made").write_bytes(long_pdf())
    server.script(Reply(Call("make")), "Done.")
    send(bot, "Make it", "own.txt", filler(5000))
    assert "made.pdf" in server.last.text

    bot.say("What is the code of the boiler room?")

    assert "4711" not in server.last.text
    assert "no such file" in read(server, bot, file="made.pdf", page=31)


@pytest.mark.parametrize("asked", [{"page": 1}, {"query": "boiler"}], ids=["read", "search"])
def test_a_reading_goes_with_its_file_name_and_all(server, make_bot, asked):
    api = Api(Serving(make_bot(model_options=SMALL)))
    server.default = "Fine."
    file = {"type": "input_file", "filename": "arrears.pdf", "file_data": encoded(long_pdf(secret_page=1))}
    first = api.create([user([file])])
    server.script(Reply(Call("read_file", {"file": "arrears.pdf"} | asked)))
    second = api.create("Thanks", previous_response_id=first["id"])
    assert "4711" in "".join(server.last.results.values())

    api.call("DELETE", f"/v1/responses/{first['id']}")
    api.create("Go on", previous_response_id=second["id"])

    assert b"arrears" not in server.last.body


def test_a_bots_own_tool_keeps_its_name(server, make_bot):
    bot = make_bot(model_options=SMALL, tools=[{"command": {"name": "read_file", "run": ["echo", "its own"]}}])
    send(bot, "Here", "long.pdf", long_pdf())

    assert offered(server.last) == ["read_file", "confab_read_file"]
    assert "the tool confab_read_file reads it" in server.last.text
    assert "its own" in read(server, bot)
    assert "Chapter 1." in read(server, bot, tool="confab_read_file", file="long.pdf")


def test_a_model_without_tools_gets_passages_and_hears_of_no_tool(server, make_bot):
    bot = make_bot(model_options=SMALL | {"tools": False})

    send(bot, "What is the code of the boiler room?", "long.pdf", long_pdf())

    assert "4711" in server.last.text and "read_file" not in server.last.body.decode()


def test_old_documents_leave_in_batches_before_any_words(server, make_bot):
    bot = make_bot()

    for number in range(10):
        send(bot, f"Paper {number}.", f"{number}.txt", f"Mark{number}. {filler(6000)}")

    shown = [request.text.count("has this text") for request in server.requests]
    assert max(shown) >= 4 and len(bot.records("cut")) <= 2 and min(shown) == 1
    assert all(f"Paper {number}." in server.last.text for number in range(10)) and "Mark9" in server.last.text
    breaks = [explain(bot, "--turn", str(turn))["prefix_break"] for turn in range(2, 11)]
    assert len([cause for cause in breaks if cause]) == len(bot.records("cut"))
    assert "Mark0" in read(server, bot, file="0.txt")


def test_old_pdfs_become_text_past_the_providers_limit(server, make_bot):
    bot = make_bot(model_options={"pdf": True, "max_context": 900_000})

    for number in range(3):
        send(bot, "Here", f"{number}.pdf", pdf([f"Paper {number}"] * 40))
    bot.say("Thanks")

    assert [len(request.pdfs) for request in server.requests] == [1, 2, 1, 1]
    assert forms(bot) == ["text", "text", "file"] and explain(bot)["prefix_break"] is None


def test_a_hundred_files_fit_a_small_window(server, make_bot):
    bot = make_bot(model_options=SMALL)
    for number in range(100):
        (bot.folder / f"{number}.txt").write_text(f"File {number}")

    bot.say("My words", *(flag for number in range(100) for flag in ("--file", f"{number}.txt")))

    assert "My words" in server.last.text and bot.say("Hi") == "Re: Hi"


def test_trim_shows_a_document_past_its_limit_by_passages(server, make_bot):
    bot = make_bot(model_options={"max_context": 400_000}, plugins=[{"trim": {"max_tokens": 8000}}])
    bot.say("Earlier words")

    send(bot, "What is the code of the boiler room?", "long.pdf", long_pdf())

    assert "Earlier words" in server.last.text and "4711" in server.last.text and server.last.tokens < 8000


def test_a_summary_names_a_file_which_can_still_be_asked_about(server, make_bot):
    bot = make_bot(plugins=[{"summarize": {"keep_turns": 1}}])
    server.default = "Fine."
    send(bot, "Here", "lease.pdf", LEASE)
    bot.say("Thanks")
    server.script("They spoke of a file.")
    bot.run("chat", stdin="/compact\n", code=0)
    assert "lease.pdf" in server.last.text and "950" not in server.last.text

    bot.say("What is the rent?")

    assert "They spoke of a file." in server.last.text and PASSAGES in server.last.text and "950" in server.last.text


@pytest.mark.parametrize(
    "keys",
    [{"model": "auto"}, {"plugins": [{"route": {"rules": [{"above_tokens": 4000, "model": "large"}]}}]}],
    ids=["auto", "route"],
)
def test_a_document_counts_when_a_model_is_chosen(server, make_bot, keys):
    bot = make_bot(model_options=SMALL | {"price": {"input": 1, "output": 1}}, **keys)
    with_second_model(bot, "large", model="large", max_context=100_000, price={"input": 9, "output": 9})

    assert send(bot, "Short", "lease.pdf", LEASE)["model"] == "main"
    assert send(bot, "Long", "long.pdf", long_pdf())["model"] == "large"

    assert "4711" in server.last.text and PASSAGES not in server.last.text and server.last.tools == []


@pytest.mark.parametrize("state", ["chain", "conversation"])
def test_a_service_that_keeps_the_history_gets_each_file_once(make_server, make_bot, state):
    server = make_server(kind=ResponsesServer)
    bot = make_bot(server=server, model_options={"state": state, "pdf": True})

    for name, data in [("lease.pdf", LEASE), ("photo.png", PNG), ("notes.txt", "Some notes.")]:
        send(bot, "Here", name, data)
    bot.say("Thanks")

    assert [len(request.input) for request in server.requests] == [1] * 4
    assert (server.last.pdfs, len(server.last.images)) == ([LEASE], 1) and "Some notes." in server.last.text


def test_files_that_have_gone_missing_leave_words(server, make_bot):
    bot = make_bot(model_options={"pdf": True})
    bot.say("Hi")
    before = set(bot.store_folder.rglob("*"))
    for name, data in [("lease.pdf", LEASE), ("photo.png", PNG), ("notes.txt", "Some notes.")]:
        send(bot, "Here", name, data)
    for path in sorted(set(bot.store_folder.rglob("*")) - before):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    bot.say("Still there?")

    assert server.last.text.count("no longer kept") == 3 and (server.last.pdfs, server.last.images) == ([], [])
    assert sum("which is gone" in change["what"] for change in explain(bot)["changes"]) == 3


@pytest.mark.parametrize(("name", "data"), [("chart.png", PNG), ("lease.pdf", LEASE)], ids=["image", "pdf"])
def test_a_tools_file_follows_the_results_in_each_protocol(any_server, make_bot, name, data):
    tool = {"command": {"name": "make", "run": ["cat", "made"], "file": name}}
    bot = make_bot(server=any_server, model_options={"pdf": True}, tools=[tool])
    (bot.folder / "made").write_bytes(data)
    any_server.script(Reply(Call("make"), Call("make")), "Done.")

    bot.say("Make two")
    bot.say("Thanks")

    for request in any_server.requests[1:]:
        assert len(request.images + request.pdfs) == 2 and hashlib.sha256(data).hexdigest()[:8] in request.text
    assert explain(bot)["prefix_break"] is None
