"""A small network that chooses, in each band of each frame, what a track's stem is made of.

Where everything keeps still, the linear filters are far better than any mask. Where a mic moves or is compressed, they
harm its own talker, and a mask is better. Where nobody else sounds, nothing beats the track as it was recorded.
`scripts/train_selector.py` makes the weights.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bss_cli.core.kernels.arrays import Array, power, spans
from bss_cli.core.models import convnet
from bss_cli.core.models.convnet import BANDS, PER_REGION, REACH, REGIONS, Weights
from bss_cli.core.models.crosstalk.gate import Leaks
from bss_cli.core.models.crosstalk.layout import Layout
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.smoothing import across_frames, ringing

CHOICES = UNTOUCHED, MASKED, FIRST, SECOND, GATED, SILENCE = range(6)
FEATURES = 15
CALIBRATED = (6, 9), (7,), (8, 11), (10,), (12,)  # features that rest on one measurement of the whole recording
QUIET = 1e-7  # a point's power, in a track of unit variance
STRICTNESS = 3  # on the expected leak, in a mask
PLAYING = 1e-3  # a feed's power over its mean, at which it may be what the mics hear
PIECE = 256  # frames that go through the network at a time
EDGES = np.concatenate([np.linspace(*region, PER_REGION, endpoint=False, dtype=int) for region in REGIONS])


class Estimates(NamedTuple):
    """Each is `(bins, channels, frames)`, on the gate's frames."""

    track: Array
    first: Array  # from the linear filter
    second: Array  # the track less the other talkers
    echoing: Array  # the power of `first`, with its decay
    leaked: Array  # the power that the linear filter is expected to leave


class Options(NamedTuple):
    """What the network chooses among."""

    estimates: Estimates
    masks: Array  # (2, bins, channels, frames): on the track, and on the second estimate
    powers: Array  # (9, BANDS, channels, frames): of the choices but silence, and then of other cues

    def chosen(self, shares: Array) -> Array:
        """The stems' spectra, for `shares` `(CHOICES, BANDS, channels, frames)` that sum to 1."""
        track, first, second, *_ = self.estimates
        stems = np.empty_like(track)

        def blend(band: int) -> None:
            share, bins = shares[:, band], _bins(band)
            np.multiply(track[bins], share[UNTOUCHED] + share[MASKED] * self.masks[0, bins], out=stems[bins])
            stems[bins] += second[bins] * (share[SECOND] + share[GATED] * self.masks[1, bins])
            stems[bins] += first[bins] * share[FIRST]

        each(blend, _bands(len(track)))
        return stems


@dataclass(frozen=True)
class Selector:
    layout: Layout
    bleed: Array  # (bins, channels, channels): the power in a track as recorded, over that of another's talker
    gains: Array  # (channels,): factors on the power that level the tracks
    usual: Array  # (BANDS, channels, 1): each track's mean power

    @classmethod
    def fit(cls, energy: Array, leaks: Leaks, layout: Layout, gains: Array) -> Self:
        """From the power of an excerpt as it was recorded."""
        return cls(layout, leaks.of(energy), gains, by_band(energy.mean(2, keepdims=True)) + QUIET)

    def __call__(self, estimates: Estimates) -> Array:
        options, weights = self.options(estimates), convnet.shipped_weights(__package__)
        features, (channels, frames) = self.features(options.powers), options.powers.shape[2:]
        shares = np.zeros((len(CHOICES), BANDS, channels, frames), np.float32)

        def choose(job: tuple[int, int, int]) -> None:
            k, start, stop = job
            first = max(start - REACH, 0)
            piece = predict(features[k, :, first : stop + REACH], weights)
            shares[:, :, k, start:stop] = piece[:, start - first : stop - first].swapaxes(1, 2)

        each(
            choose,
            [(int(k), *span) for k in np.flatnonzero(~self.layout.has_role("feed")) for span in spans(frames, PIECE)],
        )
        return options.chosen(self._with_nothing_lost(shares, options.powers))

    def _with_nothing_lost(self, shares: Array, powers: Array) -> Array:
        """The network sees one track at a time, so each might take a sound for another's. Some stem must keep it.

        What the tracks' gains lack of 1 in all goes back, as recorded, to the tracks that keep the most.
        """
        kept = np.einsum("cbkt,cbkt->bkt", shares[:SILENCE], np.sqrt(powers[:SILENCE] / powers[UNTOUCHED]))
        feeds = self.layout.has_role("feed")
        kept[:, feeds] = ringing(powers[UNTOUCHED][:, feeds]) > PLAYING * self.usual[:, feeds]
        claims = np.square(np.square(kept)) + 1e-12
        leads = self.layout.lead
        restored = (1 - kept[:, leads].sum(1, keepdims=True)).clip(0) * claims / claims[:, leads].sum(1, keepdims=True)
        restored = np.minimum(restored / (1 - kept).clip(1e-3), 1)
        shares *= 1 - restored
        shares[UNTOUCHED] += restored
        return shares

    def options(self, estimates: Estimates) -> Options:
        shape = estimates.track.shape
        masks, powers = np.empty((2, *shape), np.float32), np.zeros((9, BANDS, *shape[1:]), np.float32)

        def measure(band: int) -> None:
            bins = _bins(band)
            track, first, second, echoing, leaked = (values[bins] for values in estimates)
            before, after, bleed = power(track), power(second), self.bleed[bins] @ echoing
            for mask, energy, leak in zip(masks[:, bins], (before, after), (bleed, leaked), strict=True):
                own = across_frames(energy, 0.2) + QUIET
                np.divide(own, own + STRICTNESS * leak, out=mask)
            choices = before, before * masks[0, bins], power(first), after, after * masks[1, bins]
            cues = power(track - second), power(first - second), bleed, leaked
            for row, values in zip(powers, (*choices, *cues), strict=True):
                values.mean(0, out=row[band])

        each(measure, _bands(shape[0]))
        powers += QUIET
        return Options(estimates, masks, powers)

    def features(self, powers: Array) -> Array:
        """Mostly logarithms of a power over the track's own, so that its level matters little."""
        track, masked, first, second, gated, removed, disputed, bleed, leaked = powers
        levelled = track * self.gains[:, None]
        rivals = self.layout.leaks & self.layout.has_role("close")
        loudest = np.stack([levelled[:, row].max(1, initial=0) for row in rivals], 1) / self.gains[:, None] + QUIET
        heard = by_band(self.bleed) @ track + QUIET
        ratios = [
            values / track
            for values in (second, removed, disputed, masked, gated, first, bleed, leaked, loudest, heard, self.usual)
        ]
        ratios += [loudest.sum(0) / track.sum(0), 100 * track]
        features = np.empty((track.shape[1], FEATURES, track.shape[2], BANDS), np.float32)
        rows = features.transpose(1, 3, 0, 2)
        for row, ratio in zip(rows, ratios, strict=False):
            row[:] = np.log(ratio) / 4
        rows[-2] = ((track - second - removed) / np.sqrt(second * removed)).clip(-2, 2)  # twice their cosine
        rows[-1] = self.layout.has_role("room")[:, None]
        return features


def predict(features: Array, w: Weights) -> Array:
    """The share of each choice, `(CHOICES, frames, BANDS)`, from a channel's features."""
    h = convnet.blocks((features.reshape(FEATURES, -1).T @ w["in"]).reshape(*features.shape[1:], -1), w)
    logits = w["out"].T @ h.reshape(-1, h.shape[2]).T
    odds = np.exp((logits - logits.max(0)).clip(-30, 0))
    return (odds / odds.sum(0)).reshape(-1, *h.shape[:2])


def by_band(values: Array) -> Array:
    """The mean over each band's bins, along the first axis; 0 for a band that the rate leaves out."""
    means = np.zeros((BANDS, *values.shape[1:]), np.float32)
    for band in _bands(len(values)):
        means[band] = values[_bins(band)].mean(0)
    return means


def _bands(bins: int) -> range:
    return range(np.searchsorted(EDGES, bins))


def _bins(band: int) -> slice:
    """The last band takes all above 8 kHz too."""
    return slice(EDGES[band], EDGES[band + 1] if band + 1 < BANDS else None)
