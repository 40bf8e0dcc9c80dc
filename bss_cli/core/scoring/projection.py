"""The projection of estimates on the span of delayed references, from correlations alone.

BSS Eval is usually computed by solving one dense system of `signals * taps` unknowns. The Schur recursion solves it
in `taps` small steps and never builds it. Its backward prediction errors are orthonormal, so an estimate's projection
is the sum of its shares in them.

Correlations are `(systems, references, taps, references + estimates)`, each system as `correlate` lays it out.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.scoring.schur import Errors, IndefiniteError, doubling, steps

ROUNDING = 1e-15  # of the norm; for speech that is about 130 dB under the reference
# A window's edges excite bands that the whole track leaves empty, so scores by window depend on the filters there too.
FILTER_ROUNDING = 1e-19
MAX_PLAIN_TAPS = 1024  # past this, doubling is quicker than single steps
PLAIN_START = 128  # steps before doubling; the first are the ill-conditioned ones, which an FFT would round badly


def projected_energy(correlations: Array) -> Array:
    """`(systems, estimates)`: the energy of each estimate's projection."""
    return _with_least_loading(_energy, correlations, ROUNDING)


def projection_filters(correlations: Array) -> Array:
    """`(systems, references, taps, estimates)`: the filters that turn the references into each projection."""
    systems, references, taps, _ = correlations.shape
    # The recursion filters each column by the predictors, so columns that hold an impulse read the predictors out.
    impulses = np.zeros((systems, references, 2 * taps - 1, references))
    impulses[:, :, taps - 1] = np.eye(references)
    padded = np.pad(correlations, [(0, 0), (0, 0), (0, taps - 1), (0, 0)])
    return _with_least_loading(_filters, np.concatenate([padded, impulses], axis=-1), FILTER_ROUNDING)


def _energy(start: Errors) -> Array:
    errors, energy = start, np.sum(start.shares**2, axis=1)
    for errors in steps(start, start.lags - 1 if start.lags <= MAX_PLAIN_TAPS else PLAIN_START):
        energy += np.sum(errors.shares**2, axis=1)
    if errors.lags > 1:
        energy += np.sum(doubling(errors) ** 2, axis=1)
    return energy


def _filters(errors: Errors) -> Array:
    references, taps = errors.references, (errors.lags + 1) // 2

    def term(errors: Errors) -> Array:
        predictor = errors.backward[:, :, taps - 1 :: -1, -references:].reshape(-1, references, taps * references)
        return predictor.mT @ errors.shares[..., :-references]

    filters = sum(map(term, steps(errors, taps - 1)), start=term(errors))
    return filters.reshape(len(filters), taps, references, -1).swapaxes(1, 2)


def _with_least_loading(solve: Callable[[Errors], Array], correlations: Array, rounding: float) -> Array:
    """Panned or band-limited references are singular, so each gets white noise that is just above rounding."""
    references = correlations.shape[1]
    power = np.einsum("spp->sp", correlations[:, :, 0, :references])
    level = np.sqrt(np.where(power > 0, power, 1))[..., None, None]
    unit = correlations / level
    unit[..., :references] /= level.swapaxes(1, 3)
    sizes = np.abs(unit[..., :references]).sum(2)
    loading = rounding * max((sizes.sum(1) + sizes.sum(2)).max(), 1)  # The sums bound the whole system's norm.
    while True:
        with suppress(IndefiniteError):
            white = _whitened(unit, loading)
            return solve(Errors(white, white))
        loading *= 10


def _whitened(unit: Array, loading: float) -> Array:
    """The correlations of loaded references that span the same signals, and are orthonormal at lag 0."""
    systems, references = unit.shape[:2]
    strengths, axes = np.linalg.eigh(unit[:, :, 0, :references])
    whitening = axes.mT / np.sqrt(np.maximum(strengths, 0) + loading)[..., None]
    white = (whitening @ unit.reshape(systems, references, -1)).reshape(unit.shape)
    white[..., :references] = white[..., :references] @ whitening.mT[:, None]
    white[:, :, 0, :references] = np.eye(references)
    return white
