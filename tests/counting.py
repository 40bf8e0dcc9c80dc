from bss_cli.core.signal.recording import ArrayRecording


class Counted(ArrayRecording):
    """It counts the samples that are read."""

    taken = 0

    def _read(self, start, stop):
        self.taken += stop - start
        return super()._read(start, stop)
