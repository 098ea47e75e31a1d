"""What the person does. Each scene writes in the ledger what they were told, and checks what they can see at once."""

import base64
import itertools
import json

from harness import Gate, HttpError
from harness.documents import pdf
from harness.embeddings import refusal
from harness.transcription import voice_note

from .ledger import ANSWER, FILED, KEPT, LEARNED, PAGE, SECRET, SYNONYM, TOPIC, Stands, require, word
from .machine import DAY
from .person import BOT, PHONE, path_of, statement
from .services import FILLER

DAILY_TOKENS = 5_000_000
TICKET = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def tell(person):
    line = person.ledger.new_line(person.dice.choice([person.main, person.here]))
    is_hard = person.dice.random() < 0.3
    if person.say(line, statement(line) + " Prove me wrong." * is_hard):
        person.stated.add(line.number)
        if not person.services.down and not person.is_shaken and person.site.machine.now() > person.last_outage + 600:
            model = person.services.shown[line.number][1]
            require(model == ("strong" if is_hard else "quick"), f"{line.mark} was routed to {model}")
    return line


def text(person):
    line = person.ledger.new_line(PHONE)
    person.text_by_phone(line, text=statement(line))
    person.stated.add(line.number)


def correct_a_text(person):
    old = person.ledger.new_line(PHONE)
    update = person.text_by_phone(old, text=statement(old))
    is_last = person.services.chats.heard[-1][0] == old.reply
    if is_last and not person.is_shaken:
        new, first = person.ledger.new_line(PHONE), len(person.services.chats.heard)
        person.services.chats.edit(update, statement(new), edit_date=int(person.site.machine.now()))
        person.wait_for_phone(new, first)
        old.stands = Stands.NO if new.reply else Stands.MAYBE


def speak(person):
    line = person.ledger.new_line(PHONE)
    line.file = voice_note(1, line.word(FILED).encode())
    person.services.chats.files[line.mark[1:]] = line.file
    person.services.ear.script.clear()
    person.services.ear.script.extend([refusal(503, "busy")] * person.dice.randrange(2) + [statement(line)] * 9)
    person.text_by_phone(line, voice={"file_id": line.mark[1:], "file_size": len(line.file)})


def send_a_file(person):
    line = person.ledger.new_line(person.here)
    text = f"The {line.word(TOPIC)} costs {line.word(FILED)}."
    long = "\n\n".join([FILLER * 6] * 20 + [text] + [FILLER * 6] * 20)
    name, line.file = person.dice.choice([("a.txt", text.encode()), ("b.md", long.encode()), ("c.pdf", pdf([text]))])
    file = {"name": name, "data": base64.b64encode(line.file).decode()}
    if person.say(line, f"{line.mark} What does the {line.word(TOPIC)} cost?", files=[file]):
        person.require_shown(line, line.word(FILED))


def recall_by_words(person):
    return person.ask_about(person.pick(lambda line: line.number in person.stated), TOPIC, SECRET)


def recall_by_meaning(person):
    now = person.site.machine.now()
    if person.services.down or now < person.last_outage + DAY // 2:
        return False
    old = person.pick(lambda line: line.number in person.stated and line.said < now - DAY)
    person.stated.discard(old and old.number)
    return person.ask_about(old, SYNONYM, SECRET)


def recall_a_file(person):
    return person.ask_about(person.pick(lambda line: line.file and line.home != PHONE), TOPIC, FILED)


def search(person):
    if not (old := person.pick(lambda line: line.number in person.stated)):
        return False
    line = person.ledger.new_line(person.main)
    person.script(line, person.calling("search_history", {"query": old.word(TOPIC)}))
    if person.say(line, f"{line.mark} Look it up."):
        person.require_shown(line, old.word(SECRET))


def mention_a_fact(person):
    line = person.ledger.new_line(person.here)
    if person.say(line, f"{line.mark} I own a {line.word(TOPIC)} called {line.word(SECRET)}."):
        # It joins the queue for learning after its turn. Until the store takes that write, a kill loses it.
        person.site.settle()
        line.fact = None if person.is_shaken and person.may_be_killed else LEARNED


def have_it_remembered(person):
    line = person.ledger.new_line(person.here)
    person.script(line, person.calling("remember", {"fact": f"Likes {line.word(KEPT)}."}))
    if person.say(line, f"{line.mark} Keep this in mind.") and not person.is_shaken:
        line.fact = KEPT


def forget(person):
    person.site.settle()
    line = person.pick(lambda line: line.fact)
    items = [item for item in person.kept("facts") if line and line.word(line.fact) in item["text"]]
    if not items:
        return False
    response = person.site.call("DELETE", f"{BOT}/memory/facts/{items[0]['id']}")
    require(response.status == 200 or (response.status == 404 and person.is_shaken), response.text)
    person.site.settle()
    person.ledger.forget(line)


def set_a_reminder(person):
    line, fired, hours = person.ledger.new_line(person.here), person.ledger.new_line(), person.dice.randint(1, 60)
    person.script(line, person.calling("set_reminder", {"text": f"{fired.mark} Water", "when": f"in {hours} hours"}))
    if person.dice.random() < 0.2:
        person.script(fired, lambda _: HttpError(503))
    person.say(line, f"{line.mark} Remind me.")
    person.site.settle()
    is_set = any(f"{fired.mark} " in item["text"] for item in person.kept("reminders"))
    require(is_set or person.is_shaken, f"lost: the reminder of {line.mark}")
    fired.said, fired.ended = line.said + 3600 * hours, line.ended + 3600 * hours + DAY
    person.ledger.reminders += [fired] * is_set


def consult_the_pages(person):
    old, person.page = person.page, word(PAGE, len(person.ledger.lines))
    person.site.settle()
    (person.site.bot.folder / "pages/boiler.md").write_text(
        f"# Boiler\n\nThe boiler's service code is {person.page}.\n"
    )
    person.site.let_pass(60)
    line = person.ledger.new_line(person.here)
    if person.say(line, f"{line.mark} What is the boiler's service code?") and not person.is_shaken:
        person.require_shown(line, person.page)
        person.ledger.erase(*[old] * bool(old))


def ask_for_json(person):
    line = person.ledger.new_line()
    tries = itertools.chain(["Not JSON."], (json.dumps({"title": line.word(ANSWER)}) for _ in itertools.count()))
    person.script(line, lambda request: person.services.billed_reply(request, next(tries)))
    form = {"type": "json_schema", "name": "ticket", "schema": TICKET}
    body = {"model": "assistant", "input": statement(line), "text": {"format": form}}
    response = person.site.call("POST", "/v1/responses", body, headers={"Idempotency-Key": line.mark}).json
    line.ended = person.site.machine.now()
    require(response.get("status") == "completed" or person.is_shaken, response)
    if response.get("status") == "completed":
        line.stands, line.reply = Stands.YES, response["output"][-1]["content"][0]["text"]
        require(json.loads(line.reply) == {"title": line.word(ANSWER)}, response)
        line.home = ("ana", response["confab"]["conversation"])
        person.ledger.conversations[line.home].append(line)


def pay(person):
    line, agrees = person.ledger.new_line(person.here), person.dice.random() < 0.7
    person.script(line, person.calling("pay", {"bill": line.number}))
    parked = person.post(line, statement(line))()
    if not person.take(line, parked, "awaiting_approval"):
        return person.new_conversation()
    person.site.let_pass(person.dice.randint(1, 600))
    require(person.services.payments[line.number] == 0, f"{line.mark} was paid unasked")
    body = {"key": parked.json["outcome"]["awaiting"][0]["key"], "approve": agrees}
    person.site.call("POST", path_of(line.home, "/approvals"), body)
    if not person.take(line, person.post(line, statement(line))()):
        line.stands = Stands.MAYBE
        person.new_conversation()
    paid = person.services.payments[line.number]
    require(paid == agrees or (paid == 0 and person.is_shaken), f"{line.mark} was paid {paid} times")


def steer(person):
    first, gate = person.ledger.new_line(person.main), Gate()
    person.script(first, person.calling("order", {"bill": first.number}, gate))
    answered, shocks = person.post(first, statement(first)), person.site.shocks
    person.site.wait_until(lambda: gate.arrivals or person.site.was_shaken(shocks), "the model to be asked")
    if person.is_shaken:
        gate.release()
        return person.take(first, answered())
    second = person.ledger.new_line(person.main)
    steered = person.post(second, statement(second), steer=True)
    person.site.settle()
    gate.release()
    person.take(first, answered())
    if person.take(second, response := steered()):
        person.counts["messages that joined a turn"] += response.json["outcome"].get("joined", False)


def talk_to_a_human(person):
    person.new_conversation()
    asking = person.ledger.new_line(person.here)
    person.script(asking, person.calling("handoff", {"reason": "Asked for."}))
    if person.say(asking, f"{asking.mark} A person, please.") and not person.is_shaken:
        asking.reply = None
        waiting = person.ledger.new_line(person.here)
        person.say(waiting, statement(waiting))
        require(waiting.number not in person.services.shown, f"the model got {waiting.mark} during a pause")
        answer = person.ledger.new_line(person.here)
        body = {"text": statement(answer), "id": answer.mark}
        sent = person.site.call("POST", path_of(person.here, "/handoff/messages?user=ana"), body, user="olga")
        answer.stands, answer.ended = Stands.YES, person.site.machine.now()
        back = person.site.call("POST", path_of(person.here, "/handoff?user=ana"), {"action": "hand_back"}, user="olga")
        require(sent.status == back.status == 200, sent.text + back.text)
        after = person.ledger.new_line(person.here)
        if person.say(after, statement(after)):
            person.require_shown(after, answer.word(SECRET))
    person.new_conversation()


def edit(person):
    old = tell(person)
    if old.stands is not Stands.YES or old.home == person.main:
        return False
    person.new_conversation()
    person.ledger.conversations[person.here] = person.ledger.conversations[old.home][:-1]
    line = person.ledger.new_line(person.here)
    body = {"id": person.here[1], "text": statement(line), "turn": person.last_turn(old.home)}
    person.take(line, person.site.call("POST", path_of(old.home, "/edits"), body))


def undo(person):
    if (line := tell(person)).stands is not Stands.YES:
        return False
    body = {"line": "/undo", "turn": person.last_turn(line.home)}
    response = person.site.call("POST", path_of(line.home, "/commands"), body)
    require(response.status == 200 or person.is_shaken, response.text)
    line.stands = Stands.NO


def pin(person):
    if not (line := person.pick(lambda line: line.home and line.home[1].startswith("c"))):
        return False
    if line.home in person.ledger.deleted:
        return False
    is_pinned = not person.pinned.get(line.home)
    response = person.site.call("PATCH", path_of(line.home), {"pinned": is_pinned, "title": "Kept"})
    require(response.status == 200, response.text)
    person.pinned[line.home] = is_pinned and line


def delete(person):
    line = person.pick(lambda line: line.home not in (PHONE, person.main, person.here, *person.ledger.deleted))
    if not line:
        return False
    person.site.settle()
    response = person.site.call("DELETE", path_of(line.home))
    require(response.status == 200 or (response.status == 404 and person.is_shaken), response.text)
    person.site.settle()
    person.ledger.delete(line.home)


def meet_an_outage(person):
    line = person.ledger.new_line(person.here)
    person.script(line, lambda _: HttpError(503))
    person.take(line, person.post(line, statement(line))(), "failed")
    line.stands = Stands.MAYBE if person.is_shaken else Stands.NO
    person.last_outage = person.site.machine.now()


def overspend(person):
    """The last scene of a day."""
    dear = person.ledger.new_line(person.here)
    person.script(dear, lambda request: person.services.billed_reply(request, "Phew.", tokens=DAILY_TOKENS))
    if person.say(dear, statement(dear)) and not person.is_shaken:
        line = person.ledger.new_line(person.here)
        response = person.post(line, statement(line))()
        if person.take(line, response, "failed") and not person.is_shaken:
            require(response.json["outcome"]["error"]["reason"] == "budget", response.text)
        require(line.number not in person.services.shown or person.is_shaken, f"{line.mark} was over the budget")
        line.stands = Stands.MAYBE if person.is_shaken else Stands.NO
    person.last_outage = person.site.machine.now()


# How often each comes, among the others.
SCENES = {
    tell: 10,
    text: 4,
    correct_a_text: 1,
    speak: 1,
    send_a_file: 2,
    recall_by_words: 2,
    recall_by_meaning: 1,
    recall_a_file: 1,
    search: 1,
    mention_a_fact: 3,
    have_it_remembered: 1,
    forget: 1,
    set_a_reminder: 2,
    consult_the_pages: 1,
    ask_for_json: 1,
    pay: 1,
    steer: 1,
    talk_to_a_human: 1,
    edit: 1,
    undo: 1,
    pin: 1,
    delete: 1,
    meet_an_outage: 1,
}
