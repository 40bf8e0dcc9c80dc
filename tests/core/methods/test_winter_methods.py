from dataclasses import replace

import numpy as np
import pytest

from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.errors import InputError, OptionError
from tests.paper_scenes import fitted, snr, winter
from tests.voices import RATE, ROOT, voices

FLOORS = {"oracle": 16, "cepstral-ica": 7, "cepstral-ml": 10}
CEPSTRAL = ["cepstral-ica", "cepstral-ml"]


@pytest.fixture(autouse=True)
def blas_on_one_thread():
    """As every command runs. BLAS's own threads change the rounding, and stall on a busy machine."""
    with using_threads(1):
        yield


def dry(method, problem, **options):
    return fitted(method, problem, **options).model.dry(0, problem.recording.samples)


@pytest.mark.parametrize("method", FLOORS)
def test_meets_its_floor_on_the_papers_set_up(method):
    problem, sources = winter()
    assert snr(sources, dry(method, problem)) > FLOORS[method]


@pytest.mark.parametrize("method", FLOORS)
def test_neither_the_range_nor_the_threads_change_a_sample(method):
    problem, _ = winter(0.5, taps=3)
    model = fitted(method, problem, frame=60).model
    with using_threads(3):
        whole = model.dry(0, 4000)
    for start, stop in [(0, 1), (1889, 1921), (1920, 4000)]:
        np.testing.assert_array_equal(model.dry(start, stop), whole[:, start:stop])


@pytest.mark.parametrize("method", FLOORS)
def test_more_mics_than_sources_and_filters_of_one_tap(method):
    problem, sources = winter(0.5, mics=4, taps=1)
    assert snr(sources, dry(method, problem, regulariser=1e-6)) > 60


@pytest.mark.parametrize("method", FLOORS)
def test_thirty_two_mics(method):
    problem, sources = winter(0.01, mics=32, taps=1)
    sizes = {"coefficients": 8} if method in CEPSTRAL else {}
    assert snr(sources, dry(method, problem, frame=16, regulariser=1e-6, **sizes)) > 50


@pytest.mark.parametrize("method", CEPSTRAL)
def test_digital_silence_stays_silent(method):
    problem, sources = winter(0.5)
    padded = ArrayRecording(problem.recording.read(-12_000, 4000), 8000)
    estimates = dry(method, replace(problem, recording=padded, centred=padded))
    assert not estimates[:, :11_800].any()
    assert snr(sources, estimates[:, 12_000:]) > snr(sources, dry(method, problem)) - 0.5


@pytest.mark.parametrize("method", CEPSTRAL)
def test_reports_its_cost_and_whether_it_converged(method):
    problem, _ = winter()
    fit, cut = fitted(method, problem), fitted(method, problem, iterations=2)
    assert fit.converged and len(fit.cost) == fit.iterations < 40
    assert np.all(np.diff(fit.cost) <= 0)
    assert (cut.iterations, cut.converged) == (2, False)


@pytest.mark.parametrize("method", CEPSTRAL)
def test_another_rate_needs_speech_to_train_on(method):
    problem, sources = winter(0.8)
    odd = ArrayRecording(problem.recording.read(0, 6400), 8100)
    problem = replace(problem, recording=odd, centred=odd)
    with pytest.raises(InputError, match=r"8100 Hz.*`train_on`"):
        fitted(method, problem)
    speech = [ArrayRecording(voice[None, 3 * RATE :], RATE) for voice in voices(3, 8)]
    assert snr(sources, dry(method, replace(problem, training=speech))) > FLOORS[method] - 1


def test_the_command_trains_on_a_folder(bss):
    speech = ROOT / "sample_data" / "voices"
    bss("mix", *sorted(speech.iterdir()), "--name", "odd", "--mixing", "fir", "--rate", 11_025, "--duration", 1)
    separate = ["separate-underdetermined", "data/mixtures/odd.wav", "--filters", "data/filters/odd"]
    separate += ["--method", "cepstral-ml", "--stems", "dry"]
    assert "--train-on" in bss(*separate, code=1).output
    bss(*separate, "--train-on", speech)
    bss("evaluate", "data/sources/odd", "separated/odd", "--metric", "gain", "--min-sdr", FLOORS["cepstral-ml"])


@pytest.mark.parametrize("method", FLOORS)
def test_long_filters_are_sent_to_wideband(method):
    with pytest.raises(InputError, match=r"65 taps.*128 samples.*wideband"):
        fitted(method, winter(0.5, taps=65)[0])


def test_frames_that_cannot_work_are_refused():
    problem, _ = winter(0.5, mics=5)
    with pytest.raises(InputError, match="limit of 4096"):
        fitted("oracle", problem, frame=1024)
    with pytest.raises(OptionError, match="odd"):
        fitted("oracle", problem, frame=127)
    with pytest.raises(OptionError, match="30 is over half"):
        fitted("cepstral-ml", problem, frame=32)
