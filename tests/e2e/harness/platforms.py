"""Each chat platform as the people on it see it, behind one interface. Matrix's is in tests/outside/channels."""

import contextlib

from . import discord, slack, telegram


class Platform:
    """The bot allows `ana` and `ben`, who are both in `group`, and does not know `stranger`.

    A `chat` is the group, or a person for their direct chat. `texts(chat)` is what the bot's messages and drafts there
    read now. `pings()` is whom any version of any of them has notified. `wire` is the stand-in.
    """

    has_buttons = True

    def entry(self, **options):
        return self.wire.entry(allow=[self.ana, self.ben], **options)

    def full_id(self, chat):
        return f"{self.name}:{chat}"

    @contextlib.contextmanager
    def starting(self):
        """Start the bot in this block. It ends once the bot would get a message."""
        yield
        self.wire.wait_until_connected()

    def say(self, user, text, chat=None):
        """Returns what `edit` takes."""
        return self.wire.say(user, text, chat)

    def command(self, user, line):
        self.wire.command(user, line)

    def edit(self, message, text):
        self.wire.edit(message, text)

    def press(self, user, label):
        """Of the bot's last message."""
        self.wire.press(user, self.wire.sent[-1], label)

    def forget_events(self):
        """As after a long time without the bot."""
        self.wire.forget_events()

    def texts(self, chat):
        return self.wire.texts(chat)

    def count_limited(self):
        """How often the bot has run into a rate limit."""
        return self.wire.limited

    def files(self):
        """The name and bytes of each that the bot has sent."""
        return [(each["document"].name, each["document"].data) for each in self.wire.documents]


class OnTelegram(Platform):
    name, mention = "telegram", "@helper_bot"
    ana, ben, stranger, group = 111, 222, 999, -1001234567890

    def __init__(self, make_server):
        self.wire = make_server(telegram.Telegram)

    def starting(self):
        return contextlib.nullcontext()

    def command(self, user, line):
        self.say(user, line)

    def press(self, user, label):
        self.wire.press(user, self.wire.sent[-1], telegram.buttons(self.wire.sent[-1])[label])

    def forget_events(self):
        """Telegram keeps them for a day, and has no history to read after that."""

    def send_file(self, user, name, data, caption):
        self.wire.files["file"] = data
        self.wire.say(user, document={"file_id": "file", "file_name": name}, caption=caption)

    def send_voice(self, user, data):
        self.wire.files["voice"] = data
        self.wire.say(user, voice={"file_id": "voice", "mime_type": "audio/ogg"})

    def texts(self, chat):
        return self.wire.showing(chat)

    def count_limited(self):
        return self.wire.floods

    def pings(self):
        return [name for frame in self.wire.frames for name in telegram.pings(frame)]


class OnDiscord(Platform):
    name, mention = "discord", discord.MENTION
    ana, ben, stranger, group = discord.ANA, discord.BEN, discord.STRANGER, discord.GROUP

    def __init__(self, make_server):
        self.wire = make_server(discord.Discord)

    def send_file(self, user, name, data, caption):
        self.wire.say(user, caption, attachments=[self.wire.attachment(name, data, "text/plain")])

    def send_voice(self, user, data):
        self.wire.say(user, attachments=[self.wire.attachment("voice-message.ogg", data, "audio/ogg")], flags=1 << 13)

    def pings(self):
        return [name for version in self.wire.versions for name in discord.pings(version)]


class OnSlack(Platform):
    name, mention = "slack", slack.MENTION
    ana, ben, stranger, group = slack.ANA, slack.BEN, slack.STRANGER, slack.GROUP

    def __init__(self, make_server):
        self.wire = make_server(slack.Slack)

    def send_file(self, user, name, data, caption):
        self.wire.say(user, caption, files=[self.wire.attachment(name, data, "text/plain")])

    def send_voice(self, user, data):
        self.wire.say(user, files=[self.wire.attachment("audio_message.ogg", data, "video/mp4", subtype="slack_audio")])

    def pings(self):
        return [name for version in self.wire.versions for name in slack.pings(version)]


STAND_INS = (OnTelegram, OnDiscord, OnSlack)
