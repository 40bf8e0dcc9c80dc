"""Files as phones, cameras and streams leave them."""

from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile as sf

from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from bss_cli.io.decoded import DecodedAudio
from tests.platforms import posix_only
from tests.recordings import mixture, save
from tests.voices import RATE

SOURCE = 0.3 * mixture(seconds=2)
SAMPLES = SOURCE.shape[1]


def encoded(path, codec, audio=SOURCE, layout="stereo", start=0, video=False, streams=1, **options):
    with av.open(path, "w", options=options) as file:
        sounds = [file.add_stream(codec, RATE, layout=layout, bit_rate=32_000 * len(audio)) for _ in range(streams)]
        if video:
            pictures = file.add_stream("mpeg4", 5, width=16, height=16)
            for _ in range(15):
                file.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            file.mux(pictures.encode())
        for number, sound in enumerate(sounds, 1):
            frame = av.AudioFrame.from_ndarray((audio.T / number).astype(np.float32).reshape(1, -1), "flt", layout)
            frame.rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
            file.mux(sound.encode(frame) + sound.encode())
    return path


def read(path):
    with AudioFile(path) as file:
        return file.read(0, file.samples), file


def snr(audio, source=SOURCE):
    return 10 * np.log10(np.sum(source**2) / (np.sum((audio - source) ** 2) + 1e-20))


@pytest.mark.parametrize(
    ("name", "codec", "least", "lossy"),
    [("a.m4a", "aac", 15, True), ("a.m4a", "alac", 60, False), ("a.mov", "pcm_s24le", 100, False)],
)
def test_a_phones_file_has_its_length_timing_and_level(tmp_path, name, codec, least, lossy):
    audio, file = read(encoded(tmp_path / name, codec))
    assert snr(audio) > least
    assert (file.rate, file.lossy, file.notes, file.warnings) == (RATE, lossy, [], [])


def test_floats_in_w64_are_floats(tmp_path):
    assert snr(read(encoded(tmp_path / "a.w64", "pcm_f32le"))[0]) > 120


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "flac")])
def test_sound_that_starts_after_the_pictures_keeps_its_place(tmp_path, name, codec):
    audio, file = read(encoded(tmp_path / name, codec, start=RATE // 2, video=True))
    end = RATE // 2 + SAMPLES
    assert snr(audio[:, :end], np.pad(SOURCE, ((0, 0), (RATE // 2, 0)))) > 15
    assert 0 <= file.samples - end < 1024  # this MP4 counts the padding of its last frame in its length
    assert not file.warnings


def test_a_video_with_no_sound(tmp_path):
    with pytest.raises(InputError, match="no audio stream"):
        AudioFile(encoded(tmp_path / "a.mp4", "aac", video=True, streams=0))


@pytest.mark.parametrize(("rate", "compression"), [(16_000, 0.2), (48_000, 0.95)])
def test_opus_has_the_samples_that_stored_recipes_were_made_from(tmp_path, rate, compression):
    path = save(tmp_path / "a.opus", SOURCE, rate, "OPUS", format="OGG", compression_level=compression)
    audio, file = read(path)
    np.testing.assert_array_equal(audio, sf.read(path, dtype="float32")[0].T)
    assert (file.rate, file.lossy, file.warnings) == (rate, True, [])


def test_opus_with_a_damaged_page_stays_in_time(tmp_path):
    path = encoded(tmp_path / "a.opus", "libopus", page_duration="200000")
    content = bytearray(path.read_bytes())
    content[6000:6100] = bytes(100)
    path.write_bytes(content)
    audio, file = read(path)
    assert file.samples == SAMPLES and "a.opus is damaged at 0." in file.warnings[0]
    assert snr(audio[:, -RATE // 2 :], SOURCE[:, -RATE // 2 :]) > 8


@pytest.mark.parametrize(("layout", "channels"), [("3.0", 3), ("quad", 4), ("5.0", 5), ("6.1", 7), ("7.1", 8)])
def test_every_layout_of_opus_is_in_ffmpegs_order(tmp_path, layout, channels):
    tones = 0.2 * np.sin(2 * np.pi * np.arange(40, 40 + 10 * channels, 10)[:, None] * np.arange(RATE // 2) / RATE)
    path = encoded(tmp_path / "a.opus", "libopus", tones, layout)
    decoded = DecodedAudio(path, RATE)
    assert snr(read(path)[0], decoded.read(0, decoded.samples)) > 20
    decoded.close()


def test_surround_in_opus_comes_in_the_order_of_wav(tmp_path):
    tones = 0.2 * np.sin(2 * np.pi * np.array([[300], [400], [500], [60], [600], [700]]) * np.arange(RATE) / RATE)
    audio, _ = read(encoded(tmp_path / "a.opus", "libopus", tones, "5.1"))
    assert np.abs(np.fft.rfft(audio, RATE)).argmax(1).tolist() == [300, 400, 500, 60, 600, 700]


def test_an_untagged_vbr_mp3_is_read_to_its_end_even_beside_a_macos_file(tmp_path):
    path = save(tmp_path / "a.mp3", SOURCE, subtype="MPEG_LAYER_III", bitrate_mode="VARIABLE", compression_level=0.1)
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
    (tmp_path / "._a.mp3").write_bytes(b"\0\x05\x16\x07" + bytes(4092))
    _, file = read(path)
    assert SAMPLES <= file.samples < SAMPLES + 3000
    assert not file.warnings


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.ogg", "libopus")])
def test_joined_files_are_read_to_the_end_of_the_last(tmp_path, name, codec):
    path = encoded(tmp_path / name, codec)
    path.write_bytes(path.read_bytes() + encoded(tmp_path / f"b{name}", codec).read_bytes())
    _, file = read(path)
    assert 2 * SAMPLES <= file.samples < 2 * SAMPLES + 3000
    assert not file.warnings


def test_joined_files_of_two_rates_are_refused_with_the_time(tmp_path):
    parts = [save(tmp_path / "a.mp3", SOURCE, rate, "MPEG_LAYER_III").read_bytes() for rate in (RATE, 44_100)]
    (tmp_path / "a.mp3").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match=r"to stereo at 44100 Hz after 2\.\d+ s"):
        AudioFile(tmp_path / "a.mp3")


def test_after_damage_the_rest_stays_in_time_and_there_is_a_warning(tmp_path):
    path = encoded(tmp_path / "a.m4a", "aac")
    content = bytearray(path.read_bytes())
    content[6000:7000] = b"\xff" * 1000
    path.write_bytes(content)
    audio, file = read(path)
    assert snr(audio[:, -RATE // 2 :], SOURCE[:, -RATE // 2 :]) > 15
    assert "a.m4a is damaged at 0." in file.warnings[0]


@posix_only
def test_a_name_is_never_taken_for_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = encoded(tmp_path / "a.m4a", "aac").rename("take:1.m4a")
    assert read(path)[1].samples == SAMPLES
