"""Which parts of a reply the page is told to typeset."""

from harness.confab_routes import Chat
from harness.serving import Serving

# ⟨…⟩ is a formula in a line, and ⟦…⟧ one that stands by itself.
FORMULAS = {
    r"So $a_1 * b_2 * c$, and \(\{x\}\).": r"So ⟨a_1 * b_2 * c⟩, and ⟨\{x\}⟩.",
    "$$\na \\\\\n= b\n- c\n$$": "⟦a \\\\\n= b\n- c⟧",
    "$x$ &#xfDD2;0&#64978;": "$x$ \ufdd20\ufdd2",
    "Then:\n\\[\nx\n\\]\nDone \\[ y^2 \\]": "Then:⟦x⟧Done ⟦y^2⟧",
    "> $$\n> x > 1\n> $$": "⟦x > 1⟧",
    "**$x$** is the $n$th of $ y^2 $ and $2x + 1$ or $5$": "⟨x⟩ is the ⟨n⟩th of ⟨y^2⟩ and ⟨2x + 1⟩ or ⟨5⟩",
    "| a | b |\n|-|-|\n| $|x|$ | $5 |": "ab⟨|x|⟩$5",
    r"It costs $5, and $x$ costs \$6 or $\$7$.": r"It costs $5, and ⟨x⟩ costs $6 or ⟨\$7⟩.",
    "`$a$` and ``\\(b\\)`` but $c$": r"$a$ and \(b\) but ⟨c⟩",
    "- Run\n  ```\n  echo $$\n  x=$$\n  ```\n  $x$": "Runecho $$\nx=$$\n⟨x⟩",
    r"See \[1\] and \[the notes\].": "See [1] and [the notes].",
    "| a | b |\n|-|-|\n| $5 | 6$ |\n| $$ | $$ |": "ab$56$$$$$",
}
TEXTS = [
    "It is $5 and $10, or $5-$10, or $5/$6.",
    "From US$5 to CA$ 6, $5 or 5$, 5 $ + 6 $ = 11 $.",
    "Set $PATH:$HOME, ${A}/${B} and $(a)$(b).",
    "One is $$, the other $$ or even $$$.",
    "价格是$5，另一个是10$。",
    "Not yet closed: $$x = 1",
    "http://example.com/$a$/b",
    "\ufdd20\ufdd2 and $x$",
    "$" * 30_000 + "$a " * 10_000,
]


def flat(node):
    if isinstance(node, str):
        return node
    inner = "".join(map(flat, node["children"]))
    return inner if node["tag"] != "math" else f"⟦{inner}⟧" if node["display"] else f"⟨{inner}⟩"


def test_formulas_survive_markdown_and_prices_stay_text(server, make_bot):
    chat = Chat(Serving(make_bot(store="memory")).client())
    expected = FORMULAS | {text: text.strip() for text in TEXTS}
    server.script(*expected)
    for _ in expected:
        chat.say("Go on")

    replies = [turn["messages"][1]["content"][0] for turn in chat.turns("?markdown=true&limit=100")]

    assert {reply["text"]: "".join(map(flat, reply["markdown"])) for reply in replies} == expected
