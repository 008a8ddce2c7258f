"""The examples that train a transformer, and that run a Llama."""

import json
import re
import runpy
import sys
from pathlib import Path

import equigrad as eg
import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
SMALL = ["--width", "16", "--layers", "1", "--context", "12", "--batch", "4"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_transformer_learns_what_needs_context(run):
    sentence = "one no\u00e9on neon "
    Path("text").write_text("\ufeff" + sentence * 20, encoding="utf-8")
    options = ["--steps", "300", "--lr", "0.02", "--temperature", "0", "--count", "40"]
    loss, text, weights = run(
        "transformer.py", "text", *SMALL, *options, "--prompt", "one n"
    ).splitlines()
    assert float(loss.removeprefix("loss: ")) < 0.3
    assert text == (sentence * 4)[:45]
    assert re.fullmatch("weights: [0-9a-f]{16}", weights)


def test_the_transformer_gives_the_same_without_recording(run, monkeypatch):
    Path("text").write_text("abcab" * 9)
    arguments = ["transformer.py", "text", *SMALL, "--steps", "3", "--count", "20"]
    recorded = run(*arguments)
    monkeypatch.setattr(eg, "record", lambda function: function)
    assert run(*arguments) == recorded


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (b"short", [], "longer than --context"),
        (b"a\xff" * 20, [], "not UTF-8, at byte 1"),
        (b"ab" * 20, ["--prompt", "c"], "the prompt has 'c'"),
        (b"ab" * 20, ["--width", "20"], "multiple of 16"),
    ],
)
def test_the_transformer_refuses_bad_input(run, text, options, words):
    Path("text").write_bytes(text)
    with pytest.raises(SystemExit, match=words):
        run("transformer.py", "text", *SMALL, *options)


WORDS, WIDTH, HEADS = list("abcdefghijkl"), 32, 2
SIZE = WIDTH // HEADS
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
}


@pytest.fixture
def weights(run, rng):
    """Saves a random Llama in bfloat16, and gives its weights."""
    shapes = {"lm_head": (len(WORDS), WIDTH), "model.embed_tokens": (len(WORDS), WIDTH)}
    shapes["model.norm"] = (WIDTH,)
    rows = {"q": WIDTH, "k": SIZE, "v": SIZE, "o": WIDTH, "gate": WIDTH, "up": WIDTH, "down": WIDTH}
    for layer in ("model.layers.0", "model.layers.1"):
        for name, count in rows.items():
            shapes[f"{layer}.{'self_attn' if len(name) == 1 else 'mlp'}.{name}_proj"] = count, WIDTH
        for name in ("input", "post_attention"):
            shapes[f"{layer}.{name}_layernorm"] = (WIDTH,)
    made = {
        f"{name}.weight": eg.tensor(rng.normal(len(shape) == 1, 0.2, shape), eg.bfloat16)
        for name, shape in shapes.items()
    }
    eg.save(made, "model.safetensors")
    Path("config.json").write_text(json.dumps(CONFIG))
    tokenizer = Tokenizer(
        models.WordPiece({word: i for i, word in enumerate(WORDS)}, unk_token="a")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save("tokenizer.json")
    return made


def likeliest(weights, tokens):
    """Llama's next token, from the whole sequence in float64."""

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def turn(x):
        angles = np.arange(len(x))[:, None] / 100 ** (np.arange(0, SIZE, 2) / SIZE)
        turned = (x[:, : SIZE // 2] + 1j * x[:, SIZE // 2 :]) * np.exp(1j * angles)
        return np.hstack([turned.real, turned.imag])

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in ("model.layers.0", "model.layers.1"):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (linear(h, f"{layer}.self_attn.{name}_proj") for name in "qkv")
        scores = [
            np.tril(np.exp(turn(part) @ turn(k).T / SIZE**0.5)) for part in np.hsplit(q, HEADS)
        ]
        heard = np.hstack([each @ v / each.sum(1, keepdims=True) for each in scores])
        x = x + linear(heard, f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(h, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
        x = x + linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    return int(linear(norm(x[-1], "model.norm"), "lm_head").argmax())


@pytest.mark.parametrize("dtype", [None, "q8"])
def test_llama_writes_the_likeliest_tokens(run, weights, dtype):
    arrays = {
        name: (x.astype(dtype) if dtype and x.ndim == 2 else x).numpy().astype(np.float64)
        for name, x in weights.items()
    }
    tokens = [1, 2, 3]
    for _ in range(12):
        tokens.append(likeliest(arrays, tokens))
    options = ["--temperature", "0", "--count", "12", *(["--weights", dtype] if dtype else [])]
    assert run("llama.py", ".", "b c d", *options).split() == [WORDS[token] for token in tokens]
    assert len(set(tokens[3:])) > 3


@pytest.mark.parametrize(
    ("change", "words"),
    [({"rope_scaling": {"type": "yarn"}}, "rope_scaling"), ({"num_hidden_layers": 3}, "lacks")],
)
def test_llama_refuses_what_it_cannot_run(run, weights, change, words):
    Path("config.json").write_text(json.dumps(CONFIG | change))
    with pytest.raises(SystemExit, match=words):
        run("llama.py", ".", "b c d")
