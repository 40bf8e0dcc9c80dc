"""Winter et al.'s model and estimator, with the cepstra that make each frame most likely under a prior on speech.

The model, but not this cost, is that of
S. Winter, W. Kellermann, H. Sawada and S. Makino, "Underdetermined source separation by ICA and homomorphic signal
processing", International Workshop on Acoustic Echo and Noise Control (IWAENC), 2006.
"""

from functools import partial

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cepstral.cepstrum import Statistics, basis, speech_statistics
from bss_cli.core.models.cepstral.circulant import Mixing, Precision
from bss_cli.core.models.cepstral.framewise import short_filters
from bss_cli.core.models.cepstral.search import Search, curvature
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import CepstralMlOptions

KEY_FRAMES = 3  # one frame in so many gets the full search
TOLERANCE = 0.3  # on the change in a frame's cost


def fit(problem: Problem, options: CepstralMlOptions) -> Fit:
    """A preconditioned gradient search. The prior keeps the cepstra like speech, so they need no bounds."""
    # Eq. 19 ties a frame's end to its start; a gap in the circle loosens that tie.
    gap = 2 * (options.frame // 16)
    mixing = Mixing(short_filters(problem, options.frame), options.regulariser, options.frame, gap)
    prior = speech_statistics(problem.training, problem.centred.rate, options.coefficients)
    preconditioner = np.linalg.inv(curvature(mixing, prior))
    search = Search(
        mixing,
        partial(cost, mixing, prior),
        prior.mean,
        preconditioner,
        options.iterations,
        tolerance=TOLERANCE,
        key_frames=KEY_FRAMES,
    )
    return search.fit(problem)


def cost(mixing: Mixing, prior: Statistics, cepstra: Array, x: Array) -> tuple[Array, Array]:
    """Each frame's negative log posterior, (X'CX - log det C) / 2 plus the Gaussian prior's term, and its gradient."""
    cosines = basis(cepstra.shape[-1], mixing.size)
    r = np.exp(cepstra @ cosines)
    c = Precision(mixing, r)
    z = c.times(x)
    prior_gradient = (cepstra - prior.mean) @ np.linalg.inv(prior.covariance)
    value = (
        mixing.total((x.conj() * z).real) - c.log_det + np.sum(prior_gradient * (cepstra - prior.mean), (1, 2))
    ) / 2
    # With u = H'CX, the gradient in R is (H'CH - u u') / 2.
    slope = (c.diagonal() - np.abs(mixing.back(z)) ** 2) / 2
    return value, (slope * r * mixing.copies) @ cosines.T + prior_gradient
