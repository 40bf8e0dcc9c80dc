"""What holds for any recording."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bss_cli
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.run import fit_separation
from bss_cli.core.pipeline.survey.known import Known
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.methods import METHODS
from bss_cli.options.separate import make_request
from tests.scenes import by_gains, close_mics, panned, room, scene_for, taking_turns
from tests.voices import RATE, voices

BLIND = [name for name, method in METHODS.items() if method.mixing != "filters"]


def decibels_apart(a, b):
    return 10 * np.log10(np.sum(a**2, dtype=float) / (np.sum((a - b) ** 2, dtype=float) + 1e-300))


@cache
def conversation():
    """Long enough for `full-rank` to follow its turns, and noisy enough for a noise stem."""
    scene = replace(room(2, 3), dry=taking_turns(2, 22, turn=4) * (np.arange(22 * RATE) % (4 * RATE) < 3.3 * RATE))
    hiss = 0.003 * np.random.default_rng(1).standard_normal(scene.mixture.shape)
    return scene.mixture + hiss, bss_cli.separate(scene.mixture + hiss, RATE, stems="images")


def test_a_conversations_images_sum_to_the_mixture():
    mixture, result = conversation()
    assert result.iterations == 0 and len(result.stems) == 2  # its SCMs were measured, and not learnt
    assert decibels_apart(mixture, result.stems.sum(0) + result.noise) > 100


def test_neither_threads_nor_level_change_a_conversation():
    mixture, result = conversation()
    np.testing.assert_array_equal(bss_cli.separate(mixture, RATE, stems="images", jobs=1).stems, result.stems)
    assert decibels_apart(result.stems, bss_cli.separate(-3e3 * mixture, RATE, stems="images").stems / -3e3) > 60


@cache
def clean_stems(method):
    return scene_for(method).separate(method).stems


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=3)
@given(exponent=st.floats(-5, 5), sign=st.sampled_from([1, -1]))
def test_scaling_the_input_scales_the_stems(method, exponent, sign):
    gain, scene = sign * 10**exponent, scene_for(method)
    stems = replace(scene, dry=gain * scene.dry).separate(method, gain * scene.mixture).stems
    assert decibels_apart(clean_stems(method), stems / gain) > 60


@pytest.mark.parametrize("method", METHODS)
def test_threads_do_not_change_a_bit(method):
    np.testing.assert_array_equal(scene_for(method).separate(method, jobs=1).stems, clean_stems(method))


@settings(max_examples=12)
@given(
    scene=st.one_of(
        st.builds(room, st.integers(3, 4), st.integers(2, 3), st.floats(0.6, 1.5), st.integers(0, 9)),
        st.builds(panned, st.lists(st.integers(-40, 130), min_size=3, max_size=4, unique=True), st.floats(0.6, 1.5)),
        st.builds(by_gains, st.just([[1, 0.5], [0.3, -1]]), st.floats(0.6, 1.5)),
    ),
    offset=st.floats(-0.2, 0.2),
)
def test_blind_images_sum_to_the_mixture(scene, offset):
    mixture = scene.mixture + offset
    assert decibels_apart(mixture, scene.separate(None, mixture, stems="images").stems.sum(0)) > 100


@cache
def fitted(method):
    if method == "conversation":
        recording = ArrayRecording(conversation()[0], RATE)
        render = fit_separation(Timeline.of(recording), make_request(None, {})).render
        return render, render(0, recording.samples)
    scene = {"bleed": lambda: close_mics(seconds=20).resampled(2), "full-rank": lambda: room(3, seconds=8)}
    scene = scene.get(method, lambda: scene_for(method))()
    true = ArrayRecording(scene.dry, scene.rate) if method == "oracle" else None
    beside = ["filters"] * scene.known + ["true_sources"] * (method == "oracle")
    request = make_request(None, {"method": method, "sources": len(scene.dry)}, beside)
    known = Known(scene.filters, true) if scene.known else None
    render = fit_separation(Timeline.of(ArrayRecording(scene.mixture, scene.rate)), request, known).render
    return render, render(0, scene.dry.shape[1])


@pytest.mark.parametrize("method", [*METHODS, "conversation"])
@settings(max_examples=4)
@given(cuts=st.lists(st.floats(0, 1), min_size=1, max_size=2))
def test_block_size_changes_nothing(method, cuts):
    render, whole = fitted(method)
    edges = sorted({round(cut * whole.shape[-1]) for cut in (0, *cuts, 1)})
    blocks = np.concatenate([render(start, stop) for start, stop in pairwise(edges)], -1)
    assert decibels_apart(whole, blocks) > (40 if method == "wideband" else 80)


def _signal(kind, samples, rng):
    time = np.arange(samples)
    return {
        "voice": lambda: np.roll(voices(1, samples / RATE + 1)[0, :samples], rng.integers(samples)),
        "noise": lambda: rng.standard_normal(samples),
        "tone": lambda: np.sin(rng.uniform(0.01, 3) * time),
        "square": lambda: np.sign(np.sin(rng.uniform(0.01, 0.3) * time)),
        "click": lambda: 1.0 * (time == rng.integers(samples)),
        "burst": lambda: rng.standard_normal(samples) * (np.abs(time - rng.integers(samples)) < 200),
        "constant": lambda: np.ones(samples),
    }[kind]()


@st.composite
def odd_recordings(draw):
    rate, rng = draw(st.sampled_from([100, 8000, 11_025, 44_100])), np.random.default_rng(draw(st.integers(0, 99)))
    kinds = st.sampled_from(["voice", "noise", "tone", "square", "click", "burst", "constant"])
    samples = int(draw(st.floats(0.51, 1.2)) * rate)
    sources = np.array([_signal(kind, samples, rng) for kind in draw(st.lists(kinds, min_size=2, max_size=4))])
    matrix = rng.standard_normal((draw(st.integers(2, 5)), len(sources)))
    mixture = (np.eye(*matrix.shape) if draw(st.booleans()) else matrix) @ sources
    mixture[1] = np.roll(mixture[1], draw(st.sampled_from([0, 3])))
    return mixture, rate


@pytest.mark.parametrize("method", [None, *BLIND, "narrowband", "wideband"])
@given(recording=odd_recordings(), sources=st.integers(1, 5))
def test_any_recording_gives_finite_stems_or_a_named_cause(method, recording, sources):
    mixture, rate = recording
    filters = np.random.default_rng(0).standard_normal((len(mixture), sources, 5)) if "band" in str(method) else None
    asked = None if method == "bleed" else sources
    try:
        stems = bss_cli.separate(mixture, rate, method=method, sources=asked, filters=filters, iterations=4).stems
    except bss_cli.InputError as error:
        assert "broke down" not in str(error)
    else:
        assert stems.shape[1] == mixture.shape[1]
        assert np.isfinite(stems).all()
