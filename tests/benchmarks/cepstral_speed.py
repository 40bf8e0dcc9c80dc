"""Time the cepstral methods on Winter's 1.62 s, beside the same search with dense matrices. Takes a few minutes.

    python -m tests.benchmarks.cepstral_speed

Both run on one core, so CPU time is the time that a user waits.
"""

import time
from functools import partial
from unittest.mock import patch

from bss_cli.core.methods import cepstral_ica, cepstral_ml
from bss_cli.core.runtime.threads import using_threads
from tests import dense_winter
from tests.paper_scenes import fitted, snr, winter

METHODS = {"cepstral-ica": (cepstral_ica, dense_winter.ica_cost), "cepstral-ml": (cepstral_ml, dense_winter.ml_cost)}


def measure(method, problem, sources):
    start = time.process_time()
    estimates = fitted(method, problem).model.dry(0, problem.recording.samples)
    return time.process_time() - start, snr(sources, estimates)


def main():
    problem, sources = winter()
    for method, (module, dense_cost) in METHODS.items():
        fast, fast_db = min(measure(method, problem, sources) for _ in range(3))
        with patch.object(module, "cost", partial(dense_cost, problem.filters)):
            dense, dense_db = measure(method, problem, sources)
        print(
            f"{method:13} {fast:.2f} s at {fast_db:.2f} dB, dense {dense:.1f} s at {dense_db:.2f} dB: "
            f"{dense / fast:.0f}x as fast, and {problem.recording.seconds / fast:.1f}x real time"
        )


if __name__ == "__main__":
    with using_threads(1):
        main()
