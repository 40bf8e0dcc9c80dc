from dataclasses import replace

import numpy as np
import pytest
import soundfile as sf

import bss_cli
from tests.scenes import Scene, close_mics, echoes, panned, room, short_filters, snr, taking_turns
from tests.voices import RATE, SAMPLES, voices


def test_the_room_sample():
    references = np.array([sf.read(path)[0][:, 0] for path in sorted((SAMPLES / "references/room").iterdir())])
    result = bss_cli.separate(sf.read(SAMPLES / "mixtures/room.wav")[0].T, RATE, sources=3)
    assert snr(references, result.stems).min() > 16.5
    assert result.converged and result.notes == []
    assert np.all(np.diff(result.cost) < 0)


@pytest.mark.parametrize(("sources", "mics", "floor"), [(3, 2, 11), (4, 2, 6), (2, 32, 21.5), (5, 8, 8), (8, 8, 3)])
def test_rooms(sources, mics, floor):
    assert room(sources, mics, seconds=5 if sources < 8 else 10).score() > floor


def test_talkers_who_take_turns_are_silenced_in_their_pauses():
    assert replace(room(3), dry=taking_turns(3, 60, turn=3)).score() > 32.5


def test_a_quiet_talker_who_joins_late_gets_a_stem_and_nobody_swaps():
    dry = np.vstack([taking_turns(2, 90, turn=4), np.zeros(90 * RATE)])
    dry[:, -12 * RATE : -6 * RATE] = 0
    dry[2, -12 * RATE : -4 * RATE] = 0.3 * voices(3, 8)[2]
    scene = replace(room(3), dry=dry)
    scores = snr(scene.references, scene.separate().stems)
    assert scores[:2].min() > 29 and scores[2] > 18.5  # on the mic, this talker is 22 dB under the rest


@pytest.mark.parametrize("degrees", [(0, 45, 90), (10, 60, -45), (-20, 15, 50, 110), (30, 38, 70)])
def test_pan_angles(degrees):
    result = panned(degrees).separate()
    apart = (result.angles[:, None] - degrees + 90) % 180 - 90
    assert np.abs(apart).min(0).max() < 0.3


def test_a_hard_panned_source_is_written_from_the_channel_that_has_it():
    scene = panned((0, 45, 90))
    result = scene.separate()
    assert result.channels == [2 if angle > 80 else 1 for angle in result.angles]
    assert any("barely hears it" in note for note in result.notes)
    assert snr(scene.images[range(3), [0, 0, 1]], result.stems).min() > 10


@pytest.mark.parametrize("talkers", [3, 6])
def test_stem_k_is_talker_k_on_mic_k_when_a_gain_is_20_db_off(talkers):
    scene = close_mics(talkers, seconds=12, leak=0.3 / talkers**0.5)
    scene = replace(scene, filters=scene.filters * np.r_[1, 0.1, np.ones(talkers - 2)][:, None, None])
    stems = scene.separate().stems
    assert min(snr(ours[None], theirs[None]) for ours, theirs in zip(scene.references, stems, strict=True)) > 39


def test_bleed_follows_talkers_who_shift():
    dry, halves = taking_turns(2, 16), np.arange(16 * RATE) // (8 * RATE)
    scenes = [replace(close_mics(seed=half), dry=dry * (halves == half)) for half in (0, 1)]
    stems = scenes[0].separate(None, scenes[0].mixture + scenes[1].mixture).stems
    assert snr(scenes[0].references + scenes[1].references, stems).min() > 25.5


def test_bleed_on_a_band_that_never_pauses():
    scene = replace(close_mics(3), dry=voices(3, 10))
    assert scene.score("bleed") > snr(scene.references, scene.mixture).mean() + 10


def test_bleed_keeps_tracks_that_have_none():
    scene = Scene(voices(2, 6), np.eye(2)[..., None], close=True)
    assert scene.score("bleed") > 50


@pytest.mark.parametrize("method", ["narrowband", "wideband"])
@pytest.mark.parametrize(("sources", "mics", "floor"), [(1, 2, 53), (2, 32, 40), (16, 16, 21.5)])
def test_known_filters(method, sources, mics, floor):
    assert short_filters(sources, mics, seconds=1).score(method) > floor


@pytest.mark.parametrize(("method", "floor"), [("narrowband", 12), ("wideband", 10)])
def test_short_known_filters_with_more_sources_than_mics(method, floor):
    assert short_filters(3, 2, seconds=1).score(method) > floor


def test_known_room_filters_with_a_long_delay_give_dry_stems_in_time():
    scene = Scene(voices(3, 2), np.pad(echoes(1, [[0, 0, 0], [-7, 0, 7]]), ((0, 0), (0, 0), (300, 0))), known=True)
    assert snr(scene.dry, scene.separate(stems="dry").stems).mean() > 11


def test_narrowband_silences_talkers_who_pause_in_a_long_talk():
    assert replace(short_filters(), dry=taking_turns(3, 40, turn=3)).score("narrowband") > 38.5
