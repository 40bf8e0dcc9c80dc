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
    commands: tuple[Command, ...]
    assumes: Literal["matrix", "filters", "room"]  # what it takes the mixing to be
    automatic: bool = False  # whether `auto` may pick it


METHODS = {
    "hadamard": Method(HadamardOptions, (SOS,), "matrix"),
    "kullback": Method(KullbackOptions, (SOS,), "matrix"),
    "jacobi": Method(JacobiOptions, (SOS,), "matrix"),
    "spectral": Method(SpectralOptions, (SOS,), "matrix", automatic=True),
    "oracle": Method(OracleOptions, (UNDERDETERMINED,), "filters"),
    "cepstral-ica": Method(CepstralIcaOptions, (UNDERDETERMINED,), "filters"),
    "cepstral-ml": Method(CepstralMlOptions, (UNDERDETERMINED,), "filters"),
    "narrowband": Method(NarrowbandOptions, (UNDERDETERMINED,), "filters", automatic=True),
    "wideband": Method(WidebandOptions, (UNDERDETERMINED,), "filters", automatic=True),
    "panned": Method(PannedOptions, (UNDERDETERMINED,), "matrix", automatic=True),
    "full-rank": Method(FullRankOptions, (SOS, UNDERDETERMINED), "room", automatic=True),
    "bleed": Method(BleedOptions, (SOS,), "room", automatic=True),
}
