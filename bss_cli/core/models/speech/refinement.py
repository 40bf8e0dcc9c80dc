"""A second filter on short frames, whose gains come from the network.

The Wiener filter's frames must be long enough to hold the room, so its errors are smeared over several syllables.
On frames of 64 ms they do not look like speech, and the network hands them to the stem that they belong to.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, power, runs, spans
from bss_cli.core.kernels.classifier import probability
from bss_cli.core.models import convnet
from bss_cli.core.models.interface import Model, Problem, Render
from bss_cli.core.models.local_gaussian.rendering import WienerModel
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, RATE, VARIANTS, features, frames_at, parts_of
from bss_cli.core.models.voice.network import bands, listen
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.smoothing import dilated, moving_mean
from bss_cli.core.signal.stft import Stft

SILENT = 3e-4  # a stem's share of a frame's power, under which it is left as it is
FAINT = 1e-6  # the same against the recording's mean power
JUDGED = 16  # frames to each side that say whether a stem is speech
BENEFIT_OF_DOUBT = 1  # added to that logit, since music and machines lie far under 0
VETO = 2  # added to the logit of the speaker embedding, so that only a firm no counts
REACH = convnet.REACH + JUDGED
PIECE = 768  # frames that go through the network at a time


class SpeechRefined(Model):
    """The stems of the Wiener filter, corrected where they are speech. Their sum does not change."""

    def __init__(self, model: WienerModel, problem: Problem) -> None:
        self._model, self._recording, self._covariance = model, problem.recording, problem.covariance
        self._stft = frames_at(problem.recording.rate)
        self.stems, self.power, self.block = model.stems, model.power, model.block

    def renderer(self, pickup: Array) -> Render:
        return self._model.rendered_by(pickup, self._refined)

    def _refined(self, outputs: Array, start: int, stop: int) -> Array:
        """A stem is corrected from the others at the same output, which the network hears at unit variance."""
        levels = np.sqrt(np.einsum("oi,ij,oj->o", outputs, self._covariance, outputs) * self._recording.rate / RATE)
        levels = np.where(levels > 0, levels, 1).astype(np.float32)[:, None]
        stft, frames = self._stft, self._stft.covering(start, stop)
        wider = range(frames.start - REACH, frames.stop + REACH)
        first, last = np.clip(stft.extent(wider), 0, self._recording.samples).tolist()
        audio = self._model.filtered(outputs / levels, first, last, VARIANTS)
        estimates = _Estimates(audio, self._recording.rate, first, stft, wider)
        change = corrections(estimates, self.sources)[:, REACH:-REACH].transpose(3, 0, 2, 1)
        change = stft.synthesise(change.reshape(stft.bins, -1, len(frames)), frames, start, stop)
        return levels * (audio[0, ..., start - first : stop - first] + change.reshape(*audio.shape[1:3], -1))


@dataclass(frozen=True)
class _Estimates:
    """The three filters' stems. A talker is silent most of the time, so spectra are made only where they are needed."""

    audio: Array  # (filters, stems, outputs, samples)
    rate: int
    start: int
    stft: Stft
    frames: range

    def spectra(self, which: tuple[int | slice, int | slice], frames: slice = slice(None)) -> Array:
        """`(signals, frames, outputs, bins)` of `audio[which]`."""
        audio, chosen = self.audio[which], self.frames[frames]
        spectra = self.stft.analyse(Window(audio.reshape(-1, audio.shape[2]), self.rate, self.start), chosen)
        return spectra.reshape(self.stft.bins, *audio.shape[:2], -1).transpose(1, 3, 2, 0).copy()


def corrections(estimates: _Estimates, sources: int) -> Array:
    """What to add to the spectra of the stems, whose last may be noise. It sums to zero."""
    spectra = estimates.spectra((0, slice(None)))
    voices, noise = spectra[:sources].sum(0), spectra[sources:].sum(0)
    energy = power(spectra).sum((2, 3))
    # Something can be mended only where a stem sounds, and so does the rest.
    least, others = SILENT * energy.sum(0) + FAINT * spectra[0, 0, :, :BINS].size, energy.sum(0) - energy[:sources]
    sounding = (energy[:sources] > least) & dilated(others > least, 2)
    change = np.zeros_like(spectra)

    def correct(job: tuple[int, slice, slice]) -> None:
        n, frames, inner = job
        variants = estimates.spectra((slice(1, None), n), frames)
        parts = parts_of([spectra[n, frames], *variants], voices[frames], noise[frames])
        gains, speech = network.predict(features(parts), convnet.shipped_weights(__package__))
        # The speaker embedding has heard more kinds of noise, so it may object.
        levels = bands(power(parts[0][..., :BINS]).sum(1).T, estimates.rate / estimates.stft.size)
        share = np.minimum(*(_speech_share(each, energy[n, frames]) for each in (speech, listen(levels).speech + VETO)))
        gains *= (share * sounding[n, frames])[:, None]
        gains = _for_all_bins(gains[:, inner, None], spectra.shape[3])
        change[n, frames][inner] = sum(gain * part[inner] for gain, part in zip(gains, parts, strict=True))

    needed = dilated(sounding, convnet.REACH)
    each(correct, [(n, *piece) for n in range(sources) for run in runs(needed[n]) for piece in _pieces(*run)])
    if sources < len(spectra):
        change[sources] = -change.sum(0)
    else:
        variances = power(spectra + change).sum(2, keepdims=True) + TINY
        change -= variances / variances.sum(0) * change.sum(0)
    return change


def _pieces(first: int, last: int) -> Iterator[tuple[slice, slice]]:
    """Some frames in equal pieces with a margin, and where in each piece the frames without that margin are."""
    for start, stop in spans(last - first, ceil_div(last - first, ceil_div(last - first, PIECE))):
        before = min(start, REACH)
        yield slice(first + start - before, min(first + stop + REACH, last)), slice(before, before + stop - start)


def _speech_share(logits: Array, energy: Array) -> Array:
    """Per frame, from 0 to 1: whether the stem's sound around it is speech. The network is kept off all else."""
    weights = np.sqrt(energy) + TINY
    evidence, total = moving_mean(np.array([weights * logits, weights]), JUDGED)
    return probability(evidence / total + BENEFIT_OF_DOUBT)


def _for_all_bins(gains: Array, bins: int) -> Array:
    """Bins over 8 kHz follow the octave under them."""
    if bins <= BINS:
        return gains[..., :bins]
    above = gains[..., BINS // 2 :].mean(-1, keepdims=True)
    return np.concatenate([gains, np.broadcast_to(above, (*gains.shape[:-1], bins - BINS))], -1)
