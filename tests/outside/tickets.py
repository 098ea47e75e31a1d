"""Structured output from a model that is too small to fit a schema unless its server holds it to a grammar."""

import json

import jsonschema

# As Pydantic writes it. Nothing in it is open-ended, so that the model comes to an end.
TICKET = {
    "$defs": {"Priority": {"enum": ["low", "high"], "title": "Priority", "type": "string"}},
    "properties": {
        "priority": {"$ref": "#/$defs/Priority"},
        # No grammar of theirs can have this pattern.
        "state": {"enum": ["open", "closed"], "pattern": r"^(?!\d)", "type": "string"},
        "paid": {"anyOf": [{"type": "boolean"}, {"type": "null"}], "default": None},
    },
    "additionalProperties": False,
    "required": ["priority", "state"],
    "type": "object",
}


def ask_for_ticket(bot, timeout):
    """Gives the turn's explanation."""
    (outcome,) = bot.batch(
        [{"conversation": "default", "text": "The shop is down.", "schema": TICKET}], timeout=timeout
    )
    assert outcome["status"] == "completed", outcome
    jsonschema.validate(json.loads(outcome["text"]), TICKET)
    return bot.run("explain", code=0).stdout
