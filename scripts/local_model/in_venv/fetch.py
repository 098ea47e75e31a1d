# mypy: disable-error-code="import"
"""`fetch NAME WORK TARGET` gets a model from huggingface.co. TARGET appears only when it is whole."""

import os
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info
from huggingface_hub.errors import HfHubHTTPError

from .. import checkpoint, repo_files
from ..report import Failure, say
from .convert import convert


def fetch(name: str, work: Path) -> Path:
    repo, _, quant = name.partition(":")
    info = model_info(repo, timeout=30)
    files = [sibling.rfilename for sibling in info.siblings or []]

    def download(file: str) -> Path:
        return Path(hf_hub_download(repo, file, local_dir=work))

    if ready := repo_files.choose_gguf(files, quant):
        say(f"Downloading {ready} from {repo}")
        return download(ready)

    weights = repo_files.choose_safetensors(files)
    say(f"Downloading {repo}")
    for file in (*repo_files.METADATA, repo_files.TEMPLATE):
        if file in files:
            download(file)
    # Read before the weights are fetched, so that a refusal costs no large download.
    description = checkpoint.read(work)
    converted = work / "converted.gguf"
    convert(description, [download(file) for file in weights], repo, converted)
    return converted


def explain(error: Exception) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        return (
            f"huggingface.co answered {error.response.status_code}. "
            "Check the name, and set HF_TOKEN if the model needs an account."
        )
    return f"{type(error).__name__}: {error}. Check the network and the free disk space, then run again."


def main(name: str, work: str, target: str) -> int:
    try:
        model = fetch(name, Path(work))
        with model.open("rb") as file:
            os.fsync(file.fileno())
        model.replace(target)
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # noqa: BLE001 (the hub client passes on the errors of several transports)
        say(f"Cannot get {name}: {explain(error)}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
