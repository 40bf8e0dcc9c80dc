"""One separation, from files to a folder of stems and its reports."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bss_cli.core.pipeline.prepare.survey import check_size
from bss_cli.core.pipeline.run import Separation, Summary, fit_separation
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.signal.recording import Recording
from bss_cli.errors import InputError, UsageError
from bss_cli.io.audio import FORMATS
from bss_cli.io.layout import PAGE, REPORT, source_name, sources_for
from bss_cli.io.results import Report, is_complete, own_files, read_report, staged, sweep
from bss_cli.io.stems import write_stems
from bss_cli.jobs.inputs import find_inputs, fingerprint, opened
from bss_cli.jobs.plan import Job
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions
from bss_cli.version import __version__

REPORT_FORMAT = 1
FAINT_STEPS = 100  # integer stems that peak under this many steps are mostly rounding noise


@dataclass(frozen=True)
class Outcome:
    report: Report
    skipped: bool  # an earlier run's stems were kept
    told: list[str]  # what there is to tell the user


@dataclass(frozen=True)
class Separator:
    """The work of a separating command, to be called on each job in any process."""

    files: FileOptions
    request: Request
    tell: Callable[[str], None] | None = None  # takes notes as they arise, in place of `Outcome.told`

    def __call__(self, job: Job, progress: Progress) -> Outcome:
        started, files = time.perf_counter(), self.files
        told: list[str] = []
        tell, folder = self.tell or told.append, job.base / files.output / job.name
        inputs = find_inputs(job, files)
        references = sources_for(job.base / files.references, job.name) if files.references else []
        with opened(inputs) as (recording, known, notes):
            tell(_described(recording))
            check_size(recording)
            identity = fingerprint(inputs, self.request, files.format)
            if kept := self._still_good(folder, identity):
                sweep(folder)
                tell("already separated, so it is skipped")
                return Outcome(self._with_extras(kept, folder, inputs.tracks, references, job), True, told)
            separation = fit_separation(recording, self.request, known, progress)
            tell(_choice(separation.summary()))
            names = [source_name(k) for k in range(1, separation.sources + 1)]
            with staged(folder, [*names, REPORT]) as stage:
                summary, gain = self._write(separation, recording, [stage / name for name in names], progress)
                report = _report(job, recording, replace(summary, notes=notes + summary.notes), stage, names)
                report |= {"encoding": files.format, "gain": gain, "fingerprint": identity}
                _save(stage, report := report | {"seconds": round(time.perf_counter() - started, 3)})
        for note in report["notes"]:
            tell(note)
        return Outcome(self._with_extras(report, folder, inputs.tracks, references, job), False, told)

    def _still_good(self, folder: Path, identity: str) -> Report | None:
        """The report of earlier results that can stand. Hours may have passed since the plan, so look again."""
        if self.files.overwrite or not (report := read_report(folder)):
            return None
        if report.get("fingerprint") == identity and is_complete(folder, report):
            return report
        if not self.files.resume:
            raise UsageError(f"another run has written to {folder} since this one began; --overwrite replaces that")
        return None

    def _write(
        self, separation: Separation, recording: Recording, paths: Sequence[Path], progress: Progress
    ) -> tuple[Summary, float]:
        """Write the stems, which get their numbers only once the last block has shown which is loudest."""
        encoding = self.files.format
        channels = recording.channels if self.request.options.stems == "images" else 1
        unnumbered = [path.with_name(f"{index}.wav") for index, path in enumerate(paths)]
        blocks = separation.blocks(progress)
        gain, peak = write_stems(unnumbered, blocks, recording.rate, channels, recording.samples, encoding)
        for index, path in zip(separation.order(), paths, strict=True):
            unnumbered[index].replace(path)
        summary = separation.summary()
        if gain < 1:
            summary.notes.append(f"every stem has a gain of {gain:.4g}, so that {encoding} does not clip")
            if rows := summary.findings.get("unmixing"):
                summary.findings["unmixing"] = [[gain * weight for weight in row] for row in rows]
        if encoding != "float32" and peak < FAINT_STEPS * 2.0 ** (1 - FORMATS[encoding][1]):
            summary.notes.append(f"the stems peak at {peak:.2g}, too faint for {encoding}; float32 would keep them")
        return summary, gain

    def _with_extras(
        self, report: Report, folder: Path, mixture: Sequence[Path], references: Sequence[Path], job: Job
    ) -> Report:
        """Add scores and the page to stems that are in place, so that a failure here costs no separation."""
        if not (references or self.files.html):
            return report
        stems, earlier = [folder / output["file"] for output in report["outputs"]], report
        if references:
            from bss_cli.io.reports.as_json import scores_json
            from bss_cli.jobs.evaluate_item import score_stems

            channels = [output["channel"] for output in report["outputs"]]
            try:
                item = score_stems(job.name.as_posix(), references, stems, channels, mixture, self.files)
            except InputError as error:
                raise InputError(f"separated, but not scored: {error}") from error
            report = report | {"scores": scores_json(item)}
        own = own_files(folder)
        paged = self.files.html or PAGE in own  # a page that is there must show the new scores too
        if report != earlier or (paged and PAGE not in own):
            with staged(folder, [REPORT, PAGE] if paged else [REPORT], kept=own) as stage:
                _save(stage, report)
                if paged:
                    from bss_cli.io.reports.as_html import separation_html

                    page = separation_html(report, mixture, stems, folder)
                    (stage / PAGE).write_bytes(page.encode(errors="backslashreplace"))
        return report


def _described(recording: Recording) -> str:
    channels = f"{recording.channels} channel{'s' * (recording.channels > 1)}"
    return f"read {recording.seconds:.2f} s ({recording.samples} samples), {channels} at {recording.rate} Hz"


def _choice(summary: Summary) -> str:
    frame = f" with {ms:g} ms frames" if (ms := summary.options.get("frame_ms")) else ""
    return f"auto chose {summary.method}{frame}: {summary.reason}" if summary.reason else f"{summary.method}{frame}"


def _report(job: Job, recording: Recording, summary: Summary, stage: Path, names: Sequence[str]) -> Report:
    return {
        "format": REPORT_FORMAT,
        "version": __version__,
        "input": job.label,
        "tracks": [str(path) for path in job.inputs] if len(job.inputs) > 1 else None,
        "sample_rate": recording.rate,
        "channels": recording.channels,
        "samples": recording.samples,
        "method": summary.method,
        "reason": summary.reason,
        "options": summary.options,
        "iterations": summary.iterations,
        "converged": summary.converged,
        "outputs": [
            {"file": name, "channel": channel, "bytes": (stage / name).stat().st_size}
            for name, channel in zip(names, summary.channels, strict=True)
        ],
        "notes": summary.notes,
        **summary.findings,
        "cost": summary.cost,
    }


def _save(stage: Path, report: Report) -> None:
    # A file name that is not valid Unicode comes out as the JSON escape that reads back as the same name.
    text = json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    (stage / REPORT).write_bytes(text.encode(errors="backslashreplace"))
