"""On the page: what is kept about a person, the sources of a reply, and what a deletion takes."""

import pytest
from accessibility import check_accessible
from chromium import PHONE
from harness.confab_routes import Chat, ok
from harness.kept_memory import ANA_ON_TELEGRAM, Memory, remembering_bot, script_remembering, script_reminding
from harness.sent_files import LEASE, encoded
from harness.serving import KEYS, Serving
from harness.telegram import Telegram
from page_steps import box, button, expect, sign_in

WOMBAT = "Keeps a <b>wombat</b> in Hobart."
RULES = """# Rules

## Opening hours

The office is open from nine to five, on all days but Sunday.

## Permits

A wombat permit costs 42 euros <img src=x>.

## Fines

Digging under the fence is fined.
"""


@pytest.fixture
def serving(make_bot, make_server, server, confab):
    """Ana has two facts and a reminder from the conversation `pets`, and one fact from Telegram."""
    server.default = "Fine."
    (confab.folder / "faq").mkdir()
    (confab.folder / "faq" / "rules.md").write_text(RULES)
    telegram = make_server(Telegram, flood_limits=False)
    serving = Serving(remembering_bot(make_bot, make_server, telegram, plugins=[{"knowledge": {"path": "faq"}}]))
    pets = Chat(serving.client(), "pets")
    pets.say("I moved to Oslo", files=[{"name": "lease.pdf", "data": encoded(LEASE)}])
    Memory(serving.client()).wait_for("Lives in Oslo.")
    script_remembering(server, WOMBAT)
    pets.say("Note my pet")
    script_reminding(server, "Feed him")
    pets.say("Remind me. The spare key is under the gnome")
    telegram.ask(ANA_ON_TELEGRAM, "I practise the violin")
    Memory(serving.client()).wait_for("Plays the fiddle.")
    return serving


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def fits_the_screen(locator):
    return locator.evaluate("e => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= innerWidth")


def test_memory_by_keyboard_with_a_stale_tab_and_a_second_user(visit, serving):
    memory, page = Memory(serving.client()), visit(serving)
    sign_in(page, KEYS["ana"])
    button(page, "Memory").press("Enter")
    texts, news = page.locator(".kept li > :first-child p"), page.locator(".news")
    expect(texts).to_have_text(["Plays the fiddle.", WOMBAT, "Lives in Oslo.", "Feed him"])

    press(page, "Tab", "Tab", "Enter")
    expect(page.locator(".sheet mark")).to_have_text("I practise the violin")
    press(page, "Escape")
    expect(page.locator(".sheet")).to_have_count(1)
    press(page, "Tab", "Enter", "Escape")
    expect(button(page, "Correct: Plays the fiddle.")).to_be_focused()
    press(page, "Enter")
    check_accessible(page)
    page.get_by_label("Corrected text").fill("Plays the viola.")
    press(page, "Enter")
    expect(news).to_have_text("Corrected.")
    assert "Plays the viola." in memory.items()

    button(page, "Correct: Lives in Oslo.").click()
    page.get_by_label("Corrected text").fill("Lives in Bergen.")
    button(page, "Cancel reminder: Feed him").click()
    ok(memory.correct(memory.items("reminders")["Feed him"], "Feed him twice", "reminders"))
    button(page, "Cancel reminder").click()
    expect(news).to_contain_text("changed since you saw it")
    expect(texts.last).to_have_text("Feed him twice")
    ok(memory.remove(memory.items()["Lives in Oslo."]))
    button(page, "Save").click()
    expect(news).to_contain_text("You wrote: Lives in Bergen.")

    button(page, "Forget: Plays the viola.").press("Enter")
    press(page, "Tab", "Enter")
    expect(texts).to_have_text([WOMBAT, "Feed him twice"])
    page.locator(".kept a").first.press("Enter")
    expect(page.locator(".found .bubble")).to_have_text("Note my pet")
    expect(page.locator(".sheet")).to_have_count(0)

    other = visit(serving)
    sign_in(other, KEYS["ben"])
    button(other, "Memory").click()
    expect(other.locator(".kept .remark")).to_have_text(["None.", "None."])


def test_on_a_phone_sources_open_and_deleting_says_what_goes(visit, serving):
    page = visit(serving, **PHONE)
    sign_in(page, KEYS["ana"])
    box(page).fill("What does a wombat permit cost, and where is the spare key?")
    button(page, "Send").tap()
    summary, entries = page.locator(".sources summary"), page.locator(".sources li")
    expect(summary).to_contain_text("sources")
    summary.tap()
    passage = entries.filter(has_text="rules.md")
    expect(passage).to_contain_text("Permits")
    assert fits_the_screen(page.locator(".sources"))
    check_accessible(page)

    passage.get_by_role("button").tap()
    expect(page.locator(".sheet mark")).to_contain_text("A wombat permit costs 42 euros")
    expect(page.locator(".sheet mark")).to_be_in_viewport()
    expect(page.locator(".sheet")).to_contain_text("Digging under the fence")
    assert fits_the_screen(page.locator(".sheet-body"))
    check_accessible(page)
    button(page, "Close").tap()
    entries.filter(has_text="gnome").get_by_role("link").tap()
    expect(page.locator(".found .bubble")).to_contain_text("gnome")

    button(page, "Show conversations").tap()
    button(page, "Memory").tap()
    expect(page.locator(".kept li")).to_have_count(4)
    assert fits_the_screen(page.locator(".sheet-body"))
    page.locator(".kept a").first.tap()
    expect(page.locator(".found .bubble")).to_have_text("Note my pet")

    button(page, "Delete this conversation").tap()
    lists = page.locator("#delete-effects ul")
    expect(lists.first.locator("bdi")).to_have_text(["Lives in Oslo.", "lease.pdf"])
    expect(lists.last.locator("bdi")).to_have_text([WOMBAT, "Feed him"])
    check_accessible(page)
    button(page, "Delete").tap()
    expect(page.locator(".turn")).to_have_count(0)

    button(page, "Show conversations").tap()
    page.locator(".entry").tap()
    summary.tap()
    expect(entries.filter(has_text="A message that has since")).not_to_have_count(0)
    expect(page.locator(".sources")).not_to_contain_text("gnome")
    expect(page.locator(".sources")).not_to_contain_text("Oslo")
