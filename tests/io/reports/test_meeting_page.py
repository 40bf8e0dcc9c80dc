"""The page of a long meeting: its transcript, zoom, turns, and the copies from which its mics play."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.signal import correlate

from bss_cli.io.audio import AudioFile
from bss_cli.io.layout import source_files
from bss_cli.io.reports.page import listening
from bss_cli.io.transcripts import read_transcript
from tests.io.reports.pages import heard_past
from tests.recordings import save
from tests.transcription.fakes import Hearer, separate_interview, use_hearer
from tests.voices import RATE, voices

RESULT = Path("separated/talk")
WINDOW = "[current.timeline.from, current.timeline.span]"


@pytest.fixture(autouse=True)
def too_long_to_embed(bss, monkeypatch):
    monkeypatch.setattr(listening, "EMBEDDED_VALUES", 5 * 2 * RATE)
    use_hearer(monkeypatch)


def position_after(page, script):
    return page.evaluate(f"{script}, current.audio.pause(), current.position")


@pytest.mark.parametrize("order", ["page first", "transcript first"])
def test_a_click_on_a_line_plays_that_person_there(bss, visit, monkeypatch, order):
    monkeypatch.setattr(Hearer, "text", " </script><b>é")
    separate_interview(bss, *["--html"] * (order == "page first"))
    bss("transcribe", RESULT)
    separate_interview(bss, "--resume", "--html")
    lines, page = read_transcript(RESULT), visit(RESULT / "report.html")
    expect(page.locator("#transcript li span")).to_have_text([line.text for line in lines])
    k = max(k for k, line in enumerate(lines) if line.speaker == "ben")
    page.locator("#transcript li").nth(k).click()
    assert heard_past(page, lines[k].start - 0.1) == "ben.wav"
    assert position_after(page, f"all('#transcript li')[{k}].click()") == pytest.approx(lines[k].start, abs=0.2)
    assert page.locator("#transcript li").nth(k).get_attribute("aria-current")
    page.fill("#transcript input", "Anna")
    assert set(page.locator("#transcript li:not([hidden]) b").all_text_contents()) == {"anna"}
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_keys_step_through_the_turns_and_zoom(bss, visit):
    separate_interview(bss, "--html")
    page = visit(RESULT / "report.html")
    turns = [line.split("\t") for line in (RESULT / "turns.txt").read_text().splitlines()]
    steps = "[...'nnnp'].map(key => (current.press(key), [current.position, current.lane.dataset.stem]))"
    for (position, stem), k in zip(page.evaluate(steps), (0, 1, 2, 1), strict=True):
        assert (position, stem) == (pytest.approx(float(turns[k][0]), abs=0.2), turns[k][2])
    position_after(page, "current.seek(3.5)")
    page.keyboard.press("+")
    assert page.evaluate(WINDOW) == pytest.approx([7 / 3, 7 / 3], abs=0.01)
    box = page.locator(".speaker .strip").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5)
    expect(page.locator(".pointed").first).to_have_text("0:03.5")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 5, steps=2)
    page.mouse.up()
    assert page.evaluate(WINDOW) == pytest.approx([7 / 3 + 7 / 12, 7 / 3], abs=0.02)
    assert not page.evaluate("current.playing")
    page.keyboard.press("0")
    assert page.evaluate(WINDOW) == [0, 7]


def test_the_excerpt_takes_over_the_position_and_a_visit_to_it_loses_none(bss, visit):
    separate_interview(bss, "--html")
    page = visit(RESULT / "report.html")
    start, tabs = page.evaluate("views[1].start"), page.locator(".tabs button")
    outside = 0.1 if start > 0.1 else 6.5
    for position, there in ((start + 1, start + 1), (outside, start + 1)):
        page.evaluate(f"current.select(current.lanes[3], {position})")
        tabs.last.click()
        assert page.evaluate("[current.position, current.lane.dataset.lane]") == [pytest.approx(there, abs=0.01), "3"]
        tabs.first.click()
        assert page.evaluate("current.position") == pytest.approx(position, abs=0.01)


def test_every_mic_of_aligned_tracks_plays_in_a_copy_of_the_folder(bss, visit):
    mics = [[1, 0.3], [0.3, 1]] @ voices(2, 12)
    tracks = save("talk.wav", mics[0, RATE:]), save("guest.wav", mics[1])
    bss("separate", "--tracks", *tracks, "--method", "bleed", "--html")
    shutil.copytree(RESULT, "copy", ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree("separated")
    assert [path.name for path in source_files(Path("copy"))] == ["source_1.wav", "source_2.wav"]
    with AudioFile(Path("copy/page-channel-1.mp3")) as copy:
        heard, aligned = copy.read(0, 12 * RATE)[0], mics[0] * (np.arange(12 * RATE) >= RATE)
    match = correlate(heard, aligned)[len(aligned) - 1 :] / np.linalg.norm(heard) / np.linalg.norm(aligned)
    assert match[: RATE // 25].max() > 0.95  # a decoder may leave in its own delay of 529 samples
    page = visit("copy/report.html")
    expect(page.locator(".lane button:disabled")).to_have_count(0)
    page.locator(".lane.input .strip").nth(1).click()
    assert heard_past(page, 6.05) == "guest.wav"


def test_a_page_that_was_changed_stays(bss):
    separate_interview(bss, "--html")
    (RESULT / "report.html").write_text("mine")
    assert "cannot take the transcript" in bss("transcribe", RESULT).stderr
    assert (RESULT / "report.html").read_text() == "mine"
