"""Compiles the GPU-shaped kernels for each target, prints what they take, and judges them."""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from compilers import CompileError, Tools, Usage, for_amd, for_intel, for_nvidia, run

# Kernels that are not hot, each with the reason. They may take private memory, but may not spill.
NOT_HOT = {"narrow_tasks": "it runs once for each weight, when a model is loaded or converted"}

LARGE_PRODUCT = "product_groups.2"

# The kernels whose inner loop is read, and the least share of FMAs in it on NVIDIA.
FMA_SHARES = {LARGE_PRODUCT: 0.9}

KERNEL_FOLDERS = {
    "cuda": ("backends/loops", "cuda_kernels"),
    "opencl": ("backends/loops", "cl_kernels"),
}

CPU_SHAPED = {
    "attend_gradients_tasks",
    "attend_tasks",
    "integer_matmul_tasks",
    "product_cores",
    "top_tasks",
}


@dataclass(frozen=True)
class Vendor:
    backend: str
    targets: tuple[str, ...]
    compile: Callable[[Tools, Path, str, Path, bool], Usage]
    tells_spills: bool = True  # from other private memory
    unused: tuple[str, ...] = ()  # kernels that the backend never chooses there


VENDORS = {
    "nvidia": Vendor("cuda", ("sm_80", "sm_90"), for_nvidia),
    "amd": Vendor("opencl", ("gfx90a", "gfx1100"), for_amd),
    "intel": Vendor("opencl", ("tgllp", "acm-g10"), for_intel, False, (LARGE_PRODUCT,)),
}
VENDOR_OF = {target: vendor for vendor in VENDORS.values() for target in vendor.targets}


def matches(name: str, patterns: list[str]) -> list[str]:
    return [pattern for pattern in patterns if fnmatchcase(name, pattern)]


def find_fault(name: str, target: str, usage: Usage) -> str | None:
    if usage.spills:
        return f"spills {usage.spills} bytes"
    if usage.private and not matches(name, list(NOT_HOT)):
        return f"takes {usage.private} bytes of private memory"
    for pattern in matches(name, list(FMA_SHARES)):
        if target.startswith("sm_") and (usage.fma_share or 0) < FMA_SHARES[pattern]:
            return f"has under {FMA_SHARES[pattern]:.0%} FMAs in its inner loop"
    return None


def find_unreached(backend: str, generated: Path) -> set[str]:
    """The entry points that a backend's source files hold, but that no generated kernel builds."""
    root = Path(__file__).parents[2]
    held = {
        name
        for folder in KERNEL_FOLDERS[backend]
        for source in (root / folder).iterdir()
        for name in re.findall(r"^#ifdef BUILD_(\w+)$", source.read_text(), re.MULTILINE)
    }
    return held - {source.name.split(".")[0] for source in generated.iterdir()} - CPU_SHAPED


def describe(usage: Usage | str | None) -> str:
    if not isinstance(usage, Usage):
        return f"{'error' if usage else '-':>29}"
    share = "" if usage.fma_share is None else f"{usage.fma_share:.1%}"
    return f"{usage.registers:4}{usage.spills:6}{usage.private:7}{usage.local:6}{share:>6}"


def check(tools: Tools, folder: Path, names: list[str], targets: list[str]) -> list[str]:
    """Prints a row for each kernel, whose source is in folder/BACKEND, and returns the faults."""

    def measure(name: str, target: str) -> Usage | str | None:
        vendor = VENDOR_OF[target]
        source = folder / vendor.backend / name
        if name in vendor.unused or not source.exists():
            return None
        (folder / target).mkdir(exist_ok=True)
        reads_loop = bool(matches(name, list(FMA_SHARES)))
        try:
            return vendor.compile(tools, source, target, folder / target / name, reads_loop)
        except CompileError as error:
            return f"does not compile: {error}"

    print(f"{'':28}" + "".join(f" | {target:29}" for target in targets).rstrip())
    print(f"{'':28}" + " | regs spill   priv local   FMA" * len(targets))
    faults = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        rows = [[pool.submit(measure, name, target) for target in targets] for name in names]
        for name, row in zip(names, rows, strict=True):
            results = [cell.result() for cell in row]
            print(f"{name:28}" + "".join(f" | {describe(r)}" for r in results).rstrip(), flush=True)
            for target, result in zip(targets, results, strict=True):
                fault = find_fault(name, target, result) if isinstance(result, Usage) else result
                if fault:
                    faults.append(f"{name} on {target} {fault}")
    return faults


def check_planted(tools: Tools, folder: Path, targets: list[str]) -> list[str]:
    """Returns the faults of planted.h that the check overlooks, or finds where there is none."""
    expected = {"clean": "", "array": "takes", "spill": "spills"}
    text = Path(__file__).with_name("planted.h").read_text()
    for backend in ("cuda", "opencl"):
        (folder / backend).mkdir(parents=True)
        for name in expected:
            (folder / backend / name).write_text(f"#define PLANT_{name}\n{text}")
    faults = check(tools, folder, [*expected], targets)
    print(*faults, sep="\n")
    found = {(name, target): verb for name, _, target, verb, *_ in map(str.split, faults)}
    return [
        f"the planted kernel '{name}' is misjudged on {target}"
        for name, verb in expected.items()
        for target in targets
        if found.get((name, target), "")
        != (verb if VENDOR_OF[target].tells_spills else verb and "takes")
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/kernel-check", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--packages", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--for",
        dest="targets",
        default="nvidia,amd",
        help=f"some of {', '.join([*VENDORS, *VENDOR_OF])}, with commas (%(default)s)",
    )
    parser.add_argument("--planted", action="store_true", help="show that the check can fail")
    parser.add_argument("kernels", nargs="*", help="starts of names, such as gather or map.sin")
    arguments = parser.parse_args()
    arguments.targets = [
        target
        for word in arguments.targets.split(",")
        for target in (VENDORS[word].targets if word in VENDORS else [word])
    ]
    for target in set(arguments.targets) - set(VENDOR_OF):
        parser.error(f"'{target}' is no vendor or target")
    return arguments


def check_generated(tools: Tools, folder: Path, starts: list[str], targets: list[str]) -> list[str]:
    names, faults = set[str](), list[str]()
    for backend in sorted({VENDOR_OF[target].backend for target in targets}):
        sources = folder / backend
        sources.mkdir(parents=True)
        run(tools.programs / f"{backend}_sources", sources)
        names |= {source.name for source in sources.iterdir()}
        for name in sorted(find_unreached(backend, sources)):
            faults.append(f"{name} is not generated for {backend}")
    for start in starts:
        if not any(name.startswith(start) for name in names):
            sys.exit(f"No kernel's name starts with '{start}'. They are: {' '.join(sorted(names))}")
    chosen = sorted(name for name in names if name.startswith(tuple(starts or [""])))
    faults += check(tools, folder, chosen, targets)
    for pattern, reason in NOT_HOT.items():
        if any(fnmatchcase(name, pattern) for name in chosen):
            print(f"{pattern} is not hot: {reason}")
    return faults


def main() -> int:
    arguments = parse_arguments()
    tools = Tools(arguments.build / "bin", arguments.packages)
    folder = arguments.build / "offline"
    shutil.rmtree(folder, ignore_errors=True)
    if arguments.planted:
        faults = check_planted(tools, folder, arguments.targets)
    else:
        faults = check_generated(tools, folder, arguments.kernels, arguments.targets)
    print(f"Sizes are in bytes. The sources and the assembly are in {folder}.")
    for fault in faults:
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
