"""One transcription, from a folder of stems to the transcript beside them."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bss_cli.core.runtime.progress import Progress
from bss_cli.core.runtime.threads import usable_cores
from bss_cli.core.transcription.lines import Line, lines_of
from bss_cli.core.transcription.passages import Passage, Speech, find_turns, pack
from bss_cli.errors import InputError, KeptError, OptionError, UsageError
from bss_cli.io.audio import AudioFile
from bss_cli.io.files import digest, joined
from bss_cli.io.layout import LABELS, MARK, PAGE, RTTM, TRANSCRIPTS, is_folder, natural
from bss_cli.io.reports.page.transcript import with_transcript
from bss_cli.io.results import (
    Report,
    changed_files,
    claimed,
    earlier_names,
    own_files,
    read_report,
    save_report,
    staged,
)
from bss_cli.io.staging import sweep
from bss_cli.io.transcripts import write_transcript
from bss_cli.io.turns import read_turns, rttm_field
from bss_cli.io.whisper import Whisper, require_whisper
from bss_cli.options.declare import shown
from bss_cli.options.transcribe import TranscribeOptions
from bss_cli.wording import counted

LANGUAGE_PASSAGES = 3  # the fullest ones, from which the language is detected
SURE_OF_LANGUAGE = 0.5


@dataclass(frozen=True)
class Outcome:
    skipped: bool
    warnings: list[str]


def plan(options: TranscribeOptions) -> list[Path]:
    """The folders of results, each once."""
    require_whisper()
    folders = list({folder.resolve(): folder for path in options.results for folder in _results_in(path)}.values())
    if not (options.overwrite or options.resume) and (used := list(filter(_transcript_in, folders))):
        others = f", and in {len(used) - 1} more" if len(used) > 1 else ""
        raise UsageError(
            f"there is already a transcript in {used[0]}{others}; "
            "--overwrite transcribes again, and --resume keeps the complete ones"
        )
    return folders


def _results_in(path: Path) -> list[Path]:
    if not is_folder(path):
        if not os.path.lexists(path):
            raise InputError(f"{path}: no such folder")
        raise InputError(f"{path} is a file; separate a recording first, and give the folder of its stems")
    found = []
    for here, folders, files in os.walk(path):
        folders[:] = sorted((name for name in folders if not name.startswith(".")), key=natural)
        if MARK in files or read_report(Path(here)):
            found.append(Path(here))
    if not found:
        raise InputError(f"found no result of bss separate in {path}; separate the recordings first")
    return found


def _transcript_in(folder: Path) -> list[str]:
    return [name for name in TRANSCRIPTS if os.path.lexists(folder / name)]


class Transcriber:
    """To be called on each folder. The model is loaded once, and only if there is something to transcribe."""

    def __init__(self, options: TranscribeOptions, note: Callable[[str], None]) -> None:
        self._options, self._note = options, note
        self._model = str(Path(options.model).resolve() if is_folder(Path(options.model)) else options.model)

    @cached_property
    def _whisper(self) -> Whisper:
        options, cores = self._options, usable_cores()
        whisper = Whisper(options.model, options.device, min(options.jobs or cores, cores), self._note)
        if options.language and options.language not in whisper.languages:
            known = ", ".join(sorted(whisper.languages))
            raise OptionError("language", f"{shown(options.language)} is not a code that this model knows: {known}")
        return whisper

    def __call__(self, folder: Path, progress: Progress) -> Outcome:
        def tell(note: str) -> None:
            self._note(f"{folder}: {note}")

        with claimed(folder, lambda: tell("waiting for another run that is writing there")):
            if not (report := read_report(folder)):
                raise InputError("the separation is unfinished; bss separate --resume finishes it")
            stems = _stems_digest(folder, report)
            if not self._options.overwrite and self._stands(folder, report, stems):
                sweep(folder)
                tell("already transcribed, so it is skipped")
                return Outcome(True, report["transcript"].get("warnings", []))
            self._edits_to_set_aside(folder)
            lines, language, warnings = self._recognise(folder, report, tell, progress)
            record = {"model": self._model, "language": language, "stems": stems, "warnings": warnings}
            self._write(folder, report | {"transcript": record}, lines, tell)
        return Outcome(False, warnings)

    def _stands(self, folder: Path, report: Report, stems: str) -> bool:
        record, options = report.get("transcript") or {}, self._options
        same_run = (record.get("stems"), record.get("model")) == (stems, self._model)
        same_language = options.language is None or record.get("language") in (options.language, None)
        return same_run and same_language and len(_transcript_in(folder)) == len(TRANSCRIPTS)

    def _edits_to_set_aside(self, folder: Path) -> dict[str, str]:
        """A transcript that the user has changed or written stays, or with `overwrite` is kept under another name."""
        untouched = own_files(folder).difference(changed_files(folder, TRANSCRIPTS))
        if not (edited := [name for name in _transcript_in(folder) if name not in untouched]):
            return {}
        if not self._options.overwrite:
            raise KeptError(
                f"the transcript needs redoing, but stays, since you have changed {', '.join(edited)}; "
                "--overwrite makes a new one, and keeps yours under another name"
            )
        return earlier_names(folder, TRANSCRIPTS)

    def _recognise(
        self, folder: Path, report: Report, tell: Callable[[str], None], progress: Progress
    ) -> tuple[list[Line], str | None, list[str]]:
        """The lines, the language, and any warnings."""
        files = [folder / output["file"] for output in report["outputs"]]
        names, lines, warnings = [file.stem for file in files], list[Line](), list[str]()
        if changed_files(folder, [LABELS]):
            warnings.append(f"your changes to {LABELS} are not used until you give it to bss separate, with --turns")
        with ExitStack() as stack:
            stems = [Speech(stack.enter_context(AudioFile(file))) for file in files]
            if report.get("turns"):
                turns = read_turns(folder / RTTM, names)
            else:
                turns = find_turns(stems, one_mic=len({output["channel"] for output in report["outputs"]}) == 1)
            passages = [passage for source, stem in enumerate(stems) for passage in pack(stem, source, turns)]
            language = self._options.language or self._detect_language(passages, tell, warnings)
            for done, passage in enumerate(passages if language else [], 1):
                lines += lines_of(passage, self._whisper.words(passage.audio(), language), names[passage.source])
                progress(done / len(passages))
        tell(", ".join(f"{name} has {counted(sum(line.speaker == name for line in lines), 'line')}" for name in names))
        if not lines:
            warnings.append("no speech was found, so the transcript is empty")
        return sorted(lines, key=lambda line: line.start), language or None, warnings

    def _detect_language(self, passages: Sequence[Passage], tell: Callable[[str], None], warnings: list[str]) -> str:
        fullest = sorted(passages, key=lambda passage: -passage.edges[-1, 1])
        if not (found := self._whisper.language_of((passage.audio() for passage in fullest), LANGUAGE_PASSAGES)):
            return ""
        language, probability = found
        if probability < SURE_OF_LANGUAGE:
            warnings.append(
                f"the language is taken to be {language}, but only at {probability:.0%}; --language sets it"
            )
        else:
            tell(f"the language is {language}")
        return language

    def _write(self, folder: Path, report: Report, lines: Sequence[Line], tell: Callable[[str], None]) -> None:
        aside, own = self._edits_to_set_aside(folder), own_files(folder)  # the user may have gone on editing meanwhile
        page = None
        if PAGE in own and not changed_files(folder, [PAGE]):
            page = with_transcript((folder / PAGE).read_bytes(), lines)
        with staged(folder, kept=own, overwrite=self._options.overwrite, aside=aside) as stage:
            write_transcript(stage, lines, rttm_field(folder.resolve().name))
            save_report(stage, report)
            if page:
                (stage / PAGE).write_bytes(page)
        if aside:
            tell(f"the transcript that you changed is kept as {', '.join(aside.values())}")
        if PAGE in own and not page:
            tell(
                f"{PAGE} cannot take the transcript; delete it, and bss separate --resume --html draws one that has it"
            )


def _stems_digest(folder: Path, report: Report) -> str:
    """Of all that a transcript is made from."""
    names = [output["file"] for output in report["outputs"]] + [RTTM] * bool(report.get("turns"))
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise InputError(
            f"{missing[0]} is missing; bss separate --resume writes it again, and its --names option names the speakers"
        )
    return joined(digest(folder / name) for name in names)
