"""Reads a message's content as Discord's apps do. Discord documents no grammar; these are the rules that they show."""

import re

_INLINE = [
    ("escape", r"\\([^0-9A-Za-z\s])"),
    ("pre", r"```(?:[a-zA-Z0-9_+\-.#]+?\n)?\n*(.+?)\n*```"),
    ("code", r"``(?!`) ?(.+?) ?(?<!`)``(?!`)"),
    ("code", r"`([^`]+)`(?!`)"),
    ("text_link", r"\[((?:\\.|[^\[\]\\])+)\]\(<?https?://[^\s<>]+?>?\)"),
    ("url", r"<(https?://[^\s<>]+)>"),
    ("url", r"(https?://[^\s<]+[^<.,:;\"')\]\s])"),
    ("tag", r"(<(?:[@#/]|a?:|t:|id:)[^<>]*>)"),
    ("bold", r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)"),
    ("underline", r"__((?:\\.|[^\\])+?)__(?!_)"),
    ("italic", r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)"),
    ("italic", r"\b_((?:__|\\.|[^\\_])+?)_\b"),
    ("strikethrough", r"~~(.+?)~~"),
    ("spoiler", r"\|\|(.+?)\|\|"),
]
_AT_LINE_START = [
    ("blockquote", r"( *> [^\n]*(?:\n *> [^\n]*)*)"),
    ("heading", r" *(?:#{1,3}|-#) +([^\n]+)"),
    ("list", r" *[-*] +([^\n]+)"),
]
_INLINE, _AT_LINE_START = (
    [(kind, re.compile(rule, re.DOTALL)) for kind, rule in rules] for rules in (_INLINE, _AT_LINE_START)
)


def parse(content, is_inner=False):
    """The text that shows, and (type, text) for each styled part, with Telegram's names for the types."""
    text, parts, at = "", [], 0
    while at < len(content):
        starts_line = content[at - 1] == "\n" if at else not is_inner
        rules = (_AT_LINE_START if starts_line else []) + _INLINE
        kind, match = next(((kind, match) for kind, rule in rules if (match := rule.match(content, at))), (None, None))
        if not match:
            text, at = text + content[at], at + 1
            continue
        inner, within = match[1], []
        if kind == "blockquote":
            inner, within = parse(re.sub(r"(?m)^ *> ", "", inner))
        elif kind not in ("escape", "pre", "code", "url", "tag"):
            inner, within = parse(inner, is_inner=True)
        inner = inner.replace("\u200b", "")
        parts += [] if kind == "escape" else [(kind, inner), *within]
        text, at = text + inner, match.end()
    return text.replace("\u200b", ""), parts
