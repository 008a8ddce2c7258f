"""pytorch.py ELEMENTS [DEVICE]: times PyTorch, as `equigrad bench --resident` times us."""

import math
import statistics
import sys
import time
from collections.abc import Callable

import torch

ROUNDS = 11
CALLS_PER_TIMING = 8


def milliseconds(call: Callable[[], object], device: str) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(CALLS_PER_TIMING):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / CALLS_PER_TIMING * 1e3


def main(elements: str, device: str = "cuda") -> None:
    x = torch.rand(int(elements), device=device) * 10 - 5
    copy = torch.empty_like(x)
    workloads: dict[str, Callable[[], object]] = {
        "copy": lambda: copy.copy_(x),
        "mul_const": lambda: x * 1.5,
        "round": x.round,
        "sin": x.sin,
        "tanh": x.tanh,
        "asinh": x.asinh,
        "sum": x.sum,
        "argmax": lambda: torch.zeros_like(x).scatter_(0, x.argmax(0, keepdim=True), 1.0),
        "cumsum": lambda: x.cumsum(0),
    }
    for name, call in workloads.items():
        print(f"{name:<10} {milliseconds(call, device):10.4f} ms")

    side = math.ceil(math.sqrt(int(elements) / 8))
    a, b = torch.rand(2, side, side, device=device) * 2 - 1
    for name, precision in (("matmul", "highest"), ("matmul.tf32", "high")):
        torch.set_float32_matmul_precision(precision)
        print(f"{name:<10} {milliseconds(lambda: a @ b, device):10.4f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
