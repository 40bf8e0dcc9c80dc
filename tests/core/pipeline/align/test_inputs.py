import numpy as np
import pytest

from bss_cli.core.pipeline.align.inputs import Input, bring_together
from bss_cli.core.signal.absence import Absence
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.errors import InputError
from tests.core.pipeline.align.recorders import during, heard, table, talk, whole
from tests.voices import RATE


def together(*audio, parts=None, **options):
    numbered = enumerate(zip(audio, parts or [0] * len(audio), strict=True), 1)
    inputs = [Input(ArrayRecording(np.atleast_2d(each), RATE), f"{k}.wav", part) for k, (each, part) in numbered]
    return bring_together(inputs, **options)


def test_the_timeline_says_which_channels_each_input_brought_and_when_it_was_not_recording():
    mics = table(3, 40)
    timeline = together(mics[0, during(4, 30)], mics[1:])
    assert timeline.groups == [(0,), (1, 2)] and timeline.inputs == [0, 1]
    start, stop = pytest.approx(4, abs=0.01), pytest.approx(30, abs=0.01)
    assert timeline.absences == [Absence(0, 0, start, "not recording"), Absence(0, stop, 40, "not recording")]
    part = timeline.cut(20, 15)
    assert part.absences == [Absence(0, pytest.approx(10, abs=0.01), 15, "not recording")]
    assert part.lead_seconds == pytest.approx(-16, abs=0.01)


def test_a_take_in_two_files_is_one_track_in_whatever_order_they_come():
    mics = table(3, 40)
    timeline = together(mics[0], mics[1, during(22)], mics[2], mics[1, during(0, 22)])
    np.testing.assert_array_equal(whole(timeline.recording), mics)
    assert timeline.inputs == [0, 3, 2] and not timeline.absences
    assert (timeline.alignments[1].continues, timeline.alignments[1].offset_seconds) == (4, 22)
    assert "2.wav follows 4.wav, so it is joined on after 0:22" in timeline.notes


def test_two_mics_that_are_split_at_once_each_get_their_own_second_part():
    mics, first, second = table(3, 40), during(0, 22), during(22)
    timeline = together(mics[0], mics[1, first], mics[2, first], mics[2, second], mics[1, second])
    np.testing.assert_array_equal(whole(timeline.recording), mics)


@pytest.mark.parametrize(("mic", "tracks"), [(1, 2), (2, 3)])
def test_after_a_pause_only_the_same_mic_is_joined(mic, tracks):
    mics = table(3, 40)
    timeline = together(mics[0], mics[1, during(0, 18)], mics[mic, during(22)])
    assert len(timeline.groups) == tracks
    assert timeline.alignments[2].offset_seconds == pytest.approx(22, abs=0.005)


@pytest.mark.parametrize("sync", [True, False])
def test_given_parts_are_joined_track_by_track(sync):
    mics, first, second = table(), during(0, 12), during(12)
    one = together(mics[:, first], mics[:, second], parts=[0, 1], sync=sync)
    two = together(*mics[:, first], *mics[:, second], parts=[0, 0, 1, 1], sync=sync)
    np.testing.assert_array_equal(whole(one.recording), mics)
    np.testing.assert_array_equal(whole(two.recording), mics)
    assert (one.groups, two.groups) == ([(0, 1)], [(0,), (1,)])


def test_parts_of_different_forms_are_refused():
    with pytest.raises(InputError, match=r"2\.wav has 1 channel at 16000 Hz, but that with 1\.wav has 2 channels"):
        together(table(), table()[0], parts=[0, 1])


@pytest.mark.parametrize("order", [1, -1])
def test_a_loud_echo_of_a_calls_far_side_is_no_offset(order):
    dry = talk(2, 30)
    near = heard(dry, [[1, 2]], [[0, 0.08 * RATE]])[0]
    timeline = together(*[near, dry[1]][::order])
    assert not timeline.moved and timeline.alignments[1].matched
