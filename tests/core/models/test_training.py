"""The networks that run in numpy are the ones that are trained in torch."""

from importlib.resources import files

import numpy as np
import pytest

from bss_cli.core.models.convnet import BANDS, WEIGHTS, shipped_weights
from bss_cli.core.models.crosstalk import selector
from bss_cli.core.models.speech import features, network
from tests.draws import close

torch = pytest.importorskip("torch")


def trained(model, module, seen):
    model.load(files(module.__package__) / WEIGHTS)
    with torch.no_grad():
        return model(torch.from_numpy(seen)[None])


def test_the_speech_model(rng):
    from scripts.train_speech_model import Network

    seen = rng.uniform(-1, 1, (features.FEATURES, 48, features.BINS)).astype(np.float32)
    found = network.predict(seen, shipped_weights(network.__package__))
    for ours, theirs in zip(found, trained(Network(), network, seen), strict=True):
        close(ours, theirs[0].numpy(), rtol=1e-3, atol=1e-3)


def test_the_selector(rng):
    from scripts.train_selector import Network

    seen = rng.uniform(-1, 1, (selector.FEATURES, 48, BANDS)).astype(np.float32)
    found = selector.predict(seen, shipped_weights(selector.__package__))
    close(found, trained(Network(), selector, seen)[0].numpy(), atol=1e-4)
