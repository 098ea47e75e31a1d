"""The names that scripts and bot files rely on, as the program itself lists them."""

import re

STORES = ["json", "rocksdb", "postgres"]
SCHEMA = "pinned"


def _commands(confab, words):
    text = confab.run(*words, "--help", code=0).stdout
    name = " ".join(["confab", *words])
    yield name
    for flags in re.findall(r"^  (-[\w,-]+)", text, re.MULTILINE):
        yield from (f"{name} {flag}" for flag in flags.split(","))
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", text, re.MULTILINE)
    for command in re.findall(r"^  (\w+)", listed[1] if listed else "", re.MULTILINE):
        yield from _commands(confab, [*words, command])


def _keys(confab):
    under = section = ""
    for line in confab.run("schema", "--markdown", code=0).stdout.splitlines():
        if heading := re.fullmatch(r"## Under `(.+)`", line):
            under = heading[1]
        elif heading := re.fullmatch(r"### `(.+)`", line):
            section = f" {under} {heading[1]}"
            yield f"yaml{section}"
        elif row := re.match(r"\| `([^`]+)` \|", line):
            yield f"yaml{section} {row[1]}"


def names(confab):
    return [*_commands(confab, []), *_keys(confab)]


def store_entry(kind, postgres):
    return postgres.store(schema=SCHEMA, lease="1s") if kind == "postgres" else {"type": kind, "path": "store"}
