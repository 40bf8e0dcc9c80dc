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

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power
from bss_cli.core.pipeline.align.views import RATE, band, phases, samples_of, spectra_of
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.gcc import gcc_peaks
from bss_cli.core.signal.levels import holds_steady
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

FRAME, FRAMES = 2048, 8
BLOCK = FRAMES * FRAME // 2
STFT = Stft(FRAME // 2, 2)
MIN_COHERENCE = 0.15  # unrelated tracks have about 1 / FRAMES
LOUD_DB, UNHEARD_DB = 15, 20  # under a track's loud blocks: what is still loud, and how much further down the other is
REMEMBERED = 24  # earlier blocks that each one is compared with
# Past so many blocks, each is compared with the recent ones and a share of the rest, so that the links stay few.
DENSE_BLOCKS, RECENT, MAX_SPARSITY = 2000, 3, 6


class Block(NamedTuple):
    time: float  # of its middle in the reference, in seconds
    shift: float  # the lag at which the track was read
    signature: Array  # (bins,), of unit length
    lag: float  # of the strongest path, beyond `shift`
    peak: float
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
    unshared: Array  # (2,): the share of the loud blocks of the reference, and of the track, that the other lacks
    earlier: Array  # (links,) indices of blocks
    later: Array
    changes: Array  # (links,) of the lag, from the earlier block to the later
    similarity: Array  # (links,) up to 1
    echo_similarity: Array  # (links,) less what the direct paths give, which match between any two talkers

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

    rows, links, levels = list[tuple[float, ...]](), [np.zeros((5, 0))], list[tuple[float, ...]]()
    memory, sparsity = dict[int, Block](), min(1 + len(plan) // DENSE_BLOCKS, MAX_SPARSITY)
    for done, block in enumerate(in_order(best, plan), 1):
        levels.append((*block.levels, block.coherence))
        if block.coherence >= MIN_COHERENCE:
            if memory:
                recent, older = list(memory)[-RECENT:], list(memory)[:-RECENT]
                compared = older[len(rows) % sparsity :: sparsity] + recent
                links.append(_links(len(rows), block, {index: memory[index] for index in compared}))
            memory[len(rows)] = block
            _forget_one(memory)
            rows.append((block.time, block.shift + block.lag, block.peak, block.gain))
        progress(done / len(plan))
    times, lags, peaks, gains = np.reshape(rows, (-1, 4)).T
    earlier, later, *of_links = np.hstack(links)
    earlier, later = earlier.astype(int), later.astype(int)
    balance, unshared = _compared(np.array(levels)) if plan else (0.0, np.zeros(2))
    return Evidence(times, lags, peaks, gains, balance, unshared, earlier, later, *of_links)


def _compared(blocks: Array) -> tuple[float, Array]:
    """The `balance` and what is `unshared`, from each block's two levels and its coherence."""
    top = percentile(blocks.T[:2], 98)
    levels = blocks[:, :2] - top
    loud = levels > -LOUD_DB
    alone = loud & (levels - levels[:, ::-1] > UNHEARD_DB) & (blocks[:, 2:] < MIN_COHERENCE)
    return float(top[1] - top[0]), alone.sum(0) / loud.sum(0)


def _blocks(reference: Recording, track: Recording, start: int, shifts: Iterable[int]) -> Iterable[Block]:
    def spectra(view: Recording, first: int) -> Array:
        return spectra_of(samples_of(view, first - FRAME // 4, BLOCK + FRAME // 2), STFT)

    ours, kept = spectra(reference, start), band(STFT)
    for shift in shifts:
        theirs = spectra(track, start + shift)
        heard = power(np.array([ours, theirs])) + TINY
        cross = phases(theirs, STFT) * phases(ours, STFT).conj() * ~_is_hum(heard).any(0)
        mean = cross.mean(0)
        signature = mean * np.abs(mean)  # Bins that hold only noise count for less.
        signature /= np.linalg.norm(signature) + TINY
        levels = 10 * np.log10(heard[..., kept].mean((1, 2)))
        clearest = heard[:, (cross @ signature.conj()).real.argmax()]  # the frame with the least of other sounds
        gain = 10 * float((np.log10(clearest[1]) - np.log10(clearest[0])) @ power(signature))
        coherence = float(power(mean[kept]).mean())
        (lag,), (peak,) = gcc_peaks(signature[None], RATE, signed=True)
        if not peak:  # In a reverberant room no path may stand out, but the mean group delay is there.
            lag = -np.angle(np.vdot(signature[:-1], signature[1:])) * FRAME / (2 * np.pi * RATE)
        yield Block((start + BLOCK / 2) / RATE, shift / RATE, signature, lag, peak, coherence, tuple(levels), gain)


def _is_hum(heard: Array) -> Array:
    """Where the powers `(tracks, frames, bins)` hold only a steady tone. Hum would match hum at any lag."""
    quietest = np.sort(heard, axis=1)[:, :3]
    return holds_steady(quietest.swapaxes(1, 2))[:, None] & (heard < 2 * quietest[:, :1])


def _links(index: int, block: Block, memory: dict[int, Block]) -> Array:
    """`(5, links)`: the earlier and the later index, the change of lag, and the two similarities."""
    others = np.array([other.signature for other in memory.values()])
    changes, peaks = gcc_peaks(block.signature * others.conj(), RATE)
    sizes, others = np.abs(block.signature), np.abs(others)
    direct = np.abs([block.peak * other.peak for other in memory.values()]) / (sizes.sum() * others.sum(1))
    echoes = np.maximum(peaks - direct * (others @ sizes), 0)
    changes += [block.shift - other.shift for other in memory.values()]
    return np.array([list(memory), np.full(len(memory), index), changes, peaks, echoes])[:, peaks > 0]


def _forget_one(memory: dict[int, Block]) -> None:
    """Thin out the blocks where they lie densest for their age, so that links come in all lengths."""
    if len(memory) > REMEMBERED:
        indices = np.array(list(memory))
        room = (indices[2:] - indices[:-2]) / (indices[-1] - indices[1:-1] + 2)
        coherence = np.array([block.coherence for block in memory.values()])[1:-1]
        del memory[int(indices[1 + (room * coherence).argmin()])]
