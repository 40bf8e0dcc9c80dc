"""Checks on the arrays that callers pass."""

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.core.kernels.arrays import Array
from bss_cli.errors import InputError, OptionError
from bss_cli.options.declare import number
from bss_cli.options.limits import MAX_RATE


def as_audio(value: ArrayLike, name: str, *axes: str) -> Array:
    """Real numbers with one axis for each of `axes`, the last of them time."""
    wanted = f"({', '.join(axes)})"
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} must be shaped {wanted}, but its rows differ in length") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != len(axes):
        raise InputError(f"{name} must be shaped {wanted}, not {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} has no samples")
    if axes[-1] == "samples" and array.shape[-1] < max(array.shape):
        raise InputError(f"{name} is shaped {array.shape}, which is the wrong way round: transpose it to {wanted}")
    return array


def as_rate(value: object) -> int:
    try:
        return int(number(value, int, 1, MAX_RATE))
    except ValueError as error:
        raise OptionError("rate", str(error)) from None
