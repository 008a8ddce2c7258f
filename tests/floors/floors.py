#!/usr/bin/env python3
"""Checks who depends on whom, from the objects' symbols and the sources' #include lines.

usage: floors.py NM SOURCE_FOLDER BUILD_FOLDER OBJECT_LIST...

Each list has the objects of one binary, a path to a line. The library's list comes first.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

# From the bottom up.
FLOORS = [
    *("base", "device", "lower", "store", "graph", "ops", "autodiff"),
    *("plan", "batch", "run", "parameter", "nn", "replay", "io", "check"),
]

# The folders of lib that are libraries of their own.
LIBRARIES = {"mpi", "onnx", "python"}

# The files of lib/device that make up the backend contract.
CONTRACT = ["backend", "command", "command_table", "layout", "map", "map_ops", "strips"]

INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)


@dataclass(frozen=True, order=True)
class Arrow:
    """The file `user` needs `what`, a symbol or an #include, of the file `owner`."""

    user: str
    owner: str
    what: str

    def __str__(self) -> str:
        return f"{self.user} -> {self.owner} ({self.what})"


@dataclass
class Symbols:
    owners: dict[str, str] = field(default_factory=dict)
    uses: list[tuple[str, str]] = field(default_factory=list)


def source_of(build: Path, path: str) -> str:
    """CMake puts FOLDER/FILE's object at FOLDER/CMakeFiles/TARGET.dir/FILE.o, with __ for `..`."""
    inner = re.sub(r"CMakeFiles/[^/]*\.dir/", "", os.path.relpath(path, build))
    return os.path.normpath(inner.replace("__/", "../").removesuffix(".o"))


def read_symbols(nm: str, build: Path, objects: list[str]) -> Symbols:
    symbols = Symbols()
    listing = subprocess.check_output([nm, "-A", "-g", "-P", *objects], text=True)
    for line in listing.splitlines():
        path, entry = line.rsplit(": ", 1)
        name, kind = entry.split()[:2]
        if kind in "Uwv":
            symbols.uses.append((source_of(build, path), name))
        else:
            symbols.owners[name] = source_of(build, path)
    return symbols


def symbol_arrows(binary: Symbols, library: Symbols) -> Iterator[Arrow]:
    for user, name in binary.uses:
        if owner := binary.owners.get(name) or library.owners.get(name):
            yield Arrow(user, owner, name)


def include_arrows(root: Path) -> Iterator[Arrow]:
    for path in [*root.glob("lib/**/*.[ch]"), *root.glob("backends/**/*.[ch]")]:
        folders = [path.parent, root / "lib", root / "lib/include", root / "backends"]
        for name in INCLUDE.findall(path.read_text("utf-8")):
            found = [folder / name for folder in folders if (folder / name).is_file()]
            if found:
                user, owner = (os.path.relpath(each, root) for each in (path, found[0]))
                yield Arrow(user, owner, "#include")


def part_of(path: str) -> str:
    """A folder of lib, or else "backends", which takes in the sources that the build generates."""
    return path.split("/")[1] if path.startswith("lib/") else "backends"


def broken_rule(arrow: Arrow, public: set[str]) -> str | None:
    user, owner = part_of(arrow.user), part_of(arrow.owner)
    if user == owner or owner == "include":
        return None
    if user == "include":
        return "a public header includes a private one"
    if user == "backends":
        is_contract = owner == "device" and Path(arrow.owner).stem in CONTRACT
        return None if owner == "base" or is_contract else "a backend goes beyond the contract"
    if user in LIBRARIES:
        is_allowed = owner == "base" or arrow.what in public
        return None if is_allowed else f"{user} goes beyond the public API"
    if owner == "backends":
        # The contract declares the built-in backends, which stand on lib/base.
        is_declared = user != "base" and arrow.what != "#include"
        return None if is_declared else "lib reaches into a backend"
    is_down = user in FLOORS and owner in FLOORS[: FLOORS.index(user)]
    return None if is_down else f"an arrow runs up from {user} to {owner}"


def circles(arrows: set[Arrow]) -> Iterator[str]:
    """Reports a circle, drops one of its arrows, and looks again."""
    owners: dict[str, dict[str, Arrow]] = defaultdict(dict)
    for arrow in sorted(arrows):
        if arrow.user != arrow.owner:
            owners[arrow.user].setdefault(arrow.owner, arrow)
    while True:
        try:
            graphlib.TopologicalSorter(owners).prepare()
            return
        except graphlib.CycleError as error:
            files = error.args[1][::-1]
            steps = [owners[user][owner] for user, owner in pairwise(files)]
            yield "a circle: " + ", ".join(map(str, sorted(steps)))
            del owners[files[0]][files[1]]


def find_problems(nm: str, root: Path, build: Path, lists: list[list[str]]) -> list[str]:
    if not lists or not all(lists):
        return ["a binary has no objects"]
    binaries = [read_symbols(nm, build, objects) for objects in lists]
    arrows = {arrow for binary in binaries for arrow in symbol_arrows(binary, binaries[0])}
    if not arrows:
        return ["no object uses a symbol of another"]
    arrows |= set(include_arrows(root))
    headers = " ".join(path.read_text("utf-8") for path in root.glob("lib/include/**/*.h"))
    public = set(re.findall(r"\b(eg_\w+)\(", headers))

    built = {source_of(build, path) for path in lists[0]}
    sources = {os.path.relpath(path, root) for path in root.glob("lib/**/*.[ch]")}
    strays = {part_of(path) for path in sources} - {*FLOORS, "include", *LIBRARIES}
    unseen = [
        path for path in sources - built if path.endswith(".c") and part_of(path) not in LIBRARIES
    ]
    return [
        *(f"lib/{folder} is in no floor" for folder in sorted(strays)),
        *(f"{path} has no object" for path in sorted(unseen)),
        *(f"{rule}: {arrow}" for arrow in sorted(arrows) if (rule := broken_rule(arrow, public))),
        *circles(arrows),
    ]


def main() -> int:
    nm, root, build, *paths = sys.argv[1:]
    lists = [Path(path).read_text("utf-8").splitlines() for path in paths]
    problems = find_problems(nm, Path(root), Path(build), lists)
    print("\n".join(problems) or f"{sum(map(len, lists))} objects of {len(lists)} binaries pass")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
