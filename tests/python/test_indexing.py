"""Indexing, against NumPy on random keys."""

import contextlib

import equigrad as eg
import numpy as np
import pytest
from helpers import assert_same


def random_key(rng, shape):
    parts = []
    for size in [*shape, 2][: rng.integers(len(shape) + 2)]:
        ends = [None, *range(-size - 2, size + 3), 10**30]
        choices = [
            int(rng.integers(-size - 1, size + 1)),
            np.int32(0),
            slice(None),
            slice(*rng.choice(ends, 2), rng.choice([None, 1, 2, -1, -3, 10**30])),
            slice(*rng.choice(ends, 2)),
            rng.integers(-size, size + (size == 0 or rng.random() < 0.1), rng.choice([0, 1, 2, 2])),
            rng.integers(0, size + (size == 0), (2, 1)).tolist(),
            rng.random(size) < 0.5,
            rng.random(shape[len(parts) :][:2]) < 0.5,
        ]
        parts.append(choices[rng.integers(len(choices))])
    for extra in [None, None, Ellipsis, True, False]:
        if rng.random() < (0.3 if extra in (None, Ellipsis) else 0.04):
            parts.insert(rng.integers(len(parts) + 1), extra)
    return parts[0] if len(parts) == 1 else tuple(parts)


def with_tensors(key):
    if isinstance(key, tuple):
        return tuple(map(with_tensors, key))
    return eg.tensor(key) if isinstance(key, np.ndarray) else key


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(), (5,), (3, 4), (2, 0, 3), (2, 3, 4), (3, 1, 2, 2)])
def test_keys(rng, shape):
    data = rng.normal(size=shape).astype(np.float32)
    x, valid = eg.tensor(data), 0
    for _ in range(400):
        key = random_key(rng, shape)
        try:
            want = data[key]
        except IndexError:
            for each in key, with_tensors(key):
                with pytest.raises(IndexError):
                    x[each]
            continue
        except DeprecationWarning:  # NumPy still forgives a bad index if the result is empty
            continue
        if want.size == 0:  # likewise, but with no warning
            with contextlib.suppress(IndexError):
                assert_same(x[key], want)
            continue
        valid += 1
        assert_same(x[key], want)
        assert_same(x[with_tensors(key)], want)

        counts = np.zeros(shape, np.float32)
        np.add.at(counts, key, 1)
        assert_same(eg.grad(x[key].sum(), x), counts)
        assert_same(eg.zeros(shape).at[key].add(1), counts)
        assert_same(x.at[key].set(9), np.where(counts, np.float32(9), data))
    assert valid > 50 or 0 in shape


def test_integers_keep_their_type():
    x = eg.tensor([[2**40, 1], [2, -3]])
    assert_same(x[[1, 0], eg.tensor([-1, 0], eg.int8)], np.array([-3, 2**40]))
    assert_same(x.at[0, 1].set(2**50)[0], np.array([2**40, 2**50]))


@pytest.mark.parametrize(
    "key", [1.0, "a", [0.5], (..., ...), 2**70, np.array([2**40]), np.uint64([2**63])]
)
def test_bad_keys(key):
    with pytest.raises(IndexError):
        eg.ones((2, 3))[key]
