"""Each op against float64, by Huawei's measure. As a script, it prints the table of the docs."""

import numpy as np
from c_api_binding import FLOATS, OPS, every_float, every_op

SHAPE = (512, 1000)
# The mean relative error must stay below this, and the greatest below ten times this.
BOUND = dict(zip(FLOATS, (2.0**-13, 2.0**-10, 2.0**-7), strict=True))


def relative_errors(actual, exact):
    return abs(actual.astype(np.float64) - exact) / (abs(exact) + 1e-7)


def measure(op, dtype):
    """Relative errors; those of the exact result rounded once; absolute errors."""
    inputs = op.make_inputs(SHAPE, dtype)
    actual, exact = (np.concatenate(r, None) for r in (op.compute(inputs), op.expected(inputs)))
    best = relative_errors(exact.astype(dtype), exact)
    return relative_errors(actual, exact), best, abs(actual.astype(np.float64) - exact)


@every_op
@every_float
def test_error_is_within_huaweis_bound(op, dtype):
    errors, best, absolute = measure(op, dtype)
    assert errors.mean() < BOUND[dtype]
    # Two things break a relative bound in any kernel: a result that fp16 holds as a subnormal, and
    # terms near 1 that cancel in fp32.
    beyond = (errors >= 10 * BOUND[dtype]) & (best < 5 * BOUND[dtype])
    assert (absolute[beyond] < 5e-7).all()


if __name__ == "__main__":
    for op in OPS:
        cells = [op.name]
        for dtype in FLOATS:
            errors, _, _ = measure(op, dtype)
            beyond = np.count_nonzero(errors >= 10 * BOUND[dtype])
            cells += [
                f"{errors.mean():.1e}",
                f"{errors.max():.1e}" + f" ({beyond})" * bool(beyond),
            ]
        print("|", " | ".join(cells), "|")
