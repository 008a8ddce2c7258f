"""Data-parallel training over an mpi4py communicator, with the same bits on any number of ranks.

It needs a build from source on a machine with MPI. docs/mpi.md is the guide.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import operator
import os
import re
import sys
import termios
import time
from collections.abc import Iterator
from typing import Any, Self, TextIO, TypeVar

from . import _core
from ._parameter import Gradients
from ._tensor import Tensor
from .nn._module import Module, Path
from .ops.random import Generator, default_generator
from .optim import Optimizer, _random_of

try:
    import equigrad._mpi as _mpi  # noqa: PLR0402
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this Equigrad was built without MPI; install MPI's headers, and build it from source",
        name=error.name,
    ) from None

__all__ = ["Job", "RankError", "generator", "manual_seed"]

T = TypeVar("T")
_STEPS = 1 << 46
_RAISED = re.compile(r"mpi_\w+: (rank \d+): (raised .*)", re.DOTALL)  # as `Job.agree` words it
_open_jobs: list[Job] = []  # no finalizer closes a job, since ranks collect garbage at other times


class RankError(RuntimeError):
    """Another rank raised an exception inside `Job.agree`."""


def generator(seed: int, step: int, shard: int) -> Generator:
    """A random stream of its own for each shard of each step, whichever rank holds it."""
    if not (0 <= step < _STEPS and 0 <= shard < _mpi.MAX_SHARDS):
        raise ValueError(f"step {step} or shard {shard} is out of range")
    return Generator(seed, _mpi.stream(step, shard))


def manual_seed(seed: int, step: int, shard: int) -> None:
    """Gives the default generator, which `nn.Dropout` draws from, that stream."""
    default_generator.state = generator(seed, step, shard).state


class Job:
    """Trains a module on all ranks of a communicator, which get rank 0's weights.

    Each step's data is split into `shards` parts, at least one for each rank. That number is part
    of the recipe: the weights depend on it, and not on the number of ranks.

    Every rank must make the job, and call each method but `backward`, in the same order. Such a
    call then fails on all ranks or on none. `with` closes the job, unless an exception ends it.
    """

    def __init__(self, comm: Any, module: Module, shards: int) -> None:
        try:
            if not isinstance(module, Module):
                raise TypeError(f"a job trains an nn.Module, and not {type(module)}")
            if abs(operator.index(shards)) >= 1 << 31:
                raise ValueError(f"shards is {shards}, but the limit is {_mpi.MAX_SHARDS}")
            model, first = module._model_handle(), next(iter(module.parameters()), None)
            if first is None:
                raise ValueError("the module has no parameters")
        except Exception:
            with contextlib.suppress(ValueError):
                _mpi.new_job(comm, None, 0)  # so that the other ranks fail too
            raise
        self._job: _core.Handle | None = _mpi.new_job(comm, model, shards)
        self._shared_error: BaseException | None = None
        self._gradients = Gradients.__new__(Gradients)
        self._gradients.device, self._gradients._handle = first.device, _mpi.gradients(self._job)
        self._shards = range(*_mpi.shards(self._job))
        _open_jobs.append(self)

    @property
    def _handle(self) -> _core.Handle:
        if self._job is None:
            raise ValueError("the job is closed")
        return self._job

    def _outcome(self, result: T | BaseException) -> T:
        if not isinstance(result, BaseException):
            return result
        if raised := _RAISED.fullmatch(str(result)):
            result = RankError(" ".join(raised.groups()))
        self._shared_error = result
        raise result

    @property
    def shards(self) -> range:
        """The shards that this rank holds."""
        return self._shards

    @property
    def gradients(self) -> Gradients:
        """The sum that `combine` made. It may be changed before `update`, by all ranks alike."""
        return self._gradients

    def backward(self, shard: int, loss: Tensor) -> None:
        """Adds a loss's gradient to one of this rank's shards, which must come in rising order.

        A shard may have any number of losses, or none. If the pass fails, so does `combine`. A
        gradient that is not finite is left for that to raise, so that all ranks can skip the step.
        """
        with contextlib.suppress(FloatingPointError):
            _mpi.backward(loss, shard, self._handle)

    def combine(self) -> float:
        """Adds up the gradients of all ranks' shards, and gives the sum of their losses.

        A gradient that is not finite is a FloatingPointError, after which the next step can begin.
        """
        return self._outcome(_mpi.combine(self._handle))

    def update(self, optimizer: Optimizer) -> None:
        """Takes the optimizer's step from that sum. All ranks' optimizers must be alike."""
        self._outcome(_mpi.update(self._handle, _trainer_of(optimizer)))

    def broadcast(self) -> None:
        """Gives every rank the weights of rank 0 again, and drops the current step."""
        self._outcome(_mpi.broadcast(self._handle))

    def save(self, optimizer: Optimizer, path: Path, generator: Generator | bool = False) -> None:
        """`Optimizer.save`, by rank 0, after checking that all ranks have the same weights."""
        self._outcome(_mpi.save(self._handle, _trainer_of(optimizer), _random_of(generator), path))

    def load(self, optimizer: Optimizer, path: Path, generator: Generator | bool = False) -> None:
        """`Optimizer.load` of rank 0's file, which suits any ranks but only its own shards."""
        self._outcome(_mpi.load(self._handle, _trainer_of(optimizer), _random_of(generator), path))

    @contextlib.contextmanager
    def agree(self) -> Iterator[None]:
        """A block that fails on all ranks if it fails on any, so that all can catch that and go on.

        The others get a RankError, at their next collective call in the block or at its end.
        """
        try:
            yield
        except Exception as error:
            if error is not self._shared_error and self._job is not None:
                text = f"raised {type(error).__name__}: {error}".replace("\0", "")
                _mpi.agree(self._job, text.encode(errors="replace").decode())
                self._shared_error = error  # for an enclosing block
            raise
        self._outcome(_mpi.agree(self._handle, None))

    def close(self) -> None:
        """Waits for all ranks to close the job. One that is in another collective call fails."""
        if self._job is not None:
            _mpi.close(self._job)
            self._job = self._shared_error = None
            _open_jobs.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is None:  # otherwise the others might never come, and waiting would hide the error
            self.close()


def _trainer_of(optimizer: Optimizer) -> _core.Handle:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"an optim.Optimizer is needed, not {type(optimizer)}")
    optimizer._check_device()
    return optimizer._handle


def _drain(stream: TextIO) -> None:
    """Waits up to 5 s for the launcher to read the pipe, whose contents MPI_Abort would lose."""
    stream.flush()
    for _ in range(500):
        if not any(fcntl.ioctl(stream, termios.FIONREAD, bytes(4))):
            return
        time.sleep(0.01)


@atexit.register
def _end_jobs() -> None:
    """After an uncaught exception the other ranks may wait in any call of MPI's, so they are ended.

    Python has printed the traceback by now, and mpi4py finalizes MPI later.
    """
    if _open_jobs and hasattr(sys, "last_value") and not hasattr(sys, "ps1"):
        mpi4py = sys.modules["mpi4py.MPI"]
        if not mpi4py.Is_finalized() and mpi4py.COMM_WORLD.size > 1:
            for stream in sys.stdout, sys.stderr:
                with contextlib.suppress(AttributeError, OSError, ValueError):
                    _drain(stream)
            mpi4py.COMM_WORLD.Abort(1)
    while _open_jobs:
        _open_jobs[-1].close()


os.register_at_fork(after_in_child=_open_jobs.clear)
