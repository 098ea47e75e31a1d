"""Which model, and which of its files, local_model takes or refuses."""

import io
import json
import os
import sys
from contextlib import redirect_stderr
from unittest import mock

from sandbox import REPOSITORY, SandboxTest

sys.path.insert(0, str(REPOSITORY / "scripts"))

from local_model import checkpoint, models, repo_files
from local_model.report import Failure


class ResolveTest(SandboxTest):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, self.env, clear=True))
        self.stderr = self.enterContext(redirect_stderr(io.StringIO()))
        # Stands in for the environment's Python. Its last arguments are the name, the work folder and the target.
        self.program("downloader", 'mkdir -p "$5"; [[ $4 == "$SERVED" ]] && : >"$6"')
        self.enterContext(mock.patch("local_model.venvs.ensure", return_value=self.bin / "downloader"))

    def test_falls_back_aloud_and_takes_the_better_model_once_it_is_served(self) -> None:
        for name in reversed(models.DEFAULTS):
            os.environ["SERVED"] = name
            self.assertEqual(models.resolve(None), self.home / f".cache/confab/models/{name}.gguf")
        self.assertEqual(self.stderr.getvalue().count("Falling back"), 1)

    def test_a_failed_download_is_tried_again_and_a_finished_one_is_not(self) -> None:
        os.environ["SERVED"] = models.DEFAULTS[0]
        with self.assertRaisesRegex(Failure, "could not get me/model"):
            models.resolve("me/model")
        os.environ["SERVED"] = "me/model"
        path = models.resolve("me/model")
        (self.bin / "downloader").unlink()
        self.assertEqual(models.resolve("me/model"), path)

    def test_takes_a_file_only_if_it_is_gguf(self) -> None:
        self.assertEqual(models.resolve("~/model.gguf"), self.model)
        self.model.write_text("<html>")
        with self.assertRaisesRegex(Failure, "not in GGUF format"):
            models.resolve(str(self.model))

    def test_does_not_look_up_a_mistyped_path(self) -> None:
        for name in ("models/typo.gguf", "../up", "/a/b", "a/b/c", "plain"):
            with self.subTest(name), self.assertRaisesRegex(Failure, "no model file"):
                models.resolve(name)


class RepositoryTest(SandboxTest):
    def test_chooses_a_whole_gguf_model(self) -> None:
        files = ["m-bf16.gguf", "m-f16.gguf", "mmproj-Q8_0.gguf", "m-Q8_0.gguf", "m-q4_k_m-00001-of-00002.gguf"]
        self.assertEqual(repo_files.choose_gguf(files, ""), "m-Q8_0.gguf")
        self.assertEqual(repo_files.choose_gguf([*files, "m.Q4_K_M.gguf"], ""), "m.Q4_K_M.gguf")
        self.assertEqual(repo_files.choose_gguf(files, "F16"), "m-f16.gguf")
        self.assertEqual(repo_files.choose_gguf(["only.gguf"], ""), "only.gguf")
        with self.assertRaisesRegex(Failure, "choose one of m-f16.gguf"):
            repo_files.choose_gguf(files, "Q2_K")

    def test_takes_safetensors_only_with_their_description(self) -> None:
        files = ["model.safetensors", "onnx/model.safetensors", *repo_files.METADATA]
        self.assertIsNone(repo_files.choose_gguf(files, ""))
        self.assertEqual(repo_files.choose_safetensors(files), ["model.safetensors"])
        with self.assertRaisesRegex(Failure, "neither"):
            repo_files.choose_safetensors(files[:-1])

    def test_refuses_checkpoints_that_would_convert_wrongly(self) -> None:
        cases = (
            ({"model_type": "llama"}, None, "chat template"),
            ({"model_type": "gpt2"}, "{{ messages }}", r"architecture \(gpt2\)"),
            ({"model_type": "llama", "rope_scaling": {"factor": 8}}, "{{ messages }}", "position encoding"),
            ({"model_type": "llama"}, "{{ messages }}", "its tokenizer"),
        )
        for config, template, reason in cases:
            for name, content in zip(repo_files.METADATA, (config, {}, {"chat_template": template}), strict=True):
                (self.home / name).write_text(json.dumps(content))
            with self.subTest(reason), self.assertRaisesRegex(Failure, reason):
                checkpoint.read(self.home)
