"""One conversation on the page with a real llama-server, at CONFAB_LOCAL_URL. Nothing here depends on its wit."""

import os

import pytest
from harness.confab_routes import Chat
from harness.serving import Serving
from page_steps import button, expect, replies, send

pytestmark = pytest.mark.local_model

PATIENCE = 300  # Seconds: a busy CPU reads a prompt slowly.


def test_a_real_model_answers_a_message_and_its_edit(visit, make_bot):
    url = os.environ.get("CONFAB_LOCAL_URL")
    assert url, "CONFAB_LOCAL_URL is not set; run these tests with scripts/test --all"
    model = {"url": url, "model": "local", "max_context": 2048, "max_output": 16, "idle_timeout": f"{PATIENCE}s"}
    serving = Serving(make_bot(model_options=model | {"options": {"temperature": 0}}), keys=None)
    page = visit(serving, "#bot=bot&c=c")

    for count, text in enumerate(["My name is Ana.", "Tell me about the sea."], 1):
        send(page, text)
        expect(page.locator(".facts")).to_have_count(count, timeout=PATIENCE * 1000)
    button(page, "Edit").last.click()
    page.get_by_role("textbox", name="Your new words").fill("What is the capital of France?")
    page.keyboard.press("Enter")
    expect(page.locator(".versions").last).to_have_text("2 / 2")
    expect(page.locator(".facts")).to_have_count(2, timeout=PATIENCE * 1000)

    branch = Chat(serving.client(), page.url.split("c=")[1])
    old, new = Chat(serving.client()).texts(), branch.texts()
    assert new[:3] == [*old[:2], "What is the capital of France?"] and new[3] != old[3]
    expect(replies(page).last).to_contain_text(new[3].split()[0])
