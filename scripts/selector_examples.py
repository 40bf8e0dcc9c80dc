"""What `bleed`'s selector is trained on: simulated sessions, with the error of each choice in each band."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d

from bss_cli.core.kernels.arrays import TINY, Array, power
from bss_cli.core.methods import bleed
from bss_cli.core.models.crosstalk.selector import CHOICES, EDGES, GATED, UNTOUCHED, Options, by_band
from bss_cli.core.models.interface import Track
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording, Window
from bss_cli.options.methods import BleedOptions
from bss_cli.options.separate import SeparateOptions
from scripts.scenes import RATE, Scene, Speech, session

CROP = 96  # frames
CROPS, CHANNELS = 6, 4  # at most: of a channel, and of a scene
PAIRS = np.triu_indices(len(CHOICES))
REMOVED = 1  # the feature that says how much of the track the second pass removes
PERFECT = 1e-5  # an error's share of the power, under which it no longer matters


class Example(NamedTuple):
    """A crop of one channel."""

    features: Array  # (FEATURES, frames, BANDS)
    errors: Array  # (PAIRS, frames, BANDS): products of the choices' errors, in times the usual error of a crop
    alone: Array  # (frames,): whether nobody else sounds

    @property
    def misleads(self) -> bool:
        """Whether the filters took its bleed for its own talker. To learn to mute that would be to mute talkers."""
        bleed, own = self.errors[0], self.errors[-1]
        weights = bleed * (bleed.sum(1) > 10 * own.sum(1))[:, None]
        return bool(weights.sum() > 0.2 and np.average(self.features[REMOVED], weights=weights) < np.log(0.1) / 4)


def examples(speech: Speech, seed: int) -> list[Example]:
    """Of a session as it was simulated, and of some or all of it after an edit."""
    rng = np.random.default_rng(seed)
    scene = session(seed, speech, **(_pins if seed % 3 else _hard_pins)(rng))
    scene = scene if seed % 3 else _bleeding(scene, rng.uniform(1, 1.6))
    with using_threads(1):
        return [example for version in (scene, _edited(rng, scene)) for example in _crops(rng, version)]


def _pins(rng: Generator) -> dict[str, Any]:
    """Close mics that keep perfectly still are common, since there an error of a thousandth matters."""
    pins: dict[str, Any] = dict.fromkeys(("mix", "dead", "hiss"), False)
    pins |= {name: rng.random() < odds for name, odds in (("room_mic", 0.12), ("camera", 0.08), ("band", 0.15))}
    pins |= {"talkers": int(rng.choice([2, 2, 2, 3, 3, 4])), "seconds": rng.choice([15, 30, 30, 60, 60, 100])}
    if rng.random() < 0.1 or pins["band"]:
        pins |= {
            "at_once": rng.random() < 0.7,
            "seconds": rng.choice([10, 20, 30]),
            "talkers": int(rng.integers(1, 3)) + 1,
        }
    if rng.random() < 0.4:
        pins |= dict.fromkeys(("walker", "compressor", "gate", "unmiked", "knocks", "hum"), False)
        pins |= {"motion": rng.choice([0, 0, 0.3]), "noise_snr": rng.uniform(45, 70), "rt60": rng.uniform(0.15, 0.5)}
    return pins


def _hard_pins(rng: Generator) -> dict[str, Any]:
    """Lavaliers on neighbours in a hard room, where the linear filter does more harm than good."""
    pins: dict[str, Any] = {"plain": True, "device": "lavalier", "talkers": int(rng.choice([2, 2, 3]))}
    pins |= {name: rng.random() < 0.25 for name in ("walker", "compressor", "knocks")}
    pins |= {"distance": rng.uniform(0.45, 0.8), "rt60": rng.uniform(0.35, 0.9), "motion": rng.uniform(0.7, 2)}
    return pins | {"seconds": rng.choice([40, 60, 80])}


def _bleeding(scene: Scene, factor: float) -> Scene:
    """As if each mic were further from its own talker."""
    own = np.arange(len(scene.images))[:, None] == [track.source for track in scene.tracks]
    images = np.where(own[..., None], scene.images, np.float32(factor) * scene.images)
    return replace(scene, mixture=images.sum(0) + scene.noise, images=images)


def _edited(rng: Generator, scene: Scene) -> Scene:
    """With less bleed or none, with someone who says little, with a link that slips, or in a narrow band."""
    samples = min(scene.mixture.shape[1], int(rng.choice([6, 12, 30, 60]) * RATE))
    images, noise, kind = scene.images[..., :samples].copy(), scene.noise[:, :samples], rng.random(4)
    close = [track for track in scene.tracks if track.role == "close"]
    if kind[0] < 0.35:
        for track in close:
            others = np.arange(len(images)) != track.source
            images[np.ix_(others, track.channels)] *= rng.choice([0, 0.03, 0.1, 0.3])
    if kind[1] < 0.45:
        source, words = close[-1].source, np.zeros(samples, np.float32)
        loud = np.flatnonzero(np.abs(scene.dry[source, :samples]) > scene.dry[source].std())
        for start in rng.choice(loud, rng.integers(4)) if len(loud) else ():
            part = words[start : start + int(rng.uniform(0.6, 2.5) * RATE)]
            part[:] = np.hanning(len(part)) ** 0.3
        images[source] *= words * rng.uniform(0.3, 1)
    if kind[2] < 0.2:
        channels, at = list(close[0].channels), rng.integers(samples // 4, 3 * samples // 4)
        images[:, channels, at:] = np.roll(images[:, channels, at:], rng.integers(-100, 100), -1)
    if kind[3] < 0.1:
        images, noise = (np.fft.irfft(np.fft.rfft(x)[..., : samples // 4], samples) for x in (images, noise))
    return replace(scene, mixture=images.sum(0) + noise, images=images, noise=noise)


def _crops(rng: Generator, scene: Scene) -> Iterator[Example]:
    survey = take_survey(Timeline.of(ArrayRecording(scene.mixture, RATE)), SeparateOptions())
    if len(survey.channels.usable) < len(scene.mixture):
        return
    tracks = [Track(track.channels, track.role) for track in scene.tracks]
    model = bleed.fit(replace(survey.problem, tracks=tracks), BleedOptions()).model
    assert isinstance(model, bleed.BleedModel)
    canceller = model.canceller
    options = canceller.selector.options(canceller.estimates(model.in_step.window(0, model.in_step.samples)))
    features = canceller.selector.features(options.powers)
    owners = [track for track in scene.tracks for _ in track.channels]
    unowned = ~np.isin(range(len(scene.images)), [track.source for track in scene.tracks if track.source is not None])
    for k in rng.permutation([k for k, track in enumerate(owners) if track.role != "feed"])[:CHANNELS]:
        wanted = unowned if owners[k].role == "room" else np.arange(len(unowned)) == owners[k].source
        images = scene.images[:, k]
        parts = (
            images[wanted].sum(0),
            scene.noise[k] + images[unowned & ~wanted].sum(0),
            images[~unowned & ~wanted].sum(0),
        )
        spectra = canceller.gate.stft.spectra(Window(np.array(parts) / survey.channels.levels[k], RATE))
        yield from _channel_crops(rng, options, features[k], k, *spectra.swapaxes(0, 1))


def _channel_crops(
    rng: Generator, options: Options, features: Array, k: int, own: Array, noise: Array, bleed: Array
) -> Iterator[Example]:
    """The stem should keep the track's noise, except under bleed: `bleed` is no noise gate."""
    band, (kept, unwanted) = (
        np.searchsorted(EDGES, np.arange(len(own)), "right") - 1,
        by_band(np.stack([power(own) + power(noise), power(bleed)], 1)).swapaxes(0, 1),
    )
    truth = own + noise * (kept / (kept + unwanted + TINY))[band]
    track, first, second = (each[:, k] for each in options.estimates[:3])
    choices = track, track * options.masks[0, :, k], first, second, second * options.masks[1, :, k], 0 * track
    errors, widths = np.stack(choices, 1) - truth[:, None], np.bincount(band)[:, None, None].astype(np.float32)

    usual = power(errors[:, [UNTOUCHED, GATED]]).sum(0)
    left = usual.min(0) + PERFECT * power(track).sum(0).mean()
    by_crop = left[: len(left) // CROP * CROP].reshape(-1, CROP).sum(1, dtype=float)
    odds = by_crop / by_crop.sum() + 1 / len(by_crop)  # most of the error lies in a few overlaps
    alone = maximum_filter1d(power(bleed).sum(0), 9) < 1e-3 * power(track).sum(0).mean()
    for n in rng.choice(len(odds), min(CROPS, (len(odds) + 1) // 2), replace=False, p=odds / 2):
        frames = slice(n * CROP, (n + 1) * CROP)
        products = (errors[:, PAIRS[0], frames] * errors[:, PAIRS[1], frames].conj()).real
        products = (by_band(products) * widths / by_crop.mean()).transpose(1, 2, 0).astype(np.float32, order="C")
        yield Example(features[:, frames].astype(np.float16), products, alone[frames])
