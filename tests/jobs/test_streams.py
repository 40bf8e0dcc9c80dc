"""Files with a stream per mic, as cameras and screen recorders write them."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.stream import Disposition

from bss_cli.io.audio import AudioFile
from tests.recordings import mixture, report, save, stems
from tests.voices import RATE

MICS = 0.2 * mixture(3)
MATRIX = ["separate-sos", "--method", "jacobi"]


def with_streams(*rows, default=1, starts=(0, 0, 0), path="a.mkv"):
    """Each of `rows` lists the mics of a stream."""
    with av.open(path, "w") as file:
        layouts = ["mono" if len(mics) == 1 else "stereo" for mics in rows]
        streams = [file.add_stream("pcm_f32le", RATE, layout=layout) for layout in layouts]
        streams[default - 1].disposition = Disposition.default
        for stream, mics, layout, start in zip(streams, rows, layouts, starts, strict=False):
            if not mics:
                continue
            frame = av.AudioFrame.from_ndarray(MICS[mics, start:].T.astype(np.float32).reshape(1, -1), "flt", layout)
            frame.rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
            file.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize(
    ("rows", "default", "words", "mics", "said"),
    [
        ([[0], [1], [2]], 1, [], [0, 1, 2], "streams 1, 2, 3 are used as tracks"),
        ([[0], [], [2]], 1, [], [0, 2], "stream 2 of a.mkv is left out"),
        ([[0, 0], [1, 1]], 2, [], [0, 1], "streams 1, 2 are used as tracks"),
        ([[0, 1], [2]], 1, [], [0, 1], "stream 1 is used; --streams"),
        ([[0], [1, 2]], 2, [], [1, 2], "stream 2 is used; --streams"),
        ([[0, 1], [2]], 1, ["--tracks"], [0, 1, 2], "streams 1, 2 are used as tracks"),
        ([[0], [1], [2]], 1, ["--streams", "3,2"], [2, 1], "streams 3, 2 are used as tracks"),
        ([[0], [1, 2]], 1, ["--streams", "2"], [1, 2], "stream 2 is used"),
    ],
)
def test_the_streams_give_the_stems_of_a_wav_of_the_same_mics(bss, rows, default, words, mics, said):
    assert said in bss(*MATRIX, with_streams(*rows, default=default), *words).stderr
    bss(*MATRIX, save("b.wav", MICS[mics]))
    np.testing.assert_allclose(stems("separated/a"), stems("separated/b"), atol=1e-6)


def test_streams_are_chosen_only_in_the_tracks_that_have_several(bss):
    bss(*MATRIX, "--tracks", save("b.wav", MICS[:1]), with_streams([1], [2]), "--streams", 2, "--html")
    tracks = [(track["file"], track.get("stream")) for track in report("separated/b")["alignment"]]
    assert tracks == [("b.wav", None), ("a.mkv", 2)]
    assert "stream 2 of a.mkv" in Path("separated/b/report.html").read_text("utf-8")


def test_resume_sees_other_streams(bss):
    words = [*MATRIX, with_streams([0], [1], [2]), "--resume", "--streams"]
    assert ["skipped" in bss(*words, streams).stderr for streams in ("1,2", "1,3", "1,3")] == [False, False, True]


def test_a_stream_that_starts_later_keeps_its_place(tmp_path):
    with AudioFile(with_streams([0], [1], starts=(0, 8000), path=tmp_path / "a.mkv"), 2) as file:
        np.testing.assert_allclose(file.read(8000, file.samples), MICS[1:2, 8000:], atol=1e-6)


def test_streams_that_are_not_there_or_come_twice(bss):
    with_streams([0], [1])
    assert "has 2 audio streams, so no stream 3" in bss(*MATRIX, "a.mkv", "--streams", "1,3", code=1).stderr
    assert "has 1 audio stream, so no stream 2" in bss(*MATRIX, save("b.wav"), "--streams", "2", code=1).stderr
    assert "only once" in bss(*MATRIX, "a.mkv", "--streams", "1,1", code=2).stderr


def test_scoring_reads_the_default_stream_and_says_so(bss):
    shown = bss("evaluate", save("b.wav", MICS[1:]), with_streams([0], [1, 2], default=2), "--min-sdr", 60).output
    assert "a.mkv has 2 audio streams, and stream 2 is used" in shown
