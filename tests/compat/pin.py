"""Writes the stores, exports and interface of this release, once. See README.md."""

import gzip
import re
import tarfile
from pathlib import Path

import interface
import pytest
import scenes
from harness.files import bytes_under
from harness.program import ROOT

VERSION = re.search(r"project\(confab VERSION (\d+\.\d+)", (ROOT / "CMakeLists.txt").read_text())[1]
RELEASE = Path(__file__).parent / VERSION
STATE = [
    *("checkpoint", "id/", "imported/", "inherited", "retention", "cooldowns", "annex/", "front/about", "front/bot"),
    *("front/fork/", "provider/ticket", "/remote/", "plugin/memory/", "plugin/budget/", "plugin/approvals/"),
    *("plugin/reminders/list", "plugin/reminders/due/", "plugin/schedule/", "plugin/telegram/queue/", "scrub_due"),
    *(
        "brought/",
        "forked",
        "title",
        "pinned",
        "spent/",
        "ended/",
        "summed/",
        "upload/",
        "lessons/",
        "chats/",
        "paused/",
    ),
    *("front/chat/", "front/branch/", "desk/act/", "desk/last", "visitors/messages", "plugin/visitors/spent"),
    *("plugin/memory/facts", "plugin/memory/learn", "learners", "forgotten", "plugin/summarize/covered"),
    *("plugin/(pairing)/asking/", "plugin/(pairing)/admitted/", "plugin/telegram/shown/"),
]
# No export holds these.
DERIVED = ["file/", "use/", "documents/", "edition", "vectors/", "erasures"]
DERIVED += ["index/recent/", "index/place", "index/all/", "index/pinned/", "index/sums/", "index/undone/"]
ANNEXES = {"response", "directive", "delivery", "retry", "branch", "title"}


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


@pytest.mark.parametrize("kind", interface.STORES)
def test_pin_a_store(request, make_keeper, server, stateful, telegram, kind):
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    bot = make_keeper(RELEASE, interface.store_entry(kind, postgres))
    scenes.use_the_terminal(bot, server)
    scenes.use_files_and_memory(bot, server)
    scenes.use_the_server(bot, server, telegram)
    scenes.crash(bot, server, stateful)

    # Its end empties the search index's write-ahead log, which would be most of the archive.
    bot.run("history search", "Marmalade", code=0)
    export = bot.run("history export", code=0)
    kinds = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/formats/records.md").read_text().split("## Parts")[0], re.MULTILINE
    )
    assert {line["record"]["kind"] for line in export.lines if "record" in line} == set(kinds) - {"kind"}
    assert [part for part in STATE if not any(part in line.get("state", "") for line in export.lines)] == []
    assert {line["record"].get("name") for line in export.lines if "record" in line} >= ANNEXES
    if kind == "json":
        assert [key for key in DERIVED if key.encode() not in bytes_under(bot.store_folder)] == []
    with gzip.open(RELEASE / f"{kind}.export.jsonl.gz", "xt", encoding="utf-8") as file:
        file.write(export.stdout)
    if kind == "postgres":
        with gzip.open(RELEASE / "postgres.sql.gz", "xt") as file:
            file.write(postgres.dump(interface.SCHEMA))
    else:
        with tarfile.open(RELEASE / f"{kind}.tar.gz", "x:gz") as archive:
            archive.add(bot.store_folder, "store", filter=anonymous)


def test_pin_the_interface(confab):
    with (RELEASE / "interface.txt").open("x") as file:
        file.writelines(name + "\n" for name in interface.names(confab))
