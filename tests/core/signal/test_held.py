import numpy as np

from bss_cli.core.runtime.threads import each, using_threads
from bss_cli.core.signal.held import held
from bss_cli.core.signal.recording import ArrayRecording
from tests.counting import Counted


def test_a_short_recording_is_worked_out_once_and_only_when_it_is_read(rng):
    audio = rng.standard_normal((2, 1000))
    source = Counted(audio, 8000)
    source.lossy = True
    recording = held(source)
    assert recording.lossy and not source.taken
    with using_threads(4):
        blocks = each(lambda start: recording.read(start, start + 500), [0, 500, 0, 500])
    np.testing.assert_array_equal(np.hstack(blocks), np.tile(audio, 2))
    assert source.taken == 1000


def test_a_long_recording_is_not_kept():
    recording = ArrayRecording(np.zeros((2, 1000)), 8000)
    assert held(recording, 1999) is recording
