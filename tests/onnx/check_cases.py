#!/usr/bin/env python3
"""check_cases.py EQUIGRAD BACKENDS FOLDER: runs `check --onnx` on what make_cases.py wrote.

Cases that have one tolerance share a process, and so share its compiled kernels."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any


def problem_of(case: dict[str, Any], row: dict[str, Any], failures: list[str]) -> str | None:
    if case["refused"] is not None:
        if row["error"] and re.search(case["refused"], row["error"]):
            return None
        return f"wanted the error /{case['refused']}/, but got: {row['error'] or row['status']}"
    return None if row["status"] == "passed" else row["error"] or "\n    ".join(failures)


def check(command: list[str], folder: Path, cases: list[dict[str, Any]]) -> int:
    """Prints each problem, and returns their number."""
    by_folder = {case["folder"]: case for case in cases}
    command = [*command, "--json", "-", "--onnx", *(str(folder / name) for name in by_folder)]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not run.stdout or run.returncode not in (0, 1, 2):
        print(f"{run.stderr[-3000:]}\nequigrad ended with status {run.returncode}")
        return 1
    report = json.loads(run.stdout)
    problems, unseen = 0, set(by_folder)
    for row in report["models"]:
        name = "/".join(Path(row["model"]).relative_to(folder).parts[:2])
        unseen.discard(name)
        failures = [
            f"{failure['op']} on {failure['device']}: {failure['message']}"
            for failure in report["failures"]
            if failure["found_in"] == row["model"]
        ]
        if problem := problem_of(by_folder[name], row, failures):
            print(f"FAILED {row['model']}: {problem}")
            problems += 1
    if unseen:
        print(f"FAILED: {len(unseen)} cases did not run: {report['error']}")
    return problems + len(unseen)


def main(tool: str, backends: str, folder: Path) -> int:
    if not (folder / "cases.jsonl").exists():
        print("No cases were made, as where Python lacks the onnx package.")
        return 77
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    groups = defaultdict(list)
    for case in cases:
        groups[case["rtol"], case["atol"]].append(case)
    # The portable path is always a second device, so a case needs no expected outputs.
    command = [tool, "check", "--backends", backends + ",cpu:portable" * (backends == "cpu")]
    problems = sum(
        check([*command, "--rtol", str(rtol), "--atol", str(atol)], folder, group)
        for (rtol, atol), group in groups.items()
    )
    print(f"{len(cases)} cases, {problems} problems")
    return 1 if problems or not cases else 0


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
