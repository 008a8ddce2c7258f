"""A kept tensor stays valid, a dead one is freed, and no collection changes a bit."""

import contextlib
import gc
import weakref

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


@contextlib.contextmanager
def few_collections():
    """So many nodes survive that no collection is due for a while."""
    ballast = eg.ones(1)
    for _ in range(5000):
        ballast = ballast + 1
    _core.collect(None)
    yield


def loss_behind_a_rule(collect):
    x = eg.full(100, 30.0)
    with eg.no_grad():
        p = eg.with_gradient(eg.sigmoid(x), x, lambda upstream, *_: upstream)
    collect()
    return eg.binary_log_loss(p, eg.zeros(100))


def gradient_of_a_mask(collect):
    mask = eg.ones(1) > 0
    if collect():
        mask.numpy()
    numbers = mask.astype(eg.float32)
    return eg.grad((numbers * 2 + mask * 3.0).sum(), numbers)


def draws_after_a_noisy_rule(collect):
    data = eg.ones(2)
    for _ in range(200):
        data + 1
    collect()
    weights = [eg.full(2, 1.0) for _ in range(6)]
    y = eg.with_gradient(data, data, lambda upstream, *_: eg.noise(upstream, 1))
    eg.grad((y * eg.add_n(weights)).sum(), weights)
    return eg.noise(data, 1)


@pytest.mark.parametrize(
    "program", [loss_behind_a_rule, gradient_of_a_mask, draws_after_a_noisy_rule]
)
def test_a_collection_changes_no_bit(program):
    results = []
    for collect in lambda: False, lambda: _core.collect(None) or True:
        eg.manual_seed(0)
        with few_collections():
            results.append(program(collect).numpy())
    assert_same(*results)


def quantized(w):
    return eg.quantize(w, 0.1, eg.zeros((), eg.int8))


# What is made from a weight, and an op that would look behind that.
SHORTCUTS = {
    "rows": (quantized, lambda q: q.reshape(16, 64)[eg.tensor([1])]),
    "reshaped": (quantized, lambda q: eg.integer_matmul(q.reshape(16, 64), q.reshape(64, 16))),
    "transposed": (lambda w: quantized(w).T, lambda q: eg.integer_matmul(q, q)),
}


@pytest.mark.parametrize("name", SHORTCUTS)
def test_no_op_looks_behind_a_tensor_to_old_weights(name, rng):
    make, use = SHORTCUTS[name]
    w = eg.Parameter(rng.normal(size=(32, 32)))
    want = use(make(w)).numpy()
    with few_collections():
        kept = make(w)
        w.assign(w * 2)
        assert_same(use(kept), want)


def test_a_rule_that_refers_to_its_result_is_freed():
    def exp(x):
        y = eg.with_gradient(eg.exp(x), x, lambda upstream, *_: upstream * y)
        return y

    x = eg.zeros(2)
    y = exp(x)
    inner, loss = weakref.ref(y), (y + exp(x)).sum()
    del y
    gc.collect()
    assert eg.grad(loss, x).tolist() == [2, 2]
    del loss
    gc.collect()
    assert inner() is None


def test_rules_that_refer_to_their_inputs_are_freed_together():
    def square(x):
        return eg.with_gradient(x * x, x, lambda upstream, *_: 2 * upstream * x)

    y = eg.ones(2)
    first = weakref.ref(y)
    for _ in range(20_000):
        y = square(y)
    y = y.detach()
    assert first() is None


def test_dead_models_are_freed_without_a_read():
    device, x = eg.current_device(), eg.ones((1, 512))
    device.trim()
    before = device.counters()["bytes_held"]
    for _ in range(20):
        eg.nn.Linear(512, 512)(x)
    assert device.counters()["bytes_held"] - before < 6 << 20
