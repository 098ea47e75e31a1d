"""`convert_bert.py NAME TARGET` writes a BERT model of Hugging Face as GGUF. It runs in local_model's environment."""

import json
import sys
import tempfile
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from local_model.in_venv.safetensors import read_tensors

UNUSED = ("embeddings.position_ids", "pooler.")


def add_tokenizer(writer, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    special = {added["content"] for added in tokenizer["added_tokens"]}
    pieces = sorted(vocabulary, key=vocabulary.get)

    def spelled(piece):
        """WordPiece marks the pieces that go on with a word, and llama.cpp those that begin one."""
        if piece in special:
            return piece
        return piece.removeprefix("##") if piece.startswith("##") else f"\N{LOWER ONE EIGHTH BLOCK}{piece}"

    writer.add_tokenizer_model("bert")
    writer.add_token_list([spelled(piece) for piece in pieces])
    writer.add_token_types([gguf.TokenType.CONTROL if piece in special else gguf.TokenType.NORMAL for piece in pieces])
    writer.add_bos_token_id(vocabulary["[CLS]"])
    writer.add_sep_token_id(vocabulary["[SEP]"])
    writer.add_unk_token_id(vocabulary["[UNK]"])
    writer.add_pad_token_id(vocabulary["[PAD]"])


def convert(download, target):
    config = json.loads(download("config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    add_tokenizer(writer, json.loads(download("tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, values in read_tensors(download("model.safetensors")):
        if not name.startswith(UNUSED):
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(name, target):
    with tempfile.TemporaryDirectory(dir=Path(target).parent) as work:
        converted = Path(work) / "converted.gguf"
        convert(lambda file: Path(hf_hub_download(name, file, local_dir=work)), converted)
        converted.replace(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
