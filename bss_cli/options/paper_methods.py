"""Options of the methods that come from Mansour et al. and Winter et al."""

from dataclasses import dataclass

from bss_cli.options.declare import Options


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
    pass


@dataclass(frozen=True)
class OracleOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralIcaOptions(Options):
    pass


@dataclass(frozen=True)
class CepstralMlOptions(Options):
    pass
