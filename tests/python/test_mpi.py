"""Training over mpi4py. The ranks run mpi_ranks.py, so that this process initializes no MPI."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MODULE = importlib.util.find_spec("equigrad._mpi")
MPIEXEC = os.environ.get("MPIEXEC") or shutil.which("mpiexec")
SETTINGS = {
    "EQUIGRAD_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

pytestmark = [
    pytest.mark.skipif(MODULE is None or MPIEXEC is None, reason="the build has no MPI"),
    pytest.mark.skipif(importlib.util.find_spec("mpi4py") is None, reason="mpi4py is missing"),
]


def debian_mpich():
    found = re.search(r"/\S+/libmpich\.so\.12", subprocess.getoutput(f"ldd '{MODULE.origin}'"))
    return found and found[0]


@pytest.fixture(autouse=True)
def libraries(tmp_path, monkeypatch):
    """mpi4py's wheel knows MPICH as libmpi.so.12, which Debian renames."""
    folder = tmp_path / "libraries"
    folder.mkdir()
    if library := debian_mpich():
        (folder / "libmpi.so.12").symlink_to(library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    return folder


def launch(ranks, *arguments):
    program = Path(__file__).with_name("mpi_ranks.py")
    command = [MPIEXEC, "-n", str(ranks), sys.executable, program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def output_of(ranks, *arguments):
    done = launch(ranks, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_any_number_of_ranks_gives_one_hash(tmp_path):
    outputs = [output_of(ranks, "train", tmp_path / f"{ranks}.safetensors") for ranks in (1, 2, 3)]
    resumed = output_of(1, "train", tmp_path / "3.safetensors")
    assert re.search("[0-9a-f]{64}", resumed)
    assert outputs == [resumed] * 3


def test_failures_reach_every_rank(tmp_path):
    assert output_of(2, "failures", tmp_path) == "done\n"


@pytest.mark.parametrize(("how", "message"), [("raise", "KeyError: 'lost'"), ("exit", "of step")])
def test_a_rank_that_dies_leaves_none_waiting(how, message):
    done = launch(2, "dies", how)
    assert done.returncode != 0
    assert message in done.stderr


NEW_JOB = """
    import mpi4py
    mpi4py.rc.initialize = False
    from mpi4py import MPI
    import equigrad as eg

    def new_job():
        try:
            return eg.mpi.Job(MPI.COMM_WORLD, eg.nn.Linear(1, 1), 1)
        except RuntimeError as error:
            print(error)
"""


def test_mpi_must_be_running(run_python):
    program = NEW_JOB + "    new_job(), MPI.Init_thread(), new_job(), MPI.Finalize(), new_job()"
    before, after = run_python(program).splitlines()
    assert "not been initialized" in before
    assert "finalized" in after


def test_another_mpi_library_is_refused(run_python, libraries):
    if not (library := debian_mpich()):
        pytest.skip("only Debian's MPICH can be loaded a second time, under its usual name")
    copy = Path(library).read_bytes().replace(b"libmpich.so.12\0", b"libmpi.so.12\0\0\0")
    (libraries / "libmpi.so.12").unlink()
    (libraries / "libmpi.so.12").write_bytes(copy)
    assert "another MPI library" in run_python(NEW_JOB + "    MPI.Init_thread(), new_job()")
