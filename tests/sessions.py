"""Short simulated sessions from the sample voices, and how well their sources come out."""

from functools import cache

import numpy as np

from scripts import scenes
from tests.scenes import track_snr
from tests.voices import SAMPLES

SPEECH = sorted((SAMPLES / "voices").glob("*.flac"))


@cache
def session(seed=0, seconds=12, **pins):
    """Two people on stand mics, and whatever else is named."""
    usual = {"talkers": 2, "device": "stand", "rt60": 0.3, "motion": 0.3, "noise_snr": 50}
    return scenes.session(seed, SPEECH, seconds, plain=True, **usual | pins)


@cache
def conversation(seed=0, seconds=12, **pins):
    usual = {"talkers": 2, "device": "pair", "rt60": 0.3, "motion": 0, "noise_snr": 40, "distance": 1, "arc": 180}
    return scenes.conversation(seed, SPEECH, seconds, plain=True, **usual | pins)


def roles_of(result):
    return [(track["channels"], track["role"]) for track in result.roles]


def true_roles(scene):
    return [([k + 1 for k in track.channels], track.role) for track in scene.tracks]


def own_snr(scene, result):
    """Of each close track's stem, against its source there."""
    close = [(track.source, track.channels[0]) for track in scene.tracks if track.role == "close"]
    return np.array([track_snr(scene.images[k, c], result.stems[result.channels.index(c + 1)]) for k, c in close])
