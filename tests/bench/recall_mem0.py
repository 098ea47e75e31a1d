# mypy: disable-error-code="import"
"""Mem0's retrieval of raw messages, for recall_rivals.py, which runs it with a Python that has `mem0ai`."""

import json
import os
import sys

from mem0 import Memory


def main() -> None:
    task = json.load(sys.stdin)
    service = {"api_key": "unused", "openai_base_url": task["url"], "model": task["model"]}
    memory = Memory.from_config(
        {
            "llm": {"provider": "openai", "config": service},  # Never called, since nothing is inferred.
            "embedder": {"provider": "openai", "config": service},
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": f"{os.environ['MEM0_DIR']}/qdrant", "embedding_model_dims": 384},
            },
        }
    )
    # Mem0 has no setting for the prefixes that e5 was trained with.
    embed = memory.embedding_model.embed
    memory.embedding_model.embed = lambda text, action: embed(("query: " if action == "search" else "passage: ") + text)
    for at, message in enumerate(task["messages"]):
        memory.add([message], user_id="ana", metadata={"at": at}, infer=False)
    found = [memory.search(each, top_k=task["hits"], filters={"user_id": "ana"}) for each in task["questions"]]
    json.dump([[hit["metadata"]["at"] for hit in each["results"]] for each in found], sys.stdout)


if __name__ == "__main__":
    main()
