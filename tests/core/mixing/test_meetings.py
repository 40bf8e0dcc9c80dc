"""Turns, sway and diffuse noise."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import coherence, fftconvolve, lfilter, welch

import bss_cli
from bss_cli import InputError, UsageError
from bss_cli.core.mixing import scene, sources
from bss_cli.core.mixing.conversation import draw_schedules
from bss_cli.core.mixing.drawing import settle, swayed_positions
from bss_cli.options.mix import MixOptions
from tests.voices import RATE, voices

HISS = np.random.default_rng(0).standard_normal((3, 4 * RATE))
FAN = lfilter([1], [1, -0.8], HISS[0, :RATE])
MEETING = {"mixing": "room", "rt60": 0.1, "mics": 2, "turns": "0.3..0.8", "gaps": "-0.2..0.2", "duration": 4}


def schedules(talkers, seconds, **options):
    return draw_schedules(settle(MixOptions(**options), talkers), talkers, seconds * 1000, 1000)


def test_turns_and_gaps_have_the_lengths_asked_for():
    drawn = schedules(4, 600, turns="2..8", gaps="-1..0.5")
    starts, stops = (np.sort(np.concatenate([getattr(own, end) for own in drawn])) for end in ("starts", "stops"))
    lengths, gaps = (stops - starts)[:-2], starts[1:-1] - stops[:-2]
    assert 2000 <= lengths.min() < 2300 and 7700 < lengths.max() <= 8000
    assert -1000 <= gaps.min() < -900 and 400 < gaps.max() <= 500
    assert all((own.starts[1:] >= own.stops[:-1]).all() for own in drawn)


@pytest.mark.parametrize("shares", [(1, 1), (9, 1), (3, 2, 1), (100, 100, 1)])
def test_each_talker_gets_their_share(shares):
    spoken = np.array([own.samples for own in schedules(len(shares), 3600, turns="2..8", shares=shares)])
    np.testing.assert_allclose(spoken / spoken.sum(), np.divide(shares, sum(shares)), atol=0.005)


def test_a_turn_goes_on_where_the_last_stopped_at_the_talkers_level():
    made = bss_cli.mix(HISS[:2, :RATE], RATE, turns="0.3..0.5", levels=[0, -6], shares=[3, 1], duration=10)
    assert "source 1: repeated from 1.00" in made.notes[0]
    for dry, hiss, rms in zip(made.sources, HISS, (0.05, 0.025), strict=False):
        said = dry[dry != 0]
        assert said.std() == pytest.approx(rms, rel=0.01)
        assert np.corrcoef(said, np.resize(hiss[:RATE], len(said)))[0, 1] > 0.99


def test_the_true_turns_leave_out_long_pauses_and_bridge_short_ones():
    speech = HISS[:1].copy()
    for start, stop in (0, 0.25), (1, 1.3), (2, 3):
        speech[:, int(start * RATE) : int(stop * RATE)] *= 0.01
    made = bss_cli.mix(speech, RATE, turns=4)
    assert [(turn.source, turn.start, turn.stop) for turn in made.turns] == [(0, 0.25, 2), (0, 3, 4)]


def test_the_true_turns_are_when_each_source_sounds():
    made = bss_cli.mix(HISS, RATE, turns="0.3..0.6", gaps="0.6..0.8", duration=8)
    labelled = np.zeros(made.sources.shape, bool)
    for turn in made.turns:
        labelled[turn.source, round(turn.start * RATE) : round(turn.stop * RATE)] = True
    assert np.mean(labelled != (made.sources != 0)) < 0.002
    assert all(one.start <= other.start for one, other in pairwise(made.turns))


def test_only_a_talker_who_sways_leaves_the_filters_of_their_seat():
    for sway, low, high in (None, 0, 1e-5), (0.001, 0.01, 0.3), (0.1, 0.5, 2):
        made = bss_cli.mix(HISS[:2], RATE, sway=sway, **MEETING)
        seated = fftconvolve(made.sources[:, None], made.filters.swapaxes(0, 1), axes=-1)[..., : 4 * RATE]
        assert low <= np.std(made.references - seated) / np.std(seated) < high
        np.testing.assert_allclose(made.references.sum(axis=0), made.mixture, atol=1e-6)


def test_sway_is_the_deviation_from_the_seat_and_stays_in_the_room():
    settled = settle(MixOptions(mixing="room", turns=3, sway=0.05), 16)
    moves = np.array([swayed_positions(settled, place) for place in range(1, 5)]) - settled.source_positions
    assert moves.std() == pytest.approx(0.05, rel=0.15)
    wild = swayed_positions(settle(MixOptions(mixing="room", room="2,2,2", turns=3, sway=1), 16), 1)
    assert 0 < wild.min() < wild.max() < 2


@pytest.mark.parametrize("spacing", [0.05, 0.5])
def test_the_noise_is_diffuse_and_has_the_spectrum_and_level_asked_for(spacing):
    made = bss_cli.mix(HISS[:1], RATE, noise=FAN + 5, noise_snr=7, mixing="room", rt60=0, mics=2, spacing=spacing)
    np.testing.assert_allclose(made.references.sum(axis=0) + made.background, made.mixture, atol=1e-6)
    assert 20 * np.log10(made.references.std() / made.background.std()) == pytest.approx(7, abs=0.05)
    hertz, measured = coherence(*made.background, RATE, nperseg=256)
    np.testing.assert_allclose(measured[1:], np.sinc(2 * hertz[1:] * spacing / 343) ** 2, atol=0.1)
    shape = 10 * np.log10(welch(made.background[1], nperseg=64)[1] / welch(FAN, nperseg=64)[1])[1:-1]
    assert np.ptp(shape) < 1.5


def test_mics_without_positions_get_independent_noise():
    made = bss_cli.mix(HISS[:2], RATE, noise=FAN)
    assert made.recipe["noise_snr"] == 10
    assert coherence(*made.background, nperseg=128)[1][1:].max() < 0.05


def test_neither_the_recipe_nor_the_block_size_changes_a_meeting(monkeypatch):
    whole = bss_cli.mix(voices(2, 1), RATE, noise=FAN, noise_snr="5..15", sway="0.01..0.03", snr=30, **MEETING)
    monkeypatch.setattr(scene, "BLOCK_VALUES", 9001)
    monkeypatch.setattr(sources, "BLOCK", 7777)
    monkeypatch.setattr(sources, "HELD", 0)
    pieces = bss_cli.mix(voices(2, 1), RATE, noise=FAN, **whole.recipe)
    np.testing.assert_allclose(pieces.mixture, whole.mixture, atol=1e-6)
    assert pieces.turns == whole.turns


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"turns": 3, "gaps": 0}, UsageError, "only 2 of 3 talkers get a turn in 4 s"),
        ({"gaps": 0}, UsageError, "needs --turns"),
        ({"turns": 1, "sway": 0.1}, UsageError, "is for --mixing room"),
        ({"turns": 1, "shares": [1, 2]}, UsageError, "has 2 for 3 sources"),
        ({"noise_snr": 5}, UsageError, "needs --noise"),
        ({"noise": np.zeros(100)}, InputError, "noise: silent"),
        ({"noise": np.ones(100)}, InputError, "noise: silent"),
        ({"noise": FAN * np.nan}, InputError, "noise: NaN"),
    ],
)
def test_mistakes_are_named(options, error, cause):
    with pytest.raises(error, match=cause):
        bss_cli.mix(HISS, RATE, **options)
