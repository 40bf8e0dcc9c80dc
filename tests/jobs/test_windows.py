"""What only Windows has: drives, rules for names, and a limit on the workers that one process can wait for."""

import os
from pathlib import Path

import pytest

from bss_cli.io.reports.page import listening
from bss_cli.jobs import executors
from tests.recordings import report, save
from tests.voices import RATE, SAMPLES

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


@pytest.fixture
def on_another_drive(tmp_path):
    if SAMPLES.drive == tmp_path.drive:
        pytest.skip("needs the temporary folder on another drive than the tests")
    return SAMPLES / "mixtures/matrix.wav"


def test_audio_on_another_drive_is_linked_by_its_whole_path(tmp_path, monkeypatch, on_another_drive):
    monkeypatch.setattr(listening, "PICTURES", 0)
    lane = listening.Lane("stem", "a", "", [listening.Part(on_another_drive)], on_another_drive)
    (view,) = listening.Listening(tmp_path).views([lane], RATE, RATE)
    assert view.audio == [on_another_drive.resolve().as_uri()]


def test_a_recording_on_another_drive_is_known_by_its_whole_path(bss, on_another_drive):
    bss("separate-sos", on_another_drive)
    assert Path(report("separated/matrix")["origin"]["path"]) == on_another_drive.resolve()
    assert "another recording" in bss("separate-sos", save("matrix.wav"), "--resume", code=2).stderr


def test_a_name_that_ends_in_a_space_keeps_its_extension(bss):
    bss("separate-sos", save("take .wav"))
    assert report("separated/take .wav")["input"] == "take .wav"


def test_there_are_no_more_workers_than_can_be_waited_for(monkeypatch):
    monkeypatch.setattr(executors, "usable_cores", lambda: 128)
    threads = executors.share_cores(500, None)
    assert (len(threads), sum(threads)) == (61, 128)
