"""Options of the methods that come from Mansour et al. and Winter et al."""

from dataclasses import dataclass
from typing import TypeVar

from bss_cli.options.declare import Options, option

T = TypeVar("T")


def frame_ms_option(default: T) -> T:
    return option(default, "STFT frame length in milliseconds.", metavar="MS", low=4, high=4096)


def iterations_option(default: int) -> int:
    return option(default, "Most iterations of the fit.", metavar="N", low=1, high=100_000)


@dataclass(frozen=True)
class HadamardOptions(Options):
    pass


@dataclass(frozen=True)
class KullbackOptions(Options):
    pass


@dataclass(frozen=True)
class JacobiOptions(Options):
    pass


@dataclass(frozen=True)
class SpectralOptions(Options):
    frame_ms: float = frame_ms_option(64.0)
    iterations: int = iterations_option(200)


@dataclass(frozen=True)
class OracleOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralIcaOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralMlOptions(Options):
    pass
