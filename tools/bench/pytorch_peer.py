"""PyTorch as a peer of `equigrad bench`, which carries this script and runs it as a child.

It first prints "torch VERSION", then answers requests, one a line. MODE is eager or compiled.

    open MODE FORMULA THREADS AXIS OPS GRADIENTS CONSTANT SHAPE...
                      the inputs' floats follow; answers "ready" or "missing"
    time MODE CALLS   answers with nanoseconds
    fetch MODE        answers, for each result, with its count on a line and then its floats

Opening makes three calls, and fetching one. models/training.h describes the inputs of a model.

PyTorch runs as a careful user would have it: results go to `out=` where autograd allows that,
malloc keeps its pages so that temporaries cause no page faults, and torch.compile sees the value
and the gradient as one function of fixed shapes.
"""

import ctypes
import functools
import gc
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import torch
from pytorch_models import Training
from torch import Tensor
from torch.nn import functional

Call = Callable[[], Sequence[Tensor]]

OPS_PER_LAYER = 4
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


@dataclass
class Problem:
    formula: str
    axis: int
    ops: int
    gradients: int
    constant: float
    inputs: list[Tensor]


def round_in_place(x: Tensor) -> Tensor:
    """Straight-through in one pass, behind autograd's back."""
    x.detach().round_()
    return x


def round_by_difference(x: Tensor) -> Tensor:
    """Straight-through in a form that can be traced."""
    return x + (x.round() - x).detach()


def differentiable(problem: Problem, step: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    constant = problem.constant

    def chain(x: Tensor) -> Tensor:
        return step(8 * torch.tanh(1 - torch.sin(2 * x + constant))) * 0.125

    def tiny(x: Tensor) -> Tensor:
        for _ in range(problem.ops // OPS_PER_LAYER):
            x = torch.tanh(1 - torch.sin(0.9 * x))
        return x

    rows, columns = problem.inputs[0].shape if problem.formula == "cross_entropy" else (0, 1)
    labels = 37 * torch.arange(rows) % columns
    functions: dict[str, Callable[..., Tensor]] = {
        "chain": chain,
        "tiny": tiny,
        "softmax": lambda x: x.softmax(-1),
        "cross_entropy": lambda x: functional.cross_entropy(x, labels, reduction="none"),
        "layer_norm": lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias),
        "sum_along": lambda x: x.sum(problem.axis),
    }
    return functions.get(problem.formula) or getattr(torch, problem.formula)


def eager_with_gradient(problem: Problem) -> Call:
    function = differentiable(problem, round_in_place)
    *arguments, upstream = problem.inputs
    wanted = [x.requires_grad_() for x in arguments[: problem.gradients]]

    def call() -> Sequence[Tensor]:
        y = function(*arguments)
        gradients = torch.autograd.grad(y, wanted, upstream)
        # The gradient of a sum is only a view of the upstream, where a `.grad` would be an array.
        return y, *[dx.contiguous() if 0 in dx.stride() else dx for dx in gradients]

    return call


def of_images(problem: Problem, layout: torch.memory_format) -> Call:
    """The tensors change to PyTorch's layout before the timing, and results come back as views."""
    is_transposed = problem.formula == "conv_transpose"
    image, filter_ = (0, 3, 1, 2), (2, 3, 0, 1) if is_transposed else (3, 2, 0, 1)
    orders = [image, filter_, image] if problem.formula.startswith("conv") else [image, image]
    *arguments, upstream = (
        x.permute(order).clone(memory_format=layout)
        for x, order in zip(problem.inputs, orders, strict=True)
    )
    x = arguments[0]
    for argument in arguments:
        argument.requires_grad_()

    def call() -> Sequence[Tensor]:
        w = arguments[-1]
        if is_transposed:
            y = functional.conv_transpose2d(x, w, stride=2, padding=w.shape[-1] // 2 - 1)
        elif problem.formula.startswith("conv"):
            y = functional.conv2d(x, w, padding=w.shape[-1] // 2, groups=x.shape[1] // w.shape[1])
        else:
            y = functional.max_pool2d(x, int(problem.constant), 2, ceil_mode=True)
        dx, *dw = torch.autograd.grad(y, arguments, upstream)
        return y.movedim(1, 3), dx.movedim(1, 3), *[d.movedim((0, 1, 2, 3), filter_) for d in dw]

    return call


def fastest(calls: Sequence[Call]) -> Call:
    trials = [(nanoseconds(call, 1), i) for _ in range(8) for i, call in enumerate(calls)]
    return calls[min(trials)[1]]


def training(problem: Problem) -> Call:
    def start(*, packs: bool) -> Call:
        return Training(problem.formula, problem.inputs, packs=packs)

    trials = {packs: start(packs=packs) for packs in (False, True)}
    times = [{packs: nanoseconds(call, 1) for packs, call in trials.items()} for _ in range(9)]
    return start(packs=statistics.median(time[True] / time[False] for time in times) < 1)


def eager(problem: Problem) -> Call:
    if problem.formula in ("tagger", "lm"):
        return training(problem)
    if problem.formula in ("conv2d", "conv", "conv_transpose", "max_pool2d"):
        layouts = torch.channels_last, torch.contiguous_format
        return fastest([of_images(problem, layout) for layout in layouts])
    if problem.gradients:
        return eager_with_gradient(problem)
    x, other, axis = problem.inputs[0], problem.inputs[-1], problem.axis
    c = torch.tensor(problem.constant)
    y = torch.empty_like(x)
    calls: dict[str, Call] = {
        "add_const": lambda: [torch.add(x, c, out=y)],
        "const_sub": lambda: [torch.sub(c, x, out=y)],
        "mul_const": lambda: [torch.mul(x, c, out=y)],
        "cumsum": lambda: [torch.cumsum(x, axis, out=y)],
        "argmax": lambda: [y.zero_().scatter_(axis, x.max(axis, keepdim=True).indices, 1.0)],
        "sum": lambda: [x.sum()],
        "sum_along": lambda: [x.sum(axis)],
        "dot": lambda: [torch.dot(x, other)],
        "bias": lambda: [torch.add(x, other, out=y)],
    }
    if problem.formula in calls:
        return calls[problem.formula]
    function = getattr(torch, problem.formula)
    return lambda: [function(x, out=y)]


@functools.cache
def prepare_compiler() -> None:
    """Keeps torch.compile from falling back on scalar code, which it does without a word."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no workers that outlive a compilation

    # conda-forge's build keeps SLEEF apart, where neither the kernels nor the process that tests
    # for vector instructions would find it.
    if sleef := re.search(r"/\S*/libsleef\.so\S*", Path("/proc/self/maps").read_text()):
        ctypes.CDLL(sleef[0], ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = f"{sleef[0]} {os.environ.get('LD_PRELOAD', '')}"

    from torch._inductor.cpu_vec_isa import pick_vec_isa

    if not pick_vec_isa():
        raise RuntimeError("torch.compile has no vector instructions here, so it is no fair peer")


def compiled(problem: Problem) -> Call:
    prepare_compiler()
    function = differentiable(problem, round_by_difference)

    def value_and_gradient(x: Tensor, upstream: Tensor) -> Sequence[Tensor]:
        y, pull_back = torch.func.vjp(function, x)
        return y, pull_back(upstream)[0]

    torch.compiler.reset()
    fused: Callable[..., Sequence[Tensor]] = torch.compile(
        value_and_gradient, fullgraph=True, dynamic=False
    )
    return lambda: fused(*problem.inputs)


def receive(requests: BinaryIO, shape: str) -> Tensor:
    tensor = torch.empty([int(size) for size in re.findall(r"\d+", shape)])
    tensor.view(-1).numpy().data.cast("B")[:] = requests.read(tensor.nbytes)
    return tensor


def open_call(requests: BinaryIO, mode: str, words: list[str]) -> Call | None:
    threads, axis, ops, gradients = map(int, words[1:5])
    torch.set_num_threads(threads)
    inputs = [receive(requests, shape) for shape in words[6:]]
    problem = Problem(words[0], axis, ops, gradients, float.fromhex(words[5]), inputs)
    try:
        call = eager(problem) if mode == "eager" else compiled(problem)
        for _ in range(3):  # until the heap has all the pages that a call needs
            call()
    except (
        AttributeError,
        ImportError,
        RuntimeError,
    ) as error:  # no such formula, or no C++ compiler
        print(f"PyTorch, {mode}, cannot run {problem.formula}: {error}", file=sys.stderr)
        return None
    gc.collect()
    return call


def nanoseconds(call: Call, calls: int) -> int:
    start = time.perf_counter_ns()
    for _ in range(calls):
        call()
    return time.perf_counter_ns() - start


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    def reply(line: object, data: bytes = b"") -> None:
        replies.write(f"{line}\n".encode() + data)
        replies.flush()

    calls: dict[str, Call] = {}
    reply(f"torch {torch.__version__}")
    for line in requests:
        verb, mode, *words = line.decode().split()
        if verb == "open":
            calls.pop(mode, None)
            if call := open_call(requests, mode, words):
                calls[mode] = call
            reply("ready" if call else "missing")
        elif verb == "time":
            reply(nanoseconds(calls[mode], int(words[0])))
        else:
            for result in calls[mode]():
                reply(result.numel(), result.detach().numpy().tobytes())


def main() -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, -1)
    gc.disable()

    # Whatever a library prints must not pass for a reply.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        serve(sys.stdin.buffer, replies)


if __name__ == "__main__":
    main()
