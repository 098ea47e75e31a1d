# mypy: disable-error-code="import"
"""Reads safetensors files. The official reader needs PyTorch for bfloat16, which NumPy lacks."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..report import Failure

_STORAGE = {"F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8"}


def read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] not in _STORAGE:
                raise Failure(f"its tensor {name} is of the unknown type {entry['dtype']}. Name a GGUF edition.")
            begin, end = entry["data_offsets"]
            file.seek(8 + header_size + begin)
            values = np.frombuffer(file.read(end - begin), _STORAGE[entry["dtype"]]).reshape(entry["shape"])
            if entry["dtype"] == "BF16":  # The upper half of a float32.
                yield name, (values.astype(np.uint32) << 16).view(np.float32)
            else:
                yield name, values.astype(np.float32)
