"""Which files are scored against which: each item's references, estimates and mixture."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from bss_cli.io.datasets import ONLY_SOURCE, STEM_NUMBER, Items, SourceFile, Tree, name_under
from bss_cli.io.layout import LEFTOVER, NOISE, find_audio, is_folder, natural, source_files
from bss_cli.options.limits import MAX_SOURCES

__all__ = ["ItemFiles", "SourceFile", "match", "references_for"]

MIXTURE_SUFFIX = re.compile(r"(/mixture|_mix(ture)?)$", re.IGNORECASE)


@dataclass(frozen=True)
class ItemFiles:
    name: str
    references: tuple[SourceFile, ...]
    estimates: tuple[SourceFile, ...]
    mixture: Path | None
    enhancement: bool = False  # whether the run estimates s1 alone, so that this name is more than a number


def match(
    references: Path,
    estimates: Path,
    mixtures: Path | None,
    layout: str | None = None,
    targets: str | None = None,
    images: bool = False,
) -> tuple[list[ItemFiles], list[str]]:
    """An item for each set of references, and the names of the estimates that have none.

    With `images`, two files are one multichannel source each. Otherwise each of their channels is a source.
    """
    with _reading():
        true, found = _sides(_tree(references, estimates), _tree(estimates, references), layout, targets)
        mixed = _mixtures(mixtures, list(true)) if mixtures else {}
    if (images or layout == "flat") and not (is_folder(references) or is_folder(estimates)):
        true, found = _unsplit(true), _unsplit(found)
    offered = {_key(name): files for name, files in found.items()}
    enhancement = {file.name.lower() for files in found.values() for file in files} == {ONLY_SOURCE}
    items = []
    for name in sorted(true, key=natural):
        stems = _without_noise(offered.get(_key(name), []), true[name])
        items.append(ItemFiles(name, tuple(true[name]), stems, mixed.get(_key(name)), enhancement))
    wanted = set(map(_key, true))
    return items, [name for name in found if _key(name) not in wanted]


def references_for(references: Path, name: Path, targets: str | None = None) -> list[SourceFile]:
    """The references of the mixture called `name`, in any layout that `evaluate` takes; for `score_stems`.

    `references` may hold `NAME/SOURCE.wav`, `s1/NAME.wav`, `NAME_s1.wav` or `NAME.wav`. It may also be this
    mixture's own folder of sources, or one file with a source per channel.
    """
    if files := source_files(references / name):
        return [SourceFile.named(path) for path in files]
    with _reading():
        tree = Tree(references)
        items = _items_by_name(references, references.stat().st_mtime_ns, targets) if is_folder(references) else {}
        # A mixture may be named from further up than its references are, as in mix_clean/NAME.
        for start in range(len(name.parts)):
            key = _key("/".join(name.parts[start:]))
            if sources := items.get(key) or items.get(MIXTURE_SUFFIX.sub("", key)):
                return sources
        if _holds_sources(references):
            return tree.by_item()[tree.name]
    raise InputError(f"found no audio files for {name} in {references / name} or {references}")


@lru_cache(maxsize=1)
def _items_by_name(root: Path, modified: int, targets: str | None) -> Items:
    """Kept until the folder is `modified`, so that a batch of thousands lists its references once."""
    tree = Tree(root)
    if tree.has_source_folders:
        items = tree.by_source(targets)
    else:
        clips = tree.flat() if _are_clips(tree.by_item().get(tree.name, [])) else {}
        items = clips | tree.suffixed()
    return {_key(name): files for name, files in items.items()}


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})") from error


def _key(name: str) -> str:
    """Systems store an accent as one character or as two."""
    return unicodedata.normalize("NFC", name)


def _tree(root: Path, other: Path) -> Tree:
    """One side, without the other if that lies inside it."""
    return Tree(root, other if root.resolve() in other.resolve().parents else None)


def _sides(references: Tree, estimates: Tree, layout: str | None, targets: str | None) -> tuple[Items, Items]:
    """Of the readings that the two trees allow, the first that puts the most items on both sides."""
    results = estimates.by_item()  # Our own results are by item, whatever the references are.
    if layout == "flat" and is_folder(references.root):
        return _best([references.flat()], [estimates.flat(), results])
    by_source = _is_by_source(references, layout)
    true = references.by_source(targets) if by_source else references.by_item()
    results = _lone_item_matched(true, results, references, estimates)
    true_readings, found_readings = [true], [results]
    if _is_by_source(estimates, layout):
        found_readings.insert(0, estimates.by_source(targets))
    if layout != "by-item":
        found_readings.append(estimates.suffixed())
    if by_source:
        found_readings.append(estimates.flat())
    elif not layout:
        true_readings += [references.suffixed(), references.flat()]
    best, found = _best(true_readings, found_readings)
    if best is true and not (layout or by_source) and _hold_clips(true, results):
        return references.flat(), estimates.flat()
    if (
        found is results
        and _holds_sources(estimates.root)
        and list(found) == [estimates.name]
        and estimates.name in best
    ):
        return {estimates.name: best[estimates.name]}, found  # One item's estimates pick out their own references.
    return best, found


def _best(references: Sequence[Items], estimates: Sequence[Items]) -> tuple[Items, Items]:
    def shared(sides: tuple[Items, Items]) -> int:
        return len(set(map(_key, sides[0])) & set(map(_key, sides[1])))

    return max(((true, found) for true in references for found in estimates), key=shared)


def _lone_item_matched(true: Items, found: Items, references: Tree, estimates: Tree) -> Items:
    """One item's estimates go with the only references, whatever the two folders are called."""
    name = references.name if _holds_sources(references.root) or len(true) != 1 else next(iter(true))
    if _holds_sources(estimates.root) and name in true and name not in found:
        return {name if own == estimates.name else own: files for own, files in found.items()}
    return found


def _holds_sources(path: Path) -> bool:
    return bool(source_files(path)) if is_folder(path) else path.exists()


def _is_by_source(tree: Tree, layout: str | None) -> bool:
    return layout == "by-source" and is_folder(tree.root) if layout else tree.has_source_folders


def _hold_clips(true: Items, found: Items) -> bool:
    """Whether what reads as each item's sources is really unrelated clips, with estimates of the same names."""

    def names_match(name: str) -> bool:
        wanted, offered = ({_key(file.name) for file in side[name]} for side in (true, found))
        return 2 * len(wanted & offered) > len(offered)

    several = [name for name in true if name in found and len(true[name]) > 1]
    return bool(several) and all(names_match(name) and _are_clips(true[name]) for name in several)


def _are_clips(files: Sequence[SourceFile]) -> bool:
    """The sources of one mixture are few, and of one length."""
    if any(STEM_NUMBER.fullmatch(file.name) for file in files):
        return False
    return len(files) > MAX_SOURCES or len({_length(file.path) for file in files} - {None}) > 1


def _length(path: Path) -> int | None:
    try:
        with AudioFile(path) as audio:
            return audio.samples
    except InputError:  # Scoring will name the cause.
        return None


def _unsplit(items: Items) -> Items:
    return {name: [replace(file, split=False) for file in files] for name, files in items.items()}


def _without_noise(estimates: Sequence[SourceFile], references: Sequence[SourceFile]) -> tuple[SourceFile, ...]:
    """A separation's `noise.wav` and `leftover.wav` belong to no source, so each needs a reference of its name."""
    unwanted = {NOISE, LEFTOVER} - {file.name.lower() for file in references}
    return tuple(file for file in estimates if file.split or file.name.lower() not in unwanted)


def _mixtures(path: Path, names: list[str]) -> dict[str, Path]:
    """Item NAME's mixture is NAME.wav, NAME_mix.wav or NAME/mixture.wav. A lone item's may also be the file given."""
    if not is_folder(path):
        if len(names) > 1 or not path.exists():
            cause = f"is one file, but there are {len(names)} items" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}; give --mixtures the folder of mixtures")
        return {_key(name): path for name in names}
    files = {_key(name_under(path, file)): file for file in find_audio(path)}
    found = {MIXTURE_SUFFIX.sub("", name): file for name, file in files.items()} | files
    if len(names) == 1 and "mixture" in found:
        found.setdefault(_key(names[0]), found["mixture"])
    return found
