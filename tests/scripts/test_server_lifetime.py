"""`python3 scripts/local_model` as a process: what it starts, what it refuses, and when the server stops."""

import os
import signal
import subprocess
import time

from sandbox import LLAMA_SERVER, SandboxTest, is_listening

LOCAL_MODEL = ("python3", "checkout/scripts/local_model")
WAITING_CHAT = "trap '' INT; echo $CONFAB_LOCAL_URL; read -r; exit 7"


class ServerLifetimeTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        self.program("llama-server", LLAMA_SERVER, "python3")

    def open_chat(self) -> tuple[subprocess.Popen[str], str]:
        chat = subprocess.Popen(
            [*LOCAL_MODEL, "--", "bash", "-c", WAITING_CHAT],
            cwd=self.home,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self.enterContext(chat)
        assert chat.stdout
        url = chat.stdout.readline().strip()
        self.assertRegex(url, r"^http://127\.0\.0\.1:\d+/v1$")
        self.assertTrue(is_listening(url))
        return chat, url

    def test_survives_ctrl_c_and_stops_on_exit(self) -> None:
        chat, url = self.open_chat()
        os.killpg(chat.pid, signal.SIGINT)
        time.sleep(0.5)
        self.assertTrue(is_listening(url))
        chat.communicate("\n")
        self.assertEqual(chat.returncode, 7)
        self.assert_stops(url)

    def test_stops_when_the_chat_is_killed_or_its_terminal_closes(self) -> None:
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number.name):
                chat, url = self.open_chat()
                os.killpg(chat.pid, number)
                self.assert_stops(url)

    def test_stops_a_server_behind_a_wrapper(self) -> None:
        self.program("wrapped", LLAMA_SERVER, "python3")
        self.program("llama-server", 'wrapped "$@" & wait')
        chat, url = self.open_chat()
        chat.kill()
        self.assert_stops(url)

    def test_runs_the_command_only_when_the_server_is_ready(self) -> None:
        probe = "import os, urllib.request as r; print(r.urlopen(os.environ['CONFAB_LOCAL_URL']).status)"
        result = self.call(*LOCAL_MODEL, "--context", "512", "--", "python3", "-c", probe)
        self.assertEqual(result.stdout, "200\n")
        self.assertRegex((self.home / "server-arguments").read_text(), "--host 127.0.0.1 .*--ctx-size 512 --jinja")

    def test_shows_why_the_server_died(self) -> None:
        self.program("llama-server", "echo out of memory; exit 3")
        result = self.call(*LOCAL_MODEL, "--", "env")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"out of memory\n.*status 3")

    def test_can_refuse_llama_cpp_python(self) -> None:
        (self.bin / "llama-server").unlink()
        result = self.call(*LOCAL_MODEL, "--require-llama-server", "--", "env")
        self.assertEqual(result.returncode, 1)
        self.assertIn("micromamba or conda is needed", result.stderr)

    def test_redoes_a_broken_installation_and_keeps_a_whole_one(self) -> None:
        (self.bin / "llama-server").rename(self.home / "server")
        prefix = self.home / ".cache/confab/llama.cpp"
        install = f"mkdir -p '{prefix}/bin'; : >'{prefix}/bin/debris'"
        self.program("conda", f"{install}; exit 1")
        self.assertIn("could not install llama.cpp", self.call(*LOCAL_MODEL, "--", "env").stderr)

        self.program(
            "conda",
            f"import os; os.makedirs('{prefix}/bin'); os.rename('server', '{prefix}/bin/llama-server')",
            "python3",
        )
        for _ in range(2):  # This installer can succeed only once.
            self.assertEqual(self.call(*LOCAL_MODEL, "--", "env").returncode, 0)
        self.assertFalse((prefix / "bin/debris").exists())
