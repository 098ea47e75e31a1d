"""Chooses what to download from a model repository."""

import re
from collections.abc import Sequence

from .report import Failure

# The usual balance of size and quality comes first.
_PREFERRED = ("q4_k_m", "q5_k_m", "q8_0", "q4_0")
_SPLIT_OR_PROJECTOR = re.compile(r"-\d{5}-of-\d{5}\.gguf$|mmproj")

METADATA = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE = "chat_template.jinja"


def choose_gguf(files: Sequence[str], quant: str) -> str | None:
    """Returns the file of quantization `quant` (empty: our choice), or None if the weights need converting."""
    whole = sorted((f for f in files if f.endswith(".gguf") and not _SPLIT_OR_PROJECTOR.search(f)), key=len)
    for wanted in [quant] if quant else _PREFERRED:
        for file in whole:
            if re.search(rf"(^|[-._/]){re.escape(wanted)}\.gguf$", file, re.IGNORECASE):
                return file
    if not quant and len(whole) <= 1:
        return whole[0] if whole else None
    if not whole:
        raise Failure(f"it has no single-file GGUF model. Leave out ':{quant}'.")
    raise Failure(f"end its name with :QUANT, such as :Q8_0, to choose one of {', '.join(whole)}.")


def choose_safetensors(files: Sequence[str]) -> list[str]:
    weights = sorted(f for f in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", f))
    if not weights or not set(METADATA) <= set(files):
        raise Failure(
            f"it has neither a single-file GGUF model nor safetensors with {', '.join(METADATA)}. "
            "For a split GGUF model, download the parts and name the first."
        )
    return weights
