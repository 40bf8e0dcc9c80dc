"""The real `bss`, held midway through writing recording `b` so that a test can kill it there.

It stalls while the file that STALL names exists, and first puts its process id in that file.
Run it as a script, or have a Dask worker preload it.
"""

import os
import time
from pathlib import Path

from bss_cli.cli import main
from bss_cli.io import audio


def write_and_stall(writers, blocks, write=audio.write_together):
    write(writers, blocks)
    gate = Path(os.environ["STALL"])
    if Path(os.fsdecode(writers[0]._file.name)).parent.parent.name == "b" and gate.exists():
        gate.write_text(str(os.getpid()))
        while gate.exists():
            time.sleep(0.01)


audio.write_together = write_and_stall

if __name__ == "__main__":
    main()
