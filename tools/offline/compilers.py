"""Compiles one kernel for a GPU that need not be present, and reads what the kernel takes."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPENCL_OPTIONS = ["-cl-std=CL1.2", "-w", "-cl-fp32-correctly-rounded-divide-sqrt"]


class CompileError(Exception):
    pass


@dataclass(frozen=True)
class Tools:
    programs: Path  # the build's bin folder
    packages: Path  # nvdisasm and AMD's device libraries


@dataclass(frozen=True)
class Usage:
    registers: int  # of a thread; on AMD, vector and accumulation registers
    spills: int  # bytes of a thread
    private: int  # bytes of a thread, with its spills and its stack
    local: int  # bytes of a group
    fma_share: float | None = None  # of the instructions in the loop where it is greatest


def run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise CompileError(f"{command[0]}: {done.stderr or done.stdout}".strip())
    return done.stdout + done.stderr


def number(pattern: str, text: str, default: int | None = None) -> int:
    """The greatest match. A report that lacks the figure is an error, unless it has a default."""
    found = [int(digits) for digits in re.findall(pattern, text)]
    if found:
        return max(found)
    if default is None:
        raise CompileError(f"the compiler's report has no '{pattern}'")
    return default


def fma_share(assembly: str, instruction: str, fma: str) -> float:
    """Counts from a label to each branch back to it, so a loop's rare paths count in full."""
    labels: dict[str, int] = {}
    fmas = [0]  # before each instruction
    best = 0.0
    for line in assembly.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(fmas) - 1
        elif re.match(instruction, line):
            fmas.append(fmas[-1] + bool(re.search(fma, line)))
            target = re.search(r"(?:BRA|branch).*?(\.L\w+)", line)
            if target and (start := labels.get(target[1])) is not None:
                best = max(best, (fmas[-1] - fmas[start]) / (len(fmas) - 1 - start))
    return best


def for_nvidia(tools: Tools, source: Path, target: str, out: Path, reads_loop: bool) -> Usage:
    ptx, cubin = Path(f"{out}.ptx"), Path(f"{out}.cubin")
    ptx.write_text(run(tools.programs / "print_ptx", target[3:], stdin=source.read_text()))
    report = run("ptxas", "--verbose", f"--gpu-name={target}", "--fmad=false", ptx, "-o", cubin)
    share = None
    if reads_loop:
        sass = run(tools.packages / "bin/nvdisasm", "--print-code", cubin)
        Path(f"{out}.sass").write_text(sass)
        share = fma_share(sass, r"\s+/\*[0-9a-f]+\*/", r"\bFFMA\b")
    return Usage(
        number(r"Used (\d+) registers", report),
        number(r"(\d+) bytes spill stores", report),
        number(r"(\d+) bytes (?:stack frame|cumulative stack size)", report),
        number(r"(\d+) bytes smem", report, 0),
        share,
    )


def for_amd(tools: Tools, source: Path, target: str, out: Path, reads_loop: bool) -> Usage:
    """With the device libraries, so that built-in functions are inlined as a driver's would be."""
    listing = Path(f"{out}.s")
    run(
        "clang-19",
        *("-x", "cl", "-O3", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", *OPENCL_OPTIONS),
        f"--rocm-device-lib-path={tools.packages}/lib/amdgcn/bitcode",
        *("-S", source, "-o", listing),
    )
    text = listing.read_text()
    if re.search(r"\.uses_dynamic_stack: +true", text):
        raise CompileError("the kernel calls a function that is missing, or recurses")
    # A scalar register spills to a lane of a vector register, which is no access to memory.
    return Usage(
        number(r"\.vgpr_count: +(\d+)", text),
        4 * number(r"\.vgpr_spill_count: +(\d+)", text),
        number(r"\.private_segment_fixed_size: +(\d+)", text),
        number(r"\.group_segment_fixed_size: +(\d+)", text),
        fma_share(text, r"\t[a-z]", r"\bv_\w*fmac?_f32") if reads_loop else None,
    )


def for_intel(tools: Tools, source: Path, target: str, out: Path, reads_loop: bool) -> Usage:
    """Intel's compiler picks a SIMD width for a fixed file of registers. Its scratch is that of all
    the lanes of a hardware thread, and does not tell spills from arrays."""
    options = " ".join(option for option in OPENCL_OPTIONS if option != "-w")
    run(
        *("ocloc", "compile", "-q", "-file", source, "-device", target, "-options", options),
        *("--format", "zebin", "-output", out.name, "-output_no_suffix", "-out_dir", out.parent),
    )
    text = out.read_bytes().decode("latin-1")  # the report is a section of text
    return Usage(
        number(r"grf_count: +(\d+)", text),
        0,
        number(r"usage: +(?:private_space|spill_fill_space|single_space)\s+size: +(\d+)", text, 0),
        number(r"slm_size: +(\d+)", text, 0),
    )
