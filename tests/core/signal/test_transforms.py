"""Each transform against its plain version."""

import numpy as np
import pytest

from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.decimation import Decimated
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.smoothing import across_bins, across_frames
from bss_cli.core.signal.stft import Stft
from tests.draws import close


def test_a_window_is_the_same_read_in_pieces(rng, monkeypatch):
    monkeypatch.setattr("bss_cli.core.signal.recording.PIECE", 14)
    audio = rng.standard_normal((2, 100)).astype(np.float32)
    window = ArrayRecording(audio, 100).window(10, 120)
    close(window.read(20, 90), audio[:, 20:90])
    close(window.read(5, 103), np.pad(audio[:, 10:], ((0, 0), (5, 3))))


@pytest.mark.parametrize("overlap", [2, 3, 4])
def test_the_stft_is_the_plain_one_and_inverts(rng, overlap):
    audio, stft = rng.standard_normal((2, 1000)), Stft(12, overlap)
    recording, frames = ArrayRecording(audio, 100), stft.covering(137, 801)
    spectra = stft.analyse(recording, frames)
    end = (frames[5] + 1) * stft.hop
    close(spectra[..., 5].T, np.fft.rfft(audio[:, end - stft.size : end] * stft.window, norm="ortho"), atol=1e-5)
    close(stft.synthesise(spectra, frames, 137, 801), audio[:, 137:801], atol=1e-5)


def test_decimation_keeps_the_low_band():
    def tone(rate):
        return np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)[None]

    low = Decimated(ArrayRecording(tone(48_000), 48_000), 8000)
    close(low.read(1000, 9000), tone(16_000)[:, 1000:9000], atol=1e-4)
    close(low.raised(low.window(700, 9300), 3000, 27_000), tone(48_000)[:, 3000:27_000], atol=1e-4)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_smoothing_in_any_memory_layout(rng, order):
    values = rng.standard_normal((130, 3, 9)).transpose(order).copy().transpose(order)
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1)), "edge")
    close(across_frames(values, 0.2), 0.6 * values + 0.2 * (padded[..., 2:] + padded[..., :-2]))
    apart = np.arange(130) - np.arange(130)[:, None]
    weights = np.exp(-((apart / 2) ** 2) / 2) * (np.abs(apart) <= 6)
    plain = np.tensordot(weights / weights.sum(1, keepdims=True), values, 1)
    for bins in slice(None), slice(3, 128), slice(2), slice(20, 84), slice(127, None):
        close(across_bins(values, 2, bins), plain[bins], atol=1e-6)


@pytest.mark.parametrize(("samples", "taps"), [(100, 1), (100, 300), (4000, 49), (4001, 49), (20_000, 700)])
def test_overlap_save_is_convolution(rng, samples, taps):
    signals, filters = rng.standard_normal((2, 1, samples)), rng.standard_normal((2, 3, taps))
    plain = [[np.convolve(x[0], h)[:samples] for h in each] for x, each in zip(signals, filters, strict=True)]
    close(filtered(signals, filters), plain, atol=1e-9)
