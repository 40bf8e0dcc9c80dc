"""The fitted classifiers, on planted odds."""

import numpy as np

from bss_cli.core.kernels.classifier import probability
from scripts.fitting import fit_classifier


def test_planted_odds_are_recovered():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 20_000))
    model = fit_classifier({"a": a, "b": b}, rng.random(len(a)) < probability(3 * a - b + 0.5))
    np.testing.assert_allclose(model.log_odds({"a": [-0.5, 0.5], "b": 0.5}), [-1.5, 1.5], atol=0.1)
    assert model.log_odds({"a": 100, "b": 0}) < 3.7  # a cue past its fitted range counts no further


def test_hidden_units_learn_how_cues_interact():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    model = fit_classifier({"a": a, "b": b}, a * b > 0, units=4)
    assert np.mean((model.log_odds({"a": a, "b": b}) > 0) == (a * b > 0)) > 0.95
