import io
import json
import re
import shutil
import threading
from base64 import b64decode
from contextlib import contextmanager
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from playwright.sync_api import expect

from bss_cli.core.scoring.results import Evaluation, Scores
from bss_cli.io import reports
from bss_cli.io.matching import match
from bss_cli.io.reports.as_html import evaluation_html, index_html, write_separation_page
from bss_cli.io.reports.page import listening, spectrograms
from bss_cli.jobs.evaluate_item import score_files
from bss_cli.options.evaluate import CompareOptions
from tests.io.reports.pages import heard_past
from tests.scored import save, save_item, spoiled
from tests.voices import RATE, ROOT, SAMPLES, voices

NAME = "=1+1 <b>&| é#%"
CUT_CELLS = """[...document.querySelectorAll("td, th")]
    .filter(cell => cell.scrollWidth > cell.clientWidth || cell.getBoundingClientRect().right > innerWidth)
    .map(cell => cell.textContent)"""


def first_column(page):
    return page.locator("#items tbody tr:not([hidden]) a").all_text_contents()


def test_a_separation_plays_anywhere_and_switching_keeps_the_position(bss, visit):
    bss("separate-sos", SAMPLES / "mixtures/matrix.wav", "--references", SAMPLES / "references", "--html")
    shutil.move("separated/matrix/report.html", "alone.html")
    page = visit("alone.html")
    page.click(".play")
    assert heard_past(page, 0.3) == "matrix.wav"
    page.click(".play")
    position = page.evaluate("current.position")
    assert page.evaluate("document.querySelectorAll('.lane button')[2].click(), current.position") == pytest.approx(
        position, abs=0.01
    )
    assert heard_past(page, position + 0.05) == "source_2.wav"
    page.keyboard.press("2")
    assert heard_past(page, position + 0.05) == "source_1.wav"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [spectrograms.COLUMNS] * 4
    expect(page.locator("main")).to_contain_text("auto chose spectral")
    expect(page.locator("polyline")).to_be_visible()
    expect(page.locator(".scores tbody tr")).to_have_count(3)


def test_a_batch_sorts_filters_opens_items_and_fits_a_phone(bss, visit):
    for name, leak in (("a", 0.01), (NAME, 0.5), ("c", 0.1)):
        save_item(name, leak)
    bss("evaluate", "refs", "ests", "--taps", 16, "--min-sdr", 12, "--report", "x.html", code=3)
    page = visit("x.html")
    assert first_column(page) == [NAME, "c", "a"]
    expect(page.locator("#detail h2")).to_have_text(NAME)
    expect(page.locator("#detail ul.problems")).to_contain_text("under the minimum of 12")
    expect(page.locator(".bars")).to_have_count(3)
    for order in ([NAME, "c", "a"], ["a", "c", NAME]):
        page.click("#items th:has-text('SIR')")
        assert first_column(page) == order
    page.fill("#filter", "C")
    assert first_column(page) == ["c"]
    page.click("#items tbody tr:not([hidden]) td:last-child")
    expect(page.locator("#detail h2")).to_have_text("c")
    page.click(".play")
    assert heard_past(page, 0.05) == "sum of references"
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not page.evaluate(CUT_CELLS)
    expect(page.locator("main")).to_contain_text("The gate requires that every source's SDR is at least 12 dB.")


def test_a_link_to_an_item_scrolls_to_it_and_back(bss, visit):
    for name in ("a", NAME, "c"):
        save_item(name)
    bss("evaluate", "refs", "ests", "--taps", 16, "--report", "x.html")
    anchor = visit("x.html").get_by_role("link", name=NAME).get_attribute("href")
    visit.page.goto("about:blank")
    visit.page.set_viewport_size({"width": 360, "height": 500})
    page = visit("x.html", anchor)
    expect(page.locator("#detail h2")).to_have_text(NAME)
    expect(page.locator("#detail h2")).to_be_in_viewport()
    page.get_by_role("link", name="All items").click()
    expect(page.locator("#filter")).to_be_in_viewport()
    page.click("#items th:has-text('SIR') button")
    order = first_column(page)
    page.keyboard.press("Space")
    assert (heard_past(page, 0.05), first_column(page)) == ("sum of references", order)
    assert page.locator(".lane kbd").all_text_contents() == list("12345")


def test_the_item_that_fell_furthest_can_be_found_though_it_scores_well(bss, visit):
    for name, leak in (("low", 0.3), ("same", 0.2), ("fallen", 0.01)):
        save_item(name, leak)
    bss("evaluate", "refs", "ests", "--taps", 16, "--report", "base.json")
    save_item("low", 0.4)
    save_item("fallen", 0.1)
    bss("evaluate", "refs", "ests", "--taps", 16, "--baseline", "base.json", "--report", "x.html", code=3)
    page = visit("x.html")
    expect(page.locator("main")).to_contain_text("2 of 3 items failed; the widest miss is fallen")
    assert first_column(page) == ["low", "fallen", "same"]
    page.click("#items th:has-text('to bound')")
    assert first_column(page) == ["fallen", "low", "same"]


@pytest.mark.parametrize("inputs", [["--tracks", "host.wav", "guest.wav"], ["host.wav"]], ids=["tracks", "one file"])
def test_each_close_mic_can_be_heard_before_and_after(bss, visit, inputs):
    mics = spoiled(voices(2, 2), 0.2, 0)
    save("host.wav", mics[0] if "--tracks" in inputs else mics)
    save("guest.wav", mics[1])
    bss("separate-sos", *inputs, "--method", "bleed", "--html")
    page = visit("separated/host/report.html")
    assert page.locator(".lane b").all_text_contents()[1:] == ["host.wav", "source_1.wav", inputs[-1], "source_2.wav"]
    page.keyboard.press("4")
    assert heard_past(page, 0.05) == inputs[-1]


def test_long_audio_is_linked_with_an_embedded_excerpt(bss, visit, monkeypatch):
    monkeypatch.setattr(listening, "EMBEDDED_VALUES", 5 * 40_000)
    monkeypatch.setattr(spectrograms, "IN_ONE_READ", 50_000)
    save_item(NAME, seconds=12)
    bss("evaluate", "refs", "ests", "--taps", 16, "--mixtures", "mixes", "--report", "out/x.html")
    page = visit("out/x.html")
    page.locator(".strip").nth(1).click()
    assert heard_past(page, 6.05) == "source_2.wav"

    shutil.move("out/x.html", "moved.html")
    visit("moved.html").click(".play")
    expect(page.locator("[role=alert]").first).to_contain_text("linked, not embedded")
    page.click(".tabs button:has-text('Excerpt')")
    page.keyboard.press("Space")
    assert heard_past(page, 0.05) == f"{NAME}.wav"
    assert all("ERR_FILE_NOT_FOUND" in fault for fault in visit.faults)
    visit.faults.clear()


def test_a_thousand_items_make_a_small_page_and_the_last_still_plays(bss, visit, monkeypatch):
    monkeypatch.setattr(listening, "PICTURES", 10)
    save_item("talk")
    (files,), _ = match(Path("refs"), Path("ests"), Path("mixes"), None)
    item = score_files(files, CompareOptions(taps=16))
    sources = [tuple(replace(source, scores=Scores(sdr=k / 10)) for source in item.sources) for k in range(1000)]
    items = tuple(replace(item, name=f"item {k}", sources=each) for k, each in enumerate(sources))
    everything = [replace(files, name=each.name) for each in items]
    text = evaluation_html(Evaluation("sources", 16, None, False, items), everything, Path())
    assert len(text) < 5e6
    Path("x.html").write_bytes(text.encode())
    page = visit("x.html")
    page.click("#items a:text-is('item 999')")
    expect(page.locator("#detail h2")).to_have_text("item 999")
    expect(page.locator("audio")).to_have_count(5)
    page.click(".play")
    assert heard_past(page, 0.05) == "talk.wav"


def test_two_files_play_by_channel(bss, visit):
    save("true.wav", voices(2, 1))
    save("found.wav", spoiled(voices(2, 1))[::-1])
    bss("evaluate", "true.wav", "found.wav", "--taps", 16, "--report", "x.html")
    page = visit("x.html")
    page.keyboard.press("2")
    assert heard_past(page, 0.05) == "channel 2"


def test_a_batch_of_separations_has_an_index_that_leads_to_each_page(bss, visit):
    for name in ("a", NAME):
        save(f"in/{name}.wav", spoiled(voices(2, 2), 0.5, 0))
    bss("separate-sos", "in", "--html", "--method", "spectral")
    page = visit("separated/index.html")
    page.click("#items th:has-text('item')")
    page.fill("#filter", "1+1")
    page.get_by_role("link", name=NAME).click()
    expect(page.locator("h1")).to_have_text(f"{NAME}.wav")
    page.get_by_role("link", name="All separations").click()
    expect(page.locator("#order")).to_have_text("by item")
    assert first_column(page) == [NAME]


@contextmanager
def served():
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_served_index_keeps_its_sort_and_shows_that_more_failures_follow(bss, visit):
    report = interview()
    write_separation_page(report, [Path("aligned.wav")], Path("out"), Path("out"))
    Path("index.html").write_text(index_html({"out": report}, [f"{k}.wav: broken" for k in range(20)]), "utf-8")
    page = visit.page
    with served() as address:
        page.goto(f"{address}/")
        page.click("#items th:has-text('seconds')")
        page.get_by_role("link", name="out").click()
        page.get_by_role("link", name="All separations").click()
        expect(page.locator("#order")).to_have_text("by seconds")
    page.get_by_text("15 more").click()
    expect(page.get_by_text("19.wav: broken")).to_be_visible()


def test_a_server_that_cannot_seek_is_named(bss, visit, monkeypatch):
    monkeypatch.setattr(listening, "PICTURES", 0)
    save_item("talk", seconds=8)
    bss("evaluate", "refs", "ests", "--taps", 1, "--report", "x.html")
    with served() as address:
        page = visit.page
        page.goto(f"{address}/x.html")
        page.locator(".strip").last.click()
        # Firefox seeks in what it has fetched, and Chromium does not.
        told = "document.querySelector('[role=alert]').textContent.includes('Cannot jump to 0:04')"
        page.wait_for_function(f"() => {told} || current.position > 4.1", timeout=3000)


def interview():
    """A result from 0.25 s into two tracks, of which the second starts 0.5 s early and has a dropout."""
    talk = voices(2, 2.75)
    save("aligned.wav", talk)
    save("out/leftover.wav", talk[:1])
    stems = [Path("out", name) for name in ("Ann Lee.flac", "<b>.flac")]
    for path, audio in zip([*stems, "out/noise.flac"], [*talk, 0.01 * talk[0]], strict=True):
        save(path, audio, subtype="PCM_24")
    turns = [(0.0, 1.1, "Ann_Lee"), (1.0, 0.55, "<b>"), (1.65, 1.1, "Ann_Lee")]
    Path("out/turns.rttm").write_text(
        "".join(f"SPEAKER x 1 {a} {b} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in turns)
    )
    track = {"offset_seconds": 0.0, "ppm": 0.0, "gaps": [], "matched": True, "inverted": False}
    late = {"offset_seconds": -0.5, "inverted": True, "gaps": [{"at_seconds": 1.4, "seconds": 0.025}]}
    return json.loads((ROOT / "tests/stored/separation/report.json").read_text()) | {
        "input": "host.wav",
        "tracks": ["host.wav", "guest.wav"],
        "sample_rate": RATE,
        "samples": 11 * RATE // 4,
        "start": 0.25,
        "outputs": [{"file": path.name, "channel": k} for k, path in enumerate(stems, 1)],
        "scores": None,
        "iterations": 0,
        "converged": True,
        "cost": [],
        "notes": ["guest.wav: starts 0.500 s earlier, lacks 25.0 ms at 0:01, has inverted polarity"],
        "warnings": ["The <i>mics</i> of take 0:02.wav clip from 0:01 to 0:02; record them quieter."],
        "noise": "noise.flac",
        "leftover": {"file": "leftover.wav", "times": [[1, 2]]},
        "turns": "turns.rttm",
        "alignment": [track | {"file": "host.wav"}, track | late | {"file": "guest.wav"}],
        "roles": [{"channels": [1], "absent": [[0, 0.25]]}, {"channels": [2], "absent": []}],
    }


def test_images_of_chosen_channels_add_up_to_the_mixture_that_is_heard(bss):
    save("a.wav", np.array([[1, 0.4], [0.2, 0.2], [0.5, 1]]) @ voices(2, 1))
    bss("separate", "a.wav", "--method", "jacobi", "-n", 2, "--channels", "1,3", "--stems", "images", "--html")
    page = Path("separated/a/report.html").read_text()
    assert "from 2 of 3 channels" in page and "dereverb <b>no</b>" in page
    mixture, *stems = (sf.read(io.BytesIO(b64decode(clip)))[0] for clip in re.findall(r"flac;base64,([\w+/=]+)", page))
    np.testing.assert_allclose(sum(stems), mixture, atol=1e-3)


def test_a_separation_shows_warnings_turns_alignment_and_noise(bss, visit, monkeypatch):
    monkeypatch.setattr(listening, "EMBEDDED_VALUES", 0)
    report = interview()
    write_separation_page(report, [Path("aligned.wav")], Path("out"), Path("out"))
    page = visit("out/report.html")
    expect(page.locator(".warnings li")).to_have_text(report["warnings"])
    expect(page.locator(".speaker")).to_have_text(["Ann Lee speaks 0:02 (80%)", "<b> speaks 0:01 (20%)"])
    expect(page.locator(".alignment tbody tr").last).to_contain_text("-0.500 s")
    expect(page.locator(".notes li")).to_have_text([re.compile("lacks 25.0 ms at 0:02, has inverted polarity")])
    expect(page.locator("main")).not_to_contain_text("Convergence")
    expect(page.locator(".marks b")).to_have_text(["Check", "guest.wav", "channel 1"])
    assert page.evaluate("all('.mark').map(mark => Number(mark.dataset.time))") == pytest.approx([1, 1.65, 0])
    expect(page.locator(".warnings .time")).to_have_text(["0:01", "0:02"])
    page.locator(".speaker .strip").last.click()
    assert heard_past(page, 1.3) == "<b>.flac"
    page.click(".play")
    page.click(".lane.noise button")
    assert heard_past(page, 1.1) == "noise.flac"
    expect(page.locator(".lane.leftover button:enabled")).to_contain_text("leftover.wav")

    Path("index.html").write_text(index_html({"a": report | {"warnings": []}, "out": report}), "utf-8")
    assert first_column(visit("index.html")) == ["out", "a"]
    expect(page.locator("#items li")).to_have_text(report["warnings"])


def test_spectrograms_share_one_scale_in_db_of_full_scale():
    def sine(level):
        return spectrograms.spectrogram(
            lambda a, b: level * np.sin(np.pi / 32 * np.arange(a, b))[None], 0, 16_000, 16_000
        )

    loud, quiet = sine(1), sine(0.01)
    assert 10 * np.log10([loud.max(), quiet.max()]) == pytest.approx([0, -40], abs=0.1)
    assert spectrograms.top_of_scale([quiet, loud]) == 0
    height = loud.mean(1).argmax() / spectrograms.ROWS
    assert height == pytest.approx(dict(spectrograms.frequency_ticks(16_000))["250 Hz"], abs=0.02)


def test_a_missing_extra_is_named_before_any_work(bss, monkeypatch):
    monkeypatch.setattr(reports, "find_spec", lambda package: None)
    save_item("talk")
    result = bss("evaluate", "refs", "ests", "--report", "x.html", code=2)
    assert ("[plots]" in result.stderr, result.stdout) == (True, "")
