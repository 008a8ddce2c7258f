"""Parameters, and the modules that hold them."""

import copy
import gc
import pickle
import weakref

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core, nn
from helpers import assert_close, assert_same


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(6, 4)
        self.body = nn.Sequential(nn.Linear(4, 4), eg.tanh, nn.LayerNorm(4), nn.Dropout(0.25))
        self.extras = {"gru": nn.GRU(4, 4), "gains": [(eg.Parameter([2.0]), "text")]}
        self.head = nn.Linear(4, 6, bias=False)
        self.head.weight = self.words.weight
        self.borrowed = self.extras["gru"].get_parameter("0.update.bias")
        self.offset = eg.tensor(0.5)

    def forward(self, indices):
        hidden, _ = self.extras["gru"](self.body(self.words(indices)))
        return self.head(hidden + self.borrowed) * self.extras["gains"][0][0] + self.offset


def trained(net, steps=2):
    optimizer = eg.optim.Adam(net, lr=0.1)
    for _ in range(steps):
        eg.cross_entropy(net([1, 2, 3]), [2, 3, 4]).sum().backward()
        optimizer.step()
    return net


def test_a_parameter_is_a_tensor_that_changes():
    p = same = eg.tensor([1.0, 2.0], requires_grad=True)
    assert type(p) is eg.Parameter
    assert repr(p).startswith("Parameter([1., 2.]")
    assert p.grad is None
    before, value, version = p * 2, p.data, p.version
    (p * p).sum().backward()
    (p * 3).sum().backward()
    assert p.grad.tolist() == [5, 7]
    with eg.no_grad():
        p -= 0.5 * p.grad
    p.grad = None
    assert p is same
    assert (p.tolist(), p.grad, p.version) == ([-1.5, -1.5], None, version + 1)
    assert (before.tolist(), value.tolist()) == ([2, 4], [1, 2])
    with eg.no_grad():
        p += 2.5
        p *= np.array([2, 4])
        p **= 2
        p /= 2
    p.data -= 1
    p[0] = 5
    assert p.tolist() == [5, 7]
    with pytest.raises(ValueError, match="shape"):
        p.assign([1.0])
    with pytest.raises(ValueError, match="must be EG_FLOAT32"):
        p.convert("int32")
    assert p.assign(3).tolist() == [3, 3]


def test_a_parameter_in_a_list_keeps_its_history():
    p = eg.Parameter(2.0)
    eg.sum([1.0, p]).backward()
    assert p.grad.item() == 1


def test_a_parameter_copies_its_array():
    array = np.ones(3, np.float32)
    p = eg.Parameter(array)
    array[:] = 7
    assert p.tolist() == [1, 1, 1]


def test_the_entries_of_a_table_can_be_written():
    table = eg.Parameter(np.zeros((3, 2)), table=True)
    before = table.lookup([0, 2])
    table[-1] = [1, 2]
    table[0] = 5
    assert table.is_table
    assert table.tolist() == [[5, 5], [0, 0], [1, 2]]
    assert not before.numpy().any()
    with pytest.raises(IndexError, match="out of range"):
        table[3] = 0


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: eg.Parameter([1, 2]), TypeError, "real numbers"),
        (eg.Parameter, TypeError, "either data"),
        (lambda: eg.Parameter(1.0, table=True), ValueError, "needs an axis"),
        (lambda: eg.Parameter(shape=(2, -1)), ValueError, "-1"),
        (lambda: eg.Parameter(shape=3, init=nn.init.identity()), ValueError, "needs a matrix"),
        (lambda: eg.Parameter(shape=3, init=nn.init.Init(99)), ValueError, "init"),
        (lambda: eg.Parameter(shape=3, init=nn.init.from_file("absent")), OSError, "absent"),
        (lambda: nn.Sequential([nn.ReLU()]), TypeError, "modules or functions"),
        (lambda: nn.Module()(1), NotImplementedError, "no forward"),
        (lambda: nn.ReLU().get_parameter("w"), AttributeError, "no parameter 'w'"),
    ],
)
def test_mistakes_are_errors_that_draw_nothing(make, error, text):
    first = nn.Linear(2, 2).hash()
    eg.manual_seed(0)
    with pytest.raises(error, match=text):
        make()
    assert nn.Linear(2, 2).hash() == first


def test_initialisers(tmp_path):
    def made(init, shape=(40, 60)):
        return eg.Parameter(shape=shape, init=init).numpy()

    limit = 2 * np.sqrt(6 / 100)
    assert 0.99 * limit < abs(made(nn.init.glorot(2))).max() <= limit
    normal, uniform = made(nn.init.normal(3, 0.5)), made(nn.init.uniform(1, 2))
    assert_close([normal.mean(), normal.std()], [3, 0.5], atol=0.04)
    assert_close([uniform.min(), uniform.max()], [1, 2], atol=0.01)
    assert (made(nn.init.constant(7)) == 7).all()
    assert_same(made(nn.init.identity()), np.eye(40, 60, dtype=np.float32))
    rows = made(nn.init.orthogonal(2))
    assert_close(rows @ rows.T, 4 * np.eye(40), atol=1e-5)
    (tmp_path / "values").write_bytes(b"1 2\r\n3 4\r\n")
    assert made(nn.init.from_file(tmp_path / "values"), (2, 2)).tolist() == [[1, 2], [3, 4]]
    layer = nn.Linear(2, 1, init=nn.init.constant(1))
    nn.init.fill(layer.bias, nn.init.constant(5))
    assert layer([1.0, 2.0]).tolist() == [8]


def test_the_seed_and_the_order_decide_the_values():
    eg.manual_seed(5)
    first, second = nn.Linear(3, 3), nn.Linear(3, 3)
    eg.manual_seed(5)
    again = nn.Linear(3, 3)
    pickle.loads(pickle.dumps(copy.deepcopy(again)))
    assert first.hash() == again.hash() != second.hash() == nn.Linear(3, 3).hash()


def test_parameters_are_found_by_their_paths():
    net = Net()
    net.body.parent = net
    names = [name for name, _ in net.named_parameters()]
    assert names[:3] == ["words.weight", "body.0.weight", "body.0.bias"]
    assert names[5] == "extras.gru.0.update.input_weight"
    assert names[-1] == "extras.gains.0.0"
    assert len(names) == len(list(net.parameters())) == 15
    assert set(net.state_dict()) == {*names, "head.weight", "borrowed"}
    assert next(net.parameters()) is net.get_parameter("head.weight") is net.words.weight
    assert [name for name, _ in net.named_modules()][:3] == ["", "words", "body"]
    assert len(net.body) == 4
    assert isinstance(net.body[:2], nn.Sequential)
    assert net.body[2:][0] is net.body[2]
    assert repr(net).splitlines() == [
        "Net()",
        "  words: Embedding(6, 4)",
        "  body: Sequential()",
        "    0: Linear(4, 4)",
        "    2: LayerNorm(4, eps=1e-05)",
        "    3: Dropout(0.25)",
        "  extras.gru: GRU(4, 4, 1)",
        "  extras.gains.0.0: Parameter(shape=(1,), dtype=float32)",
        "  head: Linear(4, 6, bias=False)",
        "  borrowed: Parameter(shape=(4,), dtype=float32)",
    ]


def test_two_parameters_cannot_have_one_path():
    net = nn.Module()
    net.a = {"b.c": eg.Parameter([1.0]), "b": {"c": eg.Parameter([2.0])}}
    with pytest.raises(ValueError, match=r'"a\.b\.c" names a parameter already'):
        net.hash()


def test_eval_turns_dropout_off_all_the_way_down():
    net = Net()
    assert net([1, 2]).tolist() != net([1, 2]).tolist()
    assert_same(net.eval()([1, 2]), net([1, 2]))
    assert net.train().body[3].training


def test_a_child_may_have_its_own_train_and_know_its_parent():
    class Fixed(nn.Sequential):
        def train(self, mode=True):
            return super().train(False)

    inner, fixed, last = nn.Dropout(), Fixed(), nn.Dropout()
    net = nn.Sequential(fixed.append(inner), last, last)
    last.parent, order = net, []
    assert list(net.children()) == [fixed, last]
    assert [module.training for module in net.eval().train().modules()] == [1, 0, 0, 1]
    net.apply(order.append)
    assert order == [inner, fixed, last, net]


def test_a_call_reaches_the_current_forward():
    class Doubled(nn.Identity):
        def __call__(self, x):
            return super().__call__(x) + nn.Module.__call__(self, x=x)

    module = Doubled()
    assert module(3) == 6
    module.forward = lambda x: -x
    assert module(3) == -6


def test_frozen_parameters_stay():
    net = Net()
    body, words = net.body.freeze().hash(), net.words.hash()
    assert not net.body[0].weight.requires_grad
    trained(net)
    assert (net.body.hash(), net.words.hash() == words) == (body, False)
    assert trained(net.requires_grad_()).body.hash() != body


def test_a_state_dict_is_a_snapshot():
    net = Net()
    start, state = net.hash(), net.state_dict()
    assert trained(net).hash() != start
    assert net.load_state_dict(state) == ([], [])
    assert net.hash() == start
    arrays = {name: value.numpy() for name, value in state.items() if name != "words.weight"}
    other = Net()
    other.load_state_dict(arrays)
    assert other.hash() == start


def test_a_state_that_does_not_fit_changes_nothing():
    layer = nn.Linear(2, 2)
    start, ones = layer.hash(), np.ones((2, 2))
    with pytest.raises(ValueError, match=r"'bias' has shape \(3,\)"):
        layer.load_state_dict({"weight": ones, "bias": np.ones(3)})
    with pytest.raises(ValueError, match=r"lacks \['bias'\].*\['other'\]"):
        layer.load_state_dict({"weight": ones, "other": ones})
    assert layer.hash() == start
    assert layer.load_state_dict({"weight": ones, "b": ones}, strict=False) == (["bias"], ["b"])
    assert_close(layer.weight, ones)


def test_a_state_may_swap_live_parameters():
    net = nn.Module()
    net.a, net.b = eg.Parameter([1.0]), eg.Parameter([2.0])
    net.load_state_dict({"a": net.b, "b": net.a})
    assert (net.a.item(), net.b.item()) == (2, 1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_keeps_ties_types_and_flags_and_trains_alike(clone):
    net = trained(Net()).eval()
    net.body[0].to("q4").freeze()
    start, twin = net.hash(), clone(net)
    assert twin.head.weight is twin.words.weight is not net.words.weight
    assert twin.borrowed is twin.extras["gru"].get_parameter("0.update.bias")
    assert twin.words.weight.is_table
    assert (twin.body[0].weight.dtype, twin.body[0].weight.frozen) == (eg.q4, True)
    assert twin.hash() == start
    trained(twin)
    assert net.hash() == start
    assert trained(net).hash() == twin.hash()


def test_converting_has_the_bits_of_the_widened_weights():
    net = Net().eval()
    rounded = {name: x.astype(eg.bfloat16).numpy() for name, x in net.state_dict().items()}
    got = net.to(eg.bfloat16)([1, 2])
    assert {p.dtype for p in net.parameters()} == {eg.bfloat16}
    net.load_state_dict(rounded)
    assert_same(got, net([1, 2]))


@pytest.mark.every_backend
def test_a_module_moves_in_place():
    here = eg.current_device()
    with eg.Device("reference"):
        net = nn.Sequential(nn.Linear(2, 2), nn.RNN(2, 2))
        net.tied, net.offset = net[0].weight, eg.tensor(1.0)
    weight, optimizer, start = net.tied, eg.optim.SGD(net), net.hash()
    want = net([[1.0, 2.0]])[0].numpy()
    assert net.to(here) is net
    assert net.tied is net[0].weight is weight
    assert {x.device for x in (*net.parameters(), net.offset)} == {here}
    assert net.hash() == start
    assert_close(net([[1.0, 2.0]])[0], want)
    with pytest.raises(RuntimeError, match="make a new optimizer"):
        optimizer.step()


def test_a_dropped_module_needs_no_garbage_collection():
    gc.disable()
    try:
        net = Net()
        weight, y = weakref.ref(net.words.weight), net.eval()([1])
        want = copy.deepcopy(net)([1]).numpy()
        del net
        assert weight() is None
        assert_same(y, want)
    finally:
        gc.enable()


def test_the_extension_refuses_what_the_package_never_passes():
    device, lstm, p = eg.current_device(), nn.LSTM(2, 2), eg.Parameter([1.0])
    layer, x = lstm._origin.handle, eg.ones(2)
    for call in [
        lambda: _core.parameter_at(int, layer, 0),
        lambda: _core.parameter_at(eg.Parameter, layer, -1),
        lambda: _core.parameter_at(eg.Parameter, eg.default_generator._handle, 0),
        lambda: _core.parameter_names(None),
        lambda: _core.list_parameters(device, ("a",)),
        lambda: _core.list_parameters(device, ("a", x)),
        lambda: _core.list_parameters(eg.Device("reference"), ("a", p)),
        lambda: _core.rnn_step(device, layer, x, (x,) * 40, None, None),
        lambda: _core.rnn_step(device, layer, x, None, (x,), None),
        lambda: _core.tree_lstm_step(device, layer, x, (), None),
        lambda: _core.swap_parameters(p, x),
        lambda: _core.write_entry(p, 0, b"1234"),
        lambda: _core.new_trainer(lstm._model_handle(), 99),
        lambda: _core.model_save(lstm._model_handle(), "unused", (1, 2)),
        lambda: _core.new_rnn(device, False, 0, 2, 2, 9, 0, 0, False, False, None),
    ]:
        with pytest.raises((TypeError, ValueError, IndexError)):
            call()
