"""What is generated from the options' descriptions."""

import json

import jsonschema
import pytest
import yaml
from harness.guide import listings
from harness.program import ROOT

MODELS = "models: {m: {provider: openai-chat, model: x}}\n"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads((ROOT / "config/confab.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize(("file", "flags"), [("config/confab.schema.json", []), ("docs/reference.md", ["--markdown"])])
def test_the_generated_files_are_current(confab, file, flags):
    is_current = confab.run("schema", *flags, code=0).stdout == (ROOT / file).read_text()

    assert is_current, f"run: build/bin/confab {' '.join(['schema', *flags])} > {file}"


def test_the_ready_bots_and_the_manuals_fit_the_schema(validator):
    bots = [path.read_text() for path in (ROOT / "config").glob("*.yaml")]
    pages = [
        "first-bot",
        "configuration",
        "channels",
        "reminders",
        "memory",
        "mcp",
        "long-lived",
        "approvals",
        "handoff",
    ]
    for page in ["README.md", *(f"docs/{name}.md" for name in [*pages, "openai-responses", "postgres"])]:
        bots += listings(page, "yaml")

    assert len(bots) > 12
    for bot in bots:
        validator.validate(yaml.safe_load(MODELS) | yaml.safe_load(bot))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("store: json", True),
        ("store: {compression: false}", True),
        ("plugins: [clock, {trim: false}, {memory: }]", True),
        ("max_steps: ${STEPS:-5}\nsystem:\nusers: {ana: {ids: [123]}, ben: }", True),
        ("modle: m", False),
        ("store: {type: json, compression: false}", False),
        ("plugins: [{trim: {cut_to: 2}}]", False),
        ("plugins: [clcok]", False),
        ("tools: [{command: {name: now}}]", False),
        ("retention: soon", False),
        ("models: {m: {provider: openai-chat, model: x, state: chain}}", False),
    ],
)
def test_the_schema_and_check_agree(confab, validator, text, is_valid):
    text = text if text.startswith("models") else MODELS + text
    (confab.folder / "bot.yaml").write_text(text)

    confab.run("check", "bot.yaml", code=0 if is_valid else 2)
    assert validator.is_valid(yaml.safe_load(text)) == is_valid
