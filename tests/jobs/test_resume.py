"""`--resume` never destroys a user's work."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from bss_cli.io.audio import AudioWriter
from bss_cli.io.results import save_report
from bss_cli.jobs import separate
from tests.recordings import contents, mixture, report, save, save_batch, save_sources
from tests.voices import RATE, voices

RESULT = Path("separated/a")
BLEED = ["separate", "a.wav", "--method", "bleed", "--resume"]
MATRIX = ["separate-sos", "--method", "jacobi", "--resume"]


@pytest.fixture
def podcast(bss):
    bss(*BLEED[:1], save("a.wav", np.array([[1, 0.1], [0.1, 1]]) @ voices(2, 1.5)), *BLEED[2:])
    time.sleep(0.02)  # some file systems' dates are no finer


def as_before_0_3(folder):
    """Such a result has no origin in its report, and no digests in its mark."""
    save_report(folder, {key: value for key, value in report(folder).items() if key != "origin"})
    mark = folder / ".bss-results"
    mark.write_text("".join(line.split("\t")[0] + "\n" for line in mark.read_text().splitlines()))


def rename_a_speaker(path):
    path.write_bytes(path.read_bytes().replace(b"source_1", b"source_2", 1))


def trim(path):
    save(path, sf.read(path)[0][None, 100:])


def mute_later(path):
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    os.utime(path, (time.time() + 60,) * 2)


@pytest.mark.parametrize("earlier_release", [False, True])
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("turns.txt", rename_a_speaker),
        ("turns.rttm", rename_a_speaker),
        ("source_1.wav", trim),
        ("source_2.wav", mute_later),
    ],
)
def test_a_changed_file_is_named_and_stays_until_overwrite(bss, podcast, name, edit, earlier_release):
    if earlier_release:
        as_before_0_3(RESULT)
    written = (RESULT / name).read_bytes()
    edit(RESULT / name)
    before = contents("separated")
    assert f"the changes to {name} in" in bss(*BLEED).stderr
    assert f"would lose the changes to {name};" in bss(*BLEED, "--seed", 1, code=2).stderr
    assert contents("separated") == before
    bss(*BLEED[:-1], "--overwrite")
    assert (RESULT / name).read_bytes() == written


@pytest.mark.parametrize("lost", ["source_1.wav", "report.json", ".bss-results"])
def test_a_change_outlasts_the_loss_of_another_file(bss, podcast, lost):
    rename_a_speaker(RESULT / "turns.txt")
    (RESULT / lost).unlink()
    assert "turns.txt" in bss(*BLEED, "--seed", 1, code=2).stderr


def test_a_change_to_an_earlier_releases_result_is_remembered_when_its_report_is_rewritten(bss, podcast):
    as_before_0_3(RESULT)
    mute_later(RESULT / "source_2.wav")
    bss(*BLEED, "--html")
    os.utime(RESULT / "source_2.wav", (0, 0))
    assert "changes to source_2.wav;" in bss(*BLEED, "--seed", 1, code=2).stderr


def test_a_change_that_is_made_while_the_run_works_stays(bss, podcast, monkeypatch):
    def write_stems(*arguments, write=separate.write_stems):
        (RESULT / "turns.txt").write_text("mine")
        return write(*arguments)

    monkeypatch.setattr(separate, "write_stems", write_stems)
    bss(*BLEED, "--seed", 1, code=2)
    assert (RESULT / "turns.txt").read_text() == "mine"


def test_new_scores_do_not_replace_a_page_that_was_changed(bss, podcast):
    bss(*BLEED, "--html")
    (RESULT / "report.html").write_text("mine")
    save_sources("true", voices(2, 1.5))
    assert "report.html" in bss(*BLEED, "--references", "true", code=2).stderr
    assert (RESULT / "report.html").read_text() == "mine"


def test_touching_or_copying_a_result_is_no_change(bss, podcast):
    os.utime(RESULT / "source_1.wav", (time.time() + 60,) * 2)
    shutil.copytree("separated", "copy", copy_function=shutil.copy)
    assert "skipped" not in bss(*BLEED, "--seed", 1, "-o", "copy").stderr


def test_an_untouched_result_of_an_earlier_release_is_skipped_or_redone(bss, podcast):
    as_before_0_3(RESULT)
    shown = bss(*BLEED).stderr
    assert "skipped" in shown and "changes" not in shown
    assert "skipped" not in bss("separate", Path("a.wav").absolute(), *BLEED[2:], "--seed", 1).stderr


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_second_card_with_the_same_name_leaves_the_first_and_the_batch_goes_on(bss, earlier_release):
    bss(*MATRIX, save("card1/a.wav", mixture(seed=9)))
    if earlier_release:
        as_before_0_3(RESULT)
    before = contents(RESULT)
    save_batch("card2", "ab")
    shown = bss(*MATRIX, "card2", code=2).stderr
    assert "the result of another recording, card1/a.wav" in shown
    assert shown.endswith("1 done, 0 skipped, 0 failed, 1 not redone:\n  card2/a.wav\n")
    assert contents(RESULT) == before


def test_cards_are_told_apart_from_inside_their_folders(bss, monkeypatch, tmp_path):
    for seed, code in enumerate((0, 2)):
        monkeypatch.chdir(save(tmp_path / f"card{seed}/a.wav", mixture(seed=seed)).parent)
        bss(*MATRIX, "a.wav", "-o", tmp_path / "out", code=code)


def test_cards_at_one_path_are_told_apart_by_their_time_references(bss):
    for seed, code in enumerate((0, 2)):
        with AudioWriter(Path("a.wav"), RATE, *mixture().shape, time_reference=1000 + seed) as writer:
            writer.write(mixture(seed=seed))
        bss(*MATRIX, "a.wav", code=code)


def test_a_recording_is_still_itself_when_moved_or_edited(bss):
    bss(*MATRIX, save("project/a.wav"), "-o", "project/out")
    Path("project").rename("renamed")
    assert "skipped" not in bss(*MATRIX, save("renamed/a.wav", mixture(seed=1)), "-o", "renamed/out").stderr
    assert "skipped" not in bss(*MATRIX, Path("renamed/a.wav").rename("a.wav"), "-o", "renamed/out", "-n", 1).stderr


def test_a_result_of_another_length_than_its_recording_is_redone(bss):
    bss(*MATRIX, save("a.wav"))
    save_report(RESULT, report(RESULT) | {"samples": 1000})
    assert "skipped" not in bss(*MATRIX, "a.wav").stderr
