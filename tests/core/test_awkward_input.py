"""Every method, on recordings as they really come."""

from dataclasses import replace

import numpy as np
import pytest

from bss_cli import InputError
from bss_cli.options.methods import METHODS
from tests.scenes import FLOORS, clean_score, scene_for, snr

EXACT = 40  # dB. Past this, a score measures the sensor noise more than the method.


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture
def scene(method):
    return scene_for(method)


def assert_about_as_good(method, references, stems, loss=1.0):
    assert snr(references, stems).mean() > min(clean_score(method), EXACT) - loss


def with_channel(scene, place, gains):
    """One more mic, which is a mix of the others."""
    filters = np.insert(scene.filters, place, np.tensordot(gains, scene.filters, 1), 0)
    return replace(scene, filters=filters), np.insert(scene.mixture, place, np.array(gains) @ scene.mixture, 0)


def test_the_floor_on_a_clean_recording(method):
    assert clean_score(method) > FLOORS[method][1]


def test_digital_silence_at_the_start_middle_and_end(method, scene):
    gap, (first, second) = np.zeros((len(scene.dry), scene.rate)), np.array_split(scene.dry, 2, 1)
    gapped = replace(scene, dry=np.hstack([gap, first, gap, second, gap]))
    mixture = gapped.mixture
    mixture[np.abs(mixture) < 1e-12] = 0
    stems = gapped.separate(method, mixture).stems
    assert_about_as_good(method, gapped.references, stems, loss=2)
    assert np.abs(stems[:, : scene.rate // 4]).max() < 1e-3


def test_a_dc_offset(method, scene):
    stems = scene.separate(method, scene.mixture + np.array([[0.3], [-0.2]])).stems
    assert_about_as_good(method, scene.references, stems)


def test_clipping(method, scene):
    limit = np.percentile(np.abs(scene.mixture), 99.9)
    stems = scene.separate(method, np.clip(scene.mixture, -limit, limit)).stems
    assert snr(scene.references, stems).mean() > min(clean_score(method) - 2, 22)


def test_mics_40_db_apart(method, scene):
    uneven = replace(scene, filters=scene.filters * np.array([0.01, 1])[:, None, None])
    stems = uneven.separate(method, channel=None if scene.close else 1).stems
    assert_about_as_good(method, uneven.references, stems)


@pytest.mark.parametrize("level", [1e-6, 3e4])
def test_extreme_levels(method, scene, level):
    scaled = replace(scene, dry=scene.dry * level / scene.dry.std())
    assert_about_as_good(method, scaled.references, scaled.separate(method).stems, loss=0.1)


def test_an_empty_top_band(method, scene):
    wide = scene.resampled(48_000 // scene.rate if scene.rate > 8000 else 2)
    # Winter's frame is in samples, so it is half as long at twice the rate.
    loss = 4 if "frame" in METHODS[method].options.declared() else 1
    assert_about_as_good(method, wide.references, wide.separate(method).stems, loss)


def test_a_dead_reference_mic(method, scene):
    wider, mixture = with_channel(scene, 0, [0, 0])
    result = wider.separate(method, mixture)
    assert_about_as_good(method, scene.references, result.stems, loss=0.1)
    assert "channel 1 is dead, so it is left out" in result.notes
    assert result.channels[0] == 2


def test_a_doubled_channel(method, scene):
    wider, mixture = with_channel(scene, 2, [0, -0.5])
    result = wider.separate(method, mixture)
    assert_about_as_good(method, scene.references, result.stems, loss=0.1)
    assert "channel 3 is a copy of channel 2, so it is left out" in result.notes


def test_a_channel_that_is_the_sum_of_two(method, scene):
    wider, mixture = with_channel(scene, 2, [1, 1])
    if method == "panned":
        with pytest.raises(InputError, match="use full-rank"):
            wider.separate(method, mixture)
    else:
        loss = 0.2 if method == "full-rank" else 1.5
        assert_about_as_good(method, scene.references, wider.separate(method, mixture).stems, loss)


def test_the_shortest_recording(method, scene):
    short = replace(scene, dry=scene.dry[:, : scene.rate // 2])
    assert short.separate(method).stems.shape == short.dry.shape


def test_a_click_in_silence(method, scene):
    dry = np.zeros_like(scene.dry)
    dry[:, 1000:1004] = np.random.default_rng(0).standard_normal((len(dry), 4))
    click = replace(scene, dry=dry)
    mixture = np.round(click.mixture * 1e6) / 1e6
    assert np.abs(click.separate(method, mixture).stems).max() < 100 * np.abs(mixture).max()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x[:1], "mono"),
        (lambda x: np.array([x[0], -0.3 * x[0]]), "dual mono.*channel 2 is a copy of channel 1"),
        (lambda x: x * [[1], [0]], "in effect mono.*channel 2 is dead"),
        (lambda x: 0 * x, "silent"),
        (lambda x: x[:, :3000], "needs 0.5 s"),
        (lambda x: np.where(np.arange(x.shape[1]) == 4000, np.nan, x), r"NaN in channel 1 at 0\.[25]"),
    ],
)
def test_what_cannot_be_separated_is_refused_with_its_cause(method, scene, spoil, cause):
    with pytest.raises(InputError, match=cause):
        scene.separate(method, spoil(scene.mixture))
