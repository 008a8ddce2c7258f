"""A kept tensor stays valid, a dead one is freed, and no collection changes a bit."""

import contextlib

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_same

RULE = eg.custom_gradient(lambda upstream, y, a, b: (upstream * b, upstream * y))
STEPS = [
    lambda a, b: a + b,
    lambda a, b: eg.tanh(a @ b),
    lambda a, b: eg.sigmoid(a * 30),
    lambda a, b: 1 - a,
    lambda a, b: a.T,
    lambda a, b: a[::-1],
    lambda a, b: a.detach(),
    lambda a, b: eg.where(a > b, a, b),
    lambda a, b: (a > 0.5).astype(eg.float32),
    lambda a, b: eg.concat([a[:1], b[1:]]),
    lambda a, b: a[b.argmax(0)],
    lambda a, b: a[(b.argmax(0) + 2**40) % 3],
    lambda a, b: eg.broadcast_to(a[1], (3, 3)),
    lambda a, b: eg.softmax(a) * eg.cross_entropy(b, [0, 2, 1]),
    lambda a, b: eg.tanh(a * eg.binary_log_loss(b, a > 0) / 99),
    lambda a, b: eg.dropout(a, 0.3),
    lambda a, b: a.astype(eg.bfloat16),
    lambda a, b: eg.tensor(a.numpy()),
    lambda a, b: eg.recompute(lambda: eg.sin(eg.sin(a) @ b)),
    lambda a, b: RULE(eg.hypot)(a, b),
]


def random_program(seed, length, collects):
    """Gives the values that a program of ops, gradients, reads and deletions sees."""
    rng = np.random.default_rng(seed)
    eg.manual_seed(seed)
    live = [eg.tensor(rng.normal(size=(3, 3))) for _ in range(6)]
    losses, seen = [live[0].sum()], []
    for _ in range(length):
        a, b = (live[i] for i in rng.integers(len(live), size=2))
        action, step = rng.random(), STEPS[rng.integers(len(STEPS))]
        if action < 0.1:
            losses = [*losses[-1:], (a * b).sum()]
        elif action < 0.17:
            seen.append(a.numpy())
        elif action < 0.27:
            live[rng.integers(len(live))] = eg.grad(losses[rng.integers(len(losses))], a)
        else:
            with eg.no_grad() if action < 0.55 else contextlib.nullcontext():
                live[rng.integers(len(live))] = step(a, b)
        del a, b
        if collects:
            _core.collect(None)
    return seen + [x.numpy() for x in live]


def without_collection(function):
    return _core.recompute(None, function)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs(seed):
    plain = without_collection(lambda: random_program(seed, 60, collects=False))
    for got, want in zip(random_program(seed, 60, collects=True), plain, strict=True):
        assert_same(got, want)


@pytest.mark.every_backend
def test_a_kept_tensor_outlives_collections():
    x = eg.tensor([1.0, 2])
    y = (x * x).sum()
    for _ in range(20_000):
        x + 1
    assert _core.count_nodes(None) < 10_000
    assert (y.item(), eg.grad(y, x).tolist()) == (5, [2, 4])


def quietly(step):
    return eg.no_grad()(step)


LOOPS = {
    "no_grad": quietly(lambda x: x * 0.5 + 1),
    "detach": lambda x: (x - 0.1 * eg.grad((x * x).sum(), x)).detach(),
    "sigmoids": quietly(lambda x: eg.where(x > 0, eg.sigmoid(x), x)),
    "views": quietly(lambda x: x.T),
    "draws": quietly(lambda x: eg.noise(x, 1)),
    "integers": lambda x: eg.argsort(x * 1.5),
    "long integers": lambda x: x.astype(eg.int64) * 2**33 + 1,
    "rules": lambda x: RULE(eg.hypot)(x, x * 0).detach(),
    "narrow": lambda x: (x + 0).astype(eg.bfloat16).detach(),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_without_history_stays_flat(name):
    x, most = eg.ones((2, 2)), 0
    for _ in range(12_000):
        x = LOOPS[name](x)
        most = max(most, _core.count_nodes(None))
    assert most < 10_000
    assert x.numpy().shape == (2, 2)


@pytest.mark.parametrize("reads", [False, True])
def test_large_values_are_freed_soon(reads):
    device, data = eg.current_device(), np.ones(1 << 18, np.float32)
    device.trim()
    before, total = device.counters()["bytes_held"], eg.zeros(())
    for _ in range(200):
        with eg.no_grad():
            total = total + eg.cumsum(eg.tensor(data))[-1]
        if reads:
            total.item()
    assert total == 200 * data.size
    assert device.counters()["bytes_held"] - before < 12 * data.nbytes


def test_a_value_is_computed_once():
    device, y = eg.current_device(), eg.cumsum(eg.ones(5000))
    y.numpy()
    before = device.counters()["commands"]
    y.numpy()
    assert device.counters()["commands"] == before


def test_a_long_history_is_no_recursion():
    x = y = eg.tensor(1.0)
    for _ in range(200_000):
        y = y + 1
    assert (y.item(), eg.grad(y, x).item()) == (200_001, 1)
