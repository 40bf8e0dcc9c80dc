"""Each method's options, and the table of methods."""

from dataclasses import dataclass
from typing import Literal

from bss_cli.options.declare import Options
from bss_cli.options.paper_methods import (
    CepstralIcaOptions,
    CepstralMlOptions,
    HadamardOptions,
    JacobiOptions,
    KullbackOptions,
    OracleOptions,
    SpectralOptions,
    frame_ms_option,
    iterations_option,
)


@dataclass(frozen=True)
class NarrowbandOptions(Options):
    frame_ms: float | None = frame_ms_option(None)
    iterations: int = iterations_option(20)


@dataclass(frozen=True)
class WidebandOptions(Options):
    frame_ms: float = frame_ms_option(64.0)
    iterations: int = iterations_option(50)


@dataclass(frozen=True)
class PannedOptions(Options):
    frame_ms: float = frame_ms_option(64.0)
    iterations: int = iterations_option(20)


@dataclass(frozen=True)
class FullRankOptions(Options):
    frame_ms: float | None = frame_ms_option(None)
    iterations: int = iterations_option(40)


@dataclass(frozen=True)
class BleedOptions(Options):
    frame_ms: float | None = frame_ms_option(None)
    iterations: int = iterations_option(10)


Command = Literal["separate", "separate-sos", "separate-underdetermined"]
SEPARATE: Command = "separate"
SOS: Command = "separate-sos"
UNDERDETERMINED: Command = "separate-underdetermined"


@dataclass(frozen=True)
class Method:
    """A row of the table. The code is `fit` in the file of the same name under `core/methods`."""

    options: type[Options]
    commands: tuple[Command, ...]  # that offer it besides `separate`; there may be none
    mixing: Literal["gains", "filters", "room", "close mics"]  # what it takes the mixing to be
    stems: Literal["any", "up to channels", "per track"] = "any"  # "any" counts for itself; the rest are counted
    automatic: bool = False  # `auto` may choose it
    stereo_only: bool = False
    turns: bool = False  # the result says who spoke when
    speech_model: bool = False  # the speech model is trained on its stems, and corrects them
    sees_true_sources: bool = False
    trainable: bool = False  # it takes `--train-on`


METHODS = {
    "hadamard": Method(HadamardOptions, (SOS,), "gains", "up to channels"),
    "kullback": Method(KullbackOptions, (SOS,), "gains", "up to channels"),
    "jacobi": Method(JacobiOptions, (SOS,), "gains", "up to channels"),
    "spectral": Method(SpectralOptions, (SOS,), "gains", "up to channels", automatic=True),
    "oracle": Method(OracleOptions, (UNDERDETERMINED,), "filters", sees_true_sources=True),
    "cepstral-ica": Method(CepstralIcaOptions, (UNDERDETERMINED,), "filters", trainable=True),
    "cepstral-ml": Method(CepstralMlOptions, (UNDERDETERMINED,), "filters", trainable=True),
    "narrowband": Method(NarrowbandOptions, (UNDERDETERMINED,), "filters", automatic=True),
    "wideband": Method(WidebandOptions, (UNDERDETERMINED,), "filters", automatic=True),
    "panned": Method(PannedOptions, (UNDERDETERMINED,), "gains", automatic=True, stereo_only=True),
    "full-rank": Method(FullRankOptions, (SOS, UNDERDETERMINED), "room", automatic=True, turns=True, speech_model=True),
    "bleed": Method(BleedOptions, (SOS,), "close mics", "per track", automatic=True, turns=True),
}
