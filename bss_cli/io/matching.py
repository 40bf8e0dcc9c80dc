"""Which files are scored against which: items found by folder, by source, or as the channels of two files."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bss_cli.errors import InputError
from bss_cli.io.layout import find_audio, is_folder, natural, source_files

NOT_A_SOURCE = re.compile(r"mix(tures?|_.*)?|noise", re.IGNORECASE)  # folders beside the sources' in LibriMix and WHAM!
NUMBERED_SOURCE = re.compile(r"s\d+", re.IGNORECASE)


@dataclass(frozen=True)
class SourceFile:
    path: Path
    label: str  # in reports
    name: str  # to pair by
    split: bool = False  # whether each of its channels is a source

    @classmethod
    def named(cls, path: Path, split: bool = False) -> "SourceFile":
        return cls(path, path.name, path.stem, split)


@dataclass(frozen=True)
class ItemFiles:
    name: str
    references: tuple[SourceFile, ...]
    estimates: tuple[SourceFile, ...]
    mixture: Path | None


Side = dict[str, list[SourceFile]]  # by item


def match(
    references: Path, estimates: Path, mixtures: Path | None, layout: str | None
) -> tuple[list[ItemFiles], list[str]]:
    """An item for each set of references, and the names of the estimates that have none."""
    try:
        true, found = _sides(references, estimates, layout)
        mixed = _mixtures(mixtures, list(true)) if mixtures else {}
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})") from error
    offered = {_key(name): files for name, files in found.items()}
    items = [
        ItemFiles(name, tuple(true[name]), tuple(offered.get(_key(name), ())), mixed.get(_key(name)))
        for name in sorted(true, key=natural)
    ]
    wanted = set(map(_key, true))
    return items, [name for name in found if _key(name) not in wanted]


def _key(name: str) -> str:
    """Systems store an accent as one character or as two."""
    return unicodedata.normalize("NFC", name)


def _sides(references: Path, estimates: Path, layout: str | None) -> tuple[Side, Side]:
    true = _by_source(references) if _is_by_source(references, layout) else _by_item(references, estimates)
    found = _by_item(estimates, references)
    if _is_by_source(estimates, layout):  # Our own results are by item, whatever the references are.
        return true, max(_by_source(estimates), found, key=lambda side: len(side.keys() & true.keys()))
    own, theirs = _own_name(references), _own_name(estimates)
    if _holds_sources(estimates):
        # One item's estimates go with the only references, or pick out those of the same name.
        name = own if _holds_sources(references) or len(true) != 1 else next(iter(true))
        if name in true and (name not in found or name == theirs):
            found[name] = found.pop(theirs)
        elif list(found) == [theirs] and theirs in true:
            true = {theirs: true[theirs]}
    return true, found


def _holds_sources(path: Path) -> bool:
    return bool(source_files(path)) if is_folder(path) else path.exists()


def _own_name(path: Path) -> str:
    return (path.name if path.name not in ("", "..") else path.resolve().name) if is_folder(path) else path.stem


def _is_by_source(path: Path, layout: str | None) -> bool:
    if layout:
        return layout == "by-source" and is_folder(path)
    return is_folder(path / "s1") and is_folder(path / "s2")


def _by_item(root: Path, other: Path) -> Side:
    """Each folder that holds audio is an item, and so is a file by itself."""
    if not is_folder(root):
        return {root.stem: [SourceFile.named(root, split=True)]} if root.exists() else {}
    side: Side = {}
    for path in find_audio(root, _inside(other, root)):
        if path.stem.lower() != "mixture":
            name = _own_name(root) if path.parent == root else path.parent.relative_to(root).as_posix()
            side.setdefault(name, []).append(SourceFile.named(path))
    return side


def _inside(other: Path, root: Path) -> Path | None:
    return other if root.resolve() in other.resolve().parents else None


def _by_source(root: Path) -> Side:
    folders = sorted((p.name for p in root.iterdir() if is_folder(p) and not p.name.startswith(".")), key=natural)
    numbered = [name for name in folders if NUMBERED_SOURCE.fullmatch(name)]
    side: Side = {}
    for source in numbered or [name for name in folders if not NOT_A_SOURCE.fullmatch(name)]:
        for name, path in _by_name(root / source):
            side.setdefault(name, []).append(SourceFile(path, path.relative_to(root).as_posix(), source))
    return side


def _by_name(folder: Path) -> Iterable[tuple[str, Path]]:
    return ((path.relative_to(folder).with_suffix("").as_posix(), path) for path in find_audio(folder))


def _mixtures(path: Path, names: list[str]) -> dict[str, Path]:
    """Item NAME's mixture is NAME.wav or NAME/mixture.wav. A lone item's may also be the file given."""
    if not is_folder(path):
        if len(names) > 1 or not path.exists():
            cause = f"is one file, but there are {len(names)} items" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}; give --mixtures the folder of mixtures")
        return {_key(name): path for name in names}
    found = {_key(re.sub(r"(?i)/mixture$", "", name)): file for name, file in _by_name(path)}
    if len(names) == 1 and "mixture" in found:
        found.setdefault(_key(names[0]), found["mixture"])
    return found
