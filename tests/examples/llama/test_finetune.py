#!/usr/bin/env python3
"""Fine-tuning follows the loss's gradient, resumes exactly, and saves a model that can be used."""

import json
import re
from pathlib import Path

from llama_support import (
    CONFIG,
    Weights,
    ids_of,
    logits_of,
    make_folder,
    make_weights,
    run,
    run_tests,
)

# isort: split
import numpy as np
from llama_reference import log_softmax, reference_logits
from safetensors.numpy import load_file
from tiny_tokenizers import PROSE

TEXT = PROSE.replace("\r", "")
MODES = [
    "",
    "--full",
    "--weights q4 --activations int8 --adapt all --rank 3",
    "--full --weights q8",
]


def tune(options: str, folder: str = "model", threads: str = "1") -> tuple[list[float], str]:
    """The losses, and the last line."""
    Path("text").write_text(TEXT)
    arguments = ["finetune", folder, "text", *options.split()]
    printed = run(*arguments, env={"EQUIGRAD_THREADS": threads}).decode()
    assert re.search(r"\nweights: [0-9a-f]{16}\n\Z", printed)
    losses = re.findall(r"^step \d+: loss (\S+), \S+ s$", printed, re.MULTILINE)
    return [float(loss) for loss in losses], printed.splitlines()[-1]


def loss_of(weights: Weights, ids: list[int]) -> float:
    scores = log_softmax(reference_logits(CONFIG, weights, ids[:-1]))
    return float(-scores[range(len(ids) - 1), ids[1:]].mean())


def test_first_step() -> None:
    """A passage is the whole text, and Adam's first step is the rate, against the slope's sign."""
    ids, weights = ids_of(make_folder("model"), TEXT), make_weights(CONFIG)
    losses, _ = tune("--full --steps 1 --rate 0.001 --batch 2 --save out")
    assert abs(losses[0] - loss_of(weights, ids)) < 1e-4
    for name, tuned in load_file("out/model.safetensors").items():
        nudged = weights[name].astype(np.float64)
        nudged.flat[7] += 1e-5
        slope = loss_of(weights | {name: nudged}, ids) - loss_of(weights, ids)
        change = tuned.flat[7] - weights[name].flat[7]
        assert abs(change + 0.001 * np.sign(slope)) < 1e-4, (name, change, slope)


def test_learning_and_saving() -> None:
    ids = ids_of(make_folder("model", CONFIG | {"torch_dtype": "bfloat16"}), TEXT)
    for options, file in (("--adapt all", "adapters"), ("--full", "model")):
        losses, _ = tune(f"{options} --steps 20 --rate 0.01 --save out")
        assert losses[-1] < losses[0] - 2
        weights = make_weights(CONFIG) | load_file(f"out/{file}.safetensors")
        logits = logits_of(Path("out"), [ids])
        assert np.abs(logits - reference_logits(CONFIG, weights, ids)).max() < 1e-3
        assert tune("--steps 1", "out")[0][0] < losses[-1]
        run("quantize", "out", "narrow", "--weights", "q8")
        narrow = logits_of(Path("out"), [ids], "--weights", "q8")
        assert logits_of(Path("narrow"), [ids]).tobytes() == narrow.tobytes()
    assert json.loads(Path("out/config.json").read_text())["torch_dtype"] == "float32"


def test_one_hash() -> None:
    make_folder("model", CONFIG | {"tie_word_embeddings": False, "attention_bias": True})
    hashes = set()
    for mode in MODES:
        options = f"{mode} --length 12 --batch 3"
        losses, wanted = tune(f"{options} --steps 5")
        assert tune(f"{options} --steps 5 --recompute", threads="2") == (losses, wanted)
        tune(f"{options} --steps 2 --save out --every 1")
        tune(f"{options} --steps 3 --resume out --save out")
        assert tune(f"{options} --steps 5 --resume out") == (losses[3:], wanted)
        hashes |= {wanted, tune(f"{options} --steps 5 --seed 2")[1]}
    assert len(hashes) == 2 * len(MODES)


def test_refusals() -> None:
    make_folder("model")
    make_folder("other", weights=make_weights(CONFIG, seed=2))
    make_folder("dropout", CONFIG | {"attention_dropout": 0.1})
    tune("--steps 2 --save out")
    saved = {path: path.read_bytes() for path in Path().glob("*/*")}
    Path("other_text").write_text(TEXT.replace("cat", "hat"))
    Path("short").write_text("a")
    for arguments, status, cause in (
        ("model text --resume out --rank 4", 1, "other options"),
        ("model text --resume out --full", 1, "other options"),
        ("other text --resume out", 1, "other weights"),
        ("model other_text --resume out --length 5", 1, "other"),
        ("model text --resume out --steps 1", 2, "at step 2 already"),
        ("model text --resume other", 2, "checkpoint.safetensors"),
        ("model text --save model", 2, "read from there"),
        ("model text --save other", 2, "did not write"),
        ("model text --save text", 2, "cannot save in text"),
        ("model short --save new", 2, "fewer than 2 tokens"),
        ("model text --full --rank 2", 2, "--rank"),
        ("model text --step 2", 2, "--steps"),
        ("model text --every 2", 2, "--save"),
        ("out text --full", 2, "has adapters"),
        ("out text --rank 2", 2, "own adapters"),
        ("dropout text", 2, "attention_dropout"),
    ):
        run("finetune", *arguments.split(), status=status, says=cause)
    run("finetune", "model", "text", "--resume=out", "--steps=3", says="not kept")
    run("quantize", "model", "out", "--weights", "q8", status=2, says="did not write")
    assert saved == {path: path.read_bytes() for path in Path().glob("*/*")}
    assert not Path("new").exists()


run_tests(globals())
