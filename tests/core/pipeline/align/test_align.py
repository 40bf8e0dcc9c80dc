import numpy as np
import pytest
from scipy.signal import correlate

from bss_cli.core.pipeline.align.alignment import Alignment, Gap
from bss_cli.core.pipeline.align.assembly import align, as_aligned
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording, Stacked
from tests.core.pipeline.align.recorders import as_tracks, heard, recorder, table, talk, whole
from tests.counting import Counted
from tests.voices import RATE

TRAVEL = 0.0035


def fidelity(mic, placed):
    """dB of `mic` over the error in `placed`, up to 4 kHz, after the one delay that fits best."""
    count = min(len(mic), len(placed))
    ours, theirs = (np.fft.rfft(x[:count] * np.hanning(count) ** 0.25)[: count // 4] for x in (mic, placed))
    turns = 2 * np.pi * np.arange(len(ours)) / count
    delay = correlate(placed[:count], mic[:count]).argmax() - count + 1
    for _ in range(3):
        cross = theirs * ours.conj() * np.exp(1j * turns * delay)
        delay = delay - (cross.imag @ turns) / (cross.real @ turns**2)
    return 20 * np.log10(np.linalg.norm(ours) / np.linalg.norm(theirs * np.exp(1j * turns * delay) - ours))


def assert_unmoved(tracks):
    aligned = align(tracks)
    np.testing.assert_array_equal(whole(aligned.recording), whole(Stacked(tracks)))
    assert aligned.lead_seconds == 0
    return aligned.alignments


@pytest.mark.parametrize(("start", "ppm", "rate"), [(0, 30, RATE), (4.321, -500, RATE), (2.5, 120, 11_025)])
def test_offset_and_drift_are_found_and_undone(start, ppm, rate):
    mics = table()
    aligned = align([*as_tracks(mics[:1]), recorder(mics[1], start, ppm=ppm, rate=rate)])
    found = aligned.alignments[1]
    assert found.offset_seconds == pytest.approx(start, abs=TRAVEL)
    assert found.ppm == pytest.approx(ppm, abs=0.1)
    assert found.matched and not found.gaps and not found.inverted
    audio = whole(aligned.recording)
    np.testing.assert_array_equal(audio[0, : mics.shape[1]], mics[0])
    assert fidelity(mics[1, 5 * RATE : 29 * RATE], audio[1, 5 * RATE :]) > 40


def test_an_earlier_track_moves_the_start_and_whole_samples_are_copied():
    mics = table()
    aligned = align(as_tracks([mics[0, 12 * RATE :], -mics[1, : 22 * RATE]]))
    assert aligned.lead_seconds == pytest.approx(12, abs=TRAVEL)
    assert aligned.alignments[1] == Alignment(pytest.approx(-aligned.lead_seconds), pytest.approx(0), inverted=True)
    audio, lead = whole(aligned.recording), round(aligned.lead_seconds * RATE)
    np.testing.assert_array_equal(audio[0], np.append(np.zeros(lead), mics[0, 12 * RATE :]))
    np.testing.assert_array_equal(audio[1, : 22 * RATE], -mics[1, : 22 * RATE])


@pytest.mark.parametrize("gaps", [[(16.2, 0.025)], [(10.3, -0.06), (22.1, 0.004)], [(13.2, 3)], [(16.2, -5)]])
def test_dropouts_are_found_in_time_and_size(gaps):
    mics = table(2, 40)
    aligned = align([*as_tracks(mics[:1]), recorder(mics[1], 1, ppm=50, gaps=gaps)])
    assert aligned.alignments[1].gaps == tuple(
        Gap(pytest.approx(time, abs=0.03), pytest.approx(seconds / (1 + 50e-6), abs=5e-6)) for time, seconds in gaps
    )
    assert fidelity(mics[1, 23 * RATE : 39 * RATE], whole(aligned.recording)[1, 23 * RATE :]) > 40


def test_dropouts_that_undo_each_other_are_both_found():
    mics = table(2, 40)
    found = align([*as_tracks(mics[:1]), recorder(mics[1], gaps=[(13.2, 0.1), (25.3, -0.1)])]).alignments[1]
    assert [round(gap.seconds, 4) for gap in found.gaps] == [0.1, -0.1]


def test_a_short_loss_in_the_first_track_leaves_it_as_it_is():
    mics = table(2, 40)
    first = recorder(mics[0], gaps=[(16.2, 0.025)])
    aligned = align([first, recorder(mics[1], 1, ppm=50)])
    assert aligned.alignments[1].gaps == (Gap(pytest.approx(16.2, abs=0.02), pytest.approx(-0.025, abs=1e-5)),)
    np.testing.assert_array_equal(aligned.recording.read(0, first.samples)[:1], whole(first))


def test_a_pause_of_the_first_recorder_cuts_nothing_from_the_others():
    mics = table(3, 40)
    first = recorder(mics[0], gaps=[(16.2, 4)])
    aligned = align([first, recorder(mics[1], 1, ppm=50), recorder(mics[2], 2, ppm=-20)])
    assert aligned.alignments[0].gaps == (Gap(pytest.approx(16.2, abs=0.02), pytest.approx(4, abs=1e-4)),)
    audio = whole(aligned.recording)
    np.testing.assert_array_equal(audio[0, 21 * RATE : 39 * RATE], whole(first)[0, 17 * RATE : 35 * RATE])
    for k in (1, 2):
        assert not aligned.alignments[k].gaps
        assert fidelity(mics[k, 3 * RATE : 39 * RATE], audio[k, 3 * RATE :]) > 35


def test_distant_mics_with_no_direct_sound_are_matched():
    mics = heard(talk(2, 30), np.full((2, 2), 1e-3), np.zeros((2, 2)), reverb=1, noise=0.003)
    found = align([*as_tracks(mics[:1]), recorder(mics[1], 3, ppm=-150)]).alignments[1]
    assert (found.offset_seconds, found.ppm) == (pytest.approx(3, abs=0.015), pytest.approx(-150, abs=0.2))


def test_a_wandering_clock_is_followed():
    mics = table(2, 120)
    wandering = recorder(mics[1], 1, ppm=80, wander=lambda times: 200e-6 * np.sin(times / 30))
    audio = whole(align([*as_tracks(mics[:1]), wandering]).recording)
    assert fidelity(mics[1, 2 * RATE : 118 * RATE], audio[1, 2 * RATE :]) > 35


def test_a_track_is_placed_by_way_of_another():
    mics = table(3, 40)
    tracks = [recorder(mics[0], 0, 14), recorder(mics[2], 24, ppm=-70), recorder(mics[1], 2, ppm=40)]
    found = align(tracks).alignments[1]
    assert (found.offset_seconds, found.ppm) == (pytest.approx(24, abs=2 * TRAVEL), pytest.approx(-70, abs=0.5))


def test_a_jingle_that_comes_back_after_a_track_has_ended_is_no_dropout():
    mics = table()
    first = np.concatenate([mics[0], table(3, 40)[2, : 20 * RATE][::-1], mics[0, -4 * RATE :], np.zeros(8 * RATE)])
    assert not align([*as_tracks([first]), recorder(mics[1], 1, ppm=50)]).alignments[1].gaps


def test_one_person_may_say_nothing():
    mics = heard(talk(1, 30), [[1], [0.1]], [[0], [50]], noise=1e-3)
    found = align([*as_tracks(mics[:1]), recorder(mics[1], 3, ppm=-60)]).alignments[1]
    assert (found.offset_seconds, found.ppm) == (pytest.approx(3, abs=TRAVEL), pytest.approx(-60, abs=0.2))


def test_the_channels_of_a_track_move_together_even_if_they_cancel():
    mics = table()
    pair = ArrayRecording(np.array([mics[1, RATE:], -mics[1, RATE:]]), RATE)
    aligned = align([*as_tracks(mics[:1]), pair])
    assert aligned.recording.channels == 3
    assert aligned.alignments[1].offset_seconds == pytest.approx(1, abs=TRAVEL)


def test_tracks_in_step_are_left_alone_after_a_quick_check():
    assert assert_unmoved(as_tracks(table(3, 40))) == (Alignment(),) * 3
    tracks = [Counted(mic[None], RATE) for mic in table(2, 120)]
    align(tracks)
    assert tracks[1].taken < tracks[1].samples / 2


def test_talkers_whose_only_difference_is_a_delay_are_no_dropouts():
    mics = heard(talk(2, 40, turn=8), np.ones((2, 2)), [[0, 40], [40, 0]], reverb=0)
    assert assert_unmoved(as_tracks(mics))[1].matched
    assert not align([*as_tracks(mics[:1]), recorder(mics[1], 1, ppm=30)]).alignments[1].gaps


@pytest.mark.parametrize("delay", [0.04, 0.19])
@pytest.mark.parametrize("order", [1, -1])
def test_a_calls_echo_is_no_offset(delay, order):
    mics = heard(talk(2, 30), [[1, 0], [0.2, 1]], [[0, 0], [delay * RATE - 10, 0]], reverb=0)
    assert assert_unmoved(as_tracks(mics[::order]))[1].matched


def test_an_echo_at_both_ends_of_a_call_is_no_dropout():
    mics = heard(talk(2, 40, turn=8), [[1, 0.2], [0.2, 1]], [[0, 0.15 * RATE], [0.04 * RATE, 0]], reverb=0)
    assert assert_unmoved(as_tracks(mics))[1].matched


def test_a_short_offset_that_runs_both_ways_is_one():
    mics = table()
    found = align(as_tracks([mics[0], mics[1, RATE // 25 :]])).alignments[1]
    assert found.offset_seconds == pytest.approx(0.04, abs=TRAVEL)


@pytest.mark.parametrize(("noise", "buzz"), [(1e-4, 0), (0, 0), (1e-4, 0.01)])
def test_tracks_that_share_no_sound_are_left_alone(noise, buzz):
    mics = talk(2, 30) + noise * np.random.default_rng(0).standard_normal((2, 30 * RATE))
    found = assert_unmoved(as_tracks(mics + buzz * ((np.arange(30 * RATE) + np.array([[0], [77]])) % 320 < 9)))
    assert [alignment.matched for alignment in found] == [True, False]


@pytest.mark.parametrize("other", [np.zeros(RATE), np.ones(1), np.full(3 * RATE, 0.1)])
def test_a_track_with_nothing_in_it_is_left_alone(other):
    assert not assert_unmoved(as_tracks([table()[0], other]))[1].matched
    assert not assert_unmoved(as_tracks([other, table()[0]]))[1].matched


def test_threads_change_nothing_and_progress_only_rises():
    tracks, steps = [*as_tracks(table()[:1]), recorder(table()[1], 2, ppm=90)], []
    with using_threads(3):
        threaded = align(tracks, steps.append)
    with using_threads(1):
        assert threaded.alignments == align(tracks).alignments
    assert steps == sorted(steps) and steps[-1] == 1


def test_without_a_search_only_the_rates_are_brought_to_one():
    mics = table()
    aligned = as_aligned([recorder(mics[0], rate=12_000), *as_tracks([mics[1, RATE:]])])
    audio = whole(aligned.recording)
    assert (aligned.recording.rate, aligned.recording.samples) == (RATE, mics.shape[1])
    np.testing.assert_array_equal(audio[1, :-RATE], mics[1, RATE:])
    assert fidelity(mics[0], audio[0]) > 50


@pytest.mark.parametrize(
    ("alignment", "line"),
    [
        (Alignment(), "in step"),
        (Alignment(-1.5, 20, inverted=True), "starts 1.500 s earlier, runs 20.00 ppm fast, has inverted polarity"),
        (Alignment(gaps=(Gap(100, 0.025), Gap(119.7, -2))), "lacks 25.0 ms at 1:40, has 2.00 s too much at 2:00"),
    ],
)
def test_the_line_for_the_user(alignment, line):
    assert alignment.describe("anna.m4a") == f"anna.m4a: {line}"


def test_a_narrow_track_keeps_the_top_of_its_band():
    tone = np.sin(2 * np.pi * 7_800 * np.arange(RATE) / RATE)
    aligned = as_aligned([ArrayRecording(np.zeros((1, 3 * RATE)), 3 * RATE), ArrayRecording(tone[None], RATE)])
    assert aligned.recording.read(RATE, 2 * RATE)[1].std() == pytest.approx(tone.std(), rel=1e-3)
