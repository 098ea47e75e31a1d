"""An ordinary discord.py bot, for the stand-in whose API is the first argument. It prints a line of JSON per event."""

import asyncio
import io
import json
import os
import sys

import discord
import yarl

API = yarl.URL(sys.argv[1])
discord.http.Route.BASE = str(API)
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = API.with_scheme("ws").with_path("/")

intents = discord.Intents.default()
intents.message_content = True
client = discord.Client(intents=intents, guild_ready_timeout=0.1)
tree = discord.app_commands.CommandTree(client)


def tell(*fields):
    print(json.dumps(fields), flush=True)


class Choice(discord.ui.View):
    @discord.ui.button(label="Yes", custom_id="yes")
    async def yes(self, interaction, _button):
        await interaction.response.defer()
        await interaction.message.edit(view=None)
        tell("pressed", interaction.user.id)


@tree.command(description="Repeats it.")
async def repeat(interaction: discord.Interaction, text: str):
    await interaction.response.send_message(text, ephemeral=True)
    tell("command", text)


@client.event
async def on_ready():
    await tree.sync()
    tell("ready", [role.name for role in client.guilds[0].roles if role.is_bot_managed()])


@client.event
async def on_resumed():
    tell("resumed")


@client.event
async def on_raw_message_edit(event):
    if event.message.author != client.user:
        tell("edited", event.message.content, event.message.edited_at is not None)


@client.event
async def on_message(message):
    if message.author == client.user:
        return
    if message.content == "tour":
        await tour(message)
        return
    replied = message.reference and message.reference.resolved
    files = [(await each.read()).decode() for each in message.attachments]
    kind = type(message.channel).__name__
    tell("message", kind, message.content, client.user in message.mentions, replied and replied.content, files)


async def tour(message):
    await message.channel.typing()
    draft = await message.reply("@everyone", allowed_mentions=discord.AllowedMentions.none())
    await draft.edit(content="**all** @everyone", view=Choice())
    await (await message.channel.send("gone")).delete()
    await message.channel.send(file=discord.File(io.BytesIO(b"made"), "made.txt"))
    await (await client.create_dm(message.author)).send("in private")
    await asyncio.gather(*(message.channel.send(f"flood {number}") for number in range(6)))
    later = [each.content async for each in message.channel.history(after=message, limit=2)]
    try:
        await message.channel.send("x" * 2001)
    except discord.HTTPException as error:
        tell("toured", later, error.code)


client.run(os.environ["TOKEN"])
