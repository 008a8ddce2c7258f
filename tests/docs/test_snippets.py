#!/usr/bin/env python3
"""Runs every fenced block of the manual, each page in a new folder.

c       A page's blocks form one program, which is compiled with warnings as errors. Fragments go
        into pages/NAME.c.in, which declares what they assume and checks what the prose says.
python  A page's blocks run in order, in one interpreter, and its test_ functions under pytest.
        A comment after a `print` is its output, unless it starts with a word in lower case.
        Beside a whole program in C, they must start by printing what that prints.
sh      They run in order, last. The two programs above are there, as program.c and program.py.
json    A case file, or one case, which `equigrad check` must pass.
text    Some part of what all those printed, but for white space. "..." stands for anything.

pages/NAME.sh may define `prepare`, which makes the files that the page assumes, and `verify`, which
follows the page's commands. not_run.py lists the exceptions. Any other block is an error.
"""

import argparse
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import not_run
from manual import ROOT, Block, all_pages, blocks_of, prose_of

HERE = Path(__file__).resolve().parent
WARNINGS = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-ffp-contract=off"]
# What C allows only outside a function: an #include, or a function with its braces in column 1.
DEFINITION = re.compile(r"^#include.*\n|^\w[^\n;=]*\)[^\n;]*\n\{\n(?:.*\n)*?\}\n", re.MULTILINE)
SHOWN = re.compile(r"^ *print\(.*  # (?![a-z]+\b[ ,])(.*)", re.MULTILINE)
STEP = re.compile(r"^( +)run: \|\n((?:\1 .*\n)+)", re.MULTILINE)  # of a GitHub workflow
PLACE = re.compile(r'^ *BLOCK\("(.*)"\);\n', re.MULTILINE)


class Failure(Exception):
    pass


def run(*command: str | Path, **settings: str) -> str:
    """Returns all that the command printed."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | settings,
        check=False,
    )
    if done.returncode != 0:
        raise Failure(f"{done.stdout[-4000:]}\nstatus {done.returncode} from {command[0]}")
    return done.stdout


def in_place(blocks: list[Block]) -> str:
    """The blocks on the lines that they have in their page, so that messages point there."""
    text = ""
    for block in blocks:
        text += "\n" * (block.line - 1 - text.count("\n")) + block.text
    return text


def in_harness(blocks: list[Block], harness: Path) -> str:
    """Puts the blocks' definitions at `DEFINITIONS;`, and the rest of each at `BLOCK("TEXT");`,
    where TEXT is found in that block alone."""
    unplaced = {block for block in blocks if DEFINITION.sub("", block.text).strip()}

    def statements(place: re.Match[str]) -> str:
        found = [block for block in blocks if place[1] in block.text]
        if len(found) != 1:
            raise Failure(f'{harness}: {len(found)} blocks have "{place[1]}"')
        unplaced.discard(found[0])
        text = DEFINITION.sub(lambda part: "\n" * part[0].count("\n"), found[0].text)
        resumed = place.string.count("\n", 0, place.end()) + 1
        return f'#line {found[0].line} "{found[0].page}"\n{text}#line {resumed} "{harness}"\n'

    program = f'#line 1 "{harness}"\n' + PLACE.sub(statements, harness.read_text())
    if unplaced:
        raise Failure(f"{unplaced.pop()}: this block has no place in {harness}")
    definitions = "".join(part for block in blocks for part in DEFINITION.findall(block.text))
    if definitions and "DEFINITIONS;" not in program:
        raise Failure(f"{harness} has no place for the page's definitions")
    return (HERE / "harness.h").read_text() + program.replace("DEFINITIONS;", definitions)


def run_c(blocks: list[Block], harness: Path) -> str:
    program = in_harness(blocks, harness) if harness.exists() else in_place(blocks)
    Path("program.c").write_text(program)
    packages = ["equigrad", *re.findall(r"#include <(equigrad/(?:mpi|onnx))\.h>", program)]
    flags = run("pkg-config", "--cflags", "--libs", *(p.replace("/", "-") for p in packages))
    compiler = os.environ["MPICC" if "equigrad/mpi" in packages else "CC"]
    run(compiler, *WARNINGS, "program.c", *shlex.split(flags), "-lm", "-o", "program")
    return run("./program")


def run_python(blocks: list[Block]) -> str:
    program = in_place(blocks)
    Path("program.py").write_text(program)
    if re.search("^def test_", program, re.MULTILINE):
        return run(sys.executable, "-m", "pytest", "-q", "-s", "-W", "error", "program.py")
    return run(sys.executable, "-W", "error", "program.py")


def run_case(block: Block) -> None:
    case = json.loads(block.text)
    whole = block.text if "cases" in case else json.dumps({"format": 1, "cases": [case]})
    Path("case.json").write_text(whole)
    run("equigrad", "check", "--backends", "cpu", "--cases", "case.json")


def run_shell(page: Path, commands: str) -> str:
    """A GPU backend would take long to compile fused chains, which change no bit."""
    script = HERE / "pages" / f"{page.stem}.sh"
    sources = [HERE / "fixtures.sh", *([script] if script.exists() else [])]
    start = "".join(f". {shlex.quote(str(source))}; " for source in sources)
    start += "trap 'echo \"line $LINENO: $BASH_COMMAND\" >&2' ERR; "
    return run("bash", "-Eeuo", "pipefail", "-c", start + commands, EQUIGRAD_FUSION="never")


def check_options(command: str) -> None:
    """Each option of one of our programs must be in its help."""
    found = re.search(r"\b(equigrad|llama) ([a-z]+)|\btools/[\w/.-]+", command)
    options = re.findall(r"(?<= )--[a-z-]+", command[found.end() :]) if found else []
    if found and found[0].startswith("tools/") and not (ROOT / found[0]).exists():
        raise Failure(f"there is no {found[0]}")
    if not found or not options:
        return
    # tools/kernel-check installs compilers, and then passes its options on.
    tool = found[0].replace("kernel-check", "offline/check.py")
    program: list[str | Path] = [found[1], found[2]] if found[1] else [ROOT / tool]
    known = run(*([sys.executable] if tool.endswith(".py") else []), *program, "--help")
    for option in set(options) - set(re.findall(r"--[a-z-]+", known)):
        raise Failure(f"{found[0]} has no option {option}")


def runnable_commands(blocks: list[Block]) -> str:
    def unless_excepted(command: re.Match[str]) -> str:
        if not any(text in command[0] for text in not_run.COMMANDS):
            return command[0]
        check_options(command[0])
        return "\n" * command[0].count("\n")

    run("bash", "-n", "-c", in_place(blocks))
    return re.sub(r"(?:.*\\\n)*.+", unless_excepted, in_place(blocks))


def check_shown(block: Block, text: str, printed: str) -> None:
    pattern = ".*?".join(map(re.escape, " ".join(text.split()).split("...")))
    if not re.search(f"(?<!\\S){pattern}(?!\\S)", " ".join(printed.split())):
        raise Failure(f"{printed[-4000:]}\n{block}: the output above lacks: {text}")


def check_python_names(pages: list[Path]) -> None:
    """Each name in the prose, such as `eg.nn.Linear`, must be in the package."""
    prose = "".join(map(prose_of, pages))
    names = sorted(set(re.findall(r"`(?:with |@)?(eg(?:\.\w+)+)", prose)))
    run(sys.executable, "-c", "\n".join(["import equigrad as eg", *names]))


def run_page(page: Path, programs_only: bool) -> None:
    blocks: dict[str, list[Block]] = {name: [] for name in ("c", "python", "sh", "json", "text")}
    for block in blocks_of(page):
        if block.text.startswith(tuple(not_run.BLOCKS)):
            for _, script in STEP.findall(block.text):
                run("bash", "-n", "-c", script)
                check_options(script[script.find("equigrad check") :])
        elif block.language in blocks:
            blocks[block.language].append(block)
        else:
            raise Failure(f'{block}: nothing runs a block of the language "{block.language}"')

    run_shell(page, "prepare")
    harness = HERE / "pages" / f"{page.stem}.c.in"
    from_c = run_c(blocks["c"], harness) if blocks["c"] else ""
    from_python = run_python(blocks["python"]) if blocks["python"] else ""
    if blocks["python"] and not harness.exists() and not from_python.startswith(from_c):
        raise Failure(f"C printed:\n{from_c}but Python printed:\n{from_python}")
    for block in blocks["json"]:
        run_case(block)
    printed = from_c + from_python
    if not programs_only:
        printed += run_shell(page, runnable_commands(blocks["sh"]) + "\nverify")
    for block in blocks["text"]:
        check_shown(block, block.text, printed)
    for block in blocks["python"]:
        for comment in SHOWN.findall(block.text):
            check_shown(block, comment, from_python)


def use_build(build: Path, packages: Path) -> None:
    """Makes the build tree stand for an installation."""
    for name in ("equigrad", "equigrad-mpi", "equigrad-onnx"):
        (packages / f"{name}.pc").write_text(
            f'Name: {name}\nDescription: -\nVersion: 0\nCflags: "-I{ROOT}/lib/include"\n'
            f'Libs: "-L{build}/lib" "-Wl,-rpath,{build}/lib" -l{name} -lequigrad\n'
        )
    os.environ.setdefault("CC", "cc")
    os.environ.setdefault("MPICC", "mpicc")
    os.environ.update(
        PATH=f"{build}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        PKG_CONFIG_PATH=str(packages),
        PYTHONPATH=str(build / "site"),
        OPENBLAS_NUM_THREADS="1",
        LIBRARIES=str(packages),
        LD_LIBRARY_PATH=":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(packages)])),
        BUILD=str(build),
        ROOT=str(ROOT),
    )


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("pages", type=Path, nargs="*", help="only these")
    parser.add_argument("--programs", action="store_true", help="leave out the shell's commands")
    options = parser.parse_intermixed_args()
    pages = [page.resolve() for page in options.pages] or all_pages()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        use_build(options.build.absolute(), Path(scratch))
        for page in filter(blocks_of, pages):
            os.chdir(tempfile.mkdtemp(dir=scratch))
            start = processor_time()
            try:
                run_page(page, options.programs)
                print(f"{page.name}: passed, in {processor_time() - start:.1f} s", flush=True)
            except Failure as failure:
                print(f"{failure}\n{page.name}: FAILED\n", flush=True)
                failures += 1
        check_python_names(pages)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
