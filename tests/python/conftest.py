"""The suite runs on the device that EQUIGRAD_BACKEND names."""

import subprocess
import sys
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
