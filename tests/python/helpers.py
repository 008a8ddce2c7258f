"""Comparisons that the tests share."""

import numpy as np


def assert_same(got, want):
    """The same shape, type and bits. Any NaN equals any NaN."""
    got, want = np.asarray(got), np.asarray(want)
    np.testing.assert_array_equal(got, want, strict=True)
    if got.dtype.kind == "f":
        assert (np.signbit(got) == np.signbit(want))[~np.isnan(got)].all(), "zeros differ in sign"


def assert_close(got, want, rtol=1e-5, atol=1e-6):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(np.asarray(got), want, rtol, atol)
