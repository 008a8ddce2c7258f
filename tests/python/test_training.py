"""Optimizers, gradient sets, and what a training loop leaves behind."""

import copy
import ctypes
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core, nn, optim
from helpers import assert_close, assert_same


def adam(w, g, s, t, lr=1e-3, decay=0.0, keeps_most=False):
    s["m"], s["v"] = 0.9 * s["m"] + 0.1 * g, 0.999 * s["v"] + 0.001 * g * g
    s["u"] = np.maximum(s["u"], s["v"]) if keeps_most else s["v"]
    step = s["m"] / (1 - 0.9**t) / np.sqrt(s["u"] / (1 - 0.999**t))
    return w * (1 - lr * decay) - lr * step


def momentum(w, g, s, t, lr=0.01):
    s["m"] = 0.9 * s["m"] + g
    return w - lr * s["m"]


def adagrad(w, g, s, t):
    s["v"] = s["v"] + g * g
    return w - 0.01 * g / np.sqrt(s["v"])


def rmsprop(w, g, s, t, eps=1e-8):
    s["v"] = 0.99 * s["v"] + 0.01 * g * g
    return w - 0.01 * g / np.hypot(np.sqrt(s["v"]), eps)


def adadelta(w, g, s, t):
    s["v"] = 0.9 * s["v"] + 0.1 * g * g
    step = g * np.sqrt(s["u"] + 1e-6) / np.sqrt(s["v"] + 1e-6)
    s["u"] = 0.9 * s["u"] + 0.1 * step**2
    return w - step


def exponentiated(w, g, s, t):
    moved = w * np.exp(momentum(0, g, s, t, 0.1))
    return moved / moved.sum()


RULES = [
    (optim.SGD, {}, lambda w, g, *_: w - 1e-3 * g),
    (optim.SGD, {"clip_norm": 2, "lr": 1}, lambda w, g, *_: w - g * min(1, 2 / np.linalg.norm(g))),
    (optim.SGD, {"decay": 0.5}, lambda w, g, *_: (w - 1e-3 * g) / 2),
    (optim.SGD, {"lr": 0.01, "momentum": 0.9}, momentum),
    (optim.CyclicalSGD, {"cycle_rise": 1}, lambda w, g, _, t: w - (0.1 if t == 3 else 0.01) * g),
    (optim.Momentum, {"piecewise": True}, momentum),
    (optim.Adagrad, {}, adagrad),
    (optim.RMSprop, {}, rmsprop),
    (optim.RMSprop, {"eps": 0.5}, lambda *given: rmsprop(*given, eps=0.5)),
    (optim.Adadelta, {}, adadelta),
    (optim.Adam, {}, adam),
    (optim.Adam, {"amsgrad": True}, lambda *given: adam(*given, keeps_most=True)),
    (optim.AMSGrad, {"lr": 1}, lambda *given: adam(*given, lr=1, keeps_most=True)),
    (optim.AdamW, {"lr": 0.5}, lambda *given: adam(*given, lr=0.5, decay=0.01)),
    (optim.ExponentiatedGradient, {}, exponentiated),
]


@pytest.mark.parametrize(("kind", "settings", "rule"), RULES)
def test_each_method_follows_its_rule(kind, settings, rule):
    """The first gradient is over the norm at which the C library clips by default."""
    w, state = np.array([0.25, 0.75]), {"m": 0, "v": 0, "u": 0}
    p = eg.Parameter(w)
    optimizer = kind([p], **settings)
    for t, g in enumerate(np.array([[9, -12], [0.01, 0.02], [-1, 0.5]]), 1):
        (p * g).sum().backward()
        optimizer.step()
        w = rule(w, g, state, t)
        assert_close(p, w, rtol=1e-4)
        assert (optimizer.steps, p.grad) == (t, None)
        assert optimizer.norm == pytest.approx(np.linalg.norm(g))


def test_settings_are_attributes():
    optimizer = optim.AdamW(nn.Linear(1, 1), betas=(0.5, 0.75), sparse=False)
    optimizer.lr /= 2
    assert (optimizer.lr, optimizer.betas, optimizer.weight_decay) == (5e-4, (0.5, 0.75), 0.01)
    assert "lr=0.0005, sparse=0" in repr(optimizer)
    with pytest.raises(AttributeError):
        optimizer.learning_rate = 1
    with pytest.raises(ValueError, match="rate is -1"):
        optimizer.lr = -1
    assert not hasattr(optim.Adadelta(nn.Linear(1, 1)), "lr")


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda net: optim.Adam(net, weight_decay=0.01), TypeError, "only AdamW"),
        (lambda net: optim.SGD(net, nesterov=True), TypeError, "no setting 'nesterov'"),
        (lambda net: optim.SGD([{"params": net.parameters()}]), TypeError, "no parameter groups"),
        (lambda net: optim.SGD([net.weight * 1]), TypeError, "trains Parameters"),
        (lambda net: optim.SGD([]), ValueError, "no parameters"),
        (lambda net: optim.RMSprop(net, eps=-1), ValueError, "epsilon is -1"),
        (lambda net: optim.SGD(net).note("Key", 1), ValueError, "a key must be"),
        (lambda net: optim.SGD(net).save("unused", eg.Generator([1, 2])), ValueError, "one gen"),
        (lambda net: optim.SGD(net).step(eg.Gradients("reference")), ValueError, "reference"),
    ],
)
def test_mistakes_are_named(make, error, text):
    with pytest.raises(error, match=text):
        make(nn.Linear(1, 1))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (lambda net: net, "1.bias"),
        (lambda net: net.parameters(), "1.bias"),
        (lambda net: net.named_parameters(), "1.bias"),
        (lambda net: {"b": net[1].bias}, "b"),
        (lambda net: [net[0].bias, net[1].bias, net[1].bias], "1"),
    ],
)
def test_a_gradient_that_is_not_finite_is_named_and_can_be_skipped(given, name):
    net = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    optimizer, start = optim.Adam(given(net)), net.hash()
    net[1].bias.grad = [np.nan]
    with pytest.raises(FloatingPointError, match=f'the gradient of "{name}" holds a NaN'):
        optimizer.step()
    optimizer.zero_grad()
    optimizer.step()
    assert net.hash() == start


def test_two_optimizers_leave_each_others_gradients():
    maker, critic = nn.Linear(2, 2), nn.Linear(2, 1)
    of_maker, of_critic = optim.SGD(maker), optim.SGD(critic)
    critic(maker([1.0, 2.0])).sum().backward()
    want = maker.weight.grad
    of_critic.zero_grad()
    assert critic.weight.grad is None
    of_critic.step()
    assert_same(maker.weight.grad, want)
    of_maker.step()
    critic(maker([1.0, 2.0])).sum().backward()
    maker.zero_grad()
    assert (maker.bias.grad, critic.bias.grad.item()) == (None, 1)


def test_the_average_stands_in_for_a_while():
    p = eg.Parameter([0.0])
    optimizer = optim.SGD(p, lr=1, average_period=1)
    for _ in range(3):
        p.grad = -1
        optimizer.step()
    with optimizer.averaged():
        assert (p.item(), optimizer.uses_average) == (2, True)
    assert p.item() == 3
    optimizer.restart()
    assert optimizer.steps == 0


def network():
    return nn.Sequential(nn.Embedding(5, 4), nn.Dropout(), nn.Linear(4, 5))


def learn(net, optimizer, steps):
    for _ in range(steps):
        eg.cross_entropy(net([1, 2, 1]), [2, 3, 4]).sum().backward()
        optimizer.step()
    return net.hash()


@pytest.mark.every_backend
def test_training_has_the_bits_of_the_cpu():
    def run():
        eg.manual_seed(3)
        net = network()
        return learn(net, optim.Adam(net, lr=0.1), 2)

    with eg.Device("cpu"):
        want = run()
    assert run() == want


@pytest.mark.parametrize("read", [lambda path: path, lambda path: path.read_bytes()])
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(read, tmp_path):
    net, path = network(), tmp_path / "checkpoint"
    optimizer = optim.Adam(net.parameters(), lr=0.1)
    optimizer.note("data", 7)
    learn(net, optimizer, 2)
    optimizer.save(path)
    want, other = learn(net, optimizer, 2), network()
    resumed = optim.Adam(other)
    resumed.note("data", 8)
    with pytest.raises(eg.BadFileError, match='data "7", but this run has "8"'):
        resumed.load(read(path))
    resumed.note("data", None)
    assert (resumed.load(read(path)).steps, resumed.lr) == (2, 0.1)
    assert learn(other, resumed, 2) == want


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda pair: pickle.loads(pickle.dumps(pair))])
def test_an_optimizer_is_copied_with_its_module(clone):
    net = network().eval()
    optimizer = optim.Adam(net, lr=0.1)
    learn(net, optimizer, 2)
    twin = clone((optimizer, net))[::-1]
    assert learn(*twin, 2) == learn(net, optimizer, 2)


def test_threads_with_sets_of_their_own_repeat():
    def run(map_over):
        eg.manual_seed(1)
        net = network().eval()
        optimizer, (total, *sets) = optim.Adam(net), [eg.Gradients() for _ in range(4)]
        for _ in range(3):
            list(map_over(lambda i: eg.logsumexp(net([i, 4])).backward(into=sets[i]), range(3)))
            assert net[2].bias.grad is None
            total.merge(*sets)
            assert net[2].bias not in sets[1]
            optimizer.step(total)
        return net.hash()

    with ThreadPoolExecutor(3) as pool:
        assert run(pool.map) == run(map)


def test_rows_can_be_added_to_a_set():
    table, gradients = eg.Parameter(np.zeros((3, 1)), table=True), eg.Gradients()
    gradients.add_rows(table, [2, 0, 2], [[1], [2], [4]])
    assert gradients[table].tolist() == [[2], [0], [5]]
    with pytest.raises(ValueError, match="must have"):
        gradients.add_rows(table, [1], [1])
    with pytest.raises((IndexError, ValueError), match="out of range"):
        gradients.add_rows(table, [3], [[1]])
    gradients.clear()
    assert gradients.get(table) is None


CHANGES = {
    "step": lambda net, optimizer, path: optimizer.step(),
    "load": lambda net, optimizer, path: net.load(path),
    "resume": lambda net, optimizer, path: optimizer.load(path),
    "assign": lambda net, optimizer, path: net[2].weight.assign(0),
    "entry": lambda net, optimizer, path: net[0].weight.__setitem__(1, 0),
    "convert": lambda net, optimizer, path: net.to("q4"),
    "average": lambda net, optimizer, path: setattr(optimizer, "uses_average", True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_kept_tensor_has_the_old_weights_value(change, tmp_path):
    net = network().eval()
    optimizer = optim.SGD(net, lr=1, average_period=1)
    optimizer.save(tmp_path / "start")
    learn(net, optimizer, 2)
    want = net([1, 2]).numpy()
    used, unused, view = net([1, 2]), net([1, 2]) * 1, net[2].weight.T
    weight = net[2].weight.numpy()
    eg.cross_entropy(used, [0, 1]).sum().backward()
    CHANGES[change](net, optimizer, tmp_path / "start")
    assert (net([1, 2]).numpy() != want).any()
    assert_same(used, want)
    assert_same(unused, want)
    assert_same(view, weight.T)


def test_a_kept_tensor_costs_no_second_pass():
    net, device = network().eval(), eg.current_device()
    optimizer = optim.SGD(net)
    learn(net, optimizer, 1)

    def commands(keeps):
        before = device.counters()["commands"]
        logits = net([1, 2])
        loss = eg.cross_entropy(logits, [0, 1]).sum()
        logits = logits if keeps else None
        loss.backward()
        optimizer.step()
        if keeps:
            logits.numpy()
        return device.counters()["commands"] - before

    assert commands(True) == commands(False)


def test_a_gradient_through_old_weights_is_an_error():
    net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    loss, optimizer = net([1.0, 2.0]).sum(), optim.SGD(net)
    loss.backward()
    optimizer.step()
    with pytest.raises(eg.StaleError):
        loss.backward()


def test_truncated_backpropagation_holds_no_history(rng):
    xs, device = rng.normal(size=(40, 3, 2)), eg.current_device()

    def run(cut):
        eg.manual_seed(2)
        lstm, state = nn.LSTM(2, 3), None
        optimizer, sizes = optim.Adam(lstm, lr=0.1), []
        for window in xs:
            outputs, state = lstm(window, state)
            outputs.sum().backward()
            optimizer.step()
            state = tuple(map(cut, state))
            _core.collect(device)
            sizes.append(_core.count_nodes(device))
        assert sizes[-1] == sizes[2]
        return lstm.hash()

    assert run(eg.Tensor.detach) == run(eg.Tensor.numpy)


def test_a_sparse_update_does_not_copy_the_table():
    net, device = nn.Sequential(nn.Embedding(1 << 15, 16), nn.Linear(16, 2)), eg.current_device()
    optimizer, table = optim.SGD(net), net[0].weight.size * 4
    device.trim()
    start = device.counters()["bytes_held"]
    for step in range(4):
        vectors, one = net[0]([step, 7]), net[0](step)
        loss = net[1](vectors + one).sum()
        loss.backward()
        optimizer.step()
        assert np.isfinite(loss.item())
        assert device.counters()["bytes_held"] - start < table / 4


def test_trees_are_batched(rng):
    words, lstm, device = nn.Embedding(9, 8), nn.TreeLSTM(8, 8, dropout=0.1), eg.current_device()
    optimizer = optim.Adam([*words.parameters(), *lstm.parameters()])

    def tree(leaves):
        if leaves == 1:
            return lstm(words(int(rng.integers(9))))
        left = int(rng.integers(1, leaves))
        return lstm(None, [tree(left), tree(leaves - left)])

    before = device.counters()
    for _ in range(3):
        roots = [tree(12) for _ in range(32)]
        sum(root.h.sum() for root in roots).backward()
        optimizer.step()
    after = device.counters()
    assert after["batching_fallbacks"] == before["batching_fallbacks"]
    assert after["commands"] - before["commands"] < 3 * 32 * 23


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_stays_flat():
    """A sanitizer holds freed memory back, and finds leaks itself."""
    is_sanitized = hasattr(ctypes.CDLL(None), "__asan_init")
    steps, device = 3000 if is_sanitized else 100_000, eg.current_device()
    net = nn.Sequential(nn.Embedding(8, 4), nn.Linear(4, 8))
    optimizer, marks = optim.SGD(net, lr=0.1), []
    for step in range(steps):
        loss = eg.cross_entropy(net(step % 8), (step + 1) % 8)
        loss.backward()
        optimizer.step()
        if step in (steps // 10, steps - 1):
            marks.append((resident_bytes(), device.counters()["bytes_held"]))
    assert loss.item() < 0.1
    assert _core.count_nodes(device) < 1000
    assert marks[1][1] - marks[0][1] < 4096
    assert is_sanitized or marks[1][0] - marks[0][0] < 500_000
