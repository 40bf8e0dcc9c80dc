"""`bss mix --mixing conversation` and `--mixing session`."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import bss_cli
from bss_cli.options.scenes import DEVICES, FEATURES, feature_names
from tests.voices import RATE, ROOT, SAMPLES, voices

VOICES = SAMPLES / "voices"
TALK = "mix", VOICES, "--mixing", "conversation", "--duration", 3
SESSION = "mix", VOICES, "--mixing", "session", "--duration", 3


def labels(name="mix"):
    return json.loads(Path(f"data/labels/{name}.json").read_text())


def read(path):
    return sf.read(path, always_2d=True)[0].T


def test_a_conversation_comes_with_its_truth(bss):
    pins = "--device", "line", "--mics", 3, "--spacing", 0.04, "--rt60", "0.3..0.4", "--motion", 0.5
    printed = bss(*TALK, *pins, "--include", "walker,fan", "--exclude", "all").stdout
    assert "4 sources on 3 channels, a conversation (line, walker, fan), 3.00 s at 16000 Hz" in printed
    parts = [*Path("data/references/mix").iterdir(), "data/backgrounds/mix.wav"]
    np.testing.assert_allclose(sum(map(read, parts)), read("data/mixtures/mix.wav"), atol=1e-6)
    truth = labels()
    assert [source["kind"] for source in truth["sources"]] == ["talker", "talker", "talker", "fan"]
    assert sum(source["walks"] for source in truth["sources"]) in (1, 2)
    assert truth["tracks"] == [{"channels": [1, 2, 3], "role": "room", "kind": "line", "source": None}]
    assert 0.3 <= truth["drawn"]["rt60"] <= 0.4
    assert (truth["drawn"]["spacing"], truth["drawn"]["motion"]) == (0.04, 0.5)
    speakers = {line.split()[7] for line in Path("data/turns/mix.rttm").read_text().splitlines()}
    assert speakers == {f"source_{k}" for k in (1, 2, 3, 4)}


def test_the_labels_of_a_session_number_channels_and_sources_as_its_files_do(bss):
    bss(*SESSION, "--include", "call,dead,shuffled", "--exclude", "all")
    tracks, mixture = {track["role"]: track for track in labels()["tracks"]}, read("data/mixtures/mix.wav")
    assert tracks["feed"]["source"] == 3
    feed = mixture[tracks["feed"]["channels"][0] - 1]
    assert np.corrcoef(feed, read("data/sources/mix/source_3.wav")[0])[0, 1] > 0.9999
    assert not mixture[tracks["unused"]["channels"][0] - 1].any()


@pytest.mark.parametrize("command", [TALK, SESSION])
def test_the_recipe_repeats_a_scene_that_had_to_be_turned_down(bss, command):
    bss(*command, "--room", "4..6,4,3", "--starts", "0..5", "--noise", VOICES, "--gain", 1000, "--include", "music")
    bss("mix", "-c", "data/recipes/mix.yaml", "-o", "again")
    assert np.abs(read("data/mixtures/mix.wav")).max() == pytest.approx(0.99, abs=0.001)
    for name in ("mixtures/mix.wav", "labels/mix.json", "turns/mix.rttm"):
        assert Path("data", name).read_bytes() == Path("again", name).read_bytes()


@pytest.mark.parametrize("mixing", FEATURES)
def test_a_stored_scene_still_gives_its_audio(bss, mixing):
    bss("mix", "-c", ROOT / f"tests/stored/recipe_{mixing}.yaml")
    (stored,) = read(ROOT / f"tests/stored/recipe_{mixing}.flac")  # the mean of the channels
    assert np.std(read("data/mixtures/stored.wav").mean(axis=0) - stored) < 0.003 * np.std(stored)


def test_a_data_set_varies_and_resumes(bss):
    command = *TALK, "--duration", 1, "--count", 6, "--include", "fan", "-j", 1
    bss(*command)
    drawn = [labels(f"mix_000{k}")["drawn"] for k in range(1, 7)]
    assert all(len({each[name] for each in drawn}) > 1 for name in ("talkers", "device", "rt60"))
    max(Path("data/references/mix_0002").iterdir()).unlink()  # the fan, which is no input
    assert "1 done, 5 skipped" in bss(*command, "--resume").stdout


def test_a_range_of_sources_serves_any_mixing(bss):
    bss("mix", VOICES, "--count", 8, "-n", "2..3", "--duration", 1, "-j", 1)
    assert {len(list(folder.iterdir())) for folder in Path("data/sources").iterdir()} == {2, 3}


def test_another_mixing_replaces_all_of_a_scene(bss):
    bss(*SESSION, "--include", "di")
    bss("mix", VOICES, "--duration", 1, "--overwrite")
    assert not Path("data/labels/mix.json").exists()
    assert not Path("data/references/mix/source_4.wav").exists()


def test_scattered_phones_can_each_keep_a_file(bss):
    bss(*TALK, "--device", "phones", "--mics", 2, "--offsets", "0,1")
    assert [sf.info(f"data/tracks/mix/mic_{k}.wav").duration for k in (1, 2)] == [3, 2]


def test_memory_does_not_grow_with_the_audio(bss):
    peaks = []
    for seconds in (20, 80):
        tracemalloc.start()
        bss(*TALK, "--duration", seconds, "--device", "xy", "--rt60", 0.2, "--exclude", "all", "--overwrite", "-j", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 60 * RATE * 4  # one channel of the further minute


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--include walkr", "--include: a conversation has no 'walkr'; it has at-once, walker"),
        ("--include hum --exclude hum", "--exclude: hum is also included"),
        ("--device lavalier", "--device: a conversation takes pair, xy"),
        ("--device xy --mics 4", "--mics: --device xy has 2 mics, not 4"),
        ("--spacing 0.1", "--spacing: needs --device pair or --device line"),
        ("--turns 2..4", "--turns: is for --mixing matrix|panned|fir|measured|room, not conversation"),
        ("--offsets 0,1", "--offsets: needs --mics"),
        ("--count 2 -n 1 --include radio", "--include: these features need at least 2 sources, not 1"),
        ("--count 2 -n 2..9", "9 sources in one mixture is over the limit of 8 in a conversation"),
        ("--duration 0.5", "--duration: a conversation takes 1 to 14400 s, not 0.5"),
        ("--rate 4000", "--rate: a conversation takes 8000 to 96000 Hz, not 4000"),
        ("--mixing session --mics 2", "--mics: is for --mixing"),
    ],
)
def test_wrong_usage_is_named_and_nothing_is_written(bss, words, cause):
    assert cause in bss(*TALK, *words.split(), code=2).stderr
    assert not list(Path().rglob("*.wav"))


@pytest.mark.parametrize("words", [["silent.wav"], ["--noise", "silent.wav"]])
def test_silence_is_refused(bss, words):
    sf.write("silent.wav", np.zeros(RATE), RATE)
    assert "silent.wav: silent" in bss(*TALK, *words, code=1).stderr


def test_python_gives_the_scene_that_the_command_writes(bss):
    speech = voices(2, 2.0).astype(np.float32)
    for name, voice in zip(("a.wav", "b.wav"), speech, strict=True):
        sf.write(name, voice, RATE, "FLOAT")
    bss("mix", "a.wav", "b.wav", "--mixing", "session", "--include", "room-mic", "--seed", 3)
    made = bss_cli.mix(speech, RATE, mixing="session", include=["room_mic"], seed=3)
    np.testing.assert_allclose(made.mixture, read("data/mixtures/mix.wav"), atol=1e-6)
    np.testing.assert_allclose(made.references.sum(axis=0) + made.background, made.mixture, atol=1e-6)
    assert json.loads(json.dumps(made.labels)) == labels()
    np.testing.assert_array_equal(bss_cli.mix(speech, RATE, **made.recipe).mixture, made.mixture)


@pytest.mark.parametrize("mixing", FEATURES)
def test_the_manual_gives_every_device_and_feature_with_its_odds(mixing):
    page = (ROOT / "docs/mixing.md").read_text("utf-8").partition(f"### A {mixing}")[2].partition("\n#")[0]
    for name, odds in zip(feature_names(list(FEATURES[mixing])), FEATURES[mixing].values(), strict=True):
        assert f"| `{name}` | {odds:.0%} |" in page
    for device, percent in DEVICES[mixing].items():
        assert f"| `{device}` | {percent}% |" in page
