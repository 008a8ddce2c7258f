"""The extension module for MPI. A collective call returns the exception that all ranks share."""

from collections.abc import Callable

from ._core import Handle

MAX_SHARDS: int

new_job: Callable[..., Handle]
close: Callable[[Handle], None]
shards: Callable[[Handle], tuple[int, int]]
stream: Callable[[int, int], int]
backward: Callable[..., None]
combine: Callable[[Handle], float | BaseException]
gradients: Callable[[Handle], Handle]
broadcast: Callable[..., BaseException | None]
update: Callable[..., BaseException | None]
save: Callable[..., BaseException | None]
load: Callable[..., BaseException | None]
agree: Callable[..., BaseException | None]
