"""What separate recorders keep of a scene. It shares no code with the alignment."""

from functools import cache

import numpy as np
from scipy.signal import fftconvolve

from bss_cli.core.signal.recording import ArrayRecording
from tests.scenes import echoes
from tests.voices import RATE, voices

OVERSAMPLING = 16


@cache
def talk(talkers, seconds, turn=3):
    """Turns that overlap a little. The voices' words come in a random order, so that nothing repeats."""
    rng, word = np.random.default_rng(talkers), RATE // 2
    speech = voices(talkers, 15)
    starts = rng.integers(speech.shape[1] - word, size=2 * seconds)
    speech = np.hstack([speech[:, start : start + word] * np.hanning(word) ** 0.3 for start in starts])
    time = np.arange(seconds * RATE) / RATE / turn
    return speech * ((time - np.arange(talkers)[:, None]) % talkers < 1.1)


def heard(dry, gains, delays, reverb=0.1, noise=1e-4):
    """`(mics, samples)`; `gains` and `delays` in samples are `(mics, talkers)`."""
    filters = echoes(gains, np.asarray(delays) - 30, reverb=reverb) * (np.asarray(gains) != 0)[..., None]
    mics = fftconvolve(dry[None], filters, axes=-1).sum(1)[:, : dry.shape[1]]
    return mics + noise * np.random.default_rng(1).standard_normal(mics.shape)


@cache
def table(talkers=2, seconds=30):
    """A close mic on each talker."""
    others = 1 - np.eye(talkers)
    return heard(talk(talkers, seconds), 1 - 0.8 * others, 50 * others)


def recorder(mic, start=0.0, stop=None, ppm=0.0, rate=RATE, gaps=(), wander=lambda times: 0):
    """Each of `gaps` is a time and the seconds lost there, negative for inserted silence."""
    stop = stop or len(mic) / RATE
    times = start + np.arange(int((stop - start) * rate)) / rate / (1 + ppm * 1e-6)
    spectrum = np.fft.rfft(mic.astype(np.float32))[: len(mic) * min(rate, RATE) // (2 * RATE)]
    fine = OVERSAMPLING * np.fft.irfft(spectrum, OVERSAMPLING * len(mic))
    audio = np.interp((times + wander(times)) * RATE * OVERSAMPLING, np.arange(len(fine)), fine)
    for time, seconds in sorted(gaps, reverse=True):
        cut, count = np.searchsorted(times, time), round(seconds * rate)
        audio = np.concatenate([audio[:cut], np.zeros(max(-count, 0)), audio[cut + max(count, 0) :]])
    return ArrayRecording(audio[None], rate)


def as_tracks(mics):
    return [ArrayRecording(mic[None], RATE) for mic in mics]


def whole(recording):
    return recording.read(0, recording.samples)


@cache
def talk_with_pauses(talkers, seconds):
    """Nobody speaks in the last 0.6 s of every four."""
    return talk(talkers, seconds) * (np.arange(seconds * RATE) / RATE % 4 < 3.4)


@cache
def room_filters(talkers, mics):
    delays = np.outer(np.arange(mics) / (mics - 1), np.linspace(-7, 7, talkers))
    return echoes(1, delays, reverb=0.5)


@cache
def room(talkers=2, mics=2, seconds=40):
    """A small array, and each talker as its first mic hears them. The arrays are shared, so copy before changing."""
    dry = talk_with_pauses(talkers, seconds)
    images = fftconvolve(dry[None], room_filters(talkers, mics), axes=-1)[..., : dry.shape[1]]
    return images.sum(1) + 0.01 * images.sum(1).std() * np.random.default_rng(2).standard_normal(
        images[:, 0].shape
    ), images[0]


def during(start, stop=None):
    return slice(round(start * RATE), stop and round(stop * RATE))
