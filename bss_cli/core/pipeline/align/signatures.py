"""How the lag changes from one second to another, to a microsecond, whoever is talking.

The lag itself includes the sound's travel, which differs from talker to talker. But the cross-spectrum of a block is
a signature of where its sound came from, and two blocks with one signature differ only by the clocks' phase slope.
Correlating two signatures is known as double cross-correlation (DXCP).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power
from bss_cli.core.pipeline.align.views import RATE, band, hann, phases, samples_of, short_time_spectra
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.recording import Recording

FRAME, FRAMES = 2048, 8
BLOCK = FRAMES * FRAME // 2
WINDOW = hann(FRAME)
MIN_COHERENCE = 0.15  # unrelated tracks have about 1 / FRAMES
STEADY = 1.5  # the power of the third quietest frame over that of the quietest, in a bin that holds a tone
MIN_SCORE = 6.0  # standard deviations, for a correlation's peak to count
REMEMBERED = 24  # earlier blocks that each one is compared with
# Past so many blocks, each is compared with the recent ones and a share of the rest, so that the links stay few.
DENSE_BLOCKS, RECENT, MAX_SPARSITY = 2000, 3, 6


class Block(NamedTuple):
    time: float  # of its middle in the reference, in seconds
    shift: float  # the lag at which the track was read
    signature: Array  # (bins,), of unit length
    coherence: float
    levels: tuple[float, float]  # of the reference and the track, in dB
    gain: float  # of what they share, from the reference to the track, in dB


@dataclass(frozen=True)
class Evidence:
    """The blocks in which two tracks share sound, and links between those that have one signature. In seconds."""

    times: Array  # (blocks,)
    lags: Array  # (blocks,) of the strongest path, by GCC-PHAT
    peaks: Array  # (blocks,) that path's height: negative if inverted, and zero if no path stands out
    gains: Array  # (blocks,) in dB
    balance: float  # how much louder the track's loud blocks are than the reference's, in dB
    earlier: Array  # (links,) indices of blocks
    later: Array
    changes: Array  # (links,) of the lag, from the earlier block to the later
    similarity: Array  # (links,) up to 1

    @property
    def spans(self) -> Array:
        return self.times[self.later] - self.times[self.earlier]

    @cached_property
    def weights(self) -> Array:
        """Of each link: the inverse variance of a phase, given its coherence."""
        squared = np.minimum(self.similarity, 0.97) ** 2
        return squared / (1 - squared)


def measure(
    reference: Recording, track: Recording, plan: Sequence[tuple[int, Sequence[int]]], progress: Progress = no_progress
) -> Evidence:
    """`plan` holds where each block starts in the reference, and the lags to try for it, in samples of low views."""

    def best(item: tuple[int, Sequence[int]]) -> Block:
        return max(_blocks(reference, track, *item), key=lambda block: block.coherence)

    rows, links, levels = list[tuple[float, ...]](), [np.zeros((4, 0))], [(-np.inf, -np.inf)]
    memory, sparsity = dict[int, Block](), min(1 + len(plan) // DENSE_BLOCKS, MAX_SPARSITY)
    for done, block in enumerate(in_order(best, plan), 1):
        levels.append(block.levels)
        if block.coherence >= MIN_COHERENCE:
            if memory:
                recent, older = list(memory)[-RECENT:], list(memory)[:-RECENT]
                compared = older[len(rows) % sparsity :: sparsity] + recent
                links.append(_links(len(rows), block, {index: memory[index] for index in compared}))
            memory[len(rows)] = block
            _forget_one(memory)
            (lag,), (peak,) = _peaks(block.signature[None], signed=True)
            if not peak:  # In a reverberant room no path may stand out, but the mean group delay is there.
                lag = -np.angle(np.vdot(block.signature[:-1], block.signature[1:])) * FRAME / (2 * np.pi * RATE)
            rows.append((block.time, block.shift + lag, peak, block.gain))
        progress(done / len(plan))
    times, lags, peaks, gains = np.reshape(rows, (-1, 4)).T
    earlier, later, changes, similarity = np.hstack(links)
    loud = np.sort(levels, axis=0)[-1 - len(plan) // 50]
    balance = float(loud[1] - loud[0]) if plan else 0.0
    return Evidence(times, lags, peaks, gains, balance, earlier.astype(int), later.astype(int), changes, similarity)


def _blocks(reference: Recording, track: Recording, start: int, shifts: Iterable[int]) -> Iterable[Block]:
    def spectra(view: Recording, first: int) -> Array:
        return short_time_spectra(samples_of(view, first - FRAME // 4, BLOCK + FRAME // 2), WINDOW)

    ours, kept = spectra(reference, start), band(FRAME)
    for shift in shifts:
        theirs = spectra(track, start + shift)
        heard = power(np.array([ours, theirs])) + TINY
        cross = phases(theirs) * phases(ours).conj() * ~_is_hum(heard).any(0)
        mean = cross.mean(0)
        signature = mean * np.abs(mean)  # Bins that hold only noise count for less.
        signature /= np.linalg.norm(signature) + TINY
        levels = 10 * np.log10(heard[..., kept].mean((1, 2)))
        clearest = heard[:, (cross @ signature.conj()).real.argmax()]  # the frame with the least of other sounds
        gain = 10 * float((np.log10(clearest[1]) - np.log10(clearest[0])) @ power(signature))
        coherence = float(power(mean[kept]).mean())
        yield Block((start + BLOCK / 2) / RATE, shift / RATE, signature, coherence, (levels[0], levels[1]), gain)


def _is_hum(heard: Array) -> Array:
    """Where the powers `(tracks, frames, bins)` hold only a steady tone. Hum would match hum at any lag."""
    ordered = np.sort(heard, axis=1)
    return (ordered[:, 2:3] < STEADY * ordered[:, :1]) & (heard < 2 * ordered[:, :1])


def _links(index: int, block: Block, memory: dict[int, Block]) -> Array:
    """`(4, links)`: the earlier and the later index, the change of lag, and the similarity."""
    changes, peaks = _peaks(block.signature * np.conj([other.signature for other in memory.values()]), signed=False)
    changes += [block.shift - other.shift for other in memory.values()]
    return np.array([list(memory), np.full(len(memory), index), changes, peaks])[:, peaks > 0]


def _forget_one(memory: dict[int, Block]) -> None:
    """Thin out the blocks where they lie densest for their age, so that links come in all lengths."""
    if len(memory) > REMEMBERED:
        indices = np.array(list(memory))
        room = (indices[2:] - indices[:-2]) / (indices[-1] - indices[1:-1] + 2)
        coherence = np.array([block.coherence for block in memory.values()])[1:-1]
        del memory[int(indices[1 + (room * coherence).argmin()])]


def _peaks(spectra: Array, *, signed: bool) -> tuple[Array, Array]:
    """The lag in seconds and the height of each row's peak. One that does not stand out has height zero."""
    size, rows = 2 * FRAME, np.arange(len(spectra))
    correlations = np.fft.irfft(spectra, size) * FRAME
    best = (np.abs(correlations) if signed else correlations).argmax(1)
    before, peak, after = (correlations[rows, (best + k) % size].astype(float) for k in (-1, 0, 1))
    # A cosine through the three samples has less bias than a parabola.
    turn = np.arccos(np.clip((before + after) / (2 * peak + TINY), -0.99, 0.9999))
    phase = np.arctan((after - before) / (2 * peak * np.sin(turn) + TINY))
    lags = ((best + FRAME) % size - FRAME + phase / turn) / (2 * RATE)
    clear = np.abs(peak) > MIN_SCORE * np.sqrt(power(spectra).sum(1) / 2)
    return lags, np.where(clear, peak / np.cos(phase), 0)
