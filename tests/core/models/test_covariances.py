import tracemalloc

import numpy as np

from bss_cli.core.models.instantaneous import covariances
from bss_cli.core.models.instantaneous.whitening import whitening
from bss_cli.core.runtime.threads import using_threads
from tests.paper_scenes import blind, by_matrix
from tests.voices import voices


def test_a_short_recording_keeps_every_window_in_order():
    problem = blind(by_matrix(voices(2, 1)), 2)
    white = whitening(problem)
    blocks = (white.matrix @ problem.centred.read(0, 16_000)).reshape(2, -1, 320).swapaxes(0, 1)
    found = covariances.window_covariances(problem, white, 20)
    np.testing.assert_allclose(found, blocks @ blocks.swapaxes(1, 2) / 320)
    np.testing.assert_allclose(found.mean(0), np.eye(2), atol=1e-9)


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(covariances, "MAX_BLOCKS", 2000)
    peaks = []
    for seconds in (40, 320):  # each is read in several pieces
        problem = blind(by_matrix(voices(2, seconds)), 2)
        tracemalloc.start()
        assert len(covariances.window_covariances(problem, whitening(problem), 1)) == 2000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_threads_do_not_change_the_sample(monkeypatch):
    monkeypatch.setattr(covariances, "MAX_BLOCKS", 500)
    problem, found = blind(by_matrix(voices(2, 40)), 2), []
    for count in (1, 3):
        with using_threads(count):
            found.append(covariances.window_covariances(problem, whitening(problem), 4))
    np.testing.assert_array_equal(*found)
