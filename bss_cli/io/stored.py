"""What the two readers of audio files share."""

import threading
from pathlib import Path
from typing import Any

from bss_cli.core.signal.recording import Recording


class StoredAudio(Recording):
    """Samples in an open file, and what there is to say about how they were read."""

    _file: Any
    time_reference: int | None = None  # BWF: the first sample's place, in samples since midnight
    stream, stream_count = 1, 1  # which of the file's audio streams this is, from 1

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def close(self) -> None:
        with self._lock:  # after an error or Ctrl-C, another thread may still be reading
            self._file.close()

    def warn_cut_short(self) -> None:
        self.warnings.append(
            f"{self.path.name} is cut short at {self.seconds:.2f} s, and is read that far; look for a complete copy"
        )
