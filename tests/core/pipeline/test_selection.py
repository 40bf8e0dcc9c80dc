"""What `auto` chooses, and the stems that it then gives with no other help."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile as sf
from scipy.signal import butter, sosfilt

import bss_cli
from bss_cli import InputError
from tests.recordings import report, save, stems
from tests.scenes import Scene, by_gains, close_mics, echoes, panned, room, short_filters, snr, taking_turns, track_snr
from tests.voices import RATE, voices

MATRIX = [[1, 0.6, -0.3], [0.4, 1, 0.5], [0.2, -0.7, 1]]


def uneven(scene, gains):
    return replace(scene, filters=scene.filters * np.array(gains)[:, None, None])


def with_reverb(scene, amount):
    """The same gains, as coincident mics hear them or as a studio adds reverb."""
    filters = echoes(0, np.zeros(scene.filters.shape[:2]), reverb=amount)
    filters[..., 0] += scene.filters[..., 0]
    return replace(scene, filters=filters)


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: by_gains(MATRIX), "spectral"),
        (lambda: by_gains([[1, 0.1], [0.1, 1]]), "spectral"),
        (lambda: by_gains([[1, 0.5], [0.3, -1]], 0.6), "spectral"),
        (lambda: by_gains(MATRIX, 0.6), "spectral"),
        (panned, "panned"),
        (lambda: by_gains(np.c_[MATRIX, [1, 1, 1]], 1), "full-rank"),
        (room, "full-rank"),
        (lambda: room(seconds=0.6), "full-rank"),
        (lambda: uneven(room(), [1, 0.1]), "full-rank"),
        (lambda: room(3), "full-rank"),
        (close_mics, "bleed"),
        (lambda: close_mics(leak=0.02), "bleed"),
        (lambda: uneven(close_mics(3), [1, 0.1, 1]), "bleed"),
        (short_filters, "narrowband"),
        (lambda: replace(room(3, seconds=1), known=True), "wideband"),
    ],
)
def test_what_auto_picks(make, method):
    result = make().separate()
    assert result.method == method
    assert result.reason and result.options["frame_ms"] > 0


@pytest.mark.parametrize("seed", range(12))
def test_short_random_filters_are_no_close_mics(seed):
    mixed = bss_cli.mix(voices(2, 3), RATE, mixing="fir", seed=seed)
    assert bss_cli.separate(mixed.mixture, RATE, sources=2).method == "full-rank"


def test_a_coincident_pair_in_a_room():
    scene = replace(with_reverb(panned((15, 75)), 0.4), dry=taking_turns(2, 12))
    assert scene.score(sources=None) > 28


def test_a_panned_mix_with_a_little_reverb():
    scene = with_reverb(panned((15, 45, 75), seconds=4), 0.07)
    result = scene.separate(sources=None)
    assert result.method == "panned" and snr(scene.references, result.stems).mean() > 11
    assert not scene.separate("panned").warnings


def test_a_band_on_four_close_mics():
    ranges = (80, 400), (300, 1500), (1000, 6000), (100, 6000)
    dry = [
        sosfilt(butter(2, hz, "band", fs=RATE, output="sos"), x) for hz, x in zip(ranges, voices(4, 10), strict=True)
    ]
    scene = replace(close_mics(4, leak=0.15), dry=0.05 * np.array(dry) / np.std(dry, 1, keepdims=True))
    result = scene.separate(sources=None)
    assert result.method == "bleed"
    assert np.all(track_snr(scene.references, result.stems) > track_snr(scene.references, scene.mixture) + 6)


@pytest.mark.parametrize(("talkers", "gain"), [(2, 1), (2, 4), (3, 1), (3, 4)])
def test_a_podcast_with_a_silent_guest(talkers, gain):
    dry = np.vstack([taking_turns(talkers - 1, 16), np.zeros(16 * RATE)])
    filters = close_mics(talkers).filters
    filters[-1, :-1] += echoes(0, np.zeros(talkers - 1), reverb=0.25, seed=1)
    scene = uneven(Scene(dry, filters, close=True), [1] * (talkers - 1) + [gain])
    result = scene.separate(sources=None)
    assert result.method == "bleed" and track_snr(scene.references[:-1], result.stems[:-1]).min() > 35
    assert result.stems[-1].std() < 0.03 * scene.mixture[-1].std()
    assert {turn.source for turn in result.turns} == set(range(talkers - 1))


@pytest.mark.parametrize("echo", [0, 0.2])
def test_a_call_keeps_its_tracks_in_their_order(echo):
    filters = np.zeros((2, 2, 641))
    filters[0, 0, 0], filters[1, 1, 0], filters[1, 0, 640] = 0.3, 1, 0.3 * echo
    scene = Scene(taking_turns(2, 12), filters, close=True)
    assert track_snr(scene.references, scene.separate(sources=None).stems).min() > 42


def test_stems_that_each_have_a_channel_keep_that_order_under_any_method():
    scene = Scene(voices(2) * [[0.3], [1]], np.eye(2)[..., None], close=True)
    assert track_snr(scene.references, scene.separate("spectral").stems).min() > 55


@pytest.mark.parametrize("make", [room, lambda: by_gains([[1, 0.6], [0.4, 1]])])
@pytest.mark.parametrize(("kind", "place"), [("hiss", 0), ("hiss", 2), ("timecode", 1)])
def test_a_spare_track_is_left_out(make, kind, place):
    scene, rng = make(), np.random.default_rng(0)
    samples = scene.dry.shape[1]
    flips = np.c_[np.ones(samples // 8), rng.integers(2, size=samples // 8)].ravel()
    spare = 3e-4 * rng.standard_normal(samples) if kind == "hiss" else 0.1 * (-1) ** np.cumsum(flips).repeat(4)
    result = scene.separate(None, np.insert(scene.mixture, place, spare, 0), sources=None)
    assert f"channel {place + 1} shares no sound with the others, so it is left out" in result.notes
    assert snr(scene.references, result.stems).mean() > scene.score() - 0.1


def test_a_close_mic_with_no_bleed_is_still_a_track():
    scene = close_mics(3)
    scene.filters[2, :2] = scene.filters[:2, 2] = 0
    assert track_snr(scene.references, scene.separate(sources=None).stems).min() > 40


@pytest.mark.parametrize("gain", [1, 0.3])
def test_an_interviewer_who_only_interjects_does_no_harm(gain):
    dry = voices(2, 30) * [[1], [gain]]
    dry[1] *= np.arange(30 * RATE) % (10 * RATE) // (0.8 * RATE) == 3
    scene = replace(close_mics(), dry=dry)
    result = scene.separate(sources=None)
    subject, interviewer = track_snr(scene.references, result.stems) - track_snr(scene.references, scene.mixture)
    assert subject > -0.5 and interviewer > 24
    assert result.stems[0].std() == pytest.approx(scene.references[0].std(), rel=0.02)


def test_a_bump_on_a_mic_is_no_source():
    scene = by_gains([[1, 0.6], [0.4, 1]], 6)
    mixture = scene.mixture
    mixture[0, 20_000:20_800] += 0.3 * np.random.default_rng(0).standard_normal(800)
    result = scene.separate(None, mixture, sources=None)
    assert snr(scene.references[:, 21_000:], result.stems[:, 21_000:]).min() > 50


def test_hum_in_two_sources_is_no_delay():
    scene, time = by_gains([[1, 0.6], [0.4, 1]]), np.arange(3 * RATE) / RATE
    hum = 0.02 * np.sin(2 * np.pi * 60 * time + [[0], [1.5]])
    assert replace(scene, dry=scene.dry + hum).separate().method == "spectral"


def test_delays_that_cancel_between_facing_talkers_still_count():
    noise = np.random.default_rng(0).standard_normal((2, 4 * RATE))
    filters = echoes(np.eye(2) + 0.2, 9 - 9 * np.eye(2), 0)
    assert Scene(noise * (np.arange(4 * RATE) // RATE % 2 == [[0], [1]]), filters).score() > 50


@pytest.mark.parametrize(("scene", "method"), [(close_mics(seconds=12), "bleed"), (room(seconds=12), "full-rank")])
def test_a_recorder_that_starts_late_changes_no_choice(scene, method):
    mixture = scene.mixture
    mixture[1, : 2 * RATE] = 0
    assert scene.separate(None, mixture).method == method


def test_a_reference_mic_rules_out_bleed():
    assert close_mics().separate(channel=1, iterations=1).method == "full-rank"


@pytest.mark.parametrize("extension", ["mp3", "ogg"])
def test_lossy_dual_mono_is_refused_but_lossy_stereo_is_not(bss, extension):
    sf.write(f"dual.{extension}", voices(1).T * [1, 0.6], RATE)
    assert "dual mono" in bss("separate", f"dual.{extension}", code=1).stderr
    sf.write(f"near.{extension}", Scene(voices(2), echoes(1, [[0, 0], [-0.5, 0.5]], 0)).mixture.T, RATE)
    bss("separate", f"near.{extension}", "-n", 2)


def test_the_limit_in_a_room():
    with pytest.raises(InputError, match="limit of 8 in a room"):
        room(seconds=1).separate(sources=9)


@pytest.mark.parametrize("words", [("-n", 3), ("-n", 3, "--method", "full-rank")])
def test_too_many_sources_for_separate_sos_point_to_separate(bss, words):
    save("song.wav", panned().mixture)
    assert "bss separate can find more" in bss("separate-sos", "song.wav", *words, code=1).stderr


def test_separate_sos_takes_two_channels_for_two_sources(bss):
    save("song.wav", panned().mixture)
    assert "seems to hold more than 2 sources" in bss("separate-sos", "song.wav", "-q").stderr
    assert len(stems("separated/song")) == 2


def test_a_dead_channel_that_leaves_too_few(bss):
    save("x.wav", by_gains(MATRIX).mixture * [[1], [0], [1]])
    assert "2 usable channels of 3" in bss("separate-sos", "x.wav", "-n", 3, code=1).stderr


def test_a_matrix_mixture_with_fewer_sources_than_asked_for():
    scene = by_gains(np.array(MATRIX)[:, :2])
    result = scene.separate(None, scene.images.sum(0), sources=3)
    assert snr(scene.references, result.stems[:2]).min() > 85
    assert not result.stems[2].any() and not result.unmixing[2].any()
    assert any("only 2 independent sources" in note for note in result.notes)


def test_a_fit_that_was_cut_short_is_said():
    result = room().separate(iterations=2)
    assert not result.converged and "the fit had not converged by iteration 2" in result.notes


def test_tracks_keep_their_numbers_past_a_dead_one(bss):
    scene = close_mics()
    tracks = [save(f"{name}.wav", x) for name, x in zip("abc", np.insert(scene.mixture, 1, 0, 0), strict=True)]
    bss("separate-sos", "--tracks", *tracks)
    first, dead, third = stems("separated/a")
    assert [output["channel"] for output in report("separated/a")["outputs"]] == [1, 2, 3]
    assert not dead.any()
    assert track_snr(scene.references, np.array([first, third])).min() > 39


def test_chosen_channels_keep_their_numbers():
    scene = room()
    mixture = np.insert(scene.mixture, [0, 1], [np.full(4 * RATE, np.nan), voices(3)[2]], 0)
    result = scene.separate(None, mixture, channels=[4, 2])
    assert result.channels == [2, 2] and not result.notes
    np.testing.assert_allclose(result.stems, scene.separate().stems, atol=1e-4)
    with pytest.raises(InputError, match="names channel 5, but the recording has 4"):
        scene.separate(None, mixture, channels=[2, 5])


def test_two_silent_guests_keep_their_tracks_unless_only_the_talkers_are_asked_for():
    filters = close_mics(4, leak=0.15).filters
    filters[[0, 2]] += echoes(0, np.zeros((2, 4)), reverb=0.25, seed=1)
    filters[2] = np.roll(filters[2], 40, -1)  # at the same distances, the two would be one stereo pair
    scene = Scene(np.insert(taking_turns(2, 16), [0, 1], 0, 0), filters, close=True)
    every, talkers = scene.separate(sources=None), scene.separate(sources=2)
    assert every.channels == [1, 2, 3, 4] and talkers.channels == [2, 4] and not every.warnings
    for found in every.stems[1::2], talkers.stems:
        assert track_snr(scene.references[1::2], found).min() > 35


def test_a_close_mic_that_is_muted_for_a_while_stays_silent_and_costs_the_rest_little():
    scene = close_mics(3, seconds=24)
    mixture, later = scene.mixture, slice(10 * RATE, None)
    mixture[1, : 8 * RATE] = 0
    result = scene.separate(None, mixture, sources=None)
    assert result.method == "bleed" and np.abs(result.stems[1, : 7 * RATE]).max() < 1e-6
    assert track_snr(scene.references[:, later], result.stems[:, later]).min() > 35
