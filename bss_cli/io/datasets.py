"""The ways in which data sets and separators arrange their files, each read as the sources of named items."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bss_cli.io.layout import find_audio, is_folder, may_be_source, natural

NOT_A_SOURCE = re.compile(r"mix(tures?|_.*)?|noise", re.IGNORECASE)  # folders beside the sources' in LibriMix and WHAM!
SOURCE_FOLDER = re.compile(r"(s\d+)(?:_(anechoic|reverb))?", re.IGNORECASE)  # WHAMR! has each source in both forms
SUFFIXED = re.compile(r"(.+)_(?:s|est|source)(\d+)", re.IGNORECASE)  # NAME_s1, and Asteroid's NAME_est1
STEM_NUMBER = re.compile(r"(s|source_?)\d+", re.IGNORECASE)
ONLY_SOURCE = "s1"  # the name of an item's source where the item is one file, as in enhancement


@dataclass(frozen=True)
class SourceFile:
    path: Path
    label: str  # in reports
    name: str  # to pair by
    split: bool = False  # whether each of its channels is a source

    @classmethod
    def named(cls, path: Path, split: bool = False) -> "SourceFile":
        return cls(path, path.name, path.stem, split)


Items = dict[str, list[SourceFile]]  # each item's sources, by the item's name


@dataclass(frozen=True)
class Tree:
    """A folder of audio files, without those under `leave_out`."""

    root: Path
    leave_out: Path | None = None

    @cached_property
    def files(self) -> dict[Path, str]:
        """Each file that may be a source, and its path from the root without the extension."""
        found = find_audio(self.root, self.leave_out) if is_folder(self.root) else []
        return {path: name_under(self.root, path) for path in found if may_be_source(path)}

    @cached_property
    def folders(self) -> list[str]:
        entries = self.root.iterdir() if is_folder(self.root) else []
        return sorted((path.name for path in entries if is_folder(path) and path.name[0] != "."), key=natural)

    @property
    def name(self) -> str:
        if not is_folder(self.root):
            return self.root.stem
        return self.root.resolve().name if self.root.name in ("", "..") else self.root.name

    @property
    def has_source_folders(self) -> bool:
        """Whether it has `s1` and `s2`, or else just an `s1` that is not one item's folder of stems."""
        numbered = {found[1].lower() for found in map(SOURCE_FOLDER.fullmatch, self.folders) if found}
        if numbered != {"s1"}:
            return numbered >= {"s1", "s2"}
        alone = all(SOURCE_FOLDER.fullmatch(name) or NOT_A_SOURCE.fullmatch(name) for name in self.folders)
        return alone and not any(STEM_NUMBER.fullmatch(path.stem) for path in self.files)

    @property
    def targets(self) -> list[str]:
        """Which of WHAMR!'s `anechoic` and `reverb` its source folders hold, in that order."""
        return sorted({found[2].lower() for found in map(SOURCE_FOLDER.fullmatch, self.folders) if found and found[2]})

    def by_item(self) -> Items:
        """`NAME/SOURCE.wav`. A file in place of the folder is one item, with a source per channel."""
        if not is_folder(self.root):
            return {self.name: [SourceFile.named(self.root, split=True)]} if self.root.exists() else {}
        return _grouped(
            (name.rpartition("/")[0] or self.name, SourceFile.named(path)) for path, name in self.files.items()
        )

    def by_source(self, targets: str | None = None) -> Items:
        """`SOURCE/NAME.wav`. Of sources that are there in two forms, it takes `targets`, or else the anechoic."""
        forms = (None, targets if targets in self.targets else next(iter(self.targets), None))
        numbered = filter(None, map(SOURCE_FOLDER.fullmatch, self.folders))
        sources = {found[0]: found[1] for found in numbered if (found[2] and found[2].lower()) in forms}
        sources = sources or {name: name for name in self.folders if not NOT_A_SOURCE.fullmatch(name)}
        return _grouped(
            (name_under(self.root / folder, path), SourceFile(path, path.relative_to(self.root).as_posix(), source))
            for folder, source in sources.items()
            for path in find_audio(self.root / folder)
        )

    def suffixed(self) -> Items:
        """`NAME_s1.wav`, `NAME_s2.wav`. Other files, such as a mixture `NAME.wav` beside them, are passed over."""
        matches = ((path, SUFFIXED.fullmatch(name)) for path, name in self.files.items())
        return _grouped((found[1], SourceFile(path, path.name, f"s{found[2]}")) for path, found in matches if found)

    def flat(self) -> Items:
        """`NAME.wav`, the item's only source."""
        return _grouped((name, SourceFile(path, path.name, ONLY_SOURCE)) for path, name in self.files.items())


def name_under(folder: Path, path: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _grouped(files: Iterable[tuple[str, SourceFile]]) -> Items:
    items: Items = {}
    for name, file in files:
        items.setdefault(name, []).append(file)
    return items
