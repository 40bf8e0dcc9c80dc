import numpy as np

from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.recording import ArrayRecording

RATE = 4000


def test_digital_silence_is_left_out():
    audio = np.random.default_rng(0).standard_normal((2, 10 * RATE))
    audio[:, RATE : 7 * RATE] = 0
    excerpt = Passages(ArrayRecording(audio, RATE)).excerpt(24)
    np.testing.assert_array_equal(excerpt.read(0, excerpt.samples), audio[:, audio.any(0)])


def test_a_rare_quiet_source_is_in_the_excerpt_of_a_long_recording():
    audio = np.array([[1.0], [0.5]]) * np.random.default_rng(0).standard_normal(3600 * RATE)
    audio[:, 3001 * RATE : 3007 * RATE] *= [[0.02], [-0.1]]
    excerpt = Passages(ArrayRecording(audio, RATE)).excerpt(24)
    left, right = excerpt.read(0, excerpt.samples)
    assert excerpt.seconds == 24
    assert 2 <= np.sum(left * right < 0) / RATE <= 6
