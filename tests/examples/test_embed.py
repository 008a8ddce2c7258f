#!/usr/bin/env python3
"""test_embed.py EMBED: fine-tunes a tiny ONNX encoder on EQUIGRAD_BACKEND, to the CPU's hash."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy as np
    import onnx
    from onnx.reference import ReferenceEvaluator
except ImportError as missing:
    print(f"{missing}; pip install -r .ci/requirements.txt")
    sys.exit(1 if os.environ.get("CI") == "true" else 77)

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "cafe", "un", "##do", "##able", ",", "!", "中"]
PIECES += ["one", "two", "three", "four", "1", "2", "3", "4"]
PAIRS = "one\t1 !\ntwo , one\t2\n\nthree\t3 , 1 !\nfour four\t4\n"
ENCODER = """<ir_version: 8, opset_import: ["" : 17]>
encoder (int64[b, t] input_ids, int64[b, t] attention_mask) => (float[b, t, 8] states) {
    x = Gather(table, input_ids)
    h = MatMul(x, weights)
    states = Tanh(h)
}"""


def run(*arguments: str, status: int = 0, backend: str | None = None) -> str:
    environment = {**os.environ, **({"EQUIGRAD_BACKEND": backend} if backend else {})}
    done = subprocess.run(
        [EMBED, *arguments], capture_output=True, errors="replace", env=environment, check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


def loss_of(path: str) -> float:
    """The example's loss on all the pairs, computed apart from it."""
    encoder, vectors = ReferenceEvaluator(path), []
    for sentence in PAIRS.replace("\n\n", "\n").replace("\t", "\n").splitlines():
        ids = np.array([[2, *map(PIECES.index, sentence.split()), 3]])
        (states,) = encoder.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        mean = np.asarray(states)[0].mean(0)
        vectors.append(mean / np.linalg.norm(mean))
    scores = 20 * np.array(vectors[0::2]) @ np.array(vectors[1::2]).T
    return float(np.mean(np.log(np.exp(scores).sum(1)) - scores.diagonal()))


def test_training() -> None:
    options = ["m", "pairs", "--epochs", "8", "--rate", "0.05"]
    printed = run(*options, "--save", "tuned.onnx")
    losses = [float(loss) for loss in re.findall(r"epoch \d+: loss ([\d.]+)", printed)]
    assert abs(losses[0] - loss_of("m/model.onnx")) < 1e-3, losses
    assert loss_of("tuned.onnx") < losses[0] / 4, losses
    last = printed.splitlines()[-1]
    assert re.fullmatch("weights: [0-9a-f]{16}", last)
    assert run(*options, backend="cpu:portable").splitlines()[-1] == last


def test_tokens() -> None:
    text = "\ufeffCAFÉ,undo\u200bable!\tundone one中two " + "1" * 101 + "\r\n"
    Path("odd").write_bytes(text.encode())
    wanted = "2,4,8,5,6,7,9,3\n2,1,11,10,12,1,3\n"
    assert run("m", "odd", "--tokens") == wanted
    assert run("m", "odd", "--tokens", "--length", "4") == "2,4,8,3\n2,1,11,3\n"
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    description = {
        "normalizer": {"type": "BertNormalizer", "lowercase": False},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "continuing_subword_prefix": "##", "vocab": vocabulary},
    }
    Path("m/tokenizer.json").write_text(json.dumps(description))
    assert run("m", "odd", "--tokens") == wanted.replace("2,4,", "2,1,")
    Path("m/tokenizer.json").write_text(json.dumps(description).replace("WordPiece", "BPE"))
    assert "not implemented" in run("m", "odd", status=1)
    Path("m/tokenizer.json").unlink()


def test_refusals() -> None:
    for contents, message in [
        (b"one two\n", "a tab between"),
        (b"one\ttwo\t1\n", "a tab between"),
        (b"one\t \n", "empty"),
        (b"one\t\xe9\n", "not UTF-8"),
        (b"one\ttwo\n", "one pair"),
    ]:
        Path("bad").write_bytes(contents)
        assert message in run("m", "bad", status=1), message
    for path, message in [("m/model.onnx", "lost"), ("pairs", "replace"), ("no/x", "cannot write")]:
        assert message in run("m", "pairs", "--save", path, status=1), message


EMBED = str(Path(sys.argv[1]).resolve())
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    Path("m").mkdir()
    Path("m/vocab.txt").write_text("\n".join(PIECES), encoding="utf-8")
    Path("pairs").write_text(PAIRS)
    model, random = onnx.parser.parse_model(ENCODER), np.random.default_rng(0)
    for name, rows in [("table", len(PIECES)), ("weights", 8)]:
        values = random.normal(0, 0.5, (rows, 8)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, "m/model.onnx")
    test_training()
    test_tokens()
    test_refusals()
