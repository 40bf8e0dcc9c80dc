"""Which talkers the speaker embedding is trained on, and which are kept for the diariser that relies on it."""

from collections.abc import Sequence
from pathlib import Path

import soundfile as sf

from scripts.scenes import talkers_in

MIN_SECONDS = 20  # of a talker in a conversation, who would otherwise say the same words again and again


def split_talkers(folders: Sequence[Path]) -> tuple[list[list[Path]], list[list[Path]]]:
    """The files of each talker, in those two groups."""
    talkers = talkers_in(*folders)
    kept = [files for files in talkers if sum(sf.info(file).duration for file in files) > MIN_SECONDS][::3]
    return [files for files in talkers if files not in kept], kept
