"""Winter's framing: each frame is estimated alone, and the estimates are overlap-added under a Hann window."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import DryModel, Problem
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording
from bss_cli.errors import InputError
from bss_cli.options.limits import over_limit

MAX_UNKNOWNS = 4096  # mics times frame: the side of a frame's covariance matrix
MAX_FRAMES = 128  # in one batch
BATCH_VALUES = 1 << 21


def short_filters(problem: Problem, frame: int) -> Array:
    """The problem's filters, if frames of that length can serve them."""
    assert problem.filters is not None
    mics, _, taps = problem.filters.shape
    if taps > frame // 2:
        raise InputError(
            f"filters of {taps} taps are over half of the frame of {frame} samples; "
            "use `method=wideband`, which takes filters of any length"
        )
    if mics * frame > MAX_UNKNOWNS:
        raise InputError(over_limit(f"{mics} mics times a frame of {frame} samples", MAX_UNKNOWNS, "lower `frame`"))
    return problem.filters


def read_frames(recording: Recording, numbers: range, frame: int, margin: int = 0) -> Array:
    """`(frames, channels, frame + 2 margin)`. Frame k has its middle at k half frames."""
    shift = frame // 2
    samples = recording.read((numbers.start - 1) * shift - margin, numbers.stop * shift + margin)
    return sliding_window_view(samples, frame + 2 * margin, 1)[:, ::shift].swapaxes(0, 1)


class FramewiseModel(DryModel):
    """Frames, and the batches that they are solved in, lie on a fixed grid, so the range asked for changes nothing."""

    def __init__(self, estimate: Callable[[range], Array], frame: int, values: int) -> None:
        """`estimate` gives `(frames, sources, frame)`, and holds arrays of about `values` numbers for each frame."""
        self._estimate, self._shift = estimate, frame // 2
        self.batch = min(max(BATCH_VALUES // values, 1), MAX_FRAMES)
        self._window = np.sin(np.pi * (np.arange(frame) + 0.5) / frame) ** 2
        self.block = 16 * self.batch * self._shift

    def dry(self, start: int, stop: int) -> Array:
        shift, batch = self._shift, self.batch
        first = start // shift // batch * batch
        batches = [range(k, k + batch) for k in range(first, (stop - 1) // shift + 2, batch)]
        frames = np.concatenate(each(self._estimate, batches)) * self._window
        signals = (frames[:-1, :, shift:] + frames[1:, :, :shift]).swapaxes(0, 1).reshape(frames.shape[1], -1)
        return signals[:, start - first * shift : stop - first * shift]
