"""Audio that is costly to compute and will be read again, kept where it cannot fill the memory."""

import weakref
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.errors import InputError

MAX_HELD = 1 << 25  # bytes in memory; more go to a nameless temporary file


class Spooled(Derived):
    """Consecutive `blocks`, in single precision, in place of the recording that they were made from."""

    def __init__(self, blocks: Iterable[Array], like: Recording) -> None:
        super().__init__(like)
        self._file, self._lock = SpooledTemporaryFile(MAX_HELD), Lock()  # noqa: SIM115, since it lives as long as this
        weakref.finalize(self, self._file.close)
        try:
            for block in blocks:
                self._file.write(np.ascontiguousarray(block.T, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise InputError(f"cannot keep the audio in TMPDIR ({error.strerror}); set it to a larger disk") from error

    def _read(self, start: int, stop: int) -> Array:
        stride = self.channels * np.float32().nbytes
        with self._lock:
            self._file.seek(start * stride)
            stored = self._file.read((stop - start) * stride)
        return np.frombuffer(stored, np.float32).reshape(-1, self.channels).T.astype(float, order="C")
