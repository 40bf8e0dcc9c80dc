"""How many of a recording's directions hold a source, and how many only the noise of its mics."""

from dataclasses import replace

import numpy as np

from bss_cli.core.models.instantaneous.panning import pan_peaks
from bss_cli.core.models.instantaneous.whitening import whitening
from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.levels import is_steady

FAINT = 0.03  # a component's power at the mics, over that of the strongest


def independent_sources(problem: Problem) -> int:
    """The principal components, less those that are faint and never pause."""
    white = whitening(replace(problem, sources=problem.rank))
    strength = np.sum((problem.levels[:, None] * white.covariance @ white.matrix.T) ** 2, 0)
    if not len(faint := white.matrix[strength < FAINT * strength.max()]):
        return problem.rank
    excerpt = problem.passages.excerpt(24)
    return problem.rank - int(is_steady(faint @ excerpt.read(0, excerpt.samples), excerpt.rate).sum())


def sources_under_gains(problem: Problem) -> int:
    """The count, if the channels differ only by gains. Only in stereo can it be over the number of channels."""
    independent = independent_sources(problem)
    if independent == problem.centred.channels == 2:
        return max(pan_peaks(problem.passages.excerpt(24)).sources, 2)
    return independent
