"""The `command` tool source: how its program is run, and how it is stopped."""

import json
import signal

import pytest
from harness import Call, Reply, wait_until
from harness.serving import Serving
from harness.shell_tool import is_running


def command(run, **options):
    run = ["sh", "-c", run] if isinstance(run, str) else run
    return {"command": {"name": "tool", "description": "A tool.", "run": run} | options}


@pytest.fixture
def result_of(server, make_bot):
    """What the model is told when it calls the tool once."""

    def call(entry, arguments=None, flags=(), **options):
        server.script(Reply(Call("tool", arguments or {})), "Done.")
        make_bot(tools=[entry]).say("Go", *flags, **options)
        (result,) = server.last.results.values()
        return result

    return call


@pytest.fixture
def family(confab):
    """A script whose child has a child, and a function that waits for the ids of all three."""
    script = """sh -c 'sleep 100 & echo "$PPID $$ $!" > ids.new; mv ids.new ids; wait' & wait"""
    file = confab.folder / "ids"
    return script, lambda: wait_until(lambda: file.exists() and file.read_text().split(), "the tool to start")


def wait_until_dead(pids):
    wait_until(lambda: not any(map(is_running, pids)), "the tool's processes to die", timeout=20)


def test_the_model_is_offered_the_name_description_and_schema(server, make_bot):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "enum": [1, 2]}}, "required": ["n"]}

    make_bot(tools=[command(["true"], parameters=schema)]).say("Hi")

    assert server.last.tools[0]["function"] == {"name": "tool", "description": "A tool.", "parameters": schema}


def test_arguments_arrive_as_one_line_of_json_and_no_shell_reads_anything(confab, result_of):
    arguments = {"text": "$(touch made); `touch made` é\n"}

    line = result_of(command('read -r line && printf %s "$line"'), json.dumps(arguments, indent=2))

    assert json.loads(line) == arguments
    assert result_of(command(["printf", "%s", "$HOME; touch made"]), flags=["-c", "b"]) == "$HOME; touch made"
    assert not (confab.folder / "made").exists()


def test_the_people_behind_one_key_are_told_apart(server, make_bot):
    client, seen = Serving(make_bot(tools=[command('echo "$CONFAB_USER $CONFAB_END_USER"')])).client(), []
    for person in ("kim", "lee", "kim"):
        server.script(Reply(Call("tool", id="c")), "Done.")
        client.say("Go", user=person)
        seen.append(server.last.results["c"].split())

    assert seen[0] == seen[2] != seen[1]
    assert {user for user, _ in seen} == {"ana"}


def test_the_environment_holds_only_what_is_documented(confab, result_of):
    entry = command(["env"], env={"CITY": "${TOWN}", "LANG": "C", "N": 7})

    printed = result_of(entry, flags=["-c", "a b", "--user", "ana"], env={"TOWN": "Lyon"})

    variables = dict(line.split("=", 1) for line in printed.splitlines())
    assert variables.pop("CONFAB_CALL_KEY")
    assert variables == {
        "PATH": confab.env["PATH"],
        "HOME": confab.env["HOME"],
        "LANG": "C",
        "CITY": "Lyon",
        "N": "7",
        "CONFAB_USER": "ana",
        "CONFAB_CONVERSATION": "a b",
    }


def test_a_script_beside_the_file_is_found_and_runs_there(confab, result_of):
    script = confab.folder / "where.sh"
    script.write_text("#!/bin/sh\npwd\n")
    script.chmod(0o755)

    assert result_of(command(["./where.sh"]), cwd=confab.home) == f"{confab.folder}\n"


@pytest.mark.parametrize(
    ("content", "mode", "program", "advice"),
    [
        (b"", 0o755, "no-such-program", "`no-such-program` is not on PATH"),
        (b"#!/bin/sh\n", 0o755, "my-tool", "write `./my-tool`"),
        (b"#!/bin/sh\n", 0o644, "./my-tool", "chmod +x"),
        (b"#!/bin/sh\r\ndate\r\n", 0o755, "./my-tool", "CRLF"),
        (b"date\n", 0o755, "./my-tool", "#!/bin/sh"),
    ],
)
def test_a_program_that_cannot_start_says_how_to_mend_it(confab, result_of, content, mode, program, advice):
    (confab.folder / "my-tool").write_bytes(content)
    (confab.folder / "my-tool").chmod(mode)

    assert advice in result_of(command([program]))


def test_a_failure_carries_the_status_and_the_ends_of_both_streams(result_of):
    result = result_of(command("echo first >&2; seq 1000000 >&2; echo last >&2; echo partial; exit 3"))

    assert all(words in result for words in ["status 3", "stderr: first", "last", "stdout: partial"])
    assert len(result) < 5000


def test_a_program_that_dies_of_a_signal_is_a_failure(result_of):
    assert "killed by signal 15" in result_of(command("kill -TERM $$"))


def test_stderr_stays_out_of_a_successful_result(result_of):
    assert result_of(command("echo noise >&2; printf ok")) == "ok"


def test_a_program_may_ignore_large_arguments(result_of):
    assert result_of(command(["printf", "ok"]), {"text": "x" * 70_000}) == "ok"


def test_a_secret_given_to_the_program_does_not_reach_the_model(result_of):
    entry = command('echo "bad key $KEY" >&2; exit 1', env={"KEY": "${WEATHER_TOKEN}"})

    assert "bad key [redacted]" in result_of(entry, env={"WEATHER_TOKEN": "tok-123456789"})


def test_no_part_of_a_secret_is_left_where_the_output_is_cut(result_of):
    entry = command('yes "$KEY" | head -c 22000', env={"KEY": "${WEATHER_TOKEN}"}, max_output_bytes=20_000)

    result = result_of(entry, env={"WEATHER_TOKEN": "Qz" * 50})

    assert ("[redacted]" in result, "passed the limit" in result, "Q" in result) == (True, True, False)


@pytest.mark.parametrize(("secret", "start"), [("Qz" * 50, "ok\n\n["), ("Qz\n" * 30 + "Qz", "\n[")])
def test_no_part_of_a_secret_is_left_when_the_program_stalls_within_it(result_of, secret, start):
    script = 'printf "ok\\n%.60s" "$KEY"; exec sleep 100'
    entry = command(script, env={"KEY": "${WEATHER_TOKEN}"}, max_output_bytes=50)

    assert result_of(entry, env={"WEATHER_TOKEN": secret}).startswith(start + "the output passed the limit")


def test_output_up_to_the_limit_is_whole(result_of):
    assert result_of(command(["printf", "12345"], max_output_bytes=5)) == "12345"


@pytest.mark.parametrize("options", [{"max_output_bytes": 100}, {}])
def test_endless_output_is_stopped_and_the_result_says_so(confab, result_of, options):
    result = result_of(command("echo $$ > id; exec yes", **options))

    assert result.startswith("y\ny\n")
    assert f"limit of {options.get('max_output_bytes', 16 << 20)} bytes, so the program was killed" in result
    wait_until_dead((confab.folder / "id").read_text().split())


def test_a_background_child_that_holds_the_pipes_does_not_hang_the_call(result_of):
    wait_until_dead([int(result_of(command("sleep 100 & printf $!")))])


def test_output_that_passes_through_a_background_child_is_not_lost(result_of):
    assert result_of(command(["bash", "-c", "exec > >(cat); printf ok"])) == "ok"


def test_a_timeout_kills_the_whole_family_while_the_bot_lives_on(server, make_bot, family):
    script, started = family
    server.script(Reply(Call("tool")), "Done.")
    process = make_bot(tools=[command(script, timeout="2s")]).start("batch")

    process.send({"conversation": "a", "text": "Go"})
    pids = started()

    assert process.wait_for_lines(1)[0]["status"] == "completed"
    assert "unknown" in "".join(server.last.results.values())
    wait_until_dead(pids)
    assert process.popen.poll() is None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda number: number.name)
@pytest.mark.parametrize("prefix", [[], ["timeout", "100"]], ids=["plain", "in its own group"])
def test_the_whole_family_dies_with_the_bot(server, make_bot, family, number, prefix):
    script, started = family
    server.script(Reply(Call("tool")))
    process = make_bot(tools=[command([*prefix, "sh", "-c", f"trap '' TERM HUP INT; {script}"])]).start("ask", "Go")
    pids = started()
    assert len(pids) == 3 and all(map(is_running, pids))

    process.signal(number)

    wait_until_dead(pids)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"name": "get weather"}, "digits, `_` and `-`"),
        ({"parameters": {"city": {"type": "string"}}}, "`type: object`"),
        ({"env": {"A=B": "c"}}, "`NAME: value`"),
    ],
)
def test_check_refuses_a_tool_that_could_never_work(make_bot, options, advice):
    stderr = make_bot(tools=[command(["true"], **options)]).run("check", code=2).stderr

    assert "bot.yaml:" in stderr and advice in stderr
