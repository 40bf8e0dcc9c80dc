"""How the lag changes from one second to another, to a microsecond, whoever is talking.

The lag itself includes the sound's travel, which differs from talker to talker. But the cross-spectrum of a block is
a signature of where its sound came from, and two blocks with one signature differ only by the clocks' phase slope.
Correlating two signatures is known as double cross-correlation (DXCP).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power, spans
from bss_cli.core.pipeline.align.views import RATE, band, phases, samples_of
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.gcc import gcc_peaks
from bss_cli.core.signal.levels import STEADY
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

FRAME, FRAMES = 2048, 8
BLOCK = FRAMES * FRAME // 2
STFT = Stft(FRAME // 2, 2)
MIN_COHERENCE = 0.15  # unrelated tracks have about 1 / FRAMES
LOUD_DB, UNHEARD_DB = 15, 20  # under a track's loud blocks: what is still loud, and how much further down the other is
BATCH = 8  # blocks that are measured at a time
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
    levels: Array  # of the reference and the track, in dB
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

    def best(some: Sequence[tuple[int, Sequence[int]]]) -> list[Block]:
        tried = _blocks(reference, track, [(start, shift) for start, shifts in some for shift in shifts])
        return [max(islice(tried, len(shifts)), key=lambda block: block.coherence) for _, shifts in some]

    batches = in_order(best, (plan[slice(*span)] for span in spans(len(plan), BATCH)))
    rows, links, levels = list[tuple[float, ...]](), [np.zeros((5, 0))], list[tuple[float, ...]]()
    memory, sparsity = dict[int, Block](), min(1 + len(plan) // DENSE_BLOCKS, MAX_SPARSITY)
    for done, block in enumerate(chain.from_iterable(batches), 1):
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


def _blocks(reference: Recording, track: Recording, places: Sequence[tuple[int, int]]) -> Iterator[Block]:
    """`places` has where each starts in the reference, and its shift."""

    def spectra(view: Recording, starts: Array) -> Array:
        audio = [samples_of(view, start - FRAME // 4, BLOCK + FRAME // 2) for start in starts.tolist()]
        return STFT.transform(np.array(audio))

    (starts, shifts), kept = np.transpose(places), band(STFT)
    both = np.array([spectra(reference, starts), spectra(track, starts + shifts)])  # (2, blocks, frames, bins)
    heard = power(both) + TINY
    cross = phases(both[1], STFT) * phases(both[0], STFT).conj() * ~_is_hum(heard).any(0)
    mean = cross.mean(1)
    signatures = mean * np.abs(mean)  # Bins that hold only noise count for less.
    signatures /= np.linalg.norm(signatures, axis=1, keepdims=True) + TINY
    levels = 10 * np.log10(heard[..., kept].mean((2, 3)))
    # The gain is read in the frame that has the least of other sounds.
    clearest = np.log10(heard[:, np.arange(len(starts)), np.vecdot(signatures[:, None], cross).real.argmax(1)])
    gains = 10 * np.vecdot(clearest[1] - clearest[0], power(signatures))
    lags, peaks = gcc_peaks(signatures, RATE, signed=True)
    # In a reverberant room no path may stand out, but the mean group delay is there.
    delays = -np.angle(np.vecdot(signatures[:, :-1], signatures[:, 1:])) * FRAME / (2 * np.pi * RATE)
    times, lags, coherences = (starts + BLOCK / 2) / RATE, np.where(peaks, lags, delays), power(mean[:, kept]).mean(1)
    return map(Block, times, shifts / RATE, signatures, lags, peaks, coherences, levels.T, gains)


def _is_hum(heard: Array) -> Array:
    """Where the powers `(..., frames, bins)` hold only a steady tone. Hum would match hum at any lag."""
    first = second = third = np.full_like(heard[..., :1, :], np.inf)
    for frame in np.split(heard, heard.shape[-2], -2):  # The three quietest, by insertion, since sorting is slow.
        third = np.minimum(third, np.maximum(second, frame))
        first, second = np.minimum(first, frame), np.minimum(second, np.maximum(first, frame))
    return (first > STEADY * (first + second + third) / 3) & (heard < 2 * first)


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
