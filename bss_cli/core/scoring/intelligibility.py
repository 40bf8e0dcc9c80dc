"""STOI (Taal and others, 2011) and ESTOI (Jensen and Taal, 2016), from pystoi."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from bss_cli.core.signal.recording import Recording
from bss_cli.errors import needs_extra

MIN_SECONDS = 0.384  # one of STOI's segments
_seeding = threading.Lock()


def require_speech() -> None:
    """Refuse STOI before the work, without the cost of importing pystoi."""
    with needs_extra("speech", "STOI"):
        if find_spec("pystoi") is None:
            raise ModuleNotFoundError("pystoi")


def intelligibility(reference: Recording, estimate: Recording) -> dict[str, float]:
    """Each score's mean over the reference's sounding channels. Empty if there is too little sound to score."""
    from pystoi import stoi

    if reference.seconds < MIN_SECONDS:
        return {}
    both = zip(reference.read(0, reference.samples), estimate.read(0, estimate.samples), strict=True)
    channels = [(wanted, found) for wanted, found in both if wanted.any()]

    def mean(extended: bool) -> float:
        return sum(float(stoi(*channel, reference.rate, extended)) for channel in channels) / len(channels)

    with _seeded(), warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")  # pystoi would go on to return 0.00001
        try:
            return {"stoi": mean(extended=False), "estoi": mean(extended=True)}
        except RuntimeWarning:
            return {}


@contextmanager
def _seeded() -> Iterator[None]:
    """pystoi dithers ESTOI from numpy's global generator, which shows wherever an estimate is digitally silent."""
    with _seeding:
        callers = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(callers)  # noqa: NPY002
