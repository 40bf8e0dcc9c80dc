"""What a container says about its length, its clock and its channels, and which files are no audio at all."""

import os
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from tests.io.test_decoded import SAMPLES, SOURCE, encoded, read, snr
from tests.voices import RATE


def filmed(path, kind, codec, pictures_per_second=None, piped=False, starts=(0,)):
    """The source once at each of `starts`. A writer to a pipe cannot go back to fill in its header."""
    with path.open("wb") as raw, av.open(SimpleNamespace(write=raw.write) if piped else raw, "w", kind) as file:
        sound = file.add_stream(codec, RATE, layout="stereo", bit_rate=64_000)
        if pictures_per_second:
            pictures = file.add_stream("mpeg4", Fraction(pictures_per_second), width=16, height=16)
            for _ in range(int(4 * pictures_per_second)):
                file.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            file.mux(pictures.encode())
        packets = []
        for number in range(len(starts)):
            frame = av.AudioFrame.from_ndarray(SOURCE.T.astype(np.float32).reshape(1, -1), "flt", "stereo")
            frame.rate, frame.pts, frame.time_base = RATE, number * SAMPLES, Fraction(1, RATE)
            packets.append(sound.encode(frame))
        packets[-1] += sound.encode()
        for number, (start, part) in enumerate(zip(starts, packets, strict=True)):
            for packet in part:
                packet.pts = packet.dts = packet.pts + int((start - 2 * number) / packet.time_base)
                file.mux(packet)
    return path


SIZED = [
    ("avi", "pcm_s16le", 5),
    ("avi", "libmp3lame", 0.5),
    ("avi", "adpcm_ms", None),
    ("asf", "wmav2", 0.5),
    ("asf", "wmav2", None),
    ("wav", "adpcm_ms", None),
    ("wav", "adpcm_ima_wav", None),
    ("matroska", "flac", 0.5),
]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("how", SIZED)
def test_a_whole_file_from_a_pipe_or_a_slow_camera_is_not_called_cut_short(tmp_path, how, piped):
    _, file = read(filmed(tmp_path / "a", *how, piped))
    assert (file.warnings, file.seconds) == ([], pytest.approx(2, abs=0.15))


@pytest.mark.parametrize("how", SIZED)
def test_the_same_file_without_its_end_is(tmp_path, how):
    path = filmed(tmp_path / "a", *how)
    os.truncate(path, path.stat().st_size * 7 // 10)
    assert "a is cut short at" in read(path)[1].warnings[0]


def test_a_long_hole_keeps_its_length(tmp_path):
    with AudioFile(filmed(tmp_path / "a.mkv", "matroska", "pcm_s16le", starts=(0, 700))) as file:
        assert snr(file.read(700 * RATE, file.samples)) > 60
    assert "a.mkv is damaged at 2.00 s" in file.warnings[0]


def test_a_long_leap_of_a_clock_that_may_start_again_is_closed_with_a_warning(tmp_path):
    _, file = read(filmed(tmp_path / "a.ts", "mpegts", "mp2", starts=(0, 700)))
    assert file.seconds == pytest.approx(4, abs=0.15)
    assert "the clock of a.ts leaps by 698 s" in file.warnings[0]


def test_a_broadcast_that_gains_a_stream_is_read_to_its_end(tmp_path):
    """FFmpeg looks for streams near both ends of the file, so the new one comes in the middle."""
    alone = encoded(tmp_path / "1.ts", "mp2").read_bytes()
    filler = (b"\x47\x1f\xff\x10" + bytes(184)) * 30_000  # null packets
    path = tmp_path / "a.ts"
    path.write_bytes(alone + filler + encoded(tmp_path / "2.ts", "mp2", streams=2).read_bytes() + alone * 20)
    _, file = read(path)
    assert (file.stream_count, file.seconds) == (1, pytest.approx(22 * 2, abs=2))


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.wav", "list.mp4", "list"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n",
    ],
    ids=["concat", "playlist", "endless"],
)
def test_a_list_of_other_files_is_refused(tmp_path, name, text):
    encoded(tmp_path / "a.ts", "mp2")
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(InputError, match="playlist"):
        AudioFile(tmp_path / name)


@pytest.mark.parametrize("layout", ["ambisonic 1", "FR+FL+BC+LFE"])
def test_pcm_in_mov_keeps_the_order_that_it_was_stored_in(tmp_path, layout):
    levels = np.array([[0.125], [0.25], [0.375], [0.5]]) * np.ones(RATE)
    np.testing.assert_array_equal(read(encoded(tmp_path / "a.mov", "pcm_s16le", levels, layout))[0], levels)


def test_tags_in_latin_1_do_not_matter(tmp_path):
    path = encoded(tmp_path / "a.mkv", "flac")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert read(path)[1].samples == SAMPLES
