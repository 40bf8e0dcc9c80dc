"""Warnings: none on a good result, and on a bad one the cause, with advice that works."""

from dataclasses import replace

import numpy as np
import pytest

from bss_cli.options.methods import METHODS
from tests.scenes import Scene, by_gains, close_mics, echoes, panned, room, scene_for, snr
from tests.voices import RATE, voices


def warned(result):
    return " ".join(result.warnings)


@pytest.mark.parametrize("method", METHODS)
def test_a_good_result_has_no_warning(method):
    assert not scene_for(method).separate(method).warnings


@pytest.mark.parametrize("make", [room, close_mics])
@pytest.mark.parametrize("method", ["spectral", "jacobi", "panned"])
def test_a_method_of_gains_in_a_room_is_told_what_will_work(make, method):
    scene = make()
    assert f"{method} does not suit this recording; try it with no `method`" in warned(scene.separate(method))
    assert scene.score() > 21.5


@pytest.mark.parametrize("make", [room, panned, lambda: room(1), lambda: by_gains([[1, 0.6], [0.4, 1], [0.5, -0.5]])])
def test_asking_for_too_many_sources(make):
    scene = make()
    assert "fewer than" in warned(scene.separate(sources=len(scene.dry) + 1))


@pytest.mark.parametrize("make", [lambda: room(3), panned, lambda: by_gains(np.eye(3) + 0.4)])
def test_asking_for_too_few_sources(make):
    assert "more than 2 sources" in warned(make().separate(sources=2))


def test_sources_at_one_place_leave_doubt_where_a_lone_talker_leaves_none():
    scene, alone = Scene(voices(2), np.repeat(echoes(1, [[0], [4]]), 2, 1)), room(1).separate(sources=None)
    assert "at one place" in warned(scene.separate(sources=2))
    assert scene.separate(sources=None).count_probability < 0.9 < alone.count_probability and not alone.warnings


def test_tracks_that_are_out_of_step():
    scene = close_mics(seconds=12)
    mixture = np.array([scene.mixture[0], np.roll(scene.mixture[1], int(1.2 * RATE))])
    assert "about 1.2 s out of step" in warned(scene.separate(None, mixture))


def test_steady_sources_of_one_spectrum():
    scene = replace(by_gains([[1, 0.6], [0.4, 1]]), dry=np.random.default_rng(1).standard_normal((2, 4 * RATE)))
    assert "steady and have one spectrum" in warned(scene.separate())


def test_sources_that_walk_past_each_other():
    dry, angles = voices(2, 8), np.linspace([0.1, 1.5], [1.5, 0.1], 8 * RATE).T
    result = by_gains(np.eye(2)).separate(None, np.array([np.cos(angles) * dry, np.sin(angles) * dry]).sum(1))
    assert snr(np.cos(angles) * dry, result.stems).mean() < 8 and result.warnings


def test_heavy_clipping():
    scene = room()
    assert "of channel 2 is clipped" in warned(scene.separate(None, scene.mixture.clip([[-1], [-0.05]], [[1], [0.05]])))


def test_a_mic_that_is_muted_in_a_room():
    scene = room(seconds=8)
    mixture = scene.mixture
    mixture[1, : 3 * RATE] = 0
    result = scene.separate(None, mixture)
    assert "channel 2 is silent from 0:00 to 0:03, so the other mics stand in for it" in result.notes
    assert "silent for part of the time" not in warned(result)
