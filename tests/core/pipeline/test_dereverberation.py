import tracemalloc
from functools import cache

import numpy as np
import pytest
from nara_wpe.wpe import wpe as nara_wpe
from scipy.signal import fftconvolve, resample_poly

from bss_cli import InputError
from bss_cli.core.models.wpe import Wpe, late_echo
from bss_cli.core.pipeline.survey import dereverberation
from bss_cli.core.pipeline.survey.dereverberation import dereverberated
from bss_cli.core.runtime.threads import each, using_threads
from bss_cli.core.signal import recording, spooled
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.stft import Stft
from tests.voices import RATE, voices


@cache
def hall(mics=2, seconds=6):
    """A voice at mics whose echo falls by 60 dB in 0.8 s: as recorded, and with only the first 50 ms of echo."""
    filters = np.random.default_rng(0).standard_normal((mics, RATE // 2)) * 10 ** (-3.75 * np.arange(RATE // 2) / RATE)
    filters[:, 0] = 15
    voice = voices(1, seconds)
    return [fftconvolve(voice, h / 40, axes=1)[:, : seconds * RATE] for h in (filters, filters[:, : RATE // 20])]


def dry(audio, rate=RATE):
    return dereverberated(ArrayRecording(audio, rate)).read(0, audio.shape[1])


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / np.sum((reference - estimate) ** 2))


@pytest.mark.parametrize(("dtype", "floor"), [(np.complex128, 100), (np.complex64, 40)])
def test_the_papers_settings_agree_with_nara_wpe(dtype, floor):
    noisy = hall(3)[0] + 1e-3 * np.random.default_rng(1).standard_normal((3, 6 * RATE))
    x = Stft(256, 4).analyse(ArrayRecording(noisy, RATE))[5::16].astype(dtype)
    ours = x - late_echo(x, Wpe(taps=10, delay=3, predictors=3, iterations=3, exponent=1, floor=0, loading=0))
    theirs = nara_wpe(x.astype(complex), taps=10, delay=3, iterations=3)
    assert 20 * np.log10(np.linalg.norm(theirs) / np.linalg.norm(ours - theirs)) > floor


@pytest.mark.parametrize(("mics", "gain"), [(1, 1.5), (2, 4), (12, 4)])
def test_late_echo_is_taken_out(mics, gain):
    recorded, early = hall(mics)
    assert snr(early, dry(recorded)) > snr(early, recorded) + gain


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_any_rate_gains_as_much(rate):
    recorded, early = (resample_poly(audio, rate, RATE, axis=1) for audio in hall())
    assert snr(early, dry(recorded, rate)) > snr(early, recorded) + 4


def test_speech_without_echo_is_hardly_changed():
    speech = np.array([[1, 0.5], [0.3, -1]]) @ voices(2, 10)
    assert snr(speech, dry(speech)) > 30


def test_a_dry_room_comes_out_no_worse():
    time = np.arange(RATE // 4) / RATE
    filters = 0.04 * np.random.default_rng(0).standard_normal((2, len(time))) * 10 ** (-3 * time / 0.15)
    filters[:, 0] = 1
    recorded, early = (fftconvolve(voices(1, 10), h, axes=1)[:, : 10 * RATE] for h in (filters, filters[:, :800]))
    assert snr(early, dry(recorded)) > snr(early, recorded) - 0.5


@pytest.mark.parametrize("level", [1e-25, 1e25])
def test_the_level_does_not_matter(level):
    assert snr(dry(hall()[0]), dry(level * hall()[0]) / level) > 60


def test_dead_and_doubled_channels_stay_so_and_an_offset_stays():
    recorded, early = hall()
    found = dry(np.array([recorded[0], 0 * recorded[0], recorded[1] + 0.5, -0.5 * recorded[0]]))
    assert not found[1].any()
    np.testing.assert_allclose(found[3], -0.5 * found[0], atol=1e-6)
    assert snr(early, found[[0, 2]] - [[0], [0.5]]) > snr(early, recorded) + 3


def test_no_echo_is_put_into_a_cut_or_a_muted_mic():
    recorded = hall()[0].copy()
    recorded[:, 2 * RATE : 3 * RATE] = recorded[1, 4 * RATE : 5 * RATE] = 0
    found, frame = dry(recorded), 960
    assert not found[:, 2 * RATE + frame : 3 * RATE - frame].any()
    assert not found[1, 4 * RATE + frame : 5 * RATE - frame].any()


@pytest.mark.parametrize("audio", [np.zeros((2, RATE)), hall()[0][:, 9000:9001], hall()[0][:, 9000:9900]], ids=len)
def test_silence_and_scraps_are_left_as_they_are(audio):
    np.testing.assert_allclose(dry(audio), audio, atol=1e-7)


def test_nan_is_refused_with_its_time():
    with pytest.raises(InputError, match=r"NaN in channel 1 at 0\.500 s"):
        dry(np.where(np.arange(6 * RATE) == 8000, np.nan, hall()[0]))


def test_segments_threads_and_ranges_give_one_result(monkeypatch):
    monkeypatch.setattr(dereverberation, "SEGMENT", 200)
    recorded, early = hall()
    with using_threads(1):
        whole, done = dry(recorded), []
    assert snr(early, whole) > snr(early, recorded) + 3
    monkeypatch.setattr(spooled, "MAX_HELD", 1000)
    monkeypatch.setattr(recording, "PIECE", 5000)
    with using_threads(3):
        stage = dereverberated(ArrayRecording(recorded, RATE), done.append)
        pieces = each(lambda start: stage.read(start, start + 1000), range(0, 6 * RATE, 1000))
    np.testing.assert_allclose(np.hstack(pieces), whole, atol=1e-7)
    assert done == sorted(done) and done[-1] == pytest.approx(1)


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(dereverberation, "SEGMENT", 101)
    monkeypatch.setattr(spooled, "MAX_HELD", 1000)
    peaks = []
    for seconds in (4, 40):
        long = ArrayRecording(voices(2, seconds), RATE)
        tracemalloc.start()
        dereverberated(long)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
