import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.scored import images, report_of, save, save_item, save_sources, spoiled
from tests.voices import ROOT, voices

SILENCE = np.zeros(16_000)
BASELINE = ("--baseline", "base.json")


@pytest.fixture
def gate(bss):
    """Two items and their baseline. Runs `evaluate` on them, and gives what it printed on stderr."""
    save_item("a")
    save_item("b")

    def run(*words, code):
        return bss("evaluate", "refs", "ests", "--taps", 16, *words, code=code).stderr

    run("--report", "base.json", code=0)
    return run


@pytest.mark.parametrize("score", ["sdr", "sir", "sar", "si_sdr"])
def test_a_minimum_holds_every_source_and_names_item_value_and_bound(bss, gate, score):
    save_sources("ests/b", spoiled(voices(2, 1), 0.3, 0.01))
    low, high = sorted(source[score] for source in report_of(bss, "refs", "ests")["items"][1]["sources"])
    word = score.replace("_", "-")
    assert "the gate passed" in gate(f"--min-{word}", low, code=0)
    (line,) = gate(f"--min-{word}", high, code=3).splitlines()
    assert all(part in line for part in ("b: source_", word.upper(), f"{low:.2f}", f"{high:.2f}"))


def test_a_baseline_passes_itself_and_better_but_not_worse(gate):
    gate(*BASELINE, "--tolerance", 0, code=0)
    save_item("a", leak=0.05)
    save_item("b", leak=0.1005)
    gate(*BASELINE, code=0)
    save_item("b", leak=0.11)
    failures = gate(*BASELINE, code=3).splitlines()
    assert [line.split(" is ")[0] for line in failures] == [
        f"error: gate failed: b: source_{3 - k}.wav, the estimate of source_{k}.wav: {score}"
        for k in (1, 2)
        for score in ("SDR", "SIR", "SI-SDR")
    ]
    gate(*BASELINE, "--tolerance", 1, code=0)


def test_several_failed_items_are_summed_up_by_the_widest_miss_and_not_the_lowest_score(gate):
    save_item("b", leak=0.02)
    save_item("c")
    gate("--report", "base.json", code=0)
    save_item("a", leak=0.12)
    save_item("b", leak=0.06)
    assert gate(*BASELINE, code=3).splitlines()[-1].startswith("2 of 3 items failed; the widest miss is b, by 9.")


def test_one_source_cannot_fall_behind_the_gains_of_the_rest(bss):
    true, names = voices(4, 1), ["bass", "drums", "other", "vocals"]
    error = spoiled(true) - true
    save_sources("refs", true, names)
    save_sources("ests", true + error, names)
    report_of(bss, "refs", "ests", "--report", "base.json")
    save_sources("ests", true + np.array([[0.75], [0.75], [0.75], [2]]) * error, names)
    report = report_of(bss, "refs", "ests", *BASELINE, code=3)
    assert report["overall"]["difference"]["sdr"]["mean"] > 0
    assert {failure["message"].split(":")[0] for failure in report["gate"]["failures"]} == {"vocals.wav"}


@pytest.mark.parametrize("taps", [np.eye(11)[10], np.hanning(15) / 7], ids=["late", "low-passed"])
def test_a_filter_that_sdr_forgives_fails_by_si_sdr(gate, taps):
    save_sources("ests/b", [np.convolve(x, taps)[: len(x)] for x in spoiled(voices(2, 1))])
    assert "SI-SDR is" in gate(*BASELINE, "--tolerance", 10, code=3)


def test_reports_are_written_though_nobody_reads_the_output(gate):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bss_cli", "evaluate", "refs", "ests", "--taps", "1", "--report", "r.json"]
    subprocess.run(command, stdout=writer, stderr=subprocess.DEVNULL)
    os.close(writer)
    assert len(json.loads(Path("r.json").read_text("utf-8"))["items"]) == 2


def test_a_missing_baseline_says_how_to_store_one(gate):
    assert "with --report first.json" in gate("--baseline", "first.json", code=2)


@pytest.mark.parametrize("kind", [("--min-sar", -100), BASELINE], ids=["minimum", "baseline"])
@pytest.mark.parametrize(
    "loss",
    [
        lambda: save("ests/b/source_1.wav", SILENCE),
        lambda: Path("ests/b/source_1.wav").unlink(),
        lambda: shutil.rmtree("ests/b"),
        lambda: shutil.rmtree("ests"),
        lambda: shutil.rmtree("refs"),
        lambda: [save(path, SILENCE) for path in Path("refs").rglob("*.wav")],
    ],
    ids=["silent estimate", "missing estimate", "missing item", "no estimates", "no references", "all silent"],
)
def test_no_gate_passes_for_want_of_data(gate, kind, loss):
    loss()
    assert "gate failed" in gate(*kind, "--report", "junit.xml", code=3)
    assert "<failure" in Path("junit.xml").read_text("utf-8")


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda: shutil.rmtree("refs/b"), "b: is in the baseline, but not in this run"),
        (lambda: Path("refs/b/source_1.wav").unlink(), "b: has scores for source_2, but for source_1, source_2"),
    ],
)
def test_a_baseline_misses_what_it_had(gate, loss, message):
    loss()
    assert message in gate(*BASELINE, "--tolerance", 50, code=3)


def test_a_baseline_with_gaps_is_no_licence(gate):
    save("ests/b/source_1.wav", SILENCE)
    gate("--report", "base.json", code=0)
    save_item("b")
    assert "the baseline lacks scores" in gate(*BASELINE, code=3)


def test_an_unreadable_estimate_is_an_input_error_under_a_gate_too(gate):
    Path("ests/b/source_1.wav").write_text("hello")
    assert "not audio" in gate("--min-sdr", 0, code=1)


def test_a_silent_reference_is_excused_and_a_lone_sir_fails_only_its_minimum(gate):
    save("refs/b/source_1.wav", SILENCE)
    gate("--min-sdr", 10, "--report", "base.json", code=0)
    gate(*BASELINE, code=0)
    assert "no SIR" in gate("--min-sir", 0, code=3)


def test_a_reference_that_is_silent_only_on_the_scored_channel_is_not_excused(gate):
    save_sources("refs/b", np.array([[1, 1], [0, 1]])[..., None] * voices(2, 1)[:, None])
    assert "silent on channel 1" in gate("--min-sdr", 0, "--channel", 1, code=3)


def test_a_source_that_moved_to_another_channel_is_not_compared(gate):
    save_sources("refs/b", images(voices(2, 1)))
    gate("--report", "base.json", code=0)
    Path("ests/b/report.json").write_text(json.dumps({"outputs": [{"file": "source_1.wav", "channel": 2}]}))
    assert "counts by channel 2, but by 1" in gate(*BASELINE, "--tolerance", 50, code=3)


@pytest.mark.parametrize("other", ["--metric gain", "--taps 8", "--channel 1", "--trim"])
def test_a_baseline_scored_another_way_is_refused(gate, other):
    assert f"was scored with {other.split()[0][2:]}" in gate(*BASELINE, *other.split(), code=2)


def test_no_report_replaces_the_baseline_or_a_separations_report(gate):
    before = Path("base.json").read_bytes()
    assert "would replace the baseline" in gate(*BASELINE, "--report", "refs/../base.json", code=2)
    assert Path("base.json").read_bytes() == before
    Path("ests/a/report.json").write_text("{}")
    assert "would replace" in gate("--report", "ests/a/report.json", code=2)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: '{"format": 1, "method": "spectral"}',
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"sdr": ', '"sdr": NaN, "was": '),
    ],
)
def test_a_damaged_baseline_is_refused(gate, spoil):
    Path("base.json").write_text(spoil(Path("base.json").read_text("utf-8")))
    assert "base.json is not a JSON report" in gate(*BASELINE, code=2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_may_be_saved_by_a_windows_shell(gate, encoding):
    Path("base.json").write_text(Path("base.json").read_text("utf-8"), encoding)
    assert "passed" in gate(*BASELINE, code=0)


@pytest.mark.parametrize("reference", ["s{}/a.wav", "s{}_anechoic/a.wav", "a/s{}.wav"])
def test_a_baseline_without_stem_names_is_matched_by_its_files(bss, reference):
    for k, (true, found) in enumerate(zip(voices(2, 1), spoiled(voices(2, 1)), strict=True), 1):
        save(f"refs/{reference.format(k)}", true)
        save(f"ests/a/{k}.wav", found)
    report = report_of(bss, "refs", "ests")
    for source in report["items"][0]["sources"]:
        del source["name"]
    Path("base.json").write_text(json.dumps(report))
    assert report_of(bss, "refs", "ests", *BASELINE)["by_name"]["s2"]["difference"]["sdr"]["mean"] == 0


def test_the_stored_report_opens_as_a_baseline(bss):
    stored = ("--baseline", ROOT / "tests/stored/evaluation_format_1.json")
    save_item("talk", leak=0.02)
    bss("evaluate", "refs", "ests", *stored)
    save_item("talk", leak=0.5)
    assert "the estimate of source_1.wav: SDR is" in bss("evaluate", "refs", "ests", *stored, code=3).stderr
