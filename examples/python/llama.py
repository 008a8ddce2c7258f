#!/usr/bin/env python3
"""Continues a text with a Llama model from Hugging Face.

    hf download HuggingFaceTB/SmolLM2-135M --local-dir smol
    llama.py smol "Once upon a time" --weights q8

It writes what `llama generate` writes, on every backend. That program knows more variants of the
architecture. Needs tokenizers 1.0 or later."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import equigrad as eg
from tokenizers import Tokenizer

# The settings of config.json for which no other value is implemented.
FIXED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "rope_scaling": None,
    "rope_parameters": None,
    "attention_bias": False,
    "mlp_bias": False,
}


class Llama:
    def __init__(self, folder: Path, dtype: str | None) -> None:
        config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8-sig"))
        for key, value in FIXED.items():
            if config.get(key, value) != value:
                raise ValueError(f"config.json has a {key} that this example does not implement")
        self.layers, self.eps = config["num_hidden_layers"], config["rms_norm_eps"]
        self.size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = eg.rotary_frequencies(self.size, config.get("rope_theta", 10000))
        ends = config.get("eos_token_id")
        self.ends = ends if isinstance(ends, list) else [ends]

        def type_of(info: eg.TensorInfo) -> Any:
            return eg.float32 if len(info.shape or ()) < 2 else dtype or info.dtype

        with eg.TensorFile(folder) as file:
            self.weights = dict(file.module(type_of, mmap=True).named_parameters())
        is_tied = config.get("tie_word_embeddings")
        self.output = "model.embed_tokens" if is_tied else "lm_head"

    def linear(self, x: eg.Tensor, name: str) -> eg.Tensor:
        return eg.linear(x, self.weights[f"{name}.weight"])

    def norm(self, x: eg.Tensor, name: str) -> eg.Tensor:
        return eg.rms_norm(x, self.weights[f"{name}.weight"], self.eps)

    def logits(self, tokens: eg.Tensor, cache: eg.KVCache) -> eg.Tensor:
        """Adds tokens to the cache, and gives the scores of the one that follows."""
        rotations = eg.rotary_table(cache.positions(len(tokens)), self.frequencies)
        x = self.weights["model.embed_tokens.weight"].lookup(tokens)
        for number in range(self.layers):
            layer = f"model.layers.{number}"
            h = self.norm(x, f"{layer}.input_layernorm")
            q, k, v = (
                self.linear(h, f"{layer}.self_attn.{name}_proj").reshape(len(x), -1, self.size)
                for name in "qkv"
            )
            h = eg.attend_cached(eg.rotary(q, rotations), eg.rotary(k, rotations), v, cache, number)
            x = x + self.linear(h.reshape(len(x), -1), f"{layer}.self_attn.o_proj")
            h = self.norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (self.linear(h, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
            x = x + self.linear(eg.silu(gate) * up, f"{layer}.mlp.down_proj")
        return self.linear(self.norm(x[-1:], "model.norm"), self.output)

    def generate(
        self, prompt: list[int], count: int, temperature: float, seed: int
    ) -> Iterator[int]:
        cache, generator = eg.KVCache(self.layers), eg.Generator(seed)

        @eg.no_grad()
        def next_token(tokens: eg.Tensor) -> eg.Tensor:
            logits = self.logits(tokens, cache)
            top_k = min(40, logits.size)
            return eg.sample(logits, temperature, top_k=top_k, top_p=0.95, generator=generator)

        replayed, tokens = eg.record(next_token), eg.tensor(prompt)
        for _ in range(count):
            tokens = replayed(tokens) if len(tokens) == 1 else next_token(tokens)
            if tokens.item() in self.ends:
                return
            yield tokens.item()


def run(options: argparse.Namespace) -> None:
    path = options.folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_str(path.read_text("utf-8-sig")).compile()
    except ValueError as error:
        raise ValueError(f"{path} is no tokenizer: {error}") from None
    prompt = tokenizer.encode(options.prompt).ids
    if not prompt:
        raise ValueError("the prompt has no tokens")
    llama, stream = Llama(options.folder, options.weights), tokenizer.decode_stream(prompt)
    print(options.prompt, end="", flush=True)
    for token in llama.generate(prompt, options.count, options.temperature, options.seed):
        print(stream.step(token) or "", end="", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the model, as it was downloaded")
    parser.add_argument("prompt", help="the text to continue")
    parser.add_argument("--weights", choices=["float32", "q8"], help="(default: as stored)")
    parser.add_argument("--count", type=int, default=128, help="the most tokens (default: 128)")
    parser.add_argument("--temperature", type=float, default=0.8, help="(default: 0.8)")
    parser.add_argument("--seed", type=int, default=1, help="of the draws (default: 1)")
    try:
        run(parser.parse_args())
    except KeyError as error:
        sys.exit(f"{parser.prog}: the model lacks {error}")
    except (OSError, ValueError, IndexError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
