from pathlib import Path

import numpy as np
import pytest

from bss_cli import InputError
from bss_cli.io.matching import match, references_for
from tests.scored import save


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(names, samples=100, growing=0):
    for k, name in enumerate(names.split()):
        save(f"{name}.wav", np.ones(samples + growing * k))


def matched(references="refs", estimates="out", **how):
    items, _ = match(Path(references), Path(estimates), None, **how)
    return {
        item.name: " ".join(file.label.removesuffix(".wav") for file in (*item.references, *item.estimates))
        for item in items
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("refs/a/x refs/a/y refs/a/mixture refs/b/x", ["x.wav", "y.wav"]),
        ("refs/x refs/y refs/mixture", ["x.wav", "y.wav"]),
        ("refs/s1/a refs/s2/a refs/s1/b refs/mix_clean/a refs/noise/a", ["s1/a.wav", "s2/a.wav"]),
        ("refs/s1_reverb/a refs/s1_anechoic/a refs/mix_single_reverb/a", ["s1_anechoic/a.wav"]),
        ("refs/a_s1 refs/a_s2 refs/b_s1 refs/b_s2 refs/a refs/b", ["a_s1.wav", "a_s2.wav"]),
        (" ".join(f"refs/{name}" for name in "abcdefghijklmnopq"), ["a.wav"]),
    ],
    ids=["by item", "its own folder", "by source", "WHAMR!", "suffixed", "flat"],
)
def test_a_mixtures_references_are_found_in_every_layout(files, expected):
    make(files)
    assert [file.label for file in references_for(Path("refs").resolve(), Path("a"))] == expected


def test_references_may_be_one_file_and_missing_ones_are_an_error():
    make("true refs/s1/b refs/s2/b")
    assert [file.split for file in references_for(Path("true.wav"), Path("a"))] == [True]
    assert len(references_for(Path("refs"), Path("mix_clean/b"))) == 2
    for folder in ("refs", "nowhere"):
        with pytest.raises(InputError, match="found no audio files"):
            references_for(Path(folder), Path("a"))


@pytest.mark.parametrize("under", ["", "p1/"])
def test_clips_of_the_same_names_and_unequal_lengths_are_an_item_each(under):
    make(f"refs/{under}a refs/{under}b refs/{under}c out/{under}a out/{under}b", growing=1)
    assert matched() == {f"{under}a": "a a", f"{under}b": "b b", f"{under}c": "c"}
    assert len(matched(layout="by-item")) == 1


def test_clips_of_one_length_are_flat_when_asked_or_too_many_to_be_sources():
    make("refs/a refs/b out/a out/b")
    assert (list(matched()), list(matched(layout="flat"))) == (["refs"], ["a", "b"])
    make(" ".join(f"{side}/{k}" for side in ("refs", "out") for k in range(15)))
    assert len(matched()) == 17


def test_numbered_stems_and_one_odd_item_are_not_taken_for_clips():
    make("refs/source_1 refs/source_2 out/source_1 out/source_2", growing=1)
    assert list(matched()) == ["refs"]
    make("true/a/x true/a/y found/a/x found/a/y")
    make("true/b/x true/b/y found/b/x found/b/y", growing=1)
    assert list(matched("true", "found")) == ["a", "b"]


@pytest.mark.parametrize("references", ["refs/s{k}/{name}", "refs/{name}_s{k}", "refs/{name}/s{k}"])
@pytest.mark.parametrize("estimates", ["out/s{k}/{name}", "out/{name}_s{k}", "out/{name}_est{k}", "out/{name}/{k}"])
def test_either_side_may_have_any_layout(references, estimates):
    for name, samples in (("a", 100), ("b_0.5", 200)):
        make(" ".join(side.format(k=k, name=name) for side in (references, estimates) for k in (1, 2)), samples)
    items, unmatched = match(Path("refs"), Path("out"), None)
    assert [(item.name, len(item.references), len(item.estimates)) for item in items] == [("a", 2, 2), ("b_0.5", 2, 2)]
    assert not unmatched


def test_one_items_folder_keeps_its_name_though_its_files_are_suffixed():
    make("refs/take_s1 refs/take_s2 out/take_s1 out/take_s2")
    assert list(matched()) == ["refs"]


def test_whamr_has_one_form_of_each_source():
    make("refs/s1_anechoic/a refs/s2_anechoic/a refs/s1_reverb/a refs/s2_reverb/a refs/noise/a out/s1/a out/s2/a")
    assert matched() == {"a": "s1_anechoic/a s2_anechoic/a s1/a s2/a"}
    assert matched(targets="reverb") == {"a": "s1_reverb/a s2_reverb/a s1/a s2/a"}


def test_an_item_called_s1_is_still_an_item():
    make("refs/s1/source_1 refs/s1/source_2 out/s1/source_1 out/s1/source_2")
    assert list(matched()) == ["s1"]


def test_noise_is_an_estimate_only_of_a_reference_of_that_name():
    make("refs/a/x refs/b/x refs/b/noise out/a/source_1 out/a/noise out/b/source_1 out/b/noise")
    assert matched() == {"a": "x source_1", "b": "noise x noise source_1"}
