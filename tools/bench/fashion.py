"""The twin of examples/fashion.c in PyTorch, to compare the time of an epoch.

The model, the batches, the clipping, Adam and its schedule are the example's defaults. PyTorch gets
its fused Adam, and its pixels as floats before the clock starts.
"""

import argparse
import gzip
import os
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH, HIDDEN, CLASSES = 128, 256, 10
RATE, DROPOUT, CLIP_NORM = 0.002, 0.1, 5.0


def read_bytes(path: Path, header: int) -> Tensor:
    data = bytearray(gzip.decompress(path.read_bytes()))
    return torch.frombuffer(data, dtype=torch.uint8, offset=header)


def read_images(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    labels = read_bytes(folder / f"{part}-labels-idx1-ubyte.gz", 8).long()
    pixels = read_bytes(folder / f"{part}-images-idx3-ubyte.gz", 16)
    return pixels.reshape(len(labels), -1) / 255, labels


def dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-clipping", action="store_true", help="spare PyTorch the norm")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(int(os.environ.get("EQUIGRAD_THREADS") or len(os.sched_getaffinity(0))))
    print(f"torch {torch.__version__}, threads: {torch.get_num_threads()}")

    pixels, labels = read_images(options.folder, "train")
    test_pixels, test_labels = read_images(options.folder, "t10k")
    model = nn.Sequential(
        dense(pixels.shape[1], HIDDEN), nn.ReLU(), nn.Dropout(DROPOUT), dense(HIDDEN, CLASSES)
    )
    weights = list(model.parameters())
    adam = torch.optim.Adam(weights, fused=True)
    step = 0
    for epoch in range(1, options.epochs + 1):
        model.train()
        started, total = time.perf_counter(), 0.0
        batches = torch.randperm(len(labels)).split(BATCH)
        for batch in batches:
            adam.param_groups[0]["lr"] = RATE * (1 - step / (len(batches) * options.epochs))
            loss = functional.cross_entropy(model(pixels.index_select(0, batch)), labels[batch])
            adam.zero_grad()
            torch.autograd.backward(loss)
            if not options.no_clipping:
                nn.utils.clip_grad_norm_(weights, CLIP_NORM, foreach=True)
            adam.step()
            total += loss.item() * len(batch)
            step += 1
        seconds = time.perf_counter() - started
        print(
            f"epoch {epoch}: loss {total / len(labels):.4f}, {seconds:.2f} s, "
            f"{len(labels) / seconds:.0f} images/s"
        )
        model.eval()
        with torch.no_grad():
            accuracy = (model(test_pixels).argmax(1) == test_labels).double().mean().item()
        print(f"test accuracy: {accuracy:.4f}", flush=True)


if __name__ == "__main__":
    main()
