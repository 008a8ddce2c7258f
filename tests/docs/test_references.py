#!/usr/bin/env python3
"""The manual's links, and the names and paths in its prose, must lead to something."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import not_run
from manual import ROOT, all_pages, blocks_of, prose_of

FOLDERS = ["backends", "cl_kernels", "cuda_kernels", "cmake", "examples", "lib", "tests", "tools"]
NAME = re.compile(r"\b(?:eg|EG|EQUIGRAD)_\w*[^\W_]\b")
PATH = re.compile(rf"`((?:{'|'.join(FOLDERS)}|docs|\.ci)/[\w./*-]+)[` ]")


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    anchors: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = (f"{anchor}-{number}" for number in range(1, len(anchors) + 1))
        anchors.add(next(name for name in (anchor, *repeats) if name not in anchors))
    return anchors


def names_in_source() -> set[str]:
    files = [ROOT / "CMakeLists.txt", *(f for name in FOLDERS for f in (ROOT / name).rglob("*"))]
    texts = (file.read_text(errors="replace") for file in files if file.is_file())
    return {name for text in texts for name in NAME.findall(text)}


def faults_of(page: Path, names: set[str]) -> Iterator[str]:
    prose = prose_of(page)
    for link in re.findall(r"\]\((?!https://)(.*?)\)", re.sub("`.*?`", "", prose)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"the link {link} leads nowhere"
    if page.name == "CHANGELOG.md":  # whose job is to name what is gone
        return
    yield from (f"the source has no {name}" for name in set(NAME.findall(prose)) - names)
    yield from (f"there is no {path}" for path in PATH.findall(prose) if not any(ROOT.glob(path)))
    if page.parent != ROOT and f"(docs/{page.name})" not in prose_of(ROOT / "README.md"):
        yield "the README's table lacks this page"


def main() -> int:
    names = names_in_source()
    faults = [f"{page.name}: {fault}" for page in all_pages() for fault in faults_of(page, names)]
    shown = "".join(block.text for page in all_pages() for block in blocks_of(page))
    exceptions = [*not_run.COMMANDS, *not_run.BLOCKS]
    faults += [f'not_run.py: no block has "{text}"' for text in exceptions if text not in shown]
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
