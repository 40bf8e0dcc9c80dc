"""Roles, tracks and counts that the user gives."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import bss_cli
from bss_cli import InputError, UsageError
from bss_cli.options.separate import SeparateOptions
from tests.recordings import report, save
from tests.sessions import own_snr, roles_of, session
from tests.voices import RATE


@pytest.mark.parametrize(
    "written", ["1,2,3+4", "1, 2, 3 + 4", "1 2 3+4", [1, 2, "3+4"], [1, [2], [3, 4]], (1, 2, (3, 4))]
)
def test_a_plus_makes_channels_one_track(written):
    options = SeparateOptions(channels=written)
    assert options.channels == (1, 2, (3, 4)) and options.groups == [[0], [1], [2, 3]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channels": "1,2+2"}, "only once"),
        ({"channels": "1,2+"}, "not a whole number"),
        ({"roles": "close,near"}, "not one of close, feed, room, unused"),
        ({"roles": "close,close", "channels": "1,2,3+4"}, "each of the 3 tracks"),
        ({"roles": "close,room", "method": "full-rank"}, "leave out --method"),
        ({"roles": "room,room", "method": "bleed"}, "leave out --method"),
        ({"roles": "close,close", "channel": 1}, "its own track"),
    ],
)
def test_options_that_contradict_each_other(options, cause):
    with pytest.raises(UsageError, match=cause):
        bss_cli.separate(np.zeros((4, RATE)), RATE, **options)


@pytest.mark.parametrize(
    ("roles", "cause"),
    [("close,close", r"the tracks are channel 1, channel 2, channels 3\+4"), ("close,unused,unused", "fewer than two")],
)
def test_roles_that_do_not_fit_the_recording(roles, cause):
    with pytest.raises(InputError, match=cause):
        bss_cli.separate(session(music=True).mixture, RATE, roles=roles)


@pytest.mark.parametrize(
    "options",
    [
        {"roles": "close,close,feed"},
        {"roles": ["close", "close", "feed", "feed"]},
        {"roles": "feed,close,close", "channels": "3+4,1,2"},
        {"channels": "1,2,3+4"},
        {"method": "bleed"},
        {"sources": 3},
    ],
)
def test_the_true_roles_give_the_same_stems_however_they_are_said(options):
    mixture = session(music=True).mixture
    found, given = bss_cli.separate(mixture, RATE), bss_cli.separate(mixture, RATE, **options)
    assert roles_of(given) == roles_of(found)
    np.testing.assert_array_equal(given.stems, found.stems)


def test_given_roles_replace_those_found():
    scene = session(music=True)
    result = bss_cli.separate(scene.mixture, RATE, roles="feed,close,unused")
    assert roles_of(result) == [([1], "feed"), ([2], "close"), ([3, 4], "unused")] and result.leftover is None
    np.testing.assert_allclose(result.stems[0], scene.mixture[0], atol=1e-6)
    assert bss_cli.separate(scene.mixture[:2], RATE, roles="room,room", speech_model=False).method == "full-rank"


def test_a_count_of_the_talkers_leaves_the_camera_out():
    scene = session(camera=True)
    result = bss_cli.separate(scene.mixture, RATE, sources=2)
    assert result.channels == [1, 2] and own_snr(scene, result).min() > 20 and result.leftover is None


def test_files_get_a_line_each_and_stems_with_their_channels(bss):
    mixture = session(music=True).mixture
    files = save("jingle.wav", mixture[2:]), save("anna.wav", mixture[0]), save("ben.wav", mixture[1])
    run = bss("separate", "--tracks", *files, "--names", "tracks", "--format", "flac", "--html")
    for line in "channels 1+2 (jingle.wav): feed", "channel 3 (anna.wav): close", "channel 4 (ben.wav): close":
        assert line in run.output
    assert [sf.info(f"separated/jingle/{name}.flac").channels for name in ("jingle", "anna", "ben")] == [2, 1, 1]
    first = report("separated/jingle")["roles"][0]
    assert (first["channels"], first["role"], first["absent"]) == ([1, 2], "feed", []) and first["probability"] > 0.9


def test_a_config_gives_tracks_and_roles_and_names_go_to_the_close_mics(bss):
    mixture = session(camera=True).mixture
    save("take.wav", mixture[[2, 3, 0, 1]])
    Path("take.yaml").write_text("channels: [1+2, 3, 4]\nroles: [room, close, close]\nnames: [anna, ben]\nhtml: true\n")
    bss("separate", "take.wav", "-c", "take.yaml")
    written = report("separated/take")
    assert [output["file"] for output in written["outputs"]] == ["source_1.wav", "anna.wav", "ben.wav"]
    assert written["options"]["channels"] == [[1, 2], 3, 4] and not written["warnings"]
    assert "skipped" in bss("separate", "take.wav", "-c", "take.yaml", "--resume").output
