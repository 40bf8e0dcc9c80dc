"""A transcript as text to read, as subtitles, and as SegLST, the JSON that MeetEval reads."""

import json
from collections.abc import Sequence
from pathlib import Path

from bss_cli.core.transcription.lines import SENTENCE_ENDS, Line
from bss_cli.errors import InputError
from bss_cli.io.files import write_text
from bss_cli.io.layout import SEGLST, SUBTITLES, TRANSCRIPT
from bss_cli.wording import clock

BREATH, MAX_PAUSE, MAX_PARAGRAPH = 1.0, 3.0, 60.0  # seconds


def write_transcript(folder: Path, lines: Sequence[Line], recording: str) -> None:
    """The lines are in order of their starts."""
    write_text(folder / TRANSCRIPT, _prose(lines))
    write_text(folder / SUBTITLES, _subtitles(lines))
    segments = [
        {"session_id": recording, "speaker": speaker, "start_time": start, "end_time": stop, "words": text}
        for speaker, start, stop, text in lines
    ]
    write_text(folder / SEGLST, json.dumps(segments, indent=2, ensure_ascii=False) + "\n")


def read_transcript(folder: Path) -> list[Line]:
    try:
        return [
            Line(str(each["speaker"]), float(each["start_time"]), float(each["end_time"]), str(each["words"]))
            for each in json.loads((folder / SEGLST).read_bytes())
        ]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder / SEGLST}: cannot be read for the page ({error!r}); mend it or move it") from error


def _prose(lines: Sequence[Line]) -> str:
    """A paragraph lasts until someone else speaks, but a sentence that goes on through their words stays whole."""
    paragraphs, latest = list[Line](), dict[str, int]()
    for line in lines:
        k = latest.get(line.speaker)
        if k is not None and _goes_on(paragraphs[k], line, interrupted=k < len(paragraphs) - 1):
            paragraphs[k] = paragraphs[k]._replace(stop=line.stop, text=f"{paragraphs[k].text} {line.text}")
        else:
            latest[line.speaker] = len(paragraphs)
            paragraphs.append(line)
    return "\n".join(f"[{clock(each.start)}] {each.speaker}: {each.text}\n" for each in paragraphs)


def _goes_on(paragraph: Line, line: Line, *, interrupted: bool) -> bool:
    if line.start > paragraph.start + MAX_PARAGRAPH or (interrupted and paragraph.text.endswith(SENTENCE_ENDS)):
        return False
    return line.start < paragraph.stop + (BREATH if interrupted else MAX_PAUSE)


def _subtitles(lines: Sequence[Line]) -> str:
    """SubRip. The cues of people who speak at once overlap, and players stack them."""
    return "".join(
        f"{number}\n{_stamp(line.start)} --> {_stamp(line.stop)}\n{line.speaker}: {line.text}\n\n"
        for number, line in enumerate(lines, 1)
    )


def _stamp(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"
