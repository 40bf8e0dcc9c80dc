"""Sets of files that are written in a hidden folder, and take their final names only when all are complete."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bss_cli.core.runtime.threads import uninterrupted
from bss_cli.io.files import PARTIAL


@contextmanager
def stage_in(folder: Path, prefix: str = "") -> Iterator[Path]:
    """A hidden folder that lasts for the block. Hold the lock on its results, since earlier stages are swept away."""
    stage = folder / f".{prefix}{os.urandom(6).hex()}{PARTIAL}"
    try:
        sweep(folder, prefix)
        stage.mkdir(parents=True)
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def sweep(folder: Path, prefix: str = "") -> None:
    """Remove what a killed run left."""
    for path in folder.glob(f".{prefix}*{PARTIAL}"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def move_in(staged: Mapping[Path, Path], outdated: Iterable[Path]) -> None:
    """Remove the `outdated` files, then give each final path its staged file, both in order. Ctrl-C waits for it."""

    def move() -> None:
        for final, new in staged.items():
            new.stat()  # all is here, before anything goes
            final.parent.mkdir(exist_ok=True)
        for path in outdated:
            path.unlink(missing_ok=True)
        for final, new in staged.items():
            new.replace(final)

    uninterrupted(move)
