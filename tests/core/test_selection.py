from dataclasses import replace

import numpy as np
import pytest

from bss_cli import InputError
from tests.recordings import report, save, stems
from tests.scenes import Scene, by_gains, close_mics, echoes, panned, room, short_filters, snr
from tests.voices import RATE

MATRIX = [[1, 0.6, -0.3], [0.4, 1, 0.5], [0.2, -0.7, 1]]


def uneven(scene, gains):
    return replace(scene, filters=scene.filters * np.array(gains)[:, None, None])


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: by_gains(MATRIX), "spectral"),
        (lambda: by_gains([[1, 0.1], [0.1, 1]]), "spectral"),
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
    result = make().separate(iterations=1)
    assert result.method == method
    assert result.reason and result.options["frame_ms"] > 0


def test_hum_in_two_sources_is_no_delay():
    scene, time = by_gains([[1, 0.6], [0.4, 1]]), np.arange(3 * RATE) / RATE
    hum = 0.02 * np.sin(2 * np.pi * 60 * time + [[0], [1.5]])
    assert replace(scene, dry=scene.dry + hum).separate(iterations=1).method == "spectral"


def test_delays_that_cancel_between_facing_talkers_still_count():
    noise = np.random.default_rng(0).standard_normal((2, 4 * RATE))
    scene = Scene(
        noise * (np.arange(4 * RATE) // RATE % 2 == [[0], [1]]), echoes(np.eye(2) + 0.2, 9 - 9 * np.eye(2), 0)
    )
    assert scene.separate(iterations=1).method == "bleed"


def test_a_reference_mic_rules_out_bleed():
    assert close_mics().separate(channel=1, iterations=1).method == "full-rank"


@pytest.mark.parametrize(("make", "advice"), [(room, "full-rank"), (close_mics, "bleed")])
@pytest.mark.parametrize("method", ["spectral", "jacobi", "panned"])
def test_a_matrix_method_in_a_room_is_told_what_will_work(make, advice, method):
    assert any(f"--method {advice} will work" in note for note in make().separate(method, iterations=1).notes)


def test_a_room_on_many_mics_needs_a_count(bss):
    save("array.wav", room(2, 3, 1).mixture)
    assert "say how many sources" in bss("separate-sos", "array.wav", code=1).stderr


def test_the_limit_in_a_room():
    with pytest.raises(InputError, match="limit of 8 in a room"):
        room(seconds=1).separate(sources=9)


@pytest.mark.parametrize("words", [(), ("-n", 2), ("-n", 3), ("-n", 3, "--method", "full-rank")])
def test_too_many_sources_point_to_the_other_command(bss, words):
    save("song.wav", panned().mixture)
    assert "use separate-underdetermined" in bss("separate-sos", "song.wav", *words, code=1).stderr


def test_a_dead_channel_that_leaves_too_few(bss):
    save("x.wav", by_gains(MATRIX).mixture * [[1], [0], [1]])
    assert "2 usable channels of 3" in bss("separate-sos", "x.wav", "-n", 3, code=1).stderr


def test_a_matrix_mixture_with_fewer_sources_than_asked_for():
    scene = by_gains(np.array(MATRIX)[:, :2])
    result = scene.separate(None, scene.images.sum(0), sources=3)
    assert snr(scene.references, result.stems[:2]).min() > 50
    assert not result.stems[2].any() and not result.unmixing[2].any()
    assert any("only 2 independent sources" in note for note in result.notes)


@pytest.mark.parametrize("make", [room, panned, lambda: room(1)])
def test_fewer_sources_than_asked_for_is_said(make):
    scene = make()
    assert not any("fewer" in note for note in scene.separate().notes)
    assert any("fewer" in note for note in scene.separate(sources=len(scene.dry) + 1).notes)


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
    assert min(snr(scene.references[:1], first[None]), snr(scene.references[1:], third[None])) > 20
