"""STOI (Taal and others, 2011) and ESTOI (Jensen and Taal, 2016), from pystoi."""

import warnings
from importlib.util import find_spec

from bss_cli.core.signal.recording import Recording
from bss_cli.errors import needs_extra

MIN_SECONDS = 0.384  # one of STOI's segments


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

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")  # pystoi would go on to return 0.00001
        try:
            return {"stoi": mean(extended=False), "estoi": mean(extended=True)}
        except RuntimeWarning:
            return {}
