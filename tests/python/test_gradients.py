"""Gradients, rules of one's own, and cutting history."""

import gc
import weakref

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_close, assert_same


def test_any_order():
    x = eg.tensor(0.5)
    y = eg.sin(x)
    for want in np.cos(0.5), -np.sin(0.5), -np.cos(0.5), np.sin(0.5):
        y = eg.grad(y, x)
        assert_close(y, want)


def test_lists_dicts_and_inner_values():
    a, b, unused = eg.tensor(2.0), eg.tensor(3.0), eg.ones(2)
    product = a * b
    loss = product * product
    assert [g.tolist() for g in eg.grad(loss, [a, product, unused])] == [36, 12, [0, 0]]
    assert eg.grad(loss, {"b": b})["b"] == 24
    assert eg.vjp(a * eg.ones(2), a, [1, 10]) == 11
    with pytest.raises(ValueError, match="one number"):
        eg.grad(unused, a)
    with pytest.raises(TypeError, match="int64"):
        eg.grad(loss, eg.tensor(1))


def test_detach_and_no_grad_cut_gradients():
    x = eg.tensor(3.0)
    with eg.no_grad():
        quiet = x * x
        with eg.enable_grad():
            loud = x * x
        assert not eg.is_grad_enabled()
    assert eg.grad(quiet * x + loud + x.detach() * x, x) == 9 + 6 + 3
    assert eg.grad(quiet * quiet, quiet) == 18
    for cut in quiet, loud.detach(), eg.no_grad()(eg.exp)(x):
        with pytest.raises(ValueError, match="no history"):
            eg.grad(cut, x)


@eg.custom_gradient(lambda upstream, y, x, *, scale: upstream * eg.sigmoid(x) * scale)
def softplus(x, *, scale):
    return eg.log(1 + eg.exp(x)) * scale


def test_a_rule_takes_the_derivatives_place_at_every_order():
    x = eg.tensor([0.0, 200])
    slope = eg.grad(softplus(x, scale=2).sum(), x)
    _core.collect(None)
    assert slope.tolist() == [1, 2]
    assert eg.grad(slope.sum(), x).tolist() == [0.5, 0]


def test_a_rule_with_several_inputs():
    @eg.custom_gradient(lambda upstream, y, a, n, k, b: (upstream * k, None, None))
    def f(a, n, k, b):
        return a * b * n

    a, b = eg.tensor(1.0), eg.tensor(2.0)
    assert [g.item() for g in eg.grad(f(a, eg.tensor(5), 7, b), [a, b])] == [7, 0]


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        (lambda upstream, y, x: 1 / 0, ZeroDivisionError),
        (lambda upstream, y, x: 1.0, TypeError),
        (lambda upstream, y, x: [np.ones(2)], TypeError),
        (lambda upstream, y, x: eg.ones(5), ValueError),
        (lambda upstream, y, x: eg.grad(y.sum(), x), ValueError),
        (lambda upstream, y, x: eg.ones(2, device="reference"), ValueError),
        (lambda upstream, y, x: setattr(x.device, "blas", "exact"), RuntimeError),
    ],
)
def test_a_failing_rule_raises_from_grad(rule, error):
    x = eg.ones(2)
    loss = eg.with_gradient(x * 2, x, rule).sum()
    with pytest.raises(error):
        eg.grad(loss, x)
    assert eg.grad((x * 2).sum(), x).tolist() == [2, 2]


def test_a_rule_may_read_and_differentiate():
    def rule(upstream, y, x):
        _core.collect(None)
        return upstream * eg.grad(x * x, x).item()

    x = eg.tensor(3.0)
    assert eg.grad(eg.with_gradient(x + 0, x, rule), x) == 6


def test_a_rule_lives_as_long_as_its_result():
    def rule(upstream, y, x):
        return upstream

    x, alive = eg.ones(2), weakref.ref(rule)
    y = eg.with_gradient(x * 2, x, rule)
    del rule
    _core.collect(None)
    assert alive()
    y = y.detach()
    _core.collect(None)
    gc.collect()
    assert not alive()
    assert y.tolist() == [2, 2]


def test_recompute_saves_memory_and_changes_no_bit(rng):
    device, start = eg.current_device(), rng.normal(size=(256, 256))

    def block(x):
        for _ in range(6):
            x = eg.cumsum(eg.sin(x), 1)
        return x

    def gradient_and_peak(call):
        device.trim()
        before = device.counters()["bytes_held"]
        x = y = eg.tensor(start)
        for _ in range(6):
            y = call(block, y)
            _core.collect(None)
        return eg.grad(y.sum(), x).numpy(), device.counters()["bytes_held"] - before

    plain, held = gradient_and_peak(lambda function, x: function(x))
    recomputed, less = gradient_and_peak(eg.recompute)
    assert_same(recomputed, plain)
    assert less < held / 2


def test_examples_are_batched_with_the_same_bits(rng):
    device, w = eg.current_device(), eg.tensor(rng.normal(size=(8, 8)))
    examples = [eg.tensor(rng.normal(size=8)) for _ in range(64)]

    def run(mode):
        before, device.autobatch = device.autobatch, mode
        try:
            commands = device.counters()["commands"]
            loss = eg.add_n([eg.tanh(w @ eg.tanh(w @ x)).sum() for x in examples])
            return eg.grad(loss, w).numpy(), device.counters()["commands"] - commands
        finally:
            device.autobatch = before

    (plain, many), (batched, few) = run(False), run(True)
    assert_same(batched, plain)
    assert few < many / 5


def test_a_gradient_that_should_cross_devices_is_refused():
    w = eg.Parameter([1.0, 2])
    moved = (w * 2).to("reference")
    with pytest.raises(RuntimeError, match="another device"):
        moved.sum().backward()
    for x in moved.detach(), eg.tensor([2.0, 4]).to("reference"):
        assert eg.grad((x * x).sum(), x).tolist() == [4, 8]
