"""Inputs for a model, and the check that two runs of it agree."""

import numpy as np


def random_array(random, shape, dtype):
    x = random.normal(0.5, 2, shape)
    return np.asarray(x > 0 if np.dtype(dtype).kind == "b" else x, dtype)


def assert_within(actual, expected, tolerance):
    """The tolerance is relative to each element or, near zero, to the median magnitude."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    floor = tolerance * np.median(finite) if finite.size else 0
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=floor + 1e-7)
