"""The simulated room, held to the physics of a real one."""

import numpy as np
import pytest
from scipy.signal import butter, csd, sosfilt, welch

from bss_cli.core.mixing.noise import coherence_factor
from bss_cli.core.mixing.rooms import SOUND
from bss_cli.core.mixing.simulation.acoustics import Mic, Paths, Room, mouth_pattern
from bss_cli.core.mixing.simulation.motion import Course, heading, pose_times, wander

RATE, SIZE, TIMES = 16_000, np.array([7.0, 5.3, 3.1]), pose_times(2)
MIDDLE = np.array([3.1, 2.4, 1.3])
CLICK = np.r_[1.0, np.zeros(99)]


def at(offset, angle=0.0):
    return Course.fixed(TIMES, MIDDLE + offset, angle)


def hear(sound, mouth, mics, rt60, rate=RATE, start=0, seed=0):
    rng = np.random.default_rng(seed)
    room = Room(rng, SIZE, rt60, [mics], rate)
    heard = np.zeros((len(mics), room.span), np.float32)
    Paths(rng, room, mouth).add(sound, start, heard)
    return heard[:, room.lead :]


def band(signal, low, high):
    return sosfilt(butter(4, [low, high], "band", fs=RATE, output="sos"), signal)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_the_direct_sound_has_the_delay_and_gain_of_its_distance(rate):
    metres = np.array([1.0, 1.234, 2.5])
    heard = hear(CLICK, at([0, 0, 0]), [Mic(at([x, 0, 0])) for x in metres], rt60=0, rate=rate)
    hertz = np.array([200, 1000, 3000])
    response = heard @ np.exp(-2j * np.pi * np.outer(np.arange(heard.shape[1]), hertz) / rate)
    expected = np.exp(-2j * np.pi * np.outer(metres, hertz) / SOUND) / metres[:, None]
    np.testing.assert_allclose(response, expected, rtol=0.025)


def test_a_mouth_is_duller_from_behind_and_a_cardioid_is_deaf_there():
    mics = [Mic(at([-1, 0, 0])), Mic(at([1, 0, 0], np.pi), 0.5), Mic(at([1, 0, 0], 0), 0.5)]
    behind, facing, averted = np.abs(np.fft.rfft(hear(CLICK, at([0, 0, 0]), mics, rt60=0)[:, :160]))
    assert -3.5 < 20 * np.log10(behind[2]) < -1.5  # at 200 Hz
    assert -17 < 20 * np.log10(behind[60]) < -13  # at 6 kHz
    np.testing.assert_allclose(facing[:60], 1, atol=0.01)
    assert averted.max() < 1e-6


@pytest.mark.parametrize("rt60", [0.2, 0.5, 0.9])
def test_the_echo_decays_at_the_reverberation_time(rt60):
    (heard,) = band(hear(CLICK, at([2, 0.5, 0], np.pi), [Mic(at([0, 0, 0]))], rt60), 300, 1500)
    left = 10 * np.log10(np.cumsum(heard[::-1] ** 2)[::-1] / np.sum(heard**2) + 1e-30)
    fall = np.argmax(left < -40) - np.argmax(left < -10)
    assert 2 * fall / RATE == pytest.approx(rt60, rel=0.12)


@pytest.mark.parametrize("rt60", [0.3, 0.8])
def test_the_direct_to_reverberant_ratio_follows_the_room_constant(rt60):
    mouth, mics = at([1, 0, 0], np.pi), [Mic(at([0, 0, 0]))]
    direct = hear(CLICK, mouth, mics, 0)[0]
    echoes = [hear(CLICK, mouth, mics, rt60, seed=seed)[0, : len(direct)] - direct for seed in range(4)]
    ratio = np.sum(band(direct, 300, 900) ** 2) / np.mean(np.sum(band(echoes, 300, 900) ** 2, axis=1))
    surface, dipole = 2 * SIZE @ np.roll(SIZE, 1), mouth_pattern(600)
    absorbed = 1 - np.exp(-0.161 * SIZE.prod() / surface / rt60)
    expected = surface * absorbed / (1 - absorbed) / (16 * np.pi) / ((1 - dipole) ** 2 + dipole**2 / 3)
    assert abs(10 * np.log10(ratio / expected)) < 1.5


def test_the_coherence_of_directional_mics_is_that_of_plane_waves_from_all_round():
    rng = np.random.default_rng(0)
    positions, axes = rng.uniform(0, 0.2, (4, 3)), heading(rng.uniform(0, 6, 4)) * [[0], [0.5], [0.5], [1]]
    ways = rng.standard_normal((3, 100_000))
    ways /= np.linalg.norm(ways, axis=0)
    hertz = np.array([0, 400, 1500])
    gains = 1 - np.linalg.norm(axes, axis=1)[:, None] + axes @ ways
    waves = gains * np.exp(2j * np.pi * hertz[:, None, None] * (positions @ ways) / SOUND)
    factor = coherence_factor(hertz, positions, axes)
    np.testing.assert_allclose(factor @ factor.conj().mT, waves @ waves.conj().mT / ways.shape[1], atol=0.01)


@pytest.mark.parametrize(
    ("mics", "expected"),
    [
        ([Mic(at([0, 0, 0])), Mic(at([0.1, 0, 0]))], lambda hertz: np.sinc(2 * hertz * 0.1 / SOUND)),
        ([Mic(at([0, 0, 0], 0), 0.5), Mic(at([0, 0, 0], np.pi / 2), 0.5)], lambda hertz: 0.75),
    ],
)
def test_the_late_echo_is_diffuse(mics, expected):
    late = np.hstack([hear(CLICK, at([1.5, 1, 0]), mics, 0.9, seed=seed)[:, 1000:5000] for seed in range(8)])
    hertz, cross = csd(*late, RATE, nperseg=64)
    coherence = cross / np.sqrt(welch(late, nperseg=64, fs=RATE)[1].prod(axis=0))
    assert np.abs(coherence - expected(hertz))[1:-1].max() < 0.15


@pytest.mark.parametrize("mover", ["mouth", "mic"])
def test_the_echo_changes_within_half_a_wavelength(mover):
    def likeness(metres):
        courses = {"mouth": at([1.5, 1, 0]), "mic": at([0, 0, 0])}
        courses[mover] = Course(courses[mover].position + np.outer(TIMES > 0.5, [metres, 0, 0]), 0 * TIMES)
        echoes = [hear(CLICK, courses["mouth"], [Mic(courses["mic"])], 0.9, start=start) for start in (0, RATE)]
        return np.corrcoef(band(np.vstack(echoes), 900, 1100)[:, 1000:])[0, 1]

    assert likeness(0.01) > 0.95
    assert abs(likeness(SOUND / 1000 / 2)) < 0.3


def test_a_walker_has_the_doppler_shift_and_no_clicks():
    mouth = Course(MIDDLE + np.outer(3 - TIMES, [1, 0, 0]), np.pi + 0 * TIMES)
    tone = np.sin(2 * np.pi * 1000 * np.arange(2 * RATE) / RATE)
    for rt60 in (0.4, 0):
        heard = hear(tone, mouth, [Mic(at([0, 0, 0]))], rt60)[0, RATE // 2 : 3 * RATE // 2]
        power = np.abs(np.fft.rfft(heard * np.hanning(RATE))) ** 2
        assert power[980:1020].sum() > 3000 * (power.sum() - power[980:1020].sum())
    assert np.argmax(power) == round(1000 * (1 + 1 / SOUND))


def test_wandering_has_unit_variance():
    assert wander(np.random.default_rng(0), pose_times(600), 1.5, 3).std() == pytest.approx(1, abs=0.1)
