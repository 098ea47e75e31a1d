"""Reads the description of a Transformers checkpoint, and refuses one that would not convert faithfully."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .repo_files import METADATA, TEMPLATE
from .report import Failure

# llama.cpp knows pre-tokenizers by name only; this is the one that it calls "smollm".
_SMOLLM_STEPS = [
    {"type": "Digits", "individual_digits": True},
    {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
]


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    tokenizer_config: dict[str, Any]
    chat_template: str


def read(folder: Path) -> Checkpoint:
    config, tokenizer, tokenizer_config = (json.loads((folder / name).read_bytes()) for name in METADATA)
    separate = folder / TEMPLATE
    template = separate.read_text(encoding="utf-8") if separate.exists() else tokenizer_config.get("chat_template")
    if not isinstance(template, str):
        raise Failure("it has no chat template. Name an instruct model.")

    supported = {
        f"its architecture ({config.get('model_type')})": config.get("model_type") == "llama",
        "its activation": config.get("hidden_act", "silu") == "silu",
        "its position encoding": not (config.get("rope_scaling") or config.get("rope_parameters")),
        "its layer biases": not (config.get("attention_bias") or config.get("mlp_bias")),
        "its tokenizer": (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") == _SMOLLM_STEPS,
    }
    for feature, is_supported in supported.items():
        if not is_supported:
            raise Failure(
                f"it has only safetensors, and the converter, made for the SmolLM2 family, does not know {feature}. "
                "Name a GGUF edition of the model."
            )
    return Checkpoint(config, tokenizer, tokenizer_config, template)
