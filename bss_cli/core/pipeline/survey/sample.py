"""The part of a recording that shows how its channels hear each other."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, ceil_div
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.excerpt import PASSAGE, Excerpt
from bss_cli.core.signal.meter import CELLS_PER_SECOND
from bss_cli.core.signal.points import Points

PASSAGES_PER_CHANNEL, PASSAGES = 3, (12, 32)  # that are listened to, and the limits of their number


def telling_points(survey: Survey) -> Points:
    """Those of a short recording are the very ones that the later stages use."""
    recording = survey.problem.centred
    wanted = int(np.clip(PASSAGES_PER_CHANNEL * recording.channels, *PASSAGES))
    if recording.seconds > (wanted + 1) * PASSAGE:
        return Points.of(telling_excerpt(survey, wanted))
    sounding = survey.problem.passages.excerpt(recording.seconds)
    return sounding.points if sounding.samples == recording.samples else Points.of(recording)


def telling_excerpt(survey: Survey, passages: int) -> Excerpt:
    """From each part of the recording, the passage in which each channel most leads the others.

    So it holds a guest who says one line in an hour, and the music that plays only at the start.
    """
    recording, found, cells = survey.problem.centred, survey.channels, PASSAGE * CELLS_PER_SECOND
    powers = found.meter.powers[found.usable] / found.levels[:, None] ** 2
    leads = np.minimum(powers, 1) * (powers / (powers.sum(0) + TINY)) ** 2
    scores = np.add.reduceat(leads, np.arange(0, leads.shape[1], cells), 1)
    chosen: list[int] = []
    for part in np.array_split(np.arange(scores.shape[1]), ceil_div(passages, recording.channels)):
        for row in scores:
            chosen.append(int(part[row[part].argmax()]))
            scores[:, chosen[-1]] = -1
    length = cells * found.meter.cell
    return Excerpt(recording, [(k * length, min((k + 1) * length, recording.samples)) for k in sorted(set(chosen))])
