"""Whole separations in which a mic comes and goes."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import bss_cli
from tests.core.pipeline.align.recorders import during, heard, room, talk_with_pauses
from tests.scenes import snr, track_snr
from tests.voices import RATE


def level_errors(references, stems, span):
    """For each talker: dB by which their stem is off in each half second of `span` in which they alone speak."""
    wanted, got = (np.sum(x[:, span].reshape(len(x), -1, RATE // 2) ** 2, 2) + 1e-12 for x in (references, stems))
    order = linear_sum_assignment(references @ stems.T, maximize=True)[1]
    alone = (wanted > 0.95 * wanted.sum(0)) & (wanted > 0.1 * wanted.max())
    return [np.abs(10 * np.log10(got[k] / own)[flags]) for k, own, flags in zip(order, wanted, alone, strict=True)]


@pytest.mark.parametrize(("mics", "channel", "floor"), [(3, 0, 6), (3, 1, 10), (2, 0, 2), (2, 1, 6)])
def test_each_person_keeps_their_stem_and_their_level(mics, channel, floor):
    audio, references = room(2, mics)
    audio, gap = audio.copy(), during(28, 40)
    audio[channel, gap] = 0.3 * audio.std() * np.random.default_rng(0).standard_normal(12 * RATE)
    result = bss_cli.separate(audio, RATE, speech_model=False)
    assert len(result.stems) == 2 and not result.warnings
    assert f"channel {channel + 1} has only noise from 0:28 to 0:40, so the other mics stand in for it" in result.notes
    assert snr(references[:, during(0, 27)], result.stems[:, during(0, 27)]).min() > 17
    assert snr(references[:, gap], result.stems[:, gap]).min() > floor
    assert all(np.percentile(errors, 75) < 3 for errors in level_errors(references, result.stems, gap))


def test_phones_that_never_all_run_at_once_cover_the_whole_talk():
    audio, references = room(2, 3)
    tracks = [audio[0, during(0, 18)], audio[1], audio[2, during(20)]]
    result = bss_cli.separate([(track, RATE) for track in tracks], speech_model=False)
    stems = result.stems[:, : references.shape[1]]
    assert len(stems) == 2
    assert all(np.percentile(errors, 75) < 4 for errors in level_errors(references, stems, during(20, 39)))


def close_mics():
    dry, others = talk_with_pauses(2, 40), 1 - np.eye(2)
    own = heard(dry, np.eye(2), 0 * others, reverb=0.05, noise=0)
    return heard(dry, 1 - 0.8 * others, 50 * others, reverb=0.05), own


def test_someone_whose_close_mic_dies_is_taken_from_the_other_mic():
    audio, references = close_mics()
    audio[1, during(28)] = 0
    result = bss_cli.separate(audio, RATE)
    assert result.method == "bleed"
    assert all(np.percentile(errors, 75) < 3 for errors in level_errors(references, result.stems, during(28, 40)))


def test_a_close_mic_that_starts_late_is_silent_until_then():
    audio, _ = close_mics()
    result = bss_cli.separate([(audio[0], RATE), (audio[1, during(8)], RATE)])
    assert result.stems[1, during(0, 6)].std() < 0.03 * audio[1].std()


@pytest.mark.parametrize("samples", [64, -64])
def test_a_close_mic_that_slips_is_cleaned_and_keeps_its_own_timing(samples):
    audio, references = close_mics()
    for each in audio, references:
        each[1, during(21)] = np.roll(each[1], samples)[during(21)]
    result = bss_cli.separate(audio, RATE)
    assert any("channel 2 slips by 4.0 ms" in note for note in result.notes)
    assert track_snr(references, result.stems).min() > 25


def test_a_room_with_a_late_channel_is_separated_as_a_room():
    audio, references = (each[:, during(0, 10)] for each in room(2, 2))
    result = bss_cli.separate(np.array([audio[0], np.roll(audio[1], 480)]), RATE, speech_model=False)
    assert result.method == "full-rank"
    assert snr(references, result.stems).min() > 12
