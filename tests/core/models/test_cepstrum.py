import numpy as np
import pytest

from bss_cli.core.models.cepstral.cepstrum import SHIPPED_RATES, basis, speech_statistics, trained
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.errors import InputError
from tests.voices import RATE, voices


def clip(audio, rate=RATE):
    return ArrayRecording(np.atleast_2d(audio), rate)


def test_training_recovers_a_planted_cepstrum():
    planted, rng = np.array([0, 0.5, -0.2, 0.1]), np.random.default_rng(0)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(5 * RATE)) * np.exp(planted @ basis(4, 5 * RATE) / 2))
    np.testing.assert_allclose(trained([clip(noise)], RATE).mean[1:4], planted[1:], atol=0.01)


def test_level_offset_silence_and_a_dead_channel_change_little():
    voice = voices(1, 6)[0]
    awkward = np.pad([0 * voice, 3e4 * voice + 500], ((0, 0), (3 * RATE, 0)))
    np.testing.assert_allclose(trained([clip(awkward)], RATE).mean, trained([clip(voice)], RATE).mean, atol=0.05)


def test_speech_at_a_higher_rate_counts_as_if_resampled():
    voice = voices(1, 6)[0]
    raised = np.fft.irfft(np.fft.rfft(voice), 6 * 44_100)
    np.testing.assert_allclose(trained([clip(raised, 44_100)], RATE).mean, trained([clip(voice)], RATE).mean, atol=0.02)


@pytest.mark.parametrize(
    ("speech", "cause"),
    [
        (clip(np.zeros(RATE)), "silent or too short"),
        (clip(np.arange(100.0)), "silent or too short"),
        (clip(np.arange(8000.0), 8000), "8000 Hz, under the recording's 16000 Hz"),
        (clip(np.full(RATE, np.nan)), "NaN"),
    ],
)
def test_speech_that_cannot_train_is_refused(speech, cause):
    with pytest.raises(InputError, match=cause):
        trained([speech], RATE)


@pytest.mark.parametrize("rate", SHIPPED_RATES)
def test_the_shipped_statistics_describe_speech(rate):
    shipped, sample = speech_statistics((), rate, 30), trained([clip(voice) for voice in voices(3, 6)], rate)
    assert np.linalg.eigvalsh(shipped.covariance).min() > 0
    assert np.all(shipped.lower < shipped.mean) and np.all(shipped.mean < shipped.upper)
    assert np.all(np.abs(sample.mean[:30] - shipped.mean) < np.sqrt(np.diag(shipped.covariance)))
