"""`--references` and `--html` on the separating commands."""

import json
from pathlib import Path

import numpy as np
import pytest

from bss_cli.io.reports.page.timeline import speakers
from tests.recordings import contents, report, save, save_sources
from tests.voices import voices


@pytest.fixture(autouse=True)
def two_mixtures(bss):
    images = np.array([[1.0, 0.5], [0.4, 1.0]])[:, :, None] * voices(2, 1.5)[:, None]
    for name in "ab":
        save(f"in/{name}.wav", images.sum(0))
        save_sources(f"references/{name}", images)


def test_scores_are_those_of_evaluate(bss):
    result = bss("separate-sos", "in", "--references", "references", "--channel", 2, "--metric", "gain")
    evaluated = json.loads(bss("evaluate", "references", "separated", "--metric", "gain", "--report", "-").stdout)
    sdr = [source["sdr"] for source in report("separated/a")["scores"]["sources"]]
    assert sdr == pytest.approx([source["sdr"] for source in evaluated["items"][0]["sources"]])
    assert min(sdr) > 30
    assert "SDR" in result.stdout


def test_stems_outlast_references_that_do_not_fit(bss):
    save_sources("short", voices(2, 1))
    error = bss("separate-sos", "in/a.wav", "--references", "short", code=1).stderr
    assert "separated, but" in error
    assert "scores" not in report("separated/a")


def test_missing_references_are_found_before_the_fit(bss):
    assert "found no audio files" in bss("separate-sos", "in/a.wav", "--references", "nowhere", code=1).stderr
    assert not Path("separated").exists()


def test_resume_adds_scores_and_pages_to_the_stems_that_are_there(bss):
    bss("separate-sos", "in")
    written = Path("separated/a/source_1.wav").stat().st_mtime_ns
    words = ["separate-sos", "in", "--resume", "--references", "references", "--taps", 16, "--html"]
    assert "2 skipped" in bss(*words).stderr
    assert Path("separated/a/source_1.wav").stat().st_mtime_ns == written
    assert "scores" in report("separated/a")
    assert "b/report.html" in Path("separated/index.html").read_text("utf-8")
    page = Path("separated/a/report.html").stat().st_mtime_ns
    bss(*words)
    assert Path("separated/a/report.html").stat().st_mtime_ns == page
    bss("separate-sos", "in/a.wav", "--resume", "--references", "references", "--metric", "gain")
    assert Path("separated/a/report.html").stat().st_mtime_ns > page
    bss("separate-sos", "in/a.wav", "--overwrite")
    assert not Path("separated/a/report.html").exists()


@pytest.mark.parametrize("name", ["index.html", "b/report.html"])
def test_someone_elses_page_stays(bss, name):
    Path("separated/b").mkdir(parents=True)
    Path("separated", name).write_text("mine")
    assert "was not written by a separation" in bss("separate-sos", "in", "--html", "--overwrite", code=2).stderr
    assert contents("separated") == {name: b"mine"}


def test_too_few_stems_are_scored_and_keep_their_page_and_their_warning(bss):
    save_sources("three", voices(3, 1.5))
    run = bss("separate-sos", "in/a.wav", "--references", "three", "--html", "--names", "x,y,z", code=1)
    scores = report("separated/a")["scores"]
    assert ([source["sdr"] > 30 for source in scores["sources"]], scores["missing"]) == ([True, True], ["source_3"])
    assert "missing: source_3" in run.stdout and "no stem is left for source_3" in run.stderr
    assert "no stem is called z" in run.stderr
    assert "no stem is called z" in Path("separated/a/report.html").read_text("utf-8")


def test_a_batch_that_cannot_be_scored_keeps_its_pages(bss):
    save_sources("references/b", voices(2, 1))
    run = bss("separate-sos", "in", "--references", "references", "--html", code=1)
    assert "1 done, 0 skipped, 1 failed" in run.stderr
    assert Path("separated/b/report.html").exists()


def test_names_that_differ_by_a_space_are_two_speakers_on_the_page(bss):
    audio = voices(2, 4)
    audio[0, 16_000:] = audio[1, :24_000] = 0
    bss("separate", save("c.wav", [[1, 0.1], [0.1, 1]] @ audio), "--method", "bleed", "--names", "a b,a_b", "--html")
    first, second = speakers(report("separated/c"), Path("separated/c"))
    assert 0 < first.seconds < 1.5 < second.seconds < 3
