"""The Tree-LSTM example, beside its twin in C."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import equigrad as eg
import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "python" / "tree.py"
PROGRAMS = os.environ.get("EQUIGRAD_PROGRAMS") or Path(eg.__file__).parents[2] / "bin"
SMALL = ["--embedding", "8", "--hidden", "8"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """A batch of 16 has enough nodes for a collection to come in its midst."""
    rng = np.random.default_rng(0)

    def tree(leaves):
        if leaves == 1:
            word = rng.geometric(0.1)
            return f"({word % 3} {'wé'[word % 2]}{word})"
        cuts = sorted({0, *rng.integers(1, leaves, 2).tolist(), leaves})
        return f"({leaves % 3} {' '.join(map(tree, np.diff(cuts)))})"

    monkeypatch.chdir(tmp_path)
    Path("trees").write_text("".join(tree(rng.integers(1, 90)) + "\n" for _ in range(40)), "utf-8")


def without_times(output):
    """All but the device's line."""
    return [line.partition(",")[0] for line in output.splitlines()[1:]]


def in_c(*arguments):
    command = [Path(PROGRAMS) / "tree", *SMALL, *arguments]
    on_cpu = os.environ | {"EQUIGRAD_BACKEND": "cpu"}
    done = subprocess.run(command, capture_output=True, text=True, env=on_cpu, check=True)
    return without_times(done.stdout)


@pytest.fixture
def in_python(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tree.py", *SMALL, *arguments])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        return without_times(capsys.readouterr().out)

    return run


def test_it_prints_what_the_c_program_does(in_python):
    want = in_c("trees", "--seed", "7")
    assert want[-1].startswith("weights: ")
    assert in_python("trees", "--seed", "7") == want


@pytest.mark.every_backend
@pytest.mark.skipif(eg.current_device().backend == "cuda", reason="slow to compile when emulated")
def test_every_backend_ends_with_that_hash():
    """The data and the options are the C example's test's, so the two share compiled kernels."""
    script = Path(__file__).parents[1] / "examples" / "example_data.sh"
    subprocess.run(["bash", "-c", '. "$0" && make_data', script], check=True)
    arguments = ["trees.txt", "--batch", "4", "--steps", "4", "--seed", "7"]
    command, unfused = [sys.executable, EXAMPLE, *SMALL, *arguments], {"EQUIGRAD_FUSION": "never"}
    output = subprocess.check_output(command, text=True, env=os.environ | unfused)
    assert output.startswith(f"device: {eg.current_device().backend}")
    assert without_times(output) == in_c(*arguments)


def test_each_resumes_the_others_checkpoint(in_python):
    options = ["trees", "--epochs", "2"]
    want = in_c(*options, "--seed", "5")[-1]
    in_c(*options, "--seed", "5", "--steps", "2", "--save", "state")
    in_python(*options, "--resume", "state", "--steps", "4", "--save", "state")
    assert in_c(*options, "--resume", "state")[-1] == want
    with pytest.raises(SystemExit, match="saved with epochs"):
        in_python("trees", "--resume", "state")
    with pytest.raises(SystemExit, match="saved with data"):
        in_python("trees", *options, "--resume", "state")


def test_a_file_from_windows_reads_like_a_clean_one(in_python):
    lines = Path("trees").read_bytes().splitlines()
    Path("saved").write_bytes(b"\xef\xbb\xbf" + b" \r\n\t\r\n".join(lines))
    assert in_python("saved", "--steps", "1") == in_python("trees", "--steps", "1")


def test_a_tree_may_be_deep(in_python):
    Path("deep").write_text(("(1 " * 1500 + "(0 a)" + ")" * 1500 + "\n") * 2)
    assert in_python("deep", "--steps", "1") == in_c("deep", "--steps", "1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"(1 a)\n\n(1 (2 a)", "bad:3: expected .* at the end of the line"),
        (b"(1 a b)", r'bad:1: expected .* at "\(1 a b\)"'),
        (b"(1 (2 a) b)", r'bad:1: expected .* at "b\)"'),
        (b"(12)", "bad:1: expected"),
        (b"(1 a) (1 b)", "one tree to a line"),
        (b"(1 a)", "has one line"),
        (b"\r\n", "has no text"),
        ("(1 a)".encode("utf-16"), "convert it to UTF-8"),
    ],
)
def test_bad_data_is_named(in_python, text, message):
    Path("bad").write_bytes(text)
    with pytest.raises(SystemExit, match=message):
        in_python("bad")


def test_saving_never_replaces_the_data(in_python, capsys):
    before = Path("trees").read_bytes()
    with pytest.raises(SystemExit):
        in_python("--save", "trees", "trees")
    assert "not a checkpoint" in capsys.readouterr().err
    assert Path("trees").read_bytes() == before
