"""The roles that are inferred, and the stems that they lead to."""

import numpy as np
import pytest
from scipy.signal import resample_poly

import bss_cli
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.roles.inference import Inference
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.pipeline.survey.sample import telling_excerpt
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.separate import SeparateOptions
from tests.scenes import snr, track_snr
from tests.sessions import conversation, own_snr, roles_of, session, true_roles
from tests.voices import RATE, voices


@pytest.mark.parametrize("extra", ["music", "camera", "room_mic", "phone", "mix", "hiss", "di"])
def test_one_odd_track_gets_its_role_and_spoils_no_other(extra):
    scene = session(**{extra: True})
    result = bss_cli.separate(scene.mixture, RATE)
    assert roles_of(result) == true_roles(scene) and result.method == "bleed"
    assert own_snr(scene, result).min() > 20
    assert not result.warnings and result.leftover is None


def test_a_call_on_a_loudspeaker_is_cancelled_from_the_close_mics():
    scene = session(call=True)
    result = bss_cli.separate(scene.mixture, RATE)
    assert roles_of(result)[:2] == true_roles(scene)[:2] and own_snr(scene, result).min() > 15


def test_of_a_noisy_mix_and_its_mics_the_mix_is_the_one_left_out():
    mics = session().mixture
    mixture = np.vstack([[[0.7, 0.6], [0.6, 0.7]] @ mics, mics])
    wobble = resample_poly(np.random.default_rng(0).standard_normal((4, mics.shape[1] // 80)), 80, 1, axis=1)
    mixture *= 1 + 0.04 * wobble  # like a codec's noise, it follows the spectrum
    assert roles_of(bss_cli.separate(mixture, RATE)) == [([1, 2], "unused"), ([3], "close"), ([4], "close")]


def test_close_mics_that_were_taken_for_a_pair_are_parted(monkeypatch):
    monkeypatch.setattr(Inference, "_groups", lambda *_: [[0, 1], [2]])
    scene = session(talkers=3)
    assert roles_of(bss_cli.separate(scene.mixture, RATE)) == true_roles(scene)


def test_a_feed_is_its_own_stem_with_both_its_channels():
    scene = session(music=True)
    result = bss_cli.separate(scene.mixture, RATE)
    assert [len(output) for output in result.outputs] == [1, 1, 2]
    np.testing.assert_allclose(result.outputs[2], scene.mixture[2:], atol=1e-6)
    np.testing.assert_array_equal(result.stems[2], result.outputs[2][0])


def test_a_room_track_keeps_whoever_has_no_close_mic():
    scene = session(unmiked=True, room_mic=True)
    result = bss_cli.separate(scene.mixture, RATE)
    assert result.channels == [1, 2, 3] and result.leftover is None
    assert track_snr(scene.images[2, 2], result.stems[2]) > track_snr(scene.images[2, 2], scene.mixture[2]) + 3


def test_a_far_side_that_is_loud_and_late_is_cancelled():
    scene = session(talkers=1, call=True, call_leaks=True, latency=0.08)
    result = bss_cli.separate(scene.mixture, RATE)
    assert roles_of(result) == [([1], "close"), ([2], "feed")] and not result.warnings
    assert own_snr(scene, result)[0] > track_snr(scene.images[0, 0], scene.mixture[0]) + 12


def test_a_feed_beside_a_room_is_cancelled_from_it_and_kept():
    scene = conversation(talkers=3, spacing=0.15, seconds=16)
    feed = np.roll(scene.dry[2], -RATE // 10)
    result = bss_cli.separate(np.vstack([feed, scene.mixture]), RATE, sources=3)
    assert roles_of(result) == [([1], "feed"), ([2, 3], "room")] and result.method == "full-rank"
    assert sorted(result.channels) == [1, 2, 2] and not any("barely" in note for note in result.notes)
    np.testing.assert_allclose(result.stems[result.channels.index(1)], feed, atol=1e-6)
    assert snr(scene.images[:2, 0], result.stems).min() > 10


@pytest.mark.parametrize("device", [{"device": "xy"}, {"spacing": 0.02}, {"device": "ortf"}, {"device": "phones"}])
def test_any_device_in_a_room_goes_to_the_room_method(device):
    result = bss_cli.separate(conversation(talkers=3, **device).mixture, RATE, sources=3, speech_model=False)
    assert result.method == "full-rank" and {role for _, role in roles_of(result)} == {"room"}


def test_a_channel_that_is_late_is_no_close_mic():
    mixture = conversation(spacing=0.15).mixture.copy()
    mixture[1] = np.roll(mixture[1], 480)
    assert bss_cli.separate(mixture, RATE, sources=2, speech_model=False).method == "full-rank"


def test_the_excerpt_has_one_line_of_a_long_recording_and_is_bounded():
    talk, line = voices(2, 600)[:, ::4]
    line *= np.abs(np.arange(len(line)) / 4000 - 431) < 0.5
    survey = take_survey(
        Timeline.of(ArrayRecording([[1, 0.2], [0.2, 1]] @ np.array([talk, line]), 4000)), SeparateOptions()
    )
    excerpt = telling_excerpt(survey, 12)
    assert excerpt.seconds == 24 and any(start < 431 * 4000 < stop for start, stop in excerpt.ranges)


def test_where_a_track_is_absent_is_in_its_role():
    first, second = session(seconds=20).mixture
    result = bss_cli.separate([(first, RATE), (second[3 * RATE :], RATE)])
    assert result.roles[0]["absent"] == []
    np.testing.assert_allclose(result.roles[1]["absent"], [[0, 3]], atol=0.05)
