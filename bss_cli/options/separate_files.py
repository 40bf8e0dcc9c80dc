"""The options of a separation from files to files, and everything that each separating command takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Declared, choice, option, seconds
from bss_cli.options.evaluate import ScoreOptions
from bss_cli.options.limits import MAX_CHANNELS, MIN_SECONDS, over_limit
from bss_cli.options.methods import METHODS, SOS, Command
from bss_cli.options.separate import Request, SeparateOptions, make_request, methods_of
from bss_cli.options.stem_names import AFTER_TRACKS, stem_names

KNOWN = ("filters", "true_sources", "train_on")


@dataclass(frozen=True)
class FileOptions(ScoreOptions):
    inputs: tuple[Path, ...] = option((), "Audio files, or folders to search at any depth.", positional=True)
    output: Path = option(Path("separated"), "Where each input gets a folder of stems.", short="-o", metavar="DIR")
    tracks: bool = option(False, "The input files are the channels of one recording, named after the first.")
    join: bool = option(False, "The input files are consecutive parts of one recording, named after the first.")
    streams: tuple[int, ...] | None = option(
        None,
        "Use these audio streams of a file as tracks, from 1. Default: its default stream, or all if that is mono.",
        metavar="K,...",
        low=1,
        high=1024,
    )
    sync: bool = option(True, "With --tracks, take the tracks as aligned, and do not look for offsets or drift.")
    start: float | None = option(
        None, "Separate from this time on, in seconds or as 1:02:03.5.", metavar="TIME", parse=seconds
    )
    duration: float | None = option(None, "Separate only this much.", metavar="TIME", parse=seconds)
    turns: Path | None = option(
        None,
        "Who speaks when, as RTTM or Audacity labels, or a folder of such files. It counts and names the stems.",
        metavar="FILE",
    )
    filters: Path | None = option(None, "Impulse responses: one file per source, one channel per mic.", metavar="DIR")
    true_sources: Path | None = option(None, "The dry sources, for --method oracle.", metavar="DIR")
    train_on: tuple[Path, ...] = option((), "Clean speech for the cepstral methods; repeatable.", metavar="PATH")
    names: tuple[str, ...] | None = option(
        None,
        "Names for the stems in their order, in place of source_N; or tracks, to name each after its track.",
        metavar="A,B,C|tracks",
        parse=stem_names,
    )
    format: str = option(
        "float32",
        "Sample format of the stems; flac has 24 bits. PCM and FLAC are scaled down if they would clip.",
        choices=("float32", "pcm24", "pcm16", "flac"),
    )
    references: Path | None = option(None, "Also score the stems against these true sources.", metavar="DIR")
    html: bool = option(False, "Also write report.html, to look at and listen to.")
    jobs: int | None = option(None, "Cores to use. Default: all usable ones.", short="-j", metavar="N", low=1)
    scheduler: str | None = option(None, "Run on a Dask cluster that shares the file system.", metavar="ADDRESS")
    overwrite: bool = option(False, "Replace the results of an earlier run.")
    resume: bool = option(False, "Skip results that are complete for the same input and options; redo the rest.")
    quiet: bool = option(False, "Print no notes and no progress.", short="-q")


def declared_for(command: Command) -> dict[str, Declared]:
    """Every flag and config key of a command, in the order of its help."""
    files, shared = FileOptions.declared(), SeparateOptions.declared()
    placing = {name: each for name, each in files.items() if name not in ScoreOptions.declared()}
    declared = {"output": files["output"]} | shared | placing | files | _tuning(command)
    declared["method"] = _offering(shared["method"], ("auto", *methods_of(command)))
    if command != SOS:
        return declared
    stems = _offering(shared["stems"], ("mic", "images"))
    stems_help = "Each source as the reference mic heard it, or as every mic did."
    declared["stems"] = replace(stems, spec=replace(stems.spec, help=stems_help))
    return {name: each for name, each in declared.items() if name not in KNOWN}


def _offering(declared: Declared, choices: tuple[str, ...]) -> Declared:
    """Show only `choices`, but let the others through, so that the error can say which command has them."""
    every = declared.spec.choices
    return replace(declared, spec=replace(declared.spec, choices=choices, parse=lambda name: choice(name, every)))


def _tuning(command: Command) -> dict[str, Declared]:
    """One flag for each option that methods share. The method that runs supplies the default and the limits."""
    owners: dict[str, dict[str, Declared]] = {}
    for method in methods_of(command):
        for name, each in METHODS[method].options.declared().items():
            owners.setdefault(name, {})[method] = each
    merged = {}
    for name, by_method in owners.items():
        first = next(iter(by_method.values()))
        users = [method if each.default is None else f"{method} ({each.default})" for method, each in by_method.items()]
        spec = replace(first.spec, help=f"{first.spec.help} For {', '.join(users)}.", low=None, high=None)
        merged[name] = replace(first, default=None, spec=spec)
    return merged


def check_options(command: Command, values: Mapping[str, Any]) -> tuple[FileOptions, Request]:
    """Split a command's values into where things go and what is computed, and check them against each other."""
    files = FileOptions.pick(values)
    rest = {name: value for name, value in values.items() if name not in FileOptions.declared()}
    request = make_request(command, rest, [name for name in KNOWN if getattr(files, name)])
    if not files.inputs:
        raise OptionError("inputs", "give at least one audio file or folder")
    if files.overwrite and files.resume:
        raise OptionError("resume", "keeps complete results and --overwrite replaces them; choose one")
    if files.tracks and not files.join and len(files.inputs) > MAX_CHANNELS:
        raise OptionError("tracks", over_limit(f"{len(files.inputs)} tracks", f"{MAX_CHANNELS} channels"))
    if files.names == AFTER_TRACKS and not (files.tracks or files.streams):
        raise OptionError("names", "naming the stems after their tracks needs --tracks")
    if files.streams and len(set(files.streams)) < len(files.streams):
        raise OptionError("streams", "name each stream only once")
    if files.duration is not None and files.duration < MIN_SECONDS:
        raise OptionError("duration", f"{files.duration:g} s is too short; separating needs {MIN_SECONDS} s")
    for name in ScoreOptions.declared():
        if name in values and not files.references:
            raise OptionError(name, "says how to score, so it needs --references")
    return files, request
