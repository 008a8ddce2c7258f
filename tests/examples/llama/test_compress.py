#!/usr/bin/env python3
"""Any bytes come back, and a file that cannot is refused without touching the output."""

import ctypes
import os
import random
import signal
import subprocess
import time
from pathlib import Path

from llama_support import (
    CONFIG,
    LLAMA,
    TOKENIZERS,
    ids_of,
    make_folder,
    make_weights,
    run,
    run_tests,
)

# isort: split
import numpy as np
from llama_reference import log_softmax, reference_logits
from tiny_tokenizers import ADDED, PROSE, SCRIPTS

MIXED = (PROSE + SCRIPTS + ADDED).encode() + b"\xff\xc0\x80 \xed\xa0\x80 \xe2\x82"


def round_trip(folder: Path, data: bytes, *options: object) -> bytes:
    Path("original").write_bytes(data)
    run("compress", folder, "original", "packed", *options)
    run("decompress", folder, "packed", "restored")
    assert Path("restored").read_bytes() == data
    return Path("packed").read_bytes()


def test_any_bytes() -> None:
    folder = make_folder("model")
    assert len(round_trip(folder, b"")) <= 25
    for data in (b"a", b"\x04", bytes(range(256)), random.Random(1).randbytes(1000)):
        round_trip(folder, data)
    # The first chunk of 64 KiB ends within a character.
    assert len(round_trip(folder, b"\xff" * 65535 + "你好".encode() + b"\xfe" * 70000)) < 5000
    for tokenizer in TOKENIZERS.values():
        round_trip(make_folder("model", tokenizer=tokenizer), MIXED)
    packed = run("compress", folder, "-", "-", stdin=MIXED)
    assert run("decompress", folder, "-", "-", stdin=packed) == MIXED
    Path("log").write_bytes(b"before")
    with open("log", "ab") as log:
        subprocess.run(
            [LLAMA, "decompress", folder, "-", "/dev/stdout"], input=packed, stdout=log, check=True
        )
    assert Path("log").read_bytes() == b"before" + MIXED


def test_settings() -> None:
    folder = make_folder("model")
    assert round_trip(folder, MIXED, "--step", 7) == round_trip(folder, MIXED)
    round_trip(folder, PROSE.encode(), "--context", 2)
    round_trip(folder, MIXED, "--weights", "q4", "--activations", "int8", "--cache", "f16")
    run("quantize", folder, "narrow", "--weights", "q4")
    assert run("decompress", "narrow", "packed", "-") == MIXED


def test_odd_models() -> None:
    for size in (300, 100_000):  # fewer and more ids than the tokenizer has
        config = CONFIG | {"vocab_size": size, "hidden_size": 8}
        round_trip(make_folder("model", config), PROSE.encode())
    for value in (np.nan, np.inf, 1e30):
        weights = make_weights(CONFIG)
        weights["model.norm.weight"][3] = value
        round_trip(make_folder("model", weights=weights), PROSE.encode())
    twins = TOKENIZERS["gpt2"]["model"]["vocab"] | {"z": 5, "q": 5}
    tokenizer = TOKENIZERS["gpt2"] | {"model": {"type": "BPE", "vocab": twins, "merges": []}}
    round_trip(make_folder("model", tokenizer=tokenizer), b"a quiz #$%")


def test_size_is_the_entropy() -> None:
    folder, text = make_folder("model"), PROSE[:150]
    ids = ids_of(folder, text)
    scores = log_softmax(reference_logits(CONFIG, make_weights(CONFIG), [0, *ids[:-1]]))
    entropy = -scores[range(len(ids)), ids].sum() / np.log(256)
    assert 23 < len(round_trip(folder, text.encode())) - entropy < 27


def test_refusals() -> None:
    folder = make_folder("model")
    packed = round_trip(folder, PROSE.encode(), "--weights", "q8")

    def refuse(
        data: bytes, status: int, cause: str, *options: object, model: Path = folder
    ) -> None:
        Path("bad").write_bytes(data)
        before = sorted(os.listdir())
        run("decompress", model, "bad", "restored", *options, status=status, says=cause)
        assert Path("restored").read_bytes() == PROSE.encode() and sorted(os.listdir()) == before

    def changed(at: int, mask: int) -> bytes:
        return packed[:at] + bytes([packed[at] ^ mask]) + packed[at + 1 :]

    def resealed(data: bytes) -> bytes:
        low_half = ctypes.CDLL("libxxhash.so.0").XXH3_64bits(data, ctypes.c_size_t(len(data) - 4))
        return data[:-4] + int(low_half).to_bytes(4, "little", signed=True)

    for at in [*range(14), len(packed) // 2, *range(len(packed) - 14, len(packed))]:
        cause = "damaged" if at >= 2 else "not written by"
        refuse(changed(at, 1 << at % 8), 2, cause)
        refuse(packed[:at], 2, cause)
    refuse(packed + b"\n", 2, "damaged")
    refuse(resealed(changed(2, 2)), 2, "format")
    refuse(resealed(changed(3, 64)), 1, "numerics version")
    refuse(resealed(changed(4, 4)), 2, "--weights")
    refuse(resealed(changed(len(packed) - 5, 1)), 1, "original's checksum")
    for filling in (b"\0", b"\x80", b"\xff"):
        refuse(resealed(packed[:11] + filling * 20 + packed[-12:]), 1, "original's checksum")
    refuse(packed, 1, "--weights q8, and not q4", "--weights", "q4")
    refuse(packed, 1, "--activations f32", "--activations", "int8")
    refuse(packed, 1, "--cache f32", "--cache", "q8")

    weights = make_weights(CONFIG)
    weights["model.embed_tokens.weight"][-1, 0] += 1
    for other in (
        make_folder("one_weight", weights=weights),
        make_folder("theta", CONFIG | {"rope_theta": 9999}),
        make_folder("words", tokenizer=TOKENIZERS["qwen"] | {"added_tokens": []}),
    ):
        refuse(packed, 1, "another model", model=other)

    run("compress", folder, "packed", "./packed", status=2, says="both the input and the output")
    run("compress", folder, "absent", "packed", status=2, says="cannot open absent")
    run("compress", folder, "model", "packed", status=2, says="cannot read model")
    run("compress", folder, "original", "no/packed", status=2, says="cannot write no/packed")
    run("compress", folder, "original", "/dev/full", status=2, says="No space")
    inexact = {"EQUIGRAD_BACKEND": "reference"}
    run("compress", folder, "original", "packed", status=2, says="float32", env=inexact)
    assert Path("packed").read_bytes() == packed and not list(Path().glob(".*"))


def test_interruption() -> None:
    folder = make_folder("model")
    with subprocess.Popen([LLAMA, "compress", folder, "-", "out"], stdin=subprocess.PIPE) as child:
        while len(os.listdir()) == 1 and child.poll() is None:
            time.sleep(0.01)
        child.terminate()
        assert child.wait() == -signal.SIGTERM
    assert os.listdir() == ["model"]


run_tests(globals())
