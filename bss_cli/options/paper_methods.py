"""Options of the methods that come from Mansour et al. and Winter et al."""

from dataclasses import dataclass
from typing import TypeVar

from bss_cli.options.declare import Options, option

T = TypeVar("T")


def frame_ms_option(default: T) -> T:
    return option(default, "STFT frame length in milliseconds.", metavar="MS", low=4, high=4096)


def iterations_option(default: int) -> int:
    return option(default, "Most iterations of the fit.", metavar="N", low=1, high=100_000)


def _window_ms(default: float) -> float:
    return option(default, "Length of each covariance's window in milliseconds.", metavar="MS", low=1, high=4096)


@dataclass(frozen=True)
class HadamardOptions(Options):
    window_ms: float = _window_ms(4.0)
    iterations: int = iterations_option(50)


@dataclass(frozen=True)
class KullbackOptions(Options):
    window_ms: float = _window_ms(20.0)
    iterations: int = iterations_option(2000)


@dataclass(frozen=True)
class JacobiOptions(Options):
    window_ms: float = _window_ms(40.0)
    iterations: int = iterations_option(100)


@dataclass(frozen=True)
class SpectralOptions(Options):
    frame_ms: float = frame_ms_option(64.0)
    iterations: int = iterations_option(100)


@dataclass(frozen=True)
class OracleOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralIcaOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralMlOptions(Options):
    pass
