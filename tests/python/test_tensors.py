"""Making tensors, their operators and types, their printed form, and errors."""

import array
import itertools
import operator
import pickle
import weakref

import equigrad as eg
import numpy as np
import pytest
from helpers import assert_close, assert_same

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
BITWISE = [operator.and_, operator.or_, operator.xor]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]


@pytest.mark.every_backend
def test_a_loss_and_its_gradient():
    a = np.float32([[0.5, -1], [0.25, 0.125]])
    x = eg.tensor(a)
    loss = eg.sum(eg.tanh(x @ x.T) * 2 + 1)
    assert_close(loss, (np.tanh(a @ a.T) * 2 + 1).sum())
    assert_close(eg.grad(loss, x), 4 * (1 - np.tanh(a @ a.T) ** 2) @ a)
    with eg.Device("cpu"):
        y = eg.tensor(a)
        assert_same(eg.grad(loss, x), eg.grad(eg.sum(eg.tanh(y @ y.T) * 2 + 1), y))


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool", "float16", "float32"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3,), (2, 200)])
def test_elements_come_back_as_they_went_in(rng, dtype, shape):
    data = rng.integers(0, 256, (*shape, np.dtype(dtype).itemsize), np.uint8)
    data = (data & 1 if dtype == "bool" else data).view(dtype).reshape(shape)
    x = eg.tensor(data)
    assert (x.shape, x.ndim, x.size, x.dtype) == (shape, len(shape), data.size, dtype)
    assert_same(x.numpy(), data)


def test_python_values_get_numpys_types():
    types = [eg.tensor(x).dtype for x in (1, 1.0, True, [1, 2.0], [[True]], [], range(3))]
    assert types == [eg.int64, eg.float32, eg.bool, eg.float32, eg.bool, eg.float32, eg.int64]
    assert eg.tensor(array.array("h", [1, -2])).tolist() == [1, -2]
    assert [type(eg.tensor(x).item()) for x in (1, 1.0, True)] == [int, float, bool]


def test_float64_rounds_to_the_nearest():
    data = np.array([0.1, 1 + 2.0**-24, 1 + 3 * 2.0**-24, 1e-45, -1e300])
    assert_same(eg.tensor(data), np.float32([0.1, 1, 1 + 2.0**-22, 1e-45, -np.inf]))
    with pytest.raises(TypeError, match="float64"):
        eg.tensor(data, np.float64)


@pytest.mark.parametrize(
    "make",
    [
        lambda: eg.tensor(2**63),
        lambda: eg.tensor([1, 2**70]),
        lambda: eg.tensor([-1, 2**63]),
        lambda: eg.tensor([300], eg.int8),
        lambda: eg.tensor(np.array([-1]), eg.uint64),
        lambda: eg.tensor(np.array([2**40]), eg.int32),
        lambda: eg.tensor([np.nan], eg.int32),
        lambda: eg.tensor([1], eg.int8) + 200,
        lambda: eg.tensor([1], eg.uint64) + 2**64,
        lambda: eg.full(2, 256, eg.uint8),
        lambda: eg.arange(300, dtype=eg.uint8),
    ],
)
def test_an_integer_that_does_not_fit_is_an_error(make):
    with pytest.raises(OverflowError):
        make()


def test_the_largest_integers_are_exact():
    assert eg.tensor([2**64 - 1, 0], eg.uint64).tolist() == [2**64 - 1, 0]
    assert (eg.tensor([0], eg.uint64) + (2**64 - 1)).item() == 2**64 - 1
    assert (eg.tensor(-(2**63)) + 1).item() == 1 - 2**63


@pytest.mark.parametrize("data", ["text", None, [1, None], 1j, {1: 2}, np.array(["a"]), object()])
def test_other_data_is_refused(data):
    with pytest.raises(TypeError):
        eg.tensor(data)


def test_changing_an_array_changes_no_result():
    data = np.ones(4, np.float32)
    x = eg.tensor(data)
    lazy = [x + 1, x * data, data * x, eg.exp(data * 0)]
    data[:] = 7
    x.numpy()[:] = 8
    assert [y.tolist() for y in (x, *lazy)] == [[value] * 4 for value in (1, 2, 1, 1, 1)]


def test_lists_of_tensors_are_stacked():
    x = eg.tensor(2.0)
    assert eg.tensor([[x, 1], [3, x]]).tolist() == [[2, 1], [3, 2]]
    assert eg.grad(eg.sum([x, x * x]), x) == 5
    assert eg.grad(eg.tensor([x, x]).sum() * 1, x) == 0


@pytest.mark.parametrize(("left", "right"), list(itertools.product(INTEGERS, repeat=2)))
def test_integers_are_promoted_as_in_numpy(rng, left, right):
    a, b = rng.integers(-99, 99, 6).astype(left), rng.integers(1, 99, (2, 1)).astype(right)
    if np.result_type(a, b).kind == "f":
        with pytest.raises(TypeError, match="no type holds"):
            eg.tensor(a) + eg.tensor(b)
        return
    for op in ARITHMETIC + BITWISE + COMPARISONS:
        assert_same(op(eg.tensor(a), eg.tensor(b)), op(a, b))


@pytest.mark.parametrize("op", [*ARITHMETIC, operator.truediv, *COMPARISONS])
def test_operators_take_numbers_and_arrays_on_either_side(op):
    a, b = np.float32([-3.5, -0.25, 2, 7]), np.float32([[2], [-0.75]])
    for other in (2, -0.75, True, np.float32(3), b, b.tolist()):
        assert_same(op(eg.tensor(a), other), op(a, np.float32(other)))
        assert isinstance(op(other, eg.tensor(a)), eg.Tensor)
        assert_same(op(other, eg.tensor(a)), op(np.float32(other), a))


def test_numbers_win_over_integers_and_integers_over_bools():
    n, mask = eg.tensor([1, 2], eg.int8), eg.tensor([True, False])
    results = [n + 1, n * 0.5, n / n, n**2, n + mask, mask * 2, mask * 1.0, mask & True, ~mask]
    types = ["int8", "float32", "float32", "int8", "int8", "int64", "float32", "bool", "bool"]
    assert [y.dtype for y in results] == types
    assert (2**n).tolist() == (n << 1).tolist() == [2, 4]
    assert_close(eg.exp(n), np.exp([1, 2]))
    assert eg.where(mask, 1, 2.5).tolist() == [1, 2.5]


@pytest.mark.parametrize("dtype", [eg.bfloat16, eg.float16, eg.q8, eg.q4])
def test_a_narrow_type_only_stores(rng, dtype):
    x = eg.tensor(rng.normal(size=(3, 32)), dtype)
    assert x.dtype is x.detach().dtype is dtype
    assert (x + x).dtype is x.astype(float).dtype is eg.float32
    assert_same(x @ x.T, x.astype(eg.float32) @ x.numpy().T)
    assert pickle.loads(pickle.dumps(dtype)) is dtype


def test_methods():
    a = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    x = eg.tensor(a)
    assert_same(x.reshape(4, -1), x.reshape((4, 6)))
    assert_same(x.transpose(2, 0, 1), a.transpose(2, 0, 1))
    assert_same(x.transpose(0, 2), a.swapaxes(0, 2))
    assert_same(x.mT, a.mT)
    assert_same(x.max(axis=1, keepdims=True), a.max(axis=1, keepdims=True))
    assert_same(eg.stack(list(x)), a)
    assert (len(x), 5 in x, 50 in x, f"{x.mean():.1f}") == (2, True, False, "11.5")
    assert (float(x[0, 0, 3]), "abcd"[x.argmin()], x == None) == (3, "a", False)
    assert {x: 1}[x] == 1
    assert weakref.ref(x)() is x


def test_repr():
    with eg.Device("cpu"):
        assert repr(eg.tensor([[1.5, 2], [3, 4]])) == "tensor([[1.5, 2. ],\n        [3. , 4. ]])"
        assert repr(eg.tensor([1, 2], eg.int8)) == "tensor([1, 2], dtype=int8)"
        assert repr(eg.zeros((0, 3))) == "tensor([], shape=(0, 3))"
        assert repr(eg.arange(5000)).endswith(" 4999], shape=(5000,))")


def test_devices():
    exact = eg.Device("reference")
    assert eg.Device("cpu") is eg.Device("CPU:0") is pickle.loads(pickle.dumps(eg.Device("cpu")))
    assert "cpu:0" in eg.devices()
    with exact:
        x = eg.tensor([0.1])
    assert (x.device, x.dtype, x.item(), (x + [0.2]).item()) == (exact, eg.float64, 0.1, 0.1 + 0.2)
    assert x.to("cpu").item() == np.float32(0.1)
    with pytest.raises(ValueError, match="two devices"):
        x + eg.ones(1)
    with pytest.raises(ValueError, match="abacus"):
        eg.Device("abacus")


def test_a_watch_names_the_first_nan():
    device = eg.current_device()
    device.watch("nan")
    try:
        with pytest.raises(eg.CheckError, match="sqrt"):
            eg.sqrt(eg.tensor([-1.0])).sum().item()
    finally:
        device.watch()


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda x: x + eg.ones(4), ValueError, "add: .* sizes 3 and 4 do not broadcast"),
        (lambda x: x @ x, ValueError, "matmul: .* inner sizes 3 and 2 differ"),
        (lambda x: x.sum(2), eg.AxisError, "axis 2 is out of range"),
        (lambda x: x.reshape(4), ValueError, "reshape"),
        (lambda x: eg.zeros((1,) * 9), ValueError, "limit is 8"),
        (lambda x: eg.zeros(-1), ValueError, "negative"),
        (lambda x: eg.cross_entropy(x, [0, 3]), IndexError, "index 3 is out of range"),
        (lambda x: eg.cross_entropy(x, x.argmax(1) * 7 + 3), IndexError, "is out of range"),
        (lambda x: eg.cross_entropy(x, [0, 5], ignore_index=-1), IndexError, "5 is out of range"),
        (lambda x: eg.cross_entropy(x, x[:, 0]), TypeError, "indices must be integers"),
        (lambda x: x & x, TypeError, "bitwise_and"),
        (lambda x: x + "text", TypeError, "unsupported operand"),
        (lambda x: bool(x), ValueError, "truth value"),
        (lambda x: x.item(), ValueError, "6 elements"),
        (lambda x: operator.setitem(x, 0, 1), TypeError, r"x\.at"),
        (lambda x: eg.pad(x, 1, "mirror"), ValueError, "'reflect'"),
        (
            lambda x: eg.zeros(2**46).sum().item() + eg.zeros(2**46).cumsum()[9].item(),
            MemoryError,
            "",
        ),
    ],
)
def test_errors_are_raised_where_they_are_caused(act, error, message):
    x = eg.ones((2, 3))
    with pytest.raises(error, match=message or None):
        act(x)
    assert eg.cross_entropy(x, x.argmax(1) + 1).shape == (2,)
    assert x.sum() == 6
