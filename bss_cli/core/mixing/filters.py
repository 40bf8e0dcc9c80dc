"""Every kind of mixing as impulse responses `(mics, sources, taps)`."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.conversation import PLACES
from bss_cli.core.mixing.drawing import stream, swayed_positions
from bss_cli.core.mixing.rooms import room_filters
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, over_limit
from bss_cli.options.mix import MixOptions


def make_filters(settled: MixOptions, sources: int, rate: int, measured: Array | None) -> Array:
    """The filters, rounded to float32 so that the ones written are the ones used."""
    filters = _drawn(settled, sources, rate) if measured is None else _checked(measured, settled.mics, sources)
    filters = filters.astype(np.float32).astype(float)
    if not (heard := filters.any(axis=(0, 2))).all():
        raise InputError(f"no mic would hear source {np.argmin(heard) + 1}: its filter or matrix column is all zeros")
    return filters


def swayed_filters(settled: MixOptions, rate: int) -> list[Array]:
    """The filters from each place that the talkers sway to, other than their seats."""
    places = range(1, PLACES) if settled.sway else ()
    return [_in_room(settled, swayed_positions(settled, place), rate) for place in places]


def _drawn(settled: MixOptions, sources: int, rate: int) -> Array:
    match settled.mixing:
        case "matrix":
            return np.array(settled.matrix)[..., None]
        case "panned":
            angles = np.radians(np.array(settled.angles))
            return np.round([np.cos(angles), np.sin(angles)], 12)[..., None]  # so that hard right is silent on the left
        case "fir":
            taps = stream(settled.seed, "fir").standard_normal((settled.mic_count(sources), sources, settled.taps or 0))
            return taps / np.linalg.norm(taps, axis=-1, keepdims=True)
    return _in_room(settled, np.array(settled.source_positions), rate)


def _in_room(settled: MixOptions, sources: Array, rate: int) -> Array:
    size, rt60, mics = np.array(settled.room), np.array(settled.rt60).item(), np.array(settled.mic_positions)
    return room_filters(size, rt60, sources, mics, rate)


def _checked(filters: Array, mics: int | None, sources: int) -> Array:
    if filters.shape[1] != sources:
        raise InputError(f"there are {sources} sources, but filters for {filters.shape[1]}")
    if mics not in (None, len(filters)):
        raise InputError(f"the filters are for {len(filters)} mics, but `mics` is {mics}")
    if len(filters) > MAX_CHANNELS:
        raise InputError(over_limit(f"filters for {len(filters)} mics", MAX_CHANNELS))
    if not np.isfinite(filters).all():
        raise InputError("the filters hold NaN or infinity")
    return filters
