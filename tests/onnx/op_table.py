#!/usr/bin/env python3
"""Holds the tests and the manual to the importers' own table of ops.

op_table.py cases LIST_OPS FOLDER   fails if an op has no case in what make_cases.py wrote
op_table.py page LIST_OPS PAGE      fails if the page's table is out of date
op_table.py update LIST_OPS PAGE    rewrites that table
"""

import difflib
import json
import subprocess
import sys
from pathlib import Path

BEGIN, END = "<!-- begin: ops -->\n", "<!-- end: ops -->"


def listed_ops(program: str) -> list[list[str]]:
    text = subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [line.split("\t") for line in text.splitlines()]
    return sorted(rows, key=lambda row: ("." in row[0], row[0].lower(), int(row[1])))


def attribute_text(attribute: str) -> str:
    name, _, values = attribute.removesuffix(":type").removesuffix(":axes").partition("=")
    return f"`{name}` ({values.replace('|', ', ')})" if values else f"`{name}`"


def table(ops: list[list[str]]) -> str:
    rows = [
        f"| {name} | {first}–{last} | {', '.join(map(attribute_text, attributes.split()))} |\n"
        for name, first, last, attributes in ops
    ]
    return "".join(["| op | opsets | attributes |\n|---|---|---|\n", *rows])


def check_cases(ops: list[list[str]], folder: Path) -> int:
    if not (folder / "cases.jsonl").exists():
        return 77
    cases = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    covered = {op for case in cases if case["refused"] is None for op in case["ops"]}
    uncovered = sorted({row[0] for row in ops} - covered)
    print(f"{len(ops)} ops; with no case in tests/onnx/cases: {' '.join(uncovered) or 'none'}")
    return 1 if uncovered or not ops else 0


def check_page(ops: list[list[str]], page: Path, updates: bool) -> int:
    old = page.read_text(encoding="utf-8")
    new = old[: old.index(BEGIN) + len(BEGIN)] + table(ops) + old[old.index(END) :]
    if updates:
        page.write_text(new, encoding="utf-8")
    elif new != old:
        sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=0))
        print(f"To bring the page up to date: {sys.argv[0]} update {sys.argv[2]} {page}")
        return 1
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("cases", "page", "update"):
        sys.exit(__doc__)
    mode, listed, path = sys.argv[1], listed_ops(sys.argv[2]), Path(sys.argv[3])
    if mode == "cases":
        sys.exit(check_cases(listed, path))
    sys.exit(check_page(listed, path, mode == "update"))
