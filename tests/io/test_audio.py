import os
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import soundfile as sf

from bss_cli.errors import InputError
from bss_cli.io import audio
from bss_cli.io.audio import AudioFile, AudioWriter, ClosedFile, read_filters
from tests.recordings import mixture, save
from tests.voices import RATE

KINDS = [
    *(("WAV", name, "FILE") for name in ("PCM_U8", "PCM_16", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "IMA_ADPCM")),
    ("WAV", "PCM_16", "BIG"),
    *((name, "PCM_24", "FILE") for name in ("WAVEX", "RF64", "W64", "AIFF", "FLAC")),
    ("OGG", "VORBIS", "FILE"),
    ("OGG", "OPUS", "FILE"),
    ("MP3", "MPEG_LAYER_III", "FILE"),
]


def whole(path):
    with AudioFile(path) as file:
        return file.read(0, file.samples)


@pytest.mark.parametrize(("container", "subtype", "endian"), KINDS)
def test_ranges_are_exact_in_any_order_from_any_thread(tmp_path, container, subtype, endian):
    path = save(tmp_path / "a.wav", mixture(seconds=5), subtype=subtype, format=container, endian=endian)
    starts = np.random.default_rng(0).integers(0, 79_000, 100).tolist()
    with AudioFile(path) as file, ThreadPoolExecutor(3) as pool:
        ranges = list(pool.map(lambda start: file.read(start, start + 700), starts))
    expected = whole(path)
    if subtype == "OPUS":  # its decoders need not agree, so the source is the judge
        assert np.sum((expected - mixture(seconds=5)) ** 2) < 0.02 * np.sum(expected**2)
    else:
        np.testing.assert_allclose(expected, sf.read(path)[0].T, rtol=0, atol=1e-6 * (container in ("MP3", "OGG")))
    np.testing.assert_array_equal(ranges, [expected[:, start : start + 700] for start in starts])


def told(path):
    with AudioFile(path) as file:
        return file.notes, file.warnings


@pytest.mark.parametrize(
    ("riff", "data", "notes"),
    [(0xFFFFFFFF, 0xFFFFFFFF, 0), (0x7FFFF024, 0x7FFFF000, 0), (36, 0, 1), (4036, 4000, 1)],
    ids=["ffmpeg", "sox", "never closed", "stale"],
)
def test_a_wav_whose_header_misstates_its_length(tmp_path, riff, data, notes):
    path = save(tmp_path / "a.wav", subtype="PCM_16")
    expected, content = whole(path), bytearray(path.read_bytes())
    content[4:8], content[40:44] = riff.to_bytes(4, "little"), data.to_bytes(4, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(whole(path), expected)
    assert list(map(len, told(path))) == [notes, 0]


@pytest.mark.parametrize(("stated", "size"), [(0x7FFFF000, 2**31 + 4000), (0xFFFFFFFF, 2**32 + 4000)])
def test_a_piped_wav_past_the_size_that_its_header_can_state(tmp_path, stated, size):
    path = save(tmp_path / "a.wav", np.zeros((2, 1)), subtype="PCM_16")
    with path.open("r+b") as file:  # sparse, so it takes no room
        file.seek(40)
        file.write(stated.to_bytes(4, "little"))
        file.seek(44 + size - 4)
        file.write(np.array([2**14, -(2**13)], "<i2").tobytes())
    with AudioFile(path) as file:
        assert file.samples == size // 4
        assert file.read(file.samples - 1, file.samples).tolist() == [[0.5], [-0.25]]


@pytest.mark.parametrize(
    "tail",
    [b"LIST\x10\x27\0\0" + b"x" * 10_000, b"TAG" + b"x" * 125, b"ID3\x04" + b"\xff" * 200_000, bytes(4096)],
    ids=["chunk", "ID3v1", "ID3v2", "padding"],
)
def test_what_trails_a_wav_is_not_audio(tmp_path, tail):
    path = save(tmp_path / "a.wav", subtype="PCM_16")
    expected = whole(path)
    path.write_bytes(path.read_bytes() + tail)
    np.testing.assert_array_equal(whole(path), expected)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *((name, "PCM_16") for name in ("WAV", "RF64", "W64", "AIFF", "CAF")),
        ("MP3", "MPEG_LAYER_III"),
        ("OGG", "VORBIS"),
    ],
)
def test_no_file_is_cut_short_in_silence(tmp_path, container, subtype):
    path = save(tmp_path / "a.wav", mixture(seconds=4), subtype=subtype, format=container)
    assert told(path) == ([], [])
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert f"cut short at {whole(path).shape[1] / RATE:.2f} s" in told(path)[1][0]


def test_a_flac_saved_from_a_pipe(tmp_path):
    path = save(tmp_path / "a.flac", subtype="PCM_16")
    expected, content = whole(path), bytearray(path.read_bytes())
    content[22:42] = bytes(20)  # the count of samples, and their checksum
    path.write_bytes(content)
    np.testing.assert_array_equal(whole(path), expected)


def test_a_cut_mp3_has_the_length_that_is_there(tmp_path):
    path = save(tmp_path / "a.mp3", mixture(seconds=4), subtype="MPEG_LAYER_III")
    expected = whole(path)
    os.truncate(path, path.stat().st_size // 2)
    read = whole(path)
    assert RATE < read.shape[1] < 3 * RATE
    np.testing.assert_array_equal(read, expected[:, : read.shape[1]])


def test_a_cut_flac_is_never_filled_with_silence(tmp_path):
    path = save(tmp_path / "a.flac", subtype="PCM_16")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="damaged or cut short"):
        whole(path)


def test_a_file_with_no_header(tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(1000))
    with pytest.raises(InputError, match="not audio"):
        AudioFile(tmp_path / "a.raw")


def test_a_closed_file_reads_like_an_open_one(tmp_path):
    path = save(tmp_path / "a.wav")
    np.testing.assert_array_equal(ClosedFile(path).read(100, 900), whole(path)[:, 100:900])


def written(path, samples, encoding="float32"):
    with AudioWriter(path, RATE, *samples.shape, encoding) as writer:
        writer.write(samples[:, :2])
        writer.write(samples[:, 2:])
    return path


def test_integers_are_rounded_and_full_scale_does_not_wrap(tmp_path):
    steps = np.array([[0.6, -0.4, -0.6, 32768, -32768]])
    path = written(tmp_path / "a.wav", steps / 32768, "pcm16")
    assert (32768 * whole(path)).tolist() == [[1, 0, -1, 32767, -32768]]


@pytest.mark.parametrize("limit", [10**9, 0], ids=["WAV", "RF64"])
def test_a_time_reference_past_32_bits_is_written_where_other_programs_find_it(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(audio, "WAV_LIMIT", limit)
    with AudioWriter(tmp_path / "a.wav", RATE, 2, 24_000, time_reference=2**33 + 5) as writer:
        writer.write(mixture())
    with av.open(tmp_path / "a.wav") as other, AudioFile(tmp_path / "a.wav") as own:
        assert int(other.metadata["time_reference"]) == own.time_reference == 2**33 + 5


@pytest.mark.parametrize(("limit", "magic"), [(192_000, b"RIFF"), (191_999, b"RF64")])
def test_what_would_not_fit_a_wav_is_rf64_and_neither_has_a_timestamp(tmp_path, monkeypatch, limit, magic):
    monkeypatch.setattr(audio, "WAV_LIMIT", limit)
    path = written(tmp_path / "a.wav", mixture())
    assert path.read_bytes()[:4] == magic
    assert b"PEAK" not in path.read_bytes()[:200]
    np.testing.assert_array_equal(whole(path), mixture().astype(np.float32))


def test_filters_are_padded_to_one_length_and_must_agree(tmp_path):
    paths = [save(tmp_path / f"{taps}.wav", np.ones((2, taps))) for taps in (1, 3)]
    filters, rate = read_filters(paths)
    assert (filters.tolist(), rate) == ([[[1, 0, 0], [1, 1, 1]]] * 2, RATE)
    with pytest.raises(InputError, match="3 channels"):
        read_filters([*paths, save(tmp_path / "other.wav", np.ones((3, 3)))])
