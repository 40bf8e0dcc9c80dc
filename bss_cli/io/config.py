"""YAML configs: option names as keys, paths relative to the file.

A value goes to its option as the text that was written, as a flag's does. So `name: 007` stays 007.
"""

import os
import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from bss_cli.errors import OptionError, UsageError
from bss_cli.options.declare import Declared, refuse_decimal_commas, refuse_unknown
from bss_cli.options.limits import MAX_CONFIG_BYTES, MAX_CONFIG_VALUES, over_limit

NULL = "tag:yaml.org,2002:null"
PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float", "timestamp", "str", "seq")}
SHAPE = "a config is lines of `key: value`"


def read_config(path: Path, declared: Mapping[str, Declared]) -> dict[str, Any]:
    """The file's values, checked, under their Python names."""
    values: dict[str, Any] = {}
    for key, node in _entries(path):
        where = f"{path}, line {key.start_mark.line + 1}"
        if not isinstance(key, ScalarNode):
            raise UsageError(f"{where}: {SHAPE}")
        name = key.value.strip().lower().replace("-", "_")
        try:
            if name in values:
                raise OptionError(name, "is given twice")
            refuse_unknown([name], declared)
            value = _written(node)
            values[name] = None if value is None else _anchored(declared[name].checked(value), path.parent)
        except ValueError as error:
            cause = error.cause if isinstance(error, OptionError) else error
            raise UsageError(f"{where}: {key.value[:60]}: {cause}") from None
    return {name: value for name, value in values.items() if value is not None}


def _entries(path: Path) -> list[tuple[Node, Node]]:
    document = _parse(path)
    if document is None or document.tag == NULL:
        return []
    _refuse_blow_up(path, document)
    if not isinstance(document, MappingNode):
        raise UsageError(f"{path}, line {document.start_mark.line + 1}: {SHAPE}")
    return list(document.value)


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({error.strerror})") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise UsageError(over_limit(str(path), "1 MB for a config"))
    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="safe", pure=True).compose(content)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        cause = "a tab, which YAML forbids here; use spaces" if "'\\t'" in cause else cause
        raise UsageError(f"{path}, line {mark.line + 1}: {cause}") from None
    except YAMLError as error:
        raise UsageError(f"{path}: {str(error).splitlines()[0]}; save it as UTF-8 text") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply; the limit is a list of lists") from None
    except (AssertionError, ValueError, OverflowError) as error:  # how ruamel meets `%YAML 1.9` or "\UFFFFFFFF"
        raise UsageError(f"{path}: not YAML 1.2 ({error})") from None


def _refuse_blow_up(path: Path, document: Node) -> None:
    """Aliases let a few lines stand for billions of values, so count them as they unfold."""
    waiting: list[Any] = [document]
    values = characters = 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        else:
            waiting += [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
            values += len(node.value)
        if values > MAX_CONFIG_VALUES or characters > MAX_CONFIG_BYTES:
            raise UsageError(over_limit(f"{path}, with its aliases unfolded,", f"{MAX_CONFIG_VALUES} values or 1 MB"))


def _written(node: Node, depth: int = 0) -> Any:
    """Text, None, or lists of them."""
    if isinstance(node, MappingNode) or depth > 2:
        raise ValueError("takes a value or a list, with nothing nested in it")
    if node.tag not in PLAIN_TAGS:
        raise ValueError(f"the tag {node.tag} is not understood; put the value in quotes")
    if not isinstance(node, SequenceNode):
        return None if node.tag == NULL else node.value
    parts = [_written(part, depth + 1) for part in node.value]
    if all(isinstance(part, str) for part in parts):
        gaps = [after.start_mark.index - before.end_mark.index for before, after in pairwise(node.value)]
        refuse_decimal_commas(
            "".join(p + (", " if gap > 1 else ",") for p, gap in zip(parts, [*gaps, 0], strict=False))
        )
    return parts


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, tuple) and any(isinstance(part, Path) for part in value):
        return tuple(_anchored(part, folder) for part in value)
    if not isinstance(value, Path) or str(value) == "-":
        return value
    # Windows would take `~take1.wav` for the home of a user, and elsewhere Path's own method would raise.
    from_home = str(value).startswith("~") and os.path.isdir(os.path.expanduser(value.parts[0]))  # noqa: PTH111, PTH112
    return value.expanduser() if from_home or value.parts[:1] == ("~",) else folder / value
