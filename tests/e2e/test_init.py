"""`confab init`, `confab check`, and the ready bots of config/."""

import json
import re

import pytest
from harness import Raw
from harness.http_server import HttpServer
from harness.program import ROOT

EMBEDDER = {"name": "nomic-embed-text:latest", "details": {"family": "nomic-bert"}}
CHATTER = {"name": "qwen3:4b", "details": {"family": "qwen3"}}


@pytest.fixture
def ollama(confab):
    """A server whose /api/tags lists its `models`."""
    server = HttpServer(lambda request: Raw(json.dumps({"models": server.models}).encode()))
    server.models = [EMBEDDER, CHATTER]
    confab.env["OLLAMA_HOST"] = f"127.0.0.1:{server.port}"
    yield server
    server.close()


def choice(confab, **env):
    return confab.run("init", "--dry-run", env=env, code=0).stdout


def test_a_hosted_bot_comes_before_ollama_and_a_dry_run_writes_nothing(confab, ollama):
    assert choice(confab, OPENAI_API_KEY="k", OPENROUTER_API_KEY="k") == "openai\n"
    assert choice(confab, OPENAI_API_KEY="k", ANTHROPIC_API_KEY="k") == "openai\n"
    assert choice(confab, ANTHROPIC_API_KEY="k", OPENROUTER_API_KEY="k") == "anthropic\n"
    assert choice(confab, OPENAI_API_KEY="", OPENROUTER_API_KEY="k") == "openrouter\n"
    assert choice(confab) == "ollama qwen3:4b\n"
    assert choice(confab, OLLAMA_MODEL="mine:1b") == "ollama mine:1b\n"
    assert not list(confab.folder.iterdir())


def test_it_sees_the_dot_env_beside_the_file_that_it_writes(confab, ollama):
    host = confab.env.pop("OLLAMA_HOST")
    (confab.folder / "sub").mkdir()
    (confab.folder / "sub" / ".env").write_text("ANTHROPIC_API_KEY=sk-from-the-file\n")
    (confab.folder / ".env").write_text(f"OLLAMA_HOST={host}\nOLLAMA_MODEL=mine:1b\n")

    assert choice(confab) == "ollama mine:1b\n"
    assert "Anthropic" in confab.run("init", "sub/bot.yaml", code=0).stdout
    assert "sk-from" not in (confab.folder / "sub" / "bot.yaml").read_text()
    confab.run("check", "sub/bot.yaml", code=0)


def test_an_ollama_without_a_chat_model_is_passed_over(confab, ollama):
    ollama.models = [EMBEDDER]
    result = confab.run("init", "--dry-run", code=0)
    assert result.stdout == "local\n" and "ollama pull" in result.stderr


def test_an_ollama_with_only_cloud_models_is_passed_over(confab, ollama):
    ollama.models = [{"name": "gpt-oss:120b-cloud", "remote_host": "https://ollama.com:443"}]
    assert choice(confab) == "local\n"


def test_with_no_model_at_hand_it_tells_how_to_start_one(confab):
    assert "scripts/run bot.yaml" in confab.run("init", code=0).stdout
    confab.run("check", "bot.yaml", code=0)


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"])
def test_a_hosted_bot_is_valid_and_holds_no_key(confab, variable):
    env = {variable: "sk-test-123"}
    confab.run("init", "mine.yaml", env=env, code=0)
    assert "sk-test-123" not in (confab.folder / "mine.yaml").read_text()
    assert confab.run("check", "mine.yaml", env=env, code=0).stderr == ""
    assert variable in confab.run("check", "mine.yaml", code=2).stderr


def test_an_ollama_bot_remembers_the_model_and_the_address(confab, ollama):
    confab.run("init", code=0)
    assert f":-http://127.0.0.1:{ollama.port}}}/v1" in (confab.folder / "bot.yaml").read_text()
    assert "qwen3:4b" in confab.run("check", "bot.yaml", code=0).stdout


@pytest.mark.parametrize("host", ["127.0.0.1:{}", ":{}", "http://127.0.0.1:{}/"])
def test_the_ready_ollama_bot_follows_ollama_host(confab, server, host):
    """When `OLLAMA_HOST` is set, in any spelling that Ollama accepts, every command offers it to the YAML as a whole
    URL, `${CONFAB_OLLAMA_URL}`.
    """
    env = {"OLLAMA_HOST": host.format(server.port), "OLLAMA_MODEL": "qwen3:4b"}
    confab.run("ask", ROOT / "config/ollama.yaml", "hi", env=env, code=0)
    assert (server.last.model, server.last.json["reasoning_effort"]) == ("qwen3:4b", "none")


def test_each_bot_gets_a_name_of_its_own(confab):
    names = set()
    for file in ("a/bot.yaml", "b/bot.yaml", "c/odd: #name.yaml"):
        (confab.folder / file).parent.mkdir()
        confab.run("init", file, code=0)
        names.add(re.search(r"name: +(bot-\w+)\n", confab.run("check", file, code=0).stdout)[1])
    assert len(names) == 3


def test_nothing_is_overwritten(confab):
    (confab.folder / "bot.yaml").write_text("mine")
    assert "already exists" in confab.run("init", code=1).stderr
    assert (confab.folder / "bot.yaml").read_text() == "mine"
    assert "No such file or directory" in confab.run("init", "nowhere/bot.yaml", code=1).stderr


def test_check_describes_the_bot_and_touches_nothing(confab, make_bot, server, make_tool):
    bot = make_bot("helper", store=None, plugins=["clock"], tools=[make_tool("now").entry])
    report = dict(re.findall(r"^(\w+): +(.*)", bot.run("check", code=0).stdout, re.MULTILINE))
    assert report == {
        "name": "helper",
        "models": "main: test-model by openai-chat, window 32768, output 512",
        "plugins": "clock, trim, record_tools, rollback, approvals",
        "tools": "now (command)",
        "history": f"{confab.home}/data/confab/helper (rocksdb)",
    }
    assert (server.connections, list(confab.home.iterdir())) == ([], [])


def test_check_lists_channels_and_the_tools_that_plugins_bring(make_bot):
    bot = make_bot(plugins=["reminders"], channels=[{"telegram": {"token": "1:a", "url": "http://127.0.0.1:1"}}])
    report = bot.run("check", code=0).stdout
    assert "tools:    set_reminder (reminders), " in report and "channels: telegram\n" in report


def test_check_says_where_a_missing_window_comes_from(make_bot):
    report = make_bot(model_options={"max_context": None}).run("check", code=0).stdout
    assert "window from its service, else 8192 (set max_context" in report


def test_a_well_known_model_needs_no_limits_and_gets_no_notice(make_bot):
    bot = make_bot(model_options={"model": "gpt-4o-2024-08-06", "max_context": None, "max_output": None})
    result = bot.run("check", code=0)
    assert "window 128000, output 4096" in result.stdout and result.stderr == ""


def test_chat_gives_a_notice_once_and_not_among_the_replies(make_bot):
    result = make_bot(model_options={"max_context": None}).run("chat", stdin="one\n/new\ntwo\n", code=0)
    assert result.stderr.count("8192 tokens are assumed") == 1 and "assumed" not in result.stdout
