"""Key/value caches: the bits of one pass, however the tokens come and whatever happens between."""

import copy
import pickle
import sys
import weakref

import equigrad as eg
import numpy as np
import pytest
from equigrad import _core
from helpers import assert_same

LAYERS, HEADS, SIZE = 2, 2, 32


def nothing():
    pass


def collect():
    _core.collect(None)


def network(x, positions, attend, between=nothing):
    """x is (tokens, HEADS, SIZE). The heads share their keys and values."""
    table = eg.rotary_table(positions, eg.rotary_frequencies(SIZE))
    for layer in range(LAYERS):
        q, k = eg.rotary(x, table), eg.rotary(x[:, :1] * 0.5, table)
        between()
        mixed = attend(q, k, eg.tanh(x[:, 1:]), layer)
        between()
        x = x + mixed
    return x


def whole(x, dtype=eg.float32, **options):
    def attend(q, k, v, layer):
        return eg.attend(q, k.astype(dtype), v.astype(dtype), causal=True, **options)

    return network(eg.tensor(x), np.arange(len(x)), attend).numpy()


def feed(x, cache, between=nothing, **options):
    def attend(q, k, v, layer):
        return eg.attend_cached(q, k, v, cache, layer, **options)

    return network(eg.asarray(x), cache.positions(len(x)), attend, between)


@pytest.fixture
def text(rng):
    return rng.standard_normal((70, HEADS, SIZE), np.float32)


@pytest.mark.every_backend
def test_plain_and_replayed_steps_have_the_bits_of_one_pass(text):
    cache, step = eg.KVCache(LAYERS), eg.record(feed)
    parts = [feed(text[:3], cache), *(step(text[i : i + 1], cache) for i in range(3, 6))]
    assert_same(eg.concat(parts), whole(text[:6]))
    assert (cache.length, step.recordings) == (6, 1)


@pytest.mark.parametrize("dtype", [eg.float32, eg.bfloat16, eg.float16, eg.q8, eg.q4])
@pytest.mark.parametrize("options", [{}, {"window": 5, "scale": 0.3}])
@pytest.mark.parametrize("between", [nothing, collect])
def test_token_by_token(text, dtype, options, between):
    cache, step = eg.KVCache(LAYERS, dtype), eg.record(feed)
    parts = [
        (step if i % 5 > 2 else feed)(
            text[i : i + 1], cache, nothing if i % 5 > 2 else between, **options
        )
        for i in range(len(text))
    ]
    assert_same(eg.concat(parts), whole(text, dtype, **options))


@pytest.mark.parametrize("mode", [eg.enable_grad, eg.no_grad])
def test_a_collection_after_every_op(text, mode):
    cache, before = eg.KVCache(LAYERS, eg.float16), sys.getprofile()
    sys.setprofile(lambda frame, event, _: event.endswith("return") and collect())
    try:
        with mode():
            feed(text[:30], cache)
            branch = cache.branch()
            feed(text[50:], cache)
            del cache
            parts = [feed(text[i : i + 1], branch) for i in range(30, 34)]
            del branch
    finally:
        sys.setprofile(before)
    assert_same(eg.concat(parts), whole(text[:34], eg.float16)[30:])


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_steps_cuts_branches_and_collections(seed):
    rng = np.random.default_rng(seed)
    dtype = [eg.float32, eg.bfloat16, eg.q8][seed % 3]
    step, unread = eg.record(feed), []
    sequences = [(eg.KVCache(LAYERS, dtype, seed % 2 * 40), np.zeros((0, HEADS, SIZE), np.float32))]

    def sometimes():
        if rng.random() < 0.2:
            collect()

    for _ in range(50):
        place = rng.integers(len(sequences))
        cache, past = sequences[place]
        action = rng.choice(["feed", "feed", "drop", "replay", "cut", "branch", "free", "read"])
        if action in ("feed", "drop", "replay"):
            new = rng.standard_normal((rng.choice([1, 1, 20]), HEADS, SIZE), np.float32)
            y = step(new, cache) if action == "replay" else feed(new, cache, sometimes)
            sequences[place] = cache, np.concatenate([past, new])
            if action != "drop":
                unread.append((y, sequences[place][1]))
            del y
        elif action == "cut":
            cache.cut(length := int(rng.integers(len(past) + 1)))
            sequences[place] = cache, past[:length]
        elif action == "branch":
            sequences.append((copy.copy(cache), past))
        elif action == "free" and len(sequences) > 1:
            del sequences[place], cache
        elif action == "read" and unread:
            y, seen = unread.pop(rng.integers(len(unread)))
            assert_same(y, whole(seen, dtype)[-len(y) :])
        sometimes()
        assert [cache.length for cache, _ in sequences] == [len(past) for _, past in sequences]
    del sequences
    collect()
    for y, seen in unread:
        assert_same(y, whole(seen, dtype)[-len(y) :])


@pytest.mark.parametrize("wrap", [lambda f: f, eg.record])
def test_several_sequences_in_a_step(text, wrap):
    @wrap
    def step(x, caches, counts):
        positions = eg.concat([cache.positions(n) for cache, n in zip(caches, counts)])

        def attend(q, k, v, layer):
            return eg.attend_cached(q, k, v, caches, layer, counts=counts)

        return network(eg.asarray(x), positions, attend)

    caches = [eg.KVCache(LAYERS) for _ in range(3)]
    feed(text[20:24], caches[1])
    for turn in range(3):
        y = step(
            np.concatenate([text[2 * turn : 2 * turn + 2], text[[24 + turn]]]), caches, (2, 1, 0)
        )
        assert_same(y[:2], whole(text[: 2 * turn + 2])[-2:])
        assert_same(y[2], whole(text[20 : 25 + turn])[-1])
    assert [cache.length for cache in caches] == [6, 7, 0]


def test_a_replay_adds_tokens_whose_result_is_not_returned(text):
    cache = eg.KVCache(LAYERS)

    @eg.record
    def absorb(x):
        feed(x, cache)

    absorb(text[:4])
    absorb(text[4:8])
    assert_same(feed(text[8:9], cache), whole(text[:9])[8:])


def test_positions_after_the_last_layer_are_the_next_step_s(text):
    cache = eg.KVCache(LAYERS)
    step = eg.record(lambda x: (cache.positions(2), feed(x, cache), cache.positions(1))[::2])
    got = [[part.tolist() for part in step(text[:2])] for _ in range(2)]
    assert got == [[[0, 1], [2]], [[2, 3], [4]]]


def test_a_failed_replay_adds_no_token(text):
    cache, table = eg.KVCache(LAYERS), eg.tensor(text)
    step = eg.record(lambda i: feed(table[i], cache))
    step(np.array([0]))
    with pytest.raises(IndexError):
        step(np.array([70]))
    assert cache.length == 1
    assert_same(step(np.array([1])), whole(text[:2])[1:])


def test_tokens_that_fail_to_compute_are_not_lost_silently(text):
    cache = eg.KVCache(LAYERS)
    feed(text[:2], cache).numpy()
    cache.device.watch("nan")
    try:
        feed(eg.log(eg.tensor(text[2:5])), cache)
        collect()
    finally:
        cache.device.watch()
    for use in (lambda: cache.length, lambda: feed(text[5:6], cache)):
        with pytest.raises(RuntimeError, match="last 3 tokens failed; cut it to 2"):
            use()
    cache.cut(2)
    assert_same(feed(text[2:3], cache), whole(text[:3])[2:])


def test_an_unfinished_step_is_refused_until_it_is_cut(text):
    cache, x = eg.KVCache(LAYERS), eg.tensor(text[:2])
    eg.attend_cached(x, x[:, :1], x[:, :1], cache, 0)
    assert cache.length == 0
    with pytest.raises(RuntimeError, match="layer 0 has had this step's tokens"):
        feed(text[:2], cache)
    with pytest.raises(ValueError, match="gets 1 tokens, but the others got 2"):
        eg.attend_cached(x[:1], x[:1], x[:1], cache, 1)
    with pytest.raises(RuntimeError, match="unfinished step"):
        eg.record(feed)(text[:2], cache)
    cache.cut(cache.length)
    assert_same(feed(text[:3], cache), whole(text[:3]))


def test_gradients_reach_the_new_tokens(text):
    x = eg.tensor(text[:4])
    cached = eg.attend_cached(x, x * 2, x * 3, eg.KVCache(1), 0)
    collect()
    plain = eg.attend(x, x * 2, x * 3, causal=True)
    assert_same(eg.grad(eg.square(cached).sum(), x), eg.grad(eg.square(plain).sum(), x))


def test_bad_arguments(text):
    cache, x = eg.KVCache(1), eg.tensor(text[:3])
    for error, call in [
        (ValueError, lambda: eg.KVCache(0)),
        (ValueError, lambda: eg.KVCache(1, eg.int32)),
        (ValueError, lambda: eg.KVCache(1, capacity=-1)),
        (ValueError, lambda: cache.cut(1)),
        (ValueError, lambda: cache.positions(-1)),
        (TypeError, lambda: pickle.dumps(cache)),
        (TypeError, lambda: eg.attend_cached(x, x, x, [], 0)),
        (IndexError, lambda: eg.attend_cached(x, x, x, cache, 1)),
        (ValueError, lambda: eg.attend_cached(x, x, x, [cache, cache], 0, counts=(1, 2))),
        (ValueError, lambda: eg.attend_cached(x, x, x, [cache, cache.branch()], 0)),
        (ValueError, lambda: eg.attend_cached(x, x, x, cache, 0, counts=(2,))),
        (ValueError, lambda: eg.attend_cached(x, x, x, cache, 0, counts=(1, 2))),
        (ValueError, lambda: eg.attend_cached(x[None], x[None], x[None], cache, 0)),
        (ValueError, lambda: eg.attend_cached(x, x, x, eg.KVCache(1, device="reference"), 0)),
    ]:
        with pytest.raises(error):
            call()
    assert repr(cache) == "KVCache(layers=1, dtype=float32, length=0)"


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, cache: cache.length, "see positions"),
        (lambda x, cache: cache.cut(0), "cut a cache"),
        (lambda x, cache: cache.branch(), "copy"),
        (lambda x, cache: eg.KVCache(1), "make"),
        (lambda x, cache: eg.attend_cached(x, x, x, cache, 0), "only some of a cache's layers"),
        (lambda x, cache: feed(feed(x, cache), cache), "one layer twice"),
        (lambda x, cache: eg.grad(feed(x, cache).sum(), x), "grows with the cache"),
    ],
)
def test_what_a_recorded_function_cannot_do_with_a_cache(text, f, message):
    cache = eg.KVCache(LAYERS)
    with pytest.raises(RuntimeError, match=message):
        eg.record(f)(text[:2], cache)
    assert_same(feed(text[:2], cache), whole(text[:2]))


def test_a_plan_goes_with_its_cache(text):
    step, cache, device = eg.record(feed), eg.KVCache(LAYERS, capacity=10000), eg.current_device()
    step(text[:1], cache)
    device.trim()
    before, gone = device.counters()["bytes_held"], weakref.ref(cache)
    del cache
    device.trim()
    assert gone() is None
    assert before - device.counters()["bytes_held"] >= 10000 * SIZE * 2 * LAYERS * 4


@pytest.mark.parametrize("wrap", [lambda f: f, eg.record])
def test_a_generation_loop_holds_no_more_than_its_cache(text, wrap):
    table, cache, held = eg.tensor(text), eg.KVCache(LAYERS, capacity=600), []
    step = wrap(lambda token: eg.sample(feed(table[token], cache)[:, 0]))
    token = eg.tensor([0])
    for _ in range(3):
        nodes = 0
        for _ in range(200):
            token = step(token)
            token.item()
            nodes = max(nodes, _core.count_nodes(None))
        cache.device.trim()
        held.append((cache.device.counters()["bytes_held"], nodes))
    assert held[2][0] <= held[0][0] + 65536
    assert held[2][1] <= held[0][1]
