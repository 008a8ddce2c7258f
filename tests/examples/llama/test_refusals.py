#!/usr/bin/env python3
"""Bad command lines, configs and weights end with status 2 and a message that names the cause."""

import json
import math
import subprocess
from pathlib import Path

from llama_support import CONFIG, LLAMA, Json, make_folder, make_weights, run, run_tests

COMMANDS = "generate tokenize score perplexity compress decompress quantize finetune bench"


def test_usage() -> None:
    make_folder("model")
    for command in COMMANDS.split():
        assert command.encode() in run("--help")
        assert b"--activations f32|int8" in run(command, "--help")
        run(command, status=2, says="expected FOLDER")
    for arguments, cause in {
        "": "Usage",
        "sing model": 'no command "sing"',
        "bench model more": "unexpected argument",
        "bench model --loud": "--loud",
        "bench model --weights q5": r"stored\|f32\|q8\|q4",
        "bench model --activations int8": "needs q8 or q4 weights",
        "bench model --prompt -1": "--prompt",
        "bench absent": "absent/config.json",
        "score model": "--tokens",
        "score model --tokens 1 --step 0": "--step",
        "score model --tokens 1,,2": "--tokens",
        "score model --tokens 1,": "--tokens",
        "score model --tokens 1,-2": "--tokens",
        "score model --tokens 99999999999999999999": "--tokens",
        "score model --tokens 1,1000 --logits out": "token 1000",
        "generate model a --temperature nan": "--temperature",
        "generate model a --top-p 2": "--top-p",
        "perplexity model -": "fewer than 3 tokens",
        "quantize absent out --weights q8": "absent/config.json",
        "quantize model model --weights q8": "read from there",
    }.items():
        assert run(*arguments.split(), status=2, says=cause) == b""
    run("bench", "model", status=2, says="abacus", env={"EQUIGRAD_BACKEND": "abacus"})
    assert [path.name for path in Path().iterdir()] == ["model"]


def test_configs() -> None:
    folder = make_folder("model")
    changes: dict[str, Json] = {
        'model_type is "gemma"': {"model_type": "gemma"},
        "LlamaForSequenceClassification": {"architectures": ["LlamaForSequenceClassification"]},
        'hidden_act is "tanh"': {"hidden_act": "tanh"},
        "sliding_window": {"sliding_window": 4},
        "layer_types": {"layer_types": ["full_attention", "sliding_attention"]},
        "quantization_config": {"quantization_config": {"bits": 4}},
        "rope_interleaved": {"rope_interleaved": True},
        "partial_rotary_factor": {"rope_parameters": {"partial_rotary_factor": 0.5}},
        "rope_scaling.*dynamic": {"rope_scaling": {"type": "dynamic", "factor": 2}},
        "rope_parameters.*longrope": {"rope_parameters": {"rope_type": "longrope"}},
        "rope_type is missing": {"rope_scaling": {"factor": 2}},
        "factor is missing": {"rope_scaling": {"rope_type": "linear"}},
        "rope_theta": {"rope_theta": -1},
        "num_key_value_heads": {"num_key_value_heads": 3},
        "head_dim": {"head_dim": 5},
        'hidden_size is "40"': {"hidden_size": "40"},
        "num_hidden_layers is 1000000000": {"num_hidden_layers": 10**9},
        "tie_word_embeddings is 1": {"tie_word_embeddings": 1},
        "layers.2.input_layernorm.weight is missing": {"num_hidden_layers": 3},
        "lm_head.weight is missing": {"tie_word_embeddings": False},
        "gate_proj.bias is missing": {"mlp_bias": True},
        "no use for the weight model.layers.1": {"num_hidden_layers": 1},
        r"gate_proj.weight has the shape \{70,40}.* \{71,40}": {"intermediate_size": 71},
    }
    for cause, change in changes.items():
        (folder / "config.json").write_text(json.dumps(CONFIG | change))
        run("score", folder, "--tokens", 1, status=2, says=cause)


def test_weights() -> None:
    untied = make_weights(CONFIG | {"tie_word_embeddings": False})
    folder = make_folder("model", weights=untied)
    run("score", folder, "--tokens", 1, status=2, says="lm_head.weight differs")
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-1])
    run("score", folder, "--tokens", 1, status=2, says="model.safetensors")
    path.unlink()
    run("score", folder, "--tokens", 1, status=2, says="model.safetensors")
    (make_folder("model") / "adapter_config.json").write_text("{}")
    run("score", folder, "--tokens", 1, status=2, says="adapter_config.json")
    damaged = make_weights(CONFIG)
    damaged["model.embed_tokens.weight"][-1, 0] = math.nan
    run("generate", make_folder("damaged", weights=damaged), "a", status=2, says="not finite")


def test_inputs_are_kept() -> None:
    """As in Hugging Face's cache, the model's files are links."""
    blobs, folder = make_folder("blobs"), Path("model")
    folder.mkdir()
    saved = {path: path.read_bytes() for path in blobs.iterdir()}
    for path in saved:
        (folder / path.name).symlink_to(path.resolve())
    for _ in range(2):
        run("compress", folder, "-", "model/packed", stdin=b"a")
    for path in (*saved, folder / "config.json"):
        for command in ("compress model -", "decompress model model/packed"):
            run(*command.split(), path, status=2, says=f"the model's {path.name}")
        run("score", folder, "--tokens=1", "--logits", path, status=2, says="the model's")
    Path("text").write_text("a")
    for redirected in ("- text <text", "text - >>text"):
        script = ["sh", "-c", f'"$0" compress model {redirected}', LLAMA]
        assert b"both the input" in subprocess.run(script, capture_output=True, check=False).stderr
    assert Path("text").read_text() == "a" and saved == {path: path.read_bytes() for path in saved}


run_tests(globals())
