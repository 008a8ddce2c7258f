"""Times PyTorch eager, in float32, on the work of `transformer` and of `llama bench`."""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

STEPS_PER_TIMING = 4


def scramble(count: int, salt: int) -> Tensor:
    i = torch.arange(count)
    return (i * i + salt * 40503) % 2**31 * 2654435761 % 2**32


class Transformer:
    """The model of transformer.c. Its parameters are made as they are first used."""

    def __init__(self, sizes: argparse.Namespace) -> None:
        self.sizes = sizes
        self.parameters: list[Tensor] = []
        self.used = 0

    def take(self, *shape: int, mean: float = 0, spread: float = 0) -> Tensor:
        if self.used == len(self.parameters):
            noise = (scramble(torch.Size(shape).numel(), self.used) >> 8) * 2.0**-23 - 1
            values = (mean + spread * noise).reshape(shape)
            self.parameters.append(values.to(self.sizes.device).requires_grad_())
        self.used += 1
        return self.parameters[self.used - 1]

    def matrix(self, rows: int, columns: int) -> Tensor:
        return self.take(rows, columns, spread=2**-5)

    def linear(self, x: Tensor, outputs: int) -> Tensor:
        return functional.linear(x, self.matrix(outputs, x.shape[-1]), self.take(outputs))

    def normalize(self, x: Tensor) -> Tensor:
        width = self.sizes.width
        return functional.layer_norm(x, (width,), self.take(width, mean=1), self.take(width))

    def loss(self, tokens: Tensor, labels: Tensor) -> Tensor:
        sizes, self.used = self.sizes, 0
        x = functional.embedding(tokens, self.matrix(sizes.vocabulary, sizes.width))
        x = x + self.matrix(sizes.length, sizes.width)
        for _ in range(sizes.layers):
            normal = self.normalize(x)
            q, k, v = (
                self.linear(normal, sizes.width).unflatten(2, (sizes.heads, -1)).transpose(1, 2)
                for _ in range(3)
            )
            heard = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.linear(heard.transpose(1, 2).flatten(2), sizes.width)
            inner = functional.gelu(self.linear(self.normalize(x), 4 * sizes.width))
            x = x + self.linear(inner, sizes.width)
        scores = self.linear(self.normalize(x), sizes.vocabulary)
        return functional.cross_entropy(scores.flatten(0, 1), labels.flatten())


def train(sizes: argparse.Namespace) -> None:
    """The batches are on the device beforehand, so that no copy makes the host wait."""
    model = Transformer(sizes)
    batches = []
    for step in range(sizes.steps):
        tokens = (scramble(sizes.batch * sizes.length, step) >> 8) % sizes.vocabulary
        tokens = tokens.reshape(sizes.batch, sizes.length).to(sizes.device)
        batches.append((tokens, (7 * tokens + 1) % sizes.vocabulary))
    model.loss(*batches[0])
    optimiser = torch.optim.AdamW(model.parameters, lr=3e-4, fused=True)
    times, last_loss = [], 0.0
    for first in range(0, sizes.steps, STEPS_PER_TIMING):
        start, timed = time.perf_counter(), batches[first : first + STEPS_PER_TIMING]
        for batch in timed:
            loss = model.loss(*batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters, 1.0)
            optimiser.step()
            optimiser.zero_grad()
        last_loss = loss.item()
        times.append((time.perf_counter() - start) / len(timed))
    print(f"training {statistics.median(times) * 1e3:10.4f} ms {last_loss:.6f} loss")


class Llama:
    """A model in the shapes of a config.json, with random weights and a cache of fixed size."""

    def __init__(self, folder: Path, capacity: int, device: str) -> None:
        def matrix(rows: int, columns: int) -> Tensor:
            return torch.randn(rows, columns, device=device) * 0.02

        config = json.loads((folder / "config.json").read_text())
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.groups = config["num_key_value_heads"]
        self.head = width // config["num_attention_heads"]
        keys = self.groups * self.head
        shapes = [(width, width), (keys, width), (keys, width), (width, width)]
        shapes += [(inner, width), (inner, width), (width, inner)]
        self.embedding = matrix(config["vocab_size"], width)
        self.layers = [[matrix(*s) for s in shapes] for _ in range(config["num_hidden_layers"])]
        self.gain = torch.ones(width, device=device)
        self.caches = torch.zeros(
            len(self.layers), 2, 1, self.groups, capacity, self.head, device=device
        )
        frequencies = 1e4 ** (torch.arange(0, self.head, 2, device=device) / -self.head)
        angles = torch.outer(torch.arange(capacity, device=device), frequencies)
        self.cosines = angles.cos().repeat(1, 2)
        self.sines = torch.cat((-angles.sin(), angles.sin()), 1)

    def normalize(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, self.gain.shape, self.gain, 1e-6)

    def logits(self, token: int, place: int) -> Tensor:
        def rotate(x: Tensor) -> Tensor:
            return torch.addcmul(x * cosines, x.roll(self.head // 2, -1), sines)

        x, cosines, sines = self.embedding[token], self.cosines[place], self.sines[place]
        for (q, k, v, mix, gate, up, down), (keys, values) in zip(
            self.layers, self.caches, strict=True
        ):
            normal = self.normalize(x)
            keys[0, :, place] = rotate(k.mv(normal).view(self.groups, self.head))
            values[0, :, place] = v.mv(normal).view(self.groups, self.head)
            # The heads that share their keys stand as the queries of one head.
            queries = rotate(q.mv(normal).view(1, self.groups, -1, self.head))
            heard = functional.scaled_dot_product_attention(
                queries, keys[:, :, : place + 1], values[:, :, : place + 1]
            )
            x = x.addmv(mix, heard.flatten())
            normal = self.normalize(x)
            x = x.addmv(down, functional.silu(gate.mv(normal)) * up.mv(normal))
        return self.embedding.mv(self.normalize(x))


def decode(options: argparse.Namespace) -> None:
    """Each token's logits are read, and a first run warms up."""
    model = Llama(options.folder, options.count, options.device)
    times = []
    for _ in range(options.runs + 1):
        start = time.perf_counter()
        with torch.inference_mode():
            for place in range(options.count):
                model.logits(place * 2654435761 % len(model.embedding), place).cpu()
        times.append((time.perf_counter() - start) / options.count)
    print(f"decoding {statistics.median(times[1:]) * 1e3:10.4f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    tasks = parser.add_subparsers(required=True)
    training, decoding = tasks.add_parser("train"), tasks.add_parser("decode")
    training.set_defaults(task=train)
    for size in ("layers", "width", "heads", "vocabulary", "length", "batch", "steps"):
        training.add_argument(f"--{size}", type=int, required=True)
    decoding.set_defaults(task=decode)
    decoding.add_argument("folder", type=Path)
    for size in ("count", "runs"):
        decoding.add_argument(f"--{size}", type=int, required=True)
    options = parser.parse_args()
    torch.set_float32_matmul_precision("highest")
    options.task(options)


if __name__ == "__main__":
    main()
