"""Learning the SCMs of sources that keep still, from rough estimates of them."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power
from bss_cli.core.kernels.chunks import chunks, transformed
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.models.interface import has_settled
from bss_cli.core.models.local_gaussian.covariances import scms_in_basis
from bss_cli.core.models.local_gaussian.estimation import Estimation
from bss_cli.core.models.local_gaussian.rendering import Scms
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.basis import Basis

WARM_UP = 3  # steps on the variances alone
STRONG = 0.95  # the share of the energy in the bins that are learnt to the end; they reach 4 kHz at least
FAINT_ITERATIONS = 5  # for the bins above those
TOLERANCE = 0.004


def masked_covariances(x: Array, rough: Array) -> Array:
    """`(bins, sources, mics, mics)`: the covariance of x over the points that each source owns.

    `rough` holds spectra of the sources in the lowest bins. Above those, each keeps its share of the octave below.
    """
    masks = power(rough) + TINY
    masks /= masks.sum(1, keepdims=True)
    above = masks[len(masks) // 2 :].mean(0)
    masks = np.concatenate([masks, np.broadcast_to(above, (len(x) - len(masks), *above.shape))])

    def scatter(f: slice) -> Array:
        return (x[f, None] * masks[f, :, None]) @ adjoint(x[f, None])

    return np.concatenate(each(scatter, chunks(x.shape, masks.shape[1])))


def learn_scms(
    x: Array,
    start: tuple[Array, Array | None],
    dimensions: int,
    smoothing: Smoothing,
    iterations: int,
    progress: Progress,
) -> tuple[Scms, list[float]]:
    """Maximum likelihood on spectra x, which are overwritten. Also returns the cost by iteration.

    `start` holds the sources' covariances at the mics, and those of any noise.
    """
    basis = Basis.of(x, dimensions)
    scm, noise_power = scms_in_basis(*start, basis)
    first = Scms(list(range(scm.shape[1])), basis, scm, noise_power)
    energy = np.cumsum(power(basis.colour).sum((1, 2)))
    strong = max(int(np.searchsorted(energy, STRONG * energy[-1])) + 1, min(2 * smoothing.band, len(x) // 2))
    x = transformed(basis.whiten, x)
    estimation = Estimation(x, scm, smoothing, first.guide(x))
    estimation.infer(WARM_UP)
    cost, by_bin = list[float](), np.empty(len(x))
    while len(cost) < iterations and not has_settled(cost, TOLERANCE):
        if len(cost) == FAINT_ITERATIONS:
            scm = estimation.scm
            estimation.narrow(strong)
        latest = estimation.learn()
        by_bin[: len(latest)] = latest
        cost.append(float(by_bin.mean()))
        progress(1 - 0.85 ** len(cost))
    learnt = estimation.scm
    return Scms(first.stems, basis, np.concatenate([learnt, scm[len(learnt) :]]), noise_power), cost
