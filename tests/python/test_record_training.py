"""Recorded functions with parameters: training steps, assignments and modes."""

import copy

import equigrad as eg
import numpy as np
import pytest
from equigrad import nn
from helpers import assert_same


class Net(nn.Module):
    def __init__(self):
        self.embedding = nn.Embedding(7, 4)
        self.layers = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Dropout(0.25), nn.Linear(4, 3))

    def forward(self, tokens):
        return self.layers(self.embedding(tokens))


def batch(number):
    rng = np.random.default_rng(number)
    return rng.integers(0, 7, 5), rng.integers(0, 3, 5)


def step(model, optimizer, tokens, labels):
    optimizer.zero_grad()
    scores = model(tokens)
    loss = eg.cross_entropy(scores, labels).mean()
    loss.backward()
    optimizer.step()
    return loss, scores


def assert_same_runs(run):
    """`run(wrap)` gives a list of tensors, and is tried plainly and recorded."""
    lists = []
    for wrap in (lambda f: f, eg.record):
        eg.manual_seed(1)
        lists.append(run(wrap))
    for got, want in zip(*lists, strict=True):
        assert_same(got, want)


@pytest.mark.every_backend
def test_a_training_step():
    def run(wrap):
        model = Net()
        optimizer, train = eg.optim.SGD(model, lr=0.1), wrap(step)
        results = [x for i in range(3) for x in train(model, optimizer, *batch(i))]
        return [*results, *model.parameters()]

    assert_same_runs(run)


def test_whatever_changes_between_steps():
    def run(wrap):
        model = Net()
        optimizer, train = eg.optim.AdamW(model, lr=0.1, clip_norm=0.5), wrap(step)
        first = model.layers[0]
        changes = [
            lambda: setattr(optimizer, "lr", 0.01),
            model.eval,
            model.train,
            lambda: setattr(model.layers[2], "p", 0.5),
            first.freeze,
            lambda: first.freeze(False),
            lambda: first.weight.assign(first.weight * 0.5),
            lambda: first.weight.convert(eg.bfloat16),
            lambda: step(model, optimizer, *batch(99)),
            lambda: model(batch(98)[0]).sum().backward(),
            optimizer.restart,
            lambda: model.layers.append(nn.Tanh()),
            lambda: setattr(first, "bias", None),
        ]
        results = []
        for i, change in enumerate(changes):
            results.append(first.weight * 2)  # which is read only after many updates
            results += train(model, optimizer, *batch(i))
            change()
            results += train(model, optimizer, *batch(i))
        return [*results, *model.parameters(), optimizer.steps, optimizer.norm]

    assert_same_runs(run)


def test_layers_of_the_library(rng):
    x = rng.standard_normal((3, 2, 4), np.float32)

    def run(wrap):
        model = nn.Module()
        model.rnn = nn.LSTM(4, 4, dropout=0.5)
        optimizer = eg.optim.Adam(model, lr=0.1)

        @wrap
        def train(x):
            model.zero_grad()
            eg.square(model.rnn(x)[0]).sum().backward()
            optimizer.step()

        for _ in range(3):
            train(eg.tensor(x))
        return list(model.parameters())

    assert_same_runs(run)


def test_a_recurrent_state_goes_in_and_comes_out(rng):
    layer, xs = nn.LSTM(2, 3), rng.standard_normal((4, 2), np.float32)
    recorded, got, want = eg.record(layer.step), None, None
    with eg.no_grad():
        for x in xs:
            got, want = recorded(x, got)[1], layer.step(x, want)[1]
    assert_same(got.c, want.c)
    assert recorded.recordings == 2


def test_each_mode_keeps_its_plan():
    model = Net()
    predict, tokens = eg.record(model), batch(0)[0]
    for training in (True, False, True, False):
        model.train(training)
        eg.manual_seed(2)
        got = predict(tokens)
        eg.manual_seed(2)
        assert_same(got, model(tokens))
    assert predict.recordings == 2
    assert_same(copy.deepcopy(predict)(tokens), model(tokens))


def test_a_mode_that_the_function_sets_is_set_by_every_call():
    model = Net()
    f = eg.record(lambda tokens: model.train()(tokens))
    for _ in range(2):
        model.eval()
        f(batch(0)[0])
        assert model.layers[2].training


def test_a_model_that_moves_to_another_device():
    model = nn.Linear(2, 1)
    f, x = eg.record(model), np.ones(2, np.float32)
    f(x)
    model.to("reference")
    with pytest.raises((RuntimeError, ValueError), match="device"):
        f(x)


def test_assignments_follow_each_run(rng):
    xs = rng.standard_normal((4, 3), np.float32)

    def run(wrap):
        w, b = eg.Parameter(np.ones(3)), eg.Parameter(0.0)
        narrow, last = eg.Parameter(np.ones(3)), eg.Parameter(np.ones(3))

        @wrap
        def descend(x):
            loss = eg.square((w * x).sum() + b)
            slopes = eg.grad(loss, [w, b])
            narrow.assign((narrow * x).astype(eg.bfloat16))
            last.assign(w)
            w.data -= 0.1 * slopes[0]
            b.assign(b - 0.1 * slopes[1])
            return loss

        losses = [descend(eg.tensor(x)) for x in xs]
        return [*losses, w, b, narrow, last, narrow.dtype is eg.bfloat16]

    assert_same_runs(run)


def test_running_statistics_in_a_training_step(rng):
    xs = rng.standard_normal((3, 2), np.float32)

    def run(wrap):
        model = nn.Linear(2, 2)
        model.mean = eg.Parameter(np.zeros(2), requires_grad=False)
        optimizer = eg.optim.SGD(model, lr=0.1)

        @wrap
        def train(x):
            y = model(x)
            model.mean.assign(0.9 * model.mean + 0.1 * y)
            eg.square(y).sum().backward()
            optimizer.step()

        for x in xs:
            train(x)
        return list(model.parameters())

    assert_same_runs(run)


def test_a_failed_step_raises_at_its_call_and_changes_nothing():
    model = nn.Embedding(3, 2)
    optimizer = eg.optim.Adam(model)

    @eg.record
    def train(token, scale):
        (model(token) * scale).sum().backward()
        optimizer.step()

    train(np.array(1), np.array(1.0))
    before = model.hash()
    with pytest.raises(IndexError, match="index 3"):
        train(np.array(3), np.array(1.0))
    with pytest.raises(FloatingPointError):
        train(np.array(1), np.array(np.inf))
    assert (model.hash(), optimizer.steps) == (before, 1)
    train(np.array(1), np.array(1.0))
    assert model.hash() != before


def test_earlier_gradients_are_not_left_out_silently():
    w = eg.Parameter([1.0])
    optimizer = eg.optim.SGD([w], lr=1)
    train = eg.record(lambda: ((w * 2).backward(), optimizer.step()))
    train()
    (w * 5).backward()
    with pytest.raises(RuntimeError, match="gradients from before"):
        train()
    optimizer.step()
    train()
    assert w.item() == 1 - 2 - 5 - 2


@pytest.mark.parametrize("layer", [nn.Linear, nn.GRU])
def test_a_gradient_that_a_replay_did_not_keep_cannot_be_used(layer):
    first, second = layer(2, 2), nn.Linear(2, 1)
    own, other = eg.optim.SGD(second, lr=0.1), eg.optim.SGD(first, lr=0.1)
    weight = next(first.parameters())

    def step(optimizer):
        second(first(eg.ones((1, 2)))[0]).sum().backward()
        optimizer.step()

    train = eg.record(step)
    for clear in (other.zero_grad, first.zero_grad, eg.Gradients.default().clear):
        train(own)
        for use in (other.step, lambda: weight.grad, lambda: train(other)):
            with pytest.raises(RuntimeError, match="keeps no gradient"):
                use()
        clear()
        assert weight.grad is None


def test_two_optimizers_that_take_turns():
    def run(wrap):
        first, second = nn.Linear(2, 2), nn.Linear(2, 1)
        optimizers = eg.optim.Adam(first, lr=0.1), eg.optim.Adam(second, lr=0.1)

        @wrap
        def train(optimizer):
            optimizer.zero_grad()
            eg.square(second(first(eg.ones(2)))).sum().backward()
            optimizer.step()

        for optimizer in optimizers * 3:
            train(optimizer)
        return [*first.parameters(), *second.parameters()]

    assert_same_runs(run)


def test_no_gradient_leaves_a_recorded_function_silently():
    w = eg.Parameter([1.0])
    optimizer = eg.optim.SGD([w], lr=1)
    outside = w * 3
    train = eg.record(lambda x: ((w * x).backward(), optimizer.step()))
    train(outside.detach())
    for call in (
        lambda: train(outside),
        eg.record(lambda: eg.grad(w * outside, w)),
    ):
        with pytest.raises(RuntimeError, match="detach that tensor"):
            call()
    eg.record(lambda x: ((w * x.detach()).backward(), optimizer.step()))(outside)
    assert w.item() == -5
    with pytest.raises(RuntimeError, match="no gradient passes"):
        eg.record(lambda: w * 2)().backward()


def test_a_parameter_as_an_argument_has_its_current_value():
    w, f = eg.Parameter([1.0]), eg.record(lambda w: (w * 2, w.data + 0, w))
    f(w)
    w.data += 1
    assert [x.item() for x in f(w)] == [4, 2, 2]
    assert f.recordings == 1


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ("backward step use", "after the optimizer's step"),
        ("backward backward step", "backward twice"),
        ("backward step step", "two steps"),
        ("step", "before backward"),
        ("backward zero_grad step", "between backward and step"),
        ("backward grad step", "stored gradients"),
        ("into", "stored gradients"),
        ("backward step_from", "stored gradients"),
        ("lr", "optimizer's settings"),
        ("steps", "optimizer's settings"),
        ("assign use", "after assigning"),
        ("backward assign step", "both train and assign"),
        ("read", "read a parameter"),
        ("freeze", "freeze"),
        ("convert", "change parameters"),
        ("make", "make"),
        ("hash", "model"),
    ],
)
def test_what_a_replay_could_not_repeat_is_refused(actions, message):
    model = nn.Linear(1, 1, bias=False)
    w, optimizer, other = model.weight, eg.optim.SGD(model, lr=1), eg.Gradients()
    before = model.hash()

    @eg.record
    def f():
        loss = w * 2
        table = {
            "backward": loss.backward,
            "step": optimizer.step,
            "zero_grad": optimizer.zero_grad,
            "use": lambda: w + 1,
            "grad": lambda: w.grad,
            "into": lambda: loss.backward(into=other),
            "step_from": lambda: optimizer.step(other),
            "lr": lambda: setattr(optimizer, "lr", 2),
            "steps": lambda: optimizer.steps,
            "assign": lambda: w.assign(0.0),
            "read": w.item,
            "freeze": model.freeze,
            "convert": lambda: w.convert(eg.bfloat16),
            "make": lambda: nn.Linear(1, 1),
            "hash": model.hash,
        }
        for action in actions.split():
            table[action]()

    with pytest.raises(RuntimeError, match=message):
        f()
    assert (model.hash(), w.grad, w.frozen, optimizer.lr) == (before, None, False, 1)


def test_tokens_have_the_weights_of_their_step(rng):
    """No token has been computed when the weight changes, and nothing holds its result."""
    x = eg.tensor(rng.standard_normal((4, 1, 8), np.float32))
    w, cache = eg.Parameter(1.0), eg.KVCache(1)
    optimizer = eg.optim.SGD([w], lr=1)
    grow = eg.record(lambda: ((-w).backward(), optimizer.step()))
    for i, change in enumerate([lambda: w.assign(w + 1), grow, grow.__wrapped__]):
        eg.attend_cached(x[i : i + 1], x[i : i + 1] * w, x[i : i + 1] * w, cache, 0)
        change()
    scaled = x * eg.arange(1, 5).reshape(4, 1, 1)
    got = eg.attend_cached(x[3:], x[3:] * w, x[3:] * w, cache, 0)
    assert_same(got, eg.attend(x, scaled, scaled, causal=True)[3:])
