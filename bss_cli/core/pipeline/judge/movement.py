"""Whether the sources of a recording keep their places."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, spans, unit_length
from bss_cli.core.signal.direct_path import direct_path, path_similarity
from bss_cli.core.signal.points import MAX_HZ, Points

MAX_MICS = 3
STRETCH = 16  # frames: half a second
APART = 3  # stretches
MIN_STRETCHES = 10
RECURRENCE = 0.6  # the similarity of a direct path to later ones, over that to the next; people who walk give 0.5
MIN_SIMILARITY = 0.15  # between clocks that drift, it does not last even to the next


def seems_to_move(points: Points) -> bool:
    """The direct path of a still source comes back at other times. That of a moving one does not."""
    bins, frames = int(MAX_HZ / points.bin_hz), points.energy.shape[1]
    if frames < MIN_STRETCHES * STRETCH:
        return False
    directions, weights = unit_length(points.spectra[:bins, :MAX_MICS]), points.onsets[:bins] + 0.02
    paths = [direct_path(directions[..., a:b], weights[:, a:b], points.bin_hz) for a, b in spans(frames, STRETCH)]
    similarity, apart = path_similarity(paths), np.abs(np.subtract.outer(*[np.arange(len(paths))] * 2))
    strengths = np.array([path.strength for path in paths]) ** 2 + TINY  # pauses say nothing
    soon = np.average(np.max(similarity * (apart == 1), 1), weights=strengths)
    later = np.average(np.sort(similarity * (apart >= APART))[:, -2], weights=strengths)
    return bool(later < max(RECURRENCE * soon, MIN_SIMILARITY))
