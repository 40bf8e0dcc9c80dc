"""Takes the late echo out of a recording by weighted prediction error, and keeps its channels and its level.

Each segment gets a filter of its own, so memory stays flat and the filter follows a room that changes.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.models.wpe import Wpe, late_echo, principal_axes
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.recording import Derived, Recording, require_finite
from bss_cli.core.signal.spooled import Spooled
from bss_cli.core.signal.stft import Stft

FRAME_MS, DELAY = 60, 3  # the predicting frames end where a frame begins, which keeps about 50 ms of echo
SEGMENT = 1600  # frames at most: 32 s
MAX_TAPS = 24  # 480 ms
MAX_PREDICTORS = 8  # of more mics, the strongest directions predict
MAX_ORDER = 96  # taps times predictors; the cost grows with its square
FRAMES_PER_ORDER = 7  # a filter that is fitted on fewer frames starts to predict the dry sound too
WHITENING_FLOOR = 1e-2  # under the strongest direction; weaker ones are mostly noise, and count for less
MAX_HZ = 16_000  # above it, the air leaves little echo
FALSE_ECHO = 0.008  # the share of its power that the filter predicts of speech with no echo
MAX_RISE = 2  # in the energy of a frame at a mic
CHUNK = 1 << 18  # values in the stacked frames that one thread works on


def dereverberated(recording: Recording, progress: Progress = no_progress) -> Recording:
    """The direct sound and early reflections at each mic. All the work is done here, so reading it is cheap."""
    return Spooled(_blocks(_Finite(recording), progress), like=recording)


class _Finite(Derived):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._recording = recording

    def _read(self, start: int, stop: int) -> Array:
        block = self._recording.read(start, stop)
        require_finite(block, start, self.rate)
        return block


def _blocks(recording: Recording, progress: Progress) -> Iterator[Array]:
    stft = Stft.lasting(FRAME_MS, recording.rate)
    total, shared = stft.covering(0, recording.samples).stop, stft.overlap - 1
    edges = np.linspace(0, total, ceil_div(total, SEGMENT) + 1, dtype=int).tolist()
    carried: Array | float = 0
    for first, last in pairwise(edges):
        frames = range(first - DELAY - MAX_TAPS, last)
        spectra = stft.analyse(recording, frames, stft.bin_at(MAX_HZ, recording.rate))
        echo = _echo(spectra, part_of(progress, first / total, last / total))[..., DELAY + MAX_TAPS - shared :]
        # The frames that overlap this segment's first keep the last filter's echo, so the two filters cross-fade.
        echo[..., :shared], carried = carried, echo[..., -shared:].copy()
        for begin, end in spans(last - first, max(recording.piece // stft.hop, 1)):
            piece = range(first + begin - shared, first + end)
            start, stop = max(piece.start * stft.hop, 0), min((piece.stop - shared) * stft.hop, recording.samples)
            if start < stop:
                yield recording.read(start, stop) - stft.synthesise(echo[..., begin : end + shared], piece, start, stop)
        del spectra, echo  # before the next segment's are made


def _echo(spectra: Array, progress: Progress) -> Array:
    """The late echo in one segment's `spectra`, in their place."""
    bins, mics, frames = spectra.shape
    order = min(int(spectra.any(axis=(0, 1)).sum()) // FRAMES_PER_ORDER, MAX_ORDER)
    if not order:
        return np.zeros_like(spectra)
    predictors = min(mics, MAX_PREDICTORS, order)
    wpe = Wpe(min(order // predictors, MAX_TAPS), DELAY, predictors)

    def predict(span: tuple[int, int]) -> Array:
        """Gives the energy by mic and frame, with the echo and without, and of the echo."""
        x = spectra[slice(*span)]
        whiten, colour = principal_axes(x, WHITENING_FLOOR)
        echo = colour @ late_echo((whiten @ x).astype(np.complex64), wpe)
        if span[0] == 0:
            x[:2] = echo[:2] = 0  # a DC offset is easy to predict, but is no echo
        energies = np.array([np.square(np.abs(each), dtype=float).sum(axis=0) for each in (x, x - echo, echo)])
        x[:] = echo
        return energies

    energies = np.zeros((3, mics, frames))
    chunks = list(spans(bins, max(CHUNK // (wpe.taps * predictors * frames), 2)))
    for done, part in enumerate(in_order(predict, chunks), 1):
        energies += part
        progress(done / len(chunks))
    # Where a mic is muted or the audio was cut, the echo that is due never comes. Subtracting it would put it in.
    due = energies[1] <= MAX_RISE * energies[0]
    # A Wiener gain on the prediction, which in a dry room is mostly the voice itself.
    heard, _, predicted = energies.sum(2, keepdims=True)
    spectra *= due * np.maximum(1 - FALSE_ECHO * heard / (predicted + np.finfo(float).tiny), 0).astype(np.float32)
    return spectra
