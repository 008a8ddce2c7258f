#!/usr/bin/env python3
"""onnx_nodes.py EQUIGRAD BACKENDS FOLDER: runs those of ONNX's node tests that use only tensors.

They are generated into FOLDER, unless it exists. Each must pass, or be refused by name."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx

RANDOM_OPS = re.compile("Random|Bernoulli|Multinomial|Dropout")
TESTS_IN_A_PROCESS = 150


def generate(folder: Path) -> None:
    from onnx.backend.test.case.node import collect_testcases

    partial = folder.with_name(folder.name + ".partial")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases: list[Any] = collect_testcases(None)  # type: ignore[arg-type,unused-ignore]
    for case in cases:
        graph = case.model.graph
        if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
            continue
        for number, (inputs, outputs) in enumerate(case.data_sets):
            place = partial / case.name / f"test_data_set_{number}"
            place.mkdir(parents=True, exist_ok=True)
            sides = {"input": (inputs, graph.input), "output": (outputs, graph.output)}
            for kind, (values, ports) in sides.items():
                for index, (value, port) in enumerate(zip(values, ports, strict=False)):
                    if not isinstance(value, onnx.TensorProto):
                        value = onnx.numpy_helper.from_array(np.asarray(value), port.name)
                    onnx.save_tensor(value, place / f"{kind}_{index}.pb")
        onnx.save(case.model, partial / case.name / "model.onnx")
    partial.rename(folder)


def passes_exactly(tool: str, backends: str, test: Path) -> bool:
    """Two inverse transforms expect NumPy's float32 rounding error, 1.9e-7, where the result is 0.
    They are held to float64's result instead, at the same tolerance."""
    if test.name not in ("test_dft_inverse", "test_dft_inverse_opset19"):
        return False
    with tempfile.TemporaryDirectory() as folder:
        data = shutil.copytree(test, Path(folder, "test")) / "test_data_set_0"
        x = onnx.numpy_helper.to_array(onnx.load_tensor(data / "input_0.pb")).astype(np.float64)
        y = np.fft.ifft(x[..., 0] + 1j * x[..., 1], axis=1)
        exact = np.stack([y.real, y.imag], -1).astype(np.float32)
        onnx.save_tensor(onnx.numpy_helper.from_array(exact), data / "output_0.pb")
        command = [tool, "check", "--backends", backends, "--onnx", str(data.parent)]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def verdict(tool: str, test: Path, rows: list[Any], failures: list[Any]) -> tuple[str, str]:
    if errors := [row["error"] for row in rows if row["error"]]:
        listing = subprocess.run([tool, "inspect", test], capture_output=True, check=False).stdout
        lacked = listing.decode().partition("not supported:\n")[2].strip()
        return ("refused by name", lacked) if lacked else ("wrong", errors[0])
    if not failures:
        return ("passed", "") if rows else ("wrong", "it did not run")
    nodes = onnx.load(test / "model.onnx").graph.node
    if any(RANDOM_OPS.match(node.op_type) for node in nodes) and all(
        failure["kind"] == "expectation" and "element" in failure for failure in failures
    ):
        return "expect NumPy's draws", ""
    return "wrong", f"{failures[0]['device']}: {failures[0]['message']}"


def judge(tool: str, backends: str, tests: list[Path]) -> list[tuple[str, str]]:
    """A verdict and its cause for each test. A crash is traced by halving the list."""
    command = [tool, "check", "--backends", backends, "--json", "-", "--onnx", *map(str, tests)]
    run = subprocess.run(command, capture_output=True, check=False)
    if run.returncode < 0 and len(tests) == 1:
        return [("wrong", f"ended by signal {-run.returncode}")]
    if run.returncode < 0:
        half = len(tests) // 2
        return judge(tool, backends, tests[:half]) + judge(tool, backends, tests[half:])
    report = json.loads(run.stdout)
    if not report["models"]:
        sys.exit(report["error"])

    def part_of(test: Path, entries: list[Any], key: str) -> list[Any]:
        return [entry for entry in entries if f"{entry[key]}/".startswith(f"{test}/")]

    return [
        verdict(
            tool,
            test,
            part_of(test, report["models"], "model"),
            part_of(test, report["failures"], "found_in"),
        )
        for test in tests
    ]


def main(tool: str, backends: str, folder: Path) -> int:
    if not folder.exists():
        print(f"Generating the tests of onnx {onnx.__version__} in {folder}", flush=True)
        generate(folder)
    tests = sorted(path.parent for path in folder.glob("*/model.onnx"))
    parts = [tests[i : i + TESTS_IN_A_PROCESS] for i in range(0, len(tests), TESTS_IN_A_PROCESS)]
    verdicts: Counter[str] = Counter()
    lacks: Counter[str] = Counter()
    # Two processes must not share PoCL's cache.
    with ThreadPoolExecutor(1 if "opencl" in backends else os.cpu_count()) as pool:
        results = pool.map(lambda part: judge(tool, backends, part), parts)
        for part, result in zip(parts, results, strict=True):
            for test, (kind, cause) in zip(part, result, strict=True):
                if kind == "wrong" and passes_exactly(tool, backends, test):
                    kind = "expect NumPy's rounding"
                verdicts[kind] += 1
                if kind == "refused by name":
                    lacks.update(line.strip() for line in cause.splitlines())
                elif kind != "passed":
                    print(f"{kind}: {test.name} {cause}", flush=True)
            print(f"{verdicts.total()} of {len(tests)}", file=sys.stderr)
    print("\nWhat the refused tests need:")
    for lack, count in lacks.most_common():
        print(f"{count:6}  {lack}")
    kinds = [
        "passed",
        "refused by name",
        "expect NumPy's draws",
        "expect NumPy's rounding",
        "wrong",
    ]
    print(f"\n{len(tests)} tests on {backends}: " + ", ".join(f"{verdicts[k]} {k}" for k in kinds))
    return 1 if verdicts["wrong"] or not verdicts["passed"] else 0


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
