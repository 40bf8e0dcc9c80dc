import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import resample_poly

from bss_cli.core.pipeline.align.mishaps.mending import mended
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.separate import SeparateOptions
from tests.core.pipeline.align.recorders import during, heard, room, talk_with_pauses, whole
from tests.counting import Counted
from tests.voices import RATE

SECONDS = 40
FAILURES = {
    "silent": lambda rng, count: np.zeros(count),
    "stuck": lambda rng, count: np.full(count, 0.3),
    "faint hiss": lambda rng, count: 1e-4 * rng.standard_normal(count),
    "loud hiss": lambda rng, count: 2 * rng.standard_normal(count),
    "buzz with clicks": lambda rng, count: 0.2 * (np.arange(count) % 320 < 160) + 9 * (rng.random(count) < 1 / RATE),
}


def mend(audio, rate=RATE, **options):
    return mended(Timeline.of(ArrayRecording(audio, rate)), SeparateOptions(**options))


def times(timeline):
    return [(each.channel, each.start, each.stop) for each in timeline.absences]


def about(channel, start, stop, doubt=0.4):
    return channel, pytest.approx(start, abs=doubt), pytest.approx(stop, abs=doubt)


def close_mics(talkers=2):
    others = 1 - np.eye(talkers)
    return heard(talk_with_pauses(talkers, SECONDS), 1 - 0.85 * others, 50 * others, reverb=0.05)


def assert_untouched(audio):
    timeline = Timeline.of(ArrayRecording(audio, RATE))
    assert mended(timeline, SeparateOptions()) is timeline


@pytest.mark.parametrize("kind", FAILURES)
@pytest.mark.parametrize(("mics", "channel"), [(2, 0), (3, 2)])
def test_a_failure_is_found_and_muted(kind, mics, channel):
    audio = room(2, mics)[0].copy()
    audio[channel, during(13, 22)] = audio.std() * FAILURES[kind](np.random.default_rng(0), 9 * RATE)
    found = mend(audio)
    assert times(found) == [about(channel, 13, 22)]
    assert found.absences[0].cause == ("silent" if kind in ("silent", "stuck") else "noise")
    audio[channel, during(found.absences[0].start, found.absences[0].stop)] = 0
    np.testing.assert_array_equal(whole(found.recording), audio)


def test_crackle_is_found_where_two_other_mics_agree():
    audio, rng = room(2, 3)[0].copy(), np.random.default_rng(0)
    audio[1, during(10, 25)] = audio.std() * rng.standard_normal(15 * RATE) * np.repeat(rng.random(300) ** 4, 800)
    assert times(mend(audio)) == [about(1, 10, 25, doubt=2.1)]


def test_each_break_of_a_loose_cable_is_found():
    audio, starts = room(2, 3)[0].copy(), np.arange(2.2, 38, 5.3)
    for start in starts:
        audio[0, during(start, start + 0.6)] = 0
    assert times(mend(audio)) == [about(0, start, start + 0.6, doubt=0.1) for start in starts]


def test_a_close_mic_that_dies_is_found_at_any_rate():
    audio = resample_poly(close_mics(), 441, 160, axis=1)
    audio[1, 26 * 44_100 :] = 0
    assert times(mend(audio, 44_100)) == [about(1, 26, SECONDS)]


def test_only_the_chosen_channels_are_looked_at_and_they_keep_their_numbers():
    audio = room(2, 4)[0].copy()
    audio[0, during(5, 9)] = audio[3, during(21, 26)] = 0
    assert times(mend(audio, channels=(2, 3, 4))) == [about(3, 21, 26)]


def gated(track, threshold_db, depth, hold):
    power = uniform_filter1d(track**2, 320)
    is_open = maximum_filter1d(power > np.percentile(power, 97) * 10 ** (threshold_db / 10), round(hold * RATE))
    return track * np.maximum(uniform_filter1d(1.0 * is_open, 160), depth)


@pytest.mark.parametrize(
    ("threshold_db", "depth", "hold"), [(-10, 0, 0.2), (-12, 0, 1), (-25, 0, 0.3), (-12, 0.05, 0.4)]
)
@pytest.mark.parametrize("count", [1, 3])
def test_a_noise_gate_is_no_mishap(threshold_db, depth, hold, count):
    audio = close_mics(3)
    audio[:count] = [gated(track, threshold_db, depth, hold) for track in audio[:count]]
    assert_untouched(audio)


@pytest.mark.parametrize("release", [0.2, 3])
def test_a_compressor_is_no_mishap(release):
    audio = close_mics()
    peaks = uniform_filter1d(maximum_filter1d(np.abs(audio), round(release * RATE)), RATE // 20)
    assert_untouched(audio * np.minimum((peaks / peaks.max()) ** -0.7, 6))


@pytest.mark.parametrize("latency", [0, 0.08])
@pytest.mark.parametrize("hiss", [0, 1e-5])
def test_a_feed_that_pauses_and_has_a_late_echo_is_no_mishap(latency, hiss):
    dry, rng = talk_with_pauses(2, SECONDS), np.random.default_rng(0)
    near = heard(dry, [[1, 1]], [[0, latency * RATE]])[0]
    assert_untouched(np.array([near, dry[1] + hiss * rng.standard_normal(len(near))]))


def test_a_stereo_jingle_that_ends_is_no_failure():
    jingle = room(3, 2)[0][:, ::-1] * (np.arange(SECONDS * RATE) < 10 * RATE)
    jingle[0, during(3, 5)] = 0
    assert times(mend(np.vstack([close_mics(), jingle]))) == [about(2, 3, 5)]


def test_a_held_note_is_no_failure():
    dry = talk_with_pauses(2, SECONDS).copy()
    dry[1, during(20, 30)] = dry.std() * (np.arange(10 * RATE) % 73 / 36 - 1)
    assert_untouched(heard(dry, [[1, 0.1], [0.1, 1]], [[0, 50], [50, 0]], reverb=0.03))


@pytest.mark.parametrize(
    ("gains", "delays"), [([[1, 0.4], [0.4, 1]], [[0, 0], [0, 0]]), (np.ones((2, 2)), [[0, 40], [40, 0]])]
)
@pytest.mark.parametrize("reverb", [0, 0.3])
def test_a_second_talker_who_takes_over_for_good_is_no_step(gains, delays, reverb):
    speech, half = talk_with_pauses(1, SECONDS), np.arange(SECONDS * RATE) < 20 * RATE
    assert_untouched(heard(speech * [half, ~half], gains, delays, reverb=reverb, noise=0))


@pytest.mark.parametrize(
    ("mics", "channels", "db", "span"),
    [(2, [0], -9, (0, 14.3)), (2, [1], 5, (26, None)), (3, [0], 12, (13, 26.5)), (5, [3, 4], -6, (25, None))],
)
def test_a_step_in_gain_is_undone_to_the_usual_level(mics, channels, db, span):
    clean = room(2, mics)[0]
    audio = clean.copy()
    audio[channels, during(*span)] *= 10 ** (db / 20)
    found = mend(audio)
    assert {note.split()[4] for note in found.repairs} == {str(k + 1) for k in channels}
    assert np.all(np.var(whole(found.recording) - clean, 1) < 10**-2.2 * clean.var(1))


def test_a_louder_room_is_no_step_in_gain():
    audio = room(2, 3)[0].copy()
    audio[:, during(20)] *= 3
    audio[1, during(28)] += 0.05 * audio.std() * np.random.default_rng(0).standard_normal(12 * RATE)
    assert_untouched(audio)


@pytest.mark.parametrize(("seconds", "late"), [(SECONDS, 0.03), (6, -0.03), (SECONDS, 0.1)])
def test_a_late_channel_of_a_room_is_put_in_step(seconds, late):
    clean = room(2, 3)[0][:, : seconds * RATE]
    audio = np.vstack([clean[:2], np.roll(clean[2], round(late * RATE))])
    found = mend(audio)
    assert found.repairs == [
        f"channel 3 is {1000 * abs(late):.0f} ms {'late' if late > 0 else 'early'}, so it is put in step"
    ]
    np.testing.assert_array_equal(whole(found.recording)[:2], clean[:2])


@pytest.mark.parametrize("slips", [[(17.3, 32)], [(25, -640)], [(13, 64), (26.2, 64)], [(13, 100), (26.2, -100)]])
def test_slips_are_undone_to_the_sample(slips):
    clean = room(2, 3)[0]
    audio = clean.copy()
    for seconds, samples in slips:
        audio[1, during(seconds)] = np.roll(audio[1], samples)[during(seconds)]
    found = mend(audio)
    assert len(found.repairs) == len(slips) and not found.absences
    assert np.mean(whole(found.recording)[1] == clean[1]) > 0.99


def test_nothing_is_moved_against_the_users_wish():
    clean = room(2, 2)[0]
    late = ArrayRecording(np.array([clean[0], np.roll(clean[1], 480)]), RATE)
    timeline = Timeline(late, [(0, 1)], [0], movable=False)
    assert mended(timeline, SeparateOptions()) is timeline


def test_ordinary_recordings_are_read_little_more_than_once():
    timeline = Timeline.of(recording := Counted(room(3, 4)[0], RATE))
    assert mended(timeline, SeparateOptions()) is timeline
    assert recording.taken < 1.3 * recording.samples
