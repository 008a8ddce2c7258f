#!/usr/bin/env python3
"""Times ONNX models on Equigrad's CPU backend beside ONNX Runtime's.

A machine's speed drifts, so the two take short turns, and a ratio is the median over the pairs of
turns. Each turn is a new process, which loads the model, warms up with two runs, and is timed from
host inputs to host outputs. Peak memory is over what the process held before loading."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

Figures = dict[str, float]


def memory_figure(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(key))


def time_peer(model: Path, threads: int, seconds: float) -> Figures:
    """Gives the figures of `equigrad bench --onnx`, measured in the same way."""
    import onnx
    import onnxruntime

    tensors = map(onnx.load_tensor, model.glob("test_data_set_0/input_*.pb"))
    inputs = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    baseline, start = memory_figure("VmRSS:"), time.perf_counter_ns()
    session = onnxruntime.InferenceSession(model / "model.onnx", options, ["CPUExecutionProvider"])
    load = time.perf_counter_ns() - start

    def run() -> tuple[int, int]:
        processor, wall = time.process_time_ns(), time.perf_counter_ns()
        session.run(None, inputs)
        return time.perf_counter_ns() - wall, time.process_time_ns() - processor

    first, _ = run(), run()
    runs: list[tuple[int, int]] = []
    end = time.perf_counter() + seconds
    while len(runs) < 3 or time.perf_counter() < end:
        runs.append(run())
    return {
        "ns": statistics.median(wall for wall, _ in runs),
        "least_processor_ns": min(processor for _, processor in runs),
        "first_ns": first[0],
        "load_ns": load,
        "peak_bytes": memory_figure("VmHWM:") - baseline,
    }


def take_turn(is_ours: bool, model: Path, threads: int, options: argparse.Namespace) -> Figures:
    settings = {"EQUIGRAD_BACKEND": "cpu", "EQUIGRAD_THREADS": str(threads)}
    environment = {**os.environ, **settings, "OPENBLAS_NUM_THREADS": "1"}
    ours = [options.equigrad, "bench", "--json", "--onnx", str(model)]
    peer = [sys.executable, __file__, "--as-peer", str(model), "--threads", str(threads)]
    command = [*(ours if is_ours else peer), "--seconds", str(options.seconds)]
    figures: Figures = json.loads(subprocess.check_output(command, env=environment))["results"][0]
    return figures


def compare(model: Path, threads: int, options: argparse.Namespace) -> float:
    """Prints a row, and returns our speed over ONNX Runtime's."""
    turns: dict[bool, list[Figures]] = {True: [], False: []}
    for number in range(options.turns):
        for is_ours in (number % 2 == 0, number % 2 != 0):
            turns[is_ours].append(take_turn(is_ours, model, threads, options))
    key = "least_processor_ns" if options.processor else "ns"
    ratios = [peer[key] / ours[key] for ours, peer in zip(turns[True], turns[False], strict=True)]

    def pair(name: str, unit: float, digits: int) -> str:
        ours, peer = (statistics.median(turn[name] for turn in side) for side in turns.values())
        return f"{ours / unit:.{digits}f} / {peer / unit:.{digits}f}"

    ratio = statistics.median(ratios)
    cells = [model.name, str(threads), pair(key, 1e6, 2)]
    cells.append(f"{ratio:.2f} ({min(ratios):.2f}–{max(ratios):.2f})")
    cells += [pair("load_ns", 1e6, 0), pair("first_ns", 1e6, 0), pair("peak_bytes", 2**20, 0)]
    print(f"| {' | '.join(cells)} |", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of models, each in ONNX's test layout")
    parser.add_argument("models", nargs="*", help="their names; by default, all")
    parser.add_argument("--equigrad", default="build/bin/equigrad")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=5, help="for each side (5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of runs in a turn (0.5)")
    parser.add_argument(
        "--processor", action="store_true", help="compare least processor times, on a busy machine"
    )
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        figures = time_peer(options.folder, options.threads[0], options.seconds)
        print(json.dumps({"results": [figures]}))
        return 0

    models = [options.folder / name for name in options.models]
    models = models or sorted(path.parent for path in options.folder.glob("*/model.onnx"))
    if not models or options.turns < 1:
        parser.error("there is nothing to time")
    print("Each pair is Equigrad / ONNX Runtime.\n")
    print("| model | threads | run, ms | speed ratio | loading, ms | first run, ms | peak, MiB |")
    print("|---" * 7 + "|")
    ratios: dict[int, list[float]] = {threads: [] for threads in options.threads}
    status = 0
    for model in models:
        try:
            for threads, found in ratios.items():
                found.append(compare(model, threads, options))
        except subprocess.CalledProcessError:
            print(f"| {model.name} | failed, and is left out |", flush=True)
            status = 1
    print()
    for threads, found in ratios.items():
        if found:
            mean = statistics.geometric_mean(found)
            print(f"Threads: {threads}. Geometric mean {mean:.2f}, least {min(found):.2f}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
