"""One separation, from files to a folder of stems and its reports."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from bss_cli.core.kernels.arrays import spans
from bss_cli.core.pipeline.run import fit_separation
from bss_cli.core.pipeline.separation import Separation, Summary
from bss_cli.core.pipeline.survey.channels import chosen_channels
from bss_cli.core.runtime.progress import Progress, part_of
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.turns import GivenTurns
from bss_cli.errors import InputError
from bss_cli.io.audio import FORMATS
from bss_cli.io.files import write_text
from bss_cli.io.given_turns import turns_for
from bss_cli.io.layout import GIVEN_TURNS, LABELS, LEFTOVER, NOISE, RTTM
from bss_cli.io.matching import references_for
from bss_cli.io.results import Report, changed_files, claimed, earlier_names, save_report, staged, transcript_files
from bss_cli.io.staging import sweep
from bss_cli.io.stems import write_stems
from bss_cli.io.turns import audacity_text, rttm_text
from bss_cli.jobs.extras import Extras
from bss_cli.jobs.fingerprint import contents_of, fingerprint
from bss_cli.jobs.inputs import Opened, find_inputs, opened
from bss_cli.jobs.naming import name_stems, renamed
from bss_cli.jobs.plan import Job
from bss_cli.jobs.resume import Origin, standing_report
from bss_cli.options.limits import MAX_FLAC_CHANNELS, over_limit
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions
from bss_cli.version import __version__
from bss_cli.wording import as_flags, counted

REPORT_FORMAT = 1
ALIGNED = 0.05  # the share of the progress bar that aligning tracks gets
FAINT_STEPS = 100  # integer stems that peak under this many steps are mostly rounding noise


@dataclass(frozen=True)
class Outcome:
    report: Report
    skipped: bool  # an earlier run's stems were kept
    told: list[str]  # what there is to tell the user
    warnings: list[str]
    scores: Report  # of this run, or else empty
    error: str | None  # why the stems could not be scored, or only some of the references


@dataclass(frozen=True)
class Separator:
    """The work of a separating command, to be called on each job in any process."""

    files: FileOptions
    request: Request
    tell: Callable[[str], None] | None = None  # takes notes as they arise, in place of `Outcome.told`

    def __call__(self, job: Job, progress: Progress) -> Outcome:
        files, told = self.files, list[str]()
        tell, folder = self.tell or told.append, job.base / files.output / job.name
        inputs = find_inputs(job, files)
        references = references_for(job.base / files.references, job.name) if files.references else []
        turns = turns_for(job.base / files.turns, job.name) if files.turns else None
        with claimed(folder, lambda: tell(f"waiting for another run that is writing to {folder}")):
            started = time.perf_counter()
            with opened(inputs, files, part_of(progress, 0, ALIGNED)) as read:
                tell(_described(read.recording))
                self._check(read.recording)
                contents = contents_of(inputs)
                identity = fingerprint(contents, self.request, files, read, turns)
                origin = Origin.of(inputs.tracks[0], contents, read.files[0].time_reference, folder)
                is_own = partial(origin.is_in, folder=folder, base=job.base)
                if report := (kept := standing_report(folder, files, identity, read.recording, is_own)):
                    sweep(folder)
                    tell("already separated, so it is skipped")
                    if changed := ", ".join(changed_files(folder)):
                        tell(f"the changes to {changed} in {folder} are kept; --overwrite would undo them")
                else:
                    given = GivenTurns.of(turns.turns, read.recording.seconds) if turns else None
                    separation = fit_separation(read.timeline, self.request, read.known, progress, given)
                    for line in (*_track_lines(separation, read), _choice(separation)):
                        tell(line)
                    aside = earlier_names(folder, transcript_files(folder))
                    with staged(folder, overwrite=files.overwrite, aside=aside) as stage:
                        summary, stems, gain = self._write(job, separation, read, stage, progress)
                        if turns:  # They may be the edited turns.txt that this result replaces.
                            (stage / f"{GIVEN_TURNS}{turns.extension}").write_bytes(turns.content)
                        report = _report(job, read, summary, stems)
                        report |= {"start": files.start or 0, "encoding": files.format, "gain": gain}
                        report |= {"fingerprint": identity, "origin": asdict(origin)}
                        report |= {"seconds": round(time.perf_counter() - started, 3)}
                        save_report(stage, report)
                    for note in report["notes"]:
                        tell(note)
                    if aside:
                        tell(f"the transcript of the earlier stems is kept as {', '.join(aside.values())}")
                report, scores, error = Extras(job.name, folder, files, read, references).add_to(report)
        # Scoring reads the recording too, and would warn of the same damage again.
        others = [warning for warning in scores.get("warnings", []) if not warning.endswith(tuple(read.warnings))]
        return Outcome(report, kept is not None, told, report.get("warnings", []) + others, scores, error)

    def _check(self, recording: Recording) -> None:
        chosen_channels(recording, self.request.options.channel_numbers)
        self._check_width(recording.channels if self.request.options.stems == "images" else 1)

    def _check_width(self, channels: int) -> None:
        if self.files.format == "flac" and channels > MAX_FLAC_CHANNELS:
            raise InputError(over_limit(f"{channels} channels", f"{MAX_FLAC_CHANNELS} in FLAC", "use --format pcm24"))

    def _write(
        self, job: Job, separation: Separation, read: Opened, stage: Path, progress: Progress
    ) -> tuple[Summary, list[Path], float]:
        """Write the stems, which get their names only once the last block has shown which is loudest."""
        encoding, recording = self.files.format, read.recording
        unnamed = [stage / f".{index}" for index in range(separation.stems)]
        shape = (recording.rate, separation.widths, recording.samples)
        self._check_width(max(separation.widths))
        gain, peak = write_stems(unnamed, separation.blocks(progress), *shape, encoding, read.time_reference)
        summary = separation.summary()
        names, warnings = name_stems(self.files.names, summary, read.tracks)
        if summary.turns is not None:
            write_text(stage / RTTM, rttm_text(summary.turns, names, job.name.name))
            write_text(stage / LABELS, audacity_text(summary.turns, names))
        if separation.stems > separation.sources:
            names.append(NOISE)
        extension = "flac" if encoding == "flac" else "wav"
        stems = [
            unnamed[index].replace(stage / f"{name}.{extension}")
            for index, name in zip(separation.order(), names, strict=True)
        ]
        if left := summary.leftover:
            blocks = (left.read(*span)[None] for span in spans(left.samples, left.piece))
            write_stems(
                [stage / f"{LEFTOVER}.{extension}"], blocks, left.rate, [1], left.samples, encoding, read.time_reference
            )
        notes = [*read.notes, *map(as_flags, summary.notes)]
        warnings = [
            *read.warnings,
            *(renamed(as_flags(each), summary.names, names) for each in summary.warnings),
            *warnings,
        ]
        if gain < 1:
            notes.append(f"every stem has a gain of {gain:.4g}, so that {encoding} does not clip")
            if rows := summary.findings.get("unmixing"):
                summary.findings["unmixing"] = [[gain * weight for weight in row] for row in rows]
        if encoding != "float32" and peak < FAINT_STEPS * 2.0 ** (1 - FORMATS[encoding][1]):
            notes.append(f"the stems peak at {peak:.2g}, too faint for {encoding}; float32 would keep them")
        return replace(summary, notes=notes, warnings=warnings), stems, gain


def _described(recording: Recording) -> str:
    channels = counted(recording.channels, "channel")
    return f"read {recording.seconds:.2f} s ({recording.samples} samples), {channels} at {recording.rate} Hz"


def _track_lines(separation: Separation, read: Opened) -> Iterator[str]:
    for track in separation.fitted.roles.tracks:
        files = ", ".join(dict.fromkeys(read.tracks[k].name for k in track.channels))
        yield f"{track.name}{f' ({files})' * (len(set(read.tracks)) > 1)}: {track.role}"


def _choice(separation: Separation) -> str:
    method, reason = separation.fitted.roles.method, separation.fitted.roles.reason
    frame = f" with {ms:g} ms frames" if (ms := separation.resolved.get("frame_ms")) else ""
    return f"auto chose {method}{frame}: {reason}" if reason else f"{method}{frame}"


def _report(job: Job, read: Opened, summary: Summary, stems: Sequence[Path]) -> Report:
    recording, sources, noise = read.recording, stems[: len(summary.channels)], stems[len(summary.channels) :]
    given = {job.base / path: str(path) for path in job.inputs}
    alignment = [
        {"file": given[file.path], **({"stream": file.stream} if file.stream_count > 1 else {}), **asdict(each)}
        for file, each in zip(read.files, read.timeline.alignments, strict=False)
    ]
    return {
        "format": REPORT_FORMAT,
        "version": __version__,
        "input": job.label,
        "tracks": [str(path) for path in job.inputs] if len(job.inputs) > 1 else None,
        "alignment": alignment or None,
        "sample_rate": recording.rate,
        "channels": recording.channels,
        "samples": recording.samples,
        "method": summary.method,
        "reason": summary.reason,
        "options": summary.options,
        "iterations": summary.iterations,
        "converged": summary.converged,
        "outputs": [
            {"file": stem.name, "channel": channel, "bytes": stem.stat().st_size}
            for stem, channel in zip(sources, summary.channels, strict=True)
        ],
        "count_probability": summary.count_probability,
        "noise": noise[0].name if noise else None,
        "leftover": _leftover(summary, stems[0].suffix),
        "roles": summary.roles,
        "turns": None if summary.turns is None else RTTM,
        "notes": summary.notes,
        "warnings": summary.warnings,
        **summary.findings,
        "cost": summary.cost,
    }


def _leftover(summary: Summary, extension: str) -> Report | None:
    return {"file": LEFTOVER + extension, "times": summary.leftover.times} if summary.leftover else None
