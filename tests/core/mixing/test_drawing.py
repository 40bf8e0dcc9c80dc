import numpy as np
import pytest

from bss_cli.core.mixing.drawing import settle
from bss_cli.errors import OptionError
from bss_cli.options.mix import MixOptions

ROOMS = [
    {},
    {"mics": 1},
    {"mics": 2},
    {"mics": 32},
    {"close_mics": True},
    {"room": "2,2,2"},
    {"room": "3..9,3..6,2.4..4", "rt60": "0.1..0.6", "spacing": "0.02..0.3"},
]


@pytest.mark.parametrize(
    "options",
    [{}, {"mixing": "panned"}, {"mixing": "fir"}, *({"mixing": "room"} | room for room in ROOMS)],
    ids=str,
)
def test_settling_twice_changes_nothing(options):
    for seed in range(10):
        settled = settle(MixOptions(seed=seed, levels="-5..5", snr="10..30", **options), 1 + seed % 8)
        assert ".." not in repr(settled)
        assert settle(settled, 1 + seed % 8) == settled


def test_ranges_are_covered_and_never_left():
    draws = [settle(MixOptions(seed=seed, levels="-5..5", snr="10..30"), 2) for seed in range(100)]
    levels, snr = np.array([d.levels for d in draws]), np.array([d.snr for d in draws])
    assert -5 <= levels.min() < -4 and 4 < levels.max() <= 5
    assert 10 <= snr.min() < 12 and 28 < snr.max() <= 30
    assert (levels[:, 0] != levels[:, 1]).all()


def test_giving_one_option_leaves_the_other_draws():
    plain, noisy = (settle(MixOptions(mixing="room", snr=snr, levels="-3..3"), 3) for snr in (None, "0..9"))
    assert (plain.levels, plain.source_positions) == (noisy.levels, noisy.source_positions)


@pytest.mark.parametrize("sources", [2, 3, 8, 16])
def test_a_drawn_matrix_can_be_inverted_and_every_mic_hears_every_source(sources):
    for seed in range(10):
        matrix = np.array(settle(MixOptions(seed=seed), sources).matrix)
        assert np.linalg.cond(matrix) < 5 * sources
        assert np.abs(matrix).min() > 0.25


def test_drawn_angles_keep_apart():
    for seed in range(20):
        assert np.diff(sorted(settle(MixOptions(mixing="panned", seed=seed), 4).angles)).min() > 11


def test_the_geometry_is_the_one_asked_for():
    settled = settle(MixOptions(mixing="room", mics=5, spacing=0.2, distance=1.7), 3)
    mics, sources = np.array(settled.mic_positions), np.array(settled.source_positions)
    assert np.linalg.norm(mics - np.roll(mics, 1, axis=0), axis=1) == pytest.approx(0.2, abs=1e-3)
    assert np.linalg.norm((sources - mics.mean(axis=0))[:, :2], axis=1) == pytest.approx(1.7, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"distance": 9}, "distance: source 1 would be at"),
        ({"source_positions": "1,1,1;7,1,1"}, "source 2 would be at 7.00, 1.00, 1.00"),
        ({"source_positions": "1,1,1;2,2,2", "mic_positions": "2,2,2"}, "within 1 cm of a mic"),
    ],
)
def test_an_impossible_room_is_refused(options, cause):
    with pytest.raises(OptionError, match=cause):
        settle(MixOptions(mixing="room", **options), 2)
