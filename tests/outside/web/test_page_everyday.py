"""What users of other chat pages expect: editing, naming, downloading, code, maths, voice and a choice of model."""

import json

from accessibility import check_accessible
from chromium import PHONE
from harness import HttpError, echo
from harness.confab_routes import PNG, Chat, with_fallback
from harness.serving import KEYS, Serving
from harness.transcription import HEARD, TranscriptionServer
from page_steps import box, button, expect, replies, send, sign_in, talk

LESSON = r"""For $x \in \mathbb{R}$, it costs $5 and $10:

\[ \boxed{\frac{a_1}{b_2}} \pmb{v} \]

Not $\oops{<b>}$, nor $\def\a{\a}\a$, nor a link: $\href{https://example.com}{y}$.

```python
def shout(text):  # <img src=x>
    return "!" * 3
```

```constructor
unknown
```"""


def editor(page):
    return page.get_by_role("textbox", name="Your new words")


def test_an_edit_by_keyboard_keeps_the_files_and_the_old_version(server, visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    page = visit(serving)
    talk(page, "One")
    page.locator("#files").set_input_files({"name": "red.png", "mimeType": "image/png", "buffer": PNG})
    talk(page, "Two")
    talk(page, "Three")

    button(page, "Edit").nth(1).press("Enter")
    page.keyboard.type(" and a half")
    page.reload()
    expect(editor(page)).to_have_value("Two and a half")
    check_accessible(page)
    button(page, "Send anew").dblclick()

    expect(replies(page)).to_have_text([echo("One"), echo("Two and a half")])
    assert len(server.requests) == 4 and len(server.last.images) == 1
    expect(page.locator(".versions:not(:empty)")).to_have_text("2 / 2")
    page.get_by_role("link", name="Earlier version").press("Enter")
    expect(page.locator(".bubble")).to_have_text(["One", "Two", "Three"])
    expect(page.get_by_role("link", name="Later version")).to_be_focused()
    expect(editor(page)).to_have_count(0)

    # Another tab takes the message back while this one edits it.
    button(page, "Edit").nth(2).click()
    editor(page).fill("Too late")
    other = visit(serving, "#" + page.url.split("#")[1])
    expect(replies(other)).to_have_count(3)
    send(other, "/undo ")
    expect(replies(other)).to_have_count(2)
    editor(page).press("Enter")
    expect(page.locator(".editor .failure")).to_contain_text("has changed since you saw it")
    expect(editor(page)).to_have_value("Too late")
    editor(page).press("Escape")
    expect(button(page, "Edit").nth(2)).to_be_focused()


def test_rename_pin_and_download_by_keyboard(visit, make_bot):
    serving = Serving(make_bot(), keys=None)
    for name in "ab":
        Chat(serving.client(), name).say(f"About {name}")
    page = visit(serving, "#bot=bot&c=a")
    menu = button(page, "Rename, pin or download")

    def choose(place):
        menu.press("Enter")
        for key in ["ArrowDown"] * place + ["Enter"]:
            page.keyboard.press(key)

    choose(0)
    check_accessible(page, ["light"])
    page.keyboard.type("<b>Plans</b>: 1/2\n")
    expect(page.locator("#title")).to_have_text("<b>Plans</b>: 1/2")
    expect(menu).to_be_focused()
    choose(1)
    expect(page.locator("#listing > *")).to_have_text(["Pinned", "<b>Plans</b>: 1/2", "Today", "About b"])

    saved = {}
    for place in (2, 3):
        with page.expect_download() as download:
            choose(place)
        saved[download.value.suggested_filename] = download.value.path().read_text()
    assert saved["b Plans b 1 2.md"].endswith(f"\n\n{echo('About a')}\n")
    assert json.loads(saved["b Plans b 1 2.json"])["messages"][0]["content"][0]["text"] == "About a"


def test_code_and_maths_load_their_libraries_only_when_needed(server, visit, make_bot):
    page = visit(Serving(make_bot(), keys=None), **PHONE)
    fetched = "performance.getEntriesByType('resource').filter(({ name }) => /katex|prism/.test(name)).length"
    server.script("No maths.", LESSON)
    for count in (1, 2):
        assert page.evaluate(fetched) == 0
        box(page).fill("Teach me")
        button(page, "Send").tap()
        expect(replies(page)).to_have_count(count)

    expect(page.locator("math mi", has_text="ℝ")).to_be_visible()
    top, bottom = (part.bounding_box()["y"] for part in page.locator(".maths.display mfrac > msub").all())
    assert top < bottom
    expect(replies(page).last).to_contain_text("it costs $5 and $10")
    expect(page.locator(".maths.raw")).to_have_text([r"\oops{<b>}", r"\def\a{\a}\a"])
    expect(page.locator("[data-token=keyword]")).to_have_text(["def", "return"])
    expect(page.locator("[data-token=comment]")).to_have_text("# <img src=x>")
    expect(page.locator(".prose :is(img, b, [href^=http])")).to_have_count(0)
    assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth")
    button(page, "Rename, pin or download").tap()
    check_accessible(page)


def test_a_voice_message_is_recorded_sent_and_played(server, visit, make_bot, make_server):
    ear = make_server(TranscriptionServer)
    page = visit(Serving(make_bot(transcription=ear.entry()), make_bot("deaf"), keys=None), permissions=["microphone"])
    server.script("Will do.")

    button(page, "Record a voice message").click()
    button(page, "Discard").click()
    button(page, "Record a voice message").click()
    expect(page.get_by_role("timer")).to_have_text("0:01")
    button(page, "Send").click()

    expect(replies(page)).to_have_text(["Will do."])
    expect(page.locator(".bubble")).to_contain_text(HEARD)
    assert [form["file"].name for form in ear.forms] == ["recording.webm"]
    button(page, "Play Voice message.webm").click()
    expect(button(page, "Stop playing Voice message.webm")).to_be_visible()
    expect(button(page, "Play Voice message.webm")).to_be_visible()
    page.get_by_label("Bot", exact=True).select_option("deaf")
    expect(button(page, "Record a voice message")).to_be_hidden()


def test_an_administrator_chooses_the_model_and_a_customer_does_not(server, visit, make_bot):
    serving = Serving(with_fallback(make_bot(users={"ana": {"ids": ["ana"], "admin": True}})))
    page = visit(serving)
    check_accessible(page, ["dark"])
    sign_in(page, KEYS["ana"])
    model = page.get_by_label("Model", exact=True)

    model.select_option("spare")
    expect(page.locator(".entry")).to_have_count(0)
    talk(page, "One")
    page.reload()
    expect(model).to_have_value("spare")
    model.select_option("main")
    talk(page, "Two")
    expect(page.locator(".facts")).to_contain_text(["spare", "main"])
    send(page, "/model auto")
    expect(model).to_have_value("")
    page.locator(".facts").last.click()
    expect(page.locator(".history")).to_be_visible()
    check_accessible(page)

    customer = visit(serving, **PHONE)
    sign_in(customer, KEYS["ben"])
    server.script(*[HttpError(401, "bad key")] * 2)
    box(customer).fill("Hello")
    button(customer, "Send").tap()
    expect(customer.locator(".failure")).to_contain_text("The bot cannot use its model.Tell whoever runs this bot.")
    expect(customer.get_by_label("Model", exact=True)).to_be_hidden()
    check_accessible(customer)


def test_a_large_file_in_a_draft_survives_a_reload_and_is_not_left_readable(server, visit, make_bot):
    page = visit(Serving(make_bot(), keys=None))
    data = b"\0secret " * 750_000
    stashed = """async () => {
      const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const database = await result(indexedDB.open("confab-stash"));
      const entries = await result(database.transaction("entries").objectStore("entries").getAll());
      return entries.map((bytes) => new TextDecoder().decode(bytes.slice(0, 1000)).includes("big.bin"));
    }"""
    page.locator("#files").set_input_files({"name": "big.bin", "mimeType": "application/x-big", "buffer": data})
    page.wait_for_function("() => Object.keys(sessionStorage).some((key) => key.endsWith('ticket'))")

    page.reload()

    expect(page.locator("#attachments .chip")).to_contain_text("big.bin")
    assert page.evaluate(stashed) == [False]
    server.script("Got it.")
    send(page, "Here")
    expect(replies(page)).to_have_text(["Got it."])
    with page.expect_download() as download:
        page.locator(".turn .chip").click()
    assert download.value.path().read_bytes() == data
    assert page.evaluate(stashed) == []
