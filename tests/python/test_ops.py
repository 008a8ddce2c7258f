"""Every op against a formula in NumPy. The library's own tests hold the accuracy; these hold the
names, the order of the arguments and the defaults."""

import inspect
import math
import re
from pathlib import Path

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_close, assert_same
from numpy.lib.stride_tricks import sliding_window_view as windows

ROOT = Path(__file__).parents[2]
_rng = np.random.default_rng(0)


def draw(*shape, low=-1.0):
    return _rng.uniform(low, 1, shape).astype(np.float32)


A, B, P, V, U = draw(3, 4), draw(3, 4), draw(3, 4, low=0.1), draw(4), draw(3)
M, C, IMAGE, FILTER = (
    draw(3, 3) + 3 * np.eye(3, dtype="f"),
    draw(2, 3, 4),
    draw(5, 6, 4),
    draw(2, 3, 4, 3),
)
N, K = np.array([[7, -7, 0, 9]], np.int32), np.array([2, 3, 1, 4], np.int32)
LABELS, PICKS = np.array([1, 0, 3]), np.array([[1, -1], [0, 0], [3, 2]])
HALVES = np.array([-2.5, -0.5, 0.5, 1.5, 2.7], np.float32)
ODD = np.array([0, np.nan, -np.inf, 2], np.float32)
BYTES, BYTE_FILTER = (IMAGE * 100).astype(np.int8), (FILTER * 100).astype(np.int8)
SUMS, WIDE = draw(3, 16), draw(2, 32)
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def sparsemax(x):
    ordered = -np.sort(-x)
    threshold = ((ordered.cumsum(-1) - 1) / np.arange(1, x.shape[-1] + 1)).max(-1, keepdims=True)
    return np.maximum(x - threshold, 0)


def standardised(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def patches(x, size, padding=((0, 0), (0, 0)), fill=0):
    return windows(np.pad(x, (*padding, (0, 0)), constant_values=fill), size, (0, 1))


def conv(x, w, padding=((0, 0), (0, 0))):
    return np.einsum("hwcij,ijco->hwo", patches(x, w.shape[:2], padding), w)


def spread(x):
    wide = np.zeros((2 * len(x) - 1, *x.shape[1:]), x.dtype)
    wide[::2] = x
    return wide


def attention(q, k, v, scale, hidden):
    scores = np.where(hidden, -np.inf, scale * np.einsum("...thd,...shd->...hts", q, k))
    return np.einsum("...hts,...she->...the", softmax(scores), v)


def turned(x, angles):
    a, b = x[..., :2], x[..., 2:]
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)


def scattered(add):
    x = A.copy()
    add(x)
    return x


def case(name, *args, want=None, **keywords):
    """`want` is the result, or gives it; by default NumPy's function of that name does."""
    want = getattr(np, name) if want is None else want
    result = want(*args, **keywords) if callable(want) else want
    return pytest.param(name, args, keywords, np.asarray(result), id=name)


def cases(names, *args, **keywords):
    return [case(name, *args, **keywords) for name in names.split()]


def lstm_gates(sums):
    return [*sigmoid(sums[:12] + np.repeat([0, 1, 0], 4)), *np.tanh(sums[12:])]


i, f, o, g = np.split(SUMS, 4, -1)
Q = draw(2, 3, 2, 4)
ANGLES = np.arange(5)[:, None] * np.array([1, 0.1])
TABLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], 1).astype("f")
MARGINS = np.maximum(0, 0.5 - A[range(3), LABELS][:, None] + A)
ONE_HOT = np.eye(4)[LABELS]
NEAREST = sparsemax(V)

CASES = [
    *cases("sin cos tan asin acos atan sinh cosh tanh asinh atanh", A),
    *cases("exp expm1 log1p abs sign square negative reciprocal", A),
    *cases("log log2 log10 sqrt", P),
    *cases("round ceil floor trunc", HALVES),
    *cases("isnan isinf isfinite logical_not", ODD),
    *cases("add subtract multiply divide hypot minimum maximum", A, V),
    *cases("less less_equal greater greater_equal logaddexp", A, V),
    *(
        case(name, x, y)
        for name in ("fmod", "remainder", "floor_divide")
        for x, y in ((N, K), (A * 9, V))
    ),
    *cases("equal not_equal bitwise_and bitwise_or bitwise_xor", N, K),
    *cases("bitwise_left_shift bitwise_right_shift pow", N, K),
    *cases("logical_and logical_or logical_xor", N, K - 1),
    case("acosh", P + 1),
    case("pow", P, V),
    case("square", N),
    case("bitwise_invert", N),
    case("erf", A, want=erf),
    case("lgamma", P, want=np.vectorize(math.lgamma)),
    case("sigmoid", A, want=sigmoid),
    case("log_sigmoid", A, want=np.log(sigmoid(A))),
    case("softplus", A, want=np.logaddexp(0, A)),
    case("relu", A, want=np.maximum(A, 0)),
    case("elu", A, alpha=0.5, want=np.where(A > 0, A, 0.5 * np.expm1(A))),
    case("selu", A, want=1.0507010 * np.where(A > 0, A, 1.6732632 * np.expm1(A))),
    case("silu", A, beta=2, want=A * sigmoid(2 * A)),
    case("softsign", A, want=A / (1 + abs(A))),
    case("gelu", A, want=A * (1 + erf(A / 2**0.5)) / 2),
    case("gelu_tanh", A, want=A * (1 + np.tanh((2 / np.pi) ** 0.5 * (A + 0.044715 * A**3))) / 2),
    case("cube", A, want=A**3),
    case("round_away", HALVES, want=np.float32([-3, -1, 1, 2, 3])),
    case("where", A > 0, A, V),
    case("clip", A, min=-0.5, max=0.25),
    case("stop_gradient", A, want=A),
    case("scale_gradient", A, -1, want=A),
    case("astype", A * 9, np.int8),
    case("astype", A, np.float16),
    case("bit_cast", A, "int32", want=A.view(np.int32)),
    *cases("positive signbit", A),
    *cases("atan2 copysign", A, V),
    case("searchsorted", np.sort(V), A, "right"),
    case("einsum", "bij,kj->kib", C, A),
    case("tensordot", C, A),
    case("tensordot", C, A, axes=([2], [1])),
    case("outer", A, B),
    case("meshgrid", V, U, K, want=np.meshgrid(V, U, K.astype("f"))),
    case("meshgrid", V, U, indexing="ij"),
    *(case(name, C, offset, 2, 1) for name in ("diagonal", "trace") for offset in (-1, 2, 5)),
    *(case("diff", x, 2) for x in (A, N, A > 0)),
    case("roll", C, (1, -2), (0, 2)),
    case("repeat", A, np.array([2, 0, 1]), 0),
    case("sum", N, dtype=np.int8),
    *cases("cumulative_sum cumulative_prod", N, axis=1, include_initial=True),
    # Creation
    case("full", (2, 3), 1.5),
    case("full", 2, -7, dtype=np.int8),
    case("full", 2, 2**64 - 1, dtype=np.uint64),
    *(case(name, (2, 3)) for name in ("zeros", "ones")),
    *(case(name, x) for name in ("zeros_like", "ones_like") for x in (A, N, A > 0)),
    case("full_like", N, 3),
    case("arange", 5),
    case("arange", 1, 2, 0.25),
    case("arange", 2**40, 2**40 + 9, 4),
    case("linspace", 0, 1, 5, endpoint=False),
    case("eye", 3, 4, k=1),
    case("one_hot", LABELS, 4, want=ONE_HOT),
    case("sparse", (2, 2), [3, 0, 3], U, fill=9, want=[[U[1], 9], [9, U[0] + U[2]]]),
    # Layout
    case("reshape", C, (4, -1)),
    case("flatten", C, 1, want=C.reshape(2, 12)),
    case("broadcast_to", V, (2, 4)),
    case("broadcast_arrays", A, V),
    case("transpose", C),
    case("permute_dims", C, (1, 2, 0)),
    case("swapaxes", C, 0, -1),
    case("matrix_transpose", C),
    case("moveaxis", C, (0, 1), (-1, 0)),
    case("expand_dims", A, axis=-2),
    case("squeeze", N),
    case("slice", C, -1, 3, 0, -2, want=C[..., 3:0:-2]),
    case("concat", [A, B], axis=1),
    case("concat", [N, K[None] > 2]),
    case("stack", [A, B], axis=-1),
    case("unstack", C, axis=1),
    case("split", A, 2, axis=1),
    case("split", V, [2]),
    case("flip", C, (0, 2)),
    case("roll", A, 5),
    case("roll", A, -1, axis=0),
    case("repeat", A, 2, axis=1),
    case("tile", V, (2, 3)),
    case("tril", C, k=1),
    case("triu", N.T * K),
    case("pad", A, ((1, 0), (2, 3)), constant_values=5),
    case("pad", N, 2),
    *(case("pad", A, (1, 2), mode) for mode in ("reflect", "edge", "wrap")),
    # Indices
    case("take", A, PICKS, axis=1),
    case("take", A, [11, -12]),
    case("pick", A, LABELS, want=A[range(3), LABELS]),
    case("take_along_axis", A, PICKS, axis=1),
    case(
        "scatter",
        A,
        PICKS,
        2.0,
        mode="add",
        want=scattered(lambda x: np.add.at(x, ([[0], [1], [2]], PICKS), 2)),
    ),
    case("scatter_slices", A, [-1], V, want=np.stack([A[0], A[1], V])),
    *(
        case(name, x, axis=axis, keepdims=True)
        for name in ("argmax", "argmin")
        for x in (A, N)
        for axis in (None, 1)
    ),
    case("argmax_one_hot", A, axis=0, want=(A == A.max(0)) * 1.0),
    case("top_indices", A, 2, want=np.argsort(-A)[:, :2]),
    case("argsort", np.float32([2, np.nan, 1, 2, np.nan]), want=[2, 0, 3, 1, 4]),
    case("sort", A, axis=0),
    case("nonzero", N),
    # Reductions
    *cases("sum prod mean min max std var", C),
    *cases("sum prod mean min max std var", C, axis=(0, -1), keepdims=True),
    *cases("sum prod any all count_nonzero cumsum", N, axis=1),
    *cases("sum prod any all count_nonzero cumsum", A > 0, axis=1),
    *(case(name, C, axis=1, correction=1) for name in ("std", "var")),
    case("mean", N),
    case("moment", A, 3, axis=0, want=(A**3).mean(0)),
    case("logsumexp", A, axis=1, want=np.log(np.exp(A).sum(1))),
    case("squared_norm", A, want=(A * A).sum()),
    case("l2_norm", A, want=np.linalg.norm),
    case("cumsum", A),
    case("cumprod", A, axis=1),
    case("add_n", [A, B, V], want=A + B + V),
    case("mean_n", [A, B], want=(A + B) / 2),
    case("maximum_n", [A, B], want=np.maximum(A, B)),
    case("logsumexp_n", [A, B], want=np.logaddexp(A, B)),
    # Products
    case("matmul", C, A.T),
    case("linear", C, A, U, want=C @ A.T + U),
    case("affine", U, A, V, M, U, want=U + A @ V + M @ U),
    case("dot", V, V + 1),
    case("vecdot", A, V),
    case("outer", U, V),
    case("contract3d_1d", C, V, U, want=C @ V + U),
    case("contract3d_1d_1d", C, V, U, want=C @ V @ U),
    case("inverse", M, want=np.linalg.inv),
    case("det", M, want=np.linalg.det),
    case("logdet", M, want=np.log(np.linalg.det(M))),
    case("fit_quantization", np.float32([-51, 459]), want=[2.0, 26.0]),
    case("quantize", A, 0.1, np.int8(3), want=(np.round(A / np.float32(0.1)) + 3).astype(np.int8)),
    case("dequantize", BYTES, 0.5, 3, want=(BYTES - 3.0) / 2),
    case(
        "integer_matmul",
        BYTES[0],
        BYTES[1].T,
        1,
        2,
        want=(BYTES[0] - np.int32(1)) @ (BYTES[1].T - np.int32(2)),
    ),
    case(
        "scaled_integer_matmul",
        BYTES[0],
        BYTES[1].T,
        0.5,
        1.0,
        b_zero=2,
        want=BYTES[0] @ (BYTES[1].T - 2.0) / 2 + 1,
    ),
    # Losses
    case("softmax", A, axis=0, want=softmax),
    case("log_softmax", A, want=np.log(softmax(A))),
    case("sparsemax", A, want=sparsemax),
    case("restricted_log_softmax", V, [0, 1, 2], want=[*np.log(softmax(V[:3])), -np.inf]),
    case("constrained_softmax", V * 0, [0.1, 1, 1, 1], want=[0.1, 0.3, 0.3, 0.3]),
    case("cross_entropy", A, LABELS, want=-np.log(softmax(A))[range(3), LABELS]),
    case(
        "cross_entropy",
        A,
        [1, -100, 3],
        ignore_index=-100,
        want=-np.log(softmax(A))[range(3), LABELS] * [1, 0, 1],
    ),
    case("hinge", A, LABELS, margin=0.5, want=MARGINS.sum(1) - 0.5),
    case("sparsemax_loss", V, [2], want=NEAREST @ V - NEAREST @ NEAREST / 2 + 0.5 - V[2]),
    case("pairwise_rank_loss", A, B, 0.5, want=np.maximum(0, 0.5 - A + B)),
    case("poisson_loss", A, 2, want=np.exp(A) - 2 * A + math.log(2)),
    case("squared_distance", A, B, want=((A - B) ** 2).sum()),
    case("l1_distance", A, B, want=abs(A - B).sum()),
    case("huber_distance", np.float32([0.25, 3]), 0, delta=0.5, want=0.25**2 / 2 + 0.5 * 2.75),
    case(
        "binary_log_loss", P * 0.9, A > 0, want=-np.log(np.where(A > 0, P * 0.9, 1 - P * 0.9)).sum()
    ),
    # Norms
    case("layer_norm", A, V, V + 1, eps=0.1, want=V * standardised(A, -1, 0.1) + V + 1),
    case("rms_norm", A, V, eps=0.1, want=V * A / np.sqrt((A * A).mean(1, keepdims=True) + 0.1)),
    case("weight_norm", A, 2, want=2 * A / np.linalg.norm(A)),
    case(
        "batch_norm",
        A,
        V,
        B[0],
        B[1],
        P[0],
        eps=0.1,
        want=V * (A - B[1]) / np.sqrt(P[0] + 0.1) + B[0],
    ),
    case("batch_statistics", C, want=[C.mean((0, 1)), C.var((0, 1))]),
    case(
        "group_norm",
        IMAGE,
        2,
        V,
        B[0],
        want=V * standardised(IMAGE.reshape(30, 2, 2), (0, 2), 1e-5).reshape(5, 6, 4) + B[0],
    ),
    case("instance_norm", C, V, B[0], ndim=1, want=V * standardised(C, 1, 1e-5) + B[0]),
    # Sequences
    case(
        "attend",
        Q,
        Q[0],
        Q * 2,
        causal=True,
        want=attention(Q, Q[0], Q * 2, 0.5, ~np.tri(3, dtype=bool)),
    ),
    case(
        "attend",
        Q[0],
        Q[1],
        Q[0],
        scale=2,
        mask=U[None] > U.min(),
        want=attention(Q[0], Q[1], Q[0], 2, U == U.min()),
    ),
    case("attend", Q, Q, Q, window=1, bias=M, want=Q),
    case("attend", Q[:0], Q[0], Q[0], want=Q[:0]),
    case("rotary_frequencies", 4, 100, want=[1, 0.1]),
    case("rotary_table", np.arange(5), np.float32([1, 0.1]), want=TABLE),
    case("rotary", IMAGE, TABLE, want=turned(IMAGE, ANGLES)),
    case(
        "lstm_gates",
        V,
        V * 0,
        SUMS.T[:, :1] * V,
        SUMS.T[:, :1] * V,
        SUMS[1],
        want=lstm_gates(SUMS[0] * (V @ V) + SUMS[1]),
    ),
    case("lstm_cell", A, SUMS, want=i * g + f * A),
    case("lstm_output", A, SUMS, want=o * np.tanh(A)),
    case("lstm_fused_cell", A, SUMS, 2, want=sigmoid(i) * np.tanh(g) + sigmoid(f + 2) * A),
    case("lstm_fused_output", A, SUMS, want=sigmoid(o) * np.tanh(A)),
    # Images
    case(
        "conv",
        IMAGE,
        FILTER,
        U,
        stride=(2, 1),
        padding=((1, 0), 2),
        want=conv(IMAGE, FILTER, ((1, 0), (2, 2)))[::2] + U,
    ),
    case("conv", IMAGE, FILTER, dilation=(2, 1), want=conv(IMAGE, spread(FILTER))),
    case("conv", A, B[:, None], groups=4, want=(A * B).sum(0, keepdims=True)),
    case(
        "conv_transpose",
        IMAGE,
        FILTER,
        stride=(2, 1),
        output_padding=(1, 0),
        want=conv(spread(IMAGE), FILTER[::-1, ::-1], ((1, 2), (2, 2))),
    ),
    case(
        "integer_conv",
        BYTES,
        BYTE_FILTER,
        1,
        2,
        want=conv(BYTES - np.int32(1), BYTE_FILTER - np.int32(2)),
    ),
    case(
        "conv2d",
        IMAGE,
        FILTER,
        stride=(1, 2),
        padding="same",
        want=conv(IMAGE, FILTER, ((0, 1), (0, 1)))[:, ::2],
    ),
    case("conv2d", IMAGE, FILTER, padding=1, want=conv(IMAGE, FILTER, ((1, 1), (1, 1)))),
    case("max_pool", IMAGE, 2, want=patches(IMAGE, (2, 2))[::2, ::2].max((3, 4))),
    case(
        "max_pool",
        IMAGE,
        2,
        ceil_mode=True,
        want=patches(IMAGE, (2, 2), ((0, 1), (0, 0)), -9)[::2, ::2].max((3, 4)),
    ),
    case("max_pool_indices", A, 3, ndim=1, want=A.argmax(0)[None]),
    case(
        "sum_pool",
        IMAGE,
        (2, 3),
        1,
        (1, 0),
        want=patches(IMAGE, (2, 3), ((1, 1), (0, 0))).sum((3, 4)),
    ),
    case(
        "average_pool",
        A,
        (2,),
        1,
        1,
        count_include_pad=False,
        want=[A[0], *(A[1:] + A[:-1]) / 2, A[2]],
    ),
    case("max_pool2d", IMAGE, (2, 3), (1, 2), want=patches(IMAGE, (2, 3))[:, ::2].max((3, 4))),
    case("resize", IMAGE, (10, 6), mode="nearest", want=IMAGE.repeat(2, 0)),
    case(
        "resize",
        U,
        [5],
        [0],
        coordinates="align_corners",
        want=np.interp(np.arange(5) / 2, range(3), U),
    ),
    case(
        "filter1d_narrow",
        A,
        B[:, :2],
        want=[[(A[:, t : t + 2] * B[:, :2]).sum() for t in range(3)]],
    ),
    case("kmax_pool", V, 2, want=V[V >= np.sort(V)[2]]),
    case("fold_rows", A.T, 2, want=A.T[::2] + A.T[1::2]),
    case("kmh_ngram", A, 2, want=A[:, 1:] + A[:, :-1]),
    case("circ_conv", V, A[0], want=np.fft.irfft(np.fft.rfft(V) * np.fft.rfft(A[0]))),
    case("circ_corr", V, A[0], want=np.fft.irfft(np.fft.rfft(V).conj() * np.fft.rfft(A[0]))),
]


def as_tensors(argument):
    if isinstance(argument, list) and isinstance(argument[0], np.ndarray):
        return [eg.tensor(item) for item in argument]
    return eg.tensor(argument) if isinstance(argument, np.ndarray) else argument


def apply(name, args, keywords):
    result = getattr(eg, name)(*args, **keywords)
    return result if isinstance(result, eg.Tensor) else eg.stack(result)


@pytest.mark.parametrize(("name", "args", "keywords", "want"), CASES)
def test_op(name, args, keywords, want):
    got = apply(name, [as_tensors(argument) for argument in args], keywords)
    if want.dtype.kind == "f":
        assert got.dtype == ("float16" if want.dtype == "float16" else "float32")
        assert_close(got, want, 1e-4, 1e-5)
    else:
        assert_same(got, want)
    assert_same(apply(name, args, keywords), got)


@pytest.mark.parametrize(("name", "args", "keywords", "want"), CASES)
def test_arrays_go_to_the_device_of_any_tensor(name, args, keywords, want):
    for place, argument in enumerate(args[:1] if name == "repeat" else args):
        if isinstance(argument, np.ndarray):
            x = eg.tensor(argument, device="reference")
            assert apply(name, (*args[:place], x, *args[place + 1 :]), keywords).device is x.device


def derivatives(name, args, keywords, pause):
    """The value, and two orders of gradients, with nodes of garbage and a pause between all."""
    eg.zeros(3).sum(0)[None] + eg.tensor([[1, 2]]).T
    tensors = [as_tensors(argument) for argument in args]
    xs = [x for x in tensors if isinstance(x, eg.Tensor) and not x.dtype.is_integer]
    results = [apply(name, tensors, keywords)]
    for _ in range(2 if xs and not results[0].dtype.is_integer else 0):
        pause()
        loss = eg.add_n([eg.sin(y).sum() for y in results])
        for x in xs:
            results.append(eg.grad(loss, x))
            pause()
    pause()
    return [y.numpy() for y in results]


@pytest.mark.parametrize(("name", "args", "keywords", "want"), CASES)
def test_collection_changes_no_bit(name, args, keywords, want):
    plain = derivatives(name, args, keywords, lambda: None)
    collected = derivatives(name, args, keywords, lambda: _core.collect(None))
    for got, expected in zip(collected, plain, strict=True):
        assert_same(got, expected)


def test_integer_product():
    weights = eg.tensor(WIDE, eg.q8)
    assert_close(eg.integer_product(WIDE, weights), WIDE @ WIDE.T, atol=0.1)
    assert_same(eg.integer_product(WIDE, weights.detach()), eg.integer_product(WIDE, weights))


DRAWS = {
    "random_uniform": (lambda **g: eg.random_uniform(9999, 2, 4, **g), 3, 3**-0.5),
    "random_normal": (lambda **g: eg.random_normal(9999, 2, 0.5, **g), 2, 0.5),
    "random_gumbel": (lambda **g: eg.random_gumbel(9999, 2, 0.5, **g), 2.289, 0.641),
    "random_bernoulli": (lambda **g: eg.random_bernoulli(9999, 0.2, 2, **g), 0.4, 0.8),
    "noise": (lambda **g: eg.noise(eg.ones(9999), 0.5, **g), 1, 0.5),
    "dropout": (lambda **g: eg.dropout(eg.ones(9999), 0.2, **g), 1, 0.5),
    "sample": (lambda **g: eg.sample(eg.zeros((9999, 1)) + [0, 9, 9, 8], top_k=2, **g), 1.5, 0.5),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws(name):
    draws, mean, deviation = DRAWS[name]
    first, second = draws().numpy(), draws().numpy()
    assert_close([first.mean(), first.std()], [mean, deviation], atol=0.03)
    assert (first != second).any()
    eg.manual_seed(0)
    assert_same(draws(), first)
    assert_same(draws(generator=eg.Generator(0, stream=1)), first)


def test_a_line_with_its_own_generator_ignores_the_others():
    logits = eg.zeros((3, 1000))
    together = eg.sample(logits, generator=eg.Generator([4, 5, 6]))
    assert together[1] == eg.sample(logits[1], generator=eg.Generator(5))


def public_ops():
    headers = (ROOT / "lib/include/equigrad/ops").glob("*.h")
    names = {
        name for h in headers for name in re.findall(r"EG_API eg_expr eg_(\w+)", h.read_text())
    }
    assert len(names) > 150
    return names


# C needs functions for what Python's numbers, types and keywords say.
SAID_OTHERWISE = {
    "add_const": "add",
    "const_sub": "sub",
    "mul_const": "mul",
    "div_const": "div",
    "arange_indices": "arange",
    "constant_integer": "full",
    "to_float": "astype",
    "cross_entropy_ignoring": "cross_entropy",
}


def test_every_op_of_the_headers_is_there():
    assert set(SAID_OTHERWISE) <= public_ops()
    assert {SAID_OTHERWISE.get(name, name) for name in public_ops()} <= set(eg.__all__)


def test_every_op_is_tested():
    names = [*(case.id for case in CASES), *DRAWS, "integer_product", "manual_seed"]
    ops = {op for op in vars(eg.ops).values() if inspect.isfunction(op)}
    assert ops == {getattr(eg, name) for name in names}


def test_everything_public_has_a_docstring():
    public = [getattr(eg, name) for name in eg.__all__]
    public += [m for c in public if inspect.isclass(c) for n, m in vars(c).items() if n[0] != "_"]
    kinds = (type, property, type(draw))
    assert [each for each in public if isinstance(each, kinds) and not each.__doc__] == []


def test_the_stub_names_what_the_extension_has():
    stub = (ROOT / "lib/python/equigrad/_core.pyi").read_text()
    declared = set(re.findall(r"^(?:def |class )?([a-zA-Z]\w*)[:(]", stub, re.MULTILINE))
    there = {name for name in vars(_core) if name[0] != "_"}
    assert there <= declared
    assert {name for name in declared - there if "onnx" not in name} == set()
