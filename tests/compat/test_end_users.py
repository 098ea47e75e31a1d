"""The first release kept a request's `user` only with its response. Recall must still keep those people apart."""

import json

from harness.api import Api, user
from harness.serving import Serving


def stored_response(digit, name, text):
    bodies = [
        {"kind": "turn_start"},
        {"kind": "message", "role": "user", "author": "ana", "content": [{"type": "text", "text": text}]},
        {"kind": "settings", "tools": []},
        {"kind": "annex", "name": "response", "from": 1, "data": {"user": name}},
        {"kind": "message", "role": "assistant", "content": [{"type": "text", "text": "Fine."}]},
        {"kind": "turn_end", "status": "completed", "usage": {}, "changes": []},
    ]
    header = {"turn": 1, "time": "2026-03-01T09:30:00.250Z"}
    return [
        {"scope": {"user": "ana", "conversation": "conv_" + digit * 32}},
        *({"record": {"seq": seq} | header | body} for seq, body in enumerate(bodies, 1)),
        {"end": "scope", "records": len(bodies), "entries": 0, "revision": len(bodies)},
    ]


def test_each_name_recalls_its_own_responses_and_no_others(server, make_bot):
    bot = make_bot(plugins=["memory"])
    lines = [
        {"confab_export": 1, "bot": "bot"},
        *stored_response("1", "ada", "My wombat is called Gustav."),
        *stored_response("2", "bo", "My wombat is called Berta."),
        {"end": "export", "scopes": 2},
    ]
    bot.run("history import", "-", stdin="".join(json.dumps(line) + "\n" for line in lines), code=0)
    api = Api(Serving(bot))

    for who, names in {"ada": ["Gustav"], "bo": ["Berta"], None: []}.items():
        api.chat([user("What is my wombat called?")], user=who)
        assert [name for name in ("Gustav", "Berta") if name in server.last.text] == names
