#!/usr/bin/env python3
"""Trains a small transformer on the characters of a text file, and then lets it write.

    transformer.py book.txt --steps 2000 --prompt "It was"

The text that it writes, and the hash at the end, are the same on every backend. Needs tqdm."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import equigrad as eg
import numpy as np
from equigrad import nn
from numpy.typing import NDArray
from tqdm import trange

HEAD_SIZE = 16


class Block(nn.Module):
    def __init__(self, number: int, width: int, context: int) -> None:
        self.number, self.context = number, context
        self.attention_norm, self.mlp_norm = nn.RMSNorm(width), nn.RMSNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: eg.Tensor, rotations: eg.Tensor, cache: eg.KVCache | None) -> eg.Tensor:
        heads = self.qkv(self.attention_norm(x)).reshape(*x.shape[:-1], -1, HEAD_SIZE)
        q, k, v = eg.split(heads, 3, axis=-2)
        q, k = eg.rotary(q, rotations), eg.rotary(k, rotations)
        if cache is None:
            heard = eg.attend(q, k, v, causal=True)
        else:  # the window lets it write on past the length that it was trained with
            heard = eg.attend_cached(q, k, v, cache, self.number, window=self.context)
        x = x + self.mix(heard.reshape(x.shape))
        y: eg.Tensor = x + self.mlp(self.mlp_norm(x))
        return y


class Transformer(nn.Module):
    def __init__(self, characters: int, width: int, layers: int, context: int) -> None:
        self.embedding = nn.Embedding(characters, width)
        self.blocks = [Block(number, width, context) for number in range(layers)]
        self.head = nn.Sequential(nn.RMSNorm(width), nn.Linear(width, characters))

    def forward(self, tokens: eg.Tensor, cache: eg.KVCache | None = None) -> eg.Tensor:
        count = tokens.shape[-1]
        positions = eg.arange(count) if cache is None else cache.positions(count)
        rotations = eg.rotary_table(positions, eg.rotary_frequencies(HEAD_SIZE))
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, rotations, cache)
        logits: eg.Tensor = self.head(x)
        return logits


def train(model: Transformer, text: NDArray[np.int32], options: argparse.Namespace) -> float:
    """Gives the mean loss of the last tenth of the steps."""
    optimizer = eg.optim.AdamW(model, clip_norm=1.0)

    @eg.record
    def step(tokens: eg.Tensor) -> eg.Tensor:
        loss = eg.cross_entropy(model(tokens[:, :-1]), tokens[:, 1:]).mean()
        loss.backward()
        optimizer.step()
        return loss

    passages = np.lib.stride_tricks.sliding_window_view(text, options.context + 1)
    starts = np.random.RandomState(options.seed)  # whose draws NumPy never changes
    losses = []
    for number in (bar := trange(options.steps, desc="training", disable=None)):
        optimizer.lr = options.lr * (1 - number / options.steps)
        batch = eg.tensor(passages[starts.randint(len(passages), size=options.batch)])
        losses.append(step(batch).item())
        bar.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    return float(np.mean(losses[len(losses) * 9 // 10 :]))


def write(model: Transformer, prompt: list[int], count: int, temperature: float) -> Iterator[int]:
    cache = eg.KVCache(len(model.blocks))

    @eg.record
    @eg.no_grad()
    def next_token(tokens: eg.Tensor) -> eg.Tensor:
        return eg.sample(model(tokens, cache)[-1:], temperature)

    tokens = eg.tensor(prompt)
    for _ in range(count):
        tokens = next_token(tokens)
        yield tokens.item()


def run(options: argparse.Namespace) -> None:
    try:
        text = options.text.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{options.text} is not UTF-8, at byte {error.start}") from None
    if len(text) <= options.context:
        raise ValueError(f"{options.text} must be longer than --context, {options.context}")
    if options.width % HEAD_SIZE:
        raise ValueError(f"--width must be a multiple of {HEAD_SIZE}")
    characters, prompt = sorted(set(text)), options.prompt or text[0]
    numbers = {character: number for number, character in enumerate(characters)}
    if unknown := [character for character in prompt if character not in numbers]:
        raise ValueError(f"the prompt has {unknown[0]!r}, which the text lacks")

    eg.manual_seed(options.seed)
    model = Transformer(len(characters), options.width, options.layers, options.context)
    loss = train(model, np.fromiter(map(numbers.get, text), np.int32), options)
    print(f"loss: {loss:.4f}\n{prompt}", end="")
    for token in write(model, [numbers[c] for c in prompt], options.count, options.temperature):
        print(characters[token], end="", flush=True)
    print(f"\nweights: {model.hash():016x}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("text", type=Path, help="a file of UTF-8")
    settings: list[tuple[str, Callable[[str], object], object, str]] = [
        ("steps", positive, 1000, "of training"),
        ("batch", positive, 16, "the passages in a step"),
        ("context", positive, 64, "the characters in a passage"),
        ("width", positive, 128, "of a character's vector"),
        ("layers", positive, 3, "of the model"),
        ("lr", float, 0.003, "the first learning rate, which falls to 0"),
        ("seed", int, 1, "of the weights and the draws"),
        ("prompt", str, None, "what the writing starts with"),
        ("count", positive, 400, "the characters to write"),
        ("temperature", float, 0.7, "0 always takes the likeliest character"),
    ]
    for name, kind, default, meaning in settings:
        note = "" if default is None else f" (default: {default})"
        parser.add_argument(f"--{name}", type=kind, default=default, help=meaning + note)
    try:
        run(parser.parse_args())
    except (OSError, ValueError, FloatingPointError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
