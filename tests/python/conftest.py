"""The suite runs on the device that EQUIGRAD_BACKEND names."""

import ctypes
import gc
import os
import re
import subprocess
import sys
import tempfile
import textwrap

import equigrad as eg
import numpy as np
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "every_backend: also runs on opencl and cuda")


@pytest.fixture(autouse=True)
def seeded():
    eg.manual_seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def run_python():
    """Runs a program in another interpreter, and gives what it printed."""

    def run(program, timeout=120):
        command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(program)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(autouse=True, scope="session")
def leaks_nothing():
    """Under AddressSanitizer, fails if our code allocated anything that nothing points to."""
    yield
    check = getattr(ctypes.CDLL(None), "__lsan_do_recoverable_leak_check", None)
    if check is None or eg.current_device().backend == "opencl":  # PoCL's compiler leaks
        return
    gc.collect()
    with tempfile.TemporaryFile("w+") as report, os.fdopen(os.dup(2)) as errors:
        os.dup2(report.fileno(), 2)
        check()
        os.dup2(errors.fileno(), 2)
        report.seek(0)
        ours = re.compile(r"^ +#[12] .*(/lib/[a-z/]+/\w+\.c|/backends/|equigrad)", re.MULTILINE)
        assert not [leak for leak in report.read().split("\n\n") if ours.search(leak)]
