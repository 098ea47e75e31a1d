"""What release 0.2 began to store is still in force."""

from harness import echo
from harness.api import assistant, user
from harness.chat_ui import Chat as UiChat
from harness.confab_routes import Chat, ok
from harness.sent_files import LEASE
from harness.serving import Serving
from harness.transcription import HEARD
from harness.visitors import Visitor, vouch
from scenes import ALL_KEYS, GROUP, KEEPER, PARROT
from test_releases import FORMS, RELEASES, pinned, pinned_in, release  # noqa: F401


def check_files(ben, server):
    files = Chat(ben, "files", "keeper")
    assert files.get("/files/2/0").body == LEASE
    files.say("And the rent?")
    assert all(words in server.last.text for words in ("950 euros", HEARD, "Rocks to the west."))
    (upload,) = ok(ben.get("/v1/files"))["data"]
    assert ben.get(f"/v1/files/{upload['id']}/content").body == b"The code is 4711."


def check_memory(ben, server):
    facts = next(each for each in ok(ben.get(f"{KEEPER}/memory"))["lists"] if each["name"] == "facts")
    assert {item["text"] for item in facts["items"]} == {"Sails a ketch.", "Plays the fiddle."}
    recall = Chat(ben, "recall", "keeper")
    recall.say("Thanks")
    assert "turquoise" in server.last.text and "Sails a ketch." in server.last.text
    recall.say("Who fears geese?")
    assert "Fears geese." not in server.last.text


def check_conversations(ben):
    first = ok(ben.get(f"{KEEPER}/conversations"))["conversations"][0]
    assert (first["id"], first["title"], first["pinned"]) == ("page", "Trees", True)
    assert ok(Chat(ben, "page", "keeper").get())["branches"] == [{"after": 0, "conversations": ["page", "branch"]}]
    assert Chat(ben, "steered", "keeper").say("b", id="b", steer=True)["joined"]

    said = [message for text, reply in PARROT.items() for message in (user(text), assistant(reply))]
    kept = UiChat(ben, said, model="keeper", user="zoe")
    kept.say("Is she?")
    assert len(Chat(ben, kept.conversation, "keeper").turns()) == 3


def check_the_desk(bot, olga):
    (paused,) = ok(olga.get(f"{KEEPER}/desk/handoffs"))["handoffs"]
    assert (paused["conversation"], paused["state"], paused["reason"]) == ("help", "taken", "A broken lamp.")
    assert "replied" in [entry["action"] for entry in ok(olga.get(f"{KEEPER}/desk/record"))["entries"]]
    waiting = ok(olga.get(f"{KEEPER}/desk/approvals"))["approvals"]
    assert {each["conversation"]["user"] for each in waiting} == {"local", f"telegram:{GROUP}"}

    figures = ok(olga.get(f"{KEEPER}/figures?days=366&person=ben&model=main"))
    spent = [line for line in bot.run("usage", "--json", "--user", "ben", code=0).lines if line["model"] == "main"]
    assert figures["total"]["calls"] == sum(line["calls"] for line in spent if line["day"] >= figures["from"])


@pinned_in([name for name in RELEASES if name != "0.1"], FORMS)
def test_files_memory_the_desk_and_admissions_go_on(server, telegram, embedder, pinned, form):  # noqa: F811
    bot, _lines = pinned
    serving = Serving(bot, keys=ALL_KEYS, flags=["--keep-chats"])
    assert "Are you still there?" in telegram.wait_for_texts(111, 1)[0]
    assert telegram.ask(555, "Am I in?").startswith(echo("Am I in?"))
    bot.run("index", code=0)
    # An export has neither vectors nor a plugin's documents.
    assert [any(word in text for text in embedder.passages) for word in ("turquoise", "Fresnel")] == [
        form == "export"
    ] * 2

    ben = serving.client("ben")
    check_files(ben, server)
    check_memory(ben, server)
    check_conversations(ben)
    check_the_desk(bot, serving.client("olga"))
    assert Visitor(serving, vouch("17"), "keeper").texts()[0] == "Are you open?"
