"""`evaluate` on folders as music and speech researchers have them."""

from pathlib import Path

import numpy as np
import pytest
from pystoi import stoi

from bss_cli import evaluate
from bss_cli.core.scoring import intelligibility
from tests.scored import images, report_of, save, save_item, save_sources, spoiled
from tests.voices import RATE, voices

STEMS = ["bass", "drums", "other", "vocals"]
TRUE = images(voices(4, 1), taps=100)
FOUND = spoiled(TRUE, 0.05)
TWO_TRUE, TWO_FOUND = (np.array([side[3], side[:3].sum(0)]) for side in (TRUE, FOUND))


def scores(report, key="sir"):
    return {source["name"]: source[key] for source in report["items"][0]["sources"]}


def test_swapped_stems_fail_though_their_names_differ(bss):
    save_sources("refs", TWO_TRUE, ["vocals", "accompaniment"])
    save_sources("ests", TWO_FOUND[::-1], ["vocals", "no_vocals"])
    assert max(scores(report_of(bss, "refs", "ests", "--min-sdr", 5, code=3), "sdr").values()) < 0


@pytest.mark.parametrize("stored", [False, True], ids=["summed", "stored"])
@pytest.mark.parametrize("name", ["no_vocals", "accompaniment"])
def test_two_stems_are_scored_against_four_references(bss, name, stored):
    save_sources("refs", TRUE, STEMS)
    if stored:
        save("refs/accompaniment.wav", TWO_TRUE[1])
    save_sources("ests", TWO_FOUND, ["vocals", name])
    report = report_of(bss, "refs", "ests", "--min-sdr", 10, "--report", "page.html")
    expected = dict(zip(["vocals", "accompaniment"], evaluate(TWO_TRUE, TWO_FOUND, taps=16).sir, strict=True))
    assert scores(report) == pytest.approx(expected, abs=1e-3)
    assert report["items"][0]["missing"] == report["items"][0]["spare"] == []


@pytest.mark.parametrize("estimated", [False, True])
def test_a_stored_accompaniment_changes_no_score_of_its_parts(bss, estimated):
    save_sources("refs", [*TRUE, TWO_TRUE[1]], [*STEMS, "accompaniment"])
    save_sources("ests", [*FOUND, TWO_FOUND[1]] if estimated else FOUND, [*STEMS, "accompaniment"])
    found = scores(report_of(bss, "refs", "ests", "--min-sdr", 10))
    assert ("accompaniment" in found) == estimated
    assert [found[name] for name in STEMS] == pytest.approx(evaluate(TRUE, FOUND, taps=16).sir, abs=1e-3)


def test_an_accompaniment_that_is_no_sum_is_a_stem_like_any_other(bss):
    names = ["accompaniment", *STEMS[1:]]
    save_sources("refs", TRUE, names)
    save_sources("ests", FOUND, names)
    assert list(scores(report_of(bss, "refs", "ests")).values()) == pytest.approx(
        evaluate(TRUE, FOUND, taps=16).sir, abs=1e-3
    )


@pytest.mark.parametrize("name", ["vocals", "source_1"])
def test_one_stem_is_scored_and_the_rest_are_missing_under_any_gate(bss, name):
    save_sources("refs", [*TRUE, 0 * TRUE[0]], [*STEMS, "piano"])
    save(f"ests/{name}.wav", FOUND[3])
    assert scores(report_of(bss, "refs", "ests")) == pytest.approx(
        {"vocals": evaluate(TRUE, FOUND, taps=16).sir[3]}, abs=1e-3
    )
    result = bss("evaluate", "refs", "ests", "--taps", 16, "--min-sdr", 0, code=3)
    assert "missing: bass, drums, other\n" in result.stdout
    assert "no estimate covers bass, drums, other\n" in result.stderr


@pytest.mark.parametrize("metric", ["images", "framewise"])
def test_two_stereo_files_are_one_image_each(bss, metric):
    save("true.wav", TRUE[0])
    save("found.wav", FOUND[0])
    expected = 10 * np.log10(np.sum(TRUE[0] ** 2) / np.sum((FOUND[0] - TRUE[0]) ** 2))
    assert scores(report_of(bss, "true.wav", "found.wav", "--metric", metric), "sdr") == pytest.approx(
        {"true": expected}, abs=1e-3
    )


def test_flat_folders_of_clips_get_the_mean_of_the_whole_clips(bss):
    expected = []
    for k, clip in enumerate(voices(3, 1.5)):
        clean = clip[: 8000 * (k + 1)]
        noisy = clean + np.where(np.arange(len(clean)) < 8000, 0.001, 0.1) * np.random.default_rng(k).standard_normal(
            len(clean)
        )
        save(f"clean/p{k}.wav", clean)
        save(f"enhanced/p{k}.wav", noisy)
        expected.append(evaluate(clean, noisy, taps=16).sdr[0])
    report = report_of(bss, "clean", "enhanced", "--trim", "--min-sdr", 15, code=3)
    assert report["by_name"]["s1"]["sdr"]["mean"] == pytest.approx(np.mean(expected), abs=1e-3)


@pytest.mark.parametrize("estimate", ["out/s1/{}.wav", "out/{}.wav", "out/{}_s1.wav"])
def test_enhancement_is_of_s1_whatever_it_sounds_like(bss, estimate):
    true = voices(2, 1)
    for name, found in zip("ab", spoiled(true), strict=True):
        save(f"test/s1/{name}.wav", true[0])
        save(f"test/s2/{name}.wav", true[1])
        save(estimate.format(name), found)
    items = report_of(bss, "test", "out")["items"]
    assert [(item["sources"][0]["sdr"] > 0, item["missing"]) for item in items] == [(True, ["s2"]), (False, ["s2"])]


def test_whamr_says_which_targets_it_took(bss):
    for k, voice in enumerate(voices(2, 1), 1):
        for folder in (f"tt/s{k}_anechoic", f"tt/s{k}_reverb", f"out/s{k}"):
            save(f"{folder}/a.wav", voice)
    assert "--targets reverb" in bss("evaluate", "tt", "out", "--taps", 1).stderr
    assert scores(report_of(bss, "tt", "out", "--targets", "reverb"), "reference")["s1"] == "s1_reverb/a.wav"
    assert "no folder s1_reverb" in bss("evaluate", "out", "out", "--targets", "reverb", code=2).stderr


def test_stoi_is_pystois_and_reaches_the_reports(bss):
    true = save_item("talk", seconds=2)
    report = report_of(bss, "refs", "ests", "--stoi", "--mixtures", "mixes", "--report", "x.csv")
    first = report["items"][0]["sources"][0]
    expected = [stoi(true[0], spoiled(true)[0], RATE, extended) for extended in (False, True)]
    assert [first["stoi"], first["estoi"]] == pytest.approx(expected, abs=1e-4)
    assert first["mixture"]["stoi"] == pytest.approx(stoi(true[0], true.sum(0), RATE), abs=1e-4)
    assert "estoi" in report["by_name"]["source_1"]
    assert "estoi" in Path("x.csv").read_text("utf-8")


@pytest.mark.parametrize("silence", [0, RATE])
def test_too_little_speech_has_no_stoi(silence):
    true = np.pad(voices(2, 1)[:, 8000:11_000], [(0, 0), (0, silence)])
    result = evaluate(true, spoiled(true), taps=1, stoi=True, rate=RATE)
    assert np.isnan(result.stoi).all()
    assert "STOI needs" in str(result)


def test_stoi_names_its_extra_before_any_work(bss, monkeypatch):
    monkeypatch.setattr(intelligibility, "find_spec", lambda package: None)
    assert "[speech]" in bss("evaluate", "refs", "ests", "--stoi", code=2).stderr


def test_musdb_as_musdbconvert_writes_it(bss):
    sums = {"accompaniment": TWO_TRUE[1], "mixture": TRUE.sum(0), "linear_mixture": TRUE.sum(0)}
    save_sources("test/song", [*TRUE, *sums.values()], [*STEMS, *sums])
    save_sources("out/song", FOUND, STEMS)
    assert list(scores(report_of(bss, "test", "out", "--mixtures", "test", "--min-sdr", 10))) == STEMS


def test_estoi_of_an_estimate_with_digital_silence_is_the_same_in_every_run():
    true = voices(2, 2)
    gated = true * (np.arange(true.shape[1]) < RATE)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first = evaluate(true, gated, rate=RATE, stoi=True, taps=16).estoi
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    np.random.random()  # noqa: NPY002
    np.testing.assert_array_equal(evaluate(true, gated, rate=RATE, stoi=True, taps=16).estoi, first)
