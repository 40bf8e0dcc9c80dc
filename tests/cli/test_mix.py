import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from bss_cli.core.mixing import scene, sources
from bss_cli.core.signal import recording
from bss_cli.io.audio import AudioWriter
from bss_cli.jobs import executors
from tests.platforms import posix_only
from tests.voices import RATE, ROOT, SAMPLES, voices

ABC = ("a.wav", "b.wav", "c.wav")


@pytest.fixture(autouse=True)
def speech(bss):
    for name, voice in zip(ABC, voices(3, 1.0), strict=True):
        sf.write(name, voice, RATE)


def tree(folder):
    """Every file's bytes, hidden ones too."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def test_the_layout(bss):
    printed = bss("mix", *ABC, "--mics", 2, "--mixing", "fir", "--name", "talk").stdout
    assert printed == "data/mixtures/talk.wav: 3 sources on 2 mics, fir mixing, 1.00 s at 16000 Hz\n"
    shapes = {"mixtures/talk.wav": (2, RATE)}
    for kind, shape in {"references": (2, RATE), "sources": (1, RATE), "filters": (2, 11)}.items():
        shapes |= {f"{kind}/talk/source_{k}.wav": shape for k in (1, 2, 3)}
    assert set(tree("data")) == {*shapes, "recipes/talk.yaml"}
    for name, shape in shapes.items():
        info = sf.info(f"data/{name}")
        assert (info.channels, info.frames, info.samplerate, info.subtype) == (*shape, RATE, "FLOAT")


@pytest.mark.parametrize(
    "words",
    [
        "--levels 25..35 --snr 0..30 --seed 7",
        "--mixing panned --starts 0..0.3 --name 007",
        "--mixing fir --taps 5 --mics 2 --rate 11025 --duration 0.7 --name null",
        "--mixing measured --filters bank/filters",
        "--mixing room --rt60 0.1..0.2 --room 4..6,4,3 --close-mics --name 2024-01-31",
        "--mixing room --rt60 0.1 --mics 2 --turns 0.2..0.3123456789 --duration 3 --sway 0..0.1 --noise bank/sources",
        "--mics 2 --offsets 0..0.5 --drifts -100..100 --mic-rates 8000,44100",
    ],
)
def test_the_recipe_gives_the_same_bytes_from_another_folder(bss, words, monkeypatch):
    bss("mix", *ABC, "--mixing", "fir", "-o", "bank")
    bss("mix", *ABC, *words.split())
    (recipe,) = Path("data/recipes").resolve().iterdir()
    monkeypatch.chdir("bank")
    bss("mix", "-c", recipe, "-o", "../again")
    first, again = tree("../data"), tree("../again")
    assert first.pop(key := f"recipes/{recipe.name}").splitlines()[2:] == again.pop(key).splitlines()[2:]
    assert first == again


def test_turns_and_noise_have_files_of_their_own_until_a_plain_mixture_replaces_them(bss):
    words = ["mix", *ABC, "--name", "a talk", "--turns", 0.3, "--gaps", 0, "--noise", "c.wav", "--resume"]
    bss(*words)
    rows = [line.split() for line in Path("data/turns/a talk.rttm").read_text().splitlines()]
    assert {(row[1], row[7]) for row in rows} == {("a_talk", f"source_{k}") for k in (1, 2, 3)}
    parts = [sf.read(path)[0] for path in ("data/backgrounds/a talk.wav", *Path("data/references/a talk").iterdir())]
    np.testing.assert_allclose(sum(parts), sf.read("data/mixtures/a talk.wav")[0], atol=1e-6)
    assert "already complete" in bss(*words).stdout
    assert "is an input" in bss(*words, "--noise", "data/backgrounds", code=2).stderr
    bss("mix", *ABC, "--name", "a talk", "--overwrite")
    assert not tree("data/turns") and not tree("data/backgrounds")


def test_each_recorder_has_a_file_until_a_plain_mixture_replaces_it(bss):
    bss("mix", *ABC, "--mics", 2, "--offsets", "0,0.5", "--mic-rates", "48000,16000")
    first, second = (sf.read(f"data/tracks/mix/mic_{k}.wav") for k in (1, 2))
    assert (len(first[0]), first[1], second[1]) == (48_000, 48_000, RATE)
    np.testing.assert_array_equal(second[0], sf.read("data/mixtures/mix.wav")[0][8000:, 1])
    bss("mix", *ABC, "--overwrite")
    assert not tree("data/tracks")


@pytest.mark.parametrize(
    "name",
    [
        "Zoë's [take] 2.1",
        "会議 #1: a",
        "~x",
        "1e3",
        pytest.param("*&!%", marks=posix_only),
        pytest.param(" a ", marks=posix_only),
        "a\x85\u2028b",
    ],
)
def test_any_name_survives_the_recipe(bss, name):
    shutil.copy("a.wav", f"{name}.wav")
    bss("mix", f"{name}.wav", "b.wav", "--name", name)
    before = tree("data")
    bss("mix", "-c", f"data/recipes/{name}.yaml", "--overwrite")
    assert tree("data") == before


def test_the_stored_recipe_still_gives_its_audio(bss):
    bss("mix", "-c", ROOT / "tests/stored/recipe_format_1.yaml")
    stored = sf.read(ROOT / "tests/stored/recipe_format_1.wav")[0]
    np.testing.assert_allclose(sf.read("data/mixtures/stored.wav")[0], stored, atol=1e-6)


def test_the_stored_meeting_still_gives_its_audio_and_turns(bss):
    bss("mix", "-c", ROOT / "tests/stored/recipe_meeting.yaml")
    stored = sf.read(ROOT / "tests/stored/recipe_meeting.flac")[0]
    np.testing.assert_allclose(sf.read("data/tracks/stored/mic_2.wav")[0], stored, atol=1e-4)
    assert Path("data/turns/stored.rttm").read_text() == (ROOT / "tests/stored/recipe_meeting.rttm").read_text()


def test_a_recipe_of_a_later_format_is_refused(bss):
    Path("later.yaml").write_text("format: 2\nnovelty: 1\n")
    assert "up to format 1, not 2" in bss("mix", "-c", "later.yaml", code=2).stderr


@pytest.mark.parametrize("name", ["matrix", "fir", "room"])
def test_each_sample_mixture_is_what_its_recipe_gives(bss, name):
    bss("mix", "-c", SAMPLES / f"recipes/{name}.yaml")
    for stored in (SAMPLES / f"mixtures/{name}.wav", *SAMPLES.glob(f"*/{name}/source_*")):
        made = Path("data", stored.relative_to(SAMPLES)).with_suffix(".wav")
        np.testing.assert_allclose(sf.read(stored)[0], sf.read(made)[0], atol=1e-4)


def test_unequal_rates_lengths_and_channels_are_mended_and_said(bss):
    sf.write("b.wav", voices(2, 1.0).T, 48_000)
    said = bss("mix", "a.wav", "b.wav").stderr
    assert "a.wav: resampled from 16000 to 48000 Hz" in said
    assert "b.wav: padded with silence from 0.33 to 1.00 s" in said
    assert "b.wav: its 2 channels averaged" in said
    assert sf.info("data/mixtures/mix.wav").frames == 48_000
    assert bss("mix", "a.wav", "b.wav", "-q", "--overwrite").stderr == ""


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: Path("b.wav").unlink(), "No such file" if os.name == "posix" else "b.wav: "),
        (lambda: Path("b.wav").write_text("minutes of the meeting"), "not audio"),
        (lambda: sf.write("b.wav", [], RATE), "no samples"),
        (lambda: sf.write("b.wav", np.zeros(100), RATE), "silent"),
        (lambda: sf.write("b.wav", np.r_[np.zeros(8000), np.inf], RATE, "FLOAT"), "infinity in channel 1 at 0.500 s"),
        (lambda: sf.write("b.wav", np.zeros(100), 768_000), "limit of 384000"),
        (lambda: sf.write("b.wav", np.zeros((100, 33)), RATE), "limit of 32"),
    ],
)
def test_a_bad_source_is_named_and_nothing_is_written(bss, spoil, cause):
    spoil()
    said = bss("mix", *ABC, code=1).stderr
    assert "b.wav" in said and cause in said
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--rate 8000", "at 16000 Hz, but the mixture is at 8000 Hz"),
        ("--mics 4", "for 2 mics, but --mics is 4"),
        ("a.wav", "4 sources, but filters for 3"),
    ],
)
def test_filters_that_do_not_fit_are_refused_with_both_values(bss, words, cause):
    bss("mix", *ABC, "--mixing", "fir", "--mics", 2, "-o", "bank")
    said = bss("mix", *ABC, "--mixing", "measured", "--filters", "bank/filters/mix", *words.split(), code=1).stderr
    assert cause in said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--rt60 0.3", "--rt60: is for --mixing room|conversation|session, not matrix"),
        ("--filters x", "--filters: is for --mixing measured"),
        ("--levels 0,-1,5,2", "--levels: has 4 for 3 sources"),
        ("--matrix 1,2;3,4", "2 columns for 3 sources"),
        ("--matrix 1,2,3 --mics 2", "--mics: is 2, but matrix makes it 1"),
        ("--mixing panned --mics 3", "panned makes it 2"),
        ("--mixing room --close-mics --spacing 1", "does not go with close-mics"),
        ("--mixing room --count 1 --sources 9", "limit of 8 in a room"),
        ("--mixing room --rt60 3", "--rt60: 3 s is over the limit"),
        ("--drifts 0,50", "--drifts: has 2 for 3 mics"),
        ("--offsets 0,1,0", "would start at 1 s, but the mixture lasts 1 s"),
        ("--mixing measured --filters x --drifts 0..9", "needs --mics"),
        ("--mics 33", "limit of 32"),
        ("--snr nan", "not a number"),
        ("--sources 2", "add --count"),
        ("--name ../x", "must be a file name"),
        ("-o a.wav", "a.wav is not a folder"),
    ],
)
def test_wrong_usage_is_exit_2(bss, words, cause):
    assert cause in bss("mix", *ABC, *words.split(), code=2).stderr
    assert not Path("data").exists()


def test_a_missing_extra_gets_its_install_command(bss, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyroomacoustics", None)
    assert ".[rooms]" in bss("mix", *ABC, "--mixing", "room", code=2).stderr


def test_another_name_adds_and_the_same_name_needs_overwrite(bss):
    bss("mix", *ABC)
    bss("mix", *ABC, "--name", "other")
    Path("data/references/mix/notes.txt").write_text("mine")
    before = tree("data")
    assert "already there" in bss("mix", "a.wav", "b.wav", code=2).stderr
    assert tree("data") == before
    bss("mix", "a.wav", "b.wav", "--overwrite")
    assert set(before) - set(tree("data")) == {f"{k}/mix/source_3.wav" for k in ("references", "sources", "filters")}


@pytest.mark.parametrize("theirs", ["mixtures/mix.wav", "references/mix/vocals.flac", "recipes/mix.yaml"])
@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_someone_elses_files_stay_under_any_flag(bss, theirs, flag):
    Path("data", theirs).parent.mkdir(parents=True)
    Path("data", theirs).write_bytes(b"theirs")
    assert "not written by bss mix" in bss("mix", *ABC, flag, code=2).stderr
    assert tree("data") == {theirs: b"theirs"}


@pytest.mark.parametrize(
    "words",
    [
        "data/mixtures/mix.wav a.wav",
        "data/sources/mix",
        pytest.param("link.wav a.wav", marks=posix_only),
        "a.wav b.wav c.wav --mixing measured --filters data/filters",
    ],
)
def test_an_input_is_never_replaced(bss, words):
    bss("mix", *ABC)
    if "link" in words:
        Path("link.wav").symlink_to("data/sources/mix/source_3.wav")
    before = tree("data")
    assert "is an input" in bss("mix", *words.split(), "--overwrite", code=2).stderr
    assert tree("data") == before


def test_a_full_disk_leaves_the_earlier_mixture(bss, monkeypatch):
    bss("mix", *ABC)
    before = tree("data")

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(AudioWriter, "write", refuse)
    assert "No space left" in bss("mix", *ABC, "--seed", 1, "--overwrite", code=1).stderr
    assert tree("data") == before


@posix_only
@pytest.mark.parametrize(("blow", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_an_interrupted_run_leaves_the_earlier_mixture_and_the_next_tidies_up(bss, blow, code):
    bss("mix", *ABC)
    before = tree("data")
    words = ["mix", *ABC, "--mixing", "fir", "--duration", "200", "--overwrite"]
    with subprocess.Popen([sys.executable, "-m", "bss_cli", *words], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(Path("data/mixtures").glob(".*/*.wav")):
            time.sleep(0.002)
        process.send_signal(getattr(signal, blow))
    assert process.returncode == code
    assert {name: content for name, content in tree("data").items() if "/." not in name} == before
    bss("mix", *ABC, "--overwrite")
    assert tree("data") == before


@pytest.mark.parametrize("words", ["", "--turns 0.5..1 --noise long.wav --drifts 0,50"])
def test_memory_does_not_grow_with_length(bss, monkeypatch, words):
    monkeypatch.setattr(scene, "BLOCK_VALUES", 1 << 15)
    monkeypatch.setattr(sources, "BLOCK", 1 << 13)
    monkeypatch.setattr(sources, "HELD", 0)
    monkeypatch.setattr(recording, "PIECE", 1 << 15)
    monkeypatch.setattr(executors, "usable_cores", lambda: 1)  # with more, the blocks in flight vary from run to run
    peaks = []
    for seconds in (4, 4, 40):  # the first run only loads the modules
        sf.write("long.wav", voices(1, seconds)[0], 22_050)
        tracemalloc.start()
        bss("mix", "long.wav", "a.wav", "--rate", RATE, "--mixing", "fir", "--snr", 20, "--overwrite", *words.split())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_damage_is_told_even_when_quiet(bss):
    Path("a.wav").write_bytes(Path("a.wav").read_bytes()[:20_000])
    for words in (["a.wav", "b.wav"], ["b.wav", "c.wav", "--noise", "a.wav"]):
        assert bss("mix", *words, "-q", "--overwrite").stderr.startswith("warning: a.wav is cut short at 0.62 s")
    result = bss("mix", "a.wav", "b.wav", "--count", 2, "--sources", 2, "-q", "-j", 1, "-o", "set")
    assert "warning: mix_0002: a.wav is cut short" in result.stderr and "2 with warnings" in result.stdout


def test_a_damaged_filter_is_told(bss):
    bss("mix", "a.wav", "b.wav", "--mixing", "fir", "--taps", 100)
    path = Path("data/filters/mix/source_2.wav")
    path.write_bytes(path.read_bytes()[:-400])
    again = bss("mix", "a.wav", "b.wav", "--mixing", "measured", "--filters", path.parent, "--name", "again", "-q")
    assert again.stderr.startswith("warning: source_2.wav is cut short")
    assert (
        "source_2.wav is cut short" in bss("separate", "data/mixtures/mix.wav", "--filters", path.parent, "-q").stderr
    )


def test_a_note_on_how_a_source_was_read_is_told(bss):
    Path("a.wav").write_bytes(Path("a.wav").read_bytes() + Path("b.wav").read_bytes()[-16_000:])
    assert "a.wav holds 1.50 s, though its header says 1.00 s" in bss("mix", "a.wav", "b.wav").stderr
