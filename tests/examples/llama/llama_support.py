"""What the tests of `llama` share. Each is run as: test_NAME.py LLAMA."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tiny_tokenizers

try:
    import numpy as np
    from numpy.typing import NDArray
    from safetensors.numpy import save_file
except ImportError as missing:
    print(f"{missing}; pip install numpy safetensors")
    sys.exit(1 if os.environ.get("CI") == "true" else 77)

Json = dict[str, Any]
Array = NDArray[Any]
Weights = dict[str, Array]
Settings = dict[str, str]

LLAMA = str(Path(sys.argv[1]).resolve())
TOKENIZERS = tiny_tokenizers.tokenizers()

# No size is a multiple of a block of 32.
CONFIG: Json = {
    "model_type": "llama",
    "vocab_size": tiny_tokenizers.VOCABULARY,
    "hidden_size": 40,
    "intermediate_size": 70,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "tie_word_embeddings": True,
    "bos_token_id": 0,
    "eos_token_id": 1,
}


def run(
    *arguments: object,
    status: int = 0,
    says: str = "",
    stdin: bytes = b"",
    env: Settings | None = None,
) -> bytes:
    """Returns the standard output. `says` is a pattern for the standard error."""
    command = [LLAMA, *map(str, arguments)]
    if status != 0:  # a program that fails exits at once, and frees nothing
        env = (env or {}) | {"ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run(
        command,
        check=False,
        capture_output=True,
        input=stdin,
        env=os.environ | (env or {}),
        timeout=600,
    )
    message = done.stderr.decode(errors="replace")
    assert done.returncode == status and re.search(says, message), (
        f"{' '.join(command)[:400]}\nwanted status {status} and /{says}/, "
        f"but got {done.returncode} and: {message}"
    )
    return done.stdout


def make_weights(config: Json, seed: int = 1) -> Weights:
    width, inner = config["hidden_size"], config["intermediate_size"]
    heads = config["num_attention_heads"]
    size = config.get("head_dim", width // heads)
    keys = config.get("num_key_value_heads", heads) * size
    shapes: dict[str, tuple[int, ...]] = {
        "model.embed_tokens.weight": (config["vocab_size"], width),
        "model.norm.weight": (width,),
    }
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    for i in range(config["num_hidden_layers"]):
        for norm in ("input_layernorm", "post_attention_layernorm"):
            shapes[f"model.layers.{i}.{norm}.weight"] = (width,)
        for name, shape in {
            "self_attn.q_proj": (heads * size, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, heads * size),
            "mlp.gate_proj": (inner, width),
            "mlp.up_proj": (inner, width),
            "mlp.down_proj": (width, inner),
        }.items():
            shapes[f"model.layers.{i}.{name}.weight"] = shape
            if config.get("mlp_bias" if "mlp" in name else "attention_bias"):
                shapes[f"model.layers.{i}.{name}.bias"] = shape[:1]
    draw = np.random.default_rng(seed)
    weights = {n: draw.normal("norm" in n, 0.2, s).astype(np.float32) for n, s in shapes.items()}
    # As bfloat16 values, which every type of 16 bits or more can be tested with.
    return {n: (w.view(np.uint32) & 0xFFFF0000).view(np.float32) for n, w in weights.items()}


def save_bfloat16(weights: Weights, path: Path) -> None:
    """NumPy lacks the type, so integers are saved and the header is edited."""
    save_file({n: (w.view(np.uint32) >> 16).astype(np.uint16) for n, w in weights.items()}, path)
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = data[8:end].replace(b'"U16"', b'"BF16"')
    header += b" " * (-len(header) % 8)
    path.write_bytes(len(header).to_bytes(8, "little") + header + data[end:])


def make_folder(
    name: str, config: Json = CONFIG, weights: Weights | None = None, tokenizer: Json | None = None
) -> Path:
    folder = Path(name)
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer or TOKENIZERS["qwen"]))
    save_bfloat16(weights or make_weights(config), folder / "model.safetensors")
    return folder


def some_tokens(count: int, seed: int = 0) -> list[int]:
    return [int(t) for t in np.random.default_rng(seed).integers(CONFIG["vocab_size"], size=count)]


def ids_of(folder: Path, text: str) -> list[int]:
    printed = run("tokenize", folder, "-", stdin=text.encode()).strip()
    return [int(token) for token in printed.split(b",") if printed]


def logits_of(
    folder: Path, sequences: list[list[int]], *options: object, env: Settings | None = None
) -> Array:
    lists = [f"--tokens={','.join(map(str, tokens))}" for tokens in sequences]
    assert run("score", folder, *lists, "--logits", "logits", *options, env=env) == b""
    return np.fromfile("logits", np.float32).reshape(sum(map(len, sequences)), -1)


def run_tests(names: dict[str, Callable[[], None]]) -> None:
    """Calls each test_ function, in a new, empty folder."""
    for name, test in list(names.items()):
        if name.startswith("test_"):
            print(name, flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                os.chdir(scratch)
                test()
                os.chdir("/")
