"""Which mixtures a `mix` command makes, from which files. Anything in their way is found here, before any work."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bss_cli.core.mixing.drawing import settle, stream
from bss_cli.errors import InputError, OptionError, UsageError
from bss_cli.io.layout import find_audio, is_folder, sources_for
from bss_cli.io.mixtures import MixtureFiles
from bss_cli.jobs.mix import MixJob
from bss_cli.options.limits import MAX_SOURCES, over_limit
from bss_cli.options.mix import MixOptions
from bss_cli.options.mix_files import MixFileOptions

Draw = tuple[str, list[Path], MixOptions]  # a mixture's name, sources and options


def plan_mixtures(options: MixOptions, files: MixFileOptions) -> tuple[list[MixJob], list[str]]:
    """The jobs, and notes on how they were drawn."""
    found = [_audio_in(path, files.output) for path in files.inputs]
    inputs = [path for paths in found for path in paths]
    draws: Iterable[Draw] = [(files.name, inputs, options)]
    notes = []
    if files.count:
        talkers = _talkers(found) if len(found) > 1 and all(map(is_folder, files.inputs)) else _talkers_below(inputs)
        notes.append(_describe(talkers))
        if (spare := MixtureFiles(files.output, _numbered(files.name, files.count + 1)).mixture).exists():
            notes.append(f"{spare} and any after it are from an earlier, larger set, and stay as they are")
        draws = _draws(talkers, options, files)
    elif len(inputs) > MAX_SOURCES:
        raise UsageError(over_limit(f"{len(inputs)} files", f"{MAX_SOURCES} sources", "to draw some, add --count"))
    elif files.sources not in (None, len(inputs)):
        raise OptionError(
            "sources", f"is {files.sources}, but there are {len(inputs)} files; to draw some, add --count"
        )
    noises = [path for given in files.noise for path in _audio_in(given, files.output)]
    jobs = [_job(draw, noises, files) for draw in draws]
    _refuse_collisions(jobs, {*inputs, *noises, *(path for job in jobs for path in job.filters)}, files)
    return jobs, notes


def _job(draw: Draw, noises: Sequence[Path], files: MixFileOptions) -> MixJob:
    name, inputs, options = draw
    settled = settle(options, len(inputs))
    return MixJob(
        inputs=inputs,
        filters=sources_for(files.filters, Path(name)) if files.filters else [],
        noise=noises[int(stream(settled.seed, "noise file").integers(len(noises)))] if noises else None,
        settled=settled,
        files=MixtureFiles(
            files.output,
            name,
            has_turns=bool(settled.turns) or settled.simulated,
            has_background=bool(noises) or settled.simulated,
            simulated=settled.simulated,
            recorders=settled.mic_count(len(inputs)) if settled.has_recorders else 0,
        ),
        resume=files.resume,
    )


def _audio_in(path: Path, output: Path) -> list[Path]:
    if not is_folder(path):
        return [path]
    if os.path.realpath(path) == os.path.realpath(output):
        raise OptionError("output", f"{output} is also an input, so mixtures would become sources; choose another")
    if not (found := list(find_audio(path, leave_out=output))):
        raise InputError(f"found no audio files in {path}")
    return found


def _talkers_below(paths: Sequence[Path]) -> list[list[Path]]:
    """The files of each talker: where the paths first part, each folder is a talker, and so is each loose file."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100, which would follow links
    depth = next((k for k, names in enumerate(zip(*parts, strict=False)) if len(set(names)) > 1), 0)
    branches = defaultdict(list)
    for path, names in zip(paths, parts, strict=True):
        branches[names[: depth + 1]].append(path)
    return _talkers(branches.values())


def _talkers(groups: Iterable[list[Path]]) -> list[list[Path]]:
    """The groups, with a file that is named or linked twice kept once."""
    first: dict[str, tuple[int, Path]] = {}
    for talker, paths in enumerate(groups):
        for path in paths:
            first.setdefault(os.path.realpath(path), (talker, path))
    talkers = defaultdict(list)
    for talker, path in first.values():
        talkers[talker].append(path)
    return list(talkers.values())


def _describe(talkers: list[list[Path]]) -> str:
    total = sum(map(len, talkers))
    if total == len(talkers):
        return f"drawing from {total} files, each taken for a talker of its own"
    return f"drawing from {total} files of {len(talkers)} talkers, told apart by their folders"


def _draws(talkers: list[list[Path]], options: MixOptions, files: MixFileOptions) -> Iterator[Draw]:
    """Mixture k depends on the corpus, the seed and k alone, so a higher count leaves it as it was."""
    weights = files.source_counts(options)
    sources = max(weights) if files.sources else min(weights)  # a small corpus limits the default, with no error
    if sources > len(talkers):
        raise InputError(
            f"a mixture of {sources} sources needs {sources} talkers, but the inputs hold {len(talkers)}; "
            "give each talker a folder, side by side"
        )
    counts = [count for count in weights if count <= len(talkers)]
    shares = np.array([weights[count] for count in counts])
    for number in range(1, (files.count or 0) + 1):
        rng = stream(options.seed, f"mixture {number}")
        sources = int(stream(options.seed, f"sources {number}").choice(counts, p=shares / shares.sum()))
        chosen = [talkers[k] for k in rng.choice(len(talkers), sources, replace=False)]
        paths = [utterances[rng.integers(len(utterances))] for utterances in chosen]
        yield _numbered(files.name, number), paths, replace(options, seed=int(rng.integers(2**32)))


def _numbered(name: str, number: int) -> str:
    return f"{name}_{number:04}"


def _refuse_collisions(jobs: Sequence[MixJob], inputs: Iterable[Path], files: MixFileOptions) -> None:
    earlier = [path for job in jobs for path in job.files.earlier()]
    if not earlier:
        return
    replaced = {os.path.realpath(path).casefold() for path in earlier}
    for path in sorted(inputs):
        if os.path.realpath(path).casefold() in replaced:
            raise UsageError(f"{path} is an input, and would be replaced; choose another --name or --output")
    if not (files.overwrite or files.resume):
        other = "--resume keeps what is complete" if files.count else "another --name adds to the folder"
        raise UsageError(f"{earlier[0]} is already there; --overwrite replaces it, and {other}")
