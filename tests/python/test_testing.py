"""The harness for pytest: right functions pass, and planted faults are caught."""

import gc
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import equigrad as eg
import numpy as np
import pytest
from equigrad.testing import assert_same_bits, check_gradients

X = np.array([[0.5, -1.0, 2.0], [0.25, 1.5, -0.75]], np.float32)
HERE = eg.current_device()


def check_here(function, *inputs, **keywords):
    return eg.testing.check(function, *inputs, backends=["cpu"], **keywords)


both = pytest.mark.parametrize("check", [check_here, check_gradients])


def cube(factor):
    @eg.custom_gradient(lambda upstream, result, x: upstream * factor * x * x)
    def cubed(x):
        return x * x * x

    return cubed


def finding_of(check, *arguments, match=None, **keywords):
    with pytest.raises(eg.CheckError, match=match) as caught:
        check(*arguments, **keywords)
    return caught.value.report


@both
def test_a_right_function_passes_with_a_report(check):
    report = check(lambda x, y: eg.tanh(x @ y.T), X, eg.tensor(X * 2))
    assert (report.finding, report.elements_checked, report.elements_unresolved) == (None, 12, 0)
    assert repr(report) == "Report(elements_checked=12)"
    assert check(cube(3), X).rules_checked == 1


@both
@pytest.mark.parametrize("factor", [3.003, -3, 0])
def test_a_wrong_rule_is_caught(check, factor):
    report = finding_of(check, lambda x: eg.sin(cube(factor)(x)), X, match="the rule is wrong")
    assert (report.finding, report.op) == ("wrong_gradient", "cubed")
    assert report.got == pytest.approx(report.want * factor / 3)
    assert report.input == X.flat[report.element]


@both
def test_the_tolerance_and_the_seed_are_used(check):
    assert check(cube(3.003), X, tolerance=1e-2).rules_checked == 1
    first, again, other = (finding_of(check, cube(4), X, seed=seed).got for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(ValueError, match="tolerance is 0"):
        check(eg.tanh, X, tolerance=0)


@both
def test_each_of_several_results_is_checked(check):
    def function(factor, x):
        return {"index": x.argmax(), "pair": (x.sum(), [cube(factor)(x)]), "note": None, "same": x}

    assert check(function, 3, X).rules_checked == 1
    assert finding_of(check, function, 4, X).finding == "wrong_gradient"


@both
def test_one_wrong_gradient_of_two_is_caught(check):
    def product(a, b):
        return eg.with_gradient(a * b, [a, b], lambda up, _, a, b: (up * b, up * b))

    x = eg.tensor(X)
    finding_of(check, product, x, x + 1, match="wrong for input 1")
    assert check(lambda pair: pair[0] * pair[1] ** 2, (x, x)).elements_checked == 12


@both
def test_parameters_are_checked_and_left_alone(check):
    model = eg.nn.Sequential(eg.nn.Embedding(5, 3), eg.nn.Linear(3, 2))
    before = [p.numpy() for p in model.parameters()]
    assert check(model, np.array([1, 4])).elements_checked >= 2 * 3 + 3 * 2 + 2
    assert_same_bits(list(model.parameters()), before)
    assert all(p.grad is None for p in model.parameters())

    weights = eg.Parameter(X)
    assert finding_of(check, lambda: cube(2)(weights)).finding == "wrong_gradient"
    assert finding_of(check, cube(2), weights).finding == "wrong_gradient"

    def omits_weights(x):
        return eg.with_gradient(x * weights, x, lambda up, _, x: up * weights)

    finding_of(check, omits_weights, X, match="other than through its inputs")


@both
def test_random_draws_are_held_fixed(check):
    report = check(lambda x: eg.dropout(eg.tanh(x), 0.3) * eg.random_normal(x.shape), X)
    assert report.elements_checked == 6
    finding_of(check, lambda x: cube(4)(eg.noise(x, 0.1)), X, match="the rule is wrong")


@both
def test_second_derivatives_views_and_narrow_inputs(check):
    assert check(lambda x: eg.grad(eg.sin(x * x).sum(), x), X).elements_checked == 6
    assert check(eg.tanh, eg.broadcast_to(eg.tensor(X[0]), (2, 3))).elements_checked == 6
    assert check(eg.tanh, np.broadcast_to(np.asarray(eg.tensor(X[0])), (400, 3))).elements_checked
    assert check(eg.tanh, eg.tensor(X, eg.bfloat16)).elements_checked == 6
    assert check(eg.tanh, X.astype(np.float16)).elements_checked == 6
    with eg.no_grad():
        assert check(eg.tanh, X).elements_checked == 6


@both
def test_a_recorded_function_is_checked_as_written(check):
    recorded = eg.record(cube(4))
    recorded(eg.tensor(X))
    assert finding_of(check, recorded, X).finding == "wrong_gradient"


OUTSIDE = eg.tanh(eg.tensor(X))
EMPTY_CHECKS = {
    "detached": lambda x: x.detach() * 2,
    "no_grad": eg.no_grad()(eg.tanh),
    "through_numpy": lambda x: eg.tensor(np.tanh(x.numpy())) * 2,
    "made_earlier": lambda x: OUTSIDE,
    "unused": lambda x: OUTSIDE * 2,
    "integers": lambda x: x.argmax(),
    "number": lambda x: eg.tanh(x).sum().item(),
    "none": lambda x: None,
    "empty": lambda x: x[:0],
    "nan": lambda x: x * np.nan,
}


@both
@pytest.mark.parametrize("function", EMPTY_CHECKS.values(), ids=EMPTY_CHECKS)
def test_a_check_of_nothing_fails(check, function):
    assert finding_of(check, function, X).finding == "nothing_checked"


@both
def test_a_model_with_no_path_to_its_parameters_fails(check):
    model, ids = eg.nn.Sequential(eg.nn.Embedding(5, 3), eg.nn.Linear(3, 2)), np.array([1, 4])
    assert check(model[0], ids).elements_checked >= 6
    for function in eg.no_grad()(model), lambda x: model(x).argmax(), lambda x: OUTSIDE * 2:
        assert finding_of(check, function, ids).finding == "nothing_checked"


@both
def test_zero_weights_do_not_count_as_nothing(check):
    weights = eg.Parameter(np.zeros((3, 2)))
    assert check(lambda x: x @ weights, X).elements_checked >= 6


@both
def test_exceptions_pass_through(check):
    def bad_rule(upstream, result, x):
        raise KeyError("in the rule")

    with pytest.raises(ZeroDivisionError):
        check(lambda x: 1 / 0, X)
    with pytest.raises(KeyError, match="in the rule"):
        check(lambda x: eg.with_gradient(x * 2, x, bad_rule), X)
    with pytest.raises(TypeError, match="gave an array"):
        check(np.tanh, X)
    with pytest.raises(TypeError, match="takes a function"):
        check(eg.tensor(X))
    with pytest.raises(RuntimeError, match="cannot run inside"):
        check(lambda x: check(eg.tanh, x), X)
    with pytest.raises(ValueError, match="but the check runs on"):
        check(lambda x: x.to("reference") * 2, X)
    assert (eg.tensor(X) + 1).tolist() == (X + 1).tolist()


@both
def test_a_tensor_that_escapes_is_refused(check):
    escaped = []
    check(lambda x: escaped.append(x * 2) or eg.tanh(x), X)
    gc.collect()
    for use in eg.Tensor.numpy, eg.tanh, memoryview, pickle.dumps:
        with pytest.raises(RuntimeError, match="cannot be used outside"):
            use(escaped[0])


@both
def test_the_function_may_assign_and_wait_for_threads(check):
    mean, sums = eg.Parameter(np.zeros(3), requires_grad=False), []

    def function(x):
        thread = threading.Thread(target=lambda: sums.append(eg.ones(3).sum().item()), daemon=True)
        thread.start()
        thread.join(60)
        mean.assign(x.mean(0))
        return eg.tanh(x)

    check(function, X)
    assert sums == [3]
    assert_same_bits(mean, X.mean(0))


def test_backends_must_be_there():
    for check in eg.testing.check, eg.testing.check_backends:
        with pytest.raises(ValueError, match="nowhere"):
            check(eg.tanh, X, backends="cpu,nowhere")
        with pytest.raises(ValueError, match="must name devices"):
            check(eg.tanh, X, backends=[])
    report = finding_of(eg.testing.check_backends, eg.tanh, X, backends=[HERE, "reference"])
    assert report.finding == "nothing_checked"


@pytest.mark.every_backend
@pytest.mark.skipif(HERE.backend == "cpu", reason="needs a second device")
def test_bits_are_compared_between_devices():
    assert check_here(cube(3), X).devices_compared == 1
    with eg.Device("cpu"):
        report = eg.testing.check(lambda x: (x * 2, x > 0), X, backends=[HERE])
        assert (report.devices_compared, report.nodes_compared > 2) == (1, True)
        report = eg.testing.check_backends(lambda x: x > 0, X, backends=[HERE, HERE, "cpu"])
        assert (report.devices_compared, report.nodes_compared > 0) == (1, True)


def test_a_device_that_is_one_ulp_off_is_caught(run_python, monkeypatch):
    if not (Path(eg.__file__).parents[2] / "lib/libequigrad-backend-faulty.so").exists():
        pytest.skip("the tests' faulty backend was not built")
    monkeypatch.setenv("EQUIGRAD_TEST_FAULT", "ulp")
    monkeypatch.setenv("EQUIGRAD_ALLOW_INEXACT", "1")
    printed = run_python("""
        import equigrad as eg
        for check, function in (eg.testing.check, eg.sinh), (eg.testing.check_backends, eg.cosh):
            try:
                check(function, eg.arange(17) / 16, backends="faulty", exact=True)
            except eg.CheckError as error:
                print(error.report.finding, error.report.op, error.report.ulp)
    """)
    assert printed == "devices_differ cosh 1.0\n" * 2


def test_same_bits():
    x = eg.tensor([[1.0, np.nan], [0.0, 3.0]])
    assert_same_bits({"a": [x, x > 0]}, {"a": (x.numpy(), x.numpy() > 0)})
    assert_same_bits(x, [[1.0, -np.nan], [0.0, 3.0]])
    assert_same_bits(x[1, 1], 3.0)
    assert_same_bits(x.astype(eg.q8), x.astype(eg.q8).to("reference"))
    differences = {
        r"1 of 4 elements differ; the first, \(1, 0\), is 0.0, but -0.0": x.at[1, 0].set(-0.0),
        r"is 3.0, but 3.0000002": x.at[1, 1].set(3.0000002),
        r"is nan, but 2.0": x.at[0, 1].set(2),
        r"got float32 \(2, 2\), but float64": x.numpy().astype(np.float64),
        r"but bfloat16": x.astype(eg.bfloat16),
        r"but float32 \(1, 2, 2\)": x[None],
    }
    for message, want in differences.items():
        with pytest.raises(AssertionError, match=r"at \['k'\]\[0\], .*" + message):
            assert_same_bits({"k": [x]}, {"k": [want]})
    for got, want in ([x], [x, x]), ({"a": x}, {"b": x}), (np.array(0.1), np.array(0.1 + 1e-16)):
        with pytest.raises(eg.CheckError):
            assert_same_bits(got, want)


def test_a_failure_can_be_pickled():
    with pytest.raises(eg.CheckError) as caught:
        check_gradients(cube(4), X)
    assert pickle.loads(pickle.dumps(caught.value)).report.op == "cubed"
    shown = [entry for entry in caught.traceback if not entry.ishidden(caught)]
    assert [entry.name for entry in shown] == ["test_a_failure_can_be_pickled"]


def test_nothing_heavy_is_imported():
    program = "import sys, equigrad as eg; a = {*sys.modules}; eg.testing; print(*a, *sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert loaded.count("equigrad.testing") == 1
    assert not {"pytest", "mpi4py", "equigrad._mpi", "multiprocessing"} & {*loaded}
