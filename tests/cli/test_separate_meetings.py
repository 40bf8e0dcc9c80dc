"""What a meeting gives beside its stems: the noise, the turns and warnings."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from click.testing import CliRunner

from bss_cli.cli import bss as command
from tests.recordings import contents, mixture, report, save, save_sources, stems
from tests.voices import SAMPLES, voices

SEPARATE = ["separate", "data/mixtures/talk.wav", "--method", "full-rank", "--names", "anna,ben"]
RESULT = Path("separated/talk")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    talkers = [SAMPLES / "voices" / f"{name}.flac" for name in ("john", "cori")]
    room = ["--mixing", "room", "--mics", 3, "--turns", "2..3", "--duration", 8, "--snr", 12, "--name", "talk"]
    assert CliRunner().invoke(command, list(map(str, ["mix", *talkers, *room, "-o", folder]))).exit_code == 0
    return folder


@pytest.fixture
def meeting(bss, scene):
    """What the separation printed."""
    shutil.copytree(scene, "data", copy_function=shutil.copy)
    return bss(*SEPARATE)


def speaking(path):
    """For each speaker in an RTTM file, whether they speak in each 10 ms."""
    times, active = np.arange(800) / 100, {}
    for row in map(str.split, Path(path).read_text().splitlines()):
        start, stop = float(row[3]), float(row[3]) + float(row[4])
        active[row[7]] = active.get(row[7], False) | ((start <= times) & (times < stop))
    return active


def test_the_noise_completes_the_stems_and_is_no_estimate(bss, meeting):
    names = ["anna.wav", "ben.wav", "noise.wav", "turns.rttm", "turns.txt"]
    assert meeting.stdout.splitlines() == [str(RESULT / name) for name in names]
    assert "counted 2 sources" in meeting.stderr
    assert (report(RESULT)["noise"], report(RESULT)["warnings"]) == ("noise.wav", [])
    together = stems(RESULT).sum(0) + sf.read(RESULT / "noise.wav")[0]
    np.testing.assert_allclose(together, sf.read("data/mixtures/talk.wav")[0][:, 0], atol=1e-4)
    assert "noise" not in bss("evaluate", "data/references", "separated").output


def test_both_files_of_turns_tell_who_spoke_when(meeting):
    true, found = speaking("data/turns/talk.rttm"), speaking(RESULT / report(RESULT)["turns"])
    assert sorted(found) == ["anna", "ben"]
    assert all(max(np.mean(spoke == heard) for heard in found.values()) > 0.9 for spoke in true.values())
    rttm = [line.split() for line in (RESULT / "turns.rttm").read_text().splitlines()]
    labels = [line.split("\t") for line in (RESULT / "turns.txt").read_text().splitlines()]
    assert [(float(start), float(stop), name) for start, stop, name in labels] == [
        (pytest.approx(float(row[3])), pytest.approx(float(row[3]) + float(row[4])), row[7]) for row in rttm
    ]


def test_resume_brings_back_a_deleted_noise_and_clears_one_that_is_outdated(bss, meeting):
    before = contents(RESULT, "*.wav")
    assert "skipped" in bss(*SEPARATE, "--resume").stderr
    (RESULT / "noise.wav").unlink()
    bss(*SEPARATE, "--resume")
    assert contents(RESULT, "*.wav") == before
    bss(*SEPARATE, "--resume", "--no-noise", "--format", "flac")
    assert sorted(contents(RESULT, "[!.]*")) == ["anna.flac", "ben.flac", "report.json", "turns.rttm", "turns.txt"]
    assert report(RESULT)["noise"] is None


def test_a_warning_outlasts_quiet_and_resume_and_is_in_the_closing_count(bss):
    save("in/clipped.wav", np.clip(20 * mixture(), -1, 1))
    save("in/good.wav")
    for again, counts in (([], "2 done, 0 skipped"), (["--resume"], "0 done, 2 skipped")):
        shown = bss("separate", "in", "--method", "jacobi", "-n", 2, "-q", "-j", 1, *again).stderr
        warning = report("separated/clipped")["warnings"][0]
        assert "is clipped" in warning and shown.startswith(f"warning: in/clipped.wav: {warning}\n")
        assert shown.endswith(f"warning: {counts}, 0 failed, 1 with warnings:\n  in/clipped.wav\n")


def test_damage_to_the_recording_and_to_a_reference_is_told_once_each(bss):
    save_sources("refs", voices(2, 1))
    for path, channels in ((save("a.wav"), 2), (save("refs/source_2.wav", voices(2, 1.5)[1:]), 1)):
        os.truncate(path, path.stat().st_size - 8000 * 4 * channels)
    shown = bss("separate", "a.wav", "--method", "jacobi", "-n", 2, "--references", "refs", "-q").stderr
    assert shown.count("a.wav is cut short") == shown.count("source_2.wav is cut short") == 1
