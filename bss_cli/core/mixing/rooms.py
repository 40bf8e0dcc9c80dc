"""Impulse responses of a shoebox room, by the image method of pyroomacoustics."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.errors import OptionError, needs_extra
from bss_cli.options.limits import over_limit

SOUND = 343.0  # metres per second
MAX_ORDER = 150  # the image sources, and the memory, grow with its cube


def room_filters(size: Array, rt60: float, sources: Array, mics: Array, rate: int) -> Array:
    """`(mics, sources, taps)` for positions `(count, 3)`. Each source has unit energy, as a mean over the mics."""
    with needs_extra("rooms", "`mixing=room`"):
        import pyroomacoustics as pra

    absorption, order = walls(size, rt60)
    pra.constants.set("num_threads", 1)  # more would add up the echoes in another order
    farthest = np.linalg.norm(sources[:, None] - mics, axis=-1).max()
    taps = int((rt60 + farthest / SOUND) * rate) + pra.constants.get("frac_delay_length") + 1
    filters = np.zeros((len(mics), len(sources), taps))
    for mic, k in np.ndindex(filters.shape[:2]):  # a pair at a time, since each keeps all its image sources
        room = pra.ShoeBox(size, fs=rate, materials=pra.Material(absorption), max_order=order)
        room.add_source(sources[k]).add_microphone(mics[mic]).compute_rir()
        response = room.rir[0][0][:taps]
        filters[mic, k, : len(response)] = response
    return filters / np.sqrt(np.sum(filters**2, axis=-1, keepdims=True).mean(axis=0))


def walls(size: Array, rt60: float) -> tuple[float, int]:
    """The absorption that gives this RT60, and the number of reflections that takes an echo 60 dB down."""
    if rt60 == 0:
        return 1.0, 0
    loss = _decay_time(size) / rt60  # -log of the energy that a reflection keeps
    order = int(np.log(1e6) / loss) + 1
    if order > MAX_ORDER:
        longest = rt60 * MAX_ORDER / (order + 1)
        raise OptionError("rt60", over_limit(f"{rt60:g} s", f"{longest:.2f} s for this room", "enlarge `room`"))
    return float(-np.expm1(-loss)), order


def _decay_time(size: Array) -> float:
    """RT60 when each reflection keeps 1/e of the energy, from the fall between -5 and -25 dB.

    Sabine's and Eyring's formulas assume a diffuse field. In a shoebox, sound along the longest side meets
    fewer walls and lingers, so sum the decay over directions.
    """
    height, azimuth = np.meshgrid(*2 * [(np.arange(24) + 0.5) / 24])
    across = np.sqrt(1 - height**2)
    directions = np.stack([across * np.cos(azimuth * np.pi / 2), across * np.sin(azimuth * np.pi / 2), height], axis=-1)
    hits = SOUND * (directions / size).sum(axis=-1).ravel()  # walls per second
    times = np.linspace(0, 6 / hits.min(), 200)
    left = np.sum(np.exp(-np.outer(times, hits)) / hits, axis=1)
    begin, end = np.interp([5, 25], -10 * np.log10(left / left[0]), times)
    return float(3 * (end - begin))
