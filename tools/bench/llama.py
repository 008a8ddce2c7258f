#!/usr/bin/env python3
"""Times `llama` beside llama.cpp and PyTorch, in turns, and prints medians as Markdown tables.

  llama.py --llama-bench PATH --pair bf16 FOLDER BF16.gguf --pair q8 Q8_FOLDER Q8_0.gguf
  llama.py --pytorch PYTHON FOLDER

Make the narrow folders with `llama quantize`. q8 and q4 run with integer products, as in llama.cpp.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from math import nan
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
Figures = dict[str, float]


def run(threads: int, *command: object) -> tuple[str, float]:
    """The standard output, and the peak of resident memory in MiB."""
    settings = {"EQUIGRAD_BACKEND": "cpu", "EQUIGRAD_THREADS": str(threads)}
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(words, stdout=output, stderr=errors, env=os.environ | settings)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read()[-2000:]}")
        return output.read(), usage.ru_maxrss / 1024


def in_turns(rounds: int, *sides: Callable[[], Figures]) -> list[Figures]:
    """Each side's medians, but a limit's best. The order reverses every round, to favour none."""
    results: list[list[Figures]] = [[] for _ in sides]
    for number in range(rounds):
        for side, figures in list(zip(sides, results))[:: -1 if number % 2 else 1]:
            figures.append(side())
    return [
        {key: (max if key.endswith("limit") else median)([r[key] for r in side]) for key in side[0]}
        for side in results
    ]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def bench(options: Any, folder: str, threads: int, *more: object) -> Figures:
    command = [options.bin / "llama", "bench", folder, "--json", "--runs", options.runs, *more]
    printed, peak = run(threads, *command, "--cache", options.cache)
    return dict(json.loads(printed), peak=peak)


def llama_bench(options: Any, gguf: str, threads: int) -> Figures:
    sizes = ["-p", options.prompt, "-n", options.count, "-r", options.runs, "-t", threads]
    printed, peak = run(threads, options.llama_bench, "-m", gguf, *sizes, "-o", "json")
    tests = {test["n_gen"] > 0: median(test["samples_ts"]) for test in json.loads(printed)}
    return {"prompt_rate": tests[False], "generate_rate": tests[True], "peak": peak}


def limits(options: Any, folder: str, threads: int, uses_integers: bool) -> Figures:
    """Generating must read each weight that it multiplies by; a prompt must do its products."""
    config = json.loads(Path(folder, "config.json").read_text())
    width, heads, layers = (
        config[key] for key in ("hidden_size", "num_attention_heads", "num_hidden_layers")
    )
    size = config.get("head_dim") or width // heads
    keys_and_values = 2 * width * size * config.get("num_key_value_heads", heads)
    layer = keys_and_values + 2 * width * size * heads + 3 * width * config["intermediate_size"]
    table = width * config["vocab_size"]
    stored = sum(path.stat().st_size for path in Path(folder).glob("model*.safetensors"))
    unread = 0 if config.get("tie_word_embeddings") else table / (2 * table + layers * layer)
    read = int(stored * (1 - unread))
    found = json.loads(run(threads, options.bin / "llama_limits", threads, read)[0])

    square = json.loads(
        run(
            1,
            options.bin / "equigrad",
            "bench",
            "--json",
            "matmul.256.t2" if threads > 1 else "matmul.256",
        )[0]
    )
    result = square["results"][0]
    floats = result["limit"]["gigaflops"] * 1e9 / 2 * threads / result["threads"]
    products = found["int8_products_per_second"] if uses_integers else floats
    attention = (layers - 1) * heads * size * options.prompt
    weights = (layers - 1) * layer + keys_and_values
    return {
        "generate_rate_limit": found["bytes_per_second"] / read,
        "prompt_rate_limit": 1 / (weights / products + attention / floats) if products else nan,
    }


def beside_llama_cpp(options: Any) -> None:
    print_head(
        "tokens/s",
        "type",
        "threads",
        "ours",
        "llama.cpp",
        "ratio",
        "limit",
        "our share",
        "peak MiB: ours, theirs",
    )
    for kind, folder, gguf in options.pair:
        for threads in options.threads:
            uses_integers = kind in ("q8", "q4")
            more = ["--prompt", options.prompt, "--count", options.count]
            more += ["--activations", "int8" if uses_integers else "f32"]
            ours, theirs, most = in_turns(
                options.rounds,
                partial(bench, options, folder, threads, *more),
                partial(llama_bench, options, gguf, threads),
                partial(limits, options, folder, threads, uses_integers),
            )
            peaks = f"{ours['peak']:.0f}, {theirs['peak']:.0f}"
            for key, name in (
                ("prompt_rate", f"prompt of {options.prompt}"),
                ("generate_rate", "generating"),
            ):
                a, b, limit = ours[key], theirs[key], most[f"{key}_limit"]
                figures = f"{a:.1f} {b:.1f} {a / b:.2f}x {limit:.0f} {a / limit:.0%}"
                print_row(name, kind, threads, *figures.split(), peaks)


def timed_steps(threads: int, *command: object) -> Figures:
    """Leaves out the first step, which allocates."""
    printed, peak = run(threads, *command)
    seconds = [float(time) for time in re.findall(r"(\S+) s$", printed, re.MULTILINE)]
    return {"seconds": median(seconds[1:]), "peak": peak}


def our_side(options: Any, task: str, threads: int) -> Figures:
    folder = options.pytorch[1]
    if task == "prompt":
        figures = bench(options, folder, threads, "--prompt", options.long_prompt, "--count", 0)
        return {"seconds": options.long_prompt / figures["prompt_rate"], "peak": figures["peak"]}
    command = [options.bin / "llama", "finetune", folder, HERE.parents[1] / "docs/numerics.md"]
    command += ["--length", options.length, "--steps", options.runs + 1]
    return timed_steps(threads, *command, *(["--full"] if task == "full" else []))


def beside_pytorch(options: Any) -> None:
    python, folder = options.pytorch
    print_head("seconds", "tokens", "threads", "ours", "PyTorch", "ratio", "peak MiB: ours, theirs")
    for task in options.tasks:
        tokens = options.long_prompt if task == "prompt" else options.length
        for threads in options.threads:
            peer = [python, HERE / "llama_pytorch.py", folder, task, tokens, options.runs, threads]
            ours, theirs = in_turns(
                options.rounds,
                partial(our_side, options, task, threads),
                partial(timed_steps, threads, *peer),
            )
            a, b = ours["seconds"], theirs["seconds"]
            peaks = f"{ours['peak']:.0f}, {theirs['peak']:.0f}"
            print_row(task, tokens, threads, f"{a:.3f}", f"{b:.3f}", f"{b / a:.2f}x", peaks)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--bin", type=Path, default=HERE.parents[1] / "build/bin", help="our programs' folder")
    add("--llama-bench", metavar="PATH", default="llama-bench")
    add("--pair", nargs=3, action="append", metavar=("TYPE", "FOLDER", "GGUF"))
    add("--pytorch", nargs=2, metavar=("PYTHON", "FOLDER"))
    add(
        "--tasks",
        nargs="+",
        choices=["prompt", "lora", "full"],
        default=["prompt", "lora", "full"],
        help="beside PyTorch",
    )
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=3, help="turns of each program (3)")
    add("--runs", type=int, default=2, help="timed runs in a turn, after a warm-up (2)")
    add("--prompt", type=int, default=512)
    add("--count", type=int, default=128)
    add("--long-prompt", type=int, default=4096)
    add("--length", type=int, default=256, help="tokens in a training step (256)")
    add("--cache", default="f32", help="our cache's type; llama.cpp's is float16")
    options = parser.parse_args()
    if not options.pair and not options.pytorch:
        parser.error("give --pair or --pytorch")
    if options.pair:
        beside_llama_cpp(options)
    if options.pytorch:
        beside_pytorch(options)


if __name__ == "__main__":
    main()
