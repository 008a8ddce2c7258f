#!/usr/bin/env python3
"""Prints tests/cases/pytorch.json: expected values that owe nothing to our own compositions.

It covers the ops that DyNet's cases lack, and the others beyond DyNet's limits. It needs PyTorch,
and computes in float64. A tensor's first dimension here is its batch.
"""

import itertools
import json
import math
import random
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Axis = int | str
Formula = Callable[..., Tensor]

INF = math.inf
NAN = math.nan
CLOSE = {"rel": 1e-5, "abs": 2e-6}
EXACT = {"rel": 0, "abs": 0}

cases: list[dict[str, Any]] = []
source = random.Random(0)


def given(values: Any, batched: bool = False) -> Tensor:
    tensor = torch.tensor(values, dtype=torch.float32).double()
    return tensor if batched else tensor[None]


def drawn(*sizes: int, batch: int = 1, low: float = -2, high: float = 2) -> Tensor:
    """Short decimals keep the file small."""
    values = [round(source.uniform(low, high), 3) for _ in range(batch * math.prod(sizes))]
    return given(values).reshape(batch, *sizes)


def drawn_indices(*sizes: int, below: int, batch: int = 1) -> Tensor:
    values = [source.randrange(below) for _ in range(batch * math.prod(sizes))]
    return torch.tensor(values, dtype=torch.int64).reshape(batch, *sizes)


def shortest(value: float) -> float | str:
    """The fewest digits that name the nearest float32."""
    nearest = float(given(value))
    if not math.isfinite(nearest):
        return str(nearest)
    forms = (float(f"{nearest:.{digits}g}") for digits in range(1, 10))
    return next(form for form in forms if float(given(form)) == nearest)


def data(tensor: Tensor) -> list[float | str]:
    values = tensor.flatten().tolist()
    return [shortest(value) for value in values] if tensor.is_floating_point() else list(values)


def written(tensor: Tensor) -> dict[str, Any]:
    return {"shape": list(tensor.shape[1:]), "batch": len(tensor), "data": data(tensor)}


def case(op: str, formula: Formula, *inputs: Tensor, exact: bool = False, **attrs: Any) -> None:
    """`formula` takes the inputs, and then the attributes in their order."""
    leaves = [x.clone().requires_grad_() for x in inputs]
    y = formula(*leaves, *attrs.values()).double()
    entry: dict[str, Any] = {
        "name": f"{op} {1 + sum(other['op'] == op for other in cases)}",
        "op": op,
        "attrs": {k: written(v) if isinstance(v, Tensor) else v for k, v in attrs.items()},
        "inputs": [written(x) for x in inputs],
        "output": written(y),
        "tolerance": {"output": EXACT if exact else CLOSE, "gradients": CLOSE},
    }
    if inputs:
        upstream = drawn(*y.shape[1:], batch=len(y), low=-1, high=1)
        if y.requires_grad:
            y.backward(upstream)
        entry["upstream"] = data(upstream)
        entry["gradients"] = [
            data(torch.zeros_like(x) if x.grad is None else x.grad) for x in leaves
        ]
    cases.append(entry)


def dim(axis: Axis) -> int:
    return 0 if isinstance(axis, str) else axis if axis < 0 else axis + 1


def stretched(*xs: Tensor) -> list[Tensor]:
    rank = max(x.dim() for x in xs)
    aligned = (x.reshape(len(x), *[1] * (rank - x.dim()), *x.shape[1:]) for x in xs)
    return list(torch.broadcast_tensors(*aligned))


def elementwise(formula: Formula, inputs: int) -> Formula:
    return lambda *args: formula(*stretched(*args[:inputs]), *args[inputs:])


def each_item(formula: Formula) -> Formula:
    """Applies a formula that knows nothing of batches."""

    def batched(*args: Any) -> Tensor:
        batch = max(len(arg) for arg in args if isinstance(arg, Tensor))
        items = (
            [a[i % len(a)] if isinstance(a, Tensor) else a for a in args] for i in range(batch)
        )
        return torch.stack([formula(*item) for item in items])

    return batched


def reduction(formula: Formula) -> Formula:
    """`formula` reduces the last dimension, into which the axes are gathered in row-major order."""

    def over(x: Tensor, axes: Sequence[Axis], *rest: Any) -> Tensor:
        dims = sorted(dim(axis) % x.dim() for axis in axes)
        lines = x.movedim(dims, list(range(-len(dims), 0))).flatten(-len(dims))
        y = formula(lines, *rest)
        return y[None] if "batch" in axes else y

    return over


def functions() -> None:
    wide = [-INF, -80, -9.5, -1e-3, 1e-20, 0.5, 7, 80, INF]
    finite = [-30, -9.5, -1e-3, 1e-20, 0.5, 7, 30]
    positive = [1e-30, 1e-3, 0.5, 1.5, 2.5, 7, 1e4, 1e30]
    rows: list[tuple[str, Formula, Sequence[float]]] = [
        ("exp", torch.exp, wide),
        ("log", torch.log, [0, *positive, INF]),
        ("sqrt", torch.sqrt, [*positive, INF]),
        ("erf", torch.erf, [-1e10, -3.5, *finite]),
        ("lgamma", torch.lgamma, [-7.25, -2.5, -0.3, *positive]),
        ("sigmoid", torch.sigmoid, wide),
        ("log_sigmoid", functional.logsigmoid, wide),
        ("relu", torch.relu, [0, *wide]),
        ("selu", torch.selu, wide),
        ("softsign", functional.softsign, [-1e10, 0, *finite]),
        ("abs", torch.abs, [0, *wide]),
    ]
    for op, formula, values in rows:
        case(op, formula, given(values))
    case("elu", functional.elu, given(wide), alpha=0.75)
    case("silu", lambda x, beta: x * torch.sigmoid(beta * x), given(finite), beta=1.75)
    case("pow", elementwise(torch.pow, 2), drawn(2, 1, batch=2, low=0.1), drawn(3))
    case("pow", torch.pow, given([1e-9, 30, 0.999, 1]), given([-3, 20, 1e4, 1e30]))
    case("div", elementwise(torch.div, 2), drawn(3), drawn(2, 1, 1, 1, 3, batch=2, low=0.5))
    case("expm1", torch.expm1, given(wide))
    case("log1p", torch.log1p, given([-0.999, -1e-3, 0, *positive, INF]))
    case("hypot", elementwise(torch.hypot, 2), drawn(2, 1, batch=2), drawn(3))
    case("hypot", torch.hypot, given([3e30, -3e-30, 0, 1]), given([4e30, 4e-30, -2, 1e-20]))


def selections() -> None:
    pairs = list(itertools.product([-INF, -0.0, 0.0, 1.5, NAN], repeat=2))
    left, right = (given([pair[side] for pair in pairs]) for side in (0, 1))
    for op in ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]:
        formula = elementwise(torch.eq if op == "equal" else getattr(torch, op), 2)
        case(op, formula, left, right, exact=True)
    case("less", elementwise(torch.less, 2), drawn(2, 1, batch=2), drawn(3), exact=True)
    for op in ["minimum", "maximum"]:
        case(op, elementwise(getattr(torch, op), 2), drawn(2, 1), drawn(3, batch=2), exact=True)

    where = elementwise(lambda condition, a, b: torch.where(condition != 0, a, b), 3)
    case(
        "where",
        where,
        given([0, 2, -0.0, NAN]),
        given([INF, 1, NAN, 2]),
        given([3, NAN, 4, -INF]),
        exact=True,
    )
    case("where", where, given([[1], [0]]), drawn(3, batch=2), drawn(), exact=True)

    lists: dict[str, Formula] = {
        "add_n": lambda stack: stack.sum(0),
        "mean_n": lambda stack: stack.mean(0),
        "maximum_n": lambda stack: stack.amax(0),
        "logsumexp_n": lambda stack: stack.logsumexp(0),
    }
    for op, formula in lists.items():
        over_list: Formula = lambda *xs, formula=formula: formula(torch.stack(stretched(*xs)))
        case(op, over_list, drawn(3), drawn(2, 1, batch=2), drawn(), drawn(2, 3), drawn(1, 3))
        case(op, over_list, drawn(2))
        case(op, over_list, given([1000, -INF, 3]), given([1001, -500, -INF]))


def reductions() -> None:
    formulas: dict[str, Formula] = {
        "sum": lambda x: x.sum(-1),
        "mean": lambda x: x.mean(-1),
        "std": lambda x: x.std(-1, correction=0),
        "logsumexp": lambda x: x.logsumexp(-1),
        "min": lambda x: x.min(-1).values,
        "max": lambda x: x.max(-1).values,
    }
    for op, formula in formulas.items():
        case(op, reduction(formula), drawn(2, 1, 2, 1, 3, batch=2), axes=[-1, "batch", 0])
    for op in ["min", "max"]:
        case(
            op,
            reduction(formulas[op]),
            given([[1, -INF, INF, -INF, INF], [2, 2, 1, 1, 2]]),
            exact=True,
            axes=[-1],
        )
    case(
        "logsumexp", reduction(formulas["logsumexp"]), given([[1e4, 9999], [-1e4, -INF]]), axes=[1]
    )
    case("std", reduction(formulas["std"]), given([1000.5, 1001.25, 999, 1000.25]), axes=[0])
    moment = reduction(lambda x, order: (x**order).mean(-1))
    for order in [1, 5]:
        case("moment", moment, drawn(2, 1, 2, 2, batch=2), axes=["batch", -2], order=order)
    case("squared_norm", each_item(lambda x: x.square().sum()), drawn(2, 1, 2, 2, batch=2))
    case("l2_norm", each_item(torch.linalg.vector_norm), drawn(2, 1, 2, 2, batch=2))
    case("l2_norm", each_item(torch.linalg.vector_norm), given([0, 0, 0]))


def transpose(x: Tensor, order: Sequence[Axis]) -> Tensor:
    return x.permute([dim(axis) for axis in order] if "batch" in order else [0, *map(dim, order)])


def cut(x: Tensor, axis: Axis, start: int, stop: int, step: int) -> Tensor:
    return x.index_select(dim(axis), torch.arange(start, stop, step))


def concat(*args: Any) -> Tensor:
    *xs, axis = args
    if axis == "batch":
        return torch.cat(xs)
    return each_item(lambda *items: torch.cat(items, axis))(*xs)


def layouts() -> None:
    def reshape(x: Tensor, shape: Sequence[int], batch: int = -1) -> Tensor:
        return x.reshape(batch, *shape)

    def broadcast(x: Tensor, shape: Sequence[int], batch: int) -> Tensor:
        return stretched(x, torch.zeros(batch, *shape))[0]

    stack = each_item(lambda *args: torch.stack(args[:-1], args[-1]))
    case("reshape", reshape, drawn(2, 3, batch=2), exact=True, shape=[3, 1, 2])
    case("reshape", reshape, drawn(2, 3, batch=2), exact=True, shape=[4], batch=3)
    case("reshape", reshape, drawn(3, batch=2), exact=True, shape=[2, 3])
    case("broadcast", broadcast, drawn(2, 1), exact=True, shape=[2, 2, 3], batch=2)
    case("transpose", transpose, drawn(2, 1, 3, 1, 2), exact=True, order=[-1, 2, 3, 0, 1])
    case("transpose", transpose, drawn(2, 3, batch=2), exact=True, order=[1, "batch", 0])
    case("slice", cut, drawn(2, batch=5), exact=True, axis="batch", start=1, stop=5, step=2)
    case("slice", cut, drawn(1, 2, 1, 5, 2), exact=True, axis=-2, start=0, stop=4, step=3)
    case("slice", cut, drawn(3, 2), exact=True, axis=0, start=2, stop=2, step=1)
    case(
        "concat",
        concat,
        drawn(2, 1, 1, 1, 2),
        drawn(2, 1, 1, 0, 2),
        drawn(2, 1, 1, 2, 2, batch=2),
        exact=True,
        axis=-2,
    )
    case("concat", concat, *(drawn(2, batch=1 + i % 2) for i in range(9)), exact=True, axis="batch")
    case("stack", stack, drawn(2, 2), drawn(2, 2, batch=2), drawn(2, 2), exact=True, axis=1)
    case("stack", stack, drawn(3), drawn(3), exact=True, axis=-1)
    case("slice", cut, drawn(2, 4), exact=True, axis=1, start=3, stop=-1, step=-1)
    case("slice", cut, drawn(6, 2, batch=2), exact=True, axis=-2, start=5, stop=1, step=-3)
    case("slice", cut, drawn(2, batch=5), exact=True, axis="batch", start=4, stop=-1, step=-2)
    case("slice", cut, drawn(3, 2), exact=True, axis=0, start=1, stop=1, step=-1)


def take(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    return x[(slice(None),) * (axis % x.dim()) + (indices,)]


def pick(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    lines = x.movedim(axis, -1)
    return lines.gather(-1, indices.expand(lines.shape[:-1])[..., None])[..., 0]


def ranking(x: Tensor, axis: Axis, k: int) -> Tensor:
    return x.sort(dim=dim(axis), descending=True, stable=True).indices.narrow(dim(axis), 0, k)


def sparse(
    values: Tensor, shape: Sequence[int], batch: int, offsets: Sequence[int], fill: float
) -> Tensor:
    filled = torch.full([batch * math.prod(shape)], fill, dtype=torch.float64)
    where = torch.tensor(offsets)
    return filled.index_fill(0, where, 0).index_add(0, where, values[0]).reshape(batch, *shape)


def indexing() -> None:
    def take_along(x: Tensor, axis: int, indices: Tensor) -> Tensor:
        return torch.take_along_dim(x, indices, axis)

    def argmax(x: Tensor, axis: Axis) -> Tensor:
        return x.argmax(dim(axis), keepdim=axis == "batch")

    def kmax_pool(x: Tensor, k: int, axis: Axis) -> Tensor:
        return x.gather(dim(axis), ranking(x, axis, k).sort(dim(axis)).values)

    case(
        "take",
        each_item(take),
        drawn(4, 2),
        exact=True,
        axis=0,
        indices=drawn_indices(2, 2, below=4, batch=2),
    )
    case(
        "take",
        each_item(take),
        drawn(2, 1, 1, 3, 2, batch=2),
        exact=True,
        axis=-2,
        indices=drawn_indices(below=3),
    )
    case(
        "pick",
        each_item(pick),
        drawn(2, 3, 1, 2, batch=2),
        exact=True,
        axis=-3,
        indices=drawn_indices(2, 1, 2, below=3, batch=2),
    )
    case("pick", lambda x, _, at: x[at], drawn(3, batch=3), exact=True, axis="batch", indices=[2])
    case(
        "take_along",
        each_item(take_along),
        drawn(2, 4),
        exact=True,
        axis=-1,
        indices=drawn_indices(2, 3, below=4, batch=2),
    )
    case(
        "take_along",
        each_item(take_along),
        drawn(3, 2, 2),
        exact=True,
        axis=0,
        indices=drawn_indices(4, 1, 2, below=3),
    )

    tied = given([[1, 3, 3, -INF, 2], [0, NAN, INF, NAN, -0.0]])
    for x, axis in [(tied, 1), (drawn(3, 2, 2, batch=2), -3), (drawn(2, batch=4), "batch")]:
        case("argmax_index", argmax, x, exact=True, axis=axis)
        case("top_indices", ranking, x, exact=True, axis=axis, k=3)
        case("kmax_pool", kmax_pool, x, exact=True, k=2, axis=axis)

    case(
        "to_float",
        lambda at: torch.tensor([at]).float(),
        exact=True,
        indices=[0, 7, 2**24 + 1, 2**24 + 3, 2**31 - 1],
    )
    case(
        "constant",
        lambda shape, batch, value: torch.full([batch, *shape], value),
        exact=True,
        shape=[2, 1, 2],
        batch=2,
        value=-1.5,
    )
    case(
        "one_hot",
        lambda at, size: functional.one_hot(torch.tensor(at), size),
        exact=True,
        indices=[2, 0],
        size=4,
    )
    case("one_hot", functional.one_hot, exact=True, indices=drawn_indices(2, 2, below=3), size=3)
    case("sparse", sparse, drawn(4), shape=[2, 2], batch=2, indices=[6, 0, 6, 3], fill=0.25)


def scatters() -> None:
    def scatter(x: Tensor, updates: Tensor, axis: int, indices: Tensor, mode: str) -> Tensor:
        indices = indices.expand_as(updates)
        if mode != "replace":
            names = {"add": "sum", "multiply": "prod", "max": "amax", "min": "amin"}
            return x.scatter_reduce(axis, indices, updates, names[mode])
        # PyTorch leaves repeated indices undefined, so they go in one at a time.
        for at, update in zip(indices.split(1, axis), updates.split(1, axis), strict=True):
            x = x.scatter(axis, at, update)
        return x

    def slices(x: Tensor, updates: Tensor, axis: int, indices: Tensor, mode: str) -> Tensor:
        listed = indices.reshape([-1 if i == axis else 1 for i in range(x.dim())])
        return scatter(x, updates.flatten(axis, axis + indices.dim() - 1), axis, listed, mode)

    for mode in ["replace", "add", "multiply", "max", "min"]:
        at = drawn_indices(2, 5, below=3, batch=2)
        x, updates = drawn(2, 4), drawn(2, 5, batch=2)
        case("scatter", each_item(scatter), x, updates, axis=-1, indices=at, mode=mode)
        at = drawn_indices(2, 3, below=3)
        x, updates = drawn(2, 4, 2), drawn(2, 2, 3, 2)
        case("scatter_slices", each_item(slices), x, updates, axis=1, indices=at, mode=mode)
    at, x, updates = torch.tensor([[1, 0, 1, 2, 2]]), given([0, 2, 3]), given([0, 4, 5, 0, 0])
    case("scatter", each_item(scatter), x, updates, axis=0, indices=at, mode="multiply")


def product_reductions() -> None:
    zeros = given([[2, 0, 3, -4, 0.5], [0, 2, 0, 3, 5], [-1, 2, 3, 4, 0]])
    prod = reduction(lambda x: x.prod(-1))
    case("prod", prod, drawn(2, 1, 2, 1, 3, batch=2), axes=[-1, "batch", 0])
    case("prod", prod, zeros, axes=[1])
    for x, axis in [(zeros, 1), (drawn(7, 2, batch=2), 0), (drawn(2, batch=3), "batch")]:
        case("cumprod", lambda x, axis: x.cumprod(dim(axis)), x, axis=axis)
    case("det", torch.linalg.det, drawn(2, 3, 3, batch=2))


def products() -> None:
    def affine(bias: Tensor, *terms: Tensor) -> Tensor:
        return reduce(torch.add, map(torch.matmul, terms[::2], terms[1::2]), bias)

    matmul = each_item(torch.matmul)
    case("matmul", matmul, drawn(2, 1, 2, 3), drawn(2, 3, 2, batch=2))
    case("matmul", matmul, drawn(3, batch=2), drawn(2, 3, 2))
    case("matmul", matmul, drawn(4), drawn(4, batch=2))
    case("matmul", matmul, drawn(2, 0), drawn(0, 3))
    case(
        "affine",
        each_item(affine),
        drawn(2, 1, batch=2),
        drawn(2, 3),
        drawn(3, 2),
        drawn(2, 1, batch=2),
        drawn(1, 2),
        drawn(2, 2),
        drawn(2, 2, batch=2),
    )
    case(
        "dot", each_item(lambda a, b: (a * b).sum()), drawn(2, 1, 2, 2), drawn(2, 1, 2, 2, batch=2)
    )
    case(
        "contract3d_1d",
        each_item(lambda a, v, bias: a @ v + bias),
        drawn(2, 2, 3),
        drawn(3),
        drawn(2, 2, batch=2),
    )
    case(
        "contract3d_1d_1d",
        each_item(lambda a, u, v, bias: a @ u @ v + bias),
        drawn(2, 2, 3),
        drawn(3, batch=2),
        drawn(2),
        drawn(2, batch=2),
    )

    matrices = drawn(2, 3, 3, batch=2, low=-1, high=1) + 3 * torch.eye(3)
    for matrix in [matrices.float().double(), given([[0, 2, 1], [0, 1, 3], [4, 0, 1]])]:
        case("inverse", torch.linalg.inv, matrix)
        case("logdet", torch.logdet, matrix)

    def gates(x: Tensor, h: Tensor, wx: Tensor, wh: Tensor, bias: Tensor) -> Tensor:
        i, f, o, g = (bias + wx @ x + wh @ h).chunk(4)
        return torch.cat([i.sigmoid(), (f + 1).sigmoid(), o.sigmoid(), g.tanh()])

    def cell(old: Tensor, opened: Tensor) -> Tensor:
        i, f, _, g = opened.chunk(4, -1)
        return i * g + f * old

    case(
        "lstm_gates",
        each_item(gates),
        drawn(2),
        drawn(1, batch=2),
        drawn(4, 2, batch=2),
        drawn(4, 1),
        drawn(4),
    )
    case("lstm_cell", each_item(cell), drawn(2, 1), drawn(2, 4, batch=2))
    case(
        "lstm_output",
        each_item(lambda new, opened: opened.chunk(4, -1)[2] * new.tanh()),
        drawn(2, 1, batch=2),
        drawn(2, 4),
    )

    def fused_cell(old: Tensor, sums: Tensor, forget_bias: float) -> Tensor:
        i, f, _, g = sums.chunk(4, -1)
        return i.sigmoid() * g.tanh() + (f + forget_bias).sigmoid() * old

    def fused_output(new: Tensor, sums: Tensor) -> Tensor:
        return sums.chunk(4, -1)[2].sigmoid() * new.tanh()

    for of_cell, of_sums in [((2, 3), (2, 12)), ((2, 1), (4,)), ((19,), (2, 76))]:
        operands = drawn(*of_cell), drawn(*of_sums, batch=2)
        case("lstm_fused_cell", each_item(fused_cell), *operands, forget_bias=0.75)
        case("lstm_fused_output", each_item(fused_output), *operands)


def sparsemax(x: Tensor) -> Tensor:
    """The threshold is the largest that any number of the top scores would have on their own."""
    totals = x.sort(descending=True).values.cumsum(-1)
    thresholds = (totals - 1) / torch.arange(1, x.shape[-1] + 1)
    return (x - thresholds.max(-1, keepdim=True).values).relu()


def sparsemax_loss(x: Tensor, labels: Tensor) -> Tensor:
    """As a Fenchel-Young loss."""
    p = sparsemax(x)
    q = torch.zeros(x.shape[-1], dtype=x.dtype).index_fill(0, labels, 1 / len(labels))
    return ((p - q) * x - p * p / 2 + q * q / 2).sum(-1)


def constrained_softmax(x: Tensor, bounds: Tensor) -> Tensor:
    if x.dim() > 1:
        return torch.stack([constrained_softmax(*line) for line in zip(x, bounds)])
    capped = torch.zeros_like(x, dtype=torch.bool)
    while True:
        shared = (1 - bounds[capped].sum()) * x.masked_fill(capped, -INF).softmax(0)
        if not (shared > bounds).any():
            return torch.where(capped, bounds, shared)
        capped = capped | (shared > bounds)


def restricted_log_softmax(x: Tensor, allowed: Tensor) -> Tensor:
    return torch.full_like(x, -INF).index_copy(-1, allowed, x[..., allowed].log_softmax(-1))


def softmaxes() -> None:
    for op in ["softmax", "log_softmax"]:
        formula: Formula = lambda x, axis, op=op: getattr(x, op)(dim(axis))
        case(op, formula, drawn(2, 1, 3, 2), axis=-2)
        case(op, formula, drawn(2, batch=3), axis="batch")
        case(op, formula, given([[1e4, 9999, -1e4], [-3e4, -3e4, -30001]]), axis=1)
    case("softmax", lambda x, axis: x.softmax(-1), given([0.5, -INF, 2]), axis=0)
    lists = torch.tensor([[3, 0], [1, 2]])
    case("restricted_log_softmax", each_item(restricted_log_softmax), drawn(2, 4), indices=lists)
    case("sparsemax", sparsemax, drawn(2, 1, 5, batch=2, low=-1, high=1))
    case("sparsemax", sparsemax, given([1000.5, -INF, 1000.25, 3]))
    case(
        "sparsemax_loss",
        each_item(sparsemax_loss),
        drawn(2, 4, batch=2, low=-1, high=1),
        indices=lists,
    )
    case(
        "constrained_softmax",
        each_item(constrained_softmax),
        drawn(2, 4, batch=2),
        drawn(2, 4, low=0.26, high=0.5),
    )


def losses() -> None:
    def cross_entropy(x: Tensor, labels: Tensor) -> Tensor:
        return -pick(x.log_softmax(-1), -1, labels)

    def hinge(x: Tensor, axis: int, labels: Tensor, margin: float) -> Tensor:
        return (margin - pick(x, axis, labels).unsqueeze(axis) + x).relu().sum(axis) - margin

    def poisson(x: Tensor, counts: Tensor) -> Tensor:
        return x.exp() - counts * x + (counts + 1).lgamma()

    def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        return functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    case(
        "cross_entropy",
        each_item(cross_entropy),
        drawn(2, 1, 4),
        indices=drawn_indices(2, 1, below=4, batch=2),
    )
    case(
        "cross_entropy",
        each_item(cross_entropy),
        given([[1e4, -1e4, 9999], [1, -INF, 2]]),
        indices=torch.tensor([[1, 0]]),
    )
    case(
        "hinge",
        each_item(hinge),
        drawn(2, 3, 2),
        axis=-2,
        indices=drawn_indices(2, 2, below=3, batch=2),
        margin=0.8125,
    )
    case(
        "pairwise_rank_loss",
        elementwise(lambda a, b, margin: (margin - a + b).relu(), 2),
        drawn(2, 1, 1),
        drawn(3, batch=2),
        margin=0.8125,
    )
    case("poisson_loss", elementwise(poisson, 2), drawn(3, batch=2), given([[0], [5]]))
    case("poisson_loss", lambda x, count: poisson(x, given(count)), drawn(2, 2, batch=2), count=4)

    distances: dict[str, Formula] = {
        "squared_distance": functional.mse_loss,
        "l1_distance": functional.l1_loss,
        "binary_log_loss": functional.binary_cross_entropy,
    }
    for op, loss in distances.items():
        total = each_item(lambda a, b, loss=loss: loss(a, b, reduction="sum"))
        case(
            op,
            total,
            drawn(2, 1, 1, 2, batch=2, low=0.01, high=0.99),
            drawn(2, 1, 1, 2, low=0, high=1),
        )
    case("binary_log_loss", total, given([1e-6, 0.999999, 0.25, 0.5]), given([1, 0, 0, 0.5]))
    huber = each_item(lambda a, b, delta: functional.huber_loss(a, b, "sum", delta))
    case("huber_distance", huber, drawn(2, 1, 1, 2), drawn(2, 1, 1, 2, batch=2), delta=1.25)
    case("huber_distance", huber, given([1e30, -3]), given([0, 0]), delta=0.5)

    case(
        "layer_norm",
        each_item(layer_norm),
        drawn(2, 1, 2, 3, batch=2),
        drawn(2, 3),
        drawn(2, 3),
        epsilon=0.015625,
    )
    case(
        "layer_norm",
        each_item(layer_norm),
        given([2, 2, 2]),
        drawn(3, batch=2),
        drawn(3),
        epsilon=0.25,
    )
    case(
        "weight_norm",
        each_item(lambda w, gain: gain * w / w.norm()),
        drawn(2, 1, 1, 3, batch=2),
        drawn(),
    )


def padded(
    x: Tensor, window: Iterable[int], stride: Sequence[int], padding: str, fill: float
) -> Tensor:
    """From {height, width, channels} to PyTorch's order."""
    sides: list[int] = []
    for size, length, step in zip(x.shape, window, stride):
        total = max((-(-size // step) - 1) * step + length - size, 0) if padding == "same" else 0
        sides = [total // 2, total - total // 2, *sides]
    return functional.pad(x.permute(2, 0, 1), sides, value=fill)


def convolutions() -> None:
    def conv2d(x: Tensor, kernel: Tensor, bias: Tensor, stride: list[int], padding: str) -> Tensor:
        image = padded(x, kernel.shape, stride, padding, 0)
        return functional.conv2d(image, kernel.permute(3, 2, 0, 1), bias, stride).permute(1, 2, 0)

    def max_pool2d(x: Tensor, window: list[int], stride: list[int], padding: str) -> Tensor:
        image = padded(x, window, stride, padding, -INF)
        return functional.max_pool2d(image, window, stride).permute(1, 2, 0)

    def circular(u: Tensor, v: Tensor, sign: int) -> Tensor:
        return torch.stack(
            [u[..., i, None] * v.roll(sign * i, -1) for i in range(u.shape[-1])]
        ).sum(0)

    conv, pool = each_item(conv2d), each_item(max_pool2d)
    case(
        "conv2d",
        conv,
        drawn(3, 4, 2),
        drawn(2, 3, 2, 1, batch=2),
        drawn(1, batch=2),
        stride=[1, 2],
        padding="same",
    )
    case("conv2d", conv, drawn(8, 4, 1), drawn(1, 2, 1, 2), drawn(2), stride=[4, 4], padding="same")
    case(
        "conv2d",
        conv,
        drawn(2, 2, 1, batch=2),
        drawn(3, 4, 1, 1),
        drawn(1),
        stride=[1, 1],
        padding="same",
    )
    case(
        "max_pool2d",
        pool,
        drawn(8, 4, 1, high=-1),
        exact=True,
        window=[2, 3],
        stride=[4, 1],
        padding="same",
    )
    case(
        "max_pool2d",
        pool,
        drawn(3, 3, 2, batch=2).round(),
        exact=True,
        window=[2, 2],
        stride=[1, 1],
        padding="valid",
    )
    narrow = each_item(lambda x, kernel: functional.conv1d(x, kernel.permute(2, 0, 1)))
    case("filter1d_narrow", narrow, drawn(2, 4, batch=2), drawn(2, 2, 3))
    case("fold_rows", lambda x, n: x.unflatten(1, (-1, n)).sum(2), drawn(6, 1, 2, batch=2), n=3)
    case("kmh_ngram", lambda x, n: x.unfold(-1, n, 1).sum(-1), drawn(2, 1, 4, batch=2), n=3)
    case("circ_conv", lambda u, v: circular(u, v, 1), drawn(2, 3), drawn(2, 3, batch=2))
    case("circ_corr", lambda u, v: circular(u, v, -1), drawn(2, 3, batch=2), drawn(2, 3))


def pooling() -> None:
    def pool(name: str, **fixed: Any) -> Formula:
        def formula(x: Tensor, dimensions: int, *pairs: Any) -> Tensor:
            window, stride, dilation, padding = ((2 * pair)[:dimensions] for pair in pairs[:4])
            ceil_mode, *excludes = map(bool, pairs[5:])
            own = (
                {"dilation": dilation}
                if name == "max"
                else {"count_include_pad": not any(excludes)}
            )
            function = getattr(functional, f"{name}_pool{dimensions}d")
            y = function(
                x.movedim(-1, 1), window, stride, padding, ceil_mode=ceil_mode, **own, **fixed
            )
            result: Tensor = y[1] if isinstance(y, tuple) else y
            return result.movedim(1, -1)

        return formula

    for sizes, window, stride, dilation, padding, ceil_mode in [
        ((7,), [3, 1], [2, 1], [2, 1], [1, 0], 0),
        ((5, 6), [3, 2], [2, 3], [1, 2], [1, 1], 1),
        ((4, 4), [3, 3], [2, 2], [1, 1], [1, 1], 1),
        ((3, 2, 4), [2, 1], [2, 1], [1, 1], [1, 0], 1),
    ]:
        x = drawn(*sizes, 2, batch=2 if len(sizes) == 1 else 1)
        attrs: dict[str, Any] = {
            "dimensions": len(sizes),
            "window": window,
            "stride": stride,
            "dilation": dilation,
            "before": padding,
            "after": padding,
            "ceil_mode": ceil_mode,
        }
        case("max_pool", pool("max"), x.round() + 0.0, exact=True, **attrs)
        case("max_pool_indices", pool("max", return_indices=True), x.round(), exact=True, **attrs)
        attrs["dilation"] = [1, 1]
        for excludes in 0, 1:
            case("average_pool", pool("avg"), x, **attrs, exclude_padding=excludes)
        if len(sizes) > 1:
            case("sum_pool", pool("avg", divisor_override=1), x, **attrs)


def resizing() -> None:
    def pad(x: Tensor, before: list[int], after: list[int], mode: str) -> Tensor:
        name = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
        pads = [before[1], after[1], before[0], after[0]]
        return functional.pad(x.movedim(-1, 1), pads, name).movedim(1, -1)

    def resize(mode: str, **options: bool) -> Formula:
        def formula(x: Tensor, sizes: list[int], *_: Any) -> Tensor:
            y: Tensor = functional.interpolate(x.movedim(-1, 1), sizes, None, mode, **options)
            return y.movedim(1, -1)

        return formula

    for mode in "constant", "reflect", "edge", "wrap":
        x = drawn(3, 4, 1, batch=2)
        case("pad", pad, x, exact=True, before=[2, 0], after=[1, 3], mode=mode)
    case("pad", pad, drawn(3, 3, 2), exact=True, before=[-1, 1], after=[1, -2], mode="constant")

    pillow = {"antialias": 1, "exclude_outside": 1}
    modes: list[tuple[Formula, dict[str, Any]]] = [
        (resize("nearest"), {"interpolation": "floor", "coordinates": "asymmetric"}),
        (resize("nearest-exact"), {"interpolation": "half_up"}),
        (resize("bilinear"), {}),
        (resize("bilinear", align_corners=True), {"coordinates": "align_corners"}),
        (resize("bicubic"), {"interpolation": "cubic"}),
        (resize("bilinear", antialias=True), pillow),
        (resize("bicubic", antialias=True), {"interpolation": "cubic", "cubic_a": -0.5, **pillow}),
    ]
    for formula, attrs in modes:
        case("resize", formula, drawn(2, 7, 1), sizes=[4, 3], **attrs)
        case("resize", formula, drawn(4, 3, 2), sizes=[3, 5], **attrs)


def channel_norms() -> None:
    def batch_norm(x: Tensor, gain: Tensor, bias: Tensor, *rest: Any) -> Tensor:
        mean, variance, epsilon = rest
        y: Tensor = (x - mean) * torch.rsqrt(variance + epsilon) * gain + bias
        return y

    def statistics(x: Tensor) -> Tensor:
        variance, mean = torch.var_mean(x.flatten(0, -2), 0, correction=0)
        return torch.stack([mean, variance])[None]

    def group_norm(x: Tensor, gain: Tensor, bias: Tensor, _: int, *rest: Any) -> Tensor:
        groups, epsilon = rest
        y = functional.group_norm(x.movedim(-1, 1), groups, gain[0], bias[0], epsilon)
        return y.movedim(1, -1)

    def instance_norm(x: Tensor, gain: Tensor, bias: Tensor, _: int, epsilon: float) -> Tensor:
        y = functional.instance_norm(x.movedim(-1, 1), weight=gain[0], bias=bias[0], eps=epsilon)
        return y.movedim(1, -1)

    x, gain, bias = drawn(2, 3, 4, batch=2), drawn(4), drawn(4)
    case("batch_norm", batch_norm, x, gain, bias, drawn(4), drawn(4, low=0.5), epsilon=0.125)
    case("batch_statistics", statistics, x)
    case("group_norm", group_norm, x, gain, bias, dimensions=2, groups=2, epsilon=0.125)
    case("instance_norm", instance_norm, x, gain, bias, dimensions=2, epsilon=0.125)
    case("instance_norm", instance_norm, drawn(5, 4), gain, bias, dimensions=1, epsilon=0.125)


def philox(counter: int, key: int) -> list[int]:
    """Philox4x32-10, of 128 and 64 bits whose least words come first."""
    word = 2**32
    a, b, c, d = (counter // word**i % word for i in range(4))
    for turn in range(10):
        high_a, low_a = divmod(0xD2511F53 * a, word)
        high_c, low_c = divmod(0xCD9E8D57 * c, word)
        first_key = (key + turn * 0x9E3779B9) % word
        second_key = (key // word + turn * 0xBB67AE85) % word
        a, b, c, d = high_c ^ b ^ first_key, low_c, high_a ^ d ^ second_key, low_a
    return [a, b, c, d]


def uniforms(shape: Sequence[int], *state: int, draw: int = 0) -> Tensor:
    """The numbers of an op's first or second draw, as docs/numerics.md lays them out."""
    seed, stream, counter = state
    count = math.prod(shape)
    groups = -(-count // 64)
    first = (stream << 64) + counter + draw * groups * 16
    blocks = torch.tensor([philox(first + i, seed) for i in range(groups * 16)])
    words = blocks.reshape(groups, 16, 4).transpose(1, 2).flatten()[:count]
    return (((words >> 9).double() + 0.5) / 2**23).reshape(*shape)


def normals(shape: Sequence[int], *state: int) -> Tensor:
    radius = (-2 * uniforms(shape, *state).log()).sqrt()
    return radius * (2 * math.pi * uniforms(shape, *state, draw=1)).cos()


def dropout(x: Tensor, p: float, shared: Sequence[Axis], *state: int) -> Tensor:
    dims = [dim(axis) % x.dim() for axis in shared]
    shape = [1 if i in dims else size for i, size in enumerate(x.shape)]
    return x * (uniforms(shape, *state) >= p) / (1 - p)


def random_tensors() -> None:
    def of(formula: Formula, draw: Formula = uniforms) -> Formula:
        return lambda shape, batch, c, d, *state: formula(draw([batch, *shape], *state), c, d)

    # The counter's low word overflows within the tensor.
    state: dict[str, Any] = {"seed": 2**40 + 7, "stream": 2**33 + 1, "counter": 2**32 - 5}
    uniform = of(lambda u, low, high: low + (high - low) * u)
    case("random_uniform", uniform, exact=True, shape=[67], batch=1, low=0, high=1, **state)
    case("random_uniform", uniform, shape=[3], batch=2, low=-2, high=5, seed=0, stream=0, counter=0)
    case(
        "random_normal",
        of(lambda z, mean, deviation: mean + deviation * z, normals),
        shape=[2, 5],
        batch=2,
        mean=1,
        deviation=0.5,
        **state,
    )
    case(
        "random_gumbel",
        of(lambda u, location, scale: location - scale * (-u.log()).log()),
        shape=[9],
        batch=1,
        location=1,
        scale=2,
        **state,
    )
    case(
        "random_bernoulli",
        of(lambda u, p, scale: (u < p) * scale),
        exact=True,
        shape=[12],
        batch=2,
        p=0.375,
        scale=2.5,
        **state,
    )
    case(
        "noise",
        lambda x, deviation, *state: x + deviation * normals(x.shape, *state),
        drawn(3, batch=2),
        deviation=0.25,
        **state,
    )
    for shared in [[], [-1], [0, 1], ["batch"]]:
        case("dropout", dropout, drawn(2, 2, batch=4), p=0.375, shared=shared, **state)


def in_blocks(x: Tensor, rounded: Formula) -> Tensor:
    blocks = functional.pad(x, (0, -x.shape[-1] % 32)).unflatten(-1, (-1, 32))
    return rounded(blocks).flatten(-2)[..., : x.shape[-1]]


def q8(blocks: Tensor) -> Tensor:
    exact = blocks.abs().amax(-1, keepdim=True) / 127
    nearest = exact.half()
    scale = torch.where(nearest < exact, nearest.nextafter(torch.tensor(INF).half()), nearest)
    return (blocks / scale).round() * scale


def q4(blocks: Tensor) -> Tensor:
    extreme = blocks.gather(-1, blocks.abs().argmax(-1, keepdim=True))
    places = [-quarters / 4 for quarters in range(26, 38)] + [6.5, 6.75, 7, 7.25]
    tried = torch.stack([(blocks / extreme * place).round().clamp(-8, 7) for place in places])
    weights = blocks.square() + blocks.square().mean(-1, keepdim=True)
    scales = (weights * tried * blocks).sum(-1, True) / (weights * tried.square()).sum(-1, True)
    errors = (weights * (tried * scales - blocks).square()).sum(-1, True)
    scale = scales.take_along_dim(errors.argmin(0, keepdim=True), 0)[0].half()
    return (blocks / scale).round().clamp(-8, 7) * scale


def activations(blocks: Tensor) -> Tensor:
    scale = blocks.abs().amax(-1, keepdim=True) / 127
    return (blocks / scale).round() * scale


def converted(x: Tensor, kind: str) -> Tensor:
    if kind in ("q8", "q4"):
        rounded = in_blocks(x, q8 if kind == "q8" else q4)
    else:
        rounded = x.to(getattr(torch, kind)).double()
    return x + (rounded - x).detach()


def integer_product(x: Tensor, weights: Tensor, kind: str) -> Tensor:
    stored = converted(weights[0], kind).T
    plain = x @ stored
    return plain + (in_blocks(x, activations) @ stored - plain).detach()


def conversions() -> None:
    for kind in ["q8", "q4", "bfloat16", "float16", "float32"]:
        case("convert", converted, drawn(35, batch=2), exact=True, type=kind)
    for kind in ["q8", "q4"]:
        case("integer_product", integer_product, drawn(35, batch=2), drawn(3, 35), type=kind)


def rms_norm(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    lengths = x.shape[x.dim() - gain.dim() + 1 :]
    return torch.mul(*stretched(functional.rms_norm(x, lengths, eps=epsilon), gain))


def rotary_table(positions: Tensor, frequencies: Tensor) -> Tensor:
    angles = positions[..., None] * frequencies
    return torch.stack([angles.cos(), angles.sin()], -2)


def rotary(x: Tensor, table: Tensor, pairing: str) -> Tensor:
    """Multiplies complex numbers, whose parts are a pair."""
    pairs = table.shape[-1]
    turned, rest = x[..., : 2 * pairs], x[..., 2 * pairs :]
    axis = -2 if pairing == "halves" else -1
    parts = turned.unflatten(-1, (2, pairs) if pairing == "halves" else (pairs, 2)).unbind(axis)
    y = torch.complex(*parts) * torch.complex(table[..., :1, :], table[..., 1:, :])
    return torch.cat([torch.stack([y.real, y.imag], axis).flatten(-2), rest], -1)


def sample(
    x: Tensor,
    temperature: float,
    top_k: int,
    top_p: float,
    seed: int,
    stream: int,
    counter: int,
    generators: str,
) -> Tensor:
    if temperature == 0:
        return x.argmax(-1)
    lines = x.detach().flatten(0, -2)
    draws = uniforms([len(lines)], seed, stream, counter)
    if generators == "each":
        draws = torch.cat([uniforms([1], seed, stream + i, counter) for i in range(len(lines))])
    chosen = []
    for line, draw in zip(lines, draws, strict=True):
        order = torch.arange(len(line))
        if top_k or top_p < 1:
            order = line.topk(top_k or len(line)).indices
        p = (line[order] / temperature).softmax(0)
        p = p[p.cumsum(0) - p < top_p]
        chosen.append(order[torch.searchsorted(p.cumsum(0), draw * p.sum(), right=True)])
    return torch.stack(chosen).reshape(x.shape[:-1])


def cross_entropy_ignoring(x: Tensor, labels: Tensor, ignored: int) -> Tensor:
    return functional.cross_entropy(
        x.movedim(-1, 1), labels, ignore_index=ignored, reduction="none"
    )


def quantization() -> None:
    def whole(x: Tensor, kind: str) -> Tensor:
        info = torch.iinfo(getattr(torch, kind))
        return x.detach().trunc().clamp(info.min, info.max)

    def quantize(x: Tensor, scale: Tensor, zero: Tensor, kind: str) -> Tensor:
        return whole(torch.round(x / scale) + whole(zero, kind), kind)

    def dequantize(x: Tensor, scale: Tensor, zero: Tensor, kind: str) -> Tensor:
        return (whole(x, kind) - whole(zero, kind)) * scale

    def fit(x: Tensor) -> Tensor:
        low = x.min().clamp(max=0)
        scale = (x.max().clamp(min=0) - low) / 255
        return torch.stack([scale, torch.round(-low / scale)])

    def centred(x: Tensor, zero: Tensor, sign: str) -> Tensor:
        kind = torch.int8 if sign == "s" else torch.uint8
        return x.detach().short().to(kind).double() - zero.detach().short().to(kind).double()

    def product(a: Tensor, b: Tensor, b_zero: Tensor, a_zero: Tensor, types: str) -> Tensor:
        return centred(a, a_zero, types[0]) @ centred(b, b_zero, types[1])

    def scaled(a: Tensor, b: Tensor, zero: Tensor, scale: Tensor, bias: Tensor, t: str) -> Tensor:
        return product(a, b, zero, given(3), t) * scale + bias

    def conv(x: Tensor, w: Tensor, w_zero: Tensor, x_zero: Tensor, t: str, stride: int) -> Tensor:
        image = functional.pad(centred(x, x_zero, t[0]).permute(2, 0, 1), (1, 0, 1, 0))
        weight = centred(w, w_zero, t[1]).permute(3, 2, 0, 1)
        return functional.conv2d(image, weight, stride=stride).permute(1, 2, 0)

    def wide(*sizes: int, batch: int = 1) -> Tensor:
        return drawn(*sizes, batch=batch, low=-128, high=255).trunc()

    ties = given([-700, -5, -3, -1, 1, 3, 5, 1e6])
    for kind in ["uint8", "int8", "uint16", "int16"]:
        case("quantize", elementwise(quantize, 3), ties, given(2), given(3), exact=True, type=kind)
        xs = wide(2, 3, batch=2), drawn(3, low=0.1), wide(2, 1)
        case("quantize", elementwise(quantize, 3), *xs, exact=True, type=kind)
        case("dequantize", elementwise(dequantize, 3), *xs, type=kind)
    for low, high in (-2, 3), (1, 2), (-3, -1):
        case("fit_quantization", each_item(fit), drawn(2, 3, batch=2, low=low, high=high))
    for types in ["uu", "su", "ust", "sst"]:
        factors = wide(2, 5, batch=2), wide(5, 3), wide(3)
        case("integer_matmul", each_item(product), *factors, wide(2, 1), exact=True, types=types)
        numbers = drawn(3, low=0.1), drawn(3)
        case("scaled_integer_matmul", each_item(scaled), *factors, *numbers, types=types)
    for channels, types in (2, "su"), (44, "us"):
        operands = wide(3, 2, channels), wide(3, 2, channels, 2), wide(2), wide()
        case("integer_conv", each_item(conv), *operands, exact=True, types=types, stride=1)


def transformer_parts() -> None:
    values = given([-30, -4.5, -0.75, -1e-3, 0, 1e-20, 0.5, 2.25, 7, 30])
    case("gelu", functional.gelu, values)
    case("gelu_tanh", lambda x: functional.gelu(x, approximate="tanh"), values)
    case("rms_norm", rms_norm, drawn(3, 70, batch=2), drawn(70), epsilon=0.125)
    case("rms_norm", rms_norm, drawn(2, 3), drawn(2, 1, batch=2), epsilon=1e-5)
    case("rms_norm", rms_norm, given([[3e30, -4e30], [1e38, 2e38]]), drawn(2), epsilon=0)

    def frequencies(size: int, base: float) -> Tensor:
        return (1 / base ** (torch.arange(0, size, 2).double() / size))[None]

    case("rotary_frequencies", frequencies, size=12, base=10000)
    case("rotary_table", each_item(rotary_table), given([[0, 5], [9, 2]], True), given([1, 0.125]))
    for pairing in ["halves", "interleaved"]:
        case("rotary", rotary, drawn(2, 2, 6, batch=2), drawn(2, 2, 3), pairing=pairing)
        case("rotary", rotary, drawn(3, 1, 7), drawn(3, 2, 2), pairing=pairing)

    def arange(*limits: float) -> Tensor:
        start, stop, step = limits
        return torch.arange(start, stop, step, dtype=torch.float64)[None]

    case("arange", arange, exact=True, start=-1.5, stop=2, step=0.375)
    case("arange", arange, exact=True, start=3, stop=1, step=-0.5)
    case("arange_indices", arange, exact=True, start=7, stop=-4, step=-3)

    labels = torch.tensor([[2, -100, 0], [-100, 3, 2]])
    for ignored, indices in [(-100, labels), (2, labels.clamp(min=1))]:
        scores = drawn(3, 4, batch=2)
        case(
            "cross_entropy_ignoring",
            cross_entropy_ignoring,
            scores,
            indices=indices,
            ignored=ignored,
        )

    for temperature, top_k, top_p, generators in [
        (0, 0, 1, "one"),
        (1, 0, 1, "one"),
        (0.5, 0, 1, "each"),
        (2, 3, 1, "one"),
        (0.75, 0, 0.75, "each"),
        (1.5, 5, 0.625, "one"),
    ]:
        case(
            "sample",
            sample,
            drawn(4, 9, batch=2),
            exact=True,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            seed=5,
            stream=2,
            counter=32,
            generators=generators,
        )


def attention() -> None:
    def attend(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> Tensor:
        *mask, scale, causal, window = rest
        age = torch.arange(len(k) - len(q), len(k))[:, None] - torch.arange(len(k))
        seen = (age >= 0) | (not causal and not window)
        seen = seen & (age < (window or INF)) & (mask[0] != 0 if mask else True)
        q, k, v = (x.transpose(0, 1) for x in (q, k, v))
        return functional.scaled_dot_product_attention(
            q, k, v, attn_mask=seen, scale=scale or None, enable_gqa=True
        ).transpose(0, 1)

    def operands(queries: int, keys: int, batch: int = 1) -> list[Tensor]:
        return [
            drawn(queries, 4, 3, batch=batch),
            drawn(keys, 2, 3),
            drawn(keys, 2, 2, batch=batch),
        ]

    formula = each_item(attend)
    case("attend", formula, *operands(2, 3, batch=2), scale=0, causal=0, window=0)
    case("attend", formula, *operands(3, 5), scale=0.75, causal=1, window=0)
    case("attend", formula, *operands(5, 5), scale=0, causal=0, window=2)
    case("attend", formula, *operands(1, 67), scale=0, causal=1, window=0)
    mask = given([[0, 1, 1], [0, 0, 0], [1, 0, 1]])
    case("attend", formula, *operands(3, 3, batch=2), mask, scale=0, causal=1, window=0)

    def attend_biased(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, *rest: Any) -> Tensor:
        q, k, v = (x.transpose(0, 1) for x in (q, k, v))
        return functional.scaled_dot_product_attention(
            q, k, v, bias.masked_fill(bias < -0.5, -INF), scale=rest[0] or None, enable_gqa=True
        ).transpose(0, 1)

    formula = each_item(attend_biased)
    for queries, bias in (2, drawn(4, 2, 5)), (3, given([[0.5, -1, 0, 2, -0.25]])):
        xs = operands(queries, 5, batch=2)
        case("attend", formula, *xs, bias, scale=0, causal=0, window=0, biased=1)


def general_convolutions() -> None:
    def on_axes(pair: list[int], rank: int) -> list[int]:
        return [pair[axis % 2] for axis in range(rank)]

    def widths(before: list[int], after: list[int], rank: int) -> list[int]:
        return [side[axis % 2] for axis in reversed(range(rank)) for side in (before, after)]

    def conv(x: Tensor, kernel: Tensor, bias: Tensor, *attrs: Any) -> Tensor:
        stride, dilation, before, after, groups = attrs
        rank = kernel.dim() - 2
        y: Tensor = getattr(functional, f"conv{rank}d")(
            functional.pad(x.movedim(-1, 0), widths(before, after, rank)),
            kernel.movedim((-1, -2), (0, 1)),
            bias,
            stride=on_axes(stride, rank),
            dilation=on_axes(dilation, rank),
            groups=groups,
        )
        return y.movedim(0, -1)

    def conv_transpose(x: Tensor, kernel: Tensor, bias: Tensor, *attrs: Any) -> Tensor:
        stride, dilation, before, after, groups, extra = attrs
        rank = kernel.dim() - 2
        weight = kernel.unflatten(-1, (groups, -1)).movedim((-2, -3, -1), (0, 1, 2)).flatten(0, 1)
        y: Tensor = getattr(functional, f"conv_transpose{rank}d")(
            x.movedim(-1, 0),
            weight,
            stride=on_axes(stride, rank),
            dilation=on_axes(dilation, rank),
            groups=groups,
        )
        y = functional.pad(y, widths([0, 0], extra, rank))
        y = functional.pad(y, [-width for width in widths(before, after, rank)])
        return y.movedim(0, -1) + bias

    setups: list[tuple[list[int], list[int], list[int], list[int], list[int], list[int], int]] = [
        ([6, 2], [3, 2, 3], [2, 1], [2, 1], [2, 0], [1, 0], 1),
        ([3, 4, 4], [2, 3, 2, 2], [2, 1], [1, 2], [1, 0], [0, 2], 2),
        ([3, 3, 2], [3, 3, 1, 2], [2, 2], [1, 1], [1, 1], [1, 1], 2),
        ([3, 2, 2, 1], [2, 1, 2, 1, 2], [2, 1], [1, 1], [1, 0], [0, 0], 1),
    ]
    for image, taps, stride, dilation, before, after, groups in setups:
        attrs: dict[str, Any] = {
            "stride": stride,
            "dilation": dilation,
            "before": before,
            "after": after,
            "groups": groups,
        }
        inputs = drawn(*image), drawn(*taps, batch=groups), drawn(taps[-1])
        case("conv", each_item(conv), *inputs, **attrs)
        case("conv_transpose", each_item(conv_transpose), *inputs, **attrs, output_padding=[1, 0])


INTEGER_TYPES = ["int64", "uint64", "int32", "uint32", "int16", "uint16", "int8", "uint8"]


def limits(kind: str) -> tuple[int, int]:
    if kind == "bool":
        return 0, 1
    info = torch.iinfo(getattr(torch, kind))
    return info.min, info.max


def saturated(x: float, kind: str) -> int:
    low, high = limits(kind)
    return int(x != 0) if kind == "bool" else 0 if math.isnan(x) else int(min(max(x, low), high))


def wrapped(n: int, kind: str) -> int:
    low, high = limits(kind)
    return (n - low) % (high - low + 1) + low


def quotient(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def reported(n: int, kind: str) -> float:
    """The harness gives an integer as its remainder by a prime that a float holds."""
    n, prime = wrapped(wrapped(n, kind), "int64"), 2**24 - 3
    return n - quotient(n, prime) * prime


def on_integers(formula: Callable[..., int], inputs: int) -> Formula:
    """PyTorch lacks most unsigned arithmetic and traps on a zero divisor, so these are Python's."""

    def exact(*args: Any) -> Tensor:
        kind = args[inputs]
        columns = zip(*(x.flatten().tolist() for x in args[:inputs]), strict=True)
        return given([reported(formula(*(saturated(x, kind) for x in c)), kind) for c in columns])

    return exact


def integers() -> None:
    a = given([-INF, -INF, INF, INF, NAN, -7.9, 7.9, 100, 3e9, -5e17, -1, 3])
    b = given([-1, INF, INF, 0, 2, 2, -2, 63, 7, 12345, -3, 64])
    arithmetic: dict[str, Callable[[int, int], int]] = {
        "mul": lambda a, b: a * b,
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "div": quotient,
        "fmod": lambda a, b: a - quotient(a, b) * b if b else 0,
        "remainder": lambda a, b: a % b if b else 0,
        "pow": lambda a, b: pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0,
        "minimum": min,
        "less": lambda a, b: a < b,
    }
    shifts: dict[str, Callable[[int, int], int]] = {
        "shift_left": lambda a, b: a << (b if 0 <= b < 64 else 64),
        "shift_right": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    }
    bitwise: dict[str, Callable[[int, int], int]] = {
        "bitwise_and": lambda a, b: a & b,
        "bitwise_or": lambda a, b: a | b,
        "bitwise_xor": lambda a, b: a ^ b,
    }
    for kind in ["int64", "uint64", "int32", "uint8"]:
        for then, formula in arithmetic.items():
            case("cast", on_integers(formula, 2), a, b, exact=True, type=kind, then=then)
        for op, formula in shifts.items():
            case(op, on_integers(formula, 2), a, b, exact=True, type=kind)
    for kind in ["int64", "uint16", "bool"]:
        for op, formula in bitwise.items():
            case(op, on_integers(formula, 2), a, b, exact=True, type=kind)
        case("bitwise_not", on_integers(lambda a: ~a, 1), a, exact=True, type=kind)
        case(
            "constant_integer",
            lambda kind, _, n: given([reported(n != 0 if kind == "bool" else n, kind)] * 2),
            exact=True,
            type=kind,
            shape=[2],
            value=-(2**40) - 6,
        )
    for kind in [*INTEGER_TYPES, "bool"]:
        case(
            "cast",
            lambda x, kind: given([float(saturated(v, kind)) for v in x[0].tolist()]),
            a,
            exact=True,
            type=kind,
        )
    case(
        "bit_cast",
        lambda x: (x.short().float().view(torch.int32) ^ 1 << 23).view(torch.float32),
        given([-3.5, 1, 2, 300]),
        exact=True,
    )
    for op, remainder in [("fmod", torch.fmod), ("remainder", torch.remainder)]:
        case(op, elementwise(remainder, 2), drawn(2, 3, batch=2, low=-9, high=9), drawn(3))
        case(op, remainder, given([1e7, -7, 7, 1e-30, -0.5]), given([3, 2, -2, 1, 8]), exact=True)
    case("sign", torch.sign, given([-INF, -3, -1e-40, 0, 0.5, INF]), exact=True)
    halves = given([-2.5, -1.5, -0.6, 0.5, 1.5, 2.5, 2.51, 8388607.5, 1e10, INF])
    case("round_even", lambda x, _: torch.round(x), halves, exact=True, gradient="zero")


def main() -> None:
    families = [
        functions,
        selections,
        reductions,
        layouts,
        indexing,
        scatters,
        product_reductions,
        products,
        softmaxes,
        losses,
        convolutions,
        pooling,
        resizing,
        channel_norms,
        general_convolutions,
        random_tensors,
        conversions,
        quantization,
        transformer_parts,
        attention,
        integers,
    ]
    for family in families:
        source.seed(family.__name__)
        family()
    origin = f"tools/dev/generate_cases.py, with PyTorch {torch.__version__} in float64"
    print(f'{{"format": 1, "source": "{origin}", "cases": [')
    print(",\n".join(json.dumps(entry, separators=(",", ":")) for entry in cases))
    print("]}")


if __name__ == "__main__":
    main()
