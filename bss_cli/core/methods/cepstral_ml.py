"""Winter et al.'s model and estimator, with the cepstra that make each frame most likely under a prior on speech."""

from functools import partial

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cepstral.cepstrum import Statistics, basis, speech_statistics
from bss_cli.core.models.cepstral.circulant import Mixing, Precision
from bss_cli.core.models.cepstral.framewise import short_filters
from bss_cli.core.models.cepstral.search import Search, curvature
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import CepstralMlOptions


def fit(problem: Problem, options: CepstralMlOptions) -> Fit:
    # Eq. 19 ties a frame's end to its start; a gap in the circle loosens that tie.
    gap = 2 * (options.frame // 16)
    mixing = Mixing(short_filters(problem, options.frame), options.regulariser, options.frame, gap)
    prior = speech_statistics(problem.training, problem.centred.rate, options.coefficients)
    preconditioner = np.linalg.inv(curvature(mixing, prior))
    return Search(mixing, partial(cost, mixing, prior), prior.mean, preconditioner, options.iterations).fit(problem)


def cost(mixing: Mixing, prior: Statistics, cepstra: Array, x: Array) -> tuple[Array, Array]:
    """(X'CX - log det C) / 2 and a Gaussian prior on the cepstra; and the gradient."""
    cosines = basis(cepstra.shape[-1], mixing.size)
    r = np.exp(cepstra @ cosines)
    c = Precision(mixing, r)
    z = c.times(x)
    pull = (cepstra - prior.mean) @ np.linalg.inv(prior.covariance)
    value = (mixing.total((x.conj() * z).real) - c.log_det + np.sum(pull * (cepstra - prior.mean), (1, 2))) / 2
    # With u = H'CX, the gradient in R is (H'CH - u u') / 2.
    slope = (c.diagonal() - np.abs(mixing.back(z)) ** 2) / 2
    return value, (slope * r * mixing.copies) @ cosines.T + pull
