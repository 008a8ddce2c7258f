#!/usr/bin/env python3
"""Times the Python package's InferenceSession.run beside `equigrad bench --onnx`, on the CPU.

A machine's speed drifts, so the two take short turns, and a ratio is the median over the pairs of
turns. Each turn is a new process, which warms up with two runs. A model of one tiny node comes
first, and shows what Python adds to each run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

Figures = dict[str, float]


def write_tiny_model(folder: Path) -> None:
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    x = onnx.numpy_helper.from_array(np.ones(4, np.float32), "x")
    onnx.save_tensor(x, folder / "test_data_set_0" / "input_0.pb")


def time_python(model: Path, seconds: float) -> Figures:
    """Gives the figures of `equigrad bench --onnx`, measured in the same way."""
    from equigrad.onnx import InferenceSession

    session = InferenceSession(model / "model.onnx")
    feed = {}
    for number, port in enumerate(session.get_inputs()):
        tensor = onnx.load_tensor(model / "test_data_set_0" / f"input_{number}.pb")
        feed[tensor.name or port.name] = onnx.numpy_helper.to_array(tensor)

    def run() -> tuple[int, int]:
        processor, wall = time.process_time_ns(), time.perf_counter_ns()
        session.run(None, feed)
        return time.perf_counter_ns() - wall, time.process_time_ns() - processor

    run(), run()
    runs: list[tuple[int, int]] = []
    end = time.perf_counter() + seconds
    while len(runs) < 3 or time.perf_counter() < end:
        runs.append(run())
    return {
        "ns": statistics.median(wall for wall, _ in runs),
        "least_processor_ns": min(processor for _, processor in runs),
    }


def take_turn(is_python: bool, model: Path, threads: int, options: argparse.Namespace) -> float:
    settings = {"EQUIGRAD_BACKEND": "cpu", "EQUIGRAD_THREADS": str(threads)}
    environment = {**os.environ, **settings, "OPENBLAS_NUM_THREADS": "1"}
    python = [sys.executable, __file__, "--one-turn", str(model)]
    c = [options.equigrad, "bench", "--json", "--onnx", str(model)]
    command = [*(python if is_python else c), "--seconds", str(options.seconds)]
    figures: Figures = json.loads(subprocess.check_output(command, env=environment))["results"][0]
    return figures["least_processor_ns" if options.processor else "ns"]


def compare(model: Path, threads: int, options: argparse.Namespace) -> None:
    turns: dict[bool, list[float]] = {True: [], False: []}
    for number in range(options.turns):
        for is_python in (number % 2 == 0, number % 2 != 0):
            turns[is_python].append(take_turn(is_python, model, threads, options))
    ratios = [c / python for python, c in zip(turns[True], turns[False], strict=True)]
    cells = [model.name, str(threads)]
    cells += [f"{statistics.median(side) / 1e6:.4g}" for side in turns.values()]
    cells.append(f"{statistics.median(ratios):.3f} ({min(ratios):.3f}–{max(ratios):.3f})")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of models, each in ONNX's test layout")
    parser.add_argument("models", nargs="*", help="their names; by default, all")
    parser.add_argument("--equigrad", default="build/bin/equigrad", help="of the package's build")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=5, help="for each side (5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of runs in a turn (0.5)")
    parser.add_argument(
        "--processor", action="store_true", help="compare least processor times, on a busy machine"
    )
    parser.add_argument("--one-turn", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one_turn:
        print(json.dumps({"results": [time_python(options.folder, options.seconds)]}))
        return 0

    models = [options.folder / name for name in options.models]
    models = models or sorted(path.parent for path in options.folder.glob("*/model.onnx"))
    if not models or options.turns < 1:
        parser.error("there is nothing to time")
    print("| model | threads | Python, ms | C, ms | Python's speed over C's |")
    print("|---" * 5 + "|")
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        write_tiny_model(tiny := Path(folder, "one node"))
        for model in (tiny, *models):
            try:
                for threads in options.threads:
                    compare(model, threads, options)
            except subprocess.CalledProcessError:
                print(f"| {model.name} | failed, and is left out |", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
