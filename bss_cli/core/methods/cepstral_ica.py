"""Winter et al.'s experiment E3: each frame's cepstra are those that make the estimated sources most independent.

S. Winter, W. Kellermann, H. Sawada and S. Makino, "Underdetermined source separation by ICA and homomorphic signal
processing", International Workshop on Acoustic Echo and Noise Control (IWAENC), 2006.

This is the paper's own method, for short known filters. `cepstral-ml` and `narrowband` separate better.
"""

from functools import partial

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cepstral.cepstrum import basis, speech_statistics
from bss_cli.core.models.cepstral.circulant import Mixing, Precision
from bss_cli.core.models.cepstral.framewise import short_filters
from bss_cli.core.models.cepstral.search import Search, curvature
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import CepstralIcaOptions


def fit(problem: Problem, options: CepstralIcaOptions) -> Fit:
    """A gradient search within the bounds that clean speech gives each coefficient."""
    mixing = Mixing(short_filters(problem, options.frame), options.regulariser, options.frame)
    speech = speech_statistics(problem.training, problem.centred.rate, options.coefficients)
    # The bounds hold the shape of a spectrum, and leave its level free to follow the talker.
    lower, upper = np.r_[-np.inf, speech.lower[1:]], np.r_[np.inf, speech.upper[1:]]
    diagonal = np.diag(1 / np.diag(curvature(mixing, speech)))  # any other would not descend along a bound
    return Search(mixing, partial(cost, mixing), speech.mean, diagonal, options.iterations, lower, upper).fit(problem)


def cost(mixing: Mixing, cepstra: Array, x: Array) -> tuple[Array, Array]:
    """Eq. 21 to 23 with the Gaussian of eq. 13: -log det R / 2 - log det C + Y' R^-1 Y / 2; and its gradient."""
    cosines = basis(cepstra.shape[-1], mixing.size)
    r = np.exp(log_r := cepstra @ cosines)
    c = Precision(mixing, r)
    u = mixing.back(c.times(x))
    value = mixing.total(r * np.abs(u) ** 2 - log_r) / 2 - c.log_det
    # With A = H'CH, the gradient in R is A - R^-1 / 2 + (u - 2 A R u) u' / 2, where eq. 24 misprints the last term.
    a_r_u = mixing.back(c.times(mixing.forward(r * u)))
    slope = c.diagonal() - 1 / (2 * r) + ((u - 2 * a_r_u) * u.conj()).real / 2
    return value, (slope * r * mixing.copies) @ cosines.T
