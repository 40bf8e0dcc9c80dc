"""`full-rank` told nothing: it counts the talkers, follows them, takes out the noise and says who spoke when."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import bss_cli
from bss_cli.core.models.diarisation import turn_taking
from bss_cli.core.models.local_gaussian import moving
from scripts.synthetic_sounds import drums, instrument, machine, texture
from tests.scenes import Scene, by_gains, echoes, panned, room, snr, taking_turns
from tests.voices import RATE, different_voices, voices


@cache
def meeting(talkers=3, mics=2, seconds=40, noise_snr=None, **options):
    if noise_snr is not None:
        options |= {"noise": machine(np.random.default_rng(0), 10 * RATE), "noise_snr": noise_snr}
    options = {"turns": "2..5", "gaps": "-1..0.5", "rt60": 0.3, "snr": 45, "spacing": 0.15, "seed": 1} | options
    return bss_cli.mix(different_voices(talkers, 30), RATE, mixing="room", mics=mics, duration=seconds, **options)


def separated(mixed, **options):
    result = bss_cli.separate(mixed.mixture, RATE, **options)
    assert len(result.stems) == len(mixed.references)
    return result, snr(mixed.references[:, 0], result.stems)


def speaking(turns, talkers, seconds):
    cells = np.zeros((talkers, 100 * seconds))
    for turn in turns:
        cells[turn.source, round(100 * turn.start) : round(100 * turn.stop)] = 1
    return cells


@pytest.mark.parametrize(
    "make",
    [
        lambda: room(2),
        lambda: room(3),
        lambda: room(2, 4),
        lambda: room(3, 4),
        lambda: panned((10, 35, 60, 80)),
        lambda: panned((20, 70)),
        lambda: by_gains([[1, 0.6], [0.4, 1], [-0.5, 0.3], [0.2, 0.9]]),
    ],
)
def test_sources_that_sound_at_once_are_counted(make):
    scene = make()
    result = scene.separate(sources=None)
    assert len(result.stems) == len(scene.dry) and f"counted {len(scene.dry)} sources" in result.notes
    assert result.noise is None and not result.warnings


def test_talkers_who_sway_keep_one_stem_each_and_their_turns_are_found():
    mixed = meeting(4, 4, 60, sway=0.03)
    result, scores = separated(mixed)
    assert scores.min() > 26 and result.noise is None and not result.warnings
    true, found = (speaking(turns, 4, 60) for turns in (mixed.turns, result.turns))
    shared = true @ found.T
    assert shared[linear_sum_assignment(-shared)].sum() > 0.9 * max(true.sum(), found.sum())


def test_a_lone_talker_comes_out_of_a_fan_and_the_stems_still_sum():
    mixed = meeting(1, seconds=20, noise_snr=5, gaps="0.3..1")
    result, scores = separated(mixed)
    assert scores[0] > 11.5 and not result.warnings
    np.testing.assert_allclose(result.stems[0] + result.noise, mixed.mixture[0], atol=1e-5)


def test_without_a_noise_stem_the_noise_stays_in_the_stems():
    mixed = meeting(2, seconds=20, noise_snr=10)
    result, scores = separated(mixed, noise=False)
    assert result.noise is None and scores.mean() < separated(mixed)[1].mean() - 2
    np.testing.assert_allclose(result.stems.sum(0), mixed.mixture[0], atol=1e-5)


@pytest.mark.parametrize("level", [1, 0.5])
def test_a_radio_that_never_stops_stays_a_source(level):
    rng = np.random.default_rng(1)
    parts = [sound(rng, 30 * RATE) for sound in (instrument, instrument, drums)] + [voices(3, 30)[2]]
    music = sum(part / part.std() for part in parts)
    scene = replace(room(3, 3), dry=np.vstack([taking_turns(2, 30, turn=4), 0.05 * level * music / music.std()]))
    result = scene.separate(sources=None)
    assert len(result.stems) == 3 and snr(scene.references, result.stems).min() > 13


@pytest.mark.parametrize(("talkers", "gaps", "floor"), [(5, "-1..0.6", 12), (1, "0..0.6", 16), (2, "-1..-0.3", 13)])
def test_a_faint_radio_stays_a_source_whether_or_not_the_talkers_pause(talkers, gaps, floor):
    seconds, rng = max(30, 10 * talkers), np.random.default_rng(1)
    shares = [1] * talkers + [1e-3]  # the last seat is the radio's
    mixed = meeting(talkers + 1, 4, seconds, gaps=gaps, shares=tuple(shares))
    music = sum(part / part.std() for part in (sound(rng, seconds * RATE) for sound in (instrument, drums, texture)))
    talk, radio = mixed.references[:-1], Scene(music[None], mixed.filters[:, -1:]).images
    images = np.vstack([talk, 0.3 * radio * talk.sum(0).std() / radio.std()])
    stems = bss_cli.separate(images.sum(0) + 1e-3 * talk.std() * rng.standard_normal(radio[0].shape), RATE).stems
    assert len(stems) == talkers + 1 and snr(images[:, 0], stems).min() > floor


def test_diffuse_noise_on_a_tiny_array_is_no_source():
    result, scores = separated(meeting(2, 4, 30, noise_snr=10, spacing=0.035))
    assert result.noise is not None and scores.min() > 12


@pytest.mark.parametrize(("newcomer", "stems"), [(0, 2), (2, 3)])
def test_a_new_seat_goes_to_the_same_voice_and_to_no_other(newcomer, stems):
    """Talker 0 stops for good halfway, and from then on `newcomer` speaks from a seat that was empty."""
    time, speech = np.arange(64 * RATE) / RATE, voices(3, 64)
    first, late = time % 8 < 4.3, time > 32
    scene = replace(
        room(3), dry=np.array([speech[0] * first * ~late, speech[1] * ~first, speech[newcomer] * first * late])
    )
    result, (before, other, after) = scene.separate(sources=None), scene.references
    references = np.array([before + after, other]) if stems == 2 else scene.references
    assert len(result.stems) == stems and snr(references, result.stems).min() > 36


def test_someone_who_speaks_once_in_an_early_chapter_gets_a_stem(monkeypatch):
    monkeypatch.setattr(turn_taking, "CHAPTER", 40)
    monkeypatch.setattr(turn_taking, "CARRIED", 30)
    dry = np.vstack([taking_turns(2, 100, turn=4), np.zeros(100 * RATE)])
    dry[:, 9 * RATE : 13 * RATE] = voices(3, 4) * [[0], [0], [1]]
    scene = replace(room(3), dry=dry)
    stems = scene.separate(sources=None).stems
    assert len(stems) == 3 and snr(scene.references, stems).min() > 30


def test_twelve_talkers_who_take_turns():
    angles = 2 * np.pi * np.arange(12) / 12
    delays = 6 * np.cos(angles - 2 * np.pi * np.arange(4)[:, None] / 4)
    scene = Scene(different_voices(12, 72) * (taking_turns(12, 72, turn=3) != 0), echoes(1, delays))
    stems = scene.separate(sources=None).stems
    assert len(stems) == 12 and snr(scene.references, stems).mean() > 36.5


def test_six_noisy_mics_do_better_than_three_of_them():
    mixed = bss_cli.mix(voices(2, 6), RATE, mixing="room", mics=6, snr=20, seed=2)
    assert separated(mixed, sources=2)[1].mean() > separated(mixed, sources=2, channels=[1, 3, 5])[1].mean()


@pytest.mark.parametrize(("asked", "word"), [(2, "more"), (4, "fewer")])
def test_a_count_that_is_given_is_kept_but_contradicted(asked, word):
    result = bss_cli.separate(meeting().mixture, RATE, sources=asked)
    assert len(result.stems) == asked and f"seems to hold {word} than {asked}" in result.warnings[0]


def test_a_place_in_a_long_recording_is_measured_on_varied_frames_that_are_good():
    weights = np.tile(np.linspace(0, 1, 100), 200)  # the very best frames are all one sound, repeated
    chosen = weights[moving.measured_frames(weights)]
    assert len(chosen) == moving.MAX_FRAMES and len(set(chosen)) > 25 and chosen.min() > 0.6
