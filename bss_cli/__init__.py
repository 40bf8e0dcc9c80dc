"""Blind source separation on arrays: `mix`, `separate` and `evaluate`.

The functions load on first use, so that the command line starts without numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bss_cli.errors import BssError, InputError, UsageError
from bss_cli.version import __version__

if TYPE_CHECKING:
    from bss_cli.api.evaluate import evaluate
    from bss_cli.api.mix import mix
    from bss_cli.api.separate import separate

__all__ = ["BssError", "InputError", "UsageError", "__version__", "evaluate", "mix", "separate"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"bss_cli.api.{name}"), name)
