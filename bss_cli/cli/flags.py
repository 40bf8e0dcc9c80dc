"""Declared options as click parameters, and their values from flags over a config file."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from bss_cli.errors import OptionError, UsageError
from bss_cli.options.declare import Declared

F = TypeVar("F", bound=Callable[..., Any])


def with_flags(declared: Mapping[str, Declared]) -> Callable[[F], F]:
    """Give a command a parameter for each option, and `--config`. Whatever is not typed arrives as None or ()."""

    def decorate(function: F) -> F:
        config_help = "YAML file with these options as keys. A flag beats the file."
        function = click.option("-c", "--config", type=click.Path(readable=False), metavar="FILE", help=config_help)(
            function
        )
        for each in reversed(list(declared.values())):
            if each.spec.flag:
                function = _parameter(each)(function)
        vars(function)["declared"] = declared  # for the reference tables
        return function

    return decorate


class _Switch(click.Option):
    """Help shows only the flag that changes the default. The other is there to beat a config."""

    def __init__(self, *arguments: Any, on_by_default: bool, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._on_by_default = on_by_default

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return ", ".join(self.secondary_opts if self._on_by_default else self.opts), self.help or ""


def _parameter(declared: Declared) -> Callable[[F], F]:
    spec, flag = declared.spec, declared.name.replace("_", "-")
    kind = click.Path(readable=False) if declared.kind is Path else None
    if spec.positional:
        return click.argument(declared.name, type=kind, nargs=-1 if declared.many else 1, required=False)
    names = [spec.short] if spec.short else []
    if declared.kind is bool:
        names += [f"--{flag}/--no-{flag}", declared.name]
        return click.option(*names, cls=_Switch, on_by_default=bool(declared.default), default=None, help=spec.help)
    return click.option(
        *names,
        f"--{flag}",
        declared.name,
        type=kind,
        multiple=declared.many and declared.kind is Path,
        metavar=spec.metavar or "|".join(spec.choices) or None,
        help=declared.described,
        shell_complete=(lambda _, __, typed: [c for c in spec.choices if c.startswith(typed)])
        if spec.choices
        else None,
    )


@contextmanager
def given_values(declared: Mapping[str, Declared], flags: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The values that were typed or configured. An `OptionError` in the block gets its flag or file named."""
    typed = {name: value for name, value in flags.items() if name in declared and value not in (None, ())}
    configured = {}
    if flags["config"] is not None:
        from bss_cli.io.config import read_config

        configured = read_config(Path(flags["config"]), declared)
    try:
        yield configured | typed
    except OptionError as error:
        key = error.key.replace("_", "-")
        if error.key in configured and error.key not in typed:
            raise UsageError(f"{flags['config']}: {key}: {error.cause}") from None
        positional = error.key in declared and declared[error.key].spec.positional
        raise UsageError(f"{key.upper() if positional else '--' + key}: {error.cause}") from None
