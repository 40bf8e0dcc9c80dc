from pathlib import Path

import pytest
import soundfile as sf
from ruamel.yaml import YAML

from tests.cli.test_mix import tree
from tests.voices import RATE, voices

RANGES = ("--levels", "-3..3", "--snr", "20..40")


@pytest.fixture(autouse=True)
def corpus(bss):
    """Three talkers with two chapters each, laid out like LibriSpeech."""
    for k, voice in enumerate(voices(12, 0.5)):
        path = Path(f"corpus/clean/talker{k % 3}/chapter{k % 2}/{k}.flac")
        path.parent.mkdir(parents=True, exist_ok=True)
        sf.write(path, voice, RATE)


def recipes():
    return [YAML(typ="safe").load(path) for path in sorted(Path("data/recipes").iterdir())]


@pytest.mark.parametrize("inputs", ["corpus", "corpus/clean/*", "corpus/*/*/*/*.flac"])
def test_no_mixture_holds_one_talker_twice(bss, inputs):
    result = bss("mix", *sorted(Path().glob(inputs)), "--count", 12, "--sources", 3, "-j", 1, *RANGES)
    assert "12 files of 3 talkers" in result.stderr and "12 done, 0 skipped, 0 failed" in result.stdout
    drawn = recipes()
    assert all(len({Path(path).parts[-3] for path in recipe["inputs"]}) == 3 for recipe in drawn)
    assert len({path for recipe in drawn for path in recipe["inputs"]}) > 9
    assert len({recipe["snr"] for recipe in drawn}) == len({str(recipe["matrix"]) for recipe in drawn}) == 12


def test_loose_files_are_a_talker_each(bss):
    said = bss("mix", "corpus/clean/talker0/chapter0", "--count", 4, "-j", 1).stderr
    assert "2 files, each taken for a talker of its own" in said
    assert all(len(set(recipe["inputs"])) == 2 for recipe in recipes())


def test_too_few_talkers_are_refused(bss):
    assert "needs 4 talkers, but the inputs hold 3" in bss("mix", "corpus", "--count", 2, "-n", 4, code=1).stderr


def test_neither_a_higher_count_nor_more_jobs_changes_a_mixture(bss):
    bss("mix", "corpus", "--count", 3, "-j", 1, *RANGES, "-o", "few")
    bss("mix", "corpus", "--count", 5, "-j", 2, *RANGES, "-o", "more")
    bss("mix", "corpus", "--count", 3, "-j", 1, *RANGES, "-o", "other", "--seed", 1)
    assert tree("few").items() < tree("more").items()
    assert not tree("few").items() & tree("other").items()


def test_a_drawn_mixture_has_a_recipe_of_its_own(bss):
    bss("mix", "corpus", "--count", 2, "-j", 1, *RANGES, "--mixing", "room", "--rt60", "0.1..0.2")
    bss("mix", "-c", "data/recipes/mix_0002.yaml", "-o", "again")
    assert tree("again").items() < tree("data").items()


def test_resume_keeps_what_is_complete_and_redoes_the_rest(bss):
    words = ("mix", "corpus", "-j", 1, "--count")
    bss(*words, 5, "-o", "unbroken")
    bss(*words, 3)
    assert "--resume keeps what is complete" in bss(*words, 5, code=2).stderr
    Path("data/mixtures/mix_0002.wav").unlink()
    assert "3 done, 2 skipped" in bss(*words, 5, "--resume").stdout
    assert tree("data") == tree("unbroken")
    assert "5 done, 0 skipped" in bss(*words, 5, "--resume", "--snr", 20).stdout
    sf.write(Path("data/recipes", recipes()[0]["inputs"][0]), voices(1, 0.6)[0], RATE)
    result = bss(*words, 1, "--resume", "--snr", 20)
    assert "1 done, 0 skipped" in result.stdout and "mix_0002.wav and any after it" in result.stderr


def test_an_output_inside_the_corpus_is_not_drawn_from(bss):
    words = ("mix", "corpus", "--count", 3, "-j", 1, "-o", "corpus/data", "--resume")
    bss(*words)
    assert "0 done, 3 skipped" in bss(*words).stdout
    assert "is also an input" in bss("mix", "corpus", "--count", 3, "-o", "corpus", code=2).stderr


def test_a_bad_file_costs_only_its_mixtures(bss):
    bss("mix", "corpus", "--count", 8, "-j", 1)
    drawn = [recipe["inputs"] for recipe in recipes()]
    lost = sum(drawn[0][0] in inputs for inputs in drawn)
    Path("data/recipes", drawn[0][0]).write_text("not audio")
    result = bss("mix", "corpus", "--count", 8, "-j", 1, "-o", "second", code=1)
    assert f"{8 - lost} done, 0 skipped, {lost} failed" in result.stdout
    assert "error: mix_0001: " in result.stderr and Path(drawn[0][0]).name in result.stderr
