#!/usr/bin/env python3
"""Logits are right for each kind of config and file, and keep their bits however they are run."""

import json
import re
import subprocess
from pathlib import Path

from llama_support import (
    CONFIG,
    LLAMA,
    TOKENIZERS,
    Json,
    ids_of,
    logits_of,
    make_folder,
    make_weights,
    run,
    run_tests,
    save_bfloat16,
    some_tokens,
)

# isort: split
import numpy as np
from llama_reference import log_softmax, reference_logits
from safetensors.numpy import save_file
from tiny_tokenizers import PROSE, spelling_of_bytes

TOKENS = some_tokens(70)
STRETCH = {"factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1, "high_freq_factor": 4, **STRETCH}
VARIANTS: list[Json] = [
    {},
    {"tie_word_embeddings": False, "num_key_value_heads": 1, "head_dim": 22, "rms_norm_eps": 0.01},
    {"attention_bias": True, "hidden_act": "gelu", "rope_theta": 50, "rope_scaling": None},
    {"mlp_bias": True, "hidden_act": "relu", "rope_scaling": {"type": "linear", "factor": 2}},
    {"hidden_act": "gelu_pytorch_tanh", "rope_scaling": LLAMA3, "rope_theta": 100},
    {"rope_parameters": LLAMA3 | {"rope_theta": 500}, "eos_token_id": [1, 2], "dtype": "float16"},
    {"rope_parameters": {"rope_type": "yarn", "rope_theta": 100, **STRETCH}},
    {"hidden_size": 7, "intermediate_size": 1, "head_dim": 2, "num_hidden_layers": 1},
]


def test_logits() -> None:
    defaults = {k: v for k, v in CONFIG.items() if not re.search("key_value|tie|token|max", k)}
    for config in [defaults, *(CONFIG | variant for variant in VARIANTS)]:
        wanted = reference_logits(config, make_weights(config), TOKENS)
        error = np.abs(logits_of(make_folder("model", config), [TOKENS]) - wanted).max()
        assert error < 1e-4, (config, error)


def test_kinds_of_file() -> None:
    weights, folder = make_weights(CONFIG), make_folder("model")
    wanted = logits_of(folder, [TOKENS]).tobytes()
    path, table = folder / "model.safetensors", "model.embed_tokens.weight"
    others = {name: values for name, values in weights.items() if name != table}
    for same in (
        weights | {"model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(5, np.float32)},
        weights | {"lm_head.weight": weights[table].copy()},
        others | {"lm_head.weight": weights[table]},
    ):
        save_file(same, path)
        assert logits_of(folder, [TOKENS]).tobytes() == wanted

    halves = {name: values.astype(np.float16) for name, values in weights.items()}
    save_file(halves, path)
    assert (
        np.abs(logits_of(folder, [TOKENS]) - reference_logits(CONFIG, halves, TOKENS)).max() < 1e-4
    )

    path.unlink()
    shards = {name: f"part-{i % 3}.safetensors" for i, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_bfloat16({n: w for n, w in weights.items() if shards[n] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "config.json").write_text(json.dumps(CONFIG, indent=1), "utf-8-sig", newline="\r\n")
    (folder / "tokenizer.json").unlink()
    assert logits_of(folder, [TOKENS]).tobytes() == wanted


def test_same_bits() -> None:
    """The model is wide enough for a second thread, and has logits for several reads."""
    config = CONFIG | {"hidden_size": 136, "vocab_size": 2000, "max_position_embeddings": 512}
    folder, tokens = make_folder("model", config), some_tokens(290)
    exact = logits_of(folder, [tokens], "--weights", "f32")
    seen = set()
    for options, most_error in {
        "": 0,
        "--weights q8": 0.1,
        "--weights q4": 0.9,
        "--weights q8 --activations int8": 0.15,
        "--weights q4 --activations int8 --cache q8": 0.9,
        "--cache bf16": 0.05,
    }.items():
        whole = logits_of(folder, [tokens], *options.split(), env={"EQUIGRAD_THREADS": "1"})
        error = np.linalg.norm(whole - exact) / np.linalg.norm(exact)
        assert error <= most_error, (options, error)
        seen.add(whole.tobytes())
        for step, threads in ((1, "1"), (37, "2"), (512, "3")):
            cut = logits_of(
                folder,
                [tokens],
                *options.split(),
                "--step",
                step,
                env={"EQUIGRAD_THREADS": threads},
            )
            assert cut.tobytes() == whole.tobytes(), (options, step)
        batch = logits_of(folder, [TOKENS, tokens[:99], [5]], *options.split(), "--step", 16)
        assert batch[len(TOKENS) : -1].tobytes() == whole[:99].tobytes(), options
        portable = logits_of(
            folder, [tokens[:9]], *options.split(), env={"EQUIGRAD_ISA": "portable"}
        )
        assert portable.tobytes() == whole[:9].tobytes(), options
    assert len(seen) == 6


def test_logits_in_parts() -> None:
    config = CONFIG | {"vocab_size": 100_000, "hidden_size": 8}
    wanted = reference_logits(config, make_weights(config), TOKENS)
    assert np.abs(logits_of(make_folder("model", config), [TOKENS]) - wanted).max() < 1e-4


def test_logits_on_standard_output() -> None:
    folder = make_folder("model")
    wanted = logits_of(folder, [[1, 2], [3, 4]]).tobytes()
    arguments = ["score", "model", "--tokens=1,2", "--tokens=3,4", "--logits=-"]
    assert run(*arguments) == wanted
    run(*arguments, "--step=1", status=2, says="out of order")
    for mode, status in (("ab", 2), ("wb", 0)):
        with open("log", mode, buffering=0) as log:
            log.write(b"before")
            done = subprocess.run([LLAMA, *arguments, "--step=1"], stdout=log, check=False)
        assert done.returncode == status
    assert Path("log").read_bytes() == b"before" + wanted


def test_hashes() -> None:
    folder = make_folder("model")
    lines = run("score", folder, "--tokens=1,2,3", "--tokens=1,2", "--tokens=1, 2, 3").splitlines()
    assert lines[0] == lines[2] != lines[1] and re.fullmatch(rb"logits: [0-9a-f]{16}", lines[0])


def types_in(path: Path) -> dict[str, float]:
    """The bytes for each element of each tensor, whatever the file calls its type."""
    data, weights = path.read_bytes(), make_weights(CONFIG | VARIANTS[1] | VARIANTS[2])
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return {n: np.diff(header[n]["data_offsets"])[0] / w.size for n, w in weights.items()}


def test_quantize() -> None:
    folder = make_folder("model", CONFIG | VARIANTS[1] | VARIANTS[2])
    sizes = {}
    for kind in ("f32", "q8", "q4"):
        run("quantize", folder, "out", "--weights", kind)
        for options in ([], ["--activations", "int8"])[: 1 + (kind != "f32")]:
            wanted = logits_of(folder, [TOKENS], "--weights", kind, *options)
            assert logits_of(Path("out"), [TOKENS], *options).tobytes() == wanted.tobytes()
        sizes[kind] = types_in(Path("out/model.safetensors"))
    assert ids_of(Path("out"), PROSE) == ids_of(folder, PROSE)
    for name, size in sizes["q4"].items():
        if "norm" in name or "bias" in name:
            assert size == sizes["q8"][name] == 4
        else:
            assert sizes["q8"][name] < 2 and (size < sizes["q8"][name]) == ("layers" in name)


def test_generate() -> None:
    folder, weights = make_folder("model"), make_weights(CONFIG)
    tokens = ids_of(folder, "the cat")
    start = len(tokens)
    for _ in range(20):
        tokens.append(int(reference_logits(CONFIG, weights, tokens)[-1].argmax()))
    spellings = list(TOKENIZERS["qwen"]["model"]["vocab"])
    byte_of = {c: byte for byte, c in spelling_of_bytes().items()}

    def text_of(ids: list[int]) -> bytes:
        raw = bytes(byte_of[c] for i in ids for c in spellings[i])
        return raw.decode(errors="replace").encode() + b"\n"

    def generate(*options: object) -> bytes:
        return run("generate", folder, "the cat", "--count", 20, *options)

    for greedy in (["--temperature", 0], ["--top-k", 1, "--step", 1], ["--top-p", 0.0001]):
        assert generate(*greedy) == text_of(tokens)
    assert generate("--seed", 2) == generate("--seed", 2, "--step", 2) != generate("--seed", 3)
    assert generate("--count", 0) == b"the cat\n"
    assert len(run("generate", folder, "", "--count", 200, says="max_position").decode()) > 20

    end = tokens[start + 5]
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [1, end]}))
    assert generate("--temperature", 0) == text_of(tokens[: tokens.index(end, start)])


def test_perplexity() -> None:
    folder, weights = make_folder("model"), make_weights(CONFIG)
    text = PROSE.replace("\r", "")
    Path("text").write_text(text, "utf-8-sig", newline="\r\n")
    ids = ids_of(folder, text)
    for first, options in ((10, ["--step", "4"]), (0, ["--all"])):
        losses = []
        for window in np.reshape(ids[: len(ids) // 20 * 20], (-1, 20)).tolist():
            scores = log_softmax(reference_logits(CONFIG, weights, window))
            losses += [-scores[i, window[i + 1]] for i in range(first, 19)]
        printed = run("perplexity", folder, "text", "--window", 20, *options).split()
        assert int(printed[1]) == len(losses)
        assert abs(float(printed[-1]) / np.exp(np.mean(losses)) - 1) < 1e-5


def test_bench() -> None:
    Path("config.json").write_text(json.dumps(CONFIG))
    result = json.loads(run("bench", ".", "--random", "--prompt", 20, "--count", 4, "--json"))
    assert result["prompt_rate"] > 0 and result["generate_rate"] > 0
    assert result["weight_bytes"] == sum(w.nbytes for w in make_weights(CONFIG).values())


run_tests(globals())
