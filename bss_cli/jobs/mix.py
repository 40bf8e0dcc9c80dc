"""One mixture, from files to files."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.recorders import Recorder, track_blocks
from bss_cli.core.mixing.rendering import Rendering
from bss_cli.core.mixing.scene import compose
from bss_cli.core.mixing.sources import Source, mixing_rate
from bss_cli.core.runtime.progress import Progress, part_of
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile, AudioWriter, read_filters, write_together
from bss_cli.io.files import digests
from bss_cli.io.mixtures import MixtureFiles
from bss_cli.io.recipes import has_fingerprint, recipe_text
from bss_cli.io.turns import rttm_text
from bss_cli.options.mix import MixOptions
from bss_cli.wording import counted


@dataclass(frozen=True)
class MixJob:
    inputs: Sequence[Path]
    filters: Sequence[Path]
    noise: Path | None
    settled: MixOptions
    files: MixtureFiles
    resume: bool


@dataclass(frozen=True)
class Mixed:
    summary: str | None  # None for a mixture that was already complete
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def run_mix(job: MixJob, progress: Progress) -> Mixed:
    files, fingerprint = job.files, _fingerprint(job)
    if job.resume and has_fingerprint(files.recipe, fingerprint) and files.complete(len(job.inputs)):
        return Mixed(None)
    with ExitStack() as stack:
        paths = dict.fromkeys(path for path in (*job.inputs, job.noise) if path)
        audio = {path: stack.enter_context(AudioFile(path)) for path in paths}
        warnings = [warning for file in audio.values() for warning in file.warnings]
        sources = [Source(str(path), audio[path]) for path in job.inputs]
        measured = _measured(job.filters, mixing_rate(sources, job.settled), warnings) if job.filters else None
        noise = Source(str(job.noise), audio[job.noise]) if job.noise else None
        scene = compose(sources, job.settled, measured, noise, part_of(progress, 0, 0.5))
        count = scene.shape[0]
        with files.staged(count) as place:
            _write_audio(scene, files, place, part_of(progress, 0.5, 1))
            if scene.recorders:
                _write_tracks(scene.recorders, place(files.mixture), [place(path) for path in files.tracks])
            if scene.turns is not None:
                names = [path.stem for path in files.per_source("references", count)]
                place(files.turns).write_bytes(os.fsencode(rttm_text(scene.turns, names, files.name)))
            if scene.labels:
                place(files.labels).write_bytes(json.dumps(scene.labels, indent=2).encode() + b"\n")
            text = recipe_text(files.recipe, files.name, job.inputs, _links(job), scene.recipe, fingerprint)
            place(files.recipe).write_bytes(text.encode())
    return Mixed(_summary(scene), [note for file in audio.values() for note in file.notes] + scene.notes, warnings)


def _fingerprint(job: MixJob) -> str:
    """The same for two jobs that give the same audio."""
    decisive = [job.settled.given(), [digests(path) for path in (*job.inputs, *job.filters, job.noise) if path]]
    return hashlib.sha256(repr(decisive).encode()).hexdigest()[:16]


def _links(job: MixJob) -> dict[str, Path]:
    links = {"filters": job.filters[0].parent if job.filters else None, "noise": job.noise}
    return {key: path for key, path in links.items() if path}


def _measured(paths: Sequence[Path], rate: int, warnings: list[str]) -> Array:
    filters, filter_rate = read_filters(paths, warnings)
    if filter_rate != rate:
        raise InputError(
            f"the filters in {paths[0].parent} are at {filter_rate} Hz, but the mixture is at {rate} Hz; "
            f"--rate {filter_rate} resamples the sources"
        )
    return filters


def _write_audio(scene: Rendering, files: MixtureFiles, place: Callable[[Path], Path], progress: Progress) -> None:
    count, mics, length = scene.shape
    with ExitStack() as stack:

        def writer(path: Path, channels: int, samples: int = length) -> AudioWriter:
            return stack.enter_context(AudioWriter(place(path), scene.rate, channels, samples))

        if scene.filters is not None:
            for k, path in enumerate(files.per_source("filters", count)):
                writer(path, mics, scene.filters.shape[-1]).write(scene.filters[:, k])
        mixture = writer(files.mixture, mics)
        references = [writer(path, mics) for path in files.per_source("references", count)]
        dry = [writer(path, 1) for path in files.per_source("sources", count)]
        background = writer(files.background, mics) if files.has_background else None
        for block in scene.blocks(progress):
            write_together([mixture, *references, *dry], [block.mixture, *block.images, *block.sources[:, None]])
            if background:
                background.write(block.background)


def _write_tracks(recorders: Sequence[Recorder], mixture: Path, paths: Sequence[Path]) -> None:
    with AudioFile(mixture) as written:
        for recorder, path in zip(recorders, paths, strict=True):
            track = recorder.track(written)
            with AudioWriter(path, track.rate, 1, track.samples) as writer:
                for block in track_blocks(track, written):
                    writer.write(block)


def _summary(scene: Rendering) -> str:
    count, mics, samples = scene.shape
    what = f"{counted(mics, 'mic')}, {scene.recipe.mixing} mixing"
    if labels := scene.labels:
        drawn = ", ".join([labels["drawn"]["device"], *labels["features"]])
        what = f"{counted(mics, 'channel')}, a {scene.recipe.mixing} ({drawn})"
    return f"{counted(count, 'source')} on {what}, {samples / scene.rate:.2f} s at {scene.rate} Hz"
