#!/usr/bin/env python3
"""Times the Python package beside PyTorch, beside our C programs, and beside NumPy's import.

A machine's speed drifts, so the two sides take short turns, and a ratio is the median over the
pairs of turns. python_onnx.py times ONNX sessions."""

import argparse
import compileall
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import equigrad as eg
import numpy as np

ROOT = Path(__file__).parents[2]
TINY_OPS, TINY_ELEMENTS = 1000, 8

Step = Callable[[], Any]
Timer = Callable[[], float]


def tiny_graphs() -> tuple[Step, Step]:
    """`equigrad bench`'s tiny graph, from a host array to its value and gradient on the host."""
    import torch

    data = np.linspace(-1, 1, TINY_ELEMENTS, dtype=np.float32)

    def chain(library: Any, x: Any) -> Any:
        for _ in range(TINY_OPS // 4):
            x = library.tanh(1 - library.sin(0.9 * x))
        return x

    def ours() -> Any:
        x = eg.tensor(data)
        y = chain(eg, x)
        return eg.vjp(y, x, data).numpy(), y.numpy()

    def theirs() -> Any:
        x = torch.from_numpy(data).requires_grad_()
        y = chain(torch, x)
        return torch.autograd.grad(y, x, torch.from_numpy(data))[0].numpy(), y.detach().numpy()

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4, atol=1e-30)
    return ours, theirs


def training_steps(records: bool) -> tuple[Step, Step]:
    """A step of Adam on a small network: 16 examples, through layers of 32, 64 and 10."""
    import torch

    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(16, 32)).astype(np.float32), rng.integers(10, size=16)

    def step_of(library: Any, loss_of: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        nn = library.nn
        net = nn.Sequential(nn.Linear(32, 64), nn.Tanh(), nn.Linear(64, 10))
        trainer = library.optim.Adam(net.parameters())

        def step(x: Any, labels: Any) -> Any:
            trainer.zero_grad()
            loss = loss_of(net(x), labels)
            loss.backward()
            trainer.step()
            return loss

        return step

    ours = step_of(eg, lambda scores, labels: eg.cross_entropy(scores, labels).mean())
    ours = eg.record(ours) if records else ours
    theirs = step_of(torch, torch.nn.functional.cross_entropy)
    return (
        lambda: ours(eg.tensor(x), eg.tensor(labels)).item(),
        lambda: theirs(torch.from_numpy(x), torch.from_numpy(labels)).item(),
    )


def timer_of(step: Step, seconds: float) -> Timer:
    def take_turn() -> float:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            step()
            count += 1
        return elapsed / count

    return take_turn


def tree_timer(command: list[Any], hashes: set[str]) -> Timer:
    def take_turn() -> float:
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        hashes.update(re.findall(r"weights: (\w+)", text))
        return 1 / float(re.findall(r"([\d.]+) trees/s", text)[-1])

    return take_turn


def import_timer(name: str) -> Timer:
    program = f"import time; t = time.perf_counter(); import {name}; print(time.perf_counter() - t)"
    return lambda: float(subprocess.check_output([sys.executable, "-c", program]))


def compare(label: str, peer: str, timers: list[Timer], turns: int, per: int = 1) -> None:
    pairs = [[timer() / per for timer in timers] for _ in range(turns)]
    ours, theirs = (statistics.median(side) * 1e6 for side in zip(*pairs, strict=True))
    ratio = statistics.median(b / a for a, b in pairs)
    print(f"{label:28} {ours:10.2f} us   {peer:8} {theirs:10.2f} us   {ratio:6.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.3, help="of a turn")
    parser.add_argument("--trees", type=Path, help="a treebank, on which to train both Tree-LSTMs")
    parser.add_argument("--tree-program", type=Path, default=ROOT / "build/bin/tree")
    options = parser.parse_args()

    import torch

    torch.set_num_threads(int(os.environ.get("EQUIGRAD_THREADS") or torch.get_num_threads()))
    print(f"{eg.current_device().name}; PyTorch {torch.__version__}")
    for label, steps, per in [
        ("tiny graph, for each op", tiny_graphs(), TINY_OPS),
        ("training step", training_steps(records=False), 1),
        ("recorded training step", training_steps(records=True), 1),
    ]:
        timers = [timer_of(step, options.seconds) for step in steps]
        compare(label, "PyTorch", timers, options.turns, per)
    compileall.compile_dir(Path(eg.__file__).parent, quiet=1)  # as pip does
    compare("import", "NumPy", [import_timer("equigrad"), import_timer("numpy")], options.turns)
    if options.trees:
        hashes: set[str] = set()
        programs = [[sys.executable, ROOT / "examples/python/tree.py"], [options.tree_program]]
        arguments = [options.trees, "--steps", "200"]
        timers = [tree_timer([*program, *arguments], hashes) for program in programs]
        compare("Tree-LSTM, for each tree", "C", timers, options.turns)
        if len(hashes) != 1:
            sys.exit(f"the programs ended with other weights: {sorted(hashes)}")


if __name__ == "__main__":
    main()
