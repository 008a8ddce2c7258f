"""ONNX Runtime's interface."""

import copy
import gc
import pickle
import queue
import warnings
from concurrent.futures import ThreadPoolExecutor

import equigrad as eg
import numpy as np
import onnx
import pytest
from equigrad import _core
from helpers import assert_same
from onnx_models import bytes_of, model_of

ort = pytest.importorskip("equigrad.onnx", exc_type=ImportError)

W = np.array([1, 2], np.float32)
X = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
ADD = "(float[N, 2] x, float[2] w) => (float[N, 2] y) { inner = Neg(x) y = Add(x, w) }"
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
RUNS = 4  # a plain pass, a recording, and replays before and after an output's memory has moved


@pytest.fixture
def session():
    return ort.InferenceSession(bytes_of(ADD, w=W))


def test_every_import_works(run_python):
    run_python("""
        import sys, equigrad as eg
        assert "equigrad.onnx" not in sys.modules
        from equigrad import onnx as ort
        import equigrad.onnx as same
        assert ort is same is eg.onnx and ort.__version__ == eg.__version__
        assert "onnx" not in sys.modules
    """)


def test_a_build_without_onnx_names_the_packages(run_python):
    assert "libprotobuf-c-dev" in run_python("""
        import equigrad as eg
        del eg._core.onnx_load
        try:
            eg.onnx
        except ImportError as error:
            print(error)
    """)


def test_sources(tmp_path):
    path = tmp_path / "é.onnx"
    path.write_bytes(data := bytes_of(ADD, w=W))
    for source in (path, str(path), data, bytearray(data)):
        assert_same(ort.InferenceSession(source).run(None, {"x": X})[0], X + W)
    with pytest.raises(FileNotFoundError):
        ort.InferenceSession(tmp_path / "none.onnx")
    for damaged in (data[:-9], b""):
        with pytest.raises(eg.BadFileError):
            ort.InferenceSession(damaged)
    with pytest.raises(TypeError, match="a path or"):
        ort.InferenceSession(model_of(ADD))
    with pytest.raises(eg.UnavailableError, match="Novel"):
        ort.InferenceSession(bytes_of("(float x) => (float y) { y = Novel(x) }"))


def test_descriptions():
    model = model_of(
        "(float[N, 2] x, float[2] w, int64[?] i, bool b) => (float[N, 2] y) { y = Add(x, w) }", w=W
    )
    assert ort.InferenceSession(model.SerializeToString()).get_modelmeta().version == 2**63 - 1
    model.producer_name, model.domain, model.doc_string, model.model_version = "p", "d", "text", 3
    model.graph.doc_string = "more"
    onnx.helper.set_model_props(model, {"names": "{0: 'cat'}"})
    session = ort.InferenceSession(model.SerializeToString())
    ports = session.get_inputs() + session.get_overridable_initializers() + session.get_outputs()
    assert [(port.name, port.type, port.shape) for port in ports] == [
        ("x", "tensor(float)", ["N", 2]),
        ("i", "tensor(int64)", [None]),
        ("b", "tensor(bool)", []),
        ("w", "tensor(float)", [2]),
        ("y", "tensor(float)", ["N", 2]),
    ]
    assert session.get_modelmeta() == ort.ModelMetadata(
        "p", "g", "more", "d", "text", 3, {"names": "{0: 'cat'}"}
    )


@pytest.mark.every_backend
def test_outputs_by_name_and_optional_inputs(session):
    for _ in range(RUNS):
        inner, y = session.run(["inner", "y"], {"x": X})
        assert_same(inner, -X)
        assert_same(y, X + W)
    assert_same(session.run([], {"x": X, "w": -W})[0], X - W)
    assert_same(session.run(None, {"x": X, "w": None})[0], X + W)


@pytest.mark.parametrize(
    "name",
    [f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)] + ["float16", "float32", "bool"],
)
def test_types_and_shapes(name, rng):
    declared = "float" if name == "float32" else name
    graph = f"({declared}[] x) => ({declared}[] y, {declared}[] t)"
    session = ort.InferenceSession(bytes_of(graph + "{ y = Identity(x) t = Transpose(x) }"))
    for shape in ((), (0, 3), (3,), (257, 259)):
        x = np.asarray(rng.integers(0, 2 if name == "bool" else 2**62, shape))
        x = np.asarray(x % 2000 if name == "float16" else x).astype(name)
        for _ in range(RUNS):
            y, t = session.run(None, {"x": x})
            assert_same(y, x)
            assert_same(t, x.T)
            assert type(y) is np.ndarray and y.flags.writeable and t.flags.c_contiguous


def test_bfloat16_is_widened():
    session = ort.InferenceSession(bytes_of("(bfloat16[N] x) => (bfloat16[N] y) { y = Neg(x) }"))
    narrow = W.astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16))
    for x in (W, narrow, eg.tensor(W, eg.bfloat16)):
        assert_same(session.run(None, {"x": x})[0], -W)


def test_forms_of_inputs(session):
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    forms = [
        *(np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2], X[::-1].copy()[::-1], X.astype(">f4")),
        *(unaligned, X.tolist(), list(X), X.astype(int).tolist(), memoryview(X)),
        *(eg.tensor(X) * 1, ort.OrtValue.ortvalue_from_numpy(X), pickle.loads(pickle.dumps(X))),
    ]
    for x in forms:
        assert_same(session.run(None, {"x": x})[0], X + W)
    scalar = ort.InferenceSession(bytes_of("(int8 x) => (int8 y) { y = Neg(x) }"))
    for x in (3, [3], np.int8(3), np.array([3], np.int8)):
        assert_same(scalar.run(None, {"x": x})[0], np.int8(-3))
    with pytest.raises(OverflowError, match="input 'x'"):
        scalar.run(None, {"x": 300})


@pytest.mark.parametrize(
    ("names", "feed", "error", "words"),
    [
        (None, {}, ValueError, '"x" is missing'),
        (None, {"x": None}, ValueError, '"x" is missing'),
        (None, {"x": X, "z": X}, ValueError, "no input 'z'; it takes 'x', 'w'"),
        (None, {"x": X.astype(float)}, TypeError, r"tensor\(double\), but must be tensor\(float"),
        (None, {"x": X.astype(int)}, TypeError, "int64"),
        (None, {"x": [["1", "2"]]}, TypeError, "must be tensor"),
        (None, {"x": [[None, 2]]}, TypeError, "must be tensor"),
        (None, {"x": [[1, 2], [3]]}, ValueError, "input 'x'"),
        (None, {"x": X.T}, ValueError, "shape .2,3., but the model takes"),
        (None, {"x": W}, ValueError, "shape"),
        (None, {"x": X.reshape((1,) * 7 + X.shape)}, ValueError, "9 axes"),
        (["z"], {"x": X}, ValueError, 'no output "z"'),
        ("y", {"x": X}, TypeError, "a list"),
    ],
)
def test_bad_runs(session, names, feed, error, words):
    for _ in range(RUNS):
        with pytest.raises(error, match=words):
            session.run(names, feed)
        assert_same(session.run(None, {"x": X})[0], X + W)


def test_an_index_out_of_range():
    graph = "(int64[1] i) => (float[1] y) { y = Gather(w, i) }"
    session = ort.InferenceSession(bytes_of(graph, w=W))
    for _ in range(RUNS):
        with pytest.raises(IndexError):
            session.run(None, {"i": [2]})
        assert_same(session.run(None, {"i": [1]})[0], W[1:])


@pytest.mark.parametrize("size", [4, 1 << 15])
def test_no_output_shares_memory(size):
    graph = """(float[N] x) => (float[N] same, float[1, N] view, float[N] y, float[1, N] y_view,
                                float[N] w, float[1, N] w_view, float[N] mask_view) {
        same = Identity(x)
        view = Flatten<axis = 0>(x)
        y = Add(x, w)
        y_view = Flatten<axis = 0>(y)
        w_view = Flatten<axis = 0>(w)
        shape = Shape(x)
        mask_view = Reshape(mask, shape)
    }"""
    w, mask = np.linspace(0, 1, size, dtype=np.float32), np.full((1, size), -1e9, np.float32)
    session = ort.InferenceSession(bytes_of(graph, w=w, mask=mask))
    names = [port.name for port in session.get_outputs()] + ["y"]
    kept = []
    for run in range(2 * RUNS):
        x = np.full(size, run, np.float32)
        wanted = [x.copy(), x[None].copy(), x + w, (x + w)[None], w, w[None], mask[0], x + w]
        outputs = session.run(names, {"x": x})
        x[:] = -1
        for output, want in zip(outputs, wanted, strict=True):
            assert_same(output, want)
            output[...] = len(kept)
            kept.append(output if run % 2 else output.copy())
        assert (x == -1).all()
    del session
    gc.collect()
    assert all((output == number).all() for number, output in enumerate(kept))


def test_draws_go_on_and_follow_the_seed():
    data = bytes_of("() => (float[4] y) { y = RandomUniform<shape = [4]>() }")

    def draws(seed):
        ort.set_seed(seed)
        session = ort.InferenceSession(data)
        return [session.run(None, {})[0].tobytes() for _ in range(RUNS)]

    assert draws(1) == draws(1) and len({*draws(1), *draws(0)}) == 2 * RUNS


def test_threads_share_a_session(session):
    def work(number):
        x = np.full((10000 + number % 3, 2), number, np.float32)
        return (session.run(None, {"x": x})[0] == x + W).all() and eg.tensor(number) + 1 > number

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(200)))


LOOP = """(float[N, N] x, int64 turns) => (float[N, N] y) {
    y = Loop(turns, , x) <body = b (int64 i, bool go, float[N, N] a) => (bool on, float[N, N] c) {
        on = Identity(go)
        c = MatMul(a, a)
    }>
}"""
SLOW = f"""
    import os, signal, threading, time
    import equigrad as eg, equigrad.onnx as ort, numpy as np
    session, x = ort.InferenceSession({bytes_of(LOOP)!r}), np.eye(512, dtype="f")
    def run(turns):
        return (session.run(None, dict(x=x, turns=turns))[0] == x).all()
    def wait_for_run(before=eg.current_device().counters()["commands"]):
        while eg.current_device().counters()["commands"] < before + 2:
            time.sleep(0.01)
"""


def test_others_work_during_a_run_and_ctrl_c_stops_it(run_python):
    program = """
    def meanwhile():
        wait_for_run()
        print((eg.tensor(2) * 3).item(), run(1))
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=meanwhile).start()
    try:
        run(20000)
    except KeyboardInterrupt:
        print(eg.current_device().counters()["commands"] < 20000, run(1))
    """
    assert run_python(SLOW + program).split() == ["6", "True", "True", "True"]


def test_fork_and_exit_during_runs(run_python):
    program = """
    def work():
        while run(2):
            pass
    for _ in range(2):
        threading.Thread(target=work, daemon=True).start()
    wait_for_run()
    for _ in range(3):
        if (child := os.fork()) == 0:
            os._exit(0 if run(2) else 1)
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(SLOW + program).split() == ["0"] * 3


def test_a_pickle_needs_no_file(tmp_path):
    path, weights = tmp_path / "model.onnx", tmp_path / "weights"
    external = {"save_as_external_data": True, "location": weights.name, "size_threshold": 0}
    onnx.save(model_of(ADD, w=W), path, **external)
    session = ort.InferenceSession(path)
    path.unlink()
    weights.unlink()
    for other in (pickle.loads(pickle.dumps(session)), copy.deepcopy(session)):
        assert_same(other.run(None, {"x": X})[0], X + W)


def test_providers(monkeypatch):
    data = bytes_of(ADD, w=W)
    monkeypatch.delenv("EQUIGRAD_BACKEND", raising=False)
    absent = (CUDA, {"device_id": 99})
    for providers in (None, [], [CPU], [(CPU, {"arena": 1})], [CPU, absent]):
        assert ort.InferenceSession(data, None, providers).device is eg.current_device()
    with pytest.warns(UserWarning, match="running on .*CoreML.*CUDA"):
        ort.InferenceSession(data, providers=["CoreMLExecutionProvider", absent, CPU])
    with pytest.raises(eg.UnavailableError, match=CUDA):
        ort.InferenceSession(data, providers=[CUDA], provider_options=[{"device_id": "99"}])
    for providers, options in ((CPU, None), ([CPU], []), ([3], None), ([CPU], ["text"])):
        with pytest.raises(ValueError, match="provider"):
            ort.InferenceSession(data, None, providers, options)

    session = ort.InferenceSession(data)
    with eg.Device("reference") as reference, warnings.catch_warnings(action="error"):
        session.set_providers([absent, CPU])
    assert session.device is reference and session.get_providers() == [CPU]
    assert_same(session.run(None, {"x": X})[0], X + W)


@pytest.mark.every_backend
def test_the_available_providers_keep_the_chosen_backend():
    available = ort.get_available_providers()
    with eg.current_device() as device:
        session = ort.InferenceSession(bytes_of(ADD, w=W), providers=available)
    assert session.device is device and set(session.get_providers()) <= set(available)
    assert ort.get_device() == ("CPU" if available == [CPU] else "GPU")


def test_options(tmp_path):
    ort.set_default_logger_severity(3)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.optimized_model_filepath = str(tmp_path / "copy.onnx")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("N", 3)
    session = ort.InferenceSession(bytes_of(ADD, w=W), sess_options=options)
    assert session.get_inputs()[0].shape == [3, 2] and session.end_profiling() == ""
    assert_same(ort.InferenceSession(tmp_path / "copy.onnx").run(None, {"x": X})[0], X + W)
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    for refused in (
        lambda: options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(W)),
        lambda: options.register_custom_ops_library("ops.so"),
        lambda: options.add_session_config_entry("session.set_denormal_as_zero", "1"),
    ):
        with pytest.raises(eg.UnavailableError):
            refused()
    run_options = ort.RunOptions()
    assert_same(session.run(None, {"x": X}, run_options)[0], X + W)
    run_options.terminate = True
    with pytest.raises(RuntimeError, match="terminate"):
        session.run(None, {"x": X}, run_options)


def test_values_and_bindings(session):
    x, y = X.copy(), ort.OrtValue.ortvalue_from_shape_and_type([3, 2], onnx.TensorProto.FLOAT)
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([3, 2], "tensor(float)", 1)
    assert_same(session.run_with_ort_values(["y"], {"x": value})[0].numpy(), X + W)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, value.shape(), value.data_ptr())
    with pytest.raises(ValueError, match="no output is bound"):
        session.run_with_iobinding(binding)
    binding.bind_output("inner")
    binding.bind_output("y", "cpu", 0, np.float32, y.shape(), y.data_ptr())
    session.run_with_iobinding(binding)
    first = binding.copy_outputs_to_cpu()
    value.update_inplace(2 * X)
    session.run_with_iobinding(binding)
    assert_same(first, [-X, X + W])
    assert_same(y.numpy(), 2 * X + W)
    assert_same(binding.get_outputs()[0].numpy(), -2 * X)

    binding.bind_cpu_input("x", X[:1])
    with pytest.raises(ValueError, match="cannot hold"):
        session.run_with_iobinding(binding)
    for shape, address in (([3, 2], 8), ([4, 2], value.data_ptr())):
        with pytest.raises(eg.UnavailableError, match="no OrtValue holds"):
            binding.bind_input("x", "cpu", 0, np.float32, shape, address)
    with pytest.raises(TypeError, match="object"):
        binding.bind_input("x", "cpu", 0, object, [1], value.data_ptr())
    with pytest.raises(TypeError, match="object"):
        ort.OrtValue.ortvalue_from_numpy(X.astype(object))


def test_run_async(session):
    replies, x = queue.Queue(), X.copy()
    session.run_async(None, {"x": x}, lambda *reply: replies.put(reply), "mine")
    x[:] = 0
    (y,), data, error = replies.get(timeout=60)
    assert_same(y, X + W)
    assert (data, error) == ("mine", "")
    session.run_async(None, {}, lambda *reply: replies.put(reply), None)
    assert "missing" in replies.get(timeout=60)[2]


def test_the_extension_checks_its_arguments(session):
    good, wanted = (("x", 1, X),), (("y", 1),)
    bad_inputs = [[], (3,), (("x", 1),), ((1, 1, X),), (("x", 1, 3),), (("x", 1, X.T),)]
    bad_inputs += [(("x", code, X),) for code in (-1, 0, 2, 6, 99)]
    bad_inputs += [(("x", 1, X.astype("i1")),), (("x", eg.int64._code, X),), good + good]
    for inputs in bad_inputs:
        with pytest.raises((TypeError, ValueError)):
            _core.onnx_run(session._pool, inputs, wanted)
    for outputs in ((), ("y",), (("y", 7),), (("y", eg.int64._code),)):
        with pytest.raises((TypeError, ValueError)):
            _core.onnx_run(session._pool, good, outputs)
