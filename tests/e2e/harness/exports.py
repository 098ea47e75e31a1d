"""Exports as other programs write them. Messages are a minute apart, from `START`."""

import datetime
import json
import zipfile

START = 1_700_000_000


def iso(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def gpt_message(role, *parts, type="text", recipient="all", **metadata):
    content = {"content_type": type, "parts": list(parts)}
    return {"author": {"role": role}, "content": content, "metadata": metadata, "recipient": recipient}


def chatgpt(name, messages, parents=None, current=None, start=START):
    """`messages` are by id. Each follows the one before, unless `parents` has its id. A text is by the user if its
    parent is not. The last one is on screen, unless `current` says otherwise."""
    mapping, last = {"root": {"id": "root", "message": None, "parent": None, "children": []}}, "root"
    for number, (key, message) in enumerate(messages.items()):
        parent = mapping[(parents or {}).get(key, last)]
        if isinstance(message, str):
            is_reply = parent["message"] and parent["message"]["author"]["role"] == "user"
            message = gpt_message("assistant" if is_reply else "user", message)
        message = {"id": key, "create_time": start + 60 * number + 0.25} | message
        mapping[key] = {"id": key, "message": message, "parent": parent["id"], "children": []}
        parent["children"].append(last := key)
    return {"title": name, "create_time": start, "mapping": mapping, "current_node": current or last, "id": f"c-{name}"}


def claude(name, *messages):
    """Each message is a text, or the keys that it has beside those of an empty one."""
    listed = []
    for number, message in enumerate(messages):
        if isinstance(message, str):
            message = {"text": message, "content": [{"type": "text", "text": message}]}
        sender, time = ("human", "assistant")[number % 2], iso(START + 60 * number)
        listed.append({"uuid": f"m{number}", "text": "", "sender": sender, "created_at": time} | message)
    return {"uuid": f"c-{name}", "name": name, "account": {"uuid": "me"}, "chat_messages": listed}


def telegram_message(number, sender, name, text, **keys):
    time = START + 60 * number
    dates = {"date": iso(time + 3600)[:19], "date_unixtime": str(time)}
    return {"id": number, "type": "message", **dates, "from": name, "from_id": f"user{sender}", "text": text} | keys


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    """`files` are by name: bytes, or what is written as JSON. The entries are zip64, as those of large exports are."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            with archive.open(name, "w", force_zip64=True) as entry:
                entry.write(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path
