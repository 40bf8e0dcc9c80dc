"""Nothing is lost: the sound of every track is in a stem, or else in the leftover, with its time."""

import numpy as np
import pytest
import soundfile as sf
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import bss_cli
from bss_cli.core.signal.meter import Meter
from scripts import scenes
from tests.recordings import report, save
from tests.scenes import by_gains, snr
from tests.sessions import SPEECH, session
from tests.voices import RATE


def by_half_second(audio):
    return np.var(audio.reshape(*audio.shape[:-1], -1, RATE // 2), -1)


@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 10_000), sources=st.sampled_from([None, None, 2]))
def test_each_source_of_a_random_session_is_in_some_output(seed, sources):
    scene = scenes.session(seed, SPEECH, 10, talkers=2, unmiked=False, band=False, rt60=0.3)
    result = bss_cli.separate(scene.mixture, RATE, sources=sources, speech_model=False)
    extras = [each for each in (result.noise, result.leftover) if each is not None]
    written = np.vstack([*result.outputs, *extras]).reshape(-1, 20, RATE // 2)
    for track in (track for track in scene.tracks if track.source is not None):
        image = scene.images[track.source, track.channels[0]]
        power, pieces = by_half_second(image), image.reshape(20, -1)
        for k in np.flatnonzero(power > 0.2 * power.max()):  # at its own level, to within 15 dB, and its own waveform
            assert np.abs(written[:, k] @ pieces[k]).max() > 0.18 * pieces[k] @ pieces[k], (track, k)


def test_music_that_a_count_leaves_out_is_written_with_its_time(bss):
    scene = session(music=True)
    save("take.wav", scene.mixture)
    assert "that is in no stem, so it is kept as leftover; leave out -n" in bss("separate", "take.wav", "-n", 2).stderr
    leftover, played = report("separated/take")["leftover"], [turn for turn in scene.turns if turn.source == 2]
    assert leftover["file"] == "leftover.wav" and len(leftover["times"]) <= len(played) + 1
    audio, music = sf.read("separated/take/leftover.wav")[0], scene.mixture[2:]
    assert np.var(audio - music.sum(0)) < 0.01 * np.var(music.sum(0))
    assert all(any(turn.start < stop and start < turn.stop for turn in played) for start, stop in leftover["times"])
    bss("separate", "take.wav", "--overwrite")
    assert report("separated/take")["leftover"] is None
    with pytest.raises(sf.LibsndfileError):
        sf.read("separated/take/leftover.wav")


def test_a_line_that_the_reference_mic_does_not_hear_late_in_a_long_recording():
    scene = by_gains([[1, 0.5, 0], [0.5, 1, 0], [0.3, 0.3, 1]], 90)
    scene.dry[:2, 79 * RATE : 84 * RATE] = 0
    scene.dry[2] *= np.abs(np.arange(90 * RATE) / RATE - 81.5) < 1.5
    result = scene.separate("spectral", channel=1)
    assert "channel 3 has sound at 1:" in result.warnings[-1] and "give `channel=3`" in result.warnings[-1]
    assert np.var(result.leftover - scene.dry[2]) < 0.01 * np.var(scene.dry[2])
    followed = scene.separate("spectral", channel=3)
    assert followed.leftover is None and snr(scene.images[:, 2], followed.stems).min() > 30


@given(cuts=st.lists(st.integers(1, 30_000), max_size=4))
def test_a_meter_does_not_depend_on_its_blocks(cuts):
    audio, whole, parts = (
        np.random.default_rng(0).normal(3, 2, (2, 30_001)),
        Meter(2, 30_001, 44_100),
        Meter(2, 30_001, 44_100),
    )
    whole.add(0, audio)
    for start, block in zip([0, *sorted(cuts)], np.split(audio, sorted(cuts), 1), strict=True):
        parts.add(start, block)
    np.testing.assert_allclose(parts.powers, whole.powers)
    np.testing.assert_allclose(whole.powers, 4, rtol=0.3)
