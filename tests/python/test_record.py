"""A recorded function gives what the plain one would, or refuses."""

import collections
import dataclasses
import gc
import pickle
import random
import threading
import types
import weakref

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_same

Pair = collections.namedtuple("Pair", "first second")
SCALE = 2.0


def numbers(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@eg.record
def scaled(x):
    return x * SCALE


@pytest.mark.every_backend
def test_replays_have_the_plain_bits_and_leave_earlier_results_alone(rng):
    def f(x, y):
        return eg.tanh(x @ y) * 2 + 1

    recorded = eg.record(f)
    pairs = [(numbers(rng, 3, 4), eg.tensor(numbers(rng, 2, 4)).T) for _ in range(3)]
    results = [recorded(*pair) for pair in pairs]
    for (x, y), result in zip(pairs, results, strict=True):
        assert_same(result, f(eg.tensor(x), y))
    assert recorded.recordings == 1


def test_large_results_stay_as_they_are(rng):
    arrays = [numbers(rng, 200, 200) for _ in range(4)]
    results = [scaled(x) for x in arrays]
    for x, result in zip(arrays, results, strict=True):
        assert_same(result, x * 2)


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
def test_arrays_and_tensors_of_each_type(rng, dtype, shape):
    recorded = eg.record(lambda x: (x, x.T == x.T, x.astype("float32") + 1))
    for _ in range(2):
        array = np.asarray(rng.integers(0, 3, shape)).astype(dtype)
        for given in (array, eg.tensor(array), array.T.copy().T if shape else array):
            for got, want in zip(recorded(given), recorded.__wrapped__(eg.tensor(array))):
                assert got.dtype is want.dtype
                assert_same(got, want)


def test_stored_types(rng):
    x = eg.tensor(numbers(rng, 2, 32))
    recorded = eg.record(lambda x: (x * 3).astype(x.dtype))
    got = recorded(x.astype(eg.bfloat16))
    assert got.dtype is eg.bfloat16
    assert_same(got, recorded.__wrapped__(x.astype(eg.bfloat16)))
    with pytest.raises(TypeError, match="q8 only as a parameter"):
        recorded(x.astype(eg.q8))
    with pytest.raises(TypeError, match="cannot return a tensor of q4"):
        eg.record(lambda x: x.astype(eg.q4))(x)


def test_nested_arguments_and_results(rng):
    constant = eg.tensor([7.0])

    @eg.record
    def f(batch, *, pair, marker):
        total = batch["x"][0] + batch["x"][1] * batch["n"]
        return {"a": [total, None, "text"], "b": Pair(pair.second, constant), "marker": marker}

    marker = types.SimpleNamespace()
    for _ in range(2):
        a, b, c = (numbers(rng, 2) for _ in range(3))
        got = f({"x": [a, eg.tensor(b)], "n": 2}, pair=Pair(a, c), marker=marker)
        assert_same(got["a"][0], a + b * 2)
        assert_same(got["b"].first, c)
        assert got["a"][1:] == [None, "text"]
        assert got["b"].second is constant
        assert got["marker"] is marker
    assert f.recordings == 1


def test_values_that_are_equal_but_not_the_same_have_their_own_plans():
    @dataclasses.dataclass(frozen=True)
    class Config:
        value: object

    f = eg.record(lambda x, value: x * getattr(value, "value", value))
    x = eg.tensor([True, True])
    values = [1, 1.0, True, 0.0, -0.0, float("nan"), np.float32(1), Config(1), Config(1.0)]
    for value in values * 2:
        assert_same(f(x, value), f.__wrapped__(x, value))
    assert f.recordings == len(values)


def test_a_tensor_given_twice_is_one_variable():
    f = eg.record(lambda a, b: eg.grad((a * b).sum(), a))
    x, y = eg.tensor([3.0]), eg.tensor([3.0])
    assert (f(x, y).item(), f(x, x).item(), f(x, y).item()) == (3, 6, 3)


def test_what_cannot_be_an_argument_or_a_result():
    @dataclasses.dataclass
    class Box:
        x: object

    with pytest.raises(TypeError, match="not set"):
        scaled({1})
    with pytest.raises(TypeError, match="not Box"):
        eg.record(lambda x: Box(x + 1))(eg.ones(1))
    with pytest.raises(TypeError, match="not generator"):
        eg.record(lambda x: (x + n for n in range(2)))(eg.ones(1))
    with pytest.raises(RuntimeError, match="change a list"):
        eg.record(lambda xs: xs.append(xs[0] + 1))([eg.ones(1)])
    with pytest.raises(ValueError, match="max_plans"):
        eg.record(max_plans=0)
    assert eg.record(lambda: None)() is None


def test_the_plans_are_bounded_and_thrashing_is_reported():
    f = eg.record(max_plans=2)(lambda x, n: x + n)
    x = eg.zeros(1)
    for n in (1, 2, 1, 3, 1):
        assert f(x, n).item() == n
    assert f.recordings == 3
    assert f(x, 2).item() == 2
    assert f.recordings == 4
    with pytest.warns(RuntimeWarning, match="recorded at every call"):
        assert [f(x, n).item() for n in range(10, 30)] == list(range(10, 30))


def test_a_method_has_plans_for_each_instance_which_go_with_it():
    class Scaler:
        offset = 0

        def __init__(self, factor):
            self.factor = factor

        @eg.record
        def __call__(self, x):
            return self.helper(x) + self.offset

        def helper(self, x):
            return x * self.factor

    one, two, x = Scaler(1), Scaler(eg.tensor(2.0)), eg.ones(())
    assert [f(x).item() for f in (one, two, one, two)] == [1, 2, 1, 2]
    assert Scaler.__call__.recordings == 2
    one.factor = 5
    Scaler.offset = 10
    two.offset = 20
    assert [f(x).item() for f in (one, two)] == [15, 22]
    gone = weakref.ref(one), weakref.ref(two.factor)
    del one, two
    assert [each() for each in gone] == [None, None]


def test_variables_that_change_are_seen(monkeypatch):
    @dataclasses.dataclass(slots=True)
    class Slots:
        value: float = 0.0

    tensor, array, table, slots = eg.tensor(1.0), np.zeros(1, np.float32), {"k": [0.0]}, Slots()
    settings = types.SimpleNamespace(shift=0.0, unread=0)

    @eg.no_grad()
    def helper(x):
        return x + settings.shift

    @eg.record
    def f(x):
        return helper(scaled(x)) * tensor + array * 2 + table["k"][0] + slots.value

    def check(recordings):
        for _ in range(2):
            assert_same(f(eg.ones(1)), f.__wrapped__(eg.ones(1)))
        assert f.recordings == recordings

    check(1)
    settings.unread = 1
    check(1)
    kept, tensor = tensor, eg.tensor(3.0)
    check(2)
    array[0] = 5
    check(3)
    table["k"][0] = 100.0
    check(4)
    settings.shift = 1000.0
    check(5)
    slots.value = 0.5
    check(6)
    monkeypatch.setitem(globals(), "SCALE", 7.0)
    check(7)
    assert kept.item() == 1


def test_a_name_that_only_looks_like_a_variable_is_not_watched(monkeypatch):
    state = types.SimpleNamespace(sum=0, shape=0, scale=2)
    f = eg.record(lambda batch: batch["shape"].sum() * state.scale)
    for n in range(3):
        state.sum = state.shape = n
        monkeypatch.setitem(globals(), "sum", n)
        monkeypatch.setitem(globals(), "scale", n)
        assert f({"shape": eg.ones(2)}).item() == 4
    assert f.recordings == 1


def test_an_attribute_that_appears_is_seen():
    settings = types.SimpleNamespace()
    f = eg.record(lambda x: x + getattr(settings, "shift", 0))
    assert f(eg.ones(())).item() == 1
    settings.shift = 2
    assert f(eg.ones(())).item() == 3


def test_another_library_s_array_is_an_input_or_is_watched():
    class Foreign:
        def __init__(self, array):
            self.shape, self.dtype = array.shape, array.dtype
            self.export = array.__dlpack__

        def __dlpack__(self, **options):
            return self.export(**options)

        def __dlpack_device__(self):
            return 1, 0

    given, referred = np.ones(1, np.float32), np.ones(1, np.float32)
    argument, variable = Foreign(given), Foreign(referred)
    f = eg.record(lambda x: x + eg.tensor(variable))
    assert f(argument).item() == 2
    given[0] = 10
    assert (f(argument).item(), f.recordings) == (11, 1)
    referred[0] = 100
    assert f(argument).item() == 110


def test_tensors_as_keys():
    f = eg.record(lambda table: [key * value for key, value in table.items()])
    assert [f({eg.tensor(n): 2})[0].item() for n in (1, 2)] == [2, 4]


def test_a_function_that_changes_its_own_variable_is_recorded_each_time():
    count = 0

    @eg.record
    def f(x):
        nonlocal count
        count += 1
        return x * count

    assert [f(eg.ones(())).item() for _ in range(3)] == [1, 2, 3]


def test_draws_and_items_from_outside_are_refused(rng):
    batches = iter([np.ones(1)] * 3)
    for f in (
        lambda x: x + rng.normal(),
        lambda x: x + np.random.rand(),
        lambda x: x + random.random(),
    ):
        with pytest.raises(RuntimeError, match="cannot draw from"):
            eg.record(f)(eg.ones(1))
    with pytest.raises(RuntimeError, match="iterator 'batches'"):
        eg.record(lambda x: x + next(batches))(eg.ones(1))


def test_generators_advance_as_in_the_plain_call():
    def f(x, own):
        return eg.dropout(x) + eg.random_uniform(8, generator=own) + eg.random_uniform(8)

    def run(f):
        eg.manual_seed(3)
        own = eg.Generator(5)
        draws = [x for _ in range(3) for x in (f(eg.ones(8), own), eg.random_uniform(8))]
        eg.manual_seed(4)
        return eg.stack([*draws, f(eg.ones(8), own)]), own.state

    (got, state), (want, wanted_state) = run(eg.record(f)), run(f)
    assert_same(got, want)
    assert state == wanted_state


def test_sampling_with_a_generator_for_each_line(rng):
    logits = numbers(rng, 3, 50)
    recorded, a, b = eg.record(eg.sample), eg.Generator([1, 2, 3]), eg.Generator([1, 2, 3])
    for _ in range(4):
        assert_same(recorded(logits, generator=a), eg.sample(logits, generator=b))


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: x.sum().item(), "cannot read its values"),
        (lambda x: x if x.sum() > 0 else -x, "cannot read its values"),
        (lambda x: x[x > 0], "cannot read its values"),
        (lambda x: eg.manual_seed(1), "seed a generator"),
        (lambda x: eg.dropout(x, generator=eg.Generator(1)), "cannot make"),
        (lambda x: eg.inverse(x), "cannot be replayed"),
        (lambda x: x.sum().backward(), "without an optimizer's step"),
        (lambda x: eg.ones(1, device="reference"), "second device"),
    ],
)
def test_what_a_replay_could_not_repeat_is_refused(f, message):
    recorded = eg.record(f)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=message):
            recorded(eg.ones((2, 2)))
    assert (eg.ones(1) + 1).item() == 2


def test_a_tensor_from_inside_cannot_be_used_outside():
    leaked = []
    eg.record(lambda x: leaked.append(x + 1))(eg.ones(1))
    for use in (lambda x: x + 1, scaled, eg.Tensor.numpy):
        with pytest.raises(RuntimeError, match="recorded"):
            use(leaked[0])


@pytest.mark.every_backend
def test_a_bad_index_is_raised_by_its_own_call():
    table = eg.tensor([10.0, 20.0, 30.0])
    f = eg.record(lambda i: table[i])
    assert f(np.array([-1])).tolist() == [30]
    with pytest.raises(IndexError, match="index 3 is out of range"):
        f(np.array([3]))
    assert f(np.array([1])).tolist() == [20]


def test_gradients_and_rules_inside(rng):
    factor = eg.tensor(3.0)

    @eg.custom_gradient(lambda upstream, result, x: upstream * factor * x)
    def odd(x):
        return eg.sin(x)

    def f(x):
        slope = eg.grad(eg.recompute(odd, x * x).sum(), x)
        return slope, eg.grad(slope.sum(), x)

    recorded = eg.record(f)
    x = eg.tensor(numbers(rng, 4))
    for _ in range(3):
        got = recorded(x)
        assert_same(eg.stack(got), eg.stack(f(x.detach())))
        x = got[0] * 0.1
    with eg.no_grad(), pytest.raises(ValueError, match="no history"):
        recorded(x)


def test_no_gradient_passes_through_a_replay_silently():
    x = eg.tensor([1.0, 2.0])
    loss = (scaled(x) + x).sum()
    _core.collect(None)
    for differentiate in (eg.Tensor.backward, lambda y: eg.grad(y, x), lambda y: eg.vjp(y, x, 1)):
        with pytest.raises(RuntimeError, match="no gradient passes through a recorded"):
            differentiate(loss)
    with eg.no_grad():
        untracked = scaled(x)
    for constant in (scaled(x).detach(), untracked, scaled(x.numpy())):
        assert eg.grad((constant * x).sum(), x).tolist() == [2, 4]


def test_a_recorded_function_runs_plainly_inside_another_or_a_recomputed_one():
    x = eg.tensor([1.0, 2.0])
    outer = eg.record(lambda x: eg.grad((scaled(x) * scaled(np.ones(2))).sum(), x))
    assert outer(x).tolist() == outer(x).tolist() == [4, 4]
    assert eg.grad(eg.recompute(scaled, x).sum(), x).tolist() == [2, 2]


def test_another_device():
    x = eg.tensor([1.0], device="reference")
    assert scaled(x).device is x.device
    with x.device:
        assert scaled(np.ones(1, np.float32)).device is x.device
    with pytest.raises(ValueError, match="two devices"):
        eg.record(eg.add)(x, eg.ones(1))


def test_threads_share_a_plan():
    f, wrong = eg.record(lambda x: x * 2), []

    def work(first):
        for n in range(first, first + 200):
            if f(np.full(n % 3 + 1, n, np.float32))[0].item() != 2 * n:
                wrong.append(n)

    threads = [threading.Thread(target=work, args=(1000 * i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
    assert 3 <= f.recordings <= 12


def test_a_loop_of_replays_has_flat_memory():
    f = eg.record(lambda x: eg.tanh(x) + 1)
    x, total, held = eg.zeros(256), 0, []
    for _ in range(3):
        for _ in range(1000):
            x = f(x)
            total = total + x
        gc.collect()
        x.device.trim()
        held.append((x.device.counters()["bytes_held"], _core.count_nodes(None)))
    assert held[2] == held[1]


def test_a_recorded_function_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(scaled)) is scaled


def test_the_extension_refuses_a_misused_plan():
    scope = _core.new_plan(None)
    for call in (
        lambda: _core.run_plan(scope, ()),
        lambda: _core.run_plan(None, ()),
        lambda: _core.finish_plan(()),
        lambda: _core.plan_input(eg.ones(1), True),
    ):
        with pytest.raises(RuntimeError):
            call()
    _core.swap_scope(scope)
    try:
        with pytest.raises(TypeError):
            _core.plan_step(None)
        _core.finish_plan((eg.ones(1),))
    finally:
        _core.swap_scope(None)
    with pytest.raises(TypeError, match="tuple of 0"):
        _core.run_plan(scope, (1,))
    assert _core.run_plan(scope, ())[0].item() == 1
    _core.end_scope(scope)
    with pytest.raises(RuntimeError):
        _core.run_plan(scope, ())


def test_a_gradient_from_one_argument_to_another_is_refused():
    slope = eg.record(lambda a, b: eg.grad((a * b).sum(), a))
    x = eg.tensor([1.0, 2])
    assert slope(x, (2 * x).detach()).tolist() == [2, 4]
    assert slope(2 * x, x).tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="from which another was computed"):
        slope(x, 2 * x)
