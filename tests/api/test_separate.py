import numpy as np
import pytest

import bss_cli
from tests.core.pipeline.align.recorders import recorder, table, whole
from tests.recordings import mixture, report, save, stems
from tests.voices import RATE, voices

MATRIX = np.array([[1.0, 0.6, 0.2], [0.2, 0.7, 1.0]])


def test_it_gives_what_the_command_writes(bss):
    audio = mixture(3).astype(np.float32)
    bss("separate-sos", save("a.wav", audio), "--channel", 2, "--frame-ms", 32)
    result, said = bss_cli.separate(audio, RATE, channel=2, frame_ms=32), report("separated/a")
    np.testing.assert_array_equal(result.stems, stems("separated/a"))
    assert (result.method, result.options, result.channels) == (said["method"], said["options"], [2, 2, 2])
    assert result.unmixing.tolist() == said["unmixing"]


def test_images_of_integer_samples_keep_their_scale_and_leave_the_input_alone():
    audio = np.rint(mixture() * 20_000).astype(np.int16)
    audio.flags.writeable = False
    result = bss_cli.separate(audio, RATE, stems="images", jobs=1)
    assert result.stems.shape == (2, *audio.shape)
    np.testing.assert_allclose(result.stems.sum(0), audio, atol=0.01)


@pytest.mark.parametrize(
    ("method", "beside", "floor"),
    [("auto", {}, 5), ("oracle", {"true_sources": voices(3, 1)}, 9), ("cepstral-ml", {"train_on": voices(3, 8)}, 3)],
)
def test_known_filters(method, beside, floor):
    sources = voices(3, 1)
    result = bss_cli.separate(MATRIX @ sources, RATE, filters=MATRIX[..., None], method=method, stems="dry", **beside)
    assert 20 * np.log10(sources.std() / (result.stems - sources).std()) > floor


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (mixture().T, r"wrong way round: transpose it to \(channels, samples\)"),
        (mixture()[0], r"must be shaped \(channels, samples\)"),
        ([[1, 2], [3]], "rows differ in length"),
        (mixture() * 1j, "real numbers"),
        ("talk.wav", "real numbers"),
        (np.zeros((2, 0)), "no samples"),
        (np.full((2, RATE), np.inf), "infinity in channel 1"),
        (mixture()[[0, 0]], "dual mono"),
    ],
)
def test_audio_that_is_refused(audio, cause):
    with pytest.raises(bss_cli.InputError, match=cause):
        bss_cli.separate(audio, RATE)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": 2}, "the nearest is sources"),
        ({"sources": 17}, "limit of 16"),
        ({"rate": 0.5}, "rate"),
        ({"jobs": 0}, "jobs"),
        ({"stems": "dry"}, "need --filters"),
        ({"true_sources": voices(2, 1.5)}, "oracle"),
    ],
)
def test_options_that_are_refused(options, cause):
    with pytest.raises(bss_cli.UsageError, match=cause):
        bss_cli.separate(mixture(), **{"rate": RATE} | options)


def test_tracks_at_their_own_rates_are_aligned():
    mics = table()
    tracks = [(mics[0], RATE), (whole(recorder(mics[1], 2, ppm=50, rate=12_000)), 12_000)]
    result = bss_cli.separate(tracks, start=3, duration=20)
    assert (result.rate, result.stems.shape, result.method) == (RATE, (2, 20 * RATE), "bleed")
    first, second = result.alignment
    assert (first.offset_seconds, second.offset_seconds) == (0, pytest.approx(2, abs=0.004))
    assert second.ppm == pytest.approx(50, abs=0.2)
    assert bss_cli.separate([(mic[: 4 * RATE], RATE) for mic in mics], sync=False).alignment is None


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        (np.ones((2, 9000)), "give the mixture's rate"),
        ([], "give the mixture's rate"),
        ([(np.ones(9000), 8000), (np.ones((9000, 2)), 8000)], "track 2 is shaped .* the wrong way round"),
        ([(np.ones(9000), 8000), (None, 8000)], "track 2 must hold real numbers"),
        ([(np.ones(9000), 8000), ([], 8000)], "track 2 has no samples"),
    ],
)
def test_tracks_that_are_not_pairs_of_audio_and_rate_are_refused(tracks, message):
    with pytest.raises(bss_cli.InputError, match=message):
        bss_cli.separate(tracks)
