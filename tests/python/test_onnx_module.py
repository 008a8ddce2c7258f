"""ONNX models as trainable modules."""

import copy
import pickle

import equigrad as eg
import numpy as np
import onnx
import pytest
from helpers import assert_close, assert_same
from onnx_models import bytes_of, model_of

pytest.importorskip("equigrad.onnx", exc_type=ImportError)

W = np.array([[0.5, -1], [0.25, 0.75]], np.float32)
X = np.array([[1, 2], [-1, 0.5], [0, 1]], np.float32)
NET = """(float[N, 2] x, float[2] shift) => (float[N, 2] y, int64[N] best) {
    h = MatMul(x, "layer/w")
    moved = Add(h, shift)
    y = Tanh(moved)
    best = ArgMax<axis = 1, keepdims = 0>(y)
}"""
SHIFT = np.array([0.125, 0], np.float32)


@pytest.fixture
def model():
    return eg.onnx.load(bytes_of(NET, **{"layer/w": W}))


@pytest.mark.every_backend
def test_calls_have_the_bits_of_a_session(model):
    feed = {"x": X, "shift": SHIFT}
    y, best = eg.onnx.InferenceSession(bytes_of(NET, **{"layer/w": W})).run(None, feed)
    assert_close(y, np.tanh(X @ W + SHIFT))
    calls = model(X, SHIFT), model(eg.tensor(X), shift=[0.125, 0]), model(feed), model(**feed)
    for outputs in calls:
        assert_same(outputs[0], y)
        assert_same(outputs["best"], best)
        assert outputs.y is outputs[0] and list(dict(outputs)) == ["y", "best"]
    assert_same(model(feed, outputs="h"), X @ W)
    assert_same(pickle.loads(pickle.dumps(model(feed, outputs=["y", "h"])))["h"], X @ W)


def test_bad_calls(model):
    for call, error, words in (
        (lambda: model(X), ValueError, '"shift" is missing'),
        (lambda: model(X, SHIFT, X), TypeError, "3 inputs"),
        (lambda: model(X, x=X), TypeError, "twice"),
        (lambda: model(X, z=X), TypeError, "no input 'z'"),
        (lambda: model(X.T, SHIFT), ValueError, "shape"),
        (lambda: model(X.astype(int), SHIFT), ValueError, "int64"),
        (lambda: model(X, SHIFT, outputs="z"), ValueError, 'no output "z"'),
        (lambda: model(X, SHIFT)["h"], KeyError, "'y', 'best'"),
    ):
        with pytest.raises(error, match=words):
            call()


def test_gradients(model):
    x, w = eg.tensor(X), model.get_parameter("layer/w")
    assert dict(model.named_parameters()).keys() == {"layer.w"}
    for_x, for_w = eg.grad(model(x, SHIFT).y.sum(), [x, w])
    slope = 1 - np.tanh(X @ W + SHIFT) ** 2
    assert_close(for_x, slope @ W.T)
    assert_close(for_w, X.T @ slope)


class Outer(eg.nn.Module):
    def __init__(self, inner):
        self.inner, self.head = inner, eg.nn.Linear(2, 1)

    def forward(self, x):
        return self.head(self.inner(x, SHIFT).y)


def trained(outer, wrap=lambda step: step):
    optimizer = eg.optim.Adam(outer, lr=0.05)

    def step(x):
        loss = eg.mean(eg.square(outer(x) - x[:, :1]))
        loss.backward()
        optimizer.step()
        return loss

    step = wrap(step)
    return [step(eg.tensor(X)).item() for _ in range(12)]


def test_training_inside_a_module_and_saving(model, tmp_path):
    outer = Outer(model)
    assert next(outer.named_parameters())[0] == "inner.layer.w"
    losses = trained(outer)
    assert losses[-1] < losses[0] / 2
    model.save(tmp_path / "tuned.onnx")
    saved = onnx.numpy_helper.to_array(onnx.load(tmp_path / "tuned.onnx").graph.initializer[0])
    assert_same(saved, model.get_parameter("layer.w"))
    assert (saved != W).all()

    model.save(tmp_path / "weights.safetensors")
    fresh = eg.onnx.load(bytes_of(NET, **{"layer/w": W})).load(tmp_path / "weights.safetensors")
    assert_same(fresh(X, SHIFT).y, model(X, SHIFT).y)


def test_recording(model):
    outer = Outer(model)
    twin = copy.deepcopy(outer)
    assert trained(outer, eg.record) == trained(twin)
    recorded = eg.record(model)
    for x in (X, 2 * X, 3 * X):
        assert_same(recorded(x, SHIFT)["y"], model(x, SHIFT).y)


def test_a_result_outlives_a_change_and_the_model():
    model = eg.onnx.load(bytes_of(NET, **{"layer/w": W}), outputs="h")
    before = eg.nn.Sequential(lambda x: {"x": x, "shift": SHIFT}, model)(X)
    model.get_parameter("layer.w").assign(2 * W)
    after = model(X, SHIFT)
    del model
    assert_same(before, X @ W)
    assert_same(after, 2 * X @ W)


def test_copies_keep_what_float16_would_round():
    graph = "(float16[2, 2] x) => (float16[2, 2] y) { y = Mul(x, w) }"
    model = eg.onnx.load(bytes_of(graph, w=W.astype(np.float16)), outputs="y")
    w = model.get_parameter("w").assign(W / 3)
    w.frozen = True
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        (own,) = other.parameters()
        assert_same(own, W / 3)
        assert own.frozen
        own.assign(W)
        assert_same(other(W), W * W)
    assert_same(w, W / 3)


def test_moving_to_another_device(model):
    w = model.get_parameter("layer.w").assign(2 * W)
    outer = Outer(model).to("reference")
    assert outer(X).device is w.device is model.device is eg.Device("reference")
    w.data -= W
    assert_close(model(X, SHIFT, outputs="h"), X @ W)
    bare = eg.onnx.load(bytes_of("(float x) => (float y) { y = Neg(x) }")).to("reference")
    assert bare(2).y.device is model.device


def test_draws_follow_the_seed():
    model = eg.onnx.load(bytes_of("() => (float[4] y) { y = RandomUniform<shape = [4]>() }"))
    first, second = model().y.tolist(), model().y.tolist()
    eg.manual_seed(0)
    assert model().y.tolist() == first != second


def test_inspection(model, tmp_path):
    assert model.summary.ops == {"Add": 1, "ArgMax": 1, "MatMul": 1, "Tanh": 1}
    assert (model.summary.opset, model.summary.initializer_bytes) == (21, 16)
    assert repr(model) == "Model('x', 'shift' -> 'y', 'best')"
    onnx.save(model_of("(string[2] x) => (float y) { y = Novel(x) }"), tmp_path / "novel.onnx")
    summary = eg.onnx.inspect(tmp_path / "novel.onnx")
    assert summary.inputs[0].type == "tensor(string)" and "Novel" in " ".join(summary.missing)
