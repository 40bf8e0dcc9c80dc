"""Whether the sources of a recording keep their places."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, power, spans, unit_length
from bss_cli.core.signal.direct_path import direct_path, path_similarity
from bss_cli.core.signal.levels import onsets
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

MAX_HZ, MAX_MICS = 6000, 3
STRETCH = 8  # frames: half a second
APART = 3  # stretches
MIN_STRETCHES = 10
RECURRENCE = 0.6  # the similarity of a direct path to later ones, over that to the next; people who walk give 0.5
MIN_SIMILARITY = 0.15  # between clocks that drift, it does not last even to the next


def seems_to_move(recording: Recording) -> bool:
    """The direct path of a still source comes back at other times. That of a moving one does not."""
    stft = Stft.lasting(64, recording.rate, overlap=1)
    x = stft.analyse(recording, bins=stft.bin_at(MAX_HZ, recording.rate))[:, :MAX_MICS]
    if x.shape[2] < MIN_STRETCHES * STRETCH:
        return False
    directions, weights, bin_hz = unit_length(x), onsets(power(x).sum(1)) + 0.02, recording.rate / stft.size
    paths = [direct_path(directions[..., a:b], weights[:, a:b], bin_hz) for a, b in spans(x.shape[2], STRETCH)]
    similarity, apart = path_similarity(paths), np.abs(np.subtract.outer(*[np.arange(len(paths))] * 2))
    strengths = np.array([path.strength for path in paths]) ** 2 + TINY  # pauses say nothing
    soon = np.average(np.max(similarity * (apart == 1), 1), weights=strengths)
    later = np.average(np.sort(similarity * (apart >= APART))[:, -2], weights=strengths)
    return bool(later < max(RECURRENCE * soon, MIN_SIMILARITY))
