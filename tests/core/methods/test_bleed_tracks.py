"""`bleed` on tracks with roles: stereo close mics, feeds and room mics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

from bss_cli.core.methods import bleed
from bss_cli.core.models.interface import Track
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.methods import BleedOptions
from bss_cli.options.separate import SeparateOptions
from scripts.scenes import session
from tests.scenes import Scene, echoes, taking_turns, track_snr
from tests.voices import RATE, SAMPLES, voices


def cleaned(mixture, *tracks, rate=RATE):
    """`(stems, channels, samples)`, for tracks as `(role, *channels)`."""
    survey = take_survey(Timeline.of(ArrayRecording(mixture, rate)), SeparateOptions())
    problem = replace(survey.problem, tracks=[Track(tuple(channels), role) for role, *channels in tracks])
    model = bleed.fit(problem, BleedOptions()).model
    return model.renderer(np.tile(survey.channels.restore, (len(model.stems), 1, 1)))(0, mixture.shape[1])


def studio(gains, seconds=12):
    """`gains` are `(mics, talkers)`."""
    delays = 35 * (1 - np.array(gains)) + np.arange(len(gains))[:, None]
    return Scene(taking_turns(len(gains[0]), seconds, turn=1), echoes(gains, delays, reverb=0.1))


def test_both_channels_of_a_stereo_track_are_cleaned_and_an_unused_track_gives_no_stem():
    scene = studio([[1, 0.25], [0.5, 0.5], [0.25, 1], [0.3, 0.8]])
    stems = cleaned(scene.mixture, ("close", 0), ("unused", 1), ("close", 2, 3))
    assert len(stems) == 2
    assert track_snr(scene.images[[0, 1, 1], [0, 2, 3]], stems[[0, 1, 1], [0, 2, 3]]).min() > 30
    assert not stems[0, 1:].any() and not stems[1, :2].any()


@pytest.mark.parametrize(("late_ms", "plays", "floor"), [(0, 20, 22), (80, 20, 22), (400, 20, 22), (80, 4, 19)])
def test_a_feed_is_unchanged_and_is_cancelled_however_late_or_brief(late_ms, plays, floor):
    dry = voices(2, 20)
    dry[1, plays * RATE :] = 0
    filters = np.pad(echoes([[1, 1]], [[0, 0]]), ((0, 0), (0, 0), (0, RATE // 2)))
    filters[0, 1] = np.roll(filters[0, 1], late_ms * RATE // 1000)
    scene, feed = Scene(dry, filters), dry[1].astype(np.float32)
    stems = cleaned(np.vstack([scene.mixture, feed]), ("close", 0), ("feed", 1))
    np.testing.assert_allclose(stems[1, 1], feed, rtol=0, atol=1e-15)
    assert track_snr(scene.references[0], stems[0, 0]) > floor


def test_a_feed_that_does_not_leak_leaves_the_mics_as_clean():
    scene = studio([[1, 0.25], [0.25, 1]])
    stems = cleaned(np.vstack([scene.mixture, voices(4, 12)[2:]]), ("close", 0), ("close", 1), ("feed", 2, 3))
    assert track_snr(scene.images[[0, 1], [0, 1]], stems[[0, 1], [0, 1]]).min() > 35


def test_a_room_track_is_nearly_silent_and_does_not_change_the_close_mics():
    mixture = studio([[0.5, 0.5], [1, 0.25], [0.25, 1]]).mixture
    stems = cleaned(mixture, ("room", 0), ("close", 1), ("close", 2))
    assert stems[0, 0].var() < 1e-3 * mixture[0].var()
    alone = cleaned(mixture[1:], ("close", 0), ("close", 1))
    assert track_snr(alone[[0, 1], [0, 1]], stems[[1, 2], [1, 2]]).min() > 60


def test_a_room_track_keeps_whoever_has_no_close_mic():
    scene = studio([[1, 0.2, 0.05], [0.2, 1, 0.05], [0.5, 0.5, 0.5]])
    stems = cleaned(scene.mixture, ("close", 0), ("close", 1), ("room", 2))
    assert track_snr(scene.images[2, 2], stems[2, 2]) > 12


@pytest.mark.parametrize("pins", [{"device": "lavalier", "walker": True}, {"device": "stand", "compressor": True}])
def test_a_talker_who_speaks_alone_is_not_harmed_when_their_mic_moves_or_is_compressed(pins):
    speech = sorted((SAMPLES / "voices").glob("*.flac"))
    scene = session(10_000, speech, 30, plain=True, talkers=2, rt60=0.45, distance=0.7, noise_snr=50, **pins)
    own, stems = scene.images[[0, 1], [0, 1]], cleaned(scene.mixture, ("close", 0), ("close", 1))[[0, 1], [0, 1]]
    alone = ~maximum_filter1d(scene.dry != 0, RATE)[::-1]
    assert track_snr(own * alone, stems * alone).min() > 30
    assert np.all(track_snr(own, stems) > track_snr(own, scene.mixture) + 5)
