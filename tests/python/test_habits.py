"""What people bring from NumPy and PyTorch works as it does there, or says what to write."""

import copy
import json
import pickle

import equigrad as eg
import numpy as np
import pytest
from equigrad import nn
from helpers import assert_close, assert_same

A = np.arange(6, dtype=np.float32).reshape(2, 3)
EDGES = np.float32([0, -0.0, 1, -1, 2.5, -1e30, 1e-30, np.inf, -np.inf, np.nan])


@pytest.mark.parametrize(
    "name",
    [
        "sum",
        "prod",
        "mean",
        "min",
        "max",
        "std",
        "var",
        "all",
        "any",
        "argmax",
        "cumsum",
        "transpose",
        "squeeze",
        "round",
        "sort",
        "shape",
    ],
)
def test_numpy_takes_a_tensor_as_an_array(name):
    got, want = getattr(np, name)(eg.tensor(A)), getattr(np, name)(A)
    assert type(got) is type(want)
    assert_same(got, want)


def test_numpy_takes_tensors_in_lists_and_keywords():
    x = eg.tensor(A)
    assert_same(np.concatenate([x, A]), np.concatenate([A, A]))
    assert_same(np.sum(a=x, axis=0, where=x > 1, dtype="d"), np.float64([3, 4, 7]))
    assert eg.record(lambda y: y * np.size(y) * np.shape(y)[0])(x)[0, 1] == 12


@pytest.mark.parametrize(
    ("code", "error", "hint"),
    [
        ("x.sum(dim=1, keepdim=True)", TypeError, "axis= for dim=, and keepdims= for keepdim="),
        ("eg.softmax(x, dim=1)", TypeError, "axis="),
        ("x.flatten(start_dim=1)", TypeError, "start="),
        ("x.size(0)", TypeError, r"shape\[0\]"),
        ("x.view(-1)", AttributeError, "reshape"),
        ("x.float()", AttributeError, "astype"),
        ("x.grad", AttributeError, "eg.grad"),
        ("x.requires_grad = True", AttributeError, "eg.Parameter"),
        ("eg.randn(2, 3)", AttributeError, "random_normal"),
        ("eg.zeros(2, 3)", TypeError, "one tuple"),
        ("eg.zeros(2, np.float64)", TypeError, "use float32"),
        ("(x > 1) + (x > 2)", TypeError, "astype"),
        ("eg.grad(eg.sum, x)", TypeError, "not a function"),
        ("nn.Conv2d", AttributeError, "channels are last"),
        ("layer.cuda()", AttributeError, "to"),
        ("layer.weight = layer.weight - 1", TypeError, "assign"),
        ("eg.optim.SGD(layer).state_dict()", AttributeError, "save"),
        ("eg.optim.SGD(layer).step(lambda: 0)", TypeError, "closure"),
        ("eg.flip(x, 2)", eg.AxisError, "axis 2"),
        ("x.sum(2)", np.exceptions.AxisError, "axis 2"),
        ("eg.cross_entropy(x, [[0], [1]])", ValueError, "each with each"),
        ("eg.hinge(x, [[0], [1], [0]], axis=0)", ValueError, "each with each"),
        ("eg.binary_log_loss(eg.sigmoid(x[:, :1]), [0, 1])", ValueError, "each with each"),
        ("eg.squared_distance(x[:, 0], x[:, :1])", ValueError, "each with each"),
        ("eg.dot(np.eye(2), np.eye(2))", ValueError, "vectors"),
        ("eg.vecdot(x, x[:, :1])", ValueError, "differ"),
        ("h = layer.bias; h += 1", RuntimeError, "overwrite"),
        ("eg.arange(3) ** -1", ValueError, "negative powers"),
        ("eg.random_normal(3, x[0, 0], x[0, 1])", TypeError, "not a tensor"),
        ("eg.attend(*[x[:, None]] * 3, mask=[[0, -np.inf], [0, 0]])", TypeError, "must be true"),
        ("eg.tile(x, np.array([1, -1]))", ValueError, "negative"),
        ("eg.eye(-1)", ValueError, "negative"),
        ("nn.LayerNorm(3)(x[:, :1])", ValueError, "must end in"),
        ("nn.BatchNorm(3)(x[:1])", ValueError, "2 or more"),
        ("eg.conv(x, np.ones((2, 3, 1)), None, 2, 'same')", ValueError, "stride of 1"),
        ("eg.einsum('ij,ji', x, x)", ValueError, "sizes 3 and 2"),
        ("eg.einsum('ii', x)", ValueError, "two sizes"),
        ("eg.einsum('i', x)", ValueError, "does not fit"),
        ("eg.einsum('ij->k', x)", ValueError, "no operand has"),
        ("eg.tensordot(x, x, 1)", ValueError, "differ"),
    ],
)
def test_a_mistake_says_what_is_wrong(code, error, hint):
    with pytest.raises(error, match=hint):
        exec(code, {**globals(), "x": eg.tensor(A), "layer": nn.Linear(3, 2)})  # noqa: S102


def test_hints_are_no_attributes():
    x, net = eg.tensor(A), nn.Module()
    assert not hasattr(x, "view")
    assert "view" not in dir(x)
    assert "grad" in dir(eg.Parameter(A))
    net.cuda = True
    assert net.cuda
    assert (json.dumps(x.size), type(pickle.loads(pickle.dumps(x.size)))) == ("6", int)


def test_classes_have_their_public_names():
    classes = eg.Tensor, eg.StaleError, eg.Parameter, nn.Linear, nn.Buffer
    assert [each.__module__ for each in classes] == ["equigrad"] * 3 + ["equigrad.nn"] * 2


def test_builtins():
    x = eg.tensor(2.75)
    assert (round(x), round(x, 1), divmod(x, 2)) == (3, 2.8, (1, 0.75))
    assert_same(eg.arange(eg.tensor(3)), np.arange(3))


def test_the_reference_takes_its_own_type():
    x = eg.tensor(A, device="reference")
    for y in (
        (x > 1).astype(x.dtype),
        x.to(x.dtype),
        eg.asarray(x, x.dtype, copy=False),
        eg.tensor(A, x.dtype, device=x.device),
        eg.zeros(2, x.dtype, device=x.device),
        eg.arange(2, dtype=x.dtype, device=x.device),
    ):
        assert y.dtype == x.dtype


def test_edges():
    powers = np.arange(-126, 128, dtype=np.float32)
    assert_same(eg.log2(2**powers), powers)
    assert_same(eg.log2(np.float32([0, np.inf, -1])), np.float32([-np.inf, np.inf, np.nan]))
    assert eg.var([1.0, 2.0], correction=3) == eg.std([1.0, 2.0], correction=3) == np.inf
    y, x = EDGES[:, None], EDGES
    assert_close(eg.atan2(y, x), np.arctan2(y, x))
    assert_same(eg.signbit(eg.atan2(y, x))[:-1, :-1], np.signbit(np.arctan2(y, x))[:-1, :-1])
    assert_same(eg.copysign(y, x), np.copysign(y, x))
    for side in ("left", "right"):
        for line in (np.sort(x), np.sort(x)[:3], x[:0]):
            assert_same(eg.searchsorted(line, y, side), np.searchsorted(line, y, side))


def test_slopes_of_compositions():
    y, x = eg.tensor([0.0, 1, -3, 2]), eg.tensor([1.0, 0, -1, 8])
    radii = (x * x + y * y).numpy()
    slopes = eg.grad(eg.atan2(y, x).sum(), iter([y, x]))
    assert_close(slopes, [x / radii, -y / radii])
    assert eg.grad(eg.full_like(y, x[3]).sum(), x).tolist() == [0, 0, 0, 4]
    assert eg.grad(y.at[1:].set(x[None, :3]).sum(), x).tolist() == [1, 1, 1, 0]
    assert_close(eg.grad(eg.log2(x)[3], x)[3], 1 / (8 * np.log(2)))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij, ...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i,ij,j->", [(3,), (3, 4), (4,)]),
        ("ab,cd,bc->da", [(2, 3), (4, 5), (3, 4)]),
        ("iji->ij", [(3, 2, 3)]),
        ("iii", [(2, 2, 2)]),
        ("ba", [(2, 3)]),
        ("ij,ij->j", [(1, 3), (2, 3)]),
        (",i...->...i", [(), (2, 3)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(subscripts, shapes, rng):
    arrays = [rng.normal(size=shape) for shape in shapes]
    assert_close(eg.einsum(subscripts, *arrays), np.einsum(subscripts, *arrays), atol=1e-5)


def test_batch_norm_keeps_running_statistics(rng, tmp_path):
    layer, x = nn.BatchNorm(3, momentum=0.5), rng.normal(2, 3, (4, 5, 3))
    optimizer = eg.optim.AdamW(layer.freeze(False), lr=0.1, weight_decay=1)
    y = layer(x)
    assert_close(y, (x - x.mean((0, 1))) / np.sqrt(x.var((0, 1)) + 1e-5), atol=1e-5)
    (y * layer(x)).sum().backward()
    optimizer.step()
    mean, variance = 0.75 * x.mean((0, 1)), 0.25 + 0.75 * x.var((0, 1), ddof=1)
    want = (x - mean) / np.sqrt(variance + 1e-5) * layer.weight.numpy() + layer.bias.numpy()
    layer.eval().save(tmp_path / "file")
    for each in (layer, copy.deepcopy(layer), nn.BatchNorm(3).load(tmp_path / "file").eval()):
        assert_close(each(x), want, atol=1e-5)
        assert_close([each.running_mean, each.running_var], [mean, variance])


def test_a_recorded_cnn_trains_with_the_same_bits(rng):
    batches, hashes = rng.normal(size=(3, 4, 5, 5, 1)), []
    for wrap in (lambda step: step, eg.record):
        eg.manual_seed(0)
        conv = nn.Conv(1, 2, (2, 3), padding="same")
        net = nn.Sequential(conv, nn.BatchNorm(2), nn.ReLU(), nn.Flatten(), nn.Linear(50, 2))
        optimizer = eg.optim.Adam(net)

        def step(x, net=net, optimizer=optimizer):
            eg.cross_entropy(net(x), [0, 1, 1, 0]).mean().backward()
            optimizer.step()

        list(map(wrap(step), batches))
        hashes.append(net.hash())
    assert hashes[0] == hashes[1]
