"""Scores and the page, added to stems that are already in place, so that a failure here costs no separation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bss_cli.core.signal.section import section
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from bss_cli.io.layout import PAGE
from bss_cli.io.matching import SourceFile
from bss_cli.io.results import Report, own_files, save_report, staged
from bss_cli.io.stems import write_copy
from bss_cli.jobs.inputs import Opened
from bss_cli.options.separate_files import FileOptions
from bss_cli.wording import as_flags


@dataclass(frozen=True)
class Extras:
    name: Path  # of the job
    folder: Path
    files: FileOptions
    read: Opened
    references: Sequence[SourceFile]

    def add_to(self, report: Report) -> tuple[Report, Report, str | None]:
        """The new report, the scores if there are any, and why any are lacking. The page is written either way."""
        own = own_files(self.folder)
        paged = self.files.html or PAGE in own  # a page that is there must show the new scores too
        lacks_page = paged and PAGE not in own
        if not (self.references or lacks_page):
            return report, {}, None
        stems, earlier = [self.folder / output["file"] for output in report["outputs"]], report
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as folder:
            scratch = Path(folder)
            mixture = self._mixture(scratch)
            scores, error = self._scores(report, stems, mixture, scratch) if self.references else ({}, None)
            if scores:
                report = report | {"scores": scores}
            if report != earlier or lacks_page:
                with staged(self.folder, kept=own) as stage:
                    save_report(stage, report)
                    if paged:
                        from bss_cli.io.reports.as_html import write_separation_page

                        write_separation_page(report, mixture, self.folder, stage)
        return report, scores, error

    def _mixture(self, scratch: Path) -> Sequence[Path]:
        """Files that hold the recording as it was separated."""
        if self.read.altered:
            return [write_copy(scratch / "recording.wav", self.read.recording)]
        return list(dict.fromkeys(self.read.tracks))

    def _scores(
        self, report: Report, stems: Sequence[Path], mixture: Sequence[Path], scratch: Path
    ) -> tuple[Report, str | None]:
        from bss_cli.core.scoring.checks import MissingError
        from bss_cli.io.reports.as_json import scores_json
        from bss_cli.jobs.evaluate_item import score_stems

        channels = [output["channel"] for output in report["outputs"]]
        try:
            references = [self._cut(file, scratch / f"{k}.wav") for k, file in enumerate(self.references)]
            score = partial(score_stems, self.name.as_posix(), references, stems, channels, mixture, self.files)
            try:
                return scores_json(score()), None
            except MissingError as error:
                item = score(allow_fewer=True)
                return scores_json(item), f"separated, but no stem is left for {', '.join(item.missing)}: {error}"
        except InputError as error:
            return {}, f"separated, but not scored: {as_flags(str(error))}"

    def _cut(self, reference: SourceFile, path: Path) -> SourceFile:
        """The part of a reference that was separated, unless it has been cut to that already."""
        if not (self.files.start or self.files.duration):
            return reference
        with AudioFile(reference.path) as whole:
            if whole.samples == self.read.recording.samples:
                return reference
            return replace(reference, path=write_copy(path, section(whole, self.files.start, self.files.duration)))
