"""Threads, signals, exit, and programs that misuse the extension."""

import concurrent.futures

import equigrad as eg
import numpy as np
import pytest
from helpers import assert_same


def work(seed, shared):
    x = y = eg.tensor(np.random.default_rng(seed).normal(size=(8, 8)))
    for step in range(300):
        y = eg.tanh(y @ shared)
        if step % 50 == 0:
            with eg.no_grad():
                y.sum().item()
    return eg.grad(y.sum(), x)


def test_threads_share_tensors_and_get_the_same_bits(rng):
    shared = eg.tensor(rng.normal(size=(8, 8))) / 2
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(12), [shared] * 12))
    for seed, result in enumerate(results):
        assert_same(result, work(seed, shared))


def test_modes_belong_to_their_thread():
    with eg.no_grad(), eg.Device("reference"), concurrent.futures.ThreadPoolExecutor(1) as pool:
        modes = pool.submit(lambda: (eg.is_grad_enabled(), eg.current_device())).result()
    assert modes == (True, eg.Device())


# A pass of 3 TFLOP.
ENDLESS = """
    import os, signal, sys, threading, time
    import equigrad as eg
    w = x = eg.eye(700)
    for _ in range(4000):
        x = eg.add_n([x @ w] * 2)
"""


def test_a_pass_releases_the_gil_and_ctrl_c_ends_it(run_python):
    program = """
    device = eg.current_device()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        x.numpy()
    except KeyboardInterrupt:
        print(device.counters()["commands"] < 4000, (w @ w).sum().item())
    """
    assert run_python(ENDLESS + program) == "True 700.0\n"


def test_a_handler_that_raises_nothing_lets_the_pass_finish(run_python):
    program = """
    import os, signal, threading, equigrad as eg
    signal.signal(signal.SIGINT, lambda *_: print("handled", eg.ones(2).sum().item()))
    w = x = eg.eye(400)
    for _ in range(300):
        x = x @ w
    timer = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    total = x.sum().item()
    timer.join()
    print(total)
    """
    assert run_python(program) == "handled 2.0\n400.0\n"


def test_a_handler_does_not_make_a_rule_draw_twice(run_python):
    program = """
    import os, signal, threading, equigrad as eg
    signal.signal(signal.SIGINT, lambda *_: None)
    timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
    def rule(upstream, y, x):
        print("drawn")
        timer.start()
        return eg.noise(upstream, 1)
    w = x = eg.Parameter(eg.eye(400))
    for _ in range(100):
        x = x @ w
    eg.with_gradient(x, x, rule).sum().backward()
    timer.join()
    """
    assert run_python(program) == "drawn\n"


def test_an_exit_function_may_wait_for_a_thread(run_python):
    program = """
    import atexit, threading
    stop = threading.Event()
    atexit.register(lambda: (stop.set(), thread.join()))
    import equigrad as eg
    thread = threading.Thread(target=lambda: (stop.wait(), print(eg.ones(2).sum().item())), daemon=True)
    thread.start()
    """
    assert run_python(program, timeout=30) == "2.0\n"


def test_a_finalizer_may_wait_for_a_thread(run_python):
    program = """
    import gc, threading, equigrad as eg
    class Loader:
        def __del__(self):
            thread = threading.Thread(target=lambda: print((x + x).sum().item()))
            thread.start()
            thread.join()
    x, loader = eg.ones(2), Loader()
    loader.cycle = loader
    del loader
    kept = [x + x for _ in range(5000)]
    gc.collect()
    """
    assert run_python(program, timeout=30) == "4.0\n"


def test_exit_while_daemon_threads_compute(run_python):
    program = """
    import threading, time, equigrad as eg
    class Late:
        def __init__(self):
            self.x = eg.ones(2)
        def __del__(self):
            self.x + self.x
    def loop():
        while True:
            (eg.ones((200, 200)) @ eg.ones((200, 200))).sum().item()
            started.set()
    late, started = Late(), threading.Event()
    for _ in range(2):
        threading.Thread(target=loop, daemon=True).start()
    started.wait()
    print("done")
    """
    assert run_python(program) == "done\n"


def test_import_loads_little(run_python):
    program = """
    import sys, numpy
    before = set(sys.modules)
    import equigrad
    print(sorted({name.split(".")[0] for name in set(sys.modules) - before} - {'numpy'} - sys.stdlib_module_names))
    print([name for name in ("OpenCL", "cuda", "nvrtc", "libmpi") if name in open("/proc/self/maps").read()])
    """
    assert run_python(program) == "['equigrad']\n[]\n"


def test_code_that_runs_inside_a_call_may_use_the_package():
    class Meddler:
        def __index__(self):
            for _ in range(10_000):
                eg.ones(1)
            eg.current_device().trim()
            others.clear()
            return 0

    others = [eg.ones(2) * 3, eg.ones(1) * 2]
    assert eg.concat(others, Meddler()).tolist() == [3, 3, 2]


def test_an_object_that_was_never_made_is_refused():
    for cls in eg.Tensor, eg.Device, eg._core.Handle, eg._core.TensorBase:
        with pytest.raises(TypeError):
            object.__new__(cls)


def test_no_arguments_crash_the_extension(run_python, tmp_path):
    """Calls each function with random arguments, and feeds it what the others gave."""
    program = f"""
    import os, random, numpy as np, equigrad as eg
    from equigrad import _core
    os.chdir({str(tmp_path)!r})
    random.seed(1)
    tensors = [eg.ones(shape, dtype) for shape in [(), 0, 4, (4, 4), (2, 0), (2, 2, 4), (2, 32)]
               for dtype in (float, float, int, "int8", bool, "bfloat16")]
    tensors.append(_core.reshape_to_batch(eg.ones(8), 4, 2))
    numbers = [0, 0, 1, 1, 1, 2, 3, 4, -1, -2, 7, 2**40, -(2**31), 2**62, -(2**63), 2**64, 0.5, float("nan")]
    others = [None, True, "", "a", "\\0", b"abcd", bytearray(16), (), [1], (1, 1), (2, 2), [1, -1, 2**40],
              [tensors[12]] * 3, [None], np.ones(4, "f"), eg.Tensor, eg.Device, eg.Device(), lambda *_: None]
    handles = [eg.Generator([1, 2])._handle]
    # These would wait for ever, or break the package for the calls after them.
    left_out = {{"set_hooks", "before_fork", "before_exit", "open_device", "device_set_blas"}}
    functions = [f for name, f in sorted(vars(_core).items())
                 if type(f) is type(len) and name not in left_out]
    worked = set()
    for function in functions * 3:
        count = 0
        try:
            function(*[None] * 20)
        except TypeError as error:
            count = int(str(error).split(" takes ")[1].split()[0].replace("no", "0").replace("exactly", "1"))
        good = [random.choice(tensors) for _ in range(count)]
        for attempt in range(100):
            arguments = list(good)
            for place in random.sample(range(count), min(count, random.choice([1, 1, 2, count]))):
                arguments[place] = random.choice(random.choice([tensors, numbers, numbers, others, handles]))
            try:
                result = function(*arguments)
                worked.add(function)
                good = arguments
                if isinstance(result, (_core.Handle, _core.Scope)) and len(handles) < 200:
                    handles.append(result)
                if isinstance(result, eg.Tensor) and result.size < 1000:
                    result.numpy()
            except (TypeError, OverflowError):
                pass
            except Exception:
                good = arguments
            _core.swap_scope(None), _core.swap_grad_mode(True), eg.Device().watch()
            result = None
    print(len(worked) > len(functions) / 2)
    """
    assert run_python(program, timeout=600) == "True\n"
