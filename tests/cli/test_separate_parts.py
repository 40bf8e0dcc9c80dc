import numpy as np

from tests.recordings import mixture, report, save, stems
from tests.voices import RATE


def test_joined_parts_give_the_stems_of_the_whole(bss):
    audio = mixture(seconds=4)
    bss("separate", save("whole.wav", audio))
    told = bss("separate", "--join", save("a.wav", audio[:, :RATE]), save("b.wav", audio[:, RATE:])).stderr
    assert "b.wav follows a.wav, so it is joined on after 0:01" in told
    np.testing.assert_array_equal(stems("separated/a"), stems("separated/whole"))
    assert report("separated/a")["tracks"] == ["a.wav", "b.wav"]


def test_with_tracks_a_part_is_the_files_of_one_length_in_one_folder(bss):
    audio = mixture(seconds=4)
    bss("separate", save("whole.wav", audio), "--method", "spectral")
    for take, part in enumerate(np.split(audio, 2, 1), 1):
        for mic, track in enumerate(part, 1):
            save(f"card/take{take}/mic{mic}.wav", track)
    bss("separate", "--join", "--tracks", "card", "--method", "spectral")
    np.testing.assert_array_equal(stems("separated/mic1"), stems("separated/whole"))
    assert [each["continues"] for each in report("separated/mic1")["alignment"]] == [None, None, 1, 2]
