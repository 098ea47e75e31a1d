# mypy: disable-error-code="import"
"""Writes a checkpoint of the Llama architecture as GGUF, with 8-bit weights."""

from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from ..checkpoint import Checkpoint
from ..report import Failure, say
from .safetensors import read_tensors


def convert(checkpoint: Checkpoint, weights: Sequence[Path], name: str, target: Path) -> None:
    say(f"Converting {name} to GGUF")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_dimensions(writer, checkpoint)
    _add_tokenizer(writer, checkpoint)
    for path in weights:
        _add_tensors(writer, checkpoint, path)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_dimensions(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    model = checkpoint.tokenizer["model"]
    # The embedding matrix may have more rows than there are tokens.
    tokens = [f"[PAD{index}]" for index in range(checkpoint.config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in model["vocab"].items():
        tokens[index], types[index] = text, gguf.TokenType.NORMAL
    for added in checkpoint.tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        types[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]])
    writer.add_add_bos_token(bool(checkpoint.tokenizer_config.get("add_bos_token")))
    writer.add_chat_template(checkpoint.chat_template)
    for key, add_id in (("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id)):
        if token := checkpoint.tokenizer_config.get(key):
            add_id(tokens.index(token if isinstance(token, str) else token["content"]))


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Checkpoint, path: Path) -> None:
    config = checkpoint.config
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = config["num_attention_heads"]
    q8 = gguf.GGMLQuantizationType.Q8_0
    block_size, _ = gguf.GGML_QUANT_SIZES[q8]
    for source_name, values in read_tensors(path):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            raise Failure(f"the converter does not know its tensor {source_name}. Name a GGUF edition.")
        if name.endswith("attn_q.weight"):
            values = _interleave_halves(values, heads)
        elif name.endswith("attn_k.weight"):
            values = _interleave_halves(values, config.get("num_key_value_heads", heads))
        if values.ndim == 2 and values.shape[1] % block_size == 0:
            writer.add_tensor(name, gguf.quantize(values, q8), raw_dtype=q8)
        else:
            writer.add_tensor(name, values)


def _interleave_halves(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates a head's row i with row i + half; llama.cpp rotates neighbouring rows."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
