"""`load`: C++ plugins from outside the program. tests/loading/ and bots/examples/ have their source."""

import os
import re
import shutil

import pytest
from harness import Call, Reply, echo
from harness.program import EXECUTABLE
from harness.services import Service
from harness.serving import Serving

BUILD = EXECUTABLE.parent.parent
EVERY_KIND = BUILD / "tests/loading/libevery_kind.so"
SQLITE_STORE = BUILD / "bots/examples/store/libsqlite_store.so"
PARROT = {"polly": {"provider": "parrot", "model": "grey", "max_context": 4096}}


@pytest.fixture
def loading_bot(make_bot):
    return lambda **keys: make_bot(load=[str(EVERY_KIND)], **keys)


@pytest.fixture
def refusal(confab, make_bot):
    """The one fault that `check` finds in a bot which loads `library`. None of the library's code may have run."""

    def check(library):
        if isinstance(library, bytes):
            (confab.folder / "plugin.so").write_bytes(library)
            library = "plugin.so"
        result = make_bot(load=[str(library)], plugins=[{"signer": {"as": "Ana"}}]).run("check", code=2)
        path = re.escape(str(confab.folder / library))
        found = re.fullmatch(rf"\S*bot\.yaml:\d+:\d+: cannot load {path}: (.*)\n", result.stderr)
        assert found, result.stderr
        return found[1]

    return check


def test_a_loaded_hook_and_command_run(loading_bot):
    bot = loading_bot(plugins=[{"signer": {"as": "Ana"}}])

    assert bot.say("who?") == "Ana"
    assert "signed Ana" in bot.run("chat", stdin="/signature\n", code=0).stdout
    assert bot.run("check", code=0).stderr == "initializer ran\n"


def test_a_loaded_tool_is_called(server, loading_bot):
    server.script(Reply(Call("roll")), "Four.")

    assert loading_bot(tools=[{"die": {"face": 4}}]).say("Roll!") == "Four."
    assert server.last.dialogue[-1] == ("tool", "4")


def test_a_loaded_provider_answers_and_its_errors_keep_their_code(loading_bot):
    bot = loading_bot(models=PARROT)

    assert bot.say("hello") == "squawk hello"
    assert bot.ask("fail")["error"]["code"] == "quota_exceeded"
    assert bot.run("tokens", "-", stdin="hello", code=0).stdout


def test_a_loaded_store_keeps_the_history_and_needs_no_key_to_be_read(make_bot):
    bot = make_bot(load=[str(SQLITE_STORE)], store="sqlite", model_options={"api_key": "${KEY}"})
    assert bot.run("history list", "--json", code=0).lines == []
    assert not bot.store_folder.exists()

    bot.say("One", env={"KEY": "sk-test-123"})

    assert bot.dialogue() == [("user", "One"), ("assistant", echo("One"))]
    assert (bot.store_folder / "history.sqlite").is_file()


def test_paths_start_from_the_file_and_may_hold_variables(confab, make_bot):
    (confab.folder / "lib").mkdir()
    shutil.copy(EVERY_KIND, confab.folder / "lib/mine.so")
    bot = make_bot(load=["${FOLDER}/mine.so"], models=PARROT)

    assert bot.say("hi", cwd=confab.home, env={"FOLDER": "lib"}) == "squawk hi"
    assert "FOLDER is not set" in bot.run("history list", code=2).stderr


def test_loaded_options_are_checked_like_any_others_and_all_at_once(loading_bot):
    bot = loading_bot(
        models={"polly": PARROT["polly"] | {"call": "chrip"}},
        plugins=["signer"],
        tools=[{"die": {"face": 7}}],
        channels=[{"doorbell": {"suond": "ding"}}],
    )

    faults = re.findall(r"bot\.yaml:\d+:\d+: (.*)", bot.run("check", code=2).stderr)

    expected = ["did you mean `chirp`", "lacks the key `as`", "`face`", "did you mean `sound`"]
    assert len(faults) == len(expected), faults
    assert all(words in fault for words, fault in zip(expected, faults, strict=True)), faults


def test_what_is_missing_or_no_file_is_refused(confab, refusal):
    os.mkfifo(confab.folder / "pipe")

    assert "there is no such file" in refusal("build/libgone.so")
    assert "not a regular file" in refusal("pipe")
    assert "not a regular file" in refusal(confab.home)


@pytest.mark.parametrize("other", [b"", b"int main() {}\n", BUILD / "tests/loading/libno_plugin.so", EXECUTABLE])
def test_what_is_no_plugin_is_refused(refusal, other):
    assert "not a confab plugin" in refusal(other)


@pytest.mark.parametrize("size", [4, 63, 200, 20_000])
def test_a_library_that_is_cut_short_is_refused(refusal, size):
    assert "cut short" in refusal(EVERY_KIND.read_bytes()[:size])


@pytest.mark.parametrize("part", ["confab ABI version", "Boost version", "Asio mode", "JSON library"])
def test_another_abi_is_refused_and_both_sides_are_named(refusal, part):
    library = EVERY_KIND.read_bytes()
    stamped = re.search(part.encode() + rb":([^;]+);", library)
    ours, theirs = stamped[1].decode(), "9" * len(stamped[1])

    cause = refusal(library[: stamped.start(1)] + theirs.encode() + library[stamped.end(1) :])

    assert f"another ABI: its {part} is `{theirs}`, and this confab's is `{ours}`" in cause


def test_a_plugin_compiled_for_another_cxx_library_is_refused(refusal):
    cause = refusal(BUILD / "tests/loading/libold_strings.so")

    assert re.search(r"another ABI: its C\+\+ library is `.*CXX11_ABI=0`, and this confab's is `.*CXX11_ABI=1`", cause)


def test_a_function_that_this_confab_lacks_is_named(refusal):
    cause = refusal(EVERY_KIND.read_bytes().replace(b"add_channel", b"add_tunnels"))

    assert re.search("undefined symbol.*add_tunnels", cause)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("throws", "no licence file"), ("clashes", 'named "trim" already'), ("incomplete", "`hollow` without `locate`")],
)
def test_a_faulty_entry_point_is_a_configuration_error(loading_bot, fault, cause):
    stderr = loading_bot().run("check", env={"FAULT": fault}, code=2).stderr

    assert re.search(rf"bot\.yaml:\d+:\d+: cannot load .*libevery_kind\.so: .*{cause}", stderr)


def test_a_library_listed_twice_is_refused_under_any_name(confab, make_bot):
    (confab.folder / "alias.so").symlink_to(EVERY_KIND)

    assert "listed twice" in make_bot(load=[str(EVERY_KIND), "alias.so"]).run("check", code=2).stderr


def test_serve_runs_a_loaded_channel_and_lets_its_turn_finish(server, loading_bot):
    server.script(Reply("Who is there?"))
    bot = loading_bot(channels=[{"doorbell": {"sound": "Ding"}}])
    serving = Serving(bot)
    server.wait_for_requests(1)

    assert serving.stop().code == 0

    assert server.last.dialogue == [("user", "Ding")]
    assert [end["status"] for end in bot.records("turn_end", "--user", "doorbell:front")] == ["completed"]


def test_the_schema_covers_what_a_file_loads(confab, loading_bot):
    assert '"doorbell"' in loading_bot().run("schema", code=0).stdout
    assert "| `face` | integer, 1 to 6 |" in loading_bot().run("schema", "--markdown", code=0).stdout
    assert "doorbell" not in confab.run("schema", code=0).stdout


@pytest.mark.parametrize("way", Service.WAYS)
def test_a_hook_sets_the_sampling_of_one_request_on_any_provider(make_server, loading_bot, way):
    service = Service(make_server, way, "m")
    older = {"version": "2023-06-01"} if way == "anthropic" else {}
    bot = loading_bot(models={"m": service.entry | older}, plugins=[{"signer": {"as": "Ana"}}])

    bot.batch(["briefly", "as usual"])

    first, second = (request.json for request in service.server.requests)
    assert (first["temperature"], first.get("max_tokens") or first["max_output_tokens"]) == (0.25, 50)
    assert "temperature" not in second
