"""Arrays, buffers and DLPack's capsules, both ways."""

import array
import ctypes
import gc
import hashlib
import pickle
import sys
import weakref

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_same

TYPES = ["float32", "float16", "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32"]
TYPES += ["int64", "uint64"]
BACKEND = eg.current_device().backend
READ_ONLY, IS_COPIED = 1, 2
HOST = (1, 0)

on_cpu = pytest.mark.skipif(BACKEND != "cpu", reason="only cpu shares the host's memory")
on_cuda = pytest.mark.skipif(BACKEND != "cuda", reason="needs CUDA's memory")


class Header(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = (
        *[("major", ctypes.c_uint32), ("minor", ctypes.c_uint32), ("context", ctypes.c_void_p)],
        *[("deleter", ctypes.c_void_p), ("flags", ctypes.c_uint64), ("data", ctypes.c_void_p)],
        *[("device", ctypes.c_int32 * 2), ("rank", ctypes.c_int32), ("code", ctypes.c_uint8)],
        ("bits", ctypes.c_uint8),
    )


def header_of(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    header = Header.from_address(pointer)
    header.capsule = capsule
    return header


class Foreign:
    """Another library's array, which has only DLPack."""

    def __init__(self, inner, **keywords):
        self.inner, self.keywords = inner, keywords

    def __dlpack__(self, **keywords):
        return self.inner.__dlpack__(**keywords | self.keywords)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


class Legacy(Foreign):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__(stream=stream)


@pytest.fixture(autouse=True)
def without_torch(monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)


def sample(name, shape=(3, 4)):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return np.asarray(values % 3 if name == "bool" else values * 3).astype(name)


def shares(a, b):
    return np.shares_memory(np.asarray(a), np.asarray(b))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,), (3, 4), (70, 61)])
@pytest.mark.parametrize("name", TYPES)
def test_every_type_and_shape_goes_both_ways(name, shape):
    want = sample(name, shape)
    for source in want, memoryview(want), Foreign(want), Legacy(want), Foreign(want, copy=True):
        x = eg.tensor(source)
        assert x.dtype == name
        for got in x.numpy(), np.asarray(x), memoryview(x), np.from_dlpack(x), x.__array__():
            assert_same(got, want)
        assert_same(eg.from_dlpack(Foreign(x)), want)
        assert_same(eg.from_dlpack(Legacy(x)), want)
        assert_same(eg.tensor(np.asarray(x)), want)


@pytest.mark.every_backend
@pytest.mark.parametrize("name", ["float32", "int32", "float16", "bool", "int64"])
def test_exports_on_every_backend(name):
    want = sample(name)
    x = eg.tensor(want)
    for got in np.asarray(x), memoryview(x), np.from_dlpack(x), np.from_dlpack(x, device="cpu"):
        assert_same(got, want)
    assert not np.asarray(x).flags.writeable
    assert_same(eg.from_dlpack(Foreign(x)), want)
    assert_same(eg.from_dlpack(Foreign(x), device="cpu"), want)
    assert_same(eg.from_dlpack(Foreign(eg.tensor(want[:0]))), want[:0])


VIEWS = {
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[1::2, ::3],
    "reversed": lambda x: x[::-1, ::-2],
    "row": lambda x: x[2],
    "element": lambda x: x[1, 2],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("name", ["float32", "int32", "int64", "float16", "uint8", "float64"])
def test_views_go_both_ways(name, view):
    whole = sample(name, (90, 70))
    want = np.asarray(view(whole)).astype("float32" if name == "float64" else name)
    x = eg.tensor(whole)
    assert_same(eg.tensor(view(whole)), want)
    assert_same(eg.tensor(Foreign(np.asarray(view(whole)))), want)
    assert_same(eg.tensor(view(np.asarray(x))), want)
    want = want.astype(view(x).dtype.dtype)
    assert_same(np.asarray(view(x)), want)
    assert_same(np.from_dlpack(view(x)), want)
    assert bytes(memoryview(view(x))) == want.tobytes()
    assert hashlib.sha256(view(x)).digest() == hashlib.sha256(want.tobytes()).digest()


@pytest.mark.every_backend
def test_no_capsule_has_a_negative_stride():
    want = sample("float32")
    x = eg.tensor(want)[::-1]
    assert min(np.from_dlpack(x).strides) > 0
    assert_same(eg.from_dlpack(Foreign(x)), want[::-1])


@on_cpu
def test_exports_share_and_are_read_only():
    x = eg.tanh(eg.tensor(sample("float32")))
    for view in np.asarray(x), np.asarray(memoryview(x)), np.from_dlpack(x), np.asarray(x.T):
        assert shares(view, x)
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    with pytest.raises(TypeError, match="not writable"):
        (ctypes.c_float * 12).from_buffer(x)
    assert header_of(x.__dlpack__(max_version=(1, 2))).flags == READ_ONLY


def test_copies_are_writable_and_apart():
    want = sample("float32")
    x = eg.tensor(want)
    copies = x.numpy(), np.array(x), np.from_dlpack(x, copy=True), x.__array__(copy=True)
    for copy in *copies, np.asarray(x, np.float64):
        copy[...] = -1
    assert_same(x, want)
    assert header_of(x.__dlpack__(max_version=(1, 0), copy=True)).flags == IS_COPIED


@on_cpu
def test_a_consumer_that_might_write_gets_a_copy(monkeypatch):
    x = eg.tensor(sample("float32"))
    assert not shares(np.from_dlpack(Legacy(x)), x)
    assert not shares(np.frombuffer(x, np.float32), x)
    with pytest.raises(BufferError, match="cannot be told"):
        x.__dlpack__(copy=False)
    monkeypatch.setitem(sys.modules, "torch", object())
    assert not shares(np.from_dlpack(x), x)
    assert shares(np.from_dlpack(x, copy=False), x)


def test_an_export_outlives_its_tensor():
    want = sample("float32", (50, 50))
    x = eg.tensor(want) + 1
    views = np.asarray(x), memoryview(x), np.from_dlpack(x)
    del x
    for _ in range(3):
        eg.current_device().trim()
        (eg.tensor(want) * 7).numpy()
    for view in views:
        assert_same(view, want + 1)


def test_training_changes_no_export_and_no_source():
    ones = np.ones((40, 40), np.float32)
    data = ones.tobytes()
    weights = eg.Parameter(eg.tensor(memoryview(data).cast("f", ones.shape)))
    optimizer, seen = eg.optim.SGD([weights], lr=1), []
    for _ in range(3):
        seen.append([np.asarray(weights), np.from_dlpack(weights), np.asarray(weights.T)])
        weights.sum().backward()
        optimizer.step()
    assert data == ones.tobytes()
    for step, views in enumerate(seen):
        assert_same(views, [ones - step] * 3)


def test_a_shared_array_has_a_gradient():
    own = np.asarray(eg.tensor(sample("float32", (40, 40))))
    for source in own, own[::-1].T, np.broadcast_to(own[0], (40, 40)):
        x = eg.tensor(source)
        assert_same(eg.grad((x * x).sum(), x), 2 * source)


def test_exports_leak_nothing():
    def held():
        gc.collect()
        eg.current_device().trim()
        return eg.current_device().counters()["bytes_held"]

    before = held()
    x = eg.tensor(np.ones(100_000, np.float32)) + 1
    exports = [x.__dlpack__(), x.__dlpack__(max_version=(1, 0)), np.from_dlpack(x), memoryview(x)]
    exports += [eg.tensor(np.asarray(x)), eg.from_dlpack(Foreign(x))]
    del x
    assert held() >= before + 400_000
    del exports
    held()  # which ends the loans
    assert held() <= before


@pytest.mark.every_backend
def test_bfloat16_keeps_its_type_in_a_capsule():
    x = eg.tensor([[1.0, -2.5], [3.0e38, 1e-40]], eg.bfloat16)
    header = header_of(x.__dlpack__(max_version=(1, 0)))
    assert (header.code, header.bits) == (4, 16)
    back = eg.from_dlpack(Foreign(x))
    assert back.dtype is eg.bfloat16
    assert_same(back, x.numpy())
    assert np.asarray(x).dtype == np.float32


@pytest.mark.parametrize("dtype", [eg.q8, eg.q4])
def test_blocks_are_widened(dtype, rng):
    x = eg.tensor(rng.normal(size=(3, 40)), dtype)
    assert_same(np.from_dlpack(x), x.numpy())
    assert_same(memoryview(x), x.numpy())
    with pytest.raises(BufferError, match="cannot be shared"):
        np.from_dlpack(x, copy=False)


def test_the_reference_device_exports_its_own_types():
    with eg.Device("reference"):
        assert_same(np.from_dlpack(eg.tensor([0.1, 0.2])), np.array([0.1, 0.2]))
        for name in "int32", "int64", "bool":
            assert_same(np.from_dlpack(eg.tensor(sample(name))), sample(name))
            assert_same(np.asarray(eg.tensor(sample(name))), sample(name))


def test_bad_requests_for_a_capsule():
    x = eg.tensor([1.0])
    with pytest.raises(BufferError, match="cannot go to"):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(BufferError, match="no streams"):
        x.__dlpack__(stream=5, dl_device=HOST)
    capsule = x.__dlpack__(dl_device=HOST)
    _core.dlpack_take(capsule)
    for bad in capsule, None:
        with pytest.raises(BufferError, match="no unused capsule"):
            _core.dlpack_take(bad)
    with pytest.raises(ValueError, match="are no tensor"):
        _core.wrap(None, (5,), eg.float32._code, bytes(8))


def test_a_later_major_version_is_refused_and_freed():
    class Later(Foreign):
        def __dlpack__(self, **keywords):
            header = header_of(self.inner.__dlpack__(**keywords))
            header.major = 2
            return header.capsule

    source = np.ones(3)
    alive = weakref.ref(source)
    with pytest.raises(BufferError, match="DLPack 2"):
        eg.tensor(Later(source))
    del source
    assert alive() is None


def test_ctrl_c_survives_numpy(monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    x = eg.tensor([1.0])
    monkeypatch.setattr(_core, "share", interrupted)
    with pytest.raises(KeyboardInterrupt):
        np.asarray(x)
    assert_same(np.asarray(x), np.ones(1, np.float32))


def read_only(source):
    view = source.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "offer",
    [lambda a: a, memoryview, Foreign, Legacy, read_only, lambda a: memoryview(a).toreadonly()],
)
@pytest.mark.parametrize("name", ["float32", "int64", "float16"])
def test_changing_an_array_changes_no_result(name, offer):
    source = np.ones(5000, name)
    results = [eg.tensor(offer(source)), eg.asarray(offer(source)), eg.add(offer(source), 0)]
    results.append(eg.ones(5000) * offer(source))
    source[:] = 9
    assert all((result.numpy() == 1).all() for result in results)
    with pytest.raises(ValueError, match="could change"):
        eg.asarray(offer(source), copy=False)


def test_an_unpickled_array_is_not_taken_for_bytes():
    source = pickle.loads(pickle.dumps(np.ones(5000, np.float32), 4))
    x = eg.tensor(read_only(source))
    source[:] = 9
    assert (x.numpy() == 1).all()


@on_cpu
def test_what_cannot_change_is_shared():
    want = sample("float32", (70, 61))
    own, data = np.asarray(eg.tensor(want)), want.tobytes()
    for source in own, own.T, own[::-1], memoryview(own), memoryview(data).cast("f"):
        assert shares(eg.tensor(source), source)
        assert not shares(eg.asarray(source, copy=True), source)
    assert shares(eg.asarray(own[0, :2], copy=False), own)
    assert shares(eg.asarray(data, copy=False), memoryview(data))

    class Copying(Foreign):
        def __dlpack__(self, **keywords):
            self.header = header_of(self.inner.__dlpack__(**keywords, copy=True))
            return self.header.capsule

    producer = Copying(want)
    x = eg.from_dlpack(producer, copy=False)
    assert np.asarray(x).ctypes.data == producer.header.data


def test_copy_false_refuses_every_copy():
    x = eg.tensor([1.0, 2.0])
    assert eg.asarray(x, copy=False) is x
    for data, dtype in ([1.0], None), (x, eg.int32), (b"abcd", eg.int64), (b"abcd", eg.float32):
        with pytest.raises(ValueError, match=r"copy|as it lies"):
            eg.asarray(data, dtype, copy=False)
    with pytest.raises(ValueError, match="cannot move"):
        eg.asarray(x, device="reference", copy=False)
    with pytest.raises(BufferError):
        eg.from_dlpack(np.ones(3), copy=False)
    with pytest.raises(AttributeError, match="no __dlpack__"):
        eg.from_dlpack([1.0])


@pytest.mark.parametrize("count", [5, 3000])
@pytest.mark.parametrize("name", ["float32", "float64", "int16", "int64", "float16"])
def test_unaligned_and_big_endian_arrays(name, count):
    values = sample(name, (count,))
    want = values.astype("float32" if name == "float64" else name)
    assert_same(eg.tensor(values.astype(values.dtype.newbyteorder(">"))), want)
    assert_same(eg.tensor(np.frombuffer(memoryview(b"x" + values.tobytes())[1:], name)), want)
    records = np.zeros(count, [("pad", "u1"), ("value", name)])
    records["value"] = values
    assert_same(eg.tensor(records["value"]), want)
    assert_same(eg.tensor(np.broadcast_to(values, (2, count))), np.stack([want, want]))


def test_the_standard_library_s_buffers():
    assert_same(eg.tensor(array.array("f", [1, 2])), np.array([1, 2], np.float32))
    assert_same(eg.tensor(array.array("q", [1, -2])), np.array([1, -2]))
    assert_same(eg.tensor(bytearray(b"ab")), np.array([97, 98], np.uint8))
    assert_same(eg.tensor((ctypes.c_int16 * 2)(3, 4)), np.array([3, 4], np.int16))
    assert (array.array("d", [1, 2]) + eg.ones(2)).tolist() == [2, 3]


def test_another_library_s_array_is_an_index():
    class Indices(Foreign):
        def __array__(self, dtype=None, copy=None):
            return self.inner

        def __index__(self):
            raise TypeError("as PyTorch does for several elements")

    assert eg.arange(3)[Indices(np.array([2, 0]))].tolist() == [2, 0]


def test_bfloat16_of_ml_dtypes():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    source = sample("float32").astype(ml_dtypes.bfloat16).T
    x = eg.tensor(source)
    assert x.dtype is eg.bfloat16
    assert_same(x, source.astype(np.float32))
    with pytest.raises(OverflowError, match="does not fit uint8"):
        eg.tensor(-source, eg.uint8)
    with pytest.raises(TypeError, match="float8"):
        eg.tensor(source.astype(ml_dtypes.float8_e4m3fn))


def test_bools_that_are_not_0_or_1():
    x = eg.tensor(np.array([0, 1, 2, 255] * 20, np.uint8).view(bool))
    assert x.sum().item() == 60


@pytest.mark.parametrize("offer", [lambda a: a, Foreign, lambda a: np.repeat(a, 2)[::2]])
def test_float64_rounds_to_nearest(offer):
    half = 2.0**-24
    source = np.array([1 + half, 1 + 3 * half, 1 + half * 1.0001, 1e300, -1e-300, 2.0**-149])
    want = np.array([1, 1 + 4 * half, 1 + 2 * half, np.inf, -0.0, 2.0**-149], np.float32)
    assert_same(eg.tensor(offer(source)), want)


@pytest.mark.parametrize("offer", [lambda a: a, Foreign, eg.tensor, np.ndarray.tolist])
def test_an_integer_that_does_not_fit_is_an_error(offer):
    assert_same(eg.tensor(offer(np.array([-128, 127])), eg.int8), np.array([-128, 127], np.int8))
    for value, dtype in (128, eg.int8), (-1, eg.uint64), (2**31, eg.int32), (np.nan, eg.int64):
        with pytest.raises(OverflowError, match=f"does not fit {dtype}"):
            eg.tensor(offer(np.array([0, value])), dtype)


def test_what_no_tensor_holds():
    for source in np.ones(2, np.complex64), Foreign(np.ones(2, np.complex64)), np.array(["a"]):
        with pytest.raises(TypeError, match="real numbers"):
            eg.tensor(source)
    with pytest.raises(ValueError, match="the limit is 8"):
        eg.tensor(Foreign(np.ones((1,) * 9)))
    with pytest.raises(ValueError, match="masked"):
        eg.tensor(np.ma.array([1.0, 2.0], mask=[0, 1]))


@pytest.mark.every_backend
@on_cuda
def test_cuda_memory_is_ordered_before_the_consumer_s_stream():
    driver, stream, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    want = sample("float32")
    x = eg.tensor(want) + 1
    gpu = ctypes.c_int()
    assert driver.cuDeviceGet(ctypes.byref(gpu), x.__dlpack_device__()[1]) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    places = []
    for copy, flags in (False, READ_ONLY), (None, IS_COPIED):
        header = header_of(x.__dlpack__(stream=stream.value, max_version=(1, 0), copy=copy))
        assert (header.flags, tuple(header.device)) == (flags, x.__dlpack_device__())
        got = np.zeros_like(want)
        pointers = ctypes.c_void_p(got.ctypes.data), ctypes.c_void_p(header.data)
        assert driver.cuMemcpyDtoHAsync_v2(*pointers, ctypes.c_size_t(got.nbytes), stream) == 0
        assert driver.cuStreamSynchronize(stream) == 0
        assert_same(got, want + 1)
        places.append(header.data)
    assert places[0] != places[1]
    assert driver.cuStreamDestroy_v2(stream) == 0
    assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
    assert driver.cuDevicePrimaryCtxRelease_v2(gpu) == 0


@pytest.mark.every_backend
@on_cuda
@pytest.mark.parametrize("name", ["float32", "int32", "float16"])
def test_cuda_memory_comes_in_without_the_host(name):
    def place(x):
        return header_of(x.__dlpack__(stream=-1, max_version=(1, 0), copy=False)).data

    x = eg.tensor(sample(name))
    before = place(x), x.device.counters()["transfers"]
    y = eg.from_dlpack(Foreign(x, copy=False))
    assert place(y) != before[0]
    assert x.device.counters()["transfers"] == before[1]
    assert_same(y, sample(name))
    for stream in None, 1, 2:
        assert header_of(x.__dlpack__(stream=stream, max_version=(1, 0))).device[0] == 2
    with pytest.raises(BufferError, match="no stream"):
        x.__dlpack__(stream=0)
