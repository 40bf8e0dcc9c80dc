"""A second filter on short frames, whose gains come from the network.

The Wiener filter's frames must be long enough to hold the room, so its errors are smeared over several syllables.
On frames of 64 ms they do not look like speech, and the network hands them to the stem that they belong to.
"""

from functools import partial

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spans
from bss_cli.core.models.interface import Model, Problem, Render
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, RATE, features, frames_at
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.smoothing import dilated, moving_mean

SILENT = 3e-4  # a stem's share of a frame's power, under which it is left as it is
JUDGED = 16  # frames to each side that say whether a stem is speech
BENEFIT_OF_DOUBT = 1  # added to that logit, since music and machines lie far under 0
REACH = network.REACH + JUDGED
PIECE = 512  # frames that go through the network at a time


class SpeechRefined(Model):
    """The stems of another model, corrected where they are speech. Their sum does not change."""

    def __init__(self, model: Model, problem: Problem) -> None:
        self._model, self._recording, self._covariance = model, problem.recording, problem.covariance
        self._stft = frames_at(problem.recording.rate)
        self.stems, self.power, self.block = model.stems, model.power, model.block

    def renderer(self, pickup: Array) -> Render:
        """A stem is corrected from the others at the same mic, so all are rendered at every output that any needs."""
        rows, chosen = np.unique(pickup.reshape(-1, pickup.shape[2]), axis=0, return_inverse=True)
        render = self._model.renderer(np.tile(rows, (len(pickup), 1, 1)))
        levels = np.sqrt(np.einsum("oi,ij,oj->o", rows, self._covariance, rows) * self._recording.rate / RATE)
        refined = partial(self._refined, render, np.where(levels > 0, levels, 1).astype(np.float32)[:, None])
        stems, outputs = np.arange(len(pickup))[:, None], chosen.reshape(pickup.shape[:2])
        return lambda start, stop: refined(start, stop)[stems, outputs]

    def _refined(self, render: Render, levels: Array, start: int, stop: int) -> Array:
        stft, frames = self._stft, self._stft.covering(start, stop)
        wider = range(frames.start - REACH, frames.stop + REACH)
        first, last = np.clip(stft.extent(wider), 0, self._recording.samples).tolist()
        audio = render(first, last)
        window = Window((audio / levels).reshape(-1, last - first), self._recording.rate, first)
        spectra = stft.analyse(window, wider).reshape(stft.bins, *audio.shape[:2], -1).transpose(1, 3, 2, 0).copy()
        spectra[..., :2] = 0  # a DC offset is left as it is
        change = corrections(spectra, self.sources)[:, REACH:-REACH].transpose(3, 0, 2, 1)
        change = stft.synthesise(change.reshape(stft.bins, -1, len(frames)), frames, start, stop)
        return audio[..., start - first : stop - first] + change.reshape(*audio.shape[:2], -1) * levels


def corrections(spectra: Array, sources: int) -> Array:
    """What to add to `spectra` `(stems, frames, outputs, bins)`, whose last stem may be noise. It sums to zero."""
    voices, noise = spectra[:sources].sum(0), spectra[sources:].sum(0)
    energy = power(spectra).sum((2, 3))
    sounding = energy[:sources] > SILENT * energy.sum(0) + TINY
    needed, change = dilated(sounding, REACH), np.zeros_like(spectra)

    def correct(job: tuple[int, Array, slice]) -> None:
        n, frames, inner = job
        own = spectra[n, frames]
        parts = own, voices[frames] - own, noise[frames]
        gains, speech = network.predict(features(*parts), network.shipped_weights())
        gains[..., 0] -= 1
        gains *= (_speech_share(speech, energy[n, frames]) * sounding[n, frames])[:, None, None]
        gains = _for_all_bins(gains[inner], own.shape[2])
        change[n, frames[inner]] = sum(gains[:, None, :, k] * part[inner] for k, part in enumerate(parts))

    each(correct, [(n, *piece) for n in range(sources) for piece in _pieces(np.flatnonzero(needed[n]))])
    if sources < len(spectra):
        change[sources] = -change.sum(0)
    else:
        variances = power(spectra + change).sum(2, keepdims=True) + TINY
        change -= variances / variances.sum(0) * change.sum(0)
    return change


def _pieces(frames: Array) -> list[tuple[Array, slice]]:
    """The frames in pieces with a margin, and where in each piece the frames without that margin are."""
    return [
        (frames[max(start - REACH, 0) : stop + REACH], slice(min(start, REACH), min(start, REACH) + stop - start))
        for start, stop in spans(len(frames), PIECE)
    ]


def _speech_share(logits: Array, energy: Array) -> Array:
    """Per frame, from 0 to 1: whether the stem's sound around it is speech. The network is kept off all else."""
    weights = np.sqrt(energy) + TINY
    evidence, total = moving_mean(np.array([weights * logits, weights]), JUDGED)
    return network.sigmoid(evidence / total + BENEFIT_OF_DOUBT)


def _for_all_bins(gains: Array, bins: int) -> Array:
    """Bins over 8 kHz follow the octave under them."""
    if bins <= BINS:
        return gains[:, :bins]
    above = gains[:, BINS // 2 :].mean(1, keepdims=True)
    return np.concatenate([gains, np.broadcast_to(above, (len(gains), bins - BINS, network.GAINS))], 1)
