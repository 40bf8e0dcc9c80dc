"""Each warning on roles, methods and tracks names one thing to try, and trying it gives better stems."""

import re
from dataclasses import replace

import numpy as np
import pytest

import bss_cli
from bss_cli.core.pipeline.roles.inference import Inference
from tests.recordings import report, save
from tests.scenes import by_gains, close_mics, room, short_filters, snr, track_snr
from tests.sessions import conversation, own_snr, session
from tests.voices import RATE, voices


def advice(result):
    """The options that its one warning names, as keywords. One with no value is to be left out."""
    (warning,) = result.warnings
    ((key, value),) = re.findall(r"`(\w+)(?:=([^`]+))?`", warning)
    return {key: value or None}


def test_a_doubtful_role(monkeypatch):
    scene = session()
    odds = {"close": 0.4, "room": 0.6, "feed": 0, "unused": 0}
    monkeypatch.setattr(Inference, "_odds", lambda _, groups: [odds] * len(groups))
    first = bss_cli.separate(scene.mixture, RATE, speech_model=False)
    assert first.method == "full-rank" and advice(first) == {"roles": "close,close"}
    second = bss_cli.separate(scene.mixture, RATE, **advice(first))
    assert not second.warnings
    assert own_snr(scene, second).min() > snr(scene.images[[0, 1], [0, 1]], first.stems).min() + 6


def test_a_doubtful_kind_of_mixing(monkeypatch):
    scene = conversation(device="xy")
    monkeypatch.setattr(Inference, "mixing", lambda *_: [0.6, 0, 0.4])
    first = bss_cli.separate(scene.mixture, RATE, sources=2)
    second = bss_cli.separate(scene.mixture, RATE, sources=2, **advice(first))
    assert (first.method, second.method) == ("spectral", "full-rank") and not second.warnings
    assert snr(scene.images[:, 0], second.stems).mean() > snr(scene.images[:, 0], first.stems).mean() + 3


@pytest.mark.parametrize(("make", "method"), [(room, "bleed"), (room, "spectral"), (close_mics, "panned")])
def test_a_method_that_does_not_suit(make, method):
    scene = make()
    first = scene.separate(method)
    assert advice(first) == {"method": None}
    assert not scene.separate().warnings and scene.score() > snr(scene.references, first.stems).mean() + 6


def test_two_mics_on_one_talker():
    mixture = np.vstack([conversation(talkers=1, spacing=0.1).mixture, session(music=True).mixture[2:]])
    first = bss_cli.separate(mixture, RATE, channels="1,2,3+4", roles="feed,feed,feed")
    assert advice(first) == {"channels": "1+2,3+4"}
    second = bss_cli.separate(mixture, RATE, **advice(first))
    assert "much alike" not in "".join(second.warnings) and len(second.stems) == 2


def test_tracks_out_of_step_are_told_how_to_be_aligned_and_then_not_again():
    scene = close_mics(seconds=16)
    one, other = scene.mixture[0], np.pad(scene.mixture[1], (int(1.2 * RATE), 0))[: 16 * RATE]
    assert advice(scene.separate(None, np.array([one, other]))) == {"tracks": None}
    first = bss_cli.separate([(one, RATE), (other, RATE)], sync=False)
    second = bss_cli.separate([(one, RATE), (other, RATE)])
    assert advice(first) == {"sync": "False"} and not second.warnings
    aligned, talker = second.stems[0, -16 * RATE :][: 14 * RATE], scene.references[0, : 14 * RATE]
    assert track_snr(talker, aligned) > track_snr(talker, first.stems[0, : 14 * RATE]) + 10


def test_filters_of_another_recording():
    scene = room()
    wrong = short_filters(2).filters
    wrong[:, 1] = wrong[:, 0] + 0.1 * wrong[:, 1]
    first = scene.separate(filters=wrong)
    assert advice(first) == {"filters": None}
    assert scene.score() > snr(scene.references, first.stems).mean() + 10


def test_names_after_tracks_in_a_room_do_not_lead_to_bleed(bss):
    files = [save(f"{name}.wav", track) for name, track in zip("ab", room().mixture, strict=True)]
    assert "give --names A,B" in bss("separate", "--tracks", *files, "--names", "tracks").stderr
    bss("separate", "--tracks", *files, "--names", "A,B", "--overwrite")
    assert not report("separated/a")["warnings"]


@pytest.mark.parametrize("kind", ["hiss", "coding noise"])
def test_nearly_mono_is_refused(kind):
    noise = np.random.default_rng(0).standard_normal((2, 6 * RATE))
    talk = voices(2, 6).sum(0)
    with pytest.raises(bss_cli.InputError, match="dual mono"):
        bss_cli.separate(talk * [[1], [0.7]] + (5e-4 * noise if kind == "hiss" else 0.02 * talk * noise), RATE)


@pytest.mark.parametrize("matrix", [[[1, 1], [1, 0.9]], [[1, 0], [1, 0.05]]])
def test_sources_that_are_mixed_nearly_alike_are_not_refused(matrix):
    scene = replace(by_gains(matrix), close=True)
    assert scene.separate().method == "spectral"
