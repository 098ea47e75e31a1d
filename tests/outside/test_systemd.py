"""The unit, as systemd's own tools judge it. Nothing is started."""

import json
import re
import subprocess

from harness.program import EXECUTABLE, ROOT

UNIT = ROOT / "bots/confab/systemd/confab.service"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("ExecStart=confab", f"ExecStart={EXECUTABLE}"))

    result = run("systemd-analyze", "verify", "--recursive-errors=no", copy)

    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_unit_is_hardened():
    result = run("systemd-analyze", "security", "--offline=true", "--threshold=20", "--json=short", UNIT)

    assert result.returncode == 0, result.stdout + result.stderr
    assert {check["name"] for check in json.loads(result.stdout) if check["set"]} >= {"ProtectSystem=", "ProtectHome="}


def test_systemd_waits_longer_than_the_server_drains(confab):
    drain = re.search(r"--drain-timeout.*default: (\d+)s", confab.run("serve", "--help", code=0).stdout)

    assert int(re.search(r"TimeoutStopSec=(\d+)", UNIT.read_text())[1]) > int(drain[1])


def test_the_user_has_the_state_folder_as_its_home(tmp_path):
    (tmp_path / "etc").mkdir()

    result = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", UNIT.with_suffix(".sysusers"))

    assert result.returncode == 0, result.stderr
    assert "Creating user 'confab'" in result.stderr
    assert UNIT.with_suffix(".sysusers").read_text().split()[-1] == "/var/lib/confab"
