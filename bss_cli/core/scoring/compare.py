"""Score one item: check its tracks, measure every pair in one pass, and pair estimates with references."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.scoring.checks import check_counts, check_size, common_channels, common_length
from bss_cli.core.scoring.metrics import Measures, dependent, measure
from bss_cli.core.scoring.pairing import best_assignment, by_name
from bss_cli.core.scoring.results import (
    CEILING,
    LONE_REFERENCE,
    SILENT_ESTIMATE,
    SILENT_REFERENCE,
    Item,
    Scores,
    Source,
)
from bss_cli.core.scoring.tracks import Rows, Track, channel_table, pair_across_channels
from bss_cli.errors import InputError
from bss_cli.options.evaluate import CompareOptions


def compare(
    name: str,
    references: Sequence[Track],
    estimates: Sequence[Track],
    mixture: Track | None,
    options: CompareOptions,
    progress: Progress = no_progress,
) -> Item:
    check_counts(len(references), len(estimates))
    tracks = [*references, *estimates, *([mixture] if mixture else [])]
    samples = common_length(tracks, options.trim)
    multichannel = any(estimate.recording.channels > 1 for estimate in estimates)
    metric, taps = options.resolved(multichannel)
    pairs, paired_by = by_name([r.name for r in references], [e.name for e in estimates]), "name"

    # An image counts by `width` channels from the first; anything else by one, which the table gives.
    width = common_channels(tracks) if metric == "images" and multichannel else 1
    table = np.zeros((len(references), len(estimates)), int)
    if width == 1:
        table = channel_table(references, estimates, mixture, options.channel)
    if pairs is None and _pairing_decides_channels(references, estimates, table):
        pairs, paired_by = pair_across_channels(references, estimates, table, samples), "si_sdr"
    starts = _first_channels(references, estimates, mixture, table, pairs)
    signals = Rows([(track, range(start, start + width)) for track, start in starts], samples)
    check_size(len(references) * width, signals.channels, taps, samples)
    measures = measure(signals, len(references), width, taps, metric == "images", progress)
    _refuse_dependent(references, measures.gram, samples * width)
    if pairs is None:
        pairs, paired_by = _pair_by_score(measures, len(estimates))

    sources = []
    for k, j in enumerate(pairs):
        channel = int(table[k, j]) + 1 if width < references[k].recording.channels else None
        untouched = _scores(measures, k, starts.index((mixture, table[k, j])) - len(references)) if mixture else None
        reason = _reason(measures, k, j, references[k], channel)
        sources.append(
            Source(references[k].label, estimates[j].label, _scores(measures, k, j), channel, reason, untouched)
        )
    spare = tuple(estimate.label for j, estimate in enumerate(estimates) if j not in pairs)
    notes = _notes(tracks, samples, width, options)
    return Item(name, metric, taps, tuple(sources), paired_by, spare, signals.rate, samples, notes)


def _first_channels(
    references: Sequence[Track],
    estimates: Sequence[Track],
    mixture: Track | None,
    table: Array,
    pairs: list[int] | None,
) -> list[tuple[Track, int]]:
    """What to measure: the references, the estimates, and the mixture once for each channel that is in use."""
    partners = pairs or list(range(len(references)))  # While the pairs are open, any pairs give the same channels.
    return [
        *((reference, table[k, partners[k]]) for k, reference in enumerate(references)),
        *((estimate, table[partners.index(j) if j in partners else 0, j]) for j, estimate in enumerate(estimates)),
        *((mixture, channel) for channel in sorted(set(table.flat)) if mixture),
    ]


def _pairing_decides_channels(references: Sequence[Track], estimates: Sequence[Track], table: Array) -> bool:
    lines = zip((*references, *estimates), (*table, *table.T), strict=True)
    return any(track.recording.channels > 1 and np.ptp(line) > 0 for track, line in lines)


def _refuse_dependent(references: Sequence[Track], gram: Array, values: int) -> None:
    rounding = np.array([values * reference.recording.resolution**2 / 2 for reference in references])
    if alike := [references[k].origin for k in dependent(gram, rounding)]:
        raise InputError(
            f"of the references {', '.join(alike[:-1])} and {alike[-1]}, one is a copy or a sum of the rest, "
            "so interference cannot be told from the target; take it out"
        )


def _pair_by_score(measures: Measures, estimates: int) -> tuple[list[int], str]:
    """By best mean SIR, or SDR for a lone reference. A silent estimate is the last choice of a sounding reference."""
    sounding, heard = np.diag(measures.gram)[:, None] > 0, measures.estimate_energy[:estimates] > 0
    score = "sir" if sounding.sum() > 1 else "sdr"
    worth = measures.decibels[score][:, :estimates] + 1e-6 * measures.decibels["sdr"][:, :estimates]  # breaks ties
    return best_assignment(np.where(sounding, np.where(heard, worth, -2 * CEILING), 1e-3 * ~heard)), score


def _scores(measures: Measures, reference: int, estimate: int) -> Scores:
    energy = np.diag(measures.gram)
    if not (energy[reference] and measures.estimate_energy[estimate]):
        return Scores()
    existing = (score for score in measures.decibels if score != "sir" or np.count_nonzero(energy) > 1)
    return Scores(**{score: float(measures.decibels[score][reference, estimate]) for score in existing})


def _reason(measures: Measures, k: int, estimate: int, reference: Track, channel: int | None) -> str | None:
    energy = np.diag(measures.gram)
    if not energy[k]:
        # One that sounds elsewhere is not excused from a gate.
        part = f"on channel {channel}" if channel and not reference.energy[channel - 1] else "up to where it is cut"
        return f"{SILENT_REFERENCE} {part}" if reference.energy.any() else SILENT_REFERENCE
    if not measures.estimate_energy[estimate]:
        return SILENT_ESTIMATE
    return LONE_REFERENCE if np.count_nonzero(energy) == 1 else None


def _notes(tracks: Sequence[Track], samples: int, width: int, options: CompareOptions) -> tuple[str, ...]:
    notes = []
    if (longest := max(track.recording.samples for track in tracks)) > samples:
        notes.append(f"cut to the shortest length, {samples} samples, from as many as {longest}")
    if options.channel and width > 1:
        notes.append("images count by every channel, so --channel has no use")
    elif options.channel and any(track.channel not in (None, options.channel) for track in tracks):
        notes.append(f"the channels in the estimates' report.json come before --channel {options.channel}")
    return tuple(notes)
