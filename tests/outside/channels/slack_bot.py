"""An ordinary Bolt app, for the stand-in whose API is the first argument. It prints a line of JSON per event."""

import json
import os
import sys
import threading
import urllib.request

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler
from slack_sdk.models.blocks import ActionsBlock, ButtonElement, RichTextBlock, RichTextSectionElement
from slack_sdk.models.blocks import RichTextElementParts as Parts

TOKEN = os.environ["TOKEN"]
app = App(client=WebClient(TOKEN, base_url=sys.argv[1] + "/", retry_handlers=[RateLimitErrorRetryHandler()]))


def tell(*fields):
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


def download(client, file):
    url = client.files_info(file=file["id"])["file"]["url_private_download"]
    with urllib.request.urlopen(urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as answer:
        return answer.read().decode()


@app.message("^tour$")
def tour(event, client, say):
    room, thread = event["channel"], event["ts"]
    draft = say("draft", thread_ts=thread)
    words = RichTextSectionElement(elements=[Parts.Text(text="all", style=Parts.TextStyle(bold=True))])
    row = ActionsBlock(elements=[ButtonElement(text="Yes", action_id="yes", value="y")])
    client.chat_update(channel=room, ts=draft["ts"], text="<!here>", blocks=[RichTextBlock(elements=[words]), row])
    client.chat_delete(channel=room, ts=say("gone")["ts"])
    client.files_upload_v2(channel=room, thread_ts=thread, filename="made.txt", content="made")
    say("in private", channel=client.conversations_open(users=event["user"])["channel"]["id"])
    for number in range(2):
        say(f"flood {number}")
    replies = [
        each["text"] for page in client.conversations_replies(channel=room, ts=thread) for each in page["messages"]
    ]
    rooms = [each["id"] for page in client.users_conversations(types="im,public_channel") for each in page["channels"]]
    latest = client.conversations_history(channel=room)["messages"][0]["text"]
    try:
        client.chat_update(channel=room, ts=draft["ts"], text="x" * 4001)
    except SlackApiError as error:
        tell("toured", replies, rooms, latest, error.response["error"])


@app.event({"type": "message", "subtype": "message_changed"})
def edited(event):
    if "bot_id" not in event["message"]:
        tell("edited", event["previous_message"]["text"], event["message"]["text"])


@app.event("message")
def message(event, client):
    name = client.users_info(user=event["user"])["user"]["profile"]["real_name"]
    tell(
        "message",
        event["channel_type"],
        name,
        event["text"],
        [download(client, each) for each in event.get("files", [])],
    )


@app.action("yes")
def pressed(ack, body, action):
    ack()
    tell("pressed", body["user"]["id"], action["value"])


@app.command("/confab")
def command(ack, command):
    ack(command["text"])
    tell("command", command["text"])


SocketModeHandler(app, os.environ["APP_TOKEN"]).connect()
threading.Event().wait()
