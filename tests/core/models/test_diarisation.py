"""The diariser's parts, on planted values."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from bss_cli.core.models.diarisation.activity import Count, Rival
from bss_cli.core.models.diarisation.cues import Cues
from bss_cli.core.models.diarisation.doubt import count_chances, weigh_count
from bss_cli.core.models.diarisation.evidence import Evidence
from bss_cli.core.models.diarisation.grouping import Odds, groupings, likeliest, steps
from bss_cli.core.models.diarisation.labels import labelled_clusters
from bss_cli.core.models.diarisation.linkage import cluster_segments
from bss_cli.core.models.diarisation.segments import SEGMENT, UNLABELLED, Segments
from bss_cli.core.models.diarisation.turn_taking import TurnTaking
from bss_cli.core.models.voice import network
from bss_cli.core.pipeline.judge.count import on_count
from bss_cli.core.pipeline.turns import StemLevels
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.recording import ArrayRecording
from scripts.synthetic_sounds import drums, instrument
from tests.draws import complex_normal
from tests.scenes import Scene, echoes, taking_turns
from tests.voices import RATE, voices


def planted_segments(rng, owners, speakers=None):
    directions = (
        complex_normal(rng, 40, 3, 4)[:, :, owners, None] + complex_normal(rng, 40, 3, len(owners), SEGMENT) / 2
    )
    directions = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype(np.complex64)
    sound = np.ones_like(directions[:, 0].real)
    return Segments(
        directions,
        sound,
        0 * sound,
        np.repeat(owners if speakers is None else speakers, SEGMENT).reshape(1, -1, SEGMENT),
    )


def test_every_place_gets_clusters_of_its_own(rng):
    owners = rng.permutation(np.repeat(range(4), [40, 30, 10, 4]))
    found = [set(owners[cluster]) for cluster in cluster_segments(planted_segments(rng, owners))]
    assert all(len(some) == 1 for some in found) and set.union(*found) == {0, 1, 2, 3}


def test_labels_split_a_shared_cluster_but_a_stray_label_does_not(rng):
    speakers = np.repeat([0, 1, 2, 0, UNLABELLED], [5, 5, 9, 1, 4])
    clusters = [np.arange(10), np.arange(10, 20), np.arange(20, 24)]
    clusters, named = labelled_clusters(planted_segments(rng, np.zeros(24, int), speakers), clusters)
    assert named.tolist() == [0, 1, 2] and [(each[0], len(each)) for each in clusters] == [
        (0, 5),
        (5, 5),
        (10, 10),
        (20, 4),
    ]


@cache
def clustered():
    """Three talkers: the evidence, its cues, and whose each cluster is. Halfway, all their echoes change."""
    dry, late = taking_turns(3, 48, turn=4), np.arange(48 * RATE) > 24 * RATE
    delays = np.array([[0, 0, 0], [-7, 0, 7]])
    mixture = sum(Scene(dry * when, echoes(1, delays, seed=seed)).mixture for seed, when in enumerate((~late, late)))
    clustering = TurnTaking(ArrayRecording(mixture / mixture.std(), RATE))
    evidence = Evidence.of(clustering.pieces())
    owners = (np.arange(evidence.activity.shape[1]) * 0.128 // 4 % 3)[:, None] == range(3)
    return Cues(evidence, clustering.bin_hz, at_once=False), (evidence.activity @ owners).argmax(1)


@pytest.mark.parametrize("cue", ["voice", "nearest path"])
def test_place_and_voice_each_tell_the_talkers_apart(cue):
    cues, owners = clustered()
    large = np.flatnonzero(cues.evidence.lead[:-1] > 1.5)
    values, same = cues.of_pairs(large[:, None])[cue], owners[large, None] == owners[large]
    assert same.sum() > len(large) and values[same].min() > values[~same].max()


def test_the_likeliest_grouping_is_the_true_one_and_any_other_is_disputed():
    (cues, owners), odds = clustered(), Odds.shipped("turn_taking")
    options = groupings(cues, odds)
    assert likeliest(options) == 3
    sound = [np.bincount(owners[group], cues.evidence.sound[group], 3) for group in options[3].sources]
    assert all(each.max() > 0.9 * each.sum() for each in sound)
    times = np.arange(cues.evidence.activity.shape[1]) * 0.128
    chances = count_chances(cues, odds, options)
    two, three, four = (weigh_count(cues, chances, options, cues.members(options[n].sources), times) for n in (2, 3, 4))
    assert three.probability > 0.9 and two.more.probability > 0.9 and four.fewer.probability > 0.9


def test_the_likeliest_pair_joins_first_and_known_sources_never_do():
    same = np.array([[0, 9, 1, -5], [9, 0, -5, 3], [1, -5, 0, -5], [-5, 3, -5, 0]], float)
    cues = SimpleNamespace(clusters=4, of_pairs=lambda groups: [group[0] for group in groups])
    model = SimpleNamespace(log_odds=lambda first: same[np.ix_(first, first)])
    assert [step.groups for step in steps(cues, model, [[0], [1]])][1:] == [[[0], [1, 3], [2]], [[0, 2], [1, 3]]]


@pytest.mark.parametrize(
    ("sure", "fewer", "given", "said"),
    [
        (0.95, 0.04, None, ""),
        (0.6, 0.3, None, "a and c may be one person; listen to c at 1:05, and if so, run again with `sources=2`"),
        (0.6, 0.1, None, "b may hold two sources; listen at 0:07, and if so, run again with `sources=4`"),
        (0.15, 0.8, "sources", ""),
        (0.01, 0.9, "sources", "the recording seems to hold fewer than 3 sources: a and c"),
    ],
)
def test_doubt_names_the_stems_a_time_and_a_remedy(sure, fewer, given, said):
    count = Count(sure, 2 if given else 3, Rival(fewer, 2, 0, 65.5), Rival(1 - sure - fewer, 1, None, 7))
    warning = "".join(on_count(count, "abc", given))
    assert warning.startswith(said) and bool(warning) == bool(said)


def turns_of(*stems):
    stems = np.array(stems, np.float32) * 20
    levels = StemLevels(len(stems), stems.shape[1], RATE)
    for start in range(0, stems.shape[1], 77_777):
        levels.add(start, levels.measure(start, stems[:, start : start + 77_777]))
    return levels.turns(list(range(len(stems))), one_mic=True)


@pytest.mark.parametrize("sound", [instrument, drums])
def test_music_is_nobodys_turn_but_an_instrument_keeps_its_activity(rng, sound):
    music, speech = sound(rng, 4 * RATE), voices(1, 6)[0]
    music, silence = 0.05 * music / music.std(), np.zeros(RATE)
    turns = turns_of(np.r_[speech, silence, music, 0 * music], np.r_[0 * speech, silence, 0 * music, music])
    talker, player = (np.array([(t.start, t.stop) for t in turns if t.source == k]) for k in (0, 1))
    assert talker.max() < 6.1 and np.diff(talker).sum() > 5 and np.diff(player).sum() > 3


def test_a_short_word_is_a_turn():
    first, second = voices(2, 8)
    word = (
        np.abs(np.arange(8 * RATE) - np.convolve(second**2, np.ones(4000), "same")[3 * RATE :].argmax() - 3 * RATE)
        < 2400
    )
    assert len([turn for turn in turns_of(first, second * word) if turn.source == 1]) == 1


def test_the_embedding_in_numpy_is_the_one_that_is_trained():
    torch = pytest.importorskip("torch")
    from scripts.train_voice_model import Network

    points, model = Points.of(ArrayRecording(voices(1, 2), RATE)), Network()
    levels = network.bands(points.energy, points.bin_hz)
    trained = model.listen(torch.from_numpy(network.features(levels))[None])
    for ours, theirs in zip(network.listen(levels, model.weights()), trained, strict=True):
        np.testing.assert_allclose(ours, theirs[0].detach(), atol=1e-5)
