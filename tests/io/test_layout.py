from pathlib import Path

import pytest

from bss_cli.errors import InputError
from bss_cli.io.layout import PassedOver, find_audio, sources_for
from tests.platforms import posix_only


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder, leave_out=None):
    return [path.relative_to(folder).as_posix() for path in find_audio(folder, leave_out)]


def test_a_search_is_natural_deep_and_blind_to_case(tmp_path):
    wanted = ["take 2.FLAC", "Take 10.wav", "a/b/x.Mp3", "c.wav/x.ogg"]
    touch(tmp_path, *wanted, "._take 2.wav", ".trash/x.wav", "notes.txt", "wav", "out/x/source_1.wav")
    assert found(tmp_path, tmp_path / "a/../out") == wanted


def test_phones_and_cameras_count_unless_converted_and_the_rest_is_counted(tmp_path):
    touch(tmp_path, "a.M4A", "b.mp4", "b.wav", "c.txt", "d/e.txt", "README", ".hidden")
    others = PassedOver()
    names = [path.name for path in find_audio(tmp_path, passed_over=others)]
    assert names == ["a.M4A", "b.wav"]
    assert others == {".txt": 2, ".mp4": 1, "with no extension": 1}


def test_results_beside_the_inputs_are_not_inputs(tmp_path):
    touch(tmp_path, "x.wav", "x/source_1.wav", "x/.bss-results", "y/z.wav")
    assert found(tmp_path, tmp_path) == ["x.wav", "y/z.wav"]


@posix_only
def test_links_are_followed_but_not_round_in_circles(tmp_path):
    touch(tmp_path, "in/a.wav", "elsewhere/b.wav")
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/up").symlink_to(tmp_path)
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "in")
    assert found(tmp_path / "in") == ["a.wav", "linked/b.wav"]


def test_sources_come_from_their_folder_or_a_parent(tmp_path):
    touch(tmp_path, "x/source_10.wav", "x/source_2.wav", "x/Mixture.wav", "x/report.json", "x/more.wav/a.wav")
    expected = [tmp_path / "x/source_2.wav", tmp_path / "x/source_10.wav"]
    assert sources_for(tmp_path, Path("x")) == sources_for(tmp_path / "x", Path("other")) == expected
    with pytest.raises(InputError, match="found no audio files"):
        sources_for(tmp_path, Path("other"))
