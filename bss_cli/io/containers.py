"""Opening a file with FFmpeg, and what its container says about time."""

from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from bss_cli.errors import NotAudioError

# These formats hold no audio, but the names of other files. FFmpeg would read those, and wait for a list to grow.
LISTS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub", "webm_dash_manifest"}
MAX_GAP = 600  # seconds; a longer leap in the timestamps may be a clock that was reset


def open_container(path: Path) -> InputContainer:
    """Only ever this one local file, whatever its name or its content points to."""
    options = {"protocol_whitelist": "file", "format_whitelist": ",".join(av.formats_available - LISTS)}
    try:
        return av.open(f"file:{path}", container_options=options)
    except av.ArgumentError as error:
        raise unreadable(path, "it is a playlist or a list of other files, or its header is damaged") from error
    except av.FFmpegError as error:
        raise unreadable(path, "its format is unknown, its header is damaged, or it is a playlist") from error


def unreadable(path: Path, cause: str) -> NotAudioError:
    return NotAudioError(f"{path}: not audio that can be read ({cause})")


def origin(container: InputContainer) -> float | None:
    """The time at which a video's pictures start, or else the earliest of several audio streams."""
    pictures = [video for video in container.streams.video if Disposition.attached_pic not in video.disposition]
    sounds = container.streams.audio if len(container.streams.audio) > 1 else ()
    for streams in (pictures[:1], sounds):
        timed = [(each.start_time, each.time_base) for each in streams]
        if starts := [start * unit for start, unit in timed if start is not None and unit]:
            return float(min(starts))
    return None


def is_hole(container: InputContainer, gap: float) -> bool:
    """Whether a leap in the timestamps is time that passed. A long one must lie inside a file that has one clock."""
    one_clock = not container.format.flags & Flags.ts_discont.value
    return gap < MAX_GAP or (one_clock and gap < (container.duration or 0) / av.time_base)
