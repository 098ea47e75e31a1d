"""Finding a conversation or a message on the page, by keyboard and on a phone too."""

from chromium import PHONE
from harness.confab_routes import Chat, ok
from harness.serving import KEYS, Serving
from page_steps import box, button, expect, replies, sign_in


def test_a_long_list_by_keyboard(visit, make_bot):
    serving = Serving(make_bot())
    old = Chat(serving.client("ana"), "old")
    old.say("Oldest")
    Chat(serving.client("ana"), "newer").say("Newer")
    for number in range(50):
        ok(old.post("/fork", id=f"z{number:02}"))
    page = visit(serving)
    sign_in(page, KEYS["ana"])
    entries = page.locator(".entry")
    # The forks are newer than both.
    expect(entries).to_have_text(["Oldest"] * 50)

    for step in ("Control+k", "Tab", "Tab", "Tab"):
        page.keyboard.press(step)
    expect(button(page, "Forget the key")).to_be_focused()
    for step in ("Shift+Tab", "Enter"):
        page.keyboard.press(step)
    expect(entries.nth(50)).to_be_focused()
    expect(entries.nth(50)).to_have_text("Newer")

    Chat(serving.client("ana"), "newest").say("Newest")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(entries).to_have_count(53)
    expect(entries.nth(51)).to_be_focused()


def test_search_gives_more_takes_half_a_word_and_shows_what_follows_a_hit(visit, make_bot):
    bot = make_bot()
    bot.batch(["The heron stood still", *(f"Filler {number}" for number in range(23))])
    page = visit(Serving(bot, keys=None))
    hits = page.locator(".hit")

    page.get_by_label("Search").fill("filler")
    expect(hits).to_have_count(20)
    button(page, "Show more").click()
    expect(hits).to_have_count(46)
    expect(hits.nth(20)).to_be_focused()

    page.get_by_label("Search").fill("Hero sto")
    expect(hits).to_have_count(2)
    expect(hits.first.locator("time")).to_contain_text(str(page.evaluate("new Date().getFullYear()")))
    hits.first.click()
    expect(page.locator(".found .bubble")).to_be_in_viewport()
    expect(page.locator(".turn")).to_have_count(21)
    button(page, "Show later messages").click()
    expect(page.locator(".turn")).to_have_count(24)
    expect(button(page, "Go to the latest messages")).to_be_hidden()


def test_on_a_phone_back_closes_what_covers_the_conversation(visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    for name in "ab":
        Chat(serving.client(), name).say(f"About {name}")
    page = visit(serving, "#bot=bot&c=a", **PHONE)
    box(page).fill("Unsent")
    size = button(page, "Send").bounding_box()
    assert min(size["width"], size["height"]) >= 44

    for opener, cover in [("#menu", "#sidebar"), (".facts", "#panel")]:
        page.locator(opener).tap()
        expect(page.locator(cover)).to_be_visible()
        page.go_back()
        expect(page.locator(cover)).to_be_hidden()
        assert page.url.endswith("c=a")

    page.locator("#menu").tap()
    page.locator(".entry", has_text="About b").tap()
    expect(replies(page)).to_contain_text("About b")
    page.locator("#menu").tap()
    page.locator("#scrim").tap(position={"x": 380, "y": 400})
    page.wait_for_function("() => !history.state?.isCovered")
    page.go_back()
    expect(replies(page)).to_contain_text("About a")
    expect(box(page)).to_have_value("Unsent")
