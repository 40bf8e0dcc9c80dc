"""Correcting a run with `--turns`."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import bss_cli
from tests.scenes import Scene, close_mics, echoes, room, scene_for, taking_turns, track_snr
from tests.voices import RATE

RESULT = Path("separated/talk")
ONE_EACH = [("Anna", 1, 3), ("Ben", 5, 7), ("Cléo", 9, 11)]


@cache
def meeting():
    return replace(room(3), dry=taking_turns(3, 24, turn=4))


def stems(*names):
    return np.array([sf.read(RESULT / f"{name}.wav")[0] for name in names])


def test_a_miscounted_run_is_mended_in_its_own_labels(bss):
    sf.write("talk.wav", meeting().mixture.T, RATE, "FLOAT")
    bss("separate", "talk.wav", "-n", 4)
    rows = [line.split("\t") for line in (RESULT / "turns.txt").read_text().splitlines()]
    middles = [(float(start) + float(stop)) / 2 for start, stop, _ in rows]
    mended = "".join(f"{a}\t{b}\t{ONE_EACH[int(t / 4) % 3][0]}\r\n" for (a, b, _), t in zip(rows, middles, strict=True))
    (RESULT / "turns.txt").write_bytes(mended.encode())
    bss("separate", "talk.wav", "--turns", RESULT / "turns.txt", "--overwrite")
    assert sorted(path.stem for path in RESULT.glob("*.wav")) == ["Anna", "Ben", "Cléo"]
    assert track_snr(meeting().references, stems("Anna", "Ben", "Cléo")).min() > 22
    assert (RESULT / "given-turns.txt").read_bytes() == mended.encode()
    assert "skipped" in bss("separate", "talk.wav", "--turns", RESULT / "given-turns.txt", "--resume").stderr


def test_labels_cannot_serve_a_whole_batch(bss):
    for name in "ab":
        sf.write(f"{name}.wav", room().mixture.T, RATE)
    Path("labels.txt").write_text("0\t1\tAnna\n")
    assert "does not name its recording" in bss("separate", "a.wav", "b.wav", "--turns", "labels.txt", code=2).stderr
    assert "the turns name 1" in bss("separate", "a.wav", "--turns", "labels.txt", "-n", 2, code=2).stderr


@pytest.mark.parametrize("turns", [ONE_EACH, [(name, a - 1, b + 1.8) for name, a, b in ONE_EACH]])
def test_one_turn_per_person_is_enough_however_loose(turns):
    result = bss_cli.separate(meeting().mixture, RATE, turns=turns[::-1])
    assert result.names == ["Cléo", "Ben", "Anna"] and not result.warnings
    assert track_snr(meeting().references[::-1], result.stems).min() > 22


def test_a_results_turns_give_its_stems_again():
    first = bss_cli.separate(meeting().mixture, RATE)
    again = bss_cli.separate(meeting().mixture, RATE, turns=first.turns)
    assert again.names == first.names and track_snr(first.stems, again.stems).min() > 22


def test_two_voices_from_one_spot_are_parted_by_their_turns():
    dry = taking_turns(2, 24, turn=4) * (np.arange(24 * RATE) / RATE % 4 > 1)
    scene = Scene(dry, np.repeat(echoes(1, [[0], [4]]), 2, 1))
    result = bss_cli.separate(scene.mixture, RATE, turns=[("AB"[k % 2], 4 * k + 1, 4 * k + 4) for k in range(6)])
    assert track_snr(scene.references, result.stems).min() > 6  # the mixture scores 0


def test_close_mics_keep_their_order_and_take_their_names():
    result = bss_cli.separate(close_mics().mixture, RATE, turns=[("Ben", 1.3, 1.9), ("Anna", 2.3, 2.9)])
    assert (result.method, result.names, result.channels) == ("bleed", ["Anna", "Ben"], [1, 2])


@pytest.mark.parametrize(
    ("turns", "cause"),
    [([("a", 2, 1)], "end after it starts"), ([3], "triples"), ([], "no turn"), ([("a", 9, 10)], "after")],
)
def test_bad_turns_are_refused(turns, cause):
    with pytest.raises(bss_cli.InputError, match=re.escape(cause)):
        scene_for("spectral").separate(turns=turns, sources=None)
