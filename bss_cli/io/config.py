"""YAML configs: option names as keys, paths relative to the file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bss_cli.errors import OptionError, UsageError
from bss_cli.options.declare import Declared, refuse_unknown
from bss_cli.options.limits import MAX_CONFIG_BYTES, MAX_CONFIG_VALUES


def read_config(path: Path, declared: Mapping[str, Declared]) -> dict[str, Any]:
    """The file's values, checked, under their Python names."""
    values: dict[str, Any] = {}
    try:
        for key, value in _load(path).items():
            name = str(key).strip().lower().replace("-", "_")
            if name in values:
                raise OptionError(name, "is given twice")
            refuse_unknown([name], declared)
            values[name] = None if value is None else _anchored(declared[name].checked(value), path.parent)
    except OptionError as error:
        raise UsageError(f"{path}: {error}") from None
    return {name: value for name, value in values.items() if value is not None}


def _load(path: Path) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path}: over the limit of 1 MB for a config")
        document = YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror})") from None
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{path}{line}: {error.problem}") from None
    except YAMLError as error:
        raise UsageError(f"{path}: {str(error).splitlines()[0]}; save it as UTF-8") from None
    if not isinstance(document, dict | None):
        raise UsageError(f"{path}: a config is lines of `key: value`")
    _refuse_blow_up(path, document)
    return document or {}


def _refuse_blow_up(path: Path, document: Any) -> None:
    """Aliases let a few lines stand for billions of values, so count them as they unfold."""
    waiting, count = [document], 0
    while waiting:
        if isinstance(value := waiting.pop(), dict | list | tuple):
            waiting += value.items() if isinstance(value, dict) else value
            count += len(value)
        if count > MAX_CONFIG_VALUES:
            raise UsageError(f"{path}: unfolds to more than the limit of {MAX_CONFIG_VALUES} values")


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple) and any(isinstance(part, Path) for part in value):
        return tuple(_anchored(part, folder) for part in value)
    return folder / value.expanduser() if isinstance(value, Path) and str(value) != "-" else value
