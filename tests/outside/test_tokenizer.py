"""Counts equal those of npm's gpt-tokenizer, a port of tiktoken that also ships OpenAI's rank files."""

import json
import random
import subprocess

import pytest
from sample_texts import TEXTS

pytestmark = pytest.mark.parametrize("encoding", ["o200k_base", "cl100k_base"])

REFERENCE = """
const { countTokens } = require(`gpt-tokenizer/encoding/${process.argv[1]}`);
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))));
"""
AWKWARD = [
    *["'s", "'S", "'ſ", "'t", "'re", "'VE", "'m", "'Ll", "'d", "’s", "'", "don", "I", "the", "HTTP", "camelCase"],
    *["1", "23", "4567", "3.14", "٣", "²", "Ⅷ", "½", "/", "//", "!", "...", "_", "-", '"', "{", "\\", "\0", "\x1c"],
    *[" ", " ", "  ", " " * 9, "\t", "\n", "\n\n", "\r\n", "\r", "\v", "\f", "\x85", "\xa0", "\u2028", "\u3000"],
    *["\u180e", "\u200b", "\u200d", "\ufeff", "\ufe0f", "\ufffd", "\u0301", "\u0308\u0323", "\u093e", "é", "İ", "ß"],
    *["ǅ", "ʰ", "Ж", "ж", "中文", "の", "한", "ก", "𠀀", "😀", "👍🏽", "<|endoftext|>", "<|im_start|>"],
]


@pytest.fixture
def ranks(node_tools, encoding):
    return node_tools.folder / "node_modules/gpt-tokenizer/data" / f"{encoding}.tiktoken"


@pytest.fixture
def compare(node_tools, make_bot, encoding, ranks):
    bot = make_bot(model_options={"tokenizer": str(ranks)})

    def compare(texts):
        command = [node_tools.node, "-e", REFERENCE, encoding]
        output = subprocess.check_output(command, input=json.dumps(list(texts.values())).encode(), env=node_tools.env)
        counts = {name: bot.run("tokens", "--json", "-", stdin=text, code=0).lines[0] for name, text in texts.items()}
        assert counts == {
            name: {"tokens": tokens, "exact": True, "model": "main", "encoding": encoding}
            for name, tokens in zip(texts, json.loads(output), strict=True)
        }

    return compare


def test_counts_are_exact_on_prose_code_cjk_and_emoji(compare):
    compare(TEXTS)


def test_counts_are_exact_on_mixes_of_awkward_strings(compare):
    compare({seed: "".join(random.Random(seed).choices(AWKWARD, k=3000)) for seed in range(12)})


def test_counts_are_exact_on_long_runs_and_at_the_end_of_a_text(compare):
    runs = {unit: unit * 5001 for unit in ["a", "A", "ab", " ", "\n", "-", "中", "😀"]}
    compare(runs | {ending: "end" + ending for ending in ["\n  ", " \n \n ", "'"]})


def test_an_encoding_is_known_by_its_content_however_it_was_saved(make_bot, encoding, ranks):
    bot = make_bot(model_options={"tokenizer": "ranks.txt"})
    (bot.folder / "ranks.txt").write_bytes(b"\xef\xbb\xbf" + ranks.read_bytes().replace(b"\n", b"\r\n"))

    assert bot.run("tokens", "hello", "world", code=0).stdout == f"2 tokens (exact, by {encoding})\n"


def test_a_download_that_stopped_between_lines_is_refused(make_bot, encoding, ranks):
    bot = make_bot(model_options={"tokenizer": "ranks.txt"})
    (bot.folder / "ranks.txt").write_text("".join(ranks.read_text().splitlines(keepends=True)[:50_000]))

    assert "only 50000 of the" in bot.run("check", code=2).stderr
