"""A logarithm and its inverse that are straight between powers of two, at a fraction of the cost of numpy's.

The bits of a positive float, read as an integer, are such a logarithm (Mitchell, 1962). Its unit is 2**-23 octaves,
and it is at most 0.09 octaves too low. Each function undoes the other, so only what is done between them errs.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array

ONE = int(np.float32(1).view(np.int32))


def rough_log(values: Array, out: Array) -> None:
    """Of positive float32 values."""
    np.subtract(values.view(np.int32), ONE, out=out)


def rough_exp(logs: Array) -> Array:
    """From 0 to 1: `logs` are first clipped to that range, in place."""
    bits = logs.clip(-ONE, 0, out=logs).astype(np.int32)
    bits += ONE
    return bits.view(np.float32)
