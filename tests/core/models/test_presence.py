"""Who is heard in each cell of a conversation, on planted turns."""

from functools import cache

import numpy as np
import pytest

from bss_cli.core.models.diarisation import presence
from bss_cli.core.models.diarisation.cues import Cues
from bss_cli.core.models.diarisation.evidence import CELL_SECONDS, Evidence
from bss_cli.core.models.diarisation.grouping import Odds, groupings
from bss_cli.core.models.diarisation.turn_taking import TurnTaking
from bss_cli.core.models.tdnn import tdnn
from bss_cli.core.signal.recording import ArrayRecording
from tests.scenes import Scene, echoes
from tests.voices import RATE, voices

TURNS = [(0, 12), (20, 28), (34, 40)], [(12, 34)]  # both speak from 20 to 28 s, which is long enough to be a cluster


def during(spans, times, margin=0):
    return np.any([(start + margin < times) & (times < stop - margin) for start, stop in spans], 0)


@cache
def heard():
    """The cues of the two talkers, the order that they were found in, and the times of the cells."""
    dry = voices(2, 40) * [during(spans, np.arange(40 * RATE) / RATE) for spans in TURNS] * [[1], [0.6]]
    mixture = Scene(dry, echoes(1, np.array([[0, 0], [-4, 3], [2, 6]]))).mixture
    clustering = TurnTaking(ArrayRecording(mixture / mixture.std(), RATE))
    cues = Cues(Evidence.of(clustering.pieces()), clustering.bin_hz, at_once=False)
    sources = groupings(cues, Odds.shipped("turn_taking"))[2].sources
    times = np.arange(cues.evidence.activity.shape[1]) * CELL_SECONDS
    return clustering.heard(sources, cues), np.argsort(-cues.shares(sources)[:, times < 10].sum(1)), times


def test_both_talkers_of_a_long_overlap_are_heard_and_neither_is_alone():
    cues, order, times = heard()
    present, alone = presence.presence(cues, np.zeros((2, len(times)), bool))[:, order]
    first, second, both = (during([span], times, 0.5) for span in ((0, 12), (12, 20), (20, 28)))
    assert present[:, both].mean(1).min() > 0.6 and alone[:, both].mean(1).max() < 0.3
    assert min(alone[0, first].mean(), alone[1, second].mean()) > 0.75
    assert max(present[1, first].mean(), present[0, second].mean()) < 0.05


def test_a_label_raises_its_speaker_and_lowers_the_other_only_where_it_is():
    cues, _, times = heard()
    labelled = np.array([during([(20, 28)], times), np.zeros(len(times), bool)])
    change = (presence.presence(cues, labelled) - presence.presence(cues, labelled & False))[0]
    assert change[0, labelled[0]].mean() > 0 > change[1, labelled[0]].mean() and not change[:, ~labelled[0]].any()


def test_the_network_in_numpy_is_the_one_that_is_trained(rng):
    torch = pytest.importorskip("torch")
    from scripts.tdnn import Tdnn

    model, inputs = Tdnn(5, 8, 2, presence.DILATIONS), rng.standard_normal((40, 5), np.float32)
    trained = model(torch.from_numpy(inputs)[None])[0].detach()
    np.testing.assert_allclose(tdnn(inputs, model.weights(), presence.DILATIONS), trained, atol=1e-5)
