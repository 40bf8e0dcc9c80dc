"""What is refused before any work, and what `--overwrite` and `--resume` may touch."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from bss_cli.errors import UsageError
from bss_cli.jobs.executors import attempt
from bss_cli.jobs.plan import plan
from bss_cli.jobs.separate import Separator
from bss_cli.options.methods import SOS
from bss_cli.options.separate_files import check_options
from tests.platforms import posix_only
from tests.recordings import contents, mixture, report, save, save_batch, save_sources

FLAGS = [[], ["--overwrite"], ["--resume"]]


def refused(bss, *words):
    before = contents(".")
    result = bss("separate-sos", *words, code=2)
    assert contents(".") == before
    return result.stderr


def test_two_inputs_that_would_share_an_output(bss):
    save_batch("in")
    save("in/c.flac", subtype="PCM_16")
    assert "in/c.flac and in/c.wav would both write to separated/c" in refused(bss, "in")
    assert "would both write" in refused(bss, "in/a.wav", save("other/a.wav"), "--overwrite")


def test_results_already_there(bss):
    save_batch("in")
    bss("separate-sos", "in/c.wav")
    assert "already results in separated/c; --overwrite" in refused(bss, "in")


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("names", [["source_1.wav"], ["vocals.wav"], ["report.json"], ["source_1.wav", "report.json"]])
def test_someone_elses_files_stay_under_any_flag(bss, flag, names):
    Path("separated/a").mkdir(parents=True)
    for name in names:
        Path("separated/a", name).write_text('{"format": 1, "items": []}')
    assert "was not written by a separation" in refused(bss, save("a.wav"), *flag)


@posix_only
@pytest.mark.parametrize("flag", FLAGS)
def test_an_output_that_would_replace_an_input(bss, flag):
    bss("separate-sos", save("source_1.wav"), "--stems", "images")
    Path("link").symlink_to("separated")
    assert "would replace the input" in refused(bss, "link/source_1/source_1.wav", *flag)
    assert "would replace the input" in refused(bss, "source_1.wav", "--references", "separated", *flag)


def test_an_output_that_is_a_file(bss):
    assert "Not a directory" in refused(bss, save("a.wav"), "-o", "a.wav")


def test_overwrite_removes_spare_stems_and_nothing_else(bss):
    bss("separate-sos", save("a.wav", mixture(3)))
    for name in ("notes.txt", "source_9.wav"):
        Path("separated/a", name).write_text("mine")
    bss("separate-sos", "a.wav", "-n", 2, "--method", "spectral", "--overwrite")
    left = {".bss-results", "report.json", "source_1.wav", "source_2.wav", "notes.txt", "source_9.wav"}
    assert contents("separated/a").keys() == left
    Path("separated/a/source_3.wav").write_text("mine")
    assert "source_3.wav was not written by a separation" in refused(bss, "a.wav", "--overwrite")


@pytest.mark.parametrize("lost", ["report.json", ".bss-results"])
def test_either_the_mark_or_the_report_shows_whose_the_stems_are(bss, lost):
    bss("separate-sos", save("a.wav", mixture(3)))
    Path("separated/a", lost).unlink()
    refused(bss, "a.wav")
    bss("separate-sos", "a.wav", "-n", 2, "--resume")
    assert contents("separated/a", "*.wav").keys() == {"source_1.wav", "source_2.wav"}


def skips(bss, *words, command="separate-sos"):
    return "skipped" in bss(command, *words, "--resume").stderr


def test_resume_skips_what_is_complete_wherever_the_input_now_is(bss):
    assert not skips(bss, save("a.wav"))
    before = contents("separated")
    Path("moved").mkdir()
    assert skips(bss, shutil.copy("a.wav", "moved"), "--seed", 0, "-j", 1)
    assert contents("separated") == before


@pytest.mark.parametrize(
    "change",
    [["--seed", 1], ["--channel", 2], ["--format", "pcm24"], ["--stems", "images"], ["--frame-ms", 32], ["-n", 1]],
)
def test_resume_redoes_a_result_of_other_options(bss, change):
    bss("separate-sos", save("a.wav"))
    assert not skips(bss, "a.wav", *change)
    assert skips(bss, "a.wav", *change)


def test_resume_sees_other_audio_of_the_same_size_and_date(bss):
    date = save("a.wav").stat().st_mtime_ns
    bss("separate-sos", "a.wav")
    os.utime(save("a.wav", mixture(seed=1)), ns=(date, date))
    assert not skips(bss, "a.wav")


def test_resume_sees_other_filters(bss):
    words = [save("a.wav"), "--filters", "filters"]
    for gain in (0.3, 0.4):
        save_sources("filters", np.array([[[1], [gain]], [[gain], [1]]]))
        assert not skips(bss, *words, command="separate-underdetermined")
        assert skips(bss, *words, command="separate-underdetermined")


def test_resume_redoes_a_lost_stem(bss):
    bss("separate-sos", save("a.wav"))
    before = contents("separated", "*.wav")
    Path("separated/a/source_2.wav").unlink()
    assert not skips(bss, "a.wav")
    assert contents("separated", "*.wav") == before


def test_results_that_arrive_after_the_plan_stay(bss):
    files, request = check_options(SOS, {"inputs": [save("a.wav")]})
    [job] = plan(files)
    bss("separate-sos", "a.wav", "--channel", 2)
    assert isinstance(attempt(Separator(files, request), job, 1), UsageError)
    assert report("separated/a")["options"]["channel"] == 2


def test_planning_opens_no_audio_and_lists_each_folder_once(bss, monkeypatch):
    Path("in").mkdir()
    for number in range(2000):
        Path(f"in/{number}.wav").touch()
    listed = []
    monkeypatch.setattr(os, "scandir", lambda path, scan=os.scandir: listed.append(path) or scan(path))
    jobs = plan(check_options(SOS, {"inputs": ["in"]})[0])
    assert [job.name.name for job in jobs] == [str(number) for number in range(2000)]
    assert listed.count(Path("in")) == 1
