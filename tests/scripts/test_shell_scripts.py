"""scripts/setup, build and run, with stand-ins for the programs that they call."""

import os
import shutil

from sandbox import LLAMA_SERVER, SandboxTest


class SetupTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        (self.root / "scripts/packages.txt").write_text("# tools\nhave-a\n\n  want-b  # why\r\nhave-c\r\nhave-d")
        self.program("dpkg-query", "[[ $3 == have-? ]] && echo installed || echo not-installed")
        self.program("apt-get", 'cat; echo "apt-get $*"')
        self.program("id", "echo 0")

    def test_installs_only_what_is_missing_and_leaves_stdin_and_stdout_alone(self) -> None:
        result = self.call("bash", "-c", "checkout/scripts/setup want-e have-f && cat", stdin="hello")
        self.assertEqual(result.stdout, "hello")
        self.assertRegex(result.stderr, r"update\n.* install .*recommends want-b want-e\n")

    def test_is_silent_when_nothing_is_missing(self) -> None:
        self.program("dpkg-query", "echo installed")
        result = self.call("checkout/scripts/setup")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_needs_sudo_when_not_root(self) -> None:
        self.program("id", "echo 1000")
        result = self.call("checkout/scripts/setup")
        self.assertEqual(result.returncode, 1)
        self.assertIn("Run as root: apt-get update && apt-get install want-b", result.stderr)
        self.program("sudo", 'echo "sudo $*"')
        self.assertRegex(self.call("checkout/scripts/setup").stderr, "sudo .* install .* want-b")

    def test_lists_the_packages_without_apt(self) -> None:
        (self.bin / "apt-get").unlink()
        self.assertIn("have-a want-b have-c have-d", self.call("checkout/scripts/setup").stderr)


class BuildTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        self.program("ninja", "")

    def test_configures_once_and_is_then_silent(self) -> None:
        self.program("cmake", "[[ $1 == -S ]] && echo configured >build/build.ninja || echo 'ninja: no work to do.'")
        self.assertEqual(self.call("checkout/scripts/build").returncode, 0)
        self.assertTrue((self.root / "build/build.ninja").exists())
        self.program("cmake", "[[ $* == '--build build --target a b' ]] && echo 'ninja: no work to do.'")
        result = self.call("checkout/scripts/build", "a", "b")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_a_quick_build_has_a_folder_of_its_own(self) -> None:
        self.program("cmake", 'echo "$*"')
        result = self.call("checkout/scripts/build", "--quick", "confab")
        self.assertRegex(result.stderr, "-B build-quick .*_TYPE=Quick .*\n--build build-quick --target confab\n")
        self.assertFalse((self.root / "build").exists())

    def test_removes_precompiled_headers_that_an_upgrade_has_outdated(self) -> None:
        (self.bin / "find").symlink_to(str(shutil.which("find")))
        error = "fatal error: file 'stdio.h' has been modified since the precompiled header 'a.pch' was built"
        self.program("cmake", f'[[ $1 == -S ]] && echo >build/a.pch || {{ echo "{error}"; exit 1; }}')
        self.assertIn("run this again", self.call("checkout/scripts/build").stderr)
        self.assertFalse((self.root / "build/a.pch").exists())

    def test_reports_a_failed_build(self) -> None:
        self.program("cmake", "[[ $1 == -S ]] || { echo 'error: oops'; exit 1; }")
        result = self.call("checkout/scripts/build")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (1, "", "error: oops\n"))


class RunTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        self.program(self.root / "scripts/setup", "")
        self.program(self.root / "scripts/build", "")
        self.program("llama-server", LLAMA_SERVER, "python3")
        self.program(
            self.root / "build/bin/confab",
            '[[ $1 == init ]] && { cat >&2; echo "$CHOICE"; exit; }\n'
            'printf "%s|" "$@" "$OLLAMA_MODEL" "$CONFAB_LOCAL_URL"; cat; exit 5',
        )
        self.local = self.root / "config/local.yaml"

    def chat(self, *arguments: str) -> list[str]:
        """Returns what confab got: its arguments after `chat`, then OLLAMA_MODEL and CONFAB_LOCAL_URL."""
        result = self.call("checkout/scripts/run", *arguments, stdin="piped")
        self.assertEqual(result.returncode, 5, result.stderr)
        command, *seen, stdin = result.stdout.split("|")
        self.assertEqual((command, stdin), ("chat", "piped"))
        return seen

    def test_uses_the_named_bot(self) -> None:
        (self.home / "my bot.yaml").write_text("# url: ${CONFAB_LOCAL_URL}\n")
        self.assertEqual(self.chat("my bot.yaml", "-c", "a b"), ["my bot.yaml", "-c", "a b", "", ""])

    def test_uses_the_bot_that_confab_chooses(self) -> None:
        for choice, name, model in (("openai", "openai", ""), ("ollama qwen3:4b", "ollama", "qwen3:4b")):
            bot = self.root / f"config/{name}.yaml"
            bot.touch()
            self.env["CHOICE"] = choice
            self.assertEqual(self.chat("-c", "x"), [str(bot), "-c", "x", model, ""])

    def test_starts_a_server_for_the_local_bot(self) -> None:
        self.env["CHOICE"] = "local"
        bot, _, url = self.chat()
        self.assertEqual(bot, str(self.local))
        self.assert_stops(url)
        self.assertIn("--ctx-size 8192 ", (self.home / "server-arguments").read_text())

    def test_starts_a_server_for_a_copy_of_the_local_bot_unless_one_is_given(self) -> None:
        self.local.rename(self.home / "mine.yaml")
        self.assertRegex(self.chat("mine.yaml")[-1], r":\d+/v1$")
        (self.home / ".env").write_text('export CONFAB_LOCAL_URL="http://127.0.0.1:1/v1"\n')
        self.assertEqual(self.chat("mine.yaml")[-1], "")
        (self.home / ".env").unlink()
        self.env["CONFAB_LOCAL_URL"] = "given"
        self.assertEqual(self.chat("mine.yaml")[-1], "given")

    def test_builds_quickly_while_it_gets_the_model_unless_there_is_an_optimized_program(self) -> None:
        self.program(self.root / "scripts/build", 'echo "build $*" >&2')
        self.assertRegex(self.call("checkout/scripts/run", self.local).stderr, "^build confab\n")

        (self.root / "build").rename(self.home / "made")
        # This build ends only once the server is being installed.
        self.program(
            self.root / "scripts/build",
            'echo "build $*" >&2; read -r <installing; mv made checkout/build-quick',
        )
        os.mkfifo(self.home / "installing")
        (self.bin / "mv").symlink_to(str(shutil.which("mv")))
        (self.bin / "llama-server").rename(self.home / "llama-server")
        self.program("micromamba", 'echo >installing; mkdir -p "$5/bin"; mv llama-server "$5/bin"')
        result = self.call("checkout/scripts/run", self.local, stdin="piped")

        self.assertEqual(result.returncode, 5, result.stderr)
        self.assertRegex(result.stderr, "(?s)unoptimized.*build --quick confab\n")
        self.assertRegex(result.stdout, r"/v1\|piped$")

    def test_gets_no_model_for_a_hosted_bot_and_stops_at_a_failed_build(self) -> None:
        shutil.rmtree(self.root / "build")
        self.program(self.root / "scripts/build", "exit 3")
        self.env |= {"OPENAI_API_KEY": "key", "CONFAB_MODEL": "absent.gguf"}
        result = self.call("checkout/scripts/run")
        self.assertEqual(result.returncode, 3)
        self.assertNotIn("absent.gguf", result.stderr)

    def test_refuses_a_missing_bot(self) -> None:
        result = self.call("checkout/scripts/run", "nope.yaml")
        self.assertEqual(result.returncode, 2)
        self.assertIn("no file 'nope.yaml'", result.stderr)
