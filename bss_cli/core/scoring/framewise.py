"""BSS Eval v4: distortion filters from the whole track, and the median of the scores of its windows.

F.-R. Stöter, A. Liutkus and N. Ito, "The 2018 Signal Separation Evaluation Campaign", 2018. The windows, and which
of them count as silent, are those of museval 0.4.1.
"""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.scoring.correlations import padded_spectra
from bss_cli.core.scoring.metrics import own_systems, ratio
from bss_cli.core.scoring.projection import projection_filters
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Recording

WINDOW_SECONDS = 1
SCORES = ("sdr", "isr", "sir", "sar")


def median_scores(
    signals: Recording,
    correlations: Array,
    channels: int,
    pairs: Sequence[tuple[int, int]],
    must_sound: Sequence[int],
    progress: Progress,
) -> list[dict[str, float]] | None:
    """The scores of each `(reference, estimate)`, or None if no window counts.

    `signals` holds `channels` rows for each reference, and then for each estimate. A window does not count where one
    of the signals `must_sound` is silent.
    """
    rows, taps, _ = correlations.shape
    window = min(WINDOW_SECONDS * signals.rate, signals.samples)
    size = fast_length(window + taps - 1)
    estimates = sorted({j for _, j in pairs})

    def responses(filters: Array, estimate: int) -> Array:
        """`(reference rows, channels, bins)`"""
        wanted = filters[..., estimate * channels : (estimate + 1) * channels]
        return padded_spectra(wanted.mT, size)

    of_all = projection_filters(correlations[None])[0]
    of_own = projection_filters(own_systems(correlations, channels))
    from_all = {j: responses(of_all, j) for j in estimates}
    from_own = [responses(of_own[k], j) for k, j in pairs]

    def scores(start: int) -> Array | None:
        """`(pairs, SCORES)`. Each window is filtered alone, with the filters' tails, so Parseval gives its energies."""
        audio = signals.read(start, start + window).reshape(-1, channels, window)
        if not all(audio[index].sum(0).any() for index in must_sound):
            return None
        true, found = np.split(padded_spectra(audio, size), [rows // channels])
        explained = {j: _filtered(true.reshape(rows, -1), from_all[j]) for j in estimates}
        decomposed = (
            (true[k], _filtered(true[k], own), explained[j], found[j])
            for (k, j), own in zip(pairs, from_own, strict=True)
        )
        return np.array([_ratios(*parts, size) for parts in decomposed])

    starts = range(0, signals.samples - window + 1, window)  # A last part of a window is left out.
    counted = []
    for number, each in enumerate(in_order(scores, starts), 1):
        if each is not None:
            counted.append(each)
        progress(number / len(starts))
    if not counted:
        return None
    return [dict(zip(SCORES, medians, strict=True)) for medians in np.median(counted, axis=0).tolist()]


def _filtered(spectra: Array, responses: Array) -> Array:
    total = spectra[0] * responses[0]
    for spectrum, response in zip(spectra[1:], responses[1:], strict=True):
        total += spectrum * response
    return total


def _ratios(true: Array, target: Array, explained: Array, estimate: Array, size: int) -> Array:
    """SDR, ISR, SIR and SAR, from the spectra of a reference, of its estimate and of the estimate's projections."""
    wanted = [true, true, target, explained]
    unwanted = [estimate - true, target - true, explained - target, estimate - explained]
    return ratio(*(np.array([_energy(spectra, size) for spectra in side]) for side in (wanted, unwanted)))


def _energy(spectra: Array, size: int) -> float:
    """Up to a constant. A real signal's spectrum has each bin twice, except at 0 Hz and at half the rate."""
    single = spectra[:, :: size // 2] if size % 2 == 0 else spectra[:, :1]
    return float(2 * np.vdot(spectra, spectra).real - np.vdot(single, single).real)
