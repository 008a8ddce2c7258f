"""The layers, against their equations in NumPy."""

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core, nn
from helpers import assert_close, assert_same


def randomised(layer, rng):
    """Gives the new weights, so that no bias is 0 and no gain is 1."""
    weights = {name: rng.normal(0, 0.5, p.shape) for name, p in layer.named_parameters()}
    layer.load_state_dict(weights)
    return {name: p.numpy().astype(np.float64) for name, p in layer.named_parameters()}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gate(w, name, x, h):
    return x @ w[f"{name}.input_weight"].T + h @ w[f"{name}.state_weight"].T + w[f"{name}.bias"]


def rnn_cell(w, level, x, h, c):
    return np.tanh(gate(w, level, x, h)), c


def gru_cell(w, level, x, h, c):
    z, r = (sigmoid(gate(w, f"{level}.{name}", x, h)) for name in ("update", "reset"))
    return (1 - z) * h + z * np.tanh(gate(w, f"{level}.candidate", x, r * h)), c


def lstm_cell(w, level, x, h, c):
    i, f, o, g = np.split(gate(w, level, x, h), 4, -1)
    c = sigmoid(f + 1) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


@pytest.mark.parametrize("leading", [(), (3,), (2, 1, 3), (0,)])
def test_linear_and_the_norms(leading, rng):
    x = rng.normal(size=(*leading, 4))
    linear, norm, rms = nn.Linear(4, 5), nn.LayerNorm(4, 0.25), nn.RMSNorm(4, 0.5)
    w = randomised(linear, rng)
    assert_close(linear(x), x @ w["weight"].T + w["bias"])
    w = randomised(norm, rng)
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.25)
    assert_close(norm(x), standard * w["weight"] + w["bias"])
    assert_close(nn.LayerNorm(4, 0.25, bias=False)(x), standard)
    w = randomised(rms, rng)
    assert_close(rms(x), w["weight"] * x / np.sqrt((x**2).mean(-1, keepdims=True) + 0.5))


def test_a_linear_layer_follows_its_attributes(rng):
    layer, other, x = nn.Linear(3, 3), nn.Linear(3, 3), rng.normal(size=(2, 3))
    w = randomised(layer, rng)
    own, layer.weight = layer.weight, other.weight
    assert_close(layer(x), x @ other.weight.numpy().T + w["bias"])
    layer(x).sum().backward()
    assert own.grad is None
    assert_close(other.weight.grad, np.tile(x.sum(0), (3, 1)))
    layer.weight, layer.bias = own, None
    assert_close(layer(x), x @ w["weight"].T)


def test_an_embedding_has_a_sparse_gradient():
    layer, gradients = nn.Embedding(5, 2), eg.Gradients.default()
    y = layer([[3, 1], [3, 3]])
    assert_same(y, layer.weight.numpy()[[[3, 1], [3, 3]]])
    y.sum().backward()
    entries, rows = gradients.rows(layer.weight)
    assert gradients.is_sparse(layer.weight)
    assert (entries.tolist(), rows.tolist()) == ([3, 1], [[3, 3], [1, 1]])
    for bad in (5, [5], eg.tensor([2]) + 3):
        with pytest.raises(IndexError, match="5 is out of range"):
            layer(bad)
    layer.weight = eg.Parameter(np.eye(2))
    assert layer(1).tolist() == [0, 1]


@pytest.mark.parametrize("kernel", [(3,), (3, 2), (1, 2, 2)])
def test_conv(kernel, rng):
    layer = nn.Conv(4, 6, kernel, stride=2, padding=1, groups=2)
    limit = np.sqrt(6 / (np.prod(kernel) * 8))
    assert 0.8 * limit < abs(layer.weight.numpy()).max() <= limit
    w, x = randomised(layer, rng), rng.normal(size=(2, *[4] * len(kernel), 4))
    assert_same(layer(x), eg.conv(x, w["weight"], w["bias"], 2, 1, groups=2))


def test_activations_and_dropout(rng):
    x = eg.tensor(rng.normal(size=9))
    for name in ("ReLU", "GELU", "SiLU", "Sigmoid", "Tanh"):
        assert_same(getattr(nn, name)()(x), getattr(eg, name.lower())(x))
    assert nn.Identity()(x) is nn.Dropout().eval()(x) is x
    want = eg.dropout(x, 0.3, generator=eg.Generator(4))
    assert_same(nn.Dropout(0.3, generator=eg.Generator(4))(x), want)


@pytest.mark.parametrize("leading", [(), (2, 3)])
@pytest.mark.parametrize(
    ("kind", "cell"), [(nn.RNN, rnn_cell), (nn.GRU, gru_cell), (nn.LSTM, lstm_cell)]
)
def test_recurrent_layers(kind, cell, leading, rng):
    layer, xs = kind(3, 4, 2), rng.normal(size=(5, *leading, 3))
    w, want = randomised(layer, rng), []
    h, c = np.zeros((2, 2, *leading, 4))
    for x in xs:
        for level in range(2):
            h[level], c[level] = cell(w, level, h[0] if level else x, h[level], c[level])
        want.append(h[1].copy())

    outputs, last = layer(xs)
    assert_close(outputs, want)
    assert_close(eg.asarray(last), (h, c) if kind is nn.LSTM else h)
    assert_same(layer(xs[2:], layer(xs[:2])[1])[0], outputs[2:])
    y, state = layer.step(xs[0])
    assert_same(state.h, y)
    assert_same(layer.step(xs[1], state)[0], outputs[1])
    assert_same(layer(xs[1:], state)[0], outputs[1:])
    layer.batch_first = True
    assert_same(layer(np.moveaxis(xs, 0, -2))[0], np.moveaxis(outputs.numpy(), 0, -2))


def test_the_forms_of_an_lstm():
    names = dict(nn.LSTM(2, 2, coupled=True).named_parameters())
    assert "0.output.cell_weight" in names
    assert "0.cell_norm.bias" in nn.LSTM(2, 2, layer_norm=True).state_dict()
    _, state = nn.LSTM(1, 1, forget_bias=-50).step([0.0], (None, eg.ones(1)))
    assert abs(state.c.item()) < 1e-9


def test_a_sequence_keeps_its_dropout_masks_across_collections():
    layer = nn.RNN(32, 1, dropout=0.5)
    xs, state, total = [eg.ones(32) for _ in range(3)], None, 0
    for x in xs:
        y, state = layer.step(x, state)
        total = total + y.sum()
        _core.collect(y.device)
    first, *others = (gradient.numpy() != 0 for gradient in eg.grad(total, xs))
    assert 4 < first.sum() < 28
    assert all((mask == first).all() for mask in others)
    x = eg.ones(32)
    assert ((eg.grad(layer.step(x, state.detach())[0].sum(), x).numpy() != 0) != first).any()
    assert eg.grad(layer.eval().step(x, state)[0].sum(), x).numpy().all()


def test_tree_lstm(rng):
    layer = nn.TreeLSTM(3, 4, arity=1, peepholes=False)
    w = {name[2:]: x[0] if x.ndim == 3 else x for name, x in randomised(layer, rng).items()}

    def node(x, children):
        h, c = (sum((child[i] for child in children), np.zeros(4)) for i in range(2))
        i, f, o, g = (gate(w, name, x, h) for name in ("input", "forget", "output", "candidate"))
        c = sigmoid(i) * np.tanh(g) + sigmoid(f + 1) * c
        return sigmoid(o) * np.tanh(c), c

    xs = rng.normal(size=(3, 2, 3))
    got = layer(children=(layer(x) for x in xs))
    assert_close(eg.asarray([got.h, got.c]), node(np.zeros(3), [node(x, []) for x in xs]))


def test_collections_change_no_bit_of_a_trees_gradient(rng):
    layer, xs = nn.TreeLSTM(3, 4, 2), rng.normal(size=(9, 3))

    def gradients(collects):
        node = layer(xs[0])
        for x in xs[1:]:
            node = layer(None, [node, layer(x)])
            if collects:
                _core.collect(node.h.device)
        found = [x.numpy() for x in eg.grad(node.h.sum(), list(layer.parameters()))]
        del node
        _core.collect(eg.current_device())
        return found

    for got, want in zip(gradients(True), gradients(False), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("leading", [(), (1,), (2, 3)])
def test_attention(leading, rng):
    layer = nn.MultiheadAttention(4, 2, causal=True, memory_dim=3)
    w = randomised(layer, rng)
    x, memory = rng.normal(size=(*leading, 2, 4)), rng.normal(size=(*leading[1:], 5, 3))
    mask = rng.random((*leading, 1, 1, 5)) < 0.6
    mask[..., 0] = True

    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def heads(name, x):
        return np.swapaxes(linear(name, x).reshape(*x.shape[:-1], 2, 2), -2, -3)

    scores = heads("query", x) @ np.swapaxes(heads("key", memory), -1, -2) / np.sqrt(2)
    weights = np.exp(scores) * (mask & np.tri(2, 5, 3, bool))
    mixed = weights / weights.sum(-1, keepdims=True) @ heads("value", memory)
    want = linear("output", np.swapaxes(mixed, -2, -3).reshape(x.shape))
    assert_close(layer(x, memory, mask=mask), want)


def test_self_attention_drops_only_in_training(rng):
    layer, x = nn.MultiheadAttention(4, 2, 0.5), eg.tensor(rng.normal(size=(2, 3, 4)))
    assert layer(x).tolist() != layer(x).tolist()
    assert_same(layer.eval()(x)[1], layer(x[1], x[1]))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: nn.Linear(0, 1), ValueError, "inputs is 0"),
        (lambda: nn.Linear(2, 1)(eg.ones(3)), ValueError, "last axis must be 2"),
        (lambda: nn.Embedding(2, 1)([0.5]), TypeError, "must be integers"),
        (lambda: nn.LayerNorm(2, 0), ValueError, "positive"),
        (lambda: nn.Conv(1, 1, 3), ValueError, r"as in \(3, 3\)"),
        (lambda: nn.Conv(3, 2, (1,), groups=2), ValueError, "do not divide"),
        (lambda: nn.Dropout(2), ValueError, "from 0 to 1"),
        (lambda: nn.GRU(1, 1, 0), ValueError, "num_layers"),
        (lambda: nn.GRU(1, 1, 9), ValueError, "from 1 to 8"),
        (lambda: nn.GRU(1, 1)(eg.ones(1)), ValueError, "time step"),
        (lambda: nn.GRU(1, 1)(eg.ones((1, 1)), eg.ones((2, 1))), ValueError, "must have"),
        (lambda: nn.GRU(1, 1).step([1.0], eg.ones(1)), TypeError, "a State is needed"),
        (lambda: nn.LSTM(1, 1)(eg.ones((1, 1)), eg.ones((1, 1))), TypeError, "a pair"),
        (lambda: nn.LSTM(1, 1, 2).step([1.0], (None, None)), ValueError, "has 2 parts"),
        (nn.TreeLSTM, TypeError, "missing"),
        (lambda: nn.TreeLSTM(1, 1)(), ValueError, "no child"),
        (lambda: nn.MultiheadAttention(3, 2), ValueError, "do not divide"),
        (lambda: nn.MultiheadAttention(1, 1)([[1.0]], mask=[[0.0]]), TypeError, "must be true"),
    ],
)
def test_mistakes_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call()
