"""What cannot be scored, and why."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.scoring.tracks import Track
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, MAX_SOURCES, over_limit

MAX_ESTIMATES = 2 * MAX_SOURCES
MAX_CORRELATIONS = 10_000_000  # reference signals x all signals x taps, which sets the memory: about 1 GB


class MissingError(InputError):
    """An estimate is not there, or nothing is. Under a gate this is a failure of the gate."""


def check_counts(references: int, estimates: int) -> None:
    if references > MAX_SOURCES:
        raise InputError(over_limit(f"{references} references", f"{MAX_SOURCES} sources"))
    if estimates > MAX_ESTIMATES:
        raise InputError(over_limit(f"{estimates} estimates", f"{MAX_ESTIMATES}, twice that of {MAX_SOURCES} sources"))


def check_enough(references: int, estimates: int) -> None:
    if estimates < references:
        raise MissingError(f"fewer estimates ({estimates}) than references ({references}); each reference needs one")


def common_length(references: Sequence[Track], others: Sequence[Track], trim: bool) -> int:
    first, tracks = references[0], [*references, *others]
    for track in tracks:
        audio = track.recording
        if audio.samples == 0:
            raise InputError(f"{track.origin} has no samples")
        if audio.channels > MAX_CHANNELS:
            raise InputError(over_limit(f"{track.origin}: {audio.channels} channels", MAX_CHANNELS))
        if audio.rate > MAX_RATE:
            raise InputError(over_limit(f"{track.origin}: {audio.rate} Hz", f"{MAX_RATE} Hz"))
        if audio.rate != first.recording.rate:
            raise InputError(
                f"{track.origin} is at {audio.rate} Hz, but {first.origin} is at {first.recording.rate} Hz; "
                "resample one of them"
            )
        if audio.samples != first.recording.samples and not trim:
            advice = "evaluate's `trim` cuts them to the shorter"
            if track in references:
                advice = f"if each file is a clip of its own, use `layout=flat`; if they are one mixture's, {advice}"
            lengths = f"{track.origin} has {audio.samples} samples, but {first.origin} has {first.recording.samples}"
            raise InputError(f"{lengths}; {advice}")
    return min(track.recording.samples for track in tracks)


def common_channels(tracks: Sequence[Track]) -> int:
    first = tracks[0]
    for track in tracks:
        if track.recording.channels != first.recording.channels:
            raise InputError(
                f"images need equal channels, but {track.origin} has {track.recording.channels} "
                f"and {first.origin} has {first.recording.channels}; `metric=sources` scores one channel"
            )
    return first.recording.channels


def check_size(references: int, signals: int, taps: int, samples: int) -> None:
    """`references` and `signals` count channels; the second includes the first."""
    if references * signals * taps > MAX_CORRELATIONS:
        needed = f"{references} reference channels at {taps} taps need {references * signals * taps:,} correlations"
        advice = f"use `taps={MAX_CORRELATIONS // (references * signals)}` or fewer"
        raise InputError(over_limit(f"{needed}, which", f"{MAX_CORRELATIONS:,}", advice))
    if references * taps >= samples + taps - 1:
        raise InputError(
            f"{samples} samples is too short to score: {references} reference channels through {taps} taps "
            "can match any estimate; use longer audio or fewer `taps`"
        )


def check_independent(references: Sequence[Track], gram: Array, values: int) -> None:
    """`gram` holds the references' inner products, each over so many `values`."""
    rounding = np.array([values * reference.recording.resolution**2 / 2 for reference in references])
    if alike := [references[k].origin for k in _dependent(gram, rounding)]:
        raise InputError(
            f"of the references {', '.join(alike[:-1])} and {alike[-1]}, one is a copy or a sum of the rest, "
            "so interference cannot be told from the target; take it out"
        )


def _dependent(gram: Array, noise: Array) -> list[int]:
    """The references that are a copy or a weighted sum of each other, to within 60 dB or their `noise` energy."""
    sounding = np.flatnonzero(np.diag(gram))
    energy = np.diag(gram)[sounding]
    strengths, axes = np.linalg.eigh(gram[np.ix_(sounding, sounding)] / np.sqrt(np.outer(energy, energy)))
    vanishing = strengths < np.clip((noise[sounding] / energy) @ axes**2, 1e-6, 1e-3)
    return [int(k) for k in sounding[np.sum(axes[:, vanishing] ** 2, axis=1) > 1e-6]]
