"""The Llama architecture in float64, written from the papers' formulas for NumPy."""

import math

import numpy as np
from llama_support import Array, Json, Weights


def frequencies_and_scale(config: Json, size: int) -> tuple[Array, float]:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    base = float((config | rope).get("rope_theta", 10000))
    plain = base ** (-np.arange(0, size, 2) / size)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "default":
        return plain, 1
    slow = plain / rope["factor"]
    if kind == "linear":
        return slow, 1
    context = rope["original_max_position_embeddings"]
    if kind == "llama3":
        turns = context * plain / (2 * math.pi)
        share = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        return share * plain + (1 - share) * slow, 1
    first, last = (size / 2 * math.log(context / (2 * math.pi * turns), base) for turns in (32, 1))
    share = np.interp(range(size // 2), [max(math.floor(first), 0), math.ceil(last)], [1, 0])
    return share * plain + (1 - share) * slow, 1 + 0.1 * math.log(rope["factor"])


def activate(name: str, x: Array) -> Array:
    results: dict[str, Array] = {
        "silu": x / (1 + np.exp(-x)),
        "relu": np.maximum(x, 0),
        "gelu": x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
        "gelu_pytorch_tanh": x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    }
    return results[name]


def log_softmax(x: Array) -> Array:
    x = x - x.max(-1, keepdims=True)
    return np.asarray(x - np.log(np.exp(x).sum(-1, keepdims=True)))


def reference_logits(config: Json, weights: Weights, tokens: list[int]) -> Array:
    w = {name: values.astype(np.float64) for name, values in weights.items()}
    count, heads = len(tokens), config["num_attention_heads"]
    size = config.get("head_dim", config["hidden_size"] // heads)
    frequencies, scale = frequencies_and_scale(config, size)
    turns = scale * np.exp(1j * np.outer(range(count), frequencies))[:, None]

    def norm(name: str, x: Array) -> Array:
        mean_square = (x * x).mean(-1, keepdims=True) + config.get("rms_norm_eps", 1e-6)
        return np.asarray(w[f"{name}.weight"] * x / np.sqrt(mean_square))

    def linear(name: str, x: Array) -> Array:
        matrix = w[f"{name}.weight"]
        if f"{name}.lora_A" in w:
            matrix = matrix + w[f"{name}.lora_B"] @ w[f"{name}.lora_A"]
        return np.asarray(x @ matrix.T + w.get(f"{name}.bias", 0))

    def each_head(name: str, x: Array) -> Array:
        y = linear(name, x).reshape(count, -1, size)
        return np.repeat(y, heads // y.shape[1], axis=1)

    def rotated(x: Array) -> Array:
        return np.asarray((x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns)

    x = w["model.embed_tokens.weight"][tokens]
    for i in range(config["num_hidden_layers"]):
        layer = f"model.layers.{i}"
        y = norm(f"{layer}.input_layernorm", x)
        q, k, v = (each_head(f"{layer}.self_attn.{part}_proj", y) for part in "qkv")
        scores = np.einsum("thd,shd->hts", rotated(q), rotated(k).conj()).real / math.sqrt(size)
        shares = np.exp(log_softmax(np.where(np.tri(count), scores, -np.inf)))
        heard = np.einsum("hts,shd->thd", shares, v).reshape(count, -1)
        x = x + linear(f"{layer}.self_attn.o_proj", heard)
        y = norm(f"{layer}.post_attention_layernorm", x)
        gate = activate(config.get("hidden_act", "silu"), linear(f"{layer}.mlp.gate_proj", y))
        x = x + linear(f"{layer}.mlp.down_proj", gate * linear(f"{layer}.mlp.up_proj", y))
    output = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return linear(output, norm("model.norm", x))
