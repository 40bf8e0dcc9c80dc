"""What a command prints: results on stdout; notes, warnings, errors and a progress bar on stderr."""

import errno
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
READER_GONE = (errno.EPIPE, errno.EINVAL, errno.EBADF)  # as after `| head -1`; Windows says EINVAL
CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


class Terminal:
    """`quiet` drops notes and the bar. Lines printed while the bar shows go above it."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bar: Any = None

    def result(self, text: str) -> None:
        self._print(text, err=False)

    def note(self, text: str) -> None:
        if not self._quiet:
            self._print(text, err=True)

    def warning(self, text: str) -> None:
        self._print(f"warning: {text}", err=True)

    def error(self, text: str) -> None:
        self._print(f"error: {text}", err=True)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[float], None]]:
        """A function for any thread to call with the share that is done. The bar shows on a terminal only."""
        if self._quiet or not sys.stderr.isatty():
            yield lambda done: None
            return
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would keep workers from being forked
        tqdm.set_lock(lock := threading.RLock())  # its own lock would import multiprocessing
        bar = tqdm(desc=label, total=1, bar_format=BAR, leave=False, miniters=0, smoothing=0.05, dynamic_ncols=True)

        def advance(done: float) -> None:
            with lock:
                bar.update(max(min(done, 1) - bar.n, 0))

        with bar:
            self._bar = bar
            try:
                yield advance
            finally:
                self._bar = None

    def _print(self, text: str, *, err: bool) -> None:
        """File names may hold control codes, or characters that the terminal's encoding lacks: those are escaped."""
        stream = sys.stderr if err else sys.stdout
        encoding = stream.encoding or "utf-8"
        shown = text.translate(CONTROLS).encode(encoding, "backslashreplace").decode(encoding)
        with nullcontext() if self._bar is None else self._bar.external_write_mode():
            try:
                click.echo(shown, err=err)
            except OSError as error:
                if error.errno not in READER_GONE:
                    raise
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), stream.fileno())  # the work goes on, unheard


def replace_closed_streams() -> None:
    """A stream that was closed at the start is None, and the next file to be opened would take its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
