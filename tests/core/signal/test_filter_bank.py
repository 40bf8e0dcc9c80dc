import numpy as np
import pytest

from bss_cli.core.signal.filter_bank import FilterBank

BANK = FilterBank(20)


def test_synthesis_undoes_analysis_and_noise_keeps_its_variance():
    spectra = np.fft.rfft(np.random.default_rng(0).standard_normal((2, 7998), np.float32), norm="ortho")
    bands = BANK.analyse(spectra)
    assert np.var(bands) == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(BANK.synthesise(bands), spectra[:, 20:-20], atol=1e-5)


def test_a_burst_is_found_at_its_time_and_frequency():
    time = np.arange(7998)
    burst = np.exp(-(((time - 0.25 * len(time)) / 200) ** 2)) * np.cos(2 * np.pi * 1000 * time / len(time))
    bands = np.abs(BANK.analyse(np.fft.rfft(burst)[None]))[:, 0]
    assert np.unravel_index(bands.argmax(), bands.shape) == (1000 // 20 - 1, 0.25 * 40)
