"""The speech model: its network against a plain version, what it gains on speech, and that it harms nothing else."""

from dataclasses import replace
from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest

from bss_cli.core.models import convnet
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, FEATURES
from scripts import synthetic_sounds
from tests.draws import close
from tests.scenes import room
from tests.voices import RATE


def plain_network(seen, w):
    """One frame and one band at a time."""
    edges = [np.linspace(*region, convnet.PER_REGION + 1, dtype=int) for region in convnet.REGIONS]
    bands = [(k, slice(*pair)) for k, region in enumerate(edges) for pair in pairwise(region)]
    h = np.array([[frame[bins].ravel() @ w[f"in{k}"] for k, bins in bands] for frame in seen.transpose(1, 2, 0)])
    h += w["position"]

    def convolved(x, taps, step):
        y = np.zeros_like(x)
        for t, b, tap in np.ndindex(*x.shape[:2], 3):
            u, c = t + (tap - 1) * step[0], b + (tap - 1) * step[1]
            if 0 <= u < x.shape[0] and 0 <= c < x.shape[1]:
                y[t, b] += np.maximum(x[u, c], 0) @ np.split(taps, 3)[tap]
        return y

    for k, (across, along) in enumerate(convnet.DILATIONS):
        h = h + convolved(convolved(h, w[f"across{k}"], (0, across)) + w[f"bias{k}"], w[f"along{k}"], (along, 0))
        if k in convnet.MIXED:
            mixed = np.einsum("ab,tbc->tac", w[f"mix{k}"], np.maximum(h @ w[f"squeeze{k}"], 0))
            h = h + np.maximum(mixed, 0) @ w[f"expand{k}"]
    h = np.maximum(h, 0)
    by_band = [(h[:, b] @ w[f"out{k}"]).reshape(len(h), -1, network.OUTPUTS) for b, (k, _) in enumerate(bands)]
    *gains, gate = np.hstack(by_band).transpose(2, 0, 1)
    opened = network.GATE_SCALE / (1 + np.exp(-gate - network.GATE_BIAS))
    return opened * gains, np.einsum("tbc,bc->t", h, w["speech"])


def test_the_network_is_its_plain_version(rng):
    seen, weights = rng.uniform(-1, 1, (FEATURES, 12, BINS)), convnet.shipped_weights(network.__package__)
    for fast, plain in zip(
        network.predict(seen.astype(np.float32), weights), plain_network(seen, weights), strict=True
    ):
        close(fast, plain, rtol=1e-3, atol=1e-3)


def test_the_weights_are_small():
    assert len((files(network.__package__) / convnet.WEIGHTS).read_bytes()) < 1e6


@pytest.mark.parametrize("make", [lambda: room(2), lambda: room(3), lambda: room(3).resampled(3), lambda: room(3, 4)])
def test_it_gains_on_speech_at_any_rate_and_on_any_mics(make):
    scene = make()
    assert scene.score() > scene.score(speech_model=False) + 0.5


@pytest.mark.parametrize(
    "kinds",
    [
        ("instrument", "instrument"),
        ("instrument", "drums"),
        ("bird", "bird"),
        ("machine", "clatter"),
        ("bursts", "texture"),
    ],
)
def test_it_does_no_harm_to_other_sounds(kinds):
    rng = np.random.default_rng(10_000)  # training draws from lower seeds
    dry = np.array([getattr(synthetic_sounds, kind)(rng, 6 * RATE) for kind in kinds])
    scene = replace(room(), dry=0.05 * dry / dry.std(1, keepdims=True))
    assert scene.score("full-rank") > scene.score("full-rank", speech_model=False) - 0.2
