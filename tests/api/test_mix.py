import numpy as np
import pytest
import soundfile as sf

import bss_cli
from bss_cli import InputError, UsageError
from bss_cli.core.mixing import scene, sources
from tests.voices import RATE, voices

SPEECH = voices(3, 1.0)
KINDS = [
    {"mixing": "matrix"},
    {"mixing": "panned"},
    {"mixing": "fir", "mics": 2},
    {"mixing": "measured", "filters": np.random.default_rng(0).standard_normal((2, 3, 300)) / 17},
    {"mixing": "room", "rt60": 0.15},
]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["mixing"])


def decibels(signal, axis=None):
    return 10 * np.log10(np.var(signal, axis=axis, dtype=float))


@each_kind
def test_references_are_the_sources_through_the_filters_and_sum_to_the_mixture(kind):
    made = bss_cli.mix(SPEECH, RATE, **kind)
    for mic, k in np.ndindex(made.filters.shape[:2]):
        plain = np.convolve(made.sources[k].astype(float), made.filters[mic, k])[:RATE]
        np.testing.assert_allclose(made.references[k, mic], plain, atol=2e-7)
    np.testing.assert_allclose(made.references.sum(axis=0), made.mixture, atol=2e-7)


@each_kind
def test_the_recipe_repeats_the_mixture(kind):
    made = bss_cli.mix(SPEECH, RATE, levels="20..30", snr="10..30", starts="0..0.2", seed=5, **kind)
    again = bss_cli.mix(SPEECH, RATE, filters=kind.get("filters"), **made.recipe)
    np.testing.assert_array_equal(again.mixture, made.mixture)


@each_kind
def test_block_size_changes_nothing(kind, monkeypatch):
    whole = bss_cli.mix(SPEECH, 11_025, source_rates=RATE, snr=10, **kind)
    monkeypatch.setattr(scene, "BLOCK_VALUES", 9001)
    monkeypatch.setattr(sources, "BLOCK", 777)
    monkeypatch.setattr(sources, "HELD", 0)
    pieces = bss_cli.mix(SPEECH, 11_025, source_rates=RATE, snr=10, **kind)
    np.testing.assert_allclose(pieces.mixture, whole.mixture, atol=1e-6)


def test_sources_have_equal_power_whatever_their_level_and_offset():
    made = bss_cli.mix(SPEECH * [[1e-6], [3e4], [1]] + [[0], [0], [0.05]], RATE)
    assert made.sources.std(axis=1) == pytest.approx(0.05, rel=1e-4)


def test_levels_and_snr_are_the_ones_asked_for():
    made = bss_cli.mix(SPEECH, RATE, levels=np.array([0, -6, -20]), snr=15)
    clean = made.references.sum(axis=0)
    assert decibels(made.sources, axis=1) - decibels(made.sources[0]) == pytest.approx([0, -6, -20], abs=1e-3)
    assert decibels(clean) - decibels(made.mixture - clean, axis=1) == pytest.approx([15] * 3, abs=0.2)


def test_one_gain_keeps_mixture_references_and_sources_under_full_scale():
    plain, loud = (bss_cli.mix(SPEECH, RATE, levels=[level] * 3, snr=0) for level in (-10, 30))
    assert np.abs(loud.mixture).max() == pytest.approx(0.99, abs=0.001)
    assert "full scale" in loud.notes[0] and not plain.notes
    for name in ("mixture", "references", "sources"):
        np.testing.assert_allclose(getattr(loud, name), getattr(plain, name) * 100 * loud.recipe["gain"], atol=1e-6)


def test_a_given_matrix_and_given_angles_are_used_as_they_are():
    matrix = np.array([[1, 0.5, 0], [0.25, -1, 2]])
    np.testing.assert_array_equal(bss_cli.mix(SPEECH, RATE, matrix=matrix).filters[..., 0], matrix)
    panned = bss_cli.mix(SPEECH, RATE, mixing="panned", angles=[0, 90, -45]).filters[..., 0]
    np.testing.assert_allclose(panned, [[1, 0, 0.5**0.5], [0, 1, -(0.5**0.5)]], rtol=1e-6)


def test_each_close_mic_hears_its_own_talker_best():
    power = decibels(bss_cli.mix(SPEECH, RATE, mixing="room", close_mics=True).references, axis=-1)
    assert (np.diag(power) - np.where(np.eye(3), -np.inf, power).max(axis=0) > 6).all()


def test_sources_of_other_rates_and_lengths_are_resampled_and_padded():
    made = bss_cli.mix([SPEECH[0], SPEECH[1, :6000]], RATE, source_rates=[RATE, 8000])
    assert made.notes == [
        "source 2: resampled from 8000 to 16000 Hz",
        "source 2: padded with silence from 0.75 to 1.00 s",
    ]
    assert made.sources[1, 11_000:12_000].any() and not made.sources[1, 12_000:].any()


def test_starts_and_duration_pick_the_part():
    made = bss_cli.mix(SPEECH[:2], RATE, starts=[0.5, 0], duration=0.25)
    part = SPEECH[0, 8000:12_000]
    np.testing.assert_allclose(made.sources[0], 0.05 * part / part.std(), atol=1e-6)


def test_each_recorder_samples_its_mic_by_its_own_clock():
    def tone(seconds):
        return 0.05 * np.sqrt(2) * np.sin(2 * np.pi * 3000 * seconds)

    recorders = {"offsets": [0, 0.12345, 0.5], "drifts": [0, 300, -80], "mic_rates": [RATE, 44_100, 8000]}
    made = bss_cli.mix([tone(np.arange(2 * RATE) / RATE)], RATE, matrix=[[1], [1], [1]], **recorders)
    for (track, rate), offset, ppm, asked in zip(made.tracks, *recorders.values(), strict=True):
        seconds = offset + np.arange(len(track)) / (rate * (1 + ppm / 1e6))
        assert rate == asked and seconds[-1] == pytest.approx(2, abs=1.01 / rate)
        np.testing.assert_allclose(track[:-500], tone(seconds)[:-500], atol=1e-4)


def test_arrays_and_files_give_the_same_audio(bss):
    for k, voice in enumerate(SPEECH):
        sf.write(f"{k}.wav", voice, RATE, "DOUBLE")
    bss("mix", "0.wav", "1.wav", "2.wav", "--mixing", "fir", "--snr", 20)
    made = bss_cli.mix(SPEECH, RATE, mixing="fir", snr=20)
    np.testing.assert_array_equal(sf.read("data/mixtures/mix.wav", dtype="float32")[0].T, made.mixture)


@pytest.mark.parametrize(
    ("speech", "options", "error", "cause"),
    [
        (SPEECH.T, {}, InputError, "wrong way round"),
        (SPEECH * [[1], [0], [1]], {}, InputError, "source 2: silent"),
        (np.ones((2, 100)), {}, InputError, "source 1: silent"),
        (np.where(np.arange(RATE) == 8000, np.nan, SPEECH), {}, InputError, "source 1: NaN in channel 1 at 0.500 s"),
        (SPEECH, {"starts": [0, 0, 2]}, InputError, "source 3: is 1.00 s long"),
        (SPEECH, {"matrix": [[1, 0, 1]]}, InputError, "no mic would hear source 2"),
        (SPEECH, {"mixing": "measured", "filters": np.ones((2, 2, 5))}, InputError, "3 sources, but filters for 2"),
        (SPEECH, {"mixing": "measured"}, UsageError, "needs --filters"),
        (SPEECH, {"level": [0, 0, 0]}, UsageError, "the nearest is levels"),
        (voices(17, 0.1), {}, UsageError, "over the limit of 16"),
    ],
)
def test_mistakes_are_named(speech, options, error, cause):
    with pytest.raises(error, match=cause):
        bss_cli.mix(speech, RATE, **options)
