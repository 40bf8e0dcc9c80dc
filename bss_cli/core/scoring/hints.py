"""Whether a low score comes from a lag or a gain, which are faults of a pipeline and not of a separation."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.scoring.metrics import ratio
from bss_cli.core.signal.recording import Recording

MAX_SI_SDR = 30.0  # dB; a better estimate is not searched for a lag
MIN_RISE = 2.0  # dB that mending the fault must add
MIN_MENDED = 3.0  # dB that the mended estimate must reach
PROBE = 1 << 14  # samples; lags of up to half of this are found
MAX_PROBES = 16


def lag_hint(reference: Recording, estimate: Recording, si_sdr: float) -> str | None:
    """Words such as `is 20 samples (1.25 ms) early`, and what the estimate would score in step."""
    if si_sdr > MAX_SI_SDR or not (lag := _likely_lag(reference, estimate)):
        return None
    true, whole, overlap = _products(reference, estimate, lag)
    aligned = float(ratio(overlap**2, true * whole - overlap**2))
    if not _explains(si_sdr, aligned):
        return None
    amount = f"{abs(lag)} sample{'' if abs(lag) == 1 else 's'}"
    if reference.rate:
        amount += f" ({1000 * abs(lag) / reference.rate:.3g} ms)"
    return (
        f"is {amount} {'late' if lag > 0 else 'early'}; in step, its SI-SDR would be {aligned:.1f} dB, not {si_sdr:.1f}"
    )


def gain_hint(best_gain: float, sdr: float, si_sdr: float) -> str | None:
    """For an SDR that forgives no gain. `best_gain` brings the estimate nearest to its reference."""
    if not _explains(sdr, si_sdr):
        return None
    excess = -20 * np.log10(abs(best_gain))
    faults = ["inverted"] if best_gain < 0 else []
    if best_gain > 0 or abs(excess) >= 0.05:
        faults.append(f"{abs(excess):.1f} dB too {'loud' if excess > 0 else 'quiet'}")
    return (
        f"is {' and '.join(faults)} (it needs a gain of {best_gain:.3g}); SI-SDR forgives that, and is {si_sdr:.1f} dB"
    )


def _explains(score: float, mended: float) -> bool:
    return mended >= max(score + MIN_RISE, MIN_MENDED)


def _likely_lag(reference: Recording, estimate: Recording) -> int:
    """The samples by which the estimate is late, from a few stretches. It is 0 unless that would clearly fit better."""
    count = int(np.clip(reference.samples // (4 * PROBE), 2, MAX_PROBES))
    size, reach = 3 * PROBE // 2, PROBE // 2
    cross, true, whole = np.zeros(size // 2 + 1, complex), np.zeros(()), np.zeros(())
    for start in np.linspace(0, max(reference.samples - PROBE, 0), 2 * count + 1, dtype=int)[1::2].tolist():
        wanted, found = reference.read(start, start + PROBE), estimate.read(start, start + PROBE)
        cross += np.sum(np.fft.rfft(wanted, size).conj() * np.fft.rfft(found, size), axis=0)
        true, whole = true + np.vdot(wanted, wanted), whole + np.vdot(found, found)
    lags = np.r_[0 : reach + 1, -reach:0]
    explained = np.fft.irfft(cross, size)[lags] ** 2
    best = explained.argmax()
    si_sdr = ratio(explained, true * whole - explained)
    return int(lags[best]) if si_sdr[best] > si_sdr[0] + MIN_RISE / 2 else 0


def _products(reference: Recording, estimate: Recording, lag: int) -> Array:
    """The reference's energy, that of the estimate moved back by `lag`, and their inner product, where both exist."""
    first = max(-lag, 0)
    sums = np.zeros(3)
    for start, stop in spans(reference.samples - abs(lag), 1 << 16):
        wanted = reference.read(first + start, first + stop)
        found = estimate.read(first + start + lag, first + stop + lag)
        sums += np.vdot(wanted, wanted), np.vdot(found, found), np.vdot(wanted, found)
    return sums
