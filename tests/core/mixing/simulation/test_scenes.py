"""Whole scenes, as the scripts that fit models draw them."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from bss_cli.core.mixing.simulation.speech import meeting_turns
from bss_cli.core.mixing.simulation.tracks import NOMINAL, Dynamics, Follower
from bss_cli.options.scenes import FEATURES
from scripts.scenes import RATE, conversation, session, talkers_in

SPEECH = talkers_in(Path(__file__).parents[4] / "sample_data" / "voices") * 4


def decibels(signal):
    return 10 * np.log10(np.mean(signal**2, axis=-1) + 1e-30)


def heard(scene, source):
    mask = np.zeros(scene.mixture.shape[1], bool)
    for turn in scene.turns:
        mask[round(turn.start * RATE) : round(turn.stop * RATE)] |= turn.source == source
    return mask


@pytest.mark.parametrize("draw", [conversation, session])
@pytest.mark.parametrize("everything", [False, True])
def test_a_scene_is_the_sum_of_its_labelled_parts(draw, everything):
    pins = dict.fromkeys(FEATURES[draw.__name__].keys() - {"at_once"}, True) if everything else {}
    scene = draw(3, SPEECH, seconds=7, talkers=2, **pins)
    assert scene.mixture.dtype == scene.images.dtype == np.float32
    assert 0.01 < np.abs(scene.mixture).max() < 1
    np.testing.assert_allclose(scene.images.sum(axis=0) + scene.noise, scene.mixture, atol=1e-6)
    assert [channel for track in scene.tracks for channel in track.channels] == list(range(len(scene.mixture)))
    for k, dry in enumerate(scene.dry):
        assert np.sum(dry[heard(scene, k)] ** 2) > 0.97 * np.sum(dry**2) > 0
    np.testing.assert_array_equal(draw(3, SPEECH, seconds=7, talkers=2, **pins).mixture, scene.mixture)


def test_a_pin_leaves_the_other_choices_alone():
    free, pinned = (conversation(5, SPEECH, seconds=2, hum=hum) for hum in (False, True))
    assert free.drawn | {"hum": True} == pinned.drawn
    with pytest.raises(TypeError, match="rt_60"):
        conversation(5, SPEECH, seconds=2, rt_60=0.3)


@pytest.mark.parametrize("device", ["pair", "xy", "ring"])
def test_the_noise_lies_as_far_under_the_speech_as_is_asked(device):
    scene = conversation(1, SPEECH, seconds=8, plain=True, talkers=1, at_once=True, device=device, noise_snr=15)
    assert np.max(decibels(scene.images[0]) - decibels(scene.noise)) == pytest.approx(15, abs=4)


def test_blocks_join_without_a_click(tmp_path):
    sf.write(tmp_path / "tone.wav", 0.1 * np.sin(2 * np.pi * 300 * np.arange(RATE) / RATE), RATE, "FLOAT")
    pins = {"talkers": 1, "at_once": True, "walker": True, "moved": True, "rt60": 0.3}
    image = conversation(0, [tmp_path / "tone.wav"], seconds=7, plain=True, **pins).images[0, 0, RATE:-RATE]
    frames = np.lib.stride_tricks.sliding_window_view(image, 256)[::64] * np.hanning(256)
    power = np.abs(np.fft.rfft(frames)) ** 2
    assert power[:, 16:].sum(axis=1).max() < 1e-3 * power.sum(axis=1).mean()


def test_two_people_can_have_the_same_delay():
    pins = {"talkers": 2, "device": "pair", "spacing": 0.3, "motion": 0, "rt60": 0, "same_delay": True}
    images = conversation(2, SPEECH, seconds=4, plain=True, at_once=True, **pins).images
    first, second = (np.argmax(np.correlate(left, right[20:-20])) for left, right in images)
    assert abs(first - second) <= 1


def test_the_tracks_of_a_session_are_what_their_roles_say():
    pins = {"call": True, "call_leaks": True, "latency": 0.1, "mix": True, "dead": True, "camera": True}
    scene = session(0, SPEECH, seconds=10, plain=True, talkers=2, device="headset", **pins)
    assert [track.role for track in scene.tracks] == ["close", "close", "feed", "room", "unused", "unused"]
    for k in range(2):
        assert decibels(scene.images[k, k]) > decibels(scene.images[k, 1 - k]) + 8
    assert np.corrcoef(scene.mixture[2], scene.dry[2])[0, 1] > 0.9999
    leak = np.fft.rfft(scene.images[2, 0]) * np.fft.rfft(scene.dry[2]).conj()
    assert np.argmax(np.fft.irfft(leak / np.abs(leak))) / RATE == pytest.approx(0.105, abs=0.005)
    mix = scene.mixture[scene.tracks[4].channels[0]]
    assert np.linalg.lstsq(scene.mixture[:3].T, mix)[1] < 1e-4 * np.sum(mix**2)
    assert not scene.mixture[-1].any()


def test_meetings_have_short_words_overlaps_and_lopsided_shares():
    words, overlaps, smallest = [], [], []
    for seed in range(30):
        turns = meeting_turns(np.random.default_rng(seed), 4, 300)
        times = np.arange(0, 300, 0.05)
        speaking = np.array([np.any([(start <= times) & (times < stop) for start, stop in own], 0) for own in turns])
        words.append(np.mean(np.diff(np.vstack(turns)) < 1))
        overlaps.append(np.mean(speaking.sum(axis=0) > 1))
        smallest.append(speaking.sum(axis=1).min() / speaking.sum())
    assert 0.3 < np.mean(words) < 0.55
    assert 0.1 < np.mean(overlaps) < 0.25
    assert 0.05 < np.mean(smallest) < 0.18


@pytest.mark.parametrize("seconds", [0.5, 3, 20])
def test_everyone_has_a_turn(seconds):
    assert all(all(meeting_turns(np.random.default_rng(seed), 8, seconds)) for seed in range(50))


def test_a_compressor_narrows_the_range_of_levels_and_a_gate_widens_it():
    rng = np.random.default_rng(0)
    loud_then_soft = NOMINAL * rng.standard_normal((2, 1, 3 * RATE)) * np.array([3, 0.03])[:, None, None]

    def fall(dynamics):
        follower = Follower(dynamics, RATE)
        loud, soft = (decibels((block * follower.follow(block))[0, -RATE:]) for block in loud_then_soft)
        return loud - soft

    assert fall(Dynamics.compressor(rng)) < 35
    assert fall(Dynamics.automatic_gain(rng)) < 35
    assert fall(Dynamics.gate(rng)) > 48
