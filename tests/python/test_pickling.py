"""Tensors in pickles and copies, on other devices and in other processes."""

import copy
import pickle
import textwrap

import equigrad as eg
import numpy as np
import pytest
from helpers import assert_same

NARROW = [eg.bfloat16, eg.float16, eg.q8, eg.q4]
TYPES = [eg.float32, *NARROW, eg.bool, eg.int8, eg.uint16, eg.int32, eg.int64, eg.uint64]


def sample(dtype, shape):
    values = np.random.default_rng(2).normal(size=shape) * 20
    return eg.tensor(np.abs(values) if dtype.is_integer else values, dtype)


def assert_same_tensor(got, want):
    assert (type(got), got.dtype) == (eg.Tensor, want.dtype)
    assert_same(got, want)
    assert pickle.dumps(got, 4) == pickle.dumps(want, 4)


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 45), (70, 130)])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_pickles_keep_the_stored_bits(dtype, shape):
    x = sample(dtype, shape)
    for protocol in range(2, 6):
        assert_same_tensor(pickle.loads(pickle.dumps(x, protocol)), x)


def test_a_pickle_is_as_small_as_its_type():
    assert len(pickle.dumps(sample(eg.q4, (64, 256)))) < 64 * 256 * 0.6


def test_a_view_is_pickled_alone():
    x = sample(eg.float32, (70, 130))
    for view in x.T, x[::-2, 5], x[3, 4]:
        assert_same_tensor(pickle.loads(pickle.dumps(view, 5)), view)
    assert len(pickle.dumps(x[0], 5)) < 1000


@pytest.mark.parametrize("dtype", [eg.float32, eg.q8, eg.int64], ids=str)
def test_changing_a_buffer_out_of_band_changes_no_tensor(dtype):
    x, buffers = sample(dtype, (70, 130)), []
    data = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(data) < 200
    received = bytearray(b"x" + buffers[0].raw())
    loaded = pickle.loads(data, buffers=[memoryview(received)[1:]])
    received[:] = bytes(len(received))
    assert_same_tensor(loaded, x)


@pytest.mark.parametrize("dtype", [eg.float32, eg.q8], ids=str)
def test_a_pickle_of_the_wrong_size_is_refused(dtype):
    function, (name, shape, data) = sample(dtype, (2, 32)).__reduce_ex__(4)
    with pytest.raises(ValueError, match=r"size|bytes"):
        function(name, shape, data[:-4])


def test_an_old_pickle_still_loads():
    data = b"\x80\x04cequigrad._exchange\nunpickle\n\x8c\x08bfloat16K\x02\x85C\x04\x80\x3f\x20\xc0\x87R."
    assert_same_tensor(pickle.loads(data), eg.tensor([1.0, -2.5], eg.bfloat16))


@pytest.mark.every_backend
@pytest.mark.parametrize("dtype", [eg.float32, *NARROW, eg.int32], ids=str)
def test_moving_keeps_the_stored_bits(dtype):
    here = eg.current_device()
    with eg.Device("reference" if here.backend == "cpu" and dtype.is_narrow else "cpu") as there:
        x = sample(dtype, (3, 45))
        data = pickle.dumps(x)
    for moved in x.to(here), pickle.loads(data):
        assert moved.device is here
        assert pickle.dumps(moved) == data
        assert pickle.dumps(moved.to(there)) == data


def test_float64_rounds_as_it_leaves_the_reference_device():
    x = eg.tensor([0.1], device="reference")
    for moved in x.to("cpu"), pickle.loads(pickle.dumps(x)):
        assert_same(moved, np.array([0.1], np.float32))
    with x.device:
        assert pickle.loads(pickle.dumps(x)).item() == 0.1


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_the_value_and_no_history(duplicate):
    x = eg.tensor([1.0, 2.0])
    y = duplicate(x * 3)
    assert eg.grad((y * x).sum(), x).tolist() == [3, 6]
    assert duplicate(eg.tensor([1.0], device="reference")).device.backend == "reference"
    assert_same_tensor(duplicate(sample(eg.q4, (2, 40))), sample(eg.q4, (2, 40)))


PROGRAM = """
    import multiprocessing, sys, threading
    import equigrad as eg

    def work(x):
        return eg.tanh(x @ x.T).sum(0)

    def churn():
        while not stop.is_set():
            work(x).numpy()
            started.set()

    if __name__ == "__main__":
        x = eg.random_normal((200, 200))  # enough for the CPU's threads
        want = work(x).tolist()
        stop, started = threading.Event(), threading.Event()
        thread = threading.Thread(target=churn)
        thread.start()
        started.wait()
        with multiprocessing.get_context("METHOD").Pool(WORKERS) as pool:
            stop.set()
            thread.join()
            print([y.tolist() == want for y in pool.map(work, [x, x + 0])])
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_while_a_thread_computes(method, tmp_path, run_python, monkeypatch):
    monkeypatch.setenv("EQUIGRAD_THREADS", "2")
    workers = "4" if method == "fork" else "1"
    path = tmp_path / "program.py"
    path.write_text(textwrap.dedent(PROGRAM).replace("METHOD", method).replace("WORKERS", workers))
    output = run_python(f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')")
    assert output == "[True, True]\n"
