"""Options of the methods that come from Mansour et al. and Winter et al."""

from dataclasses import dataclass
from typing import TypeVar

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, option

T = TypeVar("T")
MAX_COEFFICIENTS = 64


def frame_ms_option(default: T) -> T:
    return option(default, "STFT frame length in milliseconds.", metavar="MS", low=4, high=4096)


def iterations_option(default: int) -> int:
    return option(default, "Upper limit on the iterations of the fit.", metavar="N", low=1, high=100_000)


def _window_ms(default: float) -> float:
    return option(default, "Length of each covariance's window in milliseconds.", metavar="MS", low=1, high=4096)


@dataclass(frozen=True)
class HadamardOptions(Options):
    window_ms: float = _window_ms(10.0)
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
    frame: int = option(128, "Winter's frame length T, in samples.", metavar="N", low=16, high=1024)
    regulariser: float = option(0.001, "Winter's sigma^2, as a share of a mic's power.", metavar="X", low=1e-6, high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame % 2:
            raise OptionError("frame", f"{self.frame} is odd, and frames overlap by half")


@dataclass(frozen=True)
class CepstralIcaOptions(OracleOptions):
    coefficients: int = option(30, "Cepstral coefficients per source.", metavar="D", low=1, high=MAX_COEFFICIENTS)
    iterations: int = iterations_option(50)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.coefficients > self.frame // 2:
            raise OptionError("coefficients", f"{self.coefficients} is over half of the frame of {self.frame} samples")


@dataclass(frozen=True)
class CepstralMlOptions(CepstralIcaOptions):
    pass
